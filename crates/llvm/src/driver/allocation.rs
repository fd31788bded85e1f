//! The pair around the allocator: align, lower, and ask the solver what only it can tell.

use super::{Job, LOG_COMMAND, MIR_COMMAND, readings, refine};
use crate::pipeline::Transition;
use crate::place::UpperBytes;
use crate::table::Extension;
use crate::target::{FunctionInfo, Subtarget};
use crate::validate::{self, Alignment, Assume, Lowered};
use crate::verify::Fault;
use itertools::Itertools;
use regscope_core::ir::{Function, Stage};
use regscope_core::text::InputError;
use regscope_core::{Finding, Verdict, rule};
use rustc_hash::FxHashSet;

pub(super) const UNCHECKED_SAVES: &str = "callee-saved registers: the code that saves them comes later";
const UNCHECKED_SHAPES: &str = "the shapes that AMX's tile registers are configured with";
const UNCHECKED_IN_LOGS: &str =
    "registers that a flag or the platform reserves: a log does not show them, and MIR files do";

const UNCHECKED_WITH_A_TABLE: &str =
    "the frame pointer, what an unwinder destroys, and any reserved register that the table does not list";

impl Job<'_> {
    /// `faults` are those of the first listing that is malformed.
    pub(super) fn check_allocation(
        &self,
        subtarget: Subtarget,
        transition: &Transition,
        info: FunctionInfo,
        faults: Vec<Fault>,
        is_in_output: bool,
    ) -> Result<Function, InputError> {
        let other = self.other_byte_order(subtarget, info.after).filter(|_| faults.is_empty());
        let may_be_older = faults.is_empty() && subtarget.description.older.is_some();
        let mut function = self.check_one_reading(subtarget, transition, info, faults, is_in_output)?;
        if let Some(other) = other {
            let mirrored = self.check_one_reading(other, transition, info, Vec::new(), is_in_output)?;
            if regscope_core::verdict(&mirrored) != regscope_core::verdict(&function) {
                readings::leave_open(&mut function, subtarget);
            }
        }
        let is_right = |older, info: FunctionInfo| {
            let function = self.check_one_reading(older, transition, info, Vec::new(), is_in_output);
            function.is_ok_and(|function| regscope_core::is_valid(&function))
        };
        if may_be_older
            && regscope_core::verdict(&function).is_failure()
            && let Some(older) = self.older_reading(subtarget, transition, is_right)
        {
            readings::leave_version_open(&mut function, older);
        }
        Ok(function)
    }

    fn check_one_reading(
        &self,
        subtarget: Subtarget,
        transition: &Transition,
        info: FunctionInfo,
        mut faults: Vec<Fault>,
        is_in_output: bool,
    ) -> Result<Function, InputError> {
        if is_in_output {
            for fault in &mut faults {
                fault.finding.rule = fault.finding.rule.clone().in_output();
            }
        }
        if let Some(obstacle) = validate::difference(info.before, info.after) {
            let mut function = self.shown(&transition.after, info.after, Stage::Opaque)?;
            let finding = |fault: Fault| if is_in_output { fault.in_place() } else { fault.finding };
            function.findings.extend(faults.into_iter().map(finding));
            let command = if info.after.is_log { LOG_COMMAND } else { MIR_COMMAND };
            let mut help = format!("the listings must be from just before and just after the allocator: {command}");
            if !info.after.is_log {
                help += "; for another pass, name it with --pass";
            }
            function.findings.push(obstacle.with_help(help));
            return Ok(function);
        }
        if let Some(user) = subtarget.hooks.leaves_lanes_open(info) {
            let mut function = self.shown(&transition.after, info.after, Stage::Opaque)?;
            let reason = "it changes the lanes that run, or uses others, and a vector register's lanes are not covered";
            function.findings.push(Finding::not_understood(user.line, user.name, reason));
            return Ok(function);
        }
        let restated = subtarget.hooks.restated(subtarget.table, info.before, info.after);
        let info = FunctionInfo { before: restated.as_ref().unwrap_or(info.before), ..info };
        validate::with_alignment(subtarget, info, transition.after.ends_an_early_round(), |alignment| {
            let mut function = self.prove_with_any_copy(subtarget, alignment, transition)?;
            if let Some(doubt) = validate::mixed_layouts(subtarget, info.before, info.after)
                && regscope_core::is_valid(&function)
            {
                function.findings.push(doubt);
            }
            let is_told = |finding: &&Finding| finding.rule.verdict == Verdict::Invalid;
            let told: FxHashSet<_> = function.findings.iter().filter(is_told).map(|finding| finding.line).collect();
            for fault in faults.into_iter().filter(|fault| !told.contains(&fault.finding.line)) {
                function.findings.push(alignment.place(fault, is_in_output));
            }
            function.scope = Some(transition.scope());
            function.unchecked.push(UNCHECKED_SAVES.into());
            if subtarget.hooks.tile_configuration(info.before).is_some() {
                function.unchecked.push(UNCHECKED_SHAPES.into());
            }
            if subtarget.hooks.is_generic() {
                function.unchecked.push(UNCHECKED_WITH_A_TABLE.into());
            } else if !self.attributes.are_known() {
                function.unchecked.push(UNCHECKED_IN_LOGS.into());
            }
            Ok(function)
        })
    }

    /// On AArch64 a narrow copy zeroes the bytes above it, or keeps its source's. Code that is right either way is right.
    fn prove_with_any_copy(
        &self,
        subtarget: Subtarget,
        alignment: &Alignment,
        transition: &Transition,
    ) -> Result<Function, InputError> {
        let function = self.prove(alignment, transition, UpperBytes::Junk)?;
        let is_open = subtarget.hooks.rest_of_register("COPY", 4) == Some(Extension::Unknown);
        if !is_open || regscope_core::is_valid(&function) {
            return Ok(function);
        }
        if !regscope_core::is_valid(&self.prove(alignment, transition, UpperBytes::Zero)?) {
            return Ok(function);
        }
        let kept = self.prove(alignment, transition, UpperBytes::Kept)?;
        Ok(if regscope_core::is_valid(&kept) { kept } else { function })
    }

    /// Where a mask leaves a doubt, the code is right if it is with the least that the call may preserve, and wrong
    /// if it is with the most.
    fn prove(
        &self,
        alignment: &Alignment,
        transition: &Transition,
        upper_bytes: UpperBytes,
    ) -> Result<Function, InputError> {
        let (function, mask_doubts) = self.lower(alignment, transition, Assume::LeastPreserved, upper_bytes)?;
        if mask_doubts.is_empty() || function.stage != Stage::Allocated {
            return Ok(function);
        }
        let sites = refine::fault_sites(&function);
        if sites.is_empty() {
            return Ok(function);
        }
        let (mut function, _) = self.lower(alignment, transition, Assume::MostPreserved, upper_bytes)?;
        let at_fault = mask_doubts.iter().find(|doubt| doubt.site.is_some_and(|site| sites.contains(&site)));
        if refine::fault_sites(&function).is_empty() {
            function.findings.push(at_fault.unwrap_or(&mask_doubts[0]).clone());
        }
        Ok(function)
    }

    fn lower(
        &self,
        alignment: &Alignment,
        transition: &Transition,
        assume: Assume,
        upper_bytes: UpperBytes,
    ) -> Result<(Function, Vec<Finding>), InputError> {
        let function = self.empty(alignment.info.after, Stage::Allocated);
        let Lowered { mut function, strays, exchanges, mask_doubts, returns_twice, machine_faults } =
            alignment.lower(function, transition.after.span, assume, upper_bytes, self.text)?;
        let is_inconclusive = |finding: &Finding| finding.rule.verdict == Verdict::Inconclusive;
        if function.findings.iter().any(|finding| finding.rule == rule::UNALLOCATED) {
            function.stage = Stage::Opaque;
        } else if !function.findings.iter().any(is_inconclusive) {
            refine::choose_orders(&mut function, exchanges);
            let doubt = doubt(&function, strays, transition).or_else(|| dead_lanes(&function, alignment));
            function.findings.extend(doubt);
        }
        if function.findings.iter().any(is_inconclusive) {
            // What is not understood may be what makes another rule look broken.
            let doubts = function.findings.into_iter().filter(is_inconclusive);
            function.findings = doubts.unique_by(|finding| finding.message.to_string()).collect();
            function.stage = Stage::Opaque;
        }
        if function.stage == Stage::Allocated {
            function.findings.extend(machine_faults);
            let overwritten = refine::second_returns(&function, &returns_twice);
            function.findings.extend(overwritten);
        }
        Ok((function, mask_doubts))
    }
}

/// Why the function's faults, if it has any, may not be the allocator's.
fn doubt(function: &Function, strays: Vec<Finding>, transition: &Transition) -> Option<Finding> {
    let is_wide = transition.spans_other_passes();
    if strays.is_empty() && !is_wide {
        return None;
    }
    let sites = refine::fault_sites(function);
    let is_added = |finding: &Finding| finding.rule == rule::ADDED;
    if is_wide && (!sites.is_empty() || function.findings.iter().any(is_added)) {
        let message = "the equations fail, but other passes than the allocator ran between the two listings";
        let help = format!("run {LOG_COMMAND}");
        return Some(Finding::new(rule::NOT_UNDERSTOOD, function.line, message).with_help(help));
    }
    if function.findings.iter().any(is_added) {
        return None;
    }
    strays.into_iter().find(|stray| stray.site.is_some_and(|site| sites.contains(&site)))
}

/// With the liveness of lanes, LLVM may know that a part of an input is not needed, and the text does not say so.
fn dead_lanes(function: &Function, alignment: &Alignment) -> Option<Finding> {
    let (after, hooks) = (alignment.info.after, alignment.frame.subtarget.hooks);
    let reader = after.has_lane_masks.then(|| after.instructions().find(|reader| hooks.may_ignore_lanes(reader)))??;
    (!regscope_core::is_valid(function))
        .then(|| Finding::not_understood(reader.line, reader.name, super::proof::DEAD_PARTS))
}
