//! The rules of LLVM's MachineVerifier, on one listing. An instruction passes if any version of LLVM allows it.

mod blocks;
mod frames;
mod generic;
mod intervals;
mod low_level_type;
mod operands;
mod physical_liveness;
mod ranges;
mod special;
mod virtual_liveness;

use super::mir::{Instruction, MachineFunction, Property, Reg, edges};
use super::table::{RegClass, Table};
use super::target::Subtarget;
use itertools::Itertools;
use regscope_core::ir::{BlockId, Line, Site};
use regscope_core::{Cfg, Finding, Rule, rule};
use rustc_hash::FxHashMap;

pub(super) struct Fault {
    pub finding: Finding,
    pub block: usize,
    /// The instruction that it is shown on.
    pub index: Option<usize>,
}

impl Fault {
    /// For a function that shows this listing alone.
    pub fn in_place(self) -> Finding {
        let site = self.index.map(|index| Site::Inst(BlockId::new(self.block), index as u32));
        Finding { site, ..self.finding }
    }
}

/// A block, and an instruction in it.
type At = (usize, usize);

/// An instruction whose opcode is unknown is held only to the rules that need no table.
struct Verifier<'a> {
    subtarget: Subtarget,
    table: &'static Table,
    listing: &'a MachineFunction<'a>,
    block_indexes: FxHashMap<&'a str, usize>,
    cfg: Cfg,
    /// The classes that an operand of a pointer's class may be in.
    pointer_classes: [Option<&'static RegClass>; 2],
    /// Whether PHIs have been eliminated.
    is_past_phis: bool,
    faults: Vec<Fault>,
}

pub(super) fn verify(subtarget: Subtarget, listing: &MachineFunction) -> Vec<Fault> {
    if !listing.garbled.is_empty() || is_excused(listing) {
        return Vec::new();
    }
    let block_indexes = edges::block_indexes(listing);
    let has_no_phis = || !listing.is_log && !listing.instructions().any(Instruction::is_phi);
    let mut verifier = Verifier {
        subtarget,
        table: subtarget.table,
        listing,
        cfg: edges::cfg(listing, &block_indexes),
        block_indexes,
        pointer_classes: ["gr64", "gr32"].map(|name| subtarget.table.class(name)),
        is_past_phis: listing.has(Property::NoPhis) || has_no_phis(),
        faults: Vec::new(),
    };
    verifier.blocks();
    verifier.operands();
    verifier.special_instructions();
    verifier.generic_instructions();
    verifier.call_frames();
    if listing.has(Property::TracksLiveness) {
        verifier.physical_liveness();
        verifier.virtual_liveness();
    }
    verifier.intervals();
    let mut faults = verifier.faults;
    faults.sort_by_key(|fault| fault.finding.line);
    faults.dedup_by(|left, right| {
        left.finding.line == right.finding.line && left.finding.message == right.finding.message
    });
    faults
}

/// LLVM does not verify a function that a pass has given up on.
fn is_excused(listing: &MachineFunction) -> bool {
    [Property::FailedISel, Property::FailsVerification, Property::FailedRegAlloc]
        .into_iter()
        .any(|mark| listing.has(mark))
}

/// A listing that nothing else looks at is not called well-formed if part of it was not understood.
pub(super) fn unknowns(subtarget: Subtarget, listing: &MachineFunction) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(&line) = listing.garbled.first() {
        findings.push(Finding::new(rule::NOT_UNDERSTOOD, line, "this line is not an instruction"));
    }
    let unknown = listing.indexed().filter_map(|(at, instruction)| {
        let register = instruction.registers().find(|register| register.id == Reg::Unknown);
        let reason = match (instruction.opcode, register) {
            (None, _) => subtarget.no_such_opcode(),
            (_, Some(register)) => format!("{} has no register {}", subtarget.description.name, register.name),
            _ => return None,
        };
        let site = Site::Inst(BlockId::new(at.0), at.1 as u32);
        Some(Finding::not_understood(instruction.line, instruction.name, &reason).at(site))
    });
    findings.extend(unknown.unique_by(|finding| finding.message.to_string()));
    findings
}

impl<'a> Verifier<'a> {
    fn report(&mut self, rule: Rule, (block, index): At, message: impl Into<String>) {
        let line = self.listing.blocks[block].instructions[index].line;
        self.report_line(rule, (block, Some(index)), line, message);
    }

    /// A fault of a whole block is drawn on its last instruction.
    fn report_block(&mut self, rule: Rule, block: usize, message: impl Into<String>) {
        let listed = &self.listing.blocks[block];
        self.report_line(rule, (block, listed.instructions.len().checked_sub(1)), listed.line, message);
    }

    fn report_line(
        &mut self,
        rule: Rule,
        (block, index): (usize, Option<usize>),
        line: Line,
        message: impl Into<String>,
    ) {
        self.faults.push(Fault { finding: Finding::new(rule, line, message.into()), block, index });
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> + Clone {
        self.cfg.successors(BlockId::new(block)).map(BlockId::index)
    }

    fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> + Clone {
        self.cfg.predecessors(BlockId::new(block)).map(BlockId::index)
    }

    fn name(&self, block: usize) -> &'a str {
        self.listing.blocks[block].name
    }
}
