//! Clears away what a cut has left without purpose.

use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::{Block, BlockId, Edge, EdgeId, EdgeKind, Effect, Function, SpaceId};
use rustc_hash::FxHashSet;

/// Drops instructions that do nothing and blocks that nothing needs, and joins blocks that always run together.
pub fn compact(function: &mut Function, kept: &[String]) {
    let is_kept = |block: &Block| kept.iter().any(|name| *name == block.name);
    for block in &mut function.blocks {
        block.insts.retain(|inst| !inst.effects.is_empty());
        while let Some(&Effect::Leave(edge)) = block.insts.last().and_then(|inst| inst.effects.last())
            && function.edges[edge.index()].kind == EdgeKind::Branch
        {
            block.exits.push(edge);
            block.insts.last_mut().map(|inst| inst.effects.pop());
            block.insts.pop_if(|inst| inst.effects.is_empty());
        }
    }
    renumber(function);
    let cfg = Cfg::new(function);
    let mut incoming =
        function.block_ids().map(|block| cfg.incoming(block).len() + usize::from(block == BlockId(0))).collect_vec();
    for id in cfg.postorder().iter().rev().map(|block| block.index()) {
        while let [exit] = function.blocks[id].exits[..]
            && let Edge { to, ref effects, .. } = *function.edge(exit)
            && effects.is_empty()
            && incoming[to.index()] == 1
            && to.index() != id
            && (!is_kept(function.block(to))
                || (function.blocks[id].insts.is_empty() && !is_kept(&function.blocks[id])))
        {
            let (next, block) = (std::mem::take(&mut function.blocks[to.index()]), &mut function.blocks[id]);
            if block.insts.is_empty() && !is_kept(block) {
                block.name = next.name;
            }
            block.insts.extend(next.insts);
            (block.exits, incoming[to.index()]) = (next.exits, 0);
        }
    }
    let is_detour = |block: &Block| block.insts.is_empty() && block.exits.len() == 1;
    for index in 0..function.edges.len() {
        let through = function.block(function.edges[index].to);
        if let Some(onward) = through
            .exits
            .first()
            .map(|&edge| function.edge(edge))
            .filter(|edge| is_detour(through) && edge.effects.is_empty())
        {
            function.edges[index].to = onward.to;
        }
    }
    renumber(function);
}

/// Keeps the edges that blocks still name, and the blocks that the entry reaches or that have code.
fn renumber(function: &mut Function) {
    let named = |block: &Block| {
        let leaves = block.insts.iter().flat_map(|inst| &inst.effects).filter_map(Effect::edge);
        leaves.chain(block.exits.iter().copied()).collect_vec()
    };
    let mut pending = function
        .block_ids()
        .filter(|&block| block == BlockId(0) || !function.block(block).insts.is_empty())
        .collect_vec();
    let mut kept: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(block) = pending.pop() {
        pending.extend(
            named(function.block(block)).into_iter().map(|edge| function.edge(edge).to).filter(|&to| kept.insert(to)),
        );
    }
    let kept = kept.into_iter().sorted().collect_vec();
    let (mut blocks, edges) = (std::mem::take(&mut function.blocks), std::mem::take(&mut function.edges));
    for (from, old) in kept.iter().enumerate() {
        let mut block = std::mem::take(&mut blocks[old.index()]);
        let mut carry_over = |edge: &mut EdgeId, inst| {
            let old = &edges[edge.index()];
            *edge = function.add_edge(Edge {
                from: BlockId::new(from),
                inst,
                to: BlockId::new(kept.partition_point(|&block| block < old.to)),
                ..old.clone()
            });
        };
        for (inst, index) in block.insts.iter_mut().zip(0..) {
            inst.effects.iter_mut().for_each(|effect| {
                if let Effect::Leave(edge) = effect {
                    carry_over(edge, Some(index))
                }
            });
        }
        block.exits.iter_mut().for_each(|edge| carry_over(edge, None));
        function.blocks.push(block);
    }
}

pub fn drop_unused_names(function: &mut Function) {
    let used = function.all_effects().flat_map(|effect| effect.targets().chain(effect.operands())).collect_vec();
    for id in (0..function.spaces.count()).map(SpaceId::new) {
        let names = used
            .iter()
            .filter(|&&run| run.space == id && !function.spaces.is_whole(run))
            .map(|&run| function.spaces.holder_name(run))
            .collect_vec();
        function.spaces[id].parts.retain(|(.., name)| names.iter().any(|used| used == name));
    }
}
