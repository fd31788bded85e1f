//! A fault, told forward along its witness: how the right value was made and carried, what went wrong, and the read.

use crate::Names;
use crate::headline::headline;
use crate::witness::{Holder, Time, Witness};
use itertools::Itertools;
use regscope_core::ir::{Bytes, EdgeId, EdgeKind, Effect, Equation, Expression, Function, Side, Site};
use regscope_core::solve::Conflict;
use regscope_core::{Cfg, Fragment, Phrase, Rule, TraceStep, phrase};
use std::collections::BTreeMap;

pub(crate) struct Explainer<'a> {
    pub names: Names<'a>,
    pub cfg: &'a Cfg,
    pub broken: Conflict,
    pub conflict_time: Time,
    /// Up to here, the wrong content moves as it should, for the sake of another value.
    pub innocent_until: Time,
    pub witness: Witness,
    /// From the break to the read, each with the equation that its target needs.
    pub edges: Vec<(EdgeId, Equation)>,
}

impl Explainer<'_> {
    pub fn place(&self, time: Time) -> Fragment {
        self.names.place(self.witness.site(time))
    }

    pub fn location(&self, place: Bytes) -> Fragment {
        Fragment::Location(self.names.function.spaces.holder_name(place))
    }

    /// A fixed register may go by its own name as a value, which tells the reader nothing.
    fn is_precoloured(&self, value: Bytes) -> bool {
        self.names.function.spaces.is_precoloured(value)
    }

    /// The last name that the value had by then, or the first that it gets.
    fn value_at(&self, time: Time) -> Fragment {
        let (trail, wanted) = (&self.witness.value, self.witness.wanted.value);
        let names = [(0, trail.first)].into_iter().chain(trail.copies.iter().map(|&(time, copy)| (time, copy.to)));
        let telling = names.filter(|&(_, name)| !self.is_precoloured(name)).collect_vec();
        let name =
            telling.iter().rfind(|&&(since, _)| since <= time).or(telling.first()).map_or(wanted, |&(_, name)| name);
        self.names.bytes(self.witness.widened(self.names.function, name))
    }

    pub fn value(&self) -> Fragment {
        self.value_at(self.witness.end())
    }

    pub fn headline(&self) -> (Rule, Phrase) {
        let value = self.broken.equation.value;
        let is_precoloured = self.names.terms.get(value).is_none() && self.is_precoloured(value);
        headline(self.names, self.broken, is_precoloured.then(|| self.value_at(self.conflict_time)))
    }

    /// The move, later than the break, that overwrites the right value.
    pub fn overwriter(&self) -> Option<(Site, Fragment, Fragment)> {
        let Holder { place, until, .. } = self.witness.holders[self.witness.displaced()?];
        let time = until.filter(|&time| time > self.conflict_time && self.witness.site(time) != self.broken.at.site)?;
        Some((self.witness.site(time), self.value_at(time), self.location(place)))
    }

    /// The move that takes another value from where that rightly is.
    pub fn mistaken_move(&self) -> Option<(Site, Phrase)> {
        let &(time, copy) = self.witness.location.copies.iter().find(|&&(time, _)| time > self.innocent_until)?;
        let message = phrase![
            self.place(time),
            " takes ",
            self.value_at(time),
            " from ",
            self.location(copy.from),
            ", which holds something else"
        ];
        (self.innocent_until > self.conflict_time && self.witness.displaced().is_none())
            .then_some((self.witness.site(time), message))
    }

    fn subject(&self, time: Time) -> Phrase {
        match self.witness.site(time) {
            Site::Edge(edge) if self.names.function.edge(edge).kind == EdgeKind::Exception => {
                phrase!["The exception raised at ", self.place(time)]
            }
            Site::Edge(_) => phrase!["The edge from ", self.place(time)],
            Site::Entry => phrase![Fragment::Place(Site::Entry, "The entry".into())],
            Site::Inst(..) => phrase![self.place(time)],
        }
    }

    fn verb(&self, to: Bytes, from: Bytes) -> &'static str {
        match (self.is_register(to), self.is_register(from)) {
            (false, true) => " spills ",
            (true, false) => " reloads ",
            _ => " copies ",
        }
    }

    fn arrival(&self, holder: Holder) -> Phrase {
        // A value that is renamed before it goes anywhere is better known by the later name.
        let next = self.witness.holders.iter().map(|other| other.since).filter(|&since| since > holder.since).min();
        let first_name = next.unwrap_or(self.witness.end()).min(self.conflict_time.max(holder.since));
        let (subject, value, place) =
            (self.subject(holder.since), self.value_at(first_name), self.location(holder.place));
        match (holder.source, self.witness.run.effect(self.names.function, holder.since)) {
            (Some(source), _) => {
                let from = self.witness.holders[source].place;
                phrase![subject, self.verb(holder.place, from), value, " from ", self.location(from), " to ", place]
            }
            _ if self.witness.site(holder.since) == Site::Entry => {
                phrase![value, " arrives in ", place, " at ", self.place(holder.since)]
            }
            (None, Effect::Remat(_)) => phrase![subject, " recomputes ", value, " in ", place],
            (None, _) => phrase![subject, " makes ", value, " in ", place],
        }
    }

    /// What the effect at `time` does to a location.
    fn deed(&self, time: Time, place: Bytes) -> Phrase {
        let (names, subject, location) = (self.names, self.subject(time), self.location(place));
        let written = |pair: &Equation| {
            if self.is_precoloured(pair.value) {
                phrase![subject.clone(), " writes ", self.location(pair.location)]
            } else {
                phrase![subject.clone(), " writes ", names.value(*pair), " to ", names.location(*pair)]
            }
        };
        let deed = match self.witness.run.effect(names.function, time) {
            Effect::Write(pairs) => pairs.iter().find(|pair| pair.location.overlaps(place)).map(written),
            Effect::Remat(pair) => Some(written(pair)),
            Effect::Copy(Side::After, copies) => copies.iter().find(|copy| copy.to.overlaps(place)).map(|copy| {
                phrase![
                    subject.clone(),
                    self.verb(copy.to, copy.from),
                    self.location(copy.from),
                    " to ",
                    self.location(copy.to)
                ]
            }),
            Effect::Compute(target, expression) => {
                Some(phrase![subject.clone(), " puts ", computed(expression), " in ", self.location(*target)])
            }
            _ => None,
        };
        deed.unwrap_or_else(|| phrase![subject, " destroys ", location])
    }

    /// The holder whose fate explains the most: the one that was displaced, or was passed over, or lasted longest.
    fn protagonist(&self) -> Option<usize> {
        self.witness
            .displaced()
            .or(self.missed_chance().map(|(.., index)| index))
            .or_else(|| self.witness.last_holder())
    }

    fn events(&self) -> BTreeMap<Time, Phrase> {
        let (witness, mut events) = (&self.witness, BTreeMap::new());
        let protagonist = self.protagonist();
        let rescuer = self.missed_chance().map(|(.., index)| index);
        // The latest move of the right value may be the one that went astray.
        let newest = witness.holders.iter().rposition(|holder| holder.source.is_some() && holder.until.is_none());
        for last in protagonist.into_iter().chain(rescuer).chain(newest) {
            let chain = std::iter::successors(Some(last), |&index| witness.holders[index].source);
            for index in chain.dedup_by(|&later, &earlier| {
                witness.site(witness.holders[later].since) == witness.site(witness.holders[earlier].since)
            }) {
                events.insert(witness.holders[index].since, self.arrival(witness.holders[index]));
            }
        }
        for &(time, copy) in witness.right_part.iter().flat_map(|(trail, _)| &trail.copies) {
            events.entry(time).or_insert_with(|| self.deed(time, copy.to));
        }
        if let Some(Holder { place, until: Some(time), .. }) = protagonist.map(|index| witness.holders[index]) {
            let is_last = !witness.holders.iter().any(|holder| holder.has_it_at(time + 1));
            let loss = if is_last { ", which held the last copy of " } else { ", which held " };
            events.entry(time).or_insert_with(|| phrase![self.deed(time, place), loss, self.value_at(time)]);
        }
        for (time, place) in witness
            .location
            .steps()
            .filter(|&(time, _)| time >= self.conflict_time && witness.site(time) != Site::Entry)
        {
            events.entry(time).or_insert_with(|| self.deed(time, place));
        }
        let is_told = |events: &BTreeMap<Time, Phrase>, site| events.keys().any(|&time| witness.site(time) == site);
        if let Some(time) = witness.value.origin.filter(|&time| !is_told(&events, witness.site(time))) {
            match witness.run.effect(self.names.function, time) {
                Effect::Compute(_, expression) => {
                    events.insert(
                        time,
                        phrase![self.subject(time), " defines ", self.value_at(time), " as ", computed(expression)],
                    );
                }
                Effect::Write(_) | Effect::Scramble(_) => {
                    _ = events.insert(time, phrase![self.subject(time), " defines ", self.value_at(time)])
                }
                _ => {}
            }
        }
        if !is_told(&events, self.broken.at.site) {
            let (_, headline) = self.headline();
            events.insert(self.conflict_time, phrase!["At ", self.names.place(self.broken.at.site), ", ", headline]);
        }
        events
    }

    pub fn story(&self, other_reads: &[Site]) -> Vec<TraceStep> {
        let run = &self.witness.run;
        let mut edges = run.edges[run.edges.len() - self.edges.len()..].iter().peekable();
        let mut events = self.events();
        let renaming = self.renaming(events.values()).unwrap_or_default();
        events.insert(self.witness.end(), phrase![renaming, self.ending(other_reads)]);
        let mut story = Vec::new();
        for (time, text) in events {
            let site = if time == self.conflict_time { self.broken.at.site } else { self.witness.site(time) };
            let is_earlier =
                |&&(start, edge): &&(Time, EdgeId)| start <= time && site != Site::Edge(edge) && site != Site::Entry;
            let taken = edges.peeking_take_while(is_earlier).map(|&(_, edge)| edge).collect_vec();
            if !taken.is_empty() {
                story.push(travel(self.names.function, self.cfg, &taken));
            }
            story.push(TraceStep { site, text: phrase![text, "."], is_travel: false, is_before: false });
        }
        story
    }

    /// Ties the name that the read expects to one that the story has used.
    fn renaming<'p>(&self, events: impl Iterator<Item = &'p Phrase>) -> Option<Phrase> {
        let told = events.flat_map(|event| &event.0).collect_vec();
        let (trail, last) = (&self.witness.value, self.value());
        let names = trail.copies.iter().rev().map(|(_, copy)| copy.from);
        let names = names.map(|name| self.names.bytes(self.witness.widened(self.names.function, name)));
        let earlier = names.filter(|_| !told.contains(&&last)).find(|name| told.contains(&name))?;
        Some(phrase![last, " is a copy of ", earlier, ". "])
    }

    fn ending(&self, other_reads: &[Site]) -> Phrase {
        let (witness, names) = (&self.witness, self.names);
        let found = match (&witness.right_part, witness.found_value) {
            (Some((_, 1)), _) => phrase!["only its first byte"],
            (Some((_, size)), _) => phrase![format!("only its first {size} bytes")],
            (None, Some(value)) => phrase![names.bytes(value)],
            (None, None) => witness.found.clone(),
        };
        // The search for them stops early, so they are not counted.
        let others = match other_reads {
            [first, second, third, _, ..] => {
                phrase![names.place(*first), ", ", names.place(*second), ", ", names.place(*third), " and elsewhere"]
            }
            _ => Phrase::list(other_reads.iter().map(|&site| names.place(site))),
        };
        let others = match other_reads.len() {
            0 => others,
            1 => phrase![". The read at ", others, " suffers too"],
            _ => phrase![". The reads at ", others, " suffer too"],
        };
        phrase![
            self.subject(witness.end()),
            " reads ",
            names.location(witness.wanted),
            " expecting ",
            self.value(),
            ", and finds ",
            found,
            others
        ]
    }
}

pub(crate) fn travel(function: &Function, cfg: &Cfg, edges: &[EdgeId]) -> TraceStep {
    const SHOWN: usize = 6;
    let site = Site::Edge(edges[0]);
    let name = |site, block| Fragment::Place(site, function.block(block).name.to_string());
    let mut blocks = vec![name(site, function.edge(edges[0]).from)];
    let top = |edge: EdgeId| {
        Some(function.edge(edge).to)
            .filter(|&to| !function.block(to).insts.is_empty())
            .map_or(Site::Edge(edge), |to| Site::Inst(to, 0))
    };
    blocks.extend(edges.iter().map(|&edge| name(top(edge), function.edge(edge).to)));
    if blocks.len() > SHOWN {
        blocks.splice(SHOWN / 2..blocks.len() - SHOWN / 2, [Fragment::Words("…".into())]);
    }
    let is_exception = |&edge: &EdgeId| function.edge(edge).kind == EdgeKind::Exception;
    let is_back = |&edge: &EdgeId| cfg.is_back_edge(edge);
    let (lead, tail) = match (edges.len(), edges.iter().any(is_exception), edges.iter().any(is_back)) {
        (1, true, _) => ("Control takes the exception edge ", "."),
        (1, _, true) => ("Control takes the back edge ", "."),
        (_, true, _) => ("Control goes ", ", by way of an exception."),
        (_, _, true) => ("Control goes ", ", round a loop."),
        _ => ("Control goes ", "."),
    };
    TraceStep {
        site,
        text: phrase![
            lead,
            Phrase(Itertools::intersperse(blocks.into_iter(), Fragment::Words(" → ".into())).collect()),
            tail
        ],
        is_travel: true,
        is_before: false,
    }
}

fn computed(expression: &Expression) -> Fragment {
    match expression {
        Expression::Constant(number) => Fragment::code(number),
        Expression::Apply { name, .. } => Fragment::code(name),
    }
}
