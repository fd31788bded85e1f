//! What is known of a function's memory: its spill slots, and what never changes.

use crate::mir::{Constant, FrameObject, Instruction, MachineFunction, Operand, object_index};
use crate::table::{Access, Flag, Kind};
use crate::target::{StackAddress, Subtarget};
use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Frame<'a> {
    pub subtarget: Subtarget,
    /// The objects that the allocator added, in this round or for the vectors of an earlier one.
    pub slots: FxHashMap<u32, FrameObject>,
    /// Arguments on the stack that keep their values, and those that the function stores over.
    immutable: FxHashSet<u32>,
    overwritten: FxHashSet<u32>,
    constants: &'a [Constant],
    tile_configuration: Option<CompactString>,
}

impl<'a> Frame<'a> {
    pub fn new(subtarget: Subtarget, before: &MachineFunction, after: &'a MachineFunction) -> Self {
        let is_slot = |(index, object): &(&u32, &FrameObject)| {
            let is_earlier = || object.is_scalable && is_only_spilled_to(subtarget, before, **index);
            (!before.stack.contains_key(index) || is_earlier()) && (after.is_log || object.is_spill_slot)
        };
        let slots = after.stack.iter().filter(is_slot).map(|(&index, &object)| (index, object)).collect();
        let overwritten = arguments_touched_by(before, |instruction| instruction.is(Flag::Stores));
        // A log does not show the flag, but an argument whose address is not taken cannot change behind our back.
        let exposed = arguments_touched_by(before, |instruction| before.is_log && !instruction.is(Flag::Loads));
        let is_immutable = |(index, object): &(&u32, &FrameObject)| {
            (before.is_log || object.is_immutable) && !overwritten.contains(index) && !exposed.contains(index)
        };
        let immutable = before.fixed_stack.iter().filter(is_immutable).map(|(&index, _)| index).collect();
        let tile_configuration = subtarget.hooks.tile_configuration(before).map(Into::into);
        Self { subtarget, slots, immutable, overwritten, constants: &after.constants, tile_configuration }
    }

    pub fn configures_tiles(&self, instruction: &Instruction) -> bool {
        let is_at = |object: &CompactString| instruction.explicit().first().is_some_and(|first| first.text() == object);
        self.tile_configuration.as_ref().is_some_and(is_at)
            && matches!(self.subtarget.kind(instruction), Some(Kind::Store(_) | Kind::StoreImmediate(..)))
    }

    pub fn is_slot(&self, address: &StackAddress) -> bool {
        self.slots.contains_key(&address.index)
    }

    /// The spill slot that an operand names.
    pub fn slot_of(&self, operand: &Operand) -> Option<(u32, &FrameObject)> {
        let index = object_index(operand.plain()?, "%stack.")?;
        Some((index, self.slots.get(&index)?))
    }

    /// The entry of the constant pool that an operand names.
    pub fn constant_of(&self, operand: &Operand) -> Option<&Constant> {
        self.constants.get(object_index(operand.plain()?, "%const.")? as usize)
    }

    /// The value of every byte of a constant pool entry, if it is all zeros or all ones.
    pub fn uniform_constant(&self, address: &[Operand]) -> Option<i128> {
        let text = &address.iter().find_map(|operand| self.constant_of(operand))?.value;
        let elements = text.rsplit(['<', '(']).next()?.trim_end_matches(['>', ')']).split(", ");
        let value = |element: &str| match element.rsplit(' ').next()? {
            "zeroinitializer" | "0" | "0.000000e+00" | "0xH0000" | "0xL00000000000000000000000000000000" => Some(0),
            "-1" => Some(-1),
            _ => None,
        };
        elements.map(value).all_equal_value().ok()?
    }

    /// Whether a load gives the same wherever it is.
    pub fn is_unchanging(&self, load: &Instruction) -> bool {
        if load.memory.is_ordered {
            return false;
        }
        let is_marked = load.memory.is_constant;
        match load.explicit().iter().find_map(|operand| object_index(operand.plain()?, "%fixed-stack.")) {
            Some(index) => self.immutable.contains(&index) || (is_marked && !self.overwritten.contains(&index)),
            None => is_marked || load.explicit().iter().any(|operand| operand.text().starts_with("%const.")),
        }
    }
}

/// Whether an object is only loaded and stored whole, by name, and is no local of the source program.
fn is_only_spilled_to(subtarget: Subtarget, function: &MachineFunction, index: u32) -> bool {
    let is_it = |text: &str| object_index(text, "%stack.") == Some(index);
    let mut users = function.instructions().filter(|user| user.explicit().iter().any(|operand| is_it(operand.text())));
    users.all(|user| {
        let pointer = user.memory_operands().next().and_then(|memory| memory.pointer());
        let slot = match subtarget.kind(user) {
            Some(Kind::Load(access @ Access::WHOLE)) => subtarget.hooks.is_load_from_stack_slot(user, access),
            Some(Kind::Store(access @ Access::WHOLE)) => {
                subtarget.hooks.is_store_to_stack_slot(user, access).map(|(_, slot)| slot)
            }
            _ => None,
        };
        slot.is_some() && !user.memory.is_ordered && pointer.is_some_and(|(base, _)| is_it(base))
    })
}

/// The fixed objects that overlap one which such an instruction names. A tail call's arguments overlap the caller's.
fn arguments_touched_by(function: &MachineFunction, touches: impl Fn(&Instruction) -> bool) -> FxHashSet<u32> {
    let objects = &function.fixed_stack;
    if objects.is_empty() {
        return FxHashSet::default();
    }
    let operands = function.instructions().filter(|instruction| touches(instruction)).flat_map(Instruction::explicit);
    let named: FxHashSet<_> = operands.filter_map(|operand| object_index(operand.text(), "%fixed-stack.")).collect();
    let end = |object: &FrameObject| object.offset.saturating_add(object.size.max(1).into());
    let is_touched = |object: &FrameObject| {
        let mut others = named.iter().filter_map(|index| objects.get(index));
        others.any(|other| other.offset < end(object) && object.offset < end(other))
    };
    objects.iter().filter(|(_, object)| is_touched(object)).map(|(&index, _)| index).collect()
}
