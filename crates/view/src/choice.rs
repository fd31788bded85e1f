//! Which of a case's functions a question is about.

use itertools::Itertools;
use regscope_core::{Verdict, verdict};
use regscope_formats::{Case, InputError, Unit};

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

/// The first function that fails, or else the first that is inconclusive, or else the first.
pub fn most_interesting(case: &mut Case) -> Option<Unit> {
    let mut best: Option<(&Unit, bool)> = None;
    for unit in &case.units {
        match unit.lower().map(|function| verdict(&function)) {
            Ok(verdict) if verdict.is_failure() => return Some(unit.clone()),
            Ok(verdict) => {
                let is_inconclusive = verdict == Verdict::Inconclusive;
                best = best
                    .filter(|&(_, was_inconclusive)| was_inconclusive || !is_inconclusive)
                    .or(Some((unit, is_inconclusive)));
            }
            Err(error) => case.errors.push(error),
        }
    }
    best.map(|(unit, _)| unit.clone())
}
