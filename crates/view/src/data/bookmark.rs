//! The user's place in a function, and how they choose to see it.

use regscope_core::ir::{Function, Site};
use serde::{Deserialize, Serialize};

/// By the dump's own names, so that it means the same in a link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selection {
    Value(String),
    Location(String),
    Equation(String, String),
    /// A block's name and an instruction's id.
    Instruction(String, String),
    Block(String),
}

/// A step by what it does rather than by its number, so that it survives changes to the solver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepName {
    /// Without an instruction, the block's end. Visits to a block count from 1.
    Visit {
        block: String,
        instruction: Option<String>,
        visit: usize,
    },
    Entry,
}

/// How much of each set of equations the graph shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Density {
    All,
    Changes,
    None,
}

impl Density {
    pub const ALL: [Self; 3] = [Self::All, Self::Changes, Self::None];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Changes => "changes",
            Self::None => "none",
        }
    }
}

/// The user's place in a function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// Of a function with several, as `--pass` names it. `None` is the one that decides the verdict.
    pub pass: Option<String>,
    /// `None` opens at the finding, or else at the fixed point.
    pub step: Option<StepName>,
    pub selection: Option<Selection>,
    /// A value or a location that stays lit, whatever is selected.
    pub pin: Option<Selection>,
    pub finding: usize,
    /// `None` leaves the choice to the function's size.
    pub density: Option<Density>,
    pub scope: Scope,
    pub pane: Pane,
    /// Whether the findings and the equations are kept from a student who is to find them. No link says so.
    pub conceals: bool,
}

impl Selection {
    pub(crate) fn of(function: &Function, site: Site) -> Self {
        let block = function.block(function.block_of(site)).name.to_string();
        match function.inst(site) {
            Some(row) => Self::Instruction(block, row.id.to_string()),
            None => Self::Block(block),
        }
    }
}

/// Which blocks the graph shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    #[default]
    All,
    /// Each loop is one box.
    Folded,
    /// Those of the current finding's story.
    Path,
    /// Those that a pass changed.
    Changed,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::All, Self::Folded, Self::Path, Self::Changed];

    pub fn as_str(self) -> &'static str {
        ["all", "folded", "path", "changed"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pane {
    #[default]
    Graph,
    Locations,
    Source,
    Compare,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Graph, Self::Locations, Self::Source, Self::Compare];

    pub fn as_str(self) -> &'static str {
        ["graph", "locations", "source", "compare"][self as usize]
    }
}
