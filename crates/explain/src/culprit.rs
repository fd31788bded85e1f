//! The instruction that is most likely the mistake. An equation may break far from it, so the evidence is one small
//! change that makes the whole function valid.

use crate::repair::{Change, Guess, Guesser, Mentions};
use crate::trial::Trial;
use itertools::Itertools;
use regscope_core::ir::{Assignment, BlockId, Bytes, Effect, Function, Side, Site};
use regscope_core::{Cfg, Culprit, Finding, Flow, Fragment, Phrase, phrase};

/// Each trial solves the function again, so a large one gets fewer.
const MAX_ROWS_SOLVED: usize = 300_000;
const MAX_OTHER_MOVES: usize = 24;
const MAX_TRIALS: usize = 400;
/// One mistake seldom gives more findings than this.
const MAX_FINDINGS_SEARCHED: usize = 12;

/// The kinds of mistake, in the order in which they are believed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// A move of a place to itself, which allocators delete.
    IdleMove,
    NeedlessMove,
    WrongInput,
    /// A move that takes from a register where a slot has the value, or the other way round, or that goes astray.
    WrongMove,
    /// The program has a copy there, or it is where allocators put such a move.
    MissingMove,
    WrongResult,
    UnusualGap,
    Remote,
}

struct Suspect {
    kind: Kind,
    culprit: Culprit,
    change: Change,
    /// The change, as advice.
    advice: Phrase,
}

/// Gives each fault of value flow its culprit. Their order stays, as a link names a finding by its number.
pub(crate) fn blame(function: &Function, cfg: &Cfg, findings: &mut [Finding]) {
    let flows = findings.iter().take_while(|finding| finding.flow.is_some() && finding.rule.verdict.is_failure());
    let count = flows.count();
    // A pass's story has found the change that the pass made.
    if count == 0 || function.pass.is_some() {
        return;
    }
    let (faults, others) = findings.split_at_mut(count);
    let breaks_rule =
        |site: Site| others.iter().any(|other| other.rule.verdict.is_failure() && other.site == Some(site));
    let flows = faults.iter().filter_map(|finding| finding.flow.as_deref()).take(MAX_FINDINGS_SEARCHED);
    let suspects = flows.flat_map(|flow| suspects(function, cfg, flow));
    let suspects = suspects.sorted_by_key(|it| (!breaks_rule(it.culprit.site), it.kind)).unique_by(|it| it.change);
    let mut trial = None;
    let mut mends = |change| trial.get_or_insert_with(|| Trial::new(function)).mends(change);
    // A gap could be filled so as to make up for such a mistake, and is then no evidence.
    let is_evident = faults[0].flow.as_ref().is_some_and(|flow| flow.evident_mistake.is_some());
    let suspects = suspects.filter(|suspect| !is_evident || suspect.kind == Kind::WrongInput);
    let found = suspects.take(trials(function)).find(|suspect| mends(suspect.change));
    if let Some(suspect) = found {
        for (index, fault) in faults.iter_mut().enumerate() {
            fault.has_same_cause = index > 0;
            fault.flow.iter_mut().for_each(|flow| flow.culprit = Some(suspect.culprit.clone()));
        }
        return;
    }
    for flow in faults.iter_mut().filter_map(|fault| fault.flow.as_mut()) {
        let told = || flow.story.iter().map(|step| step.site).find(|&site| breaks_rule(site));
        // A value that is never lost is not harmed by its definition: it is taken from the wrong place.
        let taking = flow.takings.iter().find(|taking| !taking.holders.is_empty() || flow.harm == Site::Entry);
        let taking = taking.filter(|_| flow.lost.is_none()).map(|taking| (taking.site, Some(taking.from)));
        let found = flow.evident_mistake.or_else(told).map(|site| (site, None)).or(taking);
        flow.culprit = found.map(|(site, location)| Culprit { site, location, reason: None });
    }
}

/// The single changes that mend the function, for a repair to be written from.
pub fn mending_changes(function: &Function, cfg: &Cfg, flows: &[&Flow]) -> Vec<Guess> {
    let mut trial = Trial::new(function);
    let suspects = flows
        .iter()
        .take(MAX_FINDINGS_SEARCHED)
        .flat_map(|flow| suspects(function, cfg, flow))
        .sorted_by_key(|suspect| suspect.kind);
    let suspects = suspects.unique_by(|suspect| suspect.change).take(trials(function));
    let mending = suspects.filter(|suspect| trial.mends(suspect.change));
    mending.map(|suspect| Guess { text: suspect.advice, changes: vec![suspect.change] }).collect()
}

fn trials(function: &Function) -> usize {
    (MAX_ROWS_SOLVED / (1 + function.insts().count())).min(MAX_TRIALS)
}

fn suspects(function: &Function, cfg: &Cfg, flow: &Flow) -> Vec<Suspect> {
    let search = Search { function, flow, guesser: Guesser { function, cfg, flow } };
    [search.needless_moves(), search.wrong_inputs(), search.wrong_results(), search.gaps()]
        .into_iter()
        .flatten()
        .collect()
}

struct Search<'a> {
    function: &'a Function,
    flow: &'a Flow,
    guesser: Guesser<'a>,
}

impl Search<'_> {
    /// Also a constant that is made again. A move may share its row with a copy of the program's.
    fn is_move(&self, site: Site) -> bool {
        let Some(inst) = self.function.inst(site).filter(|_| matches!(site, Site::Inst(..))) else { return false };
        let is_paired = |effect: &Effect| matches!(effect, Effect::Read(_) | Effect::Write(_) | Effect::Leave(_));
        let moves = |effect: &Effect| effect.operands().iter().any(|&run| !self.function.spaces.is_value(run));
        !inst.is_call && inst.effects.iter().any(moves) && !inst.effects.iter().any(is_paired)
    }

    /// Only a move may have a slot in place of a register, or the other way round.
    fn may_stand_for(&self, site: Site, old: Bytes, new: Bytes) -> bool {
        let spaces = &self.function.spaces;
        !old.overlaps(new) && (spaces.is_register(old) == spaces.is_register(new) || self.is_move(site))
    }

    fn needless_moves(&self) -> Vec<Suspect> {
        let sites = [self.flow.harm].into_iter().chain(self.flow.effects.iter().map(|at| at.site));
        let suspect = |site| {
            let place = self.guesser.place(site);
            let reason = phrase![place.clone(), " overwrites what is still needed, and is not needed itself"];
            Suspect {
                kind: Kind::NeedlessMove,
                culprit: Culprit { site, location: self.flow.lost, reason: Some(reason) },
                change: Change::Delete(site),
                advice: phrase!["Delete ", place, "."],
            }
        };
        // The run may miss a move that spoils the same places on another trip.
        let is_involved = |run: Bytes| self.flow.copies.iter().any(|&(_, place)| place.overlaps(run));
        let others = self.moves().filter(|(_, copy)| is_involved(copy.to)).map(|(site, _)| site);
        let others = others.take(MAX_OTHER_MOVES).map(|site| Suspect { kind: Kind::Remote, ..suspect(site) });
        sites.unique().filter(|&site| self.is_move(site)).map(suspect).chain(others).collect()
    }

    fn moves(&self) -> impl Iterator<Item = (Site, Assignment)> {
        self.function.insts().filter(|&(site, _)| self.is_move(site)).filter_map(|(site, inst)| {
            let mut effects = inst.effects.iter();
            effects.find_map(|it| {
                if let Effect::Copy(Side::After, copies) = it { Some((site, *copies.first()?)) } else { None }
            })
        })
    }

    fn relocation(&self, site: Site, old: Bytes, new: Bytes, mentions: Mentions) -> Suspect {
        let mut results = self.function.effects(site).iter().flat_map(Effect::targets);
        let writes_slot = results.any(|run| !self.function.spaces.is_value(run) && !self.guesser.is_register(run));
        let (kind, verb) = match mentions {
            Mentions::Result if self.is_move(site) => (Kind::WrongMove, "write"),
            Mentions::Result => (Kind::WrongResult, "write"),
            Mentions::All => (Kind::WrongResult, "use"),
            _ if self.guesser.is_register(old) == self.guesser.is_register(new) => (Kind::WrongInput, "read"),
            // Few machines move from one slot to another.
            _ if !self.guesser.is_register(new) && writes_slot => (Kind::Remote, "read"),
            _ => (Kind::WrongMove, "read"),
        };
        let (place, [wrong, right]) = (self.guesser.place(site), [old, new].map(|run| self.guesser.name(run)));
        let reason =
            phrase![place.clone(), format!(" {verb}s "), wrong.clone(), format!(", and should {verb} "), right.clone()];
        Suspect {
            kind,
            culprit: Culprit { site, location: Some(old), reason: Some(reason) },
            change: Change::Replace { site, old, new, mentions },
            advice: phrase!["Let ", place, format!(" {verb} "), right, " instead of ", wrong, "."],
        }
    }

    fn wrong_inputs(&self) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for taking in &self.flow.takings {
            let inputs = self.function.effects(taking.site).iter().flat_map(Effect::inputs);
            let count = inputs.filter(|input| input.overlaps(taking.from)).count();
            let each = (0..count).filter(|_| count > 1).map(Mentions::Input);
            let ways = [Mentions::Inputs].into_iter().chain(each).chain([Mentions::All]);
            let holders = taking.holders.iter().filter(|&&holder| self.may_stand_for(taking.site, taking.from, holder));
            let choices = ways.cartesian_product(holders);
            suspects.extend(choices.map(|(way, &holder)| self.relocation(taking.site, taking.from, holder, way)));
        }
        suspects
    }

    fn wrong_results(&self) -> Vec<Suspect> {
        let choices = self.flow.copies.iter().rev().cartesian_product(&self.flow.takings);
        let choices = choices.filter(|&(&(site, old), taking)| self.may_stand_for(site, old, taking.from));
        let suspects = choices.map(|(&(site, old), taking)| self.relocation(site, old, taking.from, Mentions::Result));
        let is_holder = |run: Bytes| self.flow.copies.iter().any(|&(_, place)| place.overlaps(run));
        let idle = self.moves().filter(|(_, copy)| copy.to == copy.from && is_holder(copy.to)).take(MAX_OTHER_MOVES);
        let idle = idle.cartesian_product(&self.flow.takings).map(|((site, copy), taking)| Suspect {
            kind: Kind::IdleMove,
            ..self.relocation(site, copy.to, taking.from, Mentions::Result)
        });
        suspects.chain(idle).collect()
    }

    fn gaps(&self) -> Vec<Suspect> {
        let (function, flow, guesser) = (self.function, self.flow, &self.guesser);
        let before = |site| (guesser.before(site), phrase![" before ", guesser.place(site)]);
        let after = |site| (guesser.after(site), phrase![" after ", guesser.place(site)]);
        let on_edge = |edge| {
            (guesser.end_of(edge), phrase![" before ", Fragment::Place(Site::Edge(edge), function.edge_label(edge))])
        };
        let is_copy_of_program = |at: &&_| matches!(function.effect(**at), Some(Effect::Copy(Side::Before, _)));
        let copies = flow.effects.iter().filter(is_copy_of_program).rev().map(|at| match at.site {
            Site::Edge(edge) => on_edge(edge),
            site => before(site),
        });
        let copies = copies.collect_vec();
        let guilty_edge = flow.diagnosis.as_ref().and_then(|diagnosis| diagnosis.edge);
        let mut suspects = Vec::new();
        for (taking, &(since, holder)) in flow.takings.iter().cartesian_product(flow.copies.iter().rev()) {
            let (to_register, from_register) = (guesser.is_register(taking.from), guesser.is_register(holder));
            // A parameter is spilt, and an argument reloaded, where the program copies it from or to its register.
            let is_argument = function.spaces.is_precoloured(flow.wanted.value);
            let is_at_copy = if to_register { from_register || is_argument } else { since == Site::Entry };
            let mut usual = if is_at_copy { copies.clone() } else { Vec::new() };
            if !to_register {
                usual.reverse();
            }
            usual.extend(guilty_edge.map(on_edge));
            usual.push(if to_register { before(taking.site) } else { after(since) });
            let others =
                copies.iter().cloned().chain([after(since)]).chain(flow.effects.iter().map(|at| before(at.site)));
            let places = usual.into_iter().map(|place| (Kind::MissingMove, place));
            for (kind, (position, when)) in places.chain(others.map(|place| (Kind::UnusualGap, place))) {
                let Some(guess) = guesser.added(position, taking.from, holder, when.clone()) else { continue };
                let what = match (to_register, from_register) {
                    (false, _) => "a spill of ",
                    (_, false) => "a reload of ",
                    _ => "a copy of ",
                };
                let reason =
                    phrase![what, guesser.name(holder), " to ", guesser.name(taking.from), " is missing", when];
                let is_after_result = matches!(since, Site::Inst(..)) && position == guesser.after(since);
                let site = if is_after_result && !to_register { Some(since) } else { self.row_at(position) };
                suspects.extend(site.map(|site| Suspect {
                    kind,
                    culprit: Culprit { site, location: Some(taking.from), reason: Some(reason) },
                    change: guess.changes[0],
                    advice: guess.text,
                }));
            }
        }
        suspects
    }

    /// The row below a gap, or the one above at the end of a block.
    fn row_at(&self, (block, boundary): (BlockId, u32)) -> Option<Site> {
        let last = (self.function.block(block).insts.len() as u32).checked_sub(1)?;
        Some(Site::Inst(block, boundary.min(last)))
    }
}
