//! Validates a register allocation by Rideau and Leroy's backward equations.
//!
//! This crate does no I/O and names no compiler. It is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod cfg;
mod check;
pub mod constraint;
mod diagnostics;
mod dominators;
pub mod ir;
pub mod solve;
pub mod structure;
pub mod text;

pub use cfg::Cfg;
pub use check::{is_valid, verdict};
pub use constraint::{Constraint, Requirement};
pub use diagnostics::finding::{Culprit, Diagnosis, Finding, Flow, Found, Report, Stretch, Taking, TraceStep, Verdict};
pub use diagnostics::phrase::{Fragment, Phrase};
pub use diagnostics::rule::{self, Rule};
pub use dominators::Dominators;
