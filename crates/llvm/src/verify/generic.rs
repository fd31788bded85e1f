//! The type rules of GlobalISel's `G_*` opcodes, and of copies between typed registers.

use super::low_level_type::Type;
use super::{At, Verifier};
use crate::mir::edges::named_blocks;
use crate::mir::{Instruction, MemOperand, Operand, Property, Register};
use crate::table::{Flag, Opcode};
use itertools::Itertools;
use regscope_core::rule;

/// Each condition, with what it asks for.
type Demands = Vec<(bool, &'static str)>;

impl<'a> Verifier<'a> {
    pub(super) fn type_of(&self, register: &Register) -> Option<Type> {
        Type::parse(self.listing.info(register)?.low_level_type)
    }

    pub(super) fn generic_instructions(&mut self) {
        for (at, instruction) in self.listing.indexed() {
            match instruction.opcode {
                Some(opcode) if opcode.is(Flag::Generic) => self.generic(at, instruction, opcode),
                _ if !self.listing.virtuals.has_types => {}
                _ if instruction.name == "COPY" || instruction.name.starts_with("G_ASSERT_") => {
                    self.copy(at, instruction)
                }
                _ => {}
            }
        }
    }

    fn generic(&mut self, at: At, instruction: &Instruction<'a>, opcode: &Opcode) {
        let (name, operands) = (instruction.name, instruction.explicit());
        if self.listing.has(Property::Selected) {
            self.report(rule::PROPERTIES, at, format!("{name} is generic, in a function that is marked as selected"));
        }
        if let Some(physical) = instruction.registers().find(|register| !register.is_virtual()) {
            self.report(
                rule::OPERAND,
                at,
                format!("{name} is generic, so it cannot take the physical register {}", physical.name),
            );
        }
        if opcode.is_always(Flag::Branch)
            && !opcode.is(Flag::IndirectBranch)
            && name != "G_BRJT"
            && named_blocks(instruction).next().is_none()
        {
            self.report(rule::OPERAND, at, format!("{name} must name a block"));
        }
        let types = operands.iter().map(|operand| self.type_of(operand.register()?)).collect_vec();
        let mismatches = opcode.descs.iter().map(|desc| {
            let typed =
                || desc.operands.iter().zip(operands).zip(&types).filter(|((desc, _), _)| desc.class.starts_with('@'));
            typed().find_map(|((operand_desc, operand), kind)| {
                let first = typed()
                    .filter(|((other, _), _)| other.class == operand_desc.class)
                    .find_map(|((_, first), kind)| Some((first, (*kind)?)));
                let has_class = || {
                    operand
                        .register()
                        .and_then(|register| self.listing.class_name(register))
                        .is_none_or(|class| !self.is_generic(class))
                };
                match (kind, first) {
                    (Some(kind), Some((first, wanted))) if *kind != wanted => Some(format!(
                        "{} is {kind}, but {name} needs it to have the type of {}, which is {wanted}",
                        operand.text(),
                        first.text()
                    )),
                    // A type is printed once for all the results that share it.
                    (None, _) if has_class() => {
                        Some(format!("{} must be a virtual register with a type", operand.text()))
                    }
                    _ => None,
                }
            })
        });
        if let Some(message) = mismatches.min().flatten() {
            return self.report(rule::TYPE, at, message);
        }
        let memory = instruction.memory_operands().collect_vec();
        for (_, demand) in demands(instruction, &types, &memory).into_iter().flatten().filter(|(holds, _)| !holds) {
            self.report(rule::TYPE, at, format!("{name} needs {demand}"));
        }
    }

    fn copy(&mut self, at: At, copy: &Instruction<'a>) {
        let [Operand::Register(to), Operand::Register(from), ..] = copy.explicit() else { return };
        let (typed, kind, other) = match (self.type_of(to), self.type_of(from)) {
            (Some(left), Some(right)) if left != right => {
                return self.report(
                    rule::TYPE,
                    at,
                    format!("{} is {left}, so it cannot be a copy of {}, which is {right}", to.name, from.name),
                );
            }
            (Some(kind), None) => (to, kind, from),
            (None, Some(kind)) => (from, kind, to),
            _ => return,
        };
        let sizes = match other.physical() {
            Some(physical) => self.table.classes_of(physical).map(|class| class.size()).collect(),
            None => {
                self.listing.info(other).and_then(|info| info.class).map(|class| class.size()).into_iter().collect_vec()
            }
        };
        let is_whole = to.part.is_empty() && from.part.is_empty();
        if is_whole && !kind.is_scalable && !sizes.is_empty() && !sizes.iter().any(|size| size * 8 == kind.bits()) {
            self.report(
                rule::TYPE,
                at,
                format!(
                    "a copy keeps its size, but {} is {kind}, and {} does not have {} bits",
                    typed.name,
                    other.name,
                    kind.bits()
                ),
            );
        }
    }
}

fn lanes_match(left: Type, right: Type) -> (bool, &'static str) {
    (left.lanes == right.lanes, "as many lanes in its result as in its input")
}

/// `None` where an operand or a type is missing, which other rules report.
fn demands(instruction: &Instruction, types: &[Option<Type>], memory: &[MemOperand]) -> Option<Demands> {
    let operands = instruction.explicit();
    let kind = |index: usize| *types.get(index)?;
    let text = |index: usize| operands.get(index).map(Operand::text);
    let number = |index: usize| operands.get(index)?.immediate();
    let are_alike = |types: &[Option<Type>]| types.iter().flatten().all_equal();
    let name = instruction.name.strip_prefix("G_")?;
    if name.starts_with("INTRINSIC") && !["TRUNC", "ROUND", "RINT"].iter().any(|word| name.contains(word)) {
        let first = operands.iter().find(|operand| !operand.is_def());
        return Some(vec![(
            first.is_some_and(|first| first.text().starts_with("intrinsic(")),
            "an intrinsic as its first input",
        )]);
    }
    let (result, inputs) = (kind(0)?, types.len() as u64 - 1);
    Some(match name {
        "CONSTANT" | "FCONSTANT" => {
            let bits = match (name, text(1)?.split(' ').next()?) {
                ("CONSTANT", word) => word.strip_prefix('i').and_then(|bits| bits.parse().ok()),
                (_, word) => {
                    [("half", 16), ("bfloat", 16), ("float", 32), ("double", 64), ("x86_fp80", 80), ("fp128", 128)]
                        .iter()
                        .find(|(float, _)| *float == word)
                        .map(|&(_, bits)| bits)
                }
            };
            vec![
                (!result.is_vector(), "a result that is not a vector"),
                (bits == Some(result.bits()), "a typed constant of its result's size"),
            ]
        }
        "LOAD" | "STORE" | "ZEXTLOAD" | "SEXTLOAD" => {
            let accessed = memory.first().and_then(|access| Type::parse(access.low_level_type));
            vec![
                (kind(1)?.is_pointer(), "a pointer as its address"),
                (memory.len() == 1, "one memory operand"),
                (
                    accessed.is_none_or(|access| access.bytes() <= result.bytes()),
                    "an access that is no wider than its value",
                ),
                (
                    !name.contains("EXT") || accessed.is_none_or(|access| access.bits() < result.bits()),
                    "an access that is narrower than its result",
                ),
            ]
        }
        "PHI" => vec![(are_alike(types), "inputs of its result's type")],
        "BITCAST" => vec![
            (result.is_pointer() == kind(1)?.is_pointer(), "two pointers, or none"),
            (result.bits() == kind(1)?.bits(), "two types of one size"),
            (result != kind(1)?, "two different types"),
        ],
        "INTTOPTR" => vec![
            lanes_match(result, kind(1)?),
            (result.has_pointers() && !kind(1)?.has_pointers(), "an integer, and gives a pointer"),
        ],
        "PTRTOINT" => vec![
            lanes_match(result, kind(1)?),
            (!result.has_pointers() && kind(1)?.has_pointers(), "a pointer, and gives an integer"),
        ],
        "ADDRSPACE_CAST" => {
            let spaces = result.address_space.zip(kind(1)?.address_space);
            vec![
                lanes_match(result, kind(1)?),
                (spaces.is_some_and(|(to, from)| to != from), "pointers into two different address spaces"),
            ]
        }
        "PTR_ADD" => vec![(result.has_pointers() && !kind(2)?.has_pointers(), "a pointer and an integer")],
        "PTRMASK" => vec![
            lanes_match(result, kind(2)?),
            (result.has_pointers() && !kind(2)?.has_pointers(), "a pointer and an integer"),
        ],
        "SEXT" | "ZEXT" | "ANYEXT" | "FPEXT" | "TRUNC" | "FPTRUNC" => {
            let (to, from) = (result.element_bits, kind(1)?.element_bits);
            let direction = if name.ends_with("EXT") {
                (to > from, "a result that is wider than its input")
            } else {
                (to < from, "a result that is narrower than its input")
            };
            vec![
                (!result.has_pointers() && !kind(1)?.has_pointers(), "types that are not pointers"),
                lanes_match(result, kind(1)?),
                direction,
            ]
        }
        "SELECT" if kind(1)?.is_vector() => vec![lanes_match(result, kind(1)?)],
        "ICMP" | "FCMP" => vec![lanes_match(result, kind(2)?)],
        "MERGE_VALUES" => vec![
            (!result.is_vector() && !kind(1)?.is_vector(), "types that are not vectors"),
            (are_alike(&types[1..]), "inputs of one type"),
            (u64::from(result.bits()) == u64::from(kind(1)?.bits()) * inputs, "inputs that add up to its result"),
        ],
        "UNMERGE_VALUES" => vec![
            (are_alike(&types[..types.len() - 1]), "results of one type"),
            (
                u64::from(kind(types.len() - 1)?.bits()) == u64::from(result.bits()) * inputs,
                "results that add up to its input",
            ),
        ],
        "BUILD_VECTOR" | "BUILD_VECTOR_TRUNC" => vec![
            (
                result.lanes.map(u64::from) == Some(inputs) && !kind(1)?.is_vector(),
                "a scalar for each lane of a vector",
            ),
            (are_alike(&types[1..]), "inputs of one type"),
            match name {
                "BUILD_VECTOR" => (result.element() == kind(1)?, "inputs of its result's element type"),
                _ => (kind(1)?.bits() > result.element_bits, "inputs that are wider than its result's elements"),
            },
        ],
        "CONCAT_VECTORS" => {
            let lanes = result.lanes.zip(kind(1)?.lanes);
            vec![
                (are_alike(&types[1..]), "inputs of one type"),
                (
                    lanes.is_some_and(|(to, from)| u64::from(to) == u64::from(from) * inputs),
                    "vectors whose lanes add up to its result's",
                ),
            ]
        }
        "EXTRACT" | "INSERT" => {
            let (whole, part, offset) =
                if name == "EXTRACT" { (kind(1)?, result, number(2)) } else { (result, kind(2)?, number(3)) };
            let is_inside =
                offset.is_some_and(|offset| offset.saturating_add(part.bits().into()) <= whole.bits().into());
            vec![(
                part.bits() < whole.bits() && is_inside,
                "a constant offset of a smaller part that lies inside the whole",
            )]
        }
        "JUMP_TABLE" | "BRJT" => vec![
            (result.is_pointer() && text(1)?.starts_with("%jump-table."), "a pointer and a jump table"),
            (name != "BRJT" || !kind(2)?.is_pointer(), "an index that is not a pointer"),
        ],
        "SEXT_INREG" => vec![(
            number(2).is_some_and(|bits| (1..i64::from(result.element_bits)).contains(&bits)),
            "a width from 1 to less than its input's",
        )],
        "SHUFFLE_VECTOR" => {
            let Some(mask) = text(3)?.strip_prefix("shufflemask(") else {
                return Some(vec![(false, "a shuffle mask")]);
            };
            let (lanes, available) =
                (mask.trim_end_matches(')').split(", "), 2 * u64::from(kind(1)?.lanes.unwrap_or(1)));
            vec![
                (
                    kind(1)? == kind(2)? && kind(1)?.element() == result.element(),
                    "two inputs of one type, with its result's elements",
                ),
                (
                    lanes.clone().count() == result.lanes.unwrap_or(1) as usize,
                    "an entry in its mask for each lane of its result",
                ),
                (
                    lanes.filter_map(|lane| lane.parse::<u64>().ok()).all(|lane| lane < available),
                    "a mask that names lanes of its inputs",
                ),
            ]
        }
        "DYN_STACKALLOC" => vec![(
            result.is_pointer() && kind(1)?.is_scalar() && number(2).is_some(),
            "a size and a constant alignment, and gives a pointer",
        )],
        "MEMCPY" | "MEMMOVE" | "MEMSET" => {
            let wanted = &[(false, true), (true, false)][..if name == "MEMSET" { 1 } else { 2 }];
            let addresses = || memory.iter().zip(types).take(wanted.len());
            vec![
                (
                    memory.iter().map(|access| (access.flags.loads, access.flags.stores)).eq(wanted.iter().copied()),
                    "a memory operand that stores, and then one that loads if it copies",
                ),
                (
                    memory.iter().map(|access| Type::parse(access.low_level_type).map(Type::bytes)).all_equal(),
                    "memory operands of one size",
                ),
                (
                    addresses().all(|(access, kind)| {
                        kind.is_none_or(|kind| kind.address_space == Some(access.address_space()))
                    }),
                    "pointers into the address spaces of its memory operands",
                ),
            ]
        }
        "VECREDUCE_SEQ_FADD" | "VECREDUCE_SEQ_FMUL" => vec![(
            result.is_scalar() && kind(1)?.is_scalar() && kind(2)?.is_vector(),
            "a scalar and a vector, and gives a scalar",
        )],
        _ if name.starts_with("VECREDUCE_") => vec![(result.is_scalar(), "a scalar result")],
        _ => return None,
    })
}
