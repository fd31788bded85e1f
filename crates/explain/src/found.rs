//! What a read that suffers finds in its location, taking all paths together.

use itertools::Itertools;
use regscope_core::ir::{BlockId, Bytes, Effect, Equation, Function, ProgPoint, Side, Site, SpaceId};
use regscope_core::{Cfg, Found};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Nothing,
    Junk,
    Value(SpaceId),
    Computed(ProgPoint),
}

pub(crate) fn found(function: &Function, cfg: &Cfg, read: ProgPoint, wanted: Equation) -> Found {
    let other_half = |effect: &Effect| match *effect {
        Effect::Read(half) if half.value.space == wanted.value.space && !half.value.overlaps(wanted.value) => {
            Some(half.location).filter(|place| place.space != wanted.location.space)
        }
        _ => None,
    };
    let arriving = origins(function, cfg, read, wanted.location);
    if function
        .effects(read.site)
        .iter()
        .filter_map(other_half)
        .any(|half| origins(function, cfg, read, half) != arriving)
    {
        return Found::BrokenPair;
    }
    let is_slot = !function.spaces.is_register(wanted.location);
    match arriving.iter().exactly_one() {
        Ok(Origin::Nothing) => Found::Uninitialised,
        Ok(Origin::Junk) => Found::Junk,
        Ok(_) => Found::AnotherValue,
        // A register always holds something, but a slot that one path never fills is that path's fault.
        Err(_) if arriving.is_empty() || (is_slot && arriving.contains(&Origin::Nothing)) => Found::Uninitialised,
        Err(_) => Found::VariesByPath,
    }
}

/// Follows the first byte of `place` backward through moves, on every path.
fn origins(function: &Function, cfg: &Cfg, before: ProgPoint, place: Bytes) -> BTreeSet<Origin> {
    let end_of = |site| function.end_of(site);
    let (mut origins, mut seen, mut open) = (BTreeSet::new(), FxHashSet::default(), vec![(before, place.slice(0, 1))]);
    // The places just before the first `instructions` instructions of a block have run.
    let above = |block: BlockId, insts: u32| match insts.checked_sub(1) {
        Some(inst) => vec![end_of(Site::Inst(block, inst))],
        None => {
            let edges = cfg.incoming(block).iter().map(|&edge| Site::Edge(edge));
            edges.chain((block == BlockId(0)).then_some(Site::Entry)).map(end_of).collect()
        }
    };
    'open: while let Some((point, mut byte)) = open.pop() {
        for (index, effect) in function.effects(point.site)[..point.effect as usize].iter().enumerate().rev() {
            if !effect.targets().any(|target| target.contains(byte)) {
                continue;
            }
            origins.insert(match effect {
                Effect::Copy(Side::After, copies) => {
                    let copy = copies.iter().find(|copy| copy.to.contains(byte));
                    byte = copy.map_or(byte, |copy| copy.to.project(byte, copy.from));
                    continue;
                }
                Effect::Write(pairs) => {
                    let pair = pairs.iter().find(|pair| pair.location.contains(byte));
                    pair.map_or(Origin::Junk, |pair| Origin::Value(pair.value.space))
                }
                Effect::Remat(pair) => Origin::Value(pair.value.space),
                Effect::Compute(..) => Origin::Computed(ProgPoint { effect: index as u32, ..point }),
                _ => Origin::Junk,
            });
            continue 'open;
        }
        let earlier = match point.site {
            Site::Entry => {
                origins.insert(Origin::Nothing);
                continue;
            }
            Site::Inst(block, inst) => above(block, inst),
            Site::Edge(id) => match function.edge(id) {
                edge if edge.inst.is_none() => above(edge.from, function.block(edge.from).insts.len() as u32),
                edge => {
                    let site = Site::Inst(edge.from, edge.inst.unwrap_or_default());
                    let leave = function.effects(site).iter().position(|effect| *effect == Effect::Leave(id));
                    vec![ProgPoint { site, effect: leave.unwrap_or_default() as u32 }]
                }
            },
        };
        // Paths part only at the start of a block.
        let is_fork = !matches!(point.site, Site::Inst(_, 1..));
        open.extend(earlier.into_iter().map(|point| (point, byte)).filter(|&state| !is_fork || seen.insert(state)));
    }
    origins
}
