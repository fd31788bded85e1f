//! Finds each function's listings in a log or a MIR file, and says which side of the allocator they are from.

use super::listing::{INTERVALS_END, INTERVALS_START, LOG_END, LOG_HEADING, LOG_START};
use super::lore;
use super::table::Target;
use crate::halves::Half;
use crate::{InputError, Part};
use indexmap::IndexMap;
use memchr::memmem;
use regscope_core::model::Line;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Extra {
    /// A MIR file's `target triple` line.
    pub triple: Option<Part>,
    /// The function's dumps from other passes.
    pub history: Vec<Part>,
}

const ALLOCATORS: [&str; 4] = ["(greedy)", "(regallocfast)", "(regallocbasic)", "Register Allocator"];

pub(super) fn halves(file: &Part, errors: &mut Vec<InputError>) -> Vec<Half<Extra>> {
    if file.text().contains(LOG_START) { log_halves(file, errors) } else { mir_halves(file) }
}

/// One `# Machine code for function` with its heading.
struct Dump<'a> {
    name: &'a str,
    heading: &'a str,
    properties: &'a str,
    part: Part,
}

pub(super) fn is_allocators_input(heading: &str) -> bool {
    heading.contains("Dump Before") && ALLOCATORS.iter().any(|name| heading.contains(name))
}

pub(super) fn is_allocated(heading: &str, properties: &str) -> bool {
    properties.contains("NoVRegs") && !is_allocators_input(heading)
}

/// What a log has shown of one function so far.
#[derive(Default)]
struct Run<'a> {
    before: Option<Dump<'a>>,
    /// The allocator has started, so no later dump is its input.
    has_started: bool,
    /// A dump from inside the allocation, which is listed only if there is nothing else.
    during: Option<Dump<'a>>,
    after: Option<Dump<'a>>,
    all: Vec<Part>,
}

impl<'a> Run<'a> {
    fn add(&mut self, dump: Dump<'a>) {
        self.all.push(dump.part.clone());
        if is_allocated(dump.heading, dump.properties) {
            self.after.get_or_insert(dump);
        } else if !self.has_started {
            let is_inside = ALLOCATORS.iter().chain(&["(virtregrewriter)"]).any(|name| dump.heading.contains(name));
            self.has_started = is_inside || dump.heading.is_empty();
            let is_input = !is_inside || is_allocators_input(dump.heading);
            *(if is_input { &mut self.before } else { &mut self.during }) = Some(dump);
        }
    }

    /// Whether the dump starts another compile of a function of this name.
    fn is_ended_by(&self, dump: &Dump) -> bool {
        let is_repeat = |after: &Dump| after.heading == dump.heading && dump.heading.contains("(virtregrewriter)");
        self.after.as_ref().is_some_and(|after| !is_allocated(dump.heading, dump.properties) || is_repeat(after))
    }

    fn halves(self) -> impl Iterator<Item = Half<Extra>> {
        let before = self.before.or(self.during.filter(|_| self.after.is_none()));
        let mut history = self.all;
        history.retain(|part| before.iter().chain(&self.after).all(|own| own.part.bytes != part.bytes));
        let mut half = |dump: Dump, is_after| {
            let extra = Extra { triple: None, history: std::mem::take(&mut history) };
            Half { name: dump.name.into(), part: dump.part, is_after, extra }
        };
        [before.map(|dump| half(dump, false)), self.after.map(|dump| half(dump, true))].into_iter().flatten()
    }
}

fn log_halves(file: &Part, errors: &mut Vec<InputError>) -> Vec<Half<Extra>> {
    let text = file.text();
    let line_start = |index: usize| memchr::memrchr(b'\n', &text.as_bytes()[..index]).map_or(0, |newline| newline + 1);
    let line_end =
        |index: usize| memchr::memchr(b'\n', &text.as_bytes()[index..]).map_or(text.len(), |end| index + end + 1);
    let mut slicer = Slicer::new(file);
    let (mut halves, mut runs) = (Vec::new(), IndexMap::<&str, Run>::new());
    let mut starts = memmem::find_iter(text.as_bytes(), LOG_START).peekable();
    let (end_finder, mut done) = (memmem::Finder::new(LOG_END), 0);
    while let Some(start) = starts.next() {
        let title = text[start + LOG_START.len()..line_end(start)].trim_ascii();
        let (name, properties) = title.rsplit_once(':').unwrap_or((title, ""));
        let limit = starts.peek().copied().unwrap_or(text.len());
        let Some(end) = end_finder.find(&text.as_bytes()[start..limit]).map(|end| line_end(start + end).min(limit))
        else {
            let line = slicer.slice(start..limit).first_line;
            let help = "the log is cut off, or two threads wrote it at once; for rustc, add -C codegen-units=1";
            errors.push(file.error(line, format!("the listing of {name} does not end")).with_help(help));
            done = limit;
            continue;
        };
        let heading = text[done..start].rfind(LOG_HEADING).map(|heading| done + heading);
        let has_intervals = text[done..start].trim_ascii_end().ends_with(INTERVALS_END);
        let intervals = has_intervals.then(|| text[done..start].rfind(INTERVALS_START)).flatten().map(|at| done + at);
        let heading = heading.filter(|_| intervals.is_none());
        let part = slicer.slice(intervals.or(heading).map_or(start, |first| line_start(first).max(done))..end);
        let dump =
            Dump { name, heading: heading.map_or("", |heading| &text[heading..line_end(heading)]), properties, part };
        done = end;
        let run = runs.entry(name).or_default();
        if run.is_ended_by(&dump) {
            halves.extend(std::mem::take(run).halves());
        }
        run.add(dump);
    }
    halves.extend(runs.into_values().flat_map(Run::halves));
    halves
}

/// Cuts parts from a file, in order, and counts its lines only once.
struct Slicer<'a> {
    file: &'a Part,
    offset: usize,
    line: Line,
}

impl<'a> Slicer<'a> {
    fn new(file: &'a Part) -> Self {
        Self { file, offset: 0, line: file.first_line }
    }

    fn slice(&mut self, bytes: Range<usize>) -> Part {
        self.line.number +=
            memchr::memchr_iter(b'\n', &self.file.text().as_bytes()[self.offset..bytes.start]).count() as u32;
        self.offset = bytes.start;
        self.file.slice(self.line, bytes)
    }
}

fn mir_halves(file: &Part) -> Vec<Half<Extra>> {
    let (mut functions, mut triple) = (Vec::<(&str, Part)>::new(), None);
    let mut is_open = false;
    for (line, span, text) in file.line_spans() {
        let is_outermost = file.source.text[span.clone()].starts_with(text);
        if let Some(name) = text.strip_prefix("name:").filter(|_| is_outermost) {
            functions.push((name.trim_ascii().trim_matches(['\'', '"']), file.slice(line, span)));
            is_open = true;
        } else if is_outermost && (text == "..." || text.starts_with("---")) {
            is_open = false;
        } else if let Some((_, part)) = functions.last_mut().filter(|_| is_open) {
            part.bytes.end = span.end;
        } else if text.starts_with("target triple") {
            triple = Some(file.slice(line, span));
        }
    }
    // A function may have no virtual registers even before allocation, so the whole file decides.
    let file_name = file.source.name.rsplit(['/', '\\']).next().unwrap_or("");
    let is_after = !file_name.contains("before") && !functions.iter().any(|(_, part)| has_virtual_registers(part));
    functions
        .into_iter()
        .map(|(name, part)| Half {
            name: name.into(),
            part,
            is_after,
            extra: Extra { triple: triple.clone(), history: Vec::new() },
        })
        .collect()
}

pub(super) fn has_virtual_registers(mir: &Part) -> bool {
    let body = mir.text().split_once("\nbody:").map_or("", |(_, body)| body);
    let is_virtual =
        |index: usize| body.as_bytes().get(index + 1).is_some_and(u8::is_ascii_digit) && body[..index].ends_with(' ');
    memchr::memchr_iter(b'%', body.as_bytes()).any(is_virtual)
}

pub(super) fn triple_of(line: &Part) -> Option<&str> {
    line.text().trim_ascii().strip_prefix("target triple")?.split('"').nth(1)
}

pub(super) fn target_of_triple(triple: &str) -> Option<Target> {
    match triple.split('-').next()? {
        "x86_64" | "x86_64h" | "amd64" => Some(Target::X86),
        "aarch64" | "arm64" | "arm64e" => Some(Target::AArch64),
        "riscv64" => Some(Target::RiscV),
        _ => None,
    }
}

/// A log does not name its target.
pub(super) fn guess_target(listing: &Part) -> Option<Target> {
    listing.lines().find_map(|(_, text)| {
        Target::ALL.into_iter().find(|&target| lore::marks(target).iter().any(|mark| text.contains(mark)))
    })
}
