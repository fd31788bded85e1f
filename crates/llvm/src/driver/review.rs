//! Takes a function through all of its passes, and keeps only the verdicts. Each distinct dump is parsed once.

use super::allocation::UNCHECKED_SAVES;
use super::pass::{needs_proof, verdict_on_malformed_output};
use super::{Job, width_note};
use crate::mir::{self, MachineFunction, Register};
use crate::pipeline::{self, Attribution, Change, Damage, Dump, Extent, Freedom, Transition};
use crate::table::{Flag, Role};
use crate::target::Subtarget;
use crate::validate::Text;
use crate::verify;
use itertools::Itertools;
use regscope_core::Verdict;
use regscope_core::ir::Function;
use regscope_core::text::Span;
use std::cell::OnceCell;
use std::rc::Rc;

const UNCHECKED_BETWEEN_ROUNDS: &str = "the code that is added between two rounds of allocation, such as `vsetvli`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    /// It is not among the passes that regscope sets out to validate, and was not proved.
    NotValidated,
    Judged(Verdict),
}

/// The two listings around one run of a pass.
#[derive(Clone, Debug)]
pub struct PassPair {
    pub attribution: Attribution,
    pub is_allocation: bool,
    pub listings: [Span; 2],
}

#[derive(Clone, Debug)]
pub struct PassResult {
    pub pair: PassPair,
    pub outcome: Outcome,
    pub assumes_alias_analysis: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    /// In the order in which they ran.
    pub passes: Vec<PassResult>,
    /// The pass whose verdict is the function's. With none, [`Job::run`] has the verdict: the log is cut off, say.
    pub focus: Option<usize>,
    /// The rest is as in a [`Function`].
    pub target: Option<String>,
    pub scope: String,
    pub unchecked: Vec<String>,
    pub notes: Vec<String>,
}

impl Outcome {
    /// How much it needs a look.
    pub fn urgency(self) -> u8 {
        match self {
            Self::Unchanged => 0,
            Self::Judged(Verdict::Valid) => 1,
            Self::NotValidated => 2,
            Self::Judged(verdict) if verdict.is_failure() => 4,
            Self::Judged(_) => 3,
        }
    }
}

impl PassPair {
    fn of(transition: &Transition) -> Self {
        Self {
            attribution: transition.attribution.clone(),
            is_allocation: transition.is_allocation,
            listings: [transition.before.span.clone(), transition.after.span.clone()],
        }
    }
}

impl PassResult {
    fn is_wrong(&self) -> bool {
        matches!(self.outcome, Outcome::Judged(verdict) if verdict.is_failure())
    }
}

impl Review {
    /// Whether nothing is left to say of the function, so that no pair need be lowered with its text.
    pub fn is_valid(&self) -> bool {
        self.focus.is_some_and(|focus| {
            matches!(self.passes[focus].outcome, Outcome::Unchanged | Outcome::Judged(Verdict::Valid))
        })
    }

    fn choose_focus(&self) -> Option<usize> {
        let passes = || self.passes.iter();
        let is = |outcome| move |pass: &PassResult| pass.outcome == outcome;
        passes()
            .position(PassResult::is_wrong)
            .or_else(|| passes().position(is(Outcome::Judged(Verdict::Inconclusive))))
            .or_else(|| passes().rposition(|pass| pass.pair.is_allocation))
            .or_else(|| passes().rposition(is(Outcome::Judged(Verdict::Valid))))
            .or_else(|| passes().rposition(is(Outcome::NotValidated)))
            .or_else(|| self.passes.len().checked_sub(1))
    }

    /// Puts what is to be said of all the passes on the function of the one in focus.
    pub fn describe(&self, function: &mut Function) {
        function.scope = Some(self.scope.clone());
        if self.is_valid() {
            (function.notes, function.unchecked) = Default::default();
        }
        add_new(&mut function.notes, &self.notes);
        add_new(&mut function.unchecked, &self.unchecked);
    }
}

fn add_new(remarks: &mut Vec<String>, others: &[String]) {
    for remark in others {
        if !remarks.contains(remark) {
            remarks.push(remark.clone());
        }
    }
}

/// A dump, and any after it that have the same text.
struct Stage<'a> {
    dump: Dump<'a>,
    subtarget: Subtarget,
    listing: OnceCell<Option<MachineFunction<'a>>>,
    is_malformed: OnceCell<bool>,
}

impl<'a> Stage<'a> {
    fn new(subtarget: Subtarget, dump: Dump<'a>) -> Rc<Self> {
        Rc::new(Self { dump, subtarget, listing: OnceCell::new(), is_malformed: OnceCell::new() })
    }

    /// A function that GlobalISel gives up on is emptied, and has none.
    fn listing(&self) -> Option<&MachineFunction<'a>> {
        self.listing.get_or_init(|| mir::parse(self.dump.span, Some(self.subtarget.table)).ok()).as_ref()
    }

    fn is_malformed(&self) -> bool {
        let has_faults = |listing| !verify::verify(self.subtarget, listing).is_empty();
        *self.is_malformed.get_or_init(|| self.listing().is_some_and(has_faults))
    }
}

impl<'a> Job<'a> {
    /// Those of [`Review::passes`], without the work of judging them.
    pub fn pairs(&self) -> Vec<PassPair> {
        self.transitions().iter().map(PassPair::of).collect()
    }

    /// Whether a pass that regscope sets out to validate changes the code.
    pub fn has_work(&self) -> bool {
        let is_work = |it: &Transition| {
            it.attribution.in_table().is_some() && Change::between(it.before, it.after) == Change::Code
        };
        self.transitions().iter().any(is_work)
    }

    /// `None` where no pass can be judged: there is one listing, say, or the target is unknown.
    pub fn review(mut self) -> Option<Review> {
        self.text = Text::Omitted;
        let subtarget = self.subtarget()?;
        let (is_cut, transitions) = (self.is_cut(), self.transitions());
        let last = Stage::new(subtarget, transitions.last()?.after);
        let first = Stage::new(subtarget, transitions[0].before);
        if !self.is_for(subtarget, [&first, &last].into_iter().filter_map(|stage| stage.listing())) {
            return None;
        }
        let mut review = Review { scope: scope(&transitions), ..Review::default() };
        let is_explained = self.walk(&mut review, &transitions, [first, last]);
        let has_allocation = transitions.iter().any(|it| it.is_allocation && !it.after.ends_an_early_round());
        let stops_in_allocator =
            !has_allocation && self.pipeline.iter().any(|dump| dump.is_from_allocation() && !dump.is_allocated());
        // A bare list of passes that changed nothing asks about form alone.
        let is_idle =
            |pass: &PassResult| pass.outcome == Outcome::Unchanged && pass.pair.attribution.extent == Extent::Uncertain;
        let is_unsettled = is_cut || stops_in_allocator || (review.passes.iter().all(is_idle) && !self.is_one_pair());
        if is_explained && (review.passes.iter().any(PassResult::is_wrong) || !is_unsettled) {
            review.focus = review.choose_focus();
        }
        review.unchecked.extend(self.unseen_ends());
        let is_hidden = |(early, next): (&Transition, &Transition)| {
            early.is_allocation && next.is_allocation && Change::between(early.after, next.before) == Change::Code
        };
        if transitions.iter().tuple_windows().any(is_hidden) {
            review.unchecked.push(UNCHECKED_BETWEEN_ROUNDS.into());
        }
        if self.context.is_width_unknown {
            review.notes.push(width_note(subtarget));
        } else {
            review.target = self.target.map(Into::into);
        }
        review.notes.extend(self.notes_on(subtarget));
        Some(review)
    }

    /// What a reader would take a log of every pass to cover, and this one does not.
    fn unseen_ends(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        if self.is_one_pair() || self.context.is_resumed || !pipeline::shows_every_pass(&self.pipeline) {
            return gaps;
        }
        let first = self.pipeline[0];
        if let Some(pass) = first.pass().filter(|_| first.is_output()) {
            gaps.push(format!("{}, where it comes first: the log does not show its input", pass.name));
        }
        if !self.pipeline.iter().any(Dump::is_allocated) {
            gaps.push("the allocator and the passes after it: the log ends before them".into());
        }
        gaps
    }

    /// Gives whether some pass answers for the first malformed dump, if there is one.
    fn walk(&self, review: &mut Review, transitions: &[Transition<'a>], ends: [Rc<Stage<'a>>; 2]) -> bool {
        let mut pending = transitions.iter().peekable();
        let (mut previous, mut input) = (None::<Rc<Stage>>, None);
        let (mut is_wrong, mut is_explained, mut needs_saves) = (false, true, false);
        for &dump in &self.pipeline {
            let ending = pending.next_if(|transition| transition.after.is(&dump));
            // A proof looks up lines in the very text of its second listing.
            let is_proved = ending.is_some_and(|it| it.is_allocation || needs_proof(&it.attribution, Change::None));
            let stage = match previous.take() {
                Some(previous) if !is_proved && previous.dump.code() == dump.code() => previous,
                _ => match ends.iter().find(|end| end.dump.is(&dump)) {
                    Some(end) => end.clone(),
                    None => Stage::new(ends[0].subtarget, dump),
                },
            };
            if let Some((transition, input)) = ending.zip(input.take_if(|_| ending.is_some())) {
                let input: Rc<Stage> = input;
                let result = self.judge(review, transition, &input, &stage, is_wrong || !is_explained);
                is_wrong |= result.is_wrong();
                needs_saves |= transition.is_allocation && stage.listing().is_none_or(may_need_saves);
                review.passes.push(result);
            }
            if pending.peek().is_some_and(|transition| transition.before.is(&dump)) {
                input = Some(stage.clone());
            } else if !is_wrong && self.context.damage.is_none() && stage.is_malformed() {
                is_explained = false;
            }
            previous = Some(stage);
        }
        settle_saves(review, needs_saves);
        is_explained
    }

    fn judge(
        &self,
        review: &mut Review,
        transition: &Transition,
        before: &Stage,
        after: &Stage,
        follows_a_fault: bool,
    ) -> PassResult {
        let Transition { attribution, is_allocation, .. } = transition;
        let is_in_table = *is_allocation || attribution.in_table().is_some();
        let unproved = if is_in_table { Outcome::Judged(Verdict::Inconclusive) } else { Outcome::NotValidated };
        let change = Change::between(before.dump, after.dump);
        let mut assumes_alias_analysis = false;
        let mut outcome = if before.is_malformed() && !follows_a_fault {
            Outcome::Judged(Verdict::Malformed)
        } else if before.is_malformed() {
            if change == Change::Code { unproved } else { Outcome::Unchanged }
        } else if after.is_malformed() {
            Outcome::Judged(if *is_allocation { Verdict::Invalid } else { verdict_on_malformed_output(attribution) })
        } else if !is_allocation && !needs_proof(attribution, change) {
            Outcome::Unchanged
        } else {
            match self.verdict_on(transition, before, after) {
                Some((Verdict::Valid, function, assumes)) => {
                    add_new(&mut review.notes, &function.notes);
                    add_new(&mut review.unchecked, &function.unchecked);
                    assumes_alias_analysis = assumes;
                    Outcome::Judged(Verdict::Valid)
                }
                Some((verdict, ..)) if verdict.is_failure() => Outcome::Judged(verdict),
                _ => unproved,
            }
        };
        if matches!(self.context.damage, Some(Damage::Mixed { .. }))
            && matches!(outcome, Outcome::Judged(verdict) if verdict.is_failure())
        {
            outcome = Outcome::Judged(Verdict::Inconclusive);
        }
        PassResult { pair: PassPair::of(transition), outcome, assumes_alias_analysis }
    }

    /// Of two well-formed listings. Also gives whether it assumes alias analysis.
    fn verdict_on(&self, transition: &Transition, before: &Stage, after: &Stage) -> Option<(Verdict, Function, bool)> {
        let info = self.info(before.listing()?, after.listing()?);
        if transition.is_allocation {
            let function = self.check_allocation(after.subtarget, transition, info, Vec::new(), true).ok()?;
            return Some((regscope_core::verdict(&function), function, false));
        }
        let proof = self.prove_pass(after.subtarget, transition, info).ok()?;
        Some((proof.verdict, proof.function, proof.assumes_alias_analysis))
    }
}

fn may_need_saves(listing: &MachineFunction) -> bool {
    let is_saved = |register: &Register| register.physical().is_some_and(|it| it.role == Role::CalleeSaved);
    listing.instructions().any(|instruction| {
        (instruction.is(Flag::Call) && !instruction.is(Flag::Return)) || instruction.registers().any(is_saved)
    })
}

/// The allocator's proof leaves the callee-saved registers to the frame's. `-print-changed` omits that pass where there
/// is nothing to save.
fn settle_saves(review: &mut Review, needs_saves: bool) {
    let lays_out = |pass: &&PassResult| {
        pass.pair.attribution.in_table().is_some_and(|pass| pass.freedoms.contains(&Freedom::LaysOutFrame))
    };
    let is_complete = review.passes.iter().any(|pass| pass.pair.attribution.extent == Extent::Allocation);
    let frame = review.passes.iter().find(lays_out).map(|pass| pass.outcome);
    if frame.is_some() || (is_complete && !needs_saves) {
        review.unchecked.retain(|gap| gap != UNCHECKED_SAVES);
    }
    if frame.is_some_and(|outcome| outcome == Outcome::Judged(Verdict::Inconclusive)) {
        review.unchecked.push("callee-saved registers, where prologepilog is not proved".into());
    }
}

fn scope(transitions: &[Transition]) -> String {
    let (first, last) = (&transitions[0], &transitions[transitions.len() - 1]);
    let is_unbroken = |(earlier, later): (&Transition, &Transition)| earlier.after.code() == later.before.code();
    if transitions.len() == 1 {
        first.scope()
    } else if transitions.iter().tuple_windows().all(is_unbroken) {
        format!(
            "compared each dump with the next, from the one {} to the one {}; no earlier or later pass is validated",
            first.before.stage(),
            last.after.stage()
        )
    } else {
        let names = transitions.iter().map(|transition| &transition.attribution.pass).unique().join(", ");
        format!("compared the dumps around {names}; no other pass is validated")
    }
}
