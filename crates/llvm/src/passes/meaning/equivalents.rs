//! Forms that some pass turns into each other, each read as the plainer one: a memory form as a load and a register
//! form, an addition as a sum, and an address as a base and an offset.

use super::operation::Anchor;
use super::{Describer, LOADED, Operation, Output};
use crate::mir::{Instruction, Operand, Register};
use crate::passes::pair::{Pair, Understood};
use crate::passes::walk::Item;
use crate::pipeline::Freedom;
use crate::place::{self, Place};
use crate::table::{Extension, Flag, Fold, Kind, Opcode};
use crate::target::{AddressMode, Index, Sum};
use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use regscope_core::ir::{Assignment, Bytes, Effect, Side};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// For each memory form that only the listing before has more of, the register form that the listing after has.
pub(super) fn unfolded(pair: Pair) -> FxHashMap<&'static str, (&'static Opcode, Fold)> {
    let mut forms = FxHashMap::default();
    if !pair.may(Freedom::Unfolds) || pair.subtarget.description.folded_address.is_none() {
        return forms;
    }
    let mut surplus = FxHashMap::<&str, i32>::default();
    for (listing, count) in [(pair.before, 1), (pair.after, -1)] {
        for load in listing
            .instructions()
            .filter(|load| load.is(Flag::Loads) && !load.is(Flag::Stores) && !load.memory.is_ordered)
        {
            *surplus.entry(load.name).or_default() += count;
        }
    }
    surplus.retain(|_, surplus| *surplus > 0);
    let mut seen = FxHashSet::default();
    let opcodes =
        pair.after.instructions().filter(|_| !surplus.is_empty()).filter_map(|instruction| instruction.opcode);
    for opcode in opcodes.filter(|opcode| seen.insert(opcode.name)) {
        for fold in
            opcode.folds().filter(|fold| !fold.is_tied && !fold.is_broadcast && surplus.contains_key(fold.opcode))
        {
            if !matches!(pair.subtarget.table.kind(opcode), Kind::Move(_)) {
                forms.insert(fold.opcode, (opcode, fold));
            }
        }
    }
    forms
}

/// Whether the pass did a sum of one or two bytes in a wider register.
pub(super) fn widens_sums(pair: Pair) -> bool {
    let is_narrow = |instruction: &&Instruction| pair.subtarget.hooks.sum(instruction).is_some_and(|sum| sum.width < 4);
    let results = |side| {
        let narrow = pair.listing(side).instructions().filter(is_narrow);
        narrow.filter_map(|sum| Some(sum.result()?.name)).counts()
    };
    pair.may(Freedom::ConvertsSums) && results(Side::Before) != results(Side::After)
}

/// `sum4[1,8]+16`, and the operands that it adds, in that order.
fn sum_name(sum: &Sum, width: u32) -> (CompactString, SmallVec<[usize; 2]>) {
    let terms = sum.terms.iter().sorted_by_key(|&&(_, factor)| factor);
    let unused = 64 - 8 * width;
    let name = format_compact!(
        "sum{width}[{}]{:+}",
        terms.clone().map(|(_, factor)| factor).format(","),
        sum.constant << unused >> unused
    );
    (name, terms.map(|&(operand, _)| operand).collect())
}

impl Describer<'_, '_> {
    /// An address as a base, an index and an offset in bytes, whichever instructions were folded into it. Gives the
    /// first of its operands, and what stands for them all.
    pub(super) fn folded_address(
        &mut self,
        side: Side,
        instruction: &Instruction,
        operation: &mut Operation,
    ) -> Understood<Option<(usize, CompactString)>> {
        let hooks = self.pair.subtarget.hooks;
        let (first, opcode, address) = match (hooks.indexed_access(instruction), &hooks.addresses(instruction)[..]) {
            (Some((opcode, address)), _) => (1, Some(opcode), address),
            (None, [address]) if address.writeback.is_none() && !instruction.is_inline_asm() => {
                let mode =
                    AddressMode { base: instruction.explicit().get(address.base), index: None, offset: address.offset };
                (address.base, address.scaled_opcode.clone(), mode)
            }
            _ => return Ok(None),
        };
        let AddressMode { base, index, offset } =
            if side == Side::Before { self.facts.folded.resolve(address) } else { address };
        let mut text = CompactString::default();
        match base {
            Some(Operand::Register(register)) => self.input(side, register, None, &mut operation.inputs)?,
            Some(symbol) => self.push_symbol(side, symbol, &mut text),
            None => {}
        }
        text += &format_compact!("{offset:+}");
        if let Some(Index { register, extension, shift }) = index {
            self.input(side, register, extension.map(|_| 4), &mut operation.inputs)?;
            let extension =
                extension.map_or("", |extension| if extension == Extension::Sign { "sxtw" } else { "uxtw" });
            text += &format_compact!("+{extension}<<{shift}");
        }
        if let Some(opcode) = opcode {
            operation.name = opcode;
        }
        Ok(Some((first, text)))
    }

    /// A memory form, as a load and its register form.
    pub(super) fn unfold(
        &mut self,
        side: Side,
        item: Item,
        anchor: Option<Anchor>,
        opcode: &'static Opcode,
        fold: Fold,
    ) -> Understood<Operation> {
        let instruction = item.instruction;
        let count = self.pair.subtarget.description.folded_address.map_or(0, |(count, _)| count);
        let operands = &instruction.operands;
        let address = instruction.explicit().get(fold.operand..fold.operand + count).ok_or("it has no address")?;
        let size = self.pair.subtarget.table.operand_size(opcode, fold.operand).ok_or("its operand has no size")?;
        let loaded = self.storage.spare(side, LOADED, size);
        match self.cell(side, item) {
            Some((_, cell)) => {
                self.effects.push(Effect::Copy(side, Assignment::zip(&[loaded], &[cell]).collect()));
                self.lose(side, &Place::of(loaded).range(cell.len, u32::MAX));
            }
            None => self.load(side, instruction, address, loaded)?,
        }

        let register = Operand::Register(Register { name: LOADED, ..Register::default() });
        let operands = [&operands[..fold.operand], &[register], &operands[fold.operand + count..]].concat();
        self.operation(side, Item { instruction: &Instruction::synthetic(opcode, operands), ..item }, anchor)
    }

    fn load(&mut self, side: Side, instruction: &Instruction, address: &[Operand], to: Bytes) -> Understood {
        let (mut name, mut inputs) = (CompactString::new("load"), SmallVec::new());
        for (index, operand) in address.iter().enumerate() {
            name.push(if index == 0 { '[' } else { ',' });
            if let Operand::Register(register) = operand {
                name.push('_');
                self.input(side, register, None, &mut inputs)?;
            } else {
                self.push_symbol(side, operand, &mut name);
            }
        }
        name.push(']');
        let memory = self.memory_of(side, instruction);
        self.compute(to, name, inputs.into_iter().chain(memory).collect());
        Ok(())
    }

    /// An address computation sets no flags, so only a sum whose flags are dead can become one.
    pub(super) fn convertible_sum(&self, instruction: &Instruction) -> Option<Sum> {
        let may_convert =
            self.pair.may(Freedom::ConvertsSums) && self.pair.subtarget.description.folded_address.is_some();
        let sum = may_convert.then(|| self.pair.subtarget.hooks.sum(instruction)).flatten()?;
        let are_registers = sum.terms.iter().all(|&(operand, _)| instruction.input(operand).is_some());
        let sets_flags =
            instruction.implicit().any(|flags| flags.is_def && !flags.is_dead && self.is_real(instruction, flags));
        (are_registers && !sets_flags && instruction.result().is_some()).then_some(sum)
    }

    pub(super) fn sum(
        &mut self,
        side: Side,
        instruction: &Instruction,
        sum: &Sum,
        operation: &mut Operation,
    ) -> Understood {
        let (name, operands) = sum_name(sum, sum.width);
        for &operand in &operands {
            let register = instruction.input(operand).expect("the terms are registers");
            self.input(side, register, Some(sum.width), &mut operation.inputs)?;
        }
        operation.name = name;
        operation.is_symmetric = matches!(sum.terms[..], [(_, left), (_, right)] if left == right);
        let result = instruction.result().expect("a sum has a result");
        let place = self.storage.place(side, result)?;
        operation.results.push(Output { runs: place.range(0, sum.width), is_dead: false });
        if self.cuts_sums {
            self.cut_sum(side, sum, place.runs[0], operation);
        }
        place::lose(&mut operation.afterwards, side, &place.range(sum.width, u32::MAX));
        self.surround(side, instruction.name, result, &place, &mut operation.afterwards);
        for flags in
            instruction.implicit().filter(|flags| flags.is_def && self.is_real(instruction, flags)).collect_vec()
        {
            place::lose(&mut operation.afterwards, side, &self.storage.place(side, flags)?.runs);
        }
        Ok(())
    }

    /// The low byte of a sum is the sum of the low bytes, and so on. The terms are added in no particular order.
    fn cut_sum(&mut self, side: Side, sum: &Sum, result: Bytes, operation: &mut Operation) {
        let low = self.storage.spare(side, "low", 2);
        for width in [2, 1].into_iter().filter(|&width| width <= sum.width) {
            let inputs = operation.inputs.iter().map(|input| input.slice(0, width)).collect();
            self.compute(low.slice(0, width), sum_name(sum, width).0, inputs);
        }
        operation.afterwards.push(Effect::Copy(side, [Assignment::new(result.slice(0, sum.width), low)].into()));
    }
}
