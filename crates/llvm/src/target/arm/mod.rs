//! 32-bit ARM, with Thumb and Thumb-2, in LLVM 14 to 22. One module may have functions of each kind.

mod addresses;

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved,
    STACK_POINTER, Sample, StackAddress, Target, bytes, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Field, Idiom, Sum};
use crate::mir::{Instruction, MachineFunction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Flag, Kind, Opcode, Role, Table};
use compact_str::format_compact;
use smallvec::{SmallVec, smallvec};

pub(super) struct Arm(pub &'static Description);

pub(super) const LITTLE: Description = Description {
    name: "arm",
    table: &table_file!("arm"),
    classifier: Classifier { role, kind, narrow_classes: &[], pointer_classes: &[], preferred_part: None },
    pointer_size: 4,
    is_big_endian: false,
    other_byte_order: None,
    stack_alignment: 8,
    older: None,
    save_area: 0,
    stack_pointer: "sp",
    frame_pointer: "r11",
    link_register: Some("lr"),
    callee_saved: &[
        "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15",
    ],
    // Darwin's and Swift's.
    sometimes_saved: &["r8", "r9", "r10"],
    red_zone: 0,
    saves_in_red_zone: false,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"], ["tADJCALLSTACKDOWN", "tADJCALLSTACKUP"]],
    zero_registers: &["$zr"],
    environment: &["$fpscr_rm"],
    status: &[],
    kept_by_calls: &["sp", "pc", "zr"],
    exception_registers: &["r0", "r1"],
    extensible_mask: None,
    returned_argument: Some("r0"),
    restored_by_calls: None,
    banks: &[("gprb", None), ("fprb", None)],
};

/// It is rare, so a log is not taken to be for it.
pub(super) const BIG: Description = Description { name: "armeb", is_big_endian: true, ..LITTLE };

/// The condition of an instruction that always runs.
const ALWAYS: i64 = 14;

fn role(root: &str) -> Role {
    match hooks::split_number(root) {
        ("sp" | "pc" | "zr", _) => Role::Reserved,
        ("cpsr", _) => Role::Flags,
        ("r", Some(4..=11)) | ("lr", _) => Role::CalleeSaved,
        ("r" | "d", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    Some(match opcode.name {
        "LDRBi12" | "t2LDRBi12" | "t2LDRBi8" => Kind::Load(Access::of(1, Extension::Zero)),
        "t2LDRHi12" | "t2LDRHi8" => Kind::Load(Access::of(2, Extension::Zero)),
        "VLDRH" => Kind::Load(bytes(2)),
        "LDRi12" | "t2LDRi12" | "t2LDRi8" | "tLDRspi" | "tLDRi" | "VLDRS" | "VLDR_P0_off" => Kind::Load(bytes(4)),
        "VLDRD" => Kind::Load(bytes(8)),
        "VLDMQIA" | "VLD1q64" | "MVE_VLDRWU32" => Kind::Load(bytes(16)),
        "VLD1d64TPseudo" => Kind::Load(bytes(24)),
        "VLD1d64QPseudo" | "MQQPRLoad" => Kind::Load(bytes(32)),
        "MQQQQPRLoad" => Kind::Load(bytes(64)),
        "STRBi12" | "t2STRBi12" | "t2STRBi8" => Kind::Store(bytes(1)),
        "t2STRHi12" | "t2STRHi8" | "VSTRH" => Kind::Store(bytes(2)),
        "STRi12" | "t2STRi12" | "t2STRi8" | "tSTRspi" | "tSTRi" | "VSTRS" | "VSTR_P0_off" => Kind::Store(bytes(4)),
        "VSTRD" => Kind::Store(bytes(8)),
        "VSTMQIA" | "VST1q64" | "MVE_VSTRWU32" => Kind::Store(bytes(16)),
        "VST1d64TPseudo" => Kind::Store(bytes(24)),
        "VST1d64QPseudo" | "MQQPRStore" => Kind::Store(bytes(32)),
        "MQQQQPRStore" => Kind::Store(bytes(64)),
        // To repeat one, LLVM makes a new label and a new constant.
        "tLDRpci_pic" | "t2LDRpci_pic" => Kind::Other,
        _ => return None,
    })
}

/// The index of an instruction's condition, which the flags or `$noreg` follow.
fn predicate(instruction: &Instruction) -> Option<usize> {
    let is_predicate = |pair: &[Operand]| match pair {
        [code, Operand::Register(flags)] => code.immediate().is_some() && flags.name == "$cpsr" && !flags.is_def,
        _ => false,
    };
    instruction.explicit().windows(2).position(is_predicate)
}

/// MVE's predicate is 1 or 2, and then a mask of lanes.
fn has_lane_predicate(instruction: &Instruction) -> bool {
    let is_predicate = |pair: &[Operand]| matches!(pair[0].immediate(), Some(1 | 2)) && pair[1].register().is_some();
    instruction.name.starts_with("MVE_") && instruction.explicit().windows(2).any(is_predicate)
}

fn sets_flags(instruction: &Instruction) -> bool {
    instruction.explicit().iter().skip(1).any(Operand::is_def)
}

fn is_thumb(listing: &MachineFunction) -> bool {
    listing.instructions().any(|instruction| instruction.name.starts_with('t'))
}

impl Arm {
    /// Darwin has it in `r7` throughout, and Windows and the newer frame chains in `r11`.
    fn usual_frame_pointer(&self, function: FunctionInfo) -> (&'static str, Option<&'static str>) {
        let has_frame_chain = function.attributes.features().any(|feature| feature.starts_with("aapcs-frame-chain"));
        if function.triple_has(&["apple"]) {
            ("r7", None)
        } else if function.triple_has(&["windows"]) || has_frame_chain {
            ("r11", None)
        } else {
            let unless = (!function.attributes.are_known()).then_some("the system keeps that in another register");
            (if is_thumb(function.before) { "r7" } else { "r11" }, unless)
        }
    }
}

impl Target for Arm {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        let architecture = hooks::architecture(triple);
        let is_arm = (architecture.starts_with("arm") && !architecture.starts_with("arm64"))
            || architecture.starts_with("thumb");
        is_arm && architecture.contains("eb") == self.0.is_big_endian
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let is_unconditional = |pair: &[Operand]| pair[0].immediate() == Some(ALWAYS) && pair[1].text() == "$noreg";
        // An address of x86 or SystemZ may end like that too.
        let has_opcode = instruction.name.starts_with('t')
            || ["BX_RET", "MOVPCLR", "MOVi", "MOVr", "LDRi12", "STRi12", "ADDri"].contains(&instruction.name)
            || instruction.name.contains("ADJCALLSTACK");
        let has_predicate = has_opcode && instruction.explicit().windows(2).any(is_unconditional);
        let has_flags = instruction.registers().any(|flags| flags.name == "$cpsr");
        let has_class = ["rgpr", "tgpr", "gprnopc", "spr", "dpr", "qpr", "mqpr", "tcgpr"].contains(&class);
        let is_tail_call = instruction.name.starts_with("TCRETURN")
            && instruction.registers().any(|argument| argument.name == "$r0")
            && instruction.registers().any(|stack| stack.name == "$sp");
        (has_predicate || instruction.name == "tTRAP" || has_flags || has_class || is_tail_call)
            .then_some(Evidence::Target)
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        // NEON's slots may be aligned to 16 where the stack is not realigned.
        let realigns = function.before.stack.values().any(|object| object.alignment > Some(16));
        let lacks_upper_floats =
            || function.attributes.value("target-features").is_some_and(|all| all.contains("-d32"));
        match hooks::split_number(root) {
            ("sp", _) => Some(STACK_POINTER),
            ("pc", _) => Some(Reserved::because("is the program counter")),
            ("r", Some(7 | 11)) if function.needs_frame_pointer() || realigns => {
                let (name, unless) = self.usual_frame_pointer(function);
                (name == root).then_some(Reserved { unless, ..FRAME_POINTER })
            }
            ("r", Some(6)) if function.has_variable_sized_objects() && realigns => Some(BASE_POINTER),
            ("d", Some(16..)) if lacks_upper_floats() => Some(FIXED_BY_PLATFORM),
            _ => function.is_fixed_by_user(root).then_some(FIXED_BY_USER),
        }
    }

    fn frame_pointer(&self, listing: &MachineFunction) -> &'static str {
        let sets = |name: &str| {
            let mut setters = listing.instructions().filter(|setter| setter.frame_code.is_some());
            setters.any(|setter| setter.result().is_some_and(|result| result.name == name) && !setter.is(Flag::Loads))
        };
        if sets("$r7") || (is_thumb(listing) && !sets("$r11")) { "r7" } else { "r11" }
    }

    fn stack_address(&self, _address: &[Operand], _access: Access) -> Option<StackAddress> {
        None
    }

    fn is_load_from_stack_slot(&self, load: &Instruction, _access: Access) -> Option<StackAddress> {
        addresses::stack_address(load)
    }

    fn is_store_to_stack_slot<'a>(
        &self,
        store: &'a Instruction<'a>,
        _access: Access,
    ) -> Option<(&'a Register<'a>, StackAddress)> {
        let source = store.input(if store.name.starts_with("VST1") { 2 } else { 0 })?;
        Some((source, addresses::stack_address(store)?))
    }

    fn is_copy<'a>(&self, instruction: &'a Instruction<'a>) -> Option<(&'a Register<'a>, Access)> {
        let width = match instruction.name {
            "MOVr" | "MOVr_TC" | "tMOVr" | "t2MOVr" | "VMOVS" | "VMOVRS" | "VMOVSR" => 4,
            "tMOVSr" if instruction.implicit().all(|flags| flags.is_dead || flags.name != "$cpsr") => 4,
            "VMOVD" => 8,
            _ => return None,
        };
        let is_always = instruction.name == "tMOVSr" || instruction.explicit().get(2)?.immediate() == Some(ALWAYS);
        let is_plain = is_always && predicate(instruction).is_none() && !sets_flags(instruction);
        Some((instruction.input(1).filter(|_| is_plain)?, bytes(width)))
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        let is_always = operands.get(1).is_none_or(|code| code.immediate() == Some(ALWAYS));
        let is_plain = is_always && operands.iter().all(|operand| operand.register().is_none());
        let number: i128 = operands.first().filter(|_| is_plain)?.plain()?.parse().ok()?;
        match opcode {
            "MOVi" | "MOVi16" | "MOVi32imm" | "t2MOVi" | "t2MOVi16" | "t2MOVi32imm" => Some((number as i32).into()),
            "MVNi" | "t2MVNi" => Some((!(number as i32)).into()),
            _ => None,
        }
    }

    /// Each half of a D register is written alone.
    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        None
    }

    /// These keep their elements in order.
    fn memory_layout(&self, opcode: &str) -> Option<&'static str> {
        match opcode.get(..4).filter(|_| self.0.is_big_endian)? {
            "VLD1" | "VST1" | "VLDM" | "VSTM" | "MQQP" | "MQQQ" => Some("doublewords"),
            start => (start == "MVE_").then_some("words"),
        }
    }

    fn is_predicated(&self, instruction: &Instruction) -> bool {
        predicate(instruction).is_some()
    }

    fn is_never_repeated(&self, instruction: &Instruction) -> bool {
        self.is_predicated(instruction) || has_lane_predicate(instruction)
    }

    fn expansion<'a>(&self, table: &'static Table, instruction: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        addresses::expansion(table, instruction)
    }

    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        if matches!(branch.name, "tCBZ" | "tCBNZ") {
            return Some(Condition { name: "tCBZ".into(), is_inverted: branch.name == "tCBNZ", is_equality: false });
        }
        let index = predicate(branch).filter(|_| branch.is(Flag::Terminator))?;
        let code = branch.explicit()[index].immediate().filter(|&code| code < ALWAYS)?;
        Some(Condition { name: format_compact!("Bcc[{}]", code & !1), is_inverted: code & 1 == 1, is_equality: false })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        addresses::address(instruction).into_iter().collect()
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        addresses::offset_field(instruction.name)
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let number = || instruction.explicit().get(2)?.immediate().map(|number| i64::from(number as i32));
        // Thumb has the flags between its result and its input.
        if let ("tADDi3" | "tADDi8" | "tSUBi3" | "tSUBi8", [_, _, _, number, ..]) =
            (instruction.name, instruction.explicit())
        {
            let sign = if instruction.name.starts_with("tADD") { 1 } else { -1 };
            let sum = Sum { terms: smallvec![(2, 1)], constant: number.immediate()?.checked_mul(sign)?, width: 4 };
            return (predicate(instruction).is_none() && instruction.frame_code.is_some()).then_some(sum);
        }
        let sum = match instruction.name {
            "ADDri" | "t2ADDri" | "t2ADDri12" | "t2ADDspImm" | "t2ADDspImm12" | "tADDframe" => {
                Sum::offset(number()?, 4)
            }
            "SUBri" | "t2SUBri" | "t2SUBri12" | "t2SUBspImm" | "t2SUBspImm12" => Sum::offset(-number()?, 4),
            "tADDspi" | "tADDrSPi" => Sum::offset(4 * number()?, 4),
            "tSUBspi" => Sum::offset(-4 * number()?, 4),
            "ADDrr" | "t2ADDrr" | "tADDhirr" | "tADDspr" | "tADDrSP" => Sum::of(1, 1, 4),
            "SUBrr" | "t2SUBrr" => Sum::of(1, -1, 4),
            _ => return None,
        };
        (predicate(instruction).is_none() && !sets_flags(instruction)).then_some(sum)
    }

    fn alignment_of_mask(&self, instruction: &Instruction) -> Option<i64> {
        let mask = instruction.explicit().get(2)?.immediate()? as u32;
        let cleared = match instruction.name {
            "BICri" => mask,
            "BFC" | "t2BFC" => !mask,
            _ => return None,
        };
        Some(i64::from(cleared) + 1).filter(|alignment| alignment.count_ones() == 1)
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let [_, source, same, ..] = instruction.explicit() else { return None };
        let width = match instruction.name {
            "VORRd" => 8,
            "VORRq" | "MVE_VORR" => 16,
            _ => return None,
        };
        let source = source.register().filter(|source| source.name == same.text() && !source.is_virtual())?;
        (!self.is_never_repeated(instruction)).then_some(Idiom::Move(source, bytes(width)))
    }

    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        if matches!(instruction.name, "MOVCCr" | "t2MOVCCr") {
            let code = instruction.explicit().get(3)?.immediate().filter(|&code| code < ALWAYS)?;
            return Some(Canonical::with_immediates(instruction.name, 3..4, code, code ^ 1));
        }
        // LLVM exchanges the two operands that follow the results, if both are registers.
        let first = instruction.opcode?.descs.first()?.results;
        Canonical::plain(instruction).filter(|_| shapes::register_inputs(instruction).starts_with(&[first, first + 1]))
    }

    fn is_pure(&self, instruction: &Instruction) -> bool {
        matches!(instruction.name, "tADDspi" | "tSUBspi" | "tADDrSPi" | "tADDframe" | "tADDspr" | "tADDrSP")
            || instruction.name.starts_with("t2ADDspImm")
            || instruction.name.starts_with("t2SUBspImm")
    }

    /// The epilogue makes room for a tail call's arguments.
    fn stack_at_exit(&self, exit: &Instruction, _opcode: &str, _before: &MachineFunction) -> i64 {
        let room = exit.explicit().get(1).filter(|_| exit.name.starts_with("TCRETURN"));
        room.and_then(Operand::immediate).unwrap_or(0)
    }

    /// A general register needs an opcode of the function's own instruction set, which is not known here.
    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let letter = match (hooks::split_number(register), size) {
            (("$s", Some(_)), 4) => 'S',
            (("$d", Some(_)), 8) => 'D',
            _ => return None,
        };
        let address = format!("{slot}, 0, {ALWAYS}, $noreg");
        Some([format!("{register} = VLDR{letter} {address}"), format!("VSTR{letter} {register}, {address}")])
    }
}
