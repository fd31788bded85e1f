//! Which instructions are anchors, stores, or of no account.
//!
//! An anchor is an instruction that no pass may add, delete or move past another: a call, a return, a conditional or
//! indirect branch, an ordered access, or any other side effect.

use super::pair::Pair;
use crate::mir::{Block, FrameCode, Instruction, Operand, edges};
use crate::pipeline::Freedom;
use crate::table::Flag;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Blocks are given by their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Control {
    Jump(usize),
    Branch(usize),
    /// A conditional tail call.
    ConditionalExit,
    Indirect,
    /// A return or a tail call.
    Exit,
    /// Any other anchor. Control goes on to the next instruction, and perhaps elsewhere too.
    Effect,
}

/// Whether it has no bearing on any value.
pub(super) fn is_idle(instruction: &Instruction) -> bool {
    let has_value = instruction.is_phi() || matches!(instruction.name, "KILL" | "IMPLICIT_DEF");
    (instruction.is_meta() && !has_value) || instruction.name == "JUMP_TABLE_DEBUG_INFO"
}

/// Whether inline asm has a flag, such as `sideeffect`. The text of the asm is the user's.
pub(super) fn has_asm_flag(asm: &Instruction, flag: &str) -> bool {
    let mut heads = asm.explicit().iter().take(2).map(|operand| operand.text().rsplit('"').next().unwrap_or(""));
    asm.is_inline_asm() && heads.any(|flags| flags.contains(flag))
}

/// Whether it makes nothing, so that it can only be there to use its inputs, as `NOOP implicit $ecx` is in a test.
pub(super) fn only_observes(instruction: &Instruction) -> bool {
    !instruction.operands.iter().any(Operand::is_def)
        && !instruction.is(Flag::Stores)
        && !instruction.is(Flag::Terminator)
}

/// Of an instruction that is no anchor.
pub(super) fn is_store(instruction: &Instruction) -> bool {
    instruction.memory.stores
        || (instruction.is(Flag::Stores)
            && instruction.opcode.is_some_and(|opcode| !opcode.is_pure())
            && !instruction.is_meta())
}

/// Whether the prologue calls a helper that touches each page of a large frame. On 64-bit targets such a helper
/// keeps the stack pointer, and the register that it is given the size in.
pub(super) fn is_probe_call(call: &Instruction) -> bool {
    let is_probe = |callee: &Operand| ["chkstk", "probestack"].iter().any(|name| callee.text().contains(name));
    call.frame_code == Some(FrameCode::Prologue)
        && call.is(Flag::Call)
        && call.explicit().iter().exactly_one().is_ok_and(is_probe)
}

/// Whether a block is a loop that the prologue has added, to touch each page of a large frame.
pub(super) fn is_probe_loop(pair: Pair, block: &Block) -> bool {
    let is_prologue = |instruction: &Instruction| instruction.frame_code == Some(FrameCode::Prologue);
    let loops = block
        .instructions
        .last()
        .is_some_and(|branch| is_prologue(branch) && edges::named_blocks(branch).eq([block.name]));
    pair.may(Freedom::LaysOutFrame) && loops && block.instructions.iter().all(is_prologue)
}

pub(super) fn control(pair: Pair, instruction: &Instruction, indexes: &FxHashMap<&str, usize>) -> Option<Control> {
    let opcode = instruction.opcode?;
    if instruction.is_inline_asm() {
        let is_anchor = instruction.name == "INLINEASM_BR"
            || ["sideeffect", "mayload", "maystore"].iter().any(|flag| has_asm_flag(instruction, flag));
        return is_anchor.then_some(Control::Effect);
    }
    if opcode.is(Flag::Terminator) {
        let target = edges::named_blocks(instruction).next().and_then(|name| indexes.get(name).copied());
        return Some(match (target, opcode.is(Flag::Barrier)) {
            (Some(target), true) if !pair.subtarget.hooks.is_predicated(instruction) => Control::Jump(target),
            (Some(target), _) => Control::Branch(target),
            _ if opcode.is(Flag::Return) && pair.subtarget.hooks.condition(instruction).is_some() => {
                Control::ConditionalExit
            }
            _ if opcode.is(Flag::Return) => Control::Exit,
            (None, true) if opcode.is(Flag::Branch) => Control::Indirect,
            _ => Control::Effect,
        });
    }
    let expansion = || pair.subtarget.table.opcode(pair.subtarget.hooks.plain_opcode(opcode.name));
    let has_effect = opcode.is(Flag::Call)
        || only_observes(instruction)
        || pair.is_call_frame(instruction)
        || (opcode.is_always(Flag::HasSideEffects)
            && !pair.subtarget.hooks.is_pure(instruction)
            && expansion().is_none_or(|plain| plain.is_always(Flag::HasSideEffects)))
        || instruction.memory.is_ordered
        || pair.subtarget.hooks.has_hidden_effects(instruction);
    if !has_effect || instruction.is_meta() || is_idle(instruction) {
        return None;
    }
    let is_frame_code = pair.is_call_frame(instruction)
        || (instruction.frame_code.is_some() && (!opcode.is(Flag::Call) || is_probe_call(instruction)))
        || pair.subtarget.hooks.is_frame_marker(instruction.name);
    (!pair.may(Freedom::LaysOutFrame) || !is_frame_code).then_some(Control::Effect)
}
