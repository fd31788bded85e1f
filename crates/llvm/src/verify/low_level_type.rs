//! GlobalISel's types: `s32`, `p0`, `<4 x s32>`, `<vscale x 2 x s64>`.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    /// For a vector; the least number if it is scalable.
    pub lanes: Option<u32>,
    pub is_scalable: bool,
    pub element_bits: u32,
    /// For a pointer, or a vector of them.
    pub address_space: Option<u32>,
}

impl Type {
    pub fn parse(text: &str) -> Option<Self> {
        let inner = text.trim_matches(['<', '>']);
        let fixed = inner.strip_prefix("vscale x ");
        let (lanes, element) = match fixed.unwrap_or(inner).split_once(" x ") {
            Some((lanes, element)) => (Some(lanes.parse().ok()?), element),
            None => (None, inner),
        };
        let (element_bits, address_space) = match element.split_at_checked(1)? {
            ("s", bits) => (bits.parse().ok()?, None),
            // x86 has two spaces of 32-bit pointers.
            ("p", space) => (if matches!(space, "270" | "271") { 32 } else { 64 }, Some(space.parse().ok()?)),
            _ => return None,
        };
        Some(Self { lanes, is_scalable: fixed.is_some(), element_bits, address_space })
    }

    pub fn bits(self) -> u32 {
        self.element_bits.saturating_mul(self.lanes.unwrap_or(1))
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn element(self) -> Self {
        Self { lanes: None, is_scalable: false, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.lanes.is_some()
    }

    pub fn has_pointers(self) -> bool {
        self.address_space.is_some()
    }

    pub fn is_pointer(self) -> bool {
        self.has_pointers() && !self.is_vector()
    }

    pub fn is_scalar(self) -> bool {
        !self.has_pointers() && !self.is_vector()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.address_space.map_or(format!("s{}", self.element_bits), |space| format!("p{space}"));
        match self.lanes {
            Some(lanes) => write!(f, "<{}{lanes} x {element}>", if self.is_scalable { "vscale x " } else { "" }),
            None => f.write_str(&element),
        }
    }
}
