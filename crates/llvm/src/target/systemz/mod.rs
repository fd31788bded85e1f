//! SystemZ on Linux, in LLVM 14 to 22.

mod comparisons;
mod expansions;
mod fold;

use super::hooks::{
    self, Description, Evidence, FRAME_POINTER, FunctionInfo, Reserved, STACK_POINTER, Sample, SlotFold, StackAddress,
    Target, bytes, table_file,
};
use super::shapes::{self, Address, Canonical, Condition, Field, Idiom, Sum};
use crate::mir::{FrameCode, Instruction, MachineFunction, Operand, Property};
use crate::table::{Access, Classifier, Extension, Flag, Kind, Opcode, Role, Table};
use compact_str::format_compact;
use smallvec::SmallVec;

pub(super) struct SystemZ(pub &'static Description);

pub(super) const S390X: Description = Description {
    name: "s390x",
    table: &table_file!("systemz"),
    classifier: Classifier {
        role,
        kind,
        narrow_classes: &[],
        pointer_classes: &[],
        preferred_part: Some("subreg_lh32"),
    },
    pointer_size: 8,
    is_big_endian: true,
    other_byte_order: None,
    stack_alignment: 8,
    older: Some("s390x-llvm16"),
    save_area: 160,
    stack_pointer: "r15d",
    frame_pointer: "r11d",
    link_register: Some("r14d"),
    callee_saved: &[
        "r6d", "r7d", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "f8d", "f9d", "f10d", "f11d", "f12d", "f13d",
        "f14d", "f15d",
    ],
    // Swift's.
    sometimes_saved: &["r9d"],
    red_zone: 0,
    saves_in_red_zone: false,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]],
    zero_registers: &[],
    environment: &["$fpc"],
    status: &[],
    kept_by_calls: &["r15d", "a0", "a1"],
    exception_registers: &["r6d", "r7d"],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: None,
    banks: &[],
};

/// Until LLVM 16, `subreg_l32` and `subreg_h32` of a pair were in its low member, and now they are in its high one.
pub(super) const UNTIL_16: Description = Description {
    name: "s390x-llvm16",
    classifier: Classifier { preferred_part: Some("subreg_hh32"), ..S390X.classifier },
    older: None,
    ..S390X
};

fn role(root: &str) -> Role {
    match hooks::split_number(root.trim_end_matches('d')) {
        ("r", Some(15)) => Role::Reserved,
        ("cc", _) => Role::Flags,
        ("r", Some(6..)) => Role::CalleeSaved,
        ("r" | "v", Some(_)) => Role::Allocatable,
        _ => Role::Special,
    }
}

fn kind(opcode: &Opcode) -> Option<Kind> {
    Some(match opcode.name {
        "LE16" | "LEY16" | "VL16" => Kind::Load(bytes(2)),
        "L" | "LY" | "LMux" | "LFH" | "LE" | "LEY" | "LDE32" | "VL32" => Kind::Load(bytes(4)),
        "LG" | "LD" | "LDY" | "VL64" => Kind::Load(bytes(8)),
        "L128" | "LX" | "VL" => Kind::Load(bytes(16)),
        "STE16" | "STEY16" | "VST16" => Kind::Store(bytes(2)),
        "ST" | "STY" | "STMux" | "STFH" | "STE" | "STEY" | "VST32" => Kind::Store(bytes(4)),
        "STG" | "STD" | "STDY" | "VST64" => Kind::Store(bytes(8)),
        "ST128" | "STX" | "VST" => Kind::Store(bytes(16)),
        "LR" | "LER" | "LDR32" | "VLR32" => Kind::Move(bytes(4)),
        "LGR" | "LDR" | "VLR64" => Kind::Move(bytes(8)),
        "LXR" | "VLR" => Kind::Move(bytes(16)),
        "LHI" | "LHIMux" | "LGHI" => Kind::Immediate,
        "MVHI" => Kind::StoreImmediate("LHI", 4),
        "MVGHI" => Kind::StoreImmediate("LGHI", 8),
        _ => return None,
    })
}

/// Each address of an instruction is a base in class `addr64bit`, a displacement, and perhaps an index or a length.
fn addresses(instruction: &Instruction) -> SmallVec<[Address; 1]> {
    if matches!(instruction.name, "STMG" | "LMG") {
        return expansions::address_of_several(instruction).into_iter().collect();
    }
    let Some(desc) = instruction.opcode.and_then(|opcode| opcode.descs.first()) else { return SmallVec::new() };
    let is_address_register = |index: usize| desc.operands.get(index).is_some_and(|base| base.class == "addr64bit");
    let is_displacement =
        |index: usize| desc.operands.get(index).is_some_and(|next| next.class.starts_with(['#', '-']));
    let bases =
        (desc.results..desc.operands.len()).filter(|&base| is_address_register(base) && is_displacement(base + 1));
    let (mut addresses, mut next) = (SmallVec::new(), 0);
    for base in bases {
        let Some(mut address) = Address::at(instruction, base, base + 1).filter(|_| base >= next) else { continue };
        let has_index = is_address_register(base + 2) && !is_displacement(base + 3) || is_indexed_vector(instruction);
        if has_index && instruction.explicit().get(base + 2).is_some_and(|index| index.text() != "$noreg") {
            address.others.push(base + 2);
        }
        address.width = fold::narrow_width(instruction.name);
        address.index = has_index.then_some(base + 2);
        next = base + 2 + usize::from(has_index);
        addresses.push(address);
    }
    addresses
}

/// Here an element's number follows the index.
fn is_indexed_vector(instruction: &Instruction) -> bool {
    ["VLE", "VSTE", "VLBB", "LCBB"].iter().any(|start| instruction.name.starts_with(start))
}

impl Target for SystemZ {
    fn description(&self) -> &'static Description {
        self.0
    }

    fn has_triple(&self, triple: &str) -> bool {
        matches!(hooks::architecture(triple), "s390x" | "systemz") && !triple.contains("zos")
    }

    fn evidence(&self, Sample { instruction, class, .. }: Sample) -> Option<Evidence> {
        let has_register =
            instruction.registers().any(|register| matches!(register.name, "$r2d" | "$r2l" | "$f0d" | "$f0s" | "$cc"));
        let has_opcode = matches!(instruction.name, "Return" | "CallJG" | "CallBRASL" | "LARL" | "LGHI");
        let has_class = class.ends_with("bit") && class.contains(|digit: char| digit.is_ascii_digit());
        (has_register || has_opcode || has_class).then_some(Evidence::Target)
    }

    fn uncovered_mode(&self, instruction: &Instruction) -> Option<&'static str> {
        instruction.name.contains("_XPLINK").then_some("z/OS")
    }

    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved> {
        match root {
            "r15d" => Some(STACK_POINTER),
            "r11d" if function.needs_frame_pointer() && !function.before.has(Property::IsFrameAddressTaken) => {
                Some(FRAME_POINTER)
            }
            _ => None,
        }
    }

    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        match address {
            [object, offset] | [object, offset, Operand::Plain("$noreg")] => {
                hooks::frame_index_with_offset(object, Some(offset), 1)
            }
            _ => None,
        }
    }

    fn is_stack_slot_copy(&self, copy: &Instruction) -> Option<(StackAddress, StackAddress, u32)> {
        let [to, to_offset, length, from, from_offset] = copy.explicit() else { return None };
        let width = length.immediate().filter(|length| copy.name == "MVC" && (1..=16).contains(length))?;
        let to = hooks::frame_index_with_offset(to, Some(to_offset), 1)?;
        let from = hooks::frame_index_with_offset(from, Some(from_offset), 1)?;
        // It goes byte by byte, which matters where the two overlap.
        (to.index != from.index || to.offset == from.offset).then_some((to, from, width as u32))
    }

    fn constant(&self, opcode: &str, operands: &[Operand]) -> Option<i128> {
        let number: i128 = operands.first()?.plain()?.parse().ok()?;
        match opcode {
            "LHI" | "LHIMux" | "LGHI" | "LGFI" => Some(number),
            "LLILL" => Some(number & 0xffff),
            "LLILH" => Some((number & 0xffff) << 16),
            "LLILF" => Some(number & 0xffff_ffff),
            "IIFMux" | "IILF" | "IIHF" => Some((number as i32).into()),
            _ => None,
        }
    }

    /// Each half of a general register is written alone. What a float does to the rest of its vector is undefined,
    /// and no code relies on it.
    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        None
    }

    fn slot_folds(&self, before: &Instruction, after: &Instruction) -> SmallVec<[SlotFold; 2]> {
        fold::slot_folds(before, after)
    }

    /// A float is the most significant part of its register, and a pair has its high member first.
    fn memory_layout(&self, opcode: &str) -> Option<&'static str> {
        Some(match opcode {
            "LE16" | "LEY16" | "VL16" | "STE16" | "STEY16" | "VST16" => "half",
            "LE" | "LEY" | "LDE32" | "VL32" | "STE" | "STEY" | "VST32" => "single",
            "VL" | "VST" => "vector",
            "L128" | "ST128" | "LX" | "STX" => "pair",
            _ => return None,
        })
    }

    fn restated<'a>(
        &self,
        table: &'static Table,
        before: &MachineFunction<'a>,
        after: &MachineFunction<'a>,
    ) -> Option<MachineFunction<'a>> {
        // With no spill, nothing is folded.
        if after.stack.len() == before.stack.len() {
            return None;
        }
        let mut restated = before.clone();
        comparisons::restate(&mut restated, before, after);
        for (block, allocated) in restated.blocks.iter_mut().zip(&after.blocks) {
            fold::restate_increments(table.opcode("AGHI")?, &mut block.instructions, &allocated.instructions);
        }
        Some(restated)
    }

    /// A branch lists the condition codes that can occur, and then those that it is taken for.
    fn condition(&self, branch: &Instruction) -> Option<Condition> {
        let number = |index: usize| branch.explicit().get(index)?.immediate();
        if !matches!(branch.name, "BRC" | "BRCL" | "CondReturn") {
            return None;
        }
        let (valid, mask) = (number(0)?, number(1)?);
        let least = mask.min(mask ^ valid);
        Some(Condition {
            name: format_compact!("BRC[{valid},{least}]"),
            is_inverted: mask != least,
            is_equality: false,
        })
    }

    fn addresses(&self, instruction: &Instruction) -> SmallVec<[Address; 1]> {
        if instruction.is_inline_asm() {
            let has_no_index = |&base: &usize| instruction.input(base + 2).is_none();
            let bases = shapes::asm_addresses(instruction).filter(has_no_index);
            return bases.filter_map(|base| Address::at(instruction, base, base + 1)).collect();
        }
        let is_access = instruction.is(Flag::Loads) || instruction.is(Flag::Stores);
        if is_access || matches!(instruction.name, "LA" | "LAY") { addresses(instruction) } else { SmallVec::new() }
    }

    fn may_ignore_lanes(&self, instruction: &Instruction) -> bool {
        let takes_pair = instruction.registers().any(|input| !input.is_def && input.name.ends_with('q'));
        takes_pair || ["RISB", "RNSB", "ROSB", "RXSB"].iter().any(|stem| instruction.name.starts_with(stem))
    }

    fn offset_field(&self, instruction: &Instruction) -> Option<Field> {
        match instruction.name {
            "LA" | "L" | "LH" | "LE" | "LD" | "VL" | "ST" | "STH" | "STC" | "STE" | "STD" | "VST" => {
                Some(Field::unsigned(12))
            }
            "MVC" | "MVI" | "MVHI" | "MVGHI" => Some(Field::unsigned(12)),
            "LAY" | "LY" | "LG" | "LEY" | "LDY" | "STY" | "STG" | "STEY" | "STDY" => Some(Field::signed(20)),
            _ => None,
        }
    }

    fn sum(&self, instruction: &Instruction) -> Option<Sum> {
        let number = || instruction.explicit().get(2)?.immediate();
        Some(match instruction.name {
            "AGHI" | "AGHIK" | "AGFI" => Sum::offset(number()?, 8),
            "LA" | "LAY" => {
                let terms = [1, 3]
                    .into_iter()
                    .filter(|&term| instruction.explicit().get(term).is_some_and(|term| term.text() != "$noreg"));
                Sum { terms: terms.map(|term| (term, 1)).collect(), constant: number()?, width: 8 }
            }
            _ => return None,
        })
    }

    /// A copy to or from a high half inserts all of its bits.
    fn idiom<'a>(&self, instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        let [_, _, source, first, last, rotation] = instruction.explicit() else { return None };
        let wanted = match instruction.name {
            "RISBHH" => "0",
            "RISBHL" | "RISBLH" => "32",
            _ => return None,
        };
        let is_copy = [first.text(), last.text(), rotation.text()] == ["0", "159", wanted];
        Some(Idiom::Move(source.register().filter(|_| is_copy)?, bytes(4)))
    }

    fn plain_opcode<'a>(&self, opcode: &'a str) -> &'a str {
        expansions::plain_opcode(opcode)
    }

    fn expansion<'a>(&self, table: &'static Table, instruction: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        match instruction.name {
            "MVC" => expansions::load_and_store(table, instruction),
            _ => Some(vec![expansions::with_each_register(table, instruction)?]),
        }
    }

    fn post_ra_expansion<'a>(&self, table: &'static Table, pseudo: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        expansions::stack_guard(table, pseudo)
    }

    fn frame_code(&self, instruction: &Instruction) -> Option<FrameCode> {
        let texts: SmallVec<[&str; 3]> = instruction.explicit().iter().take(3).map(Operand::text).collect();
        match (instruction.name, &texts[..]) {
            ("STMG", [_, _, "$r15d"]) | ("LGR", ["$r11d" | "$r1d", "$r15d"]) => Some(FrameCode::Prologue),
            ("CG", ["$r0d", "$r15d", _]) if instruction.input(0)?.is_undef => Some(FrameCode::Prologue),
            ("AGHI" | "AGFI", ["$r15d", _, size]) if size.starts_with('-') => Some(FrameCode::Prologue),
            ("LMG", [_, _, "$r15d" | "$r11d"]) | ("AGHI" | "AGFI", ["$r15d", ..]) => Some(FrameCode::Epilogue),
            _ => None,
        }
    }

    fn canonical(&self, _table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
        let name = instruction.name;
        if instruction.is(Flag::Commutable) && (name.starts_with("LOC") || name.starts_with("SEL")) {
            let [_, _, _, valid, mask] = instruction.explicit() else { return None };
            let (valid, mask) = (valid.immediate()?, mask.immediate()?);
            return Some(Canonical::with_immediates(name, 4..5, mask, mask ^ valid));
        }
        expansions::masking(instruction).or_else(|| Canonical::plain(instruction))
    }

    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]> {
        let (load, store) = match (register.starts_with("$r"), size) {
            (true, 4) => ("LMux", "STMux"),
            (true, 8) => ("LG", "STG"),
            (false, 4) => ("LE", "STE"),
            (false, 8) => ("LD", "STD"),
            _ => return None,
        };
        Some([format!("{register} = {load} {slot}, 0, $noreg"), format!("{store} {register}, {slot}, 0, $noreg")])
    }
}
