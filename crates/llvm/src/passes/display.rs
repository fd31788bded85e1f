//! What a row of the graph shows. A verdict needs none of it.

use super::frames::{Base, Frames, frame_code};
use super::pair::{Both, Pair};
use super::walk::{Item, Part};
use crate::mir::FrameCode;
use crate::render;
use compact_str::format_compact;
use regscope_core::ir::{Inst, Side};

pub(super) fn fill(pair: Pair, frames: Option<&Frames>, inst: &mut Inst, items: Both<Option<Item>>) {
    let shown = items.after.or(items.before).expect("a row has a side");
    let side = if items.after.is_some() { Side::After } else { Side::Before };
    let block = pair.listing(side).blocks[shown.block].name;
    inst.id = format_compact!("{block}#{}{}", if side == Side::After { "" } else { "b" }, shown.index);
    inst.operation = shown.instruction.name.into();
    let text = |item: Item| render::in_pass(item.instruction, phi_source(pair, item, items));
    inst.before = items.before.map(text);
    inst.after = items.after.map(text);
    let mut positions = items.before.iter().chain(&items.after).map(|item| item.instruction.position);
    inst.position = positions.find(|position| !position.is_empty()).map(Into::into);

    let stack = frames.zip(items.after).and_then(|(frames, item)| frames.at(Side::After, item).stack_after.pointer());
    inst.stack_pointer = stack.filter(|top| top.base != Base::Dynamic).map(|top| top.offset);
    let remark = match (shown.part, frame_code(pair, shown.instruction)) {
        (Part::Skipped, _) => Some("never runs: the unwinder enters at the label below"),
        (_, Some(FrameCode::Prologue)) => Some("prologue"),
        (_, Some(FrameCode::Epilogue)) => Some("epilogue"),
        _ if inst.is_moved => Some("moved"),
        _ if items.after.is_none() => Some("deleted"),
        _ => items.before.is_none().then_some("new"),
    };
    inst.remark = remark.map(Into::into);
}

/// The name of the block that a PHI's input comes from.
fn phi_source<'a>(pair: Pair<'a>, item: Item, items: Both<Option<Item>>) -> Option<&'a str> {
    let Part::Phi(from) = item.part else { return None };
    let is_after = items.after.is_some_and(|after| std::ptr::eq(after.instruction, item.instruction));
    Some(pair.listing(if is_after { Side::After } else { Side::Before }).blocks[from].name)
}
