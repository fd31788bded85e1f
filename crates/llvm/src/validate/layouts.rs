//! Where the way in which a register lies in memory matters: in a slot that is not always accessed in one way.

use crate::mir::{Instruction, MachineFunction, object_index};
use crate::table::Kind;
use crate::target::Subtarget;
use regscope_core::Finding;
use rustc_hash::FxHashMap;

fn stack_object(instruction: &Instruction) -> Option<u32> {
    instruction.explicit().iter().find_map(|operand| object_index(operand.plain()?, "%stack."))
}

/// Whether a plain load or store takes only part of its object, which is another part in the other byte order.
pub(crate) fn has_partial_access(subtarget: Subtarget, listing: &MachineFunction) -> bool {
    listing.instructions().any(|instruction| {
        let Some(object) = stack_object(instruction).and_then(|index| listing.stack.get(&index)) else { return false };
        let Some(Kind::Load(access) | Kind::Store(access)) = subtarget.kind(instruction) else { return false };
        access.width.is_some_and(|width| width < object.size)
    })
}

/// The first load or store of a spill slot that another accesses with a different layout.
pub(crate) fn mixed_layouts(
    subtarget: Subtarget,
    before: &MachineFunction,
    after: &MachineFunction,
) -> Option<Finding> {
    let mut first_accesses = FxHashMap::default();
    for access in after.instructions() {
        if !matches!(subtarget.kind(access), Some(Kind::Load(_) | Kind::Store(_))) {
            continue;
        }
        let Some(slot) = stack_object(access).filter(|index| !before.stack.contains_key(index)) else { continue };
        let layout = subtarget.hooks.memory_layout(access.name);
        let (first, first_layout) = *first_accesses.entry(slot).or_insert((access.name, layout));
        if layout != first_layout {
            let reason = format!("{first} accesses %stack.{slot} too, and lays a register out in another way");
            return Some(Finding::not_understood(access.line, access.name, &reason));
        }
    }
    None
}
