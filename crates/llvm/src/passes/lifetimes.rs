//! Two locals may share a slot only if their lifetimes are apart.
//!
//! As in LLVM, a local is live from its first use after `LIFETIME_START` until `LIFETIME_END`. If a use may come before
//! the start, its address may be anywhere by then, and it is live from the start itself.

use super::pair::Pair;
use super::slots::stack_object;
use crate::mir::{Instruction, MachineFunction, edges};
use crate::table::Flag;
use crate::validate::returns_twice;
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use regscope_core::{Finding, Fragment, phrase, rule};
use rustc_hash::FxHashMap;

/// A block and an index in it.
type Position = (usize, usize);

fn objects<'a>(instruction: &'a Instruction) -> impl Iterator<Item = u32> + 'a {
    instruction.explicit().iter().filter_map(stack_object)
}

fn is_marker(instruction: &Instruction) -> bool {
    instruction.name.starts_with("LIFETIME_")
}

/// For each local that now has another's slot, that one. The pass changes nothing else, so uses pair in order. The
/// equations check each of them.
pub(super) fn merged(pair: Pair) -> FxHashMap<u32, u32> {
    let uses = |listing| MachineFunction::instructions(listing).filter(|user| !is_marker(user)).flat_map(objects);
    let mut slots = FxHashMap::default();
    for (before, after) in uses(pair.before).zip(uses(pair.after)) {
        slots.entry(before).or_insert(after);
    }
    slots
}

/// Each with the position, before the pass, of the instruction that it is about.
pub(super) fn faults(pair: Pair, slots: &FxHashMap<u32, u32>) -> Vec<(Position, Finding)> {
    let groups = slots.iter().map(|(&local, &slot)| (slot, local)).sorted().into_group_map();
    let locals = groups.values().filter(|group| group.len() > 1).flatten().copied().sorted().collect_vec();
    let mut faults = misfits(pair, slots);
    if locals.is_empty() {
        return faults;
    }
    let mut flow = Flow { listing: pair.before, locals: &locals, outlive_jumps: FixedBitSet::new() };
    let (mut marked, mut is_early, mut outlive_jumps) = (flow.none(), flow.none(), flow.none());
    for marker in pair.before.instructions().filter(|marker| marker.name == "LIFETIME_START") {
        marked.extend(flow.mentions(marker));
    }
    flow.run(&flow.none(), &marked, |_, user, started| {
        is_early.extend(flow.mentions(user).filter(|&local| !is_marker(user) && !started.contains(local)));
        if returns_twice(user) {
            outlive_jumps.union_with(started);
        }
    });
    flow.outlive_jumps = outlive_jumps;
    let mut unmarked = marked.clone();
    unmarked.toggle_range(..);
    let mut told = flow.none();
    flow.run(&unmarked, &is_early, |position, user, live| {
        let is_use = |&local: &usize| match user.name {
            "LIFETIME_START" => is_early.contains(local),
            // Ahead of the lifetime, only a store harms the slot's other local.
            _ => !is_marker(user) && (user.is(Flag::Stores) || live.contains(local) || !is_early.contains(local)),
        };
        for local in flow.mentions(user).filter(is_use) {
            let shares = |&other: &usize| other != local && slots[&locals[other]] == slots[&locals[local]];
            if let Some(other) = live.ones().find(shares).filter(|_| !told.put(local)) {
                faults.push((position, overlap(user, locals[local], locals[other])));
            }
        }
    });
    faults
}

fn overlap(user: &Instruction, local: u32, other: u32) -> Finding {
    let name = |index: u32| Fragment::Value(format!("%stack.{index}"));
    let message = phrase![name(local), " now shares a slot with ", name(other), ", which may still be live here"];
    Finding::new(rule::OVERWRITTEN, user.line, message)
}

/// A slot must be as large and as aligned as each local in it.
fn misfits(pair: Pair, slots: &FxHashMap<u32, u32>) -> Vec<(Position, Finding)> {
    let users = pair.before.indexed().filter(|(_, user)| !is_marker(user));
    let uses = users
        .flat_map(|(position, user)| objects(user).map(move |local| (position, user, local)))
        .unique_by(|&(.., local)| local);
    let misfit = |(position, user, local): (Position, &Instruction, u32)| {
        let index = slots.get(&local)?;
        let (object, slot) = (pair.before.stack.get(&local)?, pair.after.stack.get(index)?);
        let message = format!("%stack.{local} does not fit in %stack.{index}, which is smaller or less aligned");
        (slot.size < object.size || slot.alignment < object.alignment)
            .then(|| (position, Finding::new(rule::CONSTRAINT, user.line, message)))
    };
    uses.filter_map(misfit).collect()
}

/// Which of some locals may be live, going forward. They are numbered by their place in `locals`.
struct Flow<'a> {
    listing: &'a MachineFunction<'a>,
    locals: &'a [u32],
    /// Those that may have started ahead of a call that returns twice.
    outlive_jumps: FixedBitSet,
}

impl Flow<'_> {
    fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.locals.len())
    }

    fn mentions<'s>(&'s self, instruction: &'s Instruction) -> impl Iterator<Item = usize> + 's {
        objects(instruction).filter_map(|local| self.locals.binary_search(&local).ok())
    }

    /// Those in `at_start` come to life at their marker, and the others at a use. `visit` gets each instruction with
    /// the locals that may be live ahead of it.
    fn run(
        &self,
        at_entry: &FixedBitSet,
        at_start: &FixedBitSet,
        mut visit: impl FnMut(Position, &Instruction, &FixedBitSet),
    ) {
        let cfg = edges::cfg(self.listing, &edges::block_indexes(self.listing));
        let mut starts = vec![self.none(); self.listing.blocks.len()];
        starts[0].union_with(at_entry);
        // A later call may come back through a `setjmp`, and what had started by then keeps its content.
        let mut at_calls = self.none();
        let mut is_stable = false;
        loop {
            let was_stable = std::mem::replace(&mut is_stable, true);
            for &block in cfg.postorder().iter().rev().filter(|&&block| cfg.is_reachable(block)) {
                let mut live = starts[block.index()].clone();
                for (index, instruction) in self.listing.blocks[block.index()].instructions.iter().enumerate() {
                    if was_stable {
                        visit((block.index(), index), instruction, &live);
                    }
                    for local in self.mentions(instruction) {
                        match instruction.name {
                            "LIFETIME_END" => live.remove(local),
                            "LIFETIME_START" if !at_start.contains(local) => {}
                            "LIFETIME_START" => live.insert(local),
                            _ if at_start.contains(local) => {}
                            _ => live.insert(local),
                        }
                    }
                    if returns_twice(instruction) {
                        live.extend(at_calls.ones().filter(|&local| self.outlive_jumps.contains(local)));
                    } else if instruction.is(Flag::Call) && !live.is_subset(&at_calls) {
                        at_calls.union_with(&live);
                        is_stable = false;
                    }
                }
                for next in cfg.successors(block).filter(|next| !live.is_subset(&starts[next.index()])).collect_vec() {
                    starts[next.index()].union_with(&live);
                    is_stable = false;
                }
            }
            if was_stable {
                return;
            }
        }
    }
}
