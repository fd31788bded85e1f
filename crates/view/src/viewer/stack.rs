//! The stack frame as the Locations pane shows it.

use super::chart::Grid;
use crate::data::{FrameView, SlotView};
use itertools::Itertools;
use regscope_core::ir::{Bytes, Effect, FrameLayout, Function, Side};
use rustc_hash::FxHashMap;

/// The register that the prologue puts at each offset.
fn saved_registers(function: &Function, frame: &FrameLayout) -> FxHashMap<i64, String> {
    let mut saved = FxHashMap::default();
    let prologue = function.insts().filter(|(_, row)| row.remark.as_deref() == Some("prologue"));
    for effect in prologue.flat_map(|(_, row)| &row.effects) {
        let Effect::Copy(Side::After, copies) = effect else { continue };
        for copy in copies
            .iter()
            .filter(|copy| function.spaces.is_register(copy.from) && !function.spaces[copy.from.space].is_scratch)
        {
            if let Some(offset) = frame.offset(copy.to) {
                saved.insert(offset, function.spaces.holder_name(copy.from));
            }
        }
    }
    saved
}

/// What the caller has put there, such as the return address.
fn arrival(function: &Function, place: Bytes) -> Option<String> {
    let Effect::Write(pairs) = function.entry.first()? else { return None };
    pairs.iter().find(|pair| pair.location == place).map(|pair| function.spaces.name(pair.value))
}

pub(super) fn frame_view(function: &Function, grid: &Grid) -> Option<FrameView> {
    let frame = function.frame.as_ref()?;
    let saved = saved_registers(function, frame);
    let objects_at = |offset: i64| frame.objects.iter().filter(move |object| object.offset == offset);
    let mut slots = Vec::new();
    for (column, &bytes) in grid.columns().iter().enumerate() {
        let Some(offset) = frame.offset(bytes) else { continue };
        let label = match (saved.get(&offset), frame.object_at(offset)) {
            (Some(register), _) => format!("saved {register}"),
            (None, Some(object)) if object.offset < offset => format!("{}+{}", object.name, offset - object.offset),
            (None, Some(_)) => objects_at(offset).map(|object| &object.name).join(", "),
            (None, None) => arrival(function, bytes).unwrap_or_default(),
        };
        let is_saved_register = saved.contains_key(&offset);
        slots.push(SlotView { offset, size: bytes.len, label, is_saved_register, column: Some(column) });
    }
    for object in &frame.objects {
        if slots.iter().all(|slot| slot.offset != object.offset) {
            let label = objects_at(object.offset).map(|object| &object.name).join(", ");
            slots.push(SlotView {
                offset: object.offset,
                size: object.size,
                label,
                is_saved_register: false,
                column: None,
            });
        }
    }
    slots.sort_by_key(|slot| slot.offset);
    Some(FrameView { stack_pointer: frame.stack_pointer.to_string(), slots })
}
