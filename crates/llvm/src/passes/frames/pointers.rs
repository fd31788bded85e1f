//! Stack addresses, and what is known of them at each instruction.

use super::Position;
use crate::target::Address;
use smallvec::SmallVec;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::passes) enum Base {
    /// The stack pointer at the entry.
    Entry,
    /// The same, less what realigning the stack took off.
    Aligned,
    /// The stack pointer as the last `alloca` left it.
    Dynamic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::passes) struct Pointer {
    pub base: Base,
    pub offset: i64,
}

impl Pointer {
    pub(super) const DYNAMIC: Self = Self { base: Base::Dynamic, offset: 0 };

    pub fn plus(self, offset: i64) -> Self {
        // No stack is that large, and the offset may be the user's.
        Self { offset: self.offset.saturating_add(offset).clamp(-(1 << 48), 1 << 48), ..self }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = match self.base {
            Base::Entry => "sp",
            Base::Aligned => "aligned",
            Base::Dynamic => "alloca",
        };
        write!(f, "{base}{:+}", self.offset)
    }
}

/// What is known of the stack pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::passes) enum Top {
    At(Pointer),
    /// Two paths bring different offsets.
    Conflict(Pointer, Pointer),
    Unknown,
    #[default]
    Unreached,
}

impl Top {
    pub fn pointer(self) -> Option<Pointer> {
        if let Self::At(pointer) = self { Some(pointer) } else { None }
    }

    pub(super) fn plus(self, offset: i64) -> Self {
        self.pointer().map_or(self, |pointer| Self::At(pointer.plus(offset)))
    }
}

/// What one instruction does with stack addresses.
#[derive(Clone, Debug, Default)]
pub(in crate::passes) struct Tracked {
    pub stack: Top,
    pub stack_after: Top,
    pub addresses: SmallVec<[(Address, Pointer); 1]>,
    pub result: Option<Pointer>,
}

impl Tracked {
    /// The lower of the stack pointer's two values: where a push stores, or a pop loads.
    pub fn top(&self) -> Option<Pointer> {
        [self.stack.pointer()?, self.stack_after.pointer()?].into_iter().min_by_key(|pointer| pointer.offset)
    }
}

pub(super) struct Tracks {
    pub blocks: Vec<Vec<Tracked>>,
    /// The stack and frame pointers once the prologue has run.
    pub body: Vec<(u16, Pointer)>,
    /// The offset that the prologue rounded down, and to what multiple.
    pub realignment: Option<(i64, i64)>,
}

impl Tracks {
    pub fn at(&self, (block, index): Position) -> &Tracked {
        &self.blocks[block][index]
    }

    pub fn all(&self) -> impl Iterator<Item = (Position, &Tracked)> {
        let blocks = self.blocks.iter().enumerate();
        blocks.flat_map(|(block, all)| all.iter().enumerate().map(move |(index, tracked)| ((block, index), tracked)))
    }
}
