//! Operands as bytes. A physical register that the listing before allocation names is a value too, a precoloured one.

use super::align::Step;
use super::unpaired::Cell;
use crate::mir::{MachineFunction, Reg, Register, VirtReg};
use crate::table::Run;
use crate::target::Subtarget;
use compact_str::{CompactStringExt, format_compact};
use cranelift_entity::SecondaryMap;
use regscope_core::ir::{Bytes, Equation, Side, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The widest register of any target.
const MAX_REGISTER: u32 = 64;

pub(super) type Runs = SmallVec<[Bytes; 2]>;

#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    pub runs: Runs,
    /// The rest of each register that a run starts.
    pub rest: Runs,
    /// Whether bytes past its end belong to nothing else.
    pub can_grow: bool,
}

impl Place {
    fn of(run: Bytes) -> Self {
        Self { runs: smallvec![run], ..Self::default() }
    }

    pub fn size(&self) -> u32 {
        self.runs.iter().map(|run| run.len).sum()
    }

    /// Its bytes from `start` up to `end`, as far as it has them.
    pub fn range(&self, start: u32, end: u32) -> Runs {
        let mut offset = 0;
        let clip = |run: &Bytes| {
            let (from, to) = (start.max(offset) - offset, end.min(offset + run.len).saturating_sub(offset));
            offset += run.len;
            (from < to).then(|| run.slice(from, to - from))
        };
        self.runs.iter().filter_map(clip).collect()
    }
}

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
    before: &'a MachineFunction<'a>,
    pub spaces: Spaces,
    /// By register.
    roots: Vec<Root>,
    /// Those that matter.
    used_roots: Vec<u16>,
    virtuals: SecondaryMap<VirtReg, Option<SpaceId>>,
    slots: FxHashMap<u32, SpaceId>,
    /// Spaces that no listing names, by what they are called.
    spares: SmallVec<[(&'static str, SpaceId); 2]>,
}

impl<'a> Storage<'a> {
    pub fn new(subtarget: Subtarget, before: &'a MachineFunction<'a>, steps: &[Vec<Step>]) -> Self {
        let mut storage = Self {
            subtarget,
            before,
            spaces: Spaces::default(),
            roots: vec![Root::default(); subtarget.table.registers.len()],
            used_roots: Vec::new(),
            virtuals: SecondaryMap::with_capacity(before.virtuals.count()),
            slots: FxHashMap::default(),
            spares: SmallVec::new(),
        };
        for step in steps.iter().flatten() {
            storage.survey(step);
        }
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

    /// Named after the widest part of it that is in use.
    fn add_root(&mut self, id: usize, side: Side) -> SpaceId {
        let (registers, extent) = (&self.subtarget.table.registers, self.roots[id].extent);
        let parts = registers[id]
            .inside
            .iter()
            .map(|&part| &registers[part as usize])
            .filter(|part| part.runs[0].end() <= extent);
        let widest = parts.clone().rev().max_by_key(|part| part.runs[0].size).unwrap_or(&registers[id]);
        let space = self.spaces.add(["$", widest.name].concat_compact(), side, StorageKind::Register, extent);
        for part in parts {
            self.spaces.name_part(
                Bytes::new(space, part.runs[0].start, part.runs[0].size),
                &["$", part.name].concat_compact(),
            );
        }
        space
    }

    pub fn matters(&self, register: &Register) -> bool {
        register.physical().is_none_or(|physical| physical.roots().any(|root| self.roots[usize::from(root)].matters))
    }

    /// The error says what is not understood.
    pub fn place(&mut self, side: Side, register: &'a Register) -> Result<Place, String> {
        let physical = match register.id {
            Reg::Physical(physical) => physical,
            Reg::Virtual(id) if side == Side::Before => return self.virtual_place(id, register),
            _ => return Err(format!("{} has no register {}", self.subtarget.description.name, register.name)),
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

    fn virtual_place(&mut self, id: VirtReg, register: &'a Register) -> Result<Place, String> {
        let (name, part) = (register.name, register.part);
        let class = self.before.virtuals[id].class.ok_or_else(|| match self.before.class_name(register) {
            Some(class) => format!("the register class {class} is unknown"),
            None => format!("{name} has no register class"),
        })?;
        let space = *self.virtuals[id].get_or_insert_with(|| self.spaces.add_value(name, class.value_size()));
        if part.is_empty() {
            return Ok(Place { can_grow: class.count == 1, ..Place::of(self.spaces.whole(space)) });
        }
        let mut place = Place::default();
        for (start, len) in class.part(part).ok_or_else(|| format!("{name} has no sub-register {part}"))? {
            place.runs.push(Bytes::new(space, start, len));
            if start % class.member_size == 0 && len < class.member_size {
                place.rest.push(Bytes::new(space, start + len, class.member_size - len));
            }
        }
        if let [run] = place.runs[..] {
            self.spaces.name_part(run, &format_compact!("{name}.{part}"));
        }
        Ok(place)
    }

    pub fn slot(&mut self, index: u32, size: u32, offset: u32, len: u32) -> Place {
        let spaces = &mut self.spaces;
        let space = *self.slots.entry(index).or_insert_with(|| {
            spaces.add_location(format_compact!("%stack.{index}"), StorageKind::Slot, size.clamp(1, Bytes::LIMIT / 2))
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

    pub fn virtuals(&self) -> impl Iterator<Item = Bytes> {
        let mut spaces: Vec<SpaceId> = self.virtuals.values().flatten().copied().collect();
        spaces.sort_unstable();
        spaces.into_iter().map(|space| self.spaces.whole(space))
    }
}
