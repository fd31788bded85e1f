//! A line of `print<live-intervals>`: `%3 [16r,80B:0)[96r,96d:1) 0@16r 1@96r L0003 [16r,32r:0) 0@16r weight:0`.

use std::fmt;

/// An index, and one of four moments at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot(pub u32, pub Moment);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Moment {
    Block,
    Early,
    Register,
    Dead,
}

const MOMENTS: [(char, Moment); 4] =
    [('B', Moment::Block), ('e', Moment::Early), ('r', Moment::Register), ('d', Moment::Dead)];

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub start: Slot,
    pub end: Slot,
    pub value: usize,
}

#[derive(Default)]
pub(super) struct Range {
    /// For a subrange.
    pub lanes: Option<u64>,
    pub segments: Vec<Segment>,
    /// Where each is defined, and whether by a PHI. `None` if it is unused.
    pub values: Vec<Option<(Slot, bool)>>,
}

impl Slot {
    fn parse(text: &str) -> Option<Self> {
        MOMENTS.iter().find_map(|&(letter, moment)| Some(Self(text.strip_suffix(letter)?.parse().ok()?, moment)))
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, MOMENTS[self.1 as usize].0)
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{},{}:{})", self.start, self.end, self.value)
    }
}

impl Range {
    /// The main range, and then its subranges.
    pub fn parse_all(text: &str) -> Option<Vec<Self>> {
        let (mut ranges, mut range) = (Vec::new(), Self::default());
        for word in text.split_whitespace().filter(|word| *word != "EMPTY" && !word.starts_with("weight:")) {
            if let Some(lanes) = word.strip_prefix('L') {
                let lanes = Some(u64::from_str_radix(lanes, 16).ok()?);
                ranges.push(std::mem::replace(&mut range, Self { lanes, ..Self::default() }));
            } else if let Some((_, definition)) = word.split_once('@') {
                let slot = definition.trim_end_matches("-phi");
                range.values.push(if slot == "x" { None } else { Some((Slot::parse(slot)?, slot != definition)) });
            } else {
                for segment in word.strip_prefix('[')?.split('[') {
                    let (start, rest) = segment.strip_suffix(')')?.split_once(',')?;
                    let (end, value) = rest.split_once(':')?;
                    range.segments.push(Segment {
                        start: Slot::parse(start)?,
                        end: Slot::parse(end)?,
                        value: value.parse().ok()?,
                    });
                }
            }
        }
        ranges.push(range);
        Some(ranges)
    }

    pub fn at(&self, slot: Slot) -> Option<&Segment> {
        self.segments.get(self.segments.partition_point(|held| held.end <= slot)).filter(|held| held.start <= slot)
    }

    /// The segment that is live up to a slot.
    pub fn before(&self, slot: Slot) -> Option<&Segment> {
        self.segments.get(self.segments.partition_point(|held| held.end < slot)).filter(|held| held.start < slot)
    }

    pub fn covers(&self, segment: &Segment) -> bool {
        let mut reached = segment.start;
        while let Some(held) = self.at(reached).filter(|_| reached < segment.end) {
            reached = held.end;
        }
        reached >= segment.end
    }
}
