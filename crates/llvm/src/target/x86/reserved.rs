//! The registers that a function's frame or its processor take from the allocator.

use crate::mir::{Instruction, Property};
use crate::target::hooks::{self, BASE_POINTER, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved, STACK_POINTER};

/// Processors that have neither APX nor AVX-512. Of any other, only the code or the list of features tells.
const PLAIN_PROCESSORS: [&str; 4] = ["generic", "x86-64", "x86-64-v2", "x86-64-v3"];
/// The most that `-mstack-alignment` is given in practice.
const MAX_OVERRIDDEN_ALIGNMENT: u32 = 64;

pub(super) fn reserved(root: &str, function: FunctionInfo) -> Option<Reserved> {
    let moves_stack = || function.has_variable_sized_objects() || function.before.has(Property::HasOpaqueSpAdjustment);
    match hooks::split_number(root) {
        ("rsp", _) => Some(STACK_POINTER),
        ("rbp", _) if function.needs_frame_pointer() || moves_stack() => Some(FRAME_POINTER),
        ("rbp", _) => if_realigned(FRAME_POINTER, function),
        ("rbx", _) if moves_stack() && !asm_clobbers_base_pointer(function) => if_realigned(BASE_POINTER, function),
        ("r", Some(14 | 15)) => function.attributes.has_keyword("graalcc").then_some(FIXED_BY_USER),
        ("r", Some(16..)) if !has_apx(function) => Some(lacking("exists only with APX", function)),
        ("zmm", Some(16..)) | ("k", Some(_)) if !has_avx512(function) => {
            Some(lacking("exists only with AVX-512", function))
        }
        _ => function.is_fixed_by_user(root).then_some(FIXED_BY_USER),
    }
}

pub(super) fn in_i386(root: &str, function: FunctionInfo) -> Option<Reserved> {
    let moves_stack = function.has_variable_sized_objects() || function.before.has(Property::HasOpaqueSpAdjustment);
    match hooks::split_number(root) {
        ("rsi", _) if moves_stack && !asm_names(function, &["$esi", "$si"]) => if_realigned(BASE_POINTER, function),
        ("rbx", _) => None,
        ("r", Some(_)) | ("zmm", Some(8..)) => Some(Reserved::because("exists only in 64-bit mode")),
        _ => reserved(root, function),
    }
}

fn if_realigned(reserved: Reserved, function: FunctionInfo) -> Option<Reserved> {
    let may_be_overridden = if function.attributes.are_known() {
        function.attributes.overrides_stack_alignment()
    } else {
        function.max_alignment() <= MAX_OVERRIDDEN_ALIGNMENT
    };
    let unless = may_be_overridden.then_some("the compiler was told that the stack is aligned already");
    function.needs_realignment().then_some(Reserved { unless, ..reserved })
}

/// LLVM then keeps the stack pointer's old value in a virtual register instead.
fn asm_clobbers_base_pointer(function: FunctionInfo) -> bool {
    asm_names(function, &["$rbx", "$ebx", "$bx", "$bl", "$bh"])
}

fn asm_names(function: FunctionInfo, names: &[&str]) -> bool {
    let mut operands =
        function.before.instructions().filter(|asm| asm.is_inline_asm()).flat_map(Instruction::registers);
    operands.any(|register| names.contains(&register.name))
}

fn lacking(reason: &'static str, function: FunctionInfo) -> Reserved {
    let processor = function.attributes.value("target-cpu");
    let is_known = function.attributes.are_known() && processor.is_none_or(|name| PLAIN_PROCESSORS.contains(&name));
    Reserved { reason, unless: (!is_known).then_some("the processor has that, which this dump does not show") }
}

fn has_apx(function: FunctionInfo) -> bool {
    let is_apx = |name: &str| {
        ["_ND", "_NF", "_EVEX"].iter().any(|suffix| name.ends_with(suffix))
            || ["CCMP", "CTEST", "CFCMOV", "SETZU"].iter().any(|prefix| name.starts_with(prefix))
    };
    function.attributes.features().any(|feature| feature == "egpr")
        || function.before.instructions().any(|instruction| is_apx(instruction.name))
}

fn has_avx512(function: FunctionInfo) -> bool {
    let is_evex_class = |class: &str| {
        ["vk", "vr512", "vr128x", "vr256x", "fr16x", "fr32x", "fr64x"].iter().any(|start| class.starts_with(start))
    };
    let is_evex =
        |name: &str| name.starts_with('V') && ["Zr", "Zm", "Z128", "Z256"].iter().any(|part| name.contains(part));
    function.attributes.features().any(|feature| feature.starts_with("avx512") || feature.starts_with("avx10"))
        || function.before.virtuals.iter().any(|info| is_evex_class(&info.class_name))
        || function.before.instructions().any(|instruction| is_evex(instruction.name))
}
