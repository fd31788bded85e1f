//! Puts the solver's results into words, in the function's own names, and finds repairs and smaller cases.
//!
//! Nothing here decides a verdict. This crate is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod analysis;
mod cause;
mod culprit;
mod execute;
mod fault;
pub mod forward;
mod found;
mod headline;
mod lineage;
mod names;
mod pass;
mod reduce;
pub mod repair;
mod runs;
mod step;
mod story;
mod trial;
mod web;
mod why;
mod witness;

pub use analysis::{Analysis, analyse, diagnose};
pub use culprit::mending_changes;
pub use execute::{Moment, execute};
pub use names::{Names, PRIME};
pub use pass::counterparts;
pub use reduce::reduce;
pub use runs::{FaultyRun, faulty_runs};
pub use step::{StepAccount, account};
pub use trial::{delete, relocate};
pub use web::family;
pub use why::{Why, why};
