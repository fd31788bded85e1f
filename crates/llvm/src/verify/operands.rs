//! The number, kinds, classes and ties of an instruction's operands.

use super::Verifier;
use super::low_level_type::Type;
use crate::mir::{Instruction, Operand, Property, Register};
use crate::table::{Flag, InstrDesc, OperandDesc, RegClass, Role, Run};
use regscope_core::{Rule, rule};

type Diagnostic = (Rule, String);

/// `$noreg` and `$rip` are registers too.
fn is_register(operand: &Operand) -> bool {
    matches!(operand, Operand::Register(_) | Operand::Plain("$noreg" | "$rip"))
}

fn is_frame_index(operand: &Operand) -> bool {
    operand.text().starts_with("%stack.") || operand.text().starts_with("%fixed-stack.")
}

impl<'a> Verifier<'a> {
    pub(super) fn operands(&mut self) {
        let listing = self.listing;
        for (at, instruction) in listing.indexed() {
            let mut diagnostics = self.against_kindest_desc(instruction);
            for register in instruction.registers() {
                if register.is_virtual() {
                    diagnostics.extend(self.virtual_register(register));
                } else {
                    diagnostics.extend(physical_register(register));
                }
                diagnostics.extend(self.stated_tie(instruction, register));
            }
            for (rule, message) in diagnostics {
                self.report(rule, at, message);
            }
        }
    }

    fn against_kindest_desc(&self, instruction: &Instruction<'a>) -> Vec<Diagnostic> {
        let mut least: Option<Vec<Diagnostic>> = None;
        for desc in instruction.opcode.iter().flat_map(|opcode| &opcode.descs) {
            let diagnostics = self.against_desc(desc, instruction);
            if diagnostics.is_empty() {
                return diagnostics;
            }
            least = least.filter(|least| least.len() <= diagnostics.len()).or(Some(diagnostics));
        }
        least.unwrap_or_default()
    }

    fn against_desc(&self, desc: &InstrDesc, instruction: &Instruction<'a>) -> Vec<Diagnostic> {
        let (operands, opcode) = (instruction.explicit(), instruction.name);
        if instruction.has_metadata || matches!(opcode, "STATEPOINT" | "PATCHPOINT") {
            return Vec::new();
        }
        if let Some(message) = wrong_count(desc, instruction) {
            return vec![(rule::OPERAND, message)];
        }
        let mut diagnostics = Vec::new();
        for (index, (operand, operand_desc)) in operands.iter().zip(&desc.operands).enumerate() {
            if let Some(wanted) = wanted_kind(desc, index, operand, opcode) {
                let message = format!("operand {index} of {opcode} must be {wanted}, and {} is not", operand.text());
                diagnostics.push((rule::OPERAND, message));
            }
            diagnostics.extend(self.required_tie(operands, index, operand_desc));
            if let Some(register) = operand.register().filter(|_| !desc.is(Flag::Generic))
                && let Some(reason) = self.outside_operand_class(register, operand_desc)
            {
                let class = operand_desc.class.replace('*', "gr64");
                let message = format!("operand {index} of {opcode} must be in class {class}, and {reason}");
                diagnostics.push((rule::REGISTER_CLASS, message));
            }
        }
        diagnostics
    }

    fn required_tie(&self, operands: &[Operand], index: usize, desc: &OperandDesc) -> Option<Diagnostic> {
        let written = operands[index].register().and_then(|register| register.tie).map(usize::from);
        let Some(tie) = desc.tie else {
            return written.map(|_| (rule::TIE, format!("operand {index} must not be tied")));
        };
        let message = match (&operands[index], operands.get(tie)?) {
            (input, _) if !is_register(input) => format!("operand {index} is tied, so it must be a register"),
            // A MIR file leaves out the ties that the opcode implies.
            (Operand::Register(_), _) if written != Some(tie) && (self.listing.is_log || written.is_some()) => {
                format!("operand {index} must be tied to operand {tie}")
            }
            (Operand::Register(input), Operand::Register(result)) => return self.differing(input, result),
            _ => return None,
        };
        Some((rule::TIE, message))
    }

    /// A tie that the text states, as those of inline asm and statepoints are.
    fn stated_tie(&self, instruction: &Instruction, input: &Register) -> Option<Diagnostic> {
        let tie = usize::from(input.tie?);
        match instruction.operands.get(tie).and_then(Operand::register).filter(|result| result.is_def) {
            Some(result) => self.differing(input, result),
            None => Some((rule::TIE, format!("{} is tied to operand {tie}, which is not a result", input.name))),
        }
    }

    fn differing(&self, input: &Register, result: &Register) -> Option<Diagnostic> {
        let must_match = self.listing.has(Property::TiedOpsRewritten) || !(input.is_virtual() || result.is_virtual());
        let (input, result) = (input.name, result.name);
        (must_match && input != result).then(|| {
            (rule::TIE, format!("the input {input} is tied to the result {result}, so they must be one register"))
        })
    }

    /// Why a register may not stand where a class is asked for.
    fn outside_operand_class(&self, register: &Register<'a>, desc: &OperandDesc) -> Option<String> {
        // On AMDGPU an operand's class depends on the processor, which neither the dump nor the table shows.
        if self.subtarget.hooks.has_lanes() {
            return None;
        }
        // Only x86 has such operands, and they are as wide as the function's pointers.
        if desc.class == "*" {
            let [wide, narrow] = self.pointer_classes;
            return self
                .outside_class(register, wide?)
                .filter(|_| narrow.is_some_and(|narrow| self.outside_class(register, narrow).is_some()));
        }
        self.outside_class(register, self.table.class_of(desc)?)
    }

    fn outside_class(&self, register: &Register<'a>, wanted: &RegClass) -> Option<String> {
        let name = register.name;
        let Some(info) = self.listing.info(register) else {
            return (!wanted.contains(register.physical()?)).then(|| format!("{name} is not"));
        };
        let Some(class) = info.class else {
            return self.is_generic(&info.class_name).then(|| format!("{name} has no class"));
        };
        match register.part {
            "" if std::ptr::eq(class, wanted) || class.is_subclass_of(wanted) => None,
            "" => Some(format!("{name} is in {}", info.class_name)),
            part => (!self.part_fits(class, part, wanted)?).then(|| format!("{name}.{part} is not")),
        }
    }

    fn part_fits(&self, class: &RegClass, part: &str, wanted: &RegClass) -> Option<bool> {
        let (start, size) = class.part(part)?.next().filter(|_| class.count == 1)?;
        let wholes = self.table.members(class).filter_map(|member| member.runs.first());
        let mut parts = wholes.map(|run| Run { start: run.start + start, size, ..*run });
        Some(parts.any(|part| self.table.members(wanted).any(|member| member.runs[..] == [part])))
    }

    fn bank(&self, name: &str) -> Option<Option<u32>> {
        self.subtarget.description.banks.iter().find(|(bank, _)| *bank == name).map(|&(_, bits)| bits)
    }

    pub(super) fn is_generic(&self, class: &str) -> bool {
        class == "_" || self.bank(class).is_some()
    }

    fn virtual_register(&self, register: &Register<'a>) -> Option<Diagnostic> {
        let (name, listing) = (register.name, self.listing);
        if listing.has(Property::NoVRegs) {
            let message = format!("{name} is virtual, in a function that is marked as having no such registers");
            return Some((rule::PROPERTIES, message));
        }
        if register.part.is_empty() && !listing.virtuals.has_types {
            return None;
        }
        let class = listing.class_name(register)?;
        if !self.is_generic(class) {
            let is_missing = !register.part.is_empty() && listing.info(register)?.class?.part(register.part).is_none();
            let message = || format!("{name} is in class {class}, which has no part {}", register.part);
            return is_missing.then(|| (rule::REGISTER_CLASS, message()));
        }
        let bits = self.type_of(register).map(Type::bits);
        let (rule, reason) = match self.bank(class) {
            _ if register.is_undef => (rule::OPERAND, "is generic, so it cannot be undef"),
            _ if !register.part.is_empty() => (rule::OPERAND, "is generic, so it takes no sub-register index"),
            _ if listing.has(Property::Selected) => {
                (rule::PROPERTIES, "is generic, in a function that is marked as selected")
            }
            None if listing.has(Property::RegBankSelected) => {
                (rule::PROPERTIES, "has no bank, though banks have been selected")
            }
            Some(Some(most)) if bits > Some(most) => (rule::REGISTER_CLASS, "is wider than its bank"),
            _ => return None,
        };
        Some((rule, format!("{name} {reason}")))
    }
}

fn wrong_count(desc: &InstrDesc, instruction: &Instruction) -> Option<String> {
    let (operands, wanted) = (instruction.explicit(), desc.operands.len());
    let is_variadic = desc.is(Flag::Variadic);
    let masks = operands.iter().rev().take_while(|operand| matches!(operand, Operand::Mask(_))).count();
    let given = if is_variadic { instruction.operands.len() } else { operands.len() - masks };
    let is_extra = |operand: &Operand| {
        !matches!(operand, Operand::Mask(_) | Operand::Plain("$noreg")) && !operand.text().contains("<mcsymbol")
    };
    let is_wrong = given < wanted || (!is_variadic && operands[wanted..].iter().any(is_extra));
    let least = if is_variadic { "at least " } else { "" };
    is_wrong.then(|| format!("{} takes {least}{wanted} explicit operands, and has {given}", instruction.name))
}

/// What an operand must be, if it is something else.
fn wanted_kind(desc: &InstrDesc, index: usize, operand: &Operand, opcode: &str) -> Option<&'static str> {
    let is_optional = desc.is(Flag::Variadic) && index + 1 == desc.operands.len() && index >= desc.results;
    let operand_desc = &desc.operands[index];
    match operand_desc.class {
        _ if is_optional || operand_desc.is_optional_result => None,
        _ if index < desc.results => (!operand.is_def() && operand.text() != "$noreg").then_some("a result"),
        _ if operand.is_def() => Some("an input"),
        // A target's own generic opcodes are not held to their descriptions.
        "#" if opcode.starts_with("G_") && !desc.is(Flag::Generic) => None,
        "#" => is_register(operand).then_some("an immediate"),
        _ => (operand_desc.is_register && !is_register(operand) && !is_frame_index(operand)).then_some("a register"),
    }
}

fn physical_register(register: &Register) -> Option<Diagnostic> {
    let name = register.name;
    if !register.part.is_empty() {
        return Some((rule::OPERAND, format!("{name} is physical, so it takes no sub-register index")));
    }
    let is_reserved = register.is_renamable && register.physical()?.role == Role::Reserved;
    is_reserved.then(|| (rule::OPERAND, format!("{name} is reserved, so it cannot be renamable")))
}
