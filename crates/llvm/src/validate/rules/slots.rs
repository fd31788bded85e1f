//! A spill slot is one place only if every access finds it at one address, and that address suits the access.

use crate::mir::{Block, Instruction, MachineFunction, edges};
use crate::table::{Access, Flag};
use crate::validate::alignment::Alignment;
use crate::validate::frame::Frame;
use crate::verify::Fault;
use regscope_core::ir::BlockId;
use regscope_core::{Finding, Rule, rule};
use rustc_hash::FxHashMap;

pub(in crate::validate) fn slot_faults(alignment: &Alignment) -> Vec<Fault> {
    let (frame, after) = (alignment.frame, alignment.info.after);
    let mut faults = Vec::new();
    let mut report = |(block, index): (usize, usize), rule: Rule, message: String| {
        let finding = Finding::new(rule, after.blocks[block].instructions[index].line, message);
        faults.push(Fault { finding, block, index: Some(index) });
    };
    for (at, instruction) in after.indexed() {
        if let Some(message) = misalignment(frame, instruction) {
            report(at, rule::CONSTRAINT, message);
        }
    }
    if frame.slots.is_empty() {
        return faults;
    }
    for (block_index, block) in after.blocks.iter().enumerate() {
        for (index, slot, pushed) in accesses_below_pushes(frame, block) {
            let message = format!("the stack pointer is {pushed} bytes from where %stack.{slot} is addressed from");
            match uses_frame_pointer(alignment) {
                Some(true) => {}
                Some(false) => report((block_index, index), rule::CONSTRAINT, message),
                None => {
                    report((block_index, index), rule::NOT_UNDERSTOOD, message + ", unless there is a frame pointer")
                }
            }
        }
    }
    if frame.slots.values().any(|slot| slot.is_scalable) && !takes_lengths_as_equal(frame, alignment.info.before) {
        for (at, slot) in accesses_at_another_length(frame, after) {
            let message =
                format!("%stack.{slot} is scalable, and is accessed on both sides of a change of vector length");
            report(at, rule::CONSTRAINT, message);
        }
    }
    faults
}

fn misalignment(frame: &Frame, instruction: &Instruction) -> Option<String> {
    let table = frame.subtarget.table;
    // Without AVX512-VL a spill is a pseudo-instruction, which becomes the opcode that it is named after.
    let opcode = instruction.name.strip_suffix("_NOVLX").map_or(instruction.opcode, |name| table.opcode(name));
    let needed = opcode?.alignment?;
    let (length, displacement) = frame.subtarget.description.folded_address?;
    let name = instruction.name;
    let (object, alignment, offset) = instruction.explicit().windows(length).find_map(|address| {
        if let Some(constant) = frame.constant_of(&address[displacement]) {
            let (object, offset) =
                address[displacement].text().split_once(" + ").unwrap_or((address[displacement].text(), "0"));
            return Some((object, constant.alignment, offset.parse().ok()?));
        }
        let slot = frame.subtarget.hooks.stack_address(address, Access::WHOLE)?;
        Some((address[0].text(), frame.slots.get(&slot.index)?.alignment, slot.offset))
    })?;
    if !offset.is_multiple_of(needed) {
        return Some(format!("{name} needs an address that is a multiple of {needed}, and offset {offset} is not"));
    }
    let alignment = alignment.filter(|&alignment| alignment < needed)?;
    Some(format!("{name} needs an address that is a multiple of {needed}, but {object} is aligned to {alignment}"))
}

/// Each access to a slot between a push and its pop, with how many bytes are pushed. LLVM follows the stack pointer
/// only inside a call's frame.
fn accesses_below_pushes(frame: &Frame, block: &Block) -> Vec<(usize, u32, i64)> {
    let description = frame.subtarget.description;
    let (mut accesses, mut pushed, mut is_in_call_frame) = (Vec::new(), 0, false);
    for (index, instruction) in block.instructions.iter().enumerate() {
        if pushed != 0 {
            let slots = instruction.explicit().iter().filter_map(|operand| frame.slot_of(operand));
            accesses.extend(slots.map(|(slot, _)| (index, slot, pushed)));
        }
        if description.opens_call_frame(instruction) || description.closes_call_frame(instruction) {
            is_in_call_frame = description.opens_call_frame(instruction);
        } else if !is_in_call_frame {
            pushed += frame.subtarget.hooks.stack_adjustment(instruction);
        }
    }
    accesses
}

/// Whether slots are addressed from a register other than the stack pointer, if the dumps show that.
fn uses_frame_pointer(alignment: &Alignment) -> Option<bool> {
    let (subtarget, info) = (alignment.frame.subtarget, alignment.info);
    // In a realigned frame, the frame pointer reaches only the arguments.
    if info.has_variable_sized_objects() || (info.needs_frame_pointer() && !info.needs_realignment()) {
        return Some(true);
    }
    let frame_pointer = subtarget.table.register(subtarget.hooks.frame_pointer(info.before))?;
    let mut results = info.after.instructions().filter_map(|instruction| instruction.result()?.physical());
    (info.needs_realignment() || results.any(|result| result.overlaps(frame_pointer))).then_some(false)
}

/// Whether the program itself passes a scalable value to or from the other mode. That is defined only on a machine
/// whose two vector lengths are the same.
fn takes_lengths_as_equal(frame: &Frame, function: &MachineFunction) -> bool {
    let hooks = frame.subtarget.hooks;
    let is_boundary = |instruction: &&Instruction| {
        instruction.is(Flag::Call) || instruction.is(Flag::Return) || hooks.changes_vector_length(instruction)
    };
    let boundaries: Vec<_> = function.instructions().filter(is_boundary).collect();
    let switches = |index: usize| boundaries.get(index).is_some_and(|other| hooks.changes_vector_length(other));
    let passes = |index: usize| {
        let instruction = boundaries[index];
        let is_in_other_mode = switches(index - 1) && (instruction.is(Flag::Return) || switches(index + 1));
        !switches(index) && is_in_other_mode && instruction.registers().any(|register| hooks.is_scalable(register))
    };
    let is_locally_streaming =
        function.blocks[0].instructions.iter().filter(is_boundary).nth(1).is_none_or(|second| !second.is(Flag::Call));
    let receives = switches(0)
        && is_locally_streaming
        && function.blocks[0].live_ins.iter().any(|live_in| hooks.is_scalable(live_in));
    receives || (1..boundaries.len()).any(passes)
}

/// Each access to a scalable slot that has been accessed with the other vector length.
fn accesses_at_another_length(frame: &Frame, function: &MachineFunction) -> Vec<((usize, usize), u32)> {
    let switches = |instruction: &Instruction| frame.subtarget.hooks.changes_vector_length(instruction);
    let toggles =
        |block: &Block| block.instructions.iter().filter(|instruction| switches(instruction)).count() % 2 == 1;
    let cfg = edges::cfg(function, &edges::block_indexes(function));
    // Whether the length at each block's end is the other one than at the entry.
    let mut at_end: Vec<Option<bool>> = vec![None; function.blocks.len()];
    let (mut first_lengths, mut accesses) = (FxHashMap::default(), Vec::new());
    for index in cfg.postorder().iter().rev().map(|block| block.index()) {
        let block = &function.blocks[index];
        let inherited = cfg.predecessors(BlockId::new(index)).find_map(|from| at_end[from.index()]);
        let Some(inherited) = inherited.or((index == 0).then_some(false)) else { continue };
        // The unwinder may leave streaming mode, and the pad then returns to the mode of the code around the call.
        let mut is_other = inherited ^ (block.is_landing_pad && toggles(block));
        for (position, instruction) in block.instructions.iter().enumerate() {
            is_other ^= switches(instruction);
            for (slot, object) in instruction.explicit().iter().filter_map(|operand| frame.slot_of(operand)) {
                if object.is_scalable && *first_lengths.entry(slot).or_insert(is_other) != is_other {
                    accesses.push(((index, position), slot));
                }
            }
        }
        at_end[index] = Some(is_other);
    }
    accesses
}
