//! The copies that all targets share: `COPY`, `PHI`, and the opcodes that put values together from parts.

use super::{Describer, MALFORMED, Meaning, UpperBytes};
use crate::mir::{FrameCode, Instruction, Operand, Register, block_name};
use crate::passes::pair::Understood;
use crate::passes::walk::Item;
use crate::place::{self, Place};
use crate::table::{Extension, Role};
use itertools::Itertools;
use regscope_core::ir::{Assignment, Bytes, Effect, Side};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// How far back in its block the instruction is sought that zeroed the upper half of a register.
const MAX_LOOK_BACK: usize = 64;

/// Copies that happen at once, and what follows them.
#[derive(Default)]
struct Copies {
    assignments: SmallVec<[Assignment; 1]>,
    afterwards: Vec<Effect>,
}

fn sub_register_index<'a>(operand: &Operand<'a>) -> Understood<&'a str> {
    operand.plain().and_then(|text| text.strip_prefix("%subreg.")).ok_or_else(|| "its sub-register has no name".into())
}

impl<'a> Describer<'a, '_> {
    /// The PHIs at the top of one block, on the edge from the block `from`.
    pub(super) fn phis(
        &mut self,
        side: Side,
        phis: &[Item<'a>],
        from: usize,
        meanings: &mut Vec<Meaning>,
    ) -> Understood {
        let name = self.pair.listing(side).blocks[from].name;
        let mut operands = Vec::with_capacity(phis.len());
        for phi in phis.iter().map(|item| item.instruction) {
            let is_from = |block: &Operand| block.text().strip_prefix('%').and_then(block_name) == Some(name);
            let inputs = phi.explicit().iter().skip(1).tuples().filter(|(_, block)| is_from(block));
            let mut inputs = inputs.filter_map(|(input, _)| input.register());
            let first = inputs.next().ok_or(MALFORMED)?;
            // A block that has two edges here is listed twice, and LLVM may take either input.
            if inputs.any(|other| (other.name, other.part, other.is_undef) != (first.name, first.part, first.is_undef))
            {
                return Err(format!("it has two different inputs from {name}"));
            }
            operands.push((phi.result().ok_or(MALFORMED)?, first));
        }
        let results: FxHashSet<_> = operands.iter().map(|(to, _)| to.name).collect();
        let are_apart = operands.iter().all(|(to, from)| to.name == from.name || !results.contains(from.name));
        let mut copies = Copies::default();
        for (index, &(to, from)) in operands.iter().enumerate() {
            self.copy(side, to, to.part, from, &mut copies)?;
            // Each has a row, but if one reads what another writes, the last row does them all.
            if are_apart || index + 1 == operands.len() {
                self.flush(side, std::mem::take(&mut copies));
            }
            meanings.push(Meaning { effects: std::mem::take(&mut self.effects), operation: None });
        }
        Ok(())
    }

    /// The opcodes that all targets share.
    pub(super) fn generic(&mut self, side: Side, item: Item<'a>, result: &Register) -> Understood<bool> {
        let (instruction, mut copies) = (item.instruction, Copies::default());
        let input = |index: usize| instruction.input(index).ok_or(MALFORMED);
        let last = || sub_register_index(instruction.explicit().last().ok_or(MALFORMED)?);
        match instruction.name {
            "COPY" if result.is_same(input(1)?) && !result.is_virtual() && !input(1)?.is_undef => {}
            "COPY" => self.copy(side, result, result.part, input(1)?, &mut copies)?,
            "IMPLICIT_DEF" if side == Side::After && self.is_base_pointer(result) => {}
            "IMPLICIT_DEF" => {
                let target = self.storage.place(side, result)?;
                self.lose(side, &target.runs);
                self.forget_other_parts(side, result, &target, false, &mut copies.afterwards);
            }
            "KILL" if !result.is_virtual() => self.kill(side, item, result)?,
            "KILL" => self.copy(side, result, result.part, input(1)?, &mut copies)?,
            "SUBREG_TO_REG" => {
                let source = instruction.registers().find(|register| !register.is_def).ok_or(MALFORMED)?;
                if result.is_virtual() {
                    self.widen_virtual(side, result, last()?, source, &mut copies)?;
                } else {
                    self.widen_physical(side, item, result, source, &mut copies)?;
                }
            }
            "INSERT_SUBREG" if result.is_virtual() && result.part.is_empty() => {
                // The part is copied ahead of the whole, and of two copies to one byte the first counts.
                self.copy(side, result, last()?, input(2)?, &mut copies)?;
                let part = self.storage.part(side, result, last()?)?;
                if input(1)?.is_undef {
                    let whole = self.storage.place(side, result)?.runs[0];
                    let written = [&part.runs[..], &part.rest].concat();
                    self.lose(side, &place::complement(whole, if input(2)?.is_undef { &[] } else { &written }));
                    if !self.sets_rest(&part) {
                        self.lose(side, &part.rest);
                    }
                } else {
                    let (whole, base) = (self.storage.place(side, result)?, self.source(side, input(1)?)?);
                    copies.assignments.extend(Assignment::zip(&whole.runs, &base.runs));
                }
            }
            "REG_SEQUENCE" if result.is_virtual() && result.part.is_empty() => {
                let whole = self.storage.place(side, result)?;
                self.lose(side, &whole.runs);
                for (source, index) in instruction.explicit().iter().skip(1).tuples() {
                    self.copy(
                        side,
                        result,
                        sub_register_index(index)?,
                        source.register().ok_or(MALFORMED)?,
                        &mut copies,
                    )?;
                }
            }
            _ => return Ok(false),
        }
        self.flush(side, copies);
        Ok(true)
    }

    /// Whether the prologue copies the stack pointer to it. It is then reserved, so no later pass takes it for free.
    fn is_base_pointer(&self, register: &Register) -> bool {
        let sets_it = |setter: &Instruction| {
            setter.frame_code == Some(FrameCode::Prologue)
                && setter.result().is_some_and(|result| result.overlaps(register))
                && setter.registers().any(|input| !input.is_def && input.physical() == Some(self.pair.stack_pointer()))
        };
        register.physical().is_some_and(|own| own.role == Role::CalleeSaved)
            && self.pair.before.instructions().any(sets_it)
    }

    fn flush(&mut self, side: Side, copies: Copies) {
        if !copies.assignments.is_empty() {
            self.effects.push(Effect::Copy(side, copies.assignments));
        }
        self.effects.extend(copies.afterwards);
    }

    fn sets_rest(&self, target: &Place) -> bool {
        self.pair.subtarget.hooks.rest_of_register("COPY", target.runs.first().map_or(0, |run| run.len)).is_some()
    }

    /// `part` stands in for the sub-register index of `to`.
    fn copy(&mut self, side: Side, to: &Register, part: &str, from: &Register, copies: &mut Copies) -> Understood {
        let target = self.storage.part(side, to, part)?;
        let sets_rest = self.sets_rest(&target);
        let source = if from.is_undef { Place::default() } else { self.source(side, from)? };
        copies.assignments.extend(Assignment::zip(&target.runs, &source.runs));
        if source.size() < target.size() {
            place::lose(&mut copies.afterwards, side, &target.range(source.size(), u32::MAX));
        }
        // The program before promises nothing about the bytes above a copy.
        if sets_rest && side == Side::After && source.size() == target.size() {
            self.copy_rest(side, &target, &source, from, copies);
        } else if sets_rest {
            place::lose(&mut copies.afterwards, side, &target.rest);
        }
        self.forget_other_parts(side, to, &target, sets_rest, &mut copies.afterwards);
        Ok(())
    }

    /// The bytes above a whole virtual register are zero or junk, so they are the same however the copy is made.
    fn copy_rest(&mut self, side: Side, target: &Place, source: &Place, from: &Register, copies: &mut Copies) {
        let ([to], [above]) = (&target.rest[..], &source.rest[..]) else {
            return place::lose(&mut copies.afterwards, side, &target.rest);
        };
        let is_whole = from.is_virtual() && from.part.is_empty();
        self.has_partial_copy |= !is_whole && side == Side::After;
        let assignment = Assignment::new(*to, *above);
        let kept = match self.upper_bytes {
            _ if is_whole => assignment.to.len,
            _ if side == Side::Before => 0,
            UpperBytes::Kept => assignment.to.len,
            UpperBytes::Zero => return place::fill(&mut copies.afterwards, &[*to], 0),
            UpperBytes::Junk => 0,
        };
        if kept > 0 {
            copies.assignments.push(assignment);
        }
        if kept < to.len {
            place::lose(&mut copies.afterwards, side, &[to.slice(kept, to.len - kept)]);
        }
    }

    /// `SUBREG_TO_REG` runs no code of its own: the upper bytes are what the source's own instruction left.
    fn widen_virtual(
        &mut self,
        side: Side,
        to: &Register,
        part: &str,
        from: &Register,
        copies: &mut Copies,
    ) -> Understood {
        let whole = self.storage.place(side, to)?;
        let (target, source) = (self.storage.part(side, to, part)?, self.source(side, from)?);
        if whole.runs[0].start != 0 {
            return Err("it widens into the upper part of a register".into());
        }
        copies.assignments.extend(Assignment::zip(&target.runs, &source.runs));
        self.copy_rest(side, &target, &source, from, copies);
        let written = [&target.runs[..], &target.rest].concat();
        place::lose(
            &mut copies.afterwards,
            side,
            &place::complement(self.storage.spaces.whole(whole.runs[0].space), &written),
        );
        Ok(())
    }

    fn widen_physical(
        &mut self,
        side: Side,
        item: Item,
        to: &Register,
        from: &Register,
        copies: &mut Copies,
    ) -> Understood {
        let (whole, source) = (self.storage.place(side, to)?, self.source(side, from)?);
        let size = source.size();
        let target = Place { runs: whole.range(0, size), rest: whole.range(size, u32::MAX), ..Place::default() };
        copies.assignments.extend(Assignment::zip(&target.runs, &source.runs));
        match side {
            Side::Before if self.was_zeroed(item, from) => place::fill(&mut copies.afterwards, &target.rest, 0),
            Side::Before => place::lose(&mut copies.afterwards, side, &target.rest),
            Side::After if to.overlaps(from) => {}
            Side::After => self.copy_rest(side, &target, &source, from, copies),
        }
        Ok(())
    }

    /// `KILL` runs no code. Before the pass, it says that what its result adds to its inputs needs no particular content.
    fn kill(&mut self, side: Side, item: Item, result: &Register) -> Understood {
        if side == Side::After {
            // Later passes take it for the register's definition.
            if !item.instruction.registers().any(|input| !input.is_def && input.overlaps(result)) {
                let target = self.storage.place(side, result)?;
                self.lose(side, &target.runs);
            }
            return Ok(());
        }
        let inputs = item.instruction.registers().filter(|input| !input.is_def && !input.is_undef);
        let mut kept = Vec::new();
        for input in inputs {
            let place = self.storage.place(side, input)?;
            kept.extend(place.runs);
            if self.was_zeroed(item, input) {
                kept.extend(place.rest);
            }
        }
        let marks = item.instruction.implicit().filter(|mark| mark.is_def && mark.overlaps(result));
        for register in marks.chain([result]) {
            for run in self.storage.place(side, register)?.runs {
                let end =
                    kept.iter().filter(|other| other.overlaps(run)).map(|other| other.end()).max().unwrap_or(run.start);
                if end < run.end() {
                    self.lose(side, &[Bytes::new(run.space, end, run.end() - end)]);
                }
            }
        }
        Ok(())
    }

    /// Whether, before the pass, a real instruction earlier in the block wrote this register and zeroed the rest.
    fn was_zeroed(&self, item: Item, register: &Register) -> bool {
        let earlier = self.pair.before.blocks[item.block].instructions[..item.index].iter().rev().take(MAX_LOOK_BACK);
        let mut writers =
            earlier.filter(|writer| writer.registers().any(|result| result.is_def && result.overlaps(register)));
        let size = register.physical().map_or(0, |physical| physical.runs[0].size);
        writers.next().is_some_and(|writer| {
            !matches!(writer.name, "COPY" | "KILL" | "IMPLICIT_DEF" | "SUBREG_TO_REG")
                && writer.result().is_some_and(|result| result.is_same(register))
                && self.pair.subtarget.hooks.rest_of_register(writer.name, size) == Some(Extension::Zero)
        })
    }
}
