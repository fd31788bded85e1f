//! What the page and the worker say to each other.

use regscope_core::Verdict;
use regscope_formats::{InputError, Options, Source};
use regscope_view::Draft;
use regscope_view::data::{
    Bookmark, Comparison, Cursor, Feedback, Frame, Match, Overview, RepairView, RunLine, Selection, SourceLine,
};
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileHandle(#[serde(with = "serde_wasm_bindgen::preserve")] pub web_sys::File);

impl FileHandle {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self::from(gloo::file::File::new(name, text))
    }

    pub async fn read(self) -> Result<Source, InputError> {
        let name = self.0.name();
        Source::check_size(&name, self.0.size() as u64)?;
        let bytes = gloo::file::futures::read_as_bytes(&gloo::file::File::from(self.0)).await;
        let unreadable =
            |error| InputError::new(format!("cannot read it: {error}")).in_file(&name).with_help("open it again");
        Source::decode(&name, &bytes.map_err(unreadable)?)
    }
}

impl From<gloo::file::File> for FileHandle {
    fn from(file: gloo::file::File) -> Self {
        Self(AsRef::<web_sys::File>::as_ref(&file).clone())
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
pub enum Rival {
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
    },
    /// Without a draft, the function that is on show keeps its edits.
    Show {
        function: usize,
        bookmark: Bookmark,
        draft: Option<Draft>,
    },
    /// A target table that the worker cannot fetch for itself.
    Table(String, String),
    Locate(SourceLine),
    Repair(usize),
    /// From a seed, in this text.
    Plant(Draft, u64),
    Accuse(String),
    Run(usize),
    Compare(Rival),
    Frame(Cursor),
    Search(String),
    Pack,
    Export {
        kind: Export,
        bookmark: Bookmark,
        page: String,
    },
}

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
        functions: Vec<String>,
        errors: Vec<InputError>,
        bookmark: Option<Bookmark>,
    },
    /// The next functions' verdicts, in order.
    Checked(Vec<Result<Verdict, InputError>>),
    Shown {
        function: usize,
        overview: Box<Overview>,
        step: usize,
        bookmark: Bookmark,
        /// The function's text, when it is first shown.
        original: Option<Draft>,
    },
    BadDraft(InputError),
    Failed(InputError),
    Located(Selection),
    Planted(Draft),
    Judged(Feedback),
    Ran(Vec<RunLine>),
    Repairs(usize, Vec<RepairView>),
    Compared(Box<Comparison>),
    Frame(Box<Frame>),
    Found(Vec<Match>),
    Packed(String),
    Exported {
        kind: Export,
        file_name: String,
        text: String,
        /// The target table that the case needs.
        table: Option<String>,
    },
}
