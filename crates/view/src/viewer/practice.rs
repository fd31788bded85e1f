//! Practice on any open case: guess where its bug is, run it on numbers, and set it as an exercise.

use super::Viewer;
use crate::data::{Feedback, RunLine};
use itertools::Itertools;
use regscope_core::ir::{Function, Inst, Site};
use regscope_core::{Finding, Flow, phrase};
use regscope_explain::execute;
use regscope_formats::print_ra;
use regscope_formats::sketch::Sketch;

/// A long run is shown from this many lines before its end.
const MAX_RUN_LINES: usize = 200;

impl Viewer {
    /// A lesson that has this function as its one exercise.
    pub fn exercise(&self) -> String {
        let text = self.unit.ra_text().unwrap_or_else(|| print_ra(&self.function));
        let fence = crate::markdown::fence(&text, 3);
        let case = |name| format!("{fence}case {name} {}\n{}\n{fence}\n\n", self.report.verdict, text.trim_end());
        let mut lesson = format!("# An exercise\n\n{}```find\nWhich instruction is guilty?\n```\n", case("find"));
        // The judge of repairs takes only the ordinary forms.
        if !text.contains('!') && Sketch::of(&self.unit).is_ok() {
            lesson += &format!("\n{}```repair\nMake it valid.\n```\n", case("repair"));
        }
        lesson
    }

    /// The row that differs from the function's before a bug was planted. For a row that is gone, those beside the gap.
    fn changed_rows(&self, sound: &Function) -> Vec<Site> {
        let (new, old) = (self.function.insts().collect_vec(), sound.insts().collect_vec());
        let is_same = |(new, old): &(&(Site, &Inst), &(Site, &Inst))| new.1.after == old.1.after;
        let first = new.iter().zip(&old).take_while(is_same).count();
        let rows = new.iter().take(first + 1).skip(if new.len() < old.len() { first.saturating_sub(1) } else { first });
        rows.map(|&(site, _)| site).collect()
    }

    /// Whether an instruction, given by its id or its label, is a culprit or overwrites what is needed. If the bug was
    /// planted, `sound` is the function without it.
    pub fn accuse(&self, suspect: &str, sound: Option<&Function>) -> Feedback {
        let findings = || self.report.findings.iter().chain(&self.concealed);
        let is_it = |site: Site| match self.function.inst(site) {
            Some(row) => row.id == suspect || self.function.label(site) == suspect,
            None => site == Site::Entry && suspect == "entry",
        };
        if !self.function.insts().map(|(site, _)| site).chain([Site::Entry]).any(is_it) {
            let line = format!("There is no instruction `{suspect}`. Give the id at the left of its row, or `entry`.");
            return Feedback { is_right: false, lines: vec![line] };
        }
        let names = self.names();
        let is_guilty = |finding: &&Finding| {
            let harm = finding.flow.iter().filter(|flow| flow.lost.is_some()).map(|flow| flow.harm);
            harm.chain(finding.guilty_site()).any(is_it)
        };
        let is_planted = sound.is_some_and(|sound| self.changed_rows(sound).into_iter().any(is_it));
        if let Some(finding) = findings().find(is_guilty).or(findings().next().filter(|_| is_planted)) {
            return Feedback { is_right: true, lines: vec![format!("{}.", finding.message)] };
        }
        let flows = || findings().filter_map(|finding| finding.flow.as_deref());
        let hint = |flow: &Flow| {
            let (value, location) = (names.value(flow.wanted), names.location(flow.wanted));
            format!("{} needs `{value}` in `{location}`: follow that backward.", self.function.label(flow.read))
        };
        let line = match (
            flows().find(|flow| is_it(flow.read) || flow.other_reads.iter().copied().any(is_it)),
            flows().next(),
        ) {
            (Some(flow), _) => phrase!["This read suffers, but the harm is done before it. ", hint(flow)],
            (_, Some(flow)) => phrase!["That one does no harm. ", hint(flow)],
            _ => phrase!["No rule is broken there."],
        };
        Feedback { is_right: false, lines: vec![line.to_string()] }
    }

    /// Empty for a finding that is not about value flow.
    pub fn run(&self, finding: usize) -> Vec<RunLine> {
        let flow = self.flow(finding);
        let moments = flow.map(|flow| execute(&self.function, flow)).unwrap_or_default();
        let shown = |(name, number): &(String, Option<i128>)| match number {
            Some(number) if number.unsigned_abs() < 1 << 24 => format!("{name} = {number}"),
            Some(number) => {
                format!("{name} = {:#x}", u64::try_from(*number).map_or(*number as u128 & mask(*number), u128::from))
            }
            None => format!("{name} = junk"),
        };
        let line = |moment: &regscope_explain::Moment| {
            let row = self.function.inst(moment.site).filter(|_| matches!(moment.site, Site::Inst(..)));
            let reads =
                |side: usize| moment.misreads.iter().map(move |misread| format!("reads {}", shown(&misread[side])));
            RunLine {
                label: if let Site::Edge(edge) = moment.site {
                    self.function.edge_label(edge)
                } else {
                    self.function.label(moment.site)
                },
                code: [row.and_then(|row| row.before.clone()), row.and_then(|row| row.after.clone())]
                    .map(Option::unwrap_or_default),
                numbers: [0, 1]
                    .map(|side| reads(side).chain(moment.results[side].iter().take(4).map(shown)).join(", ")),
                is_wrong: !moment.misreads.is_empty(),
            }
        };
        moments[moments.len().saturating_sub(MAX_RUN_LINES)..].iter().map(line).collect()
    }
}

/// A negative number is shown with as many bytes as it needs.
fn mask(number: i128) -> u128 {
    if i64::try_from(number).is_ok() { u64::MAX.into() } else { u128::MAX }
}
