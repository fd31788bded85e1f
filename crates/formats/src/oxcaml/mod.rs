//! OxCaml's `before.dot`, `after.dot` and `annot.dot`. `docs/oxcaml.md` describes them.

mod dot;
mod instruction;
mod lower;
mod machine;
mod operand;
mod operation;
mod outline;
mod storage;
mod target;

use crate::halves::{self, Half};
use crate::{Format, InputError, Part, Unit};
use dot::{Graph, Kind};
use itertools::Itertools;

const COMMAND: &str = "ocamlopt -c -color never -regalloc-param VALIDATOR_DEBUG:on";

pub(crate) static FORMAT: Format = Format {
    name: "oxcaml",
    title: "OxCaml .dot",
    targets: target::NAMES,
    recognises,
    split,
    lower: lower::lower,
    spell_move: |_, _| None,
    legible: instruction::tidy,
};

fn recognises(text: &str) -> bool {
    // A graph may be cut before its first node.
    let is_ours = |name: &str| name.starts_with("caml") || text.contains(dot::NODE);
    text.lines().any(|line| dot::graph_name(line).is_some_and(is_ours) || is_cfg_listing(line))
}

/// What `-dcfg` prints, which looks like what we need and is not.
fn is_cfg_listing(line: &str) -> bool {
    line.starts_with("cfg for caml")
}

fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let (mut halves, mut annotated, mut cut) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let parts = dot::graphs(file, errors);
        if let Some((line, _)) = file.lines().find(|(_, text)| parts.is_empty() && is_cfg_listing(text)) {
            let error = file.error(line, "this is the output of -dcfg, which does not show the allocator's input");
            errors.push(error.with_help(format!("run `{COMMAND} FILE.ml`, and open annot.dot")));
        }
        for part in parts {
            if !dot::is_closed(&part) {
                cut.push(Unit::new(dot::name(&part), &FORMAT, vec![part.clone()]));
                continue;
            }
            match Graph::parse(&part) {
                Ok(graph) => {
                    let half = Half {
                        name: graph.name.into(),
                        is_after: graph.kind != Kind::Before,
                        extra: graph.fingerprint(),
                        part: part.clone(),
                    };
                    if graph.kind == Kind::Annotated { annotated.push(half) } else { halves.push(half) }
                }
                Err(error) => errors.push(error),
            }
        }
    }
    let pairs = halves::pair(&halves, |pair| halves::read_alone(&halves, pair, &FORMAT));
    let hint = halves::mismatch_hint(&halves, &pairs);
    // A pair shows all that the annot.dot of the same run does, and an annot.dot all that a lone after.dot does.
    let paired =
        pairs.iter().filter_map(|&(before, after)| before.and(after)).map(|after| halves[after].extra).counts();
    let covered = annotated.iter().map(|half| half.extra).counts();
    let mut units = Vec::new();
    for &(before, after) in &pairs {
        if before.is_none() && after.is_some_and(|after| covered.contains_key(&halves[after].extra)) {
            continue;
        }
        let listings = before.iter().chain(&after).map(|&index| &halves[index]).collect_vec();
        let unit = Unit::new(&listings[0].name, &FORMAT, listings.iter().map(|half| half.part.clone()).collect());
        let is_alone = listings.len() == 1;
        // The other graph of a function that is cut has nothing to add.
        if is_alone && cut.iter().any(|cut: &Unit| cut.name == unit.name) {
            continue;
        }
        let is_missed =
            || halves.iter().any(|half| half.is_after) && annotated.iter().all(|half| half.name != unit.name);
        let hint = match after {
            Some(_) if hint.is_none() && !paired.is_empty() => {
                Some("other functions have both, so the file of code before allocation may be cut off".into())
            }
            Some(_) => hint.clone(),
            None => is_missed().then(|| "the code after allocation is cut off before this function".into()),
        };
        units.push(Unit { hint, ..unit });
    }
    let alone = annotated.into_iter().filter(|half| !paired.contains_key(&half.extra));
    units.extend(alone.map(|half| Unit::new(&half.name, &FORMAT, vec![half.part])));
    units.extend(cut);
    units
}
