//! A function and its allocation as regalloc2 has them, whether from a log or from its own types.

pub use super::register::{Class, Register, RegisterSet};
use super::target::Target;
use regscope_core::ir::Line;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Register),
    Slot(u32),
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Any,
    Register,
    Stack,
    Fixed(Register),
    /// The index of another operand.
    Reuse(usize),
    /// A register whose number is below this.
    Limit(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// `None` for a register that the allocator does not manage.
    pub vreg: Option<u32>,
    pub class: Class,
    pub is_def: bool,
    pub is_late: bool,
    pub constraint: Constraint,
    pub location: Location,
}

pub type Operands = SmallVec<[Operand; 4]>;

#[derive(Clone, Debug)]
pub enum Action<'a> {
    Instruction { opcode: &'a str, is_terminator: bool, operands: Operands, clobbers: Vec<Register> },
    Move { is_after: bool, from: Location, to: Location },
}

#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub line: Line,
    /// That of the instruction, or of the one that the move is beside.
    pub index: usize,
    pub action: Action<'a>,
}

#[derive(Clone, Debug, Default)]
pub struct Successor {
    pub block: usize,
    /// Each parameter with its argument.
    pub arguments: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, Default)]
pub struct Block<'a> {
    pub line: Line,
    pub items: Vec<Item<'a>>,
    pub successors: Vec<Successor>,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub target: Option<Target>,
    /// How many slots a value of each class takes, if that is known.
    pub slot_widths: Option<[u32; 3]>,
    pub names_wide_slots_by_last: bool,
    /// Registers that stand for fixed places on the stack.
    pub stack_registers: Vec<Register>,
    /// Those that the allocator may not choose.
    pub reserved: RegisterSet,
}

#[derive(Clone, Debug, Default)]
pub struct Program<'a> {
    pub name: String,
    pub line: Line,
    pub machine: Machine,
    pub entry: usize,
    pub blocks: Vec<Block<'a>>,
}
