//! The rules of LLVM's MachineVerifier, on one listing. Where versions of LLVM differ, the kindest has the say.

mod blocks;
mod frames;
mod generic;
mod intervals;
mod liveness;
mod low_level_type;
mod operands;
mod ranges;
mod special;

use super::instruction::{Instruction, Register};
use super::listing::Listing;
use super::table::{Opcode, Physical, Table};
use super::{edges, rows};
use itertools::Itertools;
use regscope_core::model::{BlockId, Line, Site};
use regscope_core::{Cfg, Finding, Rule, rule};
use rustc_hash::FxHashMap;

pub(super) struct Fault {
    pub finding: Finding,
    pub block: usize,
    /// The instruction that it is shown on.
    pub index: Option<usize>,
}

impl Fault {
    /// Where each instruction has a row to itself.
    pub fn site(&self) -> Option<Site> {
        self.index.map(|index| Site::Row(BlockId::new(self.block), index as u32))
    }

    pub fn in_place(self) -> Finding {
        Finding { site: self.site(), ..self.finding }
    }
}

/// A block, and an instruction in it.
type At = (usize, usize);

struct Checker<'a> {
    table: &'a Table,
    listing: &'a Listing<'a>,
    /// By block and instruction. An unknown one is held only to the rules that need no table.
    opcodes: Vec<Vec<Option<&'a Opcode>>>,
    block_indexes: FxHashMap<&'a str, usize>,
    cfg: Cfg,
    /// Whether PHIs have been eliminated.
    is_past_phis: bool,
    faults: Vec<Fault>,
}

pub(super) fn check(table: &Table, listing: &Listing) -> Vec<Fault> {
    let is_excused = [
        ("FailedISel", "failedISel"),
        ("FailsVerification", "failsVerification"),
        ("FailedRegAlloc", "failedRegAlloc"),
    ];
    if !listing.garbled.is_empty() || is_excused.iter().any(|(property, key)| listing.has(property, key)) {
        return Vec::new();
    }
    let blocks = &listing.blocks;
    let block_indexes: FxHashMap<_, _> = blocks.iter().enumerate().map(|(index, block)| (block.name, index)).collect();
    let ends = blocks.iter().enumerate().flat_map(|(from, block)| {
        let successors = edges::successors(Some(table), block, blocks.get(from + 1));
        successors
            .into_iter()
            .filter_map(|name| block_indexes.get(name))
            .map(move |&to| (BlockId::new(from), BlockId::new(to)))
    });
    let mut checker = Checker {
        table,
        listing,
        opcodes: blocks
            .iter()
            .map(|block| block.instructions.iter().map(|own| table.opcode(own.opcode)).collect())
            .collect(),
        cfg: Cfg::of_edges(blocks.len(), ends.collect()),
        block_indexes,
        is_past_phis: listing.has("NoPHIs", "noPhis")
            || (!listing.is_log && !listing.instructions().any(Instruction::is_phi)),
        faults: Vec::new(),
    };
    checker.blocks();
    checker.operands();
    checker.special_instructions();
    checker.generic_instructions();
    checker.call_frames();
    checker.liveness();
    checker.intervals();
    let faults = checker.faults.into_iter().sorted_by_key(|fault| fault.finding.line);
    faults
        .dedup_by(|left, right| {
            (left.finding.line, &left.finding.message) == (right.finding.line, &right.finding.message)
        })
        .collect()
}

/// A listing that nothing else looks at is not called well-formed if part of it was not understood.
pub(super) fn check_alone(table: &Table, listing: &Listing) -> Vec<Finding> {
    let mut findings = check(table, listing).into_iter().map(Fault::in_place).collect_vec();
    let garbled = listing
        .garbled
        .first()
        .map(|&line| Finding::new(rule::NOT_UNDERSTOOD, line, "this line is not an instruction"));
    let unknown =
        placed(listing).filter(|(_, own)| table.opcode(own.opcode).is_none()).unique_by(|(_, own)| own.opcode);
    findings.extend(garbled.into_iter().chain(unknown.map(|((block, index), own)| {
        let reason = format!("{} has no such opcode in LLVM 14 to 22", table.target.name());
        rows::not_understood(own.line, own.opcode, &reason).at(Site::Row(BlockId::new(block), index as u32))
    })));
    findings
}

fn placed<'a>(listing: &'a Listing<'a>) -> impl Iterator<Item = (At, &'a Instruction<'a>)> {
    let blocks = listing.blocks.iter().enumerate();
    blocks.flat_map(|(block, own)| own.instructions.iter().enumerate().map(move |(index, own)| ((block, index), own)))
}

impl<'a> Checker<'a> {
    fn report(&mut self, rule: Rule, (block, index): At, message: impl Into<String>) {
        let line = self.listing.blocks[block].instructions[index].line;
        self.report_line(rule, (block, Some(index)), line, message);
    }

    /// A fault of a whole block is drawn on its last instruction.
    fn report_block(&mut self, rule: Rule, block: usize, message: impl Into<String>) {
        let own = &self.listing.blocks[block];
        self.report_line(rule, (block, own.instructions.len().checked_sub(1)), own.line, message);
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

    fn physical(&self, name: &str) -> Option<&'a Physical> {
        self.table.register(name.strip_prefix('$')?)
    }

    /// A virtual register's class or bank, or `_` for neither.
    fn class_name(&self, register: &Register<'a>) -> Option<&'a str> {
        Some(register.class)
            .filter(|class| !class.is_empty())
            .or_else(|| self.listing.classes.get(&register.name[1..]).copied())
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
