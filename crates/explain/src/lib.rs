//! Puts the solver's results into words, in the function's own names, and finds repairs and smaller cases.
//!
//! Nothing here decides a verdict. This crate is internal: the `regscope` crate is the stable interface.
#![doc(hidden)]

mod analysis;
mod cause;
mod execute;
mod fault;
pub mod forward;
mod found;
mod headline;
mod lineage;
mod names;
mod reduce;
pub mod repair;
mod step;
mod story;
mod why;
mod witness;

pub use analysis::{Analysis, analyse};
pub use execute::{Moment, execute};
pub use names::Names;
pub use reduce::reduce;
pub use step::{StepAccount, account};
pub use why::{Why, why};
