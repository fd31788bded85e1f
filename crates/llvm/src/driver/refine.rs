//! Questions about a pair that only the solver can answer.

use crate::validate::{Exchange, ReturnsTwice};
use regscope_core::ir::{BlockId, Bytes, Effect, Equation, Function, Site, StorageKind};
use regscope_core::solve::{Prober, Solution};
use regscope_core::{Cfg, Finding, Fragment, phrase, rule};
use rustc_hash::FxHashSet;

/// Exchanges the inputs of each commutable fold that only works that way round.
pub(super) fn choose_orders(function: &mut Function, exchanges: Vec<Exchange>) {
    if exchanges.is_empty() {
        return;
    }
    let (cfg, mut prober) = (Cfg::new(function), Prober::new(function));
    for Exchange { last_read, straight, exchanged, effects } in exchanges {
        let mut holds = |equations| prober.holds(function, &cfg, last_read, equations);
        if let Site::Inst(block, inst) = last_read.site
            && !holds(&straight)
            && holds(&exchanged)
        {
            function.blocks[block.index()].insts[inst as usize].effects = effects;
        }
    }
}

/// Where the equations break.
pub(super) fn fault_sites(function: &Function) -> FxHashSet<Site> {
    let solution = Solution::solved(function);
    solution.conflicts().faults().map(|id| solution.conflicts().get(id).at.site).collect()
}

/// A later call may come back through `setjmp`. That restores the registers and not the stack, so a slot that is
/// needed after `setjmp` must keep its value for as long as the program leaves the value alone.
pub(super) fn second_returns(function: &Function, returns_twice: &ReturnsTwice) -> Vec<Finding> {
    if returns_twice.sites.is_empty() {
        return Vec::new();
    }
    let (cfg, mut prober) = (Cfg::new(function), Prober::new(function));
    let mut solution = Solution::solved(function);
    let mut findings = Vec::new();
    for &setjmp in &returns_twice.sites {
        let later = reachable(function, &cfg, setjmp, setjmp);
        let changes = |site: Site, bytes: Bytes| {
            function.effects(site).iter().flat_map(Effect::targets).any(|target| target.overlaps(bytes))
        };
        let reaches_call =
            |site| reachable(function, &cfg, site, setjmp).iter().any(|inst| returns_twice.calls.contains(inst));
        for needed in slots_needed_after(function, &mut solution, setjmp) {
            if later.iter().any(|&site| changes(site, needed.value)) {
                continue;
            }
            for &store in later.iter().filter(|&&site| changes(site, needed.location)) {
                if !prober.holds(function, &cfg, function.end_of(store), &[needed]) && reaches_call(store) {
                    findings.push(overwritten(function, store, needed, setjmp, returns_twice.is_certain));
                }
            }
        }
    }
    findings
}

fn slots_needed_after(function: &Function, solution: &mut Solution, site: Site) -> Vec<Equation> {
    let Site::Inst(block, inst) = site else { return Vec::new() };
    let boundary = inst as usize + 1;
    let mut needed = solution.sets(function, block, |_| usize::MAX, boundary..=boundary).concat();
    needed.retain(|&equation| {
        solution.terms().is_plain(equation) && function.spaces[equation.location.space].storage == StorageKind::Slot
    });
    needed
}

/// The instructions that may run after `from`, on a path that does not pass `stop`.
fn reachable(function: &Function, cfg: &Cfg, from: Site, stop: Site) -> Vec<Site> {
    let Site::Inst(block, inst) = from else { return Vec::new() };
    let mut pending: Vec<(BlockId, u32)> = vec![(block, inst + 1)];
    let (mut insts, mut entered) = (Vec::new(), FxHashSet::default());
    while let Some((block, first)) = pending.pop() {
        let sites = (first..function.block(block).insts.len() as u32).map(|inst| Site::Inst(block, inst));
        insts.extend(sites.clone().take_while(|&site| site != stop));
        if sites.clone().all(|site| site != stop) {
            pending.extend(cfg.successors(block).filter(|&next| entered.insert(next)).map(|next| (next, 0)));
        }
    }
    insts.sort_unstable();
    insts.dedup();
    insts
}

fn overwritten(function: &Function, store: Site, needed: Equation, setjmp: Site, is_certain: bool) -> Finding {
    let message = phrase![
        Fragment::Location(function.spaces.holder_name(needed.location)),
        " is overwritten, but ",
        Fragment::Value(function.spaces.name(needed.value)),
        " is needed from it if the call at ",
        Fragment::Place(setjmp, function.label(setjmp)),
        " returns a second time"
    ];
    let rule = if is_certain { rule::OVERWRITTEN } else { rule::NOT_UNDERSTOOD };
    Finding::new(rule, function.line_of(store), message).at(store)
}
