//! Lays a block's two listings side by side.
//!
//! Pairing only proposes: the equations check every operand, so a bad pairing cannot make a wrong allocation valid.

use super::floater::{Cell, Floater, Frame};
use super::instruction::{Instruction, Operand, Register};
use super::matching::{self, Match};
use super::table::Opcode;
use similar::algorithms::{Capture, myers};

/// How many deleted anchors in a row an anchor's partner may lie behind.
const MAX_SKIPPED: usize = 64;
/// Past this many pairs of floaters between two anchors, they are aligned a stretch at a time.
const MAX_ALIGNED: usize = 1000;

#[derive(Debug)]
pub(super) struct Item<'a> {
    pub instruction: &'a Instruction<'a>,
    /// In its block.
    pub index: usize,
    pub opcode: Option<&'static Opcode>,
    pub floater: Option<Floater<'a>>,
}

impl Item<'_> {
    /// Whether nothing but its results would miss it. The table cannot say that of inline asm, of an ordered access,
    /// or of a label or a change to the stack pointer, which name no result.
    pub fn is_pure(&self) -> bool {
        const ORDERED: [&str; 4] = ["volatile", "monotonic", "acquire", "seq_cst"];
        let Instruction { opcode, memory, .. } = self.instruction;
        self.floater.is_some()
            || (self.opcode.is_some_and(Opcode::is_pure)
                && !opcode.starts_with("INLINEASM")
                && self.instruction.registers().any(|register| register.is_def && !register.is_implicit)
                && !ORDERED.iter().any(|word| memory.contains(word)))
    }
}

/// One row: at least one side is present.
#[derive(Debug)]
pub(super) struct Step<'a> {
    pub before: Option<&'a Item<'a>>,
    pub after: Option<&'a Item<'a>>,
    /// For two anchors that are one instruction. Otherwise the sides only share a row.
    pub matched: Option<Match<'a>>,
}

impl<'a> Step<'a> {
    fn loose(before: Option<&'a Item<'a>>, after: Option<&'a Item<'a>>) -> Self {
        Self { before, after, matched: None }
    }
}

pub(super) fn pair<'a>(frame: &Frame<'a>, before: &'a [Item<'a>], after: &'a [Item<'a>]) -> Vec<Step<'a>> {
    let mut steps = Vec::with_capacity(after.len() + before.len() / 4);
    let (mut next_before, mut next_after) = (0, 0);
    for anchor in after.iter().filter(|item| item.floater.is_none()) {
        let mut candidates = before[next_before..].iter().filter(|item| item.floater.is_none()).take(MAX_SKIPPED);
        let attempt = |candidate: &'a Item<'a>| {
            (
                candidate,
                candidate
                    .opcode
                    .and_then(|opcode| matching::find(frame, candidate.instruction, opcode, anchor.instruction)),
            )
        };
        let found = match candidates
            .by_ref()
            .map(attempt)
            .find(|(candidate, matched)| matched.is_some() || !candidate.is_pure())
        {
            Some((_, None)) if anchor.is_pure() => None,
            // One that had to stay is gone, or else two differ. Those share a row, so that the rest still pairs.
            Some(differing @ (_, None)) => {
                candidates.next().map(attempt).filter(|(_, matched)| matched.is_some()).or(Some(differing))
            }
            found => found,
        };
        if let Some((partner, matched)) = found {
            align(&before[next_before..partner.index], &after[next_after..anchor.index], &mut steps);
            steps.push(Step { before: Some(partner), after: Some(anchor), matched });
            (next_before, next_after) = (partner.index + 1, anchor.index + 1);
        }
    }
    align(&before[next_before..], &after[next_after..], &mut steps);
    steps
}

/// Floaters that look alike share a row. That reads better, and their terms cancel at once instead of nesting.
fn align<'a>(mut before: &'a [Item<'a>], mut after: &'a [Item<'a>], steps: &mut Vec<Step<'a>>) {
    while !before.is_empty() && !after.is_empty() {
        let stretch = |items: &'a [Item<'a>]| items.iter().take(MAX_ALIGNED).map(Alike).collect::<Vec<_>>();
        let (old, new, mut capture) = (stretch(before), stretch(after), Capture::new());
        let Ok(()) = myers::diff(&mut capture, &old, 0..old.len(), &new, 0..new.len());
        let equal = capture.ops().iter().filter(|op| op.tag() == similar::DiffTag::Equal);
        let (mut next_before, mut next_after) = (0, 0);
        for (left, right) in equal.flat_map(|op| op.old_range().zip(op.new_range())) {
            alone(&before[next_before..left], &after[next_after..right], steps);
            steps.push(Step::loose(Some(&before[left]), Some(&after[right])));
            (next_before, next_after) = (left + 1, right + 1);
        }
        if next_before == 0 || old.len().max(new.len()) < MAX_ALIGNED {
            alone(&before[next_before..old.len()], &after[next_after..new.len()], steps);
            (next_before, next_after) = (old.len(), new.len());
        }
        (before, after) = (&before[next_before..], &after[next_after..]);
    }
    alone(before, after, steps);
}

fn alone<'a>(before: &'a [Item<'a>], after: &'a [Item<'a>], steps: &mut Vec<Step<'a>>) {
    steps.extend(before.iter().map(|item| Step::loose(Some(item), None)));
    steps.extend(after.iter().map(|item| Step::loose(None, Some(item))));
}

struct Alike<'a>(&'a Item<'a>);

impl PartialEq for Alike<'_> {
    fn eq(&self, other: &Self) -> bool {
        looks_like(self.0, other.0) || looks_like(other.0, self.0)
    }
}

fn looks_like(before: &Item, after: &Item) -> bool {
    let may_be = |before: &Register, after: &Register| before.is_virtual() || before.name == after.name;
    let (Some(left), Some(right)) = (before.floater, after.floater) else { return false };
    match (left, right) {
        // A copy to or from a fixed register may have become a reload, a spill or a constant.
        (Floater::Copy { to, from }, Floater::Move { to: Cell::Register(register), from: Cell::Slot { .. }, .. }) => {
            from.is_virtual() && to.name == register.name
        }
        (Floater::Copy { to, from }, Floater::Move { to: Cell::Slot { .. }, from: Cell::Register(register), .. }) => {
            to.is_virtual() && from.name == register.name
        }
        _ => {
            let (before, after) = (before.instruction, after.instruction);
            let same = |(left, right): (&Operand, &Operand)| match (left, right) {
                (Operand::Register(left), Operand::Register(right)) => may_be(left, right),
                _ => left == right,
            };
            before.opcode == after.opcode && before.explicit().iter().zip(after.explicit()).all(same)
        }
    }
}
