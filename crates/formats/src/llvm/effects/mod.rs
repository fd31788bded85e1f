//! What each row does to values and locations. Here are the steps that anchors and floaters share.

mod anchors;
mod floaters;

use super::floater::{Cell, Frame};
use super::instruction::{Instruction, Operand, Register};
use super::lore::{self, Extension};
use super::storage::{Place, Runs, Side, Storage};
use compact_str::CompactString;
use regscope_core::model::{Assignment, Bytes, Effect, Expression};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The error says what is not understood.
pub(super) type Understood<T = ()> = Result<T, String>;

/// The most that one constant holds.
const CONSTANT_BYTES: u32 = 16;

pub(super) struct Emitter<'a> {
    pub frame: &'a Frame<'a>,
    pub storage: Storage<'a>,
    /// Those of the row in hand.
    pub effects: Vec<Effect>,
    /// The constraints that the row in hand breaks.
    pub complaints: Vec<String>,
    masks: FxHashMap<&'a str, Vec<Effect>>,
}

impl<'a> Emitter<'a> {
    pub fn new(frame: &'a Frame<'a>, storage: Storage<'a>) -> Self {
        Self { frame, storage, effects: Vec::new(), complaints: Vec::new(), masks: FxHashMap::default() }
    }

    fn is_zero(&self, register: &Register) -> bool {
        lore::is_zero_register(self.frame.table.target, register.name)
    }

    fn compute(&mut self, target: Bytes, expression: Expression) {
        self.effects.push(Effect::Compute(target, Box::new(expression)));
    }

    /// The bytes that an input is read from.
    fn source(&mut self, side: Side, register: &'a Register) -> Understood<Place> {
        let place = self.storage.place(side, register)?;
        if side == Side::Before && register.is_undef {
            let undefined = self.storage.undefined(place.size());
            self.lose(side, &undefined.runs);
            return Ok(undefined);
        }
        if self.is_zero(register) {
            self.fill(&place.runs, 0);
        }
        Ok(place)
    }

    /// The bytes that a result goes to.
    fn target(&mut self, side: Side, register: &'a Register) -> Understood<Place> {
        let place = self.storage.place(side, register)?;
        if self.is_zero(register) {
            let size = place.size();
            return Ok(if side == Side::Before { self.storage.undefined(size) } else { self.storage.nowhere(size) });
        }
        Ok(place)
    }

    /// `undef` on a result that is part of a value says that the value's other parts no longer matter.
    fn forget_other_parts(&mut self, register: &Register, place: &Place) {
        if let (true, [first, ..]) = (register.is_undef && !register.part.is_empty(), &place.runs[..]) {
            let whole = self.storage.spaces.whole(first.space);
            let mut others = Runs::new();
            let mut start = 0;
            for run in itertools::Itertools::sorted(place.runs.iter().copied()).chain([whole.slice(whole.len, 0)]) {
                others.extend((start < run.start).then(|| whole.slice(start, run.start - start)));
                start = run.end();
            }
            self.lose(Side::Before, &others);
        }
    }

    fn slot(&mut self, index: u32, offset: u32, len: u32, is_exact: bool) -> Place {
        let size = self.frame.slots[&index].size;
        if is_exact && offset + len > size {
            self.complaints
                .push(format!("{len} bytes at offset {offset} do not fit in %stack.{index}, which has {size}"));
        }
        self.storage.slot(index, size, offset, len)
    }

    fn lose(&mut self, side: Side, runs: &[Bytes]) {
        match side {
            _ if runs.is_empty() => {}
            Side::Before => self.effects.push(Effect::Undefine(runs.into())),
            Side::After => self.effects.push(Effect::Destroy(runs.into())),
        }
    }

    /// Sets bytes to a number, sign-extended as far as they go.
    fn fill(&mut self, runs: &[Bytes], mut value: i128) {
        for run in runs {
            if value == 0 {
                self.compute(*run, Expression::Constant(0));
                continue;
            }
            for offset in (0..run.len).step_by(CONSTANT_BYTES as usize) {
                let len = CONSTANT_BYTES.min(run.len - offset);
                self.compute(
                    run.slice(offset, len),
                    Expression::Constant(value as u128 & (u128::MAX >> (128 - 8 * len))),
                );
                value = value.checked_shr(8 * len).unwrap_or(value >> 127);
            }
        }
    }

    /// Accounts for the rest of the registers that an instruction writes to.
    fn finish(&mut self, side: Side, opcode: &str, place: &Place) {
        let size = place.runs.first().map_or(0, |run| run.len);
        match lore::rest_of_register(self.frame.table.target, opcode, size) {
            // The program before allocation promises nothing about the bytes above a copy.
            Some(Extension::Zero) if side == Side::After || opcode != "COPY" => self.fill(&place.rest, 0),
            Some(_) => self.lose(side, &place.rest),
            None => {}
        }
    }

    fn copy(&mut self, side: Side, to: &[Bytes], from: &[Bytes]) {
        let copies = Assignment::zip(to, from).collect();
        self.effects.push(if side == Side::Before { Effect::Rename(copies) } else { Effect::Move(copies) });
    }

    /// A pure function of some operands. Its name holds those that are not registers.
    fn application(
        &mut self,
        side: Side,
        name: &str,
        operands: &'a [Operand],
    ) -> Understood<(CompactString, SmallVec<[Bytes; 2]>)> {
        let table = self.frame.table;
        let (mut title, mut inputs) = (CompactString::new(name), SmallVec::new());
        for (index, operand) in operands.iter().enumerate() {
            title.push(if index == 0 { '[' } else { ',' });
            let Operand::Register(register) = operand else {
                title += if operand.text() == "$noreg" { "-" } else { operand.text() };
                continue;
            };
            title.push('_');
            // A float is 4 bytes before allocation and a whole vector register after it.
            let size = table.opcode(name).and_then(|opcode| table.operand_size(opcode, index + 1));
            inputs.extend(self.source(side, register)?.range(0, size.unwrap_or(u32::MAX)));
        }
        title += if operands.is_empty() { "" } else { "]" };
        Ok((title, inputs))
    }

    fn load(&mut self, side: Side, to: &[Bytes], address: &'a [Operand], period: u32) -> Understood {
        if let Some(value) = self.frame.uniform_constant(address) {
            self.fill(to, value);
            return Ok(());
        }
        let (name, inputs) = self.application(side, "load", address)?;
        let [to] = *to else { return Err("it loads into several registers".into()) };
        let first = to.slice(0, period.min(to.len));
        self.compute(first, Expression::Apply { name, inputs });
        for offset in (first.len..to.len).step_by(first.len as usize) {
            self.copy(side, &[to.slice(offset, first.len.min(to.len - offset))], &[first]);
        }
        Ok(())
    }

    /// A register's own width, or else `width` bytes of a slot.
    fn result(&mut self, side: Side, cell: Cell<'a>, width: u32, is_exact: bool) -> Understood<Place> {
        match cell {
            Cell::Register(register) => self.target(side, register),
            Cell::Slot { index, offset } => Ok(self.slot(index, offset, width, is_exact)),
            Cell::Unchanging(_) => Err("it writes to memory that is no spill slot".into()),
        }
    }

    fn overwritten_rest<'p>(&self, opcode: &str, place: &'p Place) -> &'p [Bytes] {
        let size = place.runs.first().map_or(0, |run| run.len);
        if lore::rest_of_register(self.frame.table.target, opcode, size).is_some() { &place.rest } else { &[] }
    }

    fn overlap(&self, left: &Register, right: &Register) -> bool {
        match (self.storage.physical(left), self.storage.physical(right)) {
            (Some(left), Some(right)) => left.overlaps(right),
            _ => left.name == right.name,
        }
    }

    /// An implicit result that overlaps an explicit one writes nothing more: it is there for liveness.
    fn annotates_result(&self, instruction: &Instruction, register: &Register) -> bool {
        let mut explicit = instruction.explicit().iter().filter_map(Operand::register);
        explicit.any(|other| other.is_def && self.overlap(other, register))
    }
}
