use super::{Bytes, SpaceId};
use compact_str::CompactString;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

/// One of the two programs that the equations relate. Its spaces are the values, or else the locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// Either program may have any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageKind {
    Virtual,
    Register,
    Slot,
    /// A stack that is addressed by byte offset, as `stack[8]`.
    Frame,
}

#[derive(Clone, Debug)]
pub struct Space {
    pub name: CompactString,
    pub side: Side,
    pub storage: StorageKind,
    /// In bytes. For a value, as far as the function uses it.
    pub size: u32,
    /// How the dump writes it, where people know it by another name.
    pub spelling: Option<CompactString>,
    /// The dump's names for parts of it: start, length and name.
    pub parts: Vec<(u32, u32, CompactString)>,
    /// Whether the reader made it up, so that no listing has it.
    pub is_scratch: bool,
}

/// A function's values and locations, and the dump's names for them.
#[derive(Clone, Debug, Default)]
pub struct Spaces(PrimaryMap<SpaceId, Space>);

impl Spaces {
    pub fn add(&mut self, name: impl Into<CompactString>, side: Side, storage: StorageKind, size: u32) -> SpaceId {
        self.0.push(Space {
            name: name.into(),
            side,
            storage,
            size,
            spelling: None,
            parts: Vec::new(),
            is_scratch: false,
        })
    }

    pub fn add_scratch(&mut self, name: impl Into<CompactString>, side: Side, size: u32) -> SpaceId {
        let space = self.add(name, side, StorageKind::Virtual, size);
        self[space].is_scratch = true;
        space
    }

    /// A virtual register of the program before allocation.
    pub fn add_value(&mut self, name: impl Into<CompactString>, size: u32) -> SpaceId {
        self.add(name, Side::Before, StorageKind::Virtual, size)
    }

    pub fn add_location(&mut self, name: impl Into<CompactString>, storage: StorageKind, size: u32) -> SpaceId {
        self.add(name, Side::After, storage, size)
    }

    pub fn add_nameless_values(&mut self, count: usize, size: u32) {
        const ROOM_FOR_REGISTERS: usize = 64;
        self.0.reserve(count + ROOM_FOR_REGISTERS);
        for _ in 0..count {
            self.add_value(CompactString::default(), size);
        }
    }

    /// For a format in which a value that is named after a location is that location, before allocation.
    pub fn precolour_by_name(&mut self) {
        let locations =
            self.0.values().filter(|space| space.side == Side::After && space.storage != StorageKind::Frame);
        let locations: FxHashMap<_, _> = locations.map(|space| (space.name.clone(), space.storage)).collect();
        for value in self.0.values_mut().filter(|space| space.side == Side::Before) {
            value.storage = locations.get(&value.name).copied().unwrap_or(value.storage);
        }
    }

    /// Records the dump's name for these bytes, unless they have one.
    pub fn name_part(&mut self, bytes: Bytes, name: &str) {
        let parts = &mut self[bytes.space].parts;
        if !parts.iter().any(|&(start, len, _)| (start, len) == (bytes.start, bytes.len)) {
            parts.push((bytes.start, bytes.len, name.into()));
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (SpaceId, &Space)> {
        self.0.iter()
    }

    pub fn whole(&self, space: SpaceId) -> Bytes {
        Bytes::new(space, 0, self[space].size)
    }

    pub fn is_value(&self, bytes: Bytes) -> bool {
        self[bytes.space].side == Side::Before
    }

    /// A register of the program after, which before allocation may be a virtual one.
    pub fn is_register(&self, bytes: Bytes) -> bool {
        !self.is_value(bytes) && matches!(self[bytes.space].storage, StorageKind::Register | StorageKind::Virtual)
    }

    /// Whether the program before allocation has a value in a place of the machine, as it has an argument.
    pub fn is_precoloured(&self, value: Bytes) -> bool {
        self[value.space].storage != StorageKind::Virtual
    }

    pub fn is_whole(&self, bytes: Bytes) -> bool {
        let space = &self[bytes.space];
        space.storage != StorageKind::Frame && bytes.start == 0 && bytes.len >= space.size
    }

    /// Whether the dump has a name for exactly these bytes.
    pub fn is_named(&self, bytes: Bytes) -> bool {
        self.is_whole(bytes)
            || self[bytes.space].parts.iter().any(|&(start, len, _)| (start, len) == (bytes.start, bytes.len))
    }

    /// The name of exactly these bytes.
    pub fn name(&self, bytes: Bytes) -> String {
        let space = &self[bytes.space];
        let part = space.parts.iter().find(|&&(start, len, _)| (start, len) == (bytes.start, bytes.len));
        match part {
            Some((_, _, name)) => name.to_string(),
            None if self.is_whole(bytes) => space.name.to_string(),
            None if space.storage == StorageKind::Frame && bytes.len == 8 => format!("{}[{}]", space.name, bytes.start),
            None => format!("{}[{}..{}]", space.name, bytes.start, bytes.end()),
        }
    }

    /// The name of the smallest named part that starts with these bytes: a float is "in `xmm0`", not in its low half.
    pub fn holder_name(&self, bytes: Bytes) -> String {
        let holders =
            self[bytes.space].parts.iter().filter(|&&(start, len, _)| start == bytes.start && len >= bytes.len);
        holders.min_by_key(|&&(_, len, _)| len).map_or_else(|| self.name(bytes), |(_, _, name)| name.to_string())
    }
}

impl Index<SpaceId> for Spaces {
    type Output = Space;

    fn index(&self, space: SpaceId) -> &Space {
        &self.0[space]
    }
}

impl IndexMut<SpaceId> for Spaces {
    fn index_mut(&mut self, space: SpaceId) -> &mut Space {
        &mut self.0[space]
    }
}
