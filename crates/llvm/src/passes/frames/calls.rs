//! Before frame layout, two pseudo-instructions enclose each call and say how much room its arguments need.

use super::Position;
use crate::mir::{Instruction, Operand};
use crate::passes::pair::Pair;
use crate::passes::product::{End, Product};
use crate::passes::slots;
use crate::table::Flag;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub(super) struct CallFrame {
    /// The instruction that opens it, before the pass.
    pub opening: Position,
    /// The call, after the pass.
    pub after: Position,
    pub size: i64,
    /// How much of that the program before pushes itself.
    pub pushed: i64,
    /// How much the callee pops.
    pub popped: i64,
}

/// Sorted by their calls after the pass.
pub(super) fn call_frames(pair: Pair, product: &Product) -> Vec<CallFrame> {
    let anchors = product
        .stretches
        .iter()
        .filter_map(|stretch| if let End::Anchors(anchors) = stretch.end { Some(anchors) } else { None });
    let partners: FxHashMap<_, _> =
        anchors.map(|both| ((both.before.block, both.before.index), (both.after.block, both.after.index))).collect();
    let description = pair.subtarget.description;
    let number = |instruction: &Instruction, index: usize| {
        instruction.explicit().get(index).and_then(Operand::immediate).unwrap_or(0).clamp(0, 1 << 30)
    };
    let (mut frames, mut open, mut has_call) = (Vec::new(), None::<CallFrame>, false);
    for (position, instruction) in pair.before.indexed() {
        if description.opens_call_frame(instruction) {
            (open, has_call) = (
                Some(CallFrame {
                    opening: position,
                    after: position,
                    size: number(instruction, 0) + i64::from(description.save_area),
                    pushed: 0,
                    popped: 0,
                }),
                false,
            );
        } else if let Some(frame) = open.as_mut().filter(|_| !has_call && !description.closes_call_frame(instruction)) {
            frame.pushed += pair.subtarget.hooks.stack_adjustment(instruction);
            if let Some(&after) = partners.get(&position).filter(|_| instruction.is(Flag::Call)) {
                (frame.after, has_call) = (after, true);
                frames.push(*frame);
            }
        } else if description.closes_call_frame(instruction)
            && let Some(frame) = open.take().filter(|_| has_call).and(frames.last_mut())
        {
            frame.popped = number(instruction, 1);
        }
    }
    if description.save_area > 0 && frames.is_empty() {
        let size = lowest_free_offset(pair);
        for (opening, _) in pair.before.indexed().filter(|(_, call)| call.is(Flag::Call) && !call.is(Flag::Return)) {
            frames.extend(partners.get(&opening).map(|&after| CallFrame {
                opening,
                after,
                size,
                pushed: 0,
                popped: 0,
            }));
        }
    }
    frames.sort_by_key(|frame| frame.after);
    frames
}

/// Newer versions drop SystemZ's two pseudo-instructions early. Its calls share one area, which ends above the last
/// argument that is stored there.
fn lowest_free_offset(pair: Pair) -> i64 {
    let end = |store: &Instruction| {
        let address = pair.subtarget.hooks.addresses(store).into_iter().next()?;
        let is_argument = store.input(address.base)?.physical() == Some(pair.stack_pointer());
        let width = slots::width(pair.subtarget, store, &address).unwrap_or(1);
        is_argument.then(|| address.offset.clamp(0, 1 << 30) + i64::from(width))
    };
    let stores = pair.before.instructions().filter(|store| store.is(Flag::Stores));
    stores.filter_map(end).fold(pair.subtarget.description.save_area.into(), i64::max)
}
