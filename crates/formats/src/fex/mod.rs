//! The IR that FEX-Emu prints around its register allocator. See `docs/fex.md`.

mod guest;
mod insts;
mod machine;
mod named;
mod paired;
mod region;
mod verify;

use crate::cut::{self, Mixing};
use crate::{Format, InputError, Pieces, Progress, Span, Unit};
use itertools::Itertools;
use region::{COMMAND, Era, Region};
use regscope_core::ir::{Function, Stage};
use regscope_core::text::has;
use regscope_core::text::pairing::{self, Dump};
use regscope_core::{Finding, rule};
use rustc_hash::FxHashMap;

const END: &str = "@@@@@";

pub(crate) static FORMAT: Format = Format {
    name: "fex",
    title: "FEX IR dump",
    targets: &[],
    recognises: |text| {
        has(text, "0) IRHeader ")
            || (has(text, "IR-p") && text.lines().any(|line| region::title(line.trim_ascii()).is_some()))
    },
    split,
    pieces: Some(Pieces { progress, carry_over: |_, _| {} }),
    lower,
    legible: str::to_owned,
    lower_without_text: None,
    spell_move: |_, _| None,
};

fn progress(unit: &Unit) -> Progress {
    let is_whole = |span: &Span| {
        let mut later_lines = span.source.text[span.bytes.end..].lines().map(str::trim_ascii);
        later_lines.find(|line| !line.is_empty()).is_some_and(|line| line.ends_with(END))
    };
    let names_values = |span: &Span| Region::read(span).is_ok_and(|region| region.era() == Era::Named);
    let has_all = unit.spans.len() == 2 || names_values(&unit.spans[0]);
    if has_all && unit.spans.iter().all(is_whole) { Progress::Whole } else { Progress::Open }
}

struct Facts {
    era: Era,
    is_cut: bool,
}

fn split(files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let (mut dumps, mut units) = (Vec::new(), Vec::new());
    for file in files {
        for span in regions(file, errors) {
            match Region::read(&span) {
                Ok(region) => {
                    let extra = Facts { era: region.era(), is_cut: region.cut.is_some() };
                    let is_after = extra.era != Era::Unallocated || (region.is_titled_post && extra.is_cut);
                    dumps.push(Dump { name: region.name(), span: span.clone(), is_after, extra });
                }
                Err(error) => errors.push(error),
            }
        }
    }
    // Where operands name their values, the listing before allocation has other numbers, and is of no use.
    let needed = |(before, after): pairing::Pair| {
        let is_named = after.is_some_and(|after| dumps[after].extra.era == Era::Named);
        before.filter(|&before| !is_named || dumps[before].extra.is_cut)
    };
    let unit = |pair: pairing::Pair| {
        let listings = needed(pair).into_iter().chain(pair.1).map(|index| &dumps[index]).collect_vec();
        Unit::new(&listings[0].name, &FORMAT, listings.iter().map(|dump| dump.span.clone()).collect())
    };
    let pairs = pairing::pair(&dumps, |pair| unit(pair).lower().ok());
    let afters = pairs.iter().filter_map(|&(before, after)| before.zip(after)).into_group_map();
    let unpaired = pairs
        .iter()
        .filter_map(|&(before, after)| before.filter(|_| after.is_none()))
        .map(|lone| &dumps[lone].name)
        .counts();
    let allocated = dumps.iter().filter(|dump| dump.is_after).into_group_map_by(|dump| &dump.name);
    for &pair in &pairs {
        let unit = unit(pair);
        let (name, span) = (&unit.name, &unit.spans[unit.spans.len() - 1]);
        // Two processes have each printed an IR-pre for this address, and then each an IR-post.
        let rivals = needed(pair).and_then(|before| afters.get(&before)).filter(|_| unpaired.contains_key(name));
        if rivals.is_some_and(|rivals| !rivals.iter().map(|&rival| dumps[rival].span.text()).all_equal()) {
            errors.push(cut::mixed(span, span.first_line, [name.clone()]));
            continue;
        }
        // An IR-post above it in its file is from an earlier compile of that address.
        let may_follow = |after: &&Dump<Facts>| {
            after.span.first_line >= span.first_line || after.span.first_line.file != span.first_line.file
        };
        let is_missed =
            !allocated.is_empty() && !allocated.get(name).is_some_and(|afters| afters.iter().rev().any(may_follow));
        let hint = is_missed.then(|| "the dump is cut off before this region's IR-post".into());
        units.push(Unit { hint, ..unit });
    }
    units
}

/// A region runs from its title, or its header if it has none, to its last node.
fn regions(file: &Span, errors: &mut Vec<InputError>) -> Vec<Span> {
    let (mut regions, mut mixing) = (Vec::<Span>::new(), Mixing::default());
    let (mut is_open, mut wants_header, mut follows_error) = (false, false, false);
    for (line, bytes, text) in file.line_spans() {
        let (is_title, is_header) = (region::title(text).is_some(), region::header(text).is_some());
        if is_title || (is_header && !wants_header) {
            if is_open {
                mixing.interrupt(regions.len() - 1);
            } else if !is_title && !follows_error {
                mixing.stray_end(line, regions.len() + 1);
            }
            regions.push(file.slice(line, bytes));
            (is_open, wants_header) = (true, !is_header);
        } else if text.ends_with(END) || text.ends_with("Errors:") {
            if (!is_open || wants_header) && text.ends_with(END) {
                mixing.stray_end(line, regions.len());
            }
            (is_open, wants_header) = (false, false);
        } else if let Some(open) = regions.last_mut().filter(|_| is_open) {
            if is_header || region::is_node(text) {
                (open.bytes.end, wants_header) = (bytes.end, false);
            }
        } else if region::is_block_boundary(text) {
            mixing.stray(line, regions.len());
        }
        // The validator's log has this in place of a title.
        follows_error = text.ends_with("Validation Error");
    }
    let in_title = cut::open_line(file).filter(|(_, text)| text.starts_with("IR-p") && region::title(text).is_none());
    errors
        .extend(in_title.map(|(line, _)| cut::error(file, line)).or_else(|| cut::inside_marker(file, &["IR-p", END])));
    mixing.settle(file, &mut regions, Region::name_of, errors);
    regions
}

fn lower(unit: &Unit) -> Result<Function, InputError> {
    let regions: Vec<_> = unit.spans.iter().map(Region::read).collect::<Result<_, _>>()?;
    let last = &regions[regions.len() - 1];
    let (kept, original) = (&last.blocks, &regions[0].blocks);
    let lacks_blocks =
        kept.len() < original.len() && kept.iter().zip(original).all(|(kept, original)| kept.id == original.id);
    let end = || cut::last_line(&unit.spans[regions.len() - 1]).0;
    if let Some(line) = regions.iter().find_map(|region| region.cut).or_else(|| lacks_blocks.then(end)) {
        return Ok(cut::truncated(unit, line, "the listing is cut off before the end of its last block"));
    }
    let before = regions.first().filter(|_| regions.len() > 1);
    let early = before.map(verify::check).unwrap_or_default();
    let (early_is_sound, late) = (early.is_empty(), verify::check(last));
    let mut function = match (before, last.era()) {
        (_, Era::Named) if late.is_empty() => named::lower(last),
        (Some(before), _) if early_is_sound && late.is_empty() => paired::lower(before, last),
        (Some(before), _) if !early_is_sound => insts::listing(before),
        _ => insts::listing(last),
    };
    match (before, last.era()) {
        (Some(_), _) if !early_is_sound => function.findings.extend(early),
        (Some(_), _) => {
            function
                .findings
                .extend(late.into_iter().map(|finding| Finding { rule: finding.rule.clone().in_output(), ..finding }));
        }
        (None, Era::Bare) => {
            let message = "IR-post alone names no values, so only that registers and slots are written before they are read was checked";
            let help = format!("dump IR-pre too, with `{COMMAND}`");
            function.findings.push(Finding::new(rule::MISSING_LISTING, last.line, message).with_help(help));
            function.findings.extend(late.into_iter().chain(verify::unwritten_reads(last)));
        }
        (None, _) => function.findings.extend(late),
    }
    if early_is_sound && last.era() != Era::Unallocated {
        let sites: FxHashMap<_, _> = function.insts().map(|(site, inst)| (inst.line, site)).collect();
        for (line, rule, message) in machine::check(before, last) {
            function.findings.push(Finding { site: sites.get(&line).copied(), ..Finding::new(rule, line, message) });
        }
    }
    if let Some(hint) = &unit.hint {
        function.findings.push(cut::finding(end(), hint));
    } else if function.stage == Stage::Unallocated {
        function.notes.push(format!("this listing has no allocation; `{COMMAND}` prints one"));
    } else {
        function.unchecked.push("the flags, and the emitter's scratch registers: the dump does not show them".into());
    }
    Ok(function)
}
