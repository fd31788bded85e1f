//! Which blocks every path to a block passes, by Cooper, Harvey and Kennedy's iteration.

use crate::Cfg;
use crate::ir::BlockId;
use std::ops::Range;

#[derive(Debug)]
pub struct Dominators {
    /// Each block's subtree, as a run of the dominator tree's preorder. Empty where the entry does not lead.
    subtrees: Vec<Range<u32>>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let reachable = &cfg.postorder()[..cfg.postorder().partition_point(|&block| cfg.is_reachable(block))];
        let parents = parents(cfg, reachable);
        let mut sizes = vec![1; reachable.len()];
        for position in 0..reachable.len().saturating_sub(1) {
            sizes[parents[position]] += sizes[position];
        }
        let mut subtrees = vec![0..0; cfg.postorder().len()];
        let mut next_child = vec![0; reachable.len()];
        for (position, block) in reachable.iter().enumerate().rev() {
            let start = next_child[parents[position]];
            next_child[parents[position]] += sizes[position];
            next_child[position] = start + 1;
            subtrees[block.index()] = start..start + sizes[position];
        }
        Self { subtrees }
    }

    /// A block dominates itself, and every block dominates one that no path reaches.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let below = &self.subtrees[below.index()];
        below.is_empty() || self.subtrees[above.index()].contains(&below.start)
    }
}

/// Immediate dominators, with blocks named by their place in the postorder. The entry, which is last, is its own.
fn parents(cfg: &Cfg, reachable: &[BlockId]) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; reachable.len()];
    let Some(entry) = reachable.len().checked_sub(1) else { return parents };
    parents[entry] = entry;
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for position in (0..entry).rev() {
            let known = cfg.predecessors(reachable[position]).map(|block| cfg.position(block) as usize);
            let common = |mut left: usize, mut right: usize| {
                while left != right {
                    (left, right) = if left < right { (parents[left], right) } else { (left, parents[right]) };
                }
                left
            };
            let parent = known.filter(|&other| other <= entry && parents[other] != UNKNOWN).reduce(common);
            let parent = parent.expect("a block's parent in the search comes before it");
            if parents[position] != parent {
                parents[position] = parent;
                has_changed = true;
            }
        }
    }
    parents
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::iproduct;

    #[test]
    fn agrees_with_the_definition_on_every_graph_of_four_blocks() {
        let pairs = || iproduct!((0..4).map(BlockId), (0..4).map(BlockId));
        for bits in 0..1 << 16 {
            let ends: Vec<_> = pairs().zip(0..).filter(|(_, bit)| bits >> bit & 1 == 1).map(|(pair, _)| pair).collect();
            let dominators = Dominators::new(&Cfg::of_edges(4, ends.clone()));
            for above in (0..4).map(BlockId) {
                let avoiding = Cfg::of_edges(4, ends.iter().copied().filter(|&(from, _)| from != above).collect());
                for below in (0..4).map(BlockId) {
                    assert_eq!(dominators.dominates(above, below), above == below || !avoiding.is_reachable(below));
                }
            }
        }
    }
}
