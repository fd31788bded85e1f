//! Findings on the dump's own lines, as a compiler would show them.

use crate::passes::{self, PassTally};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstream::{stderr, stdout};
use indexmap::IndexSet;
use itertools::Itertools;
use regscope::{Finding, FunctionReport, InputError, Place, Verdict};
pub use regscope_formats::inert;
use regscope_formats::{inert_json, is_active};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

const MAX_FINDINGS_SHOWN: usize = 10;

/// The renderer makes the ASCII controls of a quoted line visible, and adds its own for colour. It leaves the others.
fn render(groups: &[Group]) -> String {
    Renderer::styled().render(groups).replace(|c: char| !c.is_ascii() && is_active(c), "\u{fffd}")
}

/// Standard error may be a closed pipe, and there is then nowhere to say so.
fn tell(text: &str) {
    _ = writeln!(stderr(), "{text}");
}

pub fn json(data: &impl Serialize) -> String {
    inert_json(&serde_json::to_string(data).expect("plain data serialises"))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn say(message: &str) {
    tell(&inert(message));
}

pub fn note(message: &str) {
    say(&format!("note: {message}"));
}

pub fn complain(errors: &[InputError]) {
    for error in errors {
        let mut group = Group::with_title(Level::ERROR.primary_title(inert(&error.message)));
        if let Some(file) = &error.file {
            let origin = Origin::path(inert(file));
            group = group.element(if let Some(line) = error.line { origin.line(line as usize) } else { origin });
        }
        tell(&render(&[group.elements(error.help.iter().map(|help| Level::HELP.message(inert(help))))]));
    }
}

pub fn warn(message: &str) {
    tell(&render(&[Group::with_title(Level::WARNING.primary_title(inert(message)))]));
}

/// Drops the colours unless standard output is a terminal.
pub fn print(text: &str) -> io::Result<()> {
    stdout().lock().write_all(text.as_bytes())
}

/// The rows of a table, which may hold the user's names and end in padding.
pub fn print_lines(lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    print(&lines.into_iter().map(|line| inert(line.trim_end()) + "\n").collect::<String>())
}

pub fn verdict(function: &FunctionReport) -> String {
    let mut text = format!("{}: {}{}\n", inert(function.title()), function.verdict, inert(&passes::clause(function)));
    if function.known {
        return text + "  it is in the baseline\n";
    }
    let source =
        function.source.as_ref().filter(|_| !function.findings.is_empty()).map(|source| format!("in {source}"));
    for line in source.iter().chain(&function.scope).chain(&passes::earlier_doubts(function)) {
        text += &format!("  {}\n", inert(line));
    }
    let groups = function.findings.chunk_by(|_, next| next.same_cause);
    for group in groups.clone().take(MAX_FINDINGS_SHOWN) {
        text += &format!("{}\n\n", render(&describe(function, &group[0], &group[1..])));
    }
    if let Some(more @ 1..) = groups.count().checked_sub(MAX_FINDINGS_SHOWN) {
        text += &format!("{more} more findings in this function; --json lists them all\n\n");
    }
    text
}

/// What is kept of the functions that have been printed.
#[derive(Default)]
pub struct Summary {
    pub counts: BTreeMap<Verdict, usize>,
    known: usize,
    passes: PassTally,
    notes: IndexSet<String>,
    unchecked: IndexSet<String>,
}

impl Summary {
    pub fn add(&mut self, function: FunctionReport) {
        *self.counts.entry(function.verdict).or_default() += 1;
        self.passes.add(&function);
        self.known += usize::from(function.known);
        self.notes.extend(function.notes);
        self.unchecked.extend(function.unchecked);
    }

    pub fn total(&self) -> usize {
        self.counts.values().sum()
    }

    pub fn text(&self) -> String {
        let notes = self.notes.iter().map(|note| format!("note: {}\n", inert(note)));
        let gaps = self.unchecked.iter().map(|gap| format!("not checked: {}\n", inert(gap)));
        let mut text: String = notes.chain(gaps).collect();
        if let Some(passes) = self.passes.text() {
            text += &format!("{}\n", inert(&passes));
        }
        if let total @ 1.. = self.total() {
            let counts = self.counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).join(", ");
            let known = if self.known > 0 { format!("; {} in the baseline", self.known) } else { String::new() };
            text += &format!("{}: {counts}{known}\n", count(total, "function"));
        }
        text
    }
}

fn describe<'a>(function: &FunctionReport, finding: &'a Finding, kin: &[Finding]) -> Vec<Group<'a>> {
    let level = if function.verdict == Verdict::Inconclusive { Level::WARNING } else { Level::ERROR };
    let mut group = Group::with_title(level.primary_title(inert(&finding.message)).id(inert(&finding.rule)));
    let snippet = |place: &'a Place, kind: AnnotationKind, label: Option<String>| {
        let source = Snippet::source(&place.text).path(inert(&place.file)).line_start(place.line as usize);
        source.annotation(kind.span(0..place.text.len()).label(label))
    };
    if finding.story.is_empty() {
        let label = finding.place.instruction.as_ref().map(|id| format!("instruction {}", inert(id)));
        group = group.element(snippet(&finding.place, AnnotationKind::Primary, label));
    }
    let is_culprit =
        |place: &Place| finding.culprit.as_ref().is_some_and(|it| (&it.file, it.line) == (&place.file, place.line));
    if let (Some(culprit), Some(first)) = (&finding.culprit, finding.story.first())
        && (finding.mistake.is_some() || !is_culprit(&first.place))
    {
        let label = finding.mistake.as_ref().map_or(String::new(), |mistake| format!(": {}", inert(mistake)));
        group = group.element(snippet(culprit, AnnotationKind::Primary, Some(format!("the likeliest mistake{label}"))));
    }
    for (index, line) in finding.story.iter().enumerate() {
        let sentence = format!("{}. {}", index + 1, inert(&line.sentence));
        if line.is_travel {
            group = group.element(Level::NOTE.no_name().message(sentence));
            continue;
        }
        let kind = if is_culprit(&line.place) { AnnotationKind::Primary } else { AnnotationKind::Context };
        group = group.element(snippet(&line.place, kind, Some(sentence)));
    }
    let kin = kin
        .iter()
        .take(MAX_FINDINGS_SHOWN)
        .map(|other| format!("line {} has the same cause: {}", other.place.line, other.message));
    let found = finding.found.iter().map(|found| format!("at the read: {found}"));
    let source = finding.blamed().source.iter().map(|source| format!("in the source at {source}"));
    let notes = source.chain(found).chain(finding.cause.iter().map(|cause| cause.sentence.clone())).chain(kin);
    vec![
        group
            .elements(notes.map(|note| Level::NOTE.message(inert(&note))))
            .elements(finding.help.iter().map(|help| Level::HELP.message(inert(help)))),
    ]
}
