//! A stack frame whose objects have their offsets. It is for display, and decides no verdict.

use super::{Bytes, SpaceId};
use compact_str::CompactString;

#[derive(Clone, Debug)]
pub struct FrameLayout {
    /// The stack of the code after, a [`StorageKind::Frame`](super::StorageKind::Frame) space.
    pub space: SpaceId,
    /// The byte of it that the stack pointer addresses at the entry.
    pub origin: u32,
    /// The register's name.
    pub stack_pointer: CompactString,
    pub objects: Vec<FrameObject>,
}

/// A spill slot, a local or an argument on the stack.
#[derive(Clone, Debug)]
pub struct FrameObject {
    pub name: CompactString,
    /// From the stack pointer at the entry.
    pub offset: i64,
    pub size: u32,
}

impl FrameLayout {
    /// From the stack pointer at the entry. `None` for bytes of another space.
    pub fn offset(&self, bytes: Bytes) -> Option<i64> {
        (bytes.space == self.space).then(|| i64::from(bytes.start) - i64::from(self.origin))
    }

    pub fn object_at(&self, offset: i64) -> Option<&FrameObject> {
        self.objects.iter().find(|object| (object.offset..object.offset + i64::from(object.size)).contains(&offset))
    }
}
