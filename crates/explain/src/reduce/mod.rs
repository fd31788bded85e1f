//! Cuts a function down while one fault stays the same.

mod tidy;

use crate::{Analysis, analyse};
use itertools::Itertools;
use regscope_core::ir::{
    Block, BlockId, EdgeId, Effect, Equation, Expression, Function, Inst, ProgPoint, Site, SpaceId, Spaces, Stage,
};
use regscope_core::{Cfg, Finding, Report};
use rustc_hash::FxHashSet;
use tidy::{compact, drop_unused_names};

/// What must stay: the rule, the two ends, the places and the value, the usual mistake, that the right value exists, and that it can all happen.
#[derive(PartialEq)]
struct Signature {
    rule: String,
    ends: [Option<String>; 2],
    /// The value that the read wants, where it looks, and where the value is lost.
    names: Option<(SpaceId, SpaceId, Option<SpaceId>)>,
    diagnosis: Option<&'static str>,
    has_value: bool,
    is_reachable: bool,
}

fn signature(function: &Function, cfg: &Cfg, finding: &Finding) -> Option<Signature> {
    let flow = finding.flow.as_ref()?;
    let start = flow.approach.iter().chain(&flow.path).next().map_or(flow.read, |&edge| Site::Edge(edge));
    // A pass's fault is the same whichever read it reaches.
    let read = identity(function, flow.read).filter(|_| function.pass.is_none());
    Some(Signature {
        rule: finding.rule.name.to_string(),
        ends: [identity(function, flow.harm), read],
        names: Some((flow.wanted.value.space, flow.wanted.location.space, flow.lost.map(|lost| lost.space)))
            .filter(|_| function.pass.is_none()),
        diagnosis: flow.diagnosis.as_ref().map(|diagnosis| diagnosis.name),
        has_value: !flow.copies.is_empty(),
        is_reachable: cfg.is_reachable(function.block_of(start)),
    })
}

pub fn reduce(function: &Function, finding: &Finding) -> Function {
    let mut bare =
        Function { findings: Vec::new(), scope: None, unchecked: Vec::new(), notes: Vec::new(), ..function.clone() };
    let (Some(flow), Some(wanted)) = (&finding.flow, signature(function, &Cfg::new(function), finding)) else {
        return lone_instruction(bare, finding);
    };
    bare.blocks.iter_mut().flat_map(|block| &mut block.insts).for_each(|inst| inst.constraints.clear());
    let taken: FxHashSet<_> = flow.approach.iter().chain(&flow.path).copied().collect();
    let evidence: FxHashSet<_> = flow.effects.iter().copied().collect();
    let blocks = [flow.harm, flow.read].map(|site| function.block(function.block_of(site)).name.to_string());
    let mut reducer = Reducer { best: bare, blocks, wanted, findings: usize::MAX, harms: 1 };
    // The witness is nearly always enough, and trying it first spares most of the search.
    let along_witness = |keeps: &dyn Fn(ProgPoint, &Effect) -> bool, function: &mut Function| {
        retain(
            function,
            |at, effect| if let Effect::Leave(edge) = effect { taken.contains(edge) } else { keeps(at, effect) },
        );
        function.blocks.iter_mut().for_each(|block| block.exits.retain(|edge| taken.contains(edge)));
    };
    let is_evidence = |at: ProgPoint, _: &Effect| evidence.contains(&at);
    let is_no_other_read =
        |at: ProgPoint, effect: &Effect| !matches!(effect, Effect::Read(_)) || evidence.contains(&at);
    let ends = |function: &mut Function| {
        let sites: FxHashSet<_> = evidence.iter().map(|at| at.site).collect();
        along_witness(&|at, _| sites.contains(&at.site), function);
    };
    let mut opaque = reducer.best.clone();
    ends(&mut opaque);
    opaque.blocks.iter_mut().flat_map(|block| &mut block.insts).for_each(|inst| make_opaque(inst, &function.spaces));
    for (_, effects) in sites(&mut opaque).filter(|&(site, _)| site != flow.read) {
        effects.retain(|effect| !matches!(effect, Effect::Read(_)));
    }
    // The rows of a pass stay whole, or their two texts would no longer say what they do.
    let whole_rows = |function: &mut Function| {
        let sites: FxHashSet<_> = evidence.iter().map(|at| at.site).collect();
        along_witness(&|at, effect| sites.contains(&at.site) && is_no_other_read(at, effect), function);
    };
    let is_cut = if function.pass.is_some() {
        reducer.attempt(whole_rows)
    } else {
        reducer.attempt(|function| *function = opaque)
            || reducer.attempt(|function| along_witness(&is_evidence, function))
    };
    let is_cut = is_cut
        || reducer.attempt(|function| along_witness(&is_no_other_read, function))
        || reducer.attempt(|function| retain(function, is_no_other_read));
    if !is_cut {
        reducer.harms = usize::MAX;
        reducer.attempt(|_| {});
    }
    while reducer.round() {}
    let mut reduced = reducer.best;
    drop_unused_names(&mut reduced);
    reduced
}

/// For a fault that is not in value flow. The operands stay, as parameters, so a constraint is found broken afresh.
fn lone_instruction(bare: Function, finding: &Finding) -> Function {
    let mut inst = finding.site.and_then(|site| bare.inst(site)).cloned();
    inst.iter_mut().for_each(|inst| inst.effects.retain(|effect| effect.edge().is_none()));
    let effects = inst.iter().flat_map(|inst| &inst.effects);
    let reads = effects.filter_map(|effect| if let Effect::Read(pair) = effect { Some(*pair) } else { None });
    let entry = Effect::write(reads.unique().collect()).into_iter().collect();
    let is_shown =
        inst.iter().flat_map(|inst| &inst.constraints).any(|it| it.diagnostic(&bare.spaces) == finding.message);
    let stated = Finding { site: inst.as_ref().map(|_| Site::Inst(BlockId(0), 0)), ..finding.clone() };
    let block = bare.block(finding.site.map_or(BlockId(0), |site| bare.block_of(site)));
    let blocks = vec![Block { insts: inst.into_iter().collect(), exits: Vec::new(), ..block.clone() }];
    let findings = Vec::from_iter((!is_shown).then_some(stated));
    let mut reduced = Function { entry, edges: Vec::new(), blocks, findings, ..bare };
    drop_unused_names(&mut reduced);
    // Its operands may share a place only because the code above is gone.
    if analyse(&reduced).report.findings.iter().any(|finding| finding.flow.is_some()) {
        reduced.stage = Stage::Opaque;
    }
    reduced
}

struct Reducer {
    best: Function,
    /// Those of the harm and the read, which are never joined to another.
    blocks: [String; 2],
    wanted: Signature,
    /// A cut must not bring in faults of its own.
    findings: usize,
    harms: usize,
}

impl Reducer {
    fn attempt(&mut self, cut: impl FnOnce(&mut Function)) -> bool {
        let mut trial = self.best.clone();
        cut(&mut trial);
        compact(&mut trial, &self.blocks);
        let Analysis { report: Report { findings, .. }, cfg, .. } = analyse(&trial);
        // A pass's terms have inputs of their own, and a cut that leaves one undefined makes a second fault.
        let harms = findings.iter().filter_map(|finding| Some(finding.flow.as_ref()?.harm)).unique().count();
        let stays = findings.len() <= self.findings
            && (trial.pass.is_none() || harms <= self.harms)
            && findings.iter().any(|finding| signature(&trial, &cfg, finding).as_ref() == Some(&self.wanted));
        if stays {
            (self.best, self.findings) = (trial, findings.len());
            self.harms = harms;
        }
        stays
    }

    /// Tries to remove ever shorter stretches of some kind of thing, last first.
    fn halve(&mut self, count: impl Fn(&Function) -> usize, remove: impl Fn(&mut Function, std::ops::Range<usize>)) {
        let lengths =
            std::iter::successors(Some(count(&self.best).div_ceil(2)), |&len| (len > 1).then(|| len.div_ceil(2)));
        for len in lengths.filter(|&len| len > 0) {
            let mut end = count(&self.best);
            while end > 0 {
                let start = end.saturating_sub(len);
                self.attempt(|function| remove(function, start..end));
                end = start.min(count(&self.best));
            }
        }
    }

    /// Whether it got any smaller.
    fn round(&mut self) -> bool {
        let size = |function: &Function| {
            (function.edges.len(), function.all_effects().map(|effect| 1 + effect.targets().count()).sum::<usize>())
        };
        let before = size(&self.best);
        self.halve(
            |function| function.edges.len(),
            |function, gone| {
                retain(function, |_, effect| !matches!(effect, Effect::Leave(edge) if gone.contains(&edge.index())));
                function.blocks.iter_mut().for_each(|block| block.exits.retain(|edge| !gone.contains(&edge.index())));
            },
        );
        let insts = |function: &Function| function.insts().count();
        self.halve(insts, |function, gone| {
            insts_in(function, gone).for_each(|inst| inst.effects.retain(|effect| matches!(effect, Effect::Leave(_))))
        });
        for index in (0..insts(&self.best)).rev() {
            let spaces = self.best.spaces.clone();
            self.attempt(|function| insts_in(function, index..index + 1).for_each(|inst| make_opaque(inst, &spaces)));
        }
        self.halve(|function| function.all_effects().map(entries).sum(), remove_entries);
        size(&self.best) < before
    }
}

fn insts_in(function: &mut Function, range: std::ops::Range<usize>) -> impl Iterator<Item = &mut Inst> {
    function.blocks.iter_mut().flat_map(|block| &mut block.insts).skip(range.start).take(range.len())
}

fn sites(function: &mut Function) -> impl Iterator<Item = (Site, &mut Vec<Effect>)> {
    let insts = function.blocks.iter_mut().enumerate().flat_map(|(block, Block { insts, .. })| {
        insts.iter_mut().zip(0..).map(move |(inst, index)| (Site::Inst(BlockId::new(block), index), &mut inst.effects))
    });
    let edges =
        function.edges.iter_mut().enumerate().map(|(index, edge)| (Site::Edge(EdgeId::new(index)), &mut edge.effects));
    [(Site::Entry, &mut function.entry)].into_iter().chain(insts).chain(edges)
}

fn retain(function: &mut Function, keeps: impl Fn(ProgPoint, &Effect) -> bool) {
    for (site, effects) in sites(function) {
        let mut numbers = 0..;
        effects.retain(|effect| numbers.next().is_some_and(|number| keeps(ProgPoint { site, effect: number }, effect)));
    }
}

/// How many things an effect does that can be cut one by one.
fn entries(effect: &Effect) -> usize {
    match effect {
        Effect::Write(_) | Effect::Scramble(_) => effect.targets().count() / 2,
        Effect::Read(_) => 1,
        _ => effect.targets().count(),
    }
}

fn remove_entries(function: &mut Function, gone: std::ops::Range<usize>) {
    let mut numbers = 0..;
    let mut stays = || numbers.next().is_some_and(|number| !gone.contains(&number));
    let keeps_rows_whole = function.pass.is_some();
    for (site, effects) in sites(function) {
        effects.retain_mut(|effect| {
            match effect {
                Effect::Copy(..) | Effect::Compute(..) if keeps_rows_whole && site != Site::Entry => {
                    for _ in 0..entries(effect) {
                        stays();
                    }
                }
                Effect::Leave(_) => return true,
                Effect::Read(_) | Effect::Remat(_) | Effect::Compute(..) => return stays(),
                Effect::Write(pairs) => pairs.retain(|_| stays()),
                Effect::Undefine(values) => values.retain(|_| stays()),
                Effect::Copy(_, copies) => copies.retain(|_| stays()),
                Effect::Scramble(pairs) => *pairs = pairs.iter().copied().filter(|_| stays()).collect(),
                Effect::Clobber(locations) => *locations = locations.iter().copied().filter(|_| stays()).collect(),
            }
            entries(effect) > 0
        });
    }
}

/// What both programs compute in one instruction becomes an ordinary instruction, whose inputs can then be cut.
fn make_opaque(inst: &mut Inst, spaces: &Spaces) {
    let first = |is_value: bool| {
        inst.effects.iter().find_map(|effect| match effect {
            Effect::Compute(target, expression) if spaces.is_value(*target) == is_value => {
                Some((*target, &**expression))
            }
            _ => None,
        })
    };
    let (Some((value, old)), Some((location, new))) = (first(true), first(false)) else { return };
    let reads = match (old, new) {
        (Expression::Apply { name, inputs }, Expression::Apply { name: same, inputs: places }) if name == same => {
            Equation::zip(inputs, places).collect()
        }
        _ if old == new => Vec::new(),
        _ => return,
    };
    let leaves = inst.effects.iter().filter(|effect| matches!(effect, Effect::Leave(_))).cloned();
    inst.effects = reads
        .into_iter()
        .map(Effect::Read)
        .chain([Effect::Write([Equation::new(value, location)].into())])
        .chain(leaves)
        .collect();
}

/// An edge from a block's end is not known by the block's last instruction, which may do nothing and so be dropped.
fn identity(function: &Function, site: Site) -> Option<String> {
    match site {
        Site::Edge(edge) if function.edge(edge).inst.is_none() => Some(String::new()),
        _ => function.inst(site).map(|inst| inst.id.to_string()),
    }
}
