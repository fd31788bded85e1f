//! For each fault, one run from the entry, through the break, to a read that suffers.

use crate::fault::ways_in;
use crate::lineage::{Hop, Lineages};
use crate::witness::Run;
use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::{Effect, Equation, Function, ProgPoint};
use regscope_core::solve::Solution;

pub struct FaultyRun {
    /// Up to just before the read.
    pub effects: Vec<ProgPoint>,
    pub wanted: Equation,
}

/// Of the first `count` faults. A story may end where a term takes its inputs, but these go on to a read of the model.
pub fn faulty_runs(function: &Function, count: usize) -> Vec<FaultyRun> {
    let (mut solution, mut lineages) = (Solution::solved(function), Lineages::default());
    let ways_in = ways_in(function, &Cfg::new(function));
    let is_read = |hop: &Hop| matches!(*hop, Hop::Read(at, _) if matches!(function.effect(at), Some(Effect::Read(_))));
    let mut runs = Vec::new();
    for id in solution.conflicts().faults().take(count).collect_vec() {
        // Junk harms only a value that is defined, so the run starts from that definition.
        let definition = solution.conflicts().definition(id);
        let Some(route) = lineages.routes(function, &mut solution, id, definition, 1, is_read).pop() else { continue };
        let Some(&Hop::Read(read, wanted)) = route.last() else { continue };
        let first = function.block_of(definition.unwrap_or(solution.conflicts().get(id).at).site);
        let approach = std::iter::successors(ways_in[first.index()], |&edge| ways_in[function.edge(edge).from.index()]);
        let mut edges = approach.collect_vec();
        edges.reverse();
        edges.extend(route.iter().filter_map(|hop| if let Hop::Edge(edge, _) = *hop { Some(edge) } else { None }));
        runs.push(FaultyRun { effects: Run::new(function, &edges, read).points, wanted });
    }
    runs
}
