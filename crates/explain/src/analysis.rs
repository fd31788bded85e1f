//! From a function to its report.

use crate::{culprit, fault};
use regscope_core::ir::{Function, Stage};
use regscope_core::solve::Solution;
use regscope_core::{Cfg, Finding, Report, Verdict, constraint, rule};

/// A report, with the computation that gave it.
pub struct Analysis {
    pub report: Report,
    pub cfg: Cfg,
    /// Has no visits where there was no value flow to check.
    pub solution: Solution,
}

/// With the search for a culprit, which solves the function many times over.
pub fn diagnose(function: &Function) -> Analysis {
    let mut analysis = analyse(function);
    if !analysis.solution.is_cut_short() {
        culprit::blame(function, &analysis.cfg, &mut analysis.report.findings);
    }
    analysis
}

pub fn analyse(function: &Function) -> Analysis {
    let cfg = Cfg::new(function);
    let mut solution = Solution::new(function);
    let mut findings = function.findings.clone();
    findings.extend(constraint::check(function));
    let mut unchecked = function.unchecked.clone();
    let mut notes = function.notes.clone();

    let best = match function.stage {
        Stage::Unallocated => Verdict::WellFormed,
        Stage::Opaque => {
            unchecked.push("value flow: the findings leave the code's effects unknown".into());
            Verdict::Inconclusive
        }
        Stage::Allocated => {
            if let Err(limit) = solution.solve(function, &cfg) {
                findings.push(Finding::new(rule::LIMIT, function.line, format!("checking stopped after {limit}")));
            }
            let (faults, left_out) = fault::faults(function, &cfg, &mut solution);
            findings.extend(faults);
            if left_out > 0 {
                notes.push(format!("{left_out} more broken equations are not listed"));
            }
            Verdict::Valid
        }
    };
    // The finding that decides the verdict comes first, and one with a story is the best to start from.
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.rule.verdict), finding.flow.is_none()));
    let verdict = findings.first().map_or(best, |finding| finding.rule.verdict);
    Analysis { report: Report { verdict, scope: function.scope.clone(), findings, unchecked, notes }, cfg, solution }
}
