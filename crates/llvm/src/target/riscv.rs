//! RISC-V 64, in LLVM 14 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved,
    STACK_POINTER, Sample, StackAddress, Target, built_in_table,
};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Kind, Opcode, Role};

pub(super) struct RiscV;

pub(super) const DESCRIPTION: Description = Description {
    name: "riscv64",
    table: built_in_table!("riscv64"),
    classifier: Classifier { role, kind, narrow_classes: &[] },
    pointer_size: 8,
    frame_pointer: "x8",
    folded_address: None,
    call_frame_opcodes: ["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"],
    zero_registers: &["$x0", "$x0_w", "$x0_h"],
    environment: &["$frm", "$ssp"],
    status: &["$fflags"],
    kept_by_calls: &["x0", "x2", "x3", "x4", "vlenb"],
    exception_registers: ["x10", "x11"],
    extensible_mask: None,
    returned_argument: None,
    banks: &[("gprb", None), ("fprb", None), ("vrb", None)],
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
        "LD" | "FLD" => Kind::Load(Access::of(8, Unknown)),
        "SB" => Kind::Store(Access::of(1, Unknown)),
        "SH" | "FSH" | "SH_INX" => Kind::Store(Access::of(2, Unknown)),
        "SW" | "FSW" | "SW_INX" => Kind::Store(Access::of(4, Unknown)),
        "SD" | "FSD" => Kind::Store(Access::of(8, Unknown)),
        "SEXT_B" => Kind::Move(Access::of(1, Sign)),
        "SEXT_H" => Kind::Move(Access::of(2, Sign)),
        "ZEXT_H_RV64" => Kind::Move(Access::of(2, Zero)),
        "PseudoMovImm" => Kind::Immediate,
        "VL1RE8_V" | "VL2RE8_V" | "VL4RE8_V" | "VL8RE8_V" => Kind::Load(Access::WHOLE),
        "VS1R_V" | "VS2R_V" | "VS4R_V" | "VS8R_V" => Kind::Store(Access::WHOLE),
        name if name.starts_with("PseudoVRELOAD") => Kind::Load(Access::WHOLE),
        name if name.starts_with("PseudoVSPILL") => Kind::Store(Access::WHOLE),
        _ => return None,
    })
}

impl Target for RiscV {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn has_triple(&self, triple: &str) -> bool {
        hooks::architecture(triple) == "riscv64"
    }

    fn evidence(&self, Sample { instruction, class, names_spill_slot }: Sample) -> Option<Evidence> {
        let name = instruction.name;
        let names_own_register = instruction.registers().any(|register| register.name.starts_with("$x"));
        let is_in_family = names_own_register && (class == "gpr" || class == "gprnox0" || name.starts_with("Pseudo"));
        let shifts_far = matches!(name, "SLLI" | "SRLI" | "SRAI")
            && instruction.explicit().last().and_then(Operand::immediate).is_some_and(|count| count >= 32);
        // RV64 spills a register, and loads a pointer, as a doubleword.
        let spills_a_word = name == "SW" && names_spill_slot && names_own_register;
        let loads_pointer = name == "LW" && instruction.memory_operands().any(|memory| memory.low_level_type == "p0");
        if (ONLY_RV64.contains(&name) && (names_own_register || class.starts_with("gpr"))) || shifts_far {
            Some(Evidence::Target)
        } else if ONLY_RV32.contains(&name) || name.ends_with("_RV32") || loads_pointer || spills_a_word {
            Some(Evidence::Sibling("32-bit RISC-V"))
        } else {
            (is_in_family || matches!(name, "PseudoRET" | "UNIMP")).then_some(Evidence::Family)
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
            ("x", Some(16..)) if is_embedded() => Some(Reserved::because("does not exist in RV64E")),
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
            ("ADDI", "0") => Access::of(8, Extension::Unknown),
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
            "LLVM adds it between the two rounds of RISC-V's allocation, and vector code that needs it is not covered",
        )
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let (load, store) = match (register.starts_with("$x"), size) {
            (true, 8) => ("LD", "SD"),
            (false, 4) => ("FLW", "FSW"),
            (false, 8) => ("FLD", "FSD"),
            _ => return None,
        };
        Some([format!("{register} = {load} {slot}, 0"), format!("{store} {register}, {slot}, 0")])
    }
}
