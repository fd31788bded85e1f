//! Walks both listings side by side. An instruction that keeps its UID is one row, and any other has a row to itself.
//!
//! The blocks are those of the listing after allocation, which may have been merged, split, renumbered or jumped over.

use super::flow::{self, Exit, Flow};
use super::listing::{Insn, Listing};
use super::step::Step;
use indexmap::IndexSet;
use itertools::Itertools;
use regscope_core::ir::Line;
use regscope_core::{Finding, Rule, rule};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::{BTreeSet, VecDeque};

const MAX_BLOCKS_FOR_EACH: usize = 8;

/// Each condition with one that is true when it is false. For floating point, those with `un` are.
const OPPOSITES: [(&str, &str); 11] = [
    ("eq", "ne"),
    ("gt", "le"),
    ("lt", "ge"),
    ("gtu", "leu"),
    ("ltu", "geu"),
    ("gt", "unle"),
    ("lt", "unge"),
    ("ge", "unlt"),
    ("le", "ungt"),
    ("uneq", "ltgt"),
    ("ordered", "unordered"),
];

#[derive(Clone, Copy)]
pub struct Code<'p> {
    pub listing: &'p Listing<'p>,
    pub flow: &'p Flow,
    pub steps: &'p [Step],
}

/// A block, and the index among all instructions of the next one in it.
type Cursor = (usize, usize);
/// After allocation, and before.
type State = (Cursor, Cursor);

#[derive(Clone, Copy)]
pub struct Row {
    pub before: Option<usize>,
    pub after: Option<usize>,
}

#[derive(Default)]
pub struct Block {
    /// In the listing after allocation.
    pub origin: usize,
    pub is_edge: bool,
    pub rows: Vec<Row>,
    pub exits: Vec<usize>,
    /// From its last row.
    pub abnormal: Vec<usize>,
    pub returns: bool,
}

pub fn is_inverted(before: &Insn, after: &Insn) -> bool {
    let (Some([old, ..]), Some([new, ..])) = (flow::conditional(before), flow::conditional(after)) else {
        return false;
    };
    OPPOSITES.contains(&(old.code, new.code)) || OPPOSITES.contains(&(new.code, old.code))
}

impl Code<'_> {
    fn start(self, block: usize) -> Cursor {
        (block, self.listing.blocks.get(block).map_or(self.listing.insns.len(), |block| block.insns.start))
    }

    /// `None` at the end of its block. A plain jump is only that block's exit.
    fn at(self, (block, index): Cursor) -> Option<usize> {
        let is_inside = self.listing.blocks.get(block)?.insns.contains(&index);
        (is_inside && self.listing.insns[index].plain_target().is_none()).then_some(index)
    }

    fn line(self, cursor: Cursor) -> Line {
        let block = &self.listing.blocks[cursor.0.min(self.listing.blocks.len() - 1)];
        self.at(cursor).map_or(block.line, |index| self.listing.insns[index].line)
    }

    /// The exceptional successors of an instruction, which is then the last of its block.
    fn abnormal(&self, (block, index): Cursor) -> &[usize] {
        if self.at((block, index + 1)).is_none() { &self.flow.abnormal[block] } else { &[] }
    }
}

/// Where the code before has got to, with nothing in common on the way.
enum Halt {
    Common(usize),
    /// The end of a block that has no single successor.
    End,
    /// The start of a block that is wanted.
    Block,
}

struct Walk<'p> {
    before: Code<'p>,
    after: Code<'p>,
    common: FxHashSet<u32>,
    /// The block before allocation that starts with each note.
    twins: FxHashMap<u32, usize>,
    states: IndexSet<State, FxBuildHasher>,
    waiting: BTreeSet<(State, usize)>,
}

/// The blocks come in an order in which each but the first follows one of its predecessors.
pub fn pair(before: Code, after: Code) -> Result<Vec<Block>, Finding> {
    let keys = |code: Code| {
        let insns = code.listing.insns.iter().filter(|insn| insn.plain_target().is_none());
        insns.map(|insn| (insn.uid, insn.kind as u8)).collect::<FxHashSet<_>>()
    };
    let common = keys(before).intersection(&keys(after)).map(|&(uid, _)| uid).collect();
    let twins = before.listing.blocks.iter().enumerate().map(|(index, block)| (block.note, index)).collect();
    let mut walk = Walk { before, after, common, twins, states: IndexSet::default(), waiting: BTreeSet::new() };
    walk.number((after.start(0), before.start(0)));
    let (mut blocks, mut positions) = (Vec::new(), FxHashMap::default());
    while let Some((state, number)) = walk.waiting.pop_first() {
        if blocks.len() > MAX_BLOCKS_FOR_EACH * (before.flow.exits.len() + after.flow.exits.len()) {
            return Err(walk.trouble(rule::NOT_UNDERSTOOD, state.0, "the blocks of the two listings do not pair up"));
        }
        positions.insert(number, blocks.len());
        blocks.push(walk.block(state)?);
    }
    for next in blocks.iter_mut().flat_map(|block| block.exits.iter_mut().chain(&mut block.abnormal)) {
        *next = positions[next];
    }
    // The code after could spin in a loop of its own, and so never disagree.
    let met: FxHashSet<usize> = blocks.iter().flat_map(|block| &block.rows).filter_map(|row| row.before).collect();
    let reachable = before.flow.reverse_postorder().into_iter().filter_map(|block| before.listing.blocks.get(block));
    match reachable.flat_map(|block| block.insns.clone()).find(|it| !met.contains(it) && walk.is_common(before, *it)) {
        Some(index) => Err(Finding::new(
            rule::REDIRECTED,
            before.listing.insns[index].line,
            "after allocation, control never comes here",
        )),
        None => Ok(blocks),
    }
}

impl Walk<'_> {
    fn is_common(&self, code: Code, index: usize) -> bool {
        self.common.contains(&code.listing.insns[index].uid)
    }

    fn trouble(&self, rule: Rule, at: Cursor, message: impl Into<String>) -> Finding {
        Finding::new(rule, self.after.line(at), message.into())
    }

    fn number(&mut self, state: State) -> usize {
        let (number, is_new) = self.states.insert_full(state);
        if is_new {
            self.waiting.insert((state, number));
        }
        number
    }

    /// Takes the code before past what only it has.
    fn advance(&self, cursor: &mut Cursor, passed: &mut Vec<usize>, is_wanted: impl Fn(usize) -> bool) -> Halt {
        for _ in 0..=self.before.flow.exits.len() {
            while let Some(index) = self.before.at(*cursor) {
                if self.is_common(self.before, index) {
                    return Halt::Common(index);
                }
                passed.push(index);
                cursor.1 += 1;
            }
            let (Exit::Go(next), []) = (&self.before.flow.exits[cursor.0], &self.before.flow.abnormal[cursor.0][..])
            else {
                break;
            };
            *cursor = self.before.start(*next);
            if is_wanted(*next) {
                return Halt::Block;
            }
        }
        Halt::End
    }

    /// On the way into a block, the code before catches up to the same block if it can.
    fn settle(&self, block: usize, cursor: Cursor) -> (Vec<usize>, Cursor) {
        let twin = match self.after.listing.blocks.get(block) {
            Some(block) => self.twins.get(&block.note).copied(),
            None => Some(self.before.flow.returning()),
        };
        let (mut reached, mut passed) = (cursor, Vec::new());
        let is_ahead = twin.is_some_and(|twin| self.before.start(twin) != cursor)
            && matches!(self.advance(&mut reached, &mut passed, |next| Some(next) == twin), Halt::Block);
        if is_ahead { (passed, reached) } else { (Vec::new(), cursor) }
    }

    /// Where the code before has something to catch up on, the edge is a block of its own.
    fn edge(&mut self, block: usize, cursor: Cursor) -> usize {
        let (passed, reached) = self.settle(block, cursor);
        self.number((self.after.start(block), if passed.is_empty() { reached } else { cursor }))
    }

    fn edges(&mut self, after: &[usize], before: &[usize], at: Cursor) -> Result<Vec<usize>, Finding> {
        if after.len() != before.len() {
            let message = format!("it has {} successors, and had {} before allocation", after.len(), before.len());
            return Err(self.trouble(rule::NOT_UNDERSTOOD, at, message));
        }
        let pairs = after.iter().zip(before).unique().collect_vec();
        Ok(pairs.into_iter().map(|(&block, &old)| self.edge(block, self.before.start(old))).unique().collect())
    }

    /// A store that allocation moved to an instruction of its own comes as soon as it can.
    fn add_gap(&self, block: &mut Block, before: Vec<usize>, mut after: VecDeque<usize>) {
        let stores = |code: Code, index: Option<usize>| index.map_or(0, |index| code.steps[index].stores() as isize);
        let balance = |row: &Row| stores(self.before, row.before) - stores(self.after, row.after);
        let (mut before, mut owed) = (VecDeque::from(before), block.rows.last().map_or(0, balance));
        while !before.is_empty() || !after.is_empty() {
            let row = match before.front() {
                Some(_) if owed <= 0 || after.is_empty() => Row { before: before.pop_front(), after: None },
                _ => Row { before: None, after: after.pop_front() },
            };
            owed += balance(&row);
            block.rows.push(row);
        }
    }

    fn block(&mut self, (mut new, mut old): State) -> Result<Block, Finding> {
        let (before, after) = (self.before, self.after);
        let mut block = Block { origin: new.0, ..Block::default() };
        if new == after.start(new.0)
            && let (passed, reached) = self.settle(new.0, old)
            && !passed.is_empty()
        {
            self.add_gap(&mut block, passed, VecDeque::new());
            return Ok(Block { is_edge: true, exits: vec![self.number((new, reached))], ..block });
        }
        loop {
            let (mut added, mut passed) = (VecDeque::new(), Vec::new());
            while let Some(index) = after.at(new).filter(|&index| !self.is_common(after, index)) {
                added.push_back(index);
                new.1 += 1;
            }
            let next = after.at(new);
            let is_plain_end = next.is_none() && after.flow.abnormal[new.0].is_empty();
            if let (true, Exit::Go(next)) = (is_plain_end, &after.flow.exits[new.0]) {
                let (passed, reached) = self.settle(*next, old);
                self.add_gap(&mut block, passed, added);
                block.exits.push(self.number((after.start(*next), reached)));
                return Ok(block);
            }
            if next.is_none() && !(is_plain_end && matches!(after.flow.exits[new.0], Exit::Stop)) {
                return Err(self.trouble(
                    rule::NOT_UNDERSTOOD,
                    new,
                    "an instruction that allocation added ends this block",
                ));
            }
            let halt = self.advance(&mut old, &mut passed, |next| before.flow.predecessor_counts[next] > 1);
            self.add_gap(&mut block, passed, added);
            match (halt, next, &before.flow.exits[old.0]) {
                (Halt::Block, ..) => block.exits.push(self.number((new, old))),
                (Halt::Common(index), Some(next), _)
                    if before.listing.insns[index].uid == after.listing.insns[next].uid =>
                {
                    block.rows.push(Row { before: Some(index), after: Some(next) });
                    let at = (new, old);
                    (new.1, old.1) = (new.1 + 1, old.1 + 1);
                    if !self.leave(&mut block, at)? {
                        continue;
                    }
                }
                // Allocation has left both ways alike, and the branch is gone. Each way must then be right.
                (Halt::End, _, Exit::Branch(ways)) if before.flow.abnormal[old.0].is_empty() => {
                    block.exits = ways.iter().map(|&way| self.number((new, before.start(way)))).unique().collect();
                }
                (Halt::End, None, Exit::Stop)
                    if (new.0 == after.flow.returning()) == (old.0 == before.flow.returning()) =>
                {
                    block.returns = new.0 == after.flow.returning();
                }
                (Halt::End, ..) if !before.flow.abnormal[old.0].is_empty() => {
                    return Err(self.trouble(rule::NOT_UNDERSTOOD, new, "an instruction that may throw is gone"));
                }
                _ => {
                    let place = before
                        .at(old)
                        .map_or("the function's end".into(), |it| format!("insn {}", before.listing.insns[it].uid));
                    return Err(self.trouble(
                        rule::REDIRECTED,
                        new,
                        format!("control comes here where, before allocation, it came to {place}"),
                    ));
                }
            }
            return Ok(block);
        }
    }

    /// Adds the edges that leave from a pair of instructions. True if they end the block.
    fn leave(&mut self, block: &mut Block, (new, old): State) -> Result<bool, Finding> {
        let (before, after) = (self.before, self.after);
        block.abnormal = self.edges(after.abnormal(new), before.abnormal(old), new)?;
        let ends = |code: Code, (block, index): Cursor| code.at((block, index + 1)).is_none();
        let is_last = ends(after, new) && ends(before, old);
        block.exits = match (&after.flow.exits[new.0], &before.flow.exits[old.0]) {
            (Exit::Branch(ways), Exit::Branch(old_ways)) if is_last => {
                let mut old_ways = old_ways.clone();
                if is_inverted(&before.listing.insns[old.1], &after.listing.insns[new.1]) {
                    old_ways.reverse();
                }
                self.edges(ways, &old_ways, new)?
            }
            _ if block.abnormal.is_empty() => return Ok(false),
            (exit, old_exit) => self.edges(exit.ways(), old_exit.ways(), new)?,
        };
        Ok(true)
    }
}
