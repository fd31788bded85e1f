//! Which stack objects are *private*: only ever loaded and stored by name, as spill slots are. They are places of the
//! model, like registers. Every other object is part of memory.

use super::pair::{Pair, SIDES};
use crate::mir::{Instruction, MachineFunction, MemOperand, Operand, Register, object_index};
use crate::pipeline::Freedom;
use crate::table::{Flag, Kind};
use crate::target::{Address, Subtarget};
use crate::validate::calls_returns_twice;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// No spill slot is larger.
const MAX_OFFSET: i64 = 1 << 20;

pub(super) struct Slots {
    exposed: FxHashSet<u32>,
    /// With `setjmp`, a slot may be read on a path that the dump does not show.
    are_all_exposed: bool,
    /// The fixed objects that the function stores to, by the memory operands.
    stored_arguments: Vec<Range<i64>>,
}

pub(super) fn stack_object(operand: &Operand) -> Option<u32> {
    object_index(operand.plain()?, "%stack.")
}

/// The stack objects that an instruction's memory operands name.
pub(super) fn accessed_objects<'a>(instruction: &Instruction<'a>) -> impl Iterator<Item = Option<u32>> + use<'a> {
    instruction.memory_operands().map(|memory| object_index(memory.pointer()?.0, "%stack."))
}

/// The kind of an access, whichever way it scales its displacement.
pub(super) fn access_kind(subtarget: Subtarget, instruction: &Instruction, address: &Address) -> Option<Kind> {
    let opcode = address.scaled_opcode.as_ref().and_then(|name| subtarget.table.opcode(name)).or(instruction.opcode)?;
    Some(subtarget.table.kind(opcode))
}

/// How many bytes an instruction loads or stores at an address.
pub(super) fn width(subtarget: Subtarget, instruction: &Instruction, address: &Address) -> Option<u32> {
    let size = |operand: &Operand| Some(operand.register()?.physical()?.runs.iter().map(|run| run.size).sum::<u32>());
    let explicit = instruction.explicit();
    match access_kind(subtarget, instruction, address)? {
        _ if address.is_unaligned || address.width.is_some() => address.width,
        Kind::Load(access) | Kind::Store(access) => {
            let register = if address.base == 0 { explicit.last()? } else { explicit.first()? };
            // A pair of mask registers is packed.
            let is_tuple = register.register().and_then(Register::physical).is_some_and(|tuple| tuple.runs.len() > 1);
            let packed = instruction
                .memory_operands()
                .next()
                .filter(|_| is_tuple)
                .and_then(|memory| memory.width(subtarget.description.pointer_size));
            access.width.or(packed).or_else(|| size(register))
        }
        Kind::StoreImmediate(_, width) => Some(width),
        _ if !address.data.is_empty() => address.data.iter().map(|&data| size(&explicit[data])).sum(),
        _ if !instruction.is(Flag::Loads) && !instruction.is(Flag::Stores) => None,
        _ if subtarget.hooks.stack_adjustment(instruction) != 0 => Some(subtarget.description.pointer_size),
        _ => instruction.memory_operands().next()?.width(subtarget.description.pointer_size),
    }
}

impl Slots {
    pub fn new(pair: Pair) -> Self {
        let mut exposed = FxHashSet::default();
        let sides = if pair.may(Freedom::LaysOutFrame) { &SIDES[..1] } else { &SIDES };
        for listing in sides.iter().map(|&side| pair.listing(side)).filter(|listing| !listing.stack.is_empty()) {
            expose(pair.subtarget, listing, &mut exposed);
        }
        let has_objects = !pair.before.stack.is_empty();
        let stores =
            pair.before.instructions().filter(|store| store.memory.stores && !pair.before.fixed_stack.is_empty());
        let stored = stores.flat_map(Instruction::memory_operands).filter(|memory| memory.flags.stores);
        let stored_arguments = stored.filter_map(|memory| argument(pair.before, memory)).unique().collect();
        Self {
            exposed,
            stored_arguments,
            are_all_exposed: pair.may(Freedom::SharesLocals) || (has_objects && calls_returns_twice(pair.before)),
        }
    }

    /// Whether a load is of an argument on the stack that keeps its value. Once the frame is laid out, only the memory
    /// operand says so.
    pub fn is_steady_argument(&self, listing: &MachineFunction, load: &Instruction) -> bool {
        let is_laid_out = !load.explicit().iter().any(|operand| operand.text().starts_with("%fixed-stack."));
        let loaded = load
            .memory_operands()
            .exactly_one()
            .ok()
            .filter(|_| is_laid_out && !load.memory.is_ordered && !load.memory.stores);
        let is_kept = |own: Range<i64>| {
            self.stored_arguments.iter().all(|stored| stored.end <= own.start || own.end <= stored.start)
        };
        loaded.and_then(|memory| argument(listing, memory)).is_some_and(|own| own.start >= 0 && is_kept(own))
    }

    /// Whether it names an object that is part of memory only because all are.
    pub fn is_hidden_in(&self, access: &Instruction) -> bool {
        self.are_all_exposed
            && access.explicit().iter().filter_map(stack_object).any(|index| !self.exposed.contains(&index))
    }

    pub fn is_private(&self, index: u32) -> bool {
        !self.are_all_exposed && !self.exposed.contains(&index)
    }
}

/// The offsets of the fixed object that a memory operand names.
fn argument(listing: &MachineFunction, memory: MemOperand) -> Option<Range<i64>> {
    let object = listing.fixed_stack.get(&object_index(memory.pointer()?.0, "%fixed-stack.")?)?;
    Some(object.offset..object.offset.saturating_add(object.size.max(1).into()))
}

fn expose(subtarget: Subtarget, listing: &MachineFunction, exposed: &mut FxHashSet<u32>) {
    for instruction in listing.instructions() {
        let mut named = instruction.explicit().iter().filter_map(stack_object).peekable();
        if named.peek().is_none() {
            if instruction.memory.loads || instruction.memory.stores {
                exposed.extend(accessed_objects(instruction).flatten());
            }
        } else if !is_plain_access(subtarget, listing, instruction) {
            exposed.extend(named);
        }
    }
}

fn is_plain_access(subtarget: Subtarget, listing: &MachineFunction, instruction: &Instruction) -> bool {
    let [address] = &subtarget.hooks.addresses(instruction)[..] else { return false };
    let object = stack_object(&instruction.explicit()[address.base]).and_then(|index| listing.stack.get(&index));
    let is_direct =
        address.others.is_empty() && address.writeback.is_none() && (0..MAX_OFFSET).contains(&address.offset);
    // Big-endian memory is counted from the object's end, so nothing may reach past that.
    let reach = width(subtarget, instruction, address).filter(|_| subtarget.description.is_big_endian).unwrap_or(1);
    is_direct
        && object.is_some_and(|object| address.offset + i64::from(reach) <= object.size.into())
        && !instruction.is_inline_asm()
        && !instruction.memory.is_ordered
        && width(subtarget, instruction, address).is_some()
        // A push of a slot stores elsewhere too.
        && (instruction.memory_operands().next().is_none() || accessed_objects(instruction).any(|object| object.is_some()))
}
