//! From the command line's files to a case.

use crate::arguments::Input;
use itertools::Itertools;
use regscope::InputError;
use regscope_formats::{Case, Format, MAX_INPUT_BYTES, Options, Source};
use regscope_view::{choice, link};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

impl Input {
    /// The case, with only the functions that were asked for.
    pub fn read(&self) -> Case {
        let mut case = self.case(self.sources());
        choice::narrow(&mut case, self.function.as_deref());
        case
    }

    pub fn sources(&self) -> Vec<Result<Source, InputError>> {
        self.files.iter().flat_map(|path| sources(path)).collect()
    }

    /// With every function.
    pub fn case(&self, sources: impl IntoIterator<Item = Result<Source, InputError>>) -> Case {
        link::read_case(sources, &Options { format: self.format.clone(), target: self.target.clone() }).0
    }
}

fn sources(path: &Path) -> Vec<Result<Source, InputError>> {
    let name = path.to_string_lossy();
    if link::find(&name).is_some() {
        return vec![Source::decode("link", name.as_bytes())];
    }
    if name == "-" {
        return vec![decode("standard input", io::stdin(), 0)];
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
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    Source::check_size(&name, size)?;
    decode(&name, file, size as usize)
}

fn decode(name: &str, reader: impl Read, likely_size: usize) -> Result<Source, InputError> {
    let mut bytes = Vec::with_capacity(likely_size);
    reader.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    Source::decode(name, &bytes)
}

fn unreadable(name: &str, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}")).in_file(name)
}
