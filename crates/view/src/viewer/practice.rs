//! Practice on any open case: guess where its bug is, run it on numbers, and set it as an exercise.

use super::Viewer;
use crate::data::{Feedback, RunLine};
use itertools::Itertools;
use regscope_core::ir::Site;
use regscope_core::{Flow, phrase};
use regscope_explain::Names;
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
            lesson += &format!("\n{}```repair\nMake the allocation valid.\n```\n", case("repair"));
        }
        lesson
    }

    /// Whether an instruction, given by its id or its label, is one that does some finding's harm.
    pub fn accuse(&self, suspect: &str) -> Feedback {
        let findings = || self.report.findings.iter().chain(&self.concealed);
        let is_it = |site: Site| match self.function.inst(site) {
            Some(row) => row.id == suspect || self.function.label(site) == suspect,
            None => site == Site::Entry && suspect == "entry",
        };
        if !self.function.insts().map(|(site, _)| site).chain([Site::Entry]).any(is_it) {
            let line = format!("There is no instruction `{suspect}`. Give the id at the left of its row, or `entry`.");
            return Feedback { is_right: false, lines: vec![line] };
        }
        let names = Names { function: &self.function, terms: self.solution.terms() };
        if let Some(finding) = findings()
            .find(|finding| finding.site.into_iter().chain(finding.flow.as_ref().map(|flow| flow.harm)).any(is_it))
        {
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
