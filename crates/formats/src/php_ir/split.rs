//! Finds the listings in a file.
//!
//! A unit's spans are its header and its stage, where it has them, its listing, and perhaps its live ranges.
//! If the dump is cut, the last of them has no closing brace.

use super::tokens::closes;
use crate::cut::{self, Mixing};
use crate::{Format, InputError, Span, Unit};
use regscope_core::text::has;

/// How PHP's names for compiled code start.
const PHP_NAMES: [&str; 2] = ["JIT$", "TRACE-"];
const HEADER_STARTS: [&str; 6] = ["func ", "static func ", "extern func ", "# (", PHP_NAMES[0], PHP_NAMES[1]];
const RANGES: &str = "{ # LIVE-RANGES";

pub fn opens_ranges(line: &str) -> bool {
    line.contains('{') && line.contains("LIVE-RANGES")
}

/// Every listing has a `START` node, and a printed one begins with the same constant.
fn is_first_statement(line: &str) -> bool {
    line.contains("= START(") || line.contains("= START;") || line.trim_ascii() == "uintptr_t c_1 = 0;"
}

fn is_statement(line: &str) -> bool {
    let is_label = |word: &str| word.strip_prefix("l_").is_some_and(|rest| rest.parse::<u32>().is_ok());
    is_first_statement(line)
        || line.contains("; # RULE(")
        || line.split_once(" = ").is_some_and(|(left, right)| {
            left.rsplit(' ').next().is_some_and(is_label)
                && right.starts_with(char::is_uppercase)
                && right.contains(';')
        })
}

/// The function that a header names, and the stage if PHP gives one. Other output may be glued to its front.
fn header(line: &str) -> Option<(&str, Option<&str>)> {
    if let Some((name, stage)) = line.split_once(": ; ") {
        let start = PHP_NAMES.iter().filter_map(|prefix| name.find(prefix)).min();
        return Some((&name[start.unwrap_or(0)..], Some(stage)));
    }
    let (front, declaration) = line.split_once("func ").filter(|_| !line.ends_with(';'))?;
    let is_header =
        matches!(front, "" | "static ") || (!front.contains(['=', '#', '/', '(']) && declaration.contains("): "));
    is_header.then(|| (declaration.split('(').next().unwrap_or_default().trim().trim_start_matches('@'), None))
}

/// Whether a listing must follow. PHP's disassembly has headers too, and other languages have a `func`.
fn promises_listing(line: &str) -> bool {
    match header(line) {
        Some((_, Some(stage))) => matches!(stage, "final" | "codegen") || stage.starts_with("after "),
        Some((_, None)) => line.contains("): ") && !line.contains(';'),
        None => false,
    }
}

fn stage(line: &str) -> Option<&str> {
    line.strip_prefix("# (")?.strip_suffix(')')
}

/// A dump may be cut among the declarations that come before its first listing.
pub fn recognises(text: &str) -> bool {
    let is_declaration = |line: &str| {
        line.trim_start_matches("extern ").starts_with("func ") && line.contains("): ") && line.ends_with(';')
    };
    let may_have_listing = || has(text, "= START") || has(text, "uintptr_t c_1 = 0;");
    text.lines().next().is_some_and(is_declaration) || (may_have_listing() && text.lines().any(is_first_statement))
}

pub fn first_line(span: &Span) -> &str {
    span.lines().next().map_or("", |(_, text)| text)
}

pub fn split(format: &'static Format, files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut units = Vec::new();
    for file in files {
        let mut splitter = Splitter::new(format);
        for (line, bytes, text) in file.line_spans() {
            splitter.line(file.slice(line, bytes), text);
        }
        let is_between_listings = splitter.body.as_ref().is_none_or(|body| !body.is_ours) && !splitter.is_promised;
        splitter.abandon();
        if is_between_listings {
            let is_in_header = |&(_, text): &(_, &str)| {
                HEADER_STARTS.iter().any(|start| text.starts_with(start)) && !text.ends_with(';')
            };
            errors.extend(match cut::open_line(file).filter(is_in_header) {
                Some((line, _)) => Some(cut::error(file, line)),
                None => cut::inside_marker(file, &HEADER_STARTS),
            });
        }
        splitter.mixing.settle(file, &mut splitter.units, |unit| unit.name.clone(), errors);
        units.append(&mut splitter.units);
    }
    units
}

struct Body {
    span: Span,
    /// Whether it is a listing or live ranges, as far as it has been read. Other programs print braces too.
    is_ours: bool,
}

struct Splitter {
    format: &'static Format,
    units: Vec<Unit>,
    mixing: Mixing,
    /// The latest header, which serves each stage that follows it.
    title: Option<Span>,
    is_title_used: bool,
    subtitle: Option<Span>,
    /// Whether a header or a stage still waits for its listing.
    is_promised: bool,
    body: Option<Body>,
    /// Whether the last unit is a whole listing with no live ranges yet.
    wants_ranges: bool,
}

impl Splitter {
    fn new(format: &'static Format) -> Self {
        Self {
            format,
            units: Vec::new(),
            mixing: Mixing::default(),
            title: None,
            is_title_used: false,
            subtitle: None,
            is_promised: false,
            body: None,
            wants_ranges: false,
        }
    }

    fn line(&mut self, here: Span, text: &str) {
        let is_inside = self.body.as_ref().is_some_and(|body| body.is_ours);
        let is_header = if is_inside { promises_listing(text) } else { header(text).is_some() };
        let is_brace = text.ends_with('{') && !(is_inside && (text.starts_with('#') || text.contains("//")));
        if is_header {
            self.abandon();
            (self.title, self.subtitle, self.is_promised) = (Some(here.clone()), None, promises_listing(text));
            self.is_title_used = false;
        }
        let is_ranges_heading = if here.text().ends_with('\n') {
            text.starts_with("{ #") && !opens_ranges(text)
        } else {
            !text.is_empty() && RANGES.starts_with(text)
        };
        let is_cut_in_ranges = self.wants_ranges && !self.is_promised && is_ranges_heading;
        if let Some(unit) = self.units.last_mut().filter(|_| is_cut_in_ranges) {
            unit.spans.push(here);
            self.wants_ranges = false;
        } else if is_brace || opens_ranges(text) {
            self.open(here, text);
        } else if let Some(body) = &mut self.body {
            body.span.bytes.end = here.bytes.end;
            body.is_ours |= is_statement(text);
            if closes(text) {
                self.finish(true);
            }
        } else if stage(text).is_some() {
            (self.subtitle, self.is_promised) = (Some(here), self.title.is_some());
        } else if is_statement(text) {
            self.mixing.stray(here.first_line, self.units.len());
            self.forget_title();
        } else if closes(text) {
            self.forget_title();
            self.mixing.stray_end(here.first_line, self.units.len());
        }
    }

    /// If two dumps are mixed, the latest header may be either's.
    /// One that waits for its listing still names a function.
    fn forget_title(&mut self) {
        if !self.is_promised {
            self.title = None;
        }
    }

    fn open(&mut self, here: Span, text: &str) {
        if self.body.as_ref().is_some_and(|body| body.is_ours) {
            self.abandon();
        }
        // Live ranges follow their own listing at once.
        if opens_ranges(text) && !self.wants_ranges {
            self.mixing.interrupt(self.units.len().saturating_sub(1));
            self.mixing.stray(here.first_line, self.units.len());
        }
        self.body = Some(Body { span: here, is_ours: opens_ranges(text) });
    }

    /// Ends whatever is in hand, because something else starts or the file ends.
    fn abandon(&mut self) {
        if self.is_promised || self.body.as_ref().is_some_and(|body| body.is_ours) {
            let is_in_ranges = self.body.as_ref().is_some_and(|body| opens_ranges(first_line(&body.span)));
            self.mixing.interrupt(self.units.len().saturating_sub(is_in_ranges.into()));
            self.finish(false);
        }
        self.body = None;
    }

    fn finish(&mut self, is_closed: bool) {
        let (body, is_ours) = self.body.take().map_or((None, false), |body| (Some(body.span), body.is_ours));
        let is_ranges = body.as_ref().is_some_and(|body| opens_ranges(first_line(body)));
        if is_ranges {
            if let Some(unit) = self.units.last_mut().filter(|_| self.wants_ranges) {
                unit.spans.extend(body);
            }
            self.wants_ranges = false;
        } else if is_ours || self.is_promised {
            // A header serves a second listing only if that names its stage.
            let title = self.title.as_ref().filter(|_| self.subtitle.is_some() || !self.is_title_used);
            let has_stage = self.subtitle.is_some();
            let name = name(title, self.subtitle.as_ref());
            let title = title.filter(|title| body.as_ref().is_none_or(|body| body.first_line != title.first_line));
            let spans = title.cloned().into_iter().chain(self.subtitle.take()).chain(body);
            self.units.push(Unit::new(&name, self.format, spans.collect()));
            (self.wants_ranges, self.is_promised, self.is_title_used) = (is_closed, false, true);
            if !has_stage {
                self.title = None;
            }
        }
    }
}

fn name(title: Option<&Span>, subtitle: Option<&Span>) -> String {
    let (name, own_stage) = title.and_then(|title| header(first_line(title))).unwrap_or(("main", None));
    match subtitle.and_then(|subtitle| stage(first_line(subtitle))).or(own_stage) {
        None | Some("final" | "codegen") => name.into(),
        Some(stage) => format!("{name} ({stage})"),
    }
}
