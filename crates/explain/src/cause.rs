//! The usual mistakes of allocators, each named only where the witness shows it.

use crate::story::Explainer;
use crate::witness::{Holder, Time};
use regscope_core::ir::{Bytes, EdgeId, Effect, Expression, Side, Site};
use regscope_core::solve::{Cause, Prober};
use regscope_core::{Diagnosis, Fragment, Phrase, phrase};

/// An instruction that destroys this many registers is taken for a call.
const MIN_CLOBBERS_OF_CALL: usize = 4;
/// How many edges, of the joins nearest to the read, are tested for bringing the right value.
const MAX_PROBES: usize = 8;

impl Explainer<'_> {
    pub(crate) fn is_register(&self, place: Bytes) -> bool {
        self.names.function.spaces.is_register(place)
    }

    /// A slot is not to blame for a wrong content that was spilt to it, so these end with any such spill.
    fn first_takings(&self) -> Vec<(Time, Bytes)> {
        let spill = self
            .witness
            .location
            .copies
            .iter()
            .find(|&&(time, copy)| time > self.innocent_until && !self.is_register(copy.to));
        let mut takings = self.witness.takings(self.innocent_until);
        takings.retain(|&(time, _)| spill.is_none_or(|&(last, _)| time <= last));
        takings
    }

    /// Where the wrong content is taken while some location has the right one. A reload is the likeliest suspect.
    pub(crate) fn missed_chance(&self) -> Option<(Time, Bytes, usize)> {
        let holders = &self.witness.holders;
        let chances = self.first_takings().into_iter().filter_map(|(time, place)| {
            // A register may hold the same number by chance.
            let is_telling =
                |holder: Holder| holder.has_it_at(time) && !(self.witness.is_number && self.is_register(holder.place));
            let candidates = (0..holders.len()).filter(|&index| is_telling(holders[index]));
            Some((time, place, candidates.max_by_key(|&index| !self.is_register(holders[index].place))?))
        });
        chances.max_by_key(|&(time, place, _)| (!self.is_register(place), time))
    }

    /// The holder whose loss is the fault.
    pub(crate) fn victim(&self) -> Option<Holder> {
        self.witness.displaced().map(|index| self.witness.holders[index]).or_else(|| self.earlier_victim())
    }

    /// The last copy, if it was lost from the very place that is read, and that place was then overwritten again.
    fn earlier_victim(&self) -> Option<Holder> {
        let (time, place) = *self.first_takings().first()?;
        let last = self.witness.holders[self.witness.last_holder()?];
        (last.until? < time && last.place.overlaps(place) && !self.witness.is_number).then_some(last)
    }

    pub(crate) fn diagnosis(&self) -> Option<Diagnosis> {
        let victim = self.victim();
        let taken = self.missed_chance().map(|(time, ..)| time).or(self.first_takings().first().map(|&(time, _)| time));
        let edge = self.guilty_edge(taken.unwrap_or(0));
        let (name, text) = self
            .wrong_width()
            .or_else(|| self.wrong_order(victim?))
            .or_else(|| self.shared_slot(victim?))
            .or_else(|| self.missing_move(victim, edge))
            .or_else(|| self.caller_saved(victim?))
            .or_else(|| self.shared_register(victim?))?;
        Some(Diagnosis { name, text, edge })
    }

    pub(crate) fn narrow_move(&self) -> Option<Time> {
        let (trail, size) = self.witness.right_part.as_ref()?;
        trail.copies.iter().rev().find(|(_, copy)| copy.to.len == *size).map(|&(time, _)| time)
    }

    /// What computes another number in place of the right one, or the same operation again on a wrong input.
    pub(crate) fn miscomputation(&self) -> Option<Time> {
        let (function, witness) = (self.names.function, &self.witness);
        let computed = |time| match witness.run.effect(function, time) {
            Effect::Compute(_, expression) => Some(&**expression),
            _ => None,
        };
        let time = witness.location.origin?;
        let is_repeated = match (computed(time)?, witness.value.origin.and_then(computed)) {
            (Expression::Apply { name, .. }, Some(Expression::Apply { name: same, .. })) => name == same,
            _ => false,
        };
        let is_added = function.inst(witness.site(time)).is_some_and(|inst| inst.is_inserted());
        (matches!(self.broken.cause, Cause::Miscomputed { .. }) || (is_repeated && is_added)).then_some(time)
    }

    fn wrong_width(&self) -> Option<(&'static str, Phrase)> {
        let (time, (_, size)) = (self.narrow_move()?, self.witness.right_part.as_ref()?);
        let sizes = format!(" moves only {size} of the {} bytes of ", self.witness.wanted.size());
        Some(("wrong-width", phrase!["A move of the wrong width: ", self.place(time), sizes, self.value(), "."]))
    }

    fn wrong_order(&self, victim: Holder) -> Option<(&'static str, Phrase)> {
        let (function, run) = (self.names.function, &self.witness.run);
        let first = victim.until?;
        let &(second, _) = self.witness.location.copies.iter().find(|&&(time, _)| time > first)?;
        let is_move = |time| {
            function
                .effects(self.witness.site(time))
                .iter()
                .any(|effect| matches!(effect, Effect::Copy(Side::After, _)))
        };
        let only_moves = (first..second)
            .all(|time| is_move(time) && !matches!(run.effect(function, time), Effect::Read(_) | Effect::Write(_)));
        let is_straight = !run.edges.iter().any(|&(time, _)| first < time && time <= second);
        let text = phrase![
            "Moves in the wrong order: ",
            self.place(first),
            " overwrites ",
            self.location(victim.place),
            " before ",
            self.place(second),
            " has read it."
        ];
        (only_moves && is_straight).then_some(("wrong-order", text))
    }

    fn shared_slot(&self, victim: Holder) -> Option<(&'static str, Phrase)> {
        let text = phrase![
            "A shared slot: ",
            self.place(victim.until?),
            " stores something else in ",
            self.location(victim.place),
            " while ",
            self.value(),
            " is still there."
        ];
        (!self.is_register(victim.place)).then_some(("shared-slot", text))
    }

    fn missing_move(&self, victim: Option<Holder>, edge: Option<EdgeId>) -> Option<(&'static str, Phrase)> {
        let chance = self.missed_chance().map(|(time, place, index)| (time, place, self.witness.holders[index].place));
        let reload = self.first_takings().into_iter().find(|&(_, place)| !self.is_register(place));
        let value = self.value();
        let edge = edge.map(|edge| {
            phrase![" on the edge ", Fragment::Place(Site::Edge(edge), self.names.function.edge_label(edge))]
        });
        let is_one_edge = edge.is_some();
        let edge = edge.unwrap_or_default();
        match (
            chance,
            reload.filter(|&(time, _)| {
                victim.is_none_or(|victim| victim.until >= Some(time) && self.is_register(victim.place))
                    && !self.witness.holders.is_empty()
            }),
        ) {
            (Some((time, place, holder)), _)
                if self.is_register(place) || (!self.is_register(holder) && !is_one_edge) =>
            {
                let (name, title) = match (self.is_register(place), self.is_register(holder)) {
                    (true, false) => ("missing-reload", phrase!["A missing reload", edge]),
                    (true, true) if is_one_edge => ("missing-copy", phrase!["A missing copy", edge]),
                    (true, true) if victim.is_some_and(|victim| victim.place.overlaps(place)) => return None,
                    (true, true) => ("wrong-register", phrase!["The wrong register, or a missing copy"]),
                    (false, _) => ("wrong-slot", phrase!["The wrong slot"]),
                };
                let (holder, place) = (self.location(holder), self.location(place));
                Some((
                    name,
                    phrase![title, ": at ", self.place(time), ", ", value, " is in ", holder, ", not in ", place, "."],
                ))
            }
            (_, Some((time, slot))) => Some((
                "missing-spill",
                phrase![
                    "A missing spill",
                    edge,
                    ": nothing stores ",
                    value,
                    " in ",
                    self.location(slot),
                    " before ",
                    self.place(time),
                    " reads it."
                ],
            )),
            (None, None) if victim.is_none() && !self.witness.is_number => {
                let (last, &(_, place)) = (
                    self.witness.holders.iter().filter_map(|holder| holder.until).max()?,
                    &self.first_takings().first().copied()?,
                );
                Some((
                    "missing-copy",
                    phrase![
                        "A missing copy",
                        edge,
                        ": nothing brings ",
                        value,
                        " to ",
                        self.location(place),
                        " before ",
                        self.place(last),
                        " overwrites it."
                    ],
                ))
            }
            _ => None,
        }
    }

    fn shared_register(&self, victim: Holder) -> Option<(&'static str, Phrase)> {
        let time = victim.until?;
        let is_result = matches!(
            self.witness.run.effect(self.names.function, time),
            Effect::Write(_) | Effect::Remat(_) | Effect::Compute(..)
        );
        let text = phrase![
            "A shared register: the result of ",
            self.place(time),
            " and ",
            self.value(),
            " are both given ",
            self.location(victim.place),
            "."
        ];
        (is_result && matches!(self.witness.site(time), Site::Inst(..))).then_some(("shared-register", text))
    }

    fn caller_saved(&self, victim: Holder) -> Option<(&'static str, Phrase)> {
        let (function, time) = (self.names.function, victim.until?);
        let effect = self.witness.run.effect(function, time);
        let is_marked_call = function.inst(self.witness.site(time)).is_some_and(|inst| inst.is_call);
        let is_call = match effect {
            Effect::Clobber(locations) => locations.len() >= MIN_CLOBBERS_OF_CALL || is_marked_call,
            _ => matches!(effect, Effect::Scramble(_)),
        };
        let survivor = self.witness.holders.iter().find(|holder| holder.has_it_at(time + 1));
        let text = phrase![
            "A caller-saved register across a call: ",
            self.value(),
            " stays in ",
            self.location(victim.place),
            " across ",
            self.place(time),
            survivor.map_or(phrase![", and is saved nowhere."], |other| {
                phrase![", and the copy in ", self.location(other.place), " is not used."]
            })
        ];
        is_call.then_some(("caller-saved", text))
    }

    /// The last edge of the path, before `time`, into a block that another edge brings the right value to.
    fn guilty_edge(&self, time: Time) -> Option<EdgeId> {
        let function = self.names.function;
        let mut prober = Prober::new(function);
        let later = self.witness.run.edges.iter().filter(|&&(start, _)| start > time).count();
        let rivals =
            self.edges.iter().rev().skip(later).filter(|(_, needed)| self.names.terms.is_plain(*needed)).flat_map(
                |&(edge, needed)| {
                    let others = self.cfg.incoming(function.edge(edge).to).iter().filter(move |&&other| other != edge);
                    others
                        .filter(|&&other| self.cfg.is_reachable(function.edge(other).from))
                        .map(move |&other| (edge, other, needed))
                },
            );
        rivals
            .take(MAX_PROBES)
            .find(|&(_, other, needed)| prober.holds(function, self.cfg, function.end_of(Site::Edge(other)), &[needed]))
            .map(|(edge, ..)| edge)
    }
}
