//! Every virtual register that is read has been written on every path, and not killed since.

use super::{At, Verifier};
use crate::mir::edges::named_blocks;
use crate::mir::{Instruction, Property, Register, VirtReg, block_name};
use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use regscope_core::rule;
use smallvec::SmallVec;

#[derive(Clone, Default)]
struct Record<'a> {
    name: &'a str,
    definitions: u32,
    /// The last of those.
    defined_at: At,
    /// What each block that mentions it does, in the order of the blocks.
    exits: SmallVec<[(usize, State); 2]>,
    /// Reads of what another block made, each with the predecessor if it is a PHI's.
    needs: SmallVec<[(At, Option<usize>); 1]>,
}

#[derive(Clone, Copy, Default)]
struct State {
    is_live: bool,
    /// The instruction that last killed it.
    killer: Option<u32>,
}

type Records<'a> = SecondaryMap<VirtReg, Record<'a>>;

impl Record<'_> {
    fn state(&mut self, block: usize) -> &mut State {
        if self.exits.last().is_none_or(|&(latest, _)| latest != block) {
            self.exits.push((block, State::default()));
        }
        let last = self.exits.len() - 1;
        &mut self.exits[last].1
    }

    fn exit(&self, block: usize) -> State {
        self.exits
            .binary_search_by_key(&block, |&(block, _)| block)
            .map_or(State::default(), |found| self.exits[found].1)
    }
}

impl<'a> Verifier<'a> {
    pub(super) fn virtual_liveness(&mut self) {
        let listing = self.listing;
        if listing.virtuals.count() == 0 {
            return;
        }
        let mut records = Records::with_capacity(listing.virtuals.count());
        for (index, block) in listing.blocks.iter().enumerate() {
            for (first, bundle) in block.bundles() {
                self.step_virtuals(&mut records, (index, first), bundle);
            }
        }
        for (at, phi) in listing.indexed().filter(|(_, instruction)| instruction.is_phi()) {
            for (input, source) in phi.operands.iter().skip(1).tuples() {
                let source = source.text().strip_prefix('%').and_then(block_name);
                if let Some(&source) = source.and_then(|name| self.block_indexes.get(name))
                    && let Some(register) = input.register().filter(|register| register.reads())
                    && let Some(id) = register.as_virtual()
                {
                    records[id].needs.push((at, Some(source)));
                }
            }
        }
        let mut visits = vec![usize::MAX; listing.blocks.len()];
        for (number, record) in records.values().enumerate().filter(|(_, record)| !record.needs.is_empty()) {
            self.trace_back(record, |block| {
                let is_new = visits[block] != number;
                visits[block] = number;
                is_new
            });
        }
    }

    fn step_virtuals(&mut self, records: &mut Records<'a>, (block, first): At, bundle: &'a [Instruction<'a>]) {
        let mut mentions = SmallVec::<[(usize, &Instruction, &Register, VirtReg); 8]>::new();
        for (index, instruction) in (first..).zip(bundle) {
            let virtuals = instruction.registers().filter_map(|register| Some((register, register.as_virtual()?)));
            mentions.extend(virtuals.map(|(register, id)| (index, instruction, register, id)));
        }
        for &(index, instruction, register, id) in mentions.iter().filter(|(_, _, register, _)| register.reads()) {
            let record = &mut records[id];
            record.name = register.name;
            let state = *record.state(block);
            match state {
                _ if instruction.is_phi() => {}
                State { is_live: true, .. } => {}
                State { killer: Some(killer), .. } => {
                    let message = format!("{} is read, but {}#{killer} kills it", register.name, self.name(block));
                    self.report(rule::LIVENESS, (block, index), message);
                }
                _ if record.needs.last().is_some_and(|&((latest, _), _)| latest == block) => {}
                _ => record.needs.push(((block, index), None)),
            }
        }
        for &(index, instruction, register, id) in &mentions {
            if register.is_killed && register.reads() && !instruction.is_phi() {
                *records[id].state(block) = State { is_live: false, killer: Some(index as u32) };
            }
        }
        for &(index, _, register, id) in mentions.iter().filter(|(_, _, register, _)| register.is_def) {
            let record = &mut records[id];
            record.state(block).is_live = !register.is_dead;
            record.definitions += 1;
            record.defined_at = (block, index);
            if record.definitions > 1 && bundle.len() == 1 && self.listing.has(Property::IsSsa) {
                let message = format!("{} is defined twice, in a function in SSA form", register.name);
                self.report(rule::SSA, (block, index), message);
            }
        }
    }

    /// Whether an `asm goto` may go to `to` from above the only definition. LLVM's verifier goes by whole blocks.
    fn is_jumped_over(&self, (block, index): At, to: usize) -> bool {
        let blocks = &self.listing.blocks;
        let jumps = |asm: &Instruction| asm.name == "INLINEASM_BR" && named_blocks(asm).contains(&blocks[to].name);
        blocks[to].is_asm_target
            && self.listing.has(Property::IsSsa)
            && blocks[block].instructions[..index].iter().any(jumps)
    }

    /// Follows each need up to the blocks that define the register.
    fn trace_back(&mut self, record: &Record, mut is_new: impl FnMut(usize) -> bool) {
        let name = record.name;
        let mut pending = SmallVec::<[(usize, usize); 16]>::new();
        for &(at, source) in &record.needs {
            if record.definitions == 0 && self.subtarget.hooks.awaits_global_base(self.listing) {
                return;
            }
            if record.definitions == 0 {
                self.report(rule::LIVENESS, at, format!("{name} is read, but nothing defines it"));
                continue;
            }
            let mut reaches_entry = self.listing.has(Property::IsSsa) && at.0 == 0 && source.is_none();
            match source {
                Some(source) => pending.push((source, at.0)),
                None => pending.extend(self.predecessors(at.0).map(|from| (from, at.0))),
            }
            while let Some((block, to)) = pending.pop() {
                if block == record.defined_at.0 && self.is_jumped_over(record.defined_at, to) {
                    let message =
                        format!("{name} is read, but an asm goto leaves for {} ahead of its definition", self.name(to));
                    self.report(rule::DOMINANCE, at, message);
                }
                let exit = record.exit(block);
                if exit.is_live || !is_new(block) {
                    continue;
                }
                if let Some(killer) = exit.killer {
                    let message = format!("this kills {name}, which {}#{} still needs", self.name(at.0), at.1);
                    self.report(rule::LIVENESS, (block, killer as usize), message);
                    continue;
                }
                reaches_entry |= block == 0;
                pending.extend(self.predecessors(block).map(|from| (from, block)));
            }
            if reaches_entry {
                let message =
                    format!("{name} is read, but on some path from the entry it is not defined, or is marked dead");
                self.report(rule::DOMINANCE, at, message);
            }
        }
    }
}
