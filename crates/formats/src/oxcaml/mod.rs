//! OxCaml's `before.dot`, `after.dot` and `annot.dot`. `docs/oxcaml.md` describes them.

mod class;
mod dot;
mod instruction;
mod lower;
mod machine;
mod operand;
mod operation;
mod outline;
mod storage;
mod target;

use crate::{Format, InputError, Span, Unit};
use dot::{COMMAND, Graph, Kind};
use itertools::Itertools;
use regscope_core::text::has;
use regscope_core::text::pairing::{self, Dump};

pub(crate) static FORMAT: Format = Format {
    name: "oxcaml",
    title: "OxCaml .dot",
    targets: target::NAMES,
    recognises,
    split,
    pieces: None,
    lower: lower::lower,
    lower_without_text: None,
    spell_move: |_, _| None,
    legible: instruction::tidy,
};

fn recognises(text: &str) -> bool {
    // A graph may be cut before its first node.
    let is_ours = |name: &str| name.starts_with("caml") || text.contains(dot::NODE);
    (has(text, "strict digraph ") || has(text, "cfg for caml"))
        && text.lines().any(|line| dot::graph_name(line).is_some_and(is_ours) || is_cfg_listing(line))
}

/// What `-dcfg` prints, which looks like what we need and is not.
fn is_cfg_listing(line: &str) -> bool {
    line.starts_with("cfg for caml")
}

fn split(files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let (mut dumps, mut annotated, mut cut) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let spans = dot::graphs(file, errors);
        if let Some((line, _)) = file.lines().find(|(_, text)| spans.is_empty() && is_cfg_listing(text)) {
            let error = file.error(line, "this is the output of -dcfg, which does not show the allocator's input");
            errors.push(error.with_help(format!("run `{COMMAND} FILE.ml`, and open annot.dot")));
        }
        for span in spans {
            if !dot::is_closed(&span) {
                cut.push(Unit::new(dot::name(&span), &FORMAT, vec![span.clone()]));
                continue;
            }
            match Graph::parse(&span) {
                Ok(graph) => {
                    let dump = Dump {
                        name: graph.name.into(),
                        is_after: graph.kind != Kind::Before,
                        extra: graph.fingerprint(),
                        span: span.clone(),
                    };
                    if graph.kind == Kind::Annotated { annotated.push(dump) } else { dumps.push(dump) }
                }
                Err(error) => errors.push(error),
            }
        }
    }
    let pairs = pairing::pair(&dumps, |pair| FORMAT.lower_alone(&pairing::spans(&dumps, pair)));
    let hint = pairing::mismatch_hint(&dumps, &pairs);
    // A pair shows all that the annot.dot of the same run does, and an annot.dot all that a lone after.dot does.
    let paired = pairs.iter().filter_map(|&(before, after)| before.and(after)).map(|after| dumps[after].extra).counts();
    let covered = annotated.iter().map(|dump| dump.extra).counts();
    let mut units = Vec::new();
    for &(before, after) in &pairs {
        if before.is_none() && after.is_some_and(|after| covered.contains_key(&dumps[after].extra)) {
            continue;
        }
        let listings = before.iter().chain(&after).map(|&index| &dumps[index]).collect_vec();
        let unit = Unit::new(&listings[0].name, &FORMAT, listings.iter().map(|dump| dump.span.clone()).collect());
        let is_alone = listings.len() == 1;
        // The other graph of a function that is cut has nothing to add.
        if is_alone && cut.iter().any(|cut: &Unit| cut.name == unit.name) {
            continue;
        }
        let is_missed =
            || dumps.iter().any(|dump| dump.is_after) && annotated.iter().all(|dump| dump.name != unit.name);
        let hint = match after {
            Some(_) if hint.is_none() && !paired.is_empty() => {
                Some("other functions have both, so the file of code before allocation may be cut off".into())
            }
            Some(_) => hint.clone(),
            None => is_missed().then(|| "the code after allocation is cut off before this function".into()),
        };
        units.push(Unit { hint, ..unit });
    }
    let alone = annotated.into_iter().filter(|dump| !paired.contains_key(&dump.extra));
    units.extend(alone.map(|dump| Unit::new(&dump.name, &FORMAT, vec![dump.span])));
    units.extend(cut);
    units
}
