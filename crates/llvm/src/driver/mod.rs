//! One way through a function's dumps: parse, verify, align, lower. Only this module calls the solver.

mod allocation;

mod history;
mod pass;
mod proof;
mod readings;
mod refine;
mod review;

pub use review::{Outcome, PassPair, PassResult, Review};

use super::mir::{self, Attributes, MachineFunction};
use super::pipeline::{self, Completion, Context, Damage, Dump, Extent, Transition};
use super::target::{self, FunctionInfo, Subtarget};
use super::validate::{self, Text};
use super::verify::{self, Fault};
use history::Verified;
use itertools::Itertools;
use regscope_core::ir::{Block, BlockId, Function, Site, Stage};
use regscope_core::text::{InputError, Span, has};
use regscope_core::{Finding, rule};

const LOG_COMMAND: &str = "`llc -print-before=greedy,regallocfast -print-after=virtregrewriter,regallocfast \
    -print-regmask-num-regs=-1 FILE.ll 2> ra.log`";
const MIR_COMMAND: &str = "llc with `-stop-before=greedy -o before.mir` and with `-stop-after=virtregrewriter -o after.mir`, and open both \
    (at -O0 both passes are regallocfast; RISC-V from LLVM 19 stops after `virtregrewriter,1` or `regallocfast,1`)";

/// All that is known of one function.
pub struct Job<'a> {
    name: &'a str,
    target: Option<&'a str>,
    /// The dumps around the allocator or around the pass that the context names, or one alone.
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
        let file = |dump: &Dump| dump.span.first_line.file;
        pipeline.sort_by_key(|dump| (dumps.first().map(file) != Some(file(dump)), dump.span.first_line));
        Self { name, target, dumps, pipeline, attributes, context, hint, text: Text::Rendered }
    }

    fn subtarget(&self) -> Option<Subtarget> {
        self.load(self.target?)
    }

    fn load(&self, name: &str) -> Option<Subtarget> {
        self.context.table.and_then(|table| table.subtarget(name)).or_else(|| target::load(name))
    }

    /// What is to be said of the target, whatever the verdict.
    fn notes_on(&self, subtarget: Subtarget) -> Vec<String> {
        let table = self.context.table.filter(|table| table.subtarget(subtarget.description.name).is_some());
        let table =
            table.map(|table| format!("registers and opcodes are those of the given table for {}", table.triple));
        table.into_iter().chain(self.byte_order_note(subtarget)).collect()
    }

    fn is_listed(&self, dump: &Dump) -> bool {
        self.dumps.iter().any(|listed| listed.is(dump))
    }

    /// Its only pair, if it has two dumps and they are known to be one.
    fn pair(&self) -> Option<Transition<'a>> {
        let &[before, after] = &self.pipeline[..] else { return None };
        match self.context.attribution.clone() {
            Some(attribution) => {
                Some(Transition { before, after, is_allocation: attribution.extent == Extent::Allocation, attribution })
            }
            None => (self.dumps.len() == 2).then(|| Transition::of_allocation(&self.dumps, false)),
        }
    }

    /// Whether [`Self::run`] judges all of it, with no [review](Self::review) first.
    pub fn is_one_pair(&self) -> bool {
        self.pair().is_some()
    }

    /// Whether it is two MIR files, which may be from around this pass for all that they show.
    pub fn takes_any_pass(&self, name: &str) -> bool {
        !self.context.is_from_log
            && self.pair().is_some_and(|pair| !(pair.is_allocation && pipeline::is_allocator(name)))
    }

    /// Its last listing, if the passes after the outliner may still come back to it.
    pub fn resumes_from(&self) -> Option<&'a Span> {
        let may_resume = self.context.completion != Completion::Finished && pipeline::shows_every_pass(&self.pipeline);
        self.pipeline.last().filter(|last| may_resume && last.is_allocated()).map(|last| last.span)
    }

    pub fn starts_after_allocation(&self) -> bool {
        self.pipeline.first().is_some_and(|first| first.is_allocated() && !first.is_from_allocation())
    }

    fn is_cut(&self) -> bool {
        matches!(self.context.damage, Some(Damage::Cut { .. }))
    }

    fn transitions(&self) -> Vec<Transition<'a>> {
        let listed = self.pipeline.iter().positions(|dump| self.is_listed(dump));
        let mut transitions = match self.pair() {
            Some(pair) => vec![pair],
            None => pipeline::transitions(&self.pipeline, listed.collect_tuple(), self.context.is_resumed),
        };
        if self.is_cut() {
            // A compiler that dies may have gone wrong in an earlier pass.
            let is_whole = |dump: Dump| self.context.is_unmixed() && has(dump.span.text(), mir::LOG_END);
            transitions.retain(|transition| is_whole(transition.before) && is_whole(transition.after));
        }
        transitions
    }

    /// The dumps from other passes that bear on the verdict.
    pub fn evidence(&self) -> Vec<&'a Span> {
        let first = self.subtarget().and_then(|subtarget| history::first_malformed(subtarget, &self.pipeline, &[]));
        let dumps = first.into_iter().flat_map(|first| first.previous.into_iter().chain([first.dump]));
        dumps.filter(|dump| !self.is_listed(dump)).map(|dump| dump.span).collect()
    }

    /// Of a function with many dumps, it looks at the pair around the allocator, and at the form of the others.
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
        let pair = self.pair();
        let dumps = if pair.is_some() { &self.pipeline } else { &self.dumps };
        let listings: Vec<_> = dumps.iter().map(|dump| mir::parse(dump.span, table)).try_collect()?;
        let Some(subtarget) = subtarget.filter(|&subtarget| self.is_for(subtarget, &listings)) else {
            return self.for_unknown_target(&dumps[dumps.len() - 1], &listings[listings.len() - 1]);
        };
        let mut function = match pair.as_ref().filter(|pair| !pair.is_allocation) {
            Some(transition) => self.check_pass(subtarget, transition, self.info(&listings[0], &listings[1]))?,
            None => self.check_around_allocator(subtarget, pair, &listings)?,
        };
        if self.context.is_width_unknown {
            function.target = None;
            function.notes.push(width_note(subtarget));
        }
        function.notes.extend(self.notes_on(subtarget));
        Ok(function)
    }

    fn is_for<'l>(&self, subtarget: Subtarget, listings: impl IntoIterator<Item = &'l MachineFunction<'l>>) -> bool {
        let listings = listings.into_iter().collect_vec();
        let is_covered = listings.iter().all(|listing| subtarget.uncovered_mode(listing).is_none());
        is_covered && (self.attributes.triple().is_some() || subtarget.accepts(listings))
    }

    fn info<'l>(&'l self, before: &'l MachineFunction<'l>, after: &'l MachineFunction<'l>) -> FunctionInfo<'l> {
        let stack_alignment = self.subtarget().map_or(1, |subtarget| subtarget.description.stack_alignment);
        FunctionInfo { before, after, attributes: &self.attributes, stack_alignment }
    }

    fn check_around_allocator(
        &self,
        subtarget: Subtarget,
        pair: Option<Transition>,
        listings: &[MachineFunction],
    ) -> Result<Function, InputError> {
        // What the allocator is given must be well-formed, and it is to blame if what it makes is not.
        let mut verified = Vec::new();
        let mut faults = Vec::new();
        for (&dump, listing) in self.dumps.iter().zip(listings) {
            if faults.is_empty() {
                faults = verify::verify(subtarget, listing);
                verified.push((dump, faults.first().map(|first| first.finding.line)));
            }
        }
        let is_in_output = verified.len() == 2;
        let mut function = match listings {
            [before, after] => {
                let transition = pair.unwrap_or_else(|| Transition::of_allocation(&self.dumps, false));
                self.check_allocation(subtarget, &transition, self.info(before, after), faults, is_in_output)?
            }
            _ => self.check_alone(subtarget, &listings[0], faults)?,
        };
        if self.pipeline.len() > 1 && listings[0].is_log {
            function = self.blame_first_malformed(subtarget, function, &verified)?;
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

    fn for_unknown_target(&self, dump: &Dump, listing: &MachineFunction) -> Result<Function, InputError> {
        let mode = self.subtarget().and_then(|subtarget| subtarget.uncovered_mode(listing));
        let reason = match (self.target, self.attributes.triple(), mode.or(self.context.uncovered_target.as_deref())) {
            (Some(target), ..) if self.subtarget().is_none() => format!("the tables for {target} could not be loaded"),
            (_, _, Some(target)) if mode.is_some() || self.target.is_none() => format!("{target} is not covered"),
            (_, Some(triple), _) => format!("the target {triple} is not covered"),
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
        if is_allocated && self.name.starts_with(pipeline::OUTLINED) {
            let message = "the machine outliner made this function, and that pass is not validated";
            function.findings.push(Finding::new(rule::NOT_UNDERSTOOD, listing.line, message));
            return Ok(function);
        }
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

fn width_note(subtarget: Subtarget) -> String {
    format!(
        "the dump does not show whether this is {} or its 32-bit sibling; the code means the same on both",
        subtarget.description.name
    )
}
