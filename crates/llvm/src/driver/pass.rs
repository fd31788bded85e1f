//! The pair around one pass other than the allocator: its form, and then its proof.

use super::proof::{self, Claim, Proof};
use super::{Job, history, readings};
use crate::mir::MachineFunction;
use crate::pipeline::{Attribution, Change, Dump, Extent, Freedom, Transition};
use crate::target::{FunctionInfo, Subtarget};
use crate::verify::{self, Fault};
use regscope_core::ir::{BlockId, Function, Line, Site, Stage};
use regscope_core::text::InputError;
use regscope_core::{Finding, Verdict, rule};

impl Job<'_> {
    pub(super) fn check_pass(
        &self,
        subtarget: Subtarget,
        transition: &Transition,
        info: FunctionInfo,
    ) -> Result<Function, InputError> {
        let Transition { before, after, attribution, .. } = transition;
        let faults = verify::verify(subtarget, info.before);
        if !faults.is_empty() {
            return self.malformed(*before, info.before, faults, None);
        }
        let faults = verify::verify(subtarget, info.after);
        if !faults.is_empty() && verdict_on_malformed_output(attribution) == Verdict::Malformed {
            return self.malformed(*after, info.after, faults, Some(*before));
        }
        let mut function = if faults.is_empty() && !needs_proof(attribution, Change::between(*before, *after)) {
            self.shown(after, info.after, Stage::Allocated)?
        } else {
            self.prove_pass(subtarget, transition, info)?.function
        };
        if faults.is_empty() {
            explain_doubt(&mut function, attribution);
        } else {
            add_faults(&mut function, faults, history::blame(*after, Some(*before)));
        }
        function.scope = Some(transition.scope());
        Ok(function)
    }

    pub(super) fn prove_pass(
        &self,
        subtarget: Subtarget,
        transition: &Transition,
        info: FunctionInfo,
    ) -> Result<Proof, InputError> {
        let claim = Claim {
            subtarget,
            info,
            span: transition.after.span,
            pass: transition.attribution.accountable(),
            spans_later_passes: transition.attribution.extent == Extent::AndLater,
            text: self.text,
        };
        let mut function = self.empty(info.after, Stage::Allocated);
        function.pass = Some(transition.attribution.pass.clone());
        let other = self.other_byte_order(subtarget, info.before);
        let other = other.map(|subtarget| proof::prove(Claim { subtarget, ..claim }, function.clone())).transpose()?;
        let mut proof = proof::prove(claim, function.clone())?;
        let is_right = |subtarget, info: FunctionInfo| {
            proof::prove(Claim { subtarget, info, ..claim }, function)
                .is_ok_and(|proof| proof.verdict == Verdict::Valid)
        };
        if proof.verdict == Verdict::Invalid
            && let Some(older) = self.older_reading(subtarget, transition, is_right)
        {
            readings::leave_version_open(&mut proof.function, older);
            proof.verdict = Verdict::Inconclusive;
        }
        if other.is_some_and(|other| other.verdict != proof.verdict) {
            readings::leave_open(&mut proof.function, subtarget);
            proof.verdict = Verdict::Inconclusive;
        }
        if let Some(message) = self.doubt_of_target(claim).filter(|_| proof.verdict == Verdict::Invalid) {
            proof.function.findings = vec![Finding::new(rule::NOT_UNDERSTOOD, proof.function.line, message)];
            (proof.function.stage, proof.verdict) = (Stage::Opaque, Verdict::Inconclusive);
        }
        Ok(proof)
    }

    /// Why too little is known of the target to call a pass wrong.
    fn doubt_of_target(&self, claim: Claim) -> Option<&'static str> {
        let lays_out_frame = claim.pass.is_some_and(|pass| pass.freedoms.contains(&Freedom::LaysOutFrame));
        if claim.subtarget.hooks.is_generic() {
            Some("the pass is not proved, but a table does not say what the target lets it do")
        } else if lays_out_frame && self.context.is_width_unknown {
            Some("the frame is not proved, but the log does not show how wide the registers are; --target says so")
        } else {
            None
        }
    }

    fn malformed(
        &self,
        dump: Dump,
        listing: &MachineFunction,
        faults: Vec<Fault>,
        previous: Option<Dump>,
    ) -> Result<Function, InputError> {
        let stage = if dump.is_allocated() { Stage::Opaque } else { Stage::Unallocated };
        let mut function = self.shown(&dump, listing, stage)?;
        function.findings.extend(faults.into_iter().map(Fault::in_place));
        function.findings[0].help.get_or_insert(history::blame(dump, previous));
        Ok(function)
    }
}

/// Laying out a frame can be wrong by doing nothing, if a register had to be saved.
pub(super) fn needs_proof(attribution: &Attribution, change: Change) -> bool {
    change == Change::Code
        || attribution.accountable().is_some_and(|pass| pass.freedoms.contains(&Freedom::LaysOutFrame))
}

/// Where the input was well-formed.
pub(super) fn verdict_on_malformed_output(attribution: &Attribution) -> Verdict {
    if attribution.in_table().is_some() && attribution.extent == Extent::Alone {
        Verdict::Invalid
    } else {
        Verdict::Malformed
    }
}

/// The verifier's faults decide, so what the proof did not understand no longer matters.
fn add_faults(function: &mut Function, faults: Vec<Fault>, blame: String) {
    let is_doubt = |finding: &Finding| finding.rule.verdict == Verdict::Inconclusive;
    if function.findings.iter().any(is_doubt) {
        function.findings.clear();
        function.stage = Stage::Opaque;
    }
    let mut blame = Some(blame);
    for Fault { finding, .. } in faults {
        if function.findings.iter().any(|told| told.line == finding.line && told.rule.name == finding.rule.name) {
            continue;
        }
        let (site, help) = (site_of(function, finding.line), finding.help.or_else(|| blame.take()));
        function.findings.push(Finding { rule: finding.rule.in_output(), site, help, ..finding });
    }
}

fn site_of(function: &Function, line: Line) -> Option<Site> {
    function.blocks.iter().enumerate().find_map(|(index, block)| {
        let inst = block.insts.iter().position(|inst| inst.line == line)?;
        Some(Site::Inst(BlockId::new(index), inst as u32))
    })
}

/// Says why a pass that is not proved cannot be called wrong either, where the reason lies outside the proof.
fn explain_doubt(function: &mut Function, attribution: &Attribution) {
    let is_doubt = |finding: &Finding| finding.rule.verdict == Verdict::Inconclusive;
    let name = &attribution.pass;
    if function.stage == Stage::Opaque && function.findings.is_empty() {
        function.findings.push(Finding::new(rule::NOT_UNDERSTOOD, function.line, format!("{name} is not proved")));
    }
    let help = if *attribution == Attribution::unknown() {
        "the files do not say which pass ran between them; name it with --pass".into()
    } else if attribution.in_table().is_none() {
        format!("{name} is not among the passes that regscope sets out to validate, so it may well be right")
    } else if attribution.extent == Extent::Uncertain {
        format!(
            "other passes may have run between the two listings; \
             use `-print-changed=quiet`, or `-print-before={name} -print-after={name}`"
        )
    } else {
        return;
    };
    if let Some(finding) = function.findings.iter_mut().find(|finding| is_doubt(finding)) {
        finding.help = Some(help);
    }
}
