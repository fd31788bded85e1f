//! Dumps that stop short, and dumps that two writers have mixed. Neither may pass, and neither may be blamed.

use crate::{InputError, Span, Unit};
use itertools::Itertools;
use regscope_core::ir::{Block, BlockId, Function, Inst, Line, Site, Stage};
use regscope_core::{Finding, rule};

const HELP: &str = "the compiler may have stopped here, or its output was cut or mixed with another process's; \
                    dump it again, into a file of its own";

pub(crate) fn finding(line: Line, message: impl Into<String>) -> Finding {
    Finding::new(rule::TRUNCATED, line, message.into()).with_help(HELP)
}

/// Nothing is judged, since a part of correct code can look wrong. `line` is the last that belongs to the function.
pub(crate) fn truncated(unit: &Unit, line: Line, message: impl Into<String>) -> Function {
    let inst = Inst { id: "cut".into(), after: Some(unit.quote(line)), line, ..Inst::default() };
    Function {
        name: unit.name.clone(),
        line: unit.spans[0].first_line,
        stage: Stage::Opaque,
        blocks: vec![Block { name: "end".into(), line, insts: vec![inst], exits: Vec::new() }],
        findings: vec![finding(line, message).at(Site::Inst(BlockId(0), 0))],
        ..Function::default()
    }
}

/// The last line that is not blank.
pub(crate) fn last_line(span: &Span) -> (Line, &str) {
    let text = span.text().trim_ascii_end();
    let above = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32;
    let last = text.rsplit('\n').next().unwrap_or_default();
    (Line { number: span.first_line.number + above, ..span.first_line }, last.trim_ascii())
}

/// The last line, if nothing ends it.
pub(crate) fn open_line(span: &Span) -> Option<(Line, &str)> {
    let rest = span.text().rsplit('\n').next().unwrap_or_default();
    (!rest.trim_ascii().is_empty()).then(|| last_line(span))
}

/// For a cut that falls in no function that can be named.
pub(crate) fn error(file: &Span, line: Line) -> InputError {
    file.error(line, "the dump is cut off in this line").with_help(HELP)
}

/// The error for a file that stops part of the way through one of these starts of lines.
pub(crate) fn inside_marker(file: &Span, markers: &[&str]) -> Option<InputError> {
    let (line, text) = open_line(file)?;
    markers.iter().any(|marker| marker.len() > text.len() && marker.starts_with(text)).then(|| error(file, line))
}

/// Tells a listing that was cut from one that another writer broke into, while a file is split.
///
/// Both are interrupted by the start of the next listing. Only the second goes on later, and its last lines then lie
/// outside any listing. The listings between those two points may hold each other's lines.
#[derive(Default)]
pub(crate) struct Mixing {
    /// The index of the first listing that was interrupted.
    interrupted: Option<usize>,
    /// The first stray line after that, and the number of listings that began before the last such line.
    resumed: Option<(Line, usize)>,
    /// The first stray line that no interruption explains.
    headless: Option<Line>,
}

impl Mixing {
    pub fn interrupt(&mut self, listing: usize) {
        self.interrupted.get_or_insert(listing);
    }

    /// A line of a listing is outside any, after `listings` have begun.
    pub fn stray(&mut self, line: Line, listings: usize) {
        if self.interrupted.is_some() {
            self.stray_end(line, listings);
        } else {
            self.headless.get_or_insert(line);
        }
    }

    /// The same for a line such as `}`, which on its own may be anyone's.
    pub fn stray_end(&mut self, line: Line, listings: usize) {
        if self.interrupted.is_some() {
            self.resumed = Some((self.resumed.map_or(line, |(first, _)| first), listings));
        }
    }

    /// Takes the mixed listings out, and names them in an error.
    pub fn settle<T>(self, file: &Span, listings: &mut Vec<T>, name: fn(&T) -> String, errors: &mut Vec<InputError>) {
        if let Some(line) = self.headless {
            errors.push(file.error(line, "this line belongs to a listing whose start is cut off").with_help(HELP));
        }
        if let Some((first, (line, end))) = self.interrupted.zip(self.resumed) {
            let names = listings.drain(first..end).map(|listing| name(&listing)).collect_vec();
            errors.push(mixed(file, line, names));
        }
    }
}

pub(crate) fn mixed(file: &Span, line: Line, names: impl IntoIterator<Item = String>) -> InputError {
    let names = names.into_iter().unique().join(", ");
    file.error(line, format!("the lines of several dumps are mixed here, so these are not checked: {names}"))
        .with_help("give each process a file of its own, or run one at a time")
}
