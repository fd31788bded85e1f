//! `--function` and `--pass`, on functions that come in batches.

use crate::arguments::Input;
use indexmap::IndexSet;
use itertools::Itertools;
use regscope::InputError;
use regscope_formats::{Case, Unit};
use regscope_view::choice::PassChoice;
use regscope_view::symbols::{Fit, fit, readable};

const MAX_NAMED: usize = 8;

/// Chooses the functions of one name, or else those whose names contain it.
pub struct Narrowing<'a> {
    wanted: Option<&'a str>,
    has_exact: bool,
    has_partial: bool,
    first_names: IndexSet<String>,
}

pub struct Chosen {
    pub units: Vec<Unit>,
    /// They count only if no later batch has the very name.
    pub is_tentative: bool,
}

impl<'a> Narrowing<'a> {
    pub fn new(wanted: Option<&'a str>) -> Self {
        Self { wanted, has_exact: false, has_partial: false, first_names: IndexSet::new() }
    }

    pub fn choose(&mut self, mut units: Vec<Unit>) -> Chosen {
        let Some(wanted) = self.wanted else { return Chosen { units, is_tentative: false } };
        for unit in &units {
            if self.first_names.len() < MAX_NAMED {
                self.first_names.insert(readable(&unit.name).into());
            }
            self.has_exact |= fit(&unit.name, wanted) == Fit::Whole;
        }
        units.retain(|unit| fit(&unit.name, wanted) == if self.has_exact { Fit::Whole } else { Fit::Part });
        self.has_partial |= !units.is_empty();
        Chosen { units, is_tentative: !self.has_exact }
    }

    /// At the end, if there were functions and none was chosen.
    pub fn error(&self) -> Option<InputError> {
        let wanted = self.wanted.filter(|_| !self.has_partial && !self.first_names.is_empty())?;
        let help = format!("the first are: {}", self.first_names.iter().join(", "));
        Some(InputError::new(format!("no function is named `{wanted}`")).with_help(help))
    }
}

/// Gives out the functions that were asked for, from the batches that `feed` gives to its argument. The case has all else.
pub fn read(wanted: &Input, feed: impl FnOnce(&mut dyn FnMut(Case)), mut take: impl FnMut(Chosen)) -> Case {
    let (mut case, mut narrowing) = (Case::default(), Narrowing::new(wanted.function.as_deref()));
    let mut pass_choice = PassChoice::new(wanted.pass.as_deref());
    feed(&mut |mut batch| {
        case.errors.append(&mut batch.errors);
        case.passed_over.append(&mut batch.passed_over);
        let chosen = narrowing.choose(batch.units);
        take(Chosen { units: pass_choice.choose(chosen.units), ..chosen });
    });
    case.errors.extend(narrowing.error().or(pass_choice.error()));
    case
}
