//! What an equation's side can be besides a value or a location.
//!
//! A term is numbered like a space, so a slice of one is still [`Bytes`] and the plain case pays nothing for terms.

use super::ConflictId;
use crate::ir::{Bytes, Equation, Expression, Function, SpaceId, StorageKind};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// A chain of instructions that moved nests as deep as it is long. Round a loop, a wrong allocation nests without end.
pub(super) const MAX_DEPTH: u32 = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Computed(Expression),
    /// What a harmful write left behind.
    Junk(ConflictId),
    /// The content of a value, which a recreate put where another value is needed. That is harmless if one is a copy
    /// of the other.
    Recreated(ConflictId, SpaceId),
    Undefined,
}

#[derive(Debug)]
struct Shape {
    depth: u32,
    /// The runs of values or locations at the term's leaves.
    leaves: SmallVec<[Bytes; 2]>,
}

#[derive(Debug)]
pub struct Terms {
    first: u32,
    interned: IndexMap<Term, Shape, FxBuildHasher>,
}

impl Terms {
    pub(super) fn new(function: &Function) -> Self {
        Self { first: function.spaces.count() as u32, interned: IndexMap::default() }
    }

    pub(super) fn count(&self) -> usize {
        self.interned.len()
    }

    fn entry(&self, bytes: Bytes) -> Option<(&Term, &Shape)> {
        self.interned.get_index(bytes.space.0.checked_sub(self.first)? as usize)
    }

    /// `None` for a value or a location.
    pub fn get(&self, bytes: Bytes) -> Option<&Term> {
        self.entry(bytes).map(|(term, _)| term)
    }

    #[inline]
    pub fn is_plain(&self, equation: Equation) -> bool {
        equation.value.space.0 < self.first && equation.location.space.0 < self.first
    }

    pub(super) fn depth(&self, bytes: Bytes) -> u32 {
        self.entry(bytes).map_or(0, |(_, shape)| shape.depth)
    }

    /// The runs of values or locations that `bytes` depends on.
    pub fn leaves<'a>(&'a self, bytes: &'a Bytes) -> &'a [Bytes] {
        self.entry(*bytes).map_or(std::slice::from_ref(bytes), |(_, shape)| &shape.leaves)
    }

    #[inline]
    pub(super) fn depends(&self, equation: Equation, run: Bytes) -> bool {
        equation.value.overlaps(run)
            || equation.location.overlaps(run)
            || (!self.is_plain(equation) && self.depends_through_term(equation, run))
    }

    #[cold]
    fn depends_through_term(&self, equation: Equation, run: Bytes) -> bool {
        self.leaves(&equation.value).iter().chain(self.leaves(&equation.location)).any(|leaf| leaf.overlaps(run))
    }

    pub(super) fn intern(&mut self, term: Term) -> SpaceId {
        let index = self.interned.get_index_of(&term).unwrap_or_else(|| {
            let inputs = match &term {
                Term::Computed(Expression::Apply { inputs, .. }) => inputs.as_slice(),
                _ => &[],
            };
            let depth = inputs.iter().map(|&input| self.depth(input) + 1).max().unwrap_or(0);
            let mut leaves: SmallVec<_> = inputs.iter().flat_map(|input| self.leaves(input)).copied().collect();
            if let Term::Recreated(_, value) = term {
                leaves.push(Bytes::all(value));
            }
            leaves.sort_unstable();
            leaves.dedup();
            self.interned.insert_full(term, Shape { depth, leaves }).0
        });
        SpaceId(self.first + index as u32)
    }

    /// Both sides of an equation, in the dump's own names.
    pub fn names(&self, function: &Function, equation: Equation) -> (String, String) {
        let spaces = &function.spaces;
        // A write may reach past the value, into the rest of its register.
        let size = self.get(equation.value).map_or_else(|| spaces[equation.value.space].size, |_| 0);
        let equation = if equation.value.start == 0 && (1..equation.size()).contains(&size) {
            equation.slice(0, size)
        } else {
            equation
        };
        let value_is_named = self.get(equation.value).is_some() || spaces.is_named(equation.value);
        let location = match self.get(equation.location) {
            None if value_is_named && spaces[equation.location.space].storage != StorageKind::Frame => {
                spaces.holder_name(equation.location)
            }
            _ => self.name(function, equation.location),
        };
        (self.name(function, equation.value), location)
    }

    pub fn name(&self, function: &Function, bytes: Bytes) -> String {
        self.name_to_depth(function, bytes, "", 2)
    }

    /// With `mark` after the name of each value or location in it.
    pub fn marked_name(&self, function: &Function, bytes: Bytes, mark: &str) -> String {
        self.name_to_depth(function, bytes, mark, 2)
    }

    fn name_to_depth(&self, function: &Function, bytes: Bytes, mark: &str, depth: u32) -> String {
        match self.get(bytes) {
            None => function.spaces.name(bytes) + mark,
            Some(Term::Junk(_)) => "junk".into(),
            Some(&Term::Recreated(_, space)) => format!("remat({})", function.spaces.name(Bytes { space, ..bytes })),
            Some(Term::Undefined) => "undefined".into(),
            Some(Term::Computed(Expression::Constant(number))) => match constant_bytes(*number, bytes) {
                small @ ..0x100_0000 => small.to_string(),
                large => format!("{large:#x}"),
            },
            Some(Term::Computed(Expression::Apply { name, inputs })) => {
                let mut text = match (inputs.is_empty(), depth) {
                    (true, _) => name.to_string(),
                    (false, 0) => format!("{name}(…)"),
                    (false, _) => {
                        let mut inputs =
                            inputs.iter().map(|&input| self.name_to_depth(function, input, mark, depth - 1));
                        format!("{name}({})", inputs.join(", "))
                    }
                };
                if bytes.start > 0 {
                    text += &format!("[{}..{}]", bytes.start, bytes.end());
                }
                text
            }
        }
    }
}

/// The part of a constant that `bytes` selects.
pub(super) fn constant_bytes(number: u128, bytes: Bytes) -> u128 {
    let shifted = number.checked_shr(bytes.start.saturating_mul(8)).unwrap_or(0);
    shifted & !u128::MAX.checked_shl(bytes.len.saturating_mul(8)).unwrap_or(0)
}
