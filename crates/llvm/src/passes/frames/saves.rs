//! The registers that a function must give back as it found them. A log does not show the calling convention.

use crate::mir::{
    Block, FrameCode, Instruction, MachineFunction, MemOperand, Operand, Property, Register, object_index,
};
use crate::passes::pair::Pair;
use crate::passes::slots::accessed_objects;
use crate::pipeline::Freedom;
use crate::table::{Flag, PhysReg, Role};
use itertools::Itertools;

#[derive(Default)]
pub(in crate::passes) struct Saves<'a> {
    /// Every exit reads these.
    pub registers: Vec<&'static PhysReg>,
    /// The frame pointer, where the prologue before the pass sets one. An unwinder may look at it during any call.
    pub frame_pointer: Option<&'static PhysReg>,
    /// An instruction that writes a register which is never saved, where the convention may allow that.
    pub doubt: Option<(&'a Instruction<'a>, &'static PhysReg)>,
}

fn usual(pair: Pair) -> impl Iterator<Item = &'static PhysReg> {
    let description = pair.subtarget.description;
    description.callee_saved.iter().chain(&description.link_register).map(move |name| pair.register(name))
}

/// Several targets do not mark their saves and restores. They are known by their slots, which are new.
pub(in crate::passes) fn frame_code(pair: Pair, instruction: &Instruction) -> Option<FrameCode> {
    let is_new = |object: Option<u32>| object.is_some_and(|index| !pair.before.stack.contains_key(&index));
    // A log numbers the newest fixed objects first, and a MIR file does too.
    let added = pair.after.fixed_stack.len().saturating_sub(pair.before.fixed_stack.len()) as u32;
    let is_new_and_fixed = |memory: MemOperand| {
        memory.pointer().and_then(|(base, _)| object_index(base, "%fixed-stack.")).is_some_and(|index| index < added)
    };
    if instruction.frame_code.is_some()
        || !pair.may(Freedom::LaysOutFrame)
        || !(accessed_objects(instruction).any(is_new) || instruction.memory_operands().any(is_new_and_fixed))
    {
        return instruction.frame_code;
    }
    let register = instruction.explicit().first()?.register()?;
    let is_usual = register.physical().is_some_and(|physical| usual(pair).any(|usual| usual.overlaps(physical)));
    is_usual.then_some(if register.is_def { FrameCode::Epilogue } else { FrameCode::Prologue })
}

/// The registers that the prologue stores, or that the epilogues load.
fn moved_by(pair: Pair, listing: &MachineFunction, code: FrameCode) -> Vec<&'static PhysReg> {
    let flag = if code == FrameCode::Prologue { Flag::Stores } else { Flag::Loads };
    let accesses = listing.instructions().filter(|access| access.is(flag) && frame_code(pair, access) == Some(code));
    let registers = accesses.flat_map(|access| access.explicit().iter().filter_map(Operand::register));
    let moved = registers.filter(|register| register.is_def == (code == FrameCode::Epilogue) && !register.is_undef);
    moved.filter_map(Register::physical).filter(|physical| physical.role != Role::Reserved).collect()
}

/// Each register that the prologue cannot store directly, and the one that it copies it to.
fn relayed(pair: Pair, listing: &MachineFunction) -> Vec<(&'static PhysReg, &'static PhysReg)> {
    let is_copy = |copy: &&Instruction| copy.name == "COPY" || pair.subtarget.hooks.is_copy(copy).is_some();
    let copies = listing.instructions().filter(|copy| copy.frame_code == Some(FrameCode::Prologue)).filter(is_copy);
    let registers = copies.filter_map(|copy| copy.input(1)?.physical().zip(copy.result()?.physical()));
    registers.filter(|(from, to)| from.role != Role::Reserved && to.role != Role::Reserved).collect()
}

impl<'a> Saves<'a> {
    pub fn new(pair: Pair<'a>) -> Self {
        let is_laid_out = pair.may(Freedom::LaysOutFrame);
        let listing = if is_laid_out { pair.after } else { pair.before };
        let has_virtual = pair.before.instructions().flat_map(Instruction::registers).any(Register::is_virtual);
        if has_virtual || !pair.after.instructions().any(|exit| exit.is(Flag::Return)) {
            return Self::default();
        }
        let description = pair.subtarget.description;
        let (saved, restored) =
            (moved_by(pair, listing, FrameCode::Prologue), moved_by(pair, listing, FrameCode::Epilogue));
        let (usual, relayed) = (usual(pair).collect_vec(), relayed(pair, listing));
        let has_frame = listing.instructions().any(|instruction| instruction.frame_code.is_some());
        let is_usual = |register: &PhysReg| usual.iter().any(|usual| usual.overlaps(register));
        let is_relay = |register: &PhysReg| relayed.iter().any(|&(_, relay)| relay == register);
        // An epilogue may pop into a dead register, and a prologue may save one for its own use.
        let kept =
            saved.iter().chain(&restored).chain(relayed.iter().map(|(original, _)| original)).filter(|&register| {
                is_usual(register) || (saved.contains(register) && restored.contains(register) && !is_relay(register))
            });
        let mut saves =
            Self { registers: kept.copied().unique_by(|register| register.id).collect(), ..Self::default() };
        let frame_pointer = pair.frame_pointer();
        let sets_it = |setter: &Instruction| {
            let reads_stack =
                setter.registers().any(|input| !input.is_def && input.physical() == Some(pair.stack_pointer()));
            setter.frame_code == Some(FrameCode::Prologue)
                && reads_stack
                && setter.result().and_then(Register::physical) == Some(frame_pointer)
        };
        saves.frame_pointer = pair.before.instructions().any(sets_it).then_some(frame_pointer);
        let is_linkage =
            |register: &&PhysReg| *register == frame_pointer || Some(register.name) == description.link_register;
        let follows_convention = saves.registers.iter().any(|register| is_usual(register) && !is_linkage(register));
        let has_saves = !saves.registers.is_empty();

        let (writers, calls) = (
            first_writers(pair, listing),
            listing.instructions().filter(|call| call.is(Flag::Call) && !call.is(Flag::Return)),
        );
        let masks = calls.flat_map(|call| {
            call.explicit()
                .iter()
                .filter_map(move |mask| if let Operand::Mask(text) = mask { Some((*text, call)) } else { None })
        });
        let masks =
            masks.unique_by(|&(text, _)| text).map(|(text, call)| (pair.subtarget.mask(text), call)).collect_vec();
        for register in usual
            .iter()
            .copied()
            .filter(|register| !saves.registers.iter().any(|saved| saved.overlaps(register)))
            .collect_vec()
        {
            let run = register.runs[0];
            let call = masks
                .iter()
                .find(|(mask, _)| mask.possibly[usize::from(run.root)] < run.size)
                .map(|&(_, call)| (call, false));
            let is_link = Some(register.name) == description.link_register;
            // A callee of this program does not keep it either.
            if call.is_some() && description.sometimes_saved.contains(&register.name) {
                continue;
            }
            match writers[usize::from(run.root)].or(call.filter(|_| !is_link)) {
                None => saves.registers.push(register),
                Some(_) if !is_laid_out && has_frame && !is_scratch(listing, register) => {
                    saves.registers.push(register)
                }
                // The program uses them freely before the frame is laid out, and under a convention that does not keep them.
                Some(_) if !is_laid_out => {}
                Some(_) if is_link && has_saves => saves.registers.push(register),
                Some((_, true)) if follows_convention && !description.sometimes_saved.contains(&register.name) => {
                    saves.registers.push(register)
                }
                Some((writer, _)) => saves.doubt = saves.doubt.or(Some((writer, register))),
            }
        }
        saves
    }
}

/// Whether the allocator uses it, and nothing restores it. Some targets do not mark a restore, but none is `renamable`.
fn is_scratch(listing: &MachineFunction, register: &PhysReg) -> bool {
    let is_it = |operand: &Register| operand.physical().is_some_and(|own| own.overlaps(register));
    let restores = |load: &Instruction| {
        let mut results = load.explicit().iter().filter_map(Operand::register).filter(|result| result.is_def);
        load.is(Flag::Loads) && results.any(|result| is_it(result) && !result.is_renamable)
    };
    // Nor are the fast allocator's reloads. But a register that is saved is live from the entry.
    let may_be_saved = !listing.has(Property::TracksLiveness) || listing.blocks[0].live_ins.iter().any(is_it);
    let mut operands = listing.instructions().flat_map(Instruction::registers);
    operands.any(|operand| operand.is_renamable && is_it(operand))
        && !(may_be_saved && listing.instructions().any(restores))
}

/// For each root, the first instruction that writes it, and whether it is the allocator that chose the register. What
/// is written on the way to a call that does not return needs no saving.
fn first_writers<'a>(pair: Pair, listing: &'a MachineFunction<'a>) -> Vec<Option<(&'a Instruction<'a>, bool)>> {
    let mut writers = vec![None; pair.subtarget.table.registers.len()];
    let goes_on = |block: &&Block| {
        block.successors.as_ref().is_none_or(|successors| !successors.is_empty())
            || block.instructions.last().is_none_or(|last| !last.is(Flag::Call) || last.is(Flag::Return))
    };
    for writer in listing
        .blocks
        .iter()
        .filter(goes_on)
        .flat_map(|block| &block.instructions)
        .filter(|writer| !writer.is(Flag::Return) && !pair.subtarget.hooks.is_frame_marker(writer.name))
    {
        for result in writer.registers().filter(|result| result.is_def) {
            for root in result.physical().into_iter().flat_map(PhysReg::roots) {
                writers[usize::from(root)].get_or_insert((writer, result.is_renamable || writer.frame_code.is_some()));
            }
        }
    }
    writers
}
