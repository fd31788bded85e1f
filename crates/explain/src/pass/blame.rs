//! Which of a pass's changes made the two programs part. Each account is true of the run, and the first that points
//! at a row that the pass changed is told.

use super::Teller;
use super::divergence::Input;
use crate::witness::{Holder, Time};
use regscope_core::ir::{Bytes, Effect, Expression, Inst, Site};
use regscope_core::{Fragment, Phrase, phrase};

pub(super) struct Blame {
    /// The cause's name in JSON.
    pub name: Option<&'static str>,
    pub time: Time,
    pub headline: Phrase,
    /// The holder of the right value that the story follows.
    pub holder: Option<Holder>,
}

impl Teller<'_> {
    pub fn row(&self, time: Time) -> Option<&Inst> {
        let site = self.divergence.site(time);
        self.function.inst(site).filter(|_| matches!(site, Site::Inst(..)))
    }

    pub fn is_changed(&self, time: Time) -> bool {
        self.row(time).is_some_and(|row| row.before != row.after)
    }

    fn is_moved(&self, time: Time) -> bool {
        self.row(time).is_some_and(|row| row.is_moved)
    }

    pub fn blame(&self) -> Blame {
        let accounts = [
            self.other_computation(),
            self.too_early(),
            self.frame_harm(),
            self.made_undefined(),
            self.wrong_operand(),
            self.wrong_restore(),
            self.overwritten(),
            self.wrong_result(),
            self.partial_write(),
            self.deleted(),
        ];
        let accounts = accounts.into_iter().flatten().enumerate();
        let best = accounts.min_by_key(|(index, blame)| (!self.is_changed(blame.time), *index));
        best.map_or_else(|| self.unexplained(), |(_, blame)| blame)
    }

    fn unexplained(&self) -> Blame {
        let (before, after) = (&self.divergence.before, &self.divergence.after);
        let (subject, place) = (self.subject(after.time), self.name(after.bytes));
        let (name, headline) = if self.is_handed_back() {
            (Some("not-restored"), phrase![subject, " returns without the caller's value in ", place])
        } else if self.is_changed(after.time) && !self.is_old_name(after.bytes) {
            (Some("wrong-register"), phrase![subject, " reads ", place, " in place of ", self.name(before.bytes)])
        } else {
            (None, phrase![subject, " gets another value from ", place, " than before the pass"])
        };
        Blame { name, time: after.time, headline, holder: None }
    }

    /// The takings of the wrong value, after the last that the code before makes too.
    fn suspects(&self) -> Vec<(Time, Bytes)> {
        let divergence = self.divergence;
        let Input { time, bytes, .. } = divergence.after;
        let inputs = self.function.effects(divergence.site(time)).iter().flat_map(Effect::inputs);
        if inputs.filter(|input| input.overlaps(bytes)).count() > 1 {
            // It may well be there for the sake of the other operand.
            return vec![(time, bytes)];
        }
        let mut copies = divergence.wrong.copies.iter();
        let rightful = copies.rposition(|&(time, _)| divergence.rightful_copies.contains(&divergence.site(time)));
        divergence.takings().split_off(rightful.map_or(0, |last| last + 1))
    }

    fn other_computation(&self) -> Option<Blame> {
        let divergence = self.divergence;
        let (old, new) = (divergence.right.origin?, divergence.wrong.origin?);
        let (was, is) = match (self.expression(old)?, self.expression(new)?) {
            (Expression::Constant(was), Expression::Constant(is)) => (was.to_string(), is.to_string()),
            _ => (self.row(old)?.before.clone()?, self.row(new)?.after.clone()?),
        };
        let is_one_row = divergence.site(old) == divergence.site(new);
        let is_replacement =
            divergence.is_new_value && divergence.holders.is_empty() && self.is_changed(old) && self.is_changed(new);
        let headline = phrase![
            self.subject(new),
            " has ",
            Fragment::code(&is),
            " where the code before has ",
            Fragment::code(&was)
        ];
        (was != is && (is_one_row || is_replacement)).then_some(Blame {
            name: Some("other-computation"),
            time: new,
            headline,
            holder: None,
        })
    }

    /// The input comes from no place of the listing.
    fn made_undefined(&self) -> Option<Blame> {
        let (before, after) = (&self.divergence.before, &self.divergence.after);
        let time =
            self.divergence.wrong.origin.filter(|_| self.is_scratch(after.bytes) && !self.is_scratch(before.bytes))?;
        let headline = phrase![
            self.subject(time),
            " takes any value, where the code before needs that of ",
            self.name(before.bytes)
        ];
        matches!(self.divergence.run.effect(self.function, time), Effect::Clobber(_)).then_some(Blame {
            name: Some("made-undefined"),
            time,
            headline,
            holder: None,
        })
    }

    /// The right value comes to the very place that is read, but later.
    fn too_early(&self) -> Option<Blame> {
        let divergence = self.divergence;
        self.suspects().into_iter().find_map(|(time, place)| {
            let is_late = |holder: &Holder| holder.since > time && holder.place.overlaps(place);
            let holder = divergence.holders.iter().copied().find(is_late)?;
            let moved = [time, holder.since].into_iter().find(|&time| self.is_moved(time))?;
            let headline = phrase![
                self.subject(time),
                " reads ",
                self.name(place),
                " before ",
                self.subject(holder.since),
                " has written it"
            ];
            Some(Blame { name: Some("wrong-order"), time: moved, headline, holder: Some(holder) })
        })
    }

    fn frame_harm(&self) -> Option<Blame> {
        let divergence = self.divergence;
        let holder = divergence.displaced()?;
        let (time, place) = (holder.until?, self.name(holder.place));
        let is_saved = self.is_handed_back();
        let is_restore = matches!(divergence.run.effect(self.function, time), Effect::Copy(..));
        let (name, headline) = match self.row(time)?.remark.as_deref() {
            Some("epilogue") if is_saved && self.is_register(holder.place) => return None,
            Some("epilogue") if self.is_read_on_leaving() && is_restore => {
                let is_tail_call = self.row(divergence.read_time).is_some_and(|row| row.is_call);
                let what = if is_tail_call { " over an argument of the tail call" } else { " over the result" };
                ("epilogue-harm", phrase!["the epilogue restores ", place, what])
            }
            Some(part @ ("prologue" | "epilogue")) => {
                let name = if part == "prologue" { "prologue-harm" } else { "epilogue-harm" };
                (name, phrase![format!("the {part} overwrites "), place, ", which ", self.needer(time), " still needs"])
            }
            _ if is_saved && self.is_register(holder.place) => {
                let headline =
                    phrase![self.subject(time), " overwrites the caller's ", place, ", and nothing restores it"];
                ("not-restored", headline)
            }
            _ => return None,
        };
        Some(Blame { name: Some(name), time, headline, holder: Some(holder) })
    }

    fn wrong_restore(&self) -> Option<Blame> {
        let (time, place) = self.divergence.wrong.steps().next_back()?;
        let headline =
            phrase!["the epilogue restores ", self.name(place), " with something other than the caller's value"];
        (self.is_handed_back() && self.row(time)?.remark.as_deref() == Some("epilogue")).then_some(Blame {
            name: Some("wrong-restore"),
            time,
            headline,
            holder: None,
        })
    }

    /// Whether the right value is a callee-saved register's, which the code before sets aside at its entry.
    pub fn is_handed_back(&self) -> bool {
        let is_set_aside = |&(time, _): &(Time, _)| self.divergence.site(time) == Site::Entry;
        self.divergence.right.copies.last().is_some_and(is_set_aside)
    }

    fn is_read_on_leaving(&self) -> bool {
        let Site::Inst(block, row) = self.divergence.site(self.divergence.after.time) else { return false };
        let block = self.function.block(block);
        self.divergence.onward.is_empty() && block.exits.is_empty() && row as usize + 1 == block.insts.len()
    }

    /// The first instruction after `time` that takes the wrong value.
    fn needer(&self, time: Time) -> Phrase {
        let next = self.divergence.takings().into_iter().map(|(time, _)| time).find(|&taken| taken > time);
        self.subject(next.unwrap_or(self.divergence.after.time))
    }

    /// Whether the code before has the right value under this name too, so that reading it is no change.
    fn is_old_name(&self, place: Bytes) -> bool {
        let (spaces, right) = (&self.function.spaces, &self.divergence.right);
        let mut names = right.copies.iter().map(|(_, copy)| copy.to).chain([right.first]);
        names.any(|name| spaces[name.space].name == spaces[place.space].name && name.start == place.start)
    }

    fn wrong_operand(&self) -> Option<Blame> {
        let divergence = self.divergence;
        let account = |(time, place): (Time, Bytes)| {
            let is_choice = |holder: &&Holder| {
                holder.has_it_at(time)
                    && holder.until != Some(time)
                    && self.is_register(holder.place) == self.is_register(place)
            };
            let holder =
                *divergence.holders.iter().filter(is_choice).max_by_key(|holder| self.is_old_name(holder.place))?;
            let [before, after] = self.texts(divergence.site(time));
            if self.is_moved(time) && before == after {
                return None;
            }
            // A register may hold the same number by chance.
            if self.is_old_name(place)
                || self.is_scratch(place)
                || (divergence.is_number && !self.is_old_name(holder.place))
            {
                return None;
            }
            let name = if self.is_register(place) { "wrong-register" } else { "wrong-slot" };
            let headline = phrase![
                self.subject(time),
                " reads ",
                self.name(place),
                ", but the value that it needs is in ",
                self.name(holder.place)
            ];
            Some(Blame { name: Some(name), time, headline, holder: Some(holder) })
        };
        // A copy of the right value that the pass added was meant for the next read. Failing that, the first slip counts.
        let is_passed_over =
            |blame: &Blame| blame.holder.and_then(|holder| self.row(holder.since)).is_some_and(Inst::is_inserted);
        let accounts = self.suspects().into_iter().filter_map(account);
        accounts.min_by_key(|blame| (!self.is_changed(blame.time), !is_passed_over(blame)))
    }

    fn overwritten(&self) -> Option<Blame> {
        let holder = self.divergence.displaced()?;
        let until = holder.until?;
        let taken = self.divergence.takings().into_iter().map(|(time, _)| time).find(|&taken| taken > until)?;
        let headline = phrase![
            self.subject(until),
            " overwrites ",
            self.name(holder.place),
            ", which ",
            self.subject(taken),
            " still needs"
        ];
        let (name, time) = match [until, taken, holder.since].into_iter().find(|&time| self.is_moved(time)) {
            Some(moved) => ("wrong-order", moved),
            None if !self.is_changed(until)
                && self.is_old_name(holder.place)
                && self.row(taken).is_some_and(Inst::is_inserted) =>
            {
                ("wrong-order", taken)
            }
            None if self.is_register(holder.place) => ("shared-register", until),
            None => ("shared-slot", until),
        };
        Some(Blame { name: Some(name), time, headline, holder: Some(holder) })
    }

    /// The right value is made, and put where the read does not look.
    fn wrong_result(&self) -> Option<Blame> {
        let divergence = self.divergence;
        let is_astray = |holder: &Holder| {
            let row = self.row(holder.since);
            holder.since < divergence.after.time
                && row.is_some_and(|row| !row.is_inserted() && row.before != row.after)
                && !self.is_old_name(holder.place)
        };
        let holder = divergence.holders.iter().copied().rfind(is_astray)?;
        let mut takings = self.suspects().into_iter();
        let (time, place) = takings.find(|&(time, place)| time > holder.since && !place.overlaps(holder.place))?;
        let headline = phrase![
            self.subject(holder.since),
            " writes ",
            self.name(holder.place),
            ", but ",
            self.subject(time),
            " reads ",
            self.name(place)
        ];
        Some(Blame { name: Some("wrong-destination"), time: holder.since, headline, holder: Some(holder) })
    }

    /// A write that the pass changed sets part of a register, and the rest is needed too.
    fn partial_write(&self) -> Option<Blame> {
        let divergence = self.divergence;
        let mut starts = divergence.wrong.steps().map(|(time, _)| time).collect::<Vec<_>>();
        if divergence.wrong.origin.is_none() {
            starts.insert(0, 0);
        }
        starts.into_iter().zip(divergence.takings()).rev().find_map(|(start, (end, place))| {
            let writes_place = |time| {
                self.function
                    .effects(divergence.site(time))
                    .iter()
                    .flat_map(Effect::targets)
                    .any(|target| target.overlaps(place))
            };
            let beside = |time| {
                let effect = divergence.run.effect(self.function, time);
                let mut written = effect.targets().filter(|_| !matches!(effect, Effect::Clobber(_)));
                Some((time, written.find(|target| target.space == place.space && !target.overlaps(place))?))
            };
            let (time, part) =
                (start + 1..end).rev().filter(|&time| self.is_changed(time) && !writes_place(time)).find_map(beside)?;
            let headline = phrase![
                self.subject(time),
                " writes only ",
                self.name(part),
                ", and leaves the wrong value in ",
                self.name(place)
            ];
            let holder = divergence.holders.iter().copied().rfind(|holder| holder.has_it_at(time));
            let is_register = self.is_register(place);
            is_register.then_some(Blame { name: Some("wrong-width"), time, headline, holder })
        })
    }

    fn deleted(&self) -> Option<Blame> {
        let divergence = self.divergence;
        let (time, name) = divergence.right.steps().rfind(|&(time, _)| self.row(time).is_some_and(Inst::is_deleted))?;
        let (cause, lead) =
            if self.is_moved(time) { ("wrong-order", "the pass moves ") } else { ("deleted", "the pass deletes ") };
        let headline = phrase![
            lead,
            self.subject(time),
            ", but ",
            self.needer(time),
            " still needs what it put in ",
            self.name(name)
        ];
        let holder = divergence.holders.iter().copied().rfind(|holder| holder.has_it_at(divergence.after.time));
        Some(Blame { name: Some(cause), time, headline, holder })
    }
}
