//! LoongArch 64, in LLVM 16 to 22.

use super::hooks::{
    self, BASE_POINTER, Description, Evidence, FIXED_BY_PLATFORM, FIXED_BY_USER, FRAME_POINTER, FunctionInfo, Reserved,
    STACK_POINTER, Sample, StackAddress, Target, bytes, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Field, Idiom, Sum};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Kind, Opcode, Role, Table};
use smallvec::SmallVec;

pub(super) struct LoongArch(pub &'static Description);

pub(super) const LA64: Description = Description {
    name: "loongarch64",
    table: &table_file!("loongarch64"),
    classifier: Classifier { role, kind, narrow_classes: &[], pointer_classes: &[], preferred_part: None },
    pointer_size: 8,
    is_big_endian: false,
    other_byte_order: None,
    stack_alignment: 16,
    older: None,
    save_area: 0,
    stack_pointer: "r3",
    frame_pointer: "r22",
    link_register: Some("r1"),
    callee_saved: &[
        "r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31", "f24", "f25", "f26", "f27", "f28", "f29",
        "f30", "f31",
    ],
    // The soft-float ABI keeps none of these.
    sometimes_saved: &["f24", "f25", "f26", "f27", "f28", "f29", "f30", "f31"],
    red_zone: 0,
    saves_in_red_zone: false,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]],
    zero_registers: &["$r0"],
    environment: &[],
    status: &[],
    kept_by_calls: &["r0", "r2", "r3", "r21"],
    exception_registers: &["r4", "r5"],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: None,
    banks: &[],
};

const LA32: Evidence = Evidence::Sibling("32-bit LoongArch");

fn role(root: &str) -> Role {
    match hooks::split_number(root) {
        ("r", Some(0 | 2 | 3 | 21)) => Role::Reserved,
        ("r", Some(22..)) => Role::CalleeSaved,
        ("r" | "xr" | "fcc", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    use Extension::{Sign, Zero};
    Some(match opcode.name {
        "LD_B" => Kind::Load(Access::of(1, Sign)),
        "LD_BU" => Kind::Load(Access::of(1, Zero)),
        "LD_H" => Kind::Load(Access::of(2, Sign)),
        "LD_HU" => Kind::Load(Access::of(2, Zero)),
        "LD_W" | "LDPTR_W" => Kind::Load(Access::of(4, Sign)),
        "LD_WU" => Kind::Load(Access::of(4, Zero)),
        "FLD_S" => Kind::Load(bytes(4)),
        "LD_D" | "LDPTR_D" | "FLD_D" | "PseudoLD_CFR" => Kind::Load(bytes(8)),
        "VLD" => Kind::Load(bytes(16)),
        "XVLD" => Kind::Load(bytes(32)),
        "ST_B" => Kind::Store(bytes(1)),
        "ST_H" => Kind::Store(bytes(2)),
        "ST_W" | "STPTR_W" | "FST_S" => Kind::Store(bytes(4)),
        "ST_D" | "STPTR_D" | "FST_D" | "PseudoST_CFR" => Kind::Store(bytes(8)),
        "VST" => Kind::Store(bytes(16)),
        "XVST" => Kind::Store(bytes(32)),
        _ => return None,
    })
}

impl Target for LoongArch {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        hooks::architecture(triple) == self.0.name
    }

    fn evidence(&self, Sample { instruction, class, names_spill_slot }: Sample) -> Option<Evidence> {
        let name = instruction.name;
        let is_own = |register: &Register| register.name.strip_prefix("$r").is_some_and(|n| n.parse::<u8>().is_ok());
        let names_own_register = instruction.registers().any(is_own);
        let is_general = names_own_register || class == "gpr";
        let saves_link_register = instruction.input(0).is_some_and(|saved| saved.name == "$r1" && !saved.is_renamable);
        if is_general && matches!(name, "LD_D" | "ST_D" | "ADD_D" | "ADDI_D" | "SUB_D" | "SLLI_D" | "BSTRPICK_D") {
            // MIPS has the first two for its vectors.
            (!class.starts_with("msa")).then_some(Evidence::Target)
        } else if name == "ST_W" && names_own_register && (names_spill_slot || saves_link_register) {
            Some(LA32)
        } else {
            let has_opcode = matches!(name, "DBAR" | "IBAR" | "PseudoUNIMP");
            let is_float = |register: &Register| register.name.starts_with("$f") && register.name.ends_with("_64");
            let names_float = instruction.registers().any(|register| is_float(register) && register.name != "$fp_64");
            let is_vector = matches!(class, "lsx128" | "lasx256")
                || instruction.registers().any(|vector| matches!(vector.name, "$vr0" | "$xr0"));
            let returns_float = name == "PseudoRET" && instruction.registers().any(|result| result.name == "$f0");
            (names_own_register || has_opcode || names_float || is_vector || returns_float).then_some(Evidence::Family)
        }
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        match root {
            "r3" => Some(STACK_POINTER),
            "r2" | "r21" => Some(FIXED_BY_PLATFORM),
            "r22" if function.needs_frame_pointer() || function.needs_realignment() => Some(FRAME_POINTER),
            "r31" if function.has_variable_sized_objects() && function.needs_realignment() => Some(BASE_POINTER),
            _ => function.is_fixed_by_user(root).then_some(FIXED_BY_USER),
        }
    }

    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        let [object, offset] = address else { return None };
        hooks::frame_index_with_offset(object, Some(offset), 1)
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        match (opcode, operands) {
            ("ADDI_W" | "ADDI_D" | "ORI", [zero, number]) if zero.text() == "$r0" => number.plain()?.parse().ok(),
            _ => None,
        }
    }

    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        Some(Extension::Unknown)
    }

    /// One bit is spilled as a number.
    fn memory_layout(&self, opcode: &str) -> Option<&'static str> {
        opcode.ends_with("_CFR").then_some("flag")
    }

    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        let (name, is_inverted) = match branch.name {
            "BEQ" | "BLT" | "BLTU" | "BEQZ" | "BCEQZ" => (branch.name, false),
            "BNE" => ("BEQ", true),
            "BGE" => ("BLT", true),
            "BGEU" => ("BLTU", true),
            "BNEZ" => ("BEQZ", true),
            "BCNEZ" => ("BCEQZ", true),
            _ => return None,
        };
        Some(Condition { name: name.into(), is_inverted, is_equality: name == "BEQ" })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        let at = |base: usize| Address::at(instruction, base, base + 1);
        if instruction.is_inline_asm() {
            return shapes::asm_addresses(instruction).filter_map(at).collect();
        }
        let is_plain = matches!(instruction.opcode.and_then(kind), Some(Kind::Load(_) | Kind::Store(_)));
        let name = instruction.name.trim_start_matches('X');
        let is_access = is_plain || name == "PRELD" || name.starts_with("VLDREPL_") || name.starts_with("VSTELM_");
        at(1).filter(|_| is_access).into_iter().collect()
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        let (stem, _) = instruction.name.split_once('_').unwrap_or((instruction.name, ""));
        matches!(stem, "LD" | "ST" | "FLD" | "FST" | "VLD" | "VST" | "XVLD" | "XVST" | "ADDI")
            .then(|| Field::signed(12))
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let last = || instruction.explicit().last()?.immediate();
        Some(match instruction.name {
            "ADDI_D" => Sum::offset(last()?, 8),
            "ADDI_W" => Sum::offset(last()?, 4),
            "LU12I_W" => Sum::number(last()?.checked_mul(1 << 12)?, 4),
            "ADD_D" => Sum::of(1, 1, 8),
            "SUB_D" => Sum::of(1, -1, 8),
            _ => return None,
        })
    }

    fn low_bits(&self, instruction: &Instruction) -> Option<i64> {
        instruction.explicit().get(2).filter(|_| instruction.name == "ORI")?.immediate()
    }

    /// It inserts zeros, from bit 0 up.
    fn alignment_of_mask(&self, instruction: &Instruction) -> Option<i64> {
        let [_, _, zero, highest, lowest] = instruction.explicit() else { return None };
        let is_mask = instruction.name == "BSTRINS_D" && zero.text() == "$r0" && lowest.text() == "0";
        highest.immediate().filter(|highest| is_mask && (0..31).contains(highest)).map(|highest| 2 << highest)
    }

    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let (source, width) = match (instruction.name, instruction.explicit().get(1..)?) {
            ("OR", [source, zero]) if zero.text() == "$r0" => (source, 8),
            ("ADDI_D", [source, zero]) if zero.text() == "0" => (source, 8),
            ("VORI_B", [source, zero]) if zero.text() == "0" => (source, 16),
            ("XVORI_B", [source, zero]) if zero.text() == "0" => (source, 32),
            ("FMOV_S" | "MOVFR2GR_S", [source]) => (source, 4),
            ("FMOV_D" | "MOVFR2GR_D" | "PseudoCopyCFR" | "MOVGR2CF" | "MOVCF2GR", [source]) => (source, 8),
            _ => return None,
        };
        Some(Idiom::Move(source.register()?, bytes(width)))
    }

    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        Canonical::plain(instruction)
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let (load, store) = match (register.starts_with("$r"), size) {
            (true, 8) => ("LD_D", "ST_D"),
            (false, 4) => ("FLD_S", "FST_S"),
            (false, 8) if !register.starts_with("$fcc") => ("FLD_D", "FST_D"),
            (false, 16) => ("VLD", "VST"),
            (false, 32) => ("XVLD", "XVST"),
            _ => return None,
        };
        Some([format!("{register} = {load} {slot}, 0"), format!("{store} {register}, {slot}, 0")])
    }
}
