//! Proves one pass other than the allocator, or shows where it loses a value.
//!
//! A proof stands for any pass. A failure is the pass's fault only if nothing else can explain it.

use crate::mir::Instruction;
use crate::passes::{self, Attempt, Lowered, Pair, Pairing, Prepared};
use crate::pipeline::{Freedom, Pass};
use crate::place::UpperBytes;
use crate::target::{FunctionInfo, Subtarget};
use crate::validate::{self, Text};
use regscope_core::ir::{Function, Stage};
use regscope_core::solve::Solution;
use regscope_core::text::{InputError, Span};
use regscope_core::{Finding, Verdict, rule};

/// What a pass that is not in the table is taken to do.
const UNKNOWN_FREEDOMS: &[Freedom] = &[Freedom::Moves, Freedom::Merges, Freedom::Commutes];
const UNKNOWN_RESTRUCTURING: &[Freedom] = &[Freedom::Moves, Freedom::Merges, Freedom::Commutes, Freedom::Restructures];
/// How many times fingerprints go through a function whose first proof has failed.
const THOROUGH_ROUNDS: usize = 8;

pub(super) const DEAD_PARTS: &str = "the equations fail, but they take every bit that it carries along to be needed";
const ALIAS_NOTE: &str = "the pass reorders memory accesses that only LLVM's alias analysis shows to be apart; the proof assumes that it is right";
const UNCHECKED: &str =
    "traps: a moved instruction may fault or raise a floating-point exception where it did not before";
const UNCHECKED_IN_FRAMES: &str = "unwind information: the dump's CFI directives are not held against the frame";

/// Two well-formed listings of one function.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    pub subtarget: Subtarget,
    pub info: FunctionInfo<'a>,
    /// The text of the listing after.
    pub span: &'a Span,
    /// `None` for a pass that is not in the table, or is not known. It is never `invalid`.
    pub pass: Option<&'static Pass>,
    /// Whether other passes ran after `pass`, and before the second listing.
    pub spans_later_passes: bool,
    pub text: Text,
}

pub(super) struct Proof {
    pub function: Function,
    /// That of `function`, which need not be solved again.
    pub verdict: Verdict,
    /// Whether it takes the word of LLVM's alias analysis. A note of the function says so too.
    pub assumes_alias_analysis: bool,
}

struct Prover<'a> {
    claim: Claim<'a>,
    pair: Pair<'a>,
    prepared: Prepared<'a>,
    empty: &'a Function,
}

/// `function` has its name, line and target, and no blocks yet.
pub(super) fn prove(claim: Claim, mut function: Function) -> Result<Proof, InputError> {
    let FunctionInfo { before, after, .. } = claim.info;
    let keeps_blocks = before.blocks.iter().map(|block| block.name).eq(after.blocks.iter().map(|block| block.name));
    let unknown = if keeps_blocks { UNKNOWN_FREEDOMS } else { UNKNOWN_RESTRUCTURING };
    let (subtarget, freedoms) = (claim.subtarget, claim.pass.map_or(unknown, |pass| pass.freedoms));
    let expanded = [before, after].map(|listing| passes::expand(subtarget, listing, freedoms));
    let pair = Pair { subtarget, before: &expanded[0], after: &expanded[1], freedoms };
    function.stage = Stage::Allocated;
    if let Some(pass) = claim.pass {
        function.pass = Some(pass.name.into());
    }
    let outcome = match Prepared::new(pair) {
        Ok(prepared) => Prover { claim, pair, prepared, empty: &function }.prove(),
        Err(reason) => Err(Finding::new(rule::NOT_UNDERSTOOD, after.line, reason)),
    };
    outcome.or_else(|finding| {
        function.stage = Stage::Opaque;
        if claim.text == Text::Rendered {
            validate::list(&mut function, claim.span, after)?;
        }
        let site = function.insts().find(|(_, inst)| inst.line == finding.line).map(|(site, _)| site);
        function.findings.push(Finding { site, ..finding });
        Ok(Proof { function, verdict: Verdict::Inconclusive, assumes_alias_analysis: false })
    })
}

impl Prover<'_> {
    /// The error says what is not understood.
    fn prove(&self) -> Result<Proof, Finding> {
        let (eager, verdict) = self.solve(Pairing::Eager)?;
        if verdict == Verdict::Valid {
            return Ok(self.proof(eager, verdict));
        }
        if self.claim.pass.is_none() {
            let message = "the equations do not prove this pass, and it is not one whose rules are known";
            return Ok(self.undecided(eager, |line| Finding::new(rule::NOT_UNDERSTOOD, line, message)));
        }
        let (sparing, verdict) = self.solve(Pairing::Sparing)?;
        if verdict == Verdict::Valid {
            return Ok(self.proof(sparing, verdict));
        }
        if self.pair.is_permutation()
            && let (least, Verdict::Valid) = self.solve(Pairing::Least)?
        {
            return Ok(self.proof(least, Verdict::Valid));
        }
        Ok(match self.doubt(&sparing, verdict) {
            Some(doubt) => self.undecided(eager, |_| doubt),
            // Pairs tell the plainer story.
            None => self.proof(eager, Verdict::Invalid),
        })
    }

    /// A copy of part of a register must do whether it zeroes the bytes above or keeps the source's.
    fn solve(&self, pairing: Pairing) -> Result<(Lowered, Verdict), Finding> {
        let attempt = |upper_bytes| {
            let mut lowered =
                self.prepared.lower(self.empty.clone(), Attempt { pairing, upper_bytes, text: self.claim.text })?;
            if let Some(doubt) =
                lowered.function.findings.iter().find(|finding| finding.rule.verdict == Verdict::Inconclusive)
            {
                return Err(doubt.clone());
            }
            lowered
                .commutables
                .orient(&mut lowered.function, if pairing == Pairing::Eager { 1 } else { THOROUGH_ROUNDS });
            let stated = lowered.function.findings.iter().map(|finding| finding.rule.verdict).max();
            let verdict = stated.unwrap_or_else(|| regscope_core::verdict(&lowered.function));
            Ok((lowered, verdict))
        };
        let (lowered, verdict) = attempt(UpperBytes::Junk)?;
        if verdict == Verdict::Valid || !lowered.has_partial_copy {
            return Ok((lowered, verdict));
        }
        let zeroed = attempt(UpperBytes::Zero)?;
        if zeroed.1 == Verdict::Valid { attempt(UpperBytes::Kept) } else { Ok(zeroed) }
    }

    /// Why a failure may not be the pass's fault.
    fn doubt(&self, failed: &Lowered, verdict: Verdict) -> Option<Finding> {
        let function = &failed.function;
        let doubt = |message: &str| Some(Finding::new(rule::NOT_UNDERSTOOD, first_failure(function), message));
        let is_structural = |finding: &Finding| [rule::LOST, rule::ADDED, rule::CHANGED].contains(&finding.rule);
        if let Some(access) = self.prepared.overrun() {
            let reason = "it reaches outside its stack object, which no layout of the frame answers for";
            return Some(Finding::not_understood(access.line, access.name, reason));
        }
        if !function.findings.iter().all(is_structural) {
            return None;
        }
        if verdict == Verdict::Inconclusive {
            return doubt("the terms that the two listings compute grow past the solver's limits");
        }
        if let Some(definition) = passes::resized(self.pair) {
            let reason = "the pass gave its result a class of another size, which the equations take for another value";
            return Some(Finding::not_understood(definition.line, definition.name, reason));
        }
        if self.claim.spans_later_passes {
            return doubt("the equations fail, but more than one pass ran between the two listings");
        }
        if !function.findings.is_empty() && self.prepared.is_pairing_uncertain() {
            return doubt(
                "the two listings differ, but the pass may have dropped a branch whose ways were alike, or inverted one that is not known",
            );
        }
        let may_rewrite = self.pair.may(Freedom::Rewrites) || self.pair.may(Freedom::LaysOutFrame);
        if let Some(new) = may_rewrite.then(|| self.prepared.rewrite()).flatten() {
            return Some(Finding::not_understood(
                new.line,
                new.name,
                "the pass rewrote instructions here, and the equations do not know what opcodes compute",
            ));
        }
        if !function.findings.is_empty() {
            return None;
        }
        if self.pair.may(Freedom::Moves) && self.prepared.reloads_under_setjmp() {
            return doubt(
                "the equations fail, but beside a setjmp they take spill slots for memory, which any store may change",
            );
        }
        if let Some(kill) = passes::unnamed_spill(self.pair) {
            let reason =
                "it stands for the spill of an undefined value, and the dump does not show which slot that frees";
            return Some(Finding::not_understood(kill.line, kill.name, reason));
        }
        let hooks = self.pair.subtarget.hooks;
        let carries = |merge: &&Instruction| {
            hooks.carries_dead_parts(merge) || (self.pair.before.has_lane_masks && hooks.may_ignore_lanes(merge))
        };
        if let Some(merge) = self.pair.before.instructions().find(carries) {
            return Some(Finding::not_understood(merge.line, merge.name, DEAD_PARTS));
        }
        if failed.mask_doubt.is_some() {
            return failed.mask_doubt.clone();
        }
        if self.pair.may(Freedom::Commutes) && !failed.commutables.confirm(function) {
            return doubt(
                "the equations fail, but a run does not confirm it: the pass may have commuted an instruction",
            );
        }
        None
    }

    fn proof(&self, Lowered { mut function, assumes_alias_analysis, .. }: Lowered, verdict: Verdict) -> Proof {
        if assumes_alias_analysis {
            function.notes.push(ALIAS_NOTE.into());
        }
        if self.pair.may(Freedom::LaysOutFrame) {
            function.unchecked.push(UNCHECKED_IN_FRAMES.into());
        } else if self.pair.may(Freedom::Moves) {
            function.unchecked.push(UNCHECKED.into());
        }
        Proof { function, verdict, assumes_alias_analysis }
    }

    /// The two listings stay side by side, with no equations. `doubt` is given the line where those first fail.
    fn undecided(
        &self,
        Lowered { mut function, .. }: Lowered,
        doubt: impl FnOnce(regscope_core::ir::Line) -> Finding,
    ) -> Proof {
        let doubt = doubt(if self.claim.text == Text::Rendered { first_failure(&function) } else { function.line });
        let site = function.insts().find(|(_, inst)| inst.line == doubt.line).map(|(site, _)| site);
        function.findings = vec![Finding { site, ..doubt }];
        function.stage = Stage::Opaque;
        Proof { function, verdict: Verdict::Inconclusive, assumes_alias_analysis: false }
    }
}

fn first_failure(function: &Function) -> regscope_core::ir::Line {
    let broken = || {
        let solution = Solution::solved(function);
        let conflicts = solution.conflicts();
        conflicts.faults().next().map(|id| function.line_of(conflicts.get(id).at.site))
    };
    function.findings.first().map(|finding| finding.line).or_else(broken).unwrap_or(function.line)
}
