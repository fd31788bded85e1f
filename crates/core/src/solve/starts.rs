//! The equations at the start of each block. Most pass through many blocks untouched, so each is stored once, and a
//! block has only their numbers.

use super::buckets::Buckets;
use super::{ConflictId, Shortcuts, Term, Terms};
use crate::ir::{BlockId, Bytes, Equation};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub(super) type EquationId = u32;

#[derive(Clone, Copy, Debug)]
struct Footprint {
    /// Those of its two sides. An equation that has more, or has terms other than junk, is given the one past the last.
    buckets: [u32; 2],
    /// The last round that has seen it.
    round: u32,
    /// For what a break left: the break, and a number for the equations that differ from this one only in their break.
    remains: Option<(ConflictId, u32)>,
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
    shortcuts: Shortcuts,
    /// A value, and the one that was recreated in its place if that is not junk.
    families: IndexSet<(Bytes, Option<Bytes>), FxBuildHasher>,
    /// How many of a family a block has, and the break of its first.
    alike: FxHashMap<(BlockId, u32), (u32, ConflictId)>,
    /// Each break that a block had no room for, with one that shares its fate from there on.
    pub unfollowed: FxHashMap<ConflictId, ConflictId>,
}

impl Starts {
    pub fn new(blocks: usize, shortcuts: Shortcuts) -> Self {
        Self { shortcuts, blocks: vec![Vec::new(); blocks], ..Self::default() }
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
        self.families.clear();
        self.alike.clear();
        self.unfollowed.clear();
    }

    pub fn intern(&mut self, equation: Equation, buckets: &Buckets, terms: &Terms) -> EquationId {
        let (id, is_new) = self.equations.insert_full(equation);
        if is_new {
            let Equation { value, location } = equation;
            let (remains, sides) = match terms.get(location) {
                Some(&Term::Junk(id)) => (Some((id, None)), [value, value]),
                Some(&Term::Recreated(id, space)) => (Some((id, Some(Bytes { space, ..location }))), [value, location]),
                _ => (None, [value, location]),
            };
            let remains = remains.map(|(id, recreated)| (id, self.families.insert_full((value, recreated)).0 as u32));
            let bucket = |run| match terms.get(run).is_none().then(|| buckets.span(run)) {
                Some((first, 1)) => first as u32,
                _ => buckets.count() as u32,
            };
            self.footprints.push(Footprint { buckets: sides.map(bucket), round: 0, remains });
        }
        id as EquationId
    }

    /// Adds those that the block lacks, and says how many that was.
    pub fn extend(&mut self, block: BlockId, ids: &mut Vec<EquationId>) -> usize {
        let (start, offered) = (&self.blocks[block.index()], ids.len());
        if let Some(members) = self.members.get_mut(&block) {
            ids.retain(|&id| members.insert(id));
        } else if !ids.is_empty() {
            self.round += 1;
            for &id in start {
                self.footprints[id as usize].round = self.round;
            }
            ids.retain(|&id| {
                let footprint = &mut self.footprints[id as usize];
                let is_new = footprint.round != self.round;
                footprint.round = self.round;
                is_new
            });
            if !ids.is_empty() && self.shortcuts.keep_members(offered, start.len()) {
                self.members.insert(block, start.iter().chain(&*ids).copied().collect());
            }
        }
        if !self.families.is_empty() {
            ids.retain(|&id| self.has_room(block, id));
        }
        self.blocks[block.index()].extend_from_slice(ids);
        ids.len()
    }

    fn has_room(&mut self, block: BlockId, id: EquationId) -> bool {
        let Some((broken, family)) = self.footprints[id as usize].remains else { return true };
        let (count, first) = self.alike.entry((block, family)).or_insert((0, broken));
        if *count == self.shortcuts.max_alike() {
            self.unfollowed.entry(broken).or_insert(*first);
            return false;
        }
        *count += 1;
        true
    }
}
