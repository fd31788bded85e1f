//! Rewrites a listing into plainer instructions that mean the same, and marks its prologue and epilogues where LLVM
//! does not.

use crate::mir::{Instruction, MachineFunction};
use crate::pipeline::Freedom;
use crate::target::Subtarget;
use std::borrow::Cow;

pub(crate) fn expand<'l, 'a>(
    subtarget: Subtarget,
    listing: &'l MachineFunction<'a>,
    freedoms: &[Freedom],
) -> Cow<'l, MachineFunction<'a>> {
    let (hooks, table, expands) = (subtarget.hooks, subtarget.table, freedoms.contains(&Freedom::Expands));
    let rewrite = |instruction: &Instruction<'a>| {
        let mark = instruction.frame_code.is_none().then(|| hooks.frame_code(instruction)).flatten();
        let marked = mark.map(|mark| instruction.clone().marked(Some(mark)));
        let current = marked.as_ref().unwrap_or(instruction);
        let parts =
            hooks.expansion(table, current).or_else(|| expands.then(|| hooks.post_ra_expansion(table, current))?);
        parts.or(marked.map(|marked| vec![marked]))
    };
    if !listing.instructions().any(|instruction| rewrite(instruction).is_some()) {
        return Cow::Borrowed(listing);
    }
    let mut expanded = listing.clone();
    for block in &mut expanded.blocks {
        for instruction in std::mem::take(&mut block.instructions) {
            match rewrite(&instruction) {
                Some(parts) => block.instructions.extend(parts),
                None => block.instructions.push(instruction),
            }
        }
    }
    Cow::Owned(expanded)
}
