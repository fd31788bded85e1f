//! Finds the listings in a log, and the signs that it was cut or that two compiles wrote to it at once.

use super::dump::split_title;
use crate::mir::{INTERVALS_END, INTERVALS_START, LOG_END, LOG_HEADING, LOG_START};
use memchr::memmem;
use regscope_core::ir::Line;
use regscope_core::text::Span;
use std::ops::Range;

pub(super) const MACHINE_HEADING: &str = "# *** IR Dump ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Whole,
    /// The log ends first.
    Cut,
    /// Another listing starts or ends first.
    Interrupted,
}

pub(super) struct Listing {
    pub name: String,
    /// With its heading.
    pub span: Span,
    pub ending: Ending,
    pub last_line: Line,
}

#[derive(Default)]
pub(super) struct Scan {
    pub listings: Vec<Listing>,
    /// The end of a listing whose start is ahead of the log's.
    pub cut_head: Option<Line>,
    /// A heading, or part of one, with nothing after it.
    pub cut_tail: Option<Line>,
    /// The first heading that other output follows in place of its listing.
    pub bare_heading: Option<Line>,
    /// The first end of a listing that is not that of the listing above it.
    pub stray_end: Option<Line>,
}

pub(super) fn scan(file: &Span) -> Scan {
    let text = file.text();
    let mut lines = LineCounter { file, offset: 0, line: file.first_line };
    let mut scan = Scan::default();
    let end_finder = memmem::Finder::new(LOG_END);
    let find_end = |range: Range<usize>| end_finder.find(&text.as_bytes()[range.clone()]).map(|at| range.start + at);
    let mut starts = memmem::find_iter(text.as_bytes(), LOG_START).peekable();
    let mut done = 0;
    if let Some(end) = find_end(0..starts.peek().copied().unwrap_or(text.len())) {
        scan.cut_head = Some(lines.line_at(end));
        done = line_end(text, end).min(starts.peek().copied().unwrap_or(text.len()));
    }
    while let Some(start) = starts.next() {
        let limit = starts.peek().copied().unwrap_or(text.len());
        let (name, _) = split_title(&text[start + LOG_START.len()..line_end(text, start)]);
        let first = first_byte(text, done, start);
        if let Some(heading) = machine_heading(text, done..first) {
            scan.bare_heading.get_or_insert(lines.line_at(heading));
        }
        let first_line = lines.line_at(first);
        let end = find_end(start..limit);
        let is_its_end =
            |end: usize| text[end + LOG_END.len()..].strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        let ending = match end {
            Some(end) if is_its_end(end) => Ending::Whole,
            Some(end) if text[end..].contains('\n') => Ending::Interrupted,
            _ if limit < text.len() => Ending::Interrupted,
            _ => Ending::Cut,
        };
        done = match end {
            Some(end) => line_end(text, end).min(limit),
            // What follows may be the next listing's heading.
            None if limit < text.len() => first_byte(text, line_end(text, start).min(limit), limit),
            None => limit,
        };
        let last_line = lines.line_at(done.saturating_sub(1).max(first));
        let stray = end.filter(|_| ending == Ending::Interrupted).map(|_| last_line);
        let stray = stray.or_else(|| find_end(done..limit).map(|end| lines.clone().line_at(end)));
        scan.stray_end = scan.stray_end.or(stray);
        let span = file.slice(first_line, file.bytes.start + first..file.bytes.start + done);
        scan.listings.push(Listing { name: name.into(), span, ending, last_line });
    }
    let tail = text[done..].trim_ascii_end();
    if starts_a_listing(tail.lines().next_back().unwrap_or("")) {
        scan.cut_tail = Some(lines.line_at(done + tail.len() - 1));
    } else if let Some(heading) = machine_heading(text, done..text.len()) {
        scan.cut_tail = Some(lines.line_at(heading));
    }
    scan
}

/// The first line of a log from `-print-changed=diff` that shows it to be one.
pub(super) fn first_difference(file: &Span) -> Option<Line> {
    let text = file.text();
    let start = memmem::find(text.as_bytes(), LOG_START.as_bytes())?;
    let heading = text[..start].lines().rev().take(2).find(|line| line.contains(LOG_HEADING))?;
    let end = memmem::find(&text.as_bytes()[start..], LOG_END.as_bytes()).map_or(text.len(), |end| start + end);
    let marks = ["\n+bb.", "\n+  ", "\n-  ", "\n+# Machine code "];
    let at = marks
        .iter()
        .filter_map(|mark| text[start..end].find(mark))
        .min()
        .filter(|_| heading.starts_with(LOG_HEADING))?;
    Some(LineCounter { file, offset: 0, line: file.first_line }.line_at(start + at + 1))
}

/// A heading of IR has no `#`, and no listing either.
fn machine_heading(text: &str, range: Range<usize>) -> Option<usize> {
    text[range.clone()].find(MACHINE_HEADING).map(|at| range.start + at)
}

fn line_end(text: &str, index: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[index..]).map_or(text.len(), |end| index + end + 1)
}

/// Where the listing that starts at `start` begins, with its heading or its intervals. It is not ahead of `done`.
fn first_byte(text: &str, done: usize, start: usize) -> usize {
    let above = &text[done..start];
    let marker = if above.trim_ascii_end().ends_with(INTERVALS_END) { INTERVALS_START } else { LOG_HEADING };
    match memmem::rfind(above.as_bytes(), marker.as_bytes()) {
        Some(at) => done + above[..at].rfind('\n').map_or(0, |newline| newline + 1),
        None => start,
    }
}

/// Whether a log's last line promises a listing.
fn starts_a_listing(line: &str) -> bool {
    let stands_alone = [" omitted because ", " filtered out "].iter().any(|words| line.contains(words));
    let is_start_of = |whole: &str| !line.is_empty() && whole.starts_with(line);
    let starts = [LOG_START, MACHINE_HEADING, "; *** IR Dump ", LOG_HEADING];
    (line.contains(LOG_HEADING) && !stands_alone) || starts.into_iter().any(is_start_of)
}

/// Counts a file's lines only once, for offsets that come in order.
#[derive(Clone)]
struct LineCounter<'a> {
    file: &'a Span,
    offset: usize,
    line: Line,
}

impl LineCounter<'_> {
    fn line_at(&mut self, offset: usize) -> Line {
        let passed = self.file.text().as_bytes().get(self.offset..offset).unwrap_or_default();
        self.line.number += memchr::memchr_iter(b'\n', passed).count() as u32;
        self.offset = self.offset.max(offset);
        self.line
    }
}
