//! An instruction in the width of a graph's row: no flags, classes or memory operands, and x86 addresses in brackets.

use super::mir::{Instruction, Operand, Register};
use super::table::{Flag, Role};
use super::target;
use itertools::Itertools;
use regscope_core::ir::{Assignment, Bytes, Function, StorageKind};

/// A base, a scale, an index, a displacement and a segment.
const ADDRESS_OPERANDS: usize = 5;

/// `shows` decides on implicit operands.
pub(super) fn compact(instruction: &Instruction, shows: impl Fn(&Register) -> bool) -> String {
    let mut text = String::with_capacity(48);
    let explicit = instruction.explicit();
    let results = explicit.iter().take_while(|operand| operand.is_def()).count();
    let implicit = instruction.implicit().filter(|register| !register.is_dead && shows(register));
    let implicit_results = implicit.clone().filter(|register| register.is_def);
    for register in explicit[..results].iter().filter_map(Operand::register).chain(implicit_results) {
        text += if text.is_empty() { "" } else { ", " };
        push_register(&mut text, register);
    }
    text += if text.is_empty() { "" } else { " = " };
    text += instruction.name;

    let opcode_end = text.len();
    let separate = |text: &mut String| *text += if text.len() == opcode_end { " " } else { ", " };
    let address = address_start(instruction);
    let mut index = results;
    while let Some(operand) = explicit.get(index) {
        let is_asm_flag =
            index > 0 && instruction.is_inline_asm() && operand.plain().is_some_and(|text| text.ends_with([']', '/']));
        let whole_address = explicit.get(index..index + ADDRESS_OPERANDS).filter(|_| Some(index) == address);
        index += whole_address.map_or(1, <[_]>::len);
        if !is_asm_flag && !matches!(operand, Operand::Mask(_)) {
            separate(&mut text);
            match whole_address {
                Some(address) => push_address(&mut text, address),
                None => push_operand(&mut text, operand),
            }
        }
    }
    for register in implicit.filter(|register| !register.is_def) {
        separate(&mut text);
        push_register(&mut text, register);
    }
    text
}

/// The same, between two passes. A PHI shows only its input from the block `source`.
pub(super) fn in_pass(instruction: &Instruction, source: Option<&str>) -> String {
    let is_source = |block: &Operand| block.text().strip_prefix('%').and_then(crate::mir::block_name) == source;
    let mut inputs = instruction.explicit().iter().skip(1).tuples();
    let Some(((input, block), result)) =
        inputs.find(|(_, block)| source.is_some() && is_source(block)).zip(instruction.result())
    else {
        let is_passed =
            |register: &Register| register.physical().is_some_and(|physical| physical.role == Role::Allocatable);
        return compact(instruction, |register| {
            (instruction.is(Flag::Call) || instruction.is(Flag::Return)) && is_passed(register)
        });
    };
    let mut text = format!("{} = PHI ", result.name);
    push_operand(&mut text, input);
    text + ", " + block.text()
}

fn address_start(instruction: &Instruction) -> Option<usize> {
    let segment = instruction.opcode?.descs.first()?.operands.iter().position(|desc| desc.class == "segment_reg")?;
    (segment + 1).checked_sub(ADDRESS_OPERANDS)
}

fn push_register(text: &mut String, register: &Register) {
    text.extend([if register.is_undef && !register.is_def { "undef " } else { "" }, register.name]);
    if !register.part.is_empty() {
        text.extend([".", register.part]);
    }
}

fn push_operand(text: &mut String, operand: &Operand) {
    match operand {
        Operand::Register(register) => push_register(text, register),
        _ => {
            *text += operand
                .text()
                .strip_prefix("target-flags(")
                .and_then(|rest| rest.split_once(") "))
                .map_or(operand.text(), |(_, rest)| rest)
        }
    }
}

fn push_address(text: &mut String, address: &[Operand]) {
    let [base, scale, index, displacement, segment] = address else { return };
    let is_present = |operand: &Operand| !matches!(operand.text(), "$noreg" | "0");
    if is_present(segment) {
        push_operand(text, segment);
        text.push(':');
    }
    text.push('[');
    let start = text.len();
    for (operand, factor) in
        [(base, "1"), (index, scale.text()), (displacement, "1")].into_iter().filter(|(operand, _)| is_present(operand))
    {
        *text += if text.len() == start || operand.text().starts_with('-') { "" } else { "+" };
        if factor != "1" {
            text.extend([factor, "*"]);
        }
        push_operand(text, operand);
    }
    *text += if text.len() == start { "0]" } else { "]" };
}

/// A line of a dump, less the hundred names of a register mask.
pub fn legible(line: &str) -> String {
    const SHOWN: usize = 6;
    let line = line.replace('\t', " ");
    let mask = line.split_once("<regmask ").and_then(|(head, rest)| Some((head, rest.split_once('>')?)));
    match mask
        .and_then(|(head, (names, tail))| Some((head, &names[..names.match_indices(' ').nth(SHOWN - 1)?.0], tail)))
    {
        Some((head, names, tail)) => format!("{head}<regmask {names} …>{tail}"),
        None => line,
    }
}

/// A copy, a spill or a reload, as MIR.
pub fn spell_move(function: &Function, Assignment { to, from }: Assignment) -> Option<String> {
    let spaces = &function.spaces;
    let is_spill = !spaces.is_register(to);
    let (register, other) = if is_spill { (from, to) } else { (to, from) };
    let name = spaces.holder_name(register);
    if spaces.is_register(other) {
        return Some(format!("{name} = COPY {}", spaces.holder_name(from)));
    }
    let Bytes { space, start: 0, .. } = other else { return None };
    let slot = Some(&spaces[space]).filter(|slot| slot.storage == StorageKind::Slot)?;
    let [reload, spill] =
        target::named(function.target.as_deref()?)?.reload_and_spill(&name, register.len, &slot.name)?;
    Some(if is_spill { spill } else { reload })
}
