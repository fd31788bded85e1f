//! Registers that are not the allocator's. It may put no value in one, and what the program puts there must arrive.

use crate::mir::{Block, Instruction, MachineFunction, Register, edges};
use crate::table::{PhysReg, Role};
use crate::target::Reserved;
use crate::validate::align::{Item, Step};
use crate::validate::alignment::Alignment;
use crate::validate::unpaired::Unpaired;
use crate::verify::Fault;
use fixedbitset::FixedBitSet;
use regscope_core::{Finding, Fragment, phrase, rule};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const SET_BY_PROGRAM: Reserved = Reserved::because("is reserved, as the program sets it for other code to read");
const READ_BY_PROGRAM: Reserved = Reserved::because("is reserved, as the program reads it without having set it");

pub(in crate::validate) struct ReservedRegisters {
    /// By root, those that the code before allocation shows to be reserved, as `llvm.write_register` does.
    inferred: FxHashMap<u16, Reserved>,
    /// The reserved roots that the program writes with an instruction that is not paired.
    observed: SmallVec<[u16; 2]>,
}

/// The physical register that an unpaired instruction writes.
fn written(item: &Item) -> Option<&'static PhysReg> {
    match item.unpaired? {
        Unpaired::Idle | Unpaired::Undefine(_) => None,
        Unpaired::Copy { to, from } if to.is_same(from) => None,
        _ => item.instruction.result()?.physical(),
    }
}

impl ReservedRegisters {
    pub fn new(alignment: &Alignment) -> Self {
        let (subtarget, before) = (alignment.frame.subtarget, alignment.info.before);
        let mut reserved = Self { inferred: read_without_being_set(before), observed: SmallVec::new() };
        // The optimising pipeline marks every unread result as dead, unless its register is reserved.
        let marks_dead_results = before.blocks[0].slot.is_some();
        let mut roots = SmallVec::<[u16; 16]>::new();
        for (block, items) in alignment.before.iter().enumerate() {
            for item in items {
                let (Some(register), Some(result)) = (written(item), item.instruction.result()) else { continue };
                if result.is_dead || subtarget.is_zero(result) {
                    continue;
                }
                let may_be_reserved = marks_dead_results || register.role == Role::CalleeSaved;
                if may_be_reserved
                    && !subtarget.hooks.is_set_for_calls(result)
                    && !is_read_later(before, block, item.index, result)
                {
                    reserved.inferred.extend(register.roots().map(|root| (root, SET_BY_PROGRAM)));
                }
                for root in register.roots() {
                    if !roots.contains(&root) {
                        roots.push(root);
                    }
                }
            }
        }
        roots.retain(|root| reserved.reason(alignment, *root).is_some_and(|reason| reason.unless.is_none()));
        reserved.observed = roots.into_iter().collect();
        reserved
    }

    fn reason(&self, alignment: &Alignment, root: u16) -> Option<Reserved> {
        let subtarget = alignment.frame.subtarget;
        let stated = subtarget.hooks.reserved(subtarget.table.register_at(root).name, alignment.info);
        stated.filter(|stated| stated.unless.is_none()).or(self.inferred.get(&root).copied()).or(stated)
    }

    pub fn has_observed(&self) -> bool {
        !self.observed.is_empty()
    }

    pub fn observed(&self) -> impl Iterator<Item = u16> {
        self.observed.iter().copied()
    }

    /// The first time that the allocator puts a value in each reserved register.
    pub fn faults(&self, alignment: &Alignment) -> Vec<Fault> {
        let mut seen = FixedBitSet::with_capacity(alignment.frame.subtarget.table.registers.len());
        let mut faults = Vec::new();
        for (block, steps) in alignment.steps.iter().enumerate() {
            for_each_allocated(steps, |item, register| {
                for root in register.roots().filter(|&root| !seen.put(root.into())) {
                    if let Some(reserved) = self.reason(alignment, root) {
                        let finding = finding(item.instruction, register, reserved);
                        faults.push(Fault { finding, block, index: Some(item.index) });
                    }
                }
            });
        }
        faults
    }
}

/// Visits each write after allocation to a register that the program did not name itself.
fn for_each_allocated(steps: &[Step], mut visit: impl FnMut(&Item, &'static PhysReg)) {
    let program_writes = steps.iter().filter_map(|step| written(step.before?));
    let mut program_writes: SmallVec<[_; 16]> = program_writes.collect();
    for step in steps {
        let Some(after) = step.after else { continue };
        if let Some(matched) = &step.matched {
            for partner in matched.partners.iter().filter(|partner| partner.before.is_def && !partner.is_same()) {
                if let Some(register) = partner.after.register().and_then(Register::physical) {
                    visit(after, register);
                }
            }
        } else if let Some(register) = written(after) {
            match program_writes.iter().position(|write| write.overlaps(register)) {
                Some(index) => drop(program_writes.swap_remove(index)),
                None => visit(after, register),
            }
        } else if after.unpaired.is_none() {
            let results = after.instruction.explicit().iter().filter(|operand| operand.is_def());
            for register in results.filter_map(|result| result.register()?.physical()) {
                visit(after, register);
            }
        }
    }
}

fn finding(instruction: &Instruction, register: &PhysReg, reserved: Reserved) -> Finding {
    let name = Fragment::Location(format!("${}", register.name));
    let message = phrase!["the allocator puts a value in ", name, format!(", which {}", reserved.reason)];
    match reserved.unless {
        None => Finding::new(rule::RESERVED, instruction.line, message),
        Some(unless) => Finding::new(
            rule::NOT_UNDERSTOOD,
            instruction.line,
            phrase![message, format!(": that is wrong unless {unless}")],
        )
        .with_help("a pair of MIR files has the function's attributes"),
    }
}

fn is_read_later(function: &MachineFunction, block: usize, index: usize, register: &Register) -> bool {
    let later = &function.blocks[block].instructions[index + 1..];
    let is_live_in = |successor: &Block| successor.live_ins.iter().any(|live_in| live_in.overlaps(register));
    later.iter().flat_map(Instruction::registers).any(|other| !other.is_def && other.overlaps(register)) || {
        let successors = edges::successors(function, block);
        function.blocks.iter().any(|other| is_live_in(other) && successors.contains(&other.name))
    }
}

/// The callee-saved registers that the program copies from, and that it is not given and never sets.
fn read_without_being_set(function: &MachineFunction) -> FxHashMap<u16, Reserved> {
    let copies = function.instructions().filter(|instruction| instruction.name == "COPY");
    let sources = copies.filter_map(|copy| copy.input(1)).filter(|source| !source.is_undef);
    let sources = sources.filter_map(Register::physical).filter(|source| source.role == Role::CalleeSaved);
    let mut roots: FxHashMap<_, _> = sources.flat_map(PhysReg::roots).map(|root| (root, READ_BY_PROGRAM)).collect();
    if !roots.is_empty() {
        let results = function.instructions().flat_map(Instruction::registers).filter(|register| register.is_def);
        let set = function.blocks.iter().flat_map(|block| &block.live_ins).chain(results);
        for root in set.filter_map(Register::physical).flat_map(PhysReg::roots) {
            roots.remove(&root);
        }
    }
    roots
}
