//! From the listings on either side of the allocator to the model's effects.

mod align;
mod alignment;
mod edges;
mod effects;
mod frame;
mod layouts;
mod lower;
mod matching;
mod remarks;
mod rules;
mod stack_maps;
mod storage;
mod unpaired;

pub(super) use alignment::{Alignment, difference, with_alignment};
pub(super) use effects::Assume;
pub(super) use frame::Frame;
pub(super) use layouts::{has_partial_access, mixed_layouts};
pub use lower::Text;
pub(super) use lower::{Exchange, Lowered, PARALLEL_BUNDLE, list};
pub(super) use rules::{ReturnsTwice, calls_returns_twice, returns_twice};
pub(super) use stack_maps::is_stack_map;
