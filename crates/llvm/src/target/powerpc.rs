//! 64-bit PowerPC, in LLVM 14 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FRAME_POINTER, FunctionInfo, Reserved, STACK_POINTER,
    Sample, StackAddress, Target, bytes, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Field, Idiom, Sum};
use crate::mir::{FrameCode, Instruction, Operand, Property, Register};
use crate::table::{Access, Classifier, Extension, Flag, Kind, Opcode, Role, Table};
use compact_str::format_compact;
use smallvec::{SmallVec, smallvec};

pub(super) struct PowerPc(pub &'static Description);

pub(super) const LITTLE: Description = Description {
    name: "powerpc64le",
    table: &table_file!("powerpc64"),
    classifier: Classifier { role, kind, narrow_classes: &[], pointer_classes: &[], preferred_part: None },
    pointer_size: 8,
    is_big_endian: false,
    other_byte_order: Some("powerpc64"),
    stack_alignment: 16,
    older: None,
    save_area: 0,
    stack_pointer: "x1",
    frame_pointer: "x31",
    link_register: Some("lr8"),
    callee_saved: &[
        "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29",
        "x30", "x31", "f14", "f15", "f16", "f17", "f18", "f19", "f20", "f21", "f22", "f23", "f24", "f25", "f26", "f27",
        "f28", "f29", "f30", "f31", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31",
        "cr2", "cr3", "cr4",
    ],
    // A processor without AltiVec has none of these.
    sometimes_saved: &["v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31"],
    red_zone: 288,
    saves_in_red_zone: true,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]],
    zero_registers: &["$zero", "$zero8"],
    environment: &["$rm"],
    status: &[],
    kept_by_calls: &["x1", "x13", "zero8", "fp8", "bp8"],
    exception_registers: &["x3", "x4"],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: Some("x2"),
    banks: &[("gpr", None), ("fpr", None), ("vec", None), ("cr", None)],
};

pub(super) const BIG: Description =
    Description { name: "powerpc64", is_big_endian: true, other_byte_order: Some("powerpc64le"), ..LITTLE };

/// Frame layout chooses an indexed form for an offset that does not fit. Each is given with its other form.
#[rustfmt::skip]
const INDEXED_FORMS: [(&str, &str); 26] = [
    ("LBZX", "LBZ"), ("LBZX8", "LBZ8"), ("LHZX", "LHZ"), ("LHZX8", "LHZ8"), ("LHAX", "LHA"), ("LHAX8", "LHA8"),
    ("LWZX", "LWZ"), ("LWZX8", "LWZ8"), ("LWAX", "LWA"), ("LWAX_32", "LWA_32"), ("LDX", "LD"), ("LXVX", "LXV"),
    ("STBX", "STB"), ("STBX8", "STB8"), ("STHX", "STH"), ("STHX8", "STH8"), ("STWX", "STW"), ("STWX8", "STW8"),
    ("STDX", "STD"), ("STXVX", "STXV"), ("LFSX", "DFLOADf32"), ("LFDX", "DFLOADf64"), ("STFSX", "DFSTOREf32"),
    ("STFDX", "DFSTOREf64"), ("LXSDX", "DFLOADf64"), ("STXSDX", "DFSTOREf64"),
];

fn role(root: &str) -> Role {
    match hooks::split_number(root) {
        ("x", Some(1 | 13)) | ("zero" | "fp" | "bp", _) => Role::Reserved,
        ("x", Some(2 | 14..)) => Role::CalleeSaved,
        ("x" | "vsl" | "v" | "cr" | "dmrrow", _) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    use Extension::{Sign, Zero};
    Some(match opcode.name {
        "LBZ" | "LBZ8" => Kind::Load(Access::of(1, Zero)),
        "LHZ" | "LHZ8" => Kind::Load(Access::of(2, Zero)),
        "LHA" | "LHA8" => Kind::Load(Access::of(2, Sign)),
        "LWZ" | "LWZ8" => Kind::Load(Access::of(4, Zero)),
        "LWA" | "LWA_32" => Kind::Load(Access::of(4, Sign)),
        "LFS" | "DFLOADf32" | "LXSSP" | "LFSX" | "LXSSPX" | "XFLOADf32" => Kind::Load(bytes(4)),
        "LD" | "LFD" | "DFLOADf64" | "LXSD" | "LFDX" | "LXSDX" | "XFLOADf64" | "SPILLTOVSR_LD" => Kind::Load(bytes(8)),
        "LVX" | "LXV" | "LXVD2X" | "RESTORE_QUADWORD" => Kind::Load(bytes(16)),
        "STB" | "STB8" => Kind::Store(bytes(1)),
        "STH" | "STH8" => Kind::Store(bytes(2)),
        "STW" | "STW8" | "STFS" | "DFSTOREf32" | "STXSSP" | "STFSX" | "STXSSPX" | "XFSTOREf32" => Kind::Store(bytes(4)),
        "STD" | "STFD" | "DFSTOREf64" | "STXSD" | "STFDX" | "STXSDX" | "XFSTOREf64" | "SPILLTOVSR_ST" => {
            Kind::Store(bytes(8))
        }
        "STVX" | "STXV" | "STXVD2X" | "SPILL_QUADWORD" => Kind::Store(bytes(16)),
        name if name == "LXVP" || name.starts_with("RESTORE_") => Kind::Load(Access::WHOLE),
        name if name == "STXVP" || name.starts_with("SPILL_") => Kind::Store(Access::WHOLE),
        _ => return None,
    })
}

impl Target for PowerPc {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        hooks::architecture(triple).replace("ppc", "powerpc") == self.0.name
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let name = instruction.name;
        let names = |wanted: &str| instruction.registers().any(|register| register.name == wanted);
        if class.starts_with("g8rc") || names("$lr8") || matches!(name, "LI8" | "ADDI8" | "ADDIStocHA8" | "STDU") {
            Some(Evidence::Target)
        } else if matches!(name, "BLR" | "BL") && names("$rm") {
            Some(Evidence::SureSibling("32-bit PowerPC"))
        } else {
            let has_class = ["gprc", "crrc", "crbitrc", "f4rc", "f8rc", "vsrc", "vrrc"].contains(&class);
            (has_class || names("$rm")).then_some(Evidence::Family)
        }
    }

    fn uncovered_mode(&self, instruction: &Instruction) -> Option<&'static str> {
        (instruction.name == "BLR").then_some("32-bit PowerPC")
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        let uses_toc = || {
            let mut inputs = function.before.instructions().flat_map(Instruction::registers);
            inputs.any(|input| input.name == "$x2")
        };
        match root {
            "x1" => Some(STACK_POINTER),
            "x13" => Some(FIXED_BY_PLATFORM),
            "x2" if uses_toc() => Some(Reserved::because("points to the table of contents")),
            "x31" if function.needs_frame_pointer() && !function.before.has(Property::IsFrameAddressTaken) => {
                Some(FRAME_POINTER)
            }
            "x30" if function.needs_realignment() => Some(BASE_POINTER),
            _ => None,
        }
    }

    /// Until the frame is laid out, an indexed form has the offset in place of its first register.
    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        let [offset, object] = address else { return None };
        hooks::frame_index_with_offset(object, Some(offset), 1)
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        let [number] = operands else { return None };
        let number = number.plain()?.parse::<i128>().ok()? as i16;
        match opcode {
            "LI" | "LI8" => Some(number.into()),
            "LIS" | "LIS8" => Some(i128::from(number) << 16),
            _ => None,
        }
    }

    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        Some(Extension::Unknown)
    }

    /// A register holds a single float as a double, and a float is the most significant part of its vector.
    fn memory_layout(&self, opcode: &str) -> Option<&'static str> {
        Some(match opcode {
            "LFS" | "STFS" | "DFLOADf32" | "DFSTOREf32" | "LXSSP" | "STXSSP" | "LXSSPX" | "STXSSPX" => "single",
            "LFSX" | "STFSX" | "XFLOADf32" | "XFSTOREf32" => "single",
            "LXVD2X" | "STXVD2X" => "doublewords",
            "LVX" | "STVX" | "LXV" | "STXV" => "vector",
            "LXVP" | "STXVP" => "vectors",
            "SPILL_CR" | "RESTORE_CR" => "field",
            "SPILL_CRBIT" | "RESTORE_CRBIT" => "bit",
            _ if opcode.starts_with("SPILL_") || opcode.starts_with("RESTORE_") => "members",
            _ => return None,
        })
    }

    /// A predicate has the bit that it tests above five bits, of which 8 inverts it and the lowest two are a hint.
    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        let (name, is_inverted) = match branch.name {
            "BCC" | "BCCLR" => {
                let predicate = branch.explicit().first()?.immediate()?;
                (format_compact!("BCC[{}]", predicate >> 5), predicate & 8 == 0)
            }
            "BDNZ8" | "BDNZLR8" => ("BDNZ8".into(), false),
            "BDZ8" | "BDZLR8" => ("BDNZ8".into(), true),
            "BC" | "BCLR" => ("BC".into(), false),
            "BCn" | "BCLRn" => ("BC".into(), true),
            _ => return None,
        };
        Some(Condition { is_equality: name == "BCC[2]", name, is_inverted })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        let is_plain = matches!(instruction.opcode.and_then(kind), Some(Kind::Load(_) | Kind::Store(_)));
        let with_offset = INDEXED_FORMS.iter().find(|&&(indexed, _)| indexed == instruction.name);
        let scaled_opcode = with_offset.map(|&(_, opcode)| opcode.into());
        let address = match instruction.explicit().get(1) {
            Some(Operand::Register(first)) if is_plain || with_offset.is_some() => Some(match first.name {
                "$zero8" => Address { base: 2, displacement: Some(1), scaled_opcode, ..Address::default() },
                _ => Address { base: 1, index: Some(2), others: smallvec![2], scaled_opcode, ..Address::default() },
            }),
            _ if is_plain => Address::at(instruction, 2, 1),
            _ if instruction.name == "STDU" => Address::at(instruction, 3, 2)
                .filter(|address| address.others.is_empty())
                .map(|address| Address { writeback: Some(address.offset), data: smallvec![1], ..address }),
            _ => None,
        };
        address.filter(|_| instruction.explicit().len() > 2).into_iter().collect()
    }

    fn packs_conditions(&self, instruction: &Instruction) -> bool {
        let is_kept = |field: &Register| matches!(field.name, "$cr2" | "$cr3" | "$cr4");
        matches!(instruction.name, "MFCR8" | "MFOCRF8") && instruction.registers().any(is_kept)
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        let step = match instruction.name.trim_end_matches('8') {
            "LXV" | "STXV" => 16,
            "LD" | "STD" | "STDU" | "LWA" => 4,
            "LBZ" | "LHZ" | "LHA" | "LWZ" | "STB" | "STH" | "STW" | "LFS" | "LFD" | "STFS" | "STFD" | "ADDI" => 1,
            _ => return None,
        };
        Some(Field { step, ..Field::signed(16) })
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let last = || instruction.explicit().last()?.immediate();
        Some(match instruction.name {
            "ADDI8" => Sum::offset(last()?, 8),
            "ADD8" => Sum::of(1, 1, 8),
            _ => return None,
        })
    }

    fn low_bits(&self, instruction: &Instruction) -> Option<i64> {
        let bits = instruction.explicit().get(2).filter(|_| instruction.name == "ORI8")?.immediate()?;
        Some(bits & 0xffff)
    }

    /// The reload of one bit of a field of conditions.
    fn carries_dead_parts(&self, instruction: &Instruction) -> bool {
        instruction.name.starts_with("MTOCRF") && instruction.implicit().any(|field| !field.is_def)
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let (source, access) = match (instruction.name, instruction.explicit().get(1..)?) {
            (name, [source, same]) if source.text() == same.text() && !source.register()?.is_virtual() => match name {
                "OR" | "CROR" => (source, bytes(4)),
                "OR8" | "XXLORf" | "XSCPSGNDP" => (source, bytes(8)),
                "VOR" | "XXLOR" => (source, bytes(16)),
                _ => return None,
            },
            ("FMR" | "MTVSRD" | "MFVSRD", [source]) => (source, bytes(8)),
            ("MCRF", [source]) => (source, Access::WHOLE),
            _ => return None,
        };
        Some(Idiom::Move(source.register()?, access))
    }

    /// Frame layout expands these, so they are marked as having side effects.
    fn is_pure(&self, instruction: &Instruction) -> bool {
        instruction.name.starts_with("RESTORE_")
    }

    fn is_invariant_store(&self, store: &Instruction) -> bool {
        let is_to_linkage_area =
            |address: &[Operand]| matches!(address, [Operand::Plain("24" | "40"), base] if base.text() == "$x1");
        store.name == "STD" && store.explicit().get(1..).is_some_and(is_to_linkage_area)
    }

    fn is_frame_marker(&self, opcode: &str) -> bool {
        opcode == "UNENCODED_NOP"
    }

    /// Linux has the guard at a fixed place in the thread's data.
    fn post_ra_expansion<'a>(&self, table: &'static Table, pseudo: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        let result = *pseudo.explicit().first().filter(|_| pseudo.name.ends_with("LOAD_STACK_GUARD"))?;
        let operands = vec![result, Operand::Plain("-28688"), Operand::Register(Register::named("$x13", table))];
        Some(vec![pseudo.rewritten(table.opcode("LD")?, operands)])
    }

    /// The link register is saved through a general one. A return needs it as it was at the entry, like any saved
    /// register, and not as the last call left it.
    fn expansion<'a>(&self, table: &'static Table, instruction: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        // Each probe of a large frame stores the back chain from a copy. That saves no register.
        if instruction.name == "STDU" && instruction.frame_code.is_some() && instruction.input(1)?.name != "$x1" {
            let mut probe = instruction.clone();
            probe.operands[1] = Operand::Register(Register::named("$x1", table));
            return Some(vec![probe]);
        }
        let is_link = |operand: &Operand| operand.is_implicit() && operand.text() == "$lr8";
        if instruction.is(Flag::Return) && instruction.operands.iter().any(is_link) {
            let others = instruction.operands.iter().filter(|operand| !is_link(operand));
            return Some(vec![instruction.rewritten(instruction.opcode?, others.copied().collect())]);
        }
        let is_def = match instruction.name {
            "MFLR8" => false,
            "MTLR8" => true,
            _ => return None,
        };
        let link = Operand::Register(Register { is_def, ..Register::named("$lr8", table) });
        let other = *instruction.explicit().first().filter(|other| other.text() == "$x0")?;
        Some(vec![
            instruction.rewritten(table.opcode("COPY")?, if is_def { vec![link, other] } else { vec![other, link] }),
        ])
    }

    fn frame_code(&self, instruction: &Instruction) -> Option<FrameCode> {
        let texts: SmallVec<[&str; 4]> = instruction.explicit().iter().take(4).map(Operand::text).collect();
        let memory = || instruction.memory_operands().next();
        // A function that calls nothing may have no more of a prologue than this.
        let is_save = |offset: &str| {
            memory().is_some_and(|memory| {
                offset.starts_with('-') && memory.pointer().is_some_and(|(base, _)| base.starts_with("%fixed-stack."))
            })
        };
        match (instruction.name, &texts[..]) {
            ("MFLR8", ["$x0"])
            | ("STDU", ["$x1", _, _, "$x1"])
            | ("OR8", ["$x0" | "$x12" | "$x30" | "$x31", "$x1", "$x1"]) => Some(FrameCode::Prologue),
            ("STD", ["$x0" | "$x2" | "$x30" | "$x31", _, "$x1"]) if memory().is_none() => Some(FrameCode::Prologue),
            ("STD" | "STFD" | "STXV", [_, offset, "$x1"]) if is_save(offset) => Some(FrameCode::Prologue),
            ("LD", ["$x0" | "$x30" | "$x31", _, "$x1"]) if memory().is_none() => Some(FrameCode::Epilogue),
            ("LD" | "LFD" | "LXV", [_, offset, "$x1"]) if is_save(offset) => Some(FrameCode::Epilogue),
            ("MTLR8", ["$x0"]) | ("ADDI8", ["$x1", ..]) => Some(FrameCode::Epilogue),
            _ => None,
        }
    }

    fn plain_opcode<'a>(&self, opcode: &'a str) -> &'a str {
        match opcode {
            "LFD" | "LXSD" => "DFLOADf64",
            "LFS" | "LXSSP" => "DFLOADf32",
            "STFD" | "STXSD" => "DFSTOREf64",
            "STFS" | "STXSSP" => "DFSTOREf32",
            "LFDX" | "LXSDX" => "XFLOADf64",
            "LFSX" | "LXSSPX" => "XFLOADf32",
            "STFDX" | "STXSDX" => "XFSTOREf64",
            "STFSX" | "STXSSPX" => "XFSTOREf32",
            "LFIWAX" | "LXSIWAX" => "LIWAX",
            "LFIWZX" | "LXSIWZX" => "LIWZX",
            "STFIWX" | "STXSIWX" => "STIWX",
            _ => opcode,
        }
    }

    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        let name = instruction.name;
        let number = |index: usize| instruction.explicit().get(index)?.immediate().filter(|bit| (0..32).contains(bit));
        if matches!(name, "RLWIMI" | "RLWIMI_rec") {
            // With no rotation, it may as well insert the other input under the opposite mask.
            let (first, last) = (number(4)?, number(5)?);
            let (own, opposite) = (first << 5 | last, ((last + 1) & 31) << 5 | (first - 1) & 31);
            let may_commute = number(3)? == 0 && (last + 1) & 31 != first;
            return may_commute.then(|| Canonical::with_immediates(name, 4..6, own, opposite));
        }
        // The first input of VSX's fused forms is their accumulator.
        let is_fused = name.starts_with('X') && (name.contains("MADD") || name.contains("MSUB"));
        if is_fused && instruction.is(Flag::Commutable) {
            let has_addend_first = name.ends_with("ADP") || name.ends_with("ASP");
            return has_addend_first.then(|| Canonical::symmetric(name, 2, 3));
        }
        Canonical::plain(instruction).filter(|_| shapes::register_inputs(instruction).starts_with(&[1, 2]))
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let (load, store) = match (hooks::split_number(register).0, size) {
            ("$r", 4) => ("LWZ", "STW"),
            ("$x", 8) => ("LD", "STD"),
            ("$f", 8) => ("LFD", "STFD"),
            _ => return None,
        };
        Some([format!("{register} = {load} 0, {slot}"), format!("{store} {register}, 0, {slot}")])
    }
}
