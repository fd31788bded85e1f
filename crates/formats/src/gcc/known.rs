//! Finds, for one listing alone, which places hold an [`Invariant`] on every path, and writes that into its steps.
//!
//! The stack pointer is one such place, so this also follows pushes.

use super::bases::Bases;
use super::flow::Flow;
use super::invariant::Invariant;
use super::listing::Listing;
use super::step::{Destination, Expr, Memory, Runs, Step, size_of};
use regscope_core::ir::{Bytes, SpaceId};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// No function has this space. It stands for the frame until the slots are known.
const FRAME: SpaceId = SpaceId(u32::MAX);
const FRAME_ORIGIN: i64 = 1 << 29;

/// These bytes hold the bytes of a value from an offset on.
#[derive(Clone, PartialEq)]
pub struct Fact {
    run: Bytes,
    value: Rc<Invariant>,
    offset: u32,
}

type Facts = Vec<Fact>;

pub struct Analysis<'k> {
    pub listing: &'k Listing<'k>,
    pub flow: &'k Flow,
    pub bases: &'k Bases,
    pub stack_pointer: Bytes,
    pub is_big_endian: bool,
    /// Invariants that a note says are equal to simpler ones.
    pub aliases: &'k FxHashMap<Invariant, Invariant>,
    /// The pseudos that are set just once, with what is known of each so far. They need no fact in every block.
    pub set_once: FxHashMap<SpaceId, Option<Option<Fact>>>,
}

pub fn is_spill(memory: &Memory) -> bool {
    memory.class.ends_with(" %sfp")
}

impl Analysis<'_> {
    pub fn annotate(mut self, steps: &mut [Step]) {
        let at_entry = Fact { run: self.stack_pointer, value: Rc::new(self.bases.stack_pointer.clone()), offset: 0 };
        let (order, mut starts) = (self.flow.reverse_postorder(), vec![None::<Facts>; self.flow.exits.len()]);
        starts[0] = Some(vec![at_entry.clone()]);
        let mut is_stable = false;
        while !is_stable {
            is_stable = true;
            let mut is_done = vec![false; starts.len()];
            for &block in &order {
                let (Some(mut facts), Some(insns)) = (starts[block].clone(), self.listing.blocks.get(block)) else {
                    continue;
                };
                is_done[block] = true;
                for step in &mut steps[insns.insns.clone()] {
                    is_stable &= self.pass(step, &mut facts);
                }
                // The unwinder pops the arguments.
                let unwound =
                    vec![at_entry.clone(); usize::from(facts.iter().any(|fact| fact.run == self.stack_pointer))];
                let call = steps[insns.insns.clone()].last().and_then(|step| step.call.as_ref());
                let is_kept =
                    |fact: &&Fact| fact.run != self.stack_pointer && call.is_some_and(|call| !call.is_sparing);
                let thrown = || facts.iter().filter(is_kept).chain(&unwound).cloned().collect();
                let abnormal = self.flow.abnormal[block].iter().map(|&next| (next, thrown()));
                for (next, facts) in
                    self.flow.exits[block].ways().iter().map(|&next| (next, facts.clone())).chain(abnormal)
                {
                    let start = starts[next].get_or_insert_with(|| facts.clone());
                    let count = start.len();
                    start.retain(|fact| facts.contains(fact));
                    is_stable &= start.len() == count || !is_done[next];
                }
            }
        }
    }

    fn frame_bytes(&self, memory: &Memory) -> Option<Bytes> {
        let offset =
            memory.address.invariant()?.offset_from(&self.bases.frame).filter(|it| it.unsigned_abs() < 1 << 28)?;
        let start =
            if self.is_big_endian { FRAME_ORIGIN - offset - i64::from(memory.size) } else { FRAME_ORIGIN + offset };
        Some(Bytes::new(FRAME, start as u32, memory.size))
    }

    fn look_up(&self, runs: &[Bytes], facts: &Facts) -> Option<Invariant> {
        let of_run = |run: Bytes| {
            let fact = match self.set_once.get(&run.space) {
                Some(fact) => fact.as_ref()?.as_ref().filter(|fact| fact.run.contains(run))?,
                None => facts.iter().find(|fact| fact.run.contains(run))?,
            };
            Some((&fact.value, fact.offset + run.start - fact.run.start))
        };
        let ((value, offset), mut size) = (of_run(*runs.first()?)?, 0);
        for &run in runs {
            of_run(run).filter(|&other| other == (value, offset + size))?;
            size += run.len;
        }
        match value.as_number() {
            _ if offset == 0 => Some((**value).clone().narrowed(size)),
            Some(number) if offset < 16 => Some(Invariant::number(number >> (8 * offset)).narrowed(size)),
            _ => None,
        }
    }

    fn loaded(&self, memory: &Memory, facts: &Facts) -> Option<Invariant> {
        if is_spill(memory) {
            return self.look_up(&[self.frame_bytes(memory)?], facts);
        }
        let address =
            memory.address.invariant().filter(|_| memory.is_constant && !memory.is_volatile && memory.size > 0)?;
        // The low bytes are the same however many are loaded.
        let lowest = Invariant {
            offset: address.offset.wrapping_add(if self.is_big_endian { memory.size.into() } else { 0 }),
            ..address
        };
        Some(self.simplest(Invariant::of_operation("load", 0, &[(lowest, 0)])?).narrowed(memory.size))
    }

    fn simplest(&self, value: Invariant) -> Invariant {
        self.aliases.get(&value).cloned().unwrap_or(value)
    }

    /// Takes the facts past a step. False if that changes what is known of a pseudo that is set once.
    fn pass(&mut self, step: &mut Step, facts: &mut Facts) -> bool {
        step.change_expressions(&mut |expr| match expr {
            Expr::Place(place) => place.known = self.look_up(&place.runs, facts),
            Expr::Memory(memory) => memory.known = self.loaded(memory, facts),
            Expr::Invariant(_) | Expr::Operation(_) => {}
        });
        let written = |to: &Destination| match to.memory() {
            Some(memory) => self.frame_bytes(memory).into_iter().collect(),
            None => to.reach(),
        };
        let destroyed = step.call.iter().flat_map(|call| call.destroys.iter().copied());
        for run in step.destinations().flat_map(written).chain(destroyed) {
            facts.retain(|fact| !fact.run.overlaps(run));
        }
        let mut is_stable = true;
        for set in step.sets.iter_mut().chain(&mut step.increments) {
            let runs: Runs = match set.to.memory() {
                Some(memory) => self.frame_bytes(memory).filter(|_| is_spill(memory)).into_iter().collect(),
                None => set.to.runs().into(),
            };
            set.value = set.from.invariant().map(|value| self.simplest(value).narrowed(size_of(&runs)));
            let (value, mut offset) = (set.value.clone().map(Rc::new), 0);
            for run in runs {
                let fact = value.clone().map(|value| Fact { run, value, offset });
                offset += run.len;
                match self.set_once.get_mut(&run.space) {
                    Some(known @ None) => *known = Some(fact),
                    Some(Some(known)) if *known != fact && known.is_some() => (*known, is_stable) = (None, false),
                    Some(Some(_)) => {}
                    None => facts.extend(fact),
                }
            }
        }
        is_stable
    }
}
