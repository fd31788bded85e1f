//! Pairs the points of the two listings, from the entries on.
//!
//! A *stretch* is what both sides run from one pair of points to the next. Block numbers play no part, so a pass may
//! split, copy, merge or move blocks. Pairing only proposes: the equations check every branch's operands.

use super::classify::Control;
use super::pair::{Both, Pair, SIDES, Understood};
use super::walk::{Code, Item, Part, Point, Segment, Stop, Walk, Weight};
use crate::mir::{Instruction, edges};
use crate::pipeline::Freedom;
use crate::table::Flag;
use indexmap::IndexSet;
use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::{BlockId, EdgeId, EdgeKind, Side};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::{SmallVec, smallvec};

/// How many times over the stretches may hold the two listings. Duplication and merging stay far below it.
const MAX_GROWTH: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum End<'a> {
    /// Both sides go on, with no anchor.
    Join,
    Anchors(Both<Item<'a>>),
    /// A branch of the program before, whose two ways are alike, and which the pass dropped.
    Fork(Item<'a>),
    /// The program before never gets here, so anything may follow.
    Unreachable,
    /// The anchors are not alike. `None` is a side that has none.
    Mismatch(Both<Option<Item<'a>>>),
}

type Successors = SmallVec<[(Both<Point>, EdgeKind); 2]>;

pub(super) struct Stretch<'a> {
    pub start: Both<Point>,
    pub items: Both<Vec<Item<'a>>>,
    pub end: End<'a>,
    pub successors: SmallVec<[(usize, EdgeKind); 2]>,
}

pub(super) struct Product<'a> {
    pub stretches: Vec<Stretch<'a>>,
    /// Whether a branch may have been paired with one that it did not become.
    pub is_uncertain: bool,
}

struct Pairer<'a, 'c> {
    pair: Pair<'a>,
    code: &'c Both<Code<'a>>,
    tables: Both<Vec<Vec<usize>>>,
    is_uncertain: bool,
}

impl<'a> Product<'a> {
    pub fn new(pair: Pair<'a>, code: &Both<Code<'a>>) -> Understood<Self> {
        let mut pairer = Pairer { pair, code, tables: Both::new(|side| code[side].jump_tables()), is_uncertain: false };
        let size = |side| pair.listing(side).blocks.iter().map(|block| block.instructions.len() + 1).sum::<usize>();
        let mut room = MAX_GROWTH * (size(Side::Before) + size(Side::After));
        let mut points = IndexSet::<_, FxBuildHasher>::from_iter([Both::new(|side| code[side].start_of(0))]);
        let mut stretches = Vec::new();
        while let Some(&start) = points.get_index(stretches.len()) {
            let (items, end, successors) = pairer.stretch(start)?;
            room = room
                .checked_sub(1 + items.before.len() + items.after.len())
                .ok_or("the blocks of the two listings do not pair up")?;
            let successors = successors.into_iter().map(|(to, kind)| (points.insert_full(to).0, kind)).collect();
            stretches.push(Stretch { start, items, end, successors });
        }
        let product = Self { stretches, is_uncertain: pairer.is_uncertain };
        if product.has_loop_through_fork() {
            return Err("a loop of the listing before has no counterpart".into());
        }
        Ok(product)
    }

    /// The program before could stay in such a loop for ever, which would prove nothing.
    fn has_loop_through_fork(&self) -> bool {
        let is_fork = |stretch: &Stretch| matches!(stretch.end, End::Fork(_));
        if !self.stretches.iter().any(is_fork) {
            return false;
        }
        let unanchored = self.stretches.iter().enumerate().filter(|(_, from)| !matches!(from.end, End::Anchors(_)));
        let ends = unanchored
            .flat_map(|(from, stretch)| {
                stretch.successors.iter().map(move |&(to, _)| (BlockId::new(from), BlockId::new(to)))
            })
            .collect_vec();
        let count = ends.len();
        let cfg = Cfg::of_edges(self.stretches.len(), ends);
        (0..count).any(|edge| cfg.is_back_edge(EdgeId::new(edge)))
    }
}

impl<'a> Pairer<'a, '_> {
    fn stretch(&mut self, start: Both<Point>) -> Understood<(Both<Vec<Item<'a>>>, End<'a>, Successors)> {
        let code = self.code;
        let walks = Both::new(|side| code[side].walk(start[side]));
        if let Some(cut) = self.common_join(&walks) {
            let items = Both::new(|side| code[side].items(&walks[side].segments[..cut[side]]).collect());
            let next = Both::new(|side| code[side].start_of(walks[side].segments[cut[side]].block));
            return Ok((items, End::Join, smallvec![(next, EdgeKind::Branch)]));
        }
        let mut items = Both::new(|side| code[side].items(&walks[side].segments).collect_vec());
        let anchor = |side| if let Stop::Anchor(item, _) = walks[side].stop { Some(item) } else { None };
        let mismatch = (End::Mismatch(Both::new(anchor)), Successors::new());
        let (end, successors) = match (walks.before.stop, walks.after.stop) {
            (Stop::Unreachable, after) => {
                // A test's function may just stop, and its stores still count.
                if !matches!(after, Stop::Unreachable) {
                    items = Both::default();
                }
                (End::Unreachable, Successors::new())
            }
            (Stop::Spin(before), Stop::Spin(after)) => {
                let next = Both { before: Point::Round { block: before }, after: Point::Round { block: after } };
                (End::Join, smallvec![(next, EdgeKind::Branch)])
            }
            (Stop::Anchor(branch, Control::Branch(target)), after) if self.is_dropped(branch, target, after) => {
                let after = self.catch_up(&walks, start.after, &mut items.after);
                let ways = [code.before.enter(branch.block, target), code.before.after(branch)];
                let ways = ways.into_iter().dedup().map(|before| (Both { before, after }, EdgeKind::Branch));
                (End::Fork(branch), ways.collect())
            }
            (Stop::Anchor(before, old), Stop::Anchor(after, new)) => {
                let anchors = Both { before, after };
                let successors = self.successors(anchors, Both { before: old, after: new })?;
                // One may be the opposite of the other.
                let is_unknown = |side: Side| self.pair.subtarget.hooks.condition(anchors[side].instruction).is_none();
                let are_branches = matches!((old, new), (Control::Branch(_), Control::Branch(_)));
                self.is_uncertain |= successors.is_none() && are_branches && SIDES.into_iter().all(is_unknown);
                successors.map_or(mismatch, |successors| (End::Anchors(anchors), successors))
            }
            _ => mismatch,
        };
        Ok((items, end, successors))
    }

    /// Ending a stretch where both sides meet other paths keeps the code after that from being listed for each.
    fn common_join(&self, walks: &Both<Walk>) -> Option<Both<usize>> {
        let code = self.code;
        let joins = |side: Side| {
            let segments = &walks[side].segments;
            let mut rest = Weight::default();
            let mut joins = SmallVec::<[_; 2]>::new();
            for (index, segment) in segments.iter().enumerate().rev().filter(|(_, segment)| segment.from.is_none()) {
                let Segment { block, ref range, .. } = *segment;
                rest = rest + code[side].weight(segment);
                if code[side].is_join(block) && code[side].start_of(block) == (Point::At { block, index: range.start })
                {
                    joins.push((index, code[side].listing.blocks[block].name, rest));
                }
            }
            joins
        };
        if walks.before.segments.len() < 2 && walks.after.segments.len() < 2 {
            return None;
        }
        let (old, new) = (joins(Side::Before), joins(Side::After));
        let keeps_names = !self.pair.may(Freedom::Restructures);
        old.iter().rev().find_map(|&(before, old_name, old_rest)| {
            let is_same = |&&(after, name, rest): &&(usize, &str, Weight)| {
                before + after > 0 && if keeps_names { name == old_name } else { rest == old_rest }
            };
            new.iter().rev().find(is_same).map(|&(after, ..)| Both { before, after })
        })
    }

    fn is_dropped(&mut self, branch: Item, target: usize, after: Stop) -> bool {
        if !self.pair.may(Freedom::Restructures) || !self.has_like_ways(Side::Before, branch, target) {
            return false;
        }
        self.is_uncertain = true;
        let Stop::Anchor(other, Control::Branch(target)) = after else { return true };
        // A branch that names its operands is known by them. One that tests the flags may be the next such branch.
        let operands = |branch: Item<'_>| {
            branch.instruction.explicit().iter().filter_map(|operand| operand.register()?.physical()).collect_vec()
        };
        let is_same = !operands(branch).is_empty() && operands(branch) == operands(other);
        self.is_inverted(Both { before: branch, after: other }).is_none()
            || (!is_same && !self.has_like_ways(Side::After, other, target))
    }

    /// Whether the two ways from a branch run the same code, as far as their next anchors.
    fn has_like_ways(&self, side: Side, branch: Item, target: usize) -> bool {
        let code = &self.code[side];
        let [taken, other] = [code.enter(branch.block, target), code.after(branch)].map(|point| code.walk(point));
        let texts = |item: Item<'a>| {
            (item.instruction.name, item.instruction.explicit().iter().map(|operand| operand.text()).collect_vec())
        };
        let are_stops_alike = match (taken.stop, other.stop) {
            (Stop::Anchor(left, Control::Branch(_)), Stop::Anchor(right, Control::Branch(_))) => {
                let names = |branch: Item<'a>| branch.instruction.registers().map(|register| register.name);
                self.is_inverted(Both { before: left, after: right }).is_some() && names(left).eq(names(right))
            }
            (Stop::Anchor(left, _), Stop::Anchor(right, _)) => texts(left) == texts(right),
            (Stop::Spin(_), Stop::Spin(_)) | (Stop::Unreachable, Stop::Unreachable) => true,
            _ => false,
        };
        // A PHI may have become a copy.
        let real = |item: &Item| {
            !item.instruction.is_meta()
                && (item.instruction.name != "COPY"
                    || item.instruction.result().is_some_and(|result| !result.is_virtual()))
        };
        are_stops_alike
            && code
                .items(&taken.segments)
                .filter(real)
                .map(texts)
                .eq(code.items(&other.segments).filter(real).map(texts))
    }

    /// Keeps as many of the items after the pass as there are ahead of a dropped branch. Gives the point after them.
    fn catch_up(&self, walks: &Both<Walk>, start: Point, items: &mut Vec<Item>) -> Point {
        let ahead =
            walks.before.segments.iter().map(|segment| self.code.before.weight(segment).instructions).sum::<u32>();
        let real = items.iter().positions(|item| item.part == Part::Whole && !item.instruction.is_meta());
        let last = real.take(ahead as usize).last();
        items.truncate(last.map_or(0, |last| last + 1));
        items.last().map_or(start, |&last| self.code.after.after(last))
    }

    /// `None` if they test different things.
    fn is_inverted(&self, branches: Both<Item>) -> Option<bool> {
        let Both { before, after } = Both::new(|side| self.pair.subtarget.hooks.condition(branches[side].instruction));
        match (before, after) {
            (Some(before), Some(after)) => {
                (before.name == after.name).then_some(before.is_inverted != after.is_inverted)
            }
            _ => (branches.before.instruction.name == branches.after.instruction.name).then_some(false),
        }
    }

    /// `None` if the anchors are not alike. Their operands are compared when they are lowered.
    fn successors(&self, anchors: Both<Item>, controls: Both<Control>) -> Understood<Option<Successors>> {
        let code = self.code;
        let taken = |side: Side| match (controls[side], anchors[side]) {
            (Control::Branch(target), branch) => Some(code[side].enter(branch.block, target)),
            (Control::ConditionalExit, Item { block, index, .. }) => Some(Point::Taken { block, index }),
            _ => None,
        };
        let next = Both::new(|side| code[side].after(anchors[side]));
        if let (Some(before), Some(after)) = (taken(Side::Before), taken(Side::After)) {
            let ways = |is_inverted| {
                let (first, second) = if is_inverted { (next.after, after) } else { (after, next.after) };
                let ways = [Both { before, after: first }, Both { before: next.before, after: second }];
                ways.into_iter().dedup().map(|way| (way, EdgeKind::Branch)).collect()
            };
            return Ok(self.is_inverted(anchors).map(ways));
        }
        match (controls.before, controls.after) {
            (Control::Exit, Control::Exit) => Ok(Some(Successors::new())),
            (Control::Indirect, Control::Indirect) => self.indirect_successors(anchors).map(Some),
            (Control::Effect, Control::Effect)
                if self.are_alike(anchors.before.instruction, anchors.after.instruction) =>
            {
                Ok(self.side_exits(anchors).map(|mut successors| {
                    if next.before != Point::Nowhere {
                        successors.insert(0, (next, EdgeKind::Branch));
                    }
                    successors
                }))
            }
            _ => Ok(None),
        }
    }

    /// Another address may need another opcode, and a call may have its target loaded apart.
    fn are_alike(&self, before: &Instruction, after: &Instruction) -> bool {
        let is_access =
            |access: &Instruction| !access.is(Flag::Call) && !self.pair.subtarget.hooks.addresses(access).is_empty();
        let is_unfolded = || after.opcode.is_some_and(|opcode| opcode.folds().any(|fold| fold.opcode == before.name));
        let is_ordered = |access: &Instruction| access.memory.is_ordered && !access.is(Flag::Call);
        let hooks = self.pair.subtarget.hooks;
        hooks.plain_opcode(before.name) == hooks.plain_opcode(after.name)
            || (self.pair.may(Freedom::FoldsAddresses) && is_ordered(before) && is_ordered(after))
            || (self.pair.may(Freedom::Unfolds) && is_unfolded())
            || (self.pair.may(Freedom::LaysOutFrame) && is_access(before) && is_access(after))
    }

    /// To landing pads, and to the targets of `asm goto`.
    fn side_exits(&self, anchors: Both<Item>) -> Option<Successors> {
        let code = self.code;
        let exits = Both::new(|side| {
            let named = edges::named_blocks(anchors[side].instruction).filter_map(|name| code[side].indexes.get(name));
            let pads = code[side].pads(anchors[side]).into_iter().map(|pad| (pad, EdgeKind::Exception));
            let exits = named.map(|&to| (to, EdgeKind::Branch)).chain(pads);
            exits.map(|(to, kind)| (code[side].enter(anchors[side].block, to), kind)).collect::<SmallVec<[_; 1]>>()
        });
        let pairs =
            exits.before.iter().zip(&exits.after).map(|(&(before, kind), &(after, _))| (Both { before, after }, kind));
        (exits.before.len() == exits.after.len()).then(|| pairs.collect())
    }

    /// Jump tables pair entry by entry, and blocks whose address is taken by the block of IR that they stand for.
    fn indirect_successors(&self, anchors: Both<Item>) -> Understood<Successors> {
        let code = self.code;
        let targets =
            Both::new(|side| FxHashSet::from_iter(code[side].successors(anchors[side].block).iter().copied()));
        let mut pairs = Vec::new();
        for (before, after) in self.tables.before.iter().zip(&self.tables.after) {
            let table = Both { before, after };
            let is_within = |side: Side| table[side].iter().all(|entry| targets[side].contains(entry));
            if before.len() == after.len() && SIDES.into_iter().all(is_within) {
                pairs.extend(before.iter().copied().zip(after.iter().copied()));
            }
        }
        let covered: FxHashSet<_> = pairs.iter().map(|&(before, _)| before).collect();
        let address = |side: Side, block: usize| code[side].listing.blocks[block].taken_address;
        let by_address: rustc_hash::FxHashMap<_, _> =
            targets.after.iter().filter_map(|&block| Some((address(Side::After, block)?, block))).collect();
        for &before in code.before.successors(anchors.before.block) {
            match address(Side::Before, before).and_then(|address| by_address.get(address)) {
                Some(&after) => pairs.push((before, after)),
                None if covered.contains(&before) => {}
                // A conditional branch ahead of it in its block may have the edge.
                None if self.is_named_in(anchors.before.block, before) => {}
                None => {
                    let name = code.before.listing.blocks[before].name;
                    return Err(format!("the dump does not show what becomes of the indirect branch to {name}"));
                }
            }
        }
        let point = |(before, after): (usize, usize)| Both {
            before: code.before.enter(anchors.before.block, before),
            after: code.after.enter(anchors.after.block, after),
        };
        Ok(pairs.into_iter().map(point).unique().map(|way| (way, EdgeKind::Branch)).collect())
    }

    fn is_named_in(&self, block: usize, target: usize) -> bool {
        let blocks = &self.pair.before.blocks;
        let mut branches = blocks[block].instructions.iter().filter(|branch| branch.is(Flag::Terminator));
        blocks[target].is_landing_pad
            || branches.any(|branch| edges::named_blocks(branch).contains(&blocks[target].name))
    }
}
