//! Successors, terminators, live-ins, bundles and PHIs.

use super::super::edges::named_blocks;
use super::super::instruction::{Instruction, Operand};
use super::super::listing::block_name;
use super::super::lore::Role;
use super::super::table::Flag;
use super::{At, Checker};
use itertools::Itertools;
use regscope_core::model::BlockId;
use regscope_core::rule;
use rustc_hash::FxHashSet;

impl Checker<'_> {
    pub(super) fn blocks(&mut self) {
        for &(block, line) in &self.listing.stray_braces {
            let index = self.listing.blocks[block].instructions.iter().rposition(|own| own.line <= line);
            self.report_line(
                rule::BUNDLE,
                (block, index),
                line,
                "this brace has no partner: a bundle is not nested, and ends in its block",
            );
        }
        let mut last_slot = None;
        for (index, block) in self.listing.blocks.iter().enumerate() {
            self.successor_list(index);
            self.live_ins(index);
            self.phis(index);
            if self.opcodes[index].iter().all(Option::is_some) {
                self.terminators(index);
            }
            let slots = block.instructions.iter().enumerate().map(|(at, own)| (own.slot, Some(at), own.line));
            for (slot, at, line) in
                [(block.slot, None, block.line)].into_iter().chain(slots).filter(|(slot, ..)| slot.is_some())
            {
                if slot <= std::mem::replace(&mut last_slot, slot) {
                    self.report_line(rule::ORDER, (index, at), line, "this slot index is not above the one before it");
                }
            }
        }
    }

    fn successor_list(&mut self, index: usize) {
        let listing = self.listing;
        if let Some(listed) =
            listing.blocks[index].successors.as_ref().filter(|listed| listed.len() > self.successors(index).count())
        {
            for name in listed.iter().duplicates() {
                self.report_block(
                    rule::CONTROL_FLOW,
                    index,
                    format!("{} lists {name} twice among its successors", self.name(index)),
                );
            }
        }
        let pads = self.successors(index).filter(|&to| listing.blocks[to].is_landing_pad()).count();
        let has_other_unwinding = || {
            listing.blocks.iter().any(|block| block.attributes.contains("funclet"))
                || listing
                    .instructions()
                    .any(|own| own.opcode.contains("SjLj") || own.opcode.contains("sjlj") || own.opcode == "CATCHRET")
        };
        if pads > 1 && !has_other_unwinding() {
            self.report_block(
                rule::CONTROL_FLOW,
                index,
                format!("{} leads to {pads} landing pads, and may lead to one", self.name(index)),
            );
        }
    }

    fn live_ins(&mut self, index: usize) {
        let block = &self.listing.blocks[index];
        let may_have_any = self.is_past_phis
            || index == 0
            || block.is_landing_pad()
            || block.attributes.contains("inlineasm-br-indirect-target");
        for name in &block.live_ins {
            if name.starts_with('%') {
                self.report_block(rule::LIVE_IN, index, format!("the live-in {name} is not a physical register"));
            } else if !may_have_any
                && self.tracks_liveness()
                && self.physical(name).is_some_and(|own| own.role == Role::Allocatable)
            {
                let message = format!(
                    "{name} is live into {}, but before PHI elimination only the entry and landing pads take allocatable registers",
                    block.name
                );
                self.report_block(rule::LIVE_IN, index, message);
            }
        }
    }

    fn terminators(&mut self, index: usize) {
        let code = &self.listing.blocks[index].instructions;
        let opcodes = &self.opcodes[index];
        // A bundle is what any instruction in it is.
        let bundle = |head: usize| {
            opcodes[head..=head + code[head + 1..].iter().take_while(|own| own.is_bundled).count()].iter().flatten()
        };
        let heads = || (0..code.len()).filter(|&at| !code[at].is_bundled);
        let first = heads().find(|&at| {
            bundle(at).any(|opcode| opcode.is_always(Flag::Terminator)) && code[at].opcode != "G_INVOKE_REGION_START"
        });
        let strays = heads()
            .filter(|&at| {
                first.is_some_and(|first| first < at) && !bundle(at).any(|opcode| opcode.is(Flag::Terminator))
            })
            .collect_vec();
        for &at in &strays {
            let message = format!(
                "{} is not a terminator, but comes after {}, which is",
                code[at].opcode,
                code[first.unwrap_or(0)].opcode
            );
            self.report(rule::ORDER, (index, at), message);
        }
        if strays.is_empty() && code.last().is_none_or(|last| !last.is_bundled) {
            self.exits(index);
        }
    }

    /// The successors are those that the branches and the fall-through lead to.
    fn exits(&mut self, index: usize) {
        let (blocks, code) = (&self.listing.blocks, &self.listing.blocks[index].instructions);
        let opcodes = &self.opcodes[index];
        let is = |at: usize, flag| opcodes[at].is_some_and(|opcode| opcode.is(flag));
        let first = code.len() - (0..code.len()).rev().take_while(|&at| is(at, Flag::Terminator)).count();
        let barrier = (first..code.len()).find(|&at| is(at, Flag::Barrier));
        let taken = first..barrier.map_or(code.len(), |barrier| barrier + 1);
        let is_direct = |at: usize| {
            is(at, Flag::Branch) && !is(at, Flag::IndirectBranch) && named_blocks(&code[at]).next().is_some()
        };
        // LLVM itself does not follow generic branches.
        let is_plain = taken.clone().all(|at| is_direct(at) && !is(at, Flag::Generic));
        let ends_in_barrier =
            taken.is_empty() && opcodes.last().copied().flatten().is_some_and(|last| last.is_always(Flag::Barrier));
        let asm_branches = (0..code.len()).filter(|&at| code[at].opcode == "INLINEASM_BR");
        let has_asm_branch = asm_branches.clone().next().is_some();
        let targets = taken
            .clone()
            .filter(|&at| is_direct(at))
            .chain(asm_branches)
            .flat_map(|at| named_blocks(&code[at]).map(move |name| (at, name)))
            .collect_vec();

        for &(at, name) in &targets {
            if !self.successors(index).any(|to| self.name(to) == name) {
                self.report(
                    rule::CONTROL_FLOW,
                    (index, at),
                    format!("this leads to {name}, which is not among the successors of {}", self.name(index)),
                );
            }
        }
        if !is_plain {
            return;
        }
        if ends_in_barrier {
            self.report(
                rule::CONTROL_FLOW,
                (index, code.len() - 1),
                "control never passes this, yet it is not a terminator",
            );
        }
        if barrier.is_none() && !taken.is_empty() && !self.successors(index).contains(&(index + 1)) {
            let message = match blocks.get(index + 1) {
                Some(next) => format!(
                    "this may fall through to {}, which is not among the successors of {}",
                    next.name,
                    self.name(index)
                ),
                None => "this may fall through, and no block follows".into(),
            };
            self.report(rule::CONTROL_FLOW, (index, code.len() - 1), message);
        }
        let is_explained = |&to: &usize| {
            let is_named = targets.iter().any(|&(_, name)| name == blocks[to].name);
            is_named
                || (barrier.is_none() && to == index + 1)
                || blocks[to].is_landing_pad()
                || has_asm_branch
                || blocks[to].attributes.contains("inlineasm-br-indirect-target")
        };
        for to in self.successors(index).filter(|to| !is_explained(to)).collect_vec() {
            let message = format!(
                "{} lists {} as a successor, but neither branches nor falls through to it",
                self.name(index),
                self.name(to)
            );
            self.report_block(rule::CONTROL_FLOW, index, message);
        }
    }

    fn phis(&mut self, index: usize) {
        let code = &self.listing.blocks[index].instructions;
        let leading = code.iter().take_while(|own| own.is_phi()).count();
        for (at, phi) in code.iter().enumerate().filter(|(_, own)| own.is_phi()) {
            if self.is_past_phis {
                self.report(
                    rule::PROPERTIES,
                    (index, at),
                    "this is a PHI, in a function that is marked as having none",
                );
            }
            if at >= leading {
                self.report(rule::PHI, (index, at), "a PHI must come before every other instruction of its block");
            }
            self.phi_operands((index, at), phi);
        }
    }

    fn phi_operands(&mut self, at: At, phi: &Instruction) {
        let Some((result, inputs)) = phi.operands.split_first() else { return };
        if !result.register().is_some_and(|result| result.is_def && result.is_virtual()) {
            self.report(rule::PHI, at, "a PHI must define a virtual register");
        }
        if phi.registers().any(|own| own.is_implicit || own.is_internal || own.is_early || own.tie.is_some()) {
            self.report(rule::PHI, at, "a PHI's operand cannot be implicit, internal, tied or an early clobber");
        }
        let (predecessors, mut seen): (FxHashSet<_>, _) = (self.predecessors(at.0).collect(), FxHashSet::default());
        for input in inputs.chunks(2) {
            let source = input.get(1).and_then(Operand::plain).and_then(|text| block_name(text.strip_prefix('%')?));
            match source.filter(|_| input[0].text().starts_with(['%', '$']) && !input[0].text().starts_with("%bb.")) {
                None => return self.report(rule::PHI, at, "a PHI's inputs are pairs of a register and a block"),
                Some(name) => match self.block_indexes.get(name).filter(|source| predecessors.contains(source)) {
                    Some(&source) => drop(seen.insert(source)),
                    None => self.report(
                        rule::PHI,
                        at,
                        format!("this PHI has an input from {name}, which does not lead here"),
                    ),
                },
            }
        }
        if self.cfg.is_reachable(BlockId::new(at.0)) {
            for &missing in predecessors.difference(&seen).sorted() {
                self.report(rule::PHI, at, format!("this PHI has no input from {}", self.name(missing)));
            }
        }
    }
}
