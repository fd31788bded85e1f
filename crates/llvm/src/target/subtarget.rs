//! A target whose table is loaded.

use super::hooks::{Description, Target};
use super::mask::{Mask, Masks};
use crate::mir::{Instruction, MachineFunction, Reg, Register};
use crate::table::{Flag, Kind, Table};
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

    pub fn is_zero(self, register: &Register) -> bool {
        self.description.zero_registers.contains(&register.name)
    }

    /// Whether the code is this target's. A newer LLVM may have a few more opcodes or registers, but another target's
    /// code has many.
    pub fn accepts(self, listings: &[MachineFunction]) -> bool {
        const WEIGHT_OF_A_REGISTER: usize = 4;
        let (mut known, mut unknown) = (0, 0);
        for instruction in listings.iter().flat_map(MachineFunction::instructions) {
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
        format!("{} has no such opcode in LLVM 14 to 22", self.description.name)
    }
}
