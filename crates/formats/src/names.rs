//! Gives each name in a dump one space.

use compact_str::CompactString;
use regscope_core::ir::{Bytes, Side, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Names {
    pub spaces: Spaces,
    /// A value may share its name with a location.
    known: [FxHashMap<CompactString, SpaceId>; 2],
}

impl Names {
    pub fn into_spaces(mut self) -> Spaces {
        self.spaces.precolour_by_name();
        self.spaces
    }

    /// The first `size` bytes of the space of that name. The first mention decides how large it is.
    pub fn get(&mut self, name: &str, kind: StorageKind, size: u32) -> Bytes {
        let known = &mut self.known[usize::from(kind == StorageKind::Virtual)];
        let space = known.get(name).copied().unwrap_or_else(|| {
            let side = if kind == StorageKind::Virtual { Side::Before } else { Side::After };
            let space = self.spaces.add(name, side, kind, size);
            known.insert(name.into(), space);
            space
        });
        Bytes::new(space, 0, size)
    }

    pub fn value(&mut self, name: &str, size: u32) -> Bytes {
        self.get(name, StorageKind::Virtual, size)
    }
}
