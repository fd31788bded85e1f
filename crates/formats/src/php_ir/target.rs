//! The registers and calling conventions of the IR's targets. Registers go by the IR's own numbers.

use super::listing::{Listing, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X64,
    Windows,
    AArch64,
}

pub const NAMES: &[&str] = &["x86-64", "x86-64-windows", "aarch64"];
pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RBP: u8 = 5;

/// From the widest name to the narrowest.
const LEGACY: [[&str; 4]; 8] = [
    ["rax", "eax", "ax", "al"],
    ["rcx", "ecx", "cx", "cl"],
    ["rdx", "edx", "dx", "dl"],
    ["rbx", "ebx", "bx", "bl"],
    ["rsp", "esp", "sp", "r4b"],
    ["rbp", "ebp", "bp", "r5b"],
    ["rsi", "esi", "si", "r6b"],
    ["rdi", "edi", "di", "r7b"],
];

pub struct Convention {
    /// For integers, and for floats.
    pub parameters: [Vec<u8>; 2],
    /// Whether a parameter of either kind uses up a register of both.
    pub is_positional: bool,
    pub destroyed: Vec<u8>,
}

impl Target {
    pub fn choose(name: Option<&str>, listing: &Listing) -> Self {
        let mut registers = listing.nodes.iter().flat_map(Node::mentions).filter_map(|mention| mention.register);
        match name {
            Some("x86-64") => Self::X64,
            Some("x86-64-windows") => Self::Windows,
            Some("aarch64") => Self::AArch64,
            _ if registers.any(|register| Self::AArch64.number(register).is_some()) => Self::AArch64,
            _ => Self::X64,
        }
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub fn is_x86(self) -> bool {
        self != Self::AArch64
    }

    fn first_float(self) -> u8 {
        if self.is_x86() { 16 } else { 32 }
    }

    pub fn has_register(self, number: u8) -> bool {
        number < 2 * self.first_float()
    }

    pub fn is_float(self, number: u8) -> bool {
        number >= self.first_float()
    }

    pub fn is_never_allocated(self, number: u8) -> bool {
        if self.is_x86() { number == 4 } else { matches!(number, 17 | 29..=31) }
    }

    pub fn number(self, register: &str) -> Option<u8> {
        let name = register.strip_prefix('%')?;
        let index = |digits: &str| digits.parse().ok().filter(|&index| index < self.first_float());
        if !self.is_x86() {
            return match name.split_at_checked(1)? {
                ("x" | "w", digits) => index(digits),
                ("d" | "s", digits) => index(digits).map(|index| index + 32),
                _ => None,
            };
        }
        match (LEGACY.iter().position(|names| names.contains(&name)), name.strip_prefix("xmm")) {
            (Some(number), _) => Some(number as u8),
            (None, Some(digits)) => index(digits).map(|index| index + 16),
            (None, None) => index(name.strip_prefix('r')?.trim_end_matches(['d', 'w', 'b'])),
        }
    }

    /// As the dump spells the register when it holds `size` bytes.
    pub fn spell(self, number: u8, size: u32) -> String {
        let width = 3 - size.clamp(1, 8).ilog2() as usize;
        match (self.is_x86(), number) {
            (true, 0..8) => format!("%{}", LEGACY[usize::from(number)][width]),
            (true, 8..16) => format!("%r{number}{}", ["", "d", "w", "b"][width]),
            (true, _) => format!("%xmm{}", number - 16),
            (false, 0..32) => format!("%{}{number}", if size == 8 { 'x' } else { 'w' }),
            (false, _) => format!("%{}{}", if size == 8 { 'd' } else { 's' }, number - 32),
        }
    }

    /// The convention that the words of a prototype name. The error is one that is not known here.
    pub fn convention<'a>(self, words: impl IntoIterator<Item = &'a str>) -> Result<Convention, &'a str> {
        let convention = |integers: &[u8], floats, destroyed: Vec<u8>| Convention {
            parameters: [integers.to_vec(), (self.first_float()..).take(floats).collect()],
            is_positional: floats == 4,
            destroyed,
        };
        let named = |word: &&str| word.starts_with("__") && !matches!(*word, "__fastcall" | "__builtin");
        match (self, words.into_iter().find(named)) {
            (Self::X64, None) | (Self::X64 | Self::Windows, Some("__sysv")) => {
                Ok(convention(&[7, 6, 2, 1, 8, 9], 8, (0..3).chain(6..12).chain(16..32).collect()))
            }
            (Self::Windows, None) | (Self::X64 | Self::Windows, Some("__win64")) => {
                Ok(convention(&[1, 2, 8, 9], 4, (0..3).chain(8..12).chain(16..22).collect()))
            }
            (Self::X64, Some("__preserve_none")) => {
                let parameters = [12, 13, 14, 15, 7, 6, 2, 1, 8, 9, 11, 0];
                Ok(convention(&parameters, 8, (0..4).chain(6..32).collect()))
            }
            (Self::AArch64, None) => {
                Ok(convention(&[0, 1, 2, 3, 4, 5, 6, 7], 8, (0..19).chain(32..40).chain(48..64).collect()))
            }
            (_, Some(unknown)) => Err(unknown),
        }
    }
}
