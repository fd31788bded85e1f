//! Why an equation is there: the reads that need it, and the steps at which it comes and goes.

use crate::lineage::Lineages;
use itertools::Itertools;
use regscope_core::ir::{BlockId, Equation, Function, Site};
use regscope_core::solve::{Action, Observer, Solution, Trace, WorkingSet};

const MAX_READS: usize = 50;

#[derive(Debug, Default)]
pub struct Why {
    /// Each read, with what it asks for there. Moves and copies on the way may have changed that.
    pub reads: Vec<(Site, Equation)>,
    /// In order. At each the solver first finds it in a set, or first carries it into an instruction that ends it.
    pub changes: Vec<usize>,
}

/// At which boundaries of a block the equation stands.
struct Presence<'a>(&'a [Equation], Vec<bool>);

impl Observer for Presence<'_> {
    fn reached(&mut self, boundary: usize, set: &WorkingSet) {
        self.1[boundary] = set.iter().any(|tagged| self.0.contains(&tagged.equation));
    }
}

/// `is_meant` picks out the equation, which goes by the same names as any other cut of the same bytes.
pub fn why(
    function: &Function,
    solution: &mut Solution,
    trace: &Trace,
    is_meant: impl Fn(&Solution, Equation) -> bool,
) -> Why {
    let mut lineages = Lineages::default();
    let occurrences =
        function.block_ids().flat_map(|block| lineages.occurrences(function, solution, block)).collect_vec();
    let meant = occurrences
        .iter()
        .map(|&(.., equation)| equation)
        .unique()
        .filter(|&equation| is_meant(solution, equation))
        .collect_vec();
    let occurrences = occurrences.into_iter().filter(|(.., equation)| meant.contains(equation)).collect_vec();
    let mut changes = occurrences
        .iter()
        .map(|&(block, ..)| block)
        .dedup()
        .flat_map(|block| changes(function, solution, trace, block, &meant))
        .collect_vec();
    changes.sort_unstable();
    let reads =
        lineages.reads(function, solution, occurrences.into_iter().map(|(block, tag, _)| (block, tag)), MAX_READS);
    Why { reads: reads.into_iter().sorted().dedup().collect(), changes }
}

fn changes(
    function: &Function,
    solution: &mut Solution,
    trace: &Trace,
    block: BlockId,
    meant: &[Equation],
) -> Vec<usize> {
    let count = function.block(block).insts.len();
    let (mut earlier, mut changes) = (vec![false; count + 1], Vec::new());
    for &visit in trace.visits_of(block) {
        let mut presence = Presence(meant, vec![false; count + 1]);
        solution.replay(function, block, |successor| trace.known(successor, visit), &mut presence);
        let now = presence.1;
        let is_new = |boundary: usize| now[boundary] && !earlier[boundary];
        if is_new(count) {
            changes.push(trace.number(visit, Action::Join));
        }
        let insts = (0..count).filter(|&inst| now[inst] != now[inst + 1] && (is_new(inst) || is_new(inst + 1)));
        changes.extend(insts.map(|inst| trace.number(visit, Action::Inst(inst as u32))));
        earlier = now;
    }
    changes
}
