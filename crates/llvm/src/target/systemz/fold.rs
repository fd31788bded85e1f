//! `foldMemoryOperandImpl`: how an instruction takes a spill slot in place of a register.

use crate::mir::{Instruction, Operand};
use crate::table::{Flag, Kind, Opcode};
use crate::target::hooks::{self, SlotFold, StackAddress};
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

/// The opcodes whose register form has an `R` at its end.
#[rustfmt::skip]
const MEMORY_FORMS: &[&str] = &[
    "A", "AG", "AGF", "AL", "ALC", "ALCG", "ALG", "ALGF", "S", "SG", "SGF", "SL", "SLB", "SLBG", "SLG", "SLGF",
    "M", "ML", "MLG", "MS", "MSG", "MSGF", "D", "DL", "DLG", "DSG", "DSGF", "N", "NG", "O", "OG", "X", "XG",
    "C", "CG", "CGF", "CL", "CLG", "CLGF", "LB", "LH", "LGB", "LGH", "LGF", "LLC", "LLH", "LLGC", "LLGH", "LLGF",
    "LLGT", "LRV", "LRVG", "LT", "LTG", "LTGF", "LOC", "LOCG", "LOCFH",
    "ADB", "AEB", "SDB", "SEB", "MDB", "MDEB", "MEEB", "MXDB", "DDB", "DEB", "MADB", "MAEB", "MSDB", "MSEB",
    "CDB", "CEB", "KDB", "KEB", "SQDB", "SQEB", "LDEB", "LXDB", "LXEB",
];

/// Register forms with another name, and their memory forms less `_MemFoldPseudo`.
#[rustfmt::skip]
const OTHER_FORMS: &[(&str, &str)] = &[
    ("LLCRMux", "LLCMux"), ("LLHRMux", "LLHMux"), ("LOCRMux", "LOCMux"), ("SELRMux", "LOCMux"), ("SELGR", "LOCG"),
    ("MSRKC", "MSC"), ("MSGRKC", "MSGC"),
    ("WFADB", "ADB"), ("WFASB", "AEB"), ("WFSDB", "SDB"), ("WFSSB", "SEB"), ("WFMDB", "MDB"), ("WFMSB", "MEEB"),
    ("WFDDB", "DDB"), ("WFDSB", "DEB"), ("WFCDB", "CDB"), ("WFCSB", "CEB"), ("WFKDB", "KDB"), ("WFKSB", "KEB"),
    ("WFSQDB", "SQDB"), ("WFSQSB", "SQEB"), ("WLDEB", "LDEB"),
];

/// These have their addend last, and their memory forms have it first.
const FUSED_FORMS: [(&str, &str); 4] = [("WFMADB", "MADB"), ("WFMASB", "MAEB"), ("WFMSDB", "MSDB"), ("WFMSSB", "MSEB")];

pub(super) fn slot_folds(before: &Instruction, after: &Instruction) -> SmallVec<[SlotFold; 2]> {
    if after.name == "MVC" {
        return moved_in_memory(before, after).into_iter().collect();
    }
    match with_immediate(before, after) {
        Some(fold) => smallvec![fold],
        None => with_register(before, after).unwrap_or_default(),
    }
}

fn slot_at(instruction: &Instruction, base: usize) -> Option<StackAddress> {
    let [object, offset] = instruction.explicit().get(base..base + 2)? else { return None };
    hooks::frame_index_with_offset(object, Some(offset), 1)
}

/// A load into a spilled value, or a store of one.
fn moved_in_memory(before: &Instruction, after: &Instruction) -> Option<SlotFold> {
    let [_, _, _, Operand::Plain("$noreg")] = before.explicit() else { return None };
    let (access, slot, address) = match before.opcode.and_then(super::kind)? {
        Kind::Load(access) => (access, 0, 3),
        Kind::Store(access) => (access, 3, 0),
        _ => return None,
    };
    let width = access.width?;
    let is_whole = after.explicit().get(2)?.immediate()? == i64::from(width) && !before.memory.is_ordered;
    let kept = smallvec![(1, address), (2, address + 1)];
    is_whole.then_some(SlotFold { kept, folded: smallvec![0], slot: slot_at(after, slot)?, width })
}

/// An addition or a comparison, of a spilled value and a number.
fn with_immediate(before: &Instruction, after: &Instruction) -> Option<SlotFold> {
    let [_, _, number] = after.explicit() else { return None };
    let (number, is_update) = (number.immediate()?, after.is(Flag::Stores));
    let original = before.explicit().get(if is_update { 2 } else { 1 })?.immediate()?;
    let (wanted, width) = match (before.name, after.name) {
        ("AHI", "ASI") | ("CHI" | "CHIMux", "CHSI") | ("CLFI" | "CLFIMux", "CLFHSI") => (original, 4),
        ("AGHI", "AGSI") | ("ALGFI", "ALGSI") | ("CGHI", "CGHSI") | ("CLGFI", "CLGHSI") => (original, 8),
        ("ALFI", "ALSI") => ((original as i32).into(), 4),
        // To subtract zero sets the carry, and to add it does not.
        ("SLFI", "ALSI") if original != 0 => ((original as i32).wrapping_neg().into(), 4),
        ("SLGFI", "ALGSI") if original != 0 => (original.checked_neg()?, 8),
        _ => return None,
    };
    let folded = if is_update { smallvec![0, 1] } else { smallvec![0] };
    (number == wanted).then_some(SlotFold { kept: SmallVec::new(), folded, slot: slot_at(after, 0)?, width })
}

/// What an instruction adds to a register or a stack object, in place.
fn increment(instruction: &Instruction) -> Option<i64> {
    let is_in_place = match (instruction.name, instruction.explicit()) {
        ("AGSI", [object, ..]) => object.text().starts_with("%stack."),
        ("AGHI", _) => true,
        ("LA" | "LAY", [Operand::Register(result), Operand::Register(base), _, Operand::Plain("$noreg")]) => {
            result.is_same(base) && result.part == base.part
        }
        _ => false,
    };
    instruction.explicit().get(2).filter(|_| is_in_place)?.immediate()
}

/// `LA` may be rematerialised, so it is never paired. One that has become `AGSI` is written as the `addition` that it is.
pub(super) fn restate_increments(addition: &'static Opcode, code: &mut [Instruction], allocated: &[Instruction]) {
    let folded = allocated.iter().filter(|instruction| instruction.name == "AGSI");
    for number in folded.filter_map(increment).unique() {
        let is_like = |instruction: &Instruction| increment(instruction) == Some(number);
        let old = code.iter().positions(is_like).collect_vec();
        let new = allocated.iter().filter(|instruction| is_like(instruction)).collect_vec();
        if old.len() != new.len() {
            continue;
        }
        for (index, partner) in old.into_iter().zip(new) {
            if partner.name == "AGSI" && code[index].name.starts_with("LA") {
                code[index] = code[index].rewritten(addition, code[index].explicit()[..3].to_vec());
            }
        }
    }
}

fn has_memory_form(register_form: &str, memory_form: &str) -> bool {
    let stem = register_form.strip_suffix("RK").or(register_form.strip_suffix('R'));
    (stem == Some(memory_form) && MEMORY_FORMS.contains(&memory_form))
        || OTHER_FORMS.contains(&(register_form, memory_form))
}

/// Of a memory form that reads less than the register that it stands for.
pub(super) fn narrow_width(opcode: &str) -> Option<u32> {
    match super::expansions::plain_opcode(opcode).trim_end_matches("Mux") {
        "LB" | "LGB" | "LLC" | "LLGC" => Some(1),
        "LH" | "LGH" | "LLH" | "LLGH" => Some(2),
        "LLGT" => Some(4),
        _ => None,
    }
}

/// The memory form has the registers of the register form but its last, then the address, and then any condition.
fn with_register(before: &Instruction, after: &Instruction) -> Option<SmallVec<[SlotFold; 2]>> {
    let count = before.explicit().iter().take_while(|operand| operand.register().is_some()).count();
    let (last, name) = (count.checked_sub(1)?, after.name.trim_end_matches("_MemFoldPseudo"));
    let slot = slot_at(after, last)?;
    let width = narrow_width(name).unwrap_or(u32::MAX);
    let fold = |kept: &[(usize, usize)], folded| SlotFold { kept: kept.into(), folded: smallvec![folded], slot, width };
    let numbers = |operands: &[Operand]| operands.iter().map(Operand::immediate).collect::<Option<Vec<_>>>();
    let rest = &after.explicit()[last + 2..];
    let new = numbers(rest.strip_prefix(&[Operand::Plain("$noreg")]).unwrap_or(rest))?;
    let old = numbers(&before.explicit()[count..])?;
    if FUSED_FORMS.contains(&(before.name, name)) {
        return Some(smallvec![fold(&[(0, 0), (3, 1), (1, 2)], 2), fold(&[(0, 0), (3, 1), (2, 2)], 1)]);
    }
    if !has_memory_form(before.name, name) {
        return None;
    }
    let mut folds = SmallVec::new();
    if old == new {
        folds.push(fold(&(0..last).map(|operand| (operand, operand)).collect::<Vec<_>>(), last));
    }
    let is_opposite = match (&old[..], &new[..]) {
        (&[valid, mask], &[same, opposite]) => (same, opposite) == (valid, mask ^ valid),
        _ => old.is_empty() && new.is_empty(),
    };
    if count == 3 && name != after.name && before.is(Flag::Commutable) && is_opposite {
        folds.push(fold(&[(0, 0), (2, 1)], 1));
    } else if before.is_equality_test {
        folds.push(fold(&[(1, 0)], 0));
    }
    Some(folds)
}
