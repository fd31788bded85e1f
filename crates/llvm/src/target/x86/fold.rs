//! `foldMemoryOperandImpl`: how an instruction takes an address in place of a register.

use super::commute::{Spelling, commute};
use crate::mir::{Instruction, Operand};
use crate::table::{Fold, Opcode, Table};
use crate::target::hooks::{Form, Spelt};
use smallvec::{SmallVec, smallvec};

/// Memory forms that read one half of their second input: the register form, the memory form, and the half's offset.
const HALF_LOADS: [(&str, &str, u32); 7] = [
    ("MOVHLPSrr", "MOVLPSrm", 8),
    ("VMOVHLPSrr", "VMOVLPSrm", 8),
    ("VMOVHLPSZrr", "VMOVLPSZ128rm", 8),
    ("UNPCKLPDrr", "MOVHPDrm", 0),
    ("MOVSDrr", "MOVLPDrm", 0),
    ("VMOVSDrr", "VMOVLPDrm", 0),
    ("VMOVSDZrr", "VMOVLPDZ128rm", 0),
];

pub(super) fn forms<'a>(table: &'static Table, before: &'a Instruction<'a>, after: &str) -> SmallVec<[Form<'a>; 2]> {
    let original = Spelling { name: before.name.into(), operands: before.explicit().iter().map(Spelt::Same).collect() };
    let mut forms = folded(table, &original, after);
    for commuted in commute(table, &original) {
        forms.extend(folded(table, &commuted, after));
        // If that does not fold either, LLVM commutes it back, which may not give the opcode that it started from.
        for restored in commute(table, &commuted).into_iter().filter(|restored| restored.name != original.name) {
            forms.extend(as_is_or_folded(table, &restored, after));
        }
    }
    for equivalent in comparisons_with_zero(before).chain(two_address_form(before, &original)) {
        forms.extend(as_is_or_folded(table, &equivalent, after));
    }
    forms
}

fn as_is_or_folded<'a>(table: &Table, spelling: &Spelling<'a>, after: &str) -> SmallVec<[Form<'a>; 2]> {
    if spelling.name == after {
        return smallvec![Form { operands: spelling.operands.clone(), fold: None }];
    }
    folded(table, spelling, after)
}

/// Versions may differ in which operand folds, as one has given `BSR` another input.
fn folded<'a>(table: &Table, spelling: &Spelling<'a>, after: &str) -> SmallVec<[Form<'a>; 2]> {
    if let Some(form) = partly_folded(table, spelling, after) {
        return smallvec![form];
    }
    let folds = table.opcode(&spelling.name).into_iter().flat_map(Opcode::folds).filter(|fold| fold.opcode == after);
    folds.map(|fold| Form { operands: spelling.operands.clone(), fold: Some(fold) }).collect()
}

fn partly_folded<'a>(table: &Table, spelling: &Spelling<'a>, after: &str) -> Option<Form<'a>> {
    let name = spelling.name.as_str();
    let partial = |part| {
        let opcode = table.opcode(after)?.name;
        Some(Fold { opcode, operand: 2, is_tied: false, is_broadcast: false, part: Some(part) })
    };
    // The memory form ignores the two bits that choose the source's lane. Some versions' tables overlook that.
    if name.trim_start_matches('V').starts_with("INSERTPS") {
        let immediate = spelling.immediate().filter(|_| name.replace("rr", "rm") == after)?;
        let operands = spelling.with_immediate(name, immediate, 0x3f).operands;
        return Some(Form { operands, fold: partial((4 * u32::from(immediate >> 6), 4)) });
    }
    let &(.., offset) = HALF_LOADS.iter().find(|&&(register, memory, _)| (register, memory) == (name, after))?;
    Some(Form { operands: spelling.operands.clone(), fold: Some(partial((offset, 8))?) })
}

/// To fold `TEST x, x`, LLVM first makes it `CMP x, 0`, and leaves it so if the fold fails.
fn comparisons_with_zero<'a>(before: &'a Instruction<'a>) -> impl Iterator<Item = Spelling<'a>> {
    let bits = before.name.strip_prefix("TEST").and_then(|rest| rest.strip_suffix("rr"));
    let input = match before.explicit() {
        [first @ Operand::Register(left), Operand::Register(right)]
            if left.is_same(right) && left.part == right.part =>
        {
            Some(first)
        }
        _ => None,
    };
    bits.zip(input).into_iter().flat_map(|(bits, input)| {
        ["", "8", "32"].map(|suffix| Spelling {
            name: format!("CMP{bits}ri{suffix}"),
            operands: SmallVec::from_slice(&[Spelt::Same(input), Spelt::Byte { value: 0, mask: 0xff }]),
        })
    })
}

/// APX's three-address form folds as the two-address form does, if its result is its first input.
fn two_address_form<'a>(before: &Instruction, original: &Spelling<'a>) -> Option<Spelling<'a>> {
    let name = before.name.strip_suffix("_ND")?;
    before.result()?.is_same(before.input(1)?).then(|| Spelling { name: name.into(), ..original.clone() })
}
