//! From the listings on either side of any other pass to the model's effects. `docs/llvm-passes.md` has the method.

mod aliasing;
mod classify;
mod commuting;
mod display;
mod emit;
mod expand;
mod folding;
mod frames;
mod lifetimes;
mod lower;
mod meaning;
mod operands;
mod pair;
mod product;
mod rewrites;
mod rows;
mod slots;
mod storage;
mod walk;

pub(super) use expand::expand;
pub(super) use lower::{Attempt, Lowered, Prepared};
pub(super) use operands::{resized, unnamed_spill};
pub(super) use pair::Pair;
pub(super) use rows::Pairing;
