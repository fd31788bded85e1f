//! Two allocations of one function, with their original instructions aligned.

use crate::data::{ComparedRow, Comparison, Piece, Selection, Text};
use itertools::{EitherOrBoth, Itertools};
use regscope_core::model::{Function, Site};
use regscope_core::verdict;
use regscope_formats::{InputError, Unit};
use similar::algorithms::{Capture, patience};

/// Equal rows that are shown on each side of one that differs.
const CONTEXT: usize = 2;

type Pair = EitherOrBoth<Site>;

/// Pairs rows that have equal keys, and leaves each stretch between those to `rest`.
fn align<K: Ord + std::hash::Hash>(
    rows: [&[Site]; 2],
    key: impl Fn(usize, Site) -> Option<K>,
    rest: impl Fn([&[Site]; 2]) -> Vec<Pair>,
) -> Vec<Pair> {
    let [(left, old), (right, new)]: [(Vec<usize>, Vec<K>); 2] = [0, 1]
        .map(|side| rows[side].iter().enumerate().filter_map(|(index, &site)| Some((index, key(side, site)?))).unzip());
    let mut capture = Capture::new();
    let Ok(()) = patience::diff(&mut capture, &old, 0..old.len(), &new, 0..new.len());
    let equal = capture
        .ops()
        .iter()
        .filter(|op| op.tag() == similar::DiffTag::Equal)
        .flat_map(|op| op.old_range().zip(op.new_range()));
    let (mut pairs, mut next) = (Vec::new(), [0, 0]);
    for (left, right) in equal.map(|(old, new)| (left[old], right[new])) {
        pairs.extend(rest([&rows[0][next[0]..left], &rows[1][next[1]..right]]));
        pairs.push(Pair::Both(rows[0][left], rows[1][right]));
        next = [left + 1, right + 1];
    }
    pairs.extend(rest([&rows[0][next[0]..], &rows[1][next[1]..]]));
    pairs
}

/// `text`, with the words lit that `other` does not have in the same place.
fn marked(text: &str, other: &str) -> Text {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split_inclusive([' ', ',', '[', ']', '+', '*']).flat_map(|word| {
            let (word, mark) = word.split_at(word.trim_end_matches([' ', ',', '[', ']', '+', '*']).len());
            [word, mark]
        })
    }
    let pairs =
        words(text).zip(words(other).map(Some).chain(std::iter::repeat(None))).filter(|(word, _)| !word.is_empty());
    let runs = pairs.chunk_by(|&(word, other)| Some(word) != other);
    runs.into_iter()
        .map(|(is_lit, run)| Piece { text: run.map(|(word, _)| word).collect(), is_code: true, pick: None, is_lit })
        .collect()
}

pub fn compare(units: [&Unit; 2]) -> Result<Comparison, InputError> {
    let functions: [Function; 2] = [units[0].lower()?, units[1].lower()?];
    let row = |side: usize, site| functions[side].row(site).expect("the sites are rows");
    let sites = functions.each_ref().map(|function| function.rows().map(|(site, _)| site).collect_vec());
    let apart = |[left, right]: [&[Site]; 2]| {
        left.iter().copied().map(Pair::Left).chain(right.iter().copied().map(Pair::Right)).collect()
    };
    let leftovers = |rows: [&[Site]; 2]| {
        align(rows, |side, site| Some((&row(side, site).operation, row(side, site).before.is_some())), apart)
    };
    let inserted = |rows: [&[Site]; 2]| {
        align(rows, |side, site| row(side, site).after.as_ref().filter(|_| row(side, site).before.is_none()), leftovers)
    };
    let pairs = align([&sites[0], &sites[1]], |side, site| row(side, site).before.as_ref(), inserted);

    let compared = |pair: &Pair| {
        let (left, right) = pair.clone().left_and_right();
        let rows = [left.map(|site| row(0, site)), right.map(|site| row(1, site))];
        let texts = rows.map(|row| row.and_then(|row| row.after.as_deref()).unwrap_or_default());
        let originals = rows.iter().flatten().filter_map(|row| row.before.as_deref()).dedup().collect_vec();
        ComparedRow {
            skipped: 0,
            label: left
                .map(|site| functions[0].label(site))
                .or(right.map(|site| functions[1].label(site)))
                .unwrap_or_default(),
            pick: left.map(|site| Selection::of(&functions[0], site)),
            differs: texts[0] != texts[1] || originals.len() > 1,
            original: originals.join("  |  "),
            sides: [marked(texts[0], texts[1]), marked(texts[1], texts[0])],
        }
    };
    let all = pairs.iter().map(compared).collect_vec();
    let differing =
        |is_original: bool| all.iter().filter(|row| row.differs && row.original.is_empty() != is_original).count();
    let summary = match (differing(true), differing(false)) {
        (0, 0) => "The two allocations are the same.".into(),
        (originals, moves) => format!(
            "Of {} rows, these differ: {originals} of the original program, and {moves} that the allocator inserted.",
            all.len()
        ),
    };
    let is_near = |index: usize| {
        all[index.saturating_sub(CONTEXT)..all.len().min(index + CONTEXT + 1)].iter().any(|row| row.differs)
    };
    let shown = (0..all.len()).filter(|&index| is_near(index));
    let rows = shown.scan(0, |next, index| {
        Some(ComparedRow { skipped: index - std::mem::replace(next, index + 1), ..all[index].clone() })
    });
    let titles =
        [0, 1].map(|side| format!("{}: {}", units[side].file_name(functions[side].line), verdict(&functions[side])));
    Ok(Comparison { titles, summary, rows: rows.collect() })
}
