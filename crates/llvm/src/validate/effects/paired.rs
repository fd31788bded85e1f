//! The effects of an instruction that both sides must have.

use super::calls::KEEPS_NOTHING;
use super::{Emitter, Understood, annotates_result};
use crate::mir::{Instruction, Operand, Register};
use crate::place::Place;
use crate::table::Fold;
use crate::validate::matching::Partner;
use crate::validate::unpaired::Cell;
use regscope_core::ir::{Bytes, Effect, Equation, Side};
use smallvec::SmallVec;

/// One instruction, on both sides.
#[derive(Clone, Copy)]
struct Pair<'a> {
    before: &'a Instruction<'a>,
    after: &'a Instruction<'a>,
    fold: Option<Fold>,
}

impl<'a> Emitter<'a> {
    /// An instruction that only one side has: its results are not where the other side's would be.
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

    /// `explicit` are the partners of the explicit operands.
    pub fn paired(
        &mut self,
        before: &'a Instruction,
        after: &'a Instruction,
        explicit: &[Partner<'a>],
        fold: Option<Fold>,
    ) -> Understood {
        let pair = Pair { before, after, fold };
        let mut partners = SmallVec::<[Partner; 8]>::from_slice(explicit);
        add_implicit_partners(pair, &mut partners)?;
        for &partner in partners.iter().filter(|partner| !partner.before.is_def) {
            self.read(pair, partner)?;
        }
        for operand in before.explicit() {
            if let Operand::Mask(mask) = *operand {
                self.mask(before, mask);
            }
        }
        if before.leaves_funclet() {
            self.mask(before, KEEPS_NOTHING);
        }
        partners.retain(|partner| partner.before.is_def);
        for register in after.implicit().filter(|register| register.is_def) {
            let mut written = partners.iter().filter_map(|partner| partner.after.register());
            if !written.any(|other| other.overlaps(register)) {
                let place = self.target(Side::After, register)?;
                self.lose(Side::After, &[place.runs, place.rest].concat());
            }
        }
        self.write(pair, &partners)
    }

    /// Whether both sides name one register, which holds the same in both throughout.
    fn needs_no_equation(&self, partner: Partner) -> bool {
        partner.is_same() && (!self.storage.matters(partner.before) || self.subtarget.is_zero(partner.before))
    }

    fn read(&mut self, pair: Pair<'a>, partner: Partner<'a>) -> Understood {
        if partner.before.is_undef || self.needs_no_equation(partner) {
            return Ok(());
        }
        let value = self.source(Side::Before, partner.before)?;
        let (start, size) = match partner.after {
            Cell::Register(_) => (0, value.size()),
            _ => self.folded_part(pair, &value),
        };
        let location = match partner.after {
            Cell::Register(register) => self.source(Side::After, register)?,
            Cell::Slot(address) => self.slot(Side::After, address, size, true),
            Cell::Unchanging(address) => self.folded_load(pair, address, start, size)?,
        };
        self.check_width(partner, &value, &location);
        let value = if start == 0 { value.runs } else { value.range(start, u32::MAX) };
        self.effects.extend(Equation::zip(&value, &location.runs).map(Effect::Read));
        Ok(())
    }

    /// The offset and length of the bytes of a value that a memory form reads or writes.
    fn folded_part(&self, pair: Pair, value: &Place) -> (u32, u32) {
        let declared = |fold: Fold| self.subtarget.table.operand_size(pair.before.opcode?, fold.operand);
        let part = pair.fold.and_then(|fold| fold.part.or_else(|| Some((0, declared(fold)?))));
        let (start, len) = part.unwrap_or((0, u32::MAX));
        (start, len.min(value.size().saturating_sub(start)))
    }

    /// The memory that stands for bytes `start..start + size` of a value that was loaded whole.
    fn folded_load(&mut self, pair: Pair, address: &'a [Operand], start: u32, mut size: u32) -> Understood<Place> {
        let pointer_size = self.subtarget.description.pointer_size;
        let accessed =
            pair.after.memory_operands().find(|memory| memory.flags.loads).and_then(|load| load.width(pointer_size));
        if self.subtarget.hooks.reads_one_element(pair.after.name) {
            size = size.min(accessed.unwrap_or(size));
        }
        let end = (start + size).max(1);
        let period = accessed.filter(|_| pair.fold.is_some_and(|fold| fold.is_broadcast)).unwrap_or(end);
        let loaded = self.storage.loaded(end);
        self.load(Side::After, &loaded.runs, address, start, period)?;
        Ok(Place { runs: loaded.range(start, end), ..Place::default() })
    }

    fn check_width(&mut self, partner: Partner, value: &Place, location: &Place) {
        let (wanted, given) = (value.size(), location.size());
        if let Some(register) = partner.after.register().filter(|_| given < wanted) {
            let (value, location) = (partner.before.name, register.name);
            self.diagnostics.push(format!("{value} has {wanted} bytes, but {location} has only {given}"));
        }
    }

    fn write(&mut self, pair: Pair<'a>, results: &[Partner<'a>]) -> Understood {
        let (mut written, mut unfinished) = (SmallVec::new(), SmallVec::<[_; 2]>::new());
        for &partner in results {
            if self.needs_no_equation(partner) {
                continue;
            }
            let value = self.target(Side::Before, partner.before)?;
            let location = self.result(Side::After, partner.after, self.folded_part(pair, &value).1, true)?;
            self.check_width(partner, &value, &location);
            self.forget_other_parts(partner.before, &value);
            let can_grow = value.can_grow && location.can_grow && (partner.before.is_virtual() || partner.is_same());
            match (&value.runs[..], &location.runs[..]) {
                // What lands in the rest of the register counts as part of the result.
                (&[run], &[place]) if can_grow => {
                    let rest = self.overwritten_rest(pair.after.name, &location).first().map_or(0, |rest| rest.len);
                    let len = place.len + rest;
                    written.push(Equation::new(Bytes { len, ..run }, Bytes { len, ..place }));
                }
                _ => {
                    written.extend(Equation::zip(&value.runs, &location.runs));
                    let nowhere = self.storage.nowhere(value.size());
                    written.extend(Equation::zip(&value.range(location.size(), u32::MAX), &nowhere.runs));
                    self.lose(Side::After, &location.range(value.size(), u32::MAX));
                    unfinished.extend([(Side::Before, value), (Side::After, location)]);
                }
            }
        }
        if !written.is_empty() {
            self.effects.push(Effect::Write(written));
        }
        for (side, place) in &unfinished {
            self.finish(*side, pair.after.name, place);
        }
        Ok(())
    }
}

fn add_implicit_partners<'a>(pair: Pair<'a>, partners: &mut SmallVec<[Partner<'a>; 8]>) -> Understood {
    let Pair { before, after, .. } = pair;
    for (index, register) in before.implicit().enumerate() {
        let is_for_liveness = register.is_def
            && annotates_result(before, register)
            && (register.is_virtual() || before.opcode.is_none_or(|opcode| opcode.is_pure()));
        if is_for_liveness {
            continue;
        }
        // The opcode fixes an implicit physical register, whatever the text says after allocation.
        let location = if register.is_virtual() {
            let location = after.implicit().nth(index).filter(|new| new.is_def == register.is_def);
            location.ok_or_else(|| format!("{} is not among its operands after allocation", register.name))?
        } else {
            // Later passes would take what it reads for dead.
            let is_read = |new: &Register| !new.is_def && new.overlaps(register);
            if !register.is_def && !register.is_undef && pair.fold.is_none() && !after.registers().any(is_read) {
                return Err(format!("after allocation it does not say that it reads {}", register.name));
            }
            register
        };
        partners.push(Partner { before: register, after: Cell::Register(location) });
    }
    Ok(())
}
