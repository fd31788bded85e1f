//! One run of the function that ends in a wrong read, and what it shows: where the right value went, and where the
//! wrong content came from.

use crate::forward::machine::{Content, Machine, State, first_difference};
use crate::lineage::{self, Hop};
use regscope_core::Phrase;
use regscope_core::Stretch;
use regscope_core::ir::{
    Assignment, BlockId, Bytes, EdgeId, Effect, Equation, Function, ProgPoint, Side, Site, StorageKind,
};

/// An index into a run's effects.
pub(crate) type Time = usize;

/// The effects that a walk along some edges performs.
#[derive(Default)]
pub(crate) struct Run {
    pub points: Vec<ProgPoint>,
    /// Each edge, and the time of its own first effect.
    pub edges: Vec<(Time, EdgeId)>,
}

impl Run {
    /// Up to just before `end`, in the block that the edges lead to.
    pub fn new(function: &Function, edges: &[EdgeId], end: ProgPoint) -> Self {
        let points = |site| (0..function.effects(site).len() as u32).map(move |effect| ProgPoint { site, effect });
        let inside = |block: BlockId| {
            (0..function.block(block).insts.len() as u32).flat_map(move |inst| points(Site::Inst(block, inst)))
        };
        let mut run = Self::default();
        if edges.first().map_or(function.block_of(end.site), |&edge| function.edge(edge).from) == BlockId(0) {
            run.points.extend(points(Site::Entry));
        }
        for &edge in edges {
            let stays = |&point: &ProgPoint| function.effect(point) != Some(&Effect::Leave(edge));
            run.points.extend(inside(function.edge(edge).from).take_while(stays));
            run.edges.push((run.points.len(), edge));
            run.points.extend(points(Site::Edge(edge)));
        }
        match end.site {
            Site::Inst(block, _) => run.points.extend(inside(block).take_while(|&point| point != end)),
            _ => run.points.truncate(run.points.iter().rposition(|&point| point == end).unwrap_or(usize::MAX)),
        }
        run
    }

    pub fn effect<'a>(&self, function: &'a Function, time: Time) -> &'a Effect {
        function.effect(self.points[time]).expect("a run is made of effects")
    }
}

/// How some bytes got their content.
pub(crate) struct Trail {
    /// The effect that made the content, unless it was there from the start.
    pub origin: Option<Time>,
    pub first: Bytes,
    /// In execution order.
    pub copies: Vec<(Time, Assignment)>,
}

impl Trail {
    /// Follows the byte at `offset` backward from `end`, with as much of the run around it as goes the same way.
    pub fn new(function: &Function, run: &Run, end: Time, mut bytes: Bytes, offset: u32) -> Self {
        let (mut trail, mut byte) = (Self { origin: None, first: bytes, copies: Vec::new() }, bytes.slice(offset, 1));
        for time in (0..end).rev() {
            let effect = run.effect(function, time);
            let Some(target) = effect.targets().find(|target| target.overlaps(byte)) else { continue };
            let (start, end) = (bytes.start.max(target.start), bytes.end().min(target.end()));
            bytes = Bytes::new(bytes.space, start, end - start);
            let Effect::Copy(_, copies) = effect else {
                trail.origin = Some(time);
                break;
            };
            for copy in copies.iter().filter(|copy| copy.to == target && copy.to != copy.from).take(1) {
                let from = copy.to.project(bytes, copy.from);
                trail.copies.push((time, Assignment { to: bytes, from }));
                (bytes, byte) = (from, copy.to.project(byte, copy.from));
            }
        }
        trail.copies.reverse();
        Self { first: bytes, ..trail }
    }

    /// Each step that the content took, from its origin on: the time, and where it then was.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (Time, Bytes)> {
        let copies = self.copies.iter().map(|&(time, copy)| (time, copy.to));
        self.origin.map(|time| (time, self.first)).into_iter().chain(copies)
    }
}

/// A location that held all of the right value for a while.
#[derive(Clone, Copy)]
pub(crate) struct Holder {
    pub place: Bytes,
    pub since: Time,
    pub until: Option<Time>,
    /// The holder that it was copied from.
    pub source: Option<usize>,
}

impl Holder {
    /// Whether it has the value just before the effect at `time`.
    pub fn has_it_at(&self, time: Time) -> bool {
        self.since < time && self.until.is_none_or(|until| until >= time)
    }
}

pub(crate) struct Witness {
    pub run: Run,
    pub read: ProgPoint,
    pub wanted: Equation,
    pub value: Trail,
    /// That of the first wrong byte.
    pub location: Trail,
    /// That of the first byte, where that one is right and a later one is wrong.
    pub right_part: Option<(Trail, u32)>,
    pub holders: Vec<Holder>,
    /// Whether the right value is a constant.
    pub is_number: bool,
    /// The value that the read gets, if it gets one that still has a name.
    pub found_value: Option<Bytes>,
    pub found: Phrase,
}

impl Witness {
    pub fn new(function: &Function, run: Run, read: ProgPoint, wanted: Equation) -> Self {
        let (mut machine, mut state) = (Machine::new(), State::default());
        for (time, &point) in run.points.iter().enumerate() {
            machine.run(&mut state, run.effect(function, time), point, time);
        }
        let (right, wrong) = (state.read(wanted.value), state.read(wanted.location));
        let offset = first_difference(&right, &wrong).unwrap_or(0);
        let is_found = |&value: &Bytes| {
            let is_other = function.spaces.is_value(value) && value.space != wanted.value.space;
            is_other
                && state.read(value) == state.read(Bytes { len: value.len, ..wanted.location })
                && !function.spaces.is_precoloured(value)
        };
        let is_number = |content: &Content| content.first().is_some_and(|piece| piece.token.is_uniform());
        let values = state.runs().map(|(run, _)| function.spaces.whole(run.space)).filter(|value| value.len > 0);
        let end = run.points.len();
        let is_partial = offset > 0 && !is_number(&right);
        Self {
            read,
            wanted,
            value: Trail::new(function, &run, end, wanted.value, if is_partial { 0 } else { offset }),
            location: Trail::new(function, &run, end, wanted.location, offset),
            right_part: is_partial.then(|| (Trail::new(function, &run, end, wanted.location, 0), offset)),
            is_number: is_number(&right),
            holders: holders(function, &run, &mut machine, &right),
            found_value: values.filter(|_| !is_number(&wrong)).find(is_found),
            found: machine.origin(function, &wrong),
            run,
        }
    }

    pub fn site(&self, time: Time) -> Site {
        self.run.points.get(time).map_or(self.read.site, |point| point.site)
    }

    /// The time of the read.
    pub fn end(&self) -> Time {
        self.run.points.len()
    }

    /// A name from the value's trail, which may have followed only some of the bytes that are wanted.
    pub fn widened(&self, function: &Function, name: Bytes) -> Bytes {
        if name.len < self.wanted.size() { function.spaces.whole(name.space) } else { name }
    }

    pub fn whereabouts(&self, function: &Function) -> Vec<Stretch> {
        let value = self.widened(function, self.value.first);
        let run = Run { points: [&self.run.points[..], &[self.read]].concat(), edges: self.run.edges.clone() };
        whereabouts(function, &run, &self.holders, self.end(), |place| Equation::new(value, place))
    }

    /// The holder that keeps the value longest.
    pub fn last_holder(&self) -> Option<usize> {
        (0..self.holders.len()).max_by_key(|&index| self.holders[index].until.unwrap_or(Time::MAX))
    }

    /// The last holder that the wrong content displaced on its way to the read.
    pub fn displaced(&self) -> Option<usize> {
        self.location.steps().rev().find_map(|(time, place)| {
            self.holders.iter().position(|holder| holder.until == Some(time) && holder.place.overlaps(place))
        })
    }

    /// Each time from `start` on that the wrong content is taken from somewhere, the read included.
    pub fn takings(&self, start: Time) -> Vec<(Time, Bytes)> {
        let copies =
            self.location.copies.iter().filter(|&&(time, _)| time > start).map(|&(time, copy)| (time, copy.from));
        copies.chain([(self.end(), self.wanted.location)]).collect()
    }
}

/// For each holder, the boundaries that the run passes while it has the value, up to the effect at `last`.
pub(crate) fn whereabouts(
    function: &Function,
    run: &Run,
    holders: &[Holder],
    last: Time,
    equation: impl Fn(Bytes) -> Equation,
) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    for holder in holders {
        let (equation, until) = (equation(holder.place), holder.until.map_or(last, |until| until.min(last)));
        let (start, end) = (run.points[holder.since].site, run.points[until].site);
        let taken = run.edges.iter().filter(|&&(time, edge)| {
            (holder.since < time || start == Site::Edge(edge))
                && time <= until
                && (holder.until.is_none() || end != Site::Edge(edge))
        });
        let hops = taken
            .map(|&(_, edge)| Hop::Edge(edge, equation))
            .chain([Hop::Read(ProgPoint { site: end, effect: 0 }, equation)]);
        stretches.extend(lineage::stretches(function, start, &hops.collect::<Vec<_>>()));
    }
    stretches
}

pub(crate) fn holders(function: &Function, run: &Run, machine: &mut Machine, right: &Content) -> Vec<Holder> {
    let (mut state, mut holders, mut open) = (State::default(), Vec::<Holder>::new(), Vec::<usize>::new());
    for (time, &point) in run.points.iter().enumerate() {
        let effect = run.effect(function, time);
        machine.run(&mut state, effect, point, time);
        let before = open.clone();
        let is_listed =
            |&target: &Bytes| !function.spaces.is_value(target) && !function.spaces[target.space].is_scratch;
        for target in effect.targets().filter(is_listed) {
            for &index in &open {
                let holder = &mut holders[index];
                if holder.place.overlaps(target) && state.read(holder.place) != *right {
                    holder.until = Some(time);
                }
            }
            open.retain(|&index| holders[index].until.is_none());
            // A value may be completed by a write to its upper part.
            let is_frame = function.spaces[target.space].storage == StorageKind::Frame;
            for place in state.find(if is_frame { target } else { Bytes::new(target.space, 0, target.end()) }, right) {
                if open.iter().all(|&index| holders[index].place != place) {
                    let copies = if let Effect::Copy(Side::After, copies) = effect { &copies[..] } else { &[] };
                    let from = copies.iter().find(|copy| copy.to.overlaps(place)).map(|copy| copy.from);
                    let source = before
                        .iter()
                        .copied()
                        .find(|&index| from.is_some_and(|from| from.overlaps(holders[index].place)));
                    open.push(holders.len());
                    holders.push(Holder { place, since: time, until: None, source });
                }
            }
        }
    }
    holders
}
