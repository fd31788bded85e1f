//! Operands as bytes. A physical register that the listing before allocation names is a value too, a precoloured one.

use super::align::Step;
use super::unpaired::Cell;
use crate::mir::{Reg, Register, VirtReg};
use crate::place::{self, Place};
use crate::table::Run;
use crate::target::{FunctionInfo, Subtarget};
use compact_str::format_compact;
use cranelift_entity::SecondaryMap;
use regscope_core::ir::{Bytes, Equation, Side, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The widest register of any target.
const MAX_REGISTER: u32 = 64;

#[derive(Clone, Copy, Default)]
struct Root {
    /// How many of its bytes the function names.
    extent: u32,
    is_named_before: bool,
    /// Whether the two listings use it differently. If not, it holds the same in both, and needs no equations.
    matters: bool,
    value: Option<SpaceId>,
    location: Option<SpaceId>,
}

pub(super) struct Storage<'a> {
    subtarget: Subtarget,
    info: FunctionInfo<'a>,
    pub spaces: Spaces,
    /// By register.
    roots: Vec<Root>,
    /// Those that matter.
    used_roots: Vec<u16>,
    virtuals: SecondaryMap<VirtReg, Option<SpaceId>>,
    /// Those that are still virtual after an early round of allocation.
    unallocated: SecondaryMap<VirtReg, Option<SpaceId>>,
    /// By whether they are values, and by their index.
    slots: FxHashMap<(bool, u32), SpaceId>,
    /// Spaces that no listing names, by what they are called.
    spares: SmallVec<[(&'static str, SpaceId); 2]>,
}

impl<'a> Storage<'a> {
    pub fn new(subtarget: Subtarget, info: FunctionInfo<'a>, steps: &[Vec<Step>]) -> Self {
        let mut storage = Self {
            subtarget,
            info,
            spaces: Spaces::default(),
            roots: vec![Root::default(); subtarget.table.registers.len()],
            used_roots: Vec::new(),
            virtuals: SecondaryMap::with_capacity(info.before.virtuals.count()),
            unallocated: SecondaryMap::new(),
            slots: FxHashMap::default(),
            spares: SmallVec::new(),
        };
        for step in steps.iter().flatten() {
            storage.survey(step);
        }
        storage.complete_tuples(steps);
        storage.used_roots.sort_unstable();
        for index in 0..storage.used_roots.len() {
            let id = usize::from(storage.used_roots[index]);
            if storage.roots[id].is_named_before {
                storage.roots[id].value = Some(storage.add_root(id, Side::Before));
            }
            storage.roots[id].location = Some(storage.add_root(id, Side::After));
        }
        storage
    }

    fn survey(&mut self, step: &Step) {
        let (Some(matched), Some(before), Some(after)) = (&step.matched, step.before, step.after) else {
            for (side, item) in [(Side::Before, step.before), (Side::After, step.after)] {
                for register in item.into_iter().flat_map(|item| item.instruction.registers()) {
                    let is_implicit_input = register.is_implicit && !register.is_def;
                    let is_environment =
                        is_implicit_input && self.subtarget.description.environment.contains(&register.name);
                    self.note(side, register, !is_environment);
                }
            }
            return;
        };
        for partner in matched.partners.iter().chain(matched.exchanged.iter().flat_map(|other| &other.partners)) {
            let differs = !partner.is_same();
            self.note(Side::Before, partner.before, differs);
            match partner.after {
                Cell::Register(register) => self.note(Side::After, register, differs),
                Cell::Unchanging(address) => {
                    for register in address.iter().filter_map(|operand| operand.register()) {
                        self.note(Side::After, register, true);
                    }
                }
                Cell::Slot(_) => {}
            }
        }
        let (before, after) = (before.instruction, after.instruction);
        for register in before.implicit() {
            self.note(Side::Before, register, false);
        }
        let has_virtual = before.implicit().any(Register::is_virtual);
        for register in after.implicit() {
            let is_new_result = register.is_def && !before.implicit().any(|old| old.is_def && old.is_same(register));
            self.note(Side::After, register, has_virtual || is_new_result);
        }
    }

    /// If one member of a tuple matters, they all do.
    fn complete_tuples(&mut self, steps: &[Vec<Step>]) {
        let items = steps.iter().flatten().flat_map(|step| step.before.into_iter().chain(step.after));
        let registers = items.flat_map(|item| item.instruction.registers());
        let mut tuples: Vec<_> =
            registers.filter(|tuple| tuple.physical().is_some_and(|tuple| tuple.runs.len() > 1)).collect();
        while let Some(index) = tuples.iter().position(|tuple| self.matters(tuple)) {
            let tuple = tuples[index];
            self.note(Side::After, tuple, true);
            tuples.retain(|other| !other.is_same(tuple));
        }
    }

    fn note(&mut self, side: Side, register: &Register, matters: bool) {
        let Some(physical) = register.physical() else { return };
        for run in &physical.runs {
            let root = &mut self.roots[run.root as usize];
            root.extent = root.extent.max(run.end());
            root.is_named_before |= side == Side::Before;
            if matters && !root.matters {
                root.matters = true;
                self.used_roots.push(run.root);
            }
        }
    }

    fn add_root(&mut self, id: usize, side: Side) -> SpaceId {
        place::add_root(&mut self.spaces, self.subtarget.table, id as u16, self.roots[id].extent, side)
    }

    pub fn matters(&self, register: &Register) -> bool {
        register.physical().is_none_or(|physical| physical.roots().any(|root| self.roots[usize::from(root)].matters))
    }

    /// The error says what is not understood.
    pub fn place(&mut self, side: Side, register: &'a Register) -> Result<Place, String> {
        let physical = match register.id {
            Reg::Physical(physical) => physical,
            Reg::Virtual(id) => return self.virtual_place(side, id, register),
            Reg::Unknown => {
                return Err(format!("{} has no register {}", self.subtarget.description.name, register.name));
            }
        };
        let mut place = Place { can_grow: physical.runs.len() == 1, ..Place::default() };
        for &Run { root, start, size } in &physical.runs {
            let root = self.roots[root as usize];
            let space = if side == Side::Before { root.value } else { root.location };
            let space = space.ok_or_else(|| format!("only part of {} takes part in the allocation", register.name))?;
            place.runs.push(Bytes::new(space, start, size));
            if start == 0 && size < root.extent {
                place.rest.push(Bytes::new(space, size, root.extent - size));
            }
        }
        Ok(place)
    }

    fn virtual_place(&mut self, side: Side, id: VirtReg, register: &'a Register) -> Result<Place, String> {
        let (name, part) = (register.name, register.part);
        let (listing, spaces) = match side {
            Side::Before => (self.info.before, &mut self.virtuals),
            Side::After => (self.info.after, &mut self.unallocated),
        };
        let class = listing.virtuals[id].class.ok_or_else(|| match listing.class_name(register) {
            Some(class) => format!("the register class {class} is unknown"),
            None => format!("{name} has no register class"),
        })?;
        let space =
            *spaces[id].get_or_insert_with(|| self.spaces.add(name, side, StorageKind::Virtual, class.value_size()));
        if part.is_empty() {
            return Ok(Place { can_grow: class.count == 1, ..Place::of(self.spaces.whole(space)) });
        }
        let place = Place::of_part(space, class, part).ok_or_else(|| format!("{name} has no sub-register {part}"))?;
        if let [run] = place.runs[..] {
            self.spaces.name_part(run, &format_compact!("{name}.{part}"));
        }
        Ok(place)
    }

    pub fn slot(&mut self, side: Side, index: u32, size: u32, offset: u32, len: u32) -> Place {
        let spaces = &mut self.spaces;
        let space = *self.slots.entry((side == Side::Before, index)).or_insert_with(|| {
            spaces.add(format_compact!("%stack.{index}"), side, StorageKind::Slot, size.clamp(1, Bytes::LIMIT / 2))
        });
        // An access past the end is a finding of its own, and a scalable slot is listed at its least size.
        spaces[space].size = spaces[space].size.max(offset + len);
        Place::of(Bytes::new(space, offset, len))
    }

    fn spare(&mut self, name: &'static str, side: Side, len: u32) -> Place {
        let known = self.spares.iter().find(|(known, _)| *known == name).map(|&(_, space)| space);
        let storage = if side == Side::Before { StorageKind::Virtual } else { StorageKind::Slot };
        let space = known.unwrap_or_else(|| self.spaces.add(name, side, storage, MAX_REGISTER));
        if known.is_none() {
            self.spares.push((name, space));
        }
        self.spaces[space].size = self.spaces[space].size.max(len);
        Place::of(Bytes::new(space, 0, len))
    }

    /// Where an instruction holds what it loads for itself.
    pub fn loaded(&mut self, len: u32) -> Place {
        self.spare("memory", Side::After, len)
    }

    /// Where a result goes that is discarded.
    pub fn nowhere(&mut self, len: u32) -> Place {
        self.spare("nowhere", Side::After, len)
    }

    /// Stands for an `undef` input, or for a result that is discarded before allocation too.
    pub fn undefined(&mut self, len: u32) -> Place {
        self.spare("undef", Side::Before, len)
    }

    /// The bytes of a root's precoloured value, if it has one, and of its location, if it matters.
    pub fn root(&self, id: u16) -> Option<(Option<Bytes>, Bytes)> {
        let root = self.roots[usize::from(id)];
        Some((root.value.map(|value| self.spaces.whole(value)), self.spaces.whole(root.location?)))
    }

    /// The same for each root that matters.
    pub fn roots(&self) -> impl Iterator<Item = (u16, Option<Bytes>, Bytes)> {
        self.used_roots.iter().filter_map(|&id| self.root(id).map(|(value, location)| (id, value, location)))
    }

    /// That a root holds its precoloured value.
    pub fn precoloured(&self, id: u16) -> Option<Equation> {
        let (value, location) = self.root(id)?;
        Some(Equation::new(value?, location))
    }

    /// The virtual registers and the slots of the program before.
    pub fn undefined_at_entry(&self) -> impl Iterator<Item = Bytes> {
        let mut spaces: Vec<SpaceId> = self.virtuals.values().flatten().copied().collect();
        spaces.extend(self.slots.iter().filter(|((is_value, _), _)| *is_value).map(|(_, &space)| space));
        spaces.sort_unstable();
        spaces.into_iter().map(|space| self.spaces.whole(space))
    }
}
