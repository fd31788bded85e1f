//! A coarse index of bytes: runs that overlap share a bucket. A space is one bucket, but a stack is many.

use crate::ir::{Bytes, Function, StorageKind};

const GRANULE: u32 = 8;
const MAX_FOR_FRAMES: usize = 1 << 16;

pub(super) type Bucket = usize;

#[derive(Debug)]
pub(super) struct Buckets {
    is_frame: Vec<bool>,
    /// How many the frames share, a power of two. Offsets wrap round, so a huge one costs nothing.
    for_frames: u32,
}

impl Buckets {
    pub fn new(function: &Function) -> Self {
        let is_frame: Vec<_> = function.spaces.iter().map(|(_, space)| space.storage == StorageKind::Frame).collect();
        let wanted = if is_frame.contains(&true) { is_frame.len().min(MAX_FOR_FRAMES) } else { 1 };
        Self { is_frame, for_frames: wanted.next_power_of_two() as u32 }
    }

    pub fn count(&self) -> usize {
        self.is_frame.len() + self.for_frames as usize
    }

    /// The first bucket of a run of a value or a location, and how many it has.
    #[inline]
    pub fn span(&self, run: Bytes) -> (Bucket, u32) {
        if !self.is_frame[run.space.index()] {
            return (run.space.index(), 1);
        }
        let (first, last) = (run.start / GRANULE, (run.start + run.len.max(1) - 1) / GRANULE);
        (self.is_frame.len() + (first & (self.for_frames - 1)) as usize, (last - first + 1).min(self.for_frames))
    }

    #[inline(always)]
    pub fn each(&self, run: Bytes, visit: impl FnMut(Bucket)) {
        self.each_of(self.span(run), visit);
    }

    #[inline(always)]
    pub fn each_of(&self, (mut bucket, mut count): (Bucket, u32), mut visit: impl FnMut(Bucket)) {
        loop {
            visit(bucket);
            count -= 1;
            if count == 0 {
                return;
            }
            bucket = if bucket + 1 == self.count() { self.is_frame.len() } else { bucket + 1 };
        }
    }
}
