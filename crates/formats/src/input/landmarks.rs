//! Lines by which the start of a dump's own text can be told, whatever stands before it.

use crate::ra;
use memchr::memmem;
use std::ops::Range;

/// No prefix is longer, so a search never looks further along a line.
const MAX_PREFIX: usize = 400;

struct Kind {
    mark: &'static str,
    /// Whether the compiler may indent the line.
    is_indented: bool,
    /// From the line up to the mark, and the file from the mark on: the line up to the dump's own text.
    head: for<'a> fn(&'a str, &str) -> Option<&'a str>,
}

const fn at_margin(mark: &'static str) -> Kind {
    Kind { mark, is_indented: false, head: |before, _| Some(before) }
}

const fn json_key(mark: &'static str) -> Kind {
    Kind { mark, is_indented: true, head: |before, _| Some(before.strip_suffix('{').unwrap_or(before)) }
}

const fn ra_heading(mark: &'static str) -> Kind {
    Kind { mark, is_indented: false, head: |before, rest| is_ra_heading(rest).then_some(before) }
}

/// Each function of each format has one of these.
const KINDS: [Kind; 13] = [
    at_margin("# Machine code for function "),
    // MIR. Other YAML has this key too.
    Kind { mark: "body: ", is_indented: false, head: |before, rest| starts_mir_body(rest).then_some(before) },
    at_margin("----- Instruction sequence "),
    json_key("\"function\""),
    json_key("\"phases\""),
    at_margin("strict digraph \""),
    // The reader finds its logger's name anywhere on a line, and needs it.
    Kind {
        mark: "=== REGALLOC RESULTS ===",
        is_indented: false,
        head: |before, _| (!before.contains("regalloc2::")).then_some(before),
    },
    // FEX's `(%0) IRHeader`.
    Kind { mark: "0) IRHeader ", is_indented: true, head: |before, _| Some(&before[..before.rfind('(')?]) },
    // PHP's `l_1 = START`.
    Kind {
        mark: " = START",
        is_indented: true,
        head: |before, _| Some(before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')),
    },
    at_margin("cfg for caml"),
    at_margin(";; Function "),
    ra_heading("function "),
    ra_heading("before "),
];

fn starts_mir_body(rest: &str) -> bool {
    let mut lines = rest.lines();
    lines.next().is_some_and(|line| line.trim_ascii_end().ends_with('|'))
        && lines.take(8).any(|line| line.contains("bb."))
}

fn is_ra_heading(rest: &str) -> bool {
    let code = rest.lines().next().and_then(|line| line.split(" #").next()).unwrap_or_default();
    code.trim_ascii_end().ends_with(')') && (ra::FORMAT.recognises)(code)
}

pub(super) struct Landmark<'a> {
    /// With its line end.
    pub line: Range<usize>,
    /// What stands before the dump's own text.
    pub head: &'a str,
    pub is_indented: bool,
}

/// In order, and at most one to a line.
pub(super) fn find(text: &str) -> Vec<Landmark<'_>> {
    let mut landmarks = Vec::new();
    for kind in &KINDS {
        for at in memmem::find_iter(text.as_bytes(), kind.mark) {
            let Some(start) = line_start(text, at) else { continue };
            let Some(head) = (kind.head)(&text[start..at], &text[at..]) else { continue };
            let end = memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |newline| at + newline + 1);
            landmarks.push(Landmark { line: start..end, head, is_indented: kind.is_indented });
        }
    }
    landmarks.sort_by_key(|landmark| (landmark.line.start, landmark.head.len()));
    landmarks.dedup_by_key(|landmark| landmark.line.start);
    landmarks
}

fn line_start(text: &str, at: usize) -> Option<usize> {
    let from = at.saturating_sub(MAX_PREFIX);
    match memchr::memrchr(b'\n', &text.as_bytes()[from..at]) {
        Some(newline) => Some(from + newline + 1),
        None => (from == 0).then_some(0),
    }
}
