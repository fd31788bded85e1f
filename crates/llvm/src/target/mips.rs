//! MIPS, with the O32 and N64 conventions, in LLVM 14 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FRAME_POINTER, FunctionInfo, Reserved, STACK_POINTER,
    Sample, StackAddress, Target, bytes, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Field, Idiom, Piece, Sum};
use crate::mir::{FrameCode, Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Kind, Opcode, Role, Table};
use smallvec::{SmallVec, smallvec};

pub(super) struct Mips(pub &'static Description);

pub(super) const MIPS64: Description = Description {
    name: "mips64",
    table: &table_file!("mips"),
    classifier: Classifier { role, kind, narrow_classes: &[], pointer_classes: &[], preferred_part: None },
    pointer_size: 8,
    is_big_endian: true,
    other_byte_order: Some("mips64el"),
    stack_alignment: 16,
    older: None,
    save_area: 0,
    stack_pointer: "sp_64",
    frame_pointer: "fp_64",
    link_register: Some("ra_64"),
    callee_saved: &[
        "s0_64", "s1_64", "s2_64", "s3_64", "s4_64", "s5_64", "s6_64", "s7_64", "fp_64", "gp_64", "d24_64", "d25_64",
        "d26_64", "d27_64", "d28_64", "d29_64", "d30_64", "d31_64",
    ],
    // N32 keeps only the even ones.
    sometimes_saved: &["d25_64", "d27_64", "d29_64", "d31_64"],
    red_zone: 0,
    saves_in_red_zone: false,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]],
    zero_registers: &["$zero", "$zero_64"],
    environment: &[],
    status: &[],
    kept_by_calls: &["zero_64", "sp_64"],
    exception_registers: &["a0_64", "a1_64"],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: None,
    banks: &[("gprb", None), ("fprb", None)],
};

pub(super) const MIPS64EL: Description =
    Description { name: "mips64el", is_big_endian: false, other_byte_order: Some("mips64"), ..MIPS64 };

pub(super) const MIPS32: Description = Description {
    name: "mips",
    classifier: Classifier { pointer_classes: &[("gpr64", "gpr32")], ..MIPS64.classifier },
    pointer_size: 4,
    other_byte_order: Some("mipsel"),
    stack_alignment: 8,
    stack_pointer: "sp",
    frame_pointer: "fp",
    link_register: Some("ra"),
    callee_saved: &[
        "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "fp", "f20", "f21", "f22", "f23", "f24", "f25", "f26", "f27",
        "f28", "f29", "f30", "f31",
    ],
    // With 64-bit float registers, only the even ones are kept.
    sometimes_saved: &["f21", "f23", "f25", "f27", "f29", "f31"],
    exception_registers: &["a0", "a1"],
    ..MIPS64
};

pub(super) const MIPS32EL: Description =
    Description { name: "mipsel", is_big_endian: false, other_byte_order: Some("mips"), ..MIPS32 };

fn role(root: &str) -> Role {
    match hooks::split_number(root.trim_end_matches("_64")) {
        ("zero" | "sp" | "k", _) => Role::Reserved,
        ("s" | "fp" | "gp" | "ra", _) => Role::CalleeSaved,
        ("at" | "v" | "a" | "t" | "w" | "hi" | "lo", _) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    use Extension::{Sign, Zero};
    let name = opcode.name;
    Some(match name.strip_suffix("_MM").unwrap_or(name) {
        "LB" | "LB64" => Kind::Load(Access::of(1, Sign)),
        "LBu" | "LBu64" => Kind::Load(Access::of(1, Zero)),
        "LH" | "LH64" => Kind::Load(Access::of(2, Sign)),
        "LHu" | "LHu64" => Kind::Load(Access::of(2, Zero)),
        "LW64" => Kind::Load(Access::of(4, Sign)),
        "LWu" => Kind::Load(Access::of(4, Zero)),
        "LW" | "LWC1" | "LWDSP" | "LOAD_CCOND_DSP" => Kind::Load(bytes(4)),
        "LD" | "LDC1" | "LDC164" | "LOAD_ACC64" | "LOAD_ACC64DSP" => Kind::Load(bytes(8)),
        "LD_B" | "LD_H" | "LD_W" | "LD_D" | "LOAD_ACC128" => Kind::Load(bytes(16)),
        "SB" | "SB64" => Kind::Store(bytes(1)),
        "SH" | "SH64" => Kind::Store(bytes(2)),
        "SW" | "SW64" | "SWC1" | "SWDSP" | "STORE_CCOND_DSP" => Kind::Store(bytes(4)),
        "SD" | "SDC1" | "SDC164" | "STORE_ACC64" | "STORE_ACC64DSP" => Kind::Store(bytes(8)),
        "ST_B" | "ST_H" | "ST_W" | "ST_D" | "STORE_ACC128" => Kind::Store(bytes(16)),
        // Some versions take these for plain copies.
        "SLL64_32" | "SLL64_64" => Kind::Move(Access::of(4, Sign)),
        "FMOV_S" => Kind::Move(bytes(4)),
        "FMOV_D32" | "FMOV_D64" => Kind::Move(bytes(8)),
        "MOVE_V" => Kind::Move(bytes(16)),
        _ => return None,
    })
}

impl Target for Mips {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        let architecture = hooks::architecture(triple).replace("isa32r6", "").replace("isa64r6", "64");
        architecture == self.0.name
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let name = instruction.name;
        let names = |registers: &[&str]| instruction.registers().any(|register| registers.contains(&register.name));
        let is_wide = names(&["$a0_64", "$v0_64", "$t9_64", "$gp_64", "$sp_64", "$zero_64", "$ra_64"])
            || matches!(name, "DADDiu" | "DADDu" | "LEA_ADDiu64" | "LUi64" | "DSLL" | "SLL64_32")
            || (name == "LD" && class == "gpr64");
        // Only O32 has a pointer in a 32-bit register and saves the return address as a word. N32 has the first too.
        let is_narrow = (matches!(name, "LW" | "SW" | "LEA_ADDiu" | "ADDiu" | "PseudoReturn")
            && class != "gpr"
            && names(&["$sp", "$ra", "$gp"]))
            || (matches!(name, "LW" | "LBu") && class == "gpr32" && instruction.memory.is_constant && names(&["$gp"]))
            || names(&["$t9"]) && instruction.name == "COPY" && instruction.result().is_some_and(Register::is_virtual)
            || (name == "COPY" && class == "gpr32" && names(&["$a0", "$a1", "$a2", "$a3"]))
            || class == "afgr64";
        let has_narrow_mask = instruction.explicit().iter().any(|mask| {
            matches!(mask, Operand::Mask(text) if text.contains(" $s0 ") && !text.contains("$s0_64") && !text.contains("more"))
        });
        if is_wide {
            Some(Evidence::Target)
        } else if is_narrow || has_narrow_mask {
            Some(Evidence::Sibling(MIPS32.name))
        } else {
            matches!(name, "RetRA" | "RetRA16" | "ADDiu" | "ADDu" | "LUi" | "JAL" | "JALRPseudo")
                .then_some(Evidence::Family)
        }
    }

    fn uncovered_mode(&self, instruction: &Instruction) -> Option<&'static str> {
        (instruction.name.ends_with("16") && !instruction.name.contains('_')).then_some("MIPS16")
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        match root {
            "sp_64" => Some(STACK_POINTER),
            "k0_64" | "k1_64" => Some(FIXED_BY_PLATFORM),
            "fp_64" if function.needs_frame_pointer() => Some(FRAME_POINTER),
            // A log may not show the convention, and with it the stack's alignment.
            "fp_64" if function.max_alignment() > MIPS64.stack_alignment => Some(FRAME_POINTER),
            "s7_64" if function.has_variable_sized_objects() && function.needs_realignment() => Some(BASE_POINTER),
            "gp_64" => {
                function.attributes.features().any(|feature| feature == "noabicalls").then_some(FIXED_BY_PLATFORM)
            }
            _ => None,
        }
    }

    fn is_set_for_calls(&self, register: &Register) -> bool {
        matches!(register.name, "$gp" | "$gp_64")
    }

    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        let [object, offset] = address else { return None };
        hooks::frame_index_with_offset(object, Some(offset), 1)
    }

    fn is_copy<'a>(&self, instruction: &'a Instruction<'a>) -> Option<(&'a Register<'a>, Access)> {
        let [_, source, zero] = instruction.explicit() else { return None };
        let width = match (instruction.name, zero.text()) {
            ("OR" | "OR_MM", "$zero") => 4,
            ("OR64", "$zero_64") => 8,
            _ => return None,
        };
        Some((source.register()?, bytes(width)))
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        let [zero, number] = operands else { return None };
        let number: i128 = number.plain().filter(|_| matches!(zero.text(), "$zero" | "$zero_64"))?.parse().ok()?;
        match opcode {
            "ADDiu" | "DADDiu" => Some((number as i16).into()),
            "ORi" | "ORi64" => Some((number as u16).into()),
            _ => None,
        }
    }

    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        Some(Extension::Unknown)
    }

    /// A vector keeps its elements in order, and an accumulator its low half first.
    fn memory_layout(&self, opcode: &str) -> Option<&'static str> {
        match opcode.split_once('_')? {
            ("LD" | "ST", "B") => Some("bytes"),
            ("LD" | "ST", "H") => Some("halfwords"),
            ("LD" | "ST", "W") => Some("words"),
            ("LD" | "ST", "D") => Some("doublewords"),
            ("LOAD" | "STORE", _) => Some("halves"),
            _ => None,
        }
    }

    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        const OPPOSITES: [(&str, &str); 13] = [
            ("BEQ", "BNE"),
            ("BGTZ", "BLEZ"),
            ("BGEZ", "BLTZ"),
            ("BC1T", "BC1F"),
            ("BEQC", "BNEC"),
            ("BEQZC", "BNEZC"),
            ("BGEC", "BLTC"),
            ("BGEUC", "BLTUC"),
            ("BGEZC", "BLTZC"),
            ("BGTZC", "BLEZC"),
            ("BC1EQZ", "BC1NEZ"),
            ("BZ_V", "BNZ_V"),
            ("BZ_B", "BNZ_B"),
        ];
        let stem = branch.name.trim_end_matches("_MM").trim_end_matches("_MMR6").trim_end_matches("64");
        let &(name, opposite) = OPPOSITES.iter().find(|&&(name, opposite)| stem == name || stem == opposite)?;
        let whole = [name, &branch.name[stem.len()..]].concat();
        Some(Condition { name: whole.into(), is_inverted: stem == opposite, is_equality: name == "BEQ" })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        let at = |base: usize| Address::at(instruction, base, base + 1);
        if instruction.is_inline_asm() {
            return shapes::asm_addresses(instruction).filter_map(at).collect();
        }
        // These take the bytes from their address to one end of its word, so they have no fixed extent.
        if ["LWL", "LWR", "LDL", "LDR", "SWL", "SWR", "SDL", "SDR"].contains(&instruction.name.trim_end_matches("64")) {
            return at(1).map(|address| Address { is_unaligned: true, ..address }).into_iter().collect();
        }
        let is_plain = matches!(instruction.opcode.and_then(kind), Some(Kind::Load(_) | Kind::Store(_)));
        at(1).filter(|_| is_plain).into_iter().collect()
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        matches!(instruction.opcode.and_then(kind), Some(Kind::Load(_) | Kind::Store(_))).then(|| Field::signed(16))
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let last = || instruction.explicit().last()?.immediate();
        // LLVM may print an immediate as its low 16 bits.
        let signed = || last().map(|number| i64::from(number as i16));
        Some(match instruction.name {
            "ADDiu" => Sum::offset(signed()?, 4),
            "DADDiu" => Sum::offset(signed()?, 8),
            "LEA_ADDiu" | "LEA_ADDiu_MM" => Sum::offset(last()?, 4),
            "LEA_ADDiu64" => Sum::offset(last()?, 8),
            "LUi" | "LUi64" => Sum::number(signed()? << 16, 4),
            "ADDu" => Sum::of(1, 1, 4),
            "DADDu" => Sum::of(1, 1, 8),
            "SUBu" => Sum::of(1, -1, 4),
            "DSUBu" => Sum::of(1, -1, 8),
            _ => return None,
        })
    }

    fn low_bits(&self, instruction: &Instruction) -> Option<i64> {
        instruction.explicit().get(2).filter(|_| matches!(instruction.name, "ORi" | "ORi64"))?.immediate()
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let (source, width) = match (instruction.name, instruction.explicit().get(1..)?) {
            ("MOVE16_MM" | "MTC1" | "MFC1" | "MTC1_D64" | "MFC1_D64", [source]) => (source, 4),
            ("DMTC1" | "DMFC1", [source]) => (source, 8),
            _ => return None,
        };
        Some(Idiom::Move(source.register()?, bytes(width)))
    }

    fn plain_opcode<'a>(&self, opcode: &'a str) -> &'a str {
        match opcode {
            "PseudoReturn" | "PseudoReturn64" => "RetRA",
            "PseudoMFHI" => "MFHI",
            "PseudoMFLO" => "MFLO",
            "PseudoMFHI64" => "MFHI64",
            "PseudoMFLO64" => "MFLO64",
            "PseudoCVT_S_W" => "CVT_S_W",
            "PseudoCVT_D32_W" => "CVT_D32_W",
            "PseudoCVT_D64_W" => "CVT_D64_W",
            "PseudoCVT_S_L" => "CVT_S_L",
            "PseudoCVT_D64_L" => "CVT_D64_L",
            _ => opcode,
        }
    }

    /// A conversion reads the rounding mode, and its pseudo-instruction does not say so.
    fn post_ra_expansion<'a>(&self, _table: &'static Table, real: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        let opcode = real.opcode.filter(|opcode| opcode.name.starts_with("CVT_"))?;
        Some(vec![real.rewritten(opcode, real.explicit().to_vec())])
    }

    fn pieces<'a>(&self, instruction: &'a Instruction<'a>) -> SmallVec<[Piece<'a>; 2]> {
        match (instruction.name.trim_end_matches("_MM"), instruction.explicit().get(1..)) {
            (
                "BuildPairF64" | "BuildPairF64_64" | "MTHC1_D32" | "MTHC1_D64",
                Some([Operand::Register(low), Operand::Register(high)]),
            ) if !low.is_undef && !high.is_undef => smallvec![(low, 0, 4), (high, 0, 4)],
            ("ExtractElementF64" | "ExtractElementF64_64", Some([Operand::Register(pair), half])) => {
                smallvec![(pair, if half.text() == "0" { 0 } else { 4 }, 4)]
            }
            ("MFHC1_D32" | "MFHC1_D64", Some([Operand::Register(pair)])) => smallvec![(pair, 4, 4)],
            _ => SmallVec::new(),
        }
    }

    fn is_pure(&self, instruction: &Instruction) -> bool {
        instruction.opcode.and_then(kind).is_some()
            || self.idiom(instruction).is_some()
            || !self.pieces(instruction).is_empty()
    }

    fn is_redundant(&self, instruction: &Instruction, operand: usize) -> bool {
        instruction.name.starts_with("PseudoReturn")
            && matches!(instruction.explicit()[operand].text(), "$ra" | "$ra_64")
    }

    fn frame_code(&self, instruction: &Instruction) -> Option<FrameCode> {
        let [to, from, last] = instruction.explicit() else { return None };
        let [to, from] = [to, from].map(|register| register.text().trim_end_matches("_64"));
        match (instruction.name.trim_start_matches('D').trim_end_matches("64"), to, from) {
            ("ADDiu", "$sp", "$sp") if last.immediate()? < 0 => Some(FrameCode::Prologue),
            ("SUBu", "$sp", "$sp") | ("OR", "$fp", "$sp") => Some(FrameCode::Prologue),
            ("ADDiu" | "ADDu", "$sp", "$sp") | ("OR", "$sp", "$fp") => Some(FrameCode::Epilogue),
            _ => None,
        }
    }

    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        Canonical::plain(instruction)
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let (load, store) = match (hooks::split_number(register), size) {
            (("$f", Some(_)), 4) => ("LWC1", "SWC1"),
            (("$d", Some(_)), 8) if register.ends_with("_64") => ("LDC164", "SDC164"),
            (("$d", Some(_)), 8) => ("LDC1", "SDC1"),
            (("$ac" | "$hi" | "$lo", _), _) => return None,
            (_, 4) => ("LW", "SW"),
            (_, 8) => ("LD", "SD"),
            _ => return None,
        };
        Some([format!("{register} = {load} {slot}, 0"), format!("{store} {register}, {slot}, 0")])
    }
}
