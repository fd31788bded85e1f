//! GCC's RTL dumps from IRA and LRA. See `docs/gcc.md`.

mod alone;
mod asm;
mod bases;
mod callees;
mod calls;
mod constants;
mod flow;
mod frame;
mod guess;
mod invariant;
mod known;
mod listing;
mod lower;
mod mode;
mod names;
mod paired;
mod prepare;
mod product;
mod proof;
mod render;
mod rows;
mod rtl;
mod split;
mod step;
mod storage;
mod target;
mod terms;
mod translate;
mod unify;

pub(crate) use callees::Callees;
pub use split::FLAGS;

use crate::{Format, InputError, Unit, cut};
use bases::Bases;
use flow::Flow;
use itertools::Itertools;
use listing::{Listing, Trouble};
use regscope_core::ir::{Function, Line};
use regscope_core::{Finding, Rule, rule};
use split::Section;
use target::Target;

pub(crate) static FORMAT: Format = Format {
    name: "gcc",
    title: "GCC RTL dump",
    targets: target::NAMES,
    recognises: split::recognises,
    split: |files, errors| split::split(&FORMAT, files, errors),
    pieces: None,
    lower: |unit| lower(unit, true),
    lower_without_text: Some(|unit| lower(unit, false)),
    legible: str::to_owned,
    spell_move: |_, _| None,
};

const UNCHECKED: [&str; 4] = [
    "constraints and register classes, but for an asm's: the dump does not show them",
    "callee-saved, fixed and global registers, and the x87 stack: the code for them comes later",
    "memory that a note says a pseudo stands for: it is taken to stay as it is",
    "a second return from setjmp: the dump has no edge for it",
];

/// An instruction takes several lines. Gives all of the one that starts the text, as one.
pub(crate) fn whole_instruction(text: &str) -> Option<String> {
    listing::element(text.trim_ascii_start())?;
    Some(text[..rtl::parse(text)?.1].split_ascii_whitespace().join(" "))
}

fn unjudged(unit: &Unit, rule: Rule, line: Line, message: &str, help: Option<String>) -> Function {
    let mut function = cut::truncated(unit, line, "");
    function.findings[0] =
        Finding { site: function.findings[0].site, help, ..Finding::new(rule, line, message.to_owned()) };
    function
}

/// On a big-endian target the low part of a word is not at offset 0.
fn is_big_endian(before: &Listing) -> bool {
    let mut is_big = false;
    for insn in &before.insns {
        insn.pattern().walk(&mut |rtx| {
            let is_of_word = rtx.code == "subreg" && rtx.operands.iter().all(|inner| matches!(inner.mode, "DI" | "SI"));
            is_big |=
                is_of_word && matches!((rtx.mode, rtx.word(0)), ("SI", "4") | ("HI", "6" | "2") | ("QI", "7" | "3"));
        });
    }
    is_big
}

/// The same registers serve the target's other width and byte order, which the tables are not for.
fn is_other_variant(before: &Listing, target: &Target) -> bool {
    let mut has_narrow_pointer = false;
    for insn in &before.insns {
        insn.pattern().walk(&mut |rtx| {
            let is_base = rtx.code == "reg"
                && rtx.words.len() > 1
                && [target.stack_pointer, target.frame_pointer, target.argument_pointer].map(Some).contains(&rtx.id());
            has_narrow_pointer |= (is_base || rtx.code == "symbol_ref") && rtx.mode == "SI";
        });
    }
    match target.name {
        "x86-64" | "i686" | "arm" => false,
        "aarch64" => is_big_endian(before),
        _ => has_narrow_pointer,
    }
}

fn lower(unit: &Unit, with_text: bool) -> Result<Function, InputError> {
    let sections = Section::of_spans(&unit.spans);
    let mut listings = Vec::new();
    for section in &sections {
        match section.listing.as_ref().map_or(Err(Trouble::Cut(section.heading.first_line)), Listing::read) {
            Ok(listing) => listings.push(listing),
            Err(Trouble::Cut(line)) => {
                return Ok(cut::truncated(unit, line, "the dump is cut off before the end of this function's listing"));
            }
            Err(Trouble::Unreadable(line)) => {
                return Err(unit.error(line, "this is not an instruction as GCC prints it"));
            }
        }
    }
    if let Some((line, message)) = names::first_misnamed(&listings) {
        return Err(unit.error(line, message));
    }
    let last = &sections[sections.len() - 1];
    let line = last.heading.first_line;
    let Ok(listings) = <[Listing; 2]>::try_from(listings) else {
        let (has, lacks) = if last.table.is_some() { (".reload", ".ira") } else { (".ira", ".reload") };
        let help = format!("run `gcc {FLAGS} …`, and open both files");
        return Ok(unjudged(
            unit,
            rule::MISSING_LISTING,
            line,
            &format!("the function is in a {has} dump, and in no {lacks} dump"),
            Some(help),
        ));
    };
    let unknown = |line, message| Ok(unjudged(unit, rule::NOT_UNDERSTOOD, line, message, None));
    let detected = || {
        Target::detect(listings[0].summary, is_big_endian(&listings[0]))
            .filter(|it| !is_other_variant(&listings[0], it))
    };
    let Some(target) = unit.target.as_deref().and_then(Target::named).or_else(detected) else {
        return unknown(line, &format!("its target is none of {}", target::NAMES.join(", ")));
    };
    let Some(bases) = last.table.as_ref().and_then(|table| Bases::read(table, target)) else {
        return unknown(line, "the dump has no table of LRA's that says where the frame is");
    };
    let flows = match (Flow::of(&listings[0]), Flow::of(&listings[1])) {
        (Ok(before), Ok(after)) => [before, after],
        (Err(line), _) | (_, Err(line)) => {
            return unknown(line, "this block leads to a block or a label that is not listed");
        }
    };
    let empty = Function {
        name: unit.name.clone(),
        line,
        target: Some(target.name.into()),
        scope: Some("compared the dump after IRA with the one after LRA; no other pass is validated".into()),
        unchecked: UNCHECKED.map(Into::into).into(),
        ..Function::default()
    };
    Ok(proof::lower(
        &prepare::Pair { listings: &listings, flows: &flows, target, bases: &bases, callees: &unit.callees },
        &empty,
        with_text,
    ))
}
