//! V8's instruction sequences, from `--trace-turbo` JSON or the `--trace-turbo-graph` text. See `docs/v8.md`.

mod constraints;
mod headings;
mod json;
mod lower;
mod reserved;
mod sequence;
mod slots;
mod target;
mod unlower;

use crate::{Format, InputError, Pieces, Progress, Source, Span, Unit, cut};
use headings::{AFTER, BEFORE, BEGIN, CUT, FINISHED, RULER, SELECTION, SHOWS_REFERENCES, SHOWS_TEMPS, section};
use regscope_core::text::has;
use sequence::THREADS_HELP;
use std::sync::Arc;

/// A file may hold many objects of JSON. With this many that are broken, the rest are not looked for.
const MAX_ERRORS: usize = 100;

pub(crate) static FORMAT: Format = Format {
    name: "v8",
    title: "V8 trace",
    targets: &[],
    recognises: |text| json::start(text, 0).is_some() || has(text, "----- Instruction sequence ") || has(text, BEGIN),
    split,
    pieces: Some(Pieces { progress, carry_over: |_, _| {} }),
    lower: lower::lower,
    legible: str::to_owned,
    lower_without_text: None,
    spell_move: |_, _| None,
};

fn progress(unit: &Unit) -> Progress {
    match section(unit, AFTER) {
        _ if unit.rewritten_from.is_some() => Progress::Indivisible,
        Some(after) if after.bytes.end < after.source.text.len() => Progress::Whole,
        _ => Progress::Open,
    }
}

fn split(files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut units = Vec::new();
    for file in files {
        if [BEGIN, SELECTION, BEFORE, AFTER].iter().any(|marker| file.text().contains(marker)) {
            units.extend(compilations(file, errors));
        }
        let (mut offset, earlier_errors) = (0, errors.len());
        while errors.len() - earlier_errors < MAX_ERRORS
            && let Some(start) = json::start(file.text(), offset)
        {
            let (rewritten, end) = json::as_text(file, start);
            offset = end;
            match rewritten {
                Ok((text, line)) => {
                    let source = Arc::new(Source { name: file.source.name.clone(), text });
                    let found = compilations(&Span::whole(&source, file.first_line.file as usize), errors);
                    units.extend(found.into_iter().map(|unit| Unit { rewritten_from: Some(line), ..unit }));
                }
                Err(error) => errors.push(error),
            }
        }
    }
    units
}

/// What the lines in hand belong to.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    /// A section that the check does not need.
    Skipped,
    /// A sequence, which has this many blocks still to end if that is known.
    Sequence(Option<usize>),
}

/// Each has the line that names it, and then its sequences.
fn compilations(file: &Span, errors: &mut Vec<InputError>) -> Vec<Unit> {
    let (mut units, mut within, mut is_finished, mut stray) = (Vec::<Unit>::new(), Within::Nothing, true, None);
    let is_block_end = |text: &str| text.starts_with("successors:");
    for (line, bytes, text) in file.line_spans() {
        let span = || file.slice(line, bytes.clone());
        if let Some((_, title)) = text.split_once(BEGIN) {
            let (name, compiler) = title.rsplit_once("using ").unwrap_or((title, ""));
            let name = name.trim_ascii();
            units.push(Unit::new(if name.is_empty() { "(anonymous)" } else { name }, &FORMAT, vec![span()]));
            (within, is_finished) = (Within::Nothing, matches!(compiler, "Maglev" | "Liftoff"));
        } else if let Some(heading) = [SELECTION, BEFORE, AFTER].into_iter().find(|heading| text.ends_with(heading)) {
            if units.last().is_none_or(|unit| section(unit, AFTER).or(section(unit, heading)).is_some()) {
                units.push(Unit::new("(unnamed)", &FORMAT, Vec::new()));
            }
            let unit = units.last_mut().expect("there is one now");
            let input = section(unit, SELECTION).or(section(unit, BEFORE));
            let blocks = input.map(|input| input.lines().filter(|(_, text)| is_block_end(text)).count());
            // Selection shows all that the next phase does, and more plainly.
            within = if heading == BEFORE && input.is_some() { Within::Skipped } else { Within::Sequence(blocks) };
            if within != Within::Skipped {
                unit.spans.push(span());
            }
        } else if text.starts_with("-----") || text.contains(FINISHED) {
            is_finished |= text.contains(FINISHED);
            within = if text.ends_with(" -----") { Within::Skipped } else { Within::Nothing };
        } else if let Some(last) = units.last_mut().and_then(|unit| unit.spans.last_mut())
            && last.bytes.end == bytes.start
            && (matches!(within, Within::Sequence(_)) || [SHOWS_TEMPS, SHOWS_REFERENCES, CUT].contains(&text))
        {
            last.bytes.end = bytes.end;
            within = match within {
                Within::Sequence(Some(1)) if is_block_end(text) => Within::Nothing,
                Within::Sequence(Some(left @ 2..)) if is_block_end(text) => Within::Sequence(Some(left - 1)),
                _ => within,
            };
        } else if within == Within::Nothing && text.contains(": gap (") {
            stray.get_or_insert(line);
        }
    }
    if let Some(line) = stray {
        errors.push(file.error(line, "this instruction is in no sequence").with_help(THREADS_HELP));
    }
    // A compilation may be given up before it has any code, but the last one may have been cut there.
    let has_code = |unit: &Unit| [SELECTION, BEFORE, AFTER].iter().any(|heading| section(unit, heading).is_some());
    let last = units.pop().filter(|last| has_code(last) || !is_finished);
    units.retain(has_code);
    if is_finished
        || last.as_ref().is_none_or(|last| section(last, AFTER).is_some() && !matches!(within, Within::Sequence(_)))
    {
        let (line, text) = cut::last_line(file);
        errors.extend(if text == RULER {
            Some(cut::error(file, line))
        } else {
            cut::inside_marker(file, &[RULER, BEGIN, FINISHED])
        });
    }
    units.extend(last);
    units
}
