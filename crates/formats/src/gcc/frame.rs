//! Which memory is a location. Spill slots are, and so is a parameter's incoming slot while it stands for a pseudo.
//! All other memory is the program's own, and both listings must use it alike.

use super::bases::Bases;
use super::invariant::Invariant;
use super::known::is_spill;
use super::step::{Depth, Destination, Expr, Memory, Place, Runs, Step, Sum};
use regscope_core::ir::{Bytes, Equation, Side, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;
use std::ops::Range;

const MAX_OFFSET: u64 = 1 << 28;

/// Some ranges of addresses from one base, laid out as one space.
struct Area {
    name: &'static str,
    base: Invariant,
    /// Sorted, and apart.
    ranges: Vec<Range<i64>>,
    is_big_endian: bool,
}

fn range(memory: &Memory, base: &Invariant) -> Option<Range<i64>> {
    let offset = memory.address.invariant()?.offset_from(base).filter(|offset| offset.unsigned_abs() < MAX_OFFSET)?;
    (memory.size > 0).then(|| offset..offset + i64::from(memory.size))
}

impl Area {
    fn new(name: &'static str, base: &Invariant, mut found: Vec<Range<i64>>, is_big_endian: bool) -> Self {
        found.sort_by_key(|range| range.start);
        let mut ranges = Vec::<Range<i64>>::new();
        for range in found {
            match ranges.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        }
        Self { name, base: base.clone(), ranges, is_big_endian }
    }

    /// The first of its ranges that an access overlaps, and that access's own.
    fn overlap(&self, memory: &Memory) -> Option<(&Range<i64>, Range<i64>)> {
        let own = range(memory, &self.base)?;
        let first = self.ranges.get(self.ranges.partition_point(|range| range.end <= own.start))?;
        (first.start < own.end).then_some((first, own))
    }

    fn add_space(&self, spaces: &mut Spaces, side: Side) -> Option<SpaceId> {
        let size = self.ranges.last()?.end - self.ranges.first()?.start;
        Some(spaces.add(self.name, side, StorageKind::Frame, size as u32))
    }

    /// The bytes of an access that lies within it, and their name.
    fn bytes(&self, memory: &Memory, space: SpaceId) -> Option<(Bytes, String)> {
        let (_, own) = self.overlap(memory).filter(|(range, own)| range.start <= own.start && own.end <= range.end)?;
        let start =
            if self.is_big_endian { self.ranges.last()?.end - own.end } else { own.start - self.ranges.first()?.start };
        Some((Bytes::new(space, start as u32, memory.size), format!("{}{:+}", self.name, own.start)))
    }
}

#[derive(Default)]
pub struct Frame {
    /// The name of each `mem` that is a place, by where its RTL is.
    pub names: FxHashMap<usize, String>,
    /// The incoming slots, on both sides.
    pub parameters: Option<Equation>,
    /// The steps before allocation that use memory which is also a spill slot, with that slot's name.
    pub clashes: Vec<(usize, String)>,
}

/// The slots that notes name, less those that the program writes or may reach through a pointer.
fn homes(before: &[Step], base: &Invariant) -> Vec<Range<i64>> {
    let (mut homes, mut stores, mut lowest_taken) = (Vec::new(), Vec::new(), i64::MAX);
    for step in before {
        if let Some((Expr::Memory(memory), true)) = &step.note {
            homes.extend(range(memory, base).filter(|range| range.start >= 0));
        }
        step.for_each_memory(|memory, is_store| stores.extend(range(memory, base).filter(|_| is_store)));
        let sets = step.sets.iter().filter(|set| !set.from.any(&mut |part| matches!(part, Expr::Memory(_))));
        let taken = sets.filter_map(|set| Sum::of(&set.from, Depth::AsWritten).rest.offset_from(base));
        lowest_taken = taken.filter(|&offset| offset >= 0).fold(lowest_taken, i64::min);
    }
    homes.retain(|home| {
        home.end <= lowest_taken && stores.iter().all(|it| it.end <= home.start || home.end <= it.start)
    });
    homes
}

impl Frame {
    /// Turns the accesses to those slots into places, and a stack pointer that is known into its value.
    pub fn lay_out(
        sides: [&mut [Step]; 2],
        bases: &Bases,
        stack_pointers: [Bytes; 2],
        spaces: &mut Spaces,
        is_big_endian: bool,
    ) -> Self {
        let [before, after] = sides;
        let mut spills = Vec::new();
        for step in after.iter_mut() {
            let mut is_lost = false;
            step.for_each_memory(|memory, _| match range(memory, &bases.frame) {
                _ if !is_spill(memory) => {}
                Some(range) => spills.push(range),
                None => is_lost = true,
            });
            if is_lost {
                step.trouble = Some("the address of its spill slot cannot be followed".into());
            }
        }
        let spills = Area::new("%sfp", &bases.frame, spills, is_big_endian);
        let homes = Area::new("argp", &bases.arguments, homes(before, &bases.arguments), is_big_endian);
        let mut frame = Self::default();
        for (index, step) in before.iter().enumerate().filter(|(_, step)| !step.is_marker) {
            step.for_each_memory(|memory, _| {
                frame.clashes.extend(spills.overlap(memory).map(|(_, own)| (index, format!("%sfp{:+}", own.start))));
            });
        }
        let (slots, incoming) = (
            spills.add_space(spaces, Side::After),
            [Side::Before, Side::After].map(|side| homes.add_space(spaces, side)),
        );
        if let [Some(values), Some(locations)] = incoming {
            frame.parameters = Some(Equation::new(spaces.whole(values), spaces.whole(locations)));
        }
        frame.rewrite(before, &[(&homes, incoming[0])], stack_pointers[0], spaces);
        frame.rewrite(after, &[(&spills, slots), (&homes, incoming[1])], stack_pointers[1], spaces);
        frame
    }

    fn rewrite(
        &mut self,
        steps: &mut [Step],
        areas: &[(&Area, Option<SpaceId>)],
        stack_pointer: Bytes,
        spaces: &mut Spaces,
    ) {
        let mut place = |memory: &Memory| {
            let (bytes, name) = areas.iter().find_map(|(area, space)| area.bytes(memory, (*space)?))?;
            spaces.name_part(bytes, &name);
            self.names.insert(memory.node, name);
            Some(Place { runs: [bytes].into(), known: memory.known.clone(), ..Place::default() })
        };
        for step in steps {
            step.change_expressions(&mut |expr| {
                let new = match &*expr {
                    Expr::Memory(memory) => place(memory).map(Expr::Place),
                    Expr::Place(Place { runs, known: Some(value), .. }) if runs[0].space == stack_pointer.space => {
                        Some(Expr::Invariant(value.clone()))
                    }
                    _ => None,
                };
                if let Some(new) = new {
                    *expr = new;
                }
            });
            for to in step.sets.iter_mut().map(|set| &mut set.to).chain(&mut step.clobbers) {
                if let Some(place) = to.memory().and_then(&mut place) {
                    *to = Destination::Place(place, Runs::new());
                }
            }
        }
    }
}
