//! Memory operands, debug numbers, inline asm and statepoints.

use super::Verifier;
use crate::mir::{Instruction, Operand};
use crate::table::Flag;
use regscope_core::rule;
use rustc_hash::FxHashSet;

fn immediate(operand: Option<&Operand>) -> Option<i64> {
    operand?.immediate()
}

impl Verifier<'_> {
    pub(super) fn special_instructions(&mut self) {
        let mut debug_numbers = FxHashSet::default();
        for (at, instruction) in self.listing.indexed() {
            let name = instruction.name;
            if let Some(number) = instruction.debug_number {
                if !debug_numbers.insert(number) {
                    self.report(
                        rule::DUPLICATE_ID.in_input(),
                        at,
                        format!("another instruction has the debug number {number}"),
                    );
                }
                if matches!(name, "KILL" | "IMPLICIT_DEF") {
                    self.report(rule::OPERAND, at, format!("{name} makes no code, so it cannot have a debug number"));
                }
            }
            let diagnostic = match name {
                "INLINEASM" | "INLINEASM_BR" => {
                    inline_asm(instruction, self.listing.is_log).map(|text| (rule::INLINE_ASM, text))
                }
                "STATEPOINT" => statepoint(instruction).err().map(|text| (rule::STATEPOINT, text)),
                _ => false_access(instruction).map(|text| (rule::MEMORY_OPERAND, text)),
            };
            if let Some((rule, message)) = diagnostic {
                self.report(rule, at, message);
            }
        }
    }
}

/// A memory operand that claims an access which the opcode does not make.
fn false_access(instruction: &Instruction) -> Option<String> {
    let opcode = instruction.opcode.filter(|_| !instruction.opens_bundle)?;
    let verb = if instruction.memory.loads && !opcode.is(Flag::Loads) {
        "load"
    } else if instruction.memory.stores && !opcode.is(Flag::Stores) {
        "store"
    } else {
        return None;
    };
    Some(format!("a memory operand says that this is a {verb}, but {} does not {verb}", instruction.name))
}

/// After the text and its flags come groups, each a flag that counts its operands; then implicit registers.
fn inline_asm(asm: &Instruction, is_log: bool) -> Option<String> {
    let operands = &asm.as_written;
    if !operands.first().is_some_and(|text| text.text().starts_with('&')) {
        return Some("the first operand of inline asm must be its text".into());
    }
    // A log spells the flags out, without their counts.
    if is_log {
        return None;
    }
    if !immediate(operands.get(1)).is_some_and(|flags| (0..128).contains(&flags)) {
        return Some("the second operand of inline asm must be its flags, a number below 128".into());
    }
    let mut next = 2;
    while let Some(flag) = immediate(operands.get(next)) {
        next += 1 + (flag as usize & 0xffff) / 8;
    }
    match operands.get(next..) {
        None => Some(format!("the last group of this inline asm lacks {} of its operands", next - operands.len())),
        Some(rest) => rest.iter().find(|operand| !operand.is_implicit()).map(|stray| {
            format!("{} is in no group of this inline asm, and is not an implicit register", stray.text())
        }),
    }
}

fn statepoint(instruction: &Instruction) -> Result<(), String> {
    const CONSTANT: i64 = 2;
    let operands = instruction.explicit();
    let number = |at: usize| immediate(operands.get(at));
    let results = operands.iter().take_while(|operand| operand.is_def()).count();
    let (Some(_), Some(_), Some(arguments @ 0..0x10000)) = (number(results), number(results + 1), number(results + 2))
    else {
        return Err(
            "a statepoint starts with three numbers: its id, its patch size, and how many arguments the call has"
                .into(),
        );
    };
    let mut next = results + 4 + arguments as usize;
    let mut pointers = 0..0;
    let parts = [
        ("calling convention", false),
        ("flags", false),
        ("count of deopt values", true),
        ("count of GC pointers", true),
        ("count of allocas", true),
        ("count of pairs", false),
    ];
    for (what, counts_values) in parts {
        let constant = number(next + 1).filter(|_| number(next) == Some(CONSTANT));
        let constant = constant
            .ok_or_else(|| format!("operand {next} of this statepoint must be {CONSTANT}, followed by its {what}"))?;
        next += 2;
        let start = next;
        for _ in 0..if counts_values { constant.min(operands.len() as i64) } else { 0 } {
            next += match number(next) {
                Some(0) => 3,
                Some(1) => 4,
                Some(CONSTANT) => 2,
                _ => 1,
            };
        }
        if what.ends_with("pointers") {
            pointers = start..next;
        }
    }
    let tied_to = |result: usize| {
        operands
            .iter()
            .position(|operand| operand.register().is_some_and(|input| input.tie.map(usize::from) == Some(result)))
    };
    match (0..results).find(|&result| !tied_to(result).is_some_and(|input| pointers.contains(&input))) {
        Some(result) => Err(format!(
            "{} is a result of a statepoint, so it must be tied to one of its GC pointers",
            operands[result].text()
        )),
        None => Ok(()),
    }
}
