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
    // Bytes that no opcode touches make no difference, as when x86 keeps a float in a vector's class.
    let mut widest = FxHashMap::<&str, u32>::default();
    for instruction in pair.before.instructions() {
        for (index, operand) in instruction.explicit().iter().enumerate() {
            let size = instruction.opcode.and_then(|opcode| pair.subtarget.table.operand_size(opcode, index));
            if let Some((register, size)) = operand.register().zip(size) {
                widest.entry(register.name).and_modify(|most| *most = size.max(*most)).or_insert(size);
            }
        }
    }
    let is_resized = |definition: &Instruction| {
        let (result, is_ssa) = (definition.result()?, pair.after.has(Property::IsSsa));
        let new = size(pair.after, result)?;
        let source = definition.input(1).filter(|_| definition.name == "COPY" && pair.may(Freedom::ConvertsSums));
        // The copy that a tie needs is new, and its source has the class of the tied operand.
        let is_for_tie = source.is_some_and(|source| size(pair.after, source).is_some_and(|tied| tied < new));
        let widest = widest.get(result.name).copied().unwrap_or(u32::MAX);
        Some(is_for_tie || (is_ssa && widest.min(*old.get(result.name)?) != widest.min(new)))
    };
    pair.after.instructions().find(|definition| is_resized(definition) == Some(true))
}

/// In place of the spill of an undefined value, LLVM leaves a `KILL` with no result, which does not name the slot.
pub(crate) fn unnamed_spill<'a>(pair: Pair<'a>) -> Option<&'a Instruction<'a>> {
    let is_one = |kill: &&Instruction| kill.name == "KILL" && kill.result().is_none();
    pair.before.instructions().filter(|_| pair.may(Freedom::SharesSlots)).find(is_one)
}

pub(super) fn faults(pair: Pair) -> impl Iterator<Item = (Side, Position, Finding)> {
    let faults = [misfits(pair), broken_ties(pair), unnamed_results(pair)].into_iter().flatten();
    faults.map(|(position, finding)| (Side::After, position, finding))
}

/// A MIR file does not say that tied operands are one register. LLVM takes it for so if all of them are.
fn broken_ties(pair: Pair) -> Vec<(Position, Finding)> {
    let broken = |instruction: &Instruction| {
        let (input, result) = ties(instruction).find(|(input, result)| input.name != result.name)?;
        Some(format!("the input {} is tied to the result {}, so they must be one register", input.name, result.name))
    };
    let rewrites_ties = pair.may(Freedom::ConvertsSums);
    if pair.after.is_log || (!rewrites_ties && pair.before.instructions().any(|old| broken(old).is_some())) {
        return Vec::new();
    }
    // Code in SSA form with no tie at all may get its first.
    if !rewrites_ties && pair.before.instructions().all(|old| ties(old).next().is_none()) {
        return Vec::new();
    }
    let after = pair.after.indexed();
    after
        .filter_map(|(position, new)| Some((position, Finding::new(rule::CONSTRAINT, new.line, broken(new)?))))
        .collect()
}

/// Each tied input, with its result.
fn ties<'i>(instruction: &'i Instruction) -> impl Iterator<Item = (&'i Register<'i>, &'i Register<'i>)> {
    instruction.operands.iter().enumerate().filter_map(|(index, input)| {
        let descs = &instruction.opcode?.descs;
        let implied = descs.iter().map(|desc| desc.operands.get(index)?.tie).all_equal_value().ok().flatten();
        let input = input.register()?;
        Some((input, instruction.operands.get(input.tie.map(usize::from).or(implied)?)?.register()?))
    })
}

/// Later passes know that an opcode writes the flags, or a call the link register, only if the instruction says so.
fn unnamed_results(pair: Pair) -> Vec<(Position, Finding)> {
    let table = pair.subtarget.table;
    let names = |instruction: &Instruction, id: u16| {
        let is_it = |result: &Register| result.physical().is_some_and(|own| own.overlaps(table.register_at(id)));
        instruction.registers().any(|result| result.is_def && is_it(result))
    };
    // Another version of LLVM may not write it, so the listing before decides.
    let mut always_named = FxHashMap::default();
    let mut findings = Vec::new();
    for (position, new) in pair.after.indexed() {
        for &id in new.opcode.iter().flat_map(|opcode| &opcode.implicit_defs).filter(|&&id| !names(new, id)) {
            let like = || pair.before.instructions().filter(|old| old.has_opcode_of(new));
            let was_named = || like().next().is_some() && like().all(|old| names(old, id));
            if *always_named.entry((new.name, id)).or_insert_with(was_named) {
                let message = format!("{} writes ${}, and no longer says so", new.name, table.register_at(id).name);
                findings.push((position, Finding::new(rule::CONSTRAINT, new.line, message)));
            }
        }
    }
    findings
}

/// A slot that is shared must have the room and the alignment for each access.
fn misfits(pair: Pair) -> Vec<(Position, Finding)> {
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
        .filter_map(|(position, access)| Some((position, Finding::new(rule::CONSTRAINT, access.line, misfit(access)?))))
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
