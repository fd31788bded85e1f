//! The ways in which an expression after allocation can be the same as one before.

use super::guess::Guess;
use super::invariant::COMMUTATIVE;
use super::step::{Depth, Expr, Operation, Place, Sum};
use super::translate::EITHER_ORDER;
use itertools::Itertools;
use smallvec::SmallVec;

const MAX_READINGS: usize = 48;
const MAX_TERMS: usize = 4;

/// Two operands that must be equal. At least one is a place.
#[derive(Clone, Copy)]
pub struct Link<'e> {
    pub before: &'e Expr,
    pub after: &'e Expr,
}

/// The two are the same if all of these are.
pub type Reading<'e> = SmallVec<[Link<'e>; 3]>;
pub type Readings<'e> = Vec<Reading<'e>>;

pub struct Unifier<'g> {
    pub guess: &'g Guess,
    /// For telling a wrong number from a shape that is not understood.
    pub ignores_numbers: bool,
}

pub fn both<'e>(left: Readings<'e>, right: &Readings<'e>) -> Readings<'e> {
    let join = |(left, right): (&Reading<'e>, &Reading<'e>)| left.iter().chain(right).copied().collect();
    left.iter().cartesian_product(right).take(MAX_READINGS).map(join).collect()
}

fn commutes(operation: &Operation) -> bool {
    operation.inputs.len() >= 2 && (COMMUTATIVE.contains(&operation.code()) || operation.name == EITHER_ORDER)
}

/// The inputs of a nest of one bitwise operation, or of one on integer vectors, in which any order gives the same.
fn flattened<'e>(operation: &'e Operation, inputs: &mut Vec<&'e Expr>) {
    let associates = matches!(operation.code(), "and" | "ior" | "xor")
        || (operation.name.ends_with('I') && operation.code() == "plus");
    for input in &operation.inputs {
        match input {
            Expr::Operation(inner) if associates && inner.name == operation.name => flattened(inner, inputs),
            _ => inputs.push(input),
        }
    }
}

impl Unifier<'_> {
    /// How many of its links the guess does not bear out.
    pub fn doubts(&self, reading: &Reading) -> usize {
        let holds = |link: &&Link| match (link.before, link.after) {
            (Expr::Place(value), Expr::Place(location)) => {
                (value.known.is_some() && value.known == location.known)
                    || (location.content != 0 && self.guess.content(value.runs[0]) == location.content)
            }
            _ => false,
        };
        reading.iter().filter(|link| !holds(link)).count()
    }

    /// The first of the attempts that the guess bears out, or else all that they give.
    fn first_good<'e, const N: usize>(&self, attempts: [&dyn Fn() -> Readings<'e>; N]) -> Readings<'e> {
        let mut all = Vec::new();
        for attempt in attempts {
            let readings = attempt();
            if readings.iter().any(|reading| self.doubts(reading) == 0) {
                return readings;
            }
            all.extend(readings);
        }
        all
    }

    pub fn readings<'e>(&self, before: &'e Expr, after: &'e Expr) -> Readings<'e> {
        let sizes = [before.size(), after.size()];
        if sizes[0] != sizes[1] && !sizes.contains(&0) && !self.ignores_numbers {
            return Vec::new();
        }
        let are_places = before.place().is_some() && after.place().is_some();
        if let (false, Some(old), Some(new)) = (are_places, before.invariant(), after.invariant()) {
            let size = sizes[0].max(sizes[1]);
            let (old, new) = (old.narrowed(size), new.narrowed(size));
            if old == new || (self.ignores_numbers && old.atoms == new.atoms) {
                return vec![Reading::new()];
            }
        }
        let sum = |depth| move || self.sums(before, after, depth);
        let reloaded = after.place().and_then(|place| place.reloaded.as_deref());
        let as_written = || self.as_written(before, after);
        match reloaded {
            _ if before.is_sum() || after.is_sum() => {
                let found = self.first_good([&sum(Depth::AsWritten), &sum(Depth::Known), &sum(Depth::Reloaded)]);
                if found.is_empty() { as_written() } else { found }
            }
            Some(reloaded) if are_places && reloaded.is_sum() => self.first_good([&as_written, &sum(Depth::Reloaded)]),
            _ => as_written(),
        }
    }

    fn as_written<'e>(&self, before: &'e Expr, after: &'e Expr) -> Readings<'e> {
        let link = || vec![Reading::from_slice(&[Link { before, after }])];
        match (before, after) {
            (Expr::Place(_), _) if after.is_pure() => link(),
            (_, Expr::Place(Place { reloaded, .. })) if before.is_pure() => {
                let found = reloaded.as_ref().map(|reloaded| self.readings(before, reloaded)).unwrap_or_default();
                if found.is_empty() { link() } else { found }
            }
            (Expr::Memory(old), Expr::Memory(new)) if old.is_volatile == new.is_volatile => {
                self.readings(&old.address, &new.address)
            }
            (Expr::Operation(old), Expr::Operation(new)) if old.name == new.name => self.inputs(old, new),
            _ => Vec::new(),
        }
    }

    pub fn in_order<'e>(&self, pairs: impl Iterator<Item = (&'e Expr, &'e Expr)>) -> Readings<'e> {
        pairs.fold(vec![Reading::new()], |found, (old, new)| {
            if found.is_empty() { found } else { self.pruned(both(found, &self.readings(old, new))) }
        })
    }

    fn pruned<'e>(&self, mut readings: Readings<'e>) -> Readings<'e> {
        if readings.len() > MAX_READINGS / 4 {
            readings.sort_by_cached_key(|reading| self.doubts(reading));
            readings.truncate(MAX_READINGS / 4);
        }
        readings
    }

    pub fn inputs<'e>(&self, before: &'e Operation, after: &'e Operation) -> Readings<'e> {
        if before.inputs.len() != after.inputs.len() {
            return Vec::new();
        }
        if !commutes(before) {
            return self.in_order(before.inputs.iter().zip(&after.inputs));
        }
        let (mut old, mut new) = (Vec::new(), Vec::new());
        flattened(before, &mut old);
        flattened(after, &mut new);
        if old.len() != new.len() || old.len() > MAX_TERMS {
            (old, new) = (before.inputs.iter().collect(), after.inputs.iter().collect());
        }
        // The addend of `fma` is in a group of its own.
        let group = |(index, input)| (input, i128::from(before.code() == "fma" && index == 2));
        self.in_any_order(
            &old.into_iter().enumerate().map(group).collect_vec(),
            &new.into_iter().enumerate().map(group).collect_vec(),
        )
    }

    /// Only terms with the same number may stand for each other.
    fn in_any_order<'e>(&self, before: &[(&'e Expr, i128)], after: &[(&'e Expr, i128)]) -> Readings<'e> {
        if before.len() != after.len() || before.len() > MAX_TERMS {
            return Vec::new();
        }
        // Each pair is tried once, however many orders it is in.
        let try_pair = |old: &(&'e Expr, i128), new: &(&'e Expr, i128)| {
            if old.1 == new.1 { self.readings(old.0, new.0) } else { Vec::new() }
        };
        let pairs = before.iter().map(|old| after.iter().map(|new| try_pair(old, new)).collect_vec()).collect_vec();
        let in_order = |order: Vec<usize>| {
            pairs.iter().zip(order).fold(vec![Reading::new()], |found, (row, index)| both(found, &row[index]))
        };
        self.pruned((0..after.len()).permutations(after.len()).flat_map(in_order).collect())
    }

    fn sums<'e>(&self, before: &'e Expr, after: &'e Expr, depth: Depth) -> Readings<'e> {
        let (old, new) = (Sum::of(before, depth), Sum::of(after, depth));
        let is_same = old.rest == new.rest || (self.ignores_numbers && old.rest.atoms == new.rest.atoms);
        // Nothing has been taken apart, so comparing the terms would come back here.
        let is_whole = |sum: &Sum, expr| matches!(sum.terms[..], [(term, _)] if std::ptr::eq(term, expr));
        if !is_same || (is_whole(&old, before) && is_whole(&new, after)) {
            return Vec::new();
        }
        self.in_any_order(&old.terms, &new.terms)
    }
}
