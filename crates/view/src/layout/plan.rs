//! Ranks, lanes and the order within each rank: all that does not depend on the blocks' sizes.

use super::GraphEdge;
use crate::data::EdgeStyle;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A wide switch wraps onto further ranks.
const MAX_BLOCKS_IN_RANK: usize = 6;
/// Past these, an edge becomes a labelled stub. Loops matter most, so an edge that goes up may be longer.
const MAX_LANES_IN_RANK: usize = 24;
const MAX_SPAN_DOWN: usize = 96;
const MAX_SPAN_UP: usize = 512;

/// Long edges that go to one block, or fan out from one, share a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Up(usize, EdgeStyle),
    To(usize, EdgeStyle),
    From(usize, EdgeStyle),
}

/// The top or the bottom of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct End {
    pub node: usize,
    pub is_top: bool,
}

/// The part of an edge that lies in one channel between ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Link {
    pub from: End,
    pub to: End,
    pub style: EdgeStyle,
    pub lane: Option<Lane>,
}

/// Nodes are the blocks, and then one cell for each rank that a lane passes.
#[derive(Debug)]
pub struct Plan {
    pub(super) block_count: usize,
    pub(super) rank: Vec<usize>,
    /// Each rank's nodes, left to right.
    pub(super) ranks: Vec<Vec<usize>>,
    pub(super) links: IndexSet<Link, FxBuildHasher>,
    /// Each edge's links; none for a stub.
    pub(super) chains: Vec<Vec<usize>>,
}

impl Plan {
    /// `order` has every block, the entry first. Edges that go against it point up.
    pub fn new(order: &[usize], edges: &[GraphEdge]) -> Self {
        let rank = rank_blocks(order, edges);
        let mut ranks = vec![Vec::new(); rank.iter().max().map_or(0, |last| last + 1)];
        order.iter().for_each(|&block| ranks[rank[block]].push(block));
        let mut plan = Self {
            block_count: order.len(),
            rank,
            ranks,
            links: IndexSet::default(),
            chains: vec![Vec::new(); edges.len()],
        };
        plan.link(edges);
        plan.order();
        plan
    }

    pub fn is_stub(&self, edge: usize) -> bool {
        self.chains[edge].is_empty()
    }

    fn link(&mut self, edges: &[GraphEdge]) {
        let is_long = |edge: &&GraphEdge| self.rank[edge.to] > self.rank[edge.from] + 1;
        let fan_out = edges.iter().filter(is_long).map(|edge| edge.from).counts();
        let mut cells: FxHashMap<(Lane, usize), usize> = FxHashMap::default();
        let shortest_first =
            edges.iter().enumerate().sorted_by_key(|(_, edge)| self.rank[edge.from].abs_diff(self.rank[edge.to]));
        for (index, &GraphEdge { from, to, style }) in shortest_first {
            let is_up = self.rank[to] <= self.rank[from];
            let (lane, passed, longest) = match fan_out.get(&from) {
                _ if is_up => (Lane::Up(to, style), self.rank[to]..self.rank[from] + 1, MAX_SPAN_UP),
                Some(3..) => (Lane::From(from, style), self.rank[from] + 1..self.rank[to], MAX_SPAN_DOWN),
                _ => (Lane::To(to, style), self.rank[from] + 1..self.rank[to], MAX_SPAN_DOWN),
            };
            let has_room = |rank: usize| {
                self.ranks[rank].len() < MAX_BLOCKS_IN_RANK + MAX_LANES_IN_RANK || cells.contains_key(&(lane, rank))
            };
            if passed.len() > longest || !passed.clone().all(has_room) {
                continue;
            }
            let shared = (!passed.is_empty()).then_some(lane);
            let cell = |rank: usize| {
                *cells.entry((lane, rank)).or_insert_with(|| {
                    self.ranks[rank].push(self.rank.len());
                    self.rank.push(rank);
                    self.rank.len() - 1
                })
            };
            let mut passed = passed.map(cell).collect_vec();
            if is_up {
                passed.reverse();
            }
            let through =
                passed.into_iter().flat_map(|node| [End { node, is_top: !is_up }, End { node, is_top: is_up }]);
            let ends =
                [End { node: from, is_top: false }].into_iter().chain(through).chain([End { node: to, is_top: true }]);
            self.chains[index] = ends
                .tuples()
                .map(|(from, to)| self.links.insert_full(Link { from, to, style, lane: shared }).0)
                .collect();
        }
    }

    /// The upper and the lower node of each link that joins two ranks.
    pub(super) fn descents(&self) -> impl Iterator<Item = (usize, usize)> {
        self.links.iter().filter_map(|link| match (link.from.is_top, link.to.is_top) {
            (false, true) => Some((link.from.node, link.to.node)),
            (true, false) => Some((link.to.node, link.from.node)),
            _ => None,
        })
    }

    /// Puts each node under the mean of those above it, and a loop's lane just left of its head.
    fn order(&mut self) {
        let above = self.descents().map(|(upper, lower)| (lower, upper)).into_group_map();
        let heads: FxHashMap<usize, usize> = self
            .links
            .iter()
            .filter(|link| link.from.is_top && link.to.is_top)
            .map(|link| (link.from.node, link.to.node))
            .collect();
        let mut position = vec![0.0_f32; self.rank.len()];
        for nodes in &mut self.ranks {
            let key = |node: usize| {
                let anchor = heads.get(&node).copied().unwrap_or(node);
                let mean = above.get(&anchor).map_or(f32::MAX, |uppers| {
                    uppers.iter().map(|&upper| position[upper]).sum::<f32>() / uppers.len() as f32
                });
                (mean, nodes.iter().position(|&other| other == anchor), anchor == node)
            };
            let keyed = nodes.iter().map(|&node| (key(node), node));
            *nodes = keyed
                .sorted_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))))
                .map(|(_, node)| node)
                .collect();
            nodes.iter().enumerate().for_each(|(index, &node)| position[node] = index as f32);
        }
    }
}

fn rank_blocks(order: &[usize], edges: &[GraphEdge]) -> Vec<usize> {
    let successors = edges.iter().map(|edge| (edge.from, edge.to)).into_group_map();
    // Until a block is placed, the least rank that it may have.
    let mut rank = vec![0; order.len()];
    let mut is_placed = vec![false; order.len()];
    let mut filled: Vec<usize> = Vec::new();
    for &block in order {
        // What nothing above leads to goes at the bottom, which leaves the top to the entry.
        let least = if rank[block] == 0 { filled.len() } else { rank[block] };
        rank[block] =
            (least..).find(|&rank| filled.get(rank).is_none_or(|&count| count < MAX_BLOCKS_IN_RANK)).unwrap_or(least);
        filled.resize(filled.len().max(rank[block] + 1), 0);
        filled[rank[block]] += 1;
        is_placed[block] = true;
        for &next in successors.get(&block).into_iter().flatten().filter(|&&next| !is_placed[next]) {
            rank[next] = rank[next].max(rank[block] + 1);
        }
    }
    rank
}
