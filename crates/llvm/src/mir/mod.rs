//! Machine code as LLVM prints it, in a log or a MIR file. Names are looked up once, as they are parsed.

mod body;
pub(super) mod edges;
mod function;
mod instruction;
mod log_header;
mod memory;
mod module;
mod operand;
mod parse;
mod probabilities;
mod syntax;
mod virtuals;
mod yaml_header;

pub(super) use function::{Block, Constant, FrameObject, MachineFunction, Properties, Property};
pub(super) use instruction::{FrameCode, Instruction};
pub(super) use memory::MemOperand;
pub(super) use module::{Attributes, defined_name, triple};
pub(super) use operand::{Operand, Reg, Register};
pub(super) use parse::{INTERVALS_END, INTERVALS_START, LOG_END, LOG_HEADING, LOG_START, instructions, parse};
pub use probabilities::probabilities;
pub(super) use syntax::{block_name, object_index, split_slot_index};
pub(super) use virtuals::VirtReg;
