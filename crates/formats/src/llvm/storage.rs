//! Operands as bytes. A physical register that the listing before allocation names is a value too: its *twin*.

use super::floater::Cell;
use super::instruction::Register;
use super::listing::Listing;
use super::lore;
use super::pairing::Step;
use super::table::{Class, Physical, Run, Table};
use compact_str::{CompactStringExt, format_compact};
use regscope_core::model::{Bytes, Equation, SpaceId, SpaceKind, Spaces};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The widest register of any target.
const MAX_REGISTER: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    After,
}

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
    twin: Option<SpaceId>,
    location: Option<SpaceId>,
}

pub(super) struct Storage<'a> {
    table: &'static Table,
    pub spaces: Spaces,
    /// By register.
    roots: Vec<Root>,
    classes: &'a FxHashMap<&'a str, &'a str>,
    virtuals: FxHashMap<&'a str, (SpaceId, &'static Class)>,
    slots: FxHashMap<u32, SpaceId>,
    /// Spaces that no listing names, by what they are called.
    spares: SmallVec<[(&'static str, SpaceId); 2]>,
}

impl<'a> Storage<'a> {
    pub fn new(table: &'static Table, before: &'a Listing, steps: &[Vec<Step>]) -> Self {
        let mut storage = Self {
            table,
            spaces: Spaces::default(),
            roots: vec![Root::default(); table.registers.len()],
            classes: &before.classes,
            virtuals: FxHashMap::with_capacity_and_hasher(before.classes.len(), Default::default()),
            slots: FxHashMap::default(),
            spares: SmallVec::new(),
        };
        steps.iter().flatten().for_each(|step| storage.survey(step));
        for id in 0..storage.roots.len() {
            let root = storage.roots[id];
            if root.matters {
                storage.roots[id].twin = root.is_named_before.then(|| storage.add_root(id, SpaceKind::Value));
                storage.roots[id].location = Some(storage.add_root(id, SpaceKind::Register));
            }
        }
        storage
    }

    fn survey(&mut self, step: &Step) {
        let (Some(matched), Some(before), Some(after)) = (&step.matched, step.before, step.after) else {
            for (side, item) in [(Side::Before, step.before), (Side::After, step.after)] {
                let registers = item.into_iter().flat_map(|item| item.instruction.registers());
                registers.for_each(|register| {
                    self.note(
                        side,
                        register,
                        !lore::is_environment(register.name) || register.is_def || !register.is_implicit,
                    )
                });
            }
            return;
        };
        for partner in matched.partners.iter().chain(matched.exchanged.iter().flat_map(|other| other.iter())) {
            let differs = partner.after.register().is_none_or(|after| after.name != partner.before.name);
            self.note(Side::Before, partner.before, differs);
            match partner.after {
                Cell::Register(register) => self.note(Side::After, register, differs),
                Cell::Unchanging(address) => address
                    .iter()
                    .filter_map(|operand| operand.register())
                    .for_each(|register| self.note(Side::After, register, true)),
                Cell::Slot { .. } => {}
            }
        }
        let (before, after) = (before.instruction, after.instruction);
        before.implicit().for_each(|register| self.note(Side::Before, register, false));
        let has_virtual = before.implicit().any(Register::is_virtual);
        for register in after.implicit() {
            let is_new = !before.implicit().any(|old| old.name == register.name && old.is_def == register.is_def);
            self.note(Side::After, register, has_virtual || (is_new && register.is_def));
        }
    }

    fn note(&mut self, side: Side, register: &Register, matters: bool) {
        for run in self.physical(register).into_iter().flat_map(|physical| &physical.runs) {
            let root = &mut self.roots[run.root as usize];
            root.extent = root.extent.max(run.end());
            root.is_named_before |= side == Side::Before;
            root.matters |= matters;
        }
    }

    /// Named after the widest part of it that is in use.
    fn add_root(&mut self, id: usize, kind: SpaceKind) -> SpaceId {
        let (registers, extent) = (&self.table.registers, self.roots[id].extent);
        let parts = registers[id]
            .inside
            .iter()
            .map(|&part| &registers[part as usize])
            .filter(|part| part.runs[0].end() <= extent);
        let widest = parts.clone().rev().max_by_key(|part| part.runs[0].size).unwrap_or(&registers[id]);
        let space = self.spaces.add(["$", widest.name].concat_compact(), kind, extent);
        for part in parts {
            self.spaces.name_part(
                Bytes::new(space, part.runs[0].start, part.runs[0].size),
                &["$", part.name].concat_compact(),
            );
        }
        space
    }

    pub fn physical(&self, register: &Register) -> Option<&'static Physical> {
        self.table.register(register.name.strip_prefix('$')?)
    }

    pub fn matters(&self, register: &Register) -> bool {
        self.physical(register)
            .is_none_or(|physical| physical.runs.iter().any(|run| self.roots[run.root as usize].matters))
    }

    /// The error says what is not understood.
    pub fn place(&mut self, side: Side, register: &'a Register) -> Result<Place, String> {
        if register.is_virtual() {
            return self.virtual_place(register);
        }
        let physical = self
            .physical(register)
            .ok_or_else(|| format!("{} has no register {}", self.table.target.name(), register.name))?;
        let mut place = Place { can_grow: physical.runs.len() == 1, ..Place::default() };
        for &Run { root, start, size } in &physical.runs {
            let root = self.roots[root as usize];
            let space = if side == Side::Before { root.twin } else { root.location };
            let space = space.ok_or_else(|| format!("only part of {} takes part in the allocation", register.name))?;
            place.runs.push(Bytes::new(space, start, size));
            place.rest.extend((start == 0 && size < root.extent).then(|| Bytes::new(space, size, root.extent - size)));
        }
        Ok(place)
    }

    fn virtual_place(&mut self, register: &'a Register) -> Result<Place, String> {
        let (name, part) = (register.name, register.part);
        let (space, class) = match self.virtuals.get(name) {
            Some(&known) => known,
            None => {
                let class = self.classes.get(&name[1..]).ok_or_else(|| format!("{name} has no register class"))?;
                let class = self.table.class(class).ok_or_else(|| format!("the register class {class} is unknown"))?;
                *self.virtuals.entry(name).or_insert((self.spaces.add(name, SpaceKind::Value, class.size()), class))
            }
        };
        if part.is_empty() {
            return Ok(Place { can_grow: class.count == 1, ..Place::of(self.spaces.whole(space)) });
        }
        let mut place = Place::default();
        for (start, len) in class.part(part).ok_or_else(|| format!("{name} has no sub-register {part}"))? {
            place.runs.push(Bytes::new(space, start, len));
            let starts_member = start % class.member_size == 0 && len < class.member_size;
            place.rest.extend(starts_member.then(|| Bytes::new(space, start + len, class.member_size - len)));
        }
        if let [run] = place.runs[..] {
            self.spaces.name_part(run, &format_compact!("{name}.{part}"));
        }
        Ok(place)
    }

    pub fn slot(&mut self, index: u32, size: u32, offset: u32, len: u32) -> Place {
        let spaces = &mut self.spaces;
        let space = *self.slots.entry(index).or_insert_with(|| {
            spaces.add(format_compact!("%stack.{index}"), SpaceKind::Slot, size.clamp(1, Bytes::LIMIT / 2))
        });
        // An access past the end is a finding of its own, and a scalable slot is listed at its least size.
        spaces[space].size = spaces[space].size.max(offset + len);
        Place::of(Bytes::new(space, offset, len))
    }

    fn spare(&mut self, name: &'static str, kind: SpaceKind, len: u32) -> Place {
        let known = self.spares.iter().find(|(known, _)| *known == name).map(|&(_, space)| space);
        let space = known.unwrap_or_else(|| self.spaces.add(name, kind, MAX_REGISTER));
        self.spares.extend(known.is_none().then_some((name, space)));
        self.spaces[space].size = self.spaces[space].size.max(len);
        Place::of(Bytes::new(space, 0, len))
    }

    /// Where an instruction holds what it loads for itself.
    pub fn loaded(&mut self, len: u32) -> Place {
        self.spare("memory", SpaceKind::Slot, len)
    }

    /// Where a result goes that is discarded.
    pub fn nowhere(&mut self, len: u32) -> Place {
        self.spare("nowhere", SpaceKind::Slot, len)
    }

    /// Stands for an `undef` input, or for a result that is discarded before allocation too.
    pub fn undefined(&mut self, len: u32) -> Place {
        self.spare("undef", SpaceKind::Value, len)
    }

    /// Each root that matters, with the bytes of its twin, if it has one, and of its location.
    pub fn roots(&self) -> impl Iterator<Item = (usize, Option<Bytes>, Bytes)> {
        let whole = |space: Option<SpaceId>| space.map(|space| self.spaces.whole(space));
        self.roots.iter().enumerate().filter_map(move |(id, root)| Some((id, whole(root.twin), whole(root.location)?)))
    }

    /// The twins of these registers, each with its own location.
    pub fn twins(&self, names: &[&str]) -> SmallVec<[Equation; 1]> {
        let runs = names
            .iter()
            .filter_map(|name| self.table.register(name.strip_prefix('$')?))
            .flat_map(|physical| &physical.runs);
        let roots = runs.map(|run| self.roots[run.root as usize]);
        roots
            .filter_map(|root| Some(Equation::new(self.spaces.whole(root.twin?), self.spaces.whole(root.location?))))
            .collect()
    }

    pub fn virtuals(&self) -> impl Iterator<Item = Bytes> {
        let is_virtual = |name: &str| name.starts_with('%');
        self.spaces
            .iter()
            .filter(move |(_, space)| space.kind == SpaceKind::Value && is_virtual(&space.name))
            .map(|(id, _)| self.spaces.whole(id))
    }
}
