//! Questions that the user asks about a function: why an equation is there, what locations hold, and how to mend it.

use super::Viewer;
use super::frame::Moment;
use crate::data::{HoldingView, Operand, RepairView, Selection, SourceLine, WhyView};
use crate::symbols::readable;
use crate::{markdown, repair};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Effect, Inst};
use regscope_core::phrase;
use regscope_explain::forward::Forward;
use regscope_explain::reduce;
use regscope_explain::{self, Names, PRIME};
use regscope_formats::{InputError, print_ra};

const MAX_OPERANDS: usize = 8;

impl Viewer {
    pub fn why(&mut self, value: &str, location: &str) -> WhyView {
        if let Some(known) =
            self.last_why.as_ref().filter(|known| (&*known.value, &*known.location) == (value, location))
        {
            return known.clone();
        }
        let function = &self.function;
        let is_meant = |solution: &regscope_core::solve::Solution, equation| {
            let names = solution.terms().names(function, equation);
            names.0 == value && names.1 == location.replace(PRIME, "")
        };
        let why = if self.trace.step_count() > 0 {
            regscope_explain::why(function, &mut self.solution, &self.trace, is_meant)
        } else {
            Default::default()
        };
        let names = Names { function, terms: self.solution.terms() };
        let reads = why.reads.iter().map(|&(site, wanted)| {
            self.prose(&phrase![
                names.place(site),
                " reads ",
                names.value(wanted),
                " from ",
                names.primed_location(wanted)
            ])
        });
        self.last_why
            .insert(WhyView {
                value: value.into(),
                location: location.into(),
                reads: reads.dedup().collect(),
                changes: why.changes,
            })
            .clone()
    }

    pub(super) fn why_selected(&mut self, moment: &Moment) -> Option<WhyView> {
        let Some(Selection::Equation(value, location)) = &moment.highlight.selection else { return None };
        Some(self.why(value, location))
    }

    /// Nothing where the code is unreachable or not understood.
    pub(super) fn holdings(&mut self, block: BlockId, boundary: u32) -> Vec<HoldingView> {
        let (function, cfg, is_understood) = (&self.function, &self.cfg, self.trace.step_count() > 0);
        let forward = self.forward.get_or_insert_with(|| is_understood.then(|| Forward::new(function, cfg)).flatten());
        let holdings =
            forward.as_mut().and_then(|forward| forward.holdings(function, cfg, block, boundary)).unwrap_or_default();
        let view = |holding: regscope_explain::forward::Holding| HoldingView {
            content: self.prose(&holding.content),
            paths: holding.paths.iter().map(|path| self.prose(path)).collect(),
            location: holding.location,
        };
        holdings.into_iter().map(view).collect()
    }

    /// Fails if an instruction has been selected, and what the locations hold there could not be worked out.
    pub fn check_holdings(&self) -> Result<(), InputError> {
        if self.trace.step_count() == 0 || !matches!(self.forward, Some(None)) {
            return Ok(());
        }
        let message = format!(
            "what the locations of {} hold is past the limit of {}",
            readable(&self.function.name),
            Forward::LIMITS
        );
        let help = "`regscope equations` lists what is needed at each instruction, and `regscope explain` says why of one equation, such as `x=r0`";
        Err(InputError::new(message).with_help(help))
    }

    /// The locations on a row's line that it really uses, and so not those of a call's mask.
    pub(super) fn operands(&self, row: &Inst) -> Vec<Operand> {
        let line = SourceLine::of(&self.unit, row.line);
        let text = self.unit.raw_line(row.line).filter(|_| !row.is_deleted()).unwrap_or_default();
        let used = row.effects.iter().flat_map(Effect::operands).collect_vec();
        let mentions = self
            .glossary
            .mentions(text, false)
            .into_iter()
            .filter(|(_, bytes)| used.iter().any(|run| run.overlaps(*bytes)));
        mentions
            .take(MAX_OPERANDS)
            .map(|(range, _)| Operand { line, start: range.start, name: text[range].into() })
            .collect()
    }

    /// What a line of the dump lists.
    pub fn locate(&self, line: SourceLine) -> Option<Selection> {
        let is_it =
            |other: regscope_core::ir::Line| other.number == line.number && SourceLine::of(&self.unit, other) == line;
        let row = self.function.insts().find(|(_, row)| is_it(row.line) || row.before_line.is_some_and(is_it));
        let block = || {
            self.function
                .blocks
                .iter()
                .find(|block| is_it(block.line))
                .map(|block| Selection::Block(block.name.to_string()))
        };
        row.map(|(site, _)| self.selection_of(site)).or_else(block)
    }

    /// Each has been read again and found valid.
    pub fn repairs(&self, finding: usize) -> Vec<RepairView> {
        let flow = self.flow(finding);
        let flows = self.report.findings.iter().filter_map(|finding| finding.flow.as_deref()).collect_vec();
        let repairs = flow.into_iter().flat_map(|flow| repair::repairs(&self.unit, &self.function, flow, &flows));
        repairs
            .map(|repair| RepairView {
                text: self.prose(&repair.text),
                draft: repair.draft,
                is_converted: repair.is_converted,
                lines: repair.lines,
            })
            .collect()
    }

    pub fn reduce(&self, finding: usize) -> Result<String, InputError> {
        let finding = self.report.findings.get(finding).filter(|finding| finding.rule.verdict.is_failure());
        let nothing = || {
            InputError::new(format!(
                "{} is {}, so there is no fault to keep",
                readable(&self.function.name),
                self.report.verdict
            ))
        };
        Ok(print_ra(&reduce(&self.function, finding.ok_or_else(nothing)?)))
    }

    pub fn markdown(&self, finding: usize, link: Option<&str>) -> String {
        markdown::render(&self.unit, &self.function, &self.report, finding, link)
    }
}
