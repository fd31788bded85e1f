//! Validates a register allocation by Rideau and Leroy's backward equations.
//!
//! This crate does no I/O and names no compiler. It is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod cfg;
mod check;
mod constraint;
mod dominators;
mod execute;
pub mod explain;
mod finding;
pub mod forward;
pub mod model;
mod phrase;
mod reduce;
pub mod repair;
pub mod rule;
pub mod solve;
pub mod structure;

pub use cfg::Cfg;
pub use check::{Analysis, analyse, is_valid, verdict};
pub use constraint::{Constraint, Requirement};
pub use dominators::Dominators;
pub use execute::{Moment, execute};
pub use finding::{Beat, Diagnosis, Finding, Flow, Found, Report, Taking, Verdict};
pub use phrase::{Phrase, Span};
pub use reduce::reduce;
pub use rule::Rule;
