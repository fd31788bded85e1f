//! Pseudo-instructions that become two real ones.

use super::Describer;
use crate::mir::{Instruction, Operand, Register};
use crate::passes::classify::is_idle;
use crate::passes::pair::{Pair, Understood};
use crate::passes::walk::Item;
use crate::pipeline::Freedom;
use crate::place::{self, Runs};
use crate::table::Access;
use regscope_core::ir::Side;
use smallvec::SmallVec;

/// The number that an instruction pushes.
fn pushed_number(pair: Pair, push: &Instruction) -> Option<i64> {
    let [number] = push.explicit() else { return None };
    number.immediate().filter(|_| pair.subtarget.hooks.stack_adjustment(push) > 0)
}

/// Whether a push may overwrite something, as the function keeps data below the stack pointer.
pub(super) fn may_use_red_zone(pair: Pair) -> bool {
    let stack_pointer = Some(pair.stack_pointer());
    let is_below = |access: &Instruction| {
        let base = |operand: &Operand| operand.register().and_then(Register::physical);
        pair.subtarget
            .hooks
            .addresses(access)
            .iter()
            .any(|address| address.offset < 0 && base(&access.explicit()[address.base]) == stack_pointer)
    };
    let pushes =
        pair.may(Freedom::Expands) && pair.after.instructions().any(|push| pushed_number(pair, push).is_some());
    pushes && pair.before.instructions().any(is_below)
}

impl Describer<'_, '_> {
    /// Whether the instruction is one of these, or part of one.
    pub(super) fn expansion(&mut self, side: Side, item: Item) -> Understood<bool> {
        if !self.pair.may(Freedom::Expands) {
            return Ok(false);
        }
        match item.instruction.result() {
            Some(result) if self.stack_guard(side, item, result)? => Ok(true),
            _ => self.pushed_constant(side, item),
        }
    }

    /// Whether the instruction only puts parts of registers together.
    pub(super) fn pieces(&mut self, side: Side, instruction: &Instruction) -> Understood<bool> {
        let pieces = self.pair.subtarget.hooks.pieces(instruction);
        let Some(result) = instruction.result().filter(|_| !pieces.is_empty()) else { return Ok(false) };
        let mut source = Runs::new();
        for (register, start, len) in pieces {
            source.extend(self.source(side, register)?.range(start, start + len));
        }
        self.receive(side, instruction, result, &source, Access::WHOLE)?;
        Ok(true)
    }

    /// `LOAD_STACK_GUARD`, and the load of the guard that it becomes, if the instructions just ahead of that make its
    /// address from the guard's symbol.
    fn stack_guard(&mut self, side: Side, item: Item, result: &Register) -> Understood<bool> {
        const GUARD: &str = "@__stack_chk_guard";
        let load = item.instruction;
        let is_guard = || load.memory_operands().next().and_then(|memory| memory.pointer()) == Some((GUARD, 0));
        if !load.memory.is_constant || !is_guard() {
            return Ok(false);
        }
        let names_guard =
            |instruction: &Instruction| instruction.explicit().iter().any(|operand| operand.text().ends_with(GUARD));
        let above = self.pair.listing(side).blocks[item.block].instructions[..item.index].last();
        let has_address = above.is_some_and(|above| {
            let is_base = above.result().zip(load.input(1)).is_some_and(|(address, base)| address.is_same(base));
            is_base
                && names_guard(above)
                && (names_guard(load)
                    || self.pair.subtarget.hooks.addresses(load).iter().any(|address| address.offset == 0))
        });
        if load.name != "LOAD_STACK_GUARD" && !has_address {
            return Ok(false);
        }
        let target = self.storage.place(side, result)?;
        self.compute(target.runs[0], "stack-guard".into(), SmallVec::new());
        Ok(true)
    }

    /// The shortest way to set a register to a small number is to push that and pop it.
    fn pushed_constant(&mut self, side: Side, item: Item) -> Understood<bool> {
        let (pair, instruction) = (self.pair, item.instruction);
        let code = &pair.listing(side).blocks[item.block].instructions;
        let is_pop = |pop: &Instruction| pair.subtarget.hooks.stack_adjustment(pop) < 0 && pop.result().is_some();
        if self.may_use_red_zone {
            return Ok(false);
        }
        if pushed_number(pair, instruction).is_some() {
            return Ok(code[item.index + 1..].iter().find(|next| !is_idle(next)).is_some_and(is_pop));
        }
        if !is_pop(instruction) {
            return Ok(false);
        }
        let push = code[..item.index].iter().rfind(|above| !is_idle(above));
        let Some((number, result)) = push.and_then(|push| pushed_number(pair, push)).zip(instruction.result()) else {
            return Ok(false);
        };
        let target = self.storage.place(side, result)?;
        place::fill(&mut self.effects, &target.runs, number.into());
        Ok(true)
    }
}
