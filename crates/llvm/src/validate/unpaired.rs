//! Instructions that the allocator may add, move or delete. They are never paired: each acts on its own side alone.

use super::frame::Frame;
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Extension, Flag, Kind};
use crate::target::StackAddress;
use regscope_core::ir::Side;

/// Where an operand is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cell<'a> {
    Register(&'a Register<'a>),
    Slot(StackAddress),
    /// Memory that never changes, at an address that can be folded.
    Unchanging(&'a [Operand<'a>]),
}

impl<'a> Cell<'a> {
    pub fn register(self) -> Option<&'a Register<'a>> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unpaired<'a> {
    /// It only tells later passes about liveness.
    Idle,
    Undefine(&'a Register<'a>),
    Copy {
        to: &'a Register<'a>,
        from: &'a Register<'a>,
    },
    Move {
        to: Cell<'a>,
        from: Cell<'a>,
        access: Access,
    },
    /// `width` is for a slot, which has none of its own.
    Constant {
        to: Cell<'a>,
        width: Option<u32>,
        value: i128,
    },
    /// `inputs` start at operand 1 of `opcode`.
    Apply {
        to: Cell<'a>,
        width: Option<u32>,
        opcode: &'a str,
        inputs: &'a [Operand<'a>],
    },
}

/// `None` for an instruction that must be on both sides.
pub(super) fn classify<'a>(frame: &Frame<'a>, instruction: &'a Instruction, side: Side) -> Option<Unpaired<'a>> {
    let hooks = frame.subtarget.hooks;
    let kind = frame.subtarget.kind(instruction)?;
    if hooks.is_never_repeated(instruction) {
        return None;
    }
    if frame.configures_tiles(instruction) {
        return Some(Unpaired::Idle);
    }
    let result = || instruction.result().map(Cell::Register);
    let special = match kind {
        Kind::Bundle => Some(Unpaired::Idle),
        Kind::Kill | Kind::ImplicitDef if side == Side::After => Some(Unpaired::Idle),
        Kind::Kill => {
            let copy = instruction.result().zip(instruction.input(1));
            Some(copy.map_or(Unpaired::Idle, |(to, from)| Unpaired::Copy { to, from }))
        }
        Kind::ImplicitDef => instruction.result().map(Unpaired::Undefine),
        Kind::Copy => Some(Unpaired::Copy { to: instruction.result()?, from: instruction.input(1)? }),
        Kind::Move(access) => {
            Some(Unpaired::Move { to: result()?, from: Cell::Register(instruction.input(1)?), access })
        }
        Kind::Load(access) => load(frame, instruction, access),
        Kind::Store(access) => {
            let (source, slot) =
                hooks.is_store_to_stack_slot(instruction, access).filter(|(_, to)| frame.is_slot(to))?;
            Some(Unpaired::Move { to: Cell::Slot(slot), from: Cell::Register(source), access })
        }
        Kind::Broadcast if frame.is_unchanging(instruction) => broadcast(frame, instruction),
        Kind::Constant(value) => Some(Unpaired::Constant { to: result()?, width: None, value: value.into() }),
        Kind::Immediate => Some(immediate(frame, result()?, None, instruction.name, &instruction.explicit()[1..])),
        Kind::StoreImmediate(opcode, width) => {
            let (address, inputs) = instruction.explicit().split_at(instruction.explicit().len().checked_sub(1)?);
            let slot =
                hooks.stack_address(address, Access::of(width, Extension::Unknown)).filter(|to| frame.is_slot(to))?;
            Some(immediate(frame, Cell::Slot(slot), Some(width), opcode, inputs))
        }
        Kind::Unsupported(_) => return None,
        Kind::Broadcast | Kind::Rematerialisable | Kind::Other => disguised(frame, instruction),
    };
    special.or_else(|| rematerialisable(frame, instruction, kind))
}

fn load<'a>(frame: &Frame<'a>, load: &'a Instruction, access: Access) -> Option<Unpaired<'a>> {
    let to = Cell::Register(load.result()?);
    if let Some(slot) = frame.subtarget.hooks.is_load_from_stack_slot(load, access).filter(|from| frame.is_slot(from)) {
        return Some(Unpaired::Move { to, from: Cell::Slot(slot), access });
    }
    let is_foldable = frame.subtarget.description.folded_address.is_some() && access.extension != Extension::Unknown;
    let from = Cell::Unchanging(&load.explicit()[1..]);
    (is_foldable && frame.is_unchanging(load)).then_some(Unpaired::Move { to, from, access })
}

fn broadcast<'a>(frame: &Frame<'a>, instruction: &'a Instruction) -> Option<Unpaired<'a>> {
    const WIDEST_ELEMENT: u32 = 32;
    let width = instruction.memory_operands().next()?.width(frame.subtarget.description.pointer_size)?;
    load(frame, instruction, Access::of(width, Extension::Repeat)).filter(|_| width <= WIDEST_ELEMENT)
}

/// An immediate may be a symbol.
fn immediate<'a>(
    frame: &Frame,
    to: Cell<'a>,
    width: Option<u32>,
    opcode: &'a str,
    inputs: &'a [Operand],
) -> Unpaired<'a> {
    match frame.subtarget.hooks.constant(opcode, inputs) {
        Some(value) => Unpaired::Constant { to, width, value },
        None => Unpaired::Apply { to, width, opcode, inputs },
    }
}

/// An ordinary instruction that its operands make a constant or a move.
fn disguised<'a>(frame: &Frame<'a>, instruction: &'a Instruction) -> Option<Unpaired<'a>> {
    let hooks = frame.subtarget.hooks;
    if let Some((to, from, width)) = hooks.is_stack_slot_copy(instruction) {
        let (are_slots, access) = (frame.is_slot(&to) && frame.is_slot(&from), Access::of(width, Extension::Unknown));
        return are_slots.then_some(Unpaired::Move { to: Cell::Slot(to), from: Cell::Slot(from), access });
    }
    if let Some(spill) = hooks.tile_spill(instruction).filter(|spill| frame.is_slot(&spill.slot)) {
        let (tile, slot) = (Cell::Register(spill.tile), Cell::Slot(spill.slot));
        let (to, from) = if spill.is_reload { (tile, slot) } else { (slot, tile) };
        return Some(Unpaired::Move { to, from, access: Access::WHOLE });
    }
    let to = Cell::Register(instruction.result()?);
    if let Some(value) = hooks.constant(instruction.name, &instruction.explicit()[1..]) {
        return Some(Unpaired::Constant { to, width: None, value });
    }
    let (source, access) = hooks.is_copy(instruction)?;
    Some(Unpaired::Move { to, from: Cell::Register(source), access })
}

fn rematerialisable<'a>(frame: &Frame<'a>, instruction: &'a Instruction, kind: Kind) -> Option<Unpaired<'a>> {
    let may_repeat = match kind {
        Kind::Rematerialisable => {
            !instruction.is(Flag::Loads) || instruction.name == "LOAD_STACK_GUARD" || frame.is_unchanging(instruction)
        }
        Kind::Load(_) | Kind::Broadcast => instruction.is(Flag::Rematerialisable) && frame.is_unchanging(instruction),
        _ => false,
    };
    let to = Cell::Register(instruction.result().filter(|_| may_repeat)?);
    let inputs = &instruction.explicit()[1..];
    let has_one_result = !inputs.iter().any(Operand::is_def);
    has_one_result.then_some(Unpaired::Apply { to, width: None, opcode: instruction.name, inputs })
}
