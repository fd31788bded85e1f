//! What the panes other than the graph draw.

use super::{Change, RowRole, Selection, Text};
use serde::{Deserialize, Serialize};

/// A line of one of a [`crate::Draft`]'s files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: usize,
    pub number: u32,
}

/// A mention of a location in the dump's text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operand {
    pub line: SourceLine,
    /// In bytes, within the line.
    pub start: usize,
    pub name: String,
}

/// The Locations pane has a line for each block's heading and for each row, and a column for each location.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartOutline {
    pub columns: Vec<String>,
    /// Registers come first.
    pub register_count: usize,
    /// Each class of registers that the allocator uses, and how many of it.
    pub classes: Vec<(String, usize)>,
    pub line_count: usize,
    pub frame: Option<FrameView>,
}

/// The stack frame, once it is laid out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameView {
    /// The register's name.
    pub stack_pointer: String,
    /// From the lowest address up.
    pub slots: Vec<SlotView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotView {
    /// From the stack pointer at the entry.
    pub offset: i64,
    pub size: u32,
    /// The objects that lie there, or the register that the prologue saves there.
    pub label: String,
    pub is_saved_register: bool,
    /// `None` for an object that is reached only through its address.
    pub column: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub lines: Vec<ChartLine>,
    pub bars: Vec<Bar>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartLine {
    pub index: usize,
    /// Empty for a heading.
    pub label: String,
    pub text: String,
    pub pick: Selection,
    pub role: RowRole,
    /// For each class, how many registers hold a needed value just before it.
    pub pressure: Vec<usize>,
    /// The columns that it moves from and to.
    pub moves: Vec<(usize, usize)>,
    /// The column in which the current finding's culprit goes wrong.
    pub conflict: Option<usize>,
    /// Once it has run, from where the stack pointer was at the entry.
    pub stack_pointer: Option<i64>,
    pub moves_stack_pointer: bool,
    pub change: Option<Change>,
}

/// While a value is needed in a location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub column: usize,
    /// In lines.
    pub top: f32,
    pub bottom: f32,
    pub value: String,
    pub hue: u16,
    /// Which of the bars that overlap in its column it is.
    pub lane: u8,
    /// Whether the finding's value is there though no read takes it from there.
    pub is_idle: bool,
    pub is_on_path: bool,
    pub is_lit: bool,
}

/// Two allocations of one function, side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// Each side's file and verdict.
    pub titles: [String; 2],
    pub summary: String,
    /// Why the two may not be comparable.
    pub warnings: Vec<String>,
    pub rows: Vec<ComparedRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparedRow {
    /// How many equal rows are left out above it.
    pub skipped: usize,
    pub label: String,
    /// The row of the first allocation.
    pub pick: Option<Selection>,
    pub original: String,
    /// What differs is lit.
    pub sides: [Text; 2],
    pub differs: bool,
    /// For each side, whether it is a culprit.
    pub is_guilty: [bool; 2],
}
