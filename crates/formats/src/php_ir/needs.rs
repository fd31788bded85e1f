//! What the code of each rule asks of the allocator. Describes `ir_get_target_constraints` of June 2026.
//!
//! A rule that is not listed asks nothing, so that a newer one raises no false alarm.

use super::listing::{Listing, Node};
use super::target::Target;

/// When a rule's code first writes its result's register.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Timing {
    /// After it has read its inputs.
    #[default]
    Late,
    /// It copies its first operand there, and then works in place.
    ReusesFirst,
    /// While it still needs every input.
    Early,
}

#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub timing: Timing,
    pub result_in_register: bool,
    /// The operands, from 1, that cannot be read from a slot.
    pub in_register: &'static [usize],
}

const fn needs(timing: Timing, in_register: &'static [usize]) -> Needs {
    Needs { timing, result_in_register: true, in_register }
}

const ALL: &[usize] = &[1, 2, 3];

#[rustfmt::skip]
const X86: &[(Needs, &[&str])] = &[
    (needs(Timing::ReusesFirst, &[]), &[
        "BINOP_INT", "BINOP_SSE2", "SHIFT_CONST", "INC", "DEC", "MUL_PWR2", "DIV_PWR2", "MOD_PWR2", "SMOD_PWR2", "OP_INT",
        "OP_FP", "BIT_OP", "COPY_INT", "COPY_FP", "SEXT", "ZEXT", "AND_ZEXT", "TRUNC", "PROTO", "FP2FP",
    ]),
    (needs(Timing::ReusesFirst, &[2]), &["MIN_MAX_INT"]),
    (needs(Timing::Early, &[1]), &["ABS_INT", "SDIV_PWR2"]),
    (needs(Timing::Early, &[2]), &["VA_ARG"]),
    (needs(Timing::Late, &[]), &[
        "SHIFT", "IMUL3", "BIT_COUNT", "CTPOP", "BITCAST", "FP2INT", "INT2FP", "CMP_INT", "TEST_INT", "TEST_BIT", "COND",
        "COND_CMP_INT", "COND_TEST_INT", "COND_TEST_BIT", "COND_CMP_FP", "EXITCALL",
    ]),
    (needs(Timing::Late, &[1]), &["CMP_FP", "BINOP_AVX"]),
    (needs(Timing::Late, &[2]), &[
        "LOAD_INT", "LOAD_FP", "LOAD", "MEM_OP_INT", "MEM_INC", "MEM_DEC", "MEM_MUL_PWR2", "MEM_DIV_PWR2", "MEM_MOD_PWR2",
        "MEM_BINOP_INT", "MEM_SHIFT", "MEM_SHIFT_CONST", "CMP_AND_STORE_INT", "SWITCH", "VA_START",
    ]),
    (needs(Timing::Late, &[3]), &[
        "VSTORE_INT", "VSTORE_FP", "SSE_SQRT", "SSE_RINT", "SSE_FLOOR", "SSE_CEIL", "SSE_TRUNC", "SSE_NEARBYINT",
    ]),
    (needs(Timing::Late, ALL), &[
        "STORE_INT", "STORE_FP", "VA_COPY", "VLOAD", "VADDR", "ALLOCA", "TLS", "FRAME_ADDR", "OVERFLOW", "LEA_OB", "LEA_SI",
        "LEA_SIB", "LEA_IB", "LEA_SI_O", "LEA_SIB_O", "LEA_IB_O", "LEA_I_OB", "LEA_OB_I", "LEA_OB_SI", "LEA_SI_OB",
        "LEA_B_SI", "LEA_SI_B", "LEA_B_SI_O", "LEA_SI_B_O", "LEA_SYM_O", "LEA_O_SYM",
    ]),
];

#[rustfmt::skip]
const AARCH64: &[(Needs, &[&str])] = &[
    (needs(Timing::ReusesFirst, &[]), &["SEXT", "ZEXT"]),
    (needs(Timing::Early, &[1]), &["SDIV_PWR2"]),
    (needs(Timing::Early, &[2]), &["VA_ARG"]),
    (needs(Timing::Late, &[]), &["SMOD_PWR2", "COPY_INT", "COPY_FP", "TRUNC", "BITCAST", "PROTO"]),
    (Needs { timing: Timing::Late, result_in_register: false, in_register: &[2] }, &["CALL", "TAILCALL"]),
    (needs(Timing::Late, ALL), &[
        "BINOP_INT", "BINOP_FP", "MIN_MAX_INT", "CMP_INT", "CMP_FP", "MUL_PWR2", "DIV_PWR2", "MOD_PWR2", "SHIFT",
        "SHIFT_CONST", "OP_INT", "OP_FP", "FP2FP", "INT2FP", "FP2INT", "CTPOP", "COND", "LOAD_INT", "LOAD_FP", "STORE_INT",
        "STORE_FP", "VLOAD", "VSTORE", "VADDR", "ALLOCA", "TLS", "FRAME_ADDR", "OVERFLOW", "SWITCH", "IF_INT", "GUARD",
        "GUARD_NOT", "IJMP", "VA_START", "VA_COPY", "EXITCALL",
    ]),
];

impl Needs {
    pub fn of(target: Target, listing: &Listing, node: &Node) -> Self {
        let (rule, table) = (node.rule_name(), if target.is_x86() { X86 } else { AARCH64 });
        let listed = table.iter().find(|(_, rules)| rules.contains(&rule)).map(|&(needs, _)| needs).unwrap_or_default();
        let operand = |at: usize| node.operands.get(at).and_then(|mention| listing.node(mention));
        let in_register = |in_register| Self { in_register, ..listed };
        // An x86 instruction has at most one operand in memory.
        match (target.is_x86(), rule) {
            (true, "BINOP_INT" | "SHIFT")
                if node.is_fused() && operand(0).is_some_and(|source| source.opcode != "RLOAD") =>
            {
                in_register(&[2])
            }
            (true, "CMP_INT" | "TEST_INT") if operand(0).is_some_and(Node::is_fused) => in_register(&[2]),
            (true, "CMP_INT" | "TEST_INT") if operand(1).is_some() => in_register(&[1]),
            (true, "BIT_COUNT") if node.kind.size == 1 => in_register(&[1]),
            (true, "FP2INT") if node.kind.name == "uint64_t" => in_register(&[1]),
            (true, "COND") if operand(0).is_some_and(|condition| condition.kind.is_float()) => in_register(&[1]),
            (false, "SHIFT") if node.opcode == "ROL" && node.kind.size < 4 => Self { timing: Timing::Early, ..listed },
            _ => listed,
        }
    }
}

/// Whether no instruction of the rule takes this constant as its operand `at`, from 1. `value` is that of an integer.
pub fn constant_needs_register(target: Target, node: &Node, at: usize, size: u32, value: Option<i64>) -> bool {
    let is_wide = size == 8 && value.is_some_and(|value| i32::try_from(value).is_err());
    let is_imm12 = value.is_some_and(|value| value & !0xfff == 0 || value & !0xff_f000 == 0);
    match (target.is_x86(), node.rule_name(), at) {
        (true, "BINOP_INT" | "CMP_INT" | "TEST_INT", 2) | (true, "STORE_INT" | "VSTORE_INT", 3) => is_wide,
        (true, "DIV_INT" | "MOD_INT" | "MIN_MAX_INT", 2) | (true, "CMP_FP" | "BINOP_AVX", 1) => true,
        (_, "STORE_FP" | "VSTORE_FP", 3) => true,
        (false, "BINOP_INT", 2) if matches!(node.opcode, "AND" | "OR" | "XOR") => {
            size == 8 && value.is_some_and(|value| !is_logical_immediate(value as u64))
        }
        (false, "BINOP_INT", 2) if node.opcode.starts_with("ADD") || node.opcode.starts_with("SUB") => {
            !is_imm12 && value.is_some_and(|value| value > 0)
        }
        (false, "CMP_INT", 2) => !is_imm12 && value.is_some_and(|value| value > 0),
        (false, "BINOP_INT" | "BINOP_FP" | "MIN_MAX_INT" | "CMP_FP", 1 | 2) | (false, "COND", 2 | 3) => true,
        _ => false,
    }
}

/// One run of ones, rotated, in an element of 2 to 64 bits that repeats.
fn is_logical_immediate(value: u64) -> bool {
    let runs = (value ^ value.rotate_left(1)).count_ones() / 2;
    runs == 0 || (runs.is_power_of_two() && value.rotate_left(64 / runs) == value)
}

/// Whether the temporaries of a rule that stand for no operand hold floats.
pub fn has_float_temporaries(target: Target, rule: &str) -> bool {
    rule == if target.is_x86() { "FP2INT" } else { "CTPOP" }
}
