//! Rules on an instruction's registers that the equations cannot see.

use super::instruction::{Instruction, Operand, Register};
use super::matching::Match;
use super::table::{Opcode, Physical, Shape, Table};

/// What an allocated instruction breaks of its opcode's rules, in the version of LLVM that is kindest to it.
pub(super) fn of_opcode(table: &Table, opcode: &Opcode, instruction: &Instruction) -> Vec<String> {
    if instruction.opcode.starts_with("INLINEASM") {
        return asm_classes(table, instruction);
    }
    let mut least: Option<Vec<String>> = None;
    for shape in &opcode.shapes {
        let complaints = of_shape(table, shape, instruction.explicit());
        if complaints.is_empty() {
            return complaints;
        }
        least = least.filter(|least| least.len() < complaints.len()).or(Some(complaints));
    }
    least.unwrap_or_default()
}

fn physical<'t>(table: &'t Table, register: &Register) -> Option<&'t Physical> {
    table.register(register.name.strip_prefix('$')?)
}

fn overlap(table: &Table, left: &Register, right: &Register) -> bool {
    physical(table, left).zip(physical(table, right)).is_some_and(|(left, right)| left.overlaps(right))
}

fn outside_class(table: &Table, register: &Register, class: &str) -> Option<String> {
    let is_inside = table.class(class)?.contains(physical(table, register)?);
    (!is_inside).then(|| format!("this operand must be in class {class}, and {} is not", register.name))
}

fn untied(table: &Table, input: &Register, result: &Register) -> Option<String> {
    let start = |register| {
        physical(table, register).and_then(|physical| physical.runs.first()).map(|run| (run.root, run.start))
    };
    (start(input) != start(result))
        .then(|| format!("the input in {} is tied to the result, which is in {}", input.name, result.name))
}

fn clobbered(table: &Table, result: &Register, input: &Register) -> Option<String> {
    let complaint = || format!("the early-clobber result in {} overlaps the input in {}", result.name, input.name);
    (!input.is_def && !input.is_undef && overlap(table, result, input)).then(complaint)
}

fn of_shape(table: &Table, shape: &Shape, operands: &[Operand]) -> Vec<String> {
    let mut complaints = Vec::new();
    let ruled = || {
        operands
            .iter()
            .zip(&shape.operands)
            .enumerate()
            .filter_map(|(index, (operand, rule))| Some((index, operand.register()?, rule)))
    };
    for (index, register, rule) in ruled() {
        complaints.extend(outside_class(table, register, rule.class));
        complaints.extend(rule.tie.and_then(|tie| untied(table, register, operands.get(tie)?.register()?)));
        if rule.is_early {
            let inputs = ruled().filter(|(_, _, rule)| rule.tie != Some(index));
            complaints.extend(inputs.filter_map(|(_, input, _)| clobbered(table, register, input)));
        }
    }
    complaints
}

/// Inline asm names an operand's class in the flag before it, as in `regdef:GR64`.
fn asm_classes(table: &Table, asm: &Instruction) -> Vec<String> {
    let complaint = |pair: &[Operand]| {
        let flag = pair[0].plain()?.trim_end_matches([']', '/', '*', ' ']);
        let class = ["regdef:", "regdef-ec:", "reguse:"].iter().find_map(|kind| flag.split_once(kind))?.1;
        outside_class(table, pair[1].register()?, &class.split(' ').next()?.to_ascii_lowercase())
    };
    asm.explicit().windows(2).filter_map(complaint).collect()
}

/// Inline asm has no opcode to state its ties and early clobbers, so the listing before allocation does.
pub(super) fn of_asm(table: &Table, before: &Instruction, after: &Instruction, matched: &Match) -> Vec<String> {
    let placed = || matched.partners.iter().filter_map(|partner| Some((partner.before, partner.after.register()?)));
    let operand = |tie: u16| after.explicit().get(usize::from(tie))?.register();
    let mut complaints: Vec<_> = placed().filter_map(|(old, new)| untied(table, new, operand(old.tie?)?)).collect();
    let clobbers = before.implicit().map(|register| (register, register));
    for (old_result, result) in placed().chain(clobbers).filter(|(old, _)| old.is_early) {
        let is_free = |old: &Register| {
            let is_tied_to_it = old.tie.and_then(operand).is_some_and(|tied| std::ptr::eq(tied, result));
            // An input that is the very value of a tied one is meant to share its register.
            !is_tied_to_it
                && !old.is_undef
                && old.name != old_result.name
                && (old.is_virtual() || old_result.is_virtual())
        };
        let inputs = placed().filter(|(old, _)| is_free(old));
        complaints
            .extend(inputs.filter_map(|(_, input)| clobbered(table, result, &Register { is_undef: false, ..*input })));
    }
    complaints
}
