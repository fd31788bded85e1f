//! The plain data that the page draws. Lengths are CSS pixels at full size.

mod bookmark;
mod changes;
mod panes;
mod served;
mod side;

pub use bookmark::*;
pub use changes::*;
pub use panes::*;
pub use served::ServedCase;
pub use side::*;

use crate::Timeline;
use crate::cost::Cost;
use regscope_core::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn right(self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(self) -> f32 {
        self.y + self.height
    }

    pub fn intersects(self, other: Self) -> bool {
        self.x <= other.right() && other.x <= self.right() && self.y <= other.bottom() && other.y <= self.bottom()
    }

    pub fn contains(self, other: Self) -> bool {
        self.x <= other.x && other.right() <= self.right() && self.y <= other.y && other.bottom() <= self.bottom()
    }

    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        Self { x, y, width: self.right().max(other.right()) - x, height: self.bottom().max(other.bottom()) - y }
    }

    pub fn grown(self, margin: f32) -> Self {
        Self {
            x: self.x - margin,
            y: self.y - margin,
            width: self.width + 2.0 * margin,
            height: self.height + 2.0 * margin,
        }
    }
}

/// A run of text, which may stand for something to select.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub text: String,
    pub is_code: bool,
    pub pick: Option<Selection>,
    pub is_lit: bool,
    /// Whether the other side of its row has something else in its place.
    pub differs: bool,
}

pub type Text = Vec<Piece>;

pub fn plain_text(text: &[Piece]) -> String {
    text.iter().map(|piece| piece.text.as_str()).collect()
}

/// What stays the same while the user steps through a function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// Demangled.
    pub name: String,
    pub symbol: String,
    pub verdict: Verdict,
    /// Which listings the verdict is about.
    pub scope: Option<String>,
    /// The pass between them, unless that is the allocator.
    pub pass: Option<String>,
    pub changes: ChangeSummary,
    pub assumes_alias_analysis: bool,
    pub target: Option<String>,
    pub targets: Vec<String>,
    pub findings: Vec<FindingView>,
    pub unchecked: Vec<String>,
    pub notes: Vec<String>,
    pub density: Density,
    pub bounds: Rect,
    pub entry: Rect,
    /// Every block, as SVG path data.
    pub map: String,
    pub has_loops: bool,
    pub chart: ChartOutline,
    /// Where a walk by keyboard starts.
    pub first: Selection,
    pub block_count: usize,
    pub row_count: usize,
    pub timeline: Timeline,
    /// Of a valid allocation.
    pub cost: Option<Cost>,
    /// Whether another file may have its other listing, and whether a finding says that one is missing.
    pub is_half: bool,
    pub lacks_listing: bool,
}

/// What the page wants drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub step: usize,
    pub selection: Option<Selection>,
    pub finding: usize,
    pub window: Rect,
    /// Whether text is large enough to read. If not, blocks come without their rows.
    pub is_legible: bool,
    /// The lines of the Locations pane, if that is shown in place of the graph.
    pub chart: Option<std::ops::Range<usize>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub blocks: Vec<BlockView>,
    pub edges: Vec<EdgeView>,
    pub step: Option<StepView>,
    pub selected: Option<SelectionView>,
    pub why: Option<WhyView>,
    pub chart: Chart,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockView {
    pub index: u32,
    pub name: String,
    pub badge: String,
    pub rect: Rect,
    pub is_current: bool,
    pub is_faulty: bool,
    /// What its moves cost, from 0 to 1 for the costliest block.
    pub heat: f32,
    pub is_lit: bool,
    /// Where the id, the two texts and the source position start. Lengths inside a block count from its corner.
    pub columns: [f32; 4],
    pub rows: Vec<RowView>,
    pub strips: Vec<StripView>,
    /// Edges that are too long to draw.
    pub stubs: Vec<Chip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowRole {
    Plain,
    /// A rule breaks here, or it does the harm.
    Guilty,
    /// The read that suffers.
    Harmed,
    /// The story passes through it.
    Involved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowView {
    pub id: String,
    /// The id as it is shown.
    pub label: String,
    pub y: f32,
    pub height: f32,
    /// Each side, in lines.
    pub before: Vec<Text>,
    pub after: Vec<Text>,
    /// Shown where one side has no text, or else under the text after.
    pub remark: Option<String>,
    /// In the source program, where it differs from the last one in the block.
    pub position: Option<String>,
    /// By the allocator.
    pub is_inserted: bool,
    /// By another pass.
    pub change: Option<Change>,
    pub is_current: bool,
    pub is_lit: bool,
    pub role: RowRole,
}

/// The equations before a row, or at a block's end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StripView {
    pub boundary: u32,
    pub chips: Vec<Chip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    Plain,
    Added,
    Removed,
    Broken,
    /// These three are what the row below does, at any step.
    Needs,
    Settles,
    Rewrites,
    /// Not an equation: a count, or an edge's stub.
    Label,
}

impl RowView {
    /// The remark, if it goes under this side's lines.
    pub fn remark_under(&self, is_after: bool) -> Option<&str> {
        self.remark.as_deref().filter(|_| is_after != self.before.is_empty())
    }
}

impl Mark {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Plain | Self::Label | Self::Rewrites => "",
            Self::Added | Self::Needs => "+",
            Self::Removed | Self::Settles => "−",
            Self::Broken => "✕",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chip {
    pub text: String,
    pub pick: Selection,
    pub mark: Mark,
    pub is_lit: bool,
    /// Whether it is the equation that the current finding is about.
    pub is_on_path: bool,
    pub rect: Rect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum EdgeStyle {
    Branch,
    Back,
    Exception,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EdgeView {
    pub index: u32,
    /// SVG path data.
    pub path: String,
    pub style: EdgeStyle,
    pub is_on_path: bool,
    pub title: String,
}
