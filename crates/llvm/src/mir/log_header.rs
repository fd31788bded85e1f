//! What a log prints ahead of a function's blocks: its frame, constants and jump tables.

use super::function::{Constant, FrameObject, MachineFunction};
use super::syntax::leading_number;

/// The numbers of LLVM's `TargetStackID` for scalable vectors and scalable predicates.
const SCALABLE_STACKS: [u32; 2] = [2, 4];

pub(super) fn add_line(function: &mut MachineFunction, text: &str) {
    let Some((key, value)) = text.split_once(": ") else { return };
    if let Some(index) = key.strip_prefix("fi#") {
        let object = frame_object(value);
        // Fixed objects have negative indexes here, and operands count them in this order.
        match index.parse() {
            Ok(index) => function.stack.insert(index, object),
            Err(_) => function.fixed_stack.insert(function.fixed_stack.len() as u32, object),
        };
    } else if key.starts_with("cp#") {
        let (value, alignment) = value.rsplit_once(", align=").unwrap_or((value, ""));
        function.constants.push(Constant { value: value.into(), alignment: leading_number(alignment) });
    } else if key.starts_with("%jump-table.") {
        function.jump_tables.push(value.into());
    }
}

/// `id=2 size=16, align=16, at location [SP+8]`
fn frame_object(text: &str) -> FrameObject {
    let number = |key: &str| leading_number(text.split_once(key)?.1);
    let offset = text.split_once("[SP").and_then(|(_, offset)| offset.trim_end_matches(']').parse().ok());
    FrameObject {
        size: number("size=").unwrap_or(0),
        // LLVM prints no location where the offset is -1.
        offset: if text.contains("[SP") { offset.unwrap_or(0) } else { -1 },
        alignment: number("align="),
        is_variable_sized: text.contains("variable sized"),
        is_dead: text == "dead",
        is_scalable: number("id=").is_some_and(|id| SCALABLE_STACKS.contains(&id)),
        ..FrameObject::default()
    }
}
