//! Implicit operands that are no work of the machine's, but tell other passes which registers are live.

use super::Describer;
use crate::mir::{Instruction, Operand, Register};
use crate::passes::classify;
use crate::passes::pair::Understood;
use crate::passes::walk::Item;
use crate::place::{self, Runs};
use crate::table::{Flag, Role};
use itertools::Itertools;
use regscope_core::ir::{Bytes, Effect, Side};
use smallvec::SmallVec;

impl<'a> Describer<'a, '_> {
    /// Whether an implicit operand is the machine's, and not only a mark for liveness.
    pub(super) fn is_real(&self, instruction: &Instruction, register: &Register) -> bool {
        let (Some(opcode), Some(physical)) = (instruction.opcode, register.physical()) else { return false };
        let listed = if register.is_def { &opcode.implicit_defs } else { &opcode.implicit_uses };
        let is_exit_or_call = opcode.is(Flag::Call) || opcode.is(Flag::Return);
        is_exit_or_call
            || instruction.is_inline_asm()
            || classify::only_observes(instruction)
            || listed.contains(&physical.id)
            || matches!(physical.role, Role::Flags | Role::Special)
    }

    /// What an instruction's marks of liveness give up.
    pub(super) fn forget_marked(&mut self, side: Side, item: Item, effects: &mut Vec<Effect>) -> Understood {
        match side {
            Side::Before => self.forget_surroundings(item, effects),
            Side::After => self.forget_strays(item.instruction, effects),
        }
    }

    /// Later passes believe a mark that a register is written, and may delete the code that really wrote it.
    fn forget_strays(&mut self, instruction: &Instruction, effects: &mut Vec<Effect>) -> Understood {
        for mark in instruction.implicit() {
            if self.is_stray(instruction, mark) && !self.was_stray(mark) {
                place::lose(effects, Side::After, &self.storage.place(Side::After, mark)?.runs);
            }
        }
        Ok(())
    }

    fn is_stray(&self, instruction: &Instruction, mark: &Register) -> bool {
        let is_written_or_kept = |other: &Register| other.overlaps(mark) && !(other.is_def && other.is_implicit);
        let is_part_of_real =
            |other: &Register| other.is_def && other.overlaps(mark) && self.is_real(instruction, other);
        mark.is_def
            && mark.physical().is_some_and(|physical| physical.role != Role::Reserved)
            && !instruction.implicit().any(is_part_of_real)
            && !instruction.registers().any(is_written_or_kept)
    }

    fn was_stray(&self, mark: &Register) -> bool {
        let of = |instruction: &'a Instruction<'a>| {
            instruction.implicit().filter(move |mark| self.is_stray(instruction, mark)).map(|mark| mark.name)
        };
        self.stray_marks.get_or_init(|| self.pair.before.instructions().flat_map(of).collect()).contains(mark.name)
    }

    /// Before the pass, a mark that a wider register is written says that the bytes around a narrow result need no
    /// particular content. But of several instructions that fill a register, the last may have such a mark too.
    fn forget_surroundings(&mut self, item: Item, effects: &mut Vec<Effect>) -> Understood {
        let (instruction, side) = (item.instruction, Side::Before);
        for mark in instruction.implicit().filter(|mark| mark.is_def) {
            let Some(result) = instruction.result().filter(|result| result.overlaps(mark)) else { continue };
            let is_kept = instruction.implicit().any(|other| !other.is_def && other.is_same(mark));
            let (whole, mut written) = (self.storage.place(side, mark)?, self.storage.place(side, result)?.runs);
            if is_kept || self.pair.subtarget.hooks.rest_of_register(instruction.name, written[0].len).is_some() {
                continue;
            }
            for sibling in self.unread_results(item, mark) {
                written.extend(self.storage.place(side, sibling)?.runs);
            }
            for run in whole.runs {
                let is_written = |offset: &u32| written.iter().any(|part| part.overlaps(run.slice(*offset, 1)));
                let others = (0..run.len).filter(|offset| !is_written(offset)).map(|offset| run.slice(offset, 1));
                let join = |low: Bytes, high: Bytes| {
                    if low.end() == high.start {
                        Ok(Bytes { len: low.len + high.len, ..low })
                    } else {
                        Err((low, high))
                    }
                };
                place::lose(effects, side, &others.coalesce(join).collect::<Runs>());
            }
        }
        Ok(())
    }

    /// The parts of a register that an instruction and those just above it write, and that nothing has read yet.
    fn unread_results<'i>(&self, item: Item<'i>, whole: &Register) -> SmallVec<[&'i Register<'i>; 4]>
    where
        'a: 'i,
    {
        const MAX_LOOK_BACK: usize = 32;
        let earlier = self.pair.before.blocks[item.block].instructions[..item.index].iter().rev().take(MAX_LOOK_BACK);
        let (mut results, mut seen) = (SmallVec::new(), SmallVec::<[&Register; 8]>::new());
        for instruction in [item.instruction].into_iter().chain(earlier.take_while(|above| !above.is(Flag::Call))) {
            let parts = instruction.explicit().iter().filter_map(Operand::register).filter(|part| part.overlaps(whole));
            for part in parts.filter(|part| !part.is_virtual()) {
                if part.is_def && !part.is_dead && !seen.iter().any(|later| later.overlaps(part)) {
                    results.push(part);
                }
                seen.push(part);
            }
        }
        results
    }
}
