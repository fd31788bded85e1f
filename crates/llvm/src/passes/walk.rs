//! Walks one listing from a point, through jumps and fall-throughs, to its next anchor.

use super::classify::{Control, control, is_idle, is_probe_loop, is_store};
use super::pair::Pair;
use crate::mir::{Instruction, MachineFunction, edges};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Add, Range, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    At {
        block: usize,
        index: usize,
    },
    /// On an edge, ahead of its target's PHIs.
    Edge {
        from: usize,
        to: usize,
    },
    /// Inside a conditional tail call whose condition holds.
    Taken {
        block: usize,
        index: usize,
    },
    /// At the head of an endless loop that has no anchor, and about to go round it.
    Round {
        block: usize,
    },
    /// Past the end of a block with no way on.
    Nowhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// With the block that control comes from.
    Phi(usize),
    /// It is ahead of a landing pad's label, which is where the unwinder enters.
    Skipped,
    /// The two halves of a conditional tail call. A conditional branch has only the first.
    Test,
    Taken,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Item<'a> {
    pub instruction: &'a Instruction<'a>,
    pub block: usize,
    pub index: usize,
    pub part: Part,
}

/// How much code lies between two points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Weight {
    pub instructions: u32,
    pub stores: u32,
}

impl Add for Weight {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { instructions: self.instructions + other.instructions, stores: self.stores + other.stores }
    }
}

impl Sub for Weight {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { instructions: self.instructions - other.instructions, stores: self.stores - other.stores }
    }
}

/// Instructions of one block.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub block: usize,
    pub range: Range<usize>,
    /// For the PHIs of an edge, where it comes from.
    pub from: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Stop<'a> {
    Anchor(Item<'a>, Control),
    /// The head of an endless loop that has no anchor.
    Spin(usize),
    Unreachable,
}

pub(super) struct Walk<'a> {
    pub segments: SmallVec<[Segment; 2]>,
    pub stop: Stop<'a>,
}

struct BlockCode {
    /// The first instruction that runs.
    first: usize,
    /// Whether the instructions ahead of that are worth a row.
    has_preamble: bool,
    stops: SmallVec<[(usize, Control); 2]>,
    /// Of the instructions ahead of each index.
    weights: Vec<Weight>,
    successors: SmallVec<[usize; 2]>,
    predecessors: u32,
    is_spin: bool,
}

pub(super) struct Code<'a> {
    pub listing: &'a MachineFunction<'a>,
    pub indexes: FxHashMap<&'a str, usize>,
    blocks: Vec<BlockCode>,
}

impl<'a> Code<'a> {
    pub fn new(pair: Pair<'a>, listing: &'a MachineFunction<'a>) -> Self {
        let indexes = edges::block_indexes(listing);
        let mut blocks = Vec::with_capacity(listing.blocks.len());
        for (index, block) in listing.blocks.iter().enumerate() {
            let code = &block.instructions;
            let label = block.own_label();
            let first = label.map_or_else(|| code.iter().take_while(|phi| phi.is_phi()).count(), |label| label + 1);
            let (mut stops, mut weights) = (SmallVec::new(), Vec::with_capacity(code.len() + 1));
            let (mut weight, is_probe) = (Weight::default(), is_probe_loop(pair, block));
            for (index, instruction) in code.iter().enumerate() {
                weights.push(weight);
                match control(pair, instruction, &indexes).filter(|_| !is_probe) {
                    Some(control) => stops.push((index, control)),
                    None if instruction.is_meta() => {}
                    None => weight = weight + Weight { instructions: 1, stores: is_store(instruction).into() },
                }
            }
            weights.push(weight);
            let successors =
                edges::successors(listing, index).iter().filter_map(|name| indexes.get(name).copied()).collect();
            let has_preamble = !code[..first].iter().all(is_idle);
            blocks.push(BlockCode { first, has_preamble, stops, weights, successors, predecessors: 0, is_spin: false });
        }
        for from in 0..blocks.len() {
            for to in blocks[from].successors.clone() {
                blocks[to].predecessors += 1;
            }
        }
        let mut code = Self { listing, indexes, blocks };
        code.mark_spins();
        code
    }

    /// Marks the block at which each cycle without an anchor is first entered.
    fn mark_spins(&mut self) {
        let mut seen_from = vec![usize::MAX; self.blocks.len()];
        for start in 0..self.blocks.len() {
            let mut next = Some(start);
            while let Some(block) = next {
                if seen_from[block] != usize::MAX {
                    self.blocks[block].is_spin |= seen_from[block] == start;
                    break;
                }
                seen_from[block] = start;
                next = match self.next_stop(block, self.blocks[block].first) {
                    Some((_, Control::Jump(target))) => Some(target),
                    Some(_) => None,
                    None => self.fall_through(block),
                };
            }
        }
    }

    fn next_stop(&self, block: usize, index: usize) -> Option<(usize, Control)> {
        let stops = &self.blocks[block].stops;
        stops.get(stops.partition_point(|&(stop, _)| stop < index)).copied()
    }

    fn fall_through(&self, block: usize) -> Option<usize> {
        let is_next = self.blocks[block].successors.contains(&(block + 1));
        (is_next && !self.listing.blocks[block + 1].is_landing_pad).then_some(block + 1)
    }

    pub fn successors(&self, block: usize) -> &[usize] {
        &self.blocks[block].successors
    }

    pub fn is_join(&self, block: usize) -> bool {
        self.blocks[block].predecessors > 1
    }

    pub fn start_of(&self, block: usize) -> Point {
        Point::At { block, index: self.blocks[block].first }
    }

    pub fn item(&self, block: usize, index: usize, part: Part) -> Item<'a> {
        Item { instruction: &self.listing.blocks[block].instructions[index], block, index, part }
    }

    /// The point that an edge leads to.
    pub fn enter(&self, from: usize, to: usize) -> Point {
        self.past_jumps(self.arrive(from, to))
    }

    fn arrive(&self, from: usize, to: usize) -> Point {
        if self.blocks[to].has_preamble { Point::Edge { from, to } } else { self.start_of(to) }
    }

    /// The point after an anchor.
    pub fn after(&self, anchor: Item) -> Point {
        self.past_jumps(Point::At { block: anchor.block, index: anchor.index + 1 })
    }

    /// One name for all the points that only jumps lie between.
    fn past_jumps(&self, mut point: Point) -> Point {
        while let Point::At { block, index } = point {
            if self.blocks[block].is_spin && index == self.blocks[block].first {
                break;
            }
            let code = &self.listing.blocks[block].instructions;
            let next = (index..code.len()).find(|&next| !is_idle(&code[next]));
            let target = match (next, self.next_stop(block, index)) {
                (None, _) => self.fall_through(block),
                (Some(next), Some((jump, Control::Jump(target)))) if next == jump => Some(target),
                _ => break,
            };
            point = target.map_or(Point::Nowhere, |target| self.arrive(block, target));
        }
        point
    }

    pub fn walk(&self, mut point: Point) -> Walk<'a> {
        let mut segments = SmallVec::<[Segment; 2]>::new();
        loop {
            let (block, index) = match point {
                Point::At { block, index } => (block, index),
                Point::Round { block } => (block, self.blocks[block].first),
                Point::Edge { from, to } => {
                    segments.push(Segment { block: to, range: 0..self.blocks[to].first, from: Some(from) });
                    (to, self.blocks[to].first)
                }
                Point::Taken { block, index } => {
                    return Walk { segments, stop: Stop::Anchor(self.item(block, index, Part::Taken), Control::Exit) };
                }
                Point::Nowhere => return Walk { segments, stop: Stop::Unreachable },
            };
            if self.blocks[block].is_spin && index == self.blocks[block].first && point != (Point::Round { block }) {
                return Walk { segments, stop: Stop::Spin(block) };
            }
            let stop = self.next_stop(block, index);
            let end = stop.map_or(self.listing.blocks[block].instructions.len(), |(end, _)| end);
            segments.push(Segment { block, range: index..end, from: None });
            let target = match stop {
                Some((_, Control::Jump(target))) => Some(target),
                Some((_, control)) => {
                    let is_test = matches!(control, Control::Branch(_) | Control::ConditionalExit);
                    let item = self.item(block, end, if is_test { Part::Test } else { Part::Whole });
                    return Walk { segments, stop: Stop::Anchor(item, control) };
                }
                None => self.fall_through(block),
            };
            point = target.map_or(Point::Nowhere, |target| self.arrive(block, target));
        }
    }

    pub fn weight(&self, segment: &Segment) -> Weight {
        let weights = &self.blocks[segment.block].weights;
        weights[segment.range.end] - weights[segment.range.start]
    }

    pub fn items<'s>(&'s self, segments: &'s [Segment]) -> impl Iterator<Item = Item<'a>> + 's {
        let items = segments.iter().flat_map(move |segment| {
            segment.range.clone().map(move |index| {
                let item = self.item(segment.block, index, Part::Whole);
                match segment.from {
                    Some(from) if item.instruction.is_phi() => Item { part: Part::Phi(from), ..item },
                    Some(_) => Item { part: Part::Skipped, ..item },
                    None => item,
                }
            })
        });
        items.filter(|item| !is_idle(item.instruction))
    }

    /// The landing pad that an anchor may throw to.
    pub fn pads(&self, anchor: Item) -> SmallVec<[usize; 1]> {
        let blocks = &self.listing.blocks;
        let throws_to = |&&pad: &&usize| {
            blocks[pad].is_landing_pad
                && edges::departures(&blocks[anchor.block], &blocks[pad], false).contains(&Some(anchor.index))
        };
        self.successors(anchor.block).iter().filter(throws_to).copied().collect()
    }

    /// The blocks of each jump table.
    pub fn jump_tables(&self) -> Vec<Vec<usize>> {
        let block = |name: &str| self.indexes.get(crate::mir::block_name(name)?).copied();
        self.listing.jump_tables.iter().map(|table| table.split('%').filter_map(block).collect_vec()).collect()
    }
}
