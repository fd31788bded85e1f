//! From a function to its verdict.

use crate::ir::{Function, Stage};
use crate::solve::Solution;
use crate::{Verdict, constraint};

/// It stops at the first fault, and tells no story.
pub fn verdict(function: &Function) -> Verdict {
    judge(function, Verdict::Invalid)
}

pub fn is_valid(function: &Function) -> bool {
    judge(function, Verdict::Inconclusive) == Verdict::Valid
}

fn judge(function: &Function, enough: Verdict) -> Verdict {
    let flow = match function.stage {
        Stage::Unallocated => Verdict::WellFormed,
        Stage::Opaque => Verdict::Inconclusive,
        Stage::Allocated => Solution::judge(function, enough),
    };
    let stated = function.findings.iter().map(|finding| finding.rule.verdict);
    stated.chain(constraint::check(function).map(|finding| finding.rule.verdict)).fold(flow, Verdict::max)
}
