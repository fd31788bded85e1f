//! The IR that FEX-Emu prints around its register allocator. See `docs/fex.md`.

mod form;
mod guest;
mod named;
mod paired;
mod region;
mod rows;

use crate::halves::{self, Half};
use crate::{Format, InputError, Part, Unit};
use region::{Era, Region};
use regscope_core::model::{Function, Stage};
use regscope_core::{Finding, rule};

const COMMAND: &str = "FEX_DUMPIR=stderr FEX_PASSMANAGERDUMPIR=beforepass,afteropt";

pub(crate) static FORMAT: Format = Format {
    name: "fex",
    title: "FEX IR dump",
    targets: &[],
    recognises: |text| text.contains("0) IRHeader "),
    split,
    lower,
    legible: str::to_owned,
    spell_move: |_, _| None,
};

fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut halves = Vec::new();
    for part in files.iter().flat_map(regions) {
        match Region::read(&part).map(|region| (region.name(), region.era())) {
            Ok((name, era)) => halves.push(Half { name, part, is_after: era != Era::Unallocated, extra: era }),
            Err(error) => errors.push(error),
        }
    }
    let unit = |(before, after): halves::Pair| {
        // Where operands name their values, the listing before allocation has other numbers, and is of no use.
        let before = before.filter(|_| after.is_none_or(|after| halves[after].extra != Era::Named));
        let own: Vec<_> = before.into_iter().chain(after).map(|index| &halves[index]).collect();
        Unit::new(&own[0].name, &FORMAT, own.iter().map(|half| half.part.clone()).collect())
    };
    halves::pair(&halves, |pair| Some(unit(pair))).into_iter().map(unit).collect()
}

/// A region runs from its header, or the title just above that, to its last node.
fn regions(file: &Part) -> Vec<Part> {
    let (mut regions, mut title, mut is_open) = (Vec::<Part>::new(), None, false);
    for (line, bytes, text) in file.line_spans() {
        let is_node = region::is_node(text);
        if is_node && text.contains("0) IRHeader ") {
            let (first, start) = title.unwrap_or((line, bytes.start));
            regions.push(file.slice(first, start..bytes.end));
            is_open = true;
        } else if text.ends_with("@@@@@") || text.ends_with("Errors:") {
            is_open = false;
        } else if let Some(open) = regions.last_mut().filter(|_| is_open && is_node) {
            open.bytes.end = bytes.end;
        }
        title = (text.contains("IR-pre") || text.contains("IR-post")).then_some((line, bytes.start));
    }
    regions
}

fn lower(unit: &Unit) -> Result<Function, InputError> {
    let regions: Vec<_> = unit.parts.iter().map(Region::read).collect::<Result<_, _>>()?;
    let last = &regions[regions.len() - 1];
    let before = regions.first().filter(|_| regions.len() > 1);
    let early = before.map(form::check).unwrap_or_default();
    let (early_is_sound, own) = (early.is_empty(), form::check(last));
    let mut function = match (before, last.era()) {
        (_, Era::Named) if own.is_empty() => named::lower(last),
        (Some(before), _) if early_is_sound && own.is_empty() => paired::lower(before, last),
        (Some(before), _) if !early_is_sound => rows::listing(before),
        _ => rows::listing(last),
    };
    match (before, last.era()) {
        (Some(_), _) if !early_is_sound => function.findings.extend(early),
        (Some(_), _) => {
            function.findings.extend(own.into_iter().map(|own| Finding { rule: own.rule.clone().in_output(), ..own }));
        }
        (None, Era::Bare) => {
            let message = "IR-post alone names no values, so only that registers and slots are written before they are read was checked";
            let help = format!("dump IR-pre too, with `{COMMAND}`");
            function.findings.push(Finding::new(rule::MISSING_LISTING, last.line, message).with_help(help));
            function.findings.extend(own.into_iter().chain(form::unwritten_reads(last)));
        }
        (None, _) => function.findings.extend(own),
    }
    if function.stage == Stage::Unallocated {
        function.notes.push(format!("this listing has no allocation; `{COMMAND}` prints one"));
    } else {
        function.unchecked.push("the flags, and the emitter's scratch registers: the dump does not show them".into());
    }
    Ok(function)
}
