//! What one instruction does on its own side: some effects, and perhaps an operation that the other side may have too.

mod copies;
mod equivalents;
mod expansions;
mod marks;
mod moves;
mod operation;
mod stack;

use super::folding::Folded;
use super::frames::Frames;
use super::pair::{Pair, Understood};
use super::slots::Slots;
use super::storage::Storage;
use super::walk::{Item, Part};
use crate::mir::{Instruction, Register};
use crate::pipeline::Freedom;
use crate::place::{self, Place, Runs, UpperBytes};
use crate::table::{Extension, Flag, Fold, Kind, Opcode};
use crate::validate::{Frame, PARALLEL_BUNDLE};
use compact_str::{CompactString, format_compact};
use regscope_core::ir::{Bytes, Effect, Expression, Side};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::OnceCell;

const MALFORMED: &str = "its operands are not those of its opcode";

/// The names of spaces that no listing has.
pub(super) const UNDEF: &str = "undef";
/// What a memory form loads for itself.
const LOADED: &str = "loaded";
pub(super) const MEMORY: &str = "memory";
/// Memory as a load sees it that no plain store of the function affects.
pub(super) const UNALIASED: &str = "unaliased";

#[derive(Default)]
pub(super) struct Meaning {
    /// These come first.
    pub effects: Vec<Effect>,
    pub operation: Option<Operation>,
}

#[derive(Default)]
pub(super) struct Operation {
    /// Its opcode and its operands other than registers. Operations of one name compute one function.
    pub name: CompactString,
    pub inputs: SmallVec<[Bytes; 4]>,
    /// In the order of the opcode's description.
    pub results: SmallVec<[Output; 2]>,
    /// What follows for the bytes around the results.
    pub afterwards: Vec<Effect>,
    /// The version of memory that it loads from, unless what it loads never changes.
    pub memory: Option<Bytes>,
    pub is_store: bool,
    /// Whether its first two inputs may be exchanged.
    pub is_symmetric: bool,
}

pub(super) struct Output {
    pub runs: Runs,
    pub is_dead: bool,
}

impl Operation {
    pub fn sizes(&self) -> (u32, u32) {
        let results = self.results.iter().flat_map(|result| &result.runs);
        (self.inputs.iter().map(|run| run.len).sum(), results.map(|run| run.len).sum())
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let loads = |operation: &Self| operation.memory.is_some();
        self.name == other.name
            && self.sizes() == other.sizes()
            && (loads(self), self.is_store) == (loads(other), other.is_store)
    }
}

/// What is known of the function before any instruction is described.
pub(super) struct Facts<'a> {
    pub slots: Slots,
    pub frames: Option<Frames>,
    /// For which loads never change.
    pub memory: Frame<'a>,
    /// The results of loads that may pass every plain store on their way.
    pub unaliased: FxHashSet<&'a str>,
    /// For each local that the pass merged into another, the name of that one.
    pub merged: FxHashMap<u32, u32>,
    pub folded: Folded<'a>,
}

pub(super) struct Describer<'a, 'f> {
    pair: Pair<'a>,
    facts: &'f Facts<'a>,
    pub storage: Storage<'a>,
    upper_bytes: UpperBytes,
    /// Whether that choice was needed.
    pub has_partial_copy: bool,
    /// The register form of each memory form that the pass may have split.
    unfolded: FxHashMap<&'static str, (&'static Opcode, Fold)>,
    /// Whether sums are cut at each narrower width, as their low bytes depend only on their inputs' low bytes.
    cuts_sums: bool,
    may_use_red_zone: bool,
    /// The stack of the program after, once the frame is laid out.
    pub stack: Option<Bytes>,
    /// The registers that the program before marks as written by instructions that do not write them.
    stray_marks: OnceCell<FxHashSet<&'a str>>,
    /// Those of the instruction in hand.
    effects: Vec<Effect>,
}

impl<'a, 'f> Describer<'a, 'f> {
    pub fn new(pair: Pair<'a>, facts: &'f Facts<'a>, mut storage: Storage<'a>, upper_bytes: UpperBytes) -> Self {
        Self {
            stack: facts.frames.as_ref().map(|frames| frames.add_stack(&mut storage.spaces)),
            pair,
            facts,
            storage,
            upper_bytes,
            has_partial_copy: false,
            unfolded: equivalents::unfolded(pair),
            cuts_sums: equivalents::widens_sums(pair),
            may_use_red_zone: expansions::may_use_red_zone(pair),
            stray_marks: OnceCell::new(),
            effects: Vec::new(),
        }
    }

    pub fn has_unfolded(&self) -> bool {
        !self.unfolded.is_empty()
    }

    /// Whether the pass may commute it in a way that its name and the order of its inputs do not hide.
    pub fn commutes_irregularly(&self, instruction: &Instruction) -> bool {
        self.pair.may(Freedom::Commutes) && instruction.is(Flag::Commutable) && self.canonical(instruction).is_none()
    }

    /// The items of one side of a stretch. The error is of the first that is not understood.
    pub fn describe_all(&mut self, side: Side, items: &[Item<'a>]) -> Result<Vec<Meaning>, (Item<'a>, String)> {
        let mut meanings = Vec::with_capacity(items.len());
        for group in items.chunk_by(|left, right| {
            matches!(left.part, Part::Phi(_)) && (left.part, left.block) == (right.part, right.block)
        }) {
            let outcome = match group[0].part {
                Part::Phi(from) => self.phis(side, group, from, &mut meanings),
                _ => self.describe(side, group[0]).map(|meaning| meanings.push(meaning)),
            };
            outcome.map_err(|reason| (group[0], reason))?;
        }
        Ok(meanings)
    }

    pub fn describe(&mut self, side: Side, item: Item<'a>) -> Understood<Meaning> {
        self.effects.clear();
        self.admit(item.instruction)?;
        let mut operation = None;
        let is_predicated = self.pair.subtarget.hooks.is_predicated(item.instruction);
        let is_done = item.part == Part::Skipped
            || (!is_predicated
                && (self.frame_code(side, item)? || self.moves(side, item)? || self.pieces(side, item.instruction)?));
        if !is_done {
            operation = Some(self.operation(side, item, None)?);
        }
        Ok(self.finish_meaning(side, item, operation))
    }

    /// The machine has no operand list: a call after the pass reads and writes what `original` does before it.
    pub fn describe_anchor(
        &mut self,
        side: Side,
        item: Item<'a>,
        original: &'a Instruction<'a>,
        other: &Instruction,
    ) -> Understood<Meaning> {
        self.effects.clear();
        self.admit(item.instruction)?;
        let anchor = operation::Anchor { original, is_expanded: item.instruction.name != other.name };
        let operation = self.operation(side, item, Some(anchor))?;
        Ok(self.finish_meaning(side, item, Some(operation)))
    }

    fn finish_meaning(&mut self, side: Side, item: Item, mut operation: Option<Operation>) -> Meaning {
        if let Some(effect) = self.new_stack_pointer(side, item) {
            operation.as_mut().map_or(&mut self.effects, |operation| &mut operation.afterwards).push(effect);
        }
        Meaning { effects: std::mem::take(&mut self.effects), operation }
    }

    /// Refuses what is known to be outside the model.
    fn admit(&self, instruction: &Instruction) -> Understood {
        match self.pair.subtarget.kind(instruction) {
            None => Err(self.pair.subtarget.no_such_opcode()),
            Some(Kind::Unsupported(reason)) => Err(reason.into()),
            Some(_) if instruction.opens_bundle => Err(PARALLEL_BUNDLE.into()),
            Some(_) => Ok(()),
        }
    }

    fn lose(&mut self, side: Side, runs: &[Bytes]) {
        place::lose(&mut self.effects, side, runs);
    }

    fn compute(&mut self, target: Bytes, name: CompactString, inputs: SmallVec<[Bytes; 2]>) {
        self.effects.push(Effect::Compute(target, Box::new(Expression::Apply { name, inputs })));
    }

    /// The bytes that an input is read from. After the pass, `undef` lets later passes put anything there.
    fn source(&mut self, side: Side, register: &Register) -> Understood<Place> {
        let place = self.storage.place(side, register)?;
        if register.is_undef {
            let undefined = self.storage.spare(side, UNDEF, place.size());
            self.lose(side, &[undefined]);
            return Ok(Place::of(undefined));
        }
        if self.pair.subtarget.is_zero(register) {
            place::fill(&mut self.effects, &place.runs, 0);
        }
        Ok(place)
    }

    /// Accounts for the bytes around a result that a real instruction wrote.
    fn surround(&mut self, side: Side, opcode: &str, register: &Register, place: &Place, effects: &mut Vec<Effect>) {
        let size = place.runs.first().map_or(0, |run| run.len);
        let extension = self.pair.subtarget.hooks.rest_of_register(opcode, size);
        match extension {
            _ if place.rest.is_empty() => {}
            Some(Extension::Zero) => place::fill(effects, &place.rest, 0),
            Some(_) => place::lose(effects, side, &place.rest),
            None => {}
        }
        self.forget_other_parts(side, register, place, extension.is_some(), effects);
    }

    /// `undef` on a result that is part of a value says that the value's other parts no longer matter.
    fn forget_other_parts(
        &self,
        side: Side,
        register: &Register,
        place: &Place,
        sets_rest: bool,
        effects: &mut Vec<Effect>,
    ) {
        if register.is_undef
            && !register.part.is_empty()
            && let Some(first) = place.runs.first()
        {
            let written = if sets_rest { [&place.runs[..], &place.rest].concat() } else { place.runs.to_vec() };
            place::lose(effects, side, &place::complement(self.storage.spaces.whole(first.space), &written));
        }
    }

    /// The flags and the like that a move or a constant sets on the side.
    fn side_results(&mut self, side: Side, item: Item) -> Understood {
        let instruction = item.instruction;
        for register in instruction.implicit().filter(|register| register.is_def) {
            if !self.is_real(instruction, register) || self.is_tracked(register) {
                continue;
            }
            let runs = self.storage.place(side, register)?.runs;
            match runs[..] {
                [run] if !instruction.leaves_unread(register) => {
                    self.compute(run, format_compact!("{}.{}", instruction.name, register.name), SmallVec::new())
                }
                _ => self.lose(side, &runs),
            }
        }
        let mut effects = std::mem::take(&mut self.effects);
        let outcome = self.forget_marked(side, item, &mut effects);
        self.effects = effects;
        outcome
    }

    /// The version of memory that a load reads, or `None` if what it reads never changes.
    fn memory_of(&mut self, side: Side, load: &Instruction) -> Option<Bytes> {
        // A pass that merges blocks may drop the memory operands that say so.
        let may_move =
            (self.pair.may(Freedom::Moves) || self.pair.may(Freedom::Merges)) && !self.pair.may(Freedom::Restructures);
        let listing = self.pair.listing(side);
        // Some version takes it for no load at all.
        let is_no_load = !load.memory.loads && load.opcode.is_some_and(|opcode| !opcode.is_always(Flag::Loads));
        if may_move
            && (load.name == "LOAD_STACK_GUARD"
                || (is_no_load && load.registers().all(|register| register.is_def))
                || self.facts.memory.is_unchanging(load)
                || (!listing.fixed_stack.is_empty() && self.facts.slots.is_steady_argument(listing, load)))
        {
            return None;
        }
        let is_unaliased = load.result().is_some_and(|result| self.facts.unaliased.contains(result.name));
        Some(self.storage.spare(side, if is_unaliased { UNALIASED } else { MEMORY }, 1))
    }
}
