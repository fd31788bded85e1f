//! Where an equation came from: the chain of effects and edges that leads forward from it to a read.

use itertools::Itertools;
use regscope_core::Stretch;
use regscope_core::ir::{BlockId, EdgeId, Equation, Function, ProgPoint, Site};
use regscope_core::solve::{ConflictId, Observer, Solution, Tag, WorkingSet};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// One link of a route, in execution order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hop {
    /// An effect turns the equation that is needed before it into one that is needed after.
    Carry {
        at: ProgPoint,
        before: Equation,
        after: Equation,
    },
    Edge(EdgeId, Equation),
    Read(ProgPoint, Equation),
}

pub(crate) fn stretches(function: &Function, start: Site, route: &[Hop]) -> Vec<Stretch> {
    // The first boundary that comes after a site's effects.
    let past = |site: Site| match site {
        Site::Entry => 0,
        Site::Inst(_, inst) => inst as usize + 1,
        Site::Edge(edge) => {
            let edge = function.edge(edge);
            edge.inst.map_or(function.block(edge.from).insts.len(), |inst| inst as usize) + 1
        }
    };
    let mut first = past(start);
    let stretch = |hop: &Hop| {
        let (site, equation) = match *hop {
            Hop::Carry { at, before: equation, .. } | Hop::Read(at, equation) => (at.site, equation),
            Hop::Edge(edge, equation) => (Site::Edge(edge), equation),
        };
        let next = if matches!(hop, Hop::Edge(..)) { 0 } else { past(site) };
        Stretch {
            block: function.block_of(site),
            boundaries: std::mem::replace(&mut first, next)..past(site),
            equation,
        }
    };
    route.iter().map(stretch).collect()
}

/// The history of every equation in one block at the fixed point. Tags index `hops`.
#[derive(Default)]
struct Lineage {
    /// Spaces from this on are terms.
    first_term: u32,
    /// Each hop, and the one that follows it in the block.
    hops: Vec<(Hop, Option<Tag>)>,
    /// For each hop, the read or the edge that its chain ends in.
    ends: Vec<Tag>,
    /// One chain from an equation to each end. Terms share inputs, so there may be exponentially many.
    out_of_terms: FxHashMap<(ProgPoint, Equation, Tag), Tag>,
    at_start: FxHashMap<Equation, Vec<Tag>>,
    /// Where each break happens, and apart from that, each definition that its junk meets.
    at_break: FxHashMap<(ConflictId, Option<ProgPoint>), Vec<Tag>>,
}

impl Lineage {
    fn push(&mut self, hop: Hop, next: Option<Tag>) -> Tag {
        let tag = self.hops.len() as Tag;
        self.hops.push((hop, next));
        self.ends.push(next.map_or(tag, |next| self.ends[next as usize]));
        tag
    }

    fn chain(&self, tag: Tag) -> impl Iterator<Item = Hop> {
        std::iter::successors(Some(tag), |&tag| self.hops[tag as usize].1).map(|tag| self.hops[tag as usize].0)
    }
}

impl Observer for Lineage {
    fn needed(&mut self, at: ProgPoint, equation: Equation) -> Tag {
        self.push(Hop::Read(at, equation), None)
    }

    fn inherited(&mut self, edge: EdgeId, equation: Equation) -> Tag {
        self.push(Hop::Edge(edge, equation), None)
    }

    fn rewritten(&mut self, tag: Tag, at: ProgPoint, from: Equation, to: Equation) -> Tag {
        let is_plain = |equation: Equation| equation.value.space.0.max(equation.location.space.0) < self.first_term;
        // An instruction that is followed as a term is still the one that reads its inputs.
        let is_read = is_plain(to) && !is_plain(from);
        let hop = if is_read { Hop::Read(at, to) } else { Hop::Carry { at, before: to, after: from } };
        if is_plain(from) {
            return self.push(hop, Some(tag));
        }
        let key = (at, to, self.ends[tag as usize]);
        if let Some(&known) = self.out_of_terms.get(&key) {
            return known;
        }
        let new = self.push(hop, Some(tag));
        self.out_of_terms.insert(key, new);
        new
    }

    fn broken(&mut self, tag: Tag, _at: ProgPoint, id: ConflictId) {
        self.at_break.entry((id, None)).or_default().push(tag);
    }

    fn blamed(&mut self, tag: Tag, at: ProgPoint, id: ConflictId) {
        self.at_break.entry((id, Some(at))).or_default().push(tag);
    }

    fn reached(&mut self, boundary: usize, set: &WorkingSet) {
        for tagged in set.iter().take_while(|_| boundary == 0) {
            self.at_start.entry(tagged.equation).or_default().push(tagged.tag);
        }
    }
}

/// The equations at the first block's start that a break at the entry stems from.
struct EntrySources {
    wanted: ConflictId,
    equations: Vec<Equation>,
    found: Vec<Equation>,
}

impl Observer for EntrySources {
    fn broken(&mut self, tag: Tag, _at: ProgPoint, id: ConflictId) {
        if id == self.wanted {
            self.found.push(self.equations[tag as usize]);
        }
    }
}

/// Blocks' lineages, each computed when it is first needed.
#[derive(Default)]
pub(crate) struct Lineages(FxHashMap<BlockId, Lineage>);

impl Lineages {
    fn of(&mut self, function: &Function, solution: &mut Solution, block: BlockId) -> &Lineage {
        self.0.entry(block).or_insert_with(|| {
            let mut lineage = Lineage { first_term: function.spaces.count() as u32, ..Lineage::default() };
            solution.replay(function, block, |_| usize::MAX, &mut lineage);
            lineage
        })
    }

    fn at_start(
        &mut self,
        function: &Function,
        solution: &mut Solution,
        block: BlockId,
        equation: Equation,
    ) -> Vec<Tag> {
        self.of(function, solution, block).at_start.get(&equation).cloned().unwrap_or_default()
    }

    /// Routes from a break, or from a definition that its junk meets, to hops of some kind, through the fewest blocks
    /// first.
    pub fn routes(
        &mut self,
        function: &Function,
        solution: &mut Solution,
        id: ConflictId,
        definition: Option<ProgPoint>,
        count: usize,
        is_goal: impl Fn(&Hop) -> bool,
    ) -> Vec<Vec<Hop>> {
        let at = definition.unwrap_or(solution.conflicts().get(id).at);
        let block = function.block_of(at.site);
        let tags = if at.site == Site::Entry {
            let mut sources = EntrySources { wanted: id, equations: Vec::new(), found: Vec::new() };
            solution.replay_entry(function, &mut sources, |sources, equation| {
                sources.equations.push(equation);
                sources.equations.len() as Tag - 1
            });
            sources.found.into_iter().flat_map(|equation| self.at_start(function, solution, block, equation)).collect()
        } else {
            self.of(function, solution, block).at_break.get(&(id, definition)).cloned().unwrap_or_default()
        };
        self.search(function, solution, vec![(block, tags)], count, is_goal)
    }

    /// Every equation that stands somewhere in a block.
    pub fn occurrences(
        &mut self,
        function: &Function,
        solution: &mut Solution,
        block: BlockId,
    ) -> Vec<(BlockId, Tag, Equation)> {
        let occurrence = |(&(hop, _), tag)| {
            let (Hop::Carry { before: equation, .. } | Hop::Edge(_, equation) | Hop::Read(_, equation)) = hop;
            (block, tag, equation)
        };
        self.of(function, solution, block).hops.iter().zip(0..).map(occurrence).collect()
    }

    /// The reads that some occurrences lead to.
    pub fn reads(
        &mut self,
        function: &Function,
        solution: &mut Solution,
        from: impl Iterator<Item = (BlockId, Tag)>,
        count: usize,
    ) -> Vec<(Site, Equation)> {
        let starts = from.map(|(block, tag)| (block, vec![tag])).collect();
        let routes = self.search(function, solution, starts, count, |hop| matches!(hop, Hop::Read(..)));
        routes
            .iter()
            .filter_map(|route| if let Hop::Read(at, wanted) = *route.last()? { Some((at.site, wanted)) } else { None })
            .collect()
    }

    fn search(
        &mut self,
        function: &Function,
        solution: &mut Solution,
        starts: Vec<(BlockId, Vec<Tag>)>,
        count: usize,
        is_goal: impl Fn(&Hop) -> bool,
    ) -> Vec<Vec<Hop>> {
        // Each leg is one block's chain, with the leg that led to it.
        let mut legs: Vec<(BlockId, Tag, Option<usize>)> = Vec::new();
        let mut queue: VecDeque<_> = starts.into_iter().map(|(block, tags)| (block, tags, None)).collect();
        let (mut seen, mut reached, mut routes) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        while let Some((block, mut tags, previous)) = queue.pop_front() {
            // Going backward, the nearest read is the last to be met.
            tags.sort_unstable_by_key(|&tag| std::cmp::Reverse(tag));
            for tag in tags {
                legs.push((block, tag, previous));
                let chain = self.0[&block].chain(tag).collect_vec();
                for (index, hop) in chain.iter().enumerate().filter(|(_, hop)| is_goal(hop)) {
                    if routes.len() < count
                        && let Hop::Read(at, _) | Hop::Carry { at, .. } = *hop
                        && reached.insert(at.site)
                    {
                        let earlier = std::iter::successors(previous, |&leg| legs[leg].2).collect_vec();
                        let hops = earlier.into_iter().rev().flat_map(|leg| self.0[&legs[leg].0].chain(legs[leg].1));
                        routes.push(hops.chain(chain[..=index].iter().copied()).collect());
                    }
                }
                if routes.len() == count {
                    return routes;
                }
                if let Some(&Hop::Edge(edge, equation)) = chain.last()
                    && seen.insert((function.edge(edge).to, equation))
                {
                    let target = function.edge(edge).to;
                    queue.push_back((
                        target,
                        self.at_start(function, solution, target, equation),
                        Some(legs.len() - 1),
                    ));
                }
            }
        }
        routes
    }
}
