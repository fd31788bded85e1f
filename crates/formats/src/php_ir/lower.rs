//! Gives an allocated listing its effects: what arrives in registers, PHIs, and their moves.

use super::effects::Emitter;
use super::graph::{Graph, Link};
use super::insts;
use super::listing::{COMMAND, Listing, Mention, Move, Node};
use super::operands::Operands;
use super::ranges::Ranges;
use super::storage::{Storage, WORD};
use super::target::{RBP, Target};
use crate::names::Names;
use itertools::Itertools;
use regscope_core::ir::{Assignment, BlockId, EdgeId, Effect, Equation, Function, Site, StorageKind};
use regscope_core::{Finding, Fragment, phrase, rule};
use smallvec::{SmallVec, smallvec};

pub fn allocate(function: &mut Function, listing: &Listing, graph: &Graph, ranges: Option<&Ranges>, target: Target) {
    // An RLOAD has no code if its register is set aside, or if the next RSTORE updates the register in place.
    let is_updated =
        |index: usize| graph.users[index].iter().any(|&user| listing.nodes[user].rule_name() == "REG_BINOP_INT");
    let in_place = listing
        .nodes
        .iter()
        .enumerate()
        .filter(|&(index, node)| node.opcode == "RLOAD" && node.is_skipped() && !is_updated(index));
    let mut reserved = in_place.filter_map(|(_, node)| node.operands.get(1)?.name.parse().ok()).unique().collect_vec();
    let bases = ranges.iter().flat_map(|ranges| ranges.slots.values()).filter_map(|&(base, _)| target.number(base?));
    reserved.extend(bases);
    // A frame that grows at run time needs its frame pointer.
    if target.is_x86() && listing.nodes.iter().any(|node| node.rule_name() == "ALLOCA" && !node.is_skipped()) {
        reserved.push(RBP);
    }
    let emitter = Emitter {
        storage: Storage { listing, ranges, target, names: Names::default() },
        operands: Operands::new(listing, graph, ranges),
        reserved,
        assumes_reload: false,
        effects: Vec::new(),
        diagnostics: Vec::new(),
    };
    let mut lowering = Lowering { function, listing, graph, emitter, parameters_seen: [0; 2] };
    for block in lowering.function.block_ids() {
        lowering.block(block);
    }
    for (edge, link) in graph.links.iter().enumerate() {
        lowering.edge(EdgeId::new(edge), link);
    }
    let assumes_reload = lowering.emitter.assumes_reload;
    function.spaces = { lowering }.emitter.storage.names.into_spaces();

    let mut unchecked = |text: &str| function.unchecked.push(text.into());
    unchecked(
        "moves into argument and return registers, and the order of a parallel copy: the emitter makes them later",
    );
    if ranges.is_none() {
        unchecked(
            "shared slots, and temporaries that hold no operand: only live ranges show them, so each group is taken to have a slot of its own",
        );
    }
    if assumes_reload {
        unchecked("reloads inside a fused node that several nodes share: one is assumed at each use");
    }
}

/// `None` if the edge stands for several, whose inputs differ.
fn input_of<'p, 'a>(phi: &'p Node<'a>, link: &Link) -> Option<&'p Mention<'a>> {
    let inputs = link.inputs.iter().filter_map(|input| phi.operands.get(input + 1));
    inputs.unique_by(|input| input.name).exactly_one().ok()
}

struct Lowering<'a> {
    function: &'a mut Function,
    listing: &'a Listing<'a>,
    graph: &'a Graph,
    emitter: Emitter<'a>,
    /// Integers, and floats.
    parameters_seen: [usize; 2],
}

impl<'a> Lowering<'a> {
    fn block(&mut self, block: BlockId) {
        // The instruction after which the registers hold what an RLOAD takes from them.
        let mut last_writer = 0;
        for (inst, node) in self.graph.nodes(self.listing, block).enumerate() {
            match node.opcode {
                "PARAM" => self.parameter(node),
                "RLOAD" if !node.is_skipped() => self.register_load(node, block, last_writer),
                _ => self.emitter.node(node),
            }
            if node.rule.is_none() && node.mentions().any(|mention| mention.register.is_some()) {
                self.emitter
                    .diagnostics
                    .push((rule::NOT_UNDERSTOOD, phrase!["this node has no RULE, which says what its code does"]));
            }
            if matches!(node.opcode, "CALL" | "RSTORE" | "PARAM") {
                last_writer = inst;
            }
            self.finish(block, inst);
            if !node.moves.is_empty() {
                let moves = [&node.moves[..], &self.unlisted_moves(block, node)].concat();
                self.moves(&moves);
                let insts = &mut self.function.blocks[block.index()].insts;
                insts.push(insts::moves(node, &moves));
                let last = insts.len() - 1;
                self.finish(block, last);
            }
        }
    }

    fn finish(&mut self, block: BlockId, index: usize) {
        let inst = &mut self.function.blocks[block.index()].insts[index];
        inst.effects = std::mem::take(&mut self.emitter.effects);
        for (rule, message) in self.emitter.diagnostics.drain(..).dedup() {
            let help = (rule == rule::NOT_UNDERSTOOD).then(|| format!("the fullest dump is that of `{COMMAND}`"));
            self.function
                .findings
                .push(Finding { help, ..Finding::new(rule, inst.line, message).at(Site::Inst(block, index as u32)) });
        }
    }

    fn parameter(&mut self, node: &Node) {
        // System V copies such a structure to the stack. The others pass its address.
        if node.extras.contains(&"ByVal") && self.emitter.storage.target == Target::X64 {
            return;
        }
        let storage = &mut self.emitter.storage;
        let words = self.listing.header.rsplit(')').next().unwrap_or_default().split_whitespace();
        let (class, position) = (usize::from(node.kind.is_float()), self.parameters_seen.iter().sum());
        let register = match storage.target.convention(words) {
            Ok(convention) => convention.parameters[class]
                .get(if convention.is_positional { position } else { self.parameters_seen[class] })
                .copied(),
            Err(name) => {
                self.emitter.diagnostics.push((
                    rule::NOT_UNDERSTOOD,
                    phrase!["where ", Fragment::code(name), " passes parameters is not known"],
                ));
                None
            }
        };
        self.parameters_seen[class] += 1;
        if node.result.group.is_none() {
            return;
        }
        let value = storage.value(&node.result);
        let arrival = Equation::new(
            value,
            match register {
                Some(number) => storage.register(number, value.len),
                None => storage.names.get(&format!("argument{}", position + 1), StorageKind::Slot, value.len),
            },
        );
        self.function.entry.push(Effect::Write(smallvec![arrival]));
        self.emitter.effects.push(Effect::Read(arrival));
        self.emitter.take(node, arrival);
    }

    fn register_load(&mut self, node: &Node, block: BlockId, last_writer: usize) {
        let Some(number) = self.emitter.numbered_register(node, 1) else { return };
        let storage = &mut self.emitter.storage;
        let precoloured = storage.names.value(&storage.target.spell(number, WORD), WORD);
        let arrival = Equation::new(precoloured, storage.register(number, WORD));
        let (write, effects) =
            (Effect::Write(smallvec![arrival]), &mut self.function.blocks[block.index()].insts[last_writer].effects);
        if !effects.contains(&write) {
            effects.push(write);
        }
        self.emitter.effects.push(Effect::Read(arrival));
        self.emitter.take(node, arrival);
    }

    /// A listing has no line for a move within one group. But where a block has any move, the emitter makes that one too.
    fn unlisted_moves(&self, block: BlockId, end: &Node) -> Vec<Move<'a>> {
        let links = self.function.blocks[block.index()].exits.iter().map(|exit| &self.graph.links[exit.index()]);
        let mut moves = Vec::new();
        for link in links {
            for phi in self.graph.nodes(self.listing, link.to).filter(|node| node.opcode == "PHI") {
                let Some(&from) = input_of(phi, link).filter(|from| from.group.is_some()) else { continue };
                if from.group == phi.result.group && from.register.filter(|_| !from.is_spilled) != phi.result.register {
                    moves.push(Move { line: end.moves[0].line, from, to: phi.result });
                }
            }
        }
        moves
    }

    fn moves(&mut self, moves: &[Move<'a>]) {
        let (mut copies, mut constants) = (SmallVec::new(), Vec::new());
        for copy in moves {
            let from = self.emitter.operands.allowing_for_reloads(copy.from);
            let (to, is_constant) = (self.emitter.place(&copy.to), self.emitter.storage.is_constant(&from));
            match (to, if is_constant { None } else { self.emitter.source(&from) }) {
                (Some(to), Some(from)) => copies.push(Assignment::new(to, from)),
                (Some(to), None) if is_constant && self.listing.find(from.name).is_some() => {
                    constants.push(Effect::Remat(Equation::new(self.emitter.storage.value(&from), to)));
                }
                _ => {
                    let message =
                        phrase!["the move to ", Fragment::code(copy.to.name), " lacks a source or a destination"];
                    self.emitter.diagnostics.push((rule::NOT_UNDERSTOOD, message));
                }
            }
        }
        self.emitter.effects.extend(Effect::moves(copies));
        self.emitter.effects.extend(constants);
    }

    /// A block with no lines for moves may still be marked as having them. An input must then be right either way.
    fn unlisted_read(&mut self, phi: &Node, input: &Mention, link: &Link) -> Option<Effect> {
        let has_lines = self.graph.nodes(self.listing, link.from).next_back().is_some_and(|end| !end.moves.is_empty());
        let is_elsewhere = input.register.is_some() && !input.is_spilled && input.register != phi.result.register;
        if has_lines || !is_elsewhere || input.group != phi.result.group {
            return None;
        }
        Some(Effect::Read(Equation::new(self.emitter.storage.value(input), self.emitter.source(input)?)))
    }

    fn edge(&mut self, edge: EdgeId, link: &Link) {
        let (listing, graph) = (self.listing, self.graph);
        let (mut phis, mut reads) = (Vec::new(), Vec::new());
        for phi in graph.nodes(listing, link.to).filter(|node| node.opcode == "PHI" && node.result.group.is_some()) {
            let storage = &mut self.emitter.storage;
            let value = storage.value(&phi.result);
            match input_of(phi, link) {
                Some(input) => {
                    phis.push((value, storage.value(input)));
                    reads.extend(self.unlisted_read(phi, input, link));
                }
                None => {
                    let message = phrase![
                        "this edge passes through omitted blocks, so its input to ",
                        Fragment::Value(phi.name().into()),
                        " is not known"
                    ];
                    let finding = Finding::new(rule::NOT_UNDERSTOOD, self.function.line_of(Site::Edge(edge)), message);
                    self.function.findings.push(
                        finding.at(Site::Edge(edge)).with_help("dump the final listing in place of the codegen one"),
                    );
                    self.function.edges[edge.index()].effects.push(Effect::Undefine(smallvec![value]));
                }
            }
        }
        if let Some(copies) = Effect::phi_copies(phis) {
            self.function.edges[edge.index()].effects.insert(0, copies);
        }
        self.function.edges[edge.index()].effects.splice(0..0, reads);
        // The moves are on the true edge, and not on the false one that an ENTRY hangs on.
        let is_entry = graph.nodes(listing, link.to).next().is_some_and(|first| first.opcode == "ENTRY");
        let (source, end) = (&mut self.function.blocks[link.from.index()], graph.blocks[link.from.index()].len() - 1);
        if is_entry && source.insts.len() > end + 1 {
            source.exits.retain(|&exit| exit != edge);
            source.insts[end].effects.push(Effect::Leave(edge));
            self.function.edges[edge.index()].inst = Some(end as u32);
        }
    }
}
