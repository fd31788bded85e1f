//! Dumps that can be read in two ways. A log for MIPS or PowerPC does not show its byte order, so a verdict on it must
//! hold for both. No dump shows its version of LLVM, so a fault must be one in the older versions too.

use super::Job;
use crate::mir::{self, MachineFunction};
use crate::pipeline::Transition;
use crate::target::{FunctionInfo, Subtarget};
use crate::validate;
use regscope_core::ir::{Function, Stage};
use regscope_core::{Finding, rule};

impl Job<'_> {
    /// The target with the other order, if the listing may be for that and would mean something else there.
    pub(super) fn other_byte_order(&self, subtarget: Subtarget, listing: &MachineFunction) -> Option<Subtarget> {
        let other = subtarget.description.other_byte_order.filter(|_| self.context.is_byte_order_unknown)?;
        validate::has_partial_access(subtarget, listing).then(|| self.load(other)).flatten()
    }

    /// The older reading of a pair that has failed, if `is_right` accepts that one.
    pub(super) fn older_reading(
        &self,
        subtarget: Subtarget,
        transition: &Transition,
        is_right: impl FnOnce(Subtarget, FunctionInfo) -> bool,
    ) -> Option<Subtarget> {
        let older = self.load(subtarget.description.older?)?;
        let parse = |span| mir::parse(span, Some(older.table)).ok();
        let (before, after) = (parse(transition.before.span)?, parse(transition.after.span)?);
        is_right(older, self.info(&before, &after)).then_some(older)
    }

    pub(super) fn byte_order_note(&self, subtarget: Subtarget) -> Option<String> {
        let other = subtarget.description.other_byte_order.filter(|_| self.context.is_byte_order_unknown)?;
        let name = subtarget.description.name;
        Some(format!("the log does not show whether this is {name} or {other}; the verdict is for both"))
    }
}

/// For a function whose verdict depends on the order.
pub(super) fn leave_open(function: &mut Function, subtarget: Subtarget) {
    let (name, other) = (subtarget.description.name, subtarget.description.other_byte_order.unwrap_or_default());
    let message = "part of a slot is accessed, and the log does not show the byte order that decides which part";
    let help = format!("add --target {name} or --target {other}");
    give_up(function, message, help);
}

/// For a function that is wrong only if it is from a newer LLVM.
pub(super) fn leave_version_open(function: &mut Function, older: Subtarget) {
    let message = "it is wrong unless it is from an older LLVM, which names the parts of a register pair otherwise";
    give_up(function, message, format!("if it is, add --target {}", older.description.name));
}

fn give_up(function: &mut Function, message: &str, help: String) {
    function.findings = vec![Finding::new(rule::NOT_UNDERSTOOD, function.line, message).with_help(help)];
    function.stage = Stage::Opaque;
}
