//! AArch64, little-endian, in LLVM 14 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved,
    STACK_POINTER, Sample, StackAddress, Target, built_in_table,
};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Kind, Opcode, Role};

pub(super) struct AArch64;

pub(super) const DESCRIPTION: Description = Description {
    name: "aarch64",
    table: built_in_table!("aarch64"),
    classifier: Classifier { role, kind, narrow_classes: &[] },
    pointer_size: 8,
    frame_pointer: "fp",
    folded_address: None,
    call_frame_opcodes: ["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"],
    zero_registers: &["$xzr", "$wzr"],
    environment: &["$fpcr", "$fpmr"],
    status: &["$fpsr"],
    kept_by_calls: &["sp", "xzr", "vg"],
    exception_registers: ["x0", "x1"],
    extensible_mask: Some(("csr_aarch64_aapcs", &["x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x18"])),
    returned_argument: Some("x0"),
    banks: &[("gpr", Some(128)), ("fpr", None), ("cc", None)],
};

const DARWIN: [&str; 6] = ["darwin", "macos", "ios", "tvos", "watchos", "xros"];
const OTHERS_THAT_TAKE_X18: [&str; 4] = ["windows", "android", "fuchsia", "ohos"];

fn role(root: &str) -> Role {
    match hooks::split_number(root) {
        ("sp" | "xzr", _) => Role::Reserved,
        ("nzcv", _) => Role::Flags,
        ("fp" | "lr", _) | ("x", Some(18..)) => Role::CalleeSaved,
        ("x" | "z" | "p", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    if let "MOVi32imm" | "MOVi64imm" = opcode.name {
        return Some(Kind::Immediate);
    }
    let (direction, rest) = opcode.name.split_at_checked(2)?;
    let access = match rest {
        "RBui" | "RBBui" => Access::of(1, Extension::Zero),
        "RHui" | "RHHui" => Access::of(2, Extension::Zero),
        "RSui" | "RWui" => Access::of(4, Extension::Zero),
        "RDui" | "RXui" => Access::of(8, Extension::Zero),
        "RQui" => Access::of(16, Extension::Zero),
        "1Twov1d" | "1Threev1d" | "1Fourv1d" | "1Twov2d" | "1Threev2d" | "1Fourv2d" => Access::WHOLE,
        "R_PXI" | "R_PPXI" | "R_ZXI" | "R_ZZXI" | "R_ZZZXI" | "R_ZZZZXI" => Access::WHOLE,
        "R_ZZXI_STRIDED_CONTIGUOUS" | "R_ZZZZXI_STRIDED_CONTIGUOUS" => Access::WHOLE,
        _ => return None,
    };
    match direction {
        "LD" => Some(Kind::Load(access)),
        "ST" => Some(Kind::Store(access)),
        _ => None,
    }
}

impl Target for AArch64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn has_triple(&self, triple: &str) -> bool {
        matches!(hooks::architecture(triple), "aarch64" | "arm64" | "arm64e")
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let has_register = instruction.registers().any(|register| matches!(register.name, "$wzr" | "$xzr" | "$nzcv"));
        let has_class = ["gpr64common", "gpr64sp", "gpr64all", "gpr32common", "gpr32all", "zpr"].contains(&class);
        let is_call = matches!(instruction.name, "BL" | "BLR" | "TCRETURNdi" | "TCRETURNri")
            && instruction.registers().any(|register| register.name == "$sp")
            && instruction.explicit().iter().any(|operand| operand.text().contains("$fp $lr"));
        let has_opcode = matches!(instruction.name, "RET_ReallyLR" | "BRK" | "MOVaddr" | "ADRP" | "MOVi64imm")
            || ["RXui", "RWui"].iter().any(|ending| instruction.name.ends_with(ending));
        (has_register || has_class || is_call || has_opcode).then_some(Evidence::Target)
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        let is_graal = || function.attributes.has_keyword("graalcc");
        match root {
            "sp" => Some(STACK_POINTER),
            "fp" if function.needs_frame_pointer() || function.needs_realignment() => Some(FRAME_POINTER),
            "fp" if function.triple_has(&DARWIN) => Some(FRAME_POINTER),
            "x19" if function.has_variable_sized_objects() && function.needs_realignment() => Some(BASE_POINTER),
            "x18" if function.triple_has(&DARWIN) || function.triple_has(&OTHERS_THAT_TAKE_X18) => {
                Some(FIXED_BY_PLATFORM)
            }
            "x16" if function.attributes.has_keyword("speculative_load_hardening") => Some(FIXED_BY_USER),
            "x27" | "x28" if is_graal() => Some(FIXED_BY_USER),
            "lr" => function.is_fixed_by_user("x30").then_some(FIXED_BY_USER),
            _ => function.is_fixed_by_user(root).then_some(FIXED_BY_USER),
        }
    }

    /// Linux's unwinder keeps no more than the base convention does. A log does not name the system.
    fn landing_pad_mask(&self, function: FunctionInfo) -> Option<&'static str> {
        function.attributes.triple().is_none_or(|triple| triple.contains("linux")).then_some("csr_aarch64_aapcs")
    }

    fn stack_address(&self, address: &[Operand], access: Access) -> Option<StackAddress> {
        // Only offset 0 is ever used with a whole register, and any other is past the slot's end.
        const PAST_ANY_SLOT: u32 = 1024;
        match address {
            [object] => hooks::frame_index_with_offset(object, None, 1),
            [object, offset] => {
                hooks::frame_index_with_offset(object, Some(offset), access.width.unwrap_or(PAST_ANY_SLOT))
            }
            _ => None,
        }
    }

    fn is_copy<'a>(&self, instruction: &'a Instruction<'a>) -> Option<(&'a Register<'a>, Access)> {
        let [_, zero, source, shift] = instruction.explicit() else { return None };
        let width = match (instruction.name, zero.text(), shift.text()) {
            ("ORRWrs", "$wzr", "0") => 4,
            ("ORRXrs", "$xzr", "0") => 8,
            _ => return None,
        };
        Some((source.register()?, Access::of(width, Extension::Zero)))
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        operands.first().filter(|_| matches!(opcode, "MOVi32imm" | "MOVi64imm"))?.plain()?.parse().ok()
    }

    /// Where that is quicker, `copyPhysReg` copies the X register around a W, or the vector around a scalar.
    fn rest_of_register(&self, opcode: &str, _size: u32) -> Option<Extension> {
        Some(if opcode == "COPY" || opcode.starts_with("INLINEASM") { Extension::Unknown } else { Extension::Zero })
    }

    /// `smstart` and `smstop`. Bit 0 of the first operand is streaming mode, and bit 1 is ZA.
    fn changes_vector_length(&self, instruction: &Instruction) -> bool {
        matches!(instruction.name, "MSRpstatesvcrImm1" | "MSRpstatePseudo")
            && instruction.explicit().first().and_then(Operand::immediate).is_some_and(|field| field & 1 == 1)
    }

    fn is_scalable(&self, register: &Register) -> bool {
        matches!(hooks::split_number(register.name), ("$z" | "$p" | "$pn", Some(_)))
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let is_general = register.starts_with("$x") || register.starts_with("$w");
        let letter = match (is_general, size) {
            (true, 4) => 'W',
            (true, 8) => 'X',
            (false, 4) => 'S',
            (false, 8) => 'D',
            (false, 16) => 'Q',
            _ => return None,
        };
        Some([format!("{register} = LDR{letter}ui {slot}, 0"), format!("STR{letter}ui {register}, {slot}, 0")])
    }
}
