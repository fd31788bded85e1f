//! A fault, told forward: from the write that does the harm to the read that suffers.

use super::Names;
use super::lineage::{Hop, stretches};
use crate::model::{EdgeId, EdgeKind, Effect, Equation, Function, Point, Site};
use crate::solve::{Break, BreakId, Cause, Prober, Solution};
use crate::{Beat, Cfg, Finding, Flow, Phrase, Rule, Span, phrase, rule};
use itertools::Itertools;

/// How many of the moves nearest to the read are suspected of overwriting the right value.
const MAX_SUSPECTS: usize = 8;

pub(super) fn finding(function: &Function, cfg: &Cfg, solution: &Solution, id: BreakId, route: Vec<Hop>) -> Finding {
    let teller = Teller { names: Names { function, terms: solution.terms() }, cfg, broken: solution.breaks().get(id) };
    let culprit = teller.culprit(&route);
    let (site, (rule, message)) = match culprit {
        // The entry is no instruction to point at, so the move takes the blame.
        Some((at, needed)) if teller.broken.at.site == Site::Entry => (at.site, teller.overwritten(needed, None)),
        Some((at, needed)) => (teller.broken.at.site, teller.overwritten(needed, Some(at.site))),
        None => (teller.broken.at.site, teller.headline()),
    };
    let mut finding = Finding::new(rule, function.line_of(site), message).at(site);
    if let Some(&Hop::Read(read, wanted)) = route.last() {
        let edges = route.iter().filter_map(|hop| if let Hop::Edge(edge, _) = hop { Some(*edge) } else { None });
        finding.flow = Some(Box::new(Flow {
            broken: id,
            harm: culprit.map_or(site, |(at, _)| at.site),
            read: read.site,
            wanted,
            path: edges.collect(),
            stretches: stretches(function, teller.broken.at.site, &route),
            story: teller.story(&route, culprit.map(|(at, _)| at)),
        }));
    }
    finding
}

struct Teller<'a> {
    names: Names<'a>,
    cfg: &'a Cfg,
    broken: Break,
}

impl Teller<'_> {
    /// The last move on the route whose destination already held what was needed of it.
    fn culprit(&self, route: &[Hop]) -> Option<(Point, Equation)> {
        let Names { function, terms } = self.names;
        let moves = route.iter().rev().filter_map(|hop| match *hop {
            Hop::Carry { at, before, after } if before.value == after.value && terms.is_plain(after) => {
                Some((at, after))
            }
            _ => None,
        });
        let mut prober = Prober::new(function);
        moves.take(MAX_SUSPECTS).find(|&(at, needed)| prober.holds(function, self.cfg, at, &[needed]))
    }

    fn overwritten(&self, needed: Equation, elsewhere: Option<Site>) -> (Rule, Phrase) {
        let (value, location) = (self.names.value(needed), self.names.location(needed));
        let place = elsewhere.map(|site| phrase![" at ", self.names.place(site)]).unwrap_or_default();
        (rule::OVERWRITTEN, phrase![location, " is overwritten", place, " while ", value, " is still needed"])
    }

    fn headline(&self) -> (Rule, Phrase) {
        let (names, needed) = (self.names, self.broken.equation);
        let (value, location) = (names.value(needed), names.location(needed));
        match self.broken.cause {
            Cause::Overwritten { .. } => self.overwritten(needed, None),
            Cause::Destroyed => (rule::DESTROYED, phrase![location, " is destroyed while ", value, " is still needed"]),
            Cause::Misplaced { written } => {
                let verb = if self.broken.at.site == Site::Entry { " arrives in " } else { " is written to " };
                let expected = match written.value == needed.value {
                    true => phrase![", but is expected in ", location],
                    false => phrase![", but ", value, " is expected in ", location],
                };
                (rule::MISPLACED, phrase![names.value(written), verb, names.location(written), expected])
            }
            Cause::Miscomputed { sides } => {
                let (wanted, found) = (names.value(sides), names.location(sides));
                (rule::MISCOMPUTED, phrase![found, " is computed where the original program has ", wanted])
            }
            Cause::Undefined => {
                (rule::UNDEFINED, phrase![value, " is expected in ", location, ", but nothing puts it there"])
            }
            Cause::TooDeep => (rule::LIMIT, phrase!["the computation of ", value, " is nested too deeply to compare"]),
        }
    }

    fn story(&self, route: &[Hop], culprit: Option<Point>) -> Vec<Beat> {
        let mut story = vec![Beat { site: self.broken.at.site, text: self.opening() }];
        for (is_edge, hops) in &route.iter().chunk_by(|hop| matches!(hop, Hop::Edge(..))) {
            if is_edge {
                let edges = hops.filter_map(|hop| if let Hop::Edge(edge, _) = hop { Some(*edge) } else { None });
                story.push(self.travel(&edges.collect_vec()));
                continue;
            }
            story.extend(hops.filter_map(|hop| match *hop {
                Hop::Carry { at, before, after } => self.carry(at, before, after, Some(at) == culprit),
                Hop::Read(at, wanted) => Some(Beat { site: at.site, text: self.ending(at.site, wanted) }),
                Hop::Edge(..) => None,
            }));
        }
        story
    }

    fn subject(&self, site: Site) -> Phrase {
        match site {
            Site::Edge(edge) if self.names.function.edge(edge).kind == EdgeKind::Exception => {
                phrase!["The exception raised at ", self.names.place(site)]
            }
            Site::Edge(_) => phrase!["The edge from ", self.names.place(site)],
            _ => phrase![self.names.place(site)],
        }
    }

    fn opening(&self) -> Phrase {
        let (names, needed, site) = (self.names, self.broken.equation, self.broken.at.site);
        let (subject, value, location) = (self.subject(site), names.value(needed), names.location(needed));
        match self.broken.cause {
            Cause::Overwritten { by } => phrase![subject, " writes ", names.bytes(by), " to ", location, "."],
            Cause::Destroyed => phrase![subject, " destroys ", location, "."],
            Cause::Misplaced { written } => {
                let (value, place) = (names.value(written), names.location(written));
                let deed = match site {
                    Site::Entry => phrase![value, " arrives in ", place, " at ", subject],
                    _ => phrase![subject, " writes ", value, " to ", place],
                };
                phrase![deed, "; nothing brings it to ", location, " in time."]
            }
            Cause::Miscomputed { sides } => {
                let (wanted, found) = (names.value(sides), names.location(sides));
                phrase![
                    "At ",
                    names.place(site),
                    " the programs part: ",
                    wanted,
                    " before allocation, ",
                    found,
                    " after."
                ]
            }
            Cause::Undefined => phrase!["At ", subject, ", ", location, " does not hold ", value, "."],
            Cause::TooDeep => phrase!["At ", names.place(site), " the equation is given up."],
        }
    }

    fn carry(&self, at: Point, before: Equation, after: Equation, is_culprit: bool) -> Option<Beat> {
        let names = self.names;
        let deed = match names.function.effect(at)? {
            Effect::Move(_) if names.terms.is_plain(after) => {
                let (from, to) = (names.location(before), names.location(after));
                let held = if is_culprit { phrase![", which held ", names.value(after)] } else { Phrase::default() };
                phrase![" copies ", from, if is_culprit { " over " } else { " to " }, to, held]
            }
            Effect::Rename(_) if names.terms.is_plain(after) => {
                phrase![" gives ", names.value(before), " the name ", names.value(after)]
            }
            Effect::Compute(target, _)
                if names.terms.get(after.location).is_none() && target.overlaps(after.location) =>
            {
                let held = if is_culprit { phrase![", which held ", names.value(after)] } else { Phrase::default() };
                phrase![" puts ", names.location(before), " in ", names.location(after), held]
            }
            _ => return None,
        };
        Some(Beat { site: at.site, text: phrase![self.subject(at.site), deed, "."] })
    }

    fn travel(&self, edges: &[EdgeId]) -> Beat {
        const SHOWN: usize = 6;
        let function = self.names.function;
        let site = Site::Edge(edges[0]);
        let name = |block| function.block(block).name.as_str();
        let mut blocks = vec![name(function.edge(edges[0]).from)];
        blocks.extend(edges.iter().map(|&edge| name(function.edge(edge).to)));
        if blocks.len() > SHOWN {
            blocks.splice(SHOWN / 2..blocks.len() - SHOWN / 2, ["…"]);
        }
        let is_exception = |&edge: &EdgeId| function.edge(edge).kind == EdgeKind::Exception;
        let is_back = |&edge: &EdgeId| self.cfg.is_back_edge(function, edge);
        let (lead, tail) = match (edges.len(), edges.iter().any(is_exception), edges.iter().any(is_back)) {
            (1, true, _) => ("Control takes the exception edge ", "."),
            (1, _, true) => ("Control takes the back edge ", "."),
            (_, true, _) => ("Control goes ", ", by way of an exception."),
            (_, _, true) => ("Control goes ", ", round a loop."),
            _ => ("Control goes ", "."),
        };
        Beat { site, text: phrase![lead, Span::Place(site, blocks.join(" → ")), tail] }
    }

    fn ending(&self, site: Site, wanted: Equation) -> Phrase {
        let names = self.names;
        let found = match self.broken.cause {
            Cause::Overwritten { by } => phrase![", and finds ", names.bytes(by)],
            Cause::Destroyed => phrase![", and finds junk"],
            Cause::Miscomputed { sides } => phrase![", and finds ", names.location(sides)],
            Cause::Misplaced { .. } | Cause::Undefined => phrase![", and finds something else"],
            Cause::TooDeep => Phrase::default(),
        };
        phrase![self.subject(site), " reads ", names.location(wanted), " expecting ", names.value(wanted), found, "."]
    }
}
