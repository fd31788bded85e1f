//! Follows the stack pointer, and the registers that hold stack addresses, forward through one listing.

use super::calls::CallFrame;
use super::pointers::{Base, Pointer, Top, Tracked, Tracks};
use super::{Object, Position, find_object, frame_code};
use crate::mir::{FrameCode, Instruction, Operand, Register};
use crate::passes::classify::{is_probe_call, is_probe_loop};
use crate::passes::pair::Pair;
use crate::passes::slots::{self, Slots};
use crate::passes::walk::Code;
use crate::table::{Extension, Flag, Kind};
use crate::target::{Address, Idiom};
use regscope_core::ir::Side;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Holder {
    Register(u16),
    Slot(Pointer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Value {
    /// Part of a large offset. It is forgotten at the end of its block.
    Number(i64),
    Pointer(Pointer),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct State {
    stack: Top,
    /// Inside a call's frame before the pass, the stack pointer outside it.
    outer: Option<Top>,
    known: Vec<(Holder, Value)>,
}

impl State {
    fn get(&self, holder: Holder) -> Option<Value> {
        self.known.iter().find(|(known, _)| *known == holder).map(|&(_, value)| value)
    }
}

pub(super) struct Tracker<'a, 't> {
    pair: Pair<'a>,
    side: Side,
    code: &'t Code<'a>,
    entry: State,
    stack_pointer: u16,
    /// Whether the program before moves the stack pointer itself.
    has_alloca: bool,
    /// Before the pass.
    objects: &'t [Object],
    /// After the pass.
    slots: Option<&'t Slots>,
    /// Before the pass, the stack pointer that each call's frame opens with. After it, what each callee pops.
    openings: FxHashMap<Position, Top>,
    pops: FxHashMap<Position, i64>,
    prologue: Option<RangeInclusive<Position>>,
    tracks: Tracks,
}

impl<'a, 't> Tracker<'a, 't> {
    fn new(pair: Pair<'a>, side: Side, code: &'t Code<'a>) -> Self {
        let stack_pointer = pair.stack_pointer();
        let moves_stack =
            |instruction: &Instruction| instruction.result().and_then(Register::physical) == Some(stack_pointer);
        let blocks =
            code.listing.blocks.iter().map(|block| vec![Tracked::default(); block.instructions.len()]).collect();
        let start = Pointer { base: Base::Entry, offset: 0 };
        Self {
            pair,
            side,
            code,
            entry: State { stack: Top::At(start), ..State::default() },
            stack_pointer: stack_pointer.runs[0].root,
            has_alloca: pair.before.instructions().any(moves_stack),
            objects: &[],
            slots: None,
            openings: FxHashMap::default(),
            pops: FxHashMap::default(),
            prologue: None,
            tracks: Tracks { blocks, body: vec![(stack_pointer.runs[0].root, start)], realignment: None },
        }
    }

    pub fn after(pair: Pair<'a>, code: &'t Code<'a>, slots: &'t Slots, calls: &[CallFrame]) -> Self {
        let pops = calls.iter().filter(|call| call.popped > 0).map(|call| (call.after, call.popped)).collect();
        Self { slots: Some(slots), pops, prologue: prologue(pair), ..Self::new(pair, Side::After, code) }
    }

    /// The program before has no prologue, and takes the stack pointer to be wherever the pass will put it.
    pub fn before(
        pair: Pair<'a>,
        code: &'t Code<'a>,
        objects: &'t [Object],
        calls: &[CallFrame],
        after: &Tracks,
    ) -> Self {
        let openings = calls.iter().map(|call| (call.opening, after.at(call.after).stack.plus(call.pushed))).collect();
        let mut tracker = Self { objects, openings, ..Self::new(pair, Side::Before, code) };
        for &(root, pointer) in &after.body {
            if root == tracker.stack_pointer {
                tracker.entry.stack = Top::At(pointer);
            } else {
                tracker.entry.known.push((Holder::Register(root), Value::Pointer(pointer)));
            }
        }
        tracker.tracks.body.clone_from(&after.body);
        tracker
    }

    pub fn run(mut self) -> Tracks {
        let blocks = &self.code.listing.blocks;
        let mut starts = vec![None; blocks.len()];
        starts[0] = Some(self.entry.clone());
        let mut pending = BTreeSet::from([0]);
        while let Some(block) = pending.pop_first() {
            let mut state: State = starts[block].clone().expect("a block is queued with its state");
            let (mut at_call, first) = (None, state.stack);
            for (index, instruction) in blocks[block].instructions.iter().enumerate() {
                self.tracks.blocks[block][index] = self.step(&mut state, (block, index), instruction);
                if instruction.is(Flag::Call)
                    && self.code.successors(block).iter().any(|&pad| blocks[pad].is_landing_pad)
                {
                    at_call = Some(self.unwound(&state));
                }
            }
            let is_probe = is_probe_loop(self.pair, &blocks[block]);
            if is_probe {
                state.stack =
                    self.past_probes(&state, first, &blocks[block].instructions).map_or(Top::Unknown, Top::At);
                self.tracks.blocks[block].last_mut().expect("a loop has a branch").stack_after = state.stack;
                self.note_body(&state);
            }
            for &next in self.code.successors(block).iter().filter(|&&next| !is_probe || next != block) {
                let mut arriving =
                    at_call.clone().filter(|_| blocks[next].is_landing_pad).unwrap_or_else(|| state.clone());
                if !is_probe_loop(self.pair, &blocks[next]) {
                    arriving.known.retain(|(_, value)| matches!(value, Value::Pointer(_)));
                }
                let met = starts[next].as_ref().map_or(arriving.clone(), |known| self.meet(known, &arriving));
                if starts[next].as_ref() != Some(&met) {
                    starts[next] = Some(met);
                    pending.insert(next);
                }
            }
        }
        self.tracks
    }

    /// Where a probe loop leaves the stack pointer: at the limit that it compares it with, if its steps come to that.
    fn past_probes(&self, state: &State, first: Top, code: &[Instruction]) -> Option<Pointer> {
        let condition = self.pair.subtarget.hooks.condition(code.last()?)?;
        let is_stack =
            |operand: &Operand| operand.register().and_then(|register| self.root(register)) == Some(self.stack_pointer);
        let comparison = code.iter().rev().take(2).find(|comparison| comparison.explicit().iter().any(is_stack))?;
        let mut limits = comparison.explicit().iter().filter(|operand| !is_stack(operand) && !operand.is_def());
        let Value::Pointer(limit) = limits.find_map(|operand| self.value(state, operand))? else { return None };
        let (first, second) = (first.pointer()?, state.stack.pointer()?);
        let (step, rest) = (first.offset - second.offset, second.offset - limit.offset);
        let is_reached = limit.base == second.base && step > 0 && rest >= 0 && rest % step == 0;
        (condition.is_equality && condition.is_inverted && is_reached).then_some(limit)
    }

    /// The unwinder takes a call's arguments off the stack.
    fn unwound(&self, state: &State) -> State {
        let is_dynamic = state.stack.pointer().is_some_and(|pointer| pointer.base == Base::Dynamic);
        let stack = Top::At(if is_dynamic { Pointer::DYNAMIC } else { self.tracks.body[0].1 });
        State { stack, outer: None, known: state.known.clone() }
    }

    fn meet(&self, known: &State, arriving: &State) -> State {
        let is_settled = |pointer: Pointer| pointer.base != Base::Dynamic || pointer.offset == 0;
        let stack = match (known.stack, arriving.stack) {
            (Top::At(left), Top::At(right)) if left == right => known.stack,
            (Top::At(left), Top::At(right)) if self.has_alloca && is_settled(left) && is_settled(right) => {
                Top::At(Pointer::DYNAMIC)
            }
            (Top::At(left), Top::At(right)) if !self.has_alloca => Top::Conflict(left, right),
            (Top::Conflict(..), _) => known.stack,
            (Top::At(_), Top::Conflict(..)) => arriving.stack,
            _ => Top::Unknown,
        };
        let outer = if known.outer == arriving.outer { known.outer } else { Some(Top::Unknown) };
        State {
            stack,
            outer,
            known: known.known.iter().filter(|fact| arriving.known.contains(fact)).copied().collect(),
        }
    }

    fn root(&self, register: &Register) -> Option<u16> {
        let physical = register.physical().filter(|physical| physical.runs.len() == 1)?;
        (physical.runs[0].size == self.pair.subtarget.description.pointer_size).then_some(physical.runs[0].root)
    }

    fn value(&self, state: &State, operand: &Operand) -> Option<Value> {
        let Operand::Register(register) = operand else {
            return Some(Value::Pointer(find_object(self.objects, operand)?.start));
        };
        match self.root(register).filter(|_| !register.is_undef)? {
            _ if self.pair.subtarget.is_zero(register) => Some(Value::Number(0)),
            root if root == self.stack_pointer => state.stack.pointer().map(Value::Pointer),
            root => state.get(Holder::Register(root)),
        }
    }

    fn result(&mut self, state: &State, position: Position, instruction: &'a Instruction<'a>) -> Option<Value> {
        let (hooks, explicit) = (self.pair.subtarget.hooks, instruction.explicit());
        let is_stack = self.root(instruction.result()?)? == self.stack_pointer;
        if hooks.is_predicated(instruction) {
            return None;
        }
        if let Some(number) = hooks.constant(instruction.name, &explicit[1..]) {
            return Some(Value::Number(number as i64));
        }
        if let Some(bits) = hooks.low_bits(instruction) {
            let Value::Number(number) = self.value(state, &explicit[1])? else { return None };
            return Some(Value::Number(number | bits));
        }
        let size = self.pair.pointer_size();
        if let Some(sum) = hooks.sum(instruction) {
            let (mut base, mut total) = (None::<Pointer>, sum.constant);
            for &(operand, factor) in &sum.terms {
                match self.value(state, explicit.get(operand)?)? {
                    Value::Number(number) => total = total.checked_add(number.checked_mul(factor)?)?,
                    Value::Pointer(pointer) if factor == 1 && base.is_none() && sum.width == size => {
                        base = Some(pointer)
                    }
                    Value::Pointer(_) => return None,
                }
            }
            let number = if sum.width == 8 { total } else { (total as i32).into() };
            return Some(base.map_or(Value::Number(number), |base| Value::Pointer(base.plus(total))));
        }
        let is_prologue = self.prologue.as_ref().is_some_and(|prologue| prologue.contains(&position));
        if let Some(alignment) = hooks.alignment_of_mask(instruction).filter(|_| is_stack && is_prologue) {
            let Value::Pointer(Pointer { base: Base::Entry, offset }) = self.value(state, &explicit[1])? else {
                return None;
            };
            self.tracks.realignment = Some((offset, alignment));
            return Some(Value::Pointer(Pointer { base: Base::Aligned, offset }));
        }
        let is_move = matches!(self.pair.subtarget.kind(instruction)?, Kind::Copy | Kind::Move(_));
        let source = match (hooks.is_copy(instruction), hooks.idiom(instruction)) {
            (Some((source, access)), _) | (_, Some(Idiom::Move(source, access))) if access.width == Some(size) => {
                source
            }
            _ => instruction.input(1).filter(|_| is_move)?,
        };
        self.value(state, &Operand::Register(*source))
    }

    /// A size that the prologue puts in the low half of a register, which zeroes the rest.
    fn narrow_number(&self, instruction: &Instruction) -> Option<(Holder, Value)> {
        let hooks = self.pair.subtarget.hooks;
        let run = instruction.result().filter(|_| instruction.frame_code.is_some())?.physical()?.runs[0];
        let number = hooks.constant(instruction.name, &instruction.explicit()[1..])?;
        let is_zeroed = run.size == 4 && hooks.rest_of_register(instruction.name, run.size) == Some(Extension::Zero);
        is_zeroed.then_some((Holder::Register(run.root), Value::Number((number as u32).into())))
    }

    fn addresses(&self, state: &State, instruction: &Instruction) -> SmallVec<[(Address, Pointer); 1]> {
        let resolve = |mut address: Address| {
            // A large offset may be in the index.
            if let Some(index) = address.index.filter(|&index| address.others[..] == [index])
                && let Some(Value::Number(number)) = self.value(state, &instruction.explicit()[index])
            {
                address.offset = address.offset.checked_add(number)?;
                address.others.clear();
            }
            let base = &instruction.explicit()[address.base];
            let is_stack = base.register().and_then(|base| self.root(base)) == Some(self.stack_pointer);
            let Value::Pointer(pointer) =
                self.value(state, base).filter(|_| is_stack || address.writeback.is_none())?
            else {
                return None;
            };
            let pointer = pointer.plus(address.offset);
            Some((address, pointer))
        };
        self.pair.subtarget.hooks.addresses(instruction).into_iter().filter_map(resolve).collect()
    }

    /// Whether no pointer of the program leads to what an instruction accesses.
    fn is_private(&self, instruction: &Instruction) -> bool {
        let Some(slots) = self.slots else {
            return instruction
                .explicit()
                .iter()
                .filter_map(|operand| find_object(self.objects, operand))
                .any(|object| object.is_private);
        };
        let mut objects = slots::accessed_objects(instruction).flatten();
        self.pair.subtarget.hooks.stack_adjustment(instruction) != 0 || objects.any(|object| slots.is_private(object))
    }

    fn step(&mut self, state: &mut State, position: Position, instruction: &'a Instruction<'a>) -> Tracked {
        let (stack, addresses) = (state.stack, self.addresses(state, instruction));
        let result = self.result(state, position, instruction);
        let narrow = self.narrow_number(instruction);
        let pushed = self.pair.subtarget.hooks.stack_adjustment(instruction);
        let writeback = addresses.first().and_then(|(address, _)| address.writeback);
        let restored = self.restored_stack_pointer(state, instruction, &addresses);
        let sets_stack = instruction
            .explicit()
            .iter()
            .filter_map(Operand::register)
            .any(|result| result.is_def && self.root(result) == Some(self.stack_pointer));
        if sets_stack {
            state.outer = None;
        }
        let description = self.pair.subtarget.description;
        state.stack = match (result, writeback) {
            (_, Some(writeback)) => stack.plus(writeback),
            _ if restored.is_some() => restored.map_or(Top::Unknown, Top::At),
            (Some(Value::Pointer(pointer)), _) if sets_stack => Top::At(pointer),
            _ if sets_stack
                && matches!(stack, Top::Conflict(..))
                && instruction
                    .registers()
                    .any(|input| !input.is_def && self.root(input) == Some(self.stack_pointer)) =>
            {
                stack
            }
            _ if sets_stack && self.has_alloca && instruction.frame_code.is_none() => Top::At(Pointer::DYNAMIC),
            _ if sets_stack => Top::Unknown,
            _ if description.opens_call_frame(instruction) => self.openings.get(&position).map_or(stack, |&opening| {
                state.outer = Some(stack);
                opening
            }),
            _ if description.closes_call_frame(instruction) => state.outer.take().unwrap_or(stack),
            _ => stack.plus(self.pops.get(&position).copied().unwrap_or(0) - pushed),
        };
        let result_pointer = if let Some(Value::Pointer(pointer)) = result { Some(pointer) } else { None };
        let tracked = Tracked { stack, stack_after: state.stack, addresses, result: result_pointer };
        let loaded = self.access(state, instruction, &tracked, pushed);
        self.forget_results(state, instruction);
        // Only the stack pointer itself stands for the last `alloca`.
        let value =
            result.or(loaded).filter(|value| !matches!(value, Value::Pointer(Pointer { base: Base::Dynamic, .. })));
        if let Some((root, value)) =
            instruction.result().and_then(|result| self.root(result)).zip(value).filter(|_| !sets_stack)
        {
            state.known.push((Holder::Register(root), value));
        }
        state.known.extend(narrow);
        if self.prologue.as_ref().is_some_and(|prologue| *prologue.end() == position) {
            self.note_body(state);
        }
        tracked
    }

    /// Where the stack pointer is stored or loaded among other registers, as on SystemZ.
    fn slot_of_stack_pointer(&self, access: &Instruction, addresses: &[(Address, Pointer)]) -> Option<Pointer> {
        let (address, pointer) = addresses.first().filter(|(address, _)| address.writeback.is_none())?;
        let is_stack = |&data: &usize| {
            access.explicit()[data].register().and_then(|register| self.root(register)) == Some(self.stack_pointer)
        };
        let index = address.data.iter().position(is_stack)?;
        Some(pointer.plus(index as i64 * i64::from(self.pair.pointer_size())))
    }

    fn restored_stack_pointer(
        &self,
        state: &State,
        load: &Instruction,
        addresses: &[(Address, Pointer)],
    ) -> Option<Pointer> {
        let slot = self.slot_of_stack_pointer(load, addresses).filter(|_| !load.is(Flag::Stores))?;
        let Value::Pointer(pointer) = state.get(Holder::Slot(slot))? else { return None };
        Some(pointer)
    }

    /// Follows a pointer through a private slot. Gives what a reload finds.
    fn access(&self, state: &mut State, instruction: &Instruction, tracked: &Tracked, pushed: i64) -> Option<Value> {
        let address = tracked.addresses.first().filter(|(address, _)| address.others.is_empty());
        let pointer = if pushed != 0 { tracked.top()? } else { address?.1 };
        let size = i64::from(self.pair.pointer_size());
        let width = address
            .and_then(|(address, _)| slots::width(self.pair.subtarget, instruction, address))
            .map_or(size, i64::from);
        let kind = address.and_then(|(address, _)| slots::access_kind(self.pair.subtarget, instruction, address));
        let is_plain = width == size
            && (matches!(kind, Some(Kind::Load(_) | Kind::Store(_))) || (pushed != 0 && address.is_none()));
        if !instruction.is(Flag::Stores) {
            return state.get(Holder::Slot(pointer)).filter(|_| is_plain);
        }
        let stored = if address.is_some_and(|(address, _)| address.base == 0) {
            instruction.explicit().last()
        } else {
            instruction.explicit().first()
        };
        let value =
            stored.and_then(|stored| self.value(state, stored)).filter(|_| is_plain && self.is_private(instruction));
        let is_apart = |slot: Pointer| slot.offset + size <= pointer.offset || pointer.offset + width <= slot.offset;
        state.known.retain(|(holder, _)| !matches!(*holder, Holder::Slot(slot) if !is_apart(slot)));
        let saved =
            self.slot_of_stack_pointer(instruction, &tracked.addresses).filter(|_| instruction.frame_code.is_some());
        if let Some((slot, top)) = saved.zip(tracked.stack.pointer()).filter(|(slot, _)| slot.base == Base::Entry) {
            state.known.push((Holder::Slot(slot), Value::Pointer(top)));
        }
        if let Some(value @ Value::Pointer(Pointer { base: Base::Entry | Base::Aligned, .. })) =
            value.filter(|_| pointer.base != Base::Dynamic)
        {
            state.known.push((Holder::Slot(pointer), value));
        }
        None
    }

    fn forget_results(&self, state: &mut State, instruction: &Instruction) {
        if state.known.is_empty() {
            return;
        }
        let is_input = |result: &Register| instruction.implicit().any(|input| !input.is_def && input.is_same(result));
        for operand in &instruction.operands {
            match operand {
                Operand::Register(result) if result.is_def && !(is_probe_call(instruction) && is_input(result)) => {
                    let roots = || result.physical().into_iter().flat_map(|physical| physical.roots());
                    state.known.retain(|(holder, _)| roots().all(|root| *holder != Holder::Register(root)));
                }
                Operand::Mask(text) => {
                    let (mask, top) =
                        (self.pair.subtarget.mask(text), state.stack.pointer().filter(|top| top.base != Base::Dynamic));
                    state.known.retain(|(holder, _)| match *holder {
                        Holder::Register(root) => mask.possibly[usize::from(root)] >= self.pair.pointer_size(),
                        Holder::Slot(slot) => {
                            self.side == Side::Before || top.is_none_or(|top| top.offset <= slot.offset)
                        }
                    });
                }
                _ => {}
            }
        }
    }

    fn note_body(&mut self, state: &State) {
        let frame_pointer = self.pair.frame_pointer().runs[0].root;
        self.tracks.body.truncate(1);
        if let Some(pointer) = state.stack.pointer() {
            self.tracks.body[0].1 = pointer;
        }
        if let Some(Value::Pointer(pointer)) = state.get(Holder::Register(frame_pointer)) {
            self.tracks.body.push((frame_pointer, pointer));
        }
    }
}

/// Some versions do not mark the instruction that realigns the stack.
fn prologue(pair: Pair) -> Option<RangeInclusive<Position>> {
    let is_marked = |instruction: &Instruction| frame_code(pair, instruction) == Some(FrameCode::Prologue);
    let realigns = |mask: &Instruction| {
        pair.subtarget.hooks.alignment_of_mask(mask).is_some()
            && mask.result().and_then(Register::physical) == Some(pair.stack_pointer())
    };
    let code = pair.after.indexed().filter(|(_, next)| !next.is_meta()).skip_while(|(_, next)| !is_marked(next));
    let mut positions = code.take_while(|(_, next)| is_marked(next) || realigns(next)).map(|(position, _)| position);
    let first = positions.next()?;
    Some(first..=positions.last().unwrap_or(first))
}
