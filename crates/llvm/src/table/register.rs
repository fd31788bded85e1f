//! Physical registers as runs of bytes, and their classes.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use smallvec::SmallVec;
use std::sync::OnceLock;

/// Bytes of a root: a register that no other contains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub root: u16,
    pub start: u32,
    pub size: u32,
}

impl Run {
    pub fn end(self) -> u32 {
        self.start + self.size
    }

    fn overlaps(self, other: Self) -> bool {
        self.root == other.root && self.start < other.end() && other.start < self.end()
    }

    fn contains(self, other: Self) -> bool {
        self.root == other.root && self.start <= other.start && other.end() <= self.end()
    }
}

/// What a register is for, in every function of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Allocatable,
    /// It holds a value throughout if it is the frame or base pointer, or is fixed by the user, or is never saved.
    CalleeSaved,
    Flags,
    Reserved,
    /// Any other, such as a mode.
    Special,
}

#[derive(Debug)]
pub(crate) struct PhysReg {
    pub id: u16,
    /// Without the `$`.
    pub name: &'static str,
    /// Several for a tuple.
    pub runs: SmallVec<[Run; 1]>,
    /// For a root, the registers inside it, itself included.
    pub inside: Vec<u16>,
    pub role: Role,
    pub(super) sub_registers: OnceLock<Vec<u16>>,
}

impl PartialEq for PhysReg {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for PhysReg {}

impl PhysReg {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.runs.iter().any(|run| other.runs.iter().any(|&theirs| run.overlaps(theirs)))
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.runs.iter().all(|&theirs| self.runs.iter().any(|run| run.contains(theirs)))
    }

    pub fn roots(&self) -> impl Iterator<Item = u16> {
        self.runs.iter().map(|run| run.root)
    }
}

/// A virtual register of a class is `count` members, end to end.
#[derive(Debug, Default)]
pub(crate) struct RegClass {
    pub count: u32,
    pub member_size: u32,
    /// Where its values do not fill a member.
    pub(super) narrow_size: Option<u32>,
    pub(super) members: FixedBitSet,
    /// Each version's sub-register indexes, as text.
    pub(super) parts: Vec<&'static str>,
}

impl RegClass {
    /// As LLVM has it.
    pub fn size(&self) -> u32 {
        self.count * self.member_size
    }

    /// The bytes that a spill must keep.
    pub fn value_size(&self) -> u32 {
        self.narrow_size.unwrap_or(self.size())
    }

    /// The offset and length of each run of a sub-register index.
    pub fn part(&self, index: &str) -> Option<impl Iterator<Item = (u32, u32)> + use<>> {
        let mut parts = self.parts.iter().flat_map(|parts| parts.split(' '));
        let runs = parts.find_map(|part| part.strip_prefix(index)?.strip_prefix(','))?;
        Some(runs.split(',').filter_map(|run| run.split(':').filter_map(|number| number.parse().ok()).collect_tuple()))
    }

    pub fn contains(&self, register: &PhysReg) -> bool {
        self.members.contains(register.id.into())
    }

    /// Whether a virtual register of this class may stand where the other is asked for.
    pub fn is_subclass_of(&self, other: &Self) -> bool {
        self.size() >= other.size() && self.members.is_subset(&other.members)
    }
}
