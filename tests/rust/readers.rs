//! A reader that drops an operand would hide a bug. So each location in real dumps is changed, and each move dropped,
//! and every such edit must be rejected, or reach the solver, or have a reason to be ignored.

use crate::corpus::functions;
use fastrand::Rng;
use regscope_core::model::{Effect, Function, Row, SpaceKind};
use regscope_formats::{FORMATS, Unit};
use regscope_view::Draft;
use regscope_view::data::{Operand, SourceLine};
use std::collections::{BTreeMap, BTreeSet};

const MAX_ROWS: usize = 150;

/// The names of locations, each with its kind and size, so that an edit is as likely as can be to pass.
type Names = BTreeMap<String, (bool, u32)>;

fn locations(function: &Function) -> Names {
    let places = function.spaces.iter().map(|(_, space)| space).filter(|space| space.kind != SpaceKind::Value);
    let names = places.flat_map(|space| {
        let is_register = space.kind == SpaceKind::Register;
        let whole = space.spelling.as_ref().unwrap_or(&space.name);
        space
            .parts
            .iter()
            .map(|(_, len, name)| (name, *len))
            .chain([(whole, space.size)])
            .map(move |(name, size)| (name.to_string(), (is_register, size)))
    });
    names.collect()
}

/// What the code does, in names, which an edit does not renumber.
fn meaning(function: &Function) -> Vec<String> {
    let effect = |effect: &Effect| {
        let runs = effect.operands().into_iter().chain(effect.targets());
        runs.map(|run| format!("{}+{}:{}", function.spaces[run.space].name, run.start, run.len)).collect::<String>()
    };
    function.all_effects().map(effect).collect()
}

/// Why an operand of this row has no bearing on value flow.
fn excuse(format: &str, row: &Row, (before, after): &(String, String)) -> Option<&'static str> {
    let operand = before.rsplit(", ").next().unwrap();
    Some(match (format, &*row.operation) {
        ("llvm", _) if before.contains(" :: ") => "in a memory operand, which only describes the access",
        ("llvm", _) if operand.contains("implicit") => "an implicit operand, which the listing before allocation gives",
        ("llvm", "KILL" | "IMPLICIT_DEF") => "in an instruction that makes no code",
        ("llvm", _) if operand.contains(" undef ") || operand.starts_with("undef ") => "an undef input",
        ("oxcaml", _) if after.starts_with(" holds the value of") => "a note for the debugger",
        ("v8", "move")
            if after.split_once(']').is_some_and(|(_, rest)| rest.starts_with([';', ')']))
                && !before.trim_end_matches(|c| c != '=' && c != ';' && c != '(').ends_with('=') =>
        {
            "a move of a place to itself"
        }
        ("fex", "FillRegister") if before.contains("= ") => "the register that a filled value once had",
        ("php-ir", "PHI") if before.contains("= ") => "an input of a PHI, whose code is the DESSA lines",
        ("php-ir", _) if row.remark.is_some() => "in a shared fused node, whose registers the live ranges give",
        _ => return None,
    })
}

/// Where it starts in its line, the old text and the new.
type Change<'a> = (usize, &'a str, &'a str);

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    text.match_indices(name)
        .filter(|&(at, _)| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word))
}

/// Drops a move, or gives an operand another location.
fn relocations<'a>(row: &Row, text: &'a str, names: &'a Names, random: &mut Rng) -> Vec<Change<'a>> {
    let mut changes = Vec::from_iter(row.before.is_none().then(|| (0, text.trim_end(), "")));
    for (name, kind) in names {
        let others: Vec<_> = names.iter().filter(|(other, own)| *other != name && *own == kind).collect();
        changes
            .extend(mentions(text, name).filter_map(|(at, old)| Some((at, old, random.choice(&others)?.0.as_str()))));
    }
    changes
}

/// Deletes an operand's location or any one word of a move, or lets another program's output run into the line.
fn erasures<'a>(row: &Row, text: &'a str, names: &'a Names, _: &mut Rng) -> Vec<Change<'a>> {
    let words = text
        .split(|c| !is_word(c))
        .chain(text.split([' ', ',', '\n']))
        .filter(|word| !word.is_empty() && row.before.is_none());
    let gone: BTreeSet<_> =
        names.keys().map(String::as_str).chain(words).flat_map(|word| mentions(text, word)).collect();
    gone.into_iter().map(|(at, old)| (at, old, "")).chain([(0, "", "50% done")]).collect()
}

type Changes = for<'a> fn(&Row, &'a str, &'a Names, &mut Rng) -> Vec<Change<'a>>;

/// Each edit, with its row and the text of the line up to its end and after that.
fn edits<'a>(
    unit: &Unit,
    function: &'a Function,
    changes: Changes,
    random: &mut Rng,
) -> Vec<(&'a Row, (String, String), Draft)> {
    let (draft, names, mut edits) = (Draft::of(unit), locations(function), Vec::new());
    for (_, row) in function.rows().filter(|(_, row)| row.after.is_some()) {
        let earlier: BTreeSet<_> =
            unit.parts.iter().map(|part| part.first_line.file).filter(|&file| file < row.line.file).collect();
        let line = SourceLine { file: earlier.len(), number: row.line.number };
        let text = draft.line(line).unwrap();
        for (start, old, new) in changes(row, text, &names, random) {
            let mut edited = draft.clone();
            edited.relocate(&Operand { line, start, name: old.into() }, new);
            let (before, after) = text.split_at(start + old.len());
            edits.push((row, (before.into(), after.into()), edited));
        }
    }
    edits
}

/// `excuse` is told whether an edit that stays valid has reached the solver.
fn assert_none_overlooked(changes: Changes, excuse: fn(&str, &Row, &(String, String), bool) -> Option<&'static str>) {
    let per_function = std::env::var("REGSCOPE_EDITS").map_or(4, |count| count.parse().unwrap());
    let (mut random, mut overlooked) = (Rng::with_seed(4), BTreeMap::new());
    for format in FORMATS {
        let mut counts = BTreeMap::<_, usize>::new();
        for (_, unit) in functions(format.name, &["valid"]) {
            let function = unit.lower().unwrap();
            if function.rows().count() > MAX_ROWS || !regscope_core::is_valid(&function) {
                continue;
            }
            let edits = edits(&unit, &function, changes, &mut random);
            for (row, text, draft) in random.choose_multiple(edits, per_function) {
                let outcome = match draft.read().and_then(|unit| unit.lower()).ok().filter(regscope_core::is_valid) {
                    None => "rejected",
                    Some(edited) => excuse(format.name, row, &text, meaning(&edited) != meaning(&function))
                        .unwrap_or_else(|| {
                            overlooked.insert((format.name, row.operation.clone()), text.clone());
                            "overlooked"
                        }),
                };
                *counts.entry(outcome).or_default() += 1;
            }
        }
        println!("{}: {counts:?}", format.name);
    }
    assert!(overlooked.is_empty(), "{}", overlooked.iter().map(|entry| format!("{entry:?}\n")).collect::<String>());
}

#[test]
#[ignore = "needs a corpus"]
fn no_edit_of_a_location_or_a_move_is_overlooked() {
    assert_none_overlooked(relocations, |format, row, text, has_changed| {
        if has_changed { Some("proved harmless by the solver") } else { excuse(format, row, text) }
    });
}

/// Where a dump has the listing before allocation too, only a move or dead code may be missing from the one after.
#[test]
#[ignore = "needs a corpus"]
fn no_lost_instruction_is_overlooked() {
    let losses: Changes = |row, text, _, _| Vec::from_iter(row.before_line.map(|_| (0, text.trim_end(), "")));
    assert_none_overlooked(losses, |format, row, _, has_changed| match (format, &*row.operation) {
        ("fex", "GuestOpcode") => Some("a marker, which makes no code"),
        ("llvm", "KILL" | "IMPLICIT_DEF") if !has_changed => Some("a marker, which makes no code"),
        ("llvm", "COPY") if !has_changed => Some("a copy of a place to itself"),
        _ => {
            let is_result = |effect: &Effect| {
                matches!(effect, Effect::Write(_) | Effect::Compute(..) | Effect::Rename(_) | Effect::Undefine(_))
            };
            (has_changed && row.effects.iter().any(is_result)).then_some("proved dead by the solver")
        }
    });
}

/// The solver can prove what is left of such a line right, but that is not the code that the compiler made.
#[test]
#[ignore = "needs a corpus"]
fn no_line_is_read_in_part() {
    assert_none_overlooked(erasures, |format, _, (before, _), has_changed| match format {
        "ra" if before.contains(" clobbers ") => Some("a shorter list of clobbers, which is a whole line too"),
        _ => (!has_changed).then_some("the rest says the same"),
    });
}
