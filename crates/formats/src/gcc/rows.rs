//! The effects of one row, and what the rows of a block have to remember of each other.

use super::guess::Guess;
use super::step::{Destination, Expr, Memory, Runs, Set, Step, overlap, size_of, slice};
use super::storage::Storage;
use super::terms::{Key, Term, Terms};
use super::unify::{Link, Reading, Readings, Unifier};
use compact_str::CompactString;
use itertools::Itertools;
use regscope_core::ir::{Assignment, Builder, Bytes, Effect, Equation, Side, Site, StorageKind};
use regscope_core::rule;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// Reloads of reloads nest no deeper.
const MAX_RELOADS: usize = 12;

/// A result that both sides write. If allocation computes the same again, it must say what it is.
pub struct Definition {
    pub site: Site,
    pub origin: Option<u32>,
    /// Before and after.
    pub sides: [(Runs, Term); 2],
}

/// A store of the code before that the code after has yet to make.
pub struct Owed {
    pub memory: Memory,
    pub value: Expr,
    pub increments: Vec<Set>,
}

/// For an instruction that may be read in several ways, by its UID: which to take, or `None` to read nothing.
pub type Choices = FxHashMap<u32, Option<usize>>;

pub struct Rows<'r> {
    pub builder: Builder,
    pub storage: Storage,
    pub terms: Terms,
    pub effects: Vec<Effect>,
    pub guess: Guess,
    /// What the code after has computed on its own since the code before last changed.
    pub reloads: Vec<(Runs, Rc<Expr>)>,
    pub owed: Vec<Owed>,
    /// The memory that a pseudo may be saved back to around a call, by its attributes.
    pub homes: FxHashSet<CompactString>,
    pub definitions: Vec<Definition>,
    /// The terms that one side computes on its own, and for which pseudos.
    pub recomputed: FxHashMap<Key, Vec<Option<u32>>>,
    /// Those of `reloads` that are also in `recomputed`, unless an operand takes them.
    pub untaken: Vec<(Rc<Expr>, Key, Option<u32>)>,
    pub choices: &'r Choices,
    /// The instructions whose reading the guess left open, with how many each has.
    pub doubtful: Vec<(u32, usize)>,
    pub uid: u32,
}

impl Rows<'_> {
    pub fn emit(&mut self, effect: Effect) {
        self.guess.apply(&effect);
        self.effects.push(effect);
    }

    pub fn not_understood(&mut self, reason: &str) {
        self.builder.report(rule::NOT_UNDERSTOOD, format!("insn {} is not understood: {reason}", self.uid));
    }

    fn row(&mut self) -> usize {
        self.builder.insts_mut().len()
    }

    pub fn scratch(&mut self, side: Side, size: u32) -> Bytes {
        Bytes::new(
            self.storage.spaces.add_scratch(format!("operand{}", self.storage.spaces.count()), side, size),
            0,
            size,
        )
    }

    /// An expression of the code after, with what is known of each place at the start of this row.
    pub fn stamped(&mut self, expr: &Expr) -> Expr {
        let (mut expr, row) = (expr.clone(), self.row());
        expr.change_each(&mut |part| {
            let Expr::Place(place) = part else { return };
            (place.row, place.content) = (row, self.guess.content(place.runs[0]));
            let size = size_of(&place.runs);
            let latest = self.reloads.iter().rfind(|(runs, _)| overlap(runs, &place.runs));
            place.reloaded = latest.and_then(|(runs, reloaded)| match &**reloaded {
                _ if *runs == place.runs => Some(reloaded.clone()),
                Expr::Operation(extension)
                    if extension.code().ends_with("_extend") && runs[0].start == place.runs[0].start =>
                {
                    extension.inputs.first().filter(|input| input.size() == size).cloned().map(Rc::new)
                }
                _ => None,
            });
        });
        expr
    }

    /// The code before changes, so what the code after computed earlier no longer stands for any operand.
    pub fn forget_reloads(&mut self) {
        self.reloads.clear();
        for (_, key, origin) in self.untaken.drain(..) {
            self.recomputed.entry(key).or_default().push(origin);
        }
    }

    pub fn lose(&mut self, side: Side, runs: &[Bytes]) {
        match side {
            _ if runs.is_empty() => {}
            Side::Before => self.emit(Effect::Undefine(runs.into())),
            Side::After => {
                self.reloads.retain(|(reloaded, _)| !overlap(reloaded, runs));
                self.emit(Effect::Clobber(runs.into()));
            }
        }
    }

    pub fn assign(&mut self, side: Side, to: &[Bytes], term: &Term) {
        for effect in self.terms.assign(side, to, term) {
            self.emit(effect);
        }
    }

    pub fn copy(&mut self, side: Side, to: &[Bytes], from: &[Bytes]) {
        self.emit(Effect::Copy(side, Assignment::zip(to, from).collect()));
    }

    /// The bytes that an expression only moves. A wide value may cross to vector registers a lane at a time.
    pub fn moved(&self, from: &Expr) -> Option<Runs> {
        let Expr::Operation(operation) = from else { return Some(from.place()?.runs.clone()) };
        let runs = match (operation.code(), &operation.inputs[..]) {
            _ if self.storage.target.is_big_endian || from.invariant().is_some() => return None,
            ("vec_concat", [low, high]) => low.place()?.runs.iter().chain(&high.place()?.runs).copied().collect(),
            ("ior", [kept, low]) if operation.size == 16 => with_low_half(kept, low)?,
            ("vec_select", [vector, lanes]) => {
                let lane = u32::try_from(lanes.children().iter().exactly_one().ok()?.invariant()?.as_number()?).ok()?;
                slice(&vector.place()?.runs, lane.checked_mul(operation.size)?, operation.size)
            }
            _ => return None,
        };
        (size_of(&runs) == operation.size).then_some(runs)
    }

    /// A set of a place that acts on its own side alone.
    pub fn set_alone(&mut self, side: Side, set: &Set) {
        let Destination::Place(to, rest) = &set.to else { return };
        let from = (side == Side::After).then(|| self.stamped(&set.from));
        let mut reloaded = from.as_ref().and_then(|from| from.place()?.reloaded.clone());
        if let Some(runs) = self.moved(&set.from) {
            self.copy(side, &to.runs, &runs);
        } else {
            let term = set.value.as_ref().map_or_else(|| self.terms.of(side, &set.from), Term::of_invariant);
            self.assign(side, &to.runs, &term);
            match from.map(Rc::new) {
                _ if set.value.is_some() => self.recomputed.entry(term.key()).or_default().push(None),
                Some(from) => self.untaken.push((reloaded.insert(from).clone(), term.key(), to.origin)),
                None => {}
            }
        }
        self.lose(side, rest);
        if side == Side::Before {
            return self.forget_reloads();
        }
        self.reloads.retain(|(runs, _)| !overlap(runs, &to.runs));
        if self.untaken.len() <= MAX_RELOADS {
            self.reloads.extend(reloaded.map(|reloaded| (to.runs.clone(), reloaded)));
        }
    }

    pub fn clobber(&mut self, side: Side, step: &Step) {
        for to in &step.clobbers {
            // A pattern may name one of its own results again.
            if step.sets.iter().all(|set| set.to.runs() != to.runs() || step.has_asm()) {
                self.lose(side, &to.reach());
            }
        }
    }

    /// Both sides get the same new content.
    pub fn write(&mut self, pairs: &[(&Destination, &Destination)]) {
        let mut results = Vec::new();
        let mut rests: [Runs; 2] = Default::default();
        for &(before, after) in pairs {
            let (Destination::Place(value, undefined), Destination::Place(location, lost)) = (before, after) else {
                continue;
            };
            results.extend(Equation::zip(&value.runs, &location.runs));
            rests[0].extend_from_slice(undefined);
            let spaces = &self.storage.spaces;
            match (results.last_mut(), &lost[..]) {
                // The write reaches the rest of the register, so that a value there is overwritten, and not just destroyed.
                (Some(last), &[lost])
                    if spaces[last.value.space].storage == StorageKind::Virtual
                        && last.value.end() == spaces[last.value.space].size
                        && (last.location.space, last.location.end()) == (lost.space, lost.start) =>
                {
                    (last.value.len, last.location.len) = (last.value.len + lost.len, last.location.len + lost.len);
                }
                _ => rests[1].extend_from_slice(lost),
            }
            let reach = after.reach();
            self.reloads.retain(|(runs, _)| !overlap(runs, &reach));
        }
        if let Some(write) = Effect::write(results.into()) {
            self.emit(write);
        }
        self.lose(Side::Before, &rests[0]);
        self.lose(Side::After, &rests[1]);
    }

    pub fn change_memory(&mut self) {
        self.effects.push(Effect::Scramble([self.terms.memory].into()));
    }

    /// The likeliest reading, or the one that is asked for.
    pub fn choose<'e>(&mut self, readings: Readings<'e>) -> Reading<'e> {
        let unifier = Unifier { guess: &self.guess, ignores_numbers: false };
        let strangers = |reading: &Reading| {
            let origins = reading.iter().filter_map(|link| link.before.place()?.origin.zip(link.after.place()?.origin));
            origins.filter(|(before, after)| before != after).count()
        };
        let key = |reading: &Reading| {
            let place = |expr: &Expr| {
                expr.place().map_or(Err(std::ptr::from_ref(expr)), |place| Ok((place.runs.clone(), place.row)))
            };
            reading.iter().map(|link| (place(link.before), place(link.after))).sorted().collect_vec()
        };
        let mut readings = readings;
        if readings.len() > 1 {
            readings = readings.into_iter().unique_by(key).collect();
            readings.sort_by_cached_key(|reading| (unifier.doubts(reading), strangers(reading)));
        }
        if let [first, second, ..] = &readings[..]
            && (unifier.doubts(first) > 0 || unifier.doubts(second) == 0)
        {
            self.doubtful.push((self.uid, readings.len()));
            match self.choices.get(&self.uid) {
                Some(None) => return Reading::new(),
                Some(&Some(index)) => return readings.swap_remove(index.min(readings.len() - 1)),
                None => {}
            }
        }
        readings.into_iter().next().unwrap_or_default()
    }

    /// Marks the reloads below an operand as accounted for.
    pub fn take_reloads(&mut self, after: &Expr, reading: &Reading) {
        after.for_each(&mut |part| {
            let is_linked = reading.iter().any(|link| std::ptr::eq(link.after, part));
            if let Some(reloaded) = part.place().and_then(|place| place.reloaded.as_ref()).filter(|_| !is_linked) {
                self.untaken.retain(|(untaken, ..)| !Rc::ptr_eq(untaken, reloaded));
                self.take_reloads(reloaded, reading);
            }
        });
    }

    pub fn read(&mut self, link: Link) {
        let mut effects = Vec::new();
        let size = link.before.size().max(link.after.size());
        let mut runs = |rows: &mut Self, side: Side, expr: &Expr| {
            if let Some(place) = expr.place() {
                return place.runs.clone();
            }
            let (term, scratch) = (rows.terms.of(side, expr), rows.scratch(side, size));
            rows.recomputed.entry(term.key()).or_default().push(None);
            effects.extend(rows.terms.assign(side, &[scratch], &term));
            Runs::from([scratch])
        };
        let (values, locations) = (runs(self, Side::Before, link.before), runs(self, Side::After, link.after));
        effects.extend(Equation::zip(&values, &locations).map(Effect::Read));
        // An operand of a reload is read before that reload can overwrite it.
        let mut row = self.row();
        link.after.for_each(&mut |part| row = part.place().map_or(row, |place| place.row.min(row)));
        match self.builder.insts_mut().get_mut(row) {
            Some(earlier) => _ = earlier.effects.splice(..0, effects),
            None if effects.len() == 1
                && self
                    .effects
                    .iter()
                    .rev()
                    .take_while(|it| matches!(it, Effect::Read(_)))
                    .any(|it| *it == effects[0]) => {}
            None => self.effects.extend(effects),
        }
    }
}

/// From GCC 14, x86 writes the low half of a pair in memory as `pair & high_half | zero_extend(word)`.
fn with_low_half(kept: &Expr, low: &Expr) -> Option<Runs> {
    let (Expr::Operation(masking), Expr::Operation(widening)) = (kept, low) else { return None };
    let (("and", [pair, mask]), ("zero_extend", [word])) =
        ((masking.code(), &masking.inputs[..]), (widening.code(), &widening.inputs[..]))
    else {
        return None;
    };
    if mask.invariant()?.as_number()? != -1 << 64 || word.size() != 8 {
        return None;
    }
    Some(word.place()?.runs.iter().copied().chain(slice(&pair.place()?.runs, 8, 8)).collect())
}
