//! An instruction that both listings have.

use super::asm::Asm;
use super::rows::{Definition, Owed, Rows};
use super::step::{Destination, Expr, Place, Runs, Set, Step, overlap, size_of};
use super::terms::Term;
use super::unify::{Link, Reading, Readings, Unifier, both};
use regscope_core::ir::{Bytes, Effect, Equation, Side};
use regscope_core::rule;

pub struct Pair<'p> {
    pub before: &'p Step,
    pub after: &'p Step,
    pub is_inverted: bool,
    pub asm: Option<Asm>,
    /// What a call does to registers, and then the edges by which the instruction may throw.
    pub midway: Vec<Effect>,
    pub stack_pointer: Bytes,
}

/// Whether each side's set can be taken alone: it moves, or it makes something that the other side may make elsewhere.
fn is_separable(before: &Set, after: &Set, reloaded: bool) -> bool {
    let are_pure = before.from.is_pure() && after.from.is_pure();
    let to_places = !before.to.runs().is_empty() && !after.to.runs().is_empty();
    let are_invariant = before.value.is_some() && after.value.is_some() && before.value != after.value;
    are_pure
        && to_places
        && (before.from.place().is_some() || (after.from.place().is_some() && !reloaded) || are_invariant)
}

fn readings<'e>(unifier: &Unifier, pair: &Pair<'e>, after: &'e Step) -> Readings<'e> {
    let before = pair.before;
    if (before.sets.len(), before.uses.len()) != (after.sets.len(), after.uses.len()) {
        return Vec::new();
    }
    let mut found = vec![Reading::new()];
    for (old, new) in before.sets.iter().zip(&after.sets) {
        let sizes = [&old.to, &new.to].map(|to| to.memory().map_or(size_of(to.runs()), |memory| memory.size));
        if sizes[0] != sizes[1] && !sizes.contains(&0) && !unifier.ignores_numbers {
            return Vec::new();
        }
        if let (Some(old), Some(new)) = (old.to.memory(), new.to.memory()) {
            found = both(found, &unifier.readings(&old.address, &new.address));
        }
        // A store reads its value from a place, so that the place is shown.
        let is_same =
            old.value.is_some() && old.value == new.value && (old.from.place().is_none() || new.from.place().is_none());
        if !is_same {
            found = both(found, &unifier.readings(&old.from, &new.from));
        }
    }
    for (old, new) in before.uses.iter().zip(&after.uses) {
        let more = match (old, new) {
            (Expr::Operation(old), Expr::Operation(new)) if pair.is_inverted => unifier.inputs(old, new),
            _ => unifier.readings(old, new),
        };
        found = both(found, &more);
    }
    // Where only one side steps a register, each does its own.
    let increments =
        before.increments.iter().zip(&after.increments).filter(|_| before.increments.len() == after.increments.len());
    both(found, &unifier.in_order(increments.map(|(old, new)| (&old.from, &new.from))))
}

impl Rows<'_> {
    pub fn paired(&mut self, mut pair: Pair) {
        let before = pair.before;
        let mut after = pair.after.clone();
        for expr in after.outer_expressions_mut() {
            *expr = self.stamped(expr);
        }
        if self.moves_stack_wrongly(&pair) || self.is_one_sided(&pair, &after) {
            return self.effects.append(&mut pair.midway);
        }
        let unifier = Unifier { guess: &self.guess, ignores_numbers: false };
        let found = readings(&unifier, &pair, &after);
        if found.is_empty() {
            let has_wrong_number = !readings(&Unifier { ignores_numbers: true, ..unifier }, &pair, &after).is_empty();
            self.mismatch(has_wrong_number);
        }
        let reading = self.choose(found);
        after.expressions().for_each(|expr| self.take_reloads(expr, &reading));
        match &pair.asm {
            Some(asm) => self.read_for_asm(asm, &after, &reading),
            None => reading.iter().for_each(|&link| self.read(link)),
        }
        let steps_alike = before.increments.len() == after.increments.len();
        let is_deferred = before.stores() > after.stores() && !steps_alike;
        if !steps_alike {
            after.increments.iter().for_each(|increment| self.set_alone(Side::After, increment));
            for increment in before.increments.iter().filter(|_| !is_deferred) {
                self.set_alone(Side::Before, increment);
            }
        }
        let returned = self.pass_arguments(before);
        let clobbers_memory = before.clobbers.iter().any(|to| to.memory().is_some());
        if after.stores() > 0 || clobbers_memory || before.has_side_effects() {
            self.change_memory();
        }
        self.effects.append(&mut pair.midway);
        self.results(&pair, &after, &reading, returned.is_some());
        if let Some((result, [value, location])) = returned {
            let locations: Runs = result.iter().filter_map(|&run| self.storage.location_of(run)).collect();
            self.copy(Side::Before, &result, &[value]);
            self.copy(Side::After, &locations, &[location]);
        }
        if let Some(owed) = self.owed.last_mut().filter(|_| is_deferred) {
            owed.increments.clone_from(&before.increments);
        }
        self.clobber(Side::Before, before);
        self.clobber(Side::After, &after);
        if self.owed.is_empty() {
            self.forget_reloads();
        }
    }

    fn moves_stack_wrongly(&mut self, pair: &Pair) -> bool {
        let sets = |step: &'_ Step, space| {
            step.sets
                .iter()
                .chain(&step.increments)
                .find(|set| set.to.runs().first().is_some_and(|run| run.space == space))
                .cloned()
        };
        let Some(old) = sets(pair.before, pair.stack_pointer.space) else { return false };
        let new = self.storage.location_of(pair.stack_pointer).and_then(|location| sets(pair.after, location.space));
        let is_wrong = new.is_some_and(|new| old.value.is_some() && new.value.is_some() && old.value != new.value);
        if is_wrong {
            self.builder.report(
                rule::FRAME,
                format!("insn {} moves the stack pointer by another amount than before allocation", self.uid),
            );
        }
        is_wrong
    }

    /// Does each side's part on its own, where that is all there is to do.
    fn is_one_sided(&mut self, pair: &Pair, after: &Step) -> bool {
        let before = pair.before;
        let pinned = |step: &Step| {
            step.destinations()
                .filter_map(|to| if let Destination::Pinned(number) = to { Some(*number) } else { None })
                .collect::<Vec<_>>()
        };
        let (old_pinned, new_pinned) = (pinned(before), pinned(after));
        if new_pinned.iter().any(|number| !old_pinned.contains(number)) {
            self.write_pinned(Side::After);
        } else if old_pinned.iter().any(|number| !self.storage.target.constant.contains(number)) {
            self.write_pinned(Side::Before);
        }
        if before.is_marker {
            for place in before.uses.iter().filter_map(Expr::place) {
                self.read_in_place(&place.runs);
            }
            self.clobber(Side::Before, before);
            return true;
        }
        let ([old], [new], true) = (&before.sets[..], &after.sets[..], before.uses.is_empty() && after.uses.is_empty())
        else {
            return false;
        };
        let is_reloaded = new.from.place().is_some_and(|place| place.reloaded.is_some());
        // The instruction now only fetches what a later one stores, or it stores what an earlier one left owing.
        let store_follows = old.to.memory().is_some() && !new.to.runs().is_empty() && old.from.place().is_some();
        // Allocation may take a lane out of a vector again, and that is then a move too.
        let are_moves = [old, new]
            .iter()
            .all(|set| set.from.place().is_none() && !set.to.runs().is_empty() && self.moved(&set.from).is_some());
        if !(store_follows || are_moves || is_separable(old, new, is_reloaded)) || !pair.midway.is_empty() {
            return false;
        }
        self.alone(Side::After, pair.after);
        self.alone(Side::Before, before);
        true
    }

    /// Hard registers that the code before names must be in those very registers.
    pub fn read_in_place(&mut self, runs: &[Bytes]) {
        for &value in runs {
            if let Some(location) = self.storage.location_of(value) {
                self.emit(Effect::Read(Equation { value, location }));
            }
        }
    }

    /// For a call that returns one of its arguments, gives the result's registers and where that argument is kept meanwhile.
    fn pass_arguments(&mut self, before: &Step) -> Option<(Runs, [Bytes; 2])> {
        let call = before.call.as_ref()?;
        call.arguments.iter().for_each(|argument| self.read_in_place(argument));
        let (result, argument) = call.returns_argument.as_ref()?;
        let kept = [Side::Before, Side::After].map(|side| self.scratch(side, size_of(argument)));
        let locations: Runs = argument.iter().filter_map(|&run| self.storage.location_of(run)).collect();
        self.copy(Side::Before, &kept[..1], argument);
        self.copy(Side::After, &kept[1..], &locations);
        Some((result.clone(), kept))
    }

    fn results(&mut self, pair: &Pair, after: &Step, reading: &Reading, is_argument_returned: bool) {
        let before = pair.before;
        let increments = before
            .increments
            .iter()
            .zip(&after.increments)
            .filter(|_| before.increments.len() == after.increments.len());
        let mut written = Vec::new();
        for (old, new) in before.sets.iter().zip(&after.sets).chain(increments) {
            match (&old.to, &new.to) {
                (Destination::Place(..), Destination::Place(..)) => written.push((old.to.clone(), new.to.clone())),
                (Destination::Memory(memory), Destination::Place(location, _)) => {
                    let value = Place {
                        runs: [self.scratch(Side::Before, size_of(&location.runs))].into(),
                        ..Place::default()
                    };
                    written.push((Destination::Place(value.clone(), Runs::new()), new.to.clone()));
                    self.owed.push(Owed {
                        memory: (**memory).clone(),
                        value: Expr::Place(value),
                        increments: Vec::new(),
                    });
                    let is_changed = |part: &Expr| {
                        part.place()
                            .is_some_and(|place| before.sets.iter().any(|set| overlap(set.to.runs(), &place.runs)))
                    };
                    if memory.address.any(&mut |part| is_changed(part)) {
                        self.not_understood("it changes the address of a store that allocation has put off");
                    }
                }
                (Destination::Memory(_), Destination::Memory(_))
                | (Destination::Pinned(_), _)
                | (_, Destination::Pinned(_)) => {}
                (Destination::Nowhere, to) if to.memory().is_none() => self.lose(Side::After, &to.reach()),
                (Destination::Place(..), Destination::Memory(memory))
                    if !self.terms.lasting.contains(&memory.class) =>
                {
                    self.builder
                        .report(rule::ADDED, format!("insn {} now stores to memory that is no spill slot", self.uid));
                }
                _ => self.not_understood("it keeps its result in memory of the program's, or nowhere"),
            }
        }
        if let ([old], [new], [_], false) = (&before.sets[..], &after.sets[..], &written[..], is_argument_returned) {
            self.define(old, new, reading);
        }
        self.write(&written.iter().map(|(old, new)| (old, new)).collect::<Vec<_>>());
    }

    /// Notes what a lone result is made of, in case that is computed again.
    fn define(&mut self, before: &Set, after: &Set, reading: &Reading) {
        let (Destination::Place(value, _), Destination::Place(location, _)) = (&before.to, &after.to) else { return };
        if !after.from.is_pure() {
            return;
        }
        let (invariant, row) = (before.value.as_ref().or(after.value.as_ref()), self.builder.insts_mut().len());
        let new = invariant.map_or_else(|| self.terms.of(Side::After, &after.from), Term::of_invariant);
        let counterpart = |run: Bytes| {
            let of_link = |link: &Link| {
                let (value, location) = (link.before.place()?, link.after.place().filter(|place| place.row == row)?);
                let pairs = Equation::zip(&value.runs, &location.runs).filter(|pair| run.contains(pair.location));
                Some(pairs.map(|pair| pair.value).collect::<Runs>()).filter(|runs| size_of(runs) == run.len)
            };
            if run == self.terms.memory.location {
                Some([self.terms.memory.value].into())
            } else {
                reading.iter().find_map(of_link)
            }
        };
        if let Some(old) = new.mapped(&counterpart) {
            let sides = [(value.runs.clone(), old), (location.runs.clone(), new)];
            self.definitions.push(Definition {
                site: self.builder.site(),
                origin: value.origin.filter(|_| invariant.is_none()),
                sides,
            });
        }
    }
}
