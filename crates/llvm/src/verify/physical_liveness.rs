//! Every physical register that is read is live: it has been written, and not killed or clobbered since.

use super::{At, Verifier};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{PhysReg, Role, Table};
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use regscope_core::rule;

/// The registers that are live, each with its parts.
struct LiveSet {
    table: &'static Table,
    ids: FixedBitSet,
}

impl LiveSet {
    fn set(&mut self, register: &'static PhysReg, is_live: bool) {
        for &part in self.table.sub_registers(register) {
            self.ids.set(part.into(), is_live);
        }
    }

    fn has_part_of(&self, register: &'static PhysReg) -> bool {
        self.ids.contains(register.id.into())
            || self.table.sub_registers(register).iter().any(|&part| self.ids.contains(part.into()))
    }
}

fn physicals<'a>(instruction: &'a Instruction) -> impl Iterator<Item = (&'a Register<'a>, &'static PhysReg)> {
    instruction.registers().filter_map(|register| Some((register, register.physical()?)))
}

impl Verifier<'_> {
    pub(super) fn physical_liveness(&mut self) {
        let (table, blocks) = (self.table, &self.listing.blocks);
        let mut live = LiveSet { table, ids: FixedBitSet::with_capacity(table.registers.len()) };
        // A callee-saved register may be read without being live, unless the allocator has used it.
        let mut allocated = FixedBitSet::with_capacity(table.registers.len());
        let (mut undefined, mut has_flags_out) = (Vec::new(), Vec::new());
        let live_ins = blocks.iter().flat_map(|block| &block.live_ins);
        let flags = live_ins.filter_map(Register::physical).find(|register| register.role == Role::Flags);
        for (block_index, block) in blocks.iter().enumerate() {
            live.ids.clear();
            for register in block.live_ins.iter().filter_map(Register::physical) {
                live.set(register, true);
            }
            for (first, bundle) in block.bundles() {
                for (index, instruction) in (first..).zip(bundle) {
                    for (register, physical) in physicals(instruction) {
                        if register.is_renamable {
                            allocated.extend(physical.roots().take(1).map(usize::from));
                        }
                        if register.reads() && !may_read(instruction, physical, &live) {
                            undefined.push(((block_index, index), register.name, physical));
                        }
                    }
                }
                self.step(bundle, &mut live);
            }
            has_flags_out.push(flags.is_some_and(|flags| live.has_part_of(flags)));
        }
        for (at, name, physical) in undefined {
            if physical.role != Role::CalleeSaved
                || physical.roots().take(1).any(|root| allocated.contains(root.into()))
            {
                let message = format!("{name} is read, but it is not live: {}", self.why_dead(at, physical));
                self.report(rule::LIVENESS, at, message);
            }
        }
        self.flags_come_from_predecessors(&has_flags_out);
    }

    fn step(&self, bundle: &[Instruction], live: &mut LiveSet) {
        for (register, physical) in bundle.iter().flat_map(physicals) {
            let ends = if register.is_def { register.is_dead } else { register.is_killed && register.reads() };
            if ends {
                live.set(physical, false);
            }
        }
        for operand in bundle.iter().flat_map(Instruction::explicit) {
            if let Operand::Mask(text) = operand {
                live.ids.intersect_with(&self.subtarget.mask(text).may_keep);
            }
        }
        for (register, physical) in bundle.iter().flat_map(physicals) {
            if register.is_def && !register.is_dead {
                live.set(physical, true);
            }
        }
    }

    fn flags_come_from_predecessors(&mut self, has_flags_out: &[bool]) {
        for (index, block) in self.listing.blocks.iter().enumerate() {
            let is_flags =
                |live_in: &&Register| live_in.physical().is_some_and(|register| register.role == Role::Flags);
            let Some(flags) = block.live_ins.iter().find(is_flags) else { continue };
            for from in self.predecessors(index).filter(|&from| !has_flags_out[from]).collect_vec() {
                let message = format!("{} is live into {}, but not out of {}", flags.name, block.name, self.name(from));
                self.report_block(rule::LIVE_IN, index, message);
            }
        }
    }

    fn why_dead(&self, (block, index): At, register: &PhysReg) -> String {
        let block = &self.listing.blocks[block];
        let clobbers = |operand: &Operand| matches!(operand, Operand::Mask(text) if !self.subtarget.mask(text).may_keep.contains(register.id.into()));
        for (at, instruction) in block.instructions[..index].iter().enumerate().rev() {
            let mut touching = physicals(instruction).filter(|(_, other)| other.overlaps(register));
            let verb = match touching.find(|(other, _)| other.is_killed || other.is_dead) {
                Some((other, _)) if other.is_dead => "marks it dead",
                Some(_) => "kills it",
                None if instruction.explicit().iter().any(clobbers) => "clobbers it",
                None => continue,
            };
            return format!("{}#{at} {verb}", block.name);
        }
        format!("it is not a live-in of {}", block.name)
    }
}

/// A register may be read if a part of it is live, or if the instruction reads one around it, which is checked.
fn may_read(instruction: &Instruction, register: &'static PhysReg, live: &LiveSet) -> bool {
    let is_around = |other: &PhysReg| other != register && other.contains(register);
    matches!(register.role, Role::Reserved | Role::Special)
        || live.has_part_of(register)
        || instruction.implicit().filter_map(Register::physical).any(is_around)
}
