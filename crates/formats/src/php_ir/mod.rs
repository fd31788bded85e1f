//! The listings of the IR framework behind PHP's JIT. See `docs/php-ir.md`.

mod effects;
mod form;
mod graph;
mod listing;
mod lower;
mod operands;
mod ops;
mod ranges;
mod rows;
mod storage;
mod target;
mod tokens;

use crate::{Format, InputError, Part, Unit, cut};
use graph::Graph;
use listing::Listing;
use ranges::Ranges;
use regscope_core::model::{Function, Stage};
use regscope_core::{Finding, rule};
use target::Target;

const COMMAND: &str = "ir FILE --save --save-cfg --save-regs --save-rules --save-live-ranges -S";

pub(crate) static FORMAT: Format = Format {
    name: "php-ir",
    title: "PHP JIT IR listing",
    targets: target::NAMES,
    recognises: |text| {
        text.match_indices("= START").any(|(at, found)| text[at + found.len()..].starts_with(['(', ';']))
    },
    split,
    lower,
    legible: str::to_owned,
    spell_move: |_, _| None,
};

fn closes(line: &str) -> bool {
    line == "}"
}

fn opens_ranges(line: &str) -> bool {
    line.starts_with('{') && line.contains("LIVE-RANGES")
}

/// The function that a header names, and the stage if PHP gives one.
fn header(line: &str) -> Option<(&str, Option<&str>)> {
    if let Some((name, stage)) = line.split_once(": ; ") {
        return Some((name, Some(stage)));
    }
    let declaration = line.trim_start_matches("static ").strip_prefix("func ").filter(|_| !line.ends_with(';'))?;
    Some((declaration.split('(').next()?.trim().trim_start_matches('@'), None))
}

fn stage(line: &str) -> Option<&str> {
    line.strip_prefix("# (")?.strip_suffix(')')
}

/// A unit's parts are its header and its stage, where it has them, its listing, and perhaps its live ranges.
fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut units = Vec::<Unit>::new();
    for file in files {
        let (mut title, mut subtitle, mut wants_ranges) = (None::<Part>, None::<Part>, false);
        let mut lines = file.line_spans().peekable();
        while let Some((line, bytes, text)) = lines.next() {
            let here = file.slice(line, bytes.clone());
            let is_header = header(text).is_some();
            if is_header {
                (title, subtitle) = (Some(here), None);
            } else if stage(text).is_some() {
                subtitle = Some(here);
            }
            let opens =
                |text: &str| text == "{" || opens_ranges(text) || (header(text).is_some() && text.ends_with('{'));
            if !opens(text) {
                continue;
            }
            let mut is_listing = false;
            while let Some((_, _, inner)) = lines.next_if(|&(_, _, inner)| !closes(inner) && !opens(inner)) {
                is_listing |= inner.contains('=') && inner.contains(';');
            }
            let Some((_, end, _)) = lines.next_if(|&(_, _, last)| closes(last)) else {
                if is_listing && !opens_ranges(text) && lines.peek().is_none() {
                    let name = name(title.as_ref(), subtitle.as_ref());
                    let above = title.iter().filter(|_| !is_header).cloned().chain(subtitle.take());
                    let body = file.slice(line, bytes.start..file.bytes.end);
                    units.push(Unit::new(&name, &FORMAT, above.chain([body]).collect()));
                } else if is_listing || opens_ranges(text) {
                    errors
                        .push(file.error(line, "this `{` is not closed").with_help("the dump may have been cut short"));
                    // Without its live ranges the listing would pass for a whole dump.
                    units.truncate(units.len() - usize::from(wants_ranges && opens_ranges(text)));
                }
                wants_ranges = false;
                continue;
            };
            let body = file.slice(line, bytes.start..end.end);
            if let Some(unit) = units.last_mut().filter(|_| wants_ranges && opens_ranges(text)) {
                unit.parts.push(body);
            } else if is_listing && !opens_ranges(text) {
                let name = name(title.as_ref(), subtitle.as_ref());
                let above = title.iter().filter(|_| !is_header).cloned().chain(subtitle.take());
                units.push(Unit::new(&name, &FORMAT, above.chain([body]).collect()));
            }
            wants_ranges = is_listing && !opens_ranges(text);
        }
    }
    units
}

fn first_line(part: &Part) -> &str {
    part.lines().next().map_or("", |(_, text)| text)
}

fn name(title: Option<&Part>, subtitle: Option<&Part>) -> String {
    let (name, own_stage) = title.and_then(|title| header(first_line(title))).unwrap_or(("main", None));
    match subtitle.and_then(|subtitle| stage(first_line(subtitle))).or(own_stage) {
        None | Some("final" | "codegen") => name.into(),
        Some(stage) => format!("{name} ({stage})"),
    }
}

fn lower(unit: &Unit) -> Result<Function, InputError> {
    let ranges = unit.parts.last().filter(|last| opens_ranges(first_line(last)));
    let body = &unit.parts[unit.parts.len() - 1 - usize::from(ranges.is_some())];
    if let Some((line, last)) = body.lines().last()
        && !closes(last)
    {
        return Ok(cut::truncated(unit, line, "the listing stops before its closing `}`"));
    }
    let listing = Listing::read(first_line(&unit.parts[0]).trim_end_matches('{'), body)?;
    if listing.nodes.is_empty() {
        return Err(body.error(body.first_line, "this listing has no nodes"));
    }
    let ranges = ranges.map(Ranges::read).transpose()?;
    let graph = Graph::new(&listing);
    let mut function = Function { name: unit.name.clone(), ..rows::function(&listing, &graph) };

    let address_size = address_size(&listing);
    function.findings = form::check(&listing, &graph, address_size);
    function.stage = match (listing.has_registers(), function.findings.is_empty()) {
        (false, _) => Stage::Unallocated,
        (true, true) if address_size == 8 && listing.has_rules() => Stage::Allocated,
        (true, _) => Stage::Opaque,
    };
    match function.stage {
        Stage::Allocated => {
            let target = Target::choose(unit.target.as_deref(), &listing);
            function.target = Some(target.name().into());
            lower::allocate(&mut function, &listing, &graph, ranges.as_ref(), target);
        }
        Stage::Unallocated => {
            function.notes.push(format!("this listing has no registers; `{COMMAND}` prints them, and so does PHP with `opcache.jit_debug=0x2000000`"));
        }
        Stage::Opaque if address_size != 8 => {
            function.findings.push(Finding::new(
                rule::NOT_UNDERSTOOD,
                function.line,
                "allocations for 32-bit x86 are not checked",
            ));
        }
        Stage::Opaque if !listing.has_rules() => {
            let message = "this listing has no RULE comments, which say what each node's code does";
            function
                .findings
                .push(Finding::new(rule::NOT_UNDERSTOOD, function.line, message).with_help(format!("use `{COMMAND}`")));
        }
        Stage::Opaque => {}
    }
    Ok(function)
}

/// 32-bit x86 shows itself by register pairs, or by addresses in 32-bit registers.
fn address_size(listing: &Listing) -> u32 {
    let is_narrow = |node: &listing::Node| {
        node.result
            .register
            .is_some_and(|name| name.contains(',') || (node.kind.is_address() && name.starts_with("%e")))
    };
    if listing.nodes.iter().any(is_narrow) { 4 } else { 8 }
}
