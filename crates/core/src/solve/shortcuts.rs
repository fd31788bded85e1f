//! Indexes that let the solver pass over effects that cannot touch its equations. They change no verdict.

use super::buckets::{Bucket, Buckets};
use super::{Terms, WorkingSet};
use crate::ir::{Assignment, Block, Bytes, Effect, Equation};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Looking up more equations than this costs more than going through every instruction or copy.
const FEW_EQUATIONS: usize = 16;

/// When the solver takes a shortcut. The tests hold the three against each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shortcuts {
    Never,
    #[default]
    WhereTheyPay,
    Always,
}

impl Shortcuts {
    fn are_taken(self, pays: bool) -> bool {
        self == Self::Always || (self == Self::WhereTheyPay && pays)
    }

    pub(super) fn pass_by_number(self) -> bool {
        self != Self::Never
    }

    pub(super) fn count_revisits(self, insts: usize) -> bool {
        self.are_taken(insts > 32)
    }

    pub(super) fn index_insts(self, revisits: u32, equations: usize) -> bool {
        self.are_taken(revisits > 3 && equations <= FEW_EQUATIONS)
    }

    pub(super) fn index_copies(self, copies: usize) -> bool {
        self.are_taken(copies > 2 * FEW_EQUATIONS)
    }

    pub(super) fn look_up_each(self, equations: usize) -> bool {
        self.are_taken(equations <= FEW_EQUATIONS)
    }

    /// For a block's start that gains a little at a time.
    pub(super) fn keep_members(self, gained: usize, held: usize) -> bool {
        self.are_taken(gained * 256 < held)
    }

    /// How many breaks of one value are followed past the start of a block. One decides the verdict, since all meet the
    /// same fate. The others are only findings, and following every one would take quadratic time.
    pub(super) fn max_alike(self) -> u32 {
        match self {
            Self::Never => u32::MAX,
            Self::WhereTheyPay => 12,
            Self::Always => 1,
        }
    }
}

/// For each bucket, the places in some list that change it, in order.
#[derive(Debug, Default)]
pub(super) struct Writers(FxHashMap<Bucket, SmallVec<[u32; 2]>>);

impl Writers {
    /// Stands for every equation: control may leave there.
    const LEAVE: Bucket = Bucket::MAX;

    pub fn of_insts(block: &Block, buckets: &Buckets) -> Self {
        let mut writers = Self::default();
        for (inst, effect) in
            block.insts.iter().zip(0..).flat_map(|(inst, index)| inst.effects.iter().map(move |effect| (index, effect)))
        {
            effect.for_each_target(|run| buckets.each(run, |bucket| writers.add(bucket, inst)));
            if matches!(effect, Effect::Leave(_)) {
                writers.add(Self::LEAVE, inst);
            }
        }
        writers
    }

    pub fn of_copies(copies: &[Assignment], buckets: &Buckets) -> Self {
        let mut writers = Self::default();
        copies.iter().zip(0..).for_each(|(copy, index)| buckets.each(copy.to, |bucket| writers.add(bucket, index)));
        writers
    }

    fn add(&mut self, bucket: Bucket, place: u32) {
        self.0.entry(bucket).or_default().push(place);
    }

    fn lists<'a>(&'a self, equation: &Equation, buckets: &Buckets, terms: &Terms, mut visit: impl FnMut(&'a [u32])) {
        let leaves: [&[Bytes]; 2] = [terms.leaves(&equation.value), terms.leaves(&equation.location)];
        for &leaf in leaves.into_iter().flatten() {
            buckets.each(leaf, |bucket| {
                if let Some(list) = self.0.get(&bucket) {
                    visit(list);
                }
            });
        }
    }

    /// The nearest instruction above `inst` that may change the set.
    pub fn previous_inst(&self, inst: usize, set: &WorkingSet, buckets: &Buckets, terms: &Terms) -> Option<usize> {
        let above = |insts: &[u32]| {
            insts[..insts.partition_point(|&writer| (writer as usize) < inst)].last().map(|&writer| writer as usize)
        };
        let mut nearest = self.0.get(&Self::LEAVE).and_then(|insts| above(insts));
        set.iter()
            .for_each(|held| self.lists(&held.equation, buckets, terms, |insts| nearest = nearest.max(above(insts))));
        nearest
    }

    /// The copies that may change an equation, in their order.
    pub fn copies(
        &self,
        all: &[Assignment],
        equation: &Equation,
        buckets: &Buckets,
        terms: &Terms,
    ) -> SmallVec<[Assignment; 2]> {
        let mut places = SmallVec::<[u32; 4]>::new();
        self.lists(equation, buckets, terms, |list| places.extend_from_slice(list));
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| all[place as usize]).collect()
    }
}
