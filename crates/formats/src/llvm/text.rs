//! An instruction in the width of a graph's row: no flags, classes or memory operands, and x86 addresses in brackets.

use super::floater::ADDRESS_OPERANDS;
use super::instruction::{Instruction, Operand, Register};
use super::lore;
use super::table::{Opcode, Target};
use regscope_core::model::{Assignment, Bytes, Function, SpaceKind};

/// `shows` decides on implicit operands.
pub(super) fn compact(instruction: &Instruction, opcode: Option<&Opcode>, shows: impl Fn(&Register) -> bool) -> String {
    let mut text = String::with_capacity(48);
    let explicit = instruction.explicit();
    let results =
        explicit.iter().take_while(|operand| operand.register().is_some_and(|register| register.is_def)).count();
    let implicit = instruction.implicit().filter(|register| !register.is_dead && shows(register));
    let mut separator = "";
    for register in explicit[..results]
        .iter()
        .filter_map(Operand::register)
        .chain(implicit.clone().filter(|register| register.is_def))
    {
        text += std::mem::replace(&mut separator, ", ");
        push_register(&mut text, register);
    }
    text += if text.is_empty() { "" } else { " = " };
    text += instruction.opcode;

    let segment =
        opcode.and_then(|opcode| opcode.shapes.first()?.operands.iter().position(|rule| rule.class == "segment_reg"));
    let address = segment.and_then(|segment| (segment + 1).checked_sub(ADDRESS_OPERANDS));
    let (mut index, mut separator) = (results, " ");
    while let Some(operand) = explicit.get(index) {
        let is_asm_flag = index > 0
            && instruction.opcode.starts_with("INLINEASM")
            && operand.plain().is_some_and(|text| text.ends_with([']', '/']));
        let whole_address = explicit.get(index..index + ADDRESS_OPERANDS).filter(|_| Some(index) == address);
        index += whole_address.map_or(1, <[_]>::len);
        if !is_asm_flag && !matches!(operand, Operand::Mask(_)) {
            text += std::mem::replace(&mut separator, ", ");
            match whole_address {
                Some(address) => push_address(&mut text, address),
                None => push_operand(&mut text, operand),
            }
        }
    }
    for register in implicit.filter(|register| !register.is_def) {
        text += std::mem::replace(&mut separator, ", ");
        push_register(&mut text, register);
    }
    text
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
pub(super) fn legible(line: &str) -> String {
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
pub(super) fn spell_move(function: &Function, Assignment { to, from }: Assignment) -> Option<String> {
    let (target, spaces) = (Target::named(function.target.as_deref()?)?, &function.spaces);
    let is_slot = |place: Bytes| !spaces.is_register(place);
    let (register, slot) = if is_slot(to) { (from, to) } else { (to, from) };
    let name = spaces.holder_name(register);
    if !is_slot(slot) {
        return Some(format!("{name} = COPY {}", spaces.holder_name(from)));
    }
    let (load, store) = lore::spill_opcodes(target, &name, register.len)
        .filter(|_| slot.start == 0 && spaces[slot.space].kind == SpaceKind::Slot)?;
    let address =
        format!("{}, {}", spaces[slot.space].name, if target == Target::X86 { "1, $noreg, 0, $noreg" } else { "0" });
    Some(match (is_slot(to), target) {
        (false, _) => format!("{name} = {load} {address}"),
        (true, Target::X86) => format!("{store} {address}, {name}"),
        (true, _) => format!("{store} {name}, {address}"),
    })
}
