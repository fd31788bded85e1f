//! A target whose table is loaded.

use super::hooks::{Description, Target};
use super::mask::{Mask, Masks};
use crate::mir::{Instruction, MachineFunction, Reg, Register};
use crate::table::{Flag, Kind, PhysReg, Table};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(crate) struct Subtarget {
    pub hooks: &'static dyn Target,
    pub description: &'static Description,
    pub table: &'static Table,
    pub(super) masks: &'static Masks,
}

impl Subtarget {
    pub fn kind(self, instruction: &Instruction) -> Option<Kind> {
        instruction.opcode.map(|opcode| self.table.kind(opcode))
    }

    pub fn mask(self, text: &str) -> Arc<Mask> {
        self.masks.get(self.table, self.description, text)
    }

    pub fn restored_by_calls(self) -> Option<&'static PhysReg> {
        self.table.register(self.description.restored_by_calls?)
    }

    pub fn restored_by(self, call: &Instruction) -> Option<&'static PhysReg> {
        let register = self.restored_by_calls().filter(|_| call.is(Flag::Call))?;
        call.implicit().any(|input| !input.is_def && input.physical() == Some(register)).then_some(register)
    }

    pub fn is_zero(self, register: &Register) -> bool {
        self.description.zero_registers.contains(&register.name)
    }

    /// Where `len` bytes at `offset` lie in the model of `size` bytes of memory. A register's bytes are counted from
    /// the least significant, so big-endian memory is counted from its end.
    pub fn in_byte_order(self, size: u32, offset: u32, len: u32) -> u32 {
        if self.description.is_big_endian { size.saturating_sub(offset.saturating_add(len)) } else { offset }
    }

    pub fn uncovered_mode(self, listing: &MachineFunction) -> Option<&'static str> {
        let mut last = listing.blocks.iter().filter_map(|block| block.instructions.last());
        last.find_map(|instruction| self.hooks.uncovered_mode(instruction))
    }

    /// Whether the code is this target's. A newer LLVM may have a few more opcodes or registers, but another target's
    /// code has many.
    pub fn accepts<'l>(self, listings: impl IntoIterator<Item = &'l MachineFunction<'l>>) -> bool {
        const WEIGHT_OF_A_REGISTER: usize = 4;
        let (mut known, mut unknown) = (0, 0);
        for instruction in listings.into_iter().flat_map(MachineFunction::instructions) {
            if instruction.registers().any(|register| register.id == Reg::Unknown) {
                unknown += WEIGHT_OF_A_REGISTER;
            } else if instruction.opcode.is_none() {
                unknown += 1;
            } else if instruction.is(Flag::Terminator)
                || instruction.registers().any(|register| register.physical().is_some())
            {
                known += 1;
            }
        }
        unknown <= known
    }

    pub fn no_such_opcode(self) -> String {
        format!("{} has no such opcode in LLVM {}", self.description.name, self.table.versions())
    }
}
