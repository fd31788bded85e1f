//! Every register that is read is live: it has been written, and not killed or clobbered since.

use super::super::instruction::{Instruction, Operand, Register};
use super::super::listing::block_name;
use super::super::lore::Role;
use super::super::mask;
use super::super::table::Physical;
use super::{At, Checker, placed};
use itertools::Itertools;
use regscope_core::rule;
use rustc_hash::FxHashMap;

#[derive(Default)]
struct Virtual {
    definitions: u32,
    /// What the latest block that mentions it does, and which block that is.
    state: Option<(usize, State)>,
    /// The same for earlier blocks.
    exits: Vec<(usize, State)>,
    /// Reads of what another block made, each with the predecessor if it is a PHI's.
    needs: Vec<(At, Option<usize>)>,
}

#[derive(Clone, Copy, Default)]
struct State {
    is_live: bool,
    /// The instruction that last killed it.
    killer: Option<usize>,
}

impl Virtual {
    fn state(&mut self, block: usize) -> &mut State {
        self.exits.extend(self.state.take_if(|(latest, _)| *latest != block));
        &mut self.state.get_or_insert((block, State::default())).1
    }
}

/// The instructions of each bundle, with the index of the first. Most bundles are of one.
fn bundles<'a>(code: &'a [Instruction<'a>]) -> impl Iterator<Item = (usize, &'a [Instruction<'a>])> {
    code.chunk_by(|_, next| next.is_bundled)
        .scan(0, |next, bundle| Some((std::mem::replace(next, *next + bundle.len()), bundle)))
}

impl<'a> Checker<'a> {
    pub(super) fn tracks_liveness(&self) -> bool {
        self.listing.has("TracksLiveness", "tracksRegLiveness")
    }

    pub(super) fn liveness(&mut self) {
        if self.tracks_liveness() {
            self.physical_liveness();
            self.virtual_liveness();
        }
    }

    fn physical_liveness(&mut self) {
        let (table, blocks) = (self.table, &self.listing.blocks);
        // Which of them are live, and a list that has at least those.
        let (mut live, mut listed) = (vec![false; table.registers.len()], Vec::<u16>::new());
        let (mut undefined, mut mentioned) = (Vec::new(), Vec::new());
        let (mut is_allocated, mut flags_out) = (vec![false; table.registers.len()], Vec::new());
        let define = |live: &mut [bool], listed: &mut Vec<u16>, register: &'a Physical| {
            listed.extend(
                table.parts(register).iter().filter(|&&part| !std::mem::replace(&mut live[usize::from(part)], true)),
            );
        };
        for (block, own) in blocks.iter().enumerate() {
            listed.drain(..).for_each(|id| live[usize::from(id)] = false);
            own.live_ins
                .iter()
                .filter_map(|name| self.physical(name))
                .for_each(|register| define(&mut live, &mut listed, register));
            for (first, bundle) in bundles(&own.instructions) {
                mentioned.clear();
                for (index, instruction) in (first..).zip(bundle) {
                    for (register, physical) in
                        instruction.registers().filter_map(|own| Some((own, self.physical(own.name)?)))
                    {
                        mentioned.push((register, physical));
                        is_allocated[usize::from(physical.runs[0].root)] |= register.is_renamable;
                        if register.reads()
                            && !live[usize::from(physical.id)]
                            && !self.is_excused(instruction, physical, &live)
                        {
                            undefined.push(((block, index), register.name, physical));
                        }
                    }
                }
                let ends = |register: &Register| {
                    if register.is_def { register.is_dead } else { register.is_killed && register.reads() }
                };
                for (_, physical) in mentioned.iter().filter(|(register, _)| ends(register)) {
                    table.parts(physical).iter().for_each(|&part| live[usize::from(part)] = false);
                }
                for operand in bundle.iter().flat_map(Instruction::explicit) {
                    let Operand::Mask(text) = operand else { continue };
                    let kept = &mask::read(table, text).may_keep;
                    listed.retain(|&id| {
                        live[usize::from(id)] &= kept[usize::from(id)];
                        live[usize::from(id)]
                    });
                }
                for (_, physical) in mentioned.iter().filter(|(register, _)| register.is_def && !register.is_dead) {
                    define(&mut live, &mut listed, physical);
                }
            }
            flags_out.push(
                listed.iter().any(|&id| live[usize::from(id)] && table.registers[usize::from(id)].role == Role::Flags),
            );
        }
        for (at, name, physical) in undefined {
            if physical.role != Role::CalleeSaved || is_allocated[usize::from(physical.runs[0].root)] {
                self.report(
                    rule::LIVENESS,
                    at,
                    format!("{name} is read, but it is not live: {}", self.why_dead(at, physical)),
                );
            }
        }
        for (block, own) in blocks.iter().enumerate() {
            let Some(flags) =
                own.live_ins.iter().find(|name| self.physical(name).is_some_and(|own| own.role == Role::Flags))
            else {
                continue;
            };
            for from in self.predecessors(block).filter(|&from| !flags_out[from]).collect_vec() {
                self.report_block(
                    rule::LIVE_IN,
                    block,
                    format!("{flags} is live into {}, but not out of {}", own.name, self.name(from)),
                );
            }
        }
    }

    /// A register may be read if a part of it is live, or if the instruction reads one around it, which is checked.
    fn is_excused(&self, instruction: &Instruction, register: &Physical, live: &[bool]) -> bool {
        let is_around = |other: &Physical| other.id != register.id && self.table.parts(other).contains(&register.id);
        matches!(register.role, Role::Reserved | Role::Special)
            || self.table.parts(register).iter().any(|&part| live[usize::from(part)])
            || instruction.implicit().filter_map(|other| self.physical(other.name)).any(is_around)
    }

    fn why_dead(&self, (block, index): At, register: &Physical) -> String {
        let own = &self.listing.blocks[block];
        let ending = |(at, instruction): (usize, &Instruction)| {
            let touches = |other: &&Register| self.physical(other.name).is_some_and(|other| other.overlaps(register));
            let flagged = instruction.registers().filter(touches).find(|other| other.is_killed || other.is_dead);
            let clobbers = |operand: &Operand| matches!(operand, Operand::Mask(text) if !mask::read(self.table, text).may_keep[usize::from(register.id)]);
            let verb = flagged.map(|other| if other.is_dead { "marks it dead" } else { "kills it" });
            verb.or(instruction.explicit().iter().any(clobbers).then_some("clobbers it"))
                .map(|verb| format!("{}#{at} {verb}", own.name))
        };
        own.instructions[..index]
            .iter()
            .enumerate()
            .rev()
            .find_map(ending)
            .unwrap_or_else(|| format!("it is not a live-in of {}", own.name))
    }

    fn virtual_liveness(&mut self) {
        let listing = self.listing;
        let mut virtuals =
            FxHashMap::<&str, Virtual>::with_capacity_and_hasher(listing.classes.len(), Default::default());
        let is_ssa = listing.has("IsSSA", "isSSA");
        for (block, own) in listing.blocks.iter().enumerate() {
            for (first, bundle) in bundles(&own.instructions) {
                let mentions = || {
                    (first..).zip(bundle).flat_map(|(index, own)| {
                        own.registers().filter(|own| own.is_virtual()).map(move |register| (index, own, register))
                    })
                };
                for (index, instruction, register) in mentions().filter(|(.., register)| register.reads()) {
                    let record = virtuals.entry(register.name).or_default();
                    let state = *record.state(block);
                    match state {
                        _ if instruction.is_phi() => {}
                        State { is_live: true, .. } => {}
                        State { killer: Some(killer), .. } => {
                            self.report(
                                rule::LIVENESS,
                                (block, index),
                                format!("{} is read, but {}#{killer} kills it", register.name, own.name),
                            );
                        }
                        _ if record.needs.last().is_some_and(|&((latest, _), _)| latest == block) => {}
                        _ => record.needs.push(((block, index), None)),
                    }
                }
                for (index, _, register) in
                    mentions().filter(|(_, own, register)| register.is_killed && register.reads() && !own.is_phi())
                {
                    *virtuals.entry(register.name).or_default().state(block) =
                        State { is_live: false, killer: Some(index) };
                }
                for (index, _, register) in mentions().filter(|(.., register)| register.is_def) {
                    let record = virtuals.entry(register.name).or_default();
                    record.state(block).is_live = !register.is_dead;
                    record.definitions += 1;
                    if is_ssa && record.definitions > 1 && bundle.len() == 1 {
                        self.report(
                            rule::SSA,
                            (block, index),
                            format!("{} is defined twice, in a function in SSA form", register.name),
                        );
                    }
                }
            }
        }
        for (at, phi) in placed(listing).filter(|(_, own)| own.is_phi()) {
            for (input, source) in phi.operands.iter().skip(1).tuples() {
                let source =
                    source.text().strip_prefix('%').and_then(block_name).and_then(|name| self.block_indexes.get(name));
                if let (Some(register), Some(&source)) =
                    (input.register().filter(|own| own.is_virtual() && own.reads()), source)
                {
                    virtuals.entry(register.name).or_default().needs.push((at, Some(source)));
                }
            }
        }
        let mut visits = vec![usize::MAX; listing.blocks.len()];
        let needed = virtuals.into_iter().filter(|(_, record)| !record.needs.is_empty());
        for (number, (name, mut record)) in needed.enumerate() {
            record.exits.extend(record.state);
            self.trace_back(name, &record, is_ssa, |block| std::mem::replace(&mut visits[block], number) != number);
        }
    }

    /// Follows each need up to the blocks that define the register.
    fn trace_back(&mut self, name: &str, record: &Virtual, is_ssa: bool, mut is_new: impl FnMut(usize) -> bool) {
        let mut pending = Vec::new();
        for &(at, source) in &record.needs {
            if record.definitions == 0 {
                self.report(rule::LIVENESS, at, format!("{name} is read, but nothing defines it"));
                continue;
            }
            let mut reaches_entry = is_ssa && at.0 == 0 && source.is_none();
            match source {
                Some(source) => pending.push(source),
                None => pending.extend(self.predecessors(at.0)),
            }
            while let Some(block) = pending.pop() {
                let exit = record
                    .exits
                    .binary_search_by_key(&block, |&(own, _)| own)
                    .map_or(State::default(), |found| record.exits[found].1);
                if exit.is_live || !is_new(block) {
                    continue;
                }
                if let Some(killer) = exit.killer {
                    self.report(
                        rule::LIVENESS,
                        (block, killer),
                        format!("this kills {name}, which {}#{} still needs", self.name(at.0), at.1),
                    );
                    continue;
                }
                reaches_entry |= block == 0;
                pending.extend(self.predecessors(block));
            }
            if reaches_entry {
                self.report(
                    rule::DOMINANCE,
                    at,
                    format!("{name} is read, but on some path from the entry it is not defined, or is marked dead"),
                );
            }
        }
    }
}
