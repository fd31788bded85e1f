//! Whether a pass turned one operation into another. To the equations that looks just like a wrong operand.

use super::classify;
use super::meaning::Describer;
use super::pair::{Both, Pair, SIDES};
use super::walk::{Code, Item, Part};
use crate::mir::{Instruction, Operand, Register};
use crate::pipeline::Freedom;
use crate::table::{Access, Flag, Role};
use crate::target::Idiom;
use compact_str::CompactString;
use regscope_core::ir::Side;
use rustc_hash::FxHashMap;
use std::cmp::Ordering;

/// An instruction whose form is more frequent after the pass, or one before it that may have been simplified away.
pub(super) fn find<'a>(
    pair: Pair<'a>,
    code: &Both<Code<'a>>,
    describer: &mut Describer<'a, '_>,
) -> Option<&'a Instruction<'a>> {
    let mut forms = FxHashMap::<CompactString, Both<Vec<Item>>>::default();
    for side in SIDES {
        for ((block, index), instruction) in pair.listing(side).indexed() {
            let is_test = pair.subtarget.hooks.condition(instruction).is_some();
            let item = code[side].item(block, index, if is_test { Part::Test } else { Part::Whole });
            if let Some(form) = form(pair, side, item, describer) {
                forms.entry(form).or_default()[side].push(item);
            }
        }
    }
    // A form that is only repeated more often was not made out of another.
    let is_exchange =
        pair.may(Freedom::LaysOutFrame) || forms.values().any(|form| form.after.len() < form.before.len());
    let suspect = |Both { before, after }: Both<Vec<Item<'a>>>| {
        let may_repeat = pair.may(Freedom::Merges)
            && before.first().is_some_and(|first| first.instruction.is(Flag::Rematerialisable));
        match after.len().cmp(&before.len()) {
            Ordering::Greater if !may_repeat && (is_exchange || before.is_empty()) => after.first().copied(),
            Ordering::Greater if pair.may(Freedom::Expands) => {
                after.into_iter().find(|item| names_a_source(item.instruction))
            }
            Ordering::Less if pair.may(Freedom::LaysOutFrame) => {
                before.into_iter().find(|item| is_pseudo(item.instruction))
            }
            Ordering::Less if has_become_an_idiom(pair, before[0].instruction) => before.first().copied(),
            Ordering::Less if pair.may(Freedom::Simplifies) => {
                before.into_iter().find(|&item| reads_a_copy(pair, item))
            }
            _ => None,
        }
    };
    forms.into_values().filter_map(suspect).map(|item| item.instruction).min_by_key(|instruction| instruction.line)
}

/// RISC-V copies a vector by doing again what made it, and marks the copy's source as read.
fn names_a_source(instruction: &Instruction) -> bool {
    let is_allocatable = |input: &Register| input.physical().is_some_and(|physical| physical.role == Role::Allocatable);
    !instruction.is(Flag::Call) && instruction.implicit().any(|input| !input.is_def && is_allocatable(input))
}

/// A processor may have narrower mask registers than the table gives them.
fn is_narrower_than_a_copy(pair: Pair, instruction: &Instruction) -> bool {
    let Some(Idiom::Move(_, Access { width: Some(width), .. })) = pair.subtarget.hooks.idiom(instruction) else {
        return false;
    };
    instruction
        .explicit()
        .iter()
        .filter_map(|operand| operand.register()?.physical())
        .all(|physical| physical.runs[0].size > width)
}

/// With a zero register for an input, an operation may be a constant or a move, as `ADDI $x0, 63` is.
fn has_become_an_idiom(pair: Pair, operation: &Instruction) -> bool {
    let is_like = |other: &&Instruction| {
        let reads_zero = other.registers().any(|input| !input.is_def && pair.subtarget.is_zero(input));
        let is_same = |(left, right): (&Operand, &Operand)| left.plain() == right.plain();
        other.has_opcode_of(operation) && reads_zero && other.explicit().iter().zip(operation.explicit()).all(is_same)
    };
    pair.after.instructions().filter(is_like).count() > pair.before.instructions().filter(is_like).count()
}

/// Frame layout expands some of these.
fn is_pseudo(instruction: &Instruction) -> bool {
    instruction.is(Flag::HasSideEffects)
        && !instruction.is(Flag::Call)
        && !instruction.is(Flag::Terminator)
        && !instruction.is_inline_asm()
}

/// Whether an input is a zero register, or comes from a copy in its block.
fn reads_a_copy(pair: Pair, item: Item) -> bool {
    const MAX_LOOK_BACK: usize = 256;
    let (subtarget, earlier) = (pair.subtarget, &pair.before.blocks[item.block].instructions[..item.index]);
    let is_copied = |input: &Register| {
        let mut writers = earlier
            .iter()
            .rev()
            .take(MAX_LOOK_BACK)
            .filter(|writer| writer.result().is_some_and(|result| result.overlaps(input)));
        subtarget.is_zero(input)
            || writers.next().is_some_and(|writer| writer.name == "COPY" || subtarget.hooks.is_copy(writer).is_some())
    };
    let mut inputs = item.instruction.registers().filter(|input| !input.is_def);
    subtarget.description.simplifies && item.instruction.result().is_some() && inputs.any(is_copied)
}

fn form<'a>(pair: Pair<'a>, side: Side, item: Item<'a>, describer: &mut Describer<'a, '_>) -> Option<CompactString> {
    let instruction = item.instruction;
    let is_jump = instruction.is(Flag::Barrier) && crate::mir::edges::named_blocks(instruction).next().is_some();
    if instruction.is_meta()
        || classify::is_idle(instruction)
        || is_jump
        || (instruction.frame_code.is_some() && !instruction.is(Flag::Branch))
    {
        return None;
    }
    if pair.may(Freedom::LaysOutFrame) && instruction.is(Flag::Branch) {
        return (!classify::is_probe_loop(pair, &pair.listing(side).blocks[item.block]))
            .then(|| instruction.name.into());
    }
    let operation = describer.describe(side, item).ok()?.operation;
    if pair.may(Freedom::LaysOutFrame) {
        // A large offset takes a few sums to make, and an access whose address is known hides nothing.
        let is_known = pair.subtarget.hooks.sum(instruction).is_some() || describer.has_stack_address(side, item);
        return operation
            .filter(|_| !is_known)
            .and_then(|operation| operation.name.split(['[', '@']).next().map(Into::into));
    }
    match operation {
        // The equations know that a memory form is a load and a register form, and how the widths of a sum relate.
        Some(operation) if operation.name.starts_with("load[") => None,
        Some(operation) if operation.name.starts_with("sum") => Some(operation.name["sum8".len()..].into()),
        Some(operation) => Some(operation.name),
        None if pair.may(Freedom::Expands) && is_narrower_than_a_copy(pair, instruction) => {
            Some(instruction.name.into())
        }
        None => None,
    }
}
