//! `STACKMAP`, `PATCHPOINT` and `STATEPOINT`. They list values for a run-time system, which takes each in a register
//! or in a slot. A garbage collector may move what a statepoint's tied inputs point to, so those are results too.

use super::frame::Frame;
use super::matching::{Match, Partner};
use super::unpaired::Cell;
use crate::mir::{Instruction, MachineFunction, Operand, Register, object_index};
use crate::target::StackAddress;

/// How LLVM says that a value is in memory: this, and then a size, an object and an offset.
const IN_MEMORY: &str = "1";

pub(crate) fn is_stack_map(instruction: &Instruction) -> bool {
    matches!(instruction.name, "STACKMAP" | "PATCHPOINT" | "STATEPOINT")
}

fn result_count(instruction: &Instruction) -> usize {
    instruction.explicit().iter().take_while(|operand| operand.is_def()).count()
}

/// The index of the first listed value. The callee and its arguments come ahead of that.
fn first_value(instruction: &Instruction) -> Option<usize> {
    let results = result_count(instruction);
    let (count, header) = match instruction.name {
        "STACKMAP" => return Some(2),
        "PATCHPOINT" => (3, 5),
        _ => (2, 4),
    };
    let arguments = usize::try_from(instruction.explicit().get(results + count)?.immediate()?).ok()?;
    arguments.checked_add(results + header)
}

/// Each register input, where it is after allocation, and the size that is stated for a slot.
fn inputs<'a>(before: &'a Instruction, after: &'a Instruction) -> Option<Vec<(Partner<'a>, Option<i64>)>> {
    let first = first_value(before)?;
    let (mut inputs, mut rest) = (Vec::new(), &after.explicit()[result_count(after)..]);
    for (index, operand) in before.explicit().iter().enumerate().skip(result_count(before)) {
        rest = match (operand, rest) {
            (Operand::Register(old), [Operand::Register(new), rest @ ..]) if !old.is_def && !new.is_def => {
                inputs.push((Partner { before: old, after: Cell::Register(new) }, None));
                rest
            }
            (Operand::Register(old), [Operand::Plain(IN_MEMORY), size, object, offset, rest @ ..])
                if index >= first =>
            {
                let index = object_index(object.plain()?, "%stack.")?;
                let slot = StackAddress { index, offset: offset.plain()?.parse::<u16>().ok()?.into() };
                inputs.push((Partner { before: old, after: Cell::Slot(slot) }, Some(size.immediate()?)));
                rest
            }
            (Operand::Plain(_) | Operand::Mask(_), [same, rest @ ..]) if operand == same => rest,
            _ => return None,
        };
    }
    rest.is_empty().then_some(inputs)
}

/// A result whose input is in a slot stays there, and is no longer an operand.
pub(super) fn find<'a>(frame: &Frame, before: &'a Instruction, after: &'a Instruction) -> Option<Match<'a>> {
    let inputs = inputs(before, after)?;
    let mut registers = after.explicit()[..result_count(after)].iter().filter_map(Operand::register);
    let mut results = Vec::new();
    for (index, result) in before.explicit()[..result_count(before)].iter().enumerate() {
        let tied = inputs.iter().find(|(input, _)| input.before.tie.map(usize::from) == Some(index));
        let cell = match tied {
            Some((Partner { after: slot @ Cell::Slot(_), .. }, _)) => *slot,
            _ => Cell::Register(registers.next()?),
        };
        results.push(Partner { before: result.register()?, after: cell });
    }
    let are_slots =
        inputs.iter().all(|(input, _)| if let Cell::Slot(slot) = input.after { frame.is_slot(&slot) } else { true });
    let partners = results.into_iter().chain(inputs.into_iter().map(|(input, _)| input)).collect();
    (are_slots && registers.next().is_none()).then_some(Match { partners, fold: None, exchanged: None })
}

/// What the equations do not see: sizes, ties, and the scratch registers that patched code may use at once.
pub(super) fn broken_rules(
    function: &MachineFunction,
    before: &Instruction,
    after: &Instruction,
    matched: &Match,
) -> Vec<String> {
    let mut broken = Vec::new();
    for (input, stated) in inputs(before, after).unwrap_or_default() {
        let (name, size) = (input.before.name, value_size(function, input.before));
        if let Some((stated, size)) = stated.zip(size).filter(|&(stated, size)| stated < size.into()) {
            broken.push(format!("{name} has {size} bytes, but its slot is listed with {stated}"));
        }
        let Some(register) = input.after.register().filter(|_| input.before.is_virtual()) else { continue };
        let result = input.before.tie.and_then(|tie| matched.partners.get(usize::from(tie))?.after.register());
        if let Some(result) = result.filter(|result| !result.is_same(register)) {
            broken.push(format!("the input in {} is tied to the result, which is in {}", register.name, result.name));
        }
        if let Some(scratch) = before.implicit().find(|scratch| scratch.is_early && scratch.overlaps(register)) {
            broken
                .push(format!("the early-clobber result in {} overlaps the input in {}", scratch.name, register.name));
        }
    }
    broken
}

fn value_size(function: &MachineFunction, register: &Register) -> Option<u32> {
    let class = function.info(register)?.class?;
    if register.part.is_empty() {
        Some(class.value_size())
    } else {
        Some(class.part(register.part)?.map(|(_, len)| len).sum())
    }
}
