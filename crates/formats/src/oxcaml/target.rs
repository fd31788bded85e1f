//! Registers, and what operations destroy. Describes OxCaml 5.4.0+ox (August 2026) and 5.2.0+ox (June 2025).

use super::class::Class;

/// An architecture, and then any of the build settings that a dump cannot show.
pub(super) const NAMES: &[&str] = &[
    "amd64",
    "amd64-frame-pointers",
    "amd64-stack-checks",
    "amd64-frame-pointers-stack-checks",
    "amd64-asan",
    "amd64-macos",
    "amd64-runtime4",
    "arm64",
    "arm64-cssc",
    "arm64-macos",
];

#[rustfmt::skip]
const AMD64_INTEGERS: [&str; 16] = [
    "%rax", "%rbx", "%rdi", "%rsi", "%rdx", "%rcx", "%r8", "%r9", "%r12", "%r13", "%r10", "%r11", "%rbp", "%r14", "%r15", "%rsp",
];
/// The domain state, the allocation pointer and the stack pointer.
const AMD64_RESERVED: [&str; 3] = ["%r14", "%r15", "%rsp"];
const ARM64_STACK_POINTER: u8 = 31;
const AMD64_KEPT_BY_C: [&str; 4] = ["%rbx", "%r12", "%r13", "%rbp"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Architecture {
    Amd64,
    Arm64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Bank {
    Integer,
    Float,
    Mask,
}

/// A machine register, whatever width it is printed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Register {
    pub bank: Bank,
    pub number: u8,
}

impl Architecture {
    /// The register that `name` spells, and its width in bytes as spelled.
    pub fn register(self, name: &str) -> Option<(Register, u32)> {
        let digits = name.trim_start_matches(|c: char| !c.is_ascii_digit());
        let number = digits.parse::<u8>().ok().filter(|_| digits == "0" || !digits.starts_with('0'));
        let (bank, number, width) = match (self, &name[..name.len() - digits.len()], number) {
            (Self::Amd64, "%xmm", Some(number @ ..32)) => (Bank::Float, number, 16),
            (Self::Amd64, "%ymm", Some(number @ ..32)) => (Bank::Float, number, 32),
            (Self::Amd64, "%zmm", Some(number @ ..32)) => (Bank::Float, number, 64),
            (Self::Amd64, "%k", Some(number @ 1..8)) => (Bank::Mask, number, 8),
            (Self::Amd64, ..) => (Bank::Integer, AMD64_INTEGERS.iter().position(|&known| known == name)? as u8, 8),
            (Self::Arm64, "x", Some(number @ ..31)) => (Bank::Integer, number, 8),
            (Self::Arm64, "sp", _) if name == "sp" => (Bank::Integer, ARM64_STACK_POINTER, 8),
            (Self::Arm64, "s", Some(number @ ..32)) => (Bank::Float, number, 4),
            (Self::Arm64, "d", Some(number @ ..32)) => (Bank::Float, number, 8),
            (Self::Arm64, "q", Some(number @ ..32)) => (Bank::Float, number, 16),
            (Self::Arm64, ..) => return None,
        };
        Some((Register { bank, number }, width))
    }

    /// The usual name of a register, and the most that it holds.
    pub fn describe(self, Register { bank, number }: Register) -> (String, u32) {
        match (self, bank) {
            (Self::Amd64, Bank::Integer) => (AMD64_INTEGERS[number as usize].into(), 8),
            (Self::Amd64, Bank::Float) => (format!("%xmm{number}"), 64),
            (Self::Arm64, Bank::Integer) if number == ARM64_STACK_POINTER => ("sp".into(), 8),
            (Self::Arm64, Bank::Integer) => (format!("x{number}"), 8),
            (Self::Arm64, Bank::Float) => (format!("q{number}"), 16),
            (_, Bank::Mask) => (format!("%k{number}"), 8),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Target<'a> {
    pub architecture: Architecture,
    pub name: &'a str,
    /// The printer of 2025, whose compilers have a C call destroy `%rbx` under runtime 5.
    pub is_old_dialect: bool,
}

impl Target<'_> {
    pub const EXCEPTION_BUCKET: Register = Register { bank: Bank::Integer, number: 0 };

    fn has(self, setting: &str) -> bool {
        self.name.contains(setting)
    }

    /// What the report says was taken for granted when the user chose no target.
    pub fn assumption(self) -> &'static str {
        match (self.architecture, self.is_old_dialect) {
            (Architecture::Amd64, false) => "Linux, without frame pointers, stack checks or the address sanitizer",
            (Architecture::Amd64, true) => "Linux and runtime 5, without frame pointers or the address sanitizer",
            (Architecture::Arm64, _) => "Linux, without the CSSC extension",
        }
    }

    /// Whether the runtime or the build sets the register aside.
    pub fn reserves(self, register: Register) -> bool {
        match (self.architecture, register.bank) {
            (Architecture::Amd64, Bank::Integer) => {
                let name = AMD64_INTEGERS[usize::from(register.number)];
                AMD64_RESERVED.contains(&name) || (name == "%rbp" && self.has("frame-pointers"))
            }
            // The emitter's two, the platform's, the trap, allocation and domain pointers, and the frame's three.
            (Architecture::Arm64, Bank::Integer) => matches!(register.number, 16..=18 | 26..),
            _ => false,
        }
    }

    pub fn destroys(self, class: Class, register: Register) -> bool {
        let name = self.architecture.describe(register).0;
        let among = |names: &[&str]| names.contains(&name.as_str());
        let sanitizer = |narrow: bool| self.has("asan") && (among(&["%rdi", "%r11"]) || (narrow && among(&["%r10"])));
        match (self.architecture, class) {
            (_, Class::Call) => true,
            (Architecture::Amd64, Class::CCall) => {
                !among(&AMD64_KEPT_BY_C)
                    || (among(&["%r13"]) && self.has("stack-checks"))
                    || (among(&["%rbx"]) && self.is_old_dialect && !self.has("runtime4"))
            }
            (Architecture::Amd64, Class::Switch | Class::Divide | Class::Counter) => among(&["%rax", "%rdx"]),
            (Architecture::Amd64, Class::IntegerCompare | Class::MultiplyHigh) => among(&["%rax"]),
            (Architecture::Amd64, Class::Allocate) => among(&["%r11"]) || (among(&["%r10"]) && !self.has("macos")),
            (Architecture::Amd64, Class::PushTrap) => among(&["%r11"]),
            (Architecture::Amd64, Class::Memory { narrow }) => sanitizer(narrow),
            (Architecture::Amd64, Class::SingleAsDouble { is_store }) => {
                sanitizer(true) || (is_store && among(&["%xmm15"]))
            }
            (Architecture::Amd64, Class::ZeroVectors) => register.bank == Bank::Float && register.number < 16,
            (Architecture::Amd64, Class::StringCompare { gives_mask }) => {
                among(if gives_mask { &["%xmm0"] } else { &["%rcx"] })
            }
            (Architecture::Arm64, Class::CCall) => register.bank == Bank::Float || register.number < 20,
            (Architecture::Arm64, Class::Allocate) => among(&["x8"]),
            (Architecture::Arm64, Class::SingleAsDouble { .. }) => among(&["q7"]),
            (Architecture::Arm64, Class::PopCount | Class::LaneCast) => among(&["q7"]) && !self.has("cssc"),
            _ => false,
        }
    }
}
