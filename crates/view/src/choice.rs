//! Which of a case's functions a question is about.

use itertools::Itertools;
use regscope_core::ir::Function;
use regscope_core::{Verdict, rule, verdict};
use regscope_formats::{Case, InputError, Unit};
use serde::{Deserialize, Serialize};

/// Keeps the function of this name, or else those whose names contain it.
pub fn narrow(case: &mut Case, wanted: Option<&str>) {
    let Some(wanted) = wanted.filter(|_| !case.units.is_empty()) else { return };
    let has_exact = case.units.iter().any(|unit| unit.name == wanted);
    let names = case.units.iter().map(|unit| &unit.name).unique().take(8).join(", ");
    case.units.retain(|unit| if has_exact { unit.name == wanted } else { unit.name.contains(wanted) });
    if case.units.is_empty() {
        case.errors.push(
            InputError::new(format!("no function is named `{wanted}`")).with_help(format!("the first are: {names}")),
        );
    }
}

/// How much a function needs looking at, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Interest {
    Passes,
    Inconclusive,
    /// The dump ends in it, which is often where the compiler died.
    Truncated,
    Fails,
}

impl Interest {
    pub fn of(function: &Function, verdict: Verdict) -> Self {
        match verdict {
            _ if verdict.is_failure() => Self::Fails,
            _ if function.findings.iter().any(|finding| finding.rule.name == rule::TRUNCATED.name) => Self::Truncated,
            Verdict::Inconclusive => Self::Inconclusive,
            _ => Self::Passes,
        }
    }
}

/// The first function of the highest interest.
pub fn most_interesting(case: &mut Case) -> Option<Unit> {
    let mut best: Option<(&Unit, Interest)> = None;
    for unit in &case.units {
        match unit.lower().map(|function| Interest::of(&function, verdict(&function))) {
            Ok(Interest::Fails) => return Some(unit.clone()),
            Ok(interest) if best.is_none_or(|(_, highest)| interest > highest) => best = Some((unit, interest)),
            Ok(_) => {}
            Err(error) => case.errors.push(error),
        }
    }
    best.map(|(unit, _)| unit.clone())
}
