//! What the two listings must agree on that is no matter of value flow.

use super::frames::Position;
use super::pair::{Pair, Understood};
use super::slots::{self, stack_object};
use crate::mir::{Block, Instruction, MachineFunction, Property, Register};
use crate::pipeline::Freedom;
use crate::table::Flag;
use itertools::Itertools;
use regscope_core::ir::Side;
use regscope_core::{Finding, rule};
use rustc_hash::{FxHashMap, FxHashSet};

/// Operands name constants and stack objects by number, so those must be the same on both sides.
pub(super) fn compare_headers(pair: Pair) -> Understood {
    let (before, after) = (pair.before, pair.after);
    if pair.subtarget.hooks.has_lanes() {
        return Err("this target is covered only around the allocator".into());
    }
    let has_funclet =
        |block: &Block| block.is_funclet || block.instructions.last().is_some_and(Instruction::leaves_funclet);
    if before.blocks.iter().chain(&after.blocks).any(has_funclet) {
        return Err("Windows funclets are covered only around the allocator".into());
    }
    if before.constants.iter().zip(&after.constants).any(|(old, new)| old.value != new.value) {
        return Err("the constant pool changed".into());
    }
    // What a bundle holds together, as an IT block does, must stay together.
    if before.bundled_opcodes().collect::<FxHashSet<_>>() != after.bundled_opcodes().collect() {
        return Err("the pass made, changed or undid a bundle".into());
    }
    let hoistable = |listing: &MachineFunction| {
        let stores = listing.indexed().filter(|(_, store)| pair.subtarget.hooks.is_invariant_store(store));
        stores.map(|((block, _), _)| listing.blocks[block].name.to_owned()).collect_vec()
    };
    if pair.may(Freedom::Moves) && pair.may(Freedom::Merges) && hoistable(before) != hoistable(after) {
        return Err(
            "the pass moved a store that saves the pointer to the table of contents, which is not covered".into()
        );
    }
    if [Freedom::SharesSlots, Freedom::SharesLocals, Freedom::LaysOutFrame].into_iter().any(|freedom| pair.may(freedom))
    {
        return Ok(());
    }
    for (old, new) in [(&before.stack, &after.stack), (&before.fixed_stack, &after.fixed_stack)] {
        let has_moved = |(index, object): (&u32, &crate::mir::FrameObject)| {
            new.get(index).is_some_and(|new| !new.is_dead && (new.size < object.size || new.offset != object.offset))
        };
        if old.iter().any(has_moved) {
            return Err("a stack object moved or shrank".into());
        }
    }
    Ok(())
}

/// A definition that gives a value a class of another size. PowerPC and MIPS have such classes for the same registers.
pub(crate) fn resized<'a>(pair: Pair<'a>) -> Option<&'a Instruction<'a>> {
    let size = |listing: &MachineFunction, register: &Register| {
        Some(listing.virtuals[register.as_virtual().filter(|_| register.part.is_empty())?].class?.size())
    };
    let results = pair.before.instructions().filter_map(Instruction::result);
    let old: FxHashMap<_, _> = results.filter_map(|result| Some((result.name, size(pair.before, result)?))).collect();
    let is_resized = |definition: &Instruction| {
        let (result, is_ssa) = (definition.result()?, pair.after.has(Property::IsSsa));
        let new = size(pair.after, result)?;
        let source = definition.input(1).filter(|_| definition.name == "COPY" && pair.may(Freedom::ConvertsSums));
        // The copy that a tie needs is new, and its source has the class of the tied operand.
        let is_for_tie = source.is_some_and(|source| size(pair.after, source).is_some_and(|tied| tied < new));
        Some(is_for_tie || (is_ssa && *old.get(result.name)? != new))
    };
    pair.after.instructions().find(|definition| is_resized(definition) == Some(true))
}

/// In place of the spill of an undefined value, LLVM leaves a `KILL` with no result, which does not name the slot.
pub(crate) fn unnamed_spill<'a>(pair: Pair<'a>) -> Option<&'a Instruction<'a>> {
    let is_one = |kill: &&Instruction| kill.name == "KILL" && kill.result().is_none();
    pair.before.instructions().filter(|_| pair.may(Freedom::SharesSlots)).find(is_one)
}

/// A slot that is shared must have the room and the alignment for each access.
pub(super) fn faults(pair: Pair) -> Vec<(Side, Position, Finding)> {
    let misfit = |access: &Instruction| {
        let address = pair.subtarget.hooks.addresses(access).pop()?;
        let index = stack_object(&access.explicit()[address.base])?;
        let slot = pair.after.stack.get(&index).filter(|slot| !slot.is_scalable && address.others.is_empty())?;
        let was_as_large =
            pair.before.stack.get(&index).is_some_and(|old| old.size <= slot.size && old.alignment <= slot.alignment);
        let is_spill = slots::accessed_objects(access).all(|object| object == Some(index));
        // A memory operand may describe more than a folded instruction reads.
        let width = slots::width(pair.subtarget, access, &address)
            .filter(|_| is_spill && access.is(Flag::Stores) && !access.is(Flag::Loads));
        if width.is_some_and(|width| address.offset.saturating_add(width.into()) > slot.size.into()) || slot.is_dead {
            return Some(format!("this access does not fit in %stack.{index}, which has {} bytes", slot.size));
        }
        let needed =
            access.opcode?.alignment.filter(|&needed| slot.alignment < Some(needed) && (is_spill || !was_as_large))?;
        Some(format!("it needs an address that is a multiple of {needed}, and %stack.{index} is not aligned to that"))
    };
    let accesses = pair.after.indexed().filter(|_| pair.may(Freedom::SharesSlots));
    accesses
        .filter_map(|(position, access)| {
            Some((Side::After, position, Finding::new(rule::CONSTRAINT, access.line, misfit(access)?)))
        })
        .collect()
}

/// Two `undef` reads of one register get the same content, whatever that is. `x * x` is never negative.
pub(super) fn split_undefined(pair: Pair, before: &Instruction, after: &Instruction) -> Option<String> {
    let is_undefined = |input: &Register| input.is_undef && !input.is_def;
    if !pair.may(Freedom::ConvertsSums) || !before.has_opcode_of(after) || !before.registers().any(is_undefined) {
        return None;
    }
    let inputs =
        before.explicit().iter().zip(after.explicit()).filter_map(|(old, new)| old.register().zip(new.register()));
    let undefined = inputs.filter(|(old, _)| is_undefined(old)).collect_vec();
    let is_split = |&(first, second): &(&(&Register, &Register), &(&Register, &Register))| {
        first.0.is_same(second.0) && !first.1.is_same(second.1)
    };
    let ((old, first), (_, second)) = undefined.iter().tuple_combinations().find(is_split)?;
    Some(format!(
        "both inputs were the undefined {}, and are now {} and {}, which may differ",
        old.name, first.name, second.name
    ))
}
