//! Which values the spills and reloads are for, and where registers run short.

use super::{CLASS_NAMES, Count, Crowd, Kind, MAX_LISTED, Pressure, ValueCost, classes, moves};
use itertools::Itertools;
use regscope_core::ir::{Equation, Function, Site, SpaceId};
use regscope_core::solve::Solution;
use rustc_hash::{FxHashMap, FxHashSet};

/// The sets of a long block are recomputed this many at a time.
const ROWS_AT_ONCE: usize = 512;

#[derive(Default)]
struct Spilt {
    spills: Count,
    reloads: Count,
    /// Whether it is a call, how many registers are taken there, and the place.
    worst: Option<(bool, usize, Site)>,
}

pub(super) fn survey(
    function: &Function,
    solution: &mut Solution,
    frequencies: &[f64],
) -> (Vec<ValueCost>, Vec<Pressure>) {
    let (spaces, classes) = (&function.spaces, classes(function));
    let mut spilt = FxHashMap::<SpaceId, Spilt>::default();
    let mut peaks = [(0, Site::Entry); CLASS_NAMES.len()];
    for block in function.block_ids() {
        let rows = &function.block(block).insts;
        for first in (0..rows.len()).step_by(ROWS_AT_ONCE) {
            let mut sets = solution.sets(function, block, |_| usize::MAX, first..=rows.len().min(first + ROWS_AT_ONCE));
            sets.iter_mut().for_each(|set| set.retain(|&equation| solution.terms().is_plain(equation)));
            for ((above, below), index) in sets.iter().tuple_windows().zip(first..) {
                let (site, row) = (Site::Inst(block, index as u32), &rows[index]);
                let held = above.iter().filter(|it| spaces.is_register(it.location));
                let taken = held.map(|it| it.location.space).unique().filter_map(|space| classes.get(&space)).counts();
                for (&class, &count) in &taken {
                    if count > peaks[*class].0 {
                        peaks[*class] = (count, site);
                    }
                }
                // An argument has a register before its call, and may have none across it.
                let across = if row.is_call { below } else { above };
                let (held, stored): (Vec<&Equation>, Vec<_>) =
                    across.iter().partition(|it| spaces.is_register(it.location));
                let in_registers: FxHashSet<_> = held.iter().map(|it| it.value.space).collect();
                for equation in stored.iter().filter(|it| !in_registers.contains(&it.value.space)) {
                    let here = (row.is_call, taken.values().sum(), site);
                    let worst = &mut spilt.entry(equation.value.space).or_default().worst;
                    if worst.is_none_or(|worst| (worst.0, worst.1) < (here.0, here.1)) {
                        *worst = Some(here);
                    }
                }
                for (kind, slot) in moves(function, &row.effects, row.is_inserted()) {
                    let set = if kind == Kind::Spill { below } else { above };
                    let owners = set.iter().filter(|it| it.location.overlaps(slot) && !spaces.is_register(slot));
                    let Some(owner) = owners.map(|it| it.value).min_by_key(|&it| (spaces.is_precoloured(it), it))
                    else {
                        continue;
                    };
                    let own = spilt.entry(owner.space).or_default();
                    let count = if kind == Kind::Spill { &mut own.spills } else { &mut own.reloads };
                    count.add(Count { count: 1, weighted: frequencies[block.index()] });
                }
            }
        }
    }
    let weight = |own: &Spilt| own.spills.weighted + own.reloads.weighted;
    let costly = spilt.into_iter().filter(|(_, own)| weight(own) > 0.0);
    let costly = costly.sorted_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)).then(a.0.cmp(&b.0))).take(MAX_LISTED);
    let values = costly.map(|(value, own)| ValueCost {
        value: spaces[value].name.to_string(),
        spills: own.spills,
        reloads: own.reloads,
        crowded_at: own.worst.and_then(|(.., site)| crowd(function, solution, site)),
    });
    let pressure = peaks.into_iter().enumerate().filter_map(|(class, (most, site))| {
        Some(Pressure {
            class: CLASS_NAMES[class].into(),
            most,
            used: classes.values().filter(|&&own| own == class).count(),
            block: function.block(function.block_of(site)).name.to_string(),
            instruction: function.inst(site)?.id.to_string(),
        })
    });
    (values.collect(), pressure.collect())
}

fn crowd(function: &Function, solution: &mut Solution, site: Site) -> Option<Crowd> {
    let (spaces, block, row) = (&function.spaces, function.block_of(site), function.inst(site)?);
    let boundary = function.inst_index(site)? as usize;
    let mut set = solution.sets(function, block, |_| usize::MAX, boundary..=boundary).concat();
    set.retain(|&it| {
        solution.terms().is_plain(it) && spaces.is_register(it.location) && !spaces.is_precoloured(it.value)
    });
    Some(Crowd {
        block: function.block(block).name.to_string(),
        instruction: row.id.to_string(),
        label: function.label(site),
        is_call: row.is_call,
        live: set
            .iter()
            .map(|it| it.value.space)
            .sorted()
            .dedup()
            .map(|value| spaces[value].name.to_string())
            .collect(),
    })
}
