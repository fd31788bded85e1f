//! What each effect does to a set of equations, going backward.
//!
//! | Effect | Rule |
//! |---|---|
//! | read `x` from `l` | add `x = l` |
//! | write `x` to `l` | remove `x = l`; any other equation on `x` or on `l` is broken |
//! | recreate `x` in `l` | remove `x = l`; `y = l` becomes `y = remat(x)`, which only a copy between `x` and `y` settles |
//! | destroy `l` | any equation on `l` is broken |
//! | scramble `x` with `l` | as a write |
//! | move `l <- m` | substitute `m` for `l` |
//! | rename `x <- y` | substitute `y` for `x` |
//! | compute | substitute the expression; `op(a) = op(b)` becomes `a = b` |
//! | undefine `x` | drop equations on `x` |
//!
//! Each equation is transformed on its own, and is cut in pieces where an effect touches only some of its bytes.

use super::buckets::Buckets;
use super::excuses::Excuses;
use super::shortcuts::{Shortcuts, Writers};
use super::term::{MAX_DEPTH, constant_bytes};
use super::{Cause, Conflict, ConflictId, Conflicts, Observer, Tag, Tagged, Term, Terms, WorkingSet};
use crate::ir::{Assignment, Bytes, Effect, Equation, Expression, ProgPoint, Site, SpaceId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Runs = SmallVec<[Bytes; 2]>;

/// One effect being undone.
pub(super) struct Transfer<'a, O> {
    pub set: &'a mut WorkingSet,
    pub terms: &'a mut Terms,
    pub conflicts: &'a mut Conflicts,
    pub observer: &'a mut O,
    /// Scratch room for the equations that the effect touches.
    pub taken: &'a mut Vec<Tagged>,
    pub buckets: &'a Buckets,
    /// For each effect that makes many copies at once.
    pub wide_copies: &'a mut FxHashMap<ProgPoint, Writers>,
    pub excuses: &'a Excuses,
    pub shortcuts: Shortcuts,
    pub at: ProgPoint,
}

/// The ways in which an effect puts new contents in locations.
#[derive(Clone, Copy)]
enum Stroke<'a> {
    Write(&'a [Equation]),
    Scramble(&'a [Equation]),
    Remat(&'a [Equation]),
    Clobber(&'a [Bytes]),
}

impl<'a> Stroke<'a> {
    fn pairs(self) -> &'a [Equation] {
        match self {
            Self::Write(pairs) | Self::Scramble(pairs) | Self::Remat(pairs) => pairs,
            Self::Clobber(_) => &[],
        }
    }

    /// The pairs whose values are new.
    fn definitions(self) -> &'a [Equation] {
        if matches!(self, Self::Remat(_)) { &[] } else { self.pairs() }
    }

    fn locations(self) -> impl Iterator<Item = Bytes> + 'a {
        let destroyed = if let Self::Clobber(locations) = self { locations } else { &[] };
        self.pairs().iter().map(|pair| pair.location).chain(destroyed.iter().copied())
    }
}

impl<O: Observer> Transfer<'_, O> {
    /// Reads and edges only add equations, and the sweep does that.
    pub fn undo(&mut self, effect: &Effect) {
        match effect {
            Effect::Read(_) | Effect::Leave(_) => {}
            Effect::Write(pairs) => self.strike(Stroke::Write(pairs)),
            Effect::Scramble(pairs) => self.strike(Stroke::Scramble(pairs)),
            Effect::Remat(pair) => self.strike(Stroke::Remat(std::slice::from_ref(pair))),
            Effect::Clobber(locations) => self.strike(Stroke::Clobber(locations)),
            Effect::Copy(_, copies) => self.substitute(copies),
            Effect::Compute(target, expression) => self.assign(*target, || Term::Computed((**expression).clone())),
            Effect::Undefine(values) => values.iter().for_each(|&value| self.assign(value, || Term::Undefined)),
        }
    }

    /// At the entry, whatever is left is a fault.
    pub fn reject_rest(&mut self) {
        for Tagged { equation, tag } in self.set.iter().collect::<Vec<_>>() {
            self.fail(tag, equation, Cause::Undefined);
        }
    }

    fn for_each_taken(&mut self, mut handle: impl FnMut(&mut Self, Tagged)) {
        for index in 0..self.taken.len() {
            handle(self, self.taken[index]);
        }
        self.taken.clear();
    }

    #[inline(always)]
    fn strike(&mut self, stroke: Stroke) {
        if let Stroke::Clobber(locations) = stroke {
            for &location in locations {
                self.set.take(location, self.terms, self.taken);
            }
        }
        for pair in stroke.pairs() {
            self.set.take(pair.location, self.terms, self.taken);
        }
        for pair in stroke.definitions() {
            self.set.take(pair.value, self.terms, self.taken);
        }
        self.for_each_taken(|this, Tagged { equation, tag }| {
            if stroke.pairs() == [equation] {
                this.observer.settled(tag, this.at, equation);
            } else {
                this.strike_in_pieces(stroke, tag, equation);
            }
        });
    }

    #[inline(never)]
    fn strike_in_pieces(&mut self, stroke: Stroke, tag: Tag, equation: Equation) {
        let value_cuts = stroke.pairs().iter().flat_map(|pair| cuts(equation.value, pair.value));
        let location_cuts = stroke.locations().flat_map(|location| cuts(equation.location, location));
        for (offset, len) in pieces(equation.size(), value_cuts.chain(location_cuts)) {
            self.strike_piece(stroke, tag, equation.slice(offset, len));
        }
    }

    /// The stroke covers each side of `piece` wholly or not at all.
    fn strike_piece(&mut self, stroke: Stroke, tag: Tag, piece: Equation) {
        let depends_on = |side: &Bytes, run: Bytes| self.terms.leaves(side).iter().any(|leaf| leaf.overlaps(run));
        let definition = stroke.definitions().iter().find(|pair| depends_on(&piece.value, pair.value));
        let mut writers = stroke.pairs().iter().filter(|pair| pair.location.contains(piece.location)).peekable();
        let is_written = writers.peek().is_some();
        let stranger = writers.find(|pair| pair.location.project(piece.location, pair.value) != piece.value);
        if is_written && stranger.is_none() {
            return self.observer.settled(tag, self.at, piece);
        }
        let harm = |by: Option<&Equation>| match (stroke, by) {
            (Stroke::Write(_) | Stroke::Remat(_), Some(pair)) => Cause::Overwritten { by: pair.value },
            _ => Cause::Destroyed,
        };
        let struck = stroke.locations().find(|&location| depends_on(&piece.location, location));
        let by = stranger.or_else(|| stroke.pairs().iter().find(|pair| Some(pair.location) == struck));
        match (definition, struck) {
            (Some(&written), _) => self.fail(tag, piece, Cause::Misplaced { written }),
            (None, Some(_)) if self.at.site == Site::Entry => self.fail(tag, piece, Cause::Undefined),
            (None, Some(_)) => self.spoil(stroke, tag, piece, harm(by)),
            (None, None) if stroke.definitions().iter().any(|pair| depends_on(&piece.location, pair.value)) => {
                let copies = self.redefinitions(stroke);
                self.rewrite(Tagged { equation: piece, tag }, &copies);
            }
            (None, None) => self.set.insert(Tagged { equation: piece, tag }, self.terms),
        }
    }

    /// The location is lost. That is harmless if the value turns out to be undefined, or to be a copy of the one that
    /// is recreated there, so the equation flows on until that is known.
    fn spoil(&mut self, stroke: Stroke, tag: Tag, equation: Equation, cause: Cause) {
        let namesake = match stroke {
            Stroke::Remat(&[pair]) if self.excuses.is_copied(pair.value) => Some(pair),
            _ => None,
        };
        if namesake.is_none() && !self.excuses.has_undefine {
            return self.fail(tag, equation, cause);
        }
        let id = self.record(tag, equation, cause);
        let mut copies = self.redefinitions(stroke);
        if let Some(pair) = namesake {
            copies.push(Assignment::new(pair.location, recreated(self.terms, id, pair.value)));
        } else {
            let junk = self.terms.intern(Term::Junk(id));
            copies.extend(stroke.locations().map(|to| Assignment::new(to, Bytes::all(junk))));
        }
        self.rewrite(Tagged { equation, tag }, &copies);
    }

    /// Above its definition a value has other content, so what was recreated from it is as good as junk.
    fn redefinitions(&mut self, stroke: Stroke) -> Vec<Assignment> {
        let recreated = stroke.definitions().iter().filter(|pair| self.excuses.is_copied(pair.value));
        recreated.map(|pair| Assignment::new(pair.value, Bytes::all(self.terms.intern(Term::Undefined)))).collect()
    }

    fn record(&mut self, tag: Tag, equation: Equation, cause: Cause) -> ConflictId {
        let id = self.conflicts.record(Conflict { at: self.at, equation, cause });
        self.observer.broken(tag, self.at, id);
        id
    }

    fn fail(&mut self, tag: Tag, equation: Equation, cause: Cause) {
        if let Some(&(Term::Junk(earlier) | Term::Recreated(earlier, _))) = self.terms.get(equation.location) {
            return self.blame(tag, earlier);
        }
        let id = self.record(tag, equation, cause);
        self.conflicts.confirm(id, None);
    }

    /// Junk has met a real value, so the write that made the junk is the fault.
    fn blame(&mut self, tag: Tag, earlier: ConflictId) {
        self.observer.blamed(tag, self.at, earlier);
        self.conflicts.confirm(earlier, Some(self.at));
    }

    fn assign(&mut self, target: Bytes, term: impl FnOnce() -> Term) {
        self.set.take(target, self.terms, self.taken);
        if !self.taken.is_empty() {
            let copy = Assignment::new(target, Bytes::all(self.terms.intern(term())));
            self.for_each_taken(|this, tagged| this.rewrite(tagged, &[copy]));
        }
    }

    /// As [`Self::substitute`], at a cost that does not multiply the copies by the equations.
    #[inline(never)]
    fn substitute_many(&mut self, copies: &[Assignment]) {
        let writers = self.wide_copies.remove(&self.at).unwrap_or_else(|| Writers::of_copies(copies, self.buckets));
        let touching = |this: &Self, held: Tagged| writers.copies(copies, &held.equation, this.buckets, this.terms);
        let few = self
            .shortcuts
            .look_up_each(self.set.extent())
            .then(|| Vec::from_iter(self.set.iter().flat_map(|held| touching(self, held))));
        for copy in few.as_deref().unwrap_or(copies).iter().filter(|copy| copy.to != copy.from) {
            self.set.take(copy.to, self.terms, self.taken);
        }
        self.for_each_taken(|this, tagged| this.rewrite(tagged, &touching(this, tagged)));
        self.wide_copies.insert(self.at, writers);
    }

    fn substitute(&mut self, copies: &[Assignment]) {
        if self.shortcuts.index_copies(copies.len()) {
            return self.substitute_many(copies);
        }
        for copy in copies.iter().filter(|copy| copy.to != copy.from) {
            self.set.take(copy.to, self.terms, self.taken);
        }
        self.for_each_taken(|this, tagged| this.rewrite(tagged, copies));
    }

    #[inline(always)]
    fn rewrite(&mut self, old: Tagged, copies: &[Assignment]) {
        // Nearly always, each side is copied whole or not at all, and no term is in sight.
        let whole = |side: Bytes| match copies.iter().find(|copy| copy.to.overlaps(side)) {
            Some(copy) => copy.to.contains(side).then(|| copy.to.project(side, copy.from)),
            None => Some(side),
        };
        let new = whole(old.equation.value)
            .zip(whole(old.equation.location))
            .map(|(value, location)| Equation { value, location });
        match new.filter(|&new| self.terms.is_plain(new)) {
            Some(equation) => {
                let tag = self.observer.rewritten(old.tag, self.at, old.equation, equation);
                self.set.insert(Tagged { equation, tag }, self.terms);
            }
            None => self.rewrite_in_pieces(old, copies),
        }
    }

    #[inline(never)]
    fn rewrite_in_pieces(&mut self, old: Tagged, copies: &[Assignment]) {
        let mut done = FxHashMap::default();
        let values = replace(self.terms, old.equation.value, copies, &mut done);
        let locations = replace(self.terms, old.equation.location, copies, &mut done);
        let mut open: SmallVec<[Equation; 2]> = Equation::zip(&values, &locations).collect();
        let mut is_settled = true;
        let mut next = 0;
        while let Some(&equation) = open.get(next) {
            next += 1;
            match compare(self.terms, equation) {
                Comparison::Equal => continue,
                Comparison::Inputs(values, locations) => {
                    for input in Equation::zip(values, locations) {
                        if !open.contains(&input) {
                            open.push(input);
                        }
                    }
                    continue;
                }
                Comparison::Open => {
                    let tag = self.observer.rewritten(old.tag, self.at, old.equation, equation);
                    self.set.insert(Tagged { equation, tag }, self.terms);
                }
                Comparison::Junk(earlier) => self.blame(old.tag, earlier),
                Comparison::Different => self.fail(old.tag, old.equation, Cause::Miscomputed { sides: equation }),
                Comparison::TooDeep => self.fail(old.tag, old.equation, Cause::TooDeep),
            }
            is_settled = false;
        }
        if is_settled {
            self.observer.settled(old.tag, self.at, old.equation);
        }
    }
}

enum Comparison<'a> {
    Equal,
    Different,
    /// A defined value is compared with junk.
    Junk(ConflictId),
    /// Equal if these are.
    Inputs(&'a [Bytes], &'a [Bytes]),
    /// One side is still a value or a location.
    Open,
    TooDeep,
}

fn compare(terms: &Terms, equation: Equation) -> Comparison<'_> {
    use Expression::{Apply, Constant};
    let Equation { value, location } = equation;
    let size = |inputs: &[Bytes]| inputs.iter().map(|input| u64::from(input.len)).sum::<u64>();
    match (terms.get(value), terms.get(location)) {
        (Some(Term::Undefined), _) => Comparison::Equal,
        (None, Some(&Term::Recreated(_, space))) if value == (Bytes { space, ..location }) => Comparison::Equal,
        (_, Some(Term::Recreated(..))) if terms.depth(value) > MAX_DEPTH => Comparison::TooDeep,
        (_, Some(Term::Recreated(..))) => Comparison::Open,
        (None, _) | (_, None) if terms.depth(value).max(terms.depth(location)) > MAX_DEPTH => Comparison::TooDeep,
        (None, _) | (_, None) => Comparison::Open,
        (_, Some(&Term::Junk(id))) => Comparison::Junk(id),
        (Some(Term::Computed(Constant(left))), Some(Term::Computed(Constant(right))))
            if constant_bytes(*left, value) == constant_bytes(*right, location) =>
        {
            Comparison::Equal
        }
        (
            Some(Term::Computed(Apply { name: left, inputs: values })),
            Some(Term::Computed(Apply { name: right, inputs: locations })),
        ) if left == right && value.start == location.start && size(values) == size(locations) => {
            Comparison::Inputs(values, locations)
        }
        _ => Comparison::Different,
    }
}

/// `bytes` with each copy's source in place of its destination. Recurses no deeper than [`MAX_DEPTH`].
fn replace(terms: &mut Terms, bytes: Bytes, copies: &[Assignment], done: &mut FxHashMap<SpaceId, SpaceId>) -> Runs {
    if !terms.leaves(&bytes).iter().any(|leaf| copies.iter().any(|copy| copy.to.overlaps(*leaf))) {
        return Runs::from_slice(&[bytes]);
    }
    if let Some(&Term::Recreated(id, space)) = terms.get(bytes) {
        let sources = replace(terms, Bytes { space, ..bytes }, copies, done);
        return sources.into_iter().map(|source| recreated(terms, id, source)).collect();
    }
    let Some(Term::Computed(Expression::Apply { name, inputs })) = terms.get(bytes).cloned() else {
        let parts = pieces(bytes.len, copies.iter().flat_map(|copy| cuts(bytes, copy.to)));
        let source = |part: Bytes| match copies.iter().find(|copy| copy.to.contains(part)) {
            Some(copy) => copy.to.project(part, copy.from),
            None => part,
        };
        return parts.map(|(offset, len)| source(bytes.slice(offset, len))).collect();
    };
    let space = done.get(&bytes.space).copied().unwrap_or_else(|| {
        let inputs = inputs.into_iter().flat_map(|input| replace(terms, input, copies, done)).collect();
        terms.intern(Term::Computed(Expression::Apply { name, inputs }))
    });
    done.insert(bytes.space, space);
    Runs::from_slice(&[Bytes { space, ..bytes }])
}

/// What a recreate leaves in a location, where the value that it names is `source`.
fn recreated(terms: &mut Terms, id: ConflictId, source: Bytes) -> Bytes {
    let term = match terms.get(source).cloned() {
        None => Term::Recreated(id, source.space),
        Some(Term::Computed(Expression::Apply { name, inputs })) => {
            let inputs = inputs.into_iter().map(|input| recreated(terms, id, input)).collect();
            Term::Computed(Expression::Apply { name, inputs })
        }
        Some(constant @ Term::Computed(Expression::Constant(_))) => constant,
        Some(_) => Term::Junk(id),
    };
    Bytes { space: terms.intern(term), ..source }
}

/// The offsets strictly inside `bytes` at which `other` starts or ends.
fn cuts(bytes: Bytes, other: Bytes) -> impl Iterator<Item = u32> {
    let inside = move |&bound: &u32| bytes.space == other.space && bytes.start < bound && bound < bytes.end();
    [other.start, other.end()].into_iter().filter(inside).map(move |bound| bound - bytes.start)
}

/// The offset and length of each piece that `cuts` leave of `len` bytes.
fn pieces(len: u32, cuts: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, u32)> {
    let mut ends: SmallVec<[u32; 4]> = cuts.chain([len]).collect();
    ends.sort_unstable();
    ends.dedup();
    ends.into_iter()
        .scan(0, |start, end| Some((std::mem::replace(start, end), end)).map(|(start, end)| (start, end - start)))
}
