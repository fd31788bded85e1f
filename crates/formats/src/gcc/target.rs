//! What a dump does not say of its target, from the `config` folders of GCC 11 to 15.

use std::ops::RangeInclusive;

/// Registers that are alike, by GCC's numbers.
pub struct Bank {
    pub numbers: RangeInclusive<u32>,
    /// A name for each, or one that is followed by a count from `first`.
    names: &'static [&'static str],
    first: u32,
    pub size: u32,
    /// How much of a number each holds, where only a vector fills it.
    pub scalar_size: u32,
    /// Whether the halves of a complex number, or the vectors of a tuple, have a register each.
    pub splits_parts: bool,
}

const fn integers(numbers: RangeInclusive<u32>, names: &'static [&'static str], first: u32, size: u32) -> Bank {
    Bank { numbers, names, first, size, scalar_size: size, splits_parts: false }
}

const fn floats(numbers: RangeInclusive<u32>, names: &'static [&'static str], first: u32, size: u32) -> Bank {
    Bank { numbers, names, first, size, scalar_size: size, splits_parts: true }
}

pub struct Target {
    pub name: &'static str,
    pub word: u32,
    pub is_big_endian: bool,
    /// Any other register goes by the dump's name, and has the size of [`Self::OTHER_SIZE`].
    banks: &'static [Bank],
    pub stack_pointer: u32,
    pub hard_frame_pointer: u32,
    /// These two are eliminated.
    pub frame_pointer: u32,
    pub argument_pointer: u32,
    /// They have one value throughout a function.
    pub constant: &'static [u32],
    /// A call keeps only the low eight bytes of these.
    pub half_saved: RangeInclusive<u32>,
    /// The unwinder writes them.
    pub exception_data: RangeInclusive<u32>,
}

const X86_LOW: &[&str] = &["ax", "dx", "cx", "bx", "si", "di", "bp", "sp"];
#[expect(clippy::reversed_empty_ranges)]
const NONE: RangeInclusive<u32> = 1..=0;

const X86_64: Target = Target {
    name: "x86-64",
    word: 8,
    is_big_endian: false,
    banks: &[
        integers(0..=7, X86_LOW, 0, 8),
        floats(8..=15, &["st"], 0, 16),
        floats(20..=27, &["xmm"], 0, 64),
        floats(28..=35, &["mm"], 0, 8),
        integers(36..=43, &["r"], 8, 8),
        floats(44..=67, &["xmm"], 8, 64),
        integers(68..=75, &["k"], 0, 8),
        integers(76..=91, &["r"], 16, 8),
    ],
    stack_pointer: 7,
    hard_frame_pointer: 6,
    frame_pointer: 19,
    argument_pointer: 16,
    constant: &[],
    half_saved: NONE,
    exception_data: 0..=1,
};

const I686: Target = Target {
    name: "i686",
    word: 4,
    banks: &[
        integers(0..=7, X86_LOW, 0, 4),
        floats(8..=15, &["st"], 0, 16),
        floats(20..=27, &["xmm"], 0, 64),
        floats(28..=35, &["mm"], 0, 8),
        integers(68..=75, &["k"], 0, 8),
    ],
    ..X86_64
};

const AARCH64: Target = Target {
    name: "aarch64",
    word: 8,
    is_big_endian: false,
    banks: &[integers(0..=30, &["x"], 0, 8), integers(31..=31, &["sp"], 0, 8), floats(32..=63, &["v"], 0, 16)],
    stack_pointer: 31,
    hard_frame_pointer: 29,
    frame_pointer: 64,
    argument_pointer: 65,
    constant: &[],
    half_saved: 40..=47,
    exception_data: 0..=3,
};

#[rustfmt::skip]
const RISCV_INTEGERS: &[&str] = &[
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];
#[rustfmt::skip]
const RISCV_FLOATS: &[&str] = &[
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

const RISCV64: Target = Target {
    name: "riscv64",
    word: 8,
    is_big_endian: false,
    banks: &[integers(0..=31, RISCV_INTEGERS, 0, 8), floats(32..=63, RISCV_FLOATS, 0, 8)],
    stack_pointer: 2,
    hard_frame_pointer: 8,
    frame_pointer: 65,
    argument_pointer: 64,
    constant: &[3, 4],
    half_saved: NONE,
    exception_data: 10..=13,
};

const ARM: Target = Target {
    name: "arm",
    word: 4,
    is_big_endian: false,
    banks: &[
        integers(0..=10, &["r"], 0, 4),
        integers(11..=15, &["fp", "ip", "sp", "lr", "pc"], 0, 4),
        integers(16..=79, &["s"], 0, 4),
    ],
    stack_pointer: 13,
    hard_frame_pointer: 11,
    frame_pointer: 102,
    argument_pointer: 103,
    constant: &[],
    half_saved: NONE,
    exception_data: 0..=1,
};

const POWERPC64LE: Target = Target {
    name: "powerpc64le",
    word: 8,
    is_big_endian: false,
    banks: &[
        integers(0..=31, &["r"], 0, 8),
        Bank { scalar_size: 8, ..floats(32..=63, &["f"], 0, 16) },
        floats(64..=95, &["v"], 0, 16),
        integers(100..=107, &["cr"], 0, 4),
    ],
    stack_pointer: 1,
    hard_frame_pointer: 31,
    frame_pointer: 110,
    argument_pointer: 99,
    constant: &[2, 13],
    half_saved: 46..=63,
    exception_data: 3..=6,
};

const POWERPC64: Target = Target { name: "powerpc64", is_big_endian: true, ..POWERPC64LE };

#[rustfmt::skip]
const S390_FLOATS: &[&str] =
    &["f0", "f2", "f4", "f6", "f1", "f3", "f5", "f7", "f8", "f10", "f12", "f14", "f9", "f11", "f13", "f15"];
#[rustfmt::skip]
const S390_VECTORS: &[&str] =
    &["v16", "v18", "v20", "v22", "v17", "v19", "v21", "v23", "v24", "v26", "v28", "v30", "v25", "v27", "v29", "v31"];

const S390X: Target = Target {
    name: "s390x",
    word: 8,
    is_big_endian: true,
    banks: &[
        integers(0..=15, &["r"], 0, 8),
        Bank { scalar_size: 8, ..floats(16..=31, S390_FLOATS, 0, 16) },
        integers(36..=37, &["a"], 0, 4),
        floats(38..=53, S390_VECTORS, 0, 16),
    ],
    stack_pointer: 15,
    hard_frame_pointer: 11,
    frame_pointer: 34,
    argument_pointer: 32,
    constant: &[],
    half_saved: 24..=31,
    exception_data: 6..=9,
};

static TARGETS: [Target; 8] = [X86_64, I686, AARCH64, RISCV64, ARM, POWERPC64LE, POWERPC64, S390X];
pub const NAMES: &[&str] = &["x86-64", "i686", "aarch64", "riscv64", "arm", "powerpc64le", "powerpc64", "s390x"];

impl Target {
    pub const OTHER_SIZE: u32 = 8;

    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }

    /// By the names of the registers in the head of the listing before allocation.
    pub fn detect(summary: &str, is_big_endian: bool) -> Option<&'static Self> {
        let at_entry = summary.lines().find(|line| line.contains("entry block defs")).unwrap_or_default();
        let has = |register: &str| at_entry.contains(register);
        Self::named(match () {
            () if has(" 16 [argp]") && has(" 36 [r8]") => "x86-64",
            () if has(" 16 [argp]") => "i686",
            () if has(" 64 [sfp]") && has(" 0 [x0]") => "aarch64",
            () if has(" 64 [arg]") && has(" 10 [a0]") => "riscv64",
            () if has(" 103 [afp]") => "arm",
            () if has(" 110 [sfp]") && is_big_endian => "powerpc64",
            () if has(" 110 [sfp]") => "powerpc64le",
            () if has(" 32 [%ap]") => "s390x",
            () => return None,
        })
    }

    pub fn bank(&self, number: u32) -> Option<&'static Bank> {
        self.banks.iter().find(|bank| bank.numbers.contains(&number))
    }

    /// Thumb has another frame pointer than ARM.
    pub fn is_hard_frame_pointer(&self, number: u32) -> bool {
        number == self.hard_frame_pointer || (self.name == "arm" && number == 7)
    }
}

impl Bank {
    pub fn name(&self, number: u32) -> String {
        let index = number - self.numbers.start();
        match self.names {
            [prefix] if self.numbers.end() > self.numbers.start() => format!("{prefix}{}", self.first + index),
            names => names[index as usize].into(),
        }
    }
}
