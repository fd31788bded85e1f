//! A reader that drops an operand would hide a bug. So each location in real dumps is changed, and each move dropped,
//! and every such edit must be rejected, or run as the dump did, or have a reason to be ignored.

#[allow(dead_code, reason = "only the soundness test watches an equation")]
#[path = "../../crates/explain/tests/soundness/interpreter.rs"]
mod interpreter;

use crate::corpus::functions;
use fastrand::Rng;
use regscope_core::ir::{Bytes, Effect, Function, Inst, Side, StorageKind};
use regscope_formats::{FORMATS, Unit};
use regscope_view::Draft;
use regscope_view::data::{Operand, SourceLine};
use std::collections::{BTreeMap, BTreeSet};

const MAX_ROWS: usize = 150;
const PATHS: u64 = 8;
const MAX_EDGES: usize = 40;

/// The names of locations, each with its kind and size, so that an edit is as likely as can be to pass.
type Names = BTreeMap<String, (bool, u32)>;

fn locations(function: &Function) -> Names {
    let places = function.spaces.iter().map(|(_, space)| space).filter(|space| space.side == Side::After);
    let names = places.flat_map(|space| {
        let is_register = space.storage == StorageKind::Register;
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

/// The bytes of values that each effect takes and makes, which is the program before allocation. Copies and constants are
/// left out, as a dump may show them only after allocation.
fn program(function: &Function) -> Vec<String> {
    let is_own = |effect: &&Effect| matches!(effect, Effect::Read(_) | Effect::Write(_) | Effect::Compute(..));
    let runs = function.all_effects().filter(is_own).flat_map(Effect::operands);
    let values = runs.filter(|&run| function.spaces.is_value(run));
    values.map(|run| format!("{}+{}", function.spaces[run.space].name, run.start)).collect()
}

/// The interpreter goes a byte at a time, so an effect on all of a value or of a stack is cut down to the bytes in use.
fn narrowed(function: &Function) -> Function {
    const WIDE: u32 = 1 << 12;
    let used: BTreeSet<_> = function.all_effects().flat_map(Effect::operands).filter(|run| run.len < WIDE).collect();
    let widest = used.iter().filter(|&&run| function.spaces.is_value(run)).map(|run| run.end()).max().unwrap_or(0);
    let narrow = |run: &mut Bytes| run.len = if run.len < WIDE { run.len } else { widest };
    let in_use = |&run: &Bytes| -> Vec<Bytes> {
        if run.len < WIDE { vec![run] } else { used.iter().copied().filter(|&part| run.contains(part)).collect() }
    };
    let mut function = function.clone();
    let effects = function.blocks.iter_mut().flat_map(|block| &mut block.insts).flat_map(|inst| &mut inst.effects);
    for effect in effects.chain(function.edges.iter_mut().flat_map(|edge| &mut edge.effects)).chain(&mut function.entry)
    {
        match effect {
            Effect::Copy(Side::Before, copies) => {
                copies.iter_mut().flat_map(|copy| [&mut copy.to, &mut copy.from]).for_each(narrow)
            }
            Effect::Undefine(values) => values.iter_mut().for_each(narrow),
            Effect::Clobber(runs) => *runs = runs.iter().flat_map(in_use).collect(),
            _ => {}
        }
    }
    function
}

/// Whether some read gets the wrong value on one of a few random paths. The solver has no part in this.
fn misreads(function: &Function) -> bool {
    let function = narrowed(function);
    (0..PATHS).any(|seed| {
        let (mut random, mut taken) = (Rng::with_seed(seed), 0);
        let machine = interpreter::Machine::run(&function, None, |id| {
            let edge = function.edge(id);
            let is_last = edge.inst.is_none() && function.block(edge.from).exits.last() == Some(&id);
            let takes = taken < MAX_EDGES && (is_last || random.bool());
            taken += usize::from(takes);
            takes
        });
        machine.has_misread
    })
}

/// What an edit that stays valid has done to the effects.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Unchanged,
    /// It is the same program, and both allocations of it run without a wrong read.
    RunsAlike,
    /// What is left runs without a wrong read, but takes or makes other values.
    OtherProgram,
}

fn outcome(function: &Function, edited: &Function) -> Outcome {
    if meaning(edited) == meaning(function) {
        return Outcome::Unchanged;
    }
    assert!(!misreads(function) && !misreads(edited), "{} is called valid, but misreads", function.name);
    if program(edited) == program(function) { Outcome::RunsAlike } else { Outcome::OtherProgram }
}

/// Why an operand of this instruction has no bearing on value flow.
fn excuse(format: &str, inst: &Inst, (before, after): &(String, String)) -> Option<&'static str> {
    let operand = before.rsplit(", ").next().unwrap();
    Some(match (format, &*inst.operation) {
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
        ("gcc", _) if before.ends_with("\") [flags") => "a symbol's flags, which are not x86's register",
        ("fex", "FillRegister") if before.contains("= ") => "the register that a filled value once had",
        ("php-ir", "PHI") if before.contains("= ") => "an input of a PHI that has a DESSA line of its own",
        ("php-ir", _) if inst.remark.is_some() => "in a shared fused node, whose registers the live ranges give",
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
fn relocations<'a>(inst: &Inst, text: &'a str, names: &'a Names, random: &mut Rng) -> Vec<Change<'a>> {
    let mut changes = Vec::from_iter(inst.is_inserted().then(|| (0, text.trim_end(), "")));
    for (name, kind) in names {
        let others: Vec<_> = names.iter().filter(|(other, other_kind)| *other != name && *other_kind == kind).collect();
        changes
            .extend(mentions(text, name).filter_map(|(at, old)| Some((at, old, random.choice(&others)?.0.as_str()))));
    }
    changes
}

/// Deletes an operand's location or any one word of a move, or lets another program's output run into the line.
fn erasures<'a>(inst: &Inst, text: &'a str, names: &'a Names, _: &mut Rng) -> Vec<Change<'a>> {
    let words = text
        .split(|c| !is_word(c))
        .chain(text.split([' ', ',', '\n']))
        .filter(|word| !word.is_empty() && inst.is_inserted());
    let gone: BTreeSet<_> =
        names.keys().map(String::as_str).chain(words).flat_map(|word| mentions(text, word)).collect();
    gone.into_iter().map(|(at, old)| (at, old, "")).chain([(0, "", "50% done")]).collect()
}

type Changes = for<'a> fn(&Inst, &'a str, &'a Names, &mut Rng) -> Vec<Change<'a>>;

/// Each edit, with its instruction and the text of the line up to its end and after that.
fn edits<'a>(
    unit: &Unit,
    function: &'a Function,
    changes: Changes,
    random: &mut Rng,
) -> Vec<(&'a Inst, (String, String), Draft)> {
    let (draft, names, mut edits) = (Draft::of(unit), locations(function), Vec::new());
    for (_, inst) in function.insts().filter(|(_, inst)| !inst.is_deleted()) {
        let earlier: BTreeSet<_> =
            unit.spans.iter().map(|span| span.first_line.file).filter(|&file| file < inst.line.file).collect();
        let line = SourceLine { file: earlier.len(), number: inst.line.number };
        let text = draft.line(line).unwrap();
        for (start, old, new) in changes(inst, text, &names, random) {
            let mut edited = draft.clone();
            edited.relocate(&Operand { line, start, name: old.into() }, new);
            let (before, after) = text.split_at(start + old.len());
            edits.push((inst, (before.into(), after.into()), edited));
        }
    }
    edits
}

fn assert_none_overlooked(
    changes: Changes,
    without_edits: &[&str],
    excuse: fn(&str, &Inst, &(String, String), Outcome) -> Option<&'static str>,
) {
    let per_function = std::env::var("REGSCOPE_EDITS").map_or(4, |count| count.parse().unwrap());
    let (mut random, mut overlooked) = (Rng::with_seed(4), BTreeMap::new());
    let mut untried = Vec::new();
    for format in FORMATS {
        let mut counts = BTreeMap::<_, usize>::new();
        for (_, unit) in functions(format.name, &["valid"]) {
            let function = unit.lower().unwrap();
            if function.insts().count() > MAX_ROWS || !regscope_core::is_valid(&function) {
                continue;
            }
            let edits = edits(&unit, &function, changes, &mut random);
            for (inst, text, draft) in random.choose_multiple(edits, per_function) {
                let label = match draft.read().and_then(|unit| unit.lower()).ok().filter(regscope_core::is_valid) {
                    None => "rejected",
                    Some(edited) => {
                        excuse(format.name, inst, &text, outcome(&function, &edited)).unwrap_or_else(|| {
                            overlooked.insert((format.name, inst.operation.clone()), text.clone());
                            "overlooked"
                        })
                    }
                };
                *counts.entry(label).or_default() += 1;
            }
        }
        println!("{}: {counts:?}", format.name);
        if !counts.contains_key("rejected") {
            untried.push(format.name);
        }
    }
    assert_eq!(untried, without_edits, "the formats of which no edit was rejected");
    assert!(overlooked.is_empty(), "{}", overlooked.iter().map(|entry| format!("{entry:?}\n")).collect::<String>());
}

#[test]
#[ignore = "needs a corpus"]
fn no_edit_of_a_location_or_a_move_is_overlooked() {
    assert_none_overlooked(relocations, &[], |format, inst, text, outcome| match outcome {
        Outcome::Unchanged => excuse(format, inst, text),
        Outcome::RunsAlike => Some("harmless when it is run"),
        Outcome::OtherProgram => None,
    });
}

/// Where a dump has the listing before allocation too, only a move or dead code may be missing from the one after.
#[test]
#[ignore = "needs a corpus"]
fn no_lost_instruction_is_overlooked() {
    let losses: Changes = |inst, text, _, _| Vec::from_iter(inst.before_line.map(|_| (0, text.trim_end(), "")));
    assert_none_overlooked(losses, &["regalloc2", "php-ir", "ra"], |format, inst, _, outcome| {
        match (format, &*inst.operation) {
            ("fex", "GuestOpcode") => Some("a marker, which makes no code"),
            ("gcc", "nop") => Some("an instruction that does nothing"),
            ("llvm", "KILL" | "IMPLICIT_DEF") if outcome == Outcome::Unchanged => Some("a marker, which makes no code"),
            ("llvm", "COPY") if outcome == Outcome::Unchanged => Some("a copy of a place to itself"),
            _ => {
                let is_result = |effect: &Effect| {
                    matches!(
                        effect,
                        Effect::Write(_) | Effect::Compute(..) | Effect::Copy(Side::Before, _) | Effect::Undefine(_)
                    )
                };
                (outcome != Outcome::Unchanged && inst.effects.iter().any(is_result)).then_some("dead when it is run")
            }
        }
    });
}

/// The solver can prove what is left of such a line right, but that is not the code that the compiler made.
#[test]
#[ignore = "needs a corpus"]
fn no_line_is_read_in_part() {
    assert_none_overlooked(erasures, &[], |format, _, (before, _), outcome| match format {
        "ra" if before.contains(" clobbers ") => Some("a shorter list of clobbers, which is a whole line too"),
        _ => (outcome == Outcome::Unchanged).then_some("the rest says the same"),
    });
}
