//! ARM's addressing modes, and its loads and stores of several registers.

use super::predicate;
use crate::mir::{Instruction, Operand, Register, object_index};
use crate::table::Table;
use crate::target::hooks::StackAddress;
use crate::target::shapes::{Address, Field};
use smallvec::smallvec;

/// How an opcode spells its offset.
#[derive(Clone, Copy)]
enum Mode {
    /// A signed count of units of this many bytes.
    Scaled(i64),
    /// The same in eight bits, with bit 8 for the sign.
    Packed(i64),
    /// A register or `$noreg`, and then bytes as in `Packed`.
    Indexed,
    /// It has none.
    Bare,
}

/// The index of an opcode's base, and its mode.
fn mode(name: &str) -> Option<(usize, Mode)> {
    Some(match name {
        "LDRi12" | "STRi12" | "LDRBi12" | "STRBi12" | "VLDR_P0_off" | "VSTR_P0_off" => (1, Mode::Scaled(1)),
        "tLDRspi" | "tSTRspi" | "tLDRi" | "tSTRi" => (1, Mode::Scaled(4)),
        "tLDRHi" | "tSTRHi" => (1, Mode::Scaled(2)),
        "tLDRBi" | "tSTRBi" => (1, Mode::Scaled(1)),
        "VLDRS" | "VSTRS" | "VLDRD" | "VSTRD" => (1, Mode::Packed(4)),
        "VLDRH" | "VSTRH" => (1, Mode::Packed(2)),
        "LDRH" | "STRH" | "LDRSH" | "LDRSB" => (1, Mode::Indexed),
        "LDRD" | "STRD" => (2, Mode::Indexed),
        "t2LDRDi8" | "t2STRDi8" => (2, Mode::Scaled(1)),
        "VLDMQIA" | "VSTMQIA" | "MQQPRLoad" | "MQQPRStore" | "MQQQQPRLoad" | "MQQQQPRStore" => (1, Mode::Bare),
        "VLD1q64" | "VLD1d64TPseudo" | "VLD1d64QPseudo" => (1, Mode::Bare),
        "VST1q64" | "VST1d64TPseudo" | "VST1d64QPseudo" => (0, Mode::Bare),
        "MVE_VLDRWU32" | "MVE_VSTRWU32" | "MVE_VLDRHU16" | "MVE_VSTRHU16" | "MVE_VLDRBU8" | "MVE_VSTRBU8" => {
            (1, Mode::Scaled(1))
        }
        _ => {
            let size = name.strip_prefix("t2LDR").or(name.strip_prefix("t2STR"))?;
            let size = size.strip_suffix("i12").or(size.strip_suffix("i8"))?;
            matches!(size, "" | "B" | "H" | "SB" | "SH").then_some((1, Mode::Scaled(1)))?
        }
    })
}

pub(super) fn address(instruction: &Instruction) -> Option<Address> {
    let Some((base, mode)) = mode(instruction.name) else {
        return updating(instruction).or_else(|| multiple(instruction));
    };
    let operands = instruction.explicit();
    operands.get(base.max(2))?;
    let number = |index: usize| operands.get(index)?.immediate();
    let unpack = |packed: i64| if packed & 256 == 0 { packed & 255 } else { -(packed & 255) };
    let (displacement, offset) = match mode {
        Mode::Scaled(unit) => (Some(base + 1), number(base + 1)?.checked_mul(unit)?),
        Mode::Packed(unit) => (Some(base + 1), unpack(number(base + 1)?) * unit),
        Mode::Indexed if operands.get(base + 1)?.text() == "$noreg" => (Some(base + 2), unpack(number(base + 2)?)),
        Mode::Indexed => return None,
        Mode::Bare => (None, 0),
    };
    let mut address = Address { base, displacement, offset, ..Address::default() };
    match base {
        0 => address.data = smallvec![2],
        2 => address.data = smallvec![0, 1],
        _ => {}
    }
    // Frame layout chooses among these by the offset and the base.
    address.scaled_opcode = match instruction.name {
        "tLDRi" => Some("tLDRspi".into()),
        "tSTRi" => Some("tSTRspi".into()),
        name if name.starts_with("t2") && base == 1 => {
            name.strip_suffix("i8").map(|stem| [stem, "i12"].concat().into())
        }
        _ => None,
    };
    Some(address)
}

pub(super) fn offset_field(name: &str) -> Option<Field> {
    let either_way = |most: i64, step| Field { least: -most, most, step };
    Some(match (name, mode(name)?.1) {
        (_, Mode::Packed(_) | Mode::Indexed) => Field::unsigned(9),
        ("tLDRspi" | "tSTRspi", _) => Field::unsigned(8),
        ("t2LDRDi8" | "t2STRDi8", _) => either_way(1020, 4),
        _ if name.starts_with("tLDR") || name.starts_with("tSTR") => Field::unsigned(5),
        _ if name.starts_with("t2") && name.ends_with("i12") => Field::unsigned(12),
        _ if name.ends_with("i12") => either_way(4095, 1),
        _ if name.ends_with("i8") => either_way(255, 1),
        _ => return None,
    })
}

/// A push or a pop of one register.
fn updating(instruction: &Instruction) -> Option<Address> {
    let number = |index: usize| instruction.explicit().get(index)?.immediate();
    match instruction.name {
        "STR_PRE_IMM" | "t2STR_PRE" => {
            let offset = number(3)?;
            let writeback = Some(offset);
            Some(Address {
                base: 2,
                displacement: Some(3),
                offset,
                writeback,
                data: smallvec![1],
                ..Address::default()
            })
        }
        "LDR_POST_IMM" | "t2LDR_POST" => {
            let index = if instruction.name == "t2LDR_POST" { 3 } else { 4 };
            // Higher bits would make it a subtraction.
            let writeback = Some(number(index).filter(|offset| (0..256).contains(offset))?);
            Some(Address { base: 2, displacement: Some(index), writeback, data: smallvec![0], ..Address::default() })
        }
        _ => None,
    }
}

/// The registers follow the base and the predicate, and the lowest is at the lowest address.
fn multiple(instruction: &Instruction) -> Option<Address> {
    let (size, is_downward, updates) = match instruction.name.trim_start_matches("t2") {
        "STMDB_UPD" => (4, true, true),
        "VSTMDDB_UPD" => (8, true, true),
        "LDMIA_UPD" => (4, false, true),
        "VLDMDIA_UPD" => (8, false, true),
        "STMIA" | "LDMIA" => (4, false, false),
        "VSTMDIA" | "VLDMDIA" => (8, false, false),
        _ => return None,
    };
    let base = usize::from(updates);
    let data = base + 3..instruction.explicit().len();
    let number = |index: usize| {
        let register = instruction.explicit()[index].register()?;
        Some(if register.name == "$lr" { 14 } else { crate::target::hooks::split_number(register.name).1? })
    };
    let is_in_order =
        data.clone().map(number).collect::<Option<Vec<_>>>().is_some_and(|all| all.is_sorted_by(|a, b| a < b));
    if data.is_empty() || !is_in_order {
        return None;
    }
    let total = size * data.len() as i64;
    let (offset, step) = if is_downward { (-total, -total) } else { (0, total) };
    Some(Address { base, offset, writeback: updates.then_some(step), data: data.collect(), ..Address::default() })
}

pub(super) fn stack_address(access: &Instruction) -> Option<StackAddress> {
    let address = address(access)?;
    let index = object_index(access.explicit()[address.base].plain()?, "%stack.")?;
    Some(StackAddress { index, offset: u16::try_from(address.offset).ok()?.into() })
}

/// Thumb's push and pop name the stack pointer, and a pop into the program counter is a pop and a return.
pub(super) fn expansion<'a>(table: &'static Table, instruction: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
    let (opcode, first, exit) = match instruction.name {
        "tPUSH" => ("t2STMDB_UPD", 0, None),
        "tPOP" => ("t2LDMIA_UPD", 0, None),
        "tPOP_RET" => ("t2LDMIA_UPD", 0, Some("tBX_RET")),
        "t2LDMIA_RET" => ("t2LDMIA_UPD", 2, Some("tBX_RET")),
        "LDMIA_RET" => ("LDMIA_UPD", 2, Some("BX_RET")),
        _ => return None,
    };
    // The flags would have to be tested twice.
    if predicate(instruction).is_some() && exit.is_some() {
        return None;
    }
    let stack = Register::named("$sp", table);
    let mut operands = vec![Operand::Register(Register { is_def: true, ..stack }), Operand::Register(stack)];
    for operand in instruction.explicit().get(first..)? {
        operands.push(match operand {
            Operand::Register(counter) if counter.name == "$pc" => {
                Operand::Register(Register { is_def: true, ..Register::named("$lr", table) })
            }
            _ => *operand,
        });
    }
    let mut parts = vec![instruction.rewritten(table.opcode(opcode)?, operands)];
    if let Some(exit) = exit {
        let results = instruction.implicit().filter(|result| result.name != "$sp").copied().map(Operand::Register);
        let operands = instruction.explicit().get(first..first + 2)?.iter().copied().chain(results).collect();
        parts.push(instruction.rewritten(table.opcode(exit)?, operands).marked(None));
    }
    Some(parts)
}
