//! Lays a block's two listings side by side.
//!
//! Matching only proposes: the equations check every operand, so a bad match cannot make a wrong allocation valid.

use super::frame::Frame;
use super::matching::{self, Match};
use super::unpaired::{Cell, Unpaired};
use crate::mir::{Instruction, Operand, Register};
use crate::table::Opcode;
use similar::algorithms::{Capture, myers};

/// How many deleted instructions in a row an instruction's partner may lie behind.
const MAX_SKIPPED: usize = 64;
/// Past this many unpaired instructions between two paired ones, they are aligned a stretch at a time.
const MAX_ALIGNED: usize = 1000;

#[derive(Debug)]
pub(super) struct Item<'a> {
    pub instruction: &'a Instruction<'a>,
    /// In its block.
    pub index: usize,
    /// `None` for an instruction that both sides must have.
    pub unpaired: Option<Unpaired<'a>>,
}

impl Item<'_> {
    /// Whether nothing but its results would miss it. The table cannot say that of inline asm, of an ordered access,
    /// or of a label or a change to the stack pointer, which name no result.
    pub fn is_pure(&self) -> bool {
        let instruction = self.instruction;
        self.unpaired.is_some()
            || (instruction.opcode.is_some_and(Opcode::is_pure)
                && !instruction.is_inline_asm()
                && instruction.explicit().iter().any(Operand::is_def)
                && !instruction.memory.is_ordered)
    }
}

/// One instruction of the model: at least one side is present.
#[derive(Debug)]
pub(super) struct Step<'a> {
    pub before: Option<&'a Item<'a>>,
    pub after: Option<&'a Item<'a>>,
    /// Where both are one instruction. Otherwise the sides only share a step.
    pub matched: Option<Match<'a>>,
}

impl<'a> Step<'a> {
    fn loose(before: Option<&'a Item<'a>>, after: Option<&'a Item<'a>>) -> Self {
        Self { before, after, matched: None }
    }
}

pub(super) fn align<'a>(frame: &Frame<'a>, before: &'a [Item<'a>], after: &'a [Item<'a>]) -> Vec<Step<'a>> {
    let mut steps = Vec::with_capacity(after.len() + before.len() / 4);
    let (mut next_before, mut next_after) = (0, 0);
    for wanted in after.iter().filter(|item| item.unpaired.is_none()) {
        let mut candidates = before[next_before..].iter().filter(|item| item.unpaired.is_none()).take(MAX_SKIPPED);
        let attempt =
            |candidate: &'a Item<'a>| (candidate, matching::find(frame, candidate.instruction, wanted.instruction));
        let found = match candidates
            .by_ref()
            .map(attempt)
            .find(|(candidate, matched)| matched.is_some() || !candidate.is_pure())
        {
            Some((_, None)) if wanted.is_pure() => None,
            // One that had to stay is gone, or else two differ. Those share a step, so that the rest still pairs.
            Some(differing @ (_, None)) => {
                candidates.next().map(attempt).filter(|(_, matched)| matched.is_some()).or(Some(differing))
            }
            found => found,
        };
        if let Some((partner, matched)) = found {
            align_unpaired(&before[next_before..partner.index], &after[next_after..wanted.index], &mut steps);
            steps.push(Step { before: Some(partner), after: Some(wanted), matched });
            (next_before, next_after) = (partner.index + 1, wanted.index + 1);
        }
    }
    align_unpaired(&before[next_before..], &after[next_after..], &mut steps);
    steps
}

/// Unpaired instructions that look alike share a step. That reads better, and their terms cancel at once instead of nesting.
fn align_unpaired<'a>(mut before: &'a [Item<'a>], mut after: &'a [Item<'a>], steps: &mut Vec<Step<'a>>) {
    // Most stretches start alike, and need no search.
    while let ([old, ..], [new, ..]) = (before, after)
        && Alike(old) == Alike(new)
    {
        steps.push(Step::loose(Some(old), Some(new)));
        (before, after) = (&before[1..], &after[1..]);
    }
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
    let may_be = |before: &Register, after: &Register| before.is_virtual() || before.is_same(after);
    let (Some(left), Some(right)) = (before.unpaired, after.unpaired) else { return false };
    match (left, right) {
        // A copy to or from a fixed register may have become a reload, a spill or a constant.
        (Unpaired::Copy { to, from }, Unpaired::Move { to: Cell::Register(register), from: Cell::Slot(_), .. }) => {
            from.is_virtual() && to.is_same(register)
        }
        (Unpaired::Copy { to, from }, Unpaired::Move { to: Cell::Slot(_), from: Cell::Register(register), .. }) => {
            to.is_virtual() && from.is_same(register)
        }
        _ => {
            let (before, after) = (before.instruction, after.instruction);
            let same = |(left, right): (&Operand, &Operand)| match (left, right) {
                (Operand::Register(left), Operand::Register(right)) => may_be(left, right),
                _ => left == right,
            };
            before.has_opcode_of(after) && before.explicit().iter().zip(after.explicit()).all(same)
        }
    }
}
