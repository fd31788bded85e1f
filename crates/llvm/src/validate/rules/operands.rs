//! Classes, ties and early clobbers.

use crate::mir::{Instruction, MachineFunction, Operand, Register};
use crate::table::{Flag, InstrDesc, RegClass, Table};
use crate::target::Subtarget;
use crate::validate::matching::Match;
use crate::validate::stack_maps;
use crate::validate::unpaired::Cell;

/// What an allocated instruction breaks of its opcode's rules, in the version of LLVM that is kindest to it.
pub(in crate::validate) fn of_opcode(table: &'static Table, instruction: &Instruction) -> Vec<String> {
    if instruction.is_inline_asm() {
        return asm_classes(table, instruction);
    }
    let mut least: Option<Vec<String>> = None;
    for desc in instruction.opcode.iter().flat_map(|opcode| &opcode.descs) {
        let broken = of_desc(table, desc, instruction.explicit());
        if broken.is_empty() {
            return broken;
        }
        least = least.filter(|least| least.len() < broken.len()).or(Some(broken));
    }
    least.unwrap_or_default()
}

/// The rules that only the instruction before allocation states.
pub(in crate::validate) fn of_pair(
    subtarget: Subtarget,
    function: &MachineFunction,
    before: &Instruction,
    after: &Instruction,
    matched: &Match,
) -> Vec<String> {
    if before.is_inline_asm() {
        return [of_asm(before, after, matched), moved(before.fixed_asm_registers(), matched)].concat();
    }
    if stack_maps::is_stack_map(before) {
        return stack_maps::broken_rules(function, before, after, matched);
    }
    let mut broken = Vec::new();
    if before.is(Flag::Return) && !before.is(Flag::Call) {
        let results = before.explicit().iter().filter_map(Operand::register);
        broken = moved(results.filter(|result| !result.is_virtual()), matched);
    }
    // A predicated instruction's result keeps the value of such an input.
    for (old, new) in before.implicit().zip(after.implicit()) {
        let result = old.tie.and_then(|tie| after.explicit().get(usize::from(tie))?.register());
        broken.extend(result.and_then(|result| untied(new, result)));
    }
    for partner in &matched.partners {
        let (Cell::Register(register), Some(class)) = (partner.after, function.class_name(partner.before)) else {
            continue;
        };
        let allowed = subtarget.hooks.pointer_classes(before, class);
        let outside = |&name: &&str| outside_class(register, name, subtarget.table.class(name));
        if allowed.iter().all(|name| outside(name).is_some()) {
            broken.extend(allowed.first().and_then(outside));
        }
    }
    broken
}

/// Another register will not do for a `fixed` one, though it holds the same value: a caller or an asm's text looks there.
fn moved<'a>(fixed: impl Iterator<Item = &'a Register<'a>>, matched: &Match) -> Vec<String> {
    let broken = |old: &Register| {
        let partner = matched.partners.iter().find(|partner| std::ptr::addr_eq(partner.before, old))?;
        let new = partner.after.register().filter(|_| !partner.is_same())?;
        Some(format!("this operand must be in {}, and is in {}", old.name, new.name))
    };
    fixed.filter_map(broken).collect()
}

fn outside_class(register: &Register, name: &str, class: Option<&RegClass>) -> Option<String> {
    let is_inside = class?.contains(register.physical()?);
    (!is_inside).then(|| format!("this operand must be in class {name}, and {} is not", register.name))
}

fn untied(input: &Register, result: &Register) -> Option<String> {
    let start = |register: &Register| register.physical()?.runs.first().map(|run| (run.root, run.start));
    (start(input) != start(result))
        .then(|| format!("the input in {} is tied to the result, which is in {}", input.name, result.name))
}

/// An undefined input counts: many encodings are illegal if the two are one register, whatever it holds.
fn clobbered(result: &Register, input: &Register) -> Option<String> {
    (!input.is_def && result.overlaps(input))
        .then(|| format!("the early-clobber result in {} overlaps the input in {}", result.name, input.name))
}

fn of_desc(table: &'static Table, desc: &InstrDesc, operands: &[Operand]) -> Vec<String> {
    let mut broken = Vec::new();
    let described = || {
        let pairs = operands.iter().zip(&desc.operands).enumerate();
        pairs.filter_map(|(index, (operand, desc))| Some((index, operand.register()?, desc)))
    };
    for (index, register, desc) in described() {
        broken.extend(outside_class(register, desc.class, table.class_of(desc)));
        broken.extend(desc.tie.and_then(|tie| untied(register, operands.get(tie)?.register()?)));
        if desc.is_early {
            let inputs = described().filter(|(.., desc)| desc.tie != Some(index));
            broken.extend(inputs.filter_map(|(_, input, _)| clobbered(register, input)));
        }
    }
    broken
}

/// Inline asm names an operand's class in the flag before it, as in `regdef:GR64`.
fn asm_classes(table: &Table, asm: &Instruction) -> Vec<String> {
    let broken = |pair: &[Operand]| {
        let flag = pair[0].asm_flag()?;
        let class = ["regdef:", "regdef-ec:", "reguse:"].iter().find_map(|kind| flag.split_once(kind))?.1;
        let class = class.split(' ').next()?.to_ascii_lowercase();
        outside_class(pair[1].register()?, &class, table.class(&class))
    };
    asm.explicit().windows(2).filter_map(broken).collect()
}

/// Inline asm has no opcode to state its ties and early clobbers.
fn of_asm(before: &Instruction, after: &Instruction, matched: &Match) -> Vec<String> {
    let placed = || matched.partners.iter().filter_map(|partner| Some((partner.before, partner.after.register()?)));
    let operand = |tie: u16| after.explicit().get(usize::from(tie))?.register();
    let mut broken: Vec<_> = placed().filter_map(|(old, new)| untied(new, operand(old.tie?)?)).collect();
    let clobbers = before.implicit().map(|register| (register, register));
    for (old_result, result) in placed().chain(clobbers).filter(|(old, _)| old.is_early) {
        let must_differ = |old: &Register| {
            let is_tied_to_it = old.tie.and_then(operand).is_some_and(|tied| std::ptr::eq(tied, result));
            // An input that is the very value of a tied one is meant to share its register.
            let is_chosen = old_result.is_virtual() || (old.is_virtual() && !old.is_undef);
            is_chosen && !is_tied_to_it && old.name != old_result.name
        };
        broken.extend(placed().filter(|(old, _)| must_differ(old)).filter_map(|(_, input)| clobbered(result, input)));
    }
    broken
}
