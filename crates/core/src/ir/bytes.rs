use crate::id;
use serde::{Deserialize, Serialize};

id!(
    /// A value, a register or a stack area. The solver numbers its terms on from the function's last space.
    SpaceId
);

/// A run of bytes. One idea covers sub-registers, pairs and wide slots: places overlap when their bytes do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bytes {
    pub space: SpaceId,
    pub start: u32,
    pub len: u32,
}

impl Bytes {
    /// No run ends past this, so that sums of offsets cannot overflow.
    pub const LIMIT: u32 = 1 << 30;

    pub fn new(space: SpaceId, start: u32, len: u32) -> Self {
        Self { space, start, len }
    }

    /// All of a space, whatever its size.
    pub fn all(space: SpaceId) -> Self {
        Self::new(space, 0, Self::LIMIT)
    }

    pub fn end(self) -> u32 {
        self.start + self.len
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.space == other.space && self.start < other.end() && other.start < self.end()
    }

    pub fn contains(self, other: Self) -> bool {
        self.space == other.space && self.start <= other.start && other.end() <= self.end()
    }

    pub fn slice(self, offset: u32, len: u32) -> Self {
        Self::new(self.space, self.start + offset, len)
    }

    /// The bytes of `other` that lie where `part` lies in `self`.
    pub fn project(self, part: Self, other: Self) -> Self {
        other.slice(part.start - self.start, part.len)
    }
}

/// `value = location`: these bytes of the program before allocation are those of the program after.
/// Both sides have one length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Equation {
    pub value: Bytes,
    pub location: Bytes,
}

impl Equation {
    /// Cuts the longer side down to the shorter.
    pub fn new(value: Bytes, location: Bytes) -> Self {
        let len = value.len.min(location.len);
        Self { value: value.slice(0, len), location: location.slice(0, len) }
    }

    /// Lays two lists of runs side by side, with one equation for each stretch that is unbroken in both.
    pub fn zip<'a>(values: &'a [Bytes], locations: &'a [Bytes]) -> impl Iterator<Item = Self> + 'a {
        let (mut values, mut locations) = (values.iter().copied(), locations.iter().copied());
        let (mut value, mut location) = (values.next(), locations.next());
        std::iter::from_fn(move || {
            let equation = Self::new(value?, location?);
            let rest =
                |run: Bytes| (run.len > equation.size()).then(|| run.slice(equation.size(), run.len - equation.size()));
            value = rest(value?).or_else(|| values.next());
            location = rest(location?).or_else(|| locations.next());
            Some(equation)
        })
    }

    /// Whether `other` is this equation, or a slice of it.
    pub fn contains(self, other: Self) -> bool {
        self.value.contains(other.value) && self.value.project(other.value, self.location) == other.location
    }

    pub fn size(self) -> u32 {
        self.value.len
    }

    pub fn slice(self, offset: u32, len: u32) -> Self {
        Self { value: self.value.slice(offset, len), location: self.location.slice(offset, len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(space: u32, start: u32, len: u32) -> Bytes {
        Bytes::new(SpaceId(space), start, len)
    }

    #[test]
    fn neighbours_do_not_overlap() {
        assert!(run(0, 0, 8).overlaps(run(0, 7, 1)));
        assert!(!run(0, 0, 8).overlaps(run(0, 8, 8)));
        assert!(!run(0, 8, 8).overlaps(run(0, 0, 8)));
        assert!(!run(0, 0, 8).overlaps(run(1, 0, 8)));
    }

    #[test]
    fn zip_cuts_at_the_boundaries_of_both_sides() {
        let pieces: Vec<_> = Equation::zip(&[run(0, 0, 4), run(1, 0, 12)], &[run(2, 0, 8), run(3, 8, 8)])
            .map(|equation| (equation.value, equation.location))
            .collect();
        assert_eq!(pieces, [(run(0, 0, 4), run(2, 0, 4)), (run(1, 0, 4), run(2, 4, 4)), (run(1, 4, 8), run(3, 8, 8))]);
    }

    #[test]
    fn zip_ends_with_the_shorter_side() {
        let sizes: Vec<_> =
            Equation::zip(&[run(0, 0, 12)], &[run(1, 0, 8), run(2, 0, 8)]).map(Equation::size).collect();
        assert_eq!(sizes, [8, 4]);
    }
}
