//! Which of a case's functions a question is about.

use crate::symbols::{Fit, fit, readable};
use itertools::Itertools;
use regscope_core::ir::Function;
use regscope_core::{Verdict, rule, verdict};
use regscope_formats::{Case, InputError, Unit};
use serde::{Deserialize, Serialize};

/// Keeps the function of this name, or else those whose names contain it.
pub fn narrow(case: &mut Case, wanted: Option<&str>) {
    let Some(wanted) = wanted.filter(|_| !case.units.is_empty()) else { return };
    let best = case.units.iter().map(|unit| fit(&unit.name, wanted)).fold(Fit::Part, Ord::max);
    let names = case.units.iter().map(|unit| readable(&unit.name)).unique().take(8).join(", ");
    case.units.retain(|unit| fit(&unit.name, wanted) == best);
    if case.units.is_empty() {
        case.errors.push(
            InputError::new(format!("no function is named `{wanted}`")).with_help(format!("the first are: {names}")),
        );
    }
}

/// Keeps of each function the two listings around a pass, and drops the functions that have none.
pub fn narrow_to_pass(case: &mut Case, wanted: Option<&str>) {
    let mut choice = PassChoice::new(wanted);
    case.units = choice.choose(std::mem::take(&mut case.units));
    case.errors.extend(choice.error());
}

/// The same, for functions that come in batches.
pub struct PassChoice<'a> {
    wanted: Option<&'a str>,
    is_found: bool,
    has_functions: bool,
    others: Vec<String>,
}

impl<'a> PassChoice<'a> {
    pub fn new(wanted: Option<&'a str>) -> Self {
        Self { wanted, is_found: false, has_functions: false, others: Vec::new() }
    }

    pub fn choose(&mut self, units: Vec<Unit>) -> Vec<Unit> {
        let Some(wanted) = self.wanted else { return units };
        let mut chosen = Vec::new();
        for unit in units {
            self.has_functions = true;
            match unit.at_named_pass(wanted) {
                Some(pair) => chosen.push(pair),
                None => self.others = self.others.drain(..).chain(unit.pass_names()).unique().collect(),
            }
        }
        self.is_found |= !chosen.is_empty();
        chosen
    }

    /// At the end, if there were functions and none was chosen.
    pub fn error(&self) -> Option<InputError> {
        let wanted = self.wanted.filter(|_| self.has_functions && !self.is_found)?;
        let help = if self.others.is_empty() {
            "--pass is for LLVM's logs and MIR files, with two listings of a function or more".into()
        } else {
            format!("the passes are: {}", self.others.join(", "))
        };
        Some(InputError::new(format!("no function has listings from around the pass `{wanted}`")).with_help(help))
    }
}

/// How much a function needs looking at, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Interest {
    /// It is from a stage that has no allocation to check.
    Unallocated,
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
            Verdict::WellFormed => Self::Unallocated,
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
