//! Gathers nodes into blocks, and finds the edges between those.

use super::listing::{Heading, Listing, Node};
use super::ops::{Class, Input};
use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::{BlockId, Site};
use rustc_hash::FxHashMap;

pub struct Graph {
    /// The nodes of each block, which has at least one.
    pub blocks: Vec<Vec<usize>>,
    /// The block and the instruction of each node.
    pub homes: Vec<(BlockId, u32)>,
    /// Who has each node as an input, once for each such operand.
    pub users: Vec<Vec<usize>>,
    pub links: Vec<Link>,
}

pub struct Link {
    pub from: BlockId,
    pub to: BlockId,
    /// Which input of the target's first node it is. There are several where omitted blocks hide the answer.
    pub inputs: Vec<usize>,
}

impl Graph {
    pub fn new(listing: &Listing) -> Self {
        let mut users = vec![Vec::new(); listing.nodes.len()];
        for (index, node) in listing.nodes.iter().enumerate() {
            for source in node.inputs().filter_map(|(_, _, operand)| listing.index_of(operand)) {
                users[source].push(index);
            }
        }
        let blocks = if listing.is_scheduled() { in_listing_order(listing) } else { by_control(listing, &users) };
        let mut homes = vec![(BlockId(0), 0); listing.nodes.len()];
        for (block, nodes) in blocks.iter().enumerate() {
            for (&node, inst) in nodes.iter().zip(0..) {
                homes[node] = (BlockId::new(block), inst);
            }
        }
        let mut graph = Self { blocks, homes, users, links: Vec::new() };
        graph.link(listing);
        if listing.is_abridged {
            graph.bridge(listing);
        }
        graph.links.sort_by_key(|link| link.from);
        graph
    }

    pub fn site(&self, node: usize) -> Site {
        Site::Inst(self.homes[node].0, self.homes[node].1)
    }

    pub fn cfg(&self) -> Cfg {
        Cfg::of_edges(self.blocks.len(), self.links.iter().map(|link| (link.from, link.to)).collect())
    }

    pub fn nodes<'a>(&'a self, listing: &'a Listing, block: BlockId) -> impl DoubleEndedIterator<Item = &'a Node<'a>> {
        self.blocks[block.index()].iter().map(|&node| &listing.nodes[node])
    }

    fn link(&mut self, listing: &Listing) {
        for (to, nodes) in self.blocks.iter().enumerate() {
            for (input, _, operand) in listing.nodes[nodes[0]].inputs().filter(|&(_, kind, _)| kind == Input::Control) {
                let from = listing.index_of(operand).map(|source| self.homes[source].0);
                self.links.extend(from.map(|from| Link { from, to: BlockId::new(to), inputs: vec![input] }));
            }
        }
    }

    /// Adds the edges that pass through omitted blocks.
    fn bridge(&mut self, listing: &Listing) {
        let heading = |block: BlockId| listing.headings.get(&self.blocks.get(block.index())?[0]);
        let headings = || (0..self.blocks.len()).map(BlockId::new).filter_map(|block| Some((block, heading(block)?)));
        let listed: FxHashMap<&str, BlockId> = headings().map(|(block, heading)| (heading.name, block)).collect();
        let omitted_inputs =
            |heading: &Heading| heading.predecessors.iter().positions(|name| !listed.contains_key(name)).collect_vec();
        let leads_to: FxHashMap<&str, (BlockId, usize)> = headings()
            .flat_map(|(block, heading)| {
                omitted_inputs(heading).into_iter().map(move |input| (heading.predecessors[input], (block, input)))
            })
            .collect();
        let mut links = Vec::new();
        for (from, source) in headings() {
            let mut jumps = source.jumps.iter().filter_map(|name| listed.get(name).copied()).collect_vec();
            if jumps.is_empty() {
                jumps.push(BlockId(from.0 + 1));
            }
            let mut has_long_way = false;
            for name in &source.successors {
                let bridged = leads_to.get(name);
                links.extend(bridged.map(|&(to, input)| Link { from, to, inputs: vec![input] }));
                match listed.get(name).or(bridged.map(|(to, _)| to)) {
                    Some(to) => drop(jumps.iter().position(|jump| jump == to).map(|known| jumps.remove(known))),
                    None => has_long_way = true,
                }
            }
            for to in jumps.into_iter().filter(|_| has_long_way) {
                links.extend(heading(to).map(|target| Link { from, to, inputs: omitted_inputs(target) }));
            }
        }
        self.links.extend(links);
    }
}

fn in_listing_order(listing: &Listing) -> Vec<Vec<usize>> {
    let indexes = (0..listing.nodes.len()).collect_vec();
    indexes.chunk_by(|_, &next| !listing.nodes[next].is(Class::BlockStart)).map(<[usize]>::to_vec).collect()
}

/// A block is the control chain from a node that starts one. Floating data is drawn above the next control node.
fn by_control(listing: &Listing, users: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let nodes = &listing.nodes;
    let mut owners = vec![None; nodes.len()];
    let starts = (0..nodes.len()).filter(|&index| index == 0 || nodes[index].is(Class::BlockStart)).collect_vec();
    for (block, &start) in starts.iter().enumerate() {
        owners[start] = Some(block);
    }
    let mut pending = starts.clone();
    while let Some(node) = pending.pop() {
        for &user in &users[node] {
            let hangs_on = |(_, input, operand)| input != Input::Data && listing.index_of(operand) == Some(node);
            if owners[user].is_none() && nodes[user].inputs().next().is_some_and(hangs_on) {
                owners[user] = owners[node];
                if nodes[user].is_control() {
                    pending.push(user);
                }
            }
        }
    }
    let (mut blocks, mut block) = (vec![Vec::new(); starts.len()], starts.len().saturating_sub(1));
    for index in (0..nodes.len()).rev() {
        block = owners[index].filter(|_| nodes[index].is_control()).unwrap_or(block);
        blocks[owners[index].unwrap_or(block)].push(index);
    }
    for (block, start) in blocks.iter_mut().zip(starts) {
        block.sort_by_key(|&index| (index != start, nodes[index].is(Class::BlockEnd), index));
    }
    blocks
}
