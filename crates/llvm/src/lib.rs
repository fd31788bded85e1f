//! LLVM's machine code, before and after its passes, in a log or in MIR files. See `docs/llvm.md`.
//!
//! Each module uses only those before it: `table`, `mir`, `target`, then `pipeline`, `verify` and `render`, then
//! `validate` and `passes`, then `driver`. This crate is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod driver;
mod mir;
mod passes;
mod pipeline;
mod place;
mod render;
mod table;
mod target;
mod validate;
mod verify;

pub use driver::{Job, Outcome, PassPair, PassResult, Review};
pub use mir::probabilities;
pub use pipeline::{
    Attribution, Completion, Context, Damage, Extent, Found, Lower, is_allocator, is_listing, is_log, is_mir,
    is_same_pass, split,
};
pub use render::{legible, spell_move};
pub use target::{NAMES as TARGETS, has_table, install_table, is_table, table_of};
pub use validate::Text;
