//! The `.ra` format, which can say everything that the model can. `docs/ra-format.md` describes it.

mod before;
mod cut;
mod error;
mod listing;
mod lower;
mod parse;
mod plain_text;
mod print;
mod raw;
mod scope;
pub mod sketch;
mod syntax;
mod tokens;

pub use print::print;
pub use tokens::quote;

use crate::{Format, InputError, Span, Unit};
use error::Error;
use parse::parse;
use regscope_core::ir::Function;
use regscope_core::text::pairing::{self, Dump};
use syntax::Heading;

pub(crate) static FORMAT: Format = Format {
    name: "ra",
    title: ".ra text",
    targets: &[],
    recognises,
    split,
    pieces: None,
    lower: lower_unit,
    lower_without_text: None,
    spell_move: print::spell_move,
    legible: str::to_owned,
};

fn recognises(text: &str) -> bool {
    text.lines().any(|line| syntax::heading(line).is_some())
}

fn split(files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut dumps: Vec<Dump<Vec<Span>>> = Vec::new();
    for file in files {
        let mut declarations: Vec<Span> = Vec::new();
        // What the lines since the last heading belong to.
        let mut open = None;
        for (line, bytes, text) in file.line_spans() {
            let span = file.slice(line, bytes.clone());
            match (syntax::heading(text), &open) {
                (Some(Heading::Declaration), Some(Heading::Declaration)) | (None, Some(Heading::Declaration)) => {
                    declarations.last_mut().expect("a declaration opened this run").bytes.end = bytes.end;
                }
                (None, Some(_)) => dumps.last_mut().expect("a listing opened this run").span.bytes.end = bytes.end,
                (Some(Heading::Declaration), _) => {
                    declarations.push(span);
                    open = Some(Heading::Declaration);
                }
                (Some(Heading::Listing { name, is_after }), _) => {
                    dumps.push(Dump { name: name.clone(), span, is_after, extra: declarations.clone() });
                    open = Some(Heading::Listing { name, is_after });
                }
                (None, None) if text.is_empty() || text.starts_with('#') => {}
                (None, None) => {
                    let error = file.error(line, "this line is outside any function");
                    errors.push(error.with_help("delete it, or make it a comment with `#`"));
                    declarations.clear();
                    break;
                }
            }
        }
    }
    let unit = |(before, after): pairing::Pair| {
        let listings = || before.iter().chain(&after).map(|&index| &dumps[index]);
        let last = listings().next_back().expect("a pair has a listing");
        let spans = last.extra.iter().cloned().chain(listings().map(|dump| dump.span.clone()));
        Unit::new(&last.name, &FORMAT, spans.collect())
    };
    pairing::pair(&dumps, |pair| unit(pair).lower().ok()).into_iter().map(unit).collect()
}

fn lower_unit(unit: &Unit) -> Result<Function, InputError> {
    let ends: Vec<_> = unit.spans.iter().filter_map(cut::End::of).collect();
    parse(unit).and_then(|file| lower::lower(&file, &ends)).map_err(|Error(line, message)| {
        let error = unit.error(line, message);
        let is_cut = ends.iter().any(|end| end.line == line && !end.has_line_end);
        if is_cut { error.with_help(cut::HELP) } else { error }
    })
}
