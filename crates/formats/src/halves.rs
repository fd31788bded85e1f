//! Pairs a function's listing before allocation with its listing after, across files and in either order.

use crate::{Format, Part, Unit};
use indexmap::IndexMap;
use itertools::Itertools;
use regscope_core::model::Stage;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// How many files' listings are read to find the one that fits.
const MAX_TRIED: usize = 32;

pub(crate) struct Half<T> {
    pub name: String,
    pub part: Part,
    pub is_after: bool,
    pub extra: T,
}

/// Indexes into the halves. At least one is present.
pub(crate) type Pair = (Option<usize>, Option<usize>);

/// One file's listings of one name before allocation, in order.
#[derive(Default)]
struct Befores {
    halves: Vec<usize>,
    /// All ahead of this one are paired.
    next: usize,
}

impl Befores {
    /// The first that is not yet paired, or else the first.
    fn offer(&mut self, used: &[bool]) -> usize {
        while self.halves.get(self.next).is_some_and(|&half| used[half]) {
            self.next += 1;
        }
        *self.halves.get(self.next).unwrap_or(&self.halves[0])
    }
}

/// A listing after allocation gets the nearest one above it in its file, or else one from any file. Where several files
/// have one, `unit` is asked for each pair, to see which fits.
pub(crate) fn pair<T>(halves: &[Half<T>], unit: impl Fn(Pair) -> Option<Unit>) -> Vec<Pair> {
    let line = |half: usize| halves[half].part.first_line;
    let (afters, lone): (Vec<_>, Vec<_>) = (0..halves.len()).partition(|&half| halves[half].is_after);
    let mut befores: FxHashMap<&str, IndexMap<u32, Befores>> = FxHashMap::default();
    for &half in lone.iter().sorted_by_key(|&&half| line(half)) {
        befores.entry(&halves[half].name).or_default().entry(line(half).file).or_default().halves.push(half);
    }
    let above = |after: usize| {
        let own = &befores.get(halves[after].name.as_str())?.get(&line(after).file)?.halves;
        own[..own.partition_point(|&before| line(before) < line(after))].last().copied()
    };
    let mut pairs = afters.iter().map(|&after| (above(after), Some(after))).collect_vec();
    let mut used = vec![false; halves.len()];
    for before in pairs.iter().filter_map(|&(before, _)| before) {
        used[before] = true;
    }
    for ((before, _), &after) in pairs.iter_mut().zip(&afters).filter(|((before, _), _)| before.is_none()) {
        let Some(files) = befores.get_mut(halves[after].name.as_str()) else { continue };
        let mut offers = files.values_mut().map(|file| file.offer(&used)).collect_vec();
        // Names only say which to try first.
        offers.sort_by_cached_key(|&offer| {
            (Reverse(likeness(&halves[offer].part.source.name, &halves[after].part.source.name)), used[offer])
        });
        let best = best_fit(&offers, |offer| unit((Some(offer), Some(after))));
        (*before, used[best]) = (Some(best), true);
    }
    pairs.extend(lone.into_iter().filter(|&half| !used[half]).map(|half| (Some(half), None)));
    pairs
}

/// The first with the fewest faults of structure and form. Value flow has no say, so that no fault in it is paired away.
fn best_fit(offers: &[usize], unit: impl Fn(usize) -> Option<Unit>) -> usize {
    let (mut best, mut fewest) = (offers[0], (true, usize::MAX));
    if offers.len() == 1 {
        return best;
    }
    for &offer in offers.iter().take(MAX_TRIED) {
        let Some(function) = unit(offer).and_then(|unit| unit.lower().ok()) else { continue };
        // Listings that are too unlike to be compared have no faults to count.
        let failures = function.findings.iter().filter(|finding| finding.rule.verdict.is_failure()).count();
        let faults = (function.stage == Stage::Opaque, failures);
        if faults < fewest {
            (best, fewest) = (offer, faults);
        }
        if faults == (false, 0) {
            break;
        }
    }
    best
}

/// The unit that a format makes of these two listings alone.
pub(crate) fn read_alone<T>(halves: &[Half<T>], (before, after): Pair, format: &Format) -> Option<Unit> {
    let parts = before.into_iter().chain(after).map(|half| halves[half].part.clone()).collect_vec();
    (format.split)(&parts, &mut Vec::new()).into_iter().exactly_one().ok()
}

/// Says so when the only listing before allocation that is left over belongs to another function.
pub(crate) fn mismatch_hint<T>(halves: &[Half<T>], pairs: &[Pair]) -> Option<String> {
    let stray = pairs.iter().find_map(|&(before, after)| before.filter(|_| after.is_none()))?;
    let Half { name, part, .. } = &halves[stray];
    Some(format!("{} lists another function, {name}", part.source.name))
}

fn likeness(left: &str, right: &str) -> usize {
    let same = |(left, right): &(u8, u8)| left == right;
    left.bytes().zip(right.bytes()).take_while(same).count()
        + left.bytes().rev().zip(right.bytes().rev()).take_while(same).count()
}
