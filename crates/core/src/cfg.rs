//! The shape of a function's control flow.

use crate::model::{BlockId, EdgeId, Function};
use smallvec::SmallVec;

type EdgeList = SmallVec<[EdgeId; 2]>;

#[derive(Clone, Debug)]
pub struct Cfg {
    outgoing: Vec<EdgeList>,
    incoming: Vec<EdgeList>,
    postorder: Vec<BlockId>,
    position: Vec<u32>,
    reachable: usize,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut cfg = Self {
            outgoing: vec![EdgeList::new(); count],
            incoming: vec![EdgeList::new(); count],
            postorder: Vec::with_capacity(count),
            position: vec![0; count],
            reachable: 0,
        };
        for (index, edge) in function.edges.iter().enumerate() {
            cfg.outgoing[edge.from.index()].push(EdgeId::new(index));
            cfg.incoming[edge.to.index()].push(EdgeId::new(index));
        }
        let mut seen = vec![false; count];
        for root in function.block_ids() {
            if !std::mem::replace(&mut seen[root.index()], true) {
                cfg.search(function, root, &mut seen);
            }
            if root.index() == 0 {
                cfg.reachable = cfg.postorder.len();
            }
        }
        cfg
    }

    /// Takes successors last first, so that the reverse of the postorder reads like the listing.
    fn search(&mut self, function: &Function, root: BlockId, seen: &mut [bool]) {
        let mut stack = vec![(root, self.outgoing(root).len())];
        while let Some((block, remaining)) = stack.pop() {
            let Some(next) = remaining.checked_sub(1) else {
                self.position[block.index()] = self.postorder.len() as u32;
                self.postorder.push(block);
                continue;
            };
            stack.push((block, next));
            let target = function.edge(self.outgoing(block)[next]).to;
            if !std::mem::replace(&mut seen[target.index()], true) {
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
    pub fn is_back_edge(&self, function: &Function, edge: EdgeId) -> bool {
        let edge = function.edge(edge);
        self.position(edge.to) >= self.position(edge.from)
    }
}
