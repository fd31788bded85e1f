//! Adds a listing's edges to the model.

use crate::llvm::mir::{MachineFunction, edges};
use crate::{InputError, Part};
use itertools::Itertools;
use regscope_core::model::{BlockId, Edge, EdgeKind, Effect, Function, Row};

/// `row_of` gives the row of a block's instruction, and `unwind` the effects of an edge to a landing pad.
pub(super) fn connect(
    function: &mut Function,
    part: &Part,
    listing: &MachineFunction,
    row_of: impl Fn(usize, usize) -> usize,
    unwind: impl Fn(usize) -> Vec<Effect>,
) -> Result<(), InputError> {
    let indexes = edges::block_indexes(listing);
    for (from, block) in listing.blocks.iter().enumerate() {
        if indexes[block.name] != from {
            return Err(part.error(block.line, format!("there are two blocks named {}", block.name)));
        }
        let changes_something = |row: &Row| row.effects.iter().any(|effect| !matches!(effect, Effect::Read(_)));
        let last_change = function.blocks[from].rows.iter().rposition(changes_something);
        for name in edges::successors(listing, from) {
            let Some(&to) = indexes.get(name) else {
                let error = part.error(block.line, format!("{} leads to {name}, which is not listed", block.name));
                return Err(error.with_help("the dump may be cut off"));
            };
            let kind = if listing.blocks[to].is_landing_pad { EdgeKind::Exception } else { EdgeKind::Branch };
            let rows = edges::departures(block, &listing.blocks[to], to == from + 1).into_iter().map(|index| {
                let row = row_of(from, index?);
                (kind == EdgeKind::Exception || last_change > Some(row)).then_some(row as u32)
            });
            for row in rows.dedup() {
                let effects = if kind == EdgeKind::Exception { unwind(to) } else { Vec::new() };
                let edge =
                    function.add_edge(Edge { from: BlockId::new(from), row, to: BlockId::new(to), kind, effects });
                match row {
                    Some(row) => function.blocks[from].rows[row as usize].effects.push(Effect::Leave(edge)),
                    None => function.blocks[from].exits.push(edge),
                }
            }
        }
    }
    Ok(())
}
