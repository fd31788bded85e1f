//! From the listings on either side of the allocator to the model's effects.

mod align;
mod alignment;
mod edges;
mod effects;
mod frame;
mod lower;
mod matching;
mod remarks;
mod rules;
mod storage;
mod unpaired;

pub(super) use alignment::{Alignment, difference, with_alignment};
pub(super) use effects::Assume;
pub use lower::Text;
pub(super) use lower::{Exchange, Lowered, list};
pub(super) use rules::ReturnsTwice;
