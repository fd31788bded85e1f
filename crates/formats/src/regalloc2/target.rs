//! What a log does not say of Cranelift's targets. As of Cranelift 0.135.

use super::register::{Register, RegisterSet};
use compact_str::{CompactString, format_compact};
use itertools::iproduct;

/// An instruction that clobbers fewer registers may be no call, and says little of the target.
pub(super) const MIN_CLOBBERS_OF_CALL: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X86,
    AArch64,
    RiscV,
    S390x,
}

const X86_NAMES: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
#[rustfmt::skip]
const RISCV_NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "fp", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

impl Target {
    pub(super) const NAMES: [&str; 4] = ["x86-64", "aarch64", "riscv64", "s390x"];

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::X86, Self::AArch64, Self::RiscV, Self::S390x].into_iter().find(|target| target.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// From the line of a call. Pulley, the interpreter, gives `None`.
    pub(super) fn of_call(operands: &str, clobbers: &str) -> Option<Self> {
        let has = |register: &str| clobbers.split([',', ' ', ']']).any(|name| name == register);
        match () {
            _ if clobbers.contains('v') => (!has("p2i") && !operands.contains("[p2i]")).then_some(Self::RiscV),
            // No call destroys the stack pointer, so this is another compiler's machine.
            _ if !has("p16f") => (!has("p4i") && !operands.contains("[p4i]") && !has("p16i")).then_some(Self::X86),
            _ => Some(if has("p17i") { Self::AArch64 } else { Self::S390x }),
        }
    }

    /// In slots of eight bytes, by class. RISC-V's vectors take at least this.
    pub(super) fn slot_widths(self) -> [u32; 3] {
        if self == Self::RiscV { [1, 1, 16] } else { [1, 2, 2] }
    }

    /// The stack and frame pointers, the link and platform registers, the emitter's scratch registers, and every
    /// number that is no register.
    pub(super) fn reserved(self) -> RegisterSet {
        let (counts, integers): ([u32; 3], &[u8]) = match self {
            Self::X86 => ([16, 16, 0], &[4, 5]),
            Self::AArch64 => ([32, 32, 0], &[16, 17, 18, 29, 30, 31]),
            Self::RiscV => ([32, 32, 32], &[0, 1, 2, 3, 4, 8, 30, 31]),
            Self::S390x => ([16, 32, 0], &[0, 1, 15]),
        };
        let mut reserved = RegisterSet(counts.map(|count| u64::MAX << count));
        for &number in integers {
            reserved.insert(Register { class: 0, number });
        }
        reserved
    }

    /// By the name that [`Register::name`] gives it.
    pub(super) fn register(self, name: &str) -> Option<Register> {
        iproduct!(0..3, 0..32)
            .map(|(class, number)| Register { class, number })
            .find(|register| register.name(Some(self)) == name)
    }
}

impl Register {
    pub(super) fn name(self, target: Option<Target>) -> CompactString {
        let prefix = match (target, self.class, usize::from(self.number)) {
            (Some(Target::X86), 0, number @ ..8) => return X86_NAMES[number].into(),
            (Some(Target::RiscV), 0, number @ ..32) => return RISCV_NAMES[number].into(),
            (Some(Target::X86 | Target::S390x), 0, ..16) => "r",
            (Some(Target::X86), 1, ..32) => "xmm",
            (Some(Target::AArch64), 0, ..32) => "x",
            (Some(Target::RiscV), 1, ..32) => "f",
            // A plain `v3` would read as a virtual register.
            (Some(Target::AArch64), 1, ..32) => "q",
            (Some(Target::S390x), 1, ..32) | (Some(Target::RiscV), 2, ..32) => "%v",
            _ => return format_compact!("p{}{}", self.number, ["i", "f", "v"][usize::from(self.class)]),
        };
        format_compact!("{prefix}{}", self.number)
    }
}
