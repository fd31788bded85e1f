//! What LLVM's tables cannot tell us. Each list follows the target's `InstrInfo` source.

use super::table::{Flag, Opcode, Target};

/// How a narrow load or move fills the rest of its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Zero,
    Sign,
    /// A broadcast.
    Repeat,
    Unknown,
}

/// How much a load, store or move carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    /// `None` for all of the register.
    pub width: Option<u32>,
    pub extension: Extension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Copy,
    Kill,
    ImplicitDef,
    /// A load, store or move that changes no bit.
    Load(Access),
    Store(Access),
    Move(Access),
    Broadcast,
    /// Every byte of the result is that of this number, sign-extended.
    Constant(i8),
    /// The result is its last operand.
    Immediate,
    /// The memory form of the named opcode.
    StoreImmediate(&'static str, u32),
    /// The allocator may repeat it elsewhere.
    Rematerialisable,
    Unsupported(&'static str),
    Other,
}

pub(crate) fn kind(target: Target, name: &str, opcode: &Opcode) -> Kind {
    let own = match target {
        Target::X86 => x86_kind(name).or_else(|| x86_move(opcode)),
        Target::AArch64 => aarch64_kind(name),
        Target::RiscV => riscv_kind(name),
    };
    own.unwrap_or(match name {
        "COPY" => Kind::Copy,
        "KILL" => Kind::Kill,
        "IMPLICIT_DEF" => Kind::ImplicitDef,
        "PHI" => Kind::Unsupported("the listing is from before PHI elimination"),
        "BUNDLE" => Kind::Unsupported("bundles are not covered"),
        "STATEPOINT" | "PATCHPOINT" | "STACKMAP" => Kind::Unsupported("statepoints and stack maps are not covered"),
        "CATCHRET" | "CLEANUPRET" => Kind::Unsupported("Windows funclets are not covered"),
        // An opcode with a memory form must stay an anchor, or that form would pair with nothing.
        _ if opcode.is(Flag::Rematerialisable) && opcode.is_pure() && opcode.folds().next().is_none() => {
            Kind::Rematerialisable
        }
        _ => Kind::Other,
    })
}

const fn access(width: u32, extension: Extension) -> Access {
    Access { width: Some(width), extension }
}

const WHOLE: Access = Access { width: None, extension: Extension::Unknown };

fn x86_kind(name: &str) -> Option<Kind> {
    Some(match name {
        "MOV32r0" | "V_SET0" | "AVX_SET0" | "MMX_SET0" => Kind::Constant(0),
        "MOV32r1" => Kind::Constant(1),
        "MOV32r_1" => Kind::Constant(-1),
        "MOV8ri" | "MOV16ri" | "MOV32ri" | "MOV64ri" | "MOV64ri32" | "MOV32ri64" => Kind::Immediate,
        "MOV32ImmSExti8" | "MOV64ImmSExti8" => Kind::Immediate,
        "MOV8mi" => Kind::StoreImmediate("MOV8ri", 1),
        "MOV16mi" => Kind::StoreImmediate("MOV16ri", 2),
        "MOV32mi" => Kind::StoreImmediate("MOV32ri", 4),
        "MOV64mi32" => Kind::StoreImmediate("MOV64ri32", 8),
        "MASKPAIR16LOAD" => Kind::Load(WHOLE),
        "MASKPAIR16STORE" => Kind::Store(WHOLE),
        "LD_Fp32m" => Kind::Load(access(4, Extension::Unknown)),
        "LD_Fp64m" => Kind::Load(access(8, Extension::Unknown)),
        "LD_Fp80m" => Kind::Load(access(10, Extension::Unknown)),
        "ST_Fp32m" => Kind::Store(access(4, Extension::Unknown)),
        "ST_Fp64m" => Kind::Store(access(8, Extension::Unknown)),
        "ST_FpP80m" => Kind::Store(access(10, Extension::Unknown)),
        "ADJCALLSTACKDOWN32" => Kind::Unsupported("32-bit x86 is not covered"),
        _ if name.contains("TILE") || name.starts_with("PTDP") => Kind::Unsupported("AMX is not covered"),
        _ if name.ends_with("_SET0") || name.contains("FsFLD0") => Kind::Constant(0),
        _ if name.ends_with("SETALLONES") => Kind::Constant(-1),
        _ if name.contains("BROADCAST") && name.ends_with("rm") => Kind::Broadcast,
        _ => return x86_access(name),
    })
}

fn x86_access(name: &str) -> Option<Kind> {
    let name = name
        .split_once('_')
        .filter(|(stem, _)| *stem != "MMX")
        .map_or(name, |(stem, suffix)| if ["alt", "NOREX", "NOVLX", "EVEX"].contains(&suffix) { stem } else { name });
    let (stem, direction) = name.split_at_checked(name.len().checked_sub(2)?)?;
    // The VEX and EVEX forms of a move carry what the SSE form does.
    let stem = stem
        .strip_prefix('V')
        .map_or(stem, |stem| stem.trim_end_matches("Z128").trim_end_matches("Z256").trim_end_matches(['Y', 'Z']));
    let width = match stem {
        "MOV8" | "KMOVB" => Some(1),
        "MOV16" | "KMOVW" | "MOVSH" => Some(2),
        "MOV32" | "KMOVD" | "MOVSS" | "MOVDI2PDI" | "MOVPDI2DI" | "MOVDI2SS" | "MOVSS2DI" => Some(4),
        "MOV64" | "KMOVQ" | "MOVSD" | "MMX_MOVQ64" | "MOVQI2PQI" | "MOVPQI2QI" => Some(8),
        "MOV64toPQI" | "MOVPQIto64" | "MOV64toSD" | "MOVSDto64" => Some(8),
        "MOVAPS" | "MOVUPS" | "MOVAPD" | "MOVUPD" | "MOVDQA" | "MOVDQU" | "MOVDQA32" | "MOVDQA64" => None,
        "MOVDQU8" | "MOVDQU16" | "MOVDQU32" | "MOVDQU64" => None,
        _ => return None,
    };
    let access = Access { width, extension: Extension::Zero };
    match direction {
        "rm" | "km" => Some(Kind::Load(access)),
        "mr" | "mk" => Some(Kind::Store(access)),
        _ => None,
    }
}

/// An opcode whose memory form is a plain load or store is a plain move.
fn x86_move(opcode: &Opcode) -> Option<Kind> {
    let takes_one_input = opcode.shapes.iter().all(|shape| shape.operands.len() == 2);
    opcode.folds().filter(|_| takes_one_input).find_map(|fold| match x86_access(fold.opcode)? {
        Kind::Load(access) | Kind::Store(access) => Some(Kind::Move(access)),
        _ => None,
    })
}

fn aarch64_kind(name: &str) -> Option<Kind> {
    if let "MOVi32imm" | "MOVi64imm" = name {
        return Some(Kind::Immediate);
    }
    let (direction, rest) = name.split_at_checked(2)?;
    let access = match rest {
        "RBui" | "RBBui" => access(1, Extension::Zero),
        "RHui" | "RHHui" => access(2, Extension::Zero),
        "RSui" | "RWui" => access(4, Extension::Zero),
        "RDui" | "RXui" => access(8, Extension::Zero),
        "RQui" => access(16, Extension::Zero),
        "1Twov1d" | "1Threev1d" | "1Fourv1d" | "1Twov2d" | "1Threev2d" | "1Fourv2d" => WHOLE,
        "R_PXI" | "R_PPXI" | "R_ZXI" | "R_ZZXI" | "R_ZZZXI" | "R_ZZZZXI" => WHOLE,
        "R_ZZXI_STRIDED_CONTIGUOUS" | "R_ZZZZXI_STRIDED_CONTIGUOUS" => WHOLE,
        _ => return None,
    };
    match direction {
        "LD" => Some(Kind::Load(access)),
        "ST" => Some(Kind::Store(access)),
        _ => None,
    }
}

fn riscv_kind(name: &str) -> Option<Kind> {
    use Extension::{Sign, Unknown, Zero};
    Some(match name {
        "LB" => Kind::Load(access(1, Sign)),
        "LBU" => Kind::Load(access(1, Zero)),
        "LH" => Kind::Load(access(2, Sign)),
        "LHU" => Kind::Load(access(2, Zero)),
        "LW" => Kind::Load(access(4, Sign)),
        "LWU" => Kind::Load(access(4, Zero)),
        "FLH" | "LH_INX" => Kind::Load(access(2, Unknown)),
        "FLW" | "LW_INX" => Kind::Load(access(4, Unknown)),
        "LD" | "FLD" => Kind::Load(access(8, Unknown)),
        "SB" => Kind::Store(access(1, Unknown)),
        "SH" | "FSH" | "SH_INX" => Kind::Store(access(2, Unknown)),
        "SW" | "FSW" | "SW_INX" => Kind::Store(access(4, Unknown)),
        "SD" | "FSD" => Kind::Store(access(8, Unknown)),
        "SEXT_B" => Kind::Move(access(1, Sign)),
        "SEXT_H" => Kind::Move(access(2, Sign)),
        "ZEXT_H_RV64" => Kind::Move(access(2, Zero)),
        "PseudoMovImm" => Kind::Immediate,
        "VL1RE8_V" | "VL2RE8_V" | "VL4RE8_V" | "VL8RE8_V" => Kind::Load(WHOLE),
        "VS1R_V" | "VS2R_V" | "VS4R_V" | "VS8R_V" => Kind::Store(WHOLE),
        _ if name.starts_with("PseudoVRELOAD") => Kind::Load(WHOLE),
        _ if name.starts_with("PseudoVSPILL") => Kind::Store(WHOLE),
        _ => return None,
    })
}

/// An ordinary instruction that some operands make a move, which the allocator may fold into a load or a store.
/// `inputs` are its operands after the result; the answer has the source's index among them.
pub(crate) fn disguised_move(target: Target, opcode: &str, inputs: &[&str]) -> Option<(usize, Access)> {
    use Extension::{Sign, Unknown, Zero};
    match (target, opcode, inputs) {
        (Target::AArch64, "ORRWrs", ["$wzr", _, "0"]) => Some((1, access(4, Zero))),
        (Target::AArch64, "ORRXrs", ["$xzr", _, "0"]) => Some((1, access(8, Zero))),
        (Target::RiscV, "ADDI", [_, "0"]) => Some((0, access(8, Unknown))),
        (Target::RiscV, "ADDIW", [_, "0"]) => Some((0, access(4, Sign))),
        (Target::RiscV, "ANDI", [_, "255"]) => Some((0, access(1, Zero))),
        (Target::RiscV, "ADD_UW", [_, "$x0"]) => Some((0, access(4, Zero))),
        _ => None,
    }
}

/// An instruction's operand that is a whole constant, as a number.
pub(crate) fn immediate(opcode: &str, operand: &str) -> Option<i128> {
    let number: i128 = operand.parse().ok()?;
    Some(if opcode == "MOV32ri64" { number & 0xffff_ffff } else { number })
}

/// Reads as zero, and discards what is written to it.
pub(crate) fn is_zero_register(target: Target, name: &str) -> bool {
    match target {
        Target::X86 => false,
        Target::AArch64 => matches!(name, "$xzr" | "$wzr"),
        Target::RiscV => matches!(name, "$x0" | "$x0_w" | "$x0_h"),
    }
}

/// Modes that the allocator takes to be the same wherever it repeats an instruction.
pub(crate) fn is_environment(name: &str) -> bool {
    matches!(name, "$fpcw" | "$mxcsr" | "$fpcr" | "$fpmr" | "$frm" | "$vg" | "$ssp")
}

/// Exception flags that many instructions may set, and that the allocator does not keep.
pub(crate) fn is_status(name: &str) -> bool {
    matches!(name, "$fpsw" | "$fpsr" | "$fflags")
}

/// Reserved registers that every call keeps, though its mask may not list them.
pub(crate) fn kept_by_calls(target: Target) -> &'static [&'static str] {
    match target {
        Target::X86 => &[],
        Target::AArch64 => &["sp", "xzr", "vg"],
        Target::RiscV => &["x0", "x2", "x3", "x4", "vlenb"],
    }
}

/// What a write of `size` bytes does to the rest of its register: `None` if it keeps them.
pub(crate) fn rest_of_register(target: Target, opcode: &str, size: u32) -> Option<Extension> {
    let is_zeroed = match target {
        Target::X86 if size < 4 => return None,
        _ if opcode.starts_with("INLINEASM") => false,
        Target::X86 => size == 4 || opcode.starts_with('V') || opcode.starts_with("AVX"),
        // A copy of a scalar may be emitted as a copy of the vector around it.
        Target::AArch64 => opcode != "COPY" || size == 4,
        Target::RiscV => false,
    };
    Some(if is_zeroed { Extension::Zero } else { Extension::Unknown })
}

/// Whether a memory form reads only one element of the vector that its register form takes.
pub(crate) fn reads_one_element(opcode: &str) -> bool {
    opcode.contains("_Int")
        || (!opcode.starts_with("VP") && ["SSZ", "SDZ", "SHZ"].iter().any(|scalar| opcode.contains(scalar)))
}

/// The opcode and last immediate of a commutable x86 instruction once its last two inputs are exchanged.
pub(crate) fn commuted(opcode: &str, immediate: Option<i128>, size: u32) -> Option<(String, Option<i128>)> {
    let has = |parts: &[&str]| parts.iter().any(|part| opcode.contains(part));
    // These commute only by becoming an unrelated opcode, or with a tied input.
    if has(&["MOVS", "MOVHL", "UNPCK", "PERM", "CMOV", "SHLD", "SHRD"]) || opcode.starts_with("SUB") {
        return None;
    }
    let Some(immediate) = immediate else {
        let (from, to) = if has(&["213"]) { ("213", "132") } else { ("132", "213") };
        return Some((opcode.replace(from, to), None));
    };
    let immediate = if has(&["BLEND"]) {
        let element = if has(&["BLENDW"]) {
            2
        } else if has(&["BLENDPD"]) {
            8
        } else {
            4
        };
        let lanes = (1 << (size / element).min(8)) - 1;
        // LLVM keeps the mask as a signed byte.
        i128::from((immediate ^ lanes) as u8 & lanes as u8)
    } else if opcode.starts_with("VPCMP") {
        if matches!(immediate & 3, 1 | 2) { immediate ^ 7 } else { immediate }
    } else if has(&["CMPP", "CMPS"]) {
        if matches!(immediate & 3, 1 | 2) { immediate ^ 15 } else { immediate }
    } else {
        return None;
    };
    Some((opcode.into(), Some(immediate)))
}

/// Text that only one target's listings have. A wrong guess is harmless: the opcodes will be unknown.
pub(crate) fn marks(target: Target) -> &'static [&'static str] {
    match target {
        Target::X86 => &[
            ":gr8", ":gr16", ":gr32", ":gr64", "$rdi", "$edi", "$rax", "$eax", "$rsp", "$rip", "$xmm", "$ymm", "$zmm",
            "$eflags", "RET 0", "JMP_1",
        ],
        Target::AArch64 => &[":gpr64", "$wzr", "$xzr", "$nzcv", "$w0", "RET_ReallyLR", "TCRETURNdi @", "BRK 1"],
        Target::RiscV => &[":gpr =", ":gprnox0", "PseudoRET", "PseudoCALL", "PseudoTAIL", "PseudoBR", "UNIMP"],
    }
}

/// The opcodes that reload and spill `size` bytes of a register.
pub(crate) fn spill_opcodes(target: Target, register: &str, size: u32) -> Option<(&'static str, &'static str)> {
    let is_general = match target {
        Target::X86 => !register.contains("mm"),
        Target::AArch64 | Target::RiscV => register.starts_with("$x") || register.starts_with("$w"),
    };
    Some(match (target, is_general, size) {
        (Target::X86, true, 1) => ("MOV8rm", "MOV8mr"),
        (Target::X86, true, 2) => ("MOV16rm", "MOV16mr"),
        (Target::X86, true, 4) => ("MOV32rm", "MOV32mr"),
        (Target::X86, true, 8) => ("MOV64rm", "MOV64mr"),
        (Target::X86, false, 4) => ("MOVSSrm", "MOVSSmr"),
        (Target::X86, false, 8) => ("MOVSDrm", "MOVSDmr"),
        (Target::X86, false, 16) => ("MOVAPSrm", "MOVAPSmr"),
        (Target::X86, false, 32) => ("VMOVUPSYrm", "VMOVUPSYmr"),
        (Target::AArch64, true, 4) => ("LDRWui", "STRWui"),
        (Target::AArch64, true, 8) => ("LDRXui", "STRXui"),
        (Target::AArch64, false, 4) => ("LDRSui", "STRSui"),
        (Target::AArch64, false, 8) => ("LDRDui", "STRDui"),
        (Target::AArch64, false, 16) => ("LDRQui", "STRQui"),
        (Target::RiscV, true, 8) => ("LD", "SD"),
        (Target::RiscV, false, 4) => ("FLW", "FSW"),
        (Target::RiscV, false, 8) => ("FLD", "FSD"),
        _ => return None,
    })
}

/// The opcodes that open and close a call's frame.
pub(crate) fn call_frame_opcodes(target: Target) -> [&'static str; 2] {
    match target {
        Target::X86 => ["ADJCALLSTACKDOWN64", "ADJCALLSTACKUP64"],
        Target::AArch64 | Target::RiscV => ["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"],
    }
}

/// GlobalISel's register banks, each with the most bits that it holds where that is fixed.
pub(crate) fn bank(target: Target, name: &str) -> Option<Option<u32>> {
    match (target, name) {
        (Target::X86, "gpr") => Some(Some(64)),
        (Target::AArch64, "gpr") => Some(Some(128)),
        (Target::X86, "vecr" | "psr") | (Target::AArch64, "fpr" | "cc") | (Target::RiscV, "gprb" | "fprb" | "vrb") => {
            Some(None)
        }
        _ => None,
    }
}

/// What a register is for. Which ones a function reserves is not in its dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Allocatable,
    /// It holds a value throughout if it is the frame or base pointer, or is fixed by the user, or is never saved.
    CalleeSaved,
    Flags,
    Reserved,
    /// Any other, such as a mode.
    Special,
}

/// `root` is the widest register around it.
pub(crate) fn role(target: Target, root: &str) -> Role {
    let (stem, number) = root.split_at(root.find(|digit: char| digit.is_ascii_digit()).unwrap_or(root.len()));
    let number = number.split('_').next().and_then(|digits| digits.parse::<u32>().ok());
    match (target, stem, number) {
        (Target::X86, "rsp" | "rip" | "ssp", _)
        | (Target::AArch64, "sp" | "xzr", _)
        | (Target::RiscV, "x", Some(0 | 2..=4)) => Role::Reserved,
        (Target::X86, "eflags", _) | (Target::AArch64, "nzcv", _) => Role::Flags,
        (Target::X86, "rbx" | "rbp", _)
        | (Target::X86, "r", Some(12..=15))
        | (Target::AArch64, "fp" | "lr", _)
        | (Target::AArch64, "x", Some(18..))
        | (Target::RiscV, "x", Some(8 | 9 | 18..=27)) => Role::CalleeSaved,
        (Target::X86, "rax" | "rcx" | "rdx" | "rsi" | "rdi", _)
        | (Target::X86, "r" | "zmm" | "k" | "mm", Some(_))
        | (Target::AArch64, "x" | "z" | "p", Some(_))
        | (Target::RiscV, "x" | "f" | "v", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}
