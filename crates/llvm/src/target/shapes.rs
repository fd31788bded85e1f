//! What a target's hooks say of one instruction. Operands are counted among its explicit ones.

use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Extension, Flag};
use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// What a conditional branch tests. A test and its opposite have one name.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub name: CompactString,
    pub is_inverted: bool,
    /// Whether it is for equal operands, before it is inverted.
    pub is_equality: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Address {
    pub base: usize,
    pub displacement: Option<usize>,
    /// In bytes.
    pub offset: i64,
    /// The operands that are added too, such as an index.
    pub others: SmallVec<[usize; 3]>,
    /// The operand that may have a register to add, unscaled. It is among `others` if it does.
    pub index: Option<usize>,
    /// What the instruction adds to its base, whose new value is its first result.
    pub writeback: Option<i64>,
    /// The registers that it loads or stores unchanged, end to end, where its opcode's kind does not say so.
    pub data: SmallVec<[usize; 2]>,
    /// How many bytes it accesses, where its memory operand may describe a whole slot instead.
    pub width: Option<u32>,
    /// Whether it reaches an unknown number of bytes to either side.
    pub is_unaligned: bool,
    /// The opcode that differs from this one only in how it scales its displacement.
    pub scaled_opcode: Option<CompactString>,
}

impl Address {
    /// Whether an operand says no more than the base and the offset do.
    pub fn is_summed_up_with(&self, operand: usize) -> bool {
        let is_idle_index = self.index == Some(operand) && !self.others.contains(&operand);
        operand == self.base || self.displacement == Some(operand) || is_idle_index
    }

    /// A base, and a displacement that counts bytes. Any other, such as a symbol, is added too.
    pub(super) fn at(instruction: &Instruction, base: usize, displacement: usize) -> Option<Self> {
        instruction.explicit().get(base)?;
        Some(match instruction.explicit().get(displacement)?.immediate() {
            Some(offset) => Self { base, displacement: Some(displacement), offset, ..Self::default() },
            None => Self { base, others: smallvec![displacement], ..Self::default() },
        })
    }
}

/// The immediates that an opcode can encode, as the listing spells them.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub least: i64,
    pub most: i64,
    pub step: i64,
}

impl Field {
    pub(super) fn signed(bits: u32) -> Self {
        Self { least: -(1 << (bits - 1)), most: (1 << (bits - 1)) - 1, step: 1 }
    }

    pub(super) fn unsigned(bits: u32) -> Self {
        Self { least: 0, most: (1 << bits) - 1, step: 1 }
    }

    pub fn holds(self, immediate: i64) -> bool {
        (self.least..=self.most).contains(&immediate) && immediate % self.step == 0
    }
}

/// A base, an index and an offset, added together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AddressMode<'a> {
    pub base: Option<&'a Operand<'a>>,
    pub index: Option<Index<'a>>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Index<'a> {
    pub register: &'a Register<'a>,
    /// Of its low four bytes.
    pub extension: Option<Extension>,
    pub shift: u32,
}

/// `constant`, plus each operand times its factor, in `width` bytes.
#[derive(Clone, Debug)]
pub(crate) struct Sum {
    pub terms: SmallVec<[(usize, i64); 2]>,
    pub constant: i64,
    pub width: u32,
}

impl Sum {
    /// The first input and a number.
    pub(super) fn offset(constant: i64, width: u32) -> Self {
        Self { terms: smallvec![(1, 1)], constant, width }
    }

    pub(super) fn number(constant: i64, width: u32) -> Self {
        Self { terms: SmallVec::new(), constant, width }
    }

    /// The first two inputs, with these factors.
    pub(super) fn of(first: i64, second: i64, width: u32) -> Self {
        Self { terms: smallvec![(1, first), (2, second)], constant: 0, width }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Idiom<'a> {
    Move(&'a Register<'a>, Access),
    /// It is sign-extended to the result's width.
    Constant(i128),
}

/// A register, and the offset and length of some of its bytes.
pub(crate) type Piece<'a> = (&'a Register<'a>, u32, u32);

#[derive(Clone, Debug)]
pub(crate) struct Canonical {
    pub opcode: CompactString,
    /// The inputs that come first, in this order. The others follow as they are written.
    pub first: SmallVec<[usize; 4]>,
    /// Whether the first two may be exchanged.
    pub is_symmetric: bool,
    /// The other operands that `opcode` accounts for.
    pub immediates: Range<usize>,
}

impl Canonical {
    pub(super) fn symmetric(opcode: &str, left: usize, right: usize) -> Self {
        Self { opcode: opcode.into(), first: smallvec![left, right], is_symmetric: true, immediates: 0..0 }
    }

    /// Its first two register inputs, if its opcode is commutable.
    pub(super) fn plain(instruction: &Instruction) -> Option<Self> {
        let [left, right, ..] = register_inputs(instruction)[..] else { return None };
        instruction.is(Flag::Commutable).then(|| Self::symmetric(instruction.name, left, right))
    }

    /// One that may exchange operands 1 and 2 if it also changes these immediates. `own` and `other` stand for them as
    /// they are, and as they would then be.
    pub(super) fn with_immediates(opcode: &str, immediates: Range<usize>, own: i64, other: i64) -> Self {
        let first = if own <= other { smallvec![1, 2] } else { smallvec![2, 1] };
        Self { opcode: format_compact!("{opcode}[{}]", own.min(other)), first, is_symmetric: false, immediates }
    }
}

pub(super) fn register_inputs(instruction: &Instruction) -> SmallVec<[usize; 4]> {
    instruction.explicit().iter().positions(|operand| operand.register().is_some_and(|input| !input.is_def)).collect()
}

/// The first operand of each of an inline asm's memory operands.
pub(super) fn asm_addresses<'a>(asm: &'a Instruction) -> impl Iterator<Item = usize> + 'a {
    let is_flag =
        |operand: &Operand| operand.plain().is_some_and(|text| text.contains("[mem") || text.contains("/* mem"));
    asm.explicit().iter().positions(is_flag).filter(|&flag| flag > 0).map(|flag| flag + 1)
}

/// The power of two whose negation is an instruction's third operand.
pub(super) fn negated_power(instruction: &Instruction) -> Option<i64> {
    let power = instruction.explicit().get(2)?.immediate()?.checked_neg()?;
    (power > 0 && power.count_ones() == 1).then_some(power)
}
