//! What checking says: verdicts, findings, the rules that they name, and their sentences.

pub(crate) mod finding;
pub(crate) mod phrase;
pub mod rule;
