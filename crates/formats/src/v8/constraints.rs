//! The rules on one instruction's operands and gaps, before allocation and after.

use super::sequence::{Instruction, Location, Move, Operand, Place, Policy, Sequence, float_number};
use itertools::Itertools;
use regscope_core::{Rule, rule};
use rustc_hash::FxHashMap;

pub(super) type Diagnostic = (Rule, String);

/// Only the location that defines a vreg shows its representation. A constant has none.
pub(super) struct Definitions<'a> {
    pub locations: FxHashMap<i32, Location<'a>>,
    pub has_compressed_pointers: bool,
}

impl<'a> Definitions<'a> {
    pub fn new(before: &Sequence, after: &Sequence<'a>) -> Self {
        let outputs = before
            .instructions
            .iter()
            .zip(&after.instructions)
            .flat_map(|(old, new)| old.outputs.iter().zip(&new.outputs));
        let phis = before
            .blocks
            .iter()
            .zip(&after.blocks)
            .flat_map(|(old, new)| old.phis.iter().zip(&new.phis))
            .map(|(old, new)| (&old.output, &new.output));
        let locations: FxHashMap<_, _> =
            outputs.chain(phis).filter_map(|(old, new)| old.vreg().zip(new.location())).collect();
        Self {
            has_compressed_pointers: locations.values().any(|location| location.representation.starts_with('c')),
            locations,
        }
    }

    fn width(&self, location: Location) -> Option<u32> {
        if self.has_compressed_pointers && location.representation.starts_with('t') {
            Some(4)
        } else {
            location.width()
        }
    }

    /// Where the operand had to be, if it is not there.
    fn unmet(&self, vreg: i32, policy: Policy, operand: Operand) -> Option<String> {
        let definition = self.locations.get(&vreg);
        let (location, is_float) = (operand.location(), definition.map(Location::is_float));
        let is_in_class = |is_float: Option<bool>| {
            location.is_some_and(|location| is_float.is_none_or(|is_float| is_float == location.is_float()))
        };
        let (place, is_slot) = (
            location.map(|location| location.place),
            location.is_some_and(|location| matches!(location.place, Place::Slot(_))),
        );
        let class = is_float.map_or("", |is_float| if is_float { "floating-point " } else { "general " });
        let (holds, wanted) = match policy {
            Policy::Register => (is_in_class(is_float) && !is_slot, format!("a {class}register")),
            Policy::RegisterOrSlot => (is_in_class(is_float), format!("a {class}register or slot")),
            Policy::RegisterOrSlotOrConstant => (
                is_in_class(Some(false)) || operand == Operand::Constant(vreg),
                "a general register, a slot or its constant".into(),
            ),
            Policy::Slot => {
                let width = definition.and_then(|&definition| self.width(definition));
                let size = width.map_or(String::new(), |width| format!(" of {width} bytes"));
                (
                    is_slot
                        && width.is_none_or(|width| location.and_then(|location| self.width(location)) == Some(width)),
                    format!("a slot{size}"),
                )
            }
            Policy::FixedRegister(name) => {
                (place == Some(float_number(name).map_or(Place::General(name), Place::Float)), name.into())
            }
            Policy::FixedSlot(index) => (place == Some(Place::Slot(index)), format!("stack:{index}")),
            Policy::SameAsInput(_) => (true, String::new()),
        };
        (!holds).then_some(wanted)
    }

    /// `before` has passed [`of_input`].
    pub fn of_output(&self, before: &Instruction, after: &Instruction) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for (role, old, new) in [
            ("input", &before.inputs, &after.inputs),
            ("temp", &before.temps, &after.temps),
            ("output", &before.outputs, &after.outputs),
        ] {
            if old.len() != new.len() {
                diagnostics.push((
                    rule::CHANGED,
                    format!("it had {} {role}s before allocation, and has {} now", old.len(), new.len()),
                ));
                continue;
            }
            for (index, (&old, &new)) in old.iter().zip(new).enumerate() {
                let name = if role == "temp" { format!("temp {index}") } else { old.to_string() };
                let misplaced = |wanted: String| {
                    let representation =
                        new.location().map_or(String::new(), |location| format!(" as {}", location.representation));
                    (rule::CONSTRAINT, format!("{name} must be in {wanted}, but is in {new}{representation}"))
                };
                match (old, new) {
                    (Operand::Unallocated(..), Operand::Unallocated(..)) => {
                        diagnostics.push((rule::UNALLOCATED, format!("{name} has no location")))
                    }
                    (Operand::Unallocated(_, Policy::SameAsInput(input)), _) => {
                        let shared = after.inputs.get(input).filter(|shared| {
                            !Move { to: new, from: **shared }.is_redundant() || new.location().is_none()
                        });
                        diagnostics.extend(shared.map(|shared| misplaced(format!("{shared}, where input {input} is"))));
                    }
                    (Operand::Unallocated(vreg, policy), _) => {
                        diagnostics.extend(self.unmet(vreg, policy, new).map(misplaced))
                    }
                    _ if old != new => {
                        let message = format!("{role} {index} was {old} before allocation, and is {new} now");
                        diagnostics.push((rule::CHANGED, message));
                    }
                    _ => {}
                }
            }
        }
        diagnostics.extend(after.operands().filter_map(Operand::location).filter_map(wrong_class));
        diagnostics.extend(shared_temps(before, after));
        diagnostics
    }
}

/// An instruction is encoded by the register's own kind, whatever the representation says.
fn wrong_class(location: Location) -> Option<Diagnostic> {
    let is_wrong = !location.is_slot() && location.is_float() != matches!(location.place, Place::Float(_));
    is_wrong
        .then(|| (rule::CONSTRAINT, format!("{} cannot hold a value as {}", location.name, location.representation)))
}

/// A temp lasts for the whole instruction, so it shares its register with no other temp and no output.
fn shared_temps(before: &Instruction, after: &Instruction) -> Vec<Diagnostic> {
    if after.temps.is_empty() {
        return Vec::new();
    }
    let written = before.temps.iter().zip(&after.temps).chain(before.outputs.iter().zip(&after.outputs));
    let is_fixed = |operand: &Operand| matches!(operand, Operand::Unallocated(_, Policy::FixedRegister(_)));
    let mut diagnostics = Vec::new();
    for ((index, (temp, place)), (_, (other, other_place))) in written.enumerate().tuple_combinations() {
        let is_shared = Move { to: *place, from: *other_place }.is_redundant() && place.location().is_some();
        if index < after.temps.len() && is_shared && !(is_fixed(temp) && is_fixed(other)) {
            diagnostics.push((rule::CONSTRAINT, format!("temp {index} shares {place} with another temp or an output")));
        }
    }
    diagnostics
}

/// What the allocator's input breaks.
pub(super) fn of_input(instruction: &Instruction) -> Vec<Diagnostic> {
    let fault = |role: &str, operand: Operand| match (role, operand) {
        (_, Operand::Allocated(_)) => Some("already has a location"),
        ("input" | "temp", Operand::Unallocated(_, Policy::SameAsInput(_))) => {
            Some("has the same-as-input policy, which is for outputs")
        }
        ("output", Operand::Unallocated(_, Policy::SameAsInput(index))) if index >= instruction.inputs.len() => {
            Some("is to be the same as an input that does not exist")
        }
        ("input" | "output", Operand::Unallocated(..0, _)) => Some("has no virtual register"),
        ("temp" | "output", Operand::Immediate(_)) => Some("is an immediate"),
        ("temp", Operand::Constant(_)) => Some("is a constant"),
        _ => None,
    };
    let roles = [("input", &instruction.inputs), ("temp", &instruction.temps), ("output", &instruction.outputs)];
    let operands = roles
        .into_iter()
        .flat_map(|(role, operands)| operands.iter().enumerate().map(move |(index, &operand)| (role, index, operand)));
    let policies = operands
        .filter_map(|(role, index, operand)| Some((rule::POLICY, format!("{role} {index} {}", fault(role, operand)?))));
    let moves = instruction.gaps.iter().flatten().map(|Move { to, from }| {
        (
            rule::ALREADY_ALLOCATED,
            format!("the gap has the move {to} = {from} before allocation, and no constraint or phi explains it"),
        )
    });
    policies.chain(moves).collect()
}

/// `moves` are those of an allocated gap that are not redundant.
pub(super) fn of_gap(moves: &[Move]) -> Vec<Diagnostic> {
    let form = |Move { to, from }: &Move| match (to, from) {
        (Operand::Allocated(left), Operand::Allocated(right)) if left.is_float() != right.is_float() => {
            Some((rule::ILLEGAL_MOVE, format!("there is no move from {from} to {to}: they are of different classes")))
        }
        (Operand::Allocated(to), Operand::Allocated(from)) => wrong_class(*to).or_else(|| wrong_class(*from)),
        (Operand::Allocated(to), Operand::Constant(_)) => wrong_class(*to),
        (virtual_register @ Operand::Unallocated(..), _) | (_, virtual_register @ Operand::Unallocated(..)) => {
            Some((rule::UNALLOCATED, format!("{virtual_register} has no location")))
        }
        _ => Some((rule::ILLEGAL_MOVE, format!("there is no move from {from} to {to}"))),
    };
    let repeated = moves.iter().filter_map(|step| step.to.location()).duplicates_by(|to| to.place);
    moves
        .iter()
        .filter_map(form)
        .chain(repeated.map(|to| (rule::ILLEGAL_MOVE, format!("two moves write {} at once", to.name))))
        .collect()
}
