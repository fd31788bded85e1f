//! All the operands that keep one value in one location, so that a repair can move them together.

use crate::repair::Mentions;
use regscope_core::Cfg;
use regscope_core::ir::{Bytes, Effect, Equation, Function, ProgPoint, Side, Site, SpaceId};
use regscope_core::solve::{Prober, Solution};
use rustc_hash::FxHashSet;

/// The value, and all that the program copies it to or from. A fixed register carries unrelated values, so it joins none.
pub fn family(function: &Function, seeds: impl Iterator<Item = Bytes>) -> FxHashSet<SpaceId> {
    let is_free = |run: &Bytes| function.spaces.is_value(*run) && !function.spaces.is_precoloured(*run);
    let copies = function.all_effects().flat_map(|effect| match effect {
        Effect::Copy(Side::Before, copies) => &copies[..],
        _ => &[],
    });
    let mut neighbours = vec![Vec::new(); function.spaces.count()];
    for copy in copies.filter(|copy| is_free(&copy.to) && is_free(&copy.from)) {
        neighbours[copy.to.space.index()].push(copy.from.space);
        neighbours[copy.from.space.index()].push(copy.to.space);
    }
    let (mut family, mut pending) = (FxHashSet::default(), Vec::from_iter(seeds.filter(is_free).map(|run| run.space)));
    while let Some(value) = pending.pop() {
        if family.insert(value) {
            pending.extend(&neighbours[value.index()]);
        }
    }
    family
}

/// `None` if more than `most` instructions mention the place.
pub(crate) fn web(
    function: &Function,
    cfg: &Cfg,
    family: &FxHashSet<SpaceId>,
    place: Bytes,
    most: usize,
) -> Option<Vec<(Site, Mentions)>> {
    let mentions = |site| function.effects(site).iter().flat_map(Effect::operands).any(|run| run.overlaps(place));
    let sites: Vec<_> = function.insts().map(|(site, _)| site).filter(|&site| mentions(site)).collect();
    if sites.len() > most {
        return None;
    }
    let (mut solution, mut prober, mut web) = (Solution::solved(function), Prober::new(function), Vec::new());
    for site in sites {
        let Site::Inst(block, row) = site else { continue };
        let below = row as usize + 1;
        let mut needed = solution.sets(function, block, |_| usize::MAX, below..=below).concat();
        needed.retain(|&equation| solution.terms().is_plain(equation));
        let is_ours = |pair: &Equation| family.contains(&pair.value.space);
        let is_here = |pair: &Equation| is_ours(pair) && pair.location.overlaps(place);
        let (mut reads, mut writes) = (false, false);
        for (effect, index) in function.effects(site).iter().zip(0..) {
            match effect {
                Effect::Read(pair) => reads |= is_here(pair),
                Effect::Remat(pair) => writes |= is_here(pair),
                Effect::Write(pairs) => writes |= pairs.iter().any(is_here),
                Effect::Compute(target, _) => {
                    let is_wanted = needed.iter().any(|pair| is_ours(pair) && pair.location.overlaps(*target));
                    writes |= is_wanted && target.overlaps(place);
                    reads |= is_wanted && effect.inputs().any(|input| input.overlaps(place));
                }
                Effect::Copy(Side::After, copies) => {
                    for copy in copies {
                        let carried = || needed.iter().filter(|pair| copy.to.contains(pair.location));
                        reads |= copy.from.overlaps(place) && carried().any(is_ours);
                        // Where two values share the place, both seem to be carried.
                        let is_true = |pair: &Equation| {
                            let after = ProgPoint { site, effect: index + 1 };
                            carried().all(is_ours) || prober.holds(function, cfg, after, &[*pair])
                        };
                        writes |= carried().filter(|pair| is_here(pair)).any(is_true);
                    }
                }
                _ => {}
            }
        }
        // It may read another value from the same place.
        let inputs =
            function.effects(site).iter().filter_map(|it| if let Effect::Read(pair) = it { Some(pair) } else { None });
        let inputs: Vec<_> = inputs.filter(|pair| pair.location.overlaps(place)).map(is_ours).collect();
        if inputs.contains(&false) && reads {
            web.extend(
                (0..inputs.len()).rev().filter(|&index| inputs[index]).map(|index| (site, Mentions::Input(index))),
            );
            reads = false;
        }
        web.extend(match (reads, writes) {
            (true, true) => Some((site, Mentions::All)),
            (true, false) => Some((site, Mentions::Inputs)),
            (false, true) => Some((site, Mentions::Result)),
            (false, false) => None,
        });
    }
    Some(web)
}
