//! LLVM's machine code, before and after allocation, in a `-print-after` log or in MIR files. See `docs/llvm.md`.
//!
//! Each module uses only those before it: `table`, `mir`, `target`, then `pipeline`, `verify` and `render`, then
//! `validate`, then `driver`. This crate is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod driver;
mod mir;
mod pipeline;
mod render;
mod table;
mod target;
mod validate;
mod verify;

pub use driver::Job;
pub use pipeline::{Context, Damage, Found, Lower, is_log, is_mir, split};
pub use render::{legible, spell_move};
pub use target::{NAMES as TARGETS, has_table, install_table};
pub use validate::Text;
