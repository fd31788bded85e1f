//! A target's registers and opcodes, as LLVM itself gave them. `docs/llvm-tables.md` describes the text.

mod opcode;
mod parse;
mod register;

pub(crate) use opcode::{Access, Extension, Flag, Fold, InstrDesc, Kind, Opcode, OperandDesc};
pub(crate) use register::{PhysReg, RegClass, Role, Run};

use itertools::{Itertools, MinMaxResult};
use rustc_hash::FxHashMap;

/// What LLVM's own data cannot say, so that the target's file does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Classifier {
    /// Of a register, by the name of the widest one around it.
    pub role: fn(&str) -> Role,
    pub kind: fn(&Opcode) -> Option<Kind>,
    /// Classes whose values are narrower than LLVM says, with their true size in bytes.
    pub narrow_classes: &'static [(&'static str, u32)],
    /// Where versions give a sub-register index other bytes, an index that only the wanted versions have.
    pub preferred_part: Option<&'static str>,
    /// For a table that was made with wider pointers: the class of each pointer operand there, and here.
    pub pointer_classes: &'static [(&'static str, &'static str)],
}

#[derive(Debug)]
pub(crate) struct Table {
    classifier: Classifier,
    /// The major versions of LLVM that it was made from.
    versions: Vec<u32>,
    pub registers: Vec<PhysReg>,
    short_names: FxHashMap<u64, u16>,
    long_names: FxHashMap<&'static str, u16>,
    classes: FxHashMap<&'static str, RegClass>,
    /// Each name, with the registers that it preserves in some version.
    pub masks: Vec<(&'static str, &'static str)>,
    opcodes: FxHashMap<&'static str, Opcode>,
}

impl Table {
    /// As `14 to 22`.
    pub fn versions(&self) -> String {
        match self.versions.iter().minmax() {
            MinMaxResult::MinMax(oldest, newest) => format!("{oldest} to {newest}"),
            MinMaxResult::OneElement(only) => only.to_string(),
            MinMaxResult::NoElements => "of any known version".into(),
        }
    }

    /// Without the `$`.
    pub fn register(&self, name: &str) -> Option<&PhysReg> {
        self.register_id(name).map(|id| self.register_at(id))
    }

    pub fn register_at(&self, id: u16) -> &PhysReg {
        &self.registers[usize::from(id)]
    }

    fn register_id(&self, name: &str) -> Option<u16> {
        match packed(name) {
            Some(number) => self.short_names.get(&number).copied(),
            None => self.long_names.get(name).copied(),
        }
    }

    /// The registers that lie within one, itself included.
    pub fn sub_registers<'t>(&'t self, register: &'t PhysReg) -> &'t [u16] {
        register
            .sub_registers
            .get_or_init(|| self.registers.iter().filter(|part| register.contains(part)).map(|part| part.id).collect())
    }

    pub fn members(&self, class: &RegClass) -> impl Iterator<Item = &PhysReg> {
        class.members.ones().map(|id| &self.registers[id])
    }

    pub fn classes_of(&self, register: &PhysReg) -> impl Iterator<Item = &RegClass> {
        self.classes.values().filter(|class| class.contains(register))
    }

    pub fn class(&self, name: &str) -> Option<&RegClass> {
        self.classes.get(name)
    }

    /// The class that an operand of an opcode must be in.
    pub fn class_of(&'static self, operand: &OperandDesc) -> Option<&'static RegClass> {
        *operand.resolved.get_or_init(|| self.class(operand.class))
    }

    pub fn opcode(&self, name: &str) -> Option<&Opcode> {
        self.opcodes.get(name)
    }

    pub fn kind(&self, opcode: &Opcode) -> Kind {
        *opcode.kind.get_or_init(|| (self.classifier.kind)(opcode).unwrap_or_else(|| opcode.common_kind()))
    }

    /// The size of the value that an opcode takes at some position, if it is in one register.
    pub fn operand_size(&'static self, opcode: &Opcode, index: usize) -> Option<u32> {
        let size = |index: usize| {
            let classes = opcode.descs.iter().filter_map(|desc| self.class_of(desc.operands.get(index)?));
            classes.filter(|class| class.count == 1).map(RegClass::value_size).max()
        };
        let count = || opcode.descs.iter().map(|desc| desc.operands.len()).max().unwrap_or(0);
        *opcode.operand_sizes.get_or_init(|| (0..count()).map(size).collect()).get(index)?
    }
}

/// A name that fits in a number is quicker to hash and compare.
fn packed(name: &str) -> Option<u64> {
    (name.len() < 8).then(|| name.bytes().fold(1, |number, byte| number << 8 | u64::from(byte)))
}
