//! A function's two listings, side by side.

use super::align::{self, Item, Step};
use super::frame::Frame;
use super::unpaired;
use crate::mir::{MachineFunction, edges};
use crate::target::{FunctionInfo, Subtarget};
use crate::verify::Fault;
use itertools::Itertools;
use regscope_core::ir::{BlockId, Side, Site};
use regscope_core::{Finding, rule};

pub(crate) struct Alignment<'a, 's> {
    pub info: FunctionInfo<'a>,
    /// Whether a later round of allocation is still to place some of the virtual registers.
    pub(super) is_early_round: bool,
    pub frame: &'a Frame<'a>,
    /// By block.
    pub(super) before: &'a [Vec<Item<'a>>],
    pub(super) steps: &'s [Vec<Step<'a>>],
}

/// The listings must have no [`difference`].
pub(crate) fn with_alignment<T>(
    subtarget: Subtarget,
    info: FunctionInfo,
    is_early_round: bool,
    use_it: impl FnOnce(&Alignment) -> T,
) -> T {
    let frame = Frame::new(subtarget, info.before, info.after);
    let (before, after) = (items(&frame, info.before, Side::Before), items(&frame, info.after, Side::After));
    let steps = before.iter().zip(&after).map(|(before, after)| align::align(&frame, before, after)).collect_vec();
    use_it(&Alignment { info, is_early_round, frame: &frame, before: &before, steps: &steps })
}

fn items<'a>(frame: &Frame<'a>, listing: &'a MachineFunction, side: Side) -> Vec<Vec<Item<'a>>> {
    let item =
        |(index, instruction)| Item { instruction, index, unpaired: unpaired::classify(frame, instruction, side) };
    listing.blocks.iter().map(|block| block.instructions.iter().enumerate().map(item).collect()).collect()
}

impl Alignment<'_, '_> {
    /// The step that holds one of a block's instructions.
    pub(super) fn inst_of(&self, block: usize, index: usize, side: Side) -> Option<usize> {
        let item = |step: &Step| if side == Side::After { step.after } else { step.before }.map(|item| item.index);
        // No step holds two instructions of one side.
        let later = self.steps[block].get(index..)?;
        later.iter().position(|step| item(step) == Some(index)).map(|skipped| index + skipped)
    }

    /// A fault of one listing, at the step that shows it.
    pub fn place(&self, fault: Fault, is_after: bool) -> Finding {
        let side = if is_after { Side::After } else { Side::Before };
        let inst = fault.index.and_then(|index| self.inst_of(fault.block, index, side));
        let inst = inst.or(self.steps[fault.block].len().checked_sub(1));
        Finding { site: inst.map(|inst| Site::Inst(BlockId::new(fault.block), inst as u32)), ..fault.finding }
    }
}

/// What the allocator never changes, if it differs.
pub(crate) fn difference(before: &MachineFunction, after: &MachineFunction) -> Option<Finding> {
    let differs =
        |line, what: &str| Some(Finding::new(rule::NOT_UNDERSTOOD, line, format!("the two listings differ in {what}")));
    if let Some(&line) = before.garbled.iter().chain(&after.garbled).next() {
        let message = "this line is not an instruction; other output may have broken into it";
        return Some(Finding::new(rule::NOT_UNDERSTOOD, line, message));
    }
    let keeps_constants = before.constants.len() <= after.constants.len()
        && before.constants.iter().zip(&after.constants).all(|(old, new)| old.value == new.value);
    if !keeps_constants || before.jump_tables != after.jump_tables {
        return differs(after.line, "their constants or jump tables");
    }
    if !before.bundled_opcodes().eq(after.bundled_opcodes())
        && after.instructions().chain(before.instructions()).any(|head| head.name == "BUNDLE")
    {
        return differs(after.line, "their bundles");
    }
    for (index, (old, new)) in before.blocks.iter().zip(&after.blocks).enumerate() {
        if old.name != new.name || (old.is_landing_pad, old.is_funclet) != (new.is_landing_pad, new.is_funclet) {
            return differs(new.line, "their blocks");
        }
        let successors = |listing| edges::successors(listing, index).into_iter().map(String::from).sorted();
        let are_listed_alike = old.successors.is_some() && old.successors == new.successors;
        if !are_listed_alike && !successors(before).eq(successors(after)) {
            return differs(new.line, &format!("the successors of {}", new.name));
        }
    }
    differs(after.line, "their number of blocks").filter(|_| before.blocks.len() != after.blocks.len())
}
