//! Explains a fault of a pass other than the allocator.
//!
//! There nearly every instruction is a term, so an equation breaks wherever the two terms happen to end, which may be
//! far from the mistake. The finding is put at the change that made the two programs part.

mod blame;
mod divergence;
mod moved;
mod story;

pub use moved::counterparts;

use crate::found::found;
use crate::lineage::{Hop, stretches};
use crate::witness::{Run, Time, whereabouts};
use divergence::Divergence;
use itertools::Itertools;
use regscope_core::ir::{Bytes, EdgeId, Effect, Equation, Expression, Function, Site, StorageKind};
use regscope_core::solve::ConflictId;
use regscope_core::{Cfg, Diagnosis, Finding, Flow, Fragment, Phrase, Rule, Taking, phrase, rule};
use rustc_hash::FxHashMap;

/// A broken equation, and a run that passes the break and ends at a read.
pub(crate) struct Fault<'a> {
    pub id: ConflictId,
    pub rule: Rule,
    pub site: Site,
    pub route: &'a [Hop],
    pub approach: &'a [EdgeId],
    pub path: &'a [EdgeId],
    pub other_reads: &'a [Site],
}

struct Teller<'a> {
    function: &'a Function,
    divergence: &'a Divergence,
    counterparts: FxHashMap<Site, Site>,
}

/// `None` if the run does not show the fault.
pub(crate) fn finding(function: &Function, cfg: &Cfg, fault: Fault) -> Option<Finding> {
    let &Hop::Read(read, wanted) = fault.route.last()? else { return None };
    let run = Run::new(function, &[fault.approach, fault.path].concat(), read);
    let divergence = &Divergence::find(function, run, read, wanted)?;
    let teller = Teller { function, divergence, counterparts: counterparts(function) };
    let blame = teller.blame();
    let harm = divergence.site(blame.time);

    let holders =
        divergence.holders.iter().copied().filter(|holder| holder.since < divergence.after.time).collect_vec();
    let taking = |(time, from)| {
        let holders = holders.iter().filter(|holder| holder.has_it_at(time));
        Taking { site: divergence.site(time), from, holders: holders.map(|holder| holder.place).collect() }
    };
    let trails =
        [&divergence.right, &divergence.wrong].into_iter().flat_map(|trail| trail.steps()).map(|(time, _)| time);
    let inputs = [&divergence.before, &divergence.after].into_iter().chain(&divergence.onward).map(|input| input.time);
    let held = divergence.holders.iter().flat_map(|holder| holder.until.into_iter().chain([holder.since]));
    let flow = Flow {
        broken: fault.id,
        harm,
        read: read.site,
        wanted,
        found: found(function, cfg, read, wanted),
        path: fault.path.to_vec(),
        stretches: stretches(function, fault.site, fault.route),
        story: teller.story(cfg, &blame),
        diagnosis: blame.name.map(|name| Diagnosis { name, text: teller.cause(name, harm), edge: None }),
        other_reads: fault.other_reads.to_vec(),
        approach: fault.approach.to_vec(),
        copies: holders.iter().map(|holder| (divergence.site(holder.since), holder.place)).collect(),
        whereabouts: whereabouts(function, &divergence.run, &holders, divergence.after.time, |place| {
            Equation::new(divergence.before.bytes, place)
        }),
        lost: divergence.displaced().filter(|holder| holder.until == Some(blame.time)).map(|holder| holder.place),
        evident_mistake: None,
        culprit: None,
        takings: divergence.takings().into_iter().sorted_by_key(|&(time, _)| time != blame.time).map(taking).collect(),
        effects: trails.chain(inputs).chain(held).map(|time| divergence.run.points[time]).chain([read]).collect(),
    };
    let rule = if fault.rule == rule::MISPLACED && flow.lost.is_some() { rule::OVERWRITTEN } else { fault.rule };
    let finding = Finding::new(rule, function.line_of(harm), blame.headline).at(harm);
    Some(Finding { flow: Some(Box::new(flow)), ..finding })
}

impl Teller<'_> {
    fn subject(&self, time: Time) -> Phrase {
        match self.divergence.site(time) {
            site @ Site::Edge(edge) => phrase!["the edge ", Fragment::Place(site, self.function.edge_label(edge))],
            site => phrase![Fragment::Place(site, self.function.label(site))],
        }
    }

    fn name(&self, bytes: Bytes) -> Fragment {
        let name = self.function.spaces.holder_name(bytes);
        if self.function.spaces.is_value(bytes) { Fragment::Value(name) } else { Fragment::Location(name) }
    }

    /// On either side, and virtual or not.
    fn is_register(&self, bytes: Bytes) -> bool {
        matches!(self.function.spaces[bytes.space].storage, StorageKind::Register | StorageKind::Virtual)
    }

    fn expression(&self, time: Time) -> Option<&Expression> {
        let Effect::Compute(_, expression) = self.divergence.run.effect(self.function, time) else { return None };
        Some(expression)
    }

    fn is_scratch(&self, bytes: Bytes) -> bool {
        self.function.spaces[bytes.space].is_scratch
    }

    /// An instruction's text before the pass and after, which for a moved one are in two rows.
    fn texts(&self, site: Site) -> [Option<&String>; 2] {
        let rows = || {
            [site].into_iter().chain(self.counterparts.get(&site).copied()).filter_map(|site| self.function.inst(site))
        };
        [rows().find_map(|row| row.before.as_ref()), rows().find_map(|row| row.after.as_ref())]
    }

    /// What the pass did to the row that is blamed.
    fn cause(&self, name: &str, site: Site) -> Phrase {
        let pass = Fragment::code(self.function.pass.as_deref().unwrap_or_default());
        if name == "not-restored" {
            return phrase![pass, " does not restore ", self.name(self.divergence.after.bytes), " on this path."];
        }
        let place = Fragment::Place(site, self.function.label(site));
        let Some(row) = self.function.inst(site).filter(|row| row.before != row.after) else {
            return phrase![pass, " left ", place, " as it was, and changed the code around it."];
        };
        let [before, after] = self.texts(site);
        let deed = match (before.map(Fragment::code), after.map(Fragment::code), row.is_moved) {
            (Some(before), Some(after), false) => phrase![" turned ", before, " into ", after],
            (Some(before), Some(after), true) if before != after => {
                phrase![" moved ", before, ", and turned it into ", after]
            }
            (Some(text), _, true) | (_, Some(text), true) => phrase![" moved ", text],
            (Some(before), None, false) => phrase![" deleted ", before],
            (None, after, _) => phrase![" added ", after.map(Phrase::from).unwrap_or_default()],
        };
        phrase![pass, deed, "."]
    }
}
