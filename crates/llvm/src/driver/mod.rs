//! One way through a function's dumps: parse, verify, align, lower. Only this module calls the solver.

mod history;
mod refine;

use super::mir::{self, Attributes, MachineFunction};
use super::pipeline::{self, Context, Damage, Dump, Transition};
use super::target::{self, FunctionInfo, Subtarget};
use super::validate::{self, Alignment, Assume, Lowered, Text};
use super::verify::{self, Fault};
use history::Verified;
use itertools::Itertools;
use regscope_core::ir::{Block, BlockId, Function, Site, Stage};
use regscope_core::text::{InputError, Span};
use regscope_core::{Finding, Verdict, rule};
use rustc_hash::FxHashSet;

const LOG_COMMAND: &str = "`llc -print-before=greedy,regallocfast -print-after=virtregrewriter,regallocfast \
    -print-regmask-num-regs=-1 FILE.ll 2> ra.log`";
const MIR_COMMAND: &str = "llc with `-stop-before=greedy -o before.mir` and with `-stop-after=virtregrewriter -o after.mir`, and open both \
    (at -O0 both passes are regallocfast; RISC-V from LLVM 19 stops after `virtregrewriter,1` or `regallocfast,1`)";
const UNCHECKED: &str = "callee-saved registers: the code that saves them comes later";
const UNCHECKED_IN_LOGS: &str =
    "registers that a flag or the platform reserves: a log does not show them, and MIR files do";

/// All that is known of one function.
pub struct Job<'a> {
    name: &'a str,
    target: Option<&'a str>,
    /// The dumps around the allocator, or one alone.
    dumps: Vec<Dump<'a>>,
    /// Those and the dumps from other passes, in the order of the log.
    pipeline: Vec<Dump<'a>>,
    attributes: Attributes<'a>,
    context: &'a Context,
    hint: Option<&'a str>,
    text: Text,
}

impl<'a> Job<'a> {
    /// `spans` are its listings and its lines of IR. The rest is as in [`crate::Found`].
    pub fn new(
        name: &'a str,
        target: Option<&'a str>,
        spans: &'a [Span],
        history: &'a [Span],
        context: &'a Context,
        hint: Option<&'a str>,
    ) -> Self {
        let (mut dumps, mut attributes) = (Vec::new(), Attributes::default());
        for span in spans {
            match Dump::of(span) {
                Some(dump) => dumps.push(dump),
                None => attributes.0.push(span.text()),
            }
        }
        let mut pipeline = history.iter().filter_map(Dump::of).chain(dumps.iter().copied()).collect_vec();
        pipeline.sort_by_key(|dump| dump.span.first_line);
        Self { name, target, dumps, pipeline, attributes, context, hint, text: Text::Rendered }
    }

    fn subtarget(&self) -> Option<Subtarget> {
        self.target.and_then(target::load)
    }

    fn is_listed(&self, dump: &Dump) -> bool {
        self.dumps.iter().any(|listed| std::ptr::eq(listed.span, dump.span))
    }

    /// The dumps from other passes that bear on the verdict.
    pub fn evidence(&self) -> Vec<&'a Span> {
        let first = self.subtarget().and_then(|subtarget| history::first_malformed(subtarget, &self.pipeline, &[]));
        let dumps = first.into_iter().flat_map(|first| first.previous.into_iter().chain([first.dump]));
        dumps.filter(|dump| !self.is_listed(dump)).map(|dump| dump.span).collect()
    }

    pub fn run(mut self, text: Text) -> Result<Function, InputError> {
        self.text = text;
        match &self.context.damage {
            None => self.check(),
            Some(cut @ Damage::Cut { .. }) => Ok(self.damaged(cut)),
            Some(mixed @ Damage::Mixed { .. }) => {
                Ok(self.check().ok().filter(regscope_core::is_valid).unwrap_or_else(|| self.damaged(mixed)))
            }
        }
    }

    /// As much of the function as can be shown.
    fn damaged(&self, damage: &Damage) -> Function {
        let table = self.subtarget().map(|subtarget| subtarget.table);
        let show = |dump: &Dump| {
            let listing = mir::parse(dump.span, table).ok()?;
            self.shown(dump, &listing, Stage::Opaque).ok()
        };
        let mut function = self.dumps.iter().find_map(show).unwrap_or_else(|| {
            let line = self.dumps[0].span.first_line;
            let blocks = vec![Block { name: "bb.0".into(), line, ..Block::default() }];
            Function { name: self.name.into(), line, stage: Stage::Opaque, blocks, ..Function::default() }
        });
        function.findings.push(damage.finding());
        function
    }

    fn check(&self) -> Result<Function, InputError> {
        let subtarget = self.subtarget();
        let table = subtarget.map(|subtarget| subtarget.table);
        let listings: Vec<_> = self.dumps.iter().map(|dump| mir::parse(dump.span, table)).try_collect()?;
        let has_triple = self.attributes.triple().is_some();
        let Some(subtarget) = subtarget.filter(|subtarget| has_triple || subtarget.accepts(&listings)) else {
            return self.for_unknown_target(&listings);
        };
        // What the allocator is given must be well-formed, and it is to blame if what it makes is not.
        let mut verified = Vec::new();
        let mut faults = Vec::new();
        for (&dump, listing) in self.dumps.iter().zip(&listings) {
            if faults.is_empty() {
                faults = verify::verify(subtarget, listing);
                verified.push((dump, faults.first().map(|first| first.finding.line)));
            }
        }
        let is_in_output = verified.len() == 2;
        let mut function = match &listings[..] {
            [before, after] => {
                let info = FunctionInfo { before, after, attributes: &self.attributes };
                self.check_pair(subtarget, info, faults, is_in_output)?
            }
            _ => self.check_alone(subtarget, &listings[0], faults)?,
        };
        if self.pipeline.len() > 1 && listings[0].is_log {
            function = self.blame_first_malformed(subtarget, function, &verified)?;
        }
        if self.context.is_width_unknown {
            function.target = None;
            function.notes.push(format!(
                "the dump does not show whether this is {} or its 32-bit sibling; the code means the same on both",
                subtarget.description.name
            ));
        }
        Ok(function)
    }

    /// One listing, to be looked at.
    fn shown(&self, dump: &Dump, listing: &MachineFunction, stage: Stage) -> Result<Function, InputError> {
        let mut function = self.empty(listing, stage);
        validate::list(&mut function, dump.span, listing)?;
        Ok(function)
    }

    fn empty(&self, listing: &MachineFunction, stage: Stage) -> Function {
        let target = self.target.map(Into::into);
        Function { name: self.name.into(), line: listing.line, target, stage, ..Function::default() }
    }

    fn for_unknown_target(&self, listings: &[MachineFunction]) -> Result<Function, InputError> {
        let (dump, listing) = (&self.dumps[listings.len() - 1], &listings[listings.len() - 1]);
        let reason = match (self.target, self.attributes.triple(), &self.context.uncovered_target) {
            (Some(target), ..) if self.subtarget().is_none() => format!("the tables for {target} could not be loaded"),
            (_, Some(triple), _) => format!("the target {triple} is not covered"),
            (None, _, Some(target)) => format!("{target} is not covered"),
            _ => "its target is unknown".into(),
        };
        let finding = match listing.blocks[0].instructions.first() {
            Some(first) => Finding::not_understood(first.line, first.name, &reason).at(Site::Inst(BlockId(0), 0)),
            None => Finding::not_understood(listing.line, self.name, &reason),
        };
        let mut function = self.shown(dump, listing, Stage::Opaque)?;
        function.target = None;
        let help = format!("the targets are {}; --target names one", target::NAMES.join(", "));
        function.findings.push(finding.with_help(help));
        Ok(function)
    }

    fn check_alone(
        &self,
        subtarget: Subtarget,
        listing: &MachineFunction,
        faults: Vec<Fault>,
    ) -> Result<Function, InputError> {
        let dump = &self.dumps[0];
        let command = if listing.is_log { LOG_COMMAND } else { MIR_COMMAND };
        let is_allocated =
            if listing.is_log { dump.is_allocated() } else { !pipeline::has_virtual_registers(dump.span) };
        let mut function = self.shown(dump, listing, if is_allocated { Stage::Opaque } else { Stage::Unallocated })?;
        function.findings.extend(faults.into_iter().map(Fault::in_place));
        if is_allocated {
            let hint = self.hint.map_or(String::new(), |hint| format!("; {hint}"));
            let message = format!("this listing is from after allocation, and names no values{hint}");
            let finding = Finding::new(rule::MISSING_LISTING, listing.line, message);
            function.findings.push(finding.with_help(format!("run {command}")));
            return Ok(function);
        }
        function.findings.extend(verify::unknowns(subtarget, listing));
        if dump.is_from_allocation() {
            let message = format!("the allocator started on {}, and the log is cut off before its result", self.name);
            let help = format!(
                "the compiler may have died in the allocator; if it was not asked for the result, run {command}"
            );
            function.findings.push(Finding::new(rule::TRUNCATED, listing.line, message).with_help(help));
        } else {
            function
                .notes
                .push(format!("this listing is from before allocation; to check the allocation, run {command}"));
        }
        Ok(function)
    }

    fn check_pair(
        &self,
        subtarget: Subtarget,
        info: FunctionInfo,
        mut faults: Vec<Fault>,
        is_in_output: bool,
    ) -> Result<Function, InputError> {
        let transition = Transition { before: self.dumps[0], after: self.dumps[1] };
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
            let help = format!("the listings must be from just before and just after the allocator: {command}");
            function.findings.push(obstacle.with_help(help));
            return Ok(function);
        }
        validate::with_alignment(subtarget, info, |alignment| {
            let mut function = self.prove(alignment, transition)?;
            let is_told = |finding: &&Finding| finding.rule.verdict == Verdict::Invalid;
            let told: FxHashSet<_> = function.findings.iter().filter(is_told).map(|finding| finding.line).collect();
            for fault in faults.into_iter().filter(|fault| !told.contains(&fault.finding.line)) {
                function.findings.push(alignment.place(fault, is_in_output));
            }
            function.scope = Some(transition.scope());
            function.unchecked.push(UNCHECKED.into());
            if !self.attributes.are_known() {
                function.unchecked.push(UNCHECKED_IN_LOGS.into());
            }
            Ok(function)
        })
    }

    /// Where a mask leaves a doubt, the code is right if it is with the least that the call may preserve, and wrong
    /// if it is with the most.
    fn prove(&self, alignment: &Alignment, transition: Transition) -> Result<Function, InputError> {
        let (function, mask_doubts) = self.lower(alignment, transition, Assume::LeastPreserved)?;
        if mask_doubts.is_empty() || function.stage != Stage::Allocated {
            return Ok(function);
        }
        let sites = refine::fault_sites(&function);
        if sites.is_empty() {
            return Ok(function);
        }
        let (mut function, _) = self.lower(alignment, transition, Assume::MostPreserved)?;
        let at_fault = mask_doubts.iter().find(|doubt| doubt.site.is_some_and(|site| sites.contains(&site)));
        if refine::fault_sites(&function).is_empty() {
            function.findings.push(at_fault.unwrap_or(&mask_doubts[0]).clone());
        }
        Ok(function)
    }

    fn lower(
        &self,
        alignment: &Alignment,
        transition: Transition,
        assume: Assume,
    ) -> Result<(Function, Vec<Finding>), InputError> {
        let function = self.empty(alignment.info.after, Stage::Allocated);
        let Lowered { mut function, strays, exchanges, mask_doubts, returns_twice, machine_faults } =
            alignment.lower(function, transition.after.span, assume, self.text)?;
        let is_inconclusive = |finding: &Finding| finding.rule.verdict == Verdict::Inconclusive;
        if function.findings.iter().any(|finding| finding.rule == rule::UNALLOCATED) {
            function.stage = Stage::Opaque;
        } else if !function.findings.iter().any(is_inconclusive) {
            refine::choose_orders(&mut function, exchanges);
            let doubt = doubt(&function, strays, transition);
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

    /// A function that is malformed in some dump is shown as it is there, with the pass named.
    fn blame_first_malformed(
        &self,
        subtarget: Subtarget,
        mut function: Function,
        verified: &[Verified],
    ) -> Result<Function, InputError> {
        let Some(first) = history::first_malformed(subtarget, &self.pipeline, verified) else { return Ok(function) };
        if !self.is_listed(&first.dump) {
            let listing = mir::parse(first.dump.span, Some(subtarget.table))?;
            let stage = if first.dump.is_allocated() { Stage::Opaque } else { Stage::Unallocated };
            function = self.shown(&first.dump, &listing, stage)?;
            function.findings.extend(verify::verify(subtarget, &listing).into_iter().map(Fault::in_place));
        }
        let is_first = |finding: &&mut Finding| finding.line == first.line && finding.help.is_none();
        if let Some(finding) = function.findings.iter_mut().find(is_first) {
            finding.help = Some(first.blame());
        }
        Ok(function)
    }
}

/// Why the function's faults, if it has any, may not be the allocator's.
fn doubt(function: &Function, strays: Vec<Finding>, transition: Transition) -> Option<Finding> {
    let is_wide = transition.spans_other_passes();
    if strays.is_empty() && !is_wide {
        return None;
    }
    let sites = refine::fault_sites(function);
    let is_added = |finding: &Finding| finding.rule == rule::ADDED;
    if is_wide && (!sites.is_empty() || function.findings.iter().any(is_added)) {
        let message = "the equations fail, but other passes than the allocator ran between the two listings";
        return Some(
            Finding::new(rule::NOT_UNDERSTOOD, function.line, message).with_help(format!("run {LOG_COMMAND}")),
        );
    }
    if function.findings.iter().any(is_added) {
        return None;
    }
    strays.into_iter().find(|stray| stray.site.is_some_and(|site| sites.contains(&site)))
}
