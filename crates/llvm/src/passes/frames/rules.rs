//! What a frame must obey besides the equations: where the stack pointer is, and where the objects lie.

use super::pointers::Top;
use super::{Base, Frames, Object, Pointer, Position, Tracked, listed_offset, object_of};
use crate::mir::{FrameObject, Instruction, Operand, Register};
use crate::passes::classify::{is_probe_call, is_probe_loop};
use crate::passes::pair::Pair;
use crate::passes::product::{End, Product};
use crate::passes::slots;
use crate::table::Flag;
use crate::target::Address;
use itertools::Itertools;
use regscope_core::ir::Side;
use regscope_core::{Finding, rule};

/// A finding, with the instruction that it is about.
pub(in crate::passes) type Placed = (Side, Position, Finding);

struct Checker<'a, 'f> {
    pair: Pair<'a>,
    frames: &'f Frames,
    findings: Vec<Placed>,
}

impl Frames {
    pub fn findings(&self, pair: Pair, product: &Product) -> Vec<Placed> {
        let mut checker = Checker { pair, frames: self, findings: Vec::new() };
        checker.unknown_uses();
        if checker.findings.is_empty() {
            checker.exits(product);
            checker.layout();
            checker.calls();
            checker.accesses();
            checker.encodings();
        }
        checker.findings
    }
}

impl Checker<'_, '_> {
    fn instruction(&self, side: Side, (block, index): Position) -> &Instruction<'_> {
        &self.pair.listing(side).blocks[block].instructions[index]
    }

    fn fault(&mut self, side: Side, position: Position, message: String) {
        let finding = Finding::new(rule::FRAME, self.instruction(side, position).line, message);
        self.findings.push((side, position, finding));
    }

    fn doubt(&mut self, side: Side, position: Position, reason: &str) {
        let Instruction { line, name, .. } = *self.instruction(side, position);
        let finding = Finding::not_understood(line, name, reason);
        self.findings.push((side, position, finding));
    }

    fn stack_pointer(&self) -> String {
        format!("${}", self.pair.subtarget.description.stack_pointer)
    }

    /// Without assertions, LLVM cuts an offset that is too large down to its low bits.
    fn encodings(&mut self) {
        let (frames, hooks) = (self.frames, self.pair.subtarget.hooks);
        for (position, tracked) in frames.tracks.after.all() {
            let instruction = &self.pair.after.blocks[position.0].instructions[position.1];
            let is_sum =
                tracked.addresses.is_empty() && (tracked.result.is_some() || tracked.stack != tracked.stack_after);
            let operands = tracked.addresses.iter().filter_map(|(address, _)| address.displacement);
            let immediates =
                operands.chain(is_sum.then_some(2)).filter_map(|index| instruction.explicit().get(index)?.immediate());
            for immediate in immediates {
                if let Some(field) = hooks.offset_field(instruction).filter(|field| !field.holds(immediate)) {
                    let steps = if field.step > 1 { format!(", in steps of {}", field.step) } else { String::new() };
                    let message = format!(
                        "{} cannot encode the offset {immediate}: it takes {} to {}{steps}",
                        instruction.name, field.least, field.most
                    );
                    self.fault(Side::After, position, message);
                }
            }
        }
    }

    /// Where the stack is used in a way that was not followed.
    fn unknown_uses(&mut self) {
        let (frames, hooks, stack_pointer) = (self.frames, self.pair.subtarget.hooks, self.pair.stack_pointer());
        for (position, tracked) in frames.tracks.before.all().filter(|(_, tracked)| tracked.stack != Top::Unreached) {
            let named = self.instruction(Side::Before, position).explicit().iter().filter_map(object_of).count();
            if named > tracked.addresses.len()
                && tracked.result.is_none()
                && !self.instruction(Side::Before, position).is_meta()
            {
                return self.doubt(Side::Before, position, "it uses a stack object in a way that is not covered");
            }
        }
        for (position, tracked) in frames.tracks.after.all().filter(|(_, tracked)| tracked.stack != Top::Unreached) {
            let instruction = self.instruction(Side::After, position);
            let is_frame_code =
                instruction.frame_code.is_some() && !instruction.is_meta() && !hooks.is_frame_marker(instruction.name);
            let is_followed = !tracked.addresses.is_empty() || hooks.stack_adjustment(instruction) != 0;
            let moves_stack =
                instruction.implicit().any(|result| result.is_def && result.physical() == Some(stack_pointer));
            let is_adrift = tracked.stack.pointer().is_some_and(|top| top.base == Base::Dynamic && top.offset != 0);
            if tracked.stack_after == Top::Unknown
                || (is_adrift
                    && tracked.result.is_none()
                    && tracked.stack_after == Top::At(Pointer { base: Base::Dynamic, offset: 0 }))
            {
                return self.doubt(Side::After, position, "the stack pointer cannot be followed here");
            }
            let is_narrow = |register: &Register| {
                register.physical().is_some_and(|own| own.overlaps(stack_pointer) && own != stack_pointer)
            };
            if instruction.explicit().iter().filter_map(Operand::register).any(is_narrow) {
                return self.doubt(Side::After, position, "32-bit pointers are not covered");
            }
            let is_pure = instruction.opcode.is_none_or(|opcode| opcode.is_pure()) || hooks.is_pure(instruction);
            let has_effect = !is_pure || moves_stack;
            let is_probe = is_probe_call(instruction)
                || (instruction.is(Flag::Branch) && is_probe_loop(self.pair, &self.pair.after.blocks[position.0]));
            let is_dynamic = tracked.top().is_some_and(|top| top.base == Base::Dynamic);
            if is_frame_code
                && is_followed
                && is_dynamic
                && instruction.is(Flag::Loads)
                && !self.only_forgets_to_restore()
            {
                return self.doubt(Side::After, position, "the stack pointer cannot be followed here");
            }
            if is_frame_code && !is_followed && !is_probe && has_effect && tracked.stack.pointer().is_some() {
                return self.doubt(Side::After, position, "this kind of prologue or epilogue is not covered");
            }
        }
    }

    /// Whether a stack pointer that an `alloca` has moved is the pass's fault: there is a frame pointer to restore it
    /// from, and no attempt at that was lost on us.
    fn only_forgets_to_restore(&self) -> bool {
        let frame_pointer = self.pair.frame_pointer();
        let is_lost = |(position, tracked): (Position, &Tracked)| {
            let instruction = self.instruction(Side::After, position);
            let restores = instruction.result().and_then(Register::physical) == Some(self.pair.stack_pointer())
                && instruction.registers().any(|input| !input.is_def && input.physical() == Some(frame_pointer));
            restores && tracked.result.is_none() && !instruction.is(Flag::Stores)
        };
        self.frames.tracks.after.body.len() > 1 && !self.frames.tracks.after.all().any(is_lost)
    }

    fn conflict(&mut self, position: Position, left: Pointer, right: Pointer) {
        let message = format!(
            "paths meet with {} at {left} and at {right}, where sp is its value at the entry",
            self.stack_pointer()
        );
        self.fault(Side::After, position, message);
    }

    fn exits(&mut self, product: &Product) {
        for stretch in &product.stretches {
            let End::Anchors(exit) = stretch.end else { continue };
            if !exit.after.instruction.is(Flag::Return) {
                continue;
            }
            let position = (exit.after.block, exit.after.index);
            let expected = self.pair.subtarget.hooks.stack_at_exit(
                exit.before.instruction,
                exit.after.instruction.name,
                self.pair.before,
            );
            let name = self.stack_pointer();
            match self.frames.tracks.after.at(position).stack {
                Top::At(Pointer { base: Base::Entry, offset }) => {
                    match offset - expected.clamp(i32::MIN.into(), i32::MAX.into()) {
                        0 => {}
                        extra if extra > 0 && self.may_pop_arguments(extra) => {
                            self.doubt(
                                Side::After,
                                position,
                                "the function may pop its own arguments, which the dump does not show",
                            );
                        }
                        extra @ 1.. => self.fault(
                            Side::After,
                            position,
                            format!("this path adds {extra} to {name} that it never subtracted"),
                        ),
                        extra => self.fault(
                            Side::After,
                            position,
                            format!("this path subtracts {} from {name} that it never adds back", -extra),
                        ),
                    }
                }
                Top::At(Pointer { base: Base::Dynamic, .. }) if !self.only_forgets_to_restore() => {
                    self.doubt(Side::After, position, "the stack pointer cannot be followed here");
                }
                Top::At(_) => self.fault(
                    Side::After,
                    position,
                    format!("this path does not restore {name} from the frame pointer"),
                ),
                Top::Conflict(left, right) => self.conflict(position, left, right),
                Top::Unknown | Top::Unreached => {}
            }
        }
    }

    /// Where a return has no operand for that, the epilogue of such a convention does it.
    fn may_pop_arguments(&self, extra: i64) -> bool {
        let ends = self.pair.before.fixed_stack.values().map(|object| object.offset.saturating_add(object.size.into()));
        const MOST_PADDING: i64 = 16;
        self.pair.subtarget.description.link_register.is_some()
            && ends.max().is_some_and(|end| extra - MOST_PADDING < end)
    }

    /// The equations keep private objects apart, for as long as they are live. Every other is live throughout.
    fn layout(&mut self) {
        let frames = self.frames;
        let objects = frames
            .objects
            .iter()
            .filter(|object| object.size > 0)
            .sorted_by_key(|object| object.start.offset)
            .collect_vec();
        for (index, lower) in objects.iter().enumerate() {
            let mut overlapping =
                objects[index + 1..].iter().take_while(|upper| upper.start.offset < lower.range().end);
            let is_wrong =
                |upper: &&&Object| !(lower.is_fixed && upper.is_fixed || lower.is_private && upper.is_private);
            if let Some(upper) = overlapping.find(is_wrong) {
                let message =
                    format!("{} at {} overlaps {} at {}", upper.name(), upper.start, lower.name(), lower.start);
                self.fault(Side::Before, upper.first_use, message);
            }
            if !lower.is_fixed {
                self.alignment(lower);
            }
        }
    }

    fn stack_alignment(&self) -> i64 {
        let usual = self.pair.subtarget.description.stack_alignment;
        // Some 32-bit systems align it to a word only. The first argument on the stack then shows that.
        let is_first = |object: &&FrameObject| listed_offset(self.pair, object) == self.pushed_by_call();
        let first = self.pair.before.fixed_stack.values().find(is_first).filter(|_| self.pair.pointer_size() == 4);
        if first.is_some_and(|first| first.alignment == Some(4)) { 4 } else { usual.into() }
    }

    fn pushed_by_call(&self) -> i64 {
        let description = self.pair.subtarget.description;
        if description.link_register.is_none() { description.pointer_size.into() } else { 0 }
    }

    /// How far a pointer is past a multiple of `alignment`. `None` if the stack itself is not aligned to that.
    fn misalignment(&self, pointer: Pointer, alignment: i64) -> Option<i64> {
        let (origin, known) = match pointer.base {
            Base::Entry => (self.pushed_by_call(), self.stack_alignment()),
            Base::Aligned => self.frames.tracks.after.realignment?,
            Base::Dynamic => (0, self.stack_alignment()),
        };
        (alignment <= known).then(|| (pointer.offset - origin).rem_euclid(alignment))
    }

    fn alignment(&mut self, object: &Object) {
        match self.misalignment(object.start, object.alignment.into()) {
            Some(0) => {}
            None if object.start.base == Base::Entry => {
                self.doubt(
                    Side::Before,
                    object.first_use,
                    "its object needs more alignment than the stack is known to have",
                );
            }
            _ => self.fault(
                Side::Before,
                object.first_use,
                format!("{} at {} is not aligned to {}", object.name(), object.start, object.alignment),
            ),
        }
    }

    fn calls(&mut self) {
        let frames = self.frames;
        let lowest = frames
            .objects
            .iter()
            .filter(|object| object.size > 0 && !object.is_private)
            .min_by_key(|object| object.start.offset);
        // In a realigned frame the locals do not show it, and 32-bit systems differ.
        let do_locals_show = frames.tracks.after.realignment.is_none() || self.pair.pointer_size() == 8;
        let is_stack_aligned = self
            .pair
            .after
            .stack
            .values()
            .filter(|_| do_locals_show)
            .chain(self.pair.after.fixed_stack.values())
            .any(|object| object.alignment >= Some(self.pair.subtarget.description.stack_alignment));
        for call in &frames.calls {
            let top = match frames.tracks.after.at(call.after).stack {
                Top::At(top) => top,
                Top::Conflict(left, right) => return self.conflict(call.after, left, right),
                Top::Unknown | Top::Unreached => continue,
            };
            let name = self.stack_pointer();
            // SystemZ's `alloca` gives an address above the area that its calls share.
            let is_shared = self.pair.subtarget.description.save_area > 0;
            if top.base == Base::Dynamic && top.offset + call.size > 0 && !is_shared {
                return self.fault(
                    Side::After,
                    call.after,
                    "this call's arguments overlap what was allocated last".into(),
                );
            }
            if let Some(object) =
                lowest.filter(|object| top.base != Base::Dynamic && object.start.offset < top.offset + call.size)
            {
                let message =
                    format!("this call may overwrite {} at {}, as {name} is at {top}", object.name(), object.start);
                return self.fault(Side::After, call.after, message);
            }
            match self.misalignment(top, self.stack_alignment()) {
                Some(1..) if is_stack_aligned => {
                    return self.fault(
                        Side::After,
                        call.after,
                        format!("{name} is at {top}, which is not aligned to {}", self.stack_alignment()),
                    );
                }
                Some(1..) => {
                    return self.doubt(
                        Side::After,
                        call.after,
                        "the stack is not aligned here, which only a flag of the compiler or another system allows",
                    );
                }
                _ => {}
            }
        }
    }

    /// Where an access starts, and its width. ARM pushes undefined registers ahead of the others, to make room.
    fn without_padding(&self, access: &Instruction, address: &Address, pointer: Pointer) -> (Pointer, Option<u32>) {
        let width = slots::width(self.pair.subtarget, access, address);
        let is_undefined = |&&data: &&usize| access.input(data).is_some_and(|register| register.is_undef);
        let (padding, count) = (address.data.iter().take_while(is_undefined).count() as u32, address.data.len() as u32);
        match width {
            Some(width) if padding < count => {
                let skipped = width / count * padding;
                (pointer.plus(skipped.into()), Some(width - skipped))
            }
            _ => (pointer, width),
        }
    }

    fn accesses(&mut self) {
        let frames = self.frames;
        let description = self.pair.subtarget.description;
        for (position, tracked) in frames.tracks.after.all() {
            let instruction = self.instruction(Side::After, position);
            let is_access = instruction.is(Flag::Loads) || instruction.is(Flag::Stores) || instruction.is_inline_asm();
            // PowerPC saves registers ahead of making its frame.
            let is_before_calls = instruction.frame_code.is_some() && description.saves_in_red_zone;
            let red_zone = if frames.calls.is_empty() || is_before_calls { description.red_zone.into() } else { 0 };
            let is_frame_store = instruction.frame_code.is_some() && instruction.is(Flag::Stores);
            let is_save = is_frame_store && stores_a_register(instruction);
            let is_probe = is_frame_store && !is_save;
            let pushed = tracked
                .top()
                .filter(|_| self.pair.subtarget.hooks.stack_adjustment(instruction) > 0)
                .map(|top| (top, Some(self.pair.pointer_size())));
            let direct = tracked.addresses.iter().filter(|(address, _)| is_access && address.others.is_empty());
            let accesses = direct
                .map(|(address, pointer)| self.without_padding(instruction, address, *pointer))
                .chain(pushed)
                .collect_vec();
            for (pointer, width) in
                accesses.into_iter().filter(|&(pointer, _)| pointer.base != Base::Dynamic && !frames.is_stray(pointer))
            {
                let range = pointer.offset..pointer.offset + i64::from(width.unwrap_or(1));
                let touches = |object: &&Object| object.start.offset < range.end && range.start < object.range().end;
                let name = self.stack_pointer();
                if let Some(top) = tracked.top().filter(|top| {
                    top.base != Base::Dynamic && width.is_some() && pointer.offset < top.offset - red_zone
                }) {
                    self.fault(
                        Side::After,
                        position,
                        format!("it accesses {pointer}, which is below the stack: {name} is at {top}"),
                    );
                } else if is_save
                    && let Some(object) =
                        frames.objects.iter().filter(|object| !object.is_private && !object.is_fixed).find(touches)
                {
                    self.fault(
                        Side::After,
                        position,
                        format!("the prologue saves a register at {pointer}, inside {}", object.name()),
                    );
                } else if pointer.base == Base::Entry
                    && !is_probe
                    && frames.tracks.after.realignment.is_some()
                    && let Some(object) = frames
                        .objects
                        .iter()
                        .filter(|object| object.start.base == Base::Aligned)
                        .find(|object| range.start < object.range().end)
                {
                    self.fault(
                        Side::After,
                        position,
                        format!("it accesses {pointer}, where realigning the stack may put {}", object.name()),
                    );
                }
            }
        }
    }
}

/// A push of an undefined register only makes room, and a probe stores a constant.
fn stores_a_register(store: &Instruction) -> bool {
    let mut registers = store.explicit().iter().filter_map(Operand::register);
    registers.any(|register| {
        !register.is_undef
            && !register.is_def
            && register.physical().is_some_and(|physical| physical.role != crate::table::Role::Reserved)
    })
}
