//! What one step of the solver does, and the rule behind it.

use crate::Names;
use itertools::Itertools;
use regscope_core::ir::{EdgeId, Effect, Equation, Function, ProgPoint, Side, Site};
use regscope_core::solve::{Action, Cause, ConflictId, Observer, Solution, Step, Tag, Trace, WorkingSet};
use regscope_core::{Fragment, Phrase, phrase};
use rustc_hash::FxHashSet;

#[derive(Debug)]
pub struct StepAccount {
    /// The name of the rule, in a few words.
    pub title: &'static str,
    pub sentence: Phrase,
    pub added: Vec<Equation>,
    pub removed: Vec<Equation>,
    /// The equations, whole or in part, that the step finds unsatisfiable.
    pub broken: Vec<Equation>,
}

#[derive(Clone, Copy)]
enum Event {
    Needed(Equation),
    Rewritten(Equation, Equation),
    Settled(Equation),
    Broken(ConflictId),
}

/// Records one step of a block's replay.
struct Recorder<'a> {
    function: &'a Function,
    action: Action,
    /// The boundary that the step leads to.
    boundary: usize,
    events: Vec<(ProgPoint, Event)>,
    below: Vec<Equation>,
    above: Vec<Equation>,
}

impl Recorder<'_> {
    fn record(&mut self, at: ProgPoint, event: Event) {
        if Action::of(self.function, at.site) == self.action {
            self.events.push((at, event));
        }
    }
}

impl Observer for Recorder<'_> {
    fn needed(&mut self, at: ProgPoint, equation: Equation) -> Tag {
        self.record(at, Event::Needed(equation));
        0
    }

    fn rewritten(&mut self, tag: Tag, at: ProgPoint, from: Equation, to: Equation) -> Tag {
        self.record(at, Event::Rewritten(from, to));
        tag
    }

    fn settled(&mut self, _tag: Tag, at: ProgPoint, equation: Equation) {
        self.record(at, Event::Settled(equation));
    }

    fn broken(&mut self, _tag: Tag, at: ProgPoint, id: ConflictId) {
        self.record(at, Event::Broken(id));
    }

    fn reached(&mut self, boundary: usize, set: &WorkingSet) {
        let equations = set.iter().map(|tagged| tagged.equation);
        if boundary == self.boundary {
            self.above.extend(equations);
        } else if boundary == self.boundary + 1 {
            self.below.extend(equations);
        }
    }
}

pub fn account(function: &Function, solution: &mut Solution, trace: &Trace, step: Step) -> StepAccount {
    let boundary =
        if let Action::Inst(inst) = step.action { inst as usize } else { function.block(step.block).insts.len() };
    let mut recorder =
        Recorder { function, action: step.action, boundary, events: Vec::new(), below: Vec::new(), above: Vec::new() };
    if step.action == Action::Entry {
        recorder.below.extend(solution.start(step.block));
        solution.replay_entry(function, &mut recorder, |_, _| 0);
    } else {
        solution.replay(function, step.block, |block| trace.known(block, step.visit), &mut recorder);
    }
    let Recorder { events, mut below, above, .. } = recorder;
    // What a block's end gains is measured against its previous visit.
    if let (Action::Join, Some(previous)) = (step.action, trace.previous_visit(step.block, step.visit)) {
        below = solution.sets(function, step.block, |block| trace.known(block, previous), boundary..=boundary).concat();
    }
    let difference = |these: &[Equation], those: &[Equation]| {
        let those: FxHashSet<_> = those.iter().collect();
        these.iter().filter(|equation| !those.contains(equation)).copied().collect_vec()
    };
    let explainer =
        StepExplainer { names: Names { function, terms: solution.terms() }, solution, step, events: &events };
    let (title, sentence) = explainer.narrate();
    let broken = explainer.conflicts().map(|(_, id)| solution.conflicts().get(id).equation).collect_vec();
    // An instruction may break an equation with its result, and need it again for its argument.
    let unbroken = difference(&below, &broken);
    let removed = difference(&below, &difference(&above, &broken));
    StepAccount { title, sentence, added: difference(&above, &unbroken), removed, broken }
}

struct StepExplainer<'a> {
    names: Names<'a>,
    solution: &'a Solution,
    step: Step,
    events: &'a [(ProgPoint, Event)],
}

impl StepExplainer<'_> {
    fn conflicts(&self) -> impl Iterator<Item = (ProgPoint, ConflictId)> {
        self.events.iter().filter_map(|&(at, event)| if let Event::Broken(id) = event { Some((at, id)) } else { None })
    }

    fn narrate(&self) -> (&'static str, Phrase) {
        let (function, block) = (self.names.function, self.step.block);
        let mut clauses = self.clauses();
        let lead = match self.step.action {
            Action::Entry => {
                if clauses.is_empty() {
                    clauses.push(("", phrase!["no equation is left to settle"]));
                }
                clauses[0].0 = "The entry check";
                phrase!["No set grows any more, and at the entry "]
            }
            Action::Join => {
                let exits = &function.block(block).exits;
                clauses.insert(
                    0,
                    if exits.is_empty() {
                        ("Nothing follows", phrase!["control goes no further, so nothing is needed"])
                    } else {
                        ("Successors are united", self.union(exits.iter().copied()))
                    },
                );
                phrase!["At the end of ", Fragment::code(&function.block(block).name), ", "]
            }
            Action::Inst(inst) => {
                if clauses.is_empty() {
                    clauses.push(("Nothing changes", phrase!["no equation is touched, so all pass through"]));
                }
                phrase!["Going back over ", self.names.place(Site::Inst(block, inst)), ", "]
            }
        };
        let is_broken = self.step.action != Action::Entry && self.conflicts().next().is_some();
        let title = if is_broken { "An equation breaks" } else { clauses[0].0 };
        let mut sentence = lead;
        for (index, (_, clause)) in clauses.into_iter().enumerate() {
            sentence.push(phrase![if index > 0 { "; " } else { "" }, clause]);
        }
        (title, phrase![sentence, "."])
    }

    fn union(&self, edges: impl Iterator<Item = EdgeId>) -> Phrase {
        let function = self.names.function;
        let targets = edges.map(|edge| function.edge(edge).to).unique();
        let names = Phrase::list(targets.map(|block| Fragment::code(&function.block(block).name)));
        phrase!["whatever is needed at the start of ", names, " is needed too"]
    }

    /// A title and a clause for each kind of thing that happened, in the order in which the solver met them.
    fn clauses(&self) -> Vec<(&'static str, Phrase)> {
        let (names, function) = (self.names, self.names.function);
        let kind = |&&(at, event): &&(ProgPoint, Event)| {
            (std::mem::discriminant(&event), function.effect(at).map(std::mem::discriminant))
        };
        let mut clauses = Vec::new();
        for (_, group) in &self.events.iter().chunk_by(kind) {
            let group = group.copied().collect_vec();
            let (at, first) = group[0];
            let items = group.iter().filter_map(|&(_, event)| match event {
                Event::Needed(equation) | Event::Settled(equation) => Some(phrase![names.equation(equation)]),
                Event::Rewritten(from, to) => Some(phrase![names.equation(from), " into ", names.equation(to)]),
                Event::Broken(_) => None,
            });
            let list = Phrase::list(items.unique_by(ToString::to_string));
            clauses.push(match (first, function.effect(at)) {
                (Event::Broken(id), _) => ("An equation breaks", self.diagnostic(at, id)),
                (Event::Needed(_), _) => ("An argument is read", phrase!["the read adds ", list]),
                (Event::Settled(_), Some(Effect::Undefine(_))) => {
                    ("A value is undefined", phrase!["any content satisfies ", list])
                }
                (Event::Settled(_), _) if at.site == Site::Entry => ("", phrase!["the parameters settle ", list]),
                (Event::Settled(_), Some(Effect::Compute(..))) => {
                    ("Both sides agree", phrase!["the computation settles ", list])
                }
                (Event::Settled(_), _) => ("A result is defined", phrase!["the write settles ", list]),
                (Event::Rewritten(..), Some(Effect::Copy(Side::After, _))) => {
                    ("A location is copied", phrase!["the move turns ", list])
                }
                (Event::Rewritten(..), Some(Effect::Copy(Side::Before, _))) => {
                    ("A value is renamed", phrase!["the copy turns ", list])
                }
                (Event::Rewritten(..), Some(Effect::Compute(..))) => {
                    ("A term is substituted", phrase!["the computation turns ", list])
                }
                (Event::Rewritten(..), _) => ("A location is lost", phrase!["that turns ", list]),
            });
        }
        if let Action::Inst(inst) = self.step.action {
            let effects = function.effects(Site::Inst(self.step.block, inst));
            let edges = effects.iter().filter_map(Effect::edge).collect_vec();
            if !edges.is_empty() {
                clauses
                    .push(("Control may leave", phrase!["control may leave here, so ", self.union(edges.into_iter())]));
            }
        }
        clauses
    }

    fn diagnostic(&self, at: ProgPoint, id: ConflictId) -> Phrase {
        let (names, broken) = (self.names, self.solution.conflicts().get(id));
        let (equation, location) = (names.equation(broken.equation), names.primed_location(broken.equation));
        if broken.at != at && matches!(names.function.effect(broken.at), Some(Effect::Remat(_))) {
            return phrase!["the value is no copy of the one that ", names.place(broken.at.site), " recreates"];
        }
        if broken.at != at {
            return phrase!["the value is defined, so the junk left by ", names.place(broken.at.site), " is a fault"];
        }
        let reason = match broken.cause {
            Cause::Overwritten { by } if names.function.spaces.is_precoloured(by) => {
                phrase![location, " is given a new value"]
            }
            Cause::Overwritten { by } => phrase![names.bytes(by), " is written to ", location],
            Cause::Destroyed => phrase![location, " is destroyed"],
            Cause::Misplaced { written } if written.contains(broken.equation) => {
                phrase![location, " is given two values at once"]
            }
            Cause::Misplaced { written } => {
                phrase![names.value(written), " is put in ", names.primed_location(written)]
            }
            Cause::Miscomputed { sides } => phrase![names.value(sides), " is not ", names.primed_location(sides)],
            Cause::Undefined => phrase!["no parameter settles it"],
            Cause::TooDeep => phrase!["its terms are nested too deeply to follow"],
        };
        phrase![equation, " cannot hold, because ", reason]
    }
}
