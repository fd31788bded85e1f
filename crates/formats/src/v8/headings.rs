//! The lines that divide a text trace into compilations and phases.

use crate::{Span, Unit};

pub(super) const BEGIN: &str = "Begin compiling method ";
pub(super) const FINISHED: &str = "Finished compiling method ";
/// The line above each of those two.
pub(super) const RULER: &str = "---------------------------------------------------";
pub(super) const SELECTION: &str = "----- Instruction sequence after instruction selection -----";
pub(super) const BEFORE: &str = "----- Instruction sequence before register allocation -----";
pub(super) const AFTER: &str = "----- Instruction sequence after register allocation -----";
/// Lines that text made from JSON has after its first.
pub(super) const SHOWS_TEMPS: &str = "Shows temps and calls";
pub(super) const SHOWS_REFERENCES: &str = "Shows safepoints";
pub(super) const CUT: &str = "The file is cut off";

pub(super) fn section<'a>(unit: &'a Unit, heading: &str) -> Option<&'a Span> {
    unit.spans.iter().find(|span| span.lines().next().is_some_and(|(_, first)| first.ends_with(heading)))
}
