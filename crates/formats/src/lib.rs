//! Reads compilers' dumps into the model of `regscope-core`.
//!
//! Reading has two stages. [`Case::read`] only finds where each function's text lies; [`Case::lower`] turns one
//! function into effects. So a large dump is checked a function at a time, and a link holds one function's lines.
//!
//! This crate is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod case;
mod cut;
mod error;
mod fex;
mod halves;
mod inert;
mod input;
mod llvm;
mod names;
mod oxcaml;
mod php_ir;
mod ra;
pub mod regalloc2;
mod source;
mod v8;

pub use case::{Case, Options, Unit};
pub use error::InputError;
pub use inert::{inert, inert_json, is_active};
pub use llvm::install_table;
pub use ra::{print as print_ra, quote as quote_ra, sketch};
pub use source::{Excerpt, MAX_INPUT_BYTES, Part, Source};

use regscope_core::model::{Assignment, Function};

/// A file goes to each one that recognises it.
pub static FORMATS: &[&Format] =
    &[&v8::FORMAT, &regalloc2::FORMAT, &llvm::FORMAT, &oxcaml::FORMAT, &fex::FORMAT, &php_ir::FORMAT, &ra::FORMAT];

#[derive(Debug)]
pub struct Format {
    /// As `--format` and JSON spell it.
    pub name: &'static str,
    pub title: &'static str,
    /// What `--target` accepts.
    pub targets: &'static [&'static str],
    recognises: fn(&str) -> bool,
    /// Finds the functions in the files of this format.
    split: fn(&[Part], &mut Vec<InputError>) -> Vec<Unit>,
    lower: fn(&Unit) -> Result<Function, InputError>,
    /// A line of a dump as a person should read it.
    legible: fn(&str) -> String,
    /// A line that adds a move to the listing after allocation, where one line can.
    pub spell_move: fn(&Function, Assignment) -> Option<String>,
}
