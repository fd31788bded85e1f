//! Where the two programs part on one run: the first instruction that is given another value than before the pass.
//!
//! A read may get a wrong value that was rightly computed from a wrong input, so the search goes down both sides'
//! computations for as long as they are the same operation.

use crate::forward::machine::{Content, Machine, Piece, State, Token, TokenId, differences, slice};
use crate::witness::{Holder, Run, Time, Trail, holders};
use regscope_core::ir::{Bytes, Effect, Equation, Expression, Function, ProgPoint, Side, Site};
use rustc_hash::FxHashSet;

/// Each costs a walk back along the run.
const MAX_USES: usize = 2000;

/// One program takes some bytes at some time, as the input of a computation or of the read.
#[derive(Clone)]
pub(super) struct Input {
    pub bytes: Bytes,
    pub time: Time,
    content: Content,
}

/// The same input in both programs.
struct Use {
    before: Input,
    after: Input,
    /// The use that the result goes to.
    parent: Option<usize>,
}

pub(super) struct Divergence {
    /// It goes on to the end of the read's block, where the right value may be made too late.
    pub run: Run,
    pub read_time: Time,
    pub before: Input,
    pub after: Input,
    /// How `before` got the right value, and `after` the wrong one.
    pub right: Trail,
    pub wrong: Trail,
    /// Where the code after has the right value.
    pub holders: Vec<Holder>,
    /// Whether the wrong value is one that the code before never computes.
    pub is_new_value: bool,
    pub is_number: bool,
    /// The rows at which the code before copies the wrong value too, for the sake of some other read.
    pub rightful_copies: FxHashSet<Site>,
    /// The later inputs that are wrong because this one is, the read last.
    pub onward: Vec<Input>,
}

struct Search<'a> {
    function: &'a Function,
    run: Run,
    machine: Machine,
    /// What each program computes on the run.
    computed_before: FxHashSet<TokenId>,
    computed_after: FxHashSet<TokenId>,
    /// What the code before copies.
    copied: Vec<(Site, Piece)>,
}

impl Divergence {
    /// `run` ends just before `read`. `None` if the two sides agree on this run.
    pub fn find(function: &Function, mut run: Run, read: ProgPoint, wanted: Equation) -> Option<Self> {
        let read_time = run.points.len();
        run.points.extend(rest_of_block(function, read));
        let (mut search, root) = Search::execute(function, run, read_time, wanted);
        let (mut uses, mut pending, mut seen) = (vec![root], vec![0], FxHashSet::default());
        while let Some(index) = pending.pop() {
            for (offset, right, wrong) in differences(&uses[index].before.content, &uses[index].after.content) {
                let inputs =
                    if uses.len() < MAX_USES { search.inputs(&uses[index], offset, right, wrong) } else { None };
                let Some(inputs) = inputs else {
                    return Some(search.conclude(&uses, index, offset, [right, wrong], read_time));
                };
                if seen.insert((right.token, wrong.token)) {
                    for [before, after] in inputs.into_iter().rev() {
                        pending.push(uses.len());
                        uses.push(Use { before, after, parent: Some(index) });
                    }
                }
            }
        }
        None
    }

    pub fn site(&self, time: Time) -> Site {
        self.run.points[time].site
    }

    /// Each time that the wrong value is taken from somewhere, in order.
    pub fn takings(&self) -> Vec<(Time, Bytes)> {
        let copies = self.wrong.copies.iter().map(|&(time, copy)| (time, copy.from));
        copies.chain([(self.after.time, self.after.bytes)]).collect()
    }

    /// The last holder that the wrong value took the place of.
    pub fn displaced(&self) -> Option<Holder> {
        self.wrong.steps().rev().find_map(|(time, place)| {
            self.holders.iter().copied().find(|&holder| self.ends_at(holder, time) && holder.place.overlaps(place))
        })
    }

    /// A call destroys a register before it writes its result there, so any earlier effect of the row counts.
    pub fn ends_at(&self, holder: Holder, time: Time) -> bool {
        let row_start = time.saturating_sub(self.run.points[time].effect as usize);
        holder.until.is_some_and(|until| (row_start..=time).contains(&until))
    }
}

fn rest_of_block(function: &Function, read: ProgPoint) -> Vec<ProgPoint> {
    let Site::Inst(block, first) = read.site else { return vec![read] };
    let sites = (first..function.block(block).insts.len() as u32).map(|inst| Site::Inst(block, inst));
    let points =
        sites.flat_map(|site| (0..function.effects(site).len() as u32).map(move |effect| ProgPoint { site, effect }));
    points.skip(read.effect as usize).collect()
}

impl<'a> Search<'a> {
    fn execute(function: &'a Function, run: Run, read_time: Time, wanted: Equation) -> (Self, Use) {
        let (mut machine, mut state) = (Machine::new(), State::default());
        let (mut computed_before, mut computed_after) = (FxHashSet::default(), FxHashSet::default());
        let (mut root, mut copied) = (None, Vec::new());
        for (time, &point) in run.points.iter().enumerate() {
            if time == read_time {
                let input = |bytes| Input { bytes, time, content: state.read(bytes) };
                root = Some(Use { before: input(wanted.value), after: input(wanted.location), parent: None });
            }
            let effect = run.effect(function, time);
            machine.run(&mut state, effect, point, time);
            if let Effect::Copy(Side::Before, copies) = effect {
                copied.extend(copies.iter().flat_map(|copy| state.read(copy.to)).map(|piece| (point.site, piece)));
            }
            if let Effect::Compute(target, _) = *effect {
                let computed =
                    if function.spaces.is_value(target) { &mut computed_before } else { &mut computed_after };
                computed.extend(state.read(target).first().map(|piece| piece.token));
            }
        }
        (
            Self { function, run, machine, computed_before, computed_after, copied },
            root.expect("the run passes the read"),
        )
    }

    fn trail(&self, input: &Input, offset: u32) -> Trail {
        Trail::new(self.function, &self.run, input.time, input.bytes, offset)
    }

    /// An instruction that has moved keeps its inputs and results in scratch spaces while it has run on one side only.
    /// This leaves those out, and takes `input` back to where its own side reads it.
    fn listed_trail(&self, input: &mut Input, offset: u32) -> Trail {
        let is_scratch = |bytes: Bytes| self.function.spaces[bytes.space].is_scratch;
        let mut trail = self.trail(input, offset);
        while let Some((time, copy)) = trail.copies.pop_if(|(_, copy)| is_scratch(copy.to)) {
            (input.time, input.bytes) = (time, copy.from);
        }
        if let Some(&(time, copy)) = trail.copies.first().filter(|_| is_scratch(trail.first)) {
            let is_same_row =
                trail.origin.is_some_and(|origin| self.run.points[origin].site == self.run.points[time].site);
            trail.origin = if is_same_row { trail.origin } else { Some(time) };
            trail.first = copy.to;
            trail.copies.remove(0);
        }
        trail
    }

    /// The inputs of two computations, if the sides differ only because those do.
    fn inputs(&self, at: &Use, offset: u32, right: Piece, wrong: Piece) -> Option<Vec<[Input; 2]>> {
        let (Token::Applied(name, old), Token::Applied(same, new)) =
            (self.machine.token(right.token), self.machine.token(wrong.token))
        else {
            return None;
        };
        // A value that both programs compute is right in itself, and was only mistaken for another.
        let is_mistaken = self.computed_after.contains(&right.token) || self.computed_before.contains(&wrong.token);
        if name != same || right.offset != wrong.offset || is_mistaken {
            return None;
        }
        let computation = |input: &Input| {
            let time = self.trail(input, offset).origin?;
            let Effect::Compute(_, expression) = self.run.effect(self.function, time) else { return None };
            let Expression::Apply { inputs, .. } = &**expression else { return None };
            Some((time, inputs))
        };
        let ((old_time, values), (new_time, locations)) = (computation(&at.before)?, computation(&at.after)?);
        let size = |inputs: &[Bytes]| inputs.iter().map(|input| u64::from(input.len)).sum::<u64>();
        if size(values) != size(locations) {
            return None;
        }
        let (mut inputs, mut start) = (Vec::new(), 0);
        for pair in Equation::zip(values, locations) {
            inputs.push([
                Input { bytes: pair.value, time: old_time, content: slice(old, start, pair.size()) },
                Input { bytes: pair.location, time: new_time, content: slice(new, start, pair.size()) },
            ]);
            start += pair.size();
        }
        Some(inputs)
    }

    fn conclude(
        &mut self,
        uses: &[Use],
        index: usize,
        offset: u32,
        [right, wrong]: [Piece; 2],
        read_time: Time,
    ) -> Divergence {
        let Use { before, after, parent } = &uses[index];
        // A number is kept byte by byte, and is told whole.
        let is_number = right.token.is_uniform();
        let (start, len) = if is_number { (0, before.bytes.len) } else { (offset, right.len) };
        let narrowed = |input: &Input| Input {
            bytes: input.bytes.slice(start, len),
            time: input.time,
            content: slice(&input.content, start, len),
        };
        let (mut before, mut after) = (narrowed(before), narrowed(after));
        let (right, wrong_trail) =
            (self.listed_trail(&mut before, offset - start), self.listed_trail(&mut after, offset - start));
        let holders = holders(self.function, &self.run, &mut self.machine, &before.content);
        let mut onward = Vec::new();
        for index in std::iter::successors(*parent, |&index| uses[index].parent) {
            let mut input = uses[index].after.clone();
            self.listed_trail(&mut input, 0);
            onward.push(input);
        }
        let has_wrong_value = |piece: &Piece| {
            piece.token == wrong.token && (piece.offset..piece.offset + u64::from(piece.len)).contains(&wrong.offset)
        };
        Divergence {
            rightful_copies: self
                .copied
                .iter()
                .filter(|(_, piece)| has_wrong_value(piece))
                .map(|&(site, _)| site)
                .collect(),
            read_time,
            right,
            wrong: wrong_trail,
            holders,
            is_new_value: !self.computed_before.contains(&wrong.token),
            is_number,
            onward,
            before,
            after,
            run: std::mem::take(&mut self.run),
        }
    }
}
