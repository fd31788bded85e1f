//! Equations that an effect made unsatisfiable.

use crate::Verdict;
use crate::id;
use crate::ir::{Bytes, Equation, ProgPoint};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

id!(ConflictId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Another value is written to the location.
    Overwritten {
        by: Bytes,
    },
    Destroyed,
    /// The value is written, but somewhere else.
    Misplaced {
        written: Equation,
    },
    /// The two programs compute different things.
    Miscomputed {
        sides: Equation,
    },
    /// The equation reached the entry, and no parameter settles it.
    Undefined,
    TooDeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conflict {
    pub at: ProgPoint,
    /// As it stood just after the effect.
    pub equation: Equation,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug)]
struct Status {
    visit: u32,
    /// Set once it is a fault: for junk, to the definition that it met.
    confirmed: Option<Option<ProgPoint>>,
}

/// A break is a fault once its value is known to be defined on some path; until then an undefine or a copy may excuse
/// it.
#[derive(Debug, Default)]
pub struct Conflicts {
    all: IndexMap<Conflict, Status, FxBuildHasher>,
    /// The worst that a fault has shown so far.
    verdict: Option<Verdict>,
    /// The visit in progress, which new breaks remember.
    pub(super) visit: u32,
}

impl Conflicts {
    pub(super) fn record(&mut self, broken: Conflict) -> ConflictId {
        let entry = self.all.entry(broken);
        let id = ConflictId::new(entry.index());
        entry.or_insert(Status { visit: self.visit, confirmed: None });
        id
    }

    pub(super) fn confirm(&mut self, id: ConflictId, definition: Option<ProgPoint>) {
        self.verdict = self.verdict.max(Some(if self.get(id).cause == Cause::TooDeep {
            Verdict::Inconclusive
        } else {
            Verdict::Invalid
        }));
        self.all[id.index()].confirmed.get_or_insert(definition);
    }

    /// For junk, the definition that made it a fault. In a loop, that may be the break's own effect.
    pub fn definition(&self, id: ConflictId) -> Option<ProgPoint> {
        self.all[id.index()].confirmed.flatten()
    }

    pub fn get(&self, id: ConflictId) -> Conflict {
        *self.all.get_index(id.index()).expect("ids come from `record`").0
    }

    pub fn is_fault(&self, id: ConflictId) -> bool {
        self.all[id.index()].confirmed.is_some()
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.verdict.unwrap_or(Verdict::Valid)
    }

    /// The visit in which the solver first met it; one past the last visit for the entry.
    pub fn visit_of(&self, id: ConflictId) -> usize {
        self.all[id.index()].visit as usize
    }

    pub fn faults(&self) -> impl Iterator<Item = ConflictId> {
        (0..self.all.len()).map(ConflictId::new).filter(|&id| self.is_fault(id))
    }
}
