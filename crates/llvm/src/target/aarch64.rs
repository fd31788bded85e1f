//! AArch64, in LLVM 14 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved,
    STACK_POINTER, Sample, StackAddress, Target, table_file,
};
use super::shapes::{self, Address, AddressMode, Canonical, Condition, Field, Idiom, Index, Sum};
use crate::mir::{Instruction, MachineFunction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Flag, Kind, Opcode, Role, Table};
use compact_str::{CompactString, format_compact};
use smallvec::SmallVec;

pub(super) struct AArch64(pub &'static Description);

pub(super) const LITTLE: Description = Description {
    name: "aarch64",
    table: &table_file!("aarch64"),
    classifier: Classifier { role, kind, narrow_classes: &[], pointer_classes: &[], preferred_part: None },
    pointer_size: 8,
    is_big_endian: false,
    other_byte_order: None,
    stack_alignment: 16,
    older: None,
    save_area: 0,
    stack_pointer: "sp",
    frame_pointer: "fp",
    link_register: Some("lr"),
    callee_saved: &[
        "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "fp", "d8", "d9", "d10", "d11", "d12",
        "d13", "d14", "d15",
    ],
    // Swift's.
    sometimes_saved: &["x20", "x21", "x22"],
    red_zone: 128,
    saves_in_red_zone: false,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]],
    zero_registers: &["$xzr", "$wzr"],
    environment: &["$fpcr", "$fpmr"],
    status: &["$fpsr"],
    kept_by_calls: &["sp", "xzr", "vg"],
    exception_registers: &["x0", "x1"],
    extensible_mask: Some(("csr_aarch64_aapcs", &["x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x18"])),
    returned_argument: Some("x0"),
    restored_by_calls: None,
    banks: &[("gpr", Some(128)), ("fpr", None), ("cc", None)],
};

/// It is rare, so a log is not taken to be for it.
pub(super) const BIG: Description = Description { name: "aarch64_be", is_big_endian: true, ..LITTLE };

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

/// By the letters that follow `LDR` or `STR`.
fn access_size(letters: &str) -> Option<i64> {
    Some(match letters {
        "B" | "BB" | "SBW" | "SBX" => 1,
        "H" | "HH" | "SHW" | "SHX" => 2,
        "S" | "W" | "SW" => 4,
        "D" | "X" => 8,
        "Q" => 16,
        _ => return None,
    })
}

/// Of a load or a store with a base and an immediate.
fn address(instruction: &Instruction) -> Option<Address> {
    let (direction, rest) = instruction.name.split_at_checked(2).filter(|(start, _)| matches!(*start, "LD" | "ST"))?;
    let base = instruction.explicit().len().checked_sub(2)?;
    if matches!(kind(instruction.opcode?), Some(Kind::Load(Access::WHOLE) | Kind::Store(Access::WHOLE))) {
        return (base == 0).then(|| Address { base: 1, ..Address::default() });
    }
    let (family, rest) =
        ["UR", "NP", "R", "P"].into_iter().find_map(|family| Some((family, rest.strip_prefix(family)?)))?;
    let (size, mode) = rest.split_at(rest.find(|letter: char| letter.is_ascii_lowercase())?);
    let bytes = access_size(size)?;
    let is_pair = family.ends_with('P');
    let offset =
        instruction.explicit()[base + 1].immediate()?.checked_mul(if is_pair || mode == "ui" { bytes } else { 1 })?;
    let mut address = Address { base, displacement: Some(base + 1), offset, ..Address::default() };
    match mode {
        "ui" | "i" => {}
        "pre" => address.writeback = Some(offset),
        "post" => (address.writeback, address.offset) = (Some(offset), 0),
        _ => return None,
    }
    if size.len() == 1 {
        address.data = (base.checked_sub(1 + usize::from(is_pair))?..base).collect();
    }
    if family == "UR" {
        address.scaled_opcode = Some(format_compact!("{direction}R{size}ui"));
    }
    Some(address)
}

impl Target for AArch64 {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        match hooks::architecture(triple) {
            "aarch64" | "arm64" | "arm64e" => !self.0.is_big_endian,
            architecture => architecture == "aarch64_be" && self.0.is_big_endian,
        }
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

    /// These keep their elements in order, and SVE's their bytes.
    fn memory_layout(&self, opcode: &str) -> Option<&'static str> {
        match opcode.get(2..).filter(|_| self.0.is_big_endian)? {
            rest if rest.starts_with('1') => Some("doublewords"),
            rest => rest.starts_with("R_").then_some("bytes"),
        }
    }

    /// `smstart` and `smstop`. Bit 0 of the first operand is streaming mode, and bit 1 is ZA.
    fn changes_vector_length(&self, instruction: &Instruction) -> bool {
        matches!(instruction.name, "MSRpstatesvcrImm1" | "MSRpstatePseudo")
            && instruction.explicit().first().and_then(Operand::immediate).is_some_and(|field| field & 1 == 1)
    }

    fn is_scalable(&self, register: &Register) -> bool {
        matches!(hooks::split_number(register.name), ("$z" | "$p" | "$pn", Some(_)))
    }

    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        let number = |index: usize| branch.explicit().get(index)?.immediate();
        let (name, is_inverted) = match branch.name {
            // The last two codes both mean "always".
            "Bcc" => number(0)
                .filter(|&code| code < 14)
                .map(|code| (format_compact!("Bcc[{}]", code & !1), code & 1 == 1))?,
            "CBZW" | "CBZX" | "CBNZW" | "CBNZX" => (branch.name.replace('N', "").into(), branch.name.contains('N')),
            "TBZW" | "TBZX" | "TBNZW" | "TBNZX" => {
                (format_compact!("{}[{}]", branch.name.replace('N', ""), number(1)?), branch.name.contains('N'))
            }
            _ => return None,
        };
        Some(Condition { is_equality: name == "Bcc[0]", name, is_inverted })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        if instruction.name == "PRFMui" || instruction.name == "PRFUMi" {
            let unit = if instruction.name == "PRFMui" { 8 } else { 1 };
            let offset =
                instruction.explicit().get(2).and_then(Operand::immediate).and_then(|count| count.checked_mul(unit));
            let scaled_opcode = Some("PRFMui".into());
            let address =
                |offset| Address { base: 1, displacement: Some(2), offset, scaled_opcode, ..Address::default() };
            return offset.map(address).into_iter().collect();
        }
        address(instruction).into_iter().collect()
    }

    /// Without FEAT_FP16, it also selects among halves.
    fn may_ignore_lanes(&self, instruction: &Instruction) -> bool {
        instruction.name == "FCSELSrrr"
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        if matches!(instruction.name, "ADDXri" | "SUBXri") {
            return Some(Field::unsigned(12));
        }
        address(instruction)?.displacement?;
        Some(match &instruction.name[2..] {
            form if form.starts_with('P') || form.starts_with("NP") => Field::signed(7),
            form if form.ends_with("ui") => Field::unsigned(12),
            _ => Field::signed(9),
        })
    }

    fn as_address_mode<'a>(&self, instruction: &'a Instruction<'a>) -> Option<AddressMode<'a>> {
        let number = |index: usize| instruction.explicit().get(index)?.immediate();
        let (base, index, extension, shift) = match instruction.name {
            "ADDXrr" => (Some(1), 2, None, 0),
            "ADDXrs" => (Some(1), 2, None, number(3).filter(|shift| (0..64).contains(shift))?),
            // The immediate has the kind of extension above three bits of shift.
            "ADDXrx" if number(3)? >> 3 == 2 => (Some(1), 2, Some(Extension::Zero), number(3)? & 7),
            "ADDXrx" if number(3)? >> 3 == 6 => (Some(1), 2, Some(Extension::Sign), number(3)? & 7),
            "SBFMXri" if (number(2)?, number(3)?) == (0, 31) => (None, 1, Some(Extension::Sign), 0),
            "SUBREG_TO_REG" if instruction.explicit().last()?.text() == "%subreg.sub_32" => {
                (None, 2, Some(Extension::Zero), 0)
            }
            _ => return None,
        };
        let index = Index { register: instruction.input(index)?, extension, shift: shift as u32 };
        Some(AddressMode {
            base: base.and_then(|base| instruction.explicit().get(base)),
            index: Some(index),
            offset: 0,
        })
    }

    fn indexed_access<'a>(&self, instruction: &'a Instruction<'a>) -> Option<(CompactString, AddressMode<'a>)> {
        let (stem, width) =
            instruction.name.split_once("ro").filter(|(stem, _)| stem.starts_with("LDR") || stem.starts_with("STR"))?;
        let [_, base, Operand::Register(register), is_signed, is_scaled] = instruction.explicit() else { return None };
        let extension = match (width, is_signed.text()) {
            ("X", _) => None,
            ("W", "0") => Some(Extension::Zero),
            _ => Some(Extension::Sign),
        };
        let shift = if is_scaled.text() == "0" { 0 } else { access_size(&stem[3..])?.trailing_zeros() };
        Some((
            format_compact!("{stem}ui"),
            AddressMode { base: Some(base), index: Some(Index { register, extension, shift }), offset: 0 },
        ))
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let sign = match instruction.name {
            "ADDXri" => 1,
            "SUBXri" => -1,
            // The immediate is `uxtx`, above three bits of shift.
            "SUBXrx64" => {
                let extension = instruction.explicit().get(3)?.immediate().filter(|extension| extension >> 3 == 3)?;
                return Some(Sum::of(1, -(1 << (extension & 7)), 8));
            }
            "MOVZXi" if instruction.explicit().get(2)?.text() == "0" => {
                return Some(Sum {
                    terms: SmallVec::new(),
                    constant: instruction.explicit()[1].immediate()?,
                    width: 8,
                });
            }
            _ => return None,
        };
        let [_, _, number, shift] = instruction.explicit() else { return None };
        let shift = shift.immediate().filter(|shift| matches!(shift, 0 | 12))?;
        Some(Sum::offset(number.immediate()?.checked_mul(sign << shift)?, 8))
    }

    /// The immediate is encoded as a count of ones and a rotation.
    fn alignment_of_mask(&self, instruction: &Instruction) -> Option<i64> {
        let encoded = instruction.explicit().get(2).filter(|_| instruction.name == "ANDXri")?.immediate()?;
        let zeros = 63 - (encoded & 63);
        (zeros < 32 && encoded == 1 << 12 | (64 - zeros) << 6 | (63 - zeros)).then(|| 1 << zeros)
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let inputs = instruction.explicit().get(1..)?;
        let (source, width) = match (instruction.name, inputs) {
            ("ORRWrr", [zero, source]) if zero.text() == "$wzr" => (source, 4),
            ("ORRXrr", [zero, source]) if zero.text() == "$xzr" => (source, 8),
            ("ORRv8i8", [source, same]) if source.text() == same.text() => (source, 8),
            ("ORRv16i8", [source, same]) if source.text() == same.text() => (source, 16),
            ("ORR_ZZZ", [source, same]) if source.text() == same.text() => {
                return Some(Idiom::Move(source.register()?, Access::WHOLE));
            }
            ("ORR_PPzPP", [source, second, third])
                if source.text() == second.text() && source.text() == third.text() =>
            {
                return Some(Idiom::Move(source.register()?, Access::WHOLE));
            }
            ("ADDXri", [source, number, _]) if number.text() == "0" => (source, 8),
            ("FMOVHr" | "FMOVWHr" | "FMOVHWr", [source]) => (source, 2),
            ("FMOVSr" | "FMOVWSr" | "FMOVSWr", [source]) => (source, 4),
            ("FMOVDr" | "FMOVXDr" | "FMOVDXr", [source]) => (source, 8),
            ("MOVZWi" | "MOVZXi", [number, _]) if number.text() == "0" => return Some(Idiom::Constant(0)),
            ("FMOVH0" | "FMOVS0" | "FMOVD0", []) => return Some(Idiom::Constant(0)),
            _ => return None,
        };
        Some(Idiom::Move(source.register()?, Access::of(width, Extension::Zero)))
    }

    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        let [left, right] = shapes::register_inputs(instruction)[..] else { return None };
        instruction.is(Flag::Commutable).then(|| Canonical::symmetric(instruction.name, left, right))
    }

    fn is_frame_marker(&self, opcode: &str) -> bool {
        [
            "SEH_",
            "PAUTH_PROLOGUE",
            "PAUTH_EPILOGUE",
            "PACIASP",
            "PACIBSP",
            "AUTIASP",
            "AUTIBSP",
            "EMITBKEY",
            "VGSavePseudo",
            "VGRestorePseudo",
        ]
        .iter()
        .any(|start| opcode.starts_with(start))
    }

    /// The epilogue makes room for a tail call's arguments.
    fn stack_at_exit(&self, exit: &Instruction, _opcode: &str, _before: &MachineFunction) -> i64 {
        let room = exit.explicit().get(1).filter(|_| exit.name.contains("TCRETURN"));
        room.and_then(Operand::immediate).unwrap_or(0)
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
