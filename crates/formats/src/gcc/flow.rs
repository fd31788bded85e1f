//! Where control goes from each block. The dump's lists of successors do not say which edge is which.

use super::listing::{Insn, Kind, Listing};
use super::rtl::Rtx;
use itertools::Itertools;
use regscope_core::ir::Line;
use rustc_hash::FxHashMap;

pub enum Exit {
    /// After a tail call, a trap, or a call that does not return.
    Stop,
    Go(usize),
    /// The last instruction chooses. The way for a true condition comes first, and a table's are in its order.
    Branch(Vec<usize>),
}

pub struct Flow {
    /// The last block is made up. It has no instructions, and stands for the return.
    pub exits: Vec<Exit>,
    /// For exceptions and non-local jumps. They leave from the block's last instruction.
    pub abnormal: Vec<Vec<usize>>,
    pub predecessor_counts: Vec<usize>,
}

/// The condition of a plain conditional jump, and where it goes if that is true and if it is false.
pub fn conditional<'r, 'a>(insn: &'r Insn<'a>) -> Option<&'r [Rtx<'a>; 3]> {
    let jump = insn.pattern().parts().iter().find(|part| part.operands.first().is_some_and(|to| to.code == "pc"))?;
    let choice: &[Rtx; 3] =
        jump.operands.get(1).filter(|from| from.code == "if_then_else")?.operands[..].try_into().ok()?;
    choice[1..].iter().all(|way| matches!(way.code, "pc" | "label_ref")).then_some(choice)
}

impl Flow {
    /// The error is the line of a block whose edges make no sense.
    pub fn of(listing: &Listing) -> Result<Self, Line> {
        let indexes: FxHashMap<u32, usize> =
            listing.blocks.iter().enumerate().map(|(index, block)| (block.number, index)).collect();
        let (mut exits, mut abnormal) = (Vec::new(), Vec::new());
        for (index, block) in listing.blocks.iter().enumerate() {
            let listed: Option<Vec<usize>> =
                block.successors.iter().map(|number| indexes.get(number).copied()).collect();
            let mut listed = listed.ok_or(block.line)?;
            listed.sort_by_key(|&next| listing.blocks[next].note);
            let exit = exit(listing, index, &listed).ok_or(block.line)?;
            let ways = exit.ways().iter().sorted().collect_vec();
            listed.retain(|next| ways.binary_search(&next).is_err());
            exits.push(exit);
            abnormal.push(listed);
        }
        exits.push(Exit::Stop);
        abnormal.push(Vec::new());
        let mut flow = Self { predecessor_counts: vec![0; exits.len()], exits, abnormal };
        for next in (0..flow.exits.len()).flat_map(|block| flow.successors(block).unique()).collect_vec() {
            flow.predecessor_counts[next] += 1;
        }
        Ok(flow)
    }

    pub fn returning(&self) -> usize {
        self.exits.len() - 1
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.exits[block].ways().iter().chain(&self.abnormal[block]).copied()
    }

    /// Of the blocks that can be reached.
    pub fn reverse_postorder(&self) -> Vec<usize> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.exits.len()]);
        let mut stack = vec![(0, self.successors(0))];
        is_seen[0] = true;
        while let Some((block, successors)) = stack.last_mut() {
            match successors.find(|&next| !is_seen[next]) {
                Some(next) => {
                    is_seen[next] = true;
                    stack.push((next, self.successors(next)));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

impl Exit {
    pub fn ways(&self) -> &[usize] {
        match self {
            Self::Stop => &[],
            Self::Go(next) => std::slice::from_ref(next),
            Self::Branch(ways) => ways,
        }
    }
}

fn exit(listing: &Listing, index: usize, listed: &[usize]) -> Option<Exit> {
    let block = &listing.blocks[index];
    // Until the epilogue is made, any block may fall through to the exit.
    let next = if block.leads_to_exit {
        Some(listing.blocks.len())
    } else {
        Some(index + 1).filter(|next| listed.contains(next))
    };
    let target = |label: u32| listing.labels.get(&label).copied();
    let Some(jump) = listing.insns[block.insns.clone()].last().filter(|insn| insn.kind == Kind::Jump) else {
        return Some(if block.has_barrier { Exit::Stop } else { Exit::Go(next?) });
    };
    if let Some(label) = jump.plain_target() {
        return target(label).map(Exit::Go);
    }
    if let Some([_, ways @ ..]) = conditional(jump) {
        let way = |way: &Rtx| if way.code == "pc" { next } else { target(way.id()?) };
        return ways.iter().map(way).collect::<Option<_>>().map(Exit::Branch);
    }
    let mut labels = Vec::new();
    jump.pattern().walk(&mut |rtx| labels.extend(rtx.id().filter(|_| rtx.code == "label_ref")));
    labels.retain(|label| !listing.tables.contains_key(label));
    labels.extend(jump.jump_label().and_then(|label| listing.tables.get(&label)).into_iter().flatten());
    // A table's entries for cases that cannot happen may name a label that is gone.
    let mut ways = labels.into_iter().filter_map(target).collect_vec();
    if !block.has_barrier {
        ways.push(next?);
    } else if ways.is_empty() {
        // A computed `goto`.
        ways.extend(listed);
    }
    Some(Exit::Branch(ways))
}
