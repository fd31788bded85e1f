//! A pass's fault in two parts: how the instruction got its value before the pass, and what it gets after.

use super::Teller;
use super::blame::Blame;
use crate::story::travel;
use crate::witness::{Holder, Time};
use itertools::Itertools;
use regscope_core::ir::{Assignment, Bytes, Effect, Expression, Site};
use regscope_core::{Cfg, Fragment, Phrase, TraceStep, phrase};
use std::collections::BTreeMap;

/// Of a longer chain, only the last are told, and those that the pass changed.
const MAX_COPIES: usize = 3;

impl Teller<'_> {
    pub fn story(&self, cfg: &Cfg, blame: &Blame) -> Vec<TraceStep> {
        let step = |time: Time, text: Phrase, is_before| TraceStep {
            site: self.divergence.site(time),
            text: phrase![capitalised(text), "."],
            is_travel: false,
            is_before,
        };
        let mut story = Vec::new();
        for (time, text) in self.before() {
            story.push(step(time, if story.is_empty() { phrase!["Before the pass, ", text] } else { text }, true));
        }
        let mut previous = None;
        for (time, text) in self.after(blame) {
            let is_between =
                |start: Time| previous.is_some_and(|previous: Time| previous.max(blame.time) < start) && start <= time;
            let edges = self.divergence.run.edges.iter().filter(|&&(start, _)| is_between(start));
            let edges = edges.map(|&(_, edge)| edge).collect_vec();
            if !edges.is_empty() {
                story.push(travel(self.function, cfg, &edges));
            }
            story.push(step(time, if previous.is_none() { phrase!["After the pass, ", text] } else { text }, false));
            previous = Some(time);
        }
        story
    }

    fn told(&self, copies: &[(Time, Assignment)]) -> impl Iterator<Item = (Time, Assignment)> {
        let is_told = |index: usize, time| index + MAX_COPIES >= copies.len() || self.is_changed(time);
        let told = copies.iter().copied().enumerate().filter(|&(index, (time, _))| is_told(index, time));
        told.map(|(_, copy)| copy).tail(2 * MAX_COPIES)
    }

    fn before(&self) -> Vec<(Time, Phrase)> {
        let divergence = self.divergence;
        let (right, input) = (&divergence.right, &divergence.before);
        if self.is_handed_back() {
            let line = phrase![self.subject(input.time), " owes the caller what it had in ", self.name(right.first)];
            return vec![(input.time, line)];
        }
        let origin = right
            .origin
            .filter(|&time| divergence.site(time) != divergence.site(input.time) || !right.copies.is_empty());
        let mut lines = Vec::from_iter(origin.map(|time| (time, self.making(time, right.first, "a value"))));
        let mut place = right.first;
        for (time, copy) in self.told(&right.copies) {
            let line = self.copying(time, copy, if lines.is_empty() { "a value" } else { "it" });
            let is_next = lines.is_empty() || copy.from == place;
            lines.push((time, if is_next { line } else { phrase!["after more copies, ", line] }));
            place = copy.to;
        }
        let what = if lines.is_empty() { " reads " } else { " reads it from " };
        lines.push((input.time, phrase![self.subject(input.time), what, self.name(input.bytes)]));
        lines
    }

    fn after(&self, blame: &Blame) -> BTreeMap<Time, Phrase> {
        let divergence = self.divergence;
        let (wrong, input) = (&divergence.wrong, &divergence.after);
        let mut lines = BTreeMap::new();
        let holder = blame.holder.or(divergence.displaced());
        if let Some(holder) = holder {
            lines.insert(holder.since, self.arrival(holder));
        }
        let loss = |time| {
            let is_lost = holder.is_some_and(|holder| divergence.ends_at(holder, time));
            if is_lost { ", over the right one" } else { "" }
        };
        // Until the mistake the wrong value goes its own way, so only its last step there is told.
        let (earlier, later) = wrong.copies.split_at(wrong.copies.partition_point(|&(time, _)| time < blame.time));
        let first = match (earlier.last(), wrong.origin) {
            (Some(&(time, copy)), _) => Some((time, self.copying(time, copy, "another value"))),
            (None, Some(time)) if !self.is_scratch(wrong.first) => match divergence.run.effect(self.function, time) {
                Effect::Clobber(_) | Effect::Scramble(_) => {
                    Some((time, phrase![self.subject(time), " destroys ", self.name(wrong.first)]))
                }
                _ => Some((time, self.making(time, wrong.first, "another value"))),
            },
            (None, _) => None,
        };
        if let Some((time, line)) = first {
            // The entry makes both values at once.
            let line = match lines.remove(&time) {
                Some(right) => phrase![right, ", and another in ", self.name(wrong.first)],
                None => phrase![line, loss(time)],
            };
            lines.insert(time, line);
        }
        for (time, copy) in self.told(later) {
            let is_unwritten = wrong.origin.is_none() && copy.from == wrong.first;
            let what = if is_unwritten { "junk" } else { "the wrong value" };
            lines.insert(time, phrase![self.copying(time, copy, what), loss(time)]);
        }
        if blame.name == Some("wrong-width") {
            lines.insert(blame.time, blame.headline.clone());
        }
        let reading = if self.is_scratch(input.bytes) {
            phrase![" gets the wrong value"]
        } else if wrong.origin.is_none() && wrong.copies.is_empty() {
            phrase![" reads ", self.name(input.bytes), ", which nothing has written"]
        } else {
            phrase![" reads ", self.name(input.bytes), ", and gets the wrong value"]
        };
        lines.insert(input.time, phrase![self.subject(input.time), reading]);
        if let Some((read, between)) = divergence.onward.split_last() {
            let between = between.iter().map(|input| divergence.site(input.time)).dedup();
            let way = Phrase::list(between.map(|site| Fragment::Place(site, self.function.label(site))));
            let way = if way.0.is_empty() { way } else { phrase![", by way of ", way] };
            lines.insert(
                read.time,
                phrase!["so ", self.subject(read.time), " gets a wrong ", self.name(read.bytes), way],
            );
        }
        lines
    }

    fn arrival(&self, holder: Holder) -> Phrase {
        let line = match holder.source {
            Some(source) => {
                let copy = Assignment { to: holder.place, from: self.divergence.holders[source].place };
                self.copying(holder.since, copy, "the right value")
            }
            None => self.making(holder.since, holder.place, "the right value"),
        };
        if holder.since > self.divergence.after.time { phrase!["only then ", line] } else { line }
    }

    fn making(&self, time: Time, place: Bytes, what: &str) -> Phrase {
        let (subject, place) = (self.subject(time), self.name(place));
        match (self.divergence.site(time), self.expression(time)) {
            (Site::Entry, _) => phrase![what, " arrives in ", place, " at ", subject],
            (_, Some(Expression::Constant(number))) => {
                phrase![subject, " puts ", Fragment::code(number), " in ", place]
            }
            _ => phrase![subject, " puts ", what, " in ", place],
        }
    }

    fn copying(&self, time: Time, copy: Assignment, what: &str) -> Phrase {
        let is_frame_code =
            self.row(time).is_some_and(|row| matches!(row.remark.as_deref(), Some("prologue" | "epilogue")));
        let verb = match (self.is_register(copy.from), self.is_register(copy.to), is_frame_code) {
            (true, false, true) => " saves ",
            (false, true, true) => " restores ",
            (true, false, false) => " spills ",
            (false, true, false) => " reloads ",
            _ => " copies ",
        };
        phrase![self.subject(time), verb, what, " from ", self.name(copy.from), " to ", self.name(copy.to)]
    }
}

fn capitalised(mut phrase: Phrase) -> Phrase {
    if let Some(Fragment::Words(words) | Fragment::Place(Site::Entry, words)) = phrase.0.first_mut()
        && let Some(first) = words.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    phrase
}
