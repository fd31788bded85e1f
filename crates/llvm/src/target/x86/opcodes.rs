//! The opcodes that are plain moves, loads, stores and constants.

use crate::mir::{Instruction, Operand};
use crate::table::{Access, Extension, Kind, Opcode};
use crate::target::shapes::Idiom;

pub(super) const IMMEDIATE_MOVES: [&str; 8] =
    ["MOV8ri", "MOV16ri", "MOV32ri", "MOV64ri", "MOV64ri32", "MOV32ri64", "MOV32ImmSExti8", "MOV64ImmSExti8"];

pub(super) fn kind_in_64_bits(opcode: &Opcode) -> Option<Kind> {
    if opcode.name == "ADJCALLSTACKDOWN32" {
        return Some(Kind::Unsupported("32-bit pointers in 64-bit code are not covered"));
    }
    kind(opcode)
}

pub(super) fn kind(opcode: &Opcode) -> Option<Kind> {
    listed(opcode.name).or_else(|| plain_move(opcode))
}

fn listed(name: &str) -> Option<Kind> {
    let narrow = |width| Access::of(width, Extension::Unknown);
    Some(match name {
        "MOV32r0" | "V_SET0" | "AVX_SET0" | "MMX_SET0" | "PTILEZEROV" => Kind::Constant(0),
        "MOV32r1" => Kind::Constant(1),
        "MOV32r_1" => Kind::Constant(-1),
        "MOV8mi" => Kind::StoreImmediate("MOV8ri", 1),
        "MOV16mi" => Kind::StoreImmediate("MOV16ri", 2),
        "MOV32mi" => Kind::StoreImmediate("MOV32ri", 4),
        "MOV64mi32" => Kind::StoreImmediate("MOV64ri32", 8),
        "MASKPAIR16LOAD" => Kind::Load(Access::WHOLE),
        "MASKPAIR16STORE" => Kind::Store(Access::WHOLE),
        // They become MOVSS, of which only the half counts.
        "MOVSHPrm" => Kind::Load(narrow(2)),
        "MOVSHPmr" => Kind::Store(narrow(2)),
        "LD_Fp32m" => Kind::Load(narrow(4)),
        "LD_Fp64m" => Kind::Load(narrow(8)),
        "LD_Fp80m" => Kind::Load(narrow(10)),
        "ST_Fp32m" => Kind::Store(narrow(4)),
        "ST_Fp64m" => Kind::Store(narrow(8)),
        "ST_FpP80m" => Kind::Store(narrow(10)),
        _ if IMMEDIATE_MOVES.contains(&name) => Kind::Immediate,
        _ if name.ends_with("_SET0") || name.contains("FsFLD0") => Kind::Constant(0),
        _ if name.ends_with("SETALLONES") => Kind::Constant(-1),
        _ if name.contains("BROADCAST") && name.ends_with("rm") => Kind::Broadcast,
        _ => return load_or_store(name),
    })
}

fn load_or_store(name: &str) -> Option<Kind> {
    let name =
        ["_alt", "_NOREX", "_NOVLX", "_EVEX"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let (stem, direction) = name.split_at_checked(name.len().checked_sub(2)?)?;
    // The VEX and EVEX forms of a move carry what the SSE form does.
    let stem = match stem.strip_prefix('V') {
        Some(stem) => stem.trim_end_matches("Z128").trim_end_matches("Z256").trim_end_matches(['Y', 'Z']),
        None => stem,
    };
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
fn plain_move(opcode: &Opcode) -> Option<Kind> {
    if opcode.descs.iter().any(|desc| desc.operands.len() != 2) {
        return None;
    }
    opcode.folds().find_map(|fold| match load_or_store(fold.opcode)? {
        Kind::Load(access) | Kind::Store(access) => Some(Kind::Move(access)),
        _ => None,
    })
}

/// What `copyPhysReg` and `expandPostRAPseudo` write, where the opcode alone does not say so.
pub(super) fn idiom<'a>(instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
    let name = instruction.name;
    let stem = name.strip_prefix('V').unwrap_or(name);
    let starts_with = |starts: &[&str]| starts.iter().any(|start| stem.starts_with(start));
    match instruction.explicit().get(1..)? {
        [Operand::Register(source)] => {
            let width = match stem.trim_end_matches("_EVEX") {
                "MOV8rr_NOREX" => 1,
                "KMOVWkk" | "KMOVWkr" | "KMOVWrk" => 2,
                "KMOVDkk" | "KMOVDkr" | "KMOVDrk" => 4,
                "KMOVQkk" | "KMOVQkr" | "KMOVQrk" | "MMX_MOVQ64rr" => 8,
                _ => return None,
            };
            Some(Idiom::Move(source, Access::of(width, Extension::Zero)))
        }
        [Operand::Register(left), Operand::Register(right)]
            if left.is_undef && left.is_same(right) && left.part == right.part =>
        {
            if starts_with(&["XOR32rr", "XORPS", "PXOR", "MMX_PXOR", "KXOR"]) {
                return Some(Idiom::Constant(0));
            }
            starts_with(&["PCMPEQDrr", "PCMPEQDYrr", "KXNOR"]).then_some(Idiom::Constant(-1))
        }
        [Operand::Register(input), _, condition]
            if name == "VCMPPSYrri" && input.is_undef && condition.text() == "15" =>
        {
            Some(Idiom::Constant(-1))
        }
        [_, _, _, table] if name == "VPTERNLOGDZrri" && table.text() == "255" => Some(Idiom::Constant(-1)),
        [] if name.starts_with("KSET0") => Some(Idiom::Constant(0)),
        [] if name.starts_with("KSET1") => Some(Idiom::Constant(-1)),
        _ => None,
    }
}

/// Pseudo-instructions, by what they expand to.
const EXPANSIONS: [(&str, &str); 37] = [
    ("ADD8rr_DB", "OR8rr"),
    ("ADD16rr_DB", "OR16rr"),
    ("ADD32rr_DB", "OR32rr"),
    ("ADD64rr_DB", "OR64rr"),
    ("ADD8ri_DB", "OR8ri"),
    ("ADD16ri_DB", "OR16ri"),
    ("ADD32ri_DB", "OR32ri"),
    ("ADD64ri32_DB", "OR64ri32"),
    ("ADD16ri8_DB", "OR16ri8"),
    ("ADD32ri8_DB", "OR32ri8"),
    ("ADD64ri8_DB", "OR64ri8"),
    ("TEST8ri_NOREX", "TEST8ri"),
    ("MOV32ri64", "MOV32ri"),
    ("MOVSHPrm", "MOVSSrm"),
    ("MOVSHPmr", "MOVSSmr"),
    ("VMOVAPSZ128rm_NOVLX", "VMOVAPSrm"),
    ("VMOVAPSZ128mr_NOVLX", "VMOVAPSmr"),
    ("VMOVAPSZ256rm_NOVLX", "VMOVAPSYrm"),
    ("VMOVAPSZ256mr_NOVLX", "VMOVAPSYmr"),
    ("VMOVUPSZ128rm_NOVLX", "VMOVUPSrm"),
    ("VMOVUPSZ128mr_NOVLX", "VMOVUPSmr"),
    ("VMOVUPSZ256rm_NOVLX", "VMOVUPSYrm"),
    ("VMOVUPSZ256mr_NOVLX", "VMOVUPSYmr"),
    ("RET64", "RET"),
    ("TCRETURNdi64", "TAILJMPd64"),
    ("TCRETURNdi64cc", "TAILJMPd64"),
    ("TAILJMPd64_CC", "TAILJMPd64"),
    ("TCRETURNri64", "TAILJMPr64"),
    ("TCRETURNmi64", "TAILJMPm64"),
    ("RET32", "RET"),
    ("TCRETURNdi", "TAILJMPd"),
    ("TCRETURNdicc", "TAILJMPd"),
    ("TAILJMPd_CC", "TAILJMPd"),
    ("TCRETURNri", "TAILJMPr"),
    ("TCRETURNmi", "TAILJMPm"),
    ("SETB_C32r", "SBB32rr"),
    ("SETB_C64r", "SBB64rr"),
];

pub(super) fn plain_opcode(opcode: &str) -> &str {
    // Each has one of these, and few other opcodes do.
    if !opcode.contains(['_', 'H']) && !opcode.contains("RET") {
        return opcode;
    }
    EXPANSIONS.iter().find(|&&(pseudo, _)| pseudo == opcode).map_or(opcode, |&(_, plain)| plain)
}
