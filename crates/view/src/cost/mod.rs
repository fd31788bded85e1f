//! What an allocation costs: the moves that it needs, and how often they run. `stats --json` prints these types, so
//! fields may only be added.

mod classes;
mod crowding;
mod loops;

pub(crate) use classes::{CLASS_NAMES, classes};

use crate::symbols;
use itertools::Itertools;
use loops::Loops;
use regscope_core::Cfg;
use regscope_core::ir::{BlockId, Bytes, Effect, Function, Side, Stage};
use regscope_core::solve::Solution;
use regscope_formats::Unit;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

const MAX_LISTED: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub count: usize,
    /// Each counted as often as its block runs in one call.
    pub weighted: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moves {
    pub spills: Count,
    pub reloads: Count,
    pub copies: Count,
    pub rematerialisations: Count,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    #[serde(flatten)]
    pub moves: Moves,
    /// Whether the weights come from the dump's branch probabilities, and not from the depth of loops.
    pub has_probabilities: bool,
    /// The costliest, each without the loops inside it.
    pub loops: Vec<LoopCost>,
    /// The costliest of those that are spilt.
    pub values: Vec<ValueCost>,
    pub pressure: Vec<Pressure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopCost {
    pub head: String,
    pub depth: u32,
    #[serde(flatten)]
    pub moves: Moves,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueCost {
    pub value: String,
    pub spills: Count,
    pub reloads: Count,
    /// Of the places where it is in no register: a call if there is one, and else where most registers are taken.
    pub crowded_at: Option<Crowd>,
}

/// The most registers of a class that are needed at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pressure {
    pub class: String,
    pub most: usize,
    /// How many of them the function uses.
    pub used: usize,
    pub block: String,
    pub instruction: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crowd {
    pub block: String,
    pub instruction: String,
    /// As messages name the instruction.
    pub label: String,
    pub is_call: bool,
    /// The values that have a register just before it.
    pub live: Vec<String>,
}

impl Count {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.weighted += other.weighted;
    }
}

impl Moves {
    pub const NAMES: [&str; 4] = ["spills", "reloads", "copies", "remats"];

    pub fn counts(&self) -> [Count; 4] {
        [self.spills, self.reloads, self.copies, self.rematerialisations]
    }

    fn counts_mut(&mut self) -> [&mut Count; 4] {
        [&mut self.spills, &mut self.reloads, &mut self.copies, &mut self.rematerialisations]
    }

    pub fn add(&mut self, other: &Self) {
        self.counts_mut().into_iter().zip(other.counts()).for_each(|(own, other)| own.add(other));
    }

    pub fn weighted(&self) -> f64 {
        self.counts().iter().map(|count| count.weighted).sum()
    }
}

/// A weight, to about three figures.
pub fn weight_text(weight: f64) -> String {
    match weight.abs() {
        1e7.. => format!("{weight:.2e}"),
        ..100.0 if weight.fract() != 0.0 => format!("{weight:.1}"),
        _ => format!("{weight:.0}"),
    }
}

/// In the order of [`Moves::counts`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Spill,
    Reload,
    Copy,
    Rematerialisation,
}

/// Each with its slot, or else its register. An operand that is a slot counts as a reload or a spill.
fn moves(function: &Function, effects: &[Effect], is_inserted: bool) -> Vec<(Kind, Bytes)> {
    let spaces = &function.spaces;
    let is_slot = |run: &Bytes| !spaces.is_value(*run) && !spaces.is_register(*run);
    let has_copy = effects.iter().any(|effect| matches!(effect, Effect::Copy(Side::After, _)));
    let mut moves = Vec::new();
    for effect in effects {
        if let Effect::Copy(Side::After, copies) = effect {
            let is_real = |run: Bytes| !spaces[run.space].is_scratch;
            let between_registers = copies.iter().filter(|copy| !is_slot(&copy.to) && !is_slot(&copy.from));
            let real = between_registers.filter(|copy| copy.to != copy.from && is_real(copy.to) && is_real(copy.from));
            moves.extend(real.map(|copy| (Kind::Copy, copy.to)));
        }
        match effect {
            Effect::Copy(_, copies) if copies.iter().all(|copy| copy.to == copy.from) => continue,
            Effect::Clobber(_) | Effect::Scramble(_) => continue,
            Effect::Remat(pair) => moves.push((Kind::Rematerialisation, pair.location)),
            Effect::Compute(target, _) if is_inserted && !has_copy && spaces.is_register(*target) => {
                moves.push((Kind::Rematerialisation, *target));
            }
            _ => {}
        }
        moves.extend(effect.inputs().filter(is_slot).map(|slot| (Kind::Reload, slot)));
        moves.extend(effect.targets().filter(is_slot).map(|slot| (Kind::Spill, slot)));
    }
    // The pieces of one register or slot are one move, but neighbouring slots that two registers fill or take are two.
    let partner = |run: Bytes| {
        let mut copies = effects.iter().flat_map(|effect| match effect {
            Effect::Copy(Side::After, copies) => &copies[..],
            _ => &[],
        });
        copies.find_map(|copy| {
            (copy.to == run).then_some(copy.from.space).or((copy.from == run).then_some(copy.to.space))
        })
    };
    moves.dedup_by(|(kind, run), (same, earlier)| {
        kind == same && run.space == earlier.space && run.start == earlier.end() && partner(*run) == partner(*earlier)
    });
    moves.into_iter().unique().collect()
}

/// The moves of each block, which is all that a tint needs.
pub(crate) struct Tally {
    loops: Loops,
    frequencies: Vec<f64>,
    has_probabilities: bool,
    pub blocks: Vec<Moves>,
}

impl Tally {
    /// `None` unless the function is an allocation whose effects are known.
    pub fn new(unit: &Unit, function: &Function, cfg: &Cfg) -> Option<Self> {
        if function.stage != Stage::Allocated || function.pass.is_some() {
            return None;
        }
        let loops = Loops::new(function, cfg);
        let ids: FxHashMap<_, _> = function.block_ids().map(|id| (function.block(id).name.as_str(), id)).collect();
        let given = unit.probabilities(function).into_iter();
        let given = given.filter_map(|(from, to, share)| Some(((*ids.get(from)?, *ids.get(to)?), share))).collect();
        let measured = loops.frequencies(cfg, &given);
        let has_probabilities = measured.is_some();
        let frequencies = measured.unwrap_or_else(|| loops.frequencies_by_depth());
        let of_block = |id: BlockId| {
            let rows = function.block(id).insts.iter().map(|row| (&row.effects, row.is_inserted()));
            let edges = cfg.outgoing(id).iter().map(|&edge| (&function.edge(edge).effects, true));
            let mut all = Moves::default();
            for (kind, _) in rows.chain(edges).flat_map(|(effects, is_inserted)| moves(function, effects, is_inserted))
            {
                all.counts_mut()[kind as usize].add(Count { count: 1, weighted: frequencies[id.index()] });
            }
            all
        };
        let blocks = function.block_ids().map(of_block).collect();
        Some(Self { loops, frequencies, has_probabilities, blocks })
    }

    /// Values and pressure need the solution, and take as long as all its sets are large.
    pub fn cost(&self, function: &Function, solution: Option<&mut Solution>) -> Cost {
        let (mut moves, mut by_loop) = (Moves::default(), FxHashMap::<BlockId, Moves>::default());
        for (block, own) in function.block_ids().zip(&self.blocks) {
            moves.add(own);
            if let Some(head) = self.loops.head(block).filter(|_| own.weighted() > 0.0) {
                by_loop.entry(head).or_default().add(own);
            }
        }
        let by_cost =
            by_loop.into_iter().sorted_by(|a, b| b.1.weighted().total_cmp(&a.1.weighted()).then(a.0.cmp(&b.0)));
        let loops = by_cost.take(MAX_LISTED).map(|(head, moves)| LoopCost {
            head: function.block(head).name.to_string(),
            depth: self.loops.depth[head.index()],
            moves,
        });
        let (values, pressure) =
            solution.map(|solution| crowding::survey(function, solution, &self.frequencies)).unwrap_or_default();
        Cost { moves, has_probabilities: self.has_probabilities, loops: loops.collect(), values, pressure }
    }
}

/// With `is_detailed`, also its values and pressure.
pub fn of(unit: &Unit, function: Function, is_detailed: bool) -> Option<Cost> {
    let function = &symbols::with_readable_operands(function);
    let tally = Tally::new(unit, function, &Cfg::new(function))?;
    Some(tally.cost(function, is_detailed.then(|| Solution::solved(function)).as_mut()))
}
