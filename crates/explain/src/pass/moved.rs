//! An instruction that a pass moved has two rows: where it was, and where it is.

use itertools::Itertools;
use regscope_core::ir::{Function, Inst, Site};
use rustc_hash::FxHashMap;

/// The other row of each moved instruction. Those of equal text pair in order, and then those of one opcode in one block.
pub fn counterparts(function: &Function) -> FxHashMap<Site, Site> {
    let mut counterparts = FxHashMap::default();
    let moved = function.insts().filter(|(_, row)| row.is_moved).collect_vec();
    let by_text = moved.iter().copied().into_group_map_by(|(_, row)| row.before.as_ref().or(row.after.as_ref()));
    for rows in by_text.into_values() {
        pair_up(rows, &mut counterparts);
    }
    let rest = moved.into_iter().filter(|(site, _)| !counterparts.contains_key(site));
    for rows in rest.into_group_map_by(|&(site, row)| (function.block_of(site), &row.operation)).into_values() {
        pair_up(rows, &mut counterparts);
    }
    counterparts
}

/// A line that is in several blocks has more rows than its counterpart.
fn pair_up(rows: Vec<(Site, &Inst)>, counterparts: &mut FxHashMap<Site, Site>) {
    let (new, old): (Vec<_>, Vec<_>) = rows.into_iter().partition(|(_, row)| row.is_inserted());
    for (these, those) in [(&old, &new), (&new, &old)] {
        for (index, &(site, _)) in these.iter().enumerate() {
            if let Some(&(other, _)) = those.get(index).or(those.last()) {
                counterparts.insert(site, other);
            }
        }
    }
}
