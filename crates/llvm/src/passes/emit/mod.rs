//! The effects of one row: of paired operations, and of terms.

mod anchors;

use super::commuting::Commutables;
use super::frames::{Base, Frames, Pointer, Saves};
use super::meaning::{Describer, MEMORY, Meaning, Operation, UNALIASED, UNDEF};
use super::pair::{Both, Pair, SIDES};
use super::rows::{Row, Steps};
use crate::mir::Instruction;
use crate::pipeline::Freedom;
use crate::place::{self, Runs};
use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use regscope_core::Finding;
use regscope_core::ir::{Assignment, Bytes, Effect, Equation, Expression, Function, ProgPoint, Side, Site};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A paired operation that has run on one side only.
struct Underway {
    /// Copies of the inputs that it had there.
    inputs: SmallVec<[Bytes; 4]>,
    /// Its results, for the other side.
    results: Runs,
}

pub(super) struct Emitter<'a, 'p> {
    pair: Pair<'a>,
    pub describer: Describer<'a, 'p>,
    frames: Option<&'p Frames>,
    saves: &'p Saves<'a>,
    /// Whether any load is a term, so that memory needs versions.
    needs_memory: bool,
    /// By their step before the pass.
    underway: FxHashMap<usize, Underway>,
    stores_underway: u32,
    /// What each mask destroys.
    clobbers: FxHashMap<&'a str, (Vec<Effect>, bool)>,
    /// For each register that the function must give back, its value at the entry and its location.
    saved: Vec<Equation>,
    commutables: Commutables,
    mask_doubt: Option<Finding>,
}

fn result_runs(operation: &Operation) -> Runs {
    operation.results.iter().flat_map(|result| &result.runs).copied().collect()
}

/// The values and the locations, of which `own` are those of `side`.
fn by_side<'r>(side: Side, own: &'r [Bytes], others: &'r [Bytes]) -> impl Iterator<Item = Equation> + 'r {
    if side == Side::Before { Equation::zip(own, others) } else { Equation::zip(others, own) }
}

impl<'a, 'p> Emitter<'a, 'p> {
    pub fn new(
        pair: Pair<'a>,
        mut describer: Describer<'a, 'p>,
        frames: Option<&'p Frames>,
        saves: &'p Saves<'a>,
        needs_memory: bool,
    ) -> Self {
        let storage = &mut describer.storage;
        let mut saved = saves.registers.iter().flat_map(|register| storage.all_of(register)).collect_vec();
        if frames.is_some() {
            for register in &mut saved {
                register.value = storage.at_entry(register.value);
            }
        }
        let (underway, clobbers, commutables) = Default::default();
        Self {
            pair,
            describer,
            frames,
            saves,
            needs_memory,
            underway,
            stores_underway: 0,
            clobbers,
            saved,
            commutables,
            mask_doubt: None,
        }
    }

    pub fn row(&mut self, site: Site, steps: &mut Steps, row: Row) -> Vec<Effect> {
        let mut effects = Vec::new();
        let mut operations = Both::<Option<Operation>>::default();
        for side in SIDES {
            if let Some(index) = row[side] {
                let Meaning { effects: first, operation } = &mut steps[side][index].meaning;
                append(&mut effects, first);
                operations[side] = operation.take();
            }
        }
        let is_paired = |side: Side| row[side].is_some_and(|index| steps[side][index].is_paired);
        if let (Some(before), Some(after), true) = (&operations.before, &operations.after, is_paired(Side::Before)) {
            self.read(site, &before.inputs, &after.inputs, before.is_symmetric, &mut effects);
            let mut written: SmallVec<_> = Equation::zip(&result_runs(before), &result_runs(after)).collect();
            if before.is_store && self.stores_underway == 0 {
                written.extend(self.version(MEMORY));
            }
            effects.extend(Effect::write(written));
        } else {
            for side in SIDES {
                let (Some(index), Some(operation)) = (row[side], &operations[side]) else { continue };
                match steps[side][index].partner.filter(|_| is_paired(side)) {
                    Some(partner) => self.moved(site, side, (index, partner), operation, steps, &mut effects),
                    None => self.term(side, steps[side][index].item.instruction, operation, &mut effects),
                }
            }
        }
        for operation in [operations.before, operations.after].iter_mut().flatten() {
            if operation.is_symmetric {
                self.note_low_sums(&effects);
            }
            effects.append(&mut operation.afterwards);
        }
        effects
    }

    /// The low bytes of a sum commute as the sum does.
    fn note_low_sums(&mut self, effects: &[Effect]) {
        for effect in effects.iter().filter(|_| self.pair.may(Freedom::ConvertsSums)) {
            if let Effect::Compute(_, expression) = effect
                && let Expression::Apply { name, inputs } = &**expression
                && name.starts_with("sum")
                && name.contains("[1,1]")
                && inputs.len() == 2
            {
                self.commutables.symmetric.insert(name.clone());
            }
        }
    }

    fn read(
        &mut self,
        site: Site,
        values: &[Bytes],
        locations: &[Bytes],
        is_symmetric: bool,
        effects: &mut Vec<Effect>,
    ) {
        if is_symmetric {
            self.commutables.reads.insert(ProgPoint { site, effect: effects.len() as u32 });
        }
        let storage = &self.describer.storage;
        let is_needed = |equation: &Equation| is_symmetric || !storage.is_spare(Side::Before, UNDEF, equation.value);
        effects.extend(Equation::zip(values, locations).filter(is_needed).map(Effect::Read));
    }

    /// A new version of memory, the same on both sides.
    fn version(&mut self, name: &'static str) -> Option<Equation> {
        let storage = &mut self.describer.storage;
        self.needs_memory
            .then(|| Equation::new(storage.spare(Side::Before, name, 1), storage.spare(Side::After, name, 1)))
    }

    /// Where it runs first, its results are written on both sides, on the other into stand-ins. Where it runs second,
    /// its inputs are read against copies of those that it had first.
    fn moved(
        &mut self,
        site: Site,
        side: Side,
        (index, partner): (usize, usize),
        operation: &Operation,
        steps: &Steps,
        effects: &mut Vec<Effect>,
    ) {
        let key = if side == Side::Before { index } else { partner };
        let results = result_runs(operation);
        if let Some(first) = self.underway.remove(&key) {
            let (values, locations) = if side == Side::Before {
                (&operation.inputs, &first.inputs)
            } else {
                (&first.inputs, &operation.inputs)
            };
            self.read(site, values, locations, operation.is_symmetric, effects);
            if !results.is_empty() {
                effects.push(Effect::Copy(side, Assignment::zip(&results, &first.results).collect()));
            }
            self.stores_underway -= u32::from(operation.is_store);
            if operation.is_store && self.stores_underway == 0 {
                effects.extend(Effect::write(self.version(MEMORY).into_iter().collect()));
            }
            return;
        }
        let others = if side == Side::Before { &steps.after } else { &steps.before };
        let later = others[partner].meaning.operation.as_ref().expect("a partner that has not run has its operation");
        let storage = &mut self.describer.storage;
        let inputs: SmallVec<_> = operation.inputs.iter().map(|&input| storage.stand_in(input)).collect();
        let stand_ins: Runs = result_runs(later).into_iter().map(|result| storage.stand_in(result)).collect();
        if !inputs.is_empty() {
            effects.push(Effect::Copy(side, Assignment::zip(&inputs, &operation.inputs).collect()));
        }
        effects.extend(Effect::write(by_side(side, &results, &stand_ins).collect()));
        self.underway.insert(key, Underway { inputs, results: stand_ins });
        self.stores_underway += u32::from(operation.is_store);
        // Until the other side has stored too, no load of one side is equal to any of the other.
        if let Some(memory) = self.version(MEMORY).filter(|_| operation.is_store) {
            let unordered = Expression::Apply { name: "reordered".into(), inputs: SmallVec::new() };
            effects.extend([
                Effect::Compute(memory.value, Box::new(unordered)),
                Effect::Clobber([memory.location].into()),
            ]);
        }
    }

    fn term(&mut self, side: Side, instruction: &Instruction, operation: &Operation, effects: &mut Vec<Effect>) {
        let inputs: SmallVec<[Bytes; 2]> = operation.inputs.iter().copied().chain(operation.memory).collect();
        let live = || operation.results.iter().enumerate().filter(|(_, result)| !result.is_dead);
        // All results come from the old inputs, and a tuple's members are not neighbours.
        let is_direct = live().count() == 1 && live().all(|(_, result)| result.runs.len() == 1);
        let size = |runs: &Runs| runs.iter().map(|run| run.len).sum::<u32>();
        let all = self.describer.storage.spare(
            side,
            "results",
            live().map(|(_, result)| size(&result.runs)).sum::<u32>().max(1),
        );
        let (mut copies, mut offset) = (SmallVec::new(), 0);
        for (index, result) in live() {
            let name: CompactString =
                if index == 0 { operation.name.clone() } else { format_compact!("{}.{index}", operation.name) };
            if operation.is_symmetric {
                self.commutables.symmetric.insert(name.clone());
            }
            if !operation.is_symmetric && self.describer.commutes_irregularly(instruction) {
                self.commutables.irregular.insert(name.clone());
            }
            let target = if is_direct { result.runs[0] } else { all.slice(offset, size(&result.runs)) };
            effects.push(Effect::Compute(target, Box::new(Expression::Apply { name, inputs: inputs.clone() })));
            if !is_direct {
                copies.extend(Assignment::zip(&result.runs, &[target]));
            }
            offset += target.len;
        }
        if !copies.is_empty() {
            effects.push(Effect::Copy(side, copies));
        }
        for result in operation.results.iter().filter(|result| result.is_dead) {
            place::lose(effects, side, &result.runs);
        }
    }

    /// Gives the function its entry and its spaces.
    pub fn finish(mut self, function: &mut Function) -> (Commutables, Option<Finding>) {
        let mut arrivals: SmallVec<_> = self.describer.storage.roots.iter().map(|root| root.whole()).collect();
        arrivals.extend([self.version(MEMORY), self.version(UNALIASED), self.return_address()].into_iter().flatten());
        let storage = &self.describer.storage;
        function.entry = vec![Effect::Write(arrivals), Effect::Undefine(storage.undefined_at_entry().collect())];
        if let Some(register) = self.pair.subtarget.restored_by_calls().and_then(|register| storage.both(register)) {
            place::restore(&mut function.entry, register);
        }
        if let Some((frames, stack)) = self.frames.zip(self.describer.stack) {
            let registers = self.saves.registers.iter().flat_map(|register| storage.all_of(register));
            let copies =
                self.saved.iter().zip(registers).map(|(saved, register)| Assignment::new(saved.value, register.value));
            function.entry.push(Effect::Copy(Side::Before, copies.collect()));
            let start = Pointer { base: Base::Entry, offset: 0 };
            let stack_pointer = storage.physical(Side::After, self.pair.stack_pointer()).runs[0];
            function.entry.push(self.describer.point_at(Side::After, stack_pointer, start));
            for (root, pointer) in
                frames.pointers_in_body().iter().filter_map(|&(id, pointer)| Some((storage.root(id)?, pointer)))
            {
                let value = root.whole().value.slice(0, root.extent.min(self.pair.pointer_size()));
                function.entry.push(self.describer.point_at(Side::Before, value, pointer));
            }
            function.frame = frames.layout(self.pair, stack);
        }
        function.entry.retain(|effect| effect.targets().next().is_some());
        function.spaces = self.describer.storage.spaces;
        (self.commutables, self.mask_doubt)
    }
}

/// Most rows have the effects of one side alone, which then need no new list.
fn append(effects: &mut Vec<Effect>, more: &mut Vec<Effect>) {
    if effects.is_empty() {
        std::mem::swap(effects, more);
    } else {
        effects.append(more);
    }
}
