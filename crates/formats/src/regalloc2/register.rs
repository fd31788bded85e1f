//! Physical registers, and sets of them.

/// Integer, float or vector: 0, 1 or 2.
pub type Class = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub class: Class,
    pub number: u8,
}

/// A bit for each register, by class.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegisterSet(pub [u64; 3]);

impl RegisterSet {
    pub fn insert(&mut self, register: Register) {
        self.0[usize::from(register.class)] |= 1 << register.number;
    }

    pub fn contains(self, register: Register) -> bool {
        self.0[usize::from(register.class)] >> register.number & 1 == 1
    }

    pub fn complement(self) -> Self {
        Self(self.0.map(|bits| !bits))
    }
}
