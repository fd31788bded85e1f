//! Finds the functions of MIR files, and says which side of the allocator each file is from.

use super::damage::Damage;
use super::{Context, Listed};
use crate::mir;
use regscope_core::ir::Line;
use regscope_core::text::pairing;
use regscope_core::text::{InputError, Span};
use rustc_hash::{FxHashMap, FxHashSet};

struct Document<'a> {
    name: &'a str,
    span: Span,
    /// Whether `...` or the next document follows it.
    is_ended: bool,
}

/// The lines of the IR that bear on allocation.
#[derive(Default)]
struct Module<'a> {
    /// The triple and the module's flags.
    common: Vec<Span>,
    definitions: FxHashMap<&'a str, Span>,
    /// By their name, as `#0`.
    attribute_groups: FxHashMap<&'a str, Span>,
}

impl<'a> Module<'a> {
    fn add_line(&mut self, text: &'a str, line: impl FnOnce() -> Span) {
        if let Some(name) = mir::defined_name(text) {
            self.definitions.insert(name, line());
        } else if let Some(group) = text.strip_prefix("attributes ").and_then(|rest| rest.split(' ').next()) {
            self.attribute_groups.insert(group, line());
        } else if mir::triple(text).is_some() || mir::Attributes(vec![text]).overrides_stack_alignment() {
            self.common.push(line());
        }
    }

    fn lines_of(&self, name: &str) -> Vec<Span> {
        let definition = self.definitions.get(name);
        let words = definition.into_iter().flat_map(|definition| definition.text().split_ascii_whitespace());
        let groups = words.filter_map(|word| self.attribute_groups.get(word));
        let mut lines: Vec<_> = self.common.iter().chain(definition).chain(groups).cloned().collect();
        lines.sort_by_key(|line| line.first_line);
        lines.dedup_by_key(|line| line.first_line);
        lines
    }
}

struct File<'a> {
    module: Module<'a>,
    documents: Vec<Document<'a>>,
    /// llc ends every document with `...`, and a person often ends none.
    ends_documents: bool,
    /// Where the file ends, if that is ahead of its last document's name.
    nameless_end: Option<Line>,
    last_line: Line,
    is_after: Option<bool>,
}

fn read(file: &Span) -> File<'_> {
    let (mut module, mut documents) = (Module::default(), Vec::<Document>::new());
    let (mut ends_documents, mut is_open, mut is_nameless) = (false, false, false);
    let mut last_line = file.first_line;
    for (line, range, text) in file.line_spans() {
        let is_outermost = file.source.text[range.clone()].starts_with(text);
        let open = documents.last_mut().filter(|_| is_open);
        if !text.is_empty() {
            last_line = line;
        }
        if let Some(name) = text.strip_prefix("name:").filter(|_| is_outermost) {
            if let Some(open) = open {
                open.is_ended = true;
            }
            let name = name.trim_ascii().trim_matches(['\'', '"']);
            documents.push(Document { name, span: file.slice(line, range), is_ended: false });
            (is_open, is_nameless) = (true, false);
        } else if is_outermost && (text == "..." || text.starts_with("---")) {
            if let Some(open) = open {
                open.is_ended = true;
            }
            ends_documents |= text == "...";
            (is_open, is_nameless) = (false, text != "...");
        } else if let Some(open) = open {
            open.span.bytes.end = range.end;
        } else {
            if !text.is_empty() {
                is_nameless = "---".starts_with(text) || (is_nameless && "name:".starts_with(text));
            }
            module.add_line(text, || file.slice(line, range));
        }
    }
    let nameless_end = (documents.is_empty() || (is_nameless && ends_documents)).then_some(last_line);
    let is_after = side(&documents);
    File { module, documents, ends_documents, nameless_end, last_line, is_after }
}

/// A function may have no virtual registers even before allocation, so the whole file decides, where it can.
fn side(documents: &[Document]) -> Option<bool> {
    let any = |test: fn(&Span) -> bool| documents.iter().any(|document| test(&document.span));
    if any(has_virtual_registers) {
        return Some(false);
    }
    if any(shows_allocation) {
        return Some(true);
    }
    // The allocator forgets the registers that the function had, even those that it no longer used.
    any(|span| span.text().lines().any(|line| line.contains("- { id: ") && line.contains("class: "))).then_some(false)
}

fn shows_allocation(mir: &Span) -> bool {
    let says_so = |line: &str| line.split_ascii_whitespace().eq(["noVRegs:", "true"]);
    ["renamable $", "type: spill-slot", "frame-setup "].iter().any(|sign| mir.text().contains(sign))
        || mir.text().lines().any(says_so)
}

pub(crate) fn has_virtual_registers(mir: &Span) -> bool {
    let body = mir.text().split_once("\nbody:").map_or("", |(_, body)| body);
    let is_virtual =
        |index: usize| body.as_bytes().get(index + 1).is_some_and(u8::is_ascii_digit) && body[..index].ends_with(' ');
    memchr::memchr_iter(b'%', body.as_bytes()).any(is_virtual)
}

/// Where two files do not show their order, `x.after.mir` is the later, though a folder lists it first.
pub(super) fn is_named_after(file: &Span) -> bool {
    let name = file.source.name.rsplit(['/', '\\']).next().unwrap_or_default();
    name.contains("after") && !name.contains("before")
}

/// A file that does not show its side is the other half of one that has its first function. Of two such files, the
/// first is from before.
fn settle_sides(files: &mut [File]) {
    let mut sides = FxHashSet::default();
    for file in files.iter() {
        sides.extend(file.documents.first().map(|first| first.name).zip(file.is_after));
    }
    let mut undecided = FxHashMap::<&str, usize>::default();
    for first in files.iter().filter(|file| file.is_after.is_none()).filter_map(|file| file.documents.first()) {
        *undecided.entry(first.name).or_default() += 1;
    }
    for file in files.iter_mut().filter(|file| file.is_after.is_none()) {
        let Some(name) = file.documents.first().map(|first| first.name) else { continue };
        let has_partner = sides.contains(&(name, true)) || undecided[name] > 1;
        let is_after = sides.contains(&(name, false)) || !has_partner;
        file.is_after = Some(is_after);
        sides.insert((name, is_after));
    }
}

pub(super) fn listed(spans: &[&Span], errors: &mut Vec<InputError>) -> Vec<pairing::Dump<Listed>> {
    let mut files: Vec<_> = spans.iter().map(|span| read(span)).collect();
    settle_sides(&mut files);
    let ended = files.iter().filter(|file| file.ends_documents).flat_map(|file| &file.documents);
    let ended_elsewhere: FxHashSet<_> = ended.map(|document| document.name).collect();
    let mut listed = Vec::new();
    for (file, span) in files.iter().zip(spans) {
        if let Some(line) = file.nameless_end {
            errors.push(span.error(line, "this MIR file is cut off ahead of a function's name"));
        }
        for Document { name, span, is_ended } in &file.documents {
            let is_cut = !is_ended && (ended_elsewhere.contains(name) || !span.text().contains("\nbody:"));
            let message = format!("the file is cut off inside the listing of {name}, which does not end with `...`");
            let damage = is_cut.then_some(Damage::Cut { line: file.last_line, message });
            let context = Context { damage, ..Context::default() };
            let extra = Listed { module: file.module.lines_of(name), history: Vec::new(), context };
            listed.push(pairing::Dump {
                name: (*name).into(),
                span: span.clone(),
                is_after: file.is_after == Some(true),
                extra,
            });
        }
    }
    listed
}
