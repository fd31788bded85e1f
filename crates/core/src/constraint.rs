//! Rules on where an operand may be, which the equations cannot see.

use crate::ir::{Bytes, Function, Site, Spaces};
use crate::{Finding, Fragment, Phrase, phrase, rule};
use itertools::Itertools;
use smallvec::SmallVec;

/// A location: one run of bytes, or several for a register pair.
type Place = SmallVec<[Bytes; 1]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub value: Bytes,
    pub location: Place,
    pub requirement: Requirement,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Requirement {
    Register,
    Stack,
    Fixed(Place),
    /// The location of another operand, which holds this value.
    Reuse(Bytes, Place),
}

impl Constraint {
    pub fn holds(&self, spaces: &Spaces) -> bool {
        let is_register = |&run: &Bytes| spaces.is_register(run);
        match &self.requirement {
            Requirement::Register => self.location.iter().all(is_register),
            Requirement::Stack => !self.location.iter().any(is_register),
            Requirement::Fixed(place) => *place == self.location,
            // A result may be wider or narrower than the input whose place it takes.
            Requirement::Reuse(_, place) => {
                let start = |place: &Place| place.first().map(|run| (run.space, run.start));
                start(place) == start(&self.location)
            }
        }
    }

    pub fn diagnostic(&self, spaces: &Spaces) -> Phrase {
        let name = |place: &Place| Fragment::Location(place.iter().map(|&run| spaces.holder_name(run)).join(":"));
        let wanted = match &self.requirement {
            Requirement::Register => phrase!["in a register"],
            Requirement::Stack => phrase!["on the stack"],
            Requirement::Fixed(place) => phrase!["in ", name(place)],
            Requirement::Reuse(input, place) => {
                phrase!["in ", name(place), ", where ", Fragment::Value(spaces.name(*input)), " is"]
            }
        };
        phrase![Fragment::Value(spaces.name(self.value)), " must be ", wanted, ", but is in ", name(&self.location)]
    }
}

pub fn check(function: &Function) -> impl Iterator<Item = Finding> {
    let finding = |site: Site, constraint: &Constraint| {
        Finding::new(rule::CONSTRAINT, function.line_of(site), constraint.diagnostic(&function.spaces)).at(site)
    };
    function.insts().flat_map(move |(site, inst)| {
        let broken = inst.constraints.iter().filter(|constraint| !constraint.holds(&function.spaces));
        broken.dedup().map(move |constraint| finding(site, constraint))
    })
}
