//! The number, kinds, classes and ties of an instruction's operands.

use super::super::instruction::{Instruction, Operand, Register};
use super::super::lore::{self, Role};
use super::super::table::{Class, Flag, OperandRule, Run, Shape};
use super::low_level_type::Type;
use super::{Checker, placed};
use regscope_core::{Rule, rule};

type Complaint = (Rule, String);

/// `$noreg` and `$rip` are registers too.
fn is_register(operand: &Operand) -> bool {
    matches!(operand, Operand::Register(_) | Operand::Plain("$noreg" | "$rip"))
}

impl<'a> Checker<'a> {
    pub(super) fn operands(&mut self) {
        let listing = self.listing;
        let has_no_virtuals = listing.has("NoVRegs", "noVRegs");
        let are_ties_rewritten = listing.has("TiedOpsRewritten", "");
        for (at, instruction) in placed(listing) {
            let mut complaints: Option<Vec<Complaint>> = None;
            for shape in self.opcodes[at.0][at.1].into_iter().flat_map(|opcode| &opcode.shapes) {
                let own = self.against_shape(shape, instruction, are_ties_rewritten);
                if complaints.as_ref().is_none_or(|least| own.len() < least.len()) && complaints.insert(own).is_empty()
                {
                    break;
                }
            }
            let mut complaints = complaints.unwrap_or_default();
            for register in instruction.registers() {
                complaints.extend(match register.is_virtual() {
                    true if has_no_virtuals => Some((
                        rule::PROPERTIES,
                        format!(
                            "{} is virtual, in a function that is marked as having no such registers",
                            register.name
                        ),
                    )),
                    true => self.virtual_register(register),
                    false => self.physical_register(register),
                });
                complaints.extend(own_tie(instruction, register, are_ties_rewritten));
            }
            complaints.into_iter().for_each(|(rule, message)| self.report(rule, at, message));
        }
    }

    fn against_shape(&self, shape: &Shape, instruction: &Instruction<'a>, are_ties_rewritten: bool) -> Vec<Complaint> {
        let (operands, opcode) = (instruction.explicit(), instruction.opcode);
        let is_variadic = shape.is(Flag::Variadic);
        if instruction.has_metadata || matches!(opcode, "STATEPOINT" | "PATCHPOINT") {
            return Vec::new();
        }
        let masks = operands.iter().rev().take_while(|own| matches!(own, Operand::Mask(_))).count();
        let given = if is_variadic { instruction.operands.len() } else { operands.len() - masks };
        let is_extra = |own: &Operand| {
            !matches!(own, Operand::Mask(_) | Operand::Plain("$noreg")) && !own.text().starts_with("<mcsymbol")
        };
        if given < shape.operands.len() || (!is_variadic && operands[shape.operands.len()..].iter().any(is_extra)) {
            let least = if is_variadic { "at least " } else { "" };
            return vec![(
                rule::OPERAND,
                format!("{opcode} takes {least}{} explicit operands, and has {given}", shape.operands.len()),
            )];
        }
        let mut complaints = Vec::new();
        for (index, (operand, own_rule)) in operands.iter().zip(&shape.operands).enumerate() {
            let is_optional = is_variadic && index + 1 == shape.operands.len() && index >= shape.results;
            let is_def = operand.register().is_some_and(|register| register.is_def);
            let wanted = match own_rule.class {
                _ if is_optional => None,
                _ if index < shape.results => (!is_def && operand.text() != "$noreg").then_some("a result"),
                _ if is_def => Some("an input"),
                // A target's own generic opcodes are not held to their descriptions.
                "#" if opcode.starts_with("G_") && !shape.is(Flag::Generic) => None,
                "#" => is_register(operand).then_some("an immediate"),
                _ => {
                    let is_frame_index =
                        || operand.text().starts_with("%stack.") || operand.text().starts_with("%fixed-stack.");
                    (own_rule.is_register && !is_register(operand) && !is_frame_index()).then_some("a register")
                }
            };
            complaints.extend(wanted.map(|wanted| {
                (rule::OPERAND, format!("operand {index} of {opcode} must be {wanted}, and {} is not", operand.text()))
            }));
            complaints.extend(self.required_tie(operands, index, own_rule, are_ties_rewritten));
            if let Some(register) = operand.register().filter(|_| !shape.is(Flag::Generic)) {
                complaints.extend(self.outside_class(register, own_rule.class).map(|reason| {
                    (
                        rule::REGISTER_CLASS,
                        format!(
                            "operand {index} of {opcode} must be in class {}, and {reason}",
                            own_rule.class.replace('*', "gr64")
                        ),
                    )
                }));
            }
        }
        complaints
    }

    fn required_tie(
        &self,
        operands: &[Operand],
        index: usize,
        own_rule: &OperandRule,
        are_ties_rewritten: bool,
    ) -> Option<Complaint> {
        let written = operands[index].register().and_then(|register| register.tie).map(usize::from);
        let Some(tie) = own_rule.tie else {
            return written.map(|_| (rule::TIE, format!("operand {index} must not be tied")));
        };
        let message = match (&operands[index], operands.get(tie)?) {
            (input, _) if !is_register(input) => format!("operand {index} is tied, so it must be a register"),
            // A MIR file leaves out the ties that the opcode implies.
            (Operand::Register(_), _) if written != Some(tie) && (self.listing.is_log || written.is_some()) => {
                format!("operand {index} must be tied to operand {tie}")
            }
            (Operand::Register(input), Operand::Register(result)) => {
                return differing(input, result, are_ties_rewritten);
            }
            _ => return None,
        };
        Some((rule::TIE, message))
    }

    /// Why a register may not stand where a class is asked for.
    fn outside_class(&self, register: &Register<'a>, wanted: &str) -> Option<String> {
        let name = register.name;
        // Only x86 has such operands, and they are as wide as the function's pointers.
        if wanted == "*" {
            return self.outside_class(register, "gr32").and(self.outside_class(register, "gr64"));
        }
        if !register.is_virtual() {
            return (!self.table.class(wanted)?.contains(self.physical(name)?)).then(|| format!("{name} is not"));
        }
        let own = self.class_name(register).filter(|&own| own != wanted || !register.part.is_empty())?;
        let wanted = self.table.class(wanted)?;
        let Some(class) = self.table.class(own) else {
            return self.is_generic(own).then(|| format!("{name} has no class"));
        };
        match register.part {
            "" => (!class.is_subclass_of(wanted)).then(|| format!("{name} is in {own}")),
            part => (!self.part_fits(class, part, wanted)?).then(|| format!("{name}.{part} is not")),
        }
    }

    fn part_fits(&self, class: &Class, part: &str, wanted: &Class) -> Option<bool> {
        let (start, size) = class.part(part)?.next().filter(|_| class.count == 1)?;
        let mut parts = self.table.members(class).filter_map(|member| member.runs.first()).map(|run| Run {
            start: run.start + start,
            size,
            ..*run
        });
        Some(parts.any(|part| self.table.members(wanted).any(|member| member.runs[..] == [part])))
    }

    pub(super) fn is_generic(&self, class: &str) -> bool {
        class == "_" || lore::bank(self.table.target, class).is_some()
    }

    fn physical_register(&self, register: &Register) -> Option<Complaint> {
        let name = register.name;
        if !register.part.is_empty() {
            return Some((rule::OPERAND, format!("{name} is physical, so it takes no sub-register index")));
        }
        let is_reserved = register.is_renamable && self.physical(name)?.role == Role::Reserved;
        is_reserved.then(|| (rule::OPERAND, format!("{name} is reserved, so it cannot be renamable")))
    }

    fn virtual_register(&self, register: &Register<'a>) -> Option<Complaint> {
        let (name, listing) = (register.name, self.listing);
        if register.part.is_empty() && listing.kinds.is_empty() {
            return None;
        }
        let own = self.class_name(register)?;
        if !self.is_generic(own) {
            let is_missing = !register.part.is_empty() && self.table.class(own)?.part(register.part).is_none();
            return is_missing.then(|| {
                (rule::REGISTER_CLASS, format!("{name} is in class {own}, which has no part {}", register.part))
            });
        }
        let bits = self.type_of(register).map(Type::bits);
        let (rule, complaint) = match lore::bank(self.table.target, own) {
            _ if register.is_undef => (rule::OPERAND, "is generic, so it cannot be undef"),
            _ if !register.part.is_empty() => (rule::OPERAND, "is generic, so it takes no sub-register index"),
            _ if listing.has("Selected", "selected") => {
                (rule::PROPERTIES, "is generic, in a function that is marked as selected")
            }
            None if listing.has("RegBankSelected", "regBankSelected") => {
                (rule::PROPERTIES, "has no bank, though banks have been selected")
            }
            Some(Some(most)) if bits > Some(most) => (rule::REGISTER_CLASS, "is wider than its bank"),
            _ => return None,
        };
        Some((rule, format!("{name} {complaint}")))
    }
}

/// A tie that the text states, as those of inline asm and statepoints are.
fn own_tie(instruction: &Instruction, input: &Register, are_ties_rewritten: bool) -> Option<Complaint> {
    let tie = usize::from(input.tie?);
    match instruction.operands.get(tie).and_then(Operand::register).filter(|result| result.is_def) {
        Some(result) => differing(input, result, are_ties_rewritten).filter(|_| are_ties_rewritten),
        None => Some((rule::TIE, format!("{} is tied to operand {tie}, which is not a result", input.name))),
    }
}

fn differing(input: &Register, result: &Register, are_ties_rewritten: bool) -> Option<Complaint> {
    let must_match = are_ties_rewritten || !(input.is_virtual() || result.is_virtual());
    (must_match && input.name != result.name).then(|| {
        (
            rule::TIE,
            format!("the input {} is tied to the result {}, so they must be one register", input.name, result.name),
        )
    })
}
