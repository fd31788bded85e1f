//! What each row does to values and locations.

use super::floater::{Cell, Floater, Frame};
use super::instruction::{Instruction, Operand, Register};
use super::lore::{self, Access, Extension};
use super::mask;
use super::matching::{Match, Partner};
use super::pairing::Item;
use super::storage::{Place, Runs, Side, Storage};
use compact_str::{CompactString, format_compact};
use regscope_core::model::{Assignment, Bytes, Effect, Equation, Expression};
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

    fn transfer(&mut self, side: Side, to: Cell<'a>, from: Cell<'a>, access: Access) -> Understood<Place> {
        // A slot for a scalable or a packed register is listed smaller than we lay that register out.
        let is_exact = access.width.is_some() || access.extension == Extension::Zero;
        let source = from.register().map(|register| self.source(side, register)).transpose()?;
        let target = self.result(side, to, access.width.or(source.as_ref().map(Place::size)).unwrap_or(0), is_exact)?;
        let width = access.width.unwrap_or(target.size()).min(target.size());
        let source = match from {
            Cell::Slot { index, offset } => self.slot(index, offset, width, is_exact),
            Cell::Register(_) | Cell::Unchanging(_) => source.unwrap_or_default(),
        };
        let low = target.range(0, width);
        match from {
            Cell::Unchanging(address) if access.extension == Extension::Repeat => {
                self.load(side, &target.runs, address, width)?
            }
            Cell::Unchanging(address) => self.load(side, &low, address, width)?,
            _ => {
                self.copy(side, &low, &source.runs);
                self.lose(side, &target.range(source.size(), width));
            }
        }
        let high = target.range(width, u32::MAX);
        match (access.extension, &high[..]) {
            (Extension::Zero, _) => self.fill(&high, 0),
            (Extension::Sign, &[high]) => self.compute(high, Expression::Apply { name: "sign".into(), inputs: low }),
            (Extension::Repeat, _) => {}
            _ => self.lose(side, &high),
        }
        Ok(target)
    }

    pub fn floater(&mut self, side: Side, instruction: &'a Instruction, floater: Floater<'a>) -> Understood {
        let mut flags_from = None;
        let target = match floater {
            Floater::Idle => return Ok(()),
            Floater::Undefine(register) => {
                let target = self.target(side, register)?;
                self.lose(side, &target.runs);
                self.forget_other_parts(register, &target);
                return Ok(());
            }
            // It is emitted as nothing.
            Floater::Copy { to, from } if side == Side::After && to.name == from.name => return Ok(()),
            Floater::Copy { to, from } => {
                let (source, target) = (self.source(side, from)?, self.target(side, to)?);
                // A copy of what is marked undefined is not emitted either, so the mark is not trusted.
                let size = if side == Side::After && from.is_undef { 0 } else { source.size() };
                self.copy(side, &target.range(0, size), &source.runs);
                self.lose(side, &target.range(size, u32::MAX));
                target
            }
            Floater::Move { to, from, access } => self.transfer(side, to, from, access)?,
            Floater::Constant { to, width, value } => {
                let target = self.result(side, to, width.unwrap_or(0), true)?;
                self.fill(&target.runs, value);
                target
            }
            Floater::Apply { to, width, opcode, inputs } => {
                let (name, mut inputs) = self.application(side, opcode, inputs)?;
                for register in instruction
                    .implicit()
                    .filter(|register| !register.is_def && self.is_hidden_input(instruction, register))
                    .collect::<SmallVec<[_; 2]>>()
                {
                    inputs.extend(self.source(side, register)?.runs);
                }
                let target = self.result(side, to, width.unwrap_or(0), true)?;
                flags_from = Some((self.effects.len(), name.clone(), inputs.clone()));
                self.apply(side, &target, name, inputs);
                target
            }
        };
        self.finish(side, instruction.opcode, &target);
        if let Some(register) =
            instruction.explicit().first().and_then(Operand::register).filter(|register| register.is_def)
        {
            let written = Place {
                runs: target.runs.iter().chain(self.overwritten_rest(instruction.opcode, &target)).copied().collect(),
                ..Place::default()
            };
            self.forget_other_parts(register, &written);
        }
        for register in instruction.implicit().filter(|register| register.is_def) {
            if self.annotates_result(instruction, register) {
                self.forget_surroundings(side, instruction, register, &target)?;
                continue;
            }
            let flags = self.target(side, register)?;
            match (&flags_from, &flags.runs[..]) {
                (Some((position, name, inputs)), &[flags]) if !register.is_dead => {
                    let expression =
                        Expression::Apply { name: format_compact!("{name}.{}", register.name), inputs: inputs.clone() };
                    // Ahead of the result, which may replace an input.
                    self.effects.insert(*position, Effect::Compute(flags, Box::new(expression)));
                }
                _ if side == Side::Before
                    && !register.is_dead
                    && !matches!(floater, Floater::Constant { .. })
                    && !lore::is_status(register.name) =>
                {
                    return Err(format!("it also sets {}", register.name));
                }
                _ => self.lose(side, &flags.runs),
            }
        }
        Ok(())
    }

    /// A tuple's members are not neighbours after allocation, so the result passes through one run.
    fn apply(&mut self, side: Side, target: &Place, name: CompactString, inputs: Runs) {
        let expression = Expression::Apply { name, inputs };
        if let [run] = target.runs[..] {
            return self.compute(run, expression);
        }
        let whole = if side == Side::Before {
            self.storage.undefined(target.size())
        } else {
            self.storage.loaded(target.size())
        };
        self.compute(whole.runs[0], expression);
        self.copy(side, &target.runs, &whole.runs);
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

    fn is_hidden_input(&self, instruction: &Instruction, register: &Register) -> bool {
        let mut explicit = instruction.explicit().iter().filter_map(Operand::register);
        !register.is_virtual()
            && !lore::is_environment(register.name)
            && !explicit.any(|other| self.overlap(other, register))
    }

    /// An implicit result that overlaps an explicit one writes nothing more: it is there for liveness.
    fn annotates_result(&self, instruction: &Instruction, register: &Register) -> bool {
        let mut explicit = instruction.explicit().iter().filter_map(Operand::register);
        explicit.any(|other| other.is_def && self.overlap(other, register))
    }

    /// Before allocation, such a result says that the bytes around the real one need no particular content.
    fn forget_surroundings(
        &mut self,
        side: Side,
        instruction: &Instruction,
        register: &'a Register,
        written: &Place,
    ) -> Understood {
        let is_kept = instruction.registers().any(|other| !other.is_def && other.name == register.name);
        if side == Side::Before && !is_kept && self.overwritten_rest(instruction.opcode, written).is_empty() {
            let whole = self.storage.place(side, register)?;
            if let ([whole], [part]) = (&whole.runs[..], &written.runs[..])
                && whole.contains(*part)
                && part.start == 0
            {
                self.lose(
                    side,
                    &Place { runs: [*whole].into_iter().collect(), ..Place::default() }.range(part.len, u32::MAX),
                );
            }
        }
        Ok(())
    }

    /// An anchor that only one side has: its results are not where the other side's would be.
    pub fn stray(&mut self, side: Side, instruction: &'a Instruction) -> Understood {
        for register in instruction.registers().filter(|register| register.is_def) {
            let place = self.target(side, register)?;
            if side == Side::Before {
                let nowhere = self.storage.nowhere(place.size());
                self.effects.push(Effect::Write(Equation::zip(&place.runs, &nowhere.runs).collect()));
            } else {
                self.lose(side, &[place.runs, place.rest].concat());
            }
        }
        Ok(())
    }

    /// The equations that one instruction's input stands for.
    pub fn reads(
        &mut self,
        before: &Item,
        after: &Instruction,
        matched: &Match,
        partner: Partner<'a>,
    ) -> Understood<SmallVec<[Equation; 1]>> {
        let is_same = partner.after.register().is_some_and(|register| register.name == partner.before.name);
        if partner.before.is_undef
            || (is_same && (self.is_zero(partner.before) || !self.storage.matters(partner.before)))
        {
            return Ok(SmallVec::new());
        }
        let value = self.source(Side::Before, partner.before)?;
        let mut size = self.folded_size(before, matched, &value);
        let location = match partner.after {
            Cell::Register(register) => self.source(Side::After, register)?,
            Cell::Slot { index, offset } => self.slot(index, offset, size, true),
            Cell::Unchanging(address) => {
                let element = after.memory_width().filter(|_| lore::reads_one_element(after.opcode));
                size = size.min(element.unwrap_or(size));
                let is_broadcast = matched.fold.is_some_and(|fold| fold.is_broadcast);
                let period = if is_broadcast { after.memory_width().unwrap_or(size) } else { size };
                let loaded = self.storage.loaded(size);
                self.load(Side::After, &loaded.runs, address, period)?;
                loaded
            }
        };
        self.check_width(partner, &value, &location);
        Ok(Equation::zip(&value.runs, &location.runs).collect())
    }

    /// How much of a value a memory form reads or writes.
    fn folded_size(&self, before: &Item, matched: &Match, value: &Place) -> u32 {
        let declared = matched.fold.and_then(|fold| self.frame.table.operand_size(before.opcode?, fold.operand));
        value.size().min(declared.unwrap_or(u32::MAX))
    }

    fn check_width(&mut self, partner: Partner, value: &Place, location: &Place) {
        if let Some(register) = partner.after.register().filter(|_| location.size() < value.size()) {
            self.complaints.push(format!(
                "{} has {} bytes, but {} has only {}",
                partner.before.name,
                value.size(),
                register.name,
                location.size()
            ));
        }
    }

    pub fn anchor(&mut self, before: &Item<'a>, after: &'a Instruction, matched: &Match<'a>) -> Understood {
        let mut partners: SmallVec<[Partner; 8]> = matched.partners.iter().copied().collect();
        let old = before.instruction;
        for (index, register) in old.implicit().enumerate() {
            // The opcode fixes an implicit physical register, whatever the text says after allocation.
            let after = if register.is_virtual() {
                after.implicit().nth(index).filter(|new| new.is_def == register.is_def)
            } else {
                Some(register)
            };
            if !(register.is_def
                && self.annotates_result(old, register)
                && (register.is_virtual() || before.opcode.is_none_or(|opcode| opcode.is_pure())))
            {
                let after =
                    after.ok_or_else(|| format!("{} is not among its operands after allocation", register.name))?;
                partners.push(Partner { before: register, after: Cell::Register(after) });
            }
        }
        for &partner in partners.iter().filter(|partner| !partner.before.is_def) {
            let equations = self.reads(before, after, matched, partner)?;
            self.effects.extend(equations.into_iter().map(Effect::Read));
        }
        for operand in old.explicit() {
            if let Operand::Mask(mask) = *operand {
                if !self.masks.contains_key(mask) {
                    self.masks.insert(mask, mask::effects(self.frame.table, &self.storage, mask)?);
                }
                self.effects.extend_from_slice(&self.masks[mask]);
            }
        }
        let results = partners.iter().filter(|partner| partner.before.is_def);
        for register in after.implicit().filter(|register| register.is_def) {
            let mut written = results.clone().filter_map(|partner| partner.after.register());
            if !written.any(|other| self.overlap(other, register)) {
                let place = self.target(Side::After, register)?;
                self.lose(Side::After, &[place.runs, place.rest].concat());
            }
        }
        let (mut pairs, mut unfinished) = (SmallVec::new(), SmallVec::<[_; 2]>::new());
        for &partner in results {
            let is_same = partner.after.register().is_some_and(|register| register.name == partner.before.name);
            if is_same && (self.is_zero(partner.before) || !self.storage.matters(partner.before)) {
                continue;
            }
            let value = self.target(Side::Before, partner.before)?;
            let location = self.result(Side::After, partner.after, self.folded_size(before, matched, &value), true)?;
            self.check_width(partner, &value, &location);
            self.forget_other_parts(partner.before, &value);
            match (&value.runs[..], &location.runs[..]) {
                // What lands in the rest of the register counts as part of the result.
                (&[run], &[place])
                    if value.can_grow && location.can_grow && (is_same || partner.before.is_virtual()) =>
                {
                    let len =
                        place.len + self.overwritten_rest(after.opcode, &location).first().map_or(0, |rest| rest.len);
                    pairs.push(Equation::new(Bytes { len, ..run }, Bytes { len, ..place }));
                }
                _ => {
                    pairs.extend(Equation::zip(&value.runs, &location.runs));
                    let nowhere = self.storage.nowhere(value.size());
                    pairs.extend(Equation::zip(&value.range(location.size(), u32::MAX), &nowhere.runs));
                    self.lose(Side::After, &location.range(value.size(), u32::MAX));
                    unfinished.extend([(Side::Before, value), (Side::After, location)]);
                }
            }
        }
        if !pairs.is_empty() {
            self.effects.push(Effect::Write(pairs));
        }
        unfinished.iter().for_each(|(side, place)| self.finish(*side, after.opcode, place));
        Ok(())
    }
}
