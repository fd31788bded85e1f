//! What the constraints of an inline asm demand. Those of other instructions are not in the dump.

use super::listing::Insn;
use super::rows::Rows;
use super::step::{Expr, Step};
use super::translate::EITHER_ORDER;
use super::unify::Reading;
use regscope_core::ir::{Bytes, Effect};
use regscope_core::rule;

pub struct Asm {
    outputs: Vec<String>,
    inputs: Vec<String>,
}

impl Asm {
    pub fn of(insn: &Insn) -> Option<Self> {
        let parts = insn.pattern().parts().iter();
        let mut all = parts
            .map(|part| if part.code == "set" { part.operands.last().unwrap_or(part) } else { part })
            .filter(|part| part.code == "asm_operands")
            .peekable();
        let inputs = all.peek()?.operands.get(1)?.operands.iter().map(|input| input.word(0).into()).collect();
        Some(Self { outputs: all.map(|asm| asm.word(1).into()).collect(), inputs })
    }
}

/// The dump does not say which of several alternatives was taken, so a demand counts only if each makes it.
fn in_each(constraint: &str, test: impl Fn(&str) -> bool) -> bool {
    constraint.split(',').all(|alternative| test(alternative.trim_start_matches(['=', '+', '%'])))
}

impl Rows<'_> {
    /// An early clobber, and a register that the asm says it clobbers, is written before the inputs are done with.
    pub fn read_for_asm(&mut self, asm: &Asm, after: &Step, reading: &Reading) {
        let whole = after.sets.first().map(|set| &set.from).or(after.uses.first());
        let inputs = whole.into_iter().flat_map(Expr::children).flat_map(|input| match input {
            Expr::Operation(pair) if pair.name == EITHER_ORDER => &pair.inputs[..],
            _ => std::slice::from_ref(input),
        });
        let mut tied = Vec::new();
        for (input, constraint) in inputs.zip(&asm.inputs) {
            self.check_register(input.place().map(|place| &place.runs[..]), constraint);
            let output =
                constraint.trim_start_matches('%').parse::<usize>().ok().and_then(|index| after.sets.get(index));
            let Some(output) = output.map(|set| set.to.runs()).filter(|runs| !runs.is_empty()) else { continue };
            let start = |runs: &[Bytes]| (runs[0].space, runs[0].start);
            if input.place().is_some_and(|place| start(&place.runs) == start(output)) {
                tied.push(input);
            } else {
                let name = self.storage.spaces.holder_name(output[0]);
                self.builder.report(
                    rule::CONSTRAINT,
                    format!("an input of this asm is tied to its output {constraint}, and is not in {name}"),
                );
            }
        }
        // With alternatives, a digit in any of them may be the tie.
        let may_be_tied = asm
            .inputs
            .iter()
            .any(|constraint| constraint.contains(',') && constraint.contains(|c: char| c.is_ascii_digit()));
        let mut early: Vec<_> = after.clobbers.iter().flat_map(|to| to.runs()).copied().collect();
        for (set, constraint) in after.sets.iter().zip(&asm.outputs) {
            self.check_register(Some(set.to.runs()), constraint);
            if !may_be_tied && in_each(constraint, |alternative| alternative.contains('&')) {
                early.extend_from_slice(set.to.runs());
            }
        }
        // Another input may not share a tied input's register, even if it is the same value.
        let is_tied = |expr: &Expr| tied.iter().any(|&input| std::ptr::eq(input, expr));
        let (first, others): (Vec<_>, Vec<_>) = reading.iter().copied().partition(|link| is_tied(link.after));
        first.into_iter().for_each(|link| self.read(link));
        self.effects.extend(Effect::clobber(early));
        others.into_iter().for_each(|link| self.read(link));
    }

    fn check_register(&mut self, runs: Option<&[Bytes]>, constraint: &str) {
        let is_slot = runs.and_then(<[_]>::first).is_some_and(|&run| !self.storage.spaces.is_register(run));
        if is_slot && in_each(constraint, |alternative| alternative.trim_start_matches('&') == "r") {
            self.builder.report(
                rule::CONSTRAINT,
                format!("an operand of this asm has the constraint \"{constraint}\", and is in no register"),
            );
        }
    }
}
