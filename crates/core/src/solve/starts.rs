//! The equations at the start of each block. Most pass through many blocks untouched, so each is stored once, and a
//! block has only their numbers.

use super::Terms;
use super::buckets::Buckets;
use crate::model::{BlockId, Equation};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub(super) type EquationId = u32;

#[derive(Clone, Copy, Debug)]
struct Footprint {
    /// Those of its two sides. An equation that has more, or has terms, is given the one past the last.
    buckets: [u32; 2],
    /// The last round that has seen it.
    round: u32,
}

#[derive(Debug, Default)]
pub(super) struct Starts {
    equations: IndexSet<Equation, FxBuildHasher>,
    footprints: Vec<Footprint>,
    /// In order of arrival.
    blocks: Vec<Vec<EquationId>>,
    /// The same as sets, for blocks that gain a little at a time.
    members: FxHashMap<BlockId, FxHashSet<EquationId>>,
    round: u32,
}

impl Starts {
    pub fn new(blocks: usize) -> Self {
        Self { blocks: vec![Vec::new(); blocks], ..Self::default() }
    }

    pub fn ids(&self, block: BlockId) -> &[EquationId] {
        self.blocks.get(block.index()).map_or(&[], Vec::as_slice)
    }

    pub fn equation(&self, id: EquationId) -> Equation {
        self.equations[id as usize]
    }

    pub fn buckets(&self, id: EquationId) -> [u32; 2] {
        self.footprints[id as usize].buckets
    }

    pub fn clear(&mut self, block: BlockId) {
        self.blocks[block.index()].clear();
        self.members.remove(&block);
    }

    /// Once every block is cleared. Terms are about to be numbered afresh.
    pub fn forget(&mut self) {
        self.equations.clear();
        self.footprints.clear();
    }

    pub fn intern(&mut self, equation: Equation, buckets: &Buckets, terms: &Terms) -> EquationId {
        let (id, is_new) = self.equations.insert_full(equation);
        if is_new {
            let bucket = |run| terms.is_plain(equation).then(|| buckets.span(run)).filter(|&(_, count)| count == 1);
            let own = [equation.value, equation.location]
                .map(|run| bucket(run).map_or(buckets.count(), |(first, _)| first) as u32);
            self.footprints.push(Footprint { buckets: own, round: 0 });
        }
        id as EquationId
    }

    /// Adds those that the block lacks, and says how many that was.
    pub fn extend(&mut self, block: BlockId, ids: &mut Vec<EquationId>) -> usize {
        const TRICKLE: usize = 256;
        let start = &mut self.blocks[block.index()];
        if let Some(members) = self.members.get_mut(&block) {
            ids.retain(|&id| members.insert(id));
        } else if !ids.is_empty() {
            self.round += 1;
            let mut is_new =
                |id: EquationId| std::mem::replace(&mut self.footprints[id as usize].round, self.round) != self.round;
            start.iter().for_each(|&id| _ = is_new(id));
            let is_trickle = ids.len() * TRICKLE < start.len();
            ids.retain(|&id| is_new(id));
            if is_trickle && !ids.is_empty() {
                self.members.insert(block, start.iter().chain(&*ids).copied().collect());
            }
        }
        start.extend_from_slice(ids);
        ids.len()
    }
}
