//! The effects of a pair of anchors, and of the edge to a landing pad.

use super::{Emitter, result_runs};
use crate::mir::{Instruction, Operand};
use crate::passes::classify;
use crate::passes::frames::{Base, Pointer};
use crate::passes::meaning::{MEMORY, Operation, UNALIASED};
use crate::passes::pair::{Both, Understood};
use crate::passes::walk::{Item, Part};
use crate::place;
use crate::table::{Flag, Role};
use crate::target::Mask;
use crate::validate::is_stack_map;
use regscope_core::Finding;
use regscope_core::ir::{Effect, Equation, Side, Site};
use smallvec::SmallVec;

impl<'a> Emitter<'a, '_> {
    /// `None` if they differ in more than their registers.
    pub fn anchors(&mut self, site: Site, anchors: Both<Item<'a>>) -> Understood<Option<Vec<Effect>>> {
        let (old, new) = (anchors.before.instruction, anchors.after.instruction);
        let mut before = self.describer.describe_anchor(Side::Before, anchors.before, old, new)?;
        let mut after = self.describer.describe_anchor(Side::After, anchors.after, old, old)?;
        let masks = |call: &Instruction<'a>| {
            call.explicit().iter().find_map(|mask| if let Operand::Mask(text) = *mask { Some(text) } else { None })
        };
        let (Some(left), Some(right)) = (&mut before.operation, &mut after.operation) else { return Ok(None) };
        let is_test = anchors.before.part == Part::Test;
        if is_stack_map(old) && left.name == right.name && !left.is_like(right) {
            return Err("the pass changed the width of a value that it lists".into());
        }
        if !left.is_like(right) || (!is_test && masks(old) != masks(new)) {
            return Ok(None);
        }
        let mut effects = before.effects;
        effects.append(&mut after.effects);
        self.read(site, &left.inputs, &right.inputs, left.is_symmetric, &mut effects);
        // A branch may count down.
        if is_test {
            effects.extend(Effect::write(Equation::zip(&result_runs(left), &result_runs(right)).collect()));
            effects.append(&mut left.afterwards);
            effects.append(&mut right.afterwards);
            return Ok(Some(effects));
        }
        if old.is(Flag::Call) || old.is(Flag::Return) {
            self.read_unnamed(anchors, left, &mut effects);
        }
        if old.is(Flag::Return) {
            return Ok(Some(effects));
        }
        if let Some(mask) = masks(old) {
            self.clobber(old, mask, &mut effects);
        }
        if old.is(Flag::Call) {
            let destroyed = self
                .frames
                .zip(self.describer.stack)
                .and_then(|(frames, stack)| frames.destroyed_by(stack, anchors.after));
            effects.extend(Effect::clobber(destroyed.into_iter().collect()));
        }
        let mut written: SmallVec<_> = Equation::zip(&result_runs(left), &result_runs(right)).collect();
        let changes_memory = old.is(Flag::Call)
            || old.is(Flag::Stores)
            || old.memory.is_ordered
            || ["mayload", "maystore"].iter().any(|flag| classify::has_asm_flag(old, flag));
        if changes_memory {
            written.extend([MEMORY, UNALIASED].into_iter().filter_map(|name| self.version(name)));
        }
        effects.extend(Effect::write(written));
        effects.append(&mut left.afterwards);
        effects.append(&mut right.afterwards);
        let restored = self.pair.subtarget.restored_by(old);
        if let Some(register) = restored.and_then(|register| self.describer.storage.both(register)) {
            place::restore(&mut effects, register);
        }
        Ok(Some(effects))
    }

    /// What other code relies on though no operand names it: the stack pointer, modes, and at an exit the registers
    /// that the caller expects back.
    fn read_unnamed(&mut self, anchors: Both<Item>, exit: &Operation, effects: &mut Vec<Effect>) {
        let (storage, description) = (&self.describer.storage, self.pair.subtarget.description);
        let top = self.frames.and_then(|frames| frames.at(Side::After, anchors.after).stack.pointer());
        let modes = description.environment.iter().filter_map(|name| self.pair.subtarget.table.register(&name[1..]));
        let stack = (self.frames.is_none() || top.is_some_and(|top| top.base == Base::Dynamic))
            .then(|| self.pair.stack_pointer());
        effects.extend(
            modes
                .chain(stack)
                .chain(self.saves.frame_pointer)
                .filter_map(|register| storage.both(register))
                .map(Effect::Read),
        );
        if !anchors.before.instruction.is(Flag::Return) {
            return;
        }
        // A convention may save the register that a result comes back in.
        let is_result = |saved: &&Equation| {
            let mut inputs = anchors
                .before
                .instruction
                .registers()
                .filter(|input| !input.is_def && !input.is_undef)
                .filter_map(|input| input.physical());
            !exit.inputs.is_empty()
                && inputs.any(|input| storage.both(input).is_some_and(|input| input.location.overlaps(saved.location)))
        };
        // ARM's conditional pop is its own epilogue, and takes the return address from the stack.
        let pops = anchors.before.instruction.registers().any(|result| result.is_def && result.name == "$pc");
        let link = self.pair.subtarget.description.link_register.filter(|_| pops);
        let link = link.and_then(|name| storage.both(self.pair.register(name)));
        let is_popped = |saved: &&Equation| link.is_some_and(|link| link.location.overlaps(saved.location));
        effects.extend(
            self.saved.iter().filter(|saved| !is_result(saved) && !is_popped(saved)).copied().map(Effect::Read),
        );
        if let Some(address) = self.return_address().filter(|_| top == Some(Pointer { base: Base::Entry, offset: 0 })) {
            effects.push(Effect::Read(address));
        }
    }

    /// Where a call pushed it, unless the program itself moves it.
    pub(super) fn return_address(&mut self) -> Option<Equation> {
        let description = self.pair.subtarget.description;
        let (top, size) = (Pointer { base: Base::Entry, offset: 0 }, description.pointer_size);
        let frames = self.frames.filter(|frames| description.link_register.is_none() && !frames.is_memory(top))?;
        let location = frames.bytes(self.describer.stack?, top, size)?;
        self.describer.storage.spaces.name_part(location, "[sp+0]");
        Some(Equation::new(self.describer.storage.spare(Side::Before, "return-address", size), location))
    }

    fn clobber(&mut self, call: &Instruction, text: &'a str, effects: &mut Vec<Effect>) {
        if !self.clobbers.contains_key(text) {
            self.clobbers.insert(text, self.clobbers_of(&self.pair.subtarget.mask(text)));
        }
        let (clobbers, is_in_doubt) = &self.clobbers[text];
        effects.extend_from_slice(clobbers);
        if *is_in_doubt && self.mask_doubt.is_none() {
            self.mask_doubt = Some(Finding::not_understood(call.line, call.name, &Mask::doubt(text)));
        }
    }

    /// Where a mask leaves a doubt, the program before may rely on the register and the program after may not.
    fn clobbers_of(&self, mask: &Mask) -> (Vec<Effect>, bool) {
        let (table, description) = (self.pair.subtarget.table, self.pair.subtarget.description);
        let (mut values, mut locations, mut is_in_doubt) = (Vec::new(), Vec::new(), false);
        for root in &self.describer.storage.roots {
            let register = table.register_at(root.id);
            // LLVM takes a mode, or a register that the function never sets, to be the same across a call.
            let is_mode = description.environment.iter().any(|name| name[1..] == *register.name);
            let is_constant = register.role == Role::Special && !root.is_written.before && !root.is_written.after;
            if is_mode || is_constant || register.role == Role::Reserved {
                continue;
            }
            let [surely, possibly] =
                [&mask.surely, &mask.possibly].map(|kept| kept[usize::from(root.id)].min(root.extent));
            is_in_doubt |= surely < possibly;
            let Equation { value, location } = root.whole();
            if possibly < root.extent {
                values.push(value.slice(possibly, root.extent - possibly));
            }
            if surely < root.extent {
                locations.push(location.slice(surely, root.extent - surely));
            }
        }
        let mut effects = Vec::new();
        place::lose(&mut effects, Side::Before, &values);
        place::lose(&mut effects, Side::After, &locations);
        (effects, is_in_doubt)
    }

    /// The effects of an edge to a landing pad.
    pub fn unwind(&self) -> Vec<Effect> {
        let registers = self.pair.subtarget.description.exception_registers.iter().map(|name| self.pair.register(name));
        Effect::write(registers.filter_map(|register| self.describer.storage.both(register)).collect())
            .into_iter()
            .collect()
    }
}
