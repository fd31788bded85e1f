//! The shape of a function's control flow.

use crate::ir::{BlockId, EdgeId, Function};
use smallvec::SmallVec;

type EdgeList = SmallVec<[EdgeId; 2]>;

#[derive(Clone, Debug)]
pub struct Cfg {
    /// The source and the target of each edge.
    ends: Vec<(BlockId, BlockId)>,
    outgoing: Vec<EdgeList>,
    incoming: Vec<EdgeList>,
    postorder: Vec<BlockId>,
    position: Vec<u32>,
    reachable: usize,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        Self::of_edges(function.blocks.len(), function.edges.iter().map(|edge| (edge.from, edge.to)).collect())
    }

    pub fn of_edges(count: usize, ends: Vec<(BlockId, BlockId)>) -> Self {
        let mut cfg = Self {
            ends,
            outgoing: vec![EdgeList::new(); count],
            incoming: vec![EdgeList::new(); count],
            postorder: Vec::with_capacity(count),
            position: vec![0; count],
            reachable: 0,
        };
        for (index, (from, to)) in cfg.ends.iter().enumerate() {
            cfg.outgoing[from.index()].push(EdgeId::new(index));
            cfg.incoming[to.index()].push(EdgeId::new(index));
        }
        let mut seen = vec![false; count];
        for root in (0..count).map(BlockId::new) {
            if !seen[root.index()] {
                seen[root.index()] = true;
                cfg.search(root, &mut seen);
            }
            if root.index() == 0 {
                cfg.reachable = cfg.postorder.len();
            }
        }
        cfg
    }

    /// Takes successors last first, so that the reverse of the postorder reads like the listing.
    fn search(&mut self, root: BlockId, seen: &mut [bool]) {
        let mut stack = vec![(root, self.outgoing(root).len())];
        while let Some((block, remaining)) = stack.pop() {
            let Some(next) = remaining.checked_sub(1) else {
                self.position[block.index()] = self.postorder.len() as u32;
                self.postorder.push(block);
                continue;
            };
            stack.push((block, next));
            let (_, target) = self.ends[self.outgoing(block)[next].index()];
            if !seen[target.index()] {
                seen[target.index()] = true;
                stack.push((target, self.outgoing(target).len()));
            }
        }
    }

    pub fn outgoing(&self, block: BlockId) -> &[EdgeId] {
        &self.outgoing[block.index()]
    }

    pub fn incoming(&self, block: BlockId) -> &[EdgeId] {
        &self.incoming[block.index()]
    }

    pub fn target(&self, edge: EdgeId) -> BlockId {
        self.ends[edge.index()].1
    }

    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        self.outgoing(block).iter().map(|edge| self.ends[edge.index()].1)
    }

    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        self.incoming(block).iter().map(|edge| self.ends[edge.index()].0)
    }

    /// Every block; those that the entry does not reach come last.
    pub fn postorder(&self) -> &[BlockId] {
        &self.postorder
    }

    pub fn position(&self, block: BlockId) -> u32 {
        self.position[block.index()]
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        (self.position(block) as usize) < self.reachable
    }

    /// Whether the edge closes a loop. Without these edges the graph has no cycle.
    pub fn is_back_edge(&self, edge: EdgeId) -> bool {
        let (from, to) = self.ends[edge.index()];
        self.position(to) >= self.position(from)
    }
}
