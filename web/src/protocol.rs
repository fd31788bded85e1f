//! What the page and the worker say to each other.

use regscope_core::Verdict;
use regscope_formats::InputError;
use regscope_view::data::{Bookmark, Cursor, Frame, Match, Overview};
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileHandle(#[serde(with = "serde_wasm_bindgen::preserve")] pub web_sys::File);

impl FileHandle {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self::from(gloo::file::File::new(name, text))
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
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// If nothing in the files can be read, the case that is open stays open.
    Open {
        ticket: u32,
        files: Vec<FileHandle>,
        target: Option<String>,
    },
    Show {
        function: usize,
        bookmark: Bookmark,
    },
    Frame(Cursor),
    Search(String),
    Pack,
    Export(Export),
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
    },
    Unshowable(InputError),
    Frame(Box<Frame>),
    Found(Vec<Match>),
    Packed(String),
    Exported {
        file_name: String,
        text: String,
    },
}
