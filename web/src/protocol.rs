//! What the page and the worker say to each other.

use crate::files::FileHandle;
use regscope_core::Verdict;
use regscope_formats::{InputError, Options};
use regscope_view::choice::Interest;
use regscope_view::data::{
    Bookmark, Comparison, Cursor, Feedback, Frame, Matches, Overview, RepairView, RunLine, Selection, SourceLine,
};
use regscope_view::{Draft, Pipeline};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

/// Passes messages as JavaScript objects, so that a file crosses as a handle and only the worker reads it.
pub struct StructuredClone;

impl gloo::worker::Codec for StructuredClone {
    fn encode<I: Serialize>(input: I) -> JsValue {
        serde_wasm_bindgen::to_value(&input).expect("messages are plain data")
    }

    fn decode<O: for<'de> Deserialize<'de>>(input: JsValue) -> O {
        serde_wasm_bindgen::from_value(input).expect("the page and the worker are of one build")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Export {
    Svg,
    Dot,
    Ra,
    Reduced,
    Markdown,
    /// The worker gives only the case's fragment, and the page wraps itself around that.
    Html,
    /// A lesson's Markdown.
    Exercise,
}

/// The other side of a comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Baseline {
    /// As the case has it, without edits.
    Function(usize),
    Files(Vec<FileHandle>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// If nothing in the files can be read, the case that is open stays open.
    Open {
        ticket: u32,
        files: Vec<FileHandle>,
        options: Options,
        /// Whether to read every batch before answering, because a function is wanted by its number.
        waits_for_all: bool,
    },
    /// Without a draft, the function that is on show keeps its edits.
    Show {
        function: usize,
        bookmark: Bookmark,
        draft: Option<Draft>,
    },
    /// Another pass of the function on show. The bookmark's selection is still that of the pass on show.
    ShowPass(Bookmark),
    /// A target table that the worker cannot fetch for itself.
    Table(String, String),
    Locate(SourceLine),
    Repair(usize),
    /// From a seed, in this text.
    Plant(Draft, u64),
    /// With the text as it was, if the bug was planted.
    Accuse(String, Option<Draft>),
    /// Checks no more of the case.
    Stop,
    Run(usize),
    /// With the label of the pass on show.
    Compare(Baseline, Option<String>),
    Frame(Cursor),
    Search(String),
    Pack,
    Export {
        kind: Export,
        bookmark: Bookmark,
        page: String,
        is_edited: bool,
    },
}

pub type Judgement = Result<(Verdict, Interest), InputError>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Refused {
        ticket: u32,
        errors: Vec<InputError>,
    },
    /// `bookmark` is that of a link among the files.
    Opened {
        ticket: u32,
        files: Vec<String>,
        functions: Vec<Name>,
        errors: Vec<InputError>,
        /// Names the files in folders that are not dumps.
        notice: Option<String>,
        bookmark: Option<Bookmark>,
    },
    /// The file has more than was listed so far.
    Reading,
    /// Its next functions, and whether they are the last.
    Listed {
        functions: Vec<Name>,
        errors: Vec<InputError>,
        is_last: bool,
    },
    /// The next functions' verdicts, in order.
    Checked(Vec<Judgement>),
    Shown {
        function: usize,
        /// The function's. That of the overview is about one pass.
        verdict: Verdict,
        pipeline: Box<Pipeline>,
        overview: Box<Overview>,
        step: usize,
        bookmark: Bookmark,
        /// The text of the function or of the pass, when it is first shown.
        original: Option<Box<Draft>>,
    },
    BadDraft(InputError),
    Failed(InputError),
    Located(Selection),
    Planted(Draft),
    Judged(Feedback),
    Ran(Vec<RunLine>),
    Repairs(usize, Vec<RepairView>),
    Compared(Box<Comparison>),
    /// With the cursor that it was drawn for.
    Frame(Cursor, Box<Frame>),
    Found(Matches),
    Packed(String),
    Exported {
        kind: Export,
        file_name: String,
        text: String,
        /// The target table that the case needs.
        table: Option<String>,
    },
}

/// A function's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Name {
    pub symbol: String,
    pub demangled: Option<String>,
    /// That of its last listing.
    pub file: String,
}
