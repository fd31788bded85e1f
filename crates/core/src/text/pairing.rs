//! Pairs a function's listing before allocation with its listing after, across files and in either order.

use super::Span;
use crate::ir::{Function, Stage};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// How many files' listings are read to find the one that fits.
const MAX_TRIED: usize = 32;

pub struct Dump<T> {
    pub name: String,
    pub span: Span,
    pub is_after: bool,
    pub extra: T,
}

/// Indexes into the dumps. At least one is present.
pub type Pair = (Option<usize>, Option<usize>);

pub fn spans<T>(dumps: &[Dump<T>], (before, after): Pair) -> Vec<Span> {
    before.into_iter().chain(after).map(|dump| dumps[dump].span.clone()).collect()
}

/// One file's listings of one name before allocation, in order.
#[derive(Default)]
struct Befores {
    dumps: Vec<usize>,
    /// All ahead of this one are paired.
    next: usize,
}

impl Befores {
    /// The first that is not yet paired, or else the first.
    fn offer(&mut self, used: &[bool]) -> usize {
        while self.dumps.get(self.next).is_some_and(|&dump| used[dump]) {
            self.next += 1;
        }
        *self.dumps.get(self.next).unwrap_or(&self.dumps[0])
    }
}

/// A listing after allocation gets the nearest one above it in its file, or else one from any file. Where several files
/// have one, `lower` is asked for each pair, to see which fits.
pub fn pair<T>(dumps: &[Dump<T>], lower: impl Fn(Pair) -> Option<Function>) -> Vec<Pair> {
    let line = |dump: usize| dumps[dump].span.first_line;
    let (afters, lone): (Vec<_>, Vec<_>) = (0..dumps.len()).partition(|&dump| dumps[dump].is_after);
    let mut befores: FxHashMap<&str, IndexMap<u32, Befores>> = FxHashMap::default();
    for &dump in lone.iter().sorted_by_key(|&&dump| line(dump)) {
        befores.entry(&dumps[dump].name).or_default().entry(line(dump).file).or_default().dumps.push(dump);
    }
    let above = |after: usize| {
        let in_file = &befores.get(dumps[after].name.as_str())?.get(&line(after).file)?.dumps;
        in_file[..in_file.partition_point(|&before| line(before) < line(after))].last().copied()
    };
    let mut pairs = afters.iter().map(|&after| (above(after), Some(after))).collect_vec();
    let mut used = vec![false; dumps.len()];
    for before in pairs.iter().filter_map(|&(before, _)| before) {
        used[before] = true;
    }
    for ((before, _), &after) in pairs.iter_mut().zip(&afters).filter(|((before, _), _)| before.is_none()) {
        let Some(files) = befores.get_mut(dumps[after].name.as_str()) else { continue };
        let mut offers = files.values_mut().map(|file| file.offer(&used)).collect_vec();
        // Names only say which to try first.
        offers.sort_by_cached_key(|&offer| {
            (Reverse(likeness(&dumps[offer].span.source.name, &dumps[after].span.source.name)), used[offer])
        });
        let best = best_fit(&offers, |offer| lower((Some(offer), Some(after))));
        (*before, used[best]) = (Some(best), true);
    }
    pairs.extend(lone.into_iter().filter(|&dump| !used[dump]).map(|dump| (Some(dump), None)));
    pairs
}

/// The first with the fewest faults of structure and form. Value flow has no say, so that no fault in it is paired
/// away.
fn best_fit(offers: &[usize], lower: impl Fn(usize) -> Option<Function>) -> usize {
    let (mut best, mut fewest) = (offers[0], (true, usize::MAX));
    if offers.len() == 1 {
        return best;
    }
    for &offer in offers.iter().take(MAX_TRIED) {
        let Some(function) = lower(offer) else { continue };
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

/// Says so when the only listing before allocation that is left over belongs to another function.
pub fn mismatch_hint<T>(dumps: &[Dump<T>], pairs: &[Pair]) -> Option<String> {
    let stray = pairs.iter().find_map(|&(before, after)| before.filter(|_| after.is_none()))?;
    let Dump { name, span, .. } = &dumps[stray];
    Some(format!("{} lists another function, {name}", span.source.name))
}

fn likeness(left: &str, right: &str) -> usize {
    let same = |(left, right): &(u8, u8)| left == right;
    left.bytes().zip(right.bytes()).take_while(same).count()
        + left.bytes().rev().zip(right.bytes().rev()).take_while(same).count()
}
