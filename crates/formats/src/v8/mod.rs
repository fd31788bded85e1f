//! V8's instruction sequences, from `--trace-turbo` JSON or the `--trace-turbo-graph` text. See `docs/v8.md`.

mod constraints;
mod json;
mod lower;
mod sequence;
mod slots;
mod unlower;

use crate::{Format, InputError, Part, Source, Unit};
use std::sync::Arc;

const BEGIN: &str = "Begin compiling method ";
const SELECTION: &str = "----- Instruction sequence after instruction selection -----";
const BEFORE: &str = "----- Instruction sequence before register allocation -----";
const AFTER: &str = "----- Instruction sequence after register allocation -----";
/// Lines that text made from JSON has after its first.
const SHOWS_TEMPS: &str = "Shows temps and calls";
const SHOWS_REFERENCES: &str = "Shows safepoints";

pub(crate) static FORMAT: Format = Format {
    name: "v8",
    title: "V8 trace",
    targets: &[],
    recognises: |text| json::start(text).is_some() || text.contains("----- Instruction sequence "),
    split,
    lower: lower::lower,
    legible: str::to_owned,
    spell_move: |_, _| None,
};

fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut units = Vec::new();
    for file in files {
        match json::start(file.text()).filter(|_| !file.text().contains(AFTER)).map(|start| json::as_text(file, start))
        {
            None => units.extend(compilations(file)),
            Some(Err(error)) => errors.push(error),
            Some(Ok((text, line))) => {
                let source = Arc::new(Source { name: file.source.name.clone(), text });
                let own = compilations(&Part::whole(&source, file.first_line.file as usize));
                units.extend(own.into_iter().map(|unit| Unit { rewritten_from: Some(line), ..unit }));
            }
        }
    }
    units
}

/// Each has the line that names it, and then its sequences.
fn compilations(file: &Part) -> Vec<Unit> {
    let (mut units, mut is_open) = (Vec::<Unit>::new(), false);
    let has =
        |unit: &Unit, heading: &str| unit.parts.iter().any(|part| part.text().trim_ascii_start().starts_with(heading));
    for (line, bytes, text) in file.line_spans() {
        let part = || file.slice(line, bytes.clone());
        if let Some(title) = text.strip_prefix(BEGIN) {
            let name = title.rsplit_once("using ").map_or(title, |(name, _)| name).trim_ascii();
            units.push(Unit::new(if name.is_empty() { "(anonymous)" } else { name }, &FORMAT, vec![part()]));
            is_open = false;
        } else if [SELECTION, BEFORE, AFTER].contains(&text) {
            if units.last().is_none_or(|unit| has(unit, AFTER) || has(unit, text)) {
                units.push(Unit::new("(unnamed)", &FORMAT, Vec::new()));
            }
            let unit = units.last_mut().expect("there is one now");
            // Selection shows all that the next phase does, and more plainly.
            is_open = text != BEFORE || !has(unit, SELECTION);
            unit.parts.extend(is_open.then(part));
        } else if text.starts_with("-----") || text.starts_with("Finished compiling") {
            is_open = false;
        } else if let Some(last) =
            units.last_mut().and_then(|unit| unit.parts.last_mut()).filter(|last| last.bytes.end == bytes.start)
            && (is_open || [SHOWS_TEMPS, SHOWS_REFERENCES].contains(&text))
        {
            last.bytes.end = bytes.end;
        }
    }
    // A compilation may be given up before it has any code.
    units.retain(|unit| [SELECTION, BEFORE, AFTER].iter().any(|heading| has(unit, heading)));
    units
}
