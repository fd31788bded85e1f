//! The forward analysis: what each location holds. It shares no rule with the solver, and decides no verdict.
//!
//! It is value numbering. Where edges meet, bytes keep a token that all the edges agree on, and bytes that are equal
//! to each other on every edge share a new one.

mod describe;
pub(crate) mod machine;

pub use describe::Holding;

use itertools::Itertools;
use machine::{Machine, Piece, State, Token, TokenId, addresses, bytes_at, first_difference};
use regscope_core::Cfg;
use regscope_core::ir::{BlockId, Bytes, EdgeId, Effect, Equation, Function, ProgPoint, Site, SpaceId};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_STEPS: usize = 5_000_000;
/// Numbering need not settle in an irreducible loop, and a small function should not wait long to learn that.
const MAX_SWEEPS: usize = 100;
/// Each block and edge keeps a state, with an entry for each run of bytes that has been written.
const MAX_ENTRIES: usize = 4_000_000;

#[derive(Debug)]
pub struct Forward {
    machine: Machine,
    /// `None` where the entry does not lead.
    starts: Vec<Option<State>>,
    /// The state in which each edge arrives.
    arrivals: Vec<Option<State>>,
    /// The values that the allocator can make again.
    recreated: FxHashSet<SpaceId>,
    /// In all those states together.
    entries: usize,
}

impl Forward {
    pub const LIMITS: &str = "4 million contents kept, 5 million instructions run or 100 sweeps";

    /// `None` if it does not settle within its limits.
    pub fn new(function: &Function, cfg: &Cfg) -> Option<Self> {
        let (starts, arrivals) = (vec![None; function.blocks.len()], vec![None; function.edges.len()]);
        let recreated = function
            .all_effects()
            .filter_map(|effect| if let Effect::Remat(pair) = effect { Some(pair.value.space) } else { None });
        let mut forward =
            Self { machine: Machine::new(), starts, arrivals, recreated: recreated.collect(), entries: 0 };
        let mut entry = State::default();
        forward.run_site(function, &mut entry, Site::Entry);
        let mut is_stale: Vec<_> = function.block_ids().map(|block| block == BlockId(0)).collect();
        let (mut steps, mut sweeps) = (0, 0);
        while is_stale.contains(&true) {
            sweeps += 1;
            for &block in cfg.postorder().iter().rev() {
                if !is_stale[block.index()] {
                    continue;
                }
                is_stale[block.index()] = false;
                // The first to arrive gives a merged token its offsets, so it must not come round a loop.
                let edges = cfg.incoming(block).iter().sorted_by_key(|&&edge| cfg.is_back_edge(edge));
                let arrivals = edges.filter_map(|edge| forward.arrivals[edge.index()].as_ref());
                let arrivals = (block == BlockId(0)).then_some(&entry).into_iter().chain(arrivals).collect_vec();
                let start = merge(&mut forward.machine, block, &arrivals);
                steps += 1 + function.block(block).insts.len();
                if forward.starts[block.index()].as_ref() != Some(&start) {
                    keep(&mut forward.starts[block.index()], start.clone(), &mut forward.entries);
                    forward.visit(function, block, start);
                    if forward.entries > MAX_ENTRIES {
                        return None;
                    }
                    cfg.outgoing(block).iter().for_each(|&edge| is_stale[function.edge(edge).to.index()] = true);
                }
            }
            if steps > MAX_STEPS || sweeps > MAX_SWEEPS {
                return None;
            }
        }
        Some(forward)
    }

    fn run_site(&mut self, function: &Function, state: &mut State, site: Site) {
        for (effect, index) in function.effects(site).iter().zip(0..) {
            self.machine.run(state, effect, ProgPoint { site, effect: index }, 0);
        }
    }

    fn visit(&mut self, function: &Function, block: BlockId, mut state: State) {
        for (inst, index) in function.block(block).insts.iter().zip(0..) {
            for (effect, number) in inst.effects.iter().zip(0..) {
                self.machine.run(&mut state, effect, ProgPoint { site: Site::Inst(block, index), effect: number }, 0);
                if let Effect::Leave(edge) = effect {
                    self.leave(function, *edge, state.clone());
                }
            }
        }
        function.block(block).exits.iter().for_each(|&edge| self.leave(function, edge, state.clone()));
    }

    fn leave(&mut self, function: &Function, edge: EdgeId, mut state: State) {
        self.run_site(function, &mut state, Site::Edge(edge));
        // A value that no location holds, and that none can compute again, need not be carried on.
        let is_source = |run: Bytes| !function.spaces.is_value(run) || self.recreated.contains(&run.space);
        let (sources, values): (Vec<_>, Vec<_>) = state.runs().partition(|&(run, _)| is_source(run));
        let mut held: FxHashSet<_> = sources.into_iter().map(|(_, token)| token).collect();
        if !self.recreated.is_empty() {
            // A constant may have no definition.
            held.insert(TokenId::INITIAL);
        }
        for (value, token) in values {
            if !held.contains(&token) && !matches!(self.machine.token(token), Token::Byte(_) | Token::Applied(..)) {
                state.forget(value);
            }
        }
        keep(&mut self.arrivals[edge.index()], state, &mut self.entries);
    }

    /// The state just before an instruction, or at the block's end.
    fn state(&mut self, function: &Function, block: BlockId, boundary: u32) -> Option<State> {
        let mut state = self.starts[block.index()].clone()?;
        (0..boundary).for_each(|inst| self.run_site(function, &mut state, Site::Inst(block, inst)));
        Some(state)
    }

    /// The reads in reachable code that are not known to get their value.
    pub fn doubtful_reads(&mut self, function: &Function) -> Vec<(Site, Equation)> {
        let mut doubtful = Vec::new();
        for block in function.block_ids() {
            let Some(mut state) = self.state(function, block, 0) else { continue };
            for (inst, index) in function.block(block).insts.iter().zip(0..) {
                for (effect, number) in inst.effects.iter().zip(0..) {
                    let site = Site::Inst(block, index);
                    if let Effect::Read(read) = effect {
                        doubtful.extend(
                            first_difference(&state.read(read.value), &state.read(read.location))
                                .map(|_| (site, *read)),
                        );
                    }
                    self.machine.run(&mut state, effect, ProgPoint { site, effect: number }, 0);
                }
            }
        }
        doubtful
    }
}

fn keep(place: &mut Option<State>, state: State, entries: &mut usize) {
    *entries += state.entries();
    *entries -= place.replace(state).map_or(0, |old| old.entries());
}

fn merge(machine: &mut Machine, block: BlockId, arrivals: &[&State]) -> State {
    if let [only] = arrivals {
        return (*only).clone();
    }
    let bounds =
        arrivals.iter().flat_map(|state| state.runs()).flat_map(|(run, _)| [addresses(run).start, addresses(run).end]);
    let (mut merged, mut classes) = (State::default(), FxHashMap::default());
    for (start, end) in bounds.sorted_unstable().dedup().tuple_windows().filter(|(start, end)| start >> 32 == end >> 32)
    {
        let run: Bytes = bytes_at(start, (end - start) as u32);
        let pieces = arrivals.iter().map(|state| state.read(run)[0]).collect_vec();
        if pieces.iter().all_equal() {
            merged.write(run, &pieces[..1]);
            continue;
        }
        let offset = pieces.iter().find(|piece| !piece.token.is_uniform()).map_or(0, |piece| piece.offset);
        let relative =
            |piece: &Piece| (piece.token, if piece.token.is_uniform() { 0 } else { piece.offset.wrapping_sub(offset) });
        let class = classes.entry(pieces.iter().map(relative).collect_vec());
        let token = *class.or_insert_with(|| machine.intern(Token::Merged { block, sample: start }));
        merged.write(run, &[Piece { token, offset, len: run.len }]);
    }
    merged
}
