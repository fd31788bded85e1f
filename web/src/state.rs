//! The parts of the page's state that panes show. Only `app` changes them.

use crate::address::Origin;
use crate::protocol::Export;
use crate::protocol::Name;
use regscope_core::Verdict;
use regscope_formats::InputError;
use regscope_teach::Lesson;
use regscope_view::choice::Interest;
use regscope_view::data::{
    Bookmark, Comparison, Cursor, Density, Feedback, Frame, Overview, Pane, RepairView, RunLine, Scope, Selection,
};
use regscope_view::{Draft, Pipeline};
use std::ops::Range;
use std::rc::Rc;

/// What lies over the page. At most one does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Popover {
    Examples,
    Lessons,
    /// The fault, run on numbers.
    Run,
    Export,
    Share,
    Search,
    Keys,
    /// An export that is shown, to be copied.
    Excerpt(Export),
}

/// A function in the case's list.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub symbol: Rc<str>,
    /// Demangled.
    pub name: Rc<str>,
    pub file: Rc<str>,
    /// `None` until it is checked.
    pub verdict: Option<Result<Verdict, ()>>,
    pub interest: Option<Interest>,
}

impl Entry {
    pub fn unchecked(Name { symbol, demangled, file }: Name) -> Self {
        let symbol = Rc::<str>::from(symbol);
        Self {
            name: demangled.map_or_else(|| symbol.clone(), Into::into),
            symbol,
            file: file.into(),
            verdict: None,
            interest: None,
        }
    }
}

/// What the camera should turn to once the worker has said where that is.
#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Opening {
        is_at_step: bool,
    },
    Step,
    Selection,
    /// The selection of another pass, which is to stay this far right of and below the pane's corner.
    Keep {
        right: f32,
        down: f32,
    },
}

pub struct Shown {
    pub function: usize,
    /// The function's. That of the overview is about one pass.
    pub verdict: Verdict,
    pub pipeline: Rc<Pipeline>,
    /// The pass that the user last chose, until it is on show.
    pub wanted_pass: Option<usize>,
    pub overview: Rc<Overview>,
    pub frame: Rc<Frame>,
    pub step: usize,
    pub selection: Option<Selection>,
    pub pin: Option<Selection>,
    pub finding: usize,
    /// The user's own choice, if any.
    pub density: Option<Density>,
    pub scope: Scope,
    pub pane: Pane,
    pub conceals: bool,
    pub chart: Range<usize>,
    /// For the current finding, once they are known.
    pub repairs: Option<Vec<Rc<RepairView>>>,
    pub is_repairing: bool,
    pub comparison: Option<Comparison>,
    /// The compressed case, once it has been shared.
    pub packed: Option<String>,
    /// The request that `frame` answers, or is about to.
    pub cursor: Option<Cursor>,
    pub is_waiting: bool,
    pub errand: Option<Errand>,
}

impl Shown {
    pub fn bookmark(&self) -> Bookmark {
        let step = self.frame.step.as_ref().map(|step| step.name.clone());
        Bookmark {
            pass: self.pipeline.label(),
            step,
            selection: self.selection.clone(),
            pin: self.pin.clone(),
            finding: self.finding,
            density: self.density,
            scope: self.scope,
            pane: self.pane,
            conceals: self.conceals,
        }
    }
}

/// The text of the function on show.
#[derive(Clone, Copy)]
pub struct Editing<'a> {
    pub draft: &'a Rc<Draft>,
    /// Why the draft cannot be read.
    pub error: Option<&'a InputError>,
    pub is_edited: bool,
    pub can_undo: bool,
    pub can_redo: bool,
}

/// Its figures are the functions of the open case, in order.
pub struct OpenLesson {
    pub origin: Origin,
    pub lesson: Lesson,
}

/// What belongs to the function on show.
#[derive(Default)]
pub struct Practice {
    pub feedback: Option<Feedback>,
    pub run: Option<Vec<RunLine>>,
    /// The text as it was before a bug was planted in it.
    pub unplanted: Option<Rc<Draft>>,
    /// The text with the bug, which is never stored, as a reload would give it away.
    pub planted: Option<Rc<Draft>>,
    pub seed: u64,
    pub is_revealed: bool,
}
