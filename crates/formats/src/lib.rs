//! Reads compilers' dumps into the model of `regscope-core`.
//!
//! Reading has two stages. [`Case::read`] only finds where each function's text lies; [`Case::lower`] turns one
//! function into effects. So a large dump is checked a function at a time, and a link holds one function's lines.
//!
//! This crate is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod case;
mod cut;
mod excerpt;
mod fex;
mod gcc;
mod inert;
mod input;
mod llvm;
mod names;
mod oxcaml;
mod passes;
mod php_ir;
mod ra;
pub mod regalloc2;
mod surroundings;
mod v8;

pub use case::{Case, Options, Unit};
pub use excerpt::Excerpt;
pub use gcc::FLAGS as GCC_FLAGS;
pub use inert::{inert, inert_json, is_active};
pub use input::decode::{MAX_INPUT_BYTES, check_size, decode, decode_plain};
pub use input::folder::is_bystander;
pub use input::stream::{Rest, Splitter};
pub use ra::{print as print_ra, quote as quote_ra, sketch};
pub use regscope_core::text::{InputError, Source, Span};
pub use regscope_llvm::{Outcome, PassResult, Review, install_table, is_allocator, is_table};
pub use surroundings::Surroundings;

use input::stream::{Pieces, Progress};
use regscope_core::ir::{Assignment, Function};

/// A file goes to each one that recognises it.
pub static FORMATS: &[&Format] = &[
    &v8::FORMAT,
    &regalloc2::FORMAT,
    &llvm::FORMAT,
    &oxcaml::FORMAT,
    &fex::FORMAT,
    &php_ir::FORMAT,
    &gcc::FORMAT,
    &ra::FORMAT,
];

type Lower = fn(&Unit) -> Result<Function, InputError>;

#[derive(Debug)]
pub struct Format {
    /// As `--format` and JSON spell it.
    pub name: &'static str,
    pub title: &'static str,
    /// What `--target` accepts.
    pub targets: &'static [&'static str],
    recognises: fn(&str) -> bool,
    /// Finds the functions in the files of this format.
    split: fn(&[Span], &mut Vec<InputError>) -> Vec<Unit>,
    /// `None` where a file must be read whole.
    pieces: Option<Pieces>,
    lower: Lower,
    /// The same less the text of its instructions, where leaving that out saves time.
    lower_without_text: Option<Lower>,
    /// A line of a dump as a person should read it.
    legible: fn(&str) -> String,
    /// A line that adds a move to the listing after allocation, where one line can.
    pub spell_move: fn(&Function, Assignment) -> Option<String>,
}
