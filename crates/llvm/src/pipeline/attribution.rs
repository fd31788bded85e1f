//! Which pass answers for the difference between two dumps.

use super::pass::Pass;
use serde::{Deserialize, Serialize};

/// The allocator's name where no dump shows it.
pub(super) const ALLOCATION: &str = "regalloc";

/// Links hold it as JSON, since their two listings alone do not show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribution {
    /// The name on llc's command line, where that is known.
    pub pass: String,
    pub extent: Extent,
}

/// What ran between the two dumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    /// The pass, and no other.
    Alone,
    /// The pass, and then others.
    AndLater,
    /// The pass, and perhaps others on either side.
    Uncertain,
    /// The allocator's passes, and no others.
    Allocation,
}

impl Attribution {
    pub fn new(name: &str, extent: Extent) -> Self {
        Self { pass: Pass::named(name).map_or(name, |pass| pass.name).into(), extent }
    }

    /// Of two MIR files, which do not say what made the second from the first.
    pub(crate) fn unknown() -> Self {
        Self::new("unknown", Extent::Uncertain)
    }

    /// Its row, if it is one of the passes that regscope sets out to validate by the general proof.
    pub(crate) fn in_table(&self) -> Option<&'static Pass> {
        Pass::named(&self.pass).filter(|pass| !pass.is_part_of_allocation())
    }

    /// The same, if a fault would be that pass's own.
    pub(crate) fn accountable(&self) -> Option<&'static Pass> {
        self.in_table().filter(|_| matches!(self.extent, Extent::Alone | Extent::AndLater))
    }
}

/// Whether the name is that of an allocator, or of the rewriter that finishes its work.
pub fn is_allocator(name: &str) -> bool {
    name == ALLOCATION || Pass::named(name).is_some_and(Pass::is_part_of_allocation)
}

/// Whether two names are of one pass. The allocator's passes all count as one.
pub fn is_same_pass(left: &str, right: &str) -> bool {
    left == right
        || Pass::named(left).is_some_and(|pass| Pass::named(right) == Some(pass))
        || (is_allocator(left) && is_allocator(right))
}
