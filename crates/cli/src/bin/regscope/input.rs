//! From the command line's files to a case.

use crate::arguments::Input;
use itertools::Itertools;
use regscope::InputError;
use regscope_core::verdict;
use regscope_formats::{Case, Format, MAX_INPUT_BYTES, Options, Source, Unit};
use regscope_view::link;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

impl Input {
    /// The case, with only the functions that were asked for.
    pub fn read(&self) -> Case {
        let options = Options { format: self.format.clone(), target: self.target.clone() };
        let mut case = link::read_case(self.files.iter().flat_map(|path| sources(path)), &options).0;
        let Some(wanted) = self.function.as_ref().filter(|_| !case.units.is_empty()) else { return case };
        let has_exact = case.units.iter().any(|unit| unit.name == *wanted);
        let names = case.units.iter().map(|unit| &unit.name).unique().take(8).join(", ");
        case.units.retain(|unit| if has_exact { unit.name == *wanted } else { unit.name.contains(wanted) });
        if case.units.is_empty() {
            case.errors.push(
                InputError::new(format!("no function is named `{wanted}`"))
                    .with_help(format!("the first are: {names}")),
            );
        }
        case
    }
}

/// The first function that fails, or else the first that is inconclusive, or else the first.
pub fn most_interesting(case: &mut Case) -> Option<Unit> {
    let mut best: Option<(&Unit, bool)> = None;
    for unit in &case.units {
        match unit.lower().map(|function| verdict(&function)) {
            Ok(verdict) if verdict.is_failure() => return Some(unit.clone()),
            Ok(verdict) => {
                let is_inconclusive = verdict == regscope::Verdict::Inconclusive;
                best = best
                    .filter(|&(_, was_inconclusive)| was_inconclusive || !is_inconclusive)
                    .or(Some((unit, is_inconclusive)));
            }
            Err(error) => case.errors.push(error),
        }
    }
    best.map(|(unit, _)| unit.clone())
}

fn sources(path: &Path) -> Vec<Result<Source, InputError>> {
    let name = path.to_string_lossy();
    if link::find(&name).is_some() {
        return vec![Source::decode("link", name.as_bytes())];
    }
    if name == "-" {
        return vec![decode("standard input", io::stdin())];
    }
    if !path.is_dir() {
        return vec![read_file(path)];
    }
    let entries = match fs::read_dir(path)
        .and_then(|entries| entries.map_ok(|entry| entry.path()).collect::<io::Result<Vec<_>>>())
    {
        Ok(entries) => entries,
        Err(error) => return vec![Err(unreadable(&name, &error))],
    };
    let files = entries.into_iter().filter(|path| path.is_file()).sorted().map(|path| read_file(&path));
    let dumps =
        files.filter(|file| !file.as_ref().is_ok_and(|source| Format::detect(&source.text).is_none())).collect_vec();
    if dumps.is_empty() { vec![Err(InputError::new("this folder holds no dump").in_file(&name))] } else { dumps }
}

fn read_file(path: &Path) -> Result<Source, InputError> {
    let name = path.to_string_lossy();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    Source::check_size(&name, file.metadata().map_or(0, |metadata| metadata.len()))?;
    decode(&name, file)
}

fn decode(name: &str, reader: impl Read) -> Result<Source, InputError> {
    let mut bytes = Vec::new();
    reader.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    Source::decode(name, &bytes)
}

fn unreadable(name: &str, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}")).in_file(name)
}
