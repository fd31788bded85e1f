//! Where control leaves a block. Code after a call is not on the way to its landing pad, nor code after a branch on
//! the way to its target.

use super::instruction::Instruction;
use super::listing::{Block, block_name};
use super::table::{Flag, Table};
use itertools::Itertools;
use smallvec::SmallVec;

fn is(table: Option<&Table>, instruction: &Instruction, flag: Flag) -> bool {
    table.and_then(|table| table.opcode(instruction.opcode)).is_some_and(|opcode| opcode.is(flag))
}

pub(super) fn named_blocks<'a>(instruction: &Instruction<'a>) -> impl Iterator<Item = &'a str> {
    instruction.explicit().iter().filter_map(|operand| block_name(operand.plain()?.strip_prefix('%')?))
}

/// A MIR file omits successors that follow from the code.
pub(super) fn successors<'a>(table: Option<&Table>, block: &Block<'a>, next: Option<&Block<'a>>) -> Vec<&'a str> {
    let listed = block.successors.clone().unwrap_or_else(|| {
        let falls_through = block.instructions.last().is_none_or(|last| !is(table, last, Flag::Barrier));
        let branches = block.instructions.iter().filter(|instruction| !instruction.is_phi());
        branches.flat_map(named_blocks).chain(next.filter(|_| falls_through).map(|next| next.name)).collect()
    });
    listed.into_iter().unique().collect()
}

/// The instructions, by index, after which control may go to `to`. `None` is the block's end.
pub(super) fn departures(
    table: Option<&Table>,
    block: &Block,
    to: &Block,
    is_next: bool,
) -> SmallVec<[Option<usize>; 2]> {
    let code = &block.instructions;
    if to.is_landing_pad() {
        let is_call = |instruction: &Instruction| {
            is(table, instruction, Flag::Call) || instruction.opcode.starts_with("INLINEASM")
        };
        let label = code.iter().rposition(|instruction| instruction.opcode == "EH_LABEL").unwrap_or(0);
        return [code[..label].iter().rposition(is_call).or_else(|| code.iter().rposition(is_call))]
            .into_iter()
            .collect();
    }
    let leads_there = |instruction: &Instruction| {
        let is_asm = instruction.opcode == "INLINEASM_BR";
        // LLVM 14 names such a target by its IR block.
        let is_indirect = is_asm && to.attributes.contains("inlineasm-br-indirect-target");
        is_indirect
            || ((is_asm || is(table, instruction, Flag::Terminator)) && named_blocks(instruction).contains(&to.name))
    };
    let mut departures: SmallVec<_> = code.iter().positions(leads_there).map(Some).collect();
    let barrier = code
        .iter()
        .position(|instruction| is(table, instruction, Flag::Barrier) && is(table, instruction, Flag::Terminator));
    if departures.is_empty() || (barrier.is_none() && is_next) {
        departures.push(barrier);
    }
    departures
}
