//! An instruction that only one listing has.

use super::rows::{Owed, Rows};
use super::step::{Destination, Expr, Set, Step};
use super::terms::Term;
use super::unify::{Unifier, both};
use compact_str::format_compact;
use regscope_core::ir::Side;
use regscope_core::rule;

impl Rows<'_> {
    pub fn alone(&mut self, side: Side, step: &Step) {
        if step.has_side_effects() {
            return match side {
                Side::Before => {
                    self.builder.report(rule::LOST, format!("insn {} does more than compute, and is gone", self.uid))
                }
                Side::After => {
                    self.builder.report(rule::ADDED, format!("insn {} is new, and does more than compute", self.uid))
                }
            };
        }
        if step.destinations().any(|to| matches!(to, Destination::Pinned(_))) {
            return self.write_pinned(side);
        }
        match &step.sets[..] {
            [set] if set.to.memory().is_some() => self.store_alone(side, set, &step.increments),
            [set] if step.increments.is_empty() => self.set_alone(side, set),
            // An address may step a register that the load does not write.
            [set] if step.increments.iter().all(|it| it.to.runs() != set.to.runs()) => {
                self.set_alone(side, set);
                step.increments.iter().for_each(|increment| self.set_alone(side, increment));
            }
            _ if step.stores() > 0 => self.not_understood("only one listing has it, and it stores among other things"),
            // LRA may delete it as a move if one result is live: its copy, or else its last. The others equal nothing.
            sets => {
                let live = sets.iter().position(|set| set.from.place().is_some()).or(sets.len().checked_sub(1));
                let live = live.filter(|_| side == Side::Before && step.increments.is_empty());
                live.into_iter().for_each(|index| self.set_alone(side, &sets[index]));
                let all = sets.iter().chain(&step.increments).enumerate();
                for (index, set) in all.filter(|&(index, _)| Some(index) != live) {
                    let term = Term::named(format_compact!("result {index} of insn {}", self.uid), Default::default());
                    self.assign(side, &set.to.reach(), &term);
                }
                self.forget_reloads();
                if side == Side::After && !sets.is_empty() {
                    self.not_understood("allocation added it, and it has several results");
                }
            }
        }
        self.clobber(side, step);
    }

    pub fn write_pinned(&mut self, side: Side) {
        match side {
            Side::Before => self.not_understood(
                "it writes a register that holds the frame's address, or another that is taken to be constant",
            ),
            Side::After => self.builder.report(
                rule::RESERVED,
                format!("insn {} writes a register that allocation must leave alone", self.uid),
            ),
        }
    }

    pub fn store_alone(&mut self, side: Side, set: &Set, increments: &[Set]) {
        let Some(memory) = set.to.memory() else { return };
        if side == Side::Before {
            return self.owed.push(Owed {
                memory: memory.clone(),
                value: set.from.clone(),
                increments: increments.to_vec(),
            });
        }
        let (address, value) = (self.stamped(&memory.address), self.stamped(&set.from));
        let unifier = Unifier { guess: &self.guess, ignores_numbers: false };
        let is_likely =
            |owed: &Owed| unifier.readings(&owed.memory.address, &address).iter().any(|it| unifier.doubts(it) == 0);
        let Some(index) = self.owed.iter().position(is_likely).or((!self.owed.is_empty()).then_some(0)) else {
            return match self.terms.lasting.contains(&memory.class) || self.homes.contains(&memory.class) {
                true => self.not_understood("it keeps a pseudo in memory of the program's"),
                false => self.builder.report(
                    rule::ADDED,
                    format!(
                        "insn {} stores to memory that is no spill slot, and nothing did so before allocation",
                        self.uid
                    ),
                ),
            };
        };
        let owed = self.owed.remove(index);
        let readings = |unifier: &Unifier| match owed.memory.size == memory.size || unifier.ignores_numbers {
            true => both(unifier.readings(&owed.memory.address, &address), &unifier.readings(&owed.value, &value)),
            false => Vec::new(),
        };
        let found = readings(&unifier);
        if found.is_empty() {
            let has_wrong_number = !readings(&Unifier { ignores_numbers: true, ..unifier }).is_empty();
            self.mismatch(has_wrong_number);
        }
        let reading = self.choose(found);
        reading.iter().for_each(|&link| self.read(link));
        for part in [&address, &value] as [&Expr; 2] {
            self.take_reloads(part, &reading);
        }
        self.change_memory();
        increments.iter().for_each(|increment| self.set_alone(Side::After, increment));
        owed.increments.iter().for_each(|increment| self.set_alone(Side::Before, increment));
        if self.owed.is_empty() {
            self.forget_reloads();
        }
    }

    pub fn mismatch(&mut self, has_wrong_number: bool) {
        if has_wrong_number {
            self.builder.report(
                rule::CHANGED,
                format!("insn {} has another constant, offset or size than before allocation", self.uid),
            );
        } else {
            self.not_understood("its two forms differ in more than their operands");
        }
    }

    /// Called where the code before is about to go on.
    pub fn settle_debts(&mut self) {
        for owed in std::mem::take(&mut self.owed) {
            match self.terms.lasting.contains(&owed.memory.class) {
                true => self.not_understood("a store above it is gone, as a pseudo is kept in that memory"),
                false => {
                    self.builder.report(rule::LOST, format!("a store that should come by insn {} is gone", self.uid))
                }
            }
        }
    }
}
