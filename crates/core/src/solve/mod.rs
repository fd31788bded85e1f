//! The backward dataflow, to its fixed point.
//!
//! The lattice is sets of equations under union. Equations are independent of each other, so a visit to a block
//! propagates only those that are new. Each block's set keeps its order of arrival, so the state after any visit is
//! a prefix of the final one, and the whole trace is one [`Visit`] per visit.

mod buckets;
mod conflicts;
mod excuses;
mod observer;
mod shortcuts;
mod starts;
mod sweep;
mod term;
mod trace;
mod transfer;
mod working_set;

pub use conflicts::{Cause, Conflict, ConflictId, Conflicts};
pub use observer::Observer;
pub use shortcuts::Shortcuts;
pub use term::{Term, Terms};
pub use trace::{Action, Step, Trace};
pub use working_set::{Tag, Tagged, WorkingSet};

use crate::ir::{BlockId, EdgeId, Effect, Equation, Function, ProgPoint};
use crate::{Cfg, Verdict};
use rustc_hash::FxHashMap;
use shortcuts::Writers;
use starts::{EquationId, Starts};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;
use sweep::{Demand, Sweep, Sweeper};

const MAX_EQUATIONS: usize = 20_000_000;
/// A right allocation needs a few terms for each instruction. In a loop, a wrong one can breed them without end.
const TERMS_PER_INST: usize = 20;
const SPARE_TERMS: usize = 20_000;
const MAX_STEPS: usize = 200_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub block: BlockId,
    /// From 1. An iteration is one sweep, in postorder, over the blocks whose successors' sets grew.
    pub iteration: u32,
    /// The visit that put the block back on the worklist.
    pub queued_by: Option<u32>,
    /// How many equations were at the block's start afterwards.
    pub known: u32,
}

#[derive(Debug)]
pub struct Solution {
    starts: Starts,
    visits: Vec<Visit>,
    sweeper: Sweeper,
    scratch: Scratch,
    is_cut_short: bool,
}

/// What the visits of one run share.
#[derive(Debug, Default)]
struct Scratch {
    /// For each edge, how many of its target's equations have been taken up it.
    propagated: Vec<u32>,
    /// For each bucket, the last visit to a block that changes it, counted over all runs.
    changed: Vec<u32>,
    visits: u32,
    /// For each long block, how often it has been revisited, and past a few times its index.
    revisited: FxHashMap<BlockId, (u32, Option<Writers>)>,
    arrivals: Vec<EquationId>,
}

impl Solution {
    pub fn new(function: &Function) -> Self {
        Self::with_shortcuts(function, Shortcuts::default())
    }

    fn with_shortcuts(function: &Function, shortcuts: Shortcuts) -> Self {
        let sweeper = Sweeper::new(function, shortcuts);
        let scratch = Scratch { changed: vec![0; sweeper.buckets.count() + 1], ..Scratch::default() };
        let starts = Starts::new(function.blocks.len(), shortcuts);
        Self { starts, visits: Vec::new(), sweeper, scratch, is_cut_short: false }
    }

    /// The fixed point alone, with no findings made of it. The error names the limit that was passed.
    pub fn of(function: &Function, shortcuts: Shortcuts) -> Result<Self, String> {
        let mut solution = Self::with_shortcuts(function, shortcuts);
        solution.solve(function, &Cfg::new(function))?;
        Ok(solution)
    }

    /// As far as the solver's limits let it go.
    pub fn solved(function: &Function) -> Self {
        let mut solution = Self::new(function);
        // Whoever gives the verdict meets the same limit, and reports it.
        let _ = solution.solve(function, &Cfg::new(function));
        solution
    }

    /// The error names the limit that was passed.
    pub fn solve(&mut self, function: &Function, cfg: &Cfg) -> Result<(), String> {
        self.run(function, cfg, Demand::Reads, None)
    }

    /// Stops as soon as the verdict is as bad as `enough`.
    pub(crate) fn judge(function: &Function, enough: Verdict) -> Verdict {
        let mut solution = Self::new(function);
        let outcome = solution.run(function, &Cfg::new(function), Demand::Reads, Some(enough));
        solution.conflicts().verdict().max(outcome.map_or(Verdict::Inconclusive, |()| Verdict::Valid))
    }

    fn run(&mut self, function: &Function, cfg: &Cfg, demand: Demand, enough: Option<Verdict>) -> Result<(), String> {
        let mut queued = vec![false; function.blocks.len()];
        let mut worklist = BinaryHeap::new();
        let first = match demand {
            Demand::Only(point, _) => &[function.block_of(point.site)][..],
            _ => cfg.postorder(),
        };
        for &block in first {
            queued[block.index()] = true;
            worklist.push(Reverse((1, cfg.position(block), None)));
        }

        self.scratch.propagated = vec![0; function.edges.len()];
        self.scratch.revisited.clear();
        let (mut equations, mut steps) = (0, 0);
        let max_terms =
            SPARE_TERMS + TERMS_PER_INST * function.blocks.iter().map(|block| block.insts.len()).sum::<usize>();

        while let Some(Reverse((iteration, position, queued_by))) = worklist.pop() {
            let block = cfg.postorder()[position as usize];
            let visit = self.visits.len() as u32;
            queued[block.index()] = false;
            let demand = if queued_by.is_none() { demand } else { Demand::Nothing };
            let (grown, work) = self.visit(function, block, demand);
            self.visits.push(Visit { block, iteration, queued_by, known: self.starts.ids(block).len() as u32 });

            for &edge in if grown > 0 { cfg.incoming(block) } else { &[] } {
                let from = function.edge(edge).from;
                if !queued[from.index()] {
                    queued[from.index()] = true;
                    let iteration = iteration + u32::from(cfg.position(from) <= position);
                    worklist.push(Reverse((iteration, cfg.position(from), Some(visit))));
                }
            }
            equations += grown;
            steps += 1 + work + cfg.outgoing(block).len();
            let totals = [
                (equations, MAX_EQUATIONS, "equations"),
                (self.terms().count(), max_terms, "terms"),
                (steps, MAX_STEPS, "steps"),
            ];
            if let Some((_, limit, what)) = totals.into_iter().find(|(total, limit, _)| total > limit) {
                // Terms breed where something is wrong, and the equations that have reached the entry may show what.
                if what == "terms" {
                    self.check_entry(function);
                }
                self.is_cut_short = true;
                return Err(format!("{limit} {what}"));
            }
            if enough.is_some_and(|enough| self.conflicts().verdict() >= enough) {
                return Ok(());
            }
        }
        self.check_entry(function);
        Ok(())
    }

    fn check_entry(&mut self, function: &Function) {
        self.sweeper.conflicts.visit = self.visits.len() as u32;
        self.replay_entry(function, &mut (), |_, _| 0);
    }

    /// Returns how many equations the block's start gained, and how many instructions were gone through.
    fn visit(&mut self, function: &Function, id: BlockId, demand: Demand) -> (usize, usize) {
        let Self { starts, sweeper, scratch: Scratch { propagated, changed, visits, revisited, arrivals }, .. } = self;
        let (block, buckets, shortcuts) = (function.block(id), &sweeper.buckets, sweeper.shortcuts);
        sweeper.conflicts.visit = self.visits.len() as u32;
        *visits += 1;

        let mut writers = None;
        if matches!(demand, Demand::Nothing) && shortcuts.count_revisits(block.insts.len()) {
            let (count, index) = revisited.entry(id).or_default();
            *count += 1;
            let waiting = |&edge: &EdgeId| starts.ids(function.edge(edge).to).len() - propagated[edge.index()] as usize;
            if shortcuts.index_insts(*count, block.exits.iter().map(waiting).sum()) {
                writers = Some(&*index.get_or_insert_with(|| Writers::of_insts(block, buckets)));
            }
        }
        let passes_by_number = writers.is_none() && shortcuts.pass_by_number();
        if passes_by_number {
            let mut mark =
                |effect: &Effect| effect.for_each_target(|run| buckets.each(run, |bucket| changed[bucket] = *visits));
            for effect in block.insts.iter().flat_map(|inst| &inst.effects) {
                match effect {
                    Effect::Leave(edge) => function.edge(*edge).effects.iter().for_each(&mut mark),
                    _ => mark(effect),
                }
            }
            block.exits.iter().flat_map(|&edge| &function.edge(edge).effects).for_each(mark);
            changed[buckets.count()] = *visits;
        }

        arrivals.clear();
        let inflow = |edge: EdgeId, inflow: &mut Vec<Equation>| {
            let start = starts.ids(function.edge(edge).to);
            let first_new = propagated[edge.index()] as usize;
            propagated[edge.index()] = start.len() as u32;
            for &id in &start[first_new..] {
                // What the block does not touch goes straight to its start.
                if passes_by_number && starts.buckets(id).iter().all(|&bucket| changed[bucket as usize] != *visits) {
                    arrivals.push(id);
                } else {
                    inflow.push(starts.equation(id));
                }
            }
        };
        Sweep { function, sweeper, observer: &mut (), demand, inflow }.block(id, writers);
        arrivals.extend(sweeper.set.iter().map(|held| starts.intern(held.equation, &sweeper.buckets, &sweeper.terms)));
        (starts.extend(id, arrivals), if writers.is_some() { sweeper.set.extent() } else { block.insts.len() })
    }

    /// Whether a limit was passed. The sets are then as large as they may be, and a replay is slow.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    pub fn visits(&self) -> &[Visit] {
        &self.visits
    }

    pub fn terms(&self) -> &Terms {
        &self.sweeper.terms
    }

    pub fn conflicts(&self) -> &Conflicts {
        &self.sweeper.conflicts
    }

    /// How many conflicts were not followed to their end, because one like them was, and turned out to be a fault.
    pub fn unfollowed_faults(&self) -> usize {
        let is_lost = |&(&skipped, &like): &(&ConflictId, &ConflictId)| {
            !self.conflicts().is_fault(skipped) && self.conflicts().is_fault(like)
        };
        self.starts.unfollowed.iter().filter(is_lost).count()
    }

    /// The fixed point's equations at the start of a block, in order of arrival.
    pub fn start(&self, block: BlockId) -> impl Iterator<Item = Equation> {
        self.starts.ids(block).iter().map(|&id| self.starts.equation(id))
    }

    /// Recomputes the inside of a block from the first `known(successor)` equations of each successor.
    pub fn replay(
        &mut self,
        function: &Function,
        block: BlockId,
        known: impl Fn(BlockId) -> usize,
        observer: &mut impl Observer,
    ) {
        let starts = &self.starts;
        let inflow = |edge: EdgeId, inflow: &mut Vec<Equation>| {
            let target = function.edge(edge).to;
            inflow.extend(starts.ids(target).iter().take(known(target)).map(|&id| starts.equation(id)));
        };
        Sweep { function, sweeper: &mut self.sweeper, observer, demand: Demand::Reads, inflow }.block(block, None);
    }

    /// Recomputes the entry check.
    pub fn replay_entry<O: Observer>(
        &mut self,
        function: &Function,
        observer: &mut O,
        mut tag: impl FnMut(&mut O, Equation) -> Tag,
    ) {
        let equations: Vec<_> =
            self.start(BlockId(0)).map(|equation| Tagged { equation, tag: tag(observer, equation) }).collect();
        let inflow = |_, _: &mut Vec<Equation>| {};
        Sweep { function, sweeper: &mut self.sweeper, observer, demand: Demand::Nothing, inflow }
            .entry(equations.into_iter());
    }

    /// The sets of a [`Solution::replay`] at some boundaries: boundary `n` is just before instruction `n`.
    pub fn sets(
        &mut self,
        function: &Function,
        block: BlockId,
        known: impl Fn(BlockId) -> usize,
        boundaries: RangeInclusive<usize>,
    ) -> Vec<Vec<Equation>> {
        struct Collect(usize, Vec<Vec<Equation>>);
        impl Observer for Collect {
            fn reached(&mut self, boundary: usize, set: &WorkingSet) {
                if let Some(wanted) = boundary.checked_sub(self.0).and_then(|index| self.1.get_mut(index)) {
                    wanted.extend(set.iter().map(|tagged| tagged.equation));
                }
            }
        }
        let mut sets = Collect(*boundaries.start(), vec![Vec::new(); boundaries.count()]);
        if !self.visits.is_empty() {
            self.replay(function, block, known, &mut sets);
        }
        sets.1
    }
}

/// Answers many questions about one function, each at the cost of only the code that it concerns.
pub struct Prober(Solution);

impl Prober {
    pub fn new(function: &Function) -> Self {
        Self(Solution::new(function))
    }

    /// Whether these equations between values and locations hold just before an effect, on every path to it.
    pub fn holds(&mut self, function: &Function, cfg: &Cfg, before: ProgPoint, equations: &[Equation]) -> bool {
        let probe = &mut self.0;
        probe.visits.drain(..).for_each(|visit| probe.starts.clear(visit.block));
        probe.starts.forget();
        probe.sweeper.forget(function);
        probe.run(function, cfg, Demand::Only(before, equations), Some(Verdict::Inconclusive)).is_ok()
            && probe.conflicts().verdict() == Verdict::Valid
    }
}
