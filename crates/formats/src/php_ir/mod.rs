//! The listings of the IR framework behind PHP's JIT. See `docs/php-ir.md`.

mod clashes;
mod effects;
mod graph;
mod insts;
mod listing;
mod lower;
mod needs;
mod operands;
mod ops;
mod ranges;
mod split;
mod storage;
mod target;
mod tokens;
mod verify;

use crate::{Format, InputError, Pieces, Progress, Unit, cut};
use graph::Graph;
use listing::{COMMAND, Listing};
use ranges::Ranges;
use regscope_core::ir::{Function, Stage};
use regscope_core::{Finding, rule};
use split::{first_line, opens_ranges};
use target::Target;
use tokens::closes;

pub(crate) static FORMAT: Format = Format {
    name: "php-ir",
    title: "PHP JIT IR listing",
    targets: target::NAMES,
    recognises: split::recognises,
    split: |files, errors| split::split(&FORMAT, files, errors),
    pieces: Some(Pieces { progress, carry_over: |_, _| {} }),
    lower,
    legible: str::to_owned,
    lower_without_text: None,
    spell_move: |_, _| None,
};

fn progress(unit: &Unit) -> Progress {
    if closes(cut::last_line(&unit.spans[unit.spans.len() - 1]).1) { Progress::Whole } else { Progress::Open }
}

fn lower(unit: &Unit) -> Result<Function, InputError> {
    let last = &unit.spans[unit.spans.len() - 1];
    let ranges = Some(last).filter(|last| unit.spans.len() > 1 && opens_ranges(first_line(last)));
    let (line, text) = cut::last_line(last);
    if !closes(text) {
        let has_listing = unit.spans.iter().any(|span| closes(cut::last_line(span).1));
        let what = if has_listing { "live ranges" } else { "listing" };
        return Ok(cut::truncated(unit, line, format!("the dump is cut off before the end of this function's {what}")));
    }
    let body = &unit.spans[unit.spans.len() - 1 - usize::from(ranges.is_some())];
    let listing = Listing::read(first_line(&unit.spans[0]).trim_end_matches('{'), body)?;
    if listing.nodes.is_empty() {
        return Err(body.error(body.first_line, "this listing has no nodes"));
    }
    let ranges = ranges.map(|span| Ranges::read(span, &listing)).transpose()?;
    let graph = Graph::new(&listing);
    let mut function = Function { name: unit.name.clone(), ..insts::function(&listing, &graph) };

    let address_size = address_size(&listing);
    function.findings = verify::check(&listing, &graph, address_size);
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
