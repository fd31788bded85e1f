//! Rules of the machine that the equations cannot see.

mod added_loads;
mod operands;
mod reserved;
mod returns_twice;
mod slots;

pub(super) use added_loads::AddedLoads;
pub(super) use operands::{of_opcode, of_pair};
pub(super) use reserved::ReservedRegisters;
pub(crate) use returns_twice::{ReturnsTwice, calls_returns_twice, returns_twice};
pub(super) use slots::slot_faults;
