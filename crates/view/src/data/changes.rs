//! What a pass did to the code, as the graph marks it.

use super::{Rect, Selection};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Change {
    New,
    Deleted,
    /// It stands where it was, or where it went. Both rows are marked.
    Moved,
    /// Both sides have it, with other operands or another opcode.
    Rewritten,
}

impl Change {
    pub const ALL: [Self; 4] = [Self::New, Self::Deleted, Self::Moved, Self::Rewritten];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Deleted => "deleted",
            Self::Moved => "moved",
            Self::Rewritten => "rewritten",
        }
    }

    /// So that colour is never alone in telling them apart.
    pub fn sign(self) -> &'static str {
        match self {
            Self::New => "+",
            Self::Deleted => "−",
            Self::Moved => "↕",
            Self::Rewritten => "≠",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSummary {
    /// How many instructions have each kind of change that there is.
    pub counts: Vec<(Change, usize)>,
    /// The first row of each run of changed rows, with its line of the Locations pane.
    pub hunks: Vec<(usize, Selection)>,
    /// Where the first of them is in the graph.
    pub first: Option<Rect>,
    /// The changed blocks on the overview map.
    pub map: String,
}
