//! Validates a register allocation by Rideau and Leroy's backward equations.
//!
//! This crate does no I/O and names no compiler. It is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod cfg;
mod check;
mod constraint;
pub mod explain;
mod finding;
pub mod model;
mod phrase;
pub mod rule;
pub mod solve;
pub mod structure;

pub use cfg::Cfg;
pub use check::{Analysis, analyse};
pub use constraint::{Constraint, Requirement};
pub use finding::{Beat, Finding, Flow, Report, Verdict};
pub use phrase::{Phrase, Span};
pub use rule::Rule;
