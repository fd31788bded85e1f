//! From the solver's breaks to findings.

use crate::Names;
use crate::found::found;
use crate::headline::{headline, overwritten};
use crate::lineage::{Hop, Lineages, stretches};
use crate::pass;
use crate::story::Explainer;
use crate::witness::{Run, Time, Witness};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Bytes, EdgeId, Effect, Function, Site};
use regscope_core::solve::{Cause, ConflictId, Prober, Solution};
use regscope_core::{Cfg, Finding, Flow, Taking};
use std::collections::VecDeque;

/// Past this many, findings are counted but not told.
const MAX_FINDINGS: usize = 200;
/// How many of the moves nearest to the read are tested for being right.
const MAX_MOVES_TESTED: usize = 6;
const MAX_OTHER_READS: usize = 12;

/// One finding for each write that harms a value, and how many were left out.
pub(crate) fn faults(function: &Function, cfg: &Cfg, solution: &mut Solution) -> (Vec<Finding>, usize) {
    let conflicts = solution.conflicts();
    // Terms that grow without end are only a symptom where a definite fault exists.
    let is_definite = |&id: &_| conflicts.get(id).cause != Cause::TooDeep;
    let any_definite = conflicts.faults().any(|id| is_definite(&id));
    let ends = |&id: &ConflictId| {
        let broken = conflicts.get(id);
        let first_leaf = |side: &Bytes| solution.terms().leaves(side).first().map(|leaf| leaf.space);
        (broken.at.site, first_leaf(&broken.equation.value), first_leaf(&broken.equation.location))
    };
    // The pieces of one value break one by one.
    let pieces = conflicts.faults().filter(|id| is_definite(id) == any_definite).into_group_map_by(ends);
    let mut ids = pieces.into_values().sorted().collect_vec();
    let left_out = ids.len().saturating_sub(MAX_FINDINGS) + solution.unfollowed_faults();
    ids.truncate(MAX_FINDINGS);

    let (mut lineages, ways_in) =
        (Lineages::default(), if ids.is_empty() { Vec::new() } else { ways_in(function, cfg) });
    let mut findings =
        ids.into_iter().map(|ids| finding(function, cfg, solution, &mut lineages, &ways_in, &ids)).collect_vec();
    // A story that names a mistake leads, and of those the shortest is the easiest to follow.
    findings.sort_by_key(|finding| {
        (finding.flow.as_ref().map(|flow| (flow.diagnosis.is_none(), flow.story.len())), finding.line)
    });
    let read = |finding: &Finding| finding.flow.as_ref().map(|flow| (flow.harm, flow.read, flow.wanted));
    // Around a pass, one line may be in several blocks.
    let place = |finding: &Finding| (finding.site.filter(|_| function.pass.is_none()), finding.line);
    let findings = findings.into_iter().unique_by(|finding| (place(finding), finding.message.to_string()));
    (grouped(findings.unique_by(|finding| read(finding).ok_or(finding.line)).collect()), left_out)
}

/// Puts each finding after the first that has the same harm, or the same read and diagnosis.
fn grouped(findings: Vec<Finding>) -> Vec<Finding> {
    let is_kin = |left: &Finding, right: &Finding| {
        let Some((left, right)) = left.flow.as_ref().zip(right.flow.as_ref()) else { return false };
        let name = |flow: &Flow| flow.diagnosis.as_ref().map(|diagnosis| diagnosis.name);
        (left.harm == right.harm && left.harm != Site::Entry)
            || ((left.read, left.wanted) == (right.read, right.wanted) && name(left) == name(right))
    };
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    for finding in findings {
        match groups.iter_mut().find(|group| is_kin(&group[0], &finding)) {
            Some(group) => group.push(Finding { has_same_cause: true, ..finding }),
            None => groups.push(vec![finding]),
        }
    }
    groups.concat()
}

/// For each block, the last edge of a shortest path to it from the entry.
pub(crate) fn ways_in(function: &Function, cfg: &Cfg) -> Vec<Option<EdgeId>> {
    let (mut ways, mut queue) = (vec![None; function.blocks.len()], VecDeque::from([BlockId(0)]));
    while let Some(block) = queue.pop_front() {
        for &edge in cfg.outgoing(block) {
            let to = function.edge(edge).to;
            if to != BlockId(0) && ways[to.index()].is_none() {
                ways[to.index()] = Some(edge);
                queue.push_back(to);
            }
        }
    }
    ways
}

fn finding(
    function: &Function,
    cfg: &Cfg,
    solution: &mut Solution,
    lineages: &mut Lineages,
    ways_in: &[Option<EdgeId>],
    ids: &[ConflictId],
) -> Finding {
    let id = ids[0];
    let (broken, definition) = (solution.conflicts().get(id), solution.conflicts().definition(id));
    // A pass's story finds for itself which computation takes the wrong value, so its run goes on to a real read.
    let is_read = |hop: &Hop| match *hop {
        Hop::Read(at, _) => function.pass.is_none() || matches!(function.effect(at), Some(Effect::Read(_))),
        _ => false,
    };
    let to_reads = |&id| lineages.routes(function, solution, id, None, MAX_OTHER_READS + 1, is_read);
    let routes = ids.iter().take(MAX_OTHER_READS).flat_map(to_reads).collect_vec();
    // Junk harms only a value that is defined, so the witness must come by its definition.
    // In a loop, one effect may spoil another input of the same term on an earlier trip.
    let is_break =
        |hop: &Hop| matches!(*hop, Hop::Carry { at, after, .. } if (at, after) == (broken.at, broken.equation));
    let lead_in =
        lineages.routes(function, solution, id, definition, usize::from(definition.is_some()), is_break).concat();

    let plain = |site, (rule, message)| Finding::new(rule, function.line_of(site), message).at(site);
    let Some((route, &Hop::Read(read, wanted))) = routes.first().and_then(|route| Some((route, route.last()?))) else {
        return plain(broken.at.site, headline(Names { function, terms: solution.terms() }, broken, None));
    };

    let edges = |route: &[Hop]| {
        route
            .iter()
            .filter_map(|hop| if let Hop::Edge(edge, needed) = *hop { Some((edge, needed)) } else { None })
            .collect_vec()
    };
    let first = function.block_of(definition.filter(|_| !lead_in.is_empty()).unwrap_or(broken.at).site);
    let mut approach =
        std::iter::successors(ways_in[first.index()], |&edge| ways_in[function.edge(edge).from.index()]).collect_vec();
    approach.reverse();
    approach.extend(edges(&lead_in).into_iter().map(|(edge, _)| edge));
    let path = edges(route).into_iter().map(|(edge, _)| edge).collect_vec();
    let other_reads = routes[1..]
        .iter()
        .filter_map(|route| if let Some(Hop::Read(at, _)) = route.last() { Some(at.site) } else { None });
    let other_reads = other_reads.filter(|&site| site != read.site).unique().take(MAX_OTHER_READS).collect_vec();
    if function.pass.is_some() {
        let (rule, _) = headline(Names { function, terms: solution.terms() }, broken, None);
        let fault = pass::Fault {
            id,
            rule,
            site: broken.at.site,
            route,
            approach: &approach,
            path: &path,
            other_reads: &other_reads,
        };
        if let Some(finding) = pass::finding(function, cfg, fault) {
            return finding;
        }
    }
    let run = Run::new(function, &[&approach[..], &path].concat(), read);
    let since = approach.len().checked_sub(1).map_or(0, |last| run.edges[last].0);
    let conflict_time =
        run.points[since..].iter().position(|&point| point == broken.at).map_or(0, |offset| since + offset);
    let witness = Witness::new(function, run, read, wanted);
    let innocent_until = last_rightful_move(function, cfg, solution, &witness, conflict_time).unwrap_or(conflict_time);
    let names = Names { function, terms: solution.terms() };
    let explainer = Explainer { names, cfg, broken, conflict_time, innocent_until, witness, edges: edges(route) };

    let (overwriter, mistaken) = (explainer.overwriter(), explainer.mistaken_move());
    let finding = match overwriter.clone() {
        // The entry is no instruction to point at, so the move takes the blame.
        Some((site, value, location)) if broken.at.site == Site::Entry => {
            plain(site, overwritten(value, location, None))
        }
        Some((site, value, location)) => plain(broken.at.site, overwritten(value, location, Some(names.place(site)))),
        None => {
            let (rule, message) = explainer.headline();
            plain(broken.at.site, (rule, mistaken.clone().map_or(message, |(_, message)| message)))
        }
    };
    let witness = &explainer.witness;
    let taking = |(time, from)| {
        let holders = witness.holders.iter().filter(|holder| holder.has_it_at(time));
        Taking { site: witness.site(time), from, holders: holders.map(|holder| holder.place).collect() }
    };
    let flow = Flow {
        broken: id,
        culprit: None,
        harm: overwriter.map(|(site, ..)| site).or(mistaken.map(|(site, _)| site)).unwrap_or(broken.at.site),
        read: read.site,
        wanted,
        found: found(function, cfg, read, wanted),
        stretches: stretches(function, broken.at.site, route),
        story: explainer.story(&other_reads),
        diagnosis: explainer.diagnosis(),
        takings: witness
            .takings(conflict_time)
            .into_iter()
            .sorted_by_key(|&(time, _)| time <= innocent_until)
            .map(taking)
            .collect(),
        copies: witness.holders.iter().map(|holder| (witness.site(holder.since), holder.place)).collect(),
        whereabouts: witness.whereabouts(function),
        evident_mistake: explainer.narrow_move().or(explainer.miscomputation()).map(|time| witness.site(time)),
        lost: explainer.victim().map(|victim| victim.place),
        effects: [&witness.value, &witness.location]
            .into_iter()
            .chain(witness.right_part.iter().map(|(trail, _)| trail))
            .flat_map(|trail| trail.origin.into_iter().chain(trail.copies.iter().map(|&(time, _)| time)))
            .chain(witness.holders.iter().flat_map(|holder| holder.until.into_iter().chain([holder.since])))
            .map(|time| witness.run.points[time])
            .chain([broken.at, read])
            .collect(),
        other_reads,
        approach,
        path,
    };
    Finding { flow: Some(Box::new(flow)), ..finding }
}

/// The last move of the wrong content, after `start`, that some other read rightly relies on.
fn last_rightful_move(
    function: &Function,
    cfg: &Cfg,
    solution: &mut Solution,
    witness: &Witness,
    start: Time,
) -> Option<Time> {
    if solution.is_cut_short() {
        return None;
    }
    let mut prober = None;
    let moves = witness.location.copies.iter().rev().take_while(|&&(time, _)| time > start).take(MAX_MOVES_TESTED);
    let mut rightful = moves.filter(|&&(time, copy)| {
        let site @ Site::Inst(block, inst) = witness.site(time) else { return false };
        let needed = solution.sets(function, block, |_| usize::MAX, inst as usize + 1..=inst as usize + 1).concat();
        let end = function.end_of(site);
        let mut there =
            needed.into_iter().filter(|&needed| solution.terms().is_plain(needed) && needed.location.overlaps(copy.to));
        there.any(|needed| prober.get_or_insert_with(|| Prober::new(function)).holds(function, cfg, end, &[needed]))
    });
    rightful.next().map(|&(time, _)| time)
}
