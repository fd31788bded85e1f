//! Successors, terminators, live-ins, bundles and PHIs.

use super::{At, Verifier};
use crate::mir::edges::named_blocks;
use crate::mir::{Instruction, Operand, Property, block_name};
use crate::table::{Flag, Role};
use itertools::Itertools;
use regscope_core::ir::BlockId;
use regscope_core::rule;
use rustc_hash::FxHashSet;

impl Verifier<'_> {
    pub(super) fn blocks(&mut self) {
        for &(block, line) in &self.listing.stray_braces {
            let index =
                self.listing.blocks[block].instructions.iter().rposition(|instruction| instruction.line <= line);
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
            self.landing_pad_label(index);
            if block.instructions.iter().all(|instruction| instruction.opcode.is_some()) {
                self.terminators(index);
            }
            let slots = block
                .instructions
                .iter()
                .enumerate()
                .map(|(at, instruction)| (instruction.slot, Some(at), instruction.line));
            for (slot, at, line) in
                [(block.slot, None, block.line)].into_iter().chain(slots).filter(|(slot, ..)| slot.is_some())
            {
                if slot <= last_slot {
                    self.report_line(rule::ORDER, (index, at), line, "this slot index is not above the one before it");
                }
                last_slot = slot;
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
        let pads = self.successors(index).filter(|&to| listing.blocks[to].is_landing_pad).count();
        let has_other_unwinding = || {
            // `__except` has no funclet, and no label either.
            let has_labels = listing.blocks[index].instructions.iter().any(|label| label.name == "EH_LABEL");
            // On i386 the calls have none.
            let is_i386 = self.subtarget.description.stack_pointer == "esp";
            listing.blocks.iter().any(|block| block.is_funclet)
                || ((has_labels || is_i386) && listing.blocks.iter().all(|pad| pad.own_label().is_none()))
                || listing.instructions().any(|instruction| {
                    instruction.name.contains("SjLj")
                        || instruction.name.contains("sjlj")
                        || instruction.name == "CATCHRET"
                })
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
        let may_have_any = self.is_past_phis || index == 0 || block.is_landing_pad || block.is_asm_target;
        for live_in in &block.live_ins {
            let name = live_in.name;
            if live_in.is_virtual() {
                self.report_block(rule::LIVE_IN, index, format!("the live-in {name} is not a physical register"));
            } else if !may_have_any
                && self.listing.has(Property::TracksLiveness)
                && live_in.physical().is_some_and(|register| register.role == Role::Allocatable)
            {
                let message = format!(
                    "{name} is live into {}, but before PHI elimination only the entry and landing pads take allocatable registers",
                    block.name
                );
                self.report_block(rule::LIVE_IN, index, message);
            }
        }
    }

    /// The unwinder enters a landing pad at its label. LLVM's verifier lacks this rule.
    fn landing_pad_label(&mut self, index: usize) {
        let block = &self.listing.blocks[index];
        let Some(label) = block.own_label().filter(|_| !block.is_funclet) else { return };
        // With setjmp-based exceptions a pad has no label of its own, and one further on is an invoke's.
        let is_dispatched =
            || self.listing.instructions().any(|instruction| instruction.name.to_ascii_lowercase().contains("sjlj"));
        if let Some(skipped) = block.instructions[..label].iter().position(|ahead| !ahead.is_meta())
            && !is_dispatched()
        {
            let message = format!("this never runs: the unwinder enters {} further on, at its EH_LABEL", block.name);
            self.report(rule::ORDER, (index, skipped), message);
        }
    }

    fn terminators(&mut self, index: usize) {
        let code = &self.listing.blocks[index].instructions;
        // A bundle is what any instruction in it is.
        let bundle = |head: usize| {
            let rest = code[head + 1..].iter().take_while(|member| member.is_bundled);
            std::iter::once(&code[head]).chain(rest).filter_map(|member| member.opcode)
        };
        let heads = || (0..code.len()).filter(|&at| !code[at].is_bundled);
        let first = heads().find(|&at| {
            bundle(at).any(|opcode| opcode.is_always(Flag::Terminator)) && code[at].name != "G_INVOKE_REGION_START"
        });
        let strays = heads()
            .filter(|&at| {
                first.is_some_and(|first| first < at) && !bundle(at).any(|opcode| opcode.is(Flag::Terminator))
            })
            .collect_vec();
        for &at in &strays {
            let message = format!(
                "{} is not a terminator, but comes after {}, which is",
                code[at].name,
                code[first.unwrap_or(0)].name
            );
            self.report(rule::ORDER, (index, at), message);
        }
        // A branch may have its delay slot in a bundle, and another branch after that.
        let ending = first.or(code.len().checked_sub(1)).unwrap_or(0);
        if strays.is_empty() && code[ending..].iter().all(|instruction| !instruction.is_bundled) {
            self.exits(index);
        }
    }

    /// The successors are those that the branches and the fall-through lead to.
    fn exits(&mut self, index: usize) {
        let (blocks, code) = (&self.listing.blocks, &self.listing.blocks[index].instructions);
        let is = |at: usize, flag| code[at].is(flag);
        let first = code.len() - (0..code.len()).rev().take_while(|&at| is(at, Flag::Terminator)).count();
        let barrier = (first..code.len()).find(|&at| is(at, Flag::Barrier));
        let taken = first..barrier.map_or(code.len(), |barrier| barrier + 1);
        let is_direct = |at: usize| {
            is(at, Flag::Branch) && !is(at, Flag::IndirectBranch) && named_blocks(&code[at]).next().is_some()
        };
        // LLVM itself does not follow generic branches.
        let is_plain = taken.clone().all(|at| is_direct(at) && !is(at, Flag::Generic));
        let ends_in_barrier = taken.is_empty()
            && code.last().and_then(|last| last.opcode).is_some_and(|last| last.is_always(Flag::Barrier));
        let asm_branches = (0..code.len()).filter(|&at| code[at].name == "INLINEASM_BR");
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
                || blocks[to].is_landing_pad
                || has_asm_branch
                || blocks[to].is_asm_target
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
        let leading = code.iter().take_while(|instruction| instruction.is_phi()).count();
        for (at, phi) in code.iter().enumerate().filter(|(_, instruction)| instruction.is_phi()) {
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
        if phi
            .registers()
            .any(|register| register.is_implicit || register.is_internal || register.is_early || register.tie.is_some())
        {
            self.report(rule::PHI, at, "a PHI's operand cannot be implicit, internal, tied or an early clobber");
        }
        let (predecessors, mut seen): (FxHashSet<_>, _) = (self.predecessors(at.0).collect(), FxHashSet::default());
        for input in inputs.chunks(2) {
            let source = input.get(1).and_then(Operand::plain).and_then(|text| block_name(text.strip_prefix('%')?));
            match source.filter(|_| input[0].text().starts_with(['%', '$']) && !input[0].text().starts_with("%bb.")) {
                None => return self.report(rule::PHI, at, "a PHI's inputs are pairs of a register and a block"),
                Some(name) => match self.block_indexes.get(name).filter(|source| predecessors.contains(source)) {
                    Some(&source) => {
                        seen.insert(source);
                    }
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
