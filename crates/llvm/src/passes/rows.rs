//! Lays the two sides of a stretch side by side, and proposes which operation became which.
//!
//! A *paired* operation is a read of its inputs and a write of its results, as in the allocator's proof. Any other
//! computes a term on its own side. Terms prove more, and pairs cost less and tell plainer stories.

use super::meaning::Meaning;
use super::pair::{Both, Pair, SIDES};
use super::walk::Item;
use crate::mir::Register;
use crate::pipeline::Freedom;
use crate::table::Flag;
use itertools::Itertools;
use regscope_core::ir::Side;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use std::hash::{Hash, Hasher};

/// How far ahead an instruction's like is sought, to share a row with.
const WINDOW: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pairing {
    Eager,
    /// Only stores, and what a scheduler moved.
    Sparing,
    /// Only stores, and the loads that a scheduler moved. Of two like instructions, it may move one past an anchor.
    Least,
}

pub(super) struct Step<'a> {
    pub item: Item<'a>,
    pub meaning: Meaning,
    /// A hash of its operation, if it has one.
    form: Option<u64>,
    /// A hash of its opcode and operands.
    pub text: u64,
    /// Its like on the other side, by index.
    pub partner: Option<usize>,
    has_same_text: bool,
    pub is_paired: bool,
}

pub(super) type Steps<'a> = Both<Vec<Step<'a>>>;
pub(super) type Row = Both<Option<usize>>;

impl<'a> Step<'a> {
    pub fn new(item: Item<'a>, meaning: Meaning) -> Self {
        let form = meaning.operation.as_ref().map(|operation| {
            let mut hasher = FxHasher::default();
            (&operation.name, operation.sizes(), operation.memory.is_some()).hash(&mut hasher);
            hasher.finish()
        });
        let mut hasher = FxHasher::default();
        item.instruction.name.hash(&mut hasher);
        let shown = if item.instruction.is_phi() { 1 } else { usize::MAX };
        for operand in item.instruction.explicit().iter().take(shown) {
            (operand.text(), operand.register().map(|register| register.part)).hash(&mut hasher);
        }
        Self { item, meaning, form, text: hasher.finish(), partner: None, has_same_text: false, is_paired: false }
    }

    pub fn is_store(&self) -> bool {
        self.meaning.operation.as_ref().is_some_and(|operation| operation.is_store)
    }
}

/// Gives every operation its partner, where it has one, and says which are paired.
pub(super) fn pair_up(pair: Pair, stretches: &mut [Steps], pairing: Pairing) {
    for steps in stretches.iter_mut() {
        if pair.may(Freedom::Moves) {
            match_by(steps, |step| step.form.map(|form| form ^ step.text));
        }
        match_by(steps, |step| step.form);
    }
    // Where one instruction does the work of two, a value is equal to more than its partner's.
    let mut merged = FxHashSet::default();
    if pair.may(Freedom::Merges) {
        let steps = stretches.iter().flat_map(|steps| steps.before.iter().chain(&steps.after));
        merged.extend(steps.filter(|step| step.partner.is_none()).filter_map(|step| step.form));
    }
    let is_permutation = pair.is_permutation();
    for step in stretches.iter_mut().flat_map(|steps| steps.before.iter_mut().chain(&mut steps.after)) {
        let is_wanted = match pairing {
            Pairing::Eager => step.form.is_some_and(|form| !merged.contains(&form)),
            Pairing::Sparing => is_permutation && (step.has_same_text || step.item.instruction.memory.loads),
            Pairing::Least => is_permutation && step.item.instruction.memory.loads,
        };
        step.is_paired = step.partner.is_some() && (is_wanted || step.is_store());
    }
    if pairing != Pairing::Eager {
        stretches.iter_mut().for_each(unlink_across_stores);
    }
}

/// One load may have come as its like left. To share a row, the two would push the store between them aside.
fn unlink_across_stores(steps: &mut Steps) {
    let stores = Both::new(|side| steps[side].iter().positions(Step::is_store).collect_vec());
    let above = |side: Side, index| stores[side].partition_point(|&store| store < index);
    for (index, old) in steps.before.iter_mut().enumerate() {
        let is_guess = !old.is_paired && !old.has_same_text;
        if let Some(partner) =
            old.partner.filter(|&new| is_guess && above(Side::Before, index) != above(Side::After, new))
        {
            (old.partner, steps.after[partner].partner) = (None, None);
        }
    }
}

/// Operations with one key are matched in order, if both sides have as many of them.
fn match_by(steps: &mut Steps, key: impl Fn(&Step) -> Option<u64>) {
    let open = |side: Side| {
        let open = steps[side].iter().enumerate().filter(|(_, step)| step.partner.is_none());
        open.filter_map(|(index, step)| Some((key(step)?, index))).collect_vec()
    };
    let (before, after) = (open(Side::Before), open(Side::After));
    if before.iter().map(|(key, _)| key).eq(after.iter().map(|(key, _)| key)) {
        for (&(_, before), &(_, after)) in before.iter().zip(&after) {
            link(steps, before, after);
        }
        return;
    }
    let mut groups = FxHashMap::<u64, Both<smallvec::SmallVec<[usize; 2]>>>::default();
    for (side, open) in SIDES.into_iter().zip([before, after]) {
        for (key, index) in open {
            groups.entry(key).or_default()[side].push(index);
        }
    }
    for Both { before, after } in groups.into_values().filter(|group| group.before.len() == group.after.len()) {
        for (before, after) in before.into_iter().zip(after) {
            link(steps, before, after);
        }
    }
}

/// Hashes only propose.
fn link(steps: &mut Steps, before: usize, after: usize) {
    let (old, new) = (&mut steps.before[before], &mut steps.after[after]);
    if old.meaning.operation.as_ref().zip(new.meaning.operation.as_ref()).is_some_and(|(old, new)| old.is_like(new)) {
        let has_same_text = old.text == new.text;
        (old.partner, old.has_same_text) = (Some(after), has_same_text);
        (new.partner, new.has_same_text) = (Some(before), has_same_text);
    }
}

/// Each side keeps its order. As many partners as that allows share a row.
pub(super) fn interleave(steps: &Steps) -> Vec<Row> {
    let partners =
        steps.before.iter().enumerate().filter_map(|(before, step)| Some((before, step.partner?))).collect_vec();
    let mut rows = Vec::with_capacity(steps.before.len().max(steps.after.len()));
    let mut next = Both::default();
    for (before, after) in longest_rising(&partners) {
        fill_gap(steps, next, Both { before, after }, &mut rows);
        rows.push(Both { before: Some(before), after: Some(after) });
        next = Both { before: before + 1, after: after + 1 };
    }
    fill_gap(steps, next, Both::new(|side| steps[side].len()), &mut rows);
    rows
}

/// Instructions that act on their own sides share a row if they look alike. That is for the eye alone.
fn fill_gap(steps: &Steps, start: Both<usize>, end: Both<usize>, rows: &mut Vec<Row>) {
    let is_free = |step: &Step| step.partner.is_none();
    let mut after = start.after;
    for before in start.before..end.before {
        let old = &steps.before[before];
        let ahead =
            (after..end.after.min(after + WINDOW)).filter(|&index| is_free(old) && is_free(&steps.after[index]));
        let is_taken =
            |new: &Step| steps.before[before..end.before].iter().take(WINDOW).any(|later| later.text == new.text);
        let is_similar = |new: &Step| {
            let results = old.item.instruction.result().zip(new.item.instruction.result());
            // A spill whose slot is renamed, or has become an offset, still stores the same register.
            let is_kept = |old: &Register| new.item.instruction.registers().any(|new| new.name == old.name);
            let is_same_spill =
                || old.item.instruction.is(Flag::Stores) && old.item.instruction.registers().all(is_kept);
            let is_same_kind =
                old.item.instruction.name == new.item.instruction.name && (old.form.is_some() || is_same_spill());
            (is_same_kind || results.is_some_and(|(old, new)| old.name == new.name)) && !is_taken(new)
        };
        let like = ahead.clone().find(|&index| steps.after[index].text == old.text);
        let like = like.or_else(|| ahead.clone().find(|&index| is_similar(&steps.after[index])));
        if let Some(like) = like {
            rows.extend((after..like).map(|after| Both { before: None, after: Some(after) }));
            after = like + 1;
        }
        rows.push(Both { before: Some(before), after: like });
    }
    rows.extend((after..end.after).map(|after| Both { before: None, after: Some(after) }));
}

/// A longest subsequence whose second numbers rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    if pairs.is_sorted_by_key(|&(_, after)| after) {
        return pairs.to_vec();
    }
    let (mut ends, mut previous) = (Vec::<usize>::new(), vec![None; pairs.len()]);
    for (index, &(_, after)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < after);
        previous[index] = length.checked_sub(1).map(|shorter| ends[shorter]);
        if length == ends.len() {
            ends.push(index);
        } else {
            ends[length] = index;
        }
    }
    let mut rising =
        std::iter::successors(ends.last().copied(), |&index| previous[index]).map(|index| pairs[index]).collect_vec();
    rising.reverse();
    rising
}
