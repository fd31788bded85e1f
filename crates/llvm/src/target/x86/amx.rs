//! AMX's tiles, which have a round of allocation of their own. The pass after it stores each tile's shape.

use crate::mir::{Instruction, MachineFunction, Operand};
use crate::target::hooks::{self, TileSpill};

/// A spill slot holds a tile as 16 rows of this many bytes.
const ROW_BYTES: i128 = 64;

/// The stack object from which the tiles' shapes are loaded. A program that loads its own has no virtual tile.
pub(super) fn configuration<'a>(before: &'a MachineFunction) -> Option<&'a str> {
    let load = before.instructions().find(|instruction| instruction.name.contains("LDTILECFG"))?;
    let has_tiles = before.virtuals.iter().any(|info| info.class_name.starts_with("tile"));
    load.explicit().first().map(Operand::text).filter(|object| has_tiles && object.starts_with("%stack."))
}

pub(super) fn spill<'a>(instruction: &'a Instruction<'a>) -> Option<TileSpill<'a>> {
    let (is_reload, (tile, address)) = match instruction.name.trim_end_matches("_EVEX") {
        "TILELOADD" => (true, instruction.explicit().split_first()?),
        "TILESTORED" => (false, instruction.explicit().split_last()?),
        _ => return None,
    };
    let [object, scale, stride, displacement, segment] = address else { return None };
    if [scale.text(), segment.text()] != ["1", "$noreg"] {
        return None;
    }
    let slot = hooks::frame_index_with_offset(object, Some(displacement), 1)?;
    Some(TileSpill { tile: tile.register()?, slot, is_reload, stride: (stride.register()?, ROW_BYTES) })
}
