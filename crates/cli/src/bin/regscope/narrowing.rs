//! `--function`, on functions that come in batches.

use itertools::Itertools;
use regscope::InputError;
use regscope_formats::{Case, Unit};

const MAX_NAMED: usize = 8;

/// Chooses the functions of one name, or else those whose names contain it.
pub struct Narrowing<'a> {
    wanted: Option<&'a str>,
    has_exact: bool,
    has_partial: bool,
    first_names: Vec<String>,
}

pub struct Chosen {
    pub units: Vec<Unit>,
    /// They count only if no later batch has the very name.
    pub is_tentative: bool,
}

impl<'a> Narrowing<'a> {
    pub fn new(wanted: Option<&'a str>) -> Self {
        Self { wanted, has_exact: false, has_partial: false, first_names: Vec::new() }
    }

    pub fn choose(&mut self, mut units: Vec<Unit>) -> Chosen {
        let Some(wanted) = self.wanted else { return Chosen { units, is_tentative: false } };
        for unit in &units {
            if self.first_names.len() < MAX_NAMED && !self.first_names.contains(&unit.name) {
                self.first_names.push(unit.name.clone());
            }
            self.has_exact |= unit.name == wanted;
        }
        units.retain(|unit| if self.has_exact { unit.name == wanted } else { unit.name.contains(wanted) });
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
pub fn read(wanted: Option<&str>, feed: impl FnOnce(&mut dyn FnMut(Case)), mut take: impl FnMut(Chosen)) -> Case {
    let (mut case, mut narrowing) = (Case::default(), Narrowing::new(wanted));
    feed(&mut |mut batch| {
        case.errors.append(&mut batch.errors);
        case.passed_over.append(&mut batch.passed_over);
        take(narrowing.choose(batch.units));
    });
    case.errors.extend(narrowing.error());
    case
}
