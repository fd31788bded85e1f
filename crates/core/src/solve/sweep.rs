//! One backward pass over a block. The solver, the cursor and the explanations all go through here.

use super::buckets::Buckets;
use super::excuses::Excuses;
use super::shortcuts::{Shortcuts, Writers};
use super::transfer::Transfer;
use super::{Conflicts, Observer, Tagged, Terms, WorkingSet};
use crate::ir::{BlockId, EdgeId, Effect, Equation, Function, ProgPoint, Site};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Which equations a pass adds of its own accord.
#[derive(Clone, Copy)]
pub(super) enum Demand<'a> {
    Reads,
    /// None: the reads have been propagated already.
    Nothing,
    /// These, just before one effect.
    Only(ProgPoint, &'a [Equation]),
}

/// The state that outlives a pass.
#[derive(Debug)]
pub(super) struct Sweeper {
    pub shortcuts: Shortcuts,
    pub terms: Terms,
    pub conflicts: Conflicts,
    /// After a pass, the equations at the block's start.
    pub set: WorkingSet,
    pub buckets: Arc<Buckets>,
    edge_set: WorkingSet,
    wide_copies: FxHashMap<ProgPoint, Writers>,
    taken: Vec<Tagged>,
    inflow: Vec<Equation>,
    excuses: Excuses,
}

impl Sweeper {
    pub fn new(function: &Function, shortcuts: Shortcuts) -> Self {
        let buckets = Arc::new(Buckets::new(function));
        Self {
            shortcuts,
            terms: Terms::new(function),
            conflicts: Conflicts::default(),
            set: WorkingSet::new(&buckets),
            edge_set: WorkingSet::new(&buckets),
            buckets,
            wide_copies: FxHashMap::default(),
            taken: Vec::new(),
            inflow: Vec::new(),
            excuses: Excuses::new(function),
        }
    }

    pub fn forget(&mut self, function: &Function) {
        (self.terms, self.conflicts) = (Terms::new(function), Conflicts::default());
        self.wide_copies.clear();
    }
}

pub(super) struct Sweep<'a, O, F> {
    pub function: &'a Function,
    pub sweeper: &'a mut Sweeper,
    pub observer: &'a mut O,
    pub demand: Demand<'a>,
    /// Gives the equations to take from the start of an edge's target.
    pub inflow: F,
}

impl<'a, O: Observer, F: FnMut(EdgeId, &mut Vec<Equation>)> Sweep<'a, O, F> {
    /// With `writers`, only the instructions that matter are visited, and the observer hears of no others.
    pub fn block(&mut self, id: BlockId, writers: Option<&Writers>) {
        let block = self.function.block(id);
        self.sweeper.set.clear();
        for &edge in &block.exits {
            self.unite(edge);
        }
        self.observer.reached(block.insts.len(), &self.sweeper.set);
        let previous = |inst: usize, Sweeper { set, buckets, terms, shortcuts, .. }: &Sweeper| match writers {
            Some(writers) if shortcuts.look_up_each(set.extent()) => writers.previous_inst(inst, set, buckets, terms),
            _ => inst.checked_sub(1),
        };
        let mut index = block.insts.len();
        while let Some(above) = previous(index, self.sweeper) {
            index = above;
            self.site(Site::Inst(id, index as u32), &block.insts[index].effects);
            self.observer.reached(index, &self.sweeper.set);
        }
    }

    /// Takes the equations at the start of the first block back through the parameters' arrival.
    pub fn entry(&mut self, equations: impl Iterator<Item = Tagged>) {
        let Sweeper { set, terms, .. } = &mut *self.sweeper;
        set.clear();
        equations.for_each(|tagged| set.insert(tagged, terms));
        self.site(Site::Entry, &self.function.entry);
        self.transfer(ProgPoint { site: Site::Entry, effect: 0 }).reject_rest();
    }

    fn site(&mut self, site: Site, effects: &[Effect]) {
        self.seed(ProgPoint { site, effect: effects.len() as u32 });
        for (index, effect) in effects.iter().enumerate().rev() {
            let at = ProgPoint { site, effect: index as u32 };
            match effect {
                Effect::Read(equation) if matches!(self.demand, Demand::Reads) => self.need(at, *equation),
                Effect::Leave(edge) => self.unite(*edge),
                _ => self.transfer(at).undo(effect),
            }
            self.seed(at);
        }
    }

    fn seed(&mut self, at: ProgPoint) {
        if let Demand::Only(point, equations) = self.demand
            && point == at
        {
            equations.iter().for_each(|&equation| self.need(at, equation));
        }
    }

    fn need(&mut self, at: ProgPoint, equation: Equation) {
        let tag = self.observer.needed(at, equation);
        self.sweeper.set.insert(Tagged { equation, tag }, &self.sweeper.terms);
    }

    fn unite(&mut self, edge: EdgeId) {
        let (effects, mut inflow) = (&self.function.edge(edge).effects, std::mem::take(&mut self.sweeper.inflow));
        (self.inflow)(edge, &mut inflow);
        // An edge's effects apply to its own equations alone, so those get a set to themselves if this one is in use.
        let is_site = !effects.is_empty() || matches!(self.demand, Demand::Only(at, _) if at.site == Site::Edge(edge));
        let is_apart = is_site && self.sweeper.set.extent() > 0;
        if is_apart {
            std::mem::swap(&mut self.sweeper.set, &mut self.sweeper.edge_set);
        }
        for equation in inflow.drain(..) {
            let tag = self.observer.inherited(edge, equation);
            self.sweeper.set.insert(Tagged { equation, tag }, &self.sweeper.terms);
        }
        self.sweeper.inflow = inflow;
        if is_site {
            self.site(Site::Edge(edge), effects);
        }
        if is_apart {
            let Sweeper { set, edge_set, terms, .. } = &mut *self.sweeper;
            std::mem::swap(set, edge_set);
            edge_set.iter().for_each(|tagged| set.insert(tagged, terms));
            edge_set.clear();
        }
    }

    fn transfer(&mut self, at: ProgPoint) -> Transfer<'_, O> {
        let Sweeper { set, terms, conflicts, taken, buckets, wide_copies, excuses, shortcuts, .. } = &mut *self.sweeper;
        Transfer {
            set,
            terms,
            conflicts,
            observer: self.observer,
            taken,
            buckets,
            wide_copies,
            excuses,
            shortcuts: *shortcuts,
            at,
        }
    }
}
