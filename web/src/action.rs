//! What the user can ask for. Panes emit these, and `app` carries them out.

use crate::protocol::Export;
use regscope_view::data::{Density, Operand, Pane, Rect, Scope, Selection, SourceLine};
use regscope_view::{Draft, Stride};
use std::ops::Range;
use std::rc::Rc;

/// Stepping, selecting and moving about in the function that is shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    GoTo(usize),
    Forward,
    Back,
    Play,
    Tick,
    SetStride(Stride),
    SetDensity(Density),
    Finding(usize),
    NextFinding,
    /// Selects without moving the view.
    Select(Option<Selection>),
    /// Selects, and brings a place into view.
    Reveal(Selection, Option<Rect>),
    Walk {
        down: bool,
    },
    Leap {
        down: bool,
    },
    /// To a run of rows that the pass changed.
    NextChange {
        down: bool,
    },
    /// By its place in the list. `None` is what decides the function's verdict.
    SetPass(Option<usize>),
    NextPass {
        is_later: bool,
    },
    SetScope(Scope),
    SetPane(Pane),
    /// The lines of the Locations pane that are in view.
    Chart(Range<usize>),
    Locate(SourceLine),
    Repair,
    /// The selected value or location. With none, or the same again, nothing is pinned.
    Pin,
    Centre(f32, f32),
    Search(String),
    Export(Export),
    Pan(f32, f32),
    /// About a point of the pane, or else its middle.
    Zoom(f32, Option<(f32, f32)>),
    Fit,
}

/// A change to that function's text.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Type { file: usize, run: usize, text: String },
    Relocate(Operand, String),
    Replace(Rc<Draft>),
    Revert,
    Undo,
    Redo,
}

/// Exercises and practice.
pub enum Learn {
    Type(String),
    Submit,
    Allocate(usize),
    Plant(u64),
    Accuse(String),
    Reveal,
    SaveAnswers,
    ToggleLarge,
}
