//! Where a node's code finds its inputs, those of the nodes that are fused into it included.

use super::graph::Graph;
use super::listing::{Listing, Mention, Node};
use super::ranges::Ranges;
use super::storage::is_recreatable;
use rustc_hash::FxHashSet;

/// Fused nodes nest a few deep. This only stops a listing that is made to blow up.
const MAX_FUSED: usize = 32;

#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub mention: Mention<'a>,
    /// Which of the emitting node's operands it is, or is inside.
    pub at: usize,
    /// The node that it is an operand of, and its place there from 1.
    pub user: &'a Node<'a>,
    pub operand: usize,
    /// Whether that node is fused into several, so that the listing may show another use's register.
    pub is_shared: bool,
}

impl Use<'_> {
    /// As live ranges name it.
    pub fn position(&self) -> Option<(u32, usize)> {
        self.user.number().map(|number| (number, self.operand))
    }
}

#[derive(Default)]
pub struct Uses<'a> {
    pub list: Vec<Use<'a>>,
    /// Whether a SHIFT is among the fused nodes, and the register of its count.
    pub fused_shift: Option<Option<&'a str>>,
    /// An operand of a shared fused node whose register here the dump does not show.
    pub unknown: Option<&'a str>,
    pub assumes_reload: bool,
    pub is_too_deep: bool,
}

pub struct Operands<'a> {
    listing: &'a Listing<'a>,
    ranges: Option<&'a Ranges<'a>>,
    /// Fused nodes whose code is emitted in several places. They show the registers of only one.
    shared: Vec<bool>,
    spilled_groups: FxHashSet<&'a str>,
    /// Values that may be reloaded where the dump does not show it.
    reloaded_unseen: FxHashSet<&'a str>,
    /// Each node, operand and register that the live ranges show for some use inside a fused node.
    fused_registers: FxHashSet<(u32, usize, &'a str)>,
}

impl<'a> Operands<'a> {
    pub fn new(listing: &'a Listing<'a>, graph: &Graph, ranges: Option<&'a Ranges<'a>>) -> Self {
        // An operand with no register proves nothing, since a node that has no code shows none.
        let in_slots = listing.nodes.iter().map(|node| &node.result).filter(|result| result.register.is_none());
        let spills = listing.nodes.iter().flat_map(Node::mentions).filter(|mention| mention.is_spilled).chain(in_slots);
        let with_slots = ranges.into_iter().flat_map(|ranges| ranges.slots.keys().copied());
        let spilled_groups: FxHashSet<_> = spills.filter_map(|mention| mention.group).chain(with_slots).collect();
        let mut shared = vec![false; listing.nodes.len()];
        let mut reloaded_unseen = FxHashSet::default();
        for (index, node) in listing.nodes.iter().enumerate().rev().filter(|(_, node)| node.is_fused()) {
            let reads_it = |&&user: &&usize| {
                listing.nodes[user].data_inputs().any(|(_, input)| listing.index_of(input) == Some(index))
            };
            let mut users = graph.users[index].iter().filter(reads_it);
            shared[index] = users.next().is_some_and(|&first| shared[first] || users.any(|&other| other != first));
            if shared[index] && ranges.is_none() {
                let spilled = node
                    .data_inputs()
                    .filter(|(_, input)| input.group.is_some_and(|group| spilled_groups.contains(group)));
                reloaded_unseen.extend(spilled.map(|(_, input)| input.name));
            }
        }
        let fused_uses = ranges.into_iter().flat_map(|ranges| &ranges.fused_uses);
        let fused_registers =
            fused_uses.filter_map(|(&(_, node, operand), &register)| Some((node, operand, register?))).collect();
        Self { listing, ranges, shared, spilled_groups, reloaded_unseen, fused_registers }
    }

    /// A use as it must be taken, where its value may have come into the register unseen.
    pub fn allowing_for_reloads(&self, mention: Mention<'a>) -> Mention<'a> {
        Mention { is_spilled: mention.is_spilled || self.reloaded_unseen.contains(mention.name), ..mention }
    }

    pub fn of(&self, root: &'a Node<'a>) -> Uses<'a> {
        let mut uses = Uses::default();
        for (at, mention) in root.data_inputs() {
            let mut budget = MAX_FUSED;
            self.gather(
                root,
                Use { mention: self.allowing_for_reloads(*mention), at, user: root, operand: at + 1, is_shared: false },
                &mut uses,
                &mut budget,
            );
        }
        uses
    }

    fn gather(&self, root: &Node, operand: Use<'a>, uses: &mut Uses<'a>, budget: &mut usize) {
        let fused = self.listing.index_of(&operand.mention).filter(|&index| self.listing.nodes[index].is_fused());
        if fused.is_none() || operand.mention.register.is_some() {
            uses.list.push(operand);
        }
        let Some(index) = fused else { return };
        let node = &self.listing.nodes[index];
        // It tests the flags that its operand set, and that operand's code is emitted elsewhere.
        if node.opcode == "OVERFLOW"
            && node.operands.first().and_then(|input| self.listing.node(input)).is_some_and(Node::is_fused)
        {
            return;
        }
        let Some(rest) = budget.checked_sub(1) else { return uses.is_too_deep = true };
        *budget = rest;
        if node.rule_name() == "SHIFT" {
            uses.fused_shift = Some(node.operands.get(1).and_then(|count| count.register));
        }
        for (at, mention) in node.data_inputs() {
            let position = node.number().map(|number| (number, at + 1));
            let mention = if self.shared[index] {
                self.in_shared_node(root, *mention, position, uses)
            } else {
                self.allowing_for_reloads(*mention)
            };
            let inner = Use { mention, at: operand.at, user: node, operand: at + 1, is_shared: self.shared[index] };
            self.gather(root, inner, uses, budget);
        }
    }

    fn in_shared_node(
        &self,
        root: &Node,
        mention: Mention<'a>,
        position: Option<(u32, usize)>,
        uses: &mut Uses<'a>,
    ) -> Mention<'a> {
        let is_spilled = mention.group.is_some_and(|group| self.spilled_groups.contains(group));
        let needs_temporary = mention.is_spilled && self.listing.node(&mention).is_none_or(is_recreatable);
        if !is_spilled && !needs_temporary {
            return mention;
        }
        let register = self.ranges.zip(root.number()).zip(position).and_then(|((ranges, root), (node, operand))| {
            let temporary =
                || ranges.temporaries.get(&root)?.iter().find(|temporary| temporary.operand == (node, operand));
            ranges
                .fused_uses
                .get(&(root, node, operand))
                .copied()
                .or_else(|| temporary().map(|temporary| Some(temporary.register)))
        });
        // The emitter takes the listed register at some of the uses, so the ranges must agree with it.
        let agrees = |(listed, (node, operand))| self.fused_registers.contains(&(node, operand, listed));
        let register = register.filter(|_| !is_spilled || mention.register.zip(position).is_none_or(agrees));
        uses.assumes_reload |= is_spilled && register.is_some();
        uses.unknown = uses.unknown.or(register.is_none().then_some(mention.name));
        Mention { register: register.flatten(), is_spilled: true, ..mention }
    }
}
