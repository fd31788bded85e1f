//! What the side pane and the search say.

use super::{Chip, Operand, Piece, Rect, RowRole, Selection, SourceLine, StepName, Text};
use crate::Draft;
use regscope_core::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingView {
    pub rule: String,
    pub verdict: Verdict,
    pub title: Text,
    /// Where the title is about the culprit, what comes of that elsewhere.
    pub consequence: Option<Text>,
    /// The culprit's `file:line`.
    pub source: String,
    /// The place in the user's program.
    pub origin: Option<String>,
    pub place: Option<Piece>,
    pub help: Option<String>,
    pub story: Vec<Text>,
    /// The usual mistake that the story shows.
    pub found: Option<String>,
    pub cause: Option<Text>,
    /// As the finding before it.
    pub has_same_cause: bool,
    /// The lines of its story, the guilty one first.
    pub lines: Vec<(SourceLine, RowRole)>,
    /// The guilty line of the Locations pane.
    pub chart_line: usize,
    pub chart_column: Option<usize>,
    /// Its blocks on the overview map.
    pub map: String,
    /// The step at which the solver meets it.
    pub step: Option<usize>,
    /// The guilty instruction.
    pub focus: Option<Rect>,
    /// What else is worth having in view with it, from most to least.
    pub extents: Vec<Rect>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepView {
    pub number: usize,
    pub name: StepName,
    pub title: String,
    pub sentence: Text,
    pub changes: Vec<Chip>,
    /// The block in hand, and then those that wait.
    pub worklist: Vec<Piece>,
    pub worklist_len: usize,
    /// Why the block in hand was put back on the worklist.
    pub reason: Option<String>,
    pub focus: Rect,
}

/// The whole of a selected instruction or block, which the graph may have to abridge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SelectionView {
    pub selection: Selection,
    pub title: String,
    pub rect: Rect,
    /// A caption and a line of the dump.
    pub lines: Vec<(String, String)>,
    pub remark: Option<String>,
    /// For a row that a pass moved, a link to its other row.
    pub counterpart: Option<Text>,
    /// A caption and a set.
    pub sets: Vec<(String, Vec<Chip>)>,
    /// Just before it.
    pub holdings: Vec<HoldingView>,
    pub operands: Vec<Operand>,
    /// The line of the code after comes first.
    pub source_lines: Vec<SourceLine>,
    pub chart_line: usize,
    /// Once it has run, from where the stack pointer was at the entry.
    pub stack_pointer: Option<i64>,
    /// Whether the scope leaves its block out of the graph.
    pub is_hidden: bool,
    /// Where a walk by keyboard goes from here.
    pub previous: Option<Selection>,
    pub next: Option<Selection>,
    /// The blocks that are listed before and after this one.
    pub neighbours: [Option<Selection>; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub kind: String,
    pub text: String,
    pub pick: Selection,
    pub rect: Rect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matches {
    pub query: String,
    pub count: usize,
    pub best: Vec<Match>,
}

/// What a location holds, by the forward analysis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldingView {
    pub location: String,
    pub content: Text,
    /// Where that varies, what each edge brings.
    pub paths: Vec<Text>,
}

/// Why an equation is there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WhyView {
    pub value: String,
    pub location: String,
    pub reads: Vec<Text>,
    /// The steps at which it comes or goes. It first appears at the first.
    pub changes: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepairView {
    pub text: Text,
    pub draft: Draft,
    /// Whether the draft is `.ra` text in place of the dump's own.
    pub is_converted: bool,
    /// Each line as it was and as it is. Either may be empty.
    pub lines: Vec<(String, String)>,
}

/// What a student is told of an answer. Backquotes mark code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub is_right: bool,
    pub lines: Vec<String>,
}

/// One instruction of a run on numbers, before and after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunLine {
    pub label: String,
    pub code: [String; 2],
    pub numbers: [String; 2],
    pub is_wrong: bool,
}
