//! RISC-V, in LLVM 14 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved,
    STACK_POINTER, Sample, StackAddress, Target, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Field, Idiom, Sum};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Flag, Kind, Opcode, Role, Table};
use smallvec::SmallVec;

pub(super) struct RiscV(pub &'static Description);

pub(super) const RV64: Description = Description {
    name: "riscv64",
    table: &table_file!("riscv64"),
    classifier: Classifier { role, kind, narrow_classes: &[], pointer_classes: &[], preferred_part: None },
    pointer_size: 8,
    is_big_endian: false,
    other_byte_order: None,
    stack_alignment: 16,
    older: None,
    save_area: 0,
    stack_pointer: "x2",
    frame_pointer: "x8",
    link_register: Some("x1"),
    callee_saved: &[
        "x8", "x9", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "f8_f", "f9_f", "f18_f",
        "f19_f", "f20_f", "f21_f", "f22_f", "f23_f", "f24_f", "f25_f", "f26_f", "f27_f",
    ],
    // The soft-float ABI keeps none of these.
    sometimes_saved: &[
        "f8_f", "f9_f", "f18_f", "f19_f", "f20_f", "f21_f", "f22_f", "f23_f", "f24_f", "f25_f", "f26_f", "f27_f",
    ],
    red_zone: 0,
    saves_in_red_zone: false,
    simplifies: true,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]],
    zero_registers: &["$x0", "$x0_w", "$x0_h", "$x0_pair"],
    environment: &["$frm", "$ssp"],
    status: &["$fflags"],
    kept_by_calls: &["x0", "x2", "x3", "x4", "vlenb"],
    exception_registers: &["x10", "x11"],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: None,
    banks: &[("gprb", None), ("fprb", None), ("vrb", None)],
};

pub(super) const RV32: Description = Description {
    name: "riscv32",
    table: &table_file!("riscv32"),
    classifier: Classifier { kind: kind_in_rv32, ..RV64.classifier },
    pointer_size: 4,
    ..RV64
};

/// RV32 has the same registers and most of the same opcodes.
const ONLY_RV64: [&str; 22] = [
    "LD", "SD", "LWU", "ADDIW", "ADDW", "SUBW", "MULW", "DIVW", "DIVUW", "REMW", "REMUW", "SLLW", "SRLW", "SRAW",
    "SLLIW", "SRLIW", "SRAIW", "ADD_UW", "FMV_X_D", "FMV_D_X", "FCVT_L_D", "FCVT_D_L",
];
const ONLY_RV32: [&str; 3] = ["BuildPairF64Pseudo", "SplitF64Pseudo", "ReadCounterWide"];

fn role(root: &str) -> Role {
    match hooks::split_number(root) {
        ("x", Some(0 | 2..=4)) => Role::Reserved,
        ("x", Some(8 | 9 | 18..=27)) => Role::CalleeSaved,
        ("x" | "f" | "v", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    use Extension::{Sign, Unknown, Zero};
    Some(match opcode.name {
        "LB" => Kind::Load(Access::of(1, Sign)),
        "LBU" => Kind::Load(Access::of(1, Zero)),
        "LH" => Kind::Load(Access::of(2, Sign)),
        "LHU" => Kind::Load(Access::of(2, Zero)),
        "LW" => Kind::Load(Access::of(4, Sign)),
        "LWU" => Kind::Load(Access::of(4, Zero)),
        "FLH" | "LH_INX" => Kind::Load(Access::of(2, Unknown)),
        "FLW" | "LW_INX" => Kind::Load(Access::of(4, Unknown)),
        "LD" | "FLD" | "LD_RV32" | "PseudoRV32ZdinxLD" => Kind::Load(Access::of(8, Unknown)),
        "SB" => Kind::Store(Access::of(1, Unknown)),
        "SH" | "FSH" | "SH_INX" => Kind::Store(Access::of(2, Unknown)),
        "SW" | "FSW" | "SW_INX" => Kind::Store(Access::of(4, Unknown)),
        "SD" | "FSD" | "SD_RV32" | "PseudoRV32ZdinxSD" => Kind::Store(Access::of(8, Unknown)),
        "SEXT_B" => Kind::Move(Access::of(1, Sign)),
        "SEXT_H" => Kind::Move(Access::of(2, Sign)),
        "ZEXT_H_RV64" | "ZEXT_H_RV32" => Kind::Move(Access::of(2, Zero)),
        "PseudoMovImm" => Kind::Immediate,
        "VL1RE8_V" | "VL2RE8_V" | "VL4RE8_V" | "VL8RE8_V" => Kind::Load(Access::WHOLE),
        "VS1R_V" | "VS2R_V" | "VS4R_V" | "VS8R_V" => Kind::Store(Access::WHOLE),
        name if name.starts_with("PseudoVRELOAD") => Kind::Load(Access::WHOLE),
        name if name.starts_with("PseudoVSPILL") => Kind::Store(Access::WHOLE),
        _ => return None,
    })
}

fn kind_in_rv32(opcode: &Opcode) -> Option<Kind> {
    if opcode.name == "LW" { Some(Kind::Load(hooks::bytes(4))) } else { kind(opcode) }
}

impl Target for RiscV {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        hooks::architecture(triple) == self.0.name
    }

    fn evidence(&self, Sample { instruction, class, names_spill_slot }: Sample) -> Option<Evidence> {
        let name = instruction.name;
        let names_own_register = instruction.registers().any(|register| register.name.starts_with("$x"));
        let is_in_family = names_own_register && (class == "gpr" || class == "gprnox0" || name.starts_with("Pseudo"));
        // PowerPC's LD has its offset first, and MIPS has classes of its own.
        let has_offset_first = instruction.explicit().get(1).and_then(Operand::immediate).is_some();
        let is_own_class = class.starts_with("gpr") && !class.starts_with("gpr64") && !class.starts_with("gpr32");
        let is_own_form = (names_own_register || is_own_class) && !has_offset_first;
        let shifts_far = matches!(name, "SLLI" | "SRLI" | "SRAI")
            && instruction.explicit().last().and_then(Operand::immediate).is_some_and(|count| count >= 32);
        let is_save = || {
            let is_saved = |saved: &Register| saved.name == "$x1" || role(&saved.name[1..]) == Role::CalleeSaved;
            let mut slots = instruction.memory_operands().filter_map(|memory| memory.pointer());
            instruction.input(0).is_some_and(|saved| is_saved(saved) && !saved.is_renamable)
                && slots.any(|(slot, _)| slot.strip_prefix("%stack.").is_some_and(|index| index.parse::<u32>().is_ok()))
        };
        // RV64 spills a register, and loads a pointer, as a doubleword.
        let spills_a_word = name == "SW" && (names_spill_slot || is_save()) && names_own_register;
        let loads_pointer =
            name == "LW" && is_own_form && instruction.memory_operands().any(|memory| memory.low_level_type == "p0");
        if is_own_form && (ONLY_RV64.contains(&name) || shifts_far) {
            Some(Evidence::Target)
        } else if ONLY_RV32.contains(&name) || name.ends_with("_RV32") || loads_pointer || spills_a_word {
            Some(Evidence::Sibling(RV32.name))
        } else {
            (is_in_family || name == "UNIMP" || name.starts_with("PseudoV"))
                .then_some(Evidence::Family)
                .or((name == "PseudoRET").then_some(Evidence::Hint))
        }
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        let is_embedded = || function.attributes.features().any(|feature| feature == "e");
        match hooks::split_number(root) {
            ("x", Some(2)) => Some(STACK_POINTER),
            ("x", Some(3 | 4)) => Some(FIXED_BY_PLATFORM),
            ("x", Some(8)) if function.needs_frame_pointer() || function.needs_realignment() => Some(FRAME_POINTER),
            ("x", Some(9)) if function.has_variable_sized_objects() && function.needs_realignment() => {
                Some(BASE_POINTER)
            }
            ("x", Some(16..)) if is_embedded() => Some(Reserved::because("does not exist with the extension E")),
            ("x", Some(23 | 27)) if function.attributes.has_keyword("graalcc") => Some(FIXED_BY_USER),
            _ => function.is_fixed_by_user(root).then_some(FIXED_BY_USER),
        }
    }

    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        match address {
            [object] => hooks::frame_index_with_offset(object, None, 1),
            [object, offset] => hooks::frame_index_with_offset(object, Some(offset), 1),
            _ => None,
        }
    }

    fn is_copy<'a>(&self, instruction: &'a Instruction<'a>) -> Option<(&'a Register<'a>, Access)> {
        let [_, source, last] = instruction.explicit() else { return None };
        let access = match (instruction.name, last.text()) {
            ("ADDI", "0") => Access::of(self.0.pointer_size, Extension::Unknown),
            ("ADDIW", "0") => Access::of(4, Extension::Sign),
            ("ANDI", "255") => Access::of(1, Extension::Zero),
            ("ADD_UW", "$x0") => Access::of(4, Extension::Zero),
            _ => return None,
        };
        Some((source.register()?, access))
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        match (opcode, operands) {
            ("PseudoMovImm", [number]) => number.plain()?.parse().ok(),
            ("ADDI", [zero, number]) if zero.text() == "$x0" => number.plain()?.parse().ok(),
            _ => None,
        }
    }

    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        Some(Extension::Unknown)
    }

    fn unsupported_addition(&self, instruction: &Instruction) -> Option<&'static str> {
        instruction.name.starts_with("PseudoVSET").then_some(
            "LLVM adds it between the two rounds of RISC-V's allocation, so the dumps around each round are needed",
        )
    }

    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        let (name, is_inverted) = match branch.name {
            "BEQ" | "BLT" | "BLTU" => (branch.name, false),
            "BNE" => ("BEQ", true),
            "BGE" => ("BLT", true),
            "BGEU" => ("BLTU", true),
            _ => return None,
        };
        Some(Condition { name: name.into(), is_inverted, is_equality: name == "BEQ" })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        let at = |base: usize| {
            let offset = instruction.explicit().get(base + 1)?.immediate()?;
            Some(Address { base, displacement: Some(base + 1), offset, ..Address::default() })
        };
        if instruction.is_inline_asm() {
            return shapes::asm_addresses(instruction).filter_map(at).collect();
        }
        let address = match instruction.opcode.and_then(kind) {
            Some(Kind::Load(Access::WHOLE) | Kind::Store(Access::WHOLE)) => {
                instruction.explicit().get(1).map(|_| Address { base: 1, ..Address::default() })
            }
            Some(Kind::Load(_) | Kind::Store(_)) => at(1),
            _ => at(0).filter(|_| instruction.name.starts_with("PREFETCH_")),
        };
        address.into_iter().collect()
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        let is_plain = matches!(instruction.opcode.and_then(kind), Some(Kind::Load(_) | Kind::Store(_)));
        (is_plain || instruction.name == "ADDI").then(|| Field::signed(12))
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let (last, width) = (|| instruction.explicit().last()?.immediate(), self.0.pointer_size);
        Some(match instruction.name {
            "ADDI" => Sum::offset(last()?, width),
            "ADDIW" => Sum::offset(last()?, 4),
            "LUI" => Sum { terms: SmallVec::new(), constant: last()?.checked_mul(1 << 12)?, width: 4 },
            "SLLI" => Sum {
                terms: [(1, 1 << last().filter(|count| (0..32).contains(count))?)][..].into(),
                constant: 0,
                width,
            },
            "ADD" => Sum::of(1, 1, width),
            "SUB" => Sum::of(1, -1, width),
            "SH1ADD" => Sum::of(2, 1, width),
            "SH2ADD" => Sum::of(4, 1, width),
            "SH3ADD" => Sum::of(8, 1, width),
            _ => return None,
        })
    }

    fn alignment_of_mask(&self, instruction: &Instruction) -> Option<i64> {
        shapes::negated_power(instruction).filter(|_| instruction.name == "ANDI")
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let (source, width) = match (instruction.name, instruction.explicit().get(1..)?) {
            ("FSGNJ_H", [source, same]) if source.text() == same.text() => (source, Some(2)),
            ("FSGNJ_S", [source, same]) if source.text() == same.text() => (source, Some(4)),
            ("FSGNJ_D", [source, same]) if source.text() == same.text() => (source, Some(8)),
            ("PseudoMV_FPR16INX", [source]) => (source, Some(2)),
            ("FMV_W_X" | "PseudoMV_FPR32INX", [source]) => (source, Some(4)),
            ("FMV_D_X" | "FMV_X_D", [source]) => (source, Some(8)),
            ("VMV1R_V" | "VMV2R_V" | "VMV4R_V" | "VMV8R_V", [source]) => (source, None),
            _ => return None,
        };
        Some(Idiom::Move(source.register()?, Access { width, extension: Extension::Unknown }))
    }

    fn simplified<'a>(&self, instruction: &'a Instruction<'a>, is_zero: &dyn Fn(usize) -> bool) -> Option<Idiom<'a>> {
        let copy = |index: usize| Some(Idiom::Move(instruction.input(index)?, Access::WHOLE));
        let number = || instruction.explicit().get(2)?.immediate();
        match instruction.name {
            "ADDI" | "ADDIW" | "ORI" | "XORI" if is_zero(1) => Some(Idiom::Constant(number()?.into())),
            "SLTIU" if is_zero(1) => Some(Idiom::Constant((number()? != 0).into())),
            "ANDI" | "SLLI" | "SRLI" | "SRAI" | "SLLIW" | "SRLIW" | "SRAIW" | "SLLI_UW" if is_zero(1) => {
                Some(Idiom::Constant(0))
            }
            "SLL" | "SRL" | "SRA" | "SLLW" | "SRLW" | "SRAW" if is_zero(1) => Some(Idiom::Constant(0)),
            "AND" | "MUL" | "MULH" | "MULHU" | "MULW" if is_zero(1) || is_zero(2) => Some(Idiom::Constant(0)),
            "ADD" | "OR" | "XOR" | "SH1ADD" | "SH2ADD" | "SH3ADD" if is_zero(1) => copy(2),
            "ADD" | "OR" | "XOR" | "SUB" | "SLL" | "SRL" | "SRA" if is_zero(2) => copy(1),
            _ => None,
        }
    }

    /// The vector pseudo-instructions, the conditional moves and the vendors' opcodes commute in ways of their own.
    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        let is_plain = instruction.is(Flag::Commutable)
            && !["Pseudo", "TH_", "QC_"].iter().any(|start| instruction.name.starts_with(start));
        let [left, right, ..] = shapes::register_inputs(instruction)[..] else { return None };
        is_plain.then(|| Canonical::symmetric(instruction.name, left, right))
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let (load, store) = match (register.starts_with("$x"), size) {
            (true, 4) if self.0.pointer_size == 4 => ("LW", "SW"),
            (true, 8) => ("LD", "SD"),
            (false, 4) => ("FLW", "FSW"),
            (false, 8) => ("FLD", "FSD"),
            _ => return None,
        };
        Some([format!("{register} = {load} {slot}, 0"), format!("{store} {register}, {slot}, 0")])
    }
}
