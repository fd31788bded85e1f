//! Registers as bytes of the model, and the plainest effects on them.

use crate::table::{RegClass, Table};
use compact_str::CompactStringExt;
use itertools::Itertools;
use regscope_core::ir::{Bytes, Effect, Equation, Expression, Side, SpaceId, Spaces, StorageKind};
use smallvec::{SmallVec, smallvec};

/// The most that one constant holds.
const CONSTANT_BYTES: u32 = 16;

pub(crate) type Runs = SmallVec<[Bytes; 2]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub runs: Runs,
    /// The rest of each register that a run starts.
    pub rest: Runs,
    /// Whether bytes past its end belong to nothing else.
    pub can_grow: bool,
}

impl Place {
    pub fn of(run: Bytes) -> Self {
        Self { runs: smallvec![run], ..Self::default() }
    }

    /// A sub-register of a virtual register.
    pub fn of_part(space: SpaceId, class: &RegClass, part: &str) -> Option<Self> {
        let mut place = Self::default();
        for (start, len) in class.part(part)? {
            place.runs.push(Bytes::new(space, start, len));
            if start % class.member_size == 0 && len < class.member_size {
                place.rest.push(Bytes::new(space, start + len, class.member_size - len));
            }
        }
        Some(place)
    }

    pub fn size(&self) -> u32 {
        self.runs.iter().map(|run| run.len).sum()
    }

    /// Its bytes from `start` up to `end`, as far as it has them.
    pub fn range(&self, start: u32, end: u32) -> Runs {
        let mut offset = 0;
        let clip = |run: &Bytes| {
            let (from, to) = (start.max(offset) - offset, end.min(offset + run.len).saturating_sub(offset));
            offset += run.len;
            (from < to).then(|| run.slice(from, to - from))
        };
        self.runs.iter().filter_map(clip).collect()
    }
}

/// A space for the first `extent` bytes of a root, named after the widest part of it that is in use.
pub(crate) fn add_root(spaces: &mut Spaces, table: &Table, root: u16, extent: u32, side: Side) -> SpaceId {
    let root = table.register_at(root);
    let parts = root.inside.iter().map(|&part| table.register_at(part)).filter(|part| part.runs[0].end() <= extent);
    let widest = parts.clone().rev().max_by_key(|part| part.runs[0].size).unwrap_or(root);
    let space = spaces.add(["$", widest.name].concat_compact(), side, StorageKind::Register, extent);
    for part in parts {
        spaces.name_part(Bytes::new(space, part.runs[0].start, part.runs[0].size), &["$", part.name].concat_compact());
    }
    space
}

/// The bytes of `whole` that are in none of `runs`, which do not overlap.
pub(crate) fn complement(whole: Bytes, runs: &[Bytes]) -> Runs {
    let (mut others, mut start) = (Runs::new(), 0);
    for run in runs.iter().copied().sorted().chain([whole.slice(whole.len, 0)]) {
        if start < run.start {
            others.push(whole.slice(start, run.start - start));
        }
        start = run.end();
    }
    others
}

/// Any content will do for the program before, and the program after has junk.
pub(crate) fn lose(effects: &mut Vec<Effect>, side: Side, runs: &[Bytes]) {
    match side {
        _ if runs.is_empty() => {}
        Side::Before => effects.push(Effect::Undefine(runs.into())),
        Side::After => effects.push(Effect::Clobber(runs.into())),
    }
}

/// Gives both sides of a register the value that it had at the entry, for which one term stands.
pub(crate) fn restore(effects: &mut Vec<Effect>, register: Equation) {
    for side in [register.value, register.location] {
        let term = Expression::Apply { name: "at-entry".into(), inputs: SmallVec::new() };
        effects.push(Effect::Compute(side, Box::new(term)));
    }
}

/// Sets bytes to a number, sign-extended as far as they go.
pub(crate) fn fill(effects: &mut Vec<Effect>, runs: &[Bytes], mut value: i128) {
    let mut set = |run: Bytes, number: u128| effects.push(Effect::Compute(run, Box::new(Expression::Constant(number))));
    for run in runs {
        if value == 0 {
            set(*run, 0);
            continue;
        }
        for offset in (0..run.len).step_by(CONSTANT_BYTES as usize) {
            let len = CONSTANT_BYTES.min(run.len - offset);
            set(run.slice(offset, len), value as u128 & (u128::MAX >> (128 - 8 * len)));
            value = value.checked_shr(8 * len).unwrap_or(value >> 127);
        }
    }
}

/// What a copy of part of a register does to the bytes above it, after the pass. It zeroes them if it becomes a move,
/// and leaves the source's if both get one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UpperBytes {
    Junk,
    Zero,
    Kept,
}
