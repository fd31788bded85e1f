//! x86-64, in LLVM 14 to 22.

mod commute;
mod fold;
mod opcodes;
mod reserved;

use super::hooks::{
    self, Description, Evidence, Form, FunctionInfo, Reserved, Sample, StackAddress, Target, built_in_table,
};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Flag, Role, Table};
use smallvec::SmallVec;

pub(super) struct X86;

pub(super) const DESCRIPTION: Description = Description {
    name: "x86-64",
    table: built_in_table!("x86-64"),
    // A half is spilled to four bytes, but with AVX512-FP16 only two of them are moved.
    classifier: Classifier { role, kind: opcodes::kind, narrow_classes: &[("fr16", 2), ("fr16x", 2)] },
    pointer_size: 8,
    frame_pointer: "rbp",
    // A base, a scale, an index, a displacement and a segment.
    folded_address: Some((5, 3)),
    call_frame_opcodes: ["ADJCALLSTACKDOWN64", "ADJCALLSTACKUP64"],
    zero_registers: &[],
    environment: &["$fpcw", "$mxcsr", "$ssp"],
    status: &["$fpsw"],
    kept_by_calls: &[],
    exception_registers: ["rax", "rdx"],
    extensible_mask: None,
    returned_argument: None,
    banks: &[("gpr", Some(64)), ("vecr", None), ("psr", None)],
};

const I386: Evidence = Evidence::Sibling("32-bit x86");
const ONLY_I386: [&str; 7] = ["ADJCALLSTACKDOWN32", "CALLpcrel32", "CALL32r", "LEA32r", "MOVPC32r", "JMP32r", "JMP32m"];
const WIDE_REGISTERS: [&str; 9] = ["$rax", "$rbx", "$rcx", "$rdx", "$rsi", "$rdi", "$rbp", "$rsp", "$rip"];
const COMMON_REGISTERS: [&str; 10] =
    ["$al", "$ax", "$eax", "$ecx", "$edx", "$esi", "$edi", "$eflags", "$xmm0", "$fpcw"];

fn role(root: &str) -> Role {
    match hooks::split_number(root) {
        ("rsp" | "rip" | "ssp", _) => Role::Reserved,
        ("eflags", _) => Role::Flags,
        ("rbx" | "rbp", _) | ("r", Some(12..=15)) => Role::CalleeSaved,
        ("rax" | "rcx" | "rdx" | "rsi" | "rdi", _) | ("r" | "zmm" | "k" | "mm", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}

impl Target for X86 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn has_triple(&self, triple: &str) -> bool {
        matches!(hooks::architecture(triple), "x86_64" | "x86_64h" | "amd64")
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let names = |registers: &[&str]| instruction.operands.iter().any(|operand| registers.contains(&operand.text()));
        let copies = |registers: &[&str]| {
            instruction.name == "COPY" && instruction.result().is_some_and(Register::is_virtual) && names(registers)
        };
        if names(&WIDE_REGISTERS) || class.split('_').next() == Some("gr64") || instruction.name.starts_with("MOV64") {
            Some(Evidence::Target)
        } else if ONLY_I386.contains(&instruction.name) || names(&["$esp"]) {
            Some(I386)
        } else if copies(&["$edi", "$esi"]) {
            // No usual 32-bit convention passes an argument in these.
            Some(Evidence::Target)
        } else {
            let is_own_opcode = matches!(instruction.name, "JMP_1" | "JCC_1" | "RET64" | "RET32")
                || (instruction.name == "RET" && instruction.explicit().first().and_then(Operand::immediate).is_some());
            let is_own_register =
                names(&COMMON_REGISTERS) || matches!(class, "vr128" | "vr256" | "vr512" | "fr32" | "fr64");
            (is_own_opcode || is_own_register).then_some(Evidence::Family)
        }
    }

    /// The return address is all that lies between the stack pointer and the first argument, or the locals.
    fn frame_evidence(&self, line: &str) -> Option<Evidence> {
        line.ends_with("[SP+4]").then_some(I386)
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        reserved::reserved(root, function)
    }

    /// The epilogue restores the callee-saved registers ahead of a tail call's jump.
    fn pointer_classes(&self, instruction: &Instruction, class: &str) -> &'static [&'static str] {
        if !instruction.is(Flag::Call) || !instruction.is(Flag::Return) || !class.starts_with("gr64") {
            &[]
        } else if class.starts_with("gr64_tcw64") {
            &["gr64_tcw64"]
        } else {
            &["gr64_tc", "gr64_tcw64"]
        }
    }

    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        let [object, scale, index, displacement, segment] = address else { return None };
        let stack_address = hooks::frame_index_with_offset(object, Some(displacement), 1)?;
        ([scale.text(), index.text(), segment.text()] == ["1", "$noreg", "$noreg"]).then_some(stack_address)
    }

    fn is_store_to_stack_slot<'a>(
        &self,
        store: &'a Instruction<'a>,
        access: Access,
    ) -> Option<(&'a Register<'a>, StackAddress)> {
        let (source, address) = store.explicit().split_last()?;
        Some((source.register()?, self.stack_address(address, access)?))
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        let [number] = operands else { return None };
        let number: i128 = number.plain().filter(|_| opcodes::IMMEDIATE_MOVES.contains(&opcode))?.parse().ok()?;
        Some(if opcode == "MOV32ri64" { number & 0xffff_ffff } else { number })
    }

    fn rest_of_register(&self, opcode: &str, size: u32) -> Option<Extension> {
        if size < 4 {
            return None;
        }
        let is_zeroed = size == 4 || opcode.starts_with('V') || opcode.starts_with("AVX");
        Some(if is_zeroed && !opcode.starts_with("INLINEASM") { Extension::Zero } else { Extension::Unknown })
    }

    fn rewritten_forms<'a>(
        &self,
        table: &'static Table,
        before: &'a Instruction<'a>,
        after: &str,
    ) -> SmallVec<[Form<'a>; 2]> {
        fold::forms(table, before, after)
    }

    fn reads_one_element(&self, opcode: &str) -> bool {
        let is_scalar = ["SSZ", "SDZ", "SHZ"].iter().any(|scalar| opcode.contains(scalar));
        opcode.contains("_Int") || (is_scalar && !opcode.starts_with("VP"))
    }

    fn stack_adjustment(&self, instruction: &Instruction) -> i64 {
        match instruction.name {
            "PUSH64r" | "PUSH64rmm" | "PUSH64rmr" | "PUSH64i8" | "PUSH64i32" | "PUSHF64" => 8,
            "POP64r" | "POP64rmm" | "POP64rmr" | "POPF64" => -8,
            _ => 0,
        }
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let stem = match (register.contains("mm"), size) {
            (false, 1) => "MOV8",
            (false, 2) => "MOV16",
            (false, 4) => "MOV32",
            (false, 8) => "MOV64",
            (true, 4) => "MOVSS",
            (true, 8) => "MOVSD",
            (true, 16) => "MOVAPS",
            (true, 32) => "VMOVUPSY",
            _ => return None,
        };
        let address = format!("{slot}, 1, $noreg, 0, $noreg");
        Some([format!("{register} = {stem}rm {address}"), format!("{stem}mr {address}, {register}")])
    }
}
