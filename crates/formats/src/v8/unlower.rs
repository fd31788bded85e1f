//! V8's phase "before register allocation" has already turned constraints and phis into moves. This turns them back.

use super::sequence::{Location, Move, Operand, Place, Policy, Sequence};

fn fixed(location: Location<'_>) -> Policy<'_> {
    match location.place {
        Place::Slot(index) => Policy::FixedSlot(index),
        _ => Policy::FixedRegister(location.name),
    }
}

fn take<'a>(gap: &mut Vec<Move<'a>>, is_it: impl Fn(&Move) -> bool) -> Option<Move<'a>> {
    gap.iter().position(is_it).map(|index| gap.remove(index))
}

/// A move that nothing explains stays in its gap.
pub(super) fn unlower(sequence: &mut Sequence) {
    let Sequence { blocks, instructions, .. } = sequence;
    let operands = instructions
        .iter()
        .flat_map(|instruction| instruction.gaps.iter().flatten().map(|step| &step.to).chain(&instruction.outputs));
    let phis = blocks.iter().flat_map(|block| &block.phis).map(|phi| &phi.output);
    let mut last_vreg = operands.chain(phis).filter_map(|operand| operand.vreg()).max().unwrap_or(0);
    for block in blocks.iter() {
        for (phi, (index, &from)) in itertools::iproduct!(&block.phis, block.predecessors.iter().enumerate()) {
            let end = &mut instructions[blocks[from].code.end - 1].gaps[1];
            take(end, |step| step.to.vreg() == phi.output.vreg() && step.from.vreg() == Some(phi.inputs[index]));
        }
        for index in block.code.clone() {
            let followers = if index + 1 < block.code.end {
                vec![index + 1]
            } else {
                block.successors.iter().map(|&next| blocks[next].code.start).collect()
            };
            for output in 0..instructions[index].outputs.len() {
                let Some(location) = instructions[index].outputs[output].location() else { continue };
                let is_it = |step: &Move| {
                    step.from.location().is_some_and(|from| from.place == location.place) && step.to.vreg().is_some()
                };
                let copies: Vec<_> = followers
                    .iter()
                    .filter_map(|&next| take(&mut instructions[next].gaps[0], is_it)?.to.vreg())
                    .collect();
                // A result that nothing uses has no move, and so no name.
                last_vreg = last_vreg.saturating_add(copies.is_empty().into());
                instructions[index].outputs[output] =
                    Operand::Unallocated(copies.first().copied().unwrap_or(last_vreg), fixed(location));
            }
        }
    }
    for instruction in instructions {
        let end = &mut instruction.gaps[1];
        for output in &instruction.outputs {
            if let Operand::Unallocated(vreg, Policy::SameAsInput(index)) = *output
                && let Some(Operand::Unallocated(input, _)) = instruction.inputs.get_mut(index)
                && *input == vreg
            {
                *input =
                    take(end, |step| step.to.vreg() == Some(vreg)).and_then(|step| step.from.vreg()).unwrap_or(vreg);
            }
        }
        for input in &mut instruction.inputs {
            let Some(location) = input.location() else { continue };
            let source = take(end, |step| step.to.location().is_some_and(|to| to.place == location.place));
            *input = source
                .and_then(|step| step.from.vreg())
                .map_or(*input, |vreg| Operand::Unallocated(vreg, fixed(location)));
        }
        // A constant that must be in a slot is put there.
        let needs_slot = |vreg| instruction.inputs.contains(&Operand::Unallocated(vreg, Policy::Slot));
        end.retain(|step| {
            !(step.to.location().is_some_and(|to| matches!(to.place, Place::Slot(_)))
                && step.from.vreg().is_some_and(needs_slot))
        });
        for temp in &mut instruction.temps {
            *temp = temp.location().map_or(*temp, |location| Operand::Unallocated(-1, fixed(location)));
        }
    }
}
