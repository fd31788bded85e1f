//! Files that are read together.

use crate::input::detect;
use crate::{Excerpt, FORMATS, Format, InputError, Source, Span, is_active};
use itertools::Itertools;
use regscope_core::ir::{Function, Line};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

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
    pub spans: Vec<Span>,
    /// The same function after other passes. A link holds only those that bear on the verdict.
    pub(crate) history: Vec<Span>,
    /// The user's choice, or what the rest of the file showed.
    pub target: Option<String>,
    /// What the other files suggest about a listing that is missing.
    pub(crate) hint: Option<String>,
    /// What the rest of an LLVM file shows of it.
    pub(crate) context: regscope_llvm::Context,
    /// What the rest of a GCC file shows of it.
    pub(crate) callees: crate::gcc::Callees,
    /// The verdicts on its passes, once they have been asked for.
    pub(crate) review: OnceLock<Option<regscope_llvm::Review>>,
    /// Where the parts are text that we wrote in place of the file's, the one line of the file that they stand for.
    pub(crate) rewritten_from: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Case {
    pub sources: Vec<Arc<Source>>,
    pub units: Vec<Unit>,
    /// One damaged file or function does not hide the others.
    pub errors: Vec<InputError>,
    /// The files in folders that are [no dumps](crate::is_bystander).
    pub passed_over: Vec<String>,
}

impl Format {
    pub fn detect(text: &str) -> Vec<&'static Format> {
        detect::formats(text)
    }

    /// The function that it makes of two listings alone.
    pub(crate) fn lower_alone(&self, listings: &[Span]) -> Option<Function> {
        (self.split)(listings, &mut Vec::new()).into_iter().exactly_one().ok()?.lower_without_text().ok()
    }

    pub(crate) fn no_function(&self, file: &str) -> InputError {
        InputError::new(format!("no function found in this {}", self.title)).in_file(file)
    }

    /// Each file gives a function or an error.
    fn read(&self, files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
        let units = (self.split)(files, errors);
        let spans = units.iter().flat_map(|unit| &unit.spans);
        let used: FxHashSet<_> = spans.map(|span| span.first_line.file).collect();
        let is_table_for_others = |file: &Span| !units.is_empty() && regscope_llvm::is_table(file.text());
        for file in files.iter().filter(|file| !used.contains(&file.first_line.file) && !is_table_for_others(file)) {
            // Its functions may have been dropped because other files show them too.
            let mut file_errors = Vec::new();
            if (self.split)(std::slice::from_ref(file), &mut file_errors).is_empty() && file_errors.is_empty() {
                errors.push(self.no_function(&file.source.name));
            }
        }
        units
    }
}

impl Case {
    pub fn failed(error: InputError) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }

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
            match choose_formats(source, options) {
                Ok(formats) => files.extend(formats.into_iter().map(|format| (format, Span::whole(source, index)))),
                Err(error) => self.errors.push(error.in_file(&source.name)),
            }
        }
        self.split(&files, options, &|_| {});
    }

    /// Some lines of a log. Where they are no dump, others of its lines may be.
    pub(crate) fn read_piece(
        source: Source,
        first_line: u32,
        options: &Options,
        carry_over: &dyn Fn(&mut [Unit]),
    ) -> Self {
        let source = Arc::new(source);
        let span = Span { first_line: Line { file: 0, number: first_line }, ..Span::whole(&source, 0) };
        let mut case = Self { sources: vec![source.clone()], ..Self::default() };
        let formats = match (&options.format, first_line) {
            (None, 1) => detect::formats(&source.text),
            (None, _) => detect::formats_in_log(&source.text),
            (Some(name), _) => {
                let is_there = |format: &&Format| format.name == name && (format.recognises)(&source.text);
                FORMATS.iter().copied().filter(is_there).collect()
            }
        };
        match check_target(&formats, options) {
            Ok(()) => {
                case.split(
                    &formats.into_iter().map(|format| (format, span.clone())).collect_vec(),
                    options,
                    carry_over,
                );
            }
            Err(error) => case.errors.push(error.in_file(&source.name)),
        }
        case
    }

    fn split(&mut self, files: &[(&'static Format, Span)], options: &Options, carry_over: &dyn Fn(&mut [Unit])) {
        let position = |unit: &Unit| unit.spans.last().map(|span| span.first_line);
        let mut units = Vec::new();
        for format in FORMATS {
            let chosen = files.iter().filter(|(chosen, _)| chosen.name == format.name);
            let mut found = format.read(&chosen.map(|(_, span)| span.clone()).collect_vec(), &mut self.errors);
            found.sort_by_key(position);
            carry_over(&mut found);
            units.append(&mut found);
        }
        units.sort_by_key(position);
        for unit in units
            .iter_mut()
            .filter(|unit| options.target.as_deref().is_some_and(|target| unit.format.targets.contains(&target)))
        {
            unit.target.clone_from(&options.target);
            unit.context.is_width_unknown = false;
            unit.context.is_byte_order_unknown = false;
        }
        self.units.extend(units);
    }

    /// One sentence that names the files that were passed over.
    pub fn notice(&self) -> Option<String> {
        const MAX_NAMED: usize = 50;
        let names = self.passed_over.iter().take(MAX_NAMED).join(", ");
        match self.passed_over.len() {
            0 => None,
            1 => Some(format!("passed over {names}, which is not a dump")),
            2..=MAX_NAMED => Some(format!("passed over {names}, which are not dumps")),
            all => Some(format!("passed over {names} and {} more, which are not dumps", all - MAX_NAMED)),
        }
    }
}

fn choose_formats(source: &Source, options: &Options) -> Result<Vec<&'static Format>, InputError> {
    let known = || FORMATS.iter().map(|format| format.name).join(", ");
    if source.text.trim_ascii().is_empty() {
        let help = "compilers write most dumps to standard error: check that it was redirected, as in `2> dump.txt`";
        return Err(InputError::new("the file is empty").with_help(help));
    }
    if source.text.trim_ascii().contains('\r') && !source.text.contains('\n') {
        return Err(InputError::new("its lines end in a carriage return alone").with_help("save it with LF or CRLF"));
    }
    let formats = match &options.format {
        Some(name) => vec![FORMATS.iter().copied().find(|format| format.name == name).ok_or_else(|| {
            InputError::new(format!("there is no format `{name}`")).with_help(format!("the formats are {}", known()))
        })?],
        None => Format::detect(&source.text),
    };
    if formats.is_empty() {
        return Err(unknown_format());
    }
    check_target(&formats, options)?;
    Ok(formats)
}

pub(crate) fn unknown_format() -> InputError {
    let titles = FORMATS.iter().map(|format| format.title).join(", ");
    InputError::new("this is not a dump that regscope knows").with_help(format!("it reads: {titles}"))
}

/// In a log of several compilers, the target is for those that have it.
fn check_target(formats: &[&Format], options: &Options) -> Result<(), InputError> {
    let with_targets = formats.iter().filter(|format| !format.targets.is_empty()).collect_vec();
    if let (Some(target), Some(first)) = (&options.target, with_targets.first())
        && with_targets.iter().all(|format| !format.targets.contains(&target.as_str()))
    {
        let help = format!("its targets are {}", first.targets.join(", "));
        return Err(InputError::new(format!("{} has no target `{target}`", first.title)).with_help(help));
    }
    Ok(())
}

impl Unit {
    pub(crate) fn new(name: &str, format: &'static Format, spans: Vec<Span>) -> Self {
        Self {
            name: name.into(),
            format,
            spans,
            history: Vec::new(),
            target: None,
            hint: None,
            context: Default::default(),
            callees: Default::default(),
            review: OnceLock::new(),
            rewritten_from: None,
        }
    }

    /// Of a function with many passes, the pair of [one](Self::focus).
    pub fn lower(&self) -> Result<Function, InputError> {
        (self.format.lower)(self)
    }

    /// For a verdict alone: its instructions may have no text to show.
    pub fn lower_without_text(&self) -> Result<Function, InputError> {
        self.format.lower_without_text.unwrap_or(self.format.lower)(self)
    }

    /// One of this function's lines, with its indentation.
    pub fn raw_line(&self, line: Line) -> Option<&str> {
        let span = self.span_of(line)?;
        span.nth_line((line.number - span.first_line.number) as usize)
    }

    fn span_of(&self, line: Line) -> Option<&Span> {
        let spans = self.spans.iter().chain(&self.history);
        spans
            .filter(|span| span.first_line.file == line.file && span.first_line <= line)
            .max_by_key(|span| span.first_line)
    }

    /// Of the edges of its lowered function, by the names of their blocks. Only LLVM prints them.
    pub fn probabilities(&self, function: &Function) -> Vec<(&str, &str, f64)> {
        let listing = function.blocks.first().and_then(|block| self.span_of(block.line));
        listing
            .filter(|_| self.format.name == "llvm")
            .map(|span| regscope_llvm::probabilities(span.text()))
            .unwrap_or_default()
    }

    /// Whether an instruction takes several lines, so that no edit of one line can change it.
    pub fn has_long_instructions(&self) -> bool {
        self.format.name == crate::gcc::FORMAT.name
    }

    /// The text of a listing from one of its lines on.
    fn rest_from(&self, line: Line) -> Option<&str> {
        let span = self.spans.iter().rfind(|span| span.first_line.file == line.file && span.first_line <= line)?;
        let start = span.nth_line((line.number - span.first_line.number) as usize)?.as_ptr().addr()
            - span.text().as_ptr().addr();
        span.text().get(start..)
    }

    /// One of this function's lines, as a person should read it.
    pub fn quote(&self, line: Line) -> String {
        if let Some(instruction) =
            self.has_long_instructions().then(|| self.rest_from(line)).flatten().and_then(crate::gcc::whole_instruction)
        {
            return instruction;
        }
        (self.format.legible)(self.raw_line(line).unwrap_or_default().trim_ascii())
    }

    /// The function's own text, if that is `.ra` already and safe to print.
    pub fn ra_text(&self) -> Option<String> {
        let text = (self.format.name == "ra")
            .then(|| self.spans.iter().map(|span| span.text().trim_end()).join("\n\n") + "\n");
        text.filter(|text| !text.replace("\r\n", "\n").contains(|c| is_active(c) && c != '\n' && c != '\t'))
    }

    /// The options under which [`Unit::excerpts`] reads as this function again.
    pub fn options(&self) -> Options {
        // A target that only the user's table describes is no option, and a guess must not become one.
        let is_known = |name: &String| self.format.targets.contains(&name.as_str()) && !self.context.is_target_open();
        let target = self.target.clone().filter(is_known);
        Options { format: Some(self.format.name.into()), target }
    }

    pub fn excerpts(&self) -> Vec<Excerpt> {
        if let Some((_, pair)) = self.deciding_pair() {
            return pair.excerpts();
        }
        let spans = self.spans.iter().chain(self.evidence()).sorted_by_key(|span| span.first_line);
        let excerpt = |spans: Vec<&Span>| {
            let runs = spans.chunk_by(|above, below| {
                above.bytes.end == below.bytes.start && Arc::ptr_eq(&above.source, &below.source)
            });
            let runs = runs.map(|run| (run[0].first_line.number, run.iter().map(|span| span.text()).collect()));
            let last = spans[spans.len() - 1];
            let is_unended = last.bytes.end == last.source.text.len() && !last.text().ends_with('\n');
            Excerpt::new(last.source.name.clone(), runs.collect(), is_unended)
        };
        spans.chunk_by(|span| span.first_line.file).into_iter().map(|(_, spans)| excerpt(spans.collect())).collect()
    }

    fn file(&self, line: Line) -> &Span {
        self.spans.iter().find(|span| span.first_line.file == line.file).unwrap_or(&self.spans[0])
    }

    pub fn file_name(&self, line: Line) -> &str {
        &self.file(line).source.name
    }

    pub(crate) fn error(&self, line: Line, message: impl Into<String>) -> InputError {
        self.relocated(self.file(line).error(line, message))
    }

    pub(crate) fn relocated(&self, error: InputError) -> InputError {
        match self.rewritten_from {
            Some(line) => error.at_line(line),
            None => error,
        }
    }

    /// The number that a line has in the user's file.
    pub fn line_number(&self, line: Line) -> u32 {
        self.rewritten_from.unwrap_or(line.number)
    }
}
