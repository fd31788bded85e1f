//! What the emitter takes for granted about an instruction's locations, and the compiler's validator does not check.
//! Describes `pseudoregs_for_operation` and the emitters of OxCaml 5.4.0+ox and 5.2.0+ox.

use super::class::Class;
use super::instruction::Instruction;
use super::operand::{Location, Place};
use super::operation::Operation;
use super::target::{Architecture, Bank, Target};
use itertools::Itertools;
use regscope_core::{Fragment, Phrase, Rule, phrase, rule};

pub(super) type Diagnostic = (Rule, Phrase);

/// amd64 has only two-address forms of these.
const IN_PLACE: &[&str] = &["-", "*", "&", "|", "^", "<<", ">>", ">>u", ">>s"];
const UNARY_IN_PLACE: &[&str] = &["neg", "abs", "bswap_16", "bswap_32", "bswap_64", "packf32"];
/// amd64 can write the results of these only to a register.
const RESULT_IN_REGISTER: &[&str] = &[
    "csel",
    "abs",
    "clz",
    "ctz",
    "popcnt",
    "bswap_16",
    "bswap_32",
    "bswap_64",
    "sextend32",
    "zextend32",
    "packf32",
    "alloc",
    "alloc_local",
    "beginregion",
    "dls_get",
    "int->float",
    "float->int",
    "float->float32",
    "float32->float",
];

fn location(place: Place) -> Fragment {
    Fragment::Location(place.text.into())
}

/// Whether it is for floats and vectors. A place for passing arguments takes anything.
fn holds_floats(place: Place) -> Option<bool> {
    match place.location {
        Location::Register(register) => Some(register.bank == Bank::Float),
        Location::Spill(text) => Some(!text.starts_with("s[i:")),
        Location::Passing(..) | Location::Unknown => None,
    }
}

fn is_on_stack(place: &Place) -> bool {
    matches!(place.location, Location::Spill(_) | Location::Passing(..))
}

/// For a move that the allocator added.
pub(super) fn check_move(text: &str, to: Place, from: Place) -> Option<Diagnostic> {
    if holds_floats(to).zip(holds_floats(from)).is_some_and(|(to, from)| to != from) {
        return Some((rule::ILLEGAL_MOVE, phrase![Fragment::code(text), " goes from one class to another"]));
    }
    let is_in_memory = is_on_stack(&to) && is_on_stack(&from) && to.location != from.location;
    is_in_memory.then(|| (rule::ILLEGAL_MOVE, phrase![Fragment::code(text), " goes from one stack slot to another"]))
}

/// `places` are those that the allocator gave to the operands of `original`.
pub(super) fn check(
    target: Target,
    operation: &Operation,
    original: &Instruction,
    places: &[Place],
) -> Vec<Diagnostic> {
    let mut messages = Vec::new();
    for (operand, &place) in original.operands.iter().zip(places) {
        if let Some(variable) = operand.variable
            && !variable.is_pinned
            && holds_floats(place).is_some_and(|holds_floats| holds_floats != variable.is_float)
        {
            messages.push(phrase![
                Fragment::Value(variable.text.into()),
                " is in ",
                location(place),
                ", which is of another class"
            ]);
        }
    }
    if let Some((result, argument)) = tie(target, operation, original)
        && places[result].location != places[argument].location
    {
        let (result, argument) = (location(places[result]), location(places[argument]));
        messages.push(phrase![
            "the result must be in ",
            argument,
            ", since the instruction works in place, but is in ",
            result
        ]);
    }
    if let Some(place) = misplaced_on_stack(target, operation, original, places) {
        messages.push(phrase!["the instruction has no form that takes ", location(place), " from the stack"]);
    }
    messages.into_iter().map(|message| (rule::CONSTRAINT, message)).collect()
}

/// The result and the argument that must share a location, as indexes into the operands.
fn tie(target: Target, operation: &Operation, instruction: &Instruction) -> Option<(usize, usize)> {
    let (results, count) = (instruction.result_count, instruction.operands.len());
    if results == 0 || count == results {
        return None;
    }
    let stamp = |index: usize| {
        instruction.operands[index].variable.filter(|variable| !variable.is_pinned).map(|variable| variable.stamp)
    };
    // Some forms depend on the version or on AVX. Selection then asks for one by giving both operands one register.
    let if_asked = |result: usize| {
        (results..count.min(results + 2))
            .find(|&argument| stamp(argument).is_some() && stamp(argument) == stamp(result))
            .map(|argument| (result, argument))
    };
    let if_first_asked = || if_asked(0).filter(|&(_, argument)| argument == results);
    let is_float = instruction.operands[results].variable.is_some_and(|variable| variable.is_float);
    match instruction.body().split(' ').collect_vec()[..] {
        ["opaque", ..] => Some((0, results)),
        _ if target.architecture == Architecture::Arm64 || operation.class == Class::Move => None,
        ["csel", ..] | ["lock", "exchange", ..] | ["lock", .., "xadd", _] => Some((0, count - 1)),
        // These are `lea`.
        ["_", "*", "2" | "4" | "8"] => None,
        ["_", "-", right] if right != "_" => if_first_asked(),
        ["_", operator, _] if IN_PLACE.contains(&operator) && !is_float => Some((0, results)),
        [first, ..] if UNARY_IN_PLACE.contains(&first) => Some((0, results)),
        ["_", "+", "_"] if target.is_old_dialect => if_first_asked(),
        ["_", _, _] if is_float && results == 2 => if_asked(1),
        // VEX gives a SIMD instruction a result of its own, except where it accumulates.
        [first, ..] if first.starts_with('v') && !first.starts_with("vf") => None,
        [first, ..] if is_float && count > 2 && (first == "_" || !instruction.body().contains('[')) => if_first_asked(),
        _ => None,
    }
}

/// An operand that is on the stack, where the instruction needs a register.
fn misplaced_on_stack<'a>(
    target: Target,
    operation: &Operation,
    instruction: &Instruction,
    places: &[Place<'a>],
) -> Option<Place<'a>> {
    // The calling convention puts a pinned operand there, and the emitter knows.
    let chosen = |index: &usize| instruction.operands[*index].place.is_none();
    let on_stack = (0..places.len()).filter(|&index| is_on_stack(&places[index])).collect_vec();
    let first = on_stack.iter().copied().find(chosen)?;
    let has_two = on_stack.iter().any(|&other| places[other].location != places[first].location);
    let (words, has_result_there) = (instruction.body().split(' ').collect_vec(), first < instruction.result_count);
    let is_float = instruction.operands[first].variable.is_some_and(|variable| variable.is_float);
    let is_misplaced = match words[..] {
        ["probe" | "opaque" | "move32", ..] => false,
        _ if operation.class == Class::Move => has_two,
        _ if target.architecture == Architecture::Arm64 => true,
        _ if operation.class == Class::Switch || instruction.body().contains('[') => true,
        // A test is printed once for each of its outcomes, but reads each operand once.
        ["if", ..] | ["call" | "tailcall", ..] => has_two,
        _ if has_two => true,
        // An address is made of registers.
        ["_", "+" | "*", _, "+" | "*", ..] | ["_", "*", "2" | "4" | "8"] => true,
        ["_", "+", _] => {
            places[0].location != places[1].location && !(words[2] == "_" && places[0].location == places[2].location)
        }
        ["_", operator, _] if has_result_there => {
            operator == "*" || !IN_PLACE.contains(&operator) || is_float || on_stack.len() == 3
        }
        ["neg", ..] => is_float,
        [first, ..] => has_result_there && RESULT_IN_REGISTER.contains(&first),
        [] => false,
    };
    is_misplaced.then_some(places[first])
}
