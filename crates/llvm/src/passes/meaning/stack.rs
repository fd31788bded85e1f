//! Accesses to slots, and to the stack once the frame is laid out.

use super::{Describer, Operation, Output};
use crate::mir::{Operand, Register};
use crate::passes::classify::is_probe_call;
use crate::passes::frames::{Base, Pointer, Tracked, frame_code};
use crate::passes::pair::Understood;
use crate::passes::slots::{self, stack_object};
use crate::passes::walk::Item;
use crate::place;
use crate::table::{Access, Flag};
use crate::target::Address;
use crate::validate::Text;
use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use regscope_core::ir::{Bytes, Effect, Expression, Side};
use smallvec::SmallVec;

impl<'a, 'f> Describer<'a, 'f> {
    fn tracked(&self, side: Side, item: Item) -> Option<&'f Tracked> {
        self.facts.frames.as_ref().map(|frames| frames.at(side, item))
    }

    pub fn has_stack_address(&self, side: Side, item: Item) -> bool {
        self.tracked(side, item).is_some_and(|tracked| !tracked.addresses.is_empty())
    }

    /// While the frame is laid out, the stack pointer is followed as an offset, and not by equations.
    pub(super) fn is_tracked(&self, register: &Register) -> bool {
        self.facts.frames.is_some()
            && register.physical().is_some_and(|physical| physical.overlaps(self.pair.stack_pointer()))
    }

    /// The bytes that an instruction accesses, if they are a place of the model and not part of memory.
    pub(super) fn cell(&mut self, side: Side, item: Item) -> Option<(Address, Bytes)> {
        let (instruction, subtarget) = (item.instruction, self.pair.subtarget);
        let slot =
            instruction.explicit().iter().find_map(stack_object).filter(|&index| self.facts.slots.is_private(index));
        if let Some(index) = slot {
            let address = subtarget.hooks.addresses(instruction).pop()?;
            let width = slots::width(subtarget, instruction, &address)?;
            let cell = self.storage.slot(side, index, address.offset.try_into().ok()?, width);
            return Some((address, cell));
        }
        let (address, pointer) = self.tracked(side, item)?.addresses.iter().exactly_one().ok()?;
        let width = slots::width(subtarget, instruction, address).filter(|_| address.others.is_empty())?;
        Some((address.clone(), self.location(side, item, *pointer, width)?))
    }

    /// Bytes of the stack after the pass that hold a spill or a saved register.
    fn location(&mut self, side: Side, item: Item, pointer: Pointer, width: u32) -> Option<Bytes> {
        let frames = self.facts.frames.as_ref().filter(|_| side == Side::After)?;
        let is_location = frame_code(self.pair, item.instruction).is_some() || !frames.is_memory(pointer);
        let bytes = frames.bytes(self.stack?, pointer, width).filter(|_| is_location)?;
        if self.storage.text == Text::Rendered {
            self.storage.spaces.name_part(bytes, &format_compact!("[{pointer}]"));
        }
        Some(bytes)
    }

    /// What stands for each stack address in an operation's name. A slot becomes an input or a result.
    pub(super) fn stack_addresses(
        &mut self,
        side: Side,
        item: Item,
        operation: &mut Operation,
    ) -> Understood<SmallVec<[(Address, CompactString); 1]>> {
        let instruction = item.instruction;
        let mut addresses = SmallVec::new();
        let pushes = self.pair.subtarget.hooks.stack_adjustment(instruction) != 0;
        if let Some((address, cell)) = self.cell(side, item) {
            if instruction.is(Flag::Loads) {
                operation.inputs.push(cell);
            }
            if instruction.is(Flag::Stores) && !pushes && !instruction.is(Flag::Call) {
                operation.results.push(Output { runs: [cell][..].into(), is_dead: false });
                operation.is_store = false;
            }
            operation.memory = None;
            addresses.push((address, "slot".into()));
        }
        let Some(tracked) = self.tracked(side, item) else { return Ok(addresses) };
        for (address, pointer) in tracked.addresses.iter().filter(|_| addresses.is_empty()).collect_vec() {
            let text = self.address_text(side, *pointer, operation);
            if operation.is_store && address.others.is_empty() {
                self.overwrite(
                    side,
                    *pointer,
                    slots::width(self.pair.subtarget, instruction, address).unwrap_or(1),
                    operation,
                );
            }
            addresses.push((address.clone(), text));
        }
        if let Some(scaled) = addresses.iter().find_map(|(address, _)| address.scaled_opcode.clone()) {
            operation.name = scaled;
        }
        if pushes && let Some(top) = tracked.top() {
            let text = self.address_text(side, top, operation);
            operation.name += &format_compact!("@{text}");
            self.overwrite(side, top, self.pair.subtarget.description.pointer_size, operation);
        }
        Ok(addresses)
    }

    fn address_text(&mut self, side: Side, pointer: Pointer, operation: &mut Operation) -> CompactString {
        if pointer.base == Base::Dynamic {
            operation.inputs.extend(self.storage.physical(side, self.pair.stack_pointer()).runs);
        }
        format_compact!("{pointer}")
    }

    /// A store to memory spares no spill that was put in the same bytes.
    fn overwrite(&mut self, side: Side, pointer: Pointer, width: u32, operation: &mut Operation) {
        let frames = self.facts.frames.as_ref().filter(|frames| side == Side::After && !frames.is_stray(pointer));
        if let Some(bytes) = frames.zip(self.stack).and_then(|(frames, stack)| frames.reached(stack, pointer, width)) {
            place::lose(&mut operation.afterwards, side, &[bytes]);
        }
    }

    /// Sets bytes to a stack address. After an `alloca`, the space of the stack pointer holds the base of such addresses.
    pub fn point_at(&self, side: Side, target: Bytes, pointer: Pointer) -> Effect {
        let base = self.storage.physical(side, self.pair.stack_pointer()).runs;
        match pointer {
            Pointer { base: Base::Dynamic, offset: 0 } => {
                Effect::Copy(side, [regscope_core::ir::Assignment::new(target, base[0])].into())
            }
            _ => {
                let inputs = if pointer.base == Base::Dynamic { base } else { SmallVec::new() };
                Effect::Compute(target, Box::new(Expression::Apply { name: format_compact!("{pointer}"), inputs }))
            }
        }
    }

    /// An `alloca` may come next, which reads the stack pointer like any other register.
    pub(super) fn new_stack_pointer(&self, side: Side, item: Item) -> Option<Effect> {
        let tracked = self.tracked(side, item)?;
        let pointer = tracked
            .stack_after
            .pointer()
            .filter(|pointer| pointer.base != Base::Dynamic && tracked.stack_after != tracked.stack)?;
        Some(self.point_at(side, self.storage.physical(side, self.pair.stack_pointer()).runs[0], pointer))
    }

    /// Whether the instruction only moves the stack pointer, computes a stack address, or saves or restores a register
    /// with a push or a pop.
    pub(super) fn frame_code(&mut self, side: Side, item: Item<'a>) -> Understood<bool> {
        let Some(tracked) = self.tracked(side, item) else { return Ok(false) };
        let (instruction, hooks) = (item.instruction, self.pair.subtarget.hooks);
        // The only branch that is no anchor is that of a probe loop.
        if hooks.is_frame_marker(instruction.name) || instruction.is(Flag::Branch) {
            return Ok(true);
        }
        if is_probe_call(instruction) {
            self.probe_call(side, item)?;
            return Ok(true);
        }
        let is_flags_dead =
            instruction.implicit().all(|flags| !flags.is_def || flags.is_dead || !self.is_real(instruction, flags));
        // Thumb's arithmetic has the flags as a second result.
        let second = instruction.explicit().get(1).and_then(Operand::register).filter(|flags| flags.is_def);
        let second = second.filter(|_| tracked.result.is_some());
        if let Some((result, pointer)) = instruction.result().zip(tracked.result).filter(|_| is_flags_dead) {
            if !self.is_tracked(result) {
                let target = self.storage.place(side, result)?;
                self.effects.push(self.point_at(side, target.runs[0], pointer));
            }
        } else if !self.pair.is_call_frame(instruction) && !self.push_or_pop(side, item, tracked)? {
            return Ok(false);
        }
        for flags in instruction.implicit().filter(|flags| flags.is_def && flags.is_dead).chain(second) {
            if flags.physical().is_some_and(|flags| flags.role == crate::table::Role::Flags) {
                let runs = self.storage.place(side, flags)?.runs;
                self.lose(side, &runs);
            }
        }
        Ok(true)
    }

    fn probe_call(&mut self, side: Side, call: Item) -> Understood {
        for result in call.instruction.implicit().filter(|result| result.is_def) {
            if !self.is_tracked(result) {
                let runs = self.storage.place(side, result)?.runs;
                self.lose(side, &runs);
            }
        }
        let below =
            self.facts.frames.as_ref().zip(self.stack).and_then(|(frames, stack)| frames.destroyed_by(stack, call));
        self.lose(side, below.as_slice());
        Ok(())
    }

    fn push_or_pop(&mut self, side: Side, item: Item<'a>, tracked: &Tracked) -> Understood<bool> {
        let instruction = item.instruction;
        let size = self.pair.subtarget.hooks.stack_adjustment(instruction);
        let Some(top) = tracked.top().filter(|_| size != 0 && tracked.addresses.is_empty()) else { return Ok(false) };
        let Some(cell) = self.location(side, item, top, size.unsigned_abs() as u32) else { return Ok(false) };
        match instruction.explicit().first().and_then(|operand| operand.register()) {
            Some(register) if register.is_def => self.receive(side, instruction, register, &[cell], Access::WHOLE)?,
            Some(register) => self.spill(side, register, cell)?,
            None if size > 0 => self.lose(side, &[cell]),
            None => return Ok(false),
        }
        Ok(true)
    }
}
