//! The effects of an instruction that both sides must have.

use super::{Emitter, Understood};
use crate::llvm::floater::Cell;
use crate::llvm::instruction::{Instruction, Operand};
use crate::llvm::matching::{Match, Partner};
use crate::llvm::pairing::Item;
use crate::llvm::storage::{Place, Side};
use crate::llvm::{lore, mask};
use regscope_core::model::{Bytes, Effect, Equation};
use smallvec::SmallVec;

impl<'a> Emitter<'a> {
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
