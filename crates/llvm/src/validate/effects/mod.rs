//! What each instruction does to values and locations. Here are the steps that paired and unpaired instructions share.

mod calls;
mod paired;
mod unpaired;

pub(crate) use calls::Assume;

use super::frame::Frame;
use super::storage::Storage;
use super::unpaired::Cell;
use crate::mir::{Instruction, Operand, Register};
use crate::place::{self, Place, UpperBytes};
use crate::table::Extension;
use crate::target::{StackAddress, Subtarget};
use calls::Clobbers;
use compact_str::{CompactString, format_compact};
use regscope_core::ir::{Assignment, Bytes, Effect, Expression, Side};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The error says what is not understood.
pub(super) type Understood<T = ()> = Result<T, String>;

pub(super) struct Emitter<'a> {
    subtarget: Subtarget,
    frame: &'a Frame<'a>,
    pub storage: Storage<'a>,
    /// Those of the instruction in hand.
    pub effects: Vec<Effect>,
    /// The constraints that the instruction in hand breaks.
    pub diagnostics: Vec<String>,
    /// Why the mask of the instruction in hand may not say what is preserved.
    pub mask_doubt: Option<String>,
    assume: Assume,
    upper_bytes: UpperBytes,
    /// By a mask's text, and whether the call is passed the register that it may return.
    clobbers: FxHashMap<(&'a str, bool), Clobbers>,
}

impl<'a> Emitter<'a> {
    pub fn new(frame: &'a Frame<'a>, storage: Storage<'a>, assume: Assume, upper_bytes: UpperBytes) -> Self {
        Self {
            subtarget: frame.subtarget,
            frame,
            storage,
            effects: Vec::new(),
            diagnostics: Vec::new(),
            mask_doubt: None,
            assume,
            upper_bytes,
            clobbers: FxHashMap::default(),
        }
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
        if self.subtarget.is_zero(register) {
            self.fill(&place.runs, 0);
        }
        Ok(place)
    }

    /// The bytes that a result goes to.
    fn target(&mut self, side: Side, register: &'a Register) -> Understood<Place> {
        let place = self.storage.place(side, register)?;
        if self.subtarget.is_zero(register) {
            let size = place.size();
            return Ok(if side == Side::Before { self.storage.undefined(size) } else { self.storage.nowhere(size) });
        }
        Ok(place)
    }

    /// `undef` on a result that is part of a value says that the value's other parts no longer matter.
    fn forget_other_parts(&mut self, register: &Register, place: &Place) {
        if register.is_undef
            && !register.part.is_empty()
            && let Some(first) = place.runs.first()
        {
            let whole = self.storage.spaces.whole(first.space);
            self.lose(Side::Before, &place::complement(whole, &place.runs));
        }
    }

    fn slot(&mut self, side: Side, StackAddress { index, offset }: StackAddress, len: u32, is_exact: bool) -> Place {
        let size = self.frame.slots[&index].size;
        if is_exact && offset + len > size {
            self.diagnostics
                .push(format!("{len} bytes at offset {offset} do not fit in %stack.{index}, which has {size}"));
        }
        let start = self.subtarget.in_byte_order(size.min(Bytes::LIMIT / 2), offset, len);
        self.storage.slot(side, index, size, start, len)
    }

    fn lose(&mut self, side: Side, runs: &[Bytes]) {
        place::lose(&mut self.effects, side, runs);
    }

    fn fill(&mut self, runs: &[Bytes], value: i128) {
        place::fill(&mut self.effects, runs, value);
    }

    /// Accounts for the rest of the registers that an instruction writes to.
    fn finish(&mut self, side: Side, opcode: &str, place: &Place) {
        let size = place.runs.first().map_or(0, |run| run.len);
        match self.subtarget.hooks.rest_of_register(opcode, size) {
            // The program before allocation promises nothing about the bytes above a copy.
            Some(Extension::Zero) if side == Side::After || opcode != "COPY" => self.fill(&place.rest, 0),
            Some(_) => self.lose(side, &place.rest),
            None => {}
        }
    }

    fn copy(&mut self, side: Side, to: &[Bytes], from: &[Bytes]) {
        let copies = Assignment::zip(to, from).collect();
        self.effects.push(Effect::Copy(side, copies));
    }

    /// A pure function of some operands. Its name holds those that are not registers. `displaced` replaces the text
    /// of one of them.
    fn application(
        &mut self,
        side: Side,
        name: &str,
        operands: &'a [Operand],
        displaced: Option<(usize, &str)>,
    ) -> Understood<(CompactString, SmallVec<[Bytes; 2]>)> {
        let table = self.subtarget.table;
        let (mut title, mut inputs) = (CompactString::new(name), SmallVec::new());
        for (index, operand) in operands.iter().enumerate() {
            title.push(if index == 0 { '[' } else { ',' });
            let Operand::Register(register) = operand else {
                title += match (operand.text(), displaced) {
                    (_, Some((position, text))) if position == index => text,
                    ("$noreg", _) => "-",
                    (text, _) => text,
                };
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

    /// Fills `to` from `behind` bytes below an address, repeating the first `period` bytes.
    fn load(&mut self, side: Side, to: &[Bytes], address: &'a [Operand], behind: u32, period: u32) -> Understood {
        if let Some(value) = self.frame.uniform_constant(address) {
            self.fill(to, value);
            return Ok(());
        }
        let displacement = self.subtarget.description.folded_address.filter(|_| behind > 0).map(|(_, index)| index);
        let lowered = displacement.and_then(|index| Some((index, displace(address.get(index)?.text(), behind))));
        let displaced = lowered.as_ref().map(|(index, text)| (*index, text.as_str()));
        let (name, inputs) = self.application(side, "load", address, displaced)?;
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
            Cell::Slot(address) => Ok(self.slot(side, address, width, is_exact)),
            Cell::Unchanging(_) => Err("it writes to memory that is no spill slot".into()),
        }
    }

    fn overwritten_rest<'p>(&self, opcode: &str, place: &'p Place) -> &'p [Bytes] {
        let size = place.runs.first().map_or(0, |run| run.len);
        if self.subtarget.hooks.rest_of_register(opcode, size).is_some() { &place.rest } else { &[] }
    }
}

/// An implicit result that overlaps an explicit one writes nothing more: it is there for liveness.
fn annotates_result(instruction: &Instruction, register: &Register) -> bool {
    let mut explicit = instruction.explicit().iter().filter_map(Operand::register);
    explicit.any(|other| other.is_def && other.overlaps(register))
}

/// A displacement such as `8` or `@table + 8`, less `behind`, as LLVM would print it.
fn displace(text: &str, behind: u32) -> CompactString {
    if let Ok(number) = text.parse::<i64>() {
        return format_compact!("{}", number.saturating_sub(behind.into()));
    }
    let split =
        |sign: &str| text.rsplit_once(sign).and_then(|(symbol, offset)| Some((symbol, offset.parse::<u32>().ok()?)));
    let (symbol, offset) = match (split(" + "), split(" - ")) {
        (Some((symbol, offset)), _) => (symbol, i64::from(offset)),
        (_, Some((symbol, offset))) => (symbol, -i64::from(offset)),
        _ => (text, 0),
    };
    match offset - i64::from(behind) {
        0 => symbol.into(),
        offset @ 1.. => format_compact!("{symbol} + {offset}"),
        offset => format_compact!("{symbol} - {}", -offset),
    }
}
