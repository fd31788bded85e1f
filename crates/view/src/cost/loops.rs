//! How loops nest, and how often each block runs.

use regscope_core::Cfg;
use regscope_core::ir::{BlockId, Function};
use rustc_hash::FxHashMap;

/// What a loop is taken to multiply by where the dump has no probabilities.
const TRIPS: f64 = 10.0;
/// As in LLVM, for a loop that never ends.
const MAX_TRIPS: f64 = 4096.0;
/// Deeper loops count as this deep. Following probabilities costs the blocks times the depth.
const MAX_DEPTH: u32 = 24;

pub(crate) struct Loops {
    /// For each block, the head of the innermost loop around it. That of a head is the next loop out.
    outer: Vec<Option<BlockId>>,
    is_head: Vec<bool>,
    pub depth: Vec<u32>,
}

impl Loops {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let count = function.blocks.len();
        let mut loops = Self { outer: vec![None; count], is_head: vec![false; count], depth: vec![0; count] };
        // The outermost head found so far for each block, by way of those in between.
        let mut leader: Vec<BlockId> = function.block_ids().collect();
        // Inner loops come first.
        for &head in cfg.postorder().iter().filter(|&&block| cfg.is_reachable(block)) {
            let is_below = |block: &BlockId| cfg.position(*block) <= cfg.position(head);
            let mut pending: Vec<_> = cfg.predecessors(head).filter(is_below).collect();
            loops.is_head[head.index()] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while leader[block.index()] != block {
                    leader[block.index()] = leader[leader[block.index()].index()];
                    block = leader[block.index()];
                }
                if block != head {
                    (leader[block.index()], loops.outer[block.index()]) = (head, Some(head));
                    pending.extend(cfg.predecessors(block).filter(is_below));
                }
            }
        }
        for block in cfg.postorder().iter().rev().map(|block| block.index()) {
            let around = loops.outer[block].map_or(0, |head| loops.depth[head.index()]);
            loops.depth[block] = around + u32::from(loops.is_head[block]);
        }
        loops
    }

    /// The head of the innermost loop that has the block.
    pub fn head(&self, block: BlockId) -> Option<BlockId> {
        if self.is_head[block.index()] { Some(block) } else { self.outer[block.index()] }
    }

    pub fn frequencies_by_depth(&self) -> Vec<f64> {
        self.depth.iter().map(|&depth| TRIPS.powi(depth.min(MAX_DEPTH) as i32)).collect()
    }

    /// Wu and Larus's method: from the innermost loop out, find how likely its head is to be reached again.
    pub fn frequencies(&self, cfg: &Cfg, given: &FxHashMap<(BlockId, BlockId), f64>) -> Option<Vec<f64>> {
        if given.is_empty() || self.depth.iter().any(|&depth| depth > MAX_DEPTH) {
            return None;
        }
        let mut bodies = vec![Vec::new(); self.depth.len()];
        let order = || cfg.postorder().iter().rev().copied().filter(|&block| cfg.is_reachable(block));
        for block in order() {
            let heads = std::iter::successors(self.head(block), |head| self.outer[head.index()]);
            heads.for_each(|head| bodies[head.index()].push(block));
        }
        let mut trips = vec![1.0; self.depth.len()];
        for &head in cfg.postorder().iter().filter(|head| self.is_head[head.index()]) {
            let (_, again) = spread(cfg, given, &trips, &bodies[head.index()]);
            trips[head.index()] = 1.0 / (1.0 - again).max(1.0 / MAX_TRIPS);
        }
        let (runs, _) = spread(cfg, given, &trips, &order().collect::<Vec<_>>());
        Some((0..self.depth.len()).map(|block| runs.get(&BlockId::new(block)).copied().unwrap_or(0.0)).collect())
    }
}

/// How often each of the blocks runs when the first is entered once, and how much flows back to that.
fn spread(
    cfg: &Cfg,
    given: &FxHashMap<(BlockId, BlockId), f64>,
    trips: &[f64],
    blocks: &[BlockId],
) -> (FxHashMap<BlockId, f64>, f64) {
    let (mut runs, mut again) = (FxHashMap::from_iter([(blocks[0], 1.0)]), 0.0);
    for &block in blocks {
        let own = runs.entry(block).or_default();
        *own *= trips[block.index()];
        let (own, mut targets) = (*own, Vec::from_iter(cfg.successors(block)));
        targets.sort_unstable();
        targets.dedup();
        for &target in &targets {
            let share = own * given.get(&(block, target)).copied().unwrap_or(1.0 / targets.len() as f64);
            if cfg.position(target) < cfg.position(block) {
                *runs.entry(target).or_default() += share;
            } else if target == blocks[0] {
                again += share;
            }
        }
    }
    (runs, again)
}
