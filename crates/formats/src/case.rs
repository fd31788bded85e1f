//! Files that are read together.

use crate::{Excerpt, FORMATS, Format, InputError, Part, Source};
use itertools::Itertools;
use regscope_core::model::{Function, Line};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Overrides for what is otherwise detected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub format: Option<String>,
    pub target: Option<String>,
}

/// One function's text, not yet lowered.
#[derive(Clone, Debug)]
pub struct Unit {
    pub name: String,
    pub format: &'static Format,
    pub parts: Vec<Part>,
    /// The same function after other passes. A link holds only those that bear on the verdict.
    pub(crate) history: Vec<Part>,
    /// The user's choice, or what the rest of the file showed.
    pub target: Option<String>,
    /// What the other files suggest about a listing that is missing.
    pub(crate) hint: Option<String>,
    /// Where the parts are text that we wrote in place of the file's, the one line of the file that they stand for.
    pub(crate) rewritten_from: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Case {
    pub sources: Vec<Arc<Source>>,
    pub units: Vec<Unit>,
    /// One damaged file or function does not hide the others.
    pub errors: Vec<InputError>,
}

impl Format {
    pub fn detect(text: &str) -> Option<&'static Format> {
        FORMATS.iter().copied().find(|format| (format.recognises)(text))
    }
}

impl Case {
    pub fn read(sources: Vec<Source>, options: &Options) -> Self {
        let mut case = Self::default();
        case.add(sources, options);
        case
    }

    /// Adds files that are read together, and apart from those already there.
    pub fn add(&mut self, sources: Vec<Source>, options: &Options) {
        let first = self.sources.len();
        self.sources.extend(sources.into_iter().map(Arc::new));
        let mut files = Vec::new();
        for (index, source) in self.sources.iter().enumerate().skip(first) {
            match choose_format(source, options) {
                Ok(format) => files.push((format, Part::whole(source, index))),
                Err(error) => self.errors.push(error.in_file(&source.name)),
            }
        }
        let mut units = Vec::new();
        for format in FORMATS {
            let own = files.iter().filter(|(chosen, _)| chosen.name == format.name);
            let own = own.map(|(_, part)| part.clone()).collect_vec();
            let errors_before = self.errors.len();
            let found = (format.split)(&own, &mut self.errors);
            if found.is_empty() && self.errors.len() == errors_before {
                let error = |file: &Part| {
                    InputError::new(format!("no function found in this {}", format.title)).in_file(&file.source.name)
                };
                self.errors.extend(own.iter().map(error));
            }
            units.extend(found);
        }
        units.sort_by_key(|unit| unit.parts.last().map(|part| part.first_line));
        for unit in units.iter_mut().filter(|unit| options.target.is_some() && !unit.format.targets.is_empty()) {
            unit.target.clone_from(&options.target);
        }
        self.units.extend(units);
    }
}

fn choose_format(source: &Source, options: &Options) -> Result<&'static Format, InputError> {
    let known = || FORMATS.iter().map(|format| format.name).join(", ");
    if source.text.trim_ascii().is_empty() {
        let help = "compilers write most dumps to standard error: check that it was redirected, as in `2> dump.txt`";
        return Err(InputError::new("the file is empty").with_help(help));
    }
    if source.text.trim_ascii().contains('\r') && !source.text.contains('\n') {
        return Err(InputError::new("its lines end in a carriage return alone").with_help("save it with LF or CRLF"));
    }
    let format = match &options.format {
        Some(name) => FORMATS.iter().copied().find(|format| format.name == name).ok_or_else(|| {
            InputError::new(format!("there is no format `{name}`")).with_help(format!("the formats are {}", known()))
        })?,
        None => Format::detect(&source.text).ok_or_else(|| {
            let titles = FORMATS.iter().map(|format| format.title).join(", ");
            InputError::new("this is not a dump that regscope knows").with_help(format!("it reads: {titles}"))
        })?,
    };
    match &options.target {
        Some(target) if !format.targets.is_empty() && !format.targets.contains(&target.as_str()) => {
            let help = format!("its targets are {}", format.targets.join(", "));
            Err(InputError::new(format!("{} has no target `{target}`", format.title)).with_help(help))
        }
        _ => Ok(format),
    }
}

impl Unit {
    pub(crate) fn new(name: &str, format: &'static Format, parts: Vec<Part>) -> Self {
        Self { name: name.into(), format, parts, history: Vec::new(), target: None, hint: None, rewritten_from: None }
    }

    pub fn lower(&self) -> Result<Function, InputError> {
        (self.format.lower)(self)
    }

    /// One of this function's lines, with its indentation.
    pub fn raw_line(&self, line: Line) -> Option<&str> {
        let parts = self
            .parts
            .iter()
            .chain(&self.history)
            .filter(|part| part.first_line.file == line.file && part.first_line <= line);
        let part = parts.max_by_key(|part| part.first_line)?;
        part.text().lines().nth((line.number - part.first_line.number) as usize)
    }

    /// One of this function's lines, as a person should read it.
    pub fn quote(&self, line: Line) -> String {
        (self.format.legible)(self.raw_line(line).unwrap_or_default().trim_ascii())
    }

    /// The function's own text, if that is `.ra` already.
    pub fn ra_text(&self) -> Option<String> {
        (self.format.name == "ra").then(|| self.parts.iter().map(|part| part.text().trim_end()).join("\n\n") + "\n")
    }

    /// The options under which [`Unit::excerpts`] reads as this function again.
    pub fn options(&self) -> Options {
        Options { format: Some(self.format.name.into()), target: self.target.clone() }
    }

    pub fn excerpts(&self) -> Vec<Excerpt> {
        let parts = self.parts.iter().chain(self.evidence()).sorted_by_key(|part| part.first_line);
        let excerpt = |parts: Vec<&Part>| {
            let runs = parts.chunk_by(|above, below| above.bytes.end == below.bytes.start);
            let runs = runs.map(|run| (run[0].first_line.number, run.iter().map(|part| part.text()).collect()));
            Excerpt { name: parts[0].source.name.clone(), runs: runs.collect() }
        };
        parts.chunk_by(|part| part.first_line.file).into_iter().map(|(_, parts)| excerpt(parts.collect())).collect()
    }

    fn file(&self, line: Line) -> &Part {
        self.parts.iter().find(|part| part.first_line.file == line.file).unwrap_or(&self.parts[0])
    }

    pub fn file_name(&self, line: Line) -> &str {
        &self.file(line).source.name
    }

    pub(crate) fn error(&self, line: Line, message: impl Into<String>) -> InputError {
        self.relocated(self.file(line).error(line, message))
    }

    pub(crate) fn relocated(&self, error: InputError) -> InputError {
        InputError { line: self.rewritten_from.or(error.line), ..error }
    }

    /// The number that a line has in the user's file.
    pub fn line_number(&self, line: Line) -> u32 {
        self.rewritten_from.unwrap_or(line.number)
    }
}
