//! Frame layout. Both sides' stack addresses become offsets from the stack pointer at the entry: before the pass by
//! the list of objects, and after it by following the stack and frame pointers.

mod calls;
mod pointers;
mod rules;
mod saves;
mod tracking;

pub(super) use pointers::{Base, Pointer, Tracked};
pub(super) use saves::{Saves, frame_code};

use super::pair::{Both, Pair, Understood};
use super::product::Product;
use super::slots::{self, Slots, stack_object};
use super::walk::{Code, Item};
use crate::mir::{FrameObject, Instruction, Operand, Register, object_index};
use crate::table::{Flag, Role};
use crate::target::Subtarget;
use calls::CallFrame;
use itertools::Itertools;
use pointers::Tracks;
use regscope_core::ir::{self, Bytes, FrameLayout, Side, Spaces, StorageKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use tracking::Tracker;

/// A larger frame has offsets that the model has no room for.
const MAX_FRAME: i64 = Bytes::LIMIT as i64 / 4;
/// How many accesses of each block have a say in where a realigned frame lies.
const VOTERS: usize = 16;
const SAVES_ALIGNMENT: i64 = 16;

/// A block and an index in it.
pub(super) type Position = (usize, usize);

/// A stack object that the program before uses.
#[derive(Clone, Debug)]
struct Object {
    index: u32,
    is_fixed: bool,
    is_private: bool,
    start: Pointer,
    size: u32,
    alignment: u32,
    first_use: Position,
}

impl Object {
    fn name(&self) -> String {
        format!("%{}stack.{}", if self.is_fixed { "fixed-" } else { "" }, self.index)
    }

    fn range(&self) -> Range<i64> {
        self.start.offset..self.start.offset + i64::from(self.size)
    }
}

pub(super) struct Frames {
    tracks: Both<Tracks>,
    objects: Vec<Object>,
    calls: Vec<CallFrame>,
    /// The offsets that the program before can reach through a pointer, sorted and apart.
    memory: Vec<Range<i64>>,
    /// The offsets at which the program before strays outside the object that it names. No layout answers for those.
    strays: FxHashSet<i64>,
    /// The offsets that any access may have.
    extent: Range<i64>,
    subtarget: Subtarget,
}

impl Frames {
    pub fn new(pair: Pair, code: &Both<Code>, product: &Product, slots: &Slots) -> Understood<Self> {
        if pair.after.stack.values().any(|object| object.is_scalable && !object.is_dead) {
            return Err("the frame has scalable vectors, whose offsets are not covered".into());
        }
        if pair.subtarget.hooks.is_generic() {
            return Err("a table does not say how its target lays out a frame".into());
        }
        if pair.after.instructions().any(|save| pair.subtarget.hooks.packs_conditions(save)) {
            return Err("the prologue saves a condition register, which is not covered".into());
        }
        let is_profiler =
            |callee: &Operand| callee.text().ends_with("_mcount") || callee.text().ends_with("_mcount_nc");
        if pair.pointer_size() == 4 && pair.before.instructions().flat_map(|call| call.explicit()).any(is_profiler) {
            return Err("the profiler's entry moves the stack pointer, which is not covered".into());
        }
        let calls = calls::call_frames(pair, product);
        let after = Tracker::after(pair, &code.after, slots, &calls).run();
        let objects = objects(pair, code, slots, &after)?;
        let before = Tracker::before(pair, &code.before, &objects, &calls, &after).run();
        let mut frames = Self {
            tracks: Both { before, after },
            objects,
            calls,
            memory: Vec::new(),
            strays: FxHashSet::default(),
            extent: 0..0,
            subtarget: pair.subtarget,
        };
        frames.memory = frames.find_memory(pair, slots);
        frames.strays = frames.find_strays(pair);
        let stacks = frames.tracks.after.all().filter_map(|(_, tracked)| tracked.stack_after.pointer());
        let accessed =
            frames.tracks.after.all().flat_map(|(_, tracked)| &tracked.addresses).map(|&(_, pointer)| pointer);
        let offsets =
            stacks.chain(accessed.filter(|pointer| !frames.is_memory(*pointer))).map(|pointer| pointer.offset);
        let (lowest, highest) =
            offsets.fold((0, 0), |(lowest, highest), offset| (offset.min(lowest), offset.max(highest)));
        if lowest < -MAX_FRAME || highest > MAX_FRAME {
            return Err(format!("the frame is larger than {MAX_FRAME} bytes"));
        }
        // The widest access is a tuple of vectors.
        frames.extent = lowest..highest + 256;
        Ok(frames)
    }

    fn find_memory(&self, pair: Pair, slots: &Slots) -> Vec<Range<i64>> {
        let mut ranges = self.objects.iter().filter(|object| !object.is_private).map(Object::range).collect_vec();
        for ((block, index), tracked) in self.tracks.before.all() {
            let instruction = &pair.before.blocks[block].instructions[index];
            if instruction.explicit().iter().filter_map(stack_object).any(|object| slots.is_private(object)) {
                continue;
            }
            let direct = tracked.addresses.iter().filter(|(address, _)| address.others.is_empty());
            let accesses =
                direct.map(|(address, pointer)| (*pointer, slots::width(pair.subtarget, instruction, address)));
            let pushed = tracked
                .top()
                .filter(|_| pair.subtarget.hooks.stack_adjustment(instruction) != 0)
                .map(|top| (top, None));
            for (pointer, width) in
                accesses.chain(pushed).filter(|(pointer, _)| pointer.base != Base::Dynamic && tracked.result.is_none())
            {
                ranges.push(pointer.offset..pointer.offset.saturating_add(width.unwrap_or(1).into()));
            }
        }
        ranges.sort_by_key(|range| range.start);
        let join = |left: Range<i64>, right: Range<i64>| {
            if right.start <= left.end { Ok(left.start..left.end.max(right.end)) } else { Err((left, right)) }
        };
        ranges.into_iter().coalesce(join).collect()
    }

    fn find_strays(&self, pair: Pair) -> FxHashSet<i64> {
        let stray = |((block, index), tracked): (Position, &Tracked)| {
            let (address, pointer) = tracked.addresses.first()?;
            let object =
                find_object(&self.objects, &pair.before.blocks[block].instructions[index].explicit()[address.base])?;
            let is_outside = if object.is_fixed {
                pointer.offset < object.start.offset
            } else {
                !object.range().contains(&pointer.offset)
            };
            is_outside.then_some(pointer.offset)
        };
        self.tracks.before.all().filter_map(stray).collect()
    }

    /// An access that only ends outside its object, gets there through a pointer, or lands in a private one. Other
    /// strays are set aside.
    pub fn overrun<'a>(&self, pair: Pair<'a>) -> Option<&'a Instruction<'a>> {
        let is_frame_register = |base: &Operand| {
            let root = base.register().and_then(Register::physical).map(|register| register.runs[0].root);
            self.tracks.after.body.iter().any(|&(own, _)| Some(own) == root)
        };
        self.tracks.before.all().find_map(|((block, index), tracked)| {
            let access = &pair.before.blocks[block].instructions[index];
            let (address, pointer) = tracked.addresses.first().filter(|(address, _)| address.others.is_empty())?;
            let (base, width) = (&access.explicit()[address.base], slots::width(pair.subtarget, access, address)?);
            let holds = |object: &Object| {
                let is_inside =
                    object.start.offset <= pointer.offset && pointer.offset + i64::from(width) <= object.range().end;
                is_inside || (object.is_fixed && object.start.offset <= pointer.offset)
            };
            let is_hit = |slot: &Object| {
                slot.is_private
                    && slot.start.offset < pointer.offset + i64::from(width)
                    && pointer.offset < slot.range().end
            };
            let is_fine = match find_object(&self.objects, base) {
                Some(object) => holds(object) || (self.is_stray(*pointer) && !self.objects.iter().any(is_hit)),
                None => {
                    is_frame_register(base)
                        || pointer.base == Base::Dynamic
                        || self.objects.iter().any(|object| !object.is_private && holds(object))
                }
            };
            ((access.is(Flag::Loads) || access.is(Flag::Stores)) && !is_fine).then_some(access)
        })
    }

    pub fn is_stray(&self, pointer: Pointer) -> bool {
        self.strays.contains(&pointer.offset)
    }

    pub fn at(&self, side: Side, item: Item) -> &Tracked {
        self.tracks[side].at((item.block, item.index))
    }

    pub fn is_memory(&self, pointer: Pointer) -> bool {
        let next = self.memory.partition_point(|range| range.end <= pointer.offset);
        pointer.base == Base::Dynamic || self.memory.get(next).is_some_and(|range| range.contains(&pointer.offset))
    }

    /// The space of the stack after the pass.
    pub fn add_stack(&self, spaces: &mut Spaces) -> Bytes {
        let size = (self.extent.end - self.extent.start) as u32;
        Bytes::new(spaces.add_location("stack", StorageKind::Frame, size), 0, size)
    }

    /// `None` for bytes that no spill or save can be in.
    pub fn bytes(&self, stack: Bytes, pointer: Pointer, width: u32) -> Option<Bytes> {
        let is_inside =
            self.extent.start <= pointer.offset && pointer.offset.saturating_add(width.into()) <= self.extent.end;
        (is_inside && pointer.base != Base::Dynamic).then(|| self.slice(stack, pointer.offset, width))
    }

    /// Those of an access that a spill or a save can be in.
    pub fn reached(&self, stack: Bytes, pointer: Pointer, width: u32) -> Option<Bytes> {
        let start = pointer.offset.max(self.extent.start);
        let end = pointer.offset.saturating_add(width.into()).min(self.extent.end);
        (start < end && pointer.base != Base::Dynamic).then(|| self.slice(stack, start, (end - start) as u32))
    }

    fn slice(&self, stack: Bytes, offset: i64, width: u32) -> Bytes {
        stack.slice(self.subtarget.in_byte_order(stack.len, (offset - self.extent.start) as u32, width), width)
    }

    /// What a call may overwrite: its arguments, and all that is below them.
    pub fn destroyed_by(&self, stack: Bytes, call: Item) -> Option<Bytes> {
        let top = self.at(Side::After, call).stack.pointer().filter(|top| top.base != Base::Dynamic)?;
        let position = self.calls.binary_search_by_key(&(call.block, call.index), |frame| frame.after);
        let end = (top.offset + position.map_or(0, |index| self.calls[index].size)).min(self.extent.end);
        (end > self.extent.start).then(|| self.slice(stack, self.extent.start, (end - self.extent.start) as u32))
    }

    /// The registers that the program before takes to hold what the prologue puts in them.
    pub fn pointers_in_body(&self) -> &[(u16, Pointer)] {
        &self.tracks.after.body
    }

    /// A picture of the frame counts its bytes upward, which the model of a big-endian stack does not.
    pub fn layout(&self, pair: Pair, stack: Bytes) -> Option<FrameLayout> {
        let object = |object: &Object| ir::FrameObject {
            name: object.name().into(),
            offset: object.start.offset,
            size: object.size,
        };
        (!pair.subtarget.description.is_big_endian).then(|| FrameLayout {
            space: stack.space,
            origin: -self.extent.start as u32,
            stack_pointer: format!("${}", pair.subtarget.description.stack_pointer).into(),
            objects: self.objects.iter().map(object).collect(),
        })
    }
}

/// The object that an operand names: whether it is fixed, and its index.
fn object_of(operand: &Operand) -> Option<(bool, u32)> {
    let fixed = object_index(operand.plain()?, "%fixed-stack.").map(|index| (true, index));
    fixed.or_else(|| Some((false, stack_object(operand)?)))
}

fn find_object<'o>(objects: &'o [Object], operand: &Operand) -> Option<&'o Object> {
    let found = objects.binary_search_by_key(&object_of(operand)?, |object| (object.is_fixed, object.index));
    Some(&objects[found.ok()?])
}

/// A log counts from the stack pointer at the entry, and a MIR file from above the return address.
fn listed_offset(pair: Pair, object: &FrameObject) -> i64 {
    let description = pair.subtarget.description;
    let is_pushed = description.link_register.is_none() && !pair.after.is_log;
    let origin = if is_pushed { description.pointer_size } else { description.save_area };
    object.offset.clamp(-MAX_FRAME * 4, MAX_FRAME * 4) + i64::from(origin)
}

/// Sorted by whether they are fixed, and then by index.
fn objects(pair: Pair, code: &Both<Code>, slots: &Slots, after: &Tracks) -> Understood<Vec<Object>> {
    let shift = after.realignment.map(|_| shift_of_realigned(pair, code, after));
    let is_save = |&((block, index), _): &(Position, &Tracked)| {
        let store = &pair.after.blocks[block].instructions[index];
        store.is(Flag::Stores)
            && frame_code(pair, store).is_some()
            && slots::accessed_objects(store).any(|slot| slot.is_some())
    };
    let saves =
        after.all().filter(is_save).filter_map(|(_, tracked)| tracked.addresses.first().map(|&(_, pointer)| pointer));
    let lowest_save =
        saves.filter(|pointer| pointer.base == Base::Entry).map(|pointer| pointer.offset).min().unwrap_or(0);
    let is_body = |(block, index): Position| frame_code(pair, &pair.after.blocks[block].instructions[index]).is_none();
    // A small object may lie in the padding among the saved registers, or in that just below them.
    let lies_with_saves = |offset: i64| {
        let body = after.all().filter(|&(position, _)| is_body(position));
        let mut uses =
            body.filter_map(|(_, tracked)| tracked.addresses.first().map(|&(_, pointer)| pointer).or(tracked.result));
        offset >= lowest_save
            || (offset > lowest_save - SAVES_ALIGNMENT && uses.contains(&Pointer { base: Base::Entry, offset }))
    };
    let uses = pair
        .before
        .indexed()
        .flat_map(|(position, user)| user.explicit().iter().filter_map(object_of).map(move |key| (key, position)));
    let mut objects = Vec::new();
    for ((is_fixed, index), first_use) in uses.unique_by(|&(key, _)| key).sorted() {
        // The pass adds fixed objects, which renumbers them, and moves none.
        let listed = if is_fixed { pair.before.fixed_stack.get(&index) } else { pair.after.stack.get(&index) };
        let listed = listed.filter(|object| !object.is_dead).ok_or("a stack object that is in use is not listed")?;
        let start = match shift.filter(|_| !is_fixed && !lies_with_saves(listed_offset(pair, listed))) {
            Some(shift) => Pointer { base: Base::Aligned, offset: listed_offset(pair, listed) + shift },
            None => Pointer { base: Base::Entry, offset: listed_offset(pair, listed) },
        };
        let size = if is_fixed {
            listed.size
        } else {
            pair.before.stack.get(&index).map_or(listed.size, |object| object.size)
        };
        let (is_private, alignment) = (!is_fixed && slots.is_private(index), listed.alignment.unwrap_or(1).max(1));
        objects.push(Object { index, is_fixed, is_private, start, size, alignment, first_use });
    }
    Ok(objects)
}

/// Runs of blocks that have the same code before and after. A loop that probes the stack renumbers the blocks below it.
fn matching_blocks(pair: Pair, code: &Both<Code>) -> Vec<(Range<usize>, Range<usize>)> {
    let (old, new) = (&pair.before.blocks, &pair.after.blocks);
    if old.len() != new.len() {
        return vec![(0..old.len(), 0..new.len())];
    }
    let partners = old.iter().enumerate().filter_map(|(old, block)| Some((old, *code.after.indexes.get(block.name)?)));
    partners.map(|(old, new)| (old..old + 1, new..new + 1)).collect()
}

/// The dump does not say where a realigned frame's objects start. Any place is right if every access agrees on it and
/// the rules of layout hold, so the place is taken that most accesses suggest.
fn shift_of_realigned(pair: Pair, code: &Both<Code>, after: &Tracks) -> i64 {
    let hooks = pair.subtarget.hooks;
    // Some targets do not mark that as part of the prologue.
    let written = pair.before.instructions().filter_map(|writer| Some(writer.result()?.physical()?.runs[0].root));
    let written: FxHashSet<_> = written.collect();
    let sets_base_pointer = |setter: &Instruction| {
        let result = setter.result().and_then(Register::physical);
        result.is_some_and(|result| result.role == Role::CalleeSaved && !written.contains(&result.runs[0].root))
    };
    let mut votes = FxHashMap::<i64, u32>::default();
    for (old_blocks, new_blocks) in matching_blocks(pair, code) {
        let old = pair.before.blocks[old_blocks].iter().flat_map(|block| &block.instructions).filter_map(|user| {
            let object = pair.after.stack.get(&user.explicit().iter().find_map(stack_object)?)?;
            let offset = hooks
                .addresses(user)
                .first()
                .map(|address| address.offset)
                .or_else(|| Some(hooks.sum(user)?.constant))?;
            Some((
                user.memory_operands().next().and_then(|memory| memory.pointer()),
                listed_offset(pair, object).wrapping_add(offset),
            ))
        });
        let positions = new_blocks
            .flat_map(|block| (0..pair.after.blocks[block].instructions.len()).map(move |index| (block, index)));
        let new = positions.filter_map(|(block, index)| {
            let (user, tracked) = (&pair.after.blocks[block].instructions[index], after.at((block, index)));
            let pointer = tracked.addresses.first().map(|&(_, pointer)| pointer).or(tracked.result)?;
            let is_use = pointer.base == Base::Aligned
                && user.frame_code.is_none()
                && tracked.stack == tracked.stack_after
                && !sets_base_pointer(user);
            is_use.then(|| (user.memory_operands().next().and_then(|memory| memory.pointer()), pointer.offset))
        });
        for ((rank, old), (other_rank, new)) in
            old.take(VOTERS).enumerate().cartesian_product(new.take(4 * VOTERS).enumerate().collect_vec())
        {
            if old.0 == new.0 {
                let weight = if old.0.is_some() { 4 } else { 1 } + u32::from(rank == other_rank);
                *votes.entry(new.1.wrapping_sub(old.1).clamp(-MAX_FRAME, MAX_FRAME)).or_default() += weight;
            }
        }
    }
    votes.into_iter().max_by_key(|&(shift, votes)| (votes, -shift.abs(), shift)).map_or(0, |(shift, _)| shift)
}
