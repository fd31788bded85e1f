//! A target's moves, constants, spills and reloads. Like copies they are never paired: each acts on its own side alone.

use super::{Describer, MALFORMED};
use crate::mir::{Instruction, Register};
use crate::passes::pair::Understood;
use crate::passes::slots;
use crate::passes::walk::Item;
use crate::pipeline::Freedom;
use crate::place::{self, Place};
use crate::table::{Access, Extension, Flag, Kind};
use crate::target::{Idiom, Subtarget};
use regscope_core::ir::{Assignment, Bytes, Effect, Side};

impl<'a> Describer<'a, '_> {
    /// Whether the instruction is one of these.
    pub(super) fn moves(&mut self, side: Side, item: Item<'a>) -> Understood<bool> {
        let instruction = item.instruction;
        let is_move = match (instruction.name, instruction.result()) {
            ("KILL", None) => true,
            (_, Some(result)) => self.generic(side, item, result)? || self.register_move(side, item, result)?,
            _ => false,
        };
        if !is_move && !self.stack_move(side, item)? && !self.expansion(side, item)? && !self.stores_back(side, item) {
            return Ok(false);
        }
        if self.pair.subtarget.hooks.stack_adjustment(instruction) == 0 {
            self.side_results(side, item)?;
        }
        Ok(true)
    }

    /// A target's own moves and constants.
    fn register_move(&mut self, side: Side, item: Item<'a>, result: &Register) -> Understood<bool> {
        let (instruction, hooks) = (item.instruction, self.pair.subtarget.hooks);
        let idiom = match self.pair.subtarget.kind(instruction) {
            Some(Kind::Constant(value)) => Some(Idiom::Constant(value.into())),
            Some(Kind::Move(access)) => instruction.input(1).map(|source| Idiom::Move(source, access)),
            _ => hooks
                .constant(instruction.name, &instruction.explicit()[1..])
                .map(Idiom::Constant)
                .or_else(|| self.simplified(side, item))
                .or_else(|| hooks.is_copy(instruction).map(|(source, access)| Idiom::Move(source, access)))
                .or_else(|| hooks.idiom(instruction)),
        };
        match idiom {
            Some(Idiom::Constant(value)) => {
                let target = self.storage.place(side, result)?;
                place::fill(&mut self.effects, &target.runs, value);
                self.surround_now(side, instruction, result, &target);
            }
            Some(Idiom::Move(source, access)) if access.extension != Extension::Sign => {
                // A wider move may be quicker. An implicit operand then names the part that the program before promises.
                let is_part = |part: &&Register| source.is_undef && !part.is_def && starts_alike(part, source);
                let source = match instruction.implicit().find(is_part) {
                    Some(part) if side == Side::Before => self.source(side, part)?,
                    Some(_) => self.source(side, &Register { is_undef: false, ..*source })?,
                    None => self.source(side, source)?,
                };
                self.receive(side, instruction, result, &source.runs, access)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The pass forwards a zero within its block, and then simplifies the instruction that reads it.
    fn simplified(&self, side: Side, item: Item<'a>) -> Option<Idiom<'a>> {
        let subtarget = self.pair.subtarget;
        let earlier = &self.pair.listing(side).blocks[item.block].instructions[..item.index];
        self.pair.may(Freedom::Simplifies).then(|| simplify(subtarget, earlier, item.instruction, MAX_CHAIN)).flatten()
    }

    pub(super) fn surround_now(&mut self, side: Side, instruction: &Instruction, result: &Register, target: &Place) {
        let mut effects = std::mem::take(&mut self.effects);
        self.surround(side, instruction.name, result, target, &mut effects);
        self.effects = effects;
    }

    /// A move or a reload puts `source` in a register.
    pub(super) fn receive(
        &mut self,
        side: Side,
        instruction: &Instruction,
        result: &Register,
        source: &[Bytes],
        access: Access,
    ) -> Understood {
        let target = self.storage.place(side, result)?;
        let width = access.width.unwrap_or(u32::MAX).min(target.size());
        let copied = source.iter().map(|run| run.len).sum::<u32>().min(width);
        self.effects.push(Effect::Copy(side, Assignment::zip(&target.range(0, copied), source).collect()));
        self.lose(side, &target.range(copied, width));
        match access.extension {
            Extension::Zero => place::fill(&mut self.effects, &target.range(width, u32::MAX), 0),
            _ => self.lose(side, &target.range(width, u32::MAX)),
        }
        self.surround_now(side, instruction, result, &target);
        Ok(())
    }

    /// A spill, a reload, or a constant that is stored to a slot.
    fn stack_move(&mut self, side: Side, item: Item<'a>) -> Understood<bool> {
        let instruction = item.instruction;
        let Some((address, cell)) = self.cell(side, item) else { return Ok(false) };
        let explicit = instruction.explicit();
        let (data, access) = match slots::access_kind(self.pair.subtarget, instruction, &address) {
            Some(Kind::Load(access)) if access.extension != Extension::Sign => ([0][..].into(), access),
            Some(Kind::Store(access)) if !address.data.is_empty() => (address.data.clone(), access),
            Some(Kind::Store(access)) => ([if address.base == 0 { explicit.len() - 1 } else { 0 }][..].into(), access),
            Some(Kind::StoreImmediate(opcode, _)) => {
                let Some(value) = self.pair.subtarget.hooks.constant(opcode, &explicit[explicit.len() - 1..]) else {
                    return Ok(false);
                };
                place::fill(&mut self.effects, &[cell], value);
                return Ok(true);
            }
            _ if !address.data.is_empty() => (address.data.clone(), Access::WHOLE),
            _ => return Ok(false),
        };
        let width = cell.len / data.len() as u32;
        if let Some(tuple) =
            explicit[data[0]].register().and_then(Register::physical).filter(|tuple| tuple.runs.len() > 1)
            && tuple.runs.iter().map(|run| run.size).sum::<u32>() != width
        {
            return Ok(false);
        }
        let subtarget = self.pair.subtarget;
        let start = |index: u32| subtarget.in_byte_order(cell.len, index * width, width);
        for (&operand, index) in data.iter().zip(0..) {
            let (register, part) = (explicit[operand].register().ok_or(MALFORMED)?, cell.slice(start(index), width));
            if register.is_def {
                self.receive(side, instruction, register, &[part], access)?;
            } else {
                self.spill(side, register, part)?;
            }
        }
        Ok(true)
    }

    /// Whether it stores just what the instruction above loaded from the same place.
    fn stores_back(&self, side: Side, item: Item) -> bool {
        let (subtarget, store) = (self.pair.subtarget, item.instruction);
        let Some(load) = self.pair.listing(side).blocks[item.block].instructions[..item.index].last() else {
            return false;
        };
        let (Some(Kind::Load(loaded)), Some(Kind::Store(stored))) = (subtarget.kind(load), subtarget.kind(store))
        else {
            return false;
        };
        let from = subtarget.hooks.is_load_from_stack_slot(load, loaded).zip(load.result());
        let Some(((from, result), (source, to))) = from.zip(subtarget.hooks.is_store_to_stack_slot(store, stored))
        else {
            return false;
        };
        let is_same =
            (from.index, from.offset, loaded.width) == (to.index, to.offset, stored.width) && result.is_same(source);
        self.pair.may(Freedom::SharesSlots) && is_same && !load.memory.is_ordered
    }

    pub(super) fn spill(&mut self, side: Side, register: &Register, cell: Bytes) -> Understood {
        let source = self.source(side, register)?;
        self.effects.push(Effect::Copy(side, Assignment::zip(&[cell], &source.runs).collect()));
        self.lose(side, &Place::of(cell).range(source.size(), u32::MAX));
        Ok(())
    }
}

fn starts_alike(left: &Register, right: &Register) -> bool {
    let start =
        |register: &Register| register.physical().map(|physical| (physical.runs[0].root, physical.runs[0].start));
    start(left).is_some() && start(left) == start(right)
}

/// How many operations a zero is followed through.
const MAX_CHAIN: u32 = 4;

/// What an operation comes to, given the inputs that the `earlier` instructions of its block leave zero.
fn simplify<'a>(
    subtarget: Subtarget,
    earlier: &'a [Instruction<'a>],
    instruction: &'a Instruction<'a>,
    chain: u32,
) -> Option<Idiom<'a>> {
    let is_zero = |index| instruction.input(index).is_some_and(|input| is_zero(subtarget, earlier, input, chain));
    subtarget.hooks.simplified(instruction, &is_zero)
}

fn is_zero<'a>(subtarget: Subtarget, earlier: &'a [Instruction<'a>], input: &Register, chain: u32) -> bool {
    const MAX_LOOK_BACK: usize = 32;
    let may_write = |writer: &Instruction| {
        writer.is(Flag::Call) || writer.registers().any(|result| result.is_def && result.overlaps(input))
    };
    let zeroes = |index: usize| {
        let (writer, earlier) = (&earlier[index], &earlier[..index]);
        if !writer.result().is_some_and(|result| result.is_same(input)) {
            return false;
        }
        if writer.name == "COPY" {
            return writer.input(1).is_some_and(|source| subtarget.is_zero(source));
        }
        let is_simplified = |chain| match simplify(subtarget, earlier, writer, chain) {
            Some(Idiom::Constant(number)) => number == 0,
            Some(Idiom::Move(source, _)) => is_zero(subtarget, earlier, source, chain),
            _ => false,
        };
        subtarget.hooks.constant(writer.name, &writer.explicit()[1..]) == Some(0)
            || chain.checked_sub(1).is_some_and(is_simplified)
    };
    let mut recent = (0..earlier.len()).rev().take(MAX_LOOK_BACK);
    !input.is_undef
        && (subtarget.is_zero(input) || recent.find(|&index| may_write(&earlier[index])).is_some_and(zeroes))
}
