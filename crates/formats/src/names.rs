//! Gives each name in a dump one space.

use compact_str::CompactString;
use regscope_core::model::{Bytes, SpaceId, SpaceKind, Spaces};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Names {
    pub spaces: Spaces,
    /// A value may share its name with a location.
    known: [FxHashMap<CompactString, SpaceId>; 2],
}

impl Names {
    /// The first `size` bytes of the space of that name. The first mention decides how large it is.
    pub fn get(&mut self, name: &str, kind: SpaceKind, size: u32) -> Bytes {
        let known = &mut self.known[usize::from(kind == SpaceKind::Value)];
        let space = known.get(name).copied().unwrap_or_else(|| {
            let space = self.spaces.add(name, kind, size);
            known.insert(name.into(), space);
            space
        });
        Bytes::new(space, 0, size)
    }

    pub fn value(&mut self, name: &str, size: u32) -> Bytes {
        self.get(name, SpaceKind::Value, size)
    }
}
