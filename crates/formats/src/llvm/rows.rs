//! Builds the model's blocks, rows and edges from paired listings.

use super::effects::Emitter;
use super::floater::{Cell, Floater};
use super::instruction::Register;
use super::listing::{self, Listing};
use super::lore::Kind;
use super::pairing::{Item, Step};
use super::remarks::Remarks;
use super::storage::Side;
use super::table::{Table, Target};
use super::{constraints, edges, text};
use crate::{InputError, Unit};
use compact_str::{CompactStringExt, ToCompactString};
use itertools::Itertools;
use regscope_core::model::{Block, BlockId, Edge, EdgeKind, Effect, Equation, Function, Point, Row, Site};
use regscope_core::{Finding, Span, phrase, rule};
use rustc_hash::FxHashMap;

/// Inputs that a fold may have exchanged: the reads as they are, and as they would then be.
pub(super) struct Exchange {
    pub last_read: Point,
    pub straight: Vec<Equation>,
    pub exchanged: Vec<Equation>,
    /// The row's effects if they were exchanged.
    pub effects: Vec<Effect>,
}

pub(super) struct Builder<'a> {
    pub function: Function,
    pub emitter: Emitter<'a>,
    remarks: Remarks<'a>,
    /// Pure anchors that one side lacks. They do no harm unless an equation breaks on them.
    pub strays: Vec<Finding>,
    pub exchanges: Vec<Exchange>,
}

pub(super) fn not_understood(line: regscope_core::model::Line, opcode: &str, reason: &str) -> Finding {
    Finding::new(rule::NOT_UNDERSTOOD, line, phrase![Span::code(opcode), format!(" is not understood: {reason}")])
}

impl<'a> Builder<'a> {
    pub fn new(function: Function, emitter: Emitter<'a>, before: &'a [Vec<Item<'a>>]) -> Self {
        Self { function, emitter, remarks: Remarks::new(before), strays: Vec::new(), exchanges: Vec::new() }
    }

    pub fn block(&mut self, block: &listing::Block, steps: &[Step<'a>]) {
        let id = BlockId::new(self.function.blocks.len());
        let rows =
            steps.iter().zip(0..).map(|(step, index)| self.row(block.name, Site::Row(id, index), step)).collect();
        self.function.blocks.push(Block { name: block.name.into(), line: block.line, rows, exits: Vec::new() });
    }

    fn row(&mut self, block: &str, site: Site, step: &Step<'a>) -> Row {
        let shown = step.after.or(step.before).expect("a step has a side");
        let (line, opcode) = (shown.instruction.line, shown.instruction.opcode);
        if let Err(reason) = self.emit(site, step) {
            self.function.findings.push(not_understood(line, opcode, &reason).at(site));
        }
        let complaints = self.emitter.complaints.drain(..).unique();
        self.function
            .findings
            .extend(complaints.map(|complaint| Finding::new(rule::CONSTRAINT, line, complaint).at(site)));

        // The implicit operands that the allocator adds only track liveness.
        let is_original = |register: &Register| {
            step.before.is_some_and(|item| item.instruction.implicit().any(|old| old.name == register.name))
        };
        let shows = |register: &Register| {
            step.matched.is_some() && is_original(register) && self.emitter.storage.matters(register)
        };
        let text = |item: &Item| text::compact(item.instruction, item.opcode, shows);
        let position = [step.before, step.after]
            .into_iter()
            .flatten()
            .map(|item| item.instruction.position)
            .find(|position| !position.is_empty());
        Row {
            id: [block, if step.after.is_some() { "#" } else { "#b" }, &shown.index.to_compact_string()]
                .concat_compact(),
            operation: opcode.into(),
            before: step.before.map(text),
            after: step.after.map(text),
            line,
            before_line: step.after.and(step.before).map(|item| item.instruction.line),
            remark: self.remarks.on(step),
            position: position.map(Into::into),
            constraints: Vec::new(),
            effects: std::mem::take(&mut self.emitter.effects),
        }
    }

    fn emit(&mut self, site: Site, step: &Step<'a>) -> Result<(), String> {
        let table = self.emitter.frame.table;
        for item in step.before.into_iter().chain(step.after) {
            self.admit(table, item)?;
        }
        if let Some(Item { instruction, opcode: Some(opcode), .. }) = step.after {
            if let Some(register) = instruction.registers().find(|register| register.is_virtual()) {
                let message = phrase![Span::code(register.name), " has no location"];
                self.function.findings.push(Finding::new(rule::UNALLOCATED, instruction.line, message).at(site));
                return Ok(());
            }
            self.emitter.complaints = constraints::of_opcode(table, opcode, instruction);
        }
        if let (Some(before), Some(after), Some(matched)) = (step.before, step.after, &step.matched) {
            if before.instruction.opcode.starts_with("INLINEASM") {
                self.emitter.complaints.extend(constraints::of_asm(
                    table,
                    before.instruction,
                    after.instruction,
                    matched,
                ));
            }
            return self.anchor(site, before, after, matched);
        }
        for (side, item) in [(Side::Before, step.before), (Side::After, step.after)] {
            let Some(item) = item else { continue };
            let reason = match (side, step.before.is_some() && step.after.is_some()) {
                (_, true) => "it differs from the instruction before allocation in more than its registers",
                (Side::Before, _) => "nothing after allocation matches it",
                (Side::After, _) => "nothing before allocation matches it",
            };
            match item.floater {
                Some(floater) => self.emitter.floater(side, item.instruction, floater)?,
                None if item.instruction.opcode.starts_with("PseudoVSET") => {
                    return Err("LLVM adds it between the two rounds of RISC-V's allocation, and vector code that needs it is not covered".into());
                }
                None if item.is_pure() => {
                    self.strays.push(not_understood(item.instruction.line, item.instruction.opcode, reason).at(site));
                    self.emitter.stray(side, item.instruction)?;
                }
                None => return Err(reason.into()),
            }
        }
        Ok(())
    }

    fn anchor(
        &mut self,
        site: Site,
        before: &Item<'a>,
        after: &Item<'a>,
        matched: &super::matching::Match<'a>,
    ) -> Result<(), String> {
        let reads = |effects: &[Effect]| {
            effects
                .iter()
                .filter_map(|effect| if let Effect::Read(pair) = effect { Some(*pair) } else { None })
                .collect()
        };
        let mut other = None;
        if let Some(partners) = &matched.exchanged {
            let exchanged =
                super::matching::Match { partners: (**partners).clone(), fold: matched.fold, exchanged: None };
            self.emitter.anchor(before, after.instruction, &exchanged)?;
            other = Some(std::mem::take(&mut self.emitter.effects));
            self.emitter.complaints = Vec::new();
        }
        self.emitter.anchor(before, after.instruction, matched)?;
        if let Some(effects) = other {
            let own = &self.emitter.effects;
            let past_reads = own.iter().rposition(|effect| matches!(effect, Effect::Read(_))).unwrap_or(0);
            let last_read = Point { site, effect: past_reads as u32 };
            self.exchanges.push(Exchange { last_read, straight: reads(own), exchanged: reads(&effects), effects });
        }
        Ok(())
    }

    /// Refuses what is known to be outside the model.
    fn admit(&self, table: &Table, item: &Item) -> Result<(), String> {
        let instruction = item.instruction;
        let opcode =
            item.opcode.ok_or_else(|| format!("{} has no such opcode in LLVM 14 to 22", table.target.name()))?;
        if let Kind::Unsupported(reason) = table.kind(instruction.opcode, opcode) {
            return Err(reason.into());
        }
        if instruction.opens_bundle {
            return Err("bundles are not covered".into());
        }
        // RV32 has the registers' names and opcodes of RV64, and shows itself only by the size of its slots.
        if let (Target::RiscV, "SW", Some(Floater::Move { to: Cell::Slot { index, .. }, .. })) =
            (table.target, instruction.opcode, item.floater)
            && self.emitter.frame.slots[&index].size == 4
        {
            return Err("32-bit RISC-V is not covered".into());
        }
        Ok(())
    }
}

/// Adds the listing's edges. `row_of` gives the row of a block's instruction; `arrival` what an edge does.
pub(super) fn connect(
    function: &mut Function,
    unit: &Unit,
    table: Option<&Table>,
    listing: &Listing,
    row_of: impl Fn(usize, usize) -> usize,
    arrival: impl Fn(usize) -> Vec<Effect>,
) -> Result<(), InputError> {
    let indexes: FxHashMap<_, _> =
        listing.blocks.iter().enumerate().map(|(index, block)| (block.name, index)).collect();
    for (from, block) in listing.blocks.iter().enumerate() {
        if indexes[block.name] != from {
            return Err(unit.error(block.line, format!("there are two blocks named {}", block.name)));
        }
        let changes_something = |row: &Row| row.effects.iter().any(|effect| !matches!(effect, Effect::Read(_)));
        let last_change = function.blocks[from].rows.iter().rposition(changes_something);
        for name in edges::successors(table, block, listing.blocks.get(from + 1)) {
            let missing = || {
                unit.error(block.line, format!("{} leads to {name}, which is not listed", block.name))
                    .with_help("the dump may be cut off")
            };
            let to = *indexes.get(name).ok_or_else(missing)?;
            let kind = if listing.blocks[to].is_landing_pad() { EdgeKind::Exception } else { EdgeKind::Branch };
            let rows = edges::departures(table, block, &listing.blocks[to], to == from + 1).into_iter().map(|index| {
                let row = row_of(from, index?);
                (kind == EdgeKind::Exception || last_change > Some(row)).then_some(row as u32)
            });
            for row in rows.dedup() {
                let effects = if kind == EdgeKind::Exception { arrival(to) } else { Vec::new() };
                let edge =
                    function.add_edge(Edge { from: BlockId::new(from), row, to: BlockId::new(to), kind, effects });
                match row {
                    Some(row) => function.blocks[from].rows[row as usize].effects.push(Effect::Leave(edge)),
                    None => function.blocks[from].exits.push(edge),
                }
            }
        }
    }
    Ok(())
}
