//! `commuteInstructionImpl`: the same instruction with its last two inputs exchanged.

use crate::mir::Instruction;
use crate::table::{Flag, Table};
use crate::target::hooks::Spelt;
use crate::target::shapes::{self, Canonical};
use compact_str::format_compact;
use smallvec::{SmallVec, smallvec};

/// An opcode and its explicit operands.
#[derive(Clone, Debug)]
pub(super) struct Spelling<'a> {
    pub name: String,
    pub operands: SmallVec<[Spelt<'a>; 8]>,
}

/// Pairs that become each other, with no change to an immediate.
const COUNTERPARTS: [(&str, &str); 2] = [("VMOVHLPSrr", "VUNPCKHPDrr"), ("VMOVHLPSZrr", "VUNPCKHPDZ128rr")];
/// A move of the low element, the blend that it becomes, and that blend's mask.
const BLENDS: [(&str, &str, u8); 2] = [("VMOVSSrr", "VBLENDPSrri", 0b1110), ("VMOVSDrr", "VBLENDPDrri", 0b10)];
/// These are marked commutable, but only with a tied input or a change to another instruction.
const NOT_BY_THEMSELVES: [&str; 7] = ["VMOVS", "VMOVHL", "VUNPCK", "VPERM", "SUB", "CMP", "CCMP"];

impl Spelling<'_> {
    pub fn immediate(&self) -> Option<u8> {
        match *self.operands.last()? {
            Spelt::Same(operand) => operand.immediate().map(|number| number as u8),
            Spelt::Byte { value, .. } => Some(value),
        }
    }

    pub fn with_immediate(&self, name: &str, value: u8, mask: u8) -> Self {
        let mut operands = self.operands.clone();
        operands.truncate(operands.len() - usize::from(self.immediate().is_some()));
        operands.push(Spelt::Byte { value, mask });
        Self { name: name.into(), operands }
    }
}

pub(super) fn commute<'a>(table: &'static Table, original: &Spelling<'a>) -> SmallVec<[Spelling<'a>; 2]> {
    let Some((last, size)) = last_free_inputs(table, original) else { return SmallVec::new() };
    let mut swapped = original.clone();
    swapped.operands.swap(last - 1, last);
    let name = original.name.as_str();
    let renamed = |name: &str| Spelling { name: name.into(), ..swapped.clone() };

    if let Some(&(left, right)) = COUNTERPARTS.iter().find(|&&(left, right)| name == left || name == right) {
        return smallvec![renamed(if name == left { right } else { left })];
    }
    if let Some(&(_, blend, mask)) = BLENDS.iter().find(|&&(low_move, ..)| name == low_move) {
        return smallvec![swapped.with_immediate(blend, mask, 0xff)];
    }
    let Some(immediate) = original.immediate() else {
        if NOT_BY_THEMSELVES.iter().any(|start| name.starts_with(start)) {
            return SmallVec::new();
        }
        // The digits of a fused multiply-add say which of its three inputs is added.
        let (from, to) = if name.contains("213") { ("213", "132") } else { ("132", "213") };
        return smallvec![renamed(&name.replace(from, to))];
    };
    let Some((value, mask)) = commuted_immediate(name, immediate, size) else { return SmallVec::new() };
    let name = if name.starts_with("SHLD") { name.replace("SHLD", "SHRD") } else { name.replace("SHRD", "SHLD") };
    let mut spellings: SmallVec<[Spelling; 2]> = smallvec![swapped.with_immediate(&name, value, mask)];
    // When it optimises for size, LLVM makes a blend of the low element a move.
    if let Some(&(low_move, ..)) = BLENDS.iter().find(|&&(_, blend, _)| name == blend && value & mask == 1) {
        let mut low_move = renamed(low_move);
        low_move.operands.pop();
        spellings.push(low_move);
    }
    spellings
}

/// These commute in ways that have no canonical form here.
const IRREGULAR: [&str; 13] = [
    "MOVS", "MOVHL", "UNPCK", "SHUF", "PERMI2", "PERMT2", "PFSUB", "CFCMOV", "PMACS", "PMADCS", "SUB", "CCMP",
    "PTERNLOG",
];

/// An opcode and perhaps its immediate, the canonical form that is the same, and whether the inputs change places.
const SHUFFLES: [(&str, Option<&str>, &str, bool); 7] = [
    ("MOVSSrr", None, "BLENDPSrri<1>", false),
    ("MOVSDrr", None, "BLENDPDrri<1>", false),
    ("SHUFPDrri", Some("2"), "BLENDPDrri<1>", true),
    ("MOVHLPSrr", None, "UNPCKHPDrr", true),
    ("UNPCKHPDrr", None, "UNPCKHPDrr", false),
    ("MOVHLPSZrr", None, "UNPCKHPDZ128rr", true),
    ("UNPCKHPDZ128rr", None, "UNPCKHPDZ128rr", false),
];

pub(super) fn canonical(table: &'static Table, instruction: &Instruction) -> Option<Canonical> {
    if instruction.name.ends_with('k')
        && let Some(blend) = masked_blend(instruction.name)
    {
        return Some(blend);
    }
    if !instruction.is(Flag::Commutable) {
        return None;
    }
    let (name, inputs) = (instruction.name, shapes::register_inputs(instruction));
    let stem = name.strip_prefix('V').unwrap_or(name);
    if ["FMADD", "FMSUB", "FNMADD", "FNMSUB"].iter().any(|start| stem.starts_with(start)) {
        return fused(instruction, &inputs);
    }
    let [.., left, right] = inputs[..] else { return None };
    let last = instruction.explicit().last()?.text();
    if let Some(&(_, immediate, opcode, is_swapped)) = SHUFFLES
        .iter()
        .find(|&&(own, immediate, ..)| own == stem && immediate.is_none_or(|immediate| immediate == last))
    {
        let opcode = format_compact!("{}{opcode}", &name[..name.len() - stem.len()]);
        let first = if is_swapped { smallvec![right, left] } else { smallvec![left, right] };
        let immediates = if immediate.is_some() { last_operand(instruction) } else { 0..0 };
        return Some(Canonical { opcode, first, is_symmetric: false, immediates });
    }
    let size = table.operand_size(instruction.opcode?, right)?;
    if IRREGULAR.iter().any(|start| stem.starts_with(start))
        || instruction.is(Flag::Loads)
        || table.operand_size(instruction.opcode?, left) != Some(size)
    {
        return None;
    }
    let Some(immediate) = instruction.explicit().last()?.immediate().map(|number| number as u8) else {
        return (!stem.starts_with("CMP")).then(|| Canonical::symmetric(name, left, right));
    };
    let (commuted, mask) = commuted_immediate(name, immediate, size)?;
    let (immediate, commuted) = (immediate & mask, commuted & mask);
    let is_swapped = if stem.starts_with("SH") { stem.starts_with("SHRD") } else { commuted < immediate };
    Some(Canonical {
        opcode: format_compact!("{}<{}>", name.replace("SHRD", "SHLD"), if is_swapped { commuted } else { immediate }),
        first: if is_swapped { smallvec![right, left] } else { smallvec![left, right] },
        is_symmetric: immediate == commuted && !stem.starts_with("SH"),
        immediates: last_operand(instruction),
    })
}

/// A masked move is a blend whose result is tied to its first input.
const MASKED_MOVES: [(&str, &str); 10] = [
    ("VMOVDQU8Z", "VPBLENDMBZ"),
    ("VMOVDQU16Z", "VPBLENDMWZ"),
    ("VMOVDQU32Z", "VPBLENDMDZ"),
    ("VMOVDQA32Z", "VPBLENDMDZ"),
    ("VMOVDQU64Z", "VPBLENDMQZ"),
    ("VMOVDQA64Z", "VPBLENDMQZ"),
    ("VMOVUPSZ", "VBLENDMPSZ"),
    ("VMOVAPSZ", "VBLENDMPSZ"),
    ("VMOVUPDZ", "VBLENDMPDZ"),
    ("VMOVAPDZ", "VBLENDMPDZ"),
];
const MASKED_BROADCASTS: [(&str, &str); 4] = [
    ("VPBROADCASTDZ", "VPBLENDMDZ"),
    ("VPBROADCASTQZ", "VPBLENDMQZ"),
    ("VBROADCASTSSZ", "VBLENDMPSZ"),
    ("VBROADCASTSDZ", "VBLENDMPDZ"),
];

fn last_operand(instruction: &Instruction) -> std::ops::Range<usize> {
    let count = instruction.explicit().len();
    count.saturating_sub(1)..count
}

/// The mask, and then the elements that it leaves.
fn masked_blend(name: &str) -> Option<Canonical> {
    let blend = |opcode, first| Canonical { opcode, first, is_symmetric: false, immediates: 0..0 };
    let renamed = |&(stem, blend): &(&str, &str)| Some(format_compact!("{blend}{}", name.strip_prefix(stem)?));
    if MASKED_MOVES.iter().any(|(_, blend)| name.starts_with(blend)) {
        return Some(blend(name.into(), smallvec![1, 2]));
    }
    let moved = MASKED_MOVES.iter().find_map(renamed).filter(|opcode| !opcode.ends_with("mrk"));
    let broadcast = || Some(MASKED_BROADCASTS.iter().find_map(renamed)?.strip_suffix("rmk")?.to_owned() + "rmbk");
    Some(blend(moved.or_else(|| broadcast().map(Into::into))?, smallvec![2, 1]))
}

/// The factors and then the addend. The digits of the opcode say which input is which.
fn fused(instruction: &Instruction, inputs: &[usize]) -> Option<Canonical> {
    let name = instruction.name;
    let order = ["132", "213", "231"].into_iter().find(|digits| name.contains(digits))?;
    let is_masked = name.trim_end_matches("_Int").ends_with(['k', 'z']);
    let (&one, rest) = inputs.split_first()?;
    let (&two, rest) = rest.get(usize::from(is_masked)..)?.split_first()?;
    let three = rest.first().copied().filter(|_| !instruction.is(Flag::Loads));
    let (digits, mut first): (_, SmallVec<_>) = match (order, three) {
        ("132", Some(three)) => ("213", smallvec![one, three, two]),
        ("213", Some(three)) => ("213", smallvec![one, two, three]),
        (_, Some(three)) => ("213", smallvec![two, three, one]),
        ("132", None) => ("132", smallvec![one, two]),
        ("213", None) => ("213", smallvec![one, two]),
        (_, None) => ("132", smallvec![two, one]),
    };
    // The elements that it does not compute come from the first input.
    if name.contains("_Int") || name.ends_with('k') {
        first.push(one);
    }
    Some(Canonical {
        opcode: name.replace(order, digits).into(),
        first,
        is_symmetric: digits == "213",
        immediates: 0..0,
    })
}

/// The index of the last input, and its size, if it and the one before it are registers of one size that are not tied.
fn last_free_inputs(table: &'static Table, spelling: &Spelling) -> Option<(usize, u32)> {
    let opcode = table.opcode(&spelling.name).filter(|opcode| opcode.is(Flag::Commutable))?;
    let is_free = |index: usize| {
        let is_tied = opcode.descs.iter().any(|desc| desc.operands.get(index).is_some_and(|desc| desc.tie.is_some()));
        let is_input = matches!(spelling.operands[index], Spelt::Same(operand) if operand.register().is_some() && !operand.is_def());
        is_input && !is_tied
    };
    let last = (1..spelling.operands.len()).rev().find(|&index| is_free(index))?;
    let size = table.operand_size(opcode, last)?;
    (is_free(last - 1) && table.operand_size(opcode, last - 1) == Some(size)).then_some((last, size))
}

/// The new immediate, and the bits of it that count.
fn commuted_immediate(name: &str, immediate: u8, size: u32) -> Option<(u8, u8)> {
    let has = |part: &str| name.contains(part);
    let is_ordering = matches!(immediate & 3, 1 | 2);
    Some(if has("BLEND") {
        let element = [("BLENDW", 2), ("BLENDPD", 8)].iter().find(|(part, _)| has(part)).map_or(4, |&(_, size)| size);
        let lanes = ((1u32 << (size / element).min(8)) - 1) as u8;
        (immediate ^ lanes, lanes)
    } else if name.starts_with("VPCMP") {
        (if is_ordering { immediate ^ 7 } else { immediate }, 7)
    } else if name.starts_with("VPCOM") {
        (if immediate & 4 == 0 { immediate ^ 2 } else { immediate }, 7)
    } else if has("CMPP") || has("CMPS") {
        (if is_ordering { immediate ^ 15 } else { immediate }, 0x1f)
    } else if has("PCLMULQDQ") {
        // Bits 0 and 4 choose a half of the first input and of the second.
        ((immediate & 1) << 4 | (immediate >> 4) & 1, 0x11)
    } else if name.starts_with("VPERM2") {
        // Bits 1 and 5 choose the input that each half comes from.
        (immediate ^ 0x22, 0xff)
    } else if name.starts_with("VPTERNLOG") {
        // A truth table, in which the last two inputs are the low two bits of the index.
        (immediate & 0x99 | (immediate & 0x22) << 1 | (immediate & 0x44) >> 1, 0xff)
    } else if has("INSERTPS") {
        (commuted_insertion(immediate)?, 0xff)
    } else if name.starts_with("CMOV") {
        (immediate ^ 1, 0xf)
    } else if name.starts_with("SHLD") || name.starts_with("SHRD") {
        ((8 * size as u8).checked_sub(immediate).filter(|_| immediate > 0)?, 0xff)
    } else {
        return None;
    })
}

/// With two lanes zeroed and one inserted where it was, the other input's one lane may be inserted instead.
fn commuted_insertion(immediate: u8) -> Option<u8> {
    let (zeroed, to, from) = (immediate & 15, immediate >> 4 & 3, immediate >> 6);
    let kept = !(zeroed | 1 << to) & 15;
    let lane = kept.trailing_zeros() as u8 & 3;
    (to == from && zeroed.count_ones() == 2 && kept.count_ones() == 1).then_some(lane << 6 | lane << 4 | zeroed)
}
