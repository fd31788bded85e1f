//! `prepareCompareSwapOperands`: to fold the first input of a comparison, LLVM exchanges the two, and mirrors the
//! condition of each instruction that uses the result.

use crate::mir::{Block, Instruction, MachineFunction, edges};
use itertools::Itertools;

const COMPARISONS: [&str; 8] = ["CR", "CGR", "CLR", "CLGR", "WFCDB", "WFCSB", "WFKDB", "WFKSB"];
const LESS: i64 = 4;
const GREATER: i64 = 2;

fn mirrored(mask: i64) -> i64 {
    let (less, greater) = (mask & LESS != 0, mask & GREATER != 0);
    if less == greater { mask } else { mask ^ (LESS | GREATER) }
}

fn names_flags(instruction: &Instruction, is_def: bool) -> bool {
    instruction.registers().any(|flags| flags.name == "$cc" && flags.is_def == is_def)
}

/// Which operand says for what codes an instruction acts, and its value.
fn mask(user: &Instruction) -> Option<(usize, i64)> {
    let has_it_last = ["LOC", "SEL", "STOC"].iter().any(|start| user.name.starts_with(start));
    let index = match user.name {
        "BRC" => 1,
        _ => user.explicit().len().checked_sub(1).filter(|_| has_it_last)?,
    };
    Some((index, user.explicit().get(index)?.immediate()?))
}

/// Puts each comparison of a copy of `before` the way round that its users after allocation show. Either way means the same.
pub(super) fn restate<'a>(
    restated: &mut MachineFunction<'a>,
    before: &MachineFunction<'a>,
    after: &MachineFunction<'a>,
) {
    let indexes = edges::block_indexes(before);
    for (index, (block, allocated)) in restated.blocks.iter_mut().zip(&after.blocks).enumerate() {
        let takes_flags = |block: &Block| block.live_ins.iter().any(|live_in| live_in.name == "$cc");
        let successors = edges::successors(before, index);
        let is_live_out =
            successors.iter().filter_map(|name| indexes.get(name)).any(|&to| takes_flags(&before.blocks[to]));
        restate_block(&mut block.instructions, &allocated.instructions, is_live_out);
    }
}

fn restate_block<'a>(code: &mut [Instruction<'a>], allocated: &[Instruction<'a>], is_live_out: bool) {
    let users = code.iter().positions(|user| names_flags(user, false)).collect_vec();
    let partners = allocated.iter().filter(|user| names_flags(user, false)).collect_vec();
    if users.len() != partners.len() {
        return;
    }
    let setters = code.iter().positions(|setter| names_flags(setter, true)).collect_vec();
    for (position, &start) in setters.iter().enumerate() {
        let end = setters.get(position + 1).copied();
        let is_comparison = COMPARISONS.contains(&code[start].name) && code[start].explicit().len() == 2;
        if !is_comparison || (end.is_none() && is_live_out) {
            continue;
        }
        let own =
            users.partition_point(|&user| user <= start)..users.partition_point(|&user| user <= end.unwrap_or(user));
        let masks = own.clone().map(|user| mask(&code[users[user]]).zip(mask(partners[user])));
        let Some(masks) = masks.collect::<Option<Vec<_>>>() else { continue };
        if masks.iter().all(|&((_, old), _)| mirrored(old) == old) {
            code[start].is_equality_test = true;
        } else if masks.iter().all(|&((_, old), (_, new))| mirrored(old) == new) {
            code[start].operands.swap(0, 1);
            for (user, ((old, _), (new, _))) in own.zip(masks) {
                code[users[user]].operands[old] = partners[user].operands[new];
            }
        }
    }
}
