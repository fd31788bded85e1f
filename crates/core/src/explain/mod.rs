//! Puts the solver's results into words, in the function's own names.

mod lineage;
mod step;
mod story;

pub use lineage::Stretch;
pub use step::{StepAccount, account};

use crate::model::{Bytes, Equation, Function, Site};
use crate::solve::{Cause, Solution, Terms};
use crate::{Cfg, Finding, Span};
use itertools::Itertools;
use lineage::Lineages;

/// Past this many, findings are counted but not told.
const MAX_FINDINGS: usize = 200;

/// One finding for each write that harms a value, and how many were left out.
pub(crate) fn faults(function: &Function, cfg: &Cfg, solution: &mut Solution) -> (Vec<Finding>, usize) {
    let breaks = solution.breaks();
    // Terms that grow without end are only a symptom where a definite fault exists.
    let is_definite = |&id: &_| breaks.get(id).cause != Cause::TooDeep;
    let any_definite = breaks.faults().any(|id| is_definite(&id));
    let mut ids = breaks.faults().filter(|id| is_definite(id) == any_definite).collect_vec();
    ids = ids
        .into_iter()
        .unique_by(|&id| {
            let broken = breaks.get(id);
            let first_leaf = |side: &Bytes| solution.terms().leaves(side).first().map(|leaf| leaf.space);
            (broken.at.site, first_leaf(&broken.equation.value), first_leaf(&broken.equation.location))
        })
        .collect();
    let left_out = ids.len().saturating_sub(MAX_FINDINGS);
    ids.truncate(MAX_FINDINGS);

    let mut lineages = Lineages::default();
    let mut findings = Vec::new();
    for id in ids {
        let route = lineages.route(function, solution, id);
        findings.push(story::finding(function, cfg, solution, id, route));
    }
    // The shortest story is the easiest to follow, so it leads.
    findings.sort_by_key(|finding| (finding.flow.as_ref().map(|flow| flow.story.len()), finding.line));
    let findings = findings.into_iter().unique_by(|finding| (finding.site, finding.message.to_string())).collect();
    (findings, left_out)
}

/// Makes the spans that name things.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub function: &'a Function,
    pub terms: &'a Terms,
}

impl Names<'_> {
    /// A value, a location or a term.
    pub fn bytes(self, bytes: Bytes) -> Span {
        self.span(bytes, self.terms.name(self.function, bytes))
    }

    pub fn value(self, equation: Equation) -> Span {
        self.bytes(equation.value)
    }

    pub fn location(self, equation: Equation) -> Span {
        self.span(equation.location, self.terms.names(self.function, equation).1)
    }

    fn span(self, bytes: Bytes, name: String) -> Span {
        match self.terms.get(bytes) {
            Some(_) => Span::Code(name),
            None if self.function.spaces.is_value(bytes) => Span::Value(name),
            None => Span::Location(name),
        }
    }

    pub fn equation(self, equation: Equation) -> Span {
        let (value, location) = self.terms.names(self.function, equation);
        Span::Equation(value, location)
    }

    pub fn place(self, site: Site) -> Span {
        Span::Place(site, self.function.label(site))
    }
}
