//! Which blocks the graph shows, and their layout.

use super::Viewer;
use crate::data::{Bookmark, Rect, Scope, Selection};
use crate::layout::{GraphEdge, Layout, Plan};
use itertools::Itertools;
use regscope_core::ir::{BlockId, EdgeId};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Presence {
    Shown,
    /// Inside the folded loop that has this head, which may be itself.
    Folded(BlockId),
    Hidden,
}

impl Viewer {
    /// The block that is drawn for this one.
    pub(super) fn stand_in(&self, block: BlockId) -> Option<BlockId> {
        match self.presence[block.index()] {
            Presence::Shown => Some(block),
            Presence::Folded(head) => Some(head),
            Presence::Hidden => None,
        }
    }

    /// The blocks that lead to one of a head's back edges without passing it.
    fn loop_body(&self, head: BlockId) -> Vec<BlockId> {
        let sources = |block| self.cfg.incoming(block).iter().map(|&edge| self.function.edge(edge).from);
        let mut pending =
            sources(head).filter(|&from| self.cfg.position(from) <= self.cfg.position(head)).collect_vec();
        let mut body: FxHashSet<_> = pending.first().map(|_| head).into_iter().collect();
        while let Some(block) = pending.pop() {
            if self.cfg.position(block) < self.cfg.position(head) && body.insert(block) {
                pending.extend(sources(block));
            }
        }
        body.into_iter().collect()
    }

    /// The finding's story and the selection are in view in every scope.
    pub(super) fn choose_blocks(&self, bookmark: &Bookmark) -> Vec<Presence> {
        let finding = self.report.findings.get(bookmark.finding);
        let flow = finding.and_then(|finding| finding.flow.as_deref());
        let sites = finding
            .into_iter()
            .flat_map(|finding| finding.site.into_iter().chain(finding.guilty_site()))
            .chain(flow.iter().flat_map(|flow| &flow.story).map(|beat| beat.site));
        let mut pinned: FxHashSet<_> = sites.map(|site| self.function.block_of(site)).collect();
        pinned.extend(flow.iter().flat_map(|flow| &flow.path).map(|&edge| self.function.edge(edge).to));
        let has_path = !pinned.is_empty();
        if let Some(Selection::Block(name) | Selection::Instruction(name, _)) = &bookmark.selection {
            pinned.extend(self.blocks_by_name.get(name));
        }
        let has_changes =
            bookmark.scope == Scope::Changed && self.function.block_ids().any(|block| self.is_changed(block));
        let is_hidden = |block| match bookmark.scope {
            _ if pinned.contains(&block) => false,
            Scope::Path => has_path,
            Scope::Changed => has_changes && !self.is_changed(block),
            Scope::All | Scope::Folded => false,
        };
        let mut presence = self
            .function
            .block_ids()
            .map(|block| if is_hidden(block) { Presence::Hidden } else { Presence::Shown })
            .collect_vec();
        // Outer loops come first.
        for &head in self.cfg.postorder().iter().rev().filter(|_| bookmark.scope == Scope::Folded) {
            let body = if presence[head.index()] == Presence::Shown { self.loop_body(head) } else { Vec::new() };
            if body.iter().all(|block| !pinned.contains(block) && presence[block.index()] == Presence::Shown) {
                body.iter().for_each(|block| presence[block.index()] = Presence::Folded(head));
            }
        }
        presence
    }

    pub(super) fn lay_out(&mut self) {
        let order = self.cfg.postorder().iter().rev().copied().sorted_by_key(|&block| !self.cfg.is_reachable(block));
        let drawn = order.filter(|&block| self.stand_in(block) == Some(block)).collect_vec();
        let mut nodes = vec![0; self.function.blocks.len()];
        drawn.iter().enumerate().for_each(|(node, block)| nodes[block.index()] = node);
        let (mut edges, mut stubs) = (Vec::new(), vec![Vec::new(); nodes.len()]);
        for (id, edge) in self.function.edges.iter().enumerate().map(|(index, edge)| (EdgeId::new(index), edge)) {
            match (self.stand_in(edge.from), self.stand_in(edge.to)) {
                (Some(from), Some(to)) if from != to || self.presence[from.index()] == Presence::Shown => {
                    edges.push((
                        id,
                        GraphEdge { from: nodes[from.index()], to: nodes[to.index()], style: self.edge_style(id) },
                    ));
                }
                (Some(from), None) => stubs[from.index()].push(id),
                _ => {}
            }
        }
        let plan = Plan::new(&(0..drawn.len()).collect_vec(), &edges.iter().map(|&(_, edge)| edge).collect_vec());
        for (_, &(id, edge)) in edges.iter().enumerate().filter(|&(index, _)| plan.is_stub(index)) {
            stubs[drawn[edge.from].index()].push(id);
        }
        let has_both_sides = self.function.insts().any(|(_, row)| !row.is_inserted())
            && self.function.insts().any(|(_, row)| !row.is_deleted());
        let members = self
            .function
            .block_ids()
            .filter(|block| self.presence[block.index()] != Presence::Shown)
            .into_group_map_by(|&block| self.stand_in(block));
        for (block, stubs) in self.function.block_ids().zip(stubs) {
            let table = match self.presence[block.index()] {
                Presence::Shown => self.table(block, stubs, has_both_sides),
                _ => self.folded_table(block, stubs, members.get(&Some(block)).map_or(&[], Vec::as_slice)),
            };
            self.tables.push(table);
        }
        let layout = plan.lay_out(
            &drawn
                .iter()
                .map(|block| (self.tables[block.index()].width, self.tables[block.index()].height))
                .collect_vec(),
        );
        let blocks = self
            .function
            .block_ids()
            .map(|block| layout.blocks[self.stand_in(block).map_or(0, |shown| nodes[shown.index()])])
            .collect();
        let mut routes = self.function.edges.iter().map(|_| None).collect_vec();
        edges.iter().zip(layout.routes).for_each(|((id, _), route)| routes[id.index()] = route);
        self.layout = Layout { blocks, routes, bounds: layout.bounds };
    }

    /// SVG path data for some blocks, as the overview map draws them.
    pub(super) fn outline(&self, blocks: impl Iterator<Item = BlockId>) -> String {
        let rects =
            blocks.filter_map(|block| self.stand_in(block)).unique().map(|block| self.layout.blocks[block.index()]);
        rects
            .map(|Rect { x, y, width, height }| format!("M{x:.0} {y:.0}h{width:.0}v{height:.0}h-{width:.0}z"))
            .collect()
    }
}
