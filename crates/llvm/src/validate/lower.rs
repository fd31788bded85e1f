//! Builds the model's blocks, instructions and edges from aligned listings.

use super::align::{Item, Step};
use super::alignment::Alignment;
use super::edges;
use super::effects::{Assume, Emitter, Understood};
use super::matching::Match;
use super::remarks::Remarks;
use super::rules::{self, AddedLoads, ReservedRegisters, ReturnsTwice};
use super::storage::Storage;
use crate::mir::{Instruction, MachineFunction, Register};
use crate::place::UpperBytes;
use crate::table::{Flag, Kind};
use crate::target::Subtarget;
use crate::{place, render};
use compact_str::CompactString;
use itertools::Itertools;
use regscope_core::ir::{Block, BlockId, Effect, Equation, Function, Inst, ProgPoint, Side, Site, Stage};
use regscope_core::text::{InputError, Span};
use regscope_core::{Finding, Fragment, phrase, rule};

pub(crate) const PARALLEL_BUNDLE: &str = "a bundle with no BUNDLE at its head is not covered";

/// Whether instructions get the text that shows them. A verdict needs none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text {
    Rendered,
    Omitted,
}

/// Inputs that a fold may have exchanged: the reads as they are, and as they would then be.
pub(crate) struct Exchange {
    pub last_read: ProgPoint,
    pub straight: Vec<Equation>,
    pub exchanged: Vec<Equation>,
    /// The instruction's effects if they were exchanged.
    pub effects: Vec<Effect>,
}

/// A function, and what is left for the solver to settle.
#[derive(Default)]
pub(crate) struct Lowered {
    pub function: Function,
    /// Pure instructions that one side lacks. They do no harm unless an equation breaks on them.
    pub strays: Vec<Finding>,
    pub exchanges: Vec<Exchange>,
    /// Calls that may preserve more or less than was assumed.
    pub mask_doubts: Vec<Finding>,
    pub returns_twice: ReturnsTwice,
    /// What the machine cannot run, though every equation may hold.
    pub machine_faults: Vec<Finding>,
}

struct Lowering<'a, 's> {
    subtarget: Subtarget,
    alignment: &'s Alignment<'a, 's>,
    lowered: Lowered,
    emitter: Emitter<'a>,
    reserved: &'s ReservedRegisters,
    added_loads: AddedLoads<'a>,
    remarks: Remarks<'a>,
    text: Text,
}

impl Alignment<'_, '_> {
    /// `part` is the listing after allocation.
    pub fn lower(
        &self,
        function: Function,
        span: &Span,
        assume: Assume,
        upper_bytes: UpperBytes,
        text: Text,
    ) -> Result<Lowered, InputError> {
        let (subtarget, info) = (self.frame.subtarget, self.info);
        let reserved = ReservedRegisters::new(self);
        let mut lowering = Lowering {
            subtarget,
            alignment: self,
            lowered: Lowered { function, ..Lowered::default() },
            emitter: Emitter::new(self.frame, Storage::new(subtarget, info, self.steps), assume, upper_bytes),
            reserved: &reserved,
            added_loads: AddedLoads::new(info.before),
            remarks: Remarks::new(self.before),
            text,
        };
        for (index, (block, steps)) in info.after.blocks.iter().zip(self.steps).enumerate() {
            let site = |inst: usize| Site::Inst(BlockId::new(index), inst as u32);
            let insts =
                steps.iter().enumerate().map(|(inst, step)| lowering.inst(block.name, site(inst), step)).collect();
            lowering.lowered.function.blocks.push(Block {
                name: block.name.into(),
                line: block.line,
                insts,
                exits: Vec::new(),
            });
        }

        let Lowering { mut lowered, emitter, .. } = lowering;
        let storage = &emitter.storage;
        let precoloured = storage.roots().filter_map(|(root, ..)| storage.precoloured(root));
        lowered.function.entry =
            vec![Effect::Write(precoloured.collect()), Effect::Undefine(storage.undefined_at_entry().collect())];
        if let Some(register) = subtarget.restored_by_calls().and_then(|register| storage.precoloured(register.id)) {
            place::restore(&mut lowered.function.entry, register);
        }
        let inst_of = |block, index| self.inst_of(block, index, Side::After).unwrap_or(0);
        let unwind = |pad: usize| emitter.unwind(&info.before.blocks[pad], info);
        edges::connect(&mut lowered.function, span, info.after, inst_of, unwind)?;
        lowered.function.spaces = emitter.storage.spaces;
        let faults = reserved.faults(self).into_iter().chain(rules::slot_faults(self));
        lowered.machine_faults = faults.map(|fault| self.place(fault, true)).collect();
        lowered.returns_twice = ReturnsTwice::new(self);
        Ok(lowered)
    }
}

fn inst_id(block: &str, separator: &str, index: usize) -> CompactString {
    let mut id = CompactString::new(block);
    id.push_str(separator);
    id.push_str(itoa::Buffer::new().format(index));
    id
}

impl<'a> Lowering<'a, '_> {
    fn inst(&mut self, block: &str, site: Site, step: &Step<'a>) -> Inst {
        let shown = step.after.or(step.before).expect("a step has a side");
        let Instruction { line, name, .. } = *shown.instruction;
        if let Err(reason) = self.emit(site, step) {
            self.lowered.function.findings.push(Finding::not_understood(line, name, &reason).at(site));
        }
        if !self.emitter.diagnostics.is_empty() {
            let broken = self.emitter.diagnostics.drain(..).unique();
            self.lowered
                .function
                .findings
                .extend(broken.map(|text| Finding::new(rule::CONSTRAINT, line, text).at(site)));
        }
        if let Some(reason) = self.emitter.mask_doubt.take() {
            self.lowered.mask_doubts.push(Finding::not_understood(line, name, &reason).at(site));
        }

        let mut inst = Inst {
            id: inst_id(block, if step.after.is_some() { "#" } else { "#b" }, shown.index),
            line,
            before_line: step.after.and(step.before).map(|item| item.instruction.line),
            is_call: shown.instruction.is(Flag::Call),
            effects: std::mem::take(&mut self.emitter.effects),
            ..Inst::default()
        };
        if self.text == Text::Rendered {
            inst.operation = name.into();
            self.render(&mut inst, step);
        }
        inst
    }

    fn render(&mut self, inst: &mut Inst, step: &Step<'a>) {
        // The implicit operands that the allocator adds only track liveness.
        let is_original = |register: &Register| {
            step.before.is_some_and(|item| item.instruction.implicit().any(|old| old.is_same(register)))
        };
        let shows = |register: &Register| {
            step.matched.is_some() && is_original(register) && self.emitter.storage.matters(register)
        };
        let text = |item: &Item| render::compact(item.instruction, shows);
        let mut positions = step.before.iter().chain(&step.after).map(|item| item.instruction.position);
        inst.before = step.before.map(text);
        inst.after = step.after.map(text);
        inst.position = positions.find(|position| !position.is_empty()).map(Into::into);
        inst.remark = self.remarks.on(step);
    }

    fn emit(&mut self, site: Site, step: &Step<'a>) -> Understood {
        for item in step.before.into_iter().chain(step.after) {
            self.admit(item.instruction)?;
        }
        if let Some(&Item { instruction, .. }) = step.after {
            let mut registers = instruction.registers().filter(|_| !self.alignment.is_early_round);
            if let Some(register) = registers.find(|register| register.is_virtual()) {
                let message = phrase![Fragment::code(register.name), " has no location"];
                self.lowered
                    .function
                    .findings
                    .push(Finding::new(rule::UNALLOCATED, instruction.line, message).at(site));
                return Ok(());
            }
            self.emitter.diagnostics = rules::of_opcode(self.subtarget.table, instruction);
        }
        if let (Some(before), Some(after), Some(matched)) = (step.before, step.after, &step.matched) {
            let (before, after) = (before.instruction, after.instruction);
            self.paired(site, before, after, matched)?;
            let broken = rules::of_pair(self.subtarget, self.alignment.info.before, before, after, matched);
            self.emitter.diagnostics.extend(broken);
            return Ok(());
        }
        for (side, item) in [(Side::Before, step.before), (Side::After, step.after)] {
            let Some(item) = item else { continue };
            if side == Side::After && step.before.is_none() && item.instruction.is(Flag::Loads) {
                let finding = self.added_loads.check(self.alignment.frame, item);
                self.lowered.function.findings.extend(finding.map(|finding| finding.at(site)));
            }
            match item.unpaired {
                Some(unpaired) => self.emitter.unpaired(side, item.instruction, unpaired)?,
                None => self.unmatched(site, side, item, step.before.is_some() && step.after.is_some())?,
            }
        }
        Ok(())
    }

    fn unmatched(&mut self, site: Site, side: Side, item: &Item<'a>, shares_inst: bool) -> Understood {
        let instruction = item.instruction;
        if let Some(reason) = self.subtarget.hooks.unsupported_addition(instruction) {
            return Err(reason.into());
        }
        let reason = match side {
            _ if shares_inst => "it differs from the instruction before allocation in more than its registers",
            Side::Before => "nothing after allocation matches it",
            Side::After => "nothing before allocation matches it",
        };
        if !item.is_pure() {
            return Err(reason.into());
        }
        self.lowered.strays.push(Finding::not_understood(instruction.line, instruction.name, reason).at(site));
        self.emitter.stray(side, instruction)
    }

    fn paired(
        &mut self,
        site: Site,
        before: &'a Instruction,
        after: &'a Instruction,
        matched: &Match<'a>,
    ) -> Understood {
        let mut other = None;
        if let Some(exchanged) = &matched.exchanged {
            let diagnostics = std::mem::take(&mut self.emitter.diagnostics);
            self.emitter.paired(before, after, &exchanged.partners, exchanged.fold)?;
            other = Some(std::mem::take(&mut self.emitter.effects));
            self.emitter.diagnostics = diagnostics;
        }
        // What the program puts in a reserved register is for other code to see.
        if self.reserved.has_observed() && (before.is(Flag::Call) || before.is(Flag::Return) || before.is_inline_asm())
        {
            let equations = self.reserved.observed().filter_map(|root| self.emitter.storage.precoloured(root));
            self.emitter.effects.extend(equations.map(Effect::Read));
        }
        self.emitter.paired(before, after, &matched.partners, matched.fold)?;
        let restored = self.subtarget.restored_by(before);
        if let Some(register) = restored.and_then(|register| self.emitter.storage.precoloured(register.id)) {
            place::restore(&mut self.emitter.effects, register);
        }
        if let Some(effects) = other {
            let straight = &self.emitter.effects;
            let last = straight.iter().rposition(|effect| matches!(effect, Effect::Read(_))).unwrap_or(0);
            let last_read = ProgPoint { site, effect: last as u32 };
            self.lowered.exchanges.push(Exchange {
                last_read,
                straight: reads(straight),
                exchanged: reads(&effects),
                effects,
            });
        }
        Ok(())
    }

    /// Refuses what is known to be outside the model.
    fn admit(&self, instruction: &Instruction) -> Understood {
        match self.subtarget.kind(instruction) {
            None => Err(self.subtarget.no_such_opcode()),
            Some(Kind::Unsupported(reason)) => Err(reason.into()),
            Some(kind) if instruction.opens_bundle && kind != Kind::Bundle => Err(PARALLEL_BUNDLE.into()),
            Some(_) => Ok(()),
        }
    }
}

fn reads(effects: &[Effect]) -> Vec<Equation> {
    effects.iter().filter_map(|effect| if let Effect::Read(pair) = effect { Some(*pair) } else { None }).collect()
}

/// Gives a function the blocks and edges of one listing, with no effects.
pub(crate) fn list(function: &mut Function, span: &Span, listing: &MachineFunction) -> Result<(), InputError> {
    for block in &listing.blocks {
        let inst = |(index, instruction): (usize, &Instruction)| {
            let text = Some(render::compact(instruction, |_| false));
            let (before, after) = if function.stage == Stage::Unallocated { (text, None) } else { (None, text) };
            Inst {
                id: inst_id(block.name, "#", index),
                operation: instruction.name.into(),
                before,
                after,
                line: instruction.line,
                is_call: instruction.is(Flag::Call),
                position: Some(instruction.position).filter(|position| !position.is_empty()).map(Into::into),
                ..Inst::default()
            }
        };
        let insts = block.instructions.iter().enumerate().map(inst).collect();
        function.blocks.push(Block { name: block.name.into(), line: block.line, insts, exits: Vec::new() });
    }
    edges::connect(function, span, listing, |_, index| index, |_| Vec::new())
}
