//! Where control leaves a block. Code after a call is not on the way to its landing pad, nor code after a branch on
//! the way to its target.

use super::function::{Block, MachineFunction};
use super::instruction::Instruction;
use super::syntax::block_name;
use crate::table::Flag;
use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::BlockId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) fn named_blocks<'a>(instruction: &Instruction<'a>) -> impl Iterator<Item = &'a str> {
    instruction.explicit().iter().filter_map(|operand| block_name(operand.plain()?.strip_prefix('%')?))
}

pub(crate) fn block_indexes<'a>(function: &MachineFunction<'a>) -> FxHashMap<&'a str, usize> {
    function.blocks.iter().enumerate().map(|(index, block)| (block.name, index)).collect()
}

/// A MIR file omits successors that follow from the code.
pub(crate) fn successors<'a>(function: &MachineFunction<'a>, index: usize) -> SmallVec<[&'a str; 2]> {
    let block = &function.blocks[index];
    match block.successors.as_deref() {
        Some([first, second]) if first != second => SmallVec::from_buf([*first, *second]),
        Some(listed @ ([] | [_])) => listed.into(),
        Some(listed) => listed.iter().copied().unique().collect(),
        None => {
            let falls_through = block.instructions.last().is_none_or(|last| !last.is(Flag::Barrier));
            let next = function.blocks.get(index + 1).filter(|_| falls_through);
            let branches = block.instructions.iter().filter(|instruction| !instruction.is_phi());
            branches.flat_map(named_blocks).chain(next.map(|next| next.name)).unique().collect()
        }
    }
}

/// The graph of the blocks, less the edges to any that are not listed.
pub(crate) fn cfg(function: &MachineFunction, indexes: &FxHashMap<&str, usize>) -> Cfg {
    let mut ends = Vec::new();
    for from in 0..function.blocks.len() {
        let targets = successors(function, from).into_iter().filter_map(|name| indexes.get(name));
        ends.extend(targets.map(|&to| (BlockId::new(from), BlockId::new(to))));
    }
    Cfg::of_edges(function.blocks.len(), ends)
}

/// The instructions, by index, after which control may go to `to`. `None` is the block's end.
pub(crate) fn departures(block: &Block, to: &Block, is_next: bool) -> SmallVec<[Option<usize>; 2]> {
    let code = &block.instructions;
    if code.last().is_some_and(Instruction::leaves_funclet) {
        return SmallVec::from_elem(None, 1);
    }
    if to.is_landing_pad {
        let may_throw = |instruction: &Instruction| instruction.is(Flag::Call) || instruction.is_inline_asm();
        let label = code.iter().rposition(|instruction| instruction.name == "EH_LABEL").unwrap_or(0);
        let call = code[..label].iter().rposition(may_throw).or_else(|| code.iter().rposition(may_throw));
        return SmallVec::from_elem(call, 1);
    }
    let leads_there = |instruction: &Instruction| {
        let is_asm = instruction.name == "INLINEASM_BR";
        // LLVM 14 names such a target by its IR block.
        (is_asm && to.is_asm_target)
            || ((is_asm || instruction.is(Flag::Terminator)) && named_blocks(instruction).contains(&to.name))
    };
    let mut departures: SmallVec<_> = code.iter().positions(leads_there).map(Some).collect();
    let barrier = code.iter().position(|instruction| instruction.is(Flag::Barrier) && instruction.is(Flag::Terminator));
    if departures.is_empty() || (barrier.is_none() && is_next) {
        departures.push(barrier);
    }
    departures
}
