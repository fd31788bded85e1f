//! Finds each function's section in the dumps, and pairs IRA's with LRA's.

use super::callees::{Callees, Survey};
use super::{bases, listing};
use crate::{Format, InputError, Span, Unit, cut};
use itertools::Itertools;
use memchr::memmem;
use regscope_core::ir::Line;
use regscope_core::text::has;
use regscope_core::text::pairing::{self, Dump};

pub const HEADING: &str = ";; Function ";
pub const FLAGS: &str = "-fdump-rtl-ira-blocks -fdump-rtl-reload-blocks";

/// The lines of a section that bear on the verdict. The rest is a log.
#[derive(Clone)]
pub struct Section {
    pub heading: Span,
    /// Only LRA prints one.
    pub table: Option<Span>,
    pub listing: Option<Span>,
}

/// `;; Function NAME (SYMBOL, funcdef_no=1, …`. A name in C++ may hold anything.
pub fn symbol(heading: &str) -> Option<&str> {
    let (head, _) = heading.trim_ascii().strip_prefix(HEADING)?.rsplit_once(", funcdef_no=")?;
    Some(head.rsplit_once(" (")?.1.trim_start_matches('*'))
}

pub fn recognises(text: &str) -> bool {
    has(text, ", funcdef_no=") && has(text, HEADING)
}

impl Section {
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        [Some(&self.heading), self.table.as_ref(), self.listing.as_ref()].into_iter().flatten().cloned()
    }

    /// A unit's spans, as sections again.
    pub fn of_spans(spans: &[Span]) -> Vec<Self> {
        let mut sections = Vec::<Self>::new();
        for span in spans {
            match (span.text().trim_ascii_start(), sections.last_mut()) {
                (text, Some(section)) if text.starts_with(bases::TABLE) => section.table = Some(span.clone()),
                (text, Some(section)) if text.starts_with(listing::START) => section.listing = Some(span.clone()),
                _ => sections.push(Self { heading: span.clone(), table: None, listing: None }),
            }
        }
        sections
    }
}

/// The part of a span from the line that has this offset in its text.
fn from_line(span: &Span, offset: usize) -> Span {
    let start = span.text()[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let above = memchr::memchr_iter(b'\n', &span.text().as_bytes()[..start]).count() as u32;
    span.slice(
        Line { number: span.first_line.number + above, ..span.first_line },
        span.bytes.start + start..span.bytes.end,
    )
}

/// The last line that starts with the mark, and all below it.
fn from_last(span: &Span, mark: &str) -> Option<Span> {
    let text = span.text();
    let starts_line = |&at: &usize| text[..at].trim_end_matches([' ', '\t']).ends_with('\n');
    memmem::find_iter(text.as_bytes(), mark).filter(starts_line).last().map(|at| from_line(span, at))
}

/// Its first line, and those that follow while they pass the test.
fn head(span: &Span, is_kept: impl Fn(&str) -> bool) -> Span {
    let lines = span.line_spans().enumerate().take_while(|(index, (_, _, text))| *index == 0 || is_kept(text));
    span.slice(span.first_line, span.bytes.start..lines.last().map_or(span.bytes.end, |(_, (_, bytes, _))| bytes.end))
}

/// Each runs from a heading to the next.
fn sections(file: &Span) -> Vec<Span> {
    let mut sections = Vec::<Span>::new();
    for at in memmem::find_iter(file.text().as_bytes(), HEADING) {
        let above = sections.last().unwrap_or(file);
        let section = from_line(above, file.bytes.start + at - above.bytes.start);
        if section.lines().next().and_then(|(_, line)| symbol(line)).is_some()
            && sections.last().is_none_or(|last| last.bytes != section.bytes)
        {
            if let Some(last) = sections.last_mut() {
                last.bytes.end = section.bytes.start;
            }
            sections.push(section);
        }
    }
    sections
}

/// GCC names a dump as in `a.c.301r.ira`.
fn other_pass(file: &Span) -> Option<&str> {
    let (head, pass) = file.source.name.rsplit_once('.')?;
    let number = head.rsplit('.').next()?.strip_suffix(['r', 't', 'i'])?;
    (number.len() == 3 && number.bytes().all(|digit| digit.is_ascii_digit()) && !["ira", "reload"].contains(&pass))
        .then_some(pass)
}

/// What is wrong with the flags that a listing was printed under.
fn wrong_style(listing: &str) -> Option<&'static str> {
    let first = listing.lines().map(str::trim_ascii).find(|line| listing::element(line).is_some());
    let is_slim =
        |line: &str| line.split_once(": NOTE_INSN_").is_some_and(|(uid, _)| uid.trim().parse::<u32>().is_ok());
    match first {
        None if listing.lines().any(is_slim) => {
            Some("this dump is -slim, which leaves out modes and the arguments of calls")
        }
        Some(line) if line.split(' ').nth(1) == Some("#") => {
            Some("this dump is from -fdump-unnumbered, and instructions are paired by their numbers")
        }
        Some(_) if has(listing, "NOTE_INSN_BASIC_BLOCK") && !has(listing, ";; basic block ") => {
            Some("this dump has no -blocks, so it does not show all edges")
        }
        _ => None,
    }
}

pub fn split(format: &'static Format, files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut dumps: Vec<Dump<(Section, Callees)>> = Vec::new();
    let refusal = |file: &Span, line, why: &str| {
        file.error(line, why).with_help(format!("run `gcc {FLAGS} …`, and open the .ira and the .reload file"))
    };
    for file in files {
        if let Some(pass) = other_pass(file) {
            errors.push(refusal(
                file,
                file.first_line,
                &format!("this is the dump of GCC's pass `{pass}`, and only its allocation is checked"),
            ));
            continue;
        }
        let mut survey = Survey::default();
        for whole in sections(file) {
            let (heading, listing) = (head(&whole, |_| false), from_last(&whole, listing::START));
            if let Some(why) = listing.as_ref().and_then(|listing| wrong_style(listing.text())) {
                errors.push(refusal(file, heading.first_line, why));
                break;
            }
            let name = symbol(heading.text()).unwrap_or_default().to_owned();
            let log = whole.slice(
                whole.first_line,
                whole.bytes.start..listing.as_ref().map_or(whole.bytes.end, |it| it.bytes.start),
            );
            let table = from_last(&log, bases::TABLE).map(|table| head(&table, bases::is_in_table));
            let is_after =
                table.is_some() || has(log.text(), "********** Local #") || file.source.name.ends_with(".reload");
            let callees =
                listing.as_ref().filter(|_| is_after).map(|listing| survey.add(&name, listing)).unwrap_or_default();
            dumps.push(Dump {
                name,
                span: heading.clone(),
                is_after,
                extra: (Section { heading, table, listing }, callees),
            });
        }
        errors.extend(
            cut::open_line(file)
                .filter(|(_, text)| text.starts_with(";; F") && symbol(text).is_none())
                .map(|(line, _)| cut::error(file, line)),
        );
    }
    let unit = |(before, after): pairing::Pair| {
        let listed = before.into_iter().chain(after).map(|index| &dumps[index]).collect_vec();
        let spans = listed.iter().flat_map(|dump| dump.extra.0.spans()).collect();
        Unit { callees: listed[listed.len() - 1].extra.1.clone(), ..Unit::new(&listed[0].name, format, spans) }
    };
    pairing::pair(&dumps, |pair| unit(pair).lower_without_text().ok()).into_iter().map(unit).collect()
}
