//! The opcodes that are plain moves, loads, stores and constants.

use crate::table::{Access, Extension, Kind, Opcode};

pub(super) const IMMEDIATE_MOVES: [&str; 8] =
    ["MOV8ri", "MOV16ri", "MOV32ri", "MOV64ri", "MOV64ri32", "MOV32ri64", "MOV32ImmSExti8", "MOV64ImmSExti8"];

pub(super) fn kind(opcode: &Opcode) -> Option<Kind> {
    listed(opcode.name).or_else(|| plain_move(opcode))
}

fn listed(name: &str) -> Option<Kind> {
    let narrow = |width| Access::of(width, Extension::Unknown);
    Some(match name {
        "MOV32r0" | "V_SET0" | "AVX_SET0" | "MMX_SET0" => Kind::Constant(0),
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
        "ADJCALLSTACKDOWN32" => Kind::Unsupported("32-bit pointers are not covered"),
        _ if IMMEDIATE_MOVES.contains(&name) => Kind::Immediate,
        _ if name.contains("TILE") || name.starts_with("PTDP") => Kind::Unsupported("AMX is not covered"),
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
