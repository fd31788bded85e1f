//! Adds a listing's edges to the model.

use crate::mir::{MachineFunction, edges};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Edge, EdgeKind, Effect, Function, Inst};
use regscope_core::text::{InputError, Span};

/// `inst_of` gives the model's index for a block's instruction, and `unwind` the effects of an edge to a landing pad.
pub(super) fn connect(
    function: &mut Function,
    span: &Span,
    listing: &MachineFunction,
    inst_of: impl Fn(usize, usize) -> usize,
    unwind: impl Fn(usize) -> Vec<Effect>,
) -> Result<(), InputError> {
    let indexes = edges::block_indexes(listing);
    for (from, block) in listing.blocks.iter().enumerate() {
        if indexes[block.name] != from {
            return Err(span.error(block.line, format!("there are two blocks named {}", block.name)));
        }
        let changes_something = |inst: &Inst| inst.effects.iter().any(|effect| !matches!(effect, Effect::Read(_)));
        let last_change = function.blocks[from].insts.iter().rposition(changes_something);
        for name in edges::successors(listing, from) {
            let Some(&to) = indexes.get(name) else {
                let error = span.error(block.line, format!("{} leads to {name}, which is not listed", block.name));
                return Err(error.with_help("the dump may be cut off"));
            };
            let kind = if listing.blocks[to].is_landing_pad { EdgeKind::Exception } else { EdgeKind::Branch };
            let insts = edges::departures(block, &listing.blocks[to], to == from + 1).into_iter().map(|index| {
                let inst = inst_of(from, index?);
                (kind == EdgeKind::Exception || last_change > Some(inst)).then_some(inst as u32)
            });
            for inst in insts.dedup() {
                let effects = if kind == EdgeKind::Exception { unwind(to) } else { Vec::new() };
                function.connect(Edge { from: BlockId::new(from), inst, to: BlockId::new(to), kind, effects });
            }
        }
    }
    Ok(())
}
