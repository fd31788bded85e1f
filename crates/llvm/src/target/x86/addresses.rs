//! Addresses, and the sums that `LEA` can stand for.

use crate::mir::{Instruction, Operand};
use crate::target::shapes::{self, Address, Sum};
use smallvec::{SmallVec, smallvec};

pub(super) fn addresses(instruction: &Instruction) -> SmallVec<[Address; 1]> {
    if instruction.is_inline_asm() {
        return shapes::asm_addresses(instruction).filter_map(|base| address_at(instruction, base)).collect();
    }
    let Some(desc) = instruction.opcode.and_then(|opcode| opcode.descs.first()) else { return SmallVec::new() };
    let segment = desc.operands.iter().position(|operand| operand.class == "segment_reg");
    segment.and_then(|segment| address_at(instruction, segment.checked_sub(4)?)).into_iter().collect()
}

fn address_at(instruction: &Instruction, base: usize) -> Option<Address> {
    let [_, _, index, displacement, segment] = instruction.explicit().get(base..base + 5)? else { return None };
    let offset = displacement.immediate();
    let mut others = SmallVec::new();
    if index.text() != "$noreg" {
        others.extend([base + 1, base + 2]);
    }
    if offset.is_none() {
        others.push(base + 3);
    }
    if segment.text() != "$noreg" {
        others.push(base + 4);
    }
    Some(Address {
        base,
        displacement: offset.map(|_| base + 3),
        offset: offset.unwrap_or(0),
        others,
        ..Address::default()
    })
}

pub(super) fn sum(instruction: &Instruction) -> Option<Sum> {
    let (stem, rest) = instruction.name.split_at_checked(3)?;
    if stem == "LEA" {
        return load_effective_address(instruction, rest);
    }
    // An OR of disjoint bits is marked `_DB`, so that it may become an addition.
    let rest = rest.strip_suffix("_DB").unwrap_or(rest);
    let (bits, form) = rest.split_at(rest.find('r')?);
    let width = bits.parse::<u32>().ok()? / 8;
    let number = || instruction.explicit().get(2)?.immediate();
    let shift = |count: i64| Sum { terms: smallvec![(1, 1 << count)], constant: 0, width };
    Some(match (stem, form) {
        ("ADD", "rr") => Sum::of(1, 1, width),
        ("SUB", "rr") => Sum::of(1, -1, width),
        ("ADD", "ri" | "ri8" | "ri32") => Sum::offset(number()?, width),
        ("SUB", "ri" | "ri8" | "ri32") => Sum::offset(number()?.checked_neg()?, width),
        ("INC", "r") => Sum::offset(1, width),
        ("DEC", "r") => Sum::offset(-1, width),
        ("SHL", "ri") => shift(number().filter(|count| (1..=3).contains(count))?),
        _ => return None,
    })
}

fn load_effective_address(instruction: &Instruction, form: &str) -> Option<Sum> {
    let width = match form {
        "64r" => 8,
        "64_32r" | "32r" => 4,
        "64_16r" => 2,
        "64_8r" => 1,
        _ => return None,
    };
    let [_, base, scale, index, displacement, Operand::Plain("$noreg")] = instruction.explicit() else { return None };
    let terms =
        [(1, base, 1), (3, index, scale.immediate()?)].into_iter().filter(|(_, term, _)| term.text() != "$noreg");
    Some(Sum {
        terms: terms.map(|(operand, _, factor)| (operand, factor)).collect(),
        constant: displacement.immediate()?,
        width,
    })
}
