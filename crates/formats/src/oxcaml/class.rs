//! The kinds of operation that differ in what they destroy or allow.

/// Operations are told apart only as far as the validator treats them differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Move,
    Spill,
    Goto,
    Prologue,
    /// Destroys every register.
    Call,
    /// Follows the C convention.
    CCall,
    Switch,
    Divide,
    Counter,
    IntegerCompare,
    MultiplyHigh,
    Allocate,
    PushTrap,
    Memory {
        narrow: bool,
    },
    SingleAsDouble {
        is_store: bool,
    },
    PopCount,
    LaneCast,
    ZeroVectors,
    StringCompare {
        gives_mask: bool,
    },
    /// Destroys nothing.
    Plain,
}
