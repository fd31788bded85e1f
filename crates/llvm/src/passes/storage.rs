//! Operands as bytes. Each side has its own virtual registers, physical registers and slots.

use super::pair::{Both, Pair, SIDES, Understood};
use crate::mir::{MachineFunction, Reg, Register, VirtReg};
use crate::place::{self, Place};
use crate::table::{PhysReg, Run};
use crate::validate::Text;
use compact_str::{CompactString, format_compact};
use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use regscope_core::ir::{Bytes, Equation, Side, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;

/// A physical register that no other contains, as far as the function uses it.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub id: u16,
    pub spaces: Both<SpaceId>,
    pub extent: u32,
    /// Whether an instruction of each side names it as a result.
    pub is_written: Both<bool>,
}

impl Root {
    pub fn whole(self) -> Equation {
        Equation::new(Bytes::new(self.spaces.before, 0, self.extent), Bytes::new(self.spaces.after, 0, self.extent))
    }
}

pub(super) struct Storage<'a> {
    pair: Pair<'a>,
    pub spaces: Spaces,
    /// Whether places get the names that show them.
    pub text: Text,
    pub roots: Vec<Root>,
    /// By register, its index in `roots`.
    positions: Vec<u16>,
    virtuals: Both<SecondaryMap<VirtReg, Option<SpaceId>>>,
    /// The size of the register around a virtual one, where `SUBREG_TO_REG` relies on the bytes above it.
    surroundings: Both<SecondaryMap<VirtReg, u32>>,
    slots: Both<FxHashMap<u32, SpaceId>>,
    /// Spaces that no listing names, by what they are called.
    spares: Both<Vec<(&'static str, SpaceId)>>,
}

impl<'a> Storage<'a> {
    /// `implied` are registers that are needed though no operand may name them. Of `saved`, all is needed if any is.
    pub fn new(pair: Pair<'a>, implied: &[&'static PhysReg], saved: &[&'static PhysReg], text: Text) -> Self {
        let table = pair.subtarget.table;
        let mut uses = vec![(0, Both::default()); table.registers.len()];
        let mut note = |physical: &PhysReg, written: Option<Side>| {
            for run in &physical.runs {
                let (extent, is_written): &mut (u32, Both<bool>) = &mut uses[usize::from(run.root)];
                *extent = run.end().max(*extent);
                if let Some(side) = written {
                    is_written[side] = true;
                }
            }
        };
        for side in SIDES {
            for register in pair.listing(side).instructions().flat_map(|instruction| instruction.registers()) {
                if let Some(physical) = register.physical() {
                    note(physical, register.is_def.then_some(side));
                }
            }
        }
        // The bytes above its source matter, though no operand names them.
        for widen in pair.after.instructions().filter(|widen| widen.name == "SUBREG_TO_REG") {
            if let Some([to, from]) = widen.registers().filter_map(Register::physical).next_array() {
                let around = table.register_at(from.runs[0].root).inside.iter().map(|&id| table.register_at(id));
                if let Some(around) = around.into_iter().find(|around| around.runs[0].size == to.runs[0].size) {
                    note(around, None);
                }
            }
        }
        for physical in implied {
            note(physical, None);
        }
        for run in saved.iter().flat_map(|physical| &physical.runs) {
            let (extent, _) = &mut uses[usize::from(run.root)];
            if *extent > 0 {
                *extent = run.end().max(*extent);
            }
        }
        let (mut spaces, mut roots, mut positions) = (Spaces::default(), Vec::new(), vec![u16::MAX; uses.len()]);
        for ((extent, is_written), id) in uses.into_iter().zip(0..).filter(|((extent, _), _)| *extent > 0) {
            positions[usize::from(id)] = roots.len() as u16;
            let both = Both::new(|side| match text {
                Text::Rendered => place::add_root(&mut spaces, table, id, extent, side),
                Text::Omitted => spaces.add("", side, StorageKind::Register, extent),
            });
            roots.push(Root { id, spaces: both, extent, is_written });
        }
        Self {
            pair,
            spaces,
            text,
            roots,
            positions,
            virtuals: Both::new(|side| SecondaryMap::with_capacity(pair.listing(side).virtuals.count())),
            surroundings: Both::new(|side| surroundings(pair, pair.listing(side), side)),
            slots: Both::default(),
            spares: Both::default(),
        }
    }

    /// `None` if the function does not use it.
    pub fn root(&self, id: u16) -> Option<Root> {
        self.roots.get(usize::from(self.positions[usize::from(id)])).copied()
    }

    /// As much of a register as the function uses, on both sides.
    pub fn both(&self, physical: &PhysReg) -> Option<Equation> {
        self.run(*physical.runs.first()?)
    }

    /// The same, for each member of a tuple.
    pub fn all_of(&self, physical: &PhysReg) -> impl Iterator<Item = Equation> {
        physical.runs.iter().filter_map(|&run| self.run(run))
    }

    fn run(&self, Run { root, start, size }: Run) -> Option<Equation> {
        let root = self.root(root).filter(|root| start < root.extent)?;
        Some(root.whole().slice(start, size.min(root.extent - start)))
    }

    pub fn place(&mut self, side: Side, register: &Register) -> Understood<Place> {
        self.part(side, register, register.part)
    }

    /// `part` stands in for the operand's own sub-register index.
    pub fn part(&mut self, side: Side, register: &Register, part: &str) -> Understood<Place> {
        match register.id {
            Reg::Physical(physical) => Ok(self.physical(side, physical)),
            Reg::Virtual(id) => self.virtual_place(side, id, register, part),
            Reg::Unknown => Err(format!("{} has no register {}", self.pair.subtarget.description.name, register.name)),
        }
    }

    pub fn physical(&self, side: Side, physical: &PhysReg) -> Place {
        let mut place = Place::default();
        for &Run { root, start, size } in &physical.runs {
            let root = self.root(root).expect("every operand was surveyed");
            place.runs.push(Bytes::new(root.spaces[side], start, size));
            if start == 0 && size < root.extent {
                place.rest.push(Bytes::new(root.spaces[side], size, root.extent - size));
            }
        }
        place
    }

    fn virtual_place(&mut self, side: Side, id: VirtReg, register: &Register, part: &str) -> Understood<Place> {
        let (listing, name) = (self.pair.listing(side), register.name);
        let class = listing.virtuals[id].class.ok_or_else(|| match listing.class_name(register) {
            Some(class) => format!("the register class {class} is unknown"),
            None => format!("{name} has no register class"),
        })?;
        let (size, around) = (class.value_size(), self.surroundings[side][id]);
        let space = *self.virtuals[side][id].get_or_insert_with(|| {
            let space = self.spaces.add(name, side, StorageKind::Virtual, size.max(around));
            if around > size {
                self.spaces.name_part(Bytes::new(space, 0, size), name);
            }
            space
        });
        if part.is_empty() {
            let mut place = Place::of(Bytes::new(space, 0, size));
            if around > size {
                place.rest.push(Bytes::new(space, size, around - size));
            }
            return Ok(place);
        }
        let place = Place::of_part(space, class, part).ok_or_else(|| format!("{name} has no sub-register {part}"))?;
        if let ([run], Text::Rendered) = (&place.runs[..], self.text) {
            self.spaces.name_part(*run, &format_compact!("{name}.{part}"));
        }
        Ok(place)
    }

    pub fn slot(&mut self, side: Side, index: u32, offset: u32, len: u32) -> Bytes {
        let size = self.pair.listing(side).stack.get(&index).map_or(0, |slot| slot.size.min(Bytes::LIMIT / 2));
        let offset = self.pair.subtarget.in_byte_order(size, offset, len);
        let spaces = &mut self.spaces;
        let name = || format_compact!("%stack.{index}");
        let space = *self.slots[side].entry(index).or_insert_with(|| spaces.add(name(), side, StorageKind::Slot, 1));
        spaces[space].size = spaces[space].size.max(offset + len);
        Bytes::new(space, offset, len)
    }

    /// The first `len` bytes of a space that no listing names.
    pub fn spare(&mut self, side: Side, name: &'static str, len: u32) -> Bytes {
        let known = self.spares[side].iter().find(|(known, _)| *known == name).map(|&(_, space)| space);
        let space = known.unwrap_or_else(|| self.spaces.add_scratch(name, side, len));
        if known.is_none() {
            self.spares[side].push((name, space));
        }
        self.spaces[space].size = self.spaces[space].size.max(len);
        Bytes::new(space, 0, len)
    }

    pub fn is_spare(&self, side: Side, name: &str, bytes: Bytes) -> bool {
        self.spares[side].contains(&(name, bytes.space))
    }

    /// A new space that stands in for `bytes` while an instruction has run on one side only.
    pub fn stand_in(&mut self, bytes: Bytes) -> Bytes {
        let side = self.spaces[bytes.space].side;
        let name = match self.text {
            Text::Rendered => format_compact!("{}~{}", self.spaces.holder_name(bytes), self.spaces.count()),
            Text::Omitted => CompactString::default(),
        };
        Bytes::new(self.spaces.add_scratch(name, side, bytes.len), 0, bytes.len)
    }

    /// A new value for what a register holds at the entry.
    pub fn at_entry(&mut self, register: Bytes) -> Bytes {
        let name = format_compact!("caller.{}", self.spaces.holder_name(register).trim_start_matches('$'));
        Bytes::new(self.spaces.add_value(name, register.len), 0, register.len)
    }

    /// The virtual registers and the slots of the program before.
    pub fn undefined_at_entry(&self) -> impl Iterator<Item = Bytes> {
        let mut spaces: Vec<_> =
            self.virtuals.before.values().flatten().chain(self.slots.before.values()).copied().collect();
        spaces.sort_unstable();
        spaces.into_iter().map(|space| self.spaces.whole(space))
    }
}

/// A pass may put copies between an instruction and the `SUBREG_TO_REG` that relies on it, so after it they count too.
fn surroundings(pair: Pair, listing: &MachineFunction, side: Side) -> SecondaryMap<VirtReg, u32> {
    let mut sizes = SecondaryMap::new();
    if listing.virtuals.count() == 0 || !pair.before.instructions().any(|widen| widen.name == "SUBREG_TO_REG") {
        return sizes;
    }
    let mut sources = FxHashMap::<VirtReg, Vec<VirtReg>>::default();
    let mut pending = Vec::new();
    for instruction in listing.instructions() {
        let is_copy = side == Side::After && matches!(instruction.name, "COPY" | "PHI");
        let Some(result) = instruction.result().filter(|_| is_copy || instruction.name == "SUBREG_TO_REG") else {
            continue;
        };
        let inputs = instruction.registers().filter(|input| !input.is_def && input.part.is_empty());
        let inputs = inputs.filter_map(Register::as_virtual);
        let class = listing.info(result).and_then(|info| info.class);
        match (result.as_virtual(), class) {
            (Some(id), _) if is_copy && result.part.is_empty() => sources.entry(id).or_default().extend(inputs),
            (_, Some(class)) => pending.extend(inputs.map(|input| (input, class.member_size))),
            _ => {}
        }
    }
    while let Some((id, size)) = pending.pop() {
        if sizes[id] < size {
            sizes[id] = size;
            pending.extend(sources.get(&id).into_iter().flatten().map(|&source| (source, size)));
        }
    }
    sizes
}
