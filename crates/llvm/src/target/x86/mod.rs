//! x86-64 and i386, in LLVM 14 to 22.

mod addresses;
mod amx;
mod commute;
mod fold;
mod opcodes;
mod reserved;

use super::hooks::{
    self, Description, Evidence, Form, FunctionInfo, Reserved, Sample, StackAddress, Target, TileSpill, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Idiom, Sum};
use crate::mir::{Instruction, MachineFunction, Operand, Property, Register};
use crate::table::{Access, Classifier, Extension, Flag, Role, Table};
use compact_str::format_compact;
use smallvec::SmallVec;

pub(super) struct X86(pub &'static Description);

pub(super) const X86_64: Description = Description {
    name: "x86-64",
    table: &table_file!("x86-64"),
    // A half is spilled to four bytes, but with AVX512-FP16 only two of them are moved.
    classifier: Classifier {
        role,
        kind: opcodes::kind_in_64_bits,
        narrow_classes: &[("fr16", 2), ("fr16x", 2)],
        pointer_classes: &[],
        preferred_part: None,
    },
    pointer_size: 8,
    is_big_endian: false,
    other_byte_order: None,
    stack_alignment: 16,
    older: None,
    save_area: 0,
    stack_pointer: "rsp",
    frame_pointer: "rbp",
    link_register: None,
    callee_saved: &["rbx", "rbp", "r12", "r13", "r14", "r15"],
    // Swift's.
    sometimes_saved: &["r12", "r13", "r14"],
    red_zone: 128,
    saves_in_red_zone: false,
    simplifies: false,
    // A base, a scale, an index, a displacement and a segment.
    folded_address: Some((5, 3)),
    call_frame_opcodes: &[["ADJCALLSTACKDOWN64", "ADJCALLSTACKUP64"]],
    zero_registers: &[],
    environment: &["$fpcw", "$mxcsr", "$ssp"],
    status: &["$fpsw"],
    kept_by_calls: &[],
    exception_registers: &["rax", "rdx"],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: None,
    banks: &[("gpr", Some(64)), ("vecr", None), ("psr", None)],
};

pub(super) const I386: Description = Description {
    name: "i386",
    classifier: Classifier {
        role: role_in_i386,
        kind: opcodes::kind,
        pointer_classes: &[("gr64", "gr32"), ("gr64_nosp", "gr32_nosp"), ("gr64_tc", "gr32_tc")],
        ..X86_64.classifier
    },
    pointer_size: 4,
    stack_pointer: "esp",
    frame_pointer: "ebp",
    callee_saved: &["ebx", "ebp", "esi", "edi"],
    sometimes_saved: &[],
    red_zone: 0,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN32", "ADJCALLSTACKUP32"]],
    exception_registers: &["eax", "edx"],
    ..X86_64
};

const ONLY_I386: [&str; 6] = ["CALLpcrel32", "CALL32r", "LEA32r", "MOVPC32r", "JMP32r", "JMP32m"];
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

fn role_in_i386(root: &str) -> Role {
    if matches!(root, "rsi" | "rdi") { Role::CalleeSaved } else { role(root) }
}

impl X86 {
    fn is_64_bit(&self) -> bool {
        self.0.pointer_size == 8
    }
}

impl Target for X86 {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        match hooks::architecture(triple) {
            "x86_64" | "x86_64h" | "amd64" => self.is_64_bit(),
            "i386" | "i486" | "i586" | "i686" => !self.is_64_bit(),
            _ => false,
        }
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let names = |registers: &[&str]| instruction.operands.iter().any(|operand| registers.contains(&operand.text()));
        let copies = |registers: &[&str]| {
            instruction.name == "COPY" && instruction.result().is_some_and(Register::is_virtual) && names(registers)
        };
        if ONLY_I386.contains(&instruction.name) {
            Some(Evidence::SureSibling(I386.name))
        } else if names(&WIDE_REGISTERS)
            || class.split('_').next() == Some("gr64")
            || instruction.name.starts_with("MOV64")
        {
            Some(Evidence::Target)
        } else if instruction.name == "ADJCALLSTACKDOWN32" || names(&["$esp"]) {
            Some(Evidence::Sibling(I386.name))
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
        line.ends_with("[SP+4]").then_some(Evidence::Sibling(I386.name))
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        if self.is_64_bit() { reserved::reserved(root, function) } else { reserved::in_i386(root, function) }
    }

    /// The epilogue restores the callee-saved registers ahead of a tail call's jump.
    fn pointer_classes(&self, instruction: &Instruction, class: &str) -> &'static [&'static str] {
        if !instruction.is(Flag::Call) || !instruction.is(Flag::Return) {
            &[]
        } else if !self.is_64_bit() && class.contains("gr32_tc") {
            &["gr32_tc"]
        } else if !class.starts_with("gr64") {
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

    fn tile_spill<'a>(&self, instruction: &'a Instruction<'a>) -> Option<TileSpill<'a>> {
        amx::spill(instruction)
    }

    fn tile_configuration<'a>(&self, before: &'a MachineFunction) -> Option<&'a str> {
        amx::configuration(before)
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

    /// The shortest way to make 1 or -1.
    fn post_ra_expansion<'a>(&self, table: &'static Table, pseudo: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        let step = match pseudo.name {
            "MOV32r1" => "INC32r",
            "MOV32r_1" => "DEC32r",
            _ => return None,
        };
        let result = *pseudo.result()?;
        let mut operands = pseudo.operands.clone();
        operands.insert(1, Operand::Register(Register { is_def: false, is_dead: false, ..result }));
        let zero = pseudo.rewritten(table.opcode("MOV32r0")?, pseudo.operands.clone());
        Some(vec![zero, pseudo.rewritten(table.opcode(step)?, operands)])
    }

    /// A pass after selection defines it.
    fn awaits_global_base(&self, listing: &MachineFunction) -> bool {
        !self.is_64_bit()
            && listing.has(Property::IsSsa)
            && listing.instructions().all(|instruction| instruction.name != "MOVPC32r")
            && listing.virtuals.iter().any(|info| info.class_name.contains("gr32_nosp"))
    }

    fn stack_adjustment(&self, instruction: &Instruction) -> i64 {
        match instruction.name {
            "PUSH64r" | "PUSHP64r" | "PUSH64rmm" | "PUSH64rmr" | "PUSH64i8" | "PUSH64i32" | "PUSHF64" => 8,
            "POP64r" | "POPP64r" | "POP64rmm" | "POP64rmr" | "POPF64" => -8,
            "PUSH32r" | "PUSH32rmm" | "PUSH32rmr" | "PUSH32i8" | "PUSH32i" | "PUSHi32" | "PUSHF32" => 4,
            "POP32r" | "POP32rmm" | "POP32rmr" | "POPF32" => -4,
            _ => 0,
        }
    }

    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        let index = match branch.name {
            "JCC_1" | "JCC_4" | "TAILJMPd64_CC" | "TAILJMPd_CC" => 1,
            "TCRETURNdi64cc" | "TCRETURNdicc" => 2,
            _ => return None,
        };
        let code = branch.explicit().get(index)?.immediate()?;
        Some(Condition {
            name: format_compact!("JCC[{}]", code & !1),
            is_inverted: code & 1 == 1,
            is_equality: code & !1 == 4,
        })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        addresses::addresses(instruction)
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        addresses::sum(instruction)
    }

    fn alignment_of_mask(&self, instruction: &Instruction) -> Option<i64> {
        let stem = if self.is_64_bit() { "AND64ri" } else { "AND32ri" };
        shapes::negated_power(instruction).filter(|_| instruction.name.starts_with(stem))
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        opcodes::idiom(instruction)
    }

    fn plain_opcode<'a>(&self, opcode: &'a str) -> &'a str {
        opcodes::plain_opcode(opcode)
    }

    fn is_redundant(&self, instruction: &Instruction, operand: usize) -> bool {
        let (name, explicit) = (instruction.name, instruction.explicit());
        if name.starts_with("SBB") {
            return matches!(explicit, [_, Operand::Register(left), Operand::Register(right)] if left.is_undef && left.is_same(right));
        }
        // The room for a tail call's arguments, and its condition.
        let past_target = if name.starts_with("TCRETURNmi") { 5 } else { 1 };
        let is_trailer = (name.starts_with("TCRETURN") || name.ends_with("_CC")) && operand >= past_target;
        (is_trailer && explicit[operand].immediate().is_some()) || (name == "RET" && explicit[operand].text() == "0")
    }

    fn canonical(&self, table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        commute::canonical(table, instruction)
    }

    /// Once the x87 stack is laid out, its instructions name only the status word.
    fn has_hidden_effects(&self, instruction: &Instruction) -> bool {
        instruction.implicit().any(|register| register.name == "$fpsw") && !instruction.name.contains("Fp")
    }

    /// Every prologue makes room for the tail call with the most arguments, and each call's expansion does the rest.
    fn stack_at_exit(&self, exit: &Instruction, opcode: &str, before: &MachineFunction) -> i64 {
        let room = |call: &Instruction| {
            let index = if call.name.starts_with("TCRETURNmi") { 5 } else { 1 };
            call.explicit().get(index).filter(|_| call.name.starts_with("TCRETURN"))?.immediate()
        };
        if !opcode.starts_with("TCRETURN") {
            return room(exit).unwrap_or(0);
        }
        before.blocks.iter().filter_map(|block| room(block.instructions.last()?)).fold(0, i64::min)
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
