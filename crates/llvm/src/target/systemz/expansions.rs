//! Instructions that passes write in several ways, each as its plainest form.

use crate::mir::{Instruction, Operand, Register};
use crate::table::Table;
use crate::target::shapes::{Address, Canonical};
use compact_str::format_compact;
use smallvec::smallvec;

/// `expandPostRAPseudo` and `getOpcodeForOffset`. The first of each row stands for them all.
#[rustfmt::skip]
const EQUIVALENTS: &[&[&str]] = &[
    &["LMux", "L", "LY", "LFH"], &["STMux", "ST", "STY", "STFH"], &["LBMux", "LB", "LBH"], &["LHMux", "LH", "LHY", "LHH"],
    &["LLCMux", "LLC", "LLCH"], &["LLHMux", "LLH", "LLHH"], &["STCMux", "STC", "STCY", "STCH"],
    &["STHMux", "STH", "STHY", "STHH"], &["LOCMux", "LOC", "LOCFH"], &["STOCMux", "STOC", "STOCFH"],
    &["LOCHIMux", "LOCHI", "LOCHHI"], &["LLCRMux", "LLCR"], &["LLHRMux", "LLHR"],
    &["IILMux", "IILL", "IIHL"], &["IIHMux", "IILH", "IIHH"], &["NIFMux", "NILF", "NIHF"], &["NILMux", "NILL", "NIHL"],
    &["NIHMux", "NILH", "NIHH"], &["OIFMux", "OILF", "OIHF"], &["OILMux", "OILL", "OIHL"], &["OIHMux", "OILH", "OIHH"],
    &["XIFMux", "XILF", "XIHF"], &["TMLMux", "TMLL", "TMHL"], &["TMHMux", "TMLH", "TMHH"],
    &["AFIMux", "AHIMux", "AHIMuxK", "AHI", "AHIK", "AFI", "AIH"], &["CFIMux", "CHIMux", "CHI", "CFI", "CIH"],
    &["CLFIMux", "CLFI", "CLIH"], &["CMux", "C", "CY", "CHF"], &["CLMux", "CL", "CLY", "CLHF"],
    &["RISBMux", "RISBLL", "RISBHH"],
    &["LA", "LAY"], &["LE", "LEY", "VL32"], &["LD", "LDY", "VL64"], &["STE", "STEY", "VST32"],
    &["STD", "STDY", "VST64"], &["MVI", "MVIY"],
    &["CLI", "CLIY"], &["TM", "TMY"], &["NI", "NIY"], &["OI", "OIY"], &["XI", "XIY"], &["IC", "ICY"], &["IC32", "IC32Y"],
    &["A", "AY"], &["AL", "ALY"], &["AH", "AHY"], &["S", "SY"], &["SL", "SLY"], &["SH", "SHY"], &["MS", "MSY"],
    &["MH", "MHY"], &["N", "NY"], &["O", "OY"], &["X", "XY"], &["CH", "CHY"], &["CS", "CSY"],
];

#[rustfmt::skip]
const GENERAL: [&str; 16] = [
    "$r0d", "$r1d", "$r2d", "$r3d", "$r4d", "$r5d", "$r6d", "$r7d",
    "$r8d", "$r9d", "$r10d", "$r11d", "$r12d", "$r13d", "$r14d", "$r15d",
];

#[rustfmt::skip]
const LOW_HALVES: [&str; 16] = [
    "$r0l", "$r1l", "$r2l", "$r3l", "$r4l", "$r5l", "$r6l", "$r7l",
    "$r8l", "$r9l", "$r10l", "$r11l", "$r12l", "$r13l", "$r14l", "$r15l",
];
const NO_REGISTER: Operand = Operand::Plain("$noreg");

pub(super) fn plain_opcode(opcode: &str) -> &str {
    EQUIVALENTS.iter().find(|row| row.contains(&opcode)).map_or(opcode, |row| row[0])
}

/// `STMG` and `LMG` name the ends of their range. This lists the registers between them too, after the address.
pub(super) fn with_each_register<'a>(table: &'static Table, access: &Instruction<'a>) -> Option<Instruction<'a>> {
    let opcode = access.opcode.filter(|opcode| matches!(opcode.name, "STMG" | "LMG"))?;
    let [first, last, ..] = access.explicit() else { return None };
    let [first, last] = [first, last].map(|end| GENERAL.iter().position(|&name| name == end.text()));
    let is_def = opcode.name == "LMG";
    let between =
        GENERAL.get(first? + 1..last?)?.iter().map(|name| Register { is_def, ..Register::named(name, table) });
    Some(access.rewritten(opcode, access.explicit().iter().copied().chain(between.map(Operand::Register)).collect()))
}

/// Of an instruction that has been through [`with_each_register`].
pub(super) fn address_of_several(access: &Instruction) -> Option<Address> {
    let count = access.explicit().len();
    let number =
        |index: usize| GENERAL.iter().position(|&name| Some(name) == access.explicit().get(index).map(Operand::text));
    if number(1)?.checked_sub(number(0)?)? + 3 != count {
        return None;
    }
    Some(Address { data: [0].into_iter().chain(4..count).chain([1]).collect(), ..Address::at(access, 2, 3)? })
}

/// A move in memory of a register's size may be a spill or a reload. It goes through a control register, which no
/// compiled code uses.
pub(super) fn load_and_store<'a>(table: &'static Table, copy: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
    let &[to, to_offset, length, from, from_offset] = copy.explicit() else { return None };
    let (load, store) = match length.text() {
        _ if copy.memory.is_ordered => return None,
        "4" => ("L", "ST"),
        "8" => ("LG", "STG"),
        _ => return None,
    };
    let scratch = Register::named("$c15", table);
    let loaded = vec![Operand::Register(Register { is_def: true, ..scratch }), from, from_offset, NO_REGISTER];
    let stored = vec![Operand::Register(scratch), to, to_offset, NO_REGISTER];
    Some(vec![
        copy.rewritten(table.opcode(load)?, loaded).with_one_access(false),
        copy.rewritten(table.opcode(store)?, stored).with_one_access(true),
    ])
}

/// The guard is in the thread's data, whose address is in two access registers.
pub(super) fn stack_guard<'a>(table: &'static Table, pseudo: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
    let result = pseudo.result().filter(|_| pseudo.name == "LOAD_STACK_GUARD")?;
    let number = GENERAL.iter().position(|&name| name == result.name)?;
    let input = |name| Operand::Register(Register::named(name, table));
    let output = |name| Operand::Register(Register { is_def: true, ..Register::named(name, table) });
    let (whole, low) = (GENERAL[number], LOW_HALVES[number]);
    let mark = Operand::Register(Register { is_def: true, is_implicit: true, ..Register::named(whole, table) });
    let code = [
        ("EAR", vec![output(low), input("$a0"), mark]),
        ("SLLG", vec![output(whole), input(whole), NO_REGISTER, Operand::Plain("32")]),
        ("EAR", vec![output(low), input("$a1")]),
        ("LG", vec![output(whole), input(whole), Operand::Plain("40"), NO_REGISTER]),
    ];
    code.into_iter().map(|(opcode, operands)| Some(pseudo.rewritten(table.opcode(opcode)?, operands))).collect()
}

/// `convertToThreeAddress`: an AND with a run of ones may become a selection of bits. The two set other flags.
pub(super) fn masking(instruction: &Instruction) -> Option<Canonical> {
    let number = |index: usize| instruction.explicit().get(index)?.immediate().map(|number| number as u64);
    let field = |bits: u32, shift: u32| Some(number(2)? << shift | !((u64::MAX >> (64 - bits)) << shift));
    // Bits are numbered from the most significant, and the run may wrap around.
    let selection = |width: u64| {
        let (first, last) = (number(3)? % width, number(4).filter(|last| last & 128 != 0)? % width);
        let (from_first, to_last) = (u64::MAX >> (64 - width + first), u64::MAX << (width - 1 - last));
        (number(5)? == 0).then_some(if first <= last { from_first & to_last } else { from_first | to_last })
    };
    let (width, source, mask) = match instruction.name {
        "NILMux" => (32, 1, field(16, 0)?),
        "NIHMux" => (32, 1, field(16, 16)?),
        "NIFMux" => (32, 1, field(32, 0)?),
        "NILL64" => (64, 1, field(16, 0)?),
        "NILH64" => (64, 1, field(16, 16)?),
        "NIHL64" => (64, 1, field(16, 32)?),
        "NIHH64" => (64, 1, field(16, 48)?),
        "NILF64" => (64, 1, field(32, 0)?),
        "NIHF64" => (64, 1, field(32, 32)?),
        "RISBMux" => (32, 2, selection(32)?),
        "RISBG" | "RISBGN" => (64, 2, selection(64)?),
        _ => return None,
    };
    let sets_flags = instruction.implicit().any(|flags| flags.name == "$cc" && !flags.is_dead);
    let opcode = format_compact!("and{width}[{:#x}]", mask & u64::MAX >> (64 - width));
    let immediates = 1..instruction.explicit().len();
    (!sets_flags).then_some(Canonical { opcode, first: smallvec![source], is_symmetric: false, immediates })
}
