use crate::arguments::Input;
use crate::narrowing::{self, Chosen};
use crate::{Finished, Outcome, listing, refuse, terminal};
use regscope::InputError;
use regscope_formats::{Case, Unit, print_ra};
use regscope_view::choice::{Interest, most_interesting};
use regscope_view::data::{Bookmark, Density, Scope};
use regscope_view::listing::Lister;
use regscope_view::{Viewer, dot, link, svg};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

pub fn equations(input: &Input, json: bool, steps: bool) -> Finished {
    let (mut printer, mut verdicts, mut unlowered) = (listing::Printer::new(json, steps), BTreeSet::new(), Vec::new());
    let mut written = printer.start();
    let mut list = |unit: &Unit| match unit.lower() {
        Ok(function) => {
            let mut lister = Lister::new(&function);
            verdicts.insert(lister.verdict);
            if written.is_ok() {
                written = printer.function(&mut lister);
            }
        }
        Err(error) => unlowered.push(error),
    };
    let mut errors = each_chosen(input, |units| units.iter().for_each(&mut list));
    errors.append(&mut unlowered);
    let written = written.and_then(|()| printer.finish());
    terminal::complain(&errors);
    (Outcome::of(verdicts.into_iter(), &errors), written)
}

/// Gives out the functions that were asked for, in batches. Returns what could not be read.
pub fn each_chosen(input: &Input, mut take: impl FnMut(&[Unit])) -> Vec<InputError> {
    let mut tentative = Vec::new();
    let case = read_chosen(input, |Chosen { units, is_tentative }| {
        if is_tentative {
            tentative.extend(units);
        } else {
            tentative.clear();
            take(&units);
        }
    });
    take(&tentative);
    case.errors
}

fn read_chosen(input: &Input, take: impl FnMut(Chosen)) -> Case {
    narrowing::read(input, |sink| input.feed(sink), take)
}

/// The first function of the highest interest among the batches so far.
#[derive(Default)]
struct Favourite {
    unit: Option<Unit>,
    /// Worked out only when a second batch comes.
    interest: Option<Interest>,
    is_tentative: bool,
    errors: Vec<InputError>,
}

impl Favourite {
    fn consider(&mut self, Chosen { units, is_tentative }: Chosen) {
        if self.is_tentative != is_tentative {
            *self = Self { is_tentative, ..Self::default() };
        }
        if units.is_empty() {
            return;
        }
        self.interest = self.interest.or_else(|| interest(self.unit.as_ref()?));
        if self.interest == Some(Interest::Fails) {
            return;
        }
        let mut batch = Case { units, ..Case::default() };
        let candidate = most_interesting(&mut batch);
        self.errors.append(&mut batch.errors);
        if self.unit.is_none() {
            self.unit = candidate;
        } else if let Some(higher) =
            candidate.as_ref().and_then(interest).filter(|&candidate| Some(candidate) > self.interest)
        {
            (self.unit, self.interest) = (candidate, Some(higher));
        }
    }
}

fn interest(unit: &Unit) -> Option<Interest> {
    let function = unit.lower_without_text().ok()?;
    Some(Interest::of(&function, regscope_core::verdict(&function)))
}

/// The function that most needs a look. The case has what could not be read.
pub fn favourite(input: &Input) -> (Option<Unit>, Case) {
    let mut favourite = Favourite::default();
    let mut case = read_chosen(input, |chosen| favourite.consider(chosen));
    case.errors.append(&mut favourite.errors);
    (favourite.unit, case)
}

/// Runs a command that makes something of one function. It has done its job whatever that function's verdict.
pub fn with_one_function(
    input: &Input,
    output: Option<&Path>,
    make: impl FnOnce(&Unit) -> Result<String, InputError>,
) -> Finished {
    let (unit, mut case) = favourite(input);
    if let Some(output) = output
        && let Some(victim) = input.overwritten_by(output, &case)
    {
        let error = InputError::new(format!("the output would overwrite this input: -o {}", output.display()));
        return refuse(error.in_file(&victim).with_help("give -o another name"));
    }
    let made = unit.and_then(|unit| make(&unit).map_err(|error| case.errors.push(error)).ok());
    let written = match (made, output) {
        (Some(text), Some(path)) => {
            std::fs::write(path, text).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
        }
        (Some(text), None) => io::stdout().write_all(text.as_bytes()),
        (None, _) => Ok(()),
    };
    terminal::complain(&case.errors);
    (Outcome::of(std::iter::empty(), &case.errors), written)
}

pub fn graph(input: &Input, output: Option<&Path>, show: &str) -> Finished {
    let scope = Scope::ALL.into_iter().find(|scope| scope.as_str() == show).unwrap_or_default();
    let bookmark = Bookmark { density: Some(Density::All), scope, ..Bookmark::default() };
    let extension = output.map(|path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    with_one_function(input, output, |unit| match extension.as_deref() {
        Some("svg") | None => Ok(svg::render(&mut Viewer::for_export(unit, &bookmark)?, 0)),
        Some("dot" | "gv") => dot::render(&unit.lower()?),
        Some(_) => Err(InputError::new("the output's name must end in .svg or .dot")),
    })
}

pub fn convert(input: &Input, output: Option<&Path>) -> Finished {
    with_one_function(input, output, |unit| Ok(unit.ra_text().unwrap_or(print_ra(&unit.lower()?))))
}

pub fn link(input: &Input, base: &str) -> Finished {
    with_one_function(input, None, |unit| {
        let link = link::url(base, unit, &Bookmark::default());
        if let Some(warning) = link::length_warning(link.len()) {
            terminal::warn(&warning);
        }
        if link::is_private(&link) {
            terminal::note(link::HOW_TO_OPEN);
        }
        Ok(link + "\n")
    })
}
