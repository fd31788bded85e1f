//! Chooses the order of the inputs of commutable operations.
//!
//! Both sides are run forward with each operation as a hash function, and the order is taken whose *fingerprints*
//! agree. Either order is true of the instruction, so a wrong choice can fail a proof but never make one.

use compact_str::CompactString;
use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::{BlockId, Bytes, Effect, Expression, Function, ProgPoint, Site, SpaceId};
use regscope_explain::{FaultyRun, faulty_runs};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::{BuildHasher, Hash};

/// Values that are equal on the first way round a loop differ on the second.
const TIMES_ALONG_AN_EDGE: u8 = 2;
const MAX_VISITS: u8 = 4;
/// How many of a function's faults are run to confirm that it has one.
const MAX_WITNESSES: usize = 8;

#[derive(Default)]
pub(crate) struct Commutables {
    /// For each paired one, the first of the two reads.
    pub(super) reads: FxHashSet<ProgPoint>,
    /// The names of terms whose first two inputs may be exchanged.
    pub(super) symmetric: FxHashSet<CompactString>,
    /// The names of terms that LLVM may commute in some other way.
    pub(super) irregular: FxHashSet<CompactString>,
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// One fingerprint for each space, that of its lowest byte.
struct Run<'c> {
    commutables: &'c Commutables,
    prints: Vec<u64>,
    undo: Vec<(SpaceId, u64)>,
    fresh: u64,
    decided: FxHashSet<ProgPoint>,
    /// For a term with its inputs in either order, the input that has been put first.
    leaders: FxHashMap<u64, u64>,
}

impl Commutables {
    /// Each round takes other paths first, on which values that happened to be equal may differ.
    pub fn orient(&self, function: &mut Function, rounds: usize) {
        if self.reads.is_empty() && self.symmetric.is_empty() {
            return;
        }
        let cfg = Cfg::new(function);
        let prints = vec![0; function.spaces.count()];
        let (decided, leaders) = Default::default();
        let mut run = Run { commutables: self, prints, undo: Vec::new(), fresh: 0, decided, leaders };
        run.site(Site::Entry, &mut function.entry);
        let start = run.undo.len();
        for round in 0..rounds {
            Self::explore(&mut run, function, &cfg, start, round);
        }
    }

    fn explore(run: &mut Run, function: &mut Function, cfg: &Cfg, start: usize, round: usize) {
        let (mut taken, mut visits) = (vec![0; function.edges.len()], vec![0; function.blocks.len()]);
        let mut pending = vec![(None, start)];
        while let Some((edge, mark)) = pending.pop() {
            let block = edge.map_or(BlockId(0), |edge| cfg.target(edge));
            let times = edge.map(|edge: regscope_core::ir::EdgeId| &mut taken[edge.index()]);
            if visits[block.index()] == MAX_VISITS || times.as_deref() == Some(&TIMES_ALONG_AN_EDGE) {
                continue;
            }
            visits[block.index()] += 1;
            if let Some(times) = times {
                *times += 1;
            }
            run.rewind(mark);
            if let Some(edge) = edge {
                run.site(Site::Edge(edge), &mut function.edges[edge.index()].effects);
            }
            for (inst, index) in function.blocks[block.index()].insts.iter_mut().zip(0..) {
                run.site(Site::Inst(block, index), &mut inst.effects);
            }
            // The edges that have been taken least come first.
            let edges = cfg
                .outgoing(block)
                .iter()
                .sorted_by_key(|edge| (std::cmp::Reverse(taken[edge.index()]), hash((round, edge)) >> 32));
            pending.extend(edges.map(|&edge| (Some(edge), run.undo.len())));
        }
    }

    /// Whether some fault's read gets the wrong bytes on its own path, whatever the order of commutable inputs.
    pub fn confirm(&self, function: &Function) -> bool {
        faulty_runs(function, MAX_WITNESSES)
            .iter()
            .any(|run| [u32::MAX, 1, 0].into_iter().any(|width| self.differs(function, run, width)))
    }

    /// A term with an undefined byte among its inputs may be anything. So it helps to look at only the first `width`
    /// bytes of each, as a scalar is defined where the rest of its vector is not. With none, only the last
    /// operations are compared, and no order of inputs turns one into another.
    fn differs(&self, function: &Function, run: &FaultyRun, width: u32) -> bool {
        let mut bytes = FxHashMap::<(SpaceId, u32), Option<u64>>::default();
        let each = |run: Bytes| (run.start..run.end()).map(move |byte| (run.space, byte));
        // `None` is a byte that the program before leaves undefined. The program after has junk there.
        let read = |bytes: &FxHashMap<_, Option<u64>>, run: Bytes| {
            let is_value = function.spaces.is_value(run);
            each(run).map(|byte| bytes.get(&byte).copied().flatten().or((!is_value).then(|| hash(byte)))).collect_vec()
        };
        for (time, &point) in run.effects.iter().enumerate() {
            match function.effect(point).expect("a run is made of effects") {
                Effect::Write(pairs) => {
                    for pair in pairs {
                        let print =
                            |offset: usize| Some(hash((time, pair.value.space, pair.value.start as usize + offset)));
                        bytes.extend(
                            each(pair.value)
                                .enumerate()
                                .chain(each(pair.location).enumerate())
                                .map(|(offset, byte)| (byte, print(offset))),
                        );
                    }
                }
                Effect::Copy(_, copies) => {
                    let copied =
                        copies.iter().rev().flat_map(|copy| each(copy.to).zip(read(&bytes, copy.from))).collect_vec();
                    bytes.extend(copied);
                }
                Effect::Compute(target, expression) => match &**expression {
                    Expression::Constant(number) => {
                        let digits = number.to_le_bytes().into_iter().chain(std::iter::repeat(0));
                        bytes.extend(each(*target).zip(digits.map(|digit| Some(digit.into()))));
                    }
                    Expression::Apply { name, inputs } => {
                        let mut inputs: Option<Vec<Vec<u64>>> = inputs
                            .iter()
                            .map(|&input| read(&bytes, input.slice(0, input.len.min(width))).into_iter().collect())
                            .collect();
                        match &mut inputs {
                            Some(inputs) if self.irregular.contains(name) => inputs.sort_unstable(),
                            Some(inputs) if inputs.len() > 1 && self.symmetric.contains(name) => {
                                inputs[..2].sort_unstable()
                            }
                            _ => {}
                        }
                        // Commuting may change such an opcode or its immediate too.
                        let name = Some(name).filter(|name| !self.irregular.contains(*name));
                        let term = inputs.map(|inputs| hash((name, inputs.concat())));
                        bytes.extend(
                            each(*target)
                                .zip(0u32..)
                                .map(|(byte, offset)| (byte, term.map(|term| hash((term, offset))))),
                        );
                    }
                },
                effect => bytes.extend(effect.targets().flat_map(each).map(|byte| (byte, None))),
            }
        }
        let (wanted, found) = (read(&bytes, run.wanted.value), read(&bytes, run.wanted.location));
        wanted.into_iter().zip(found).any(|(wanted, found)| wanted.is_some() && wanted != found)
    }
}

impl Run<'_> {
    fn get(&self, bytes: Bytes) -> u64 {
        let print = self.prints[bytes.space.index()];
        if bytes.start == 0 { print } else { hash((print, bytes.start)) }
    }

    fn set(&mut self, bytes: Bytes, print: u64) {
        if bytes.start == 0 {
            self.undo.push((bytes.space, std::mem::replace(&mut self.prints[bytes.space.index()], print)));
        }
    }

    fn rewind(&mut self, mark: usize) {
        for (space, print) in self.undo.drain(mark..).rev() {
            self.prints[space.index()] = print;
        }
    }

    fn site(&mut self, site: Site, effects: &mut [Effect]) {
        for index in 0..effects.len() {
            let point = ProgPoint { site, effect: index as u32 };
            match &mut effects[index..] {
                [Effect::Read(first), Effect::Read(second), ..] if self.commutables.reads.contains(&point) => {
                    let [left, right, one, other] =
                        [first.value, second.value, first.location, second.location].map(|run| self.get(run));
                    let (straight, crossed) = (
                        u8::from(left == one) + u8::from(right == other),
                        u8::from(left == other) + u8::from(right == one),
                    );
                    if crossed > straight && !self.decided.contains(&point) {
                        std::mem::swap(&mut first.location, &mut second.location);
                    }
                    if left != right && straight.max(crossed) == 2 {
                        self.decided.insert(point);
                    }
                }
                [Effect::Write(pairs), ..] => {
                    for pair in pairs.iter() {
                        self.fresh += 1;
                        self.set(pair.value, hash(self.fresh));
                        self.set(pair.location, hash(self.fresh));
                    }
                }
                [Effect::Copy(_, copies), ..] => {
                    let prints: smallvec::SmallVec<[_; 2]> =
                        copies.iter().map(|copy| (copy.to, self.get(copy.from))).collect();
                    for (to, print) in prints.into_iter().rev() {
                        self.set(to, print);
                    }
                }
                [Effect::Compute(target, expression), ..] => {
                    let print = self.evaluate(point, expression);
                    self.set(*target, print);
                }
                [effect, ..] => effect.for_each_target(|lost| self.set(lost, 0)),
                [] => {}
            }
        }
    }

    fn evaluate(&mut self, point: ProgPoint, expression: &mut Expression) -> u64 {
        let (name, inputs) = match expression {
            Expression::Constant(number) => return hash((*number as u32, "constant")),
            Expression::Apply { name, inputs } => (name, inputs),
        };
        let mut prints: smallvec::SmallVec<[u64; 4]> = inputs.iter().map(|&input| self.get(input)).collect();
        if prints.len() < 2 || !self.commutables.symmetric.contains(name) {
            return hash((name, prints));
        }
        let (left, right) = (prints[0], prints[1]);
        prints[..2].sort_unstable();
        let print = hash((name, prints));
        if left != right {
            let leader = *self.leaders.entry(print).or_insert(left);
            if self.decided.insert(point) && leader != left {
                inputs.swap(0, 1);
            }
        }
        print
    }
}
