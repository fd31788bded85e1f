use super::{Bytes, SpaceId};
use compact_str::CompactString;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpaceKind {
    /// Anything that the program before allocation names, physical registers included.
    Value,
    Register,
    Slot,
    /// A stack that is addressed by byte offset, as `stack[8]`.
    Frame,
}

#[derive(Clone, Debug)]
pub struct Space {
    pub name: CompactString,
    pub kind: SpaceKind,
    /// In bytes. For a value, as far as the function uses it.
    pub size: u32,
    /// How the dump writes it, where people know it by another name.
    pub spelling: Option<CompactString>,
    /// The dump's names for parts of it: start, length and name.
    pub parts: Vec<(u32, u32, CompactString)>,
}

/// A function's values and locations, and the dump's names for them.
#[derive(Clone, Debug, Default)]
pub struct Spaces(Vec<Space>);

impl Spaces {
    pub fn add(&mut self, name: impl Into<CompactString>, kind: SpaceKind, size: u32) -> SpaceId {
        self.0.push(Space { name: name.into(), kind, size, spelling: None, parts: Vec::new() });
        SpaceId::new(self.0.len() - 1)
    }

    pub fn add_nameless_values(&mut self, count: usize, size: u32) {
        const ROOM_FOR_REGISTERS: usize = 64;
        self.0.reserve(count + ROOM_FOR_REGISTERS);
        let value = || Space {
            name: CompactString::default(),
            kind: SpaceKind::Value,
            size,
            spelling: None,
            parts: Vec::new(),
        };
        self.0.resize_with(self.0.len() + count, value);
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
        self.0.iter().enumerate().map(|(index, space)| (SpaceId::new(index), space))
    }

    pub fn whole(&self, space: SpaceId) -> Bytes {
        Bytes::new(space, 0, self[space].size)
    }

    pub fn is_value(&self, bytes: Bytes) -> bool {
        self[bytes.space].kind == SpaceKind::Value
    }

    pub fn is_register(&self, bytes: Bytes) -> bool {
        self[bytes.space].kind == SpaceKind::Register
    }

    /// Whether a value is named after a location, as a fixed register is before allocation.
    pub fn is_twin(&self, value: Bytes) -> bool {
        self.0.iter().any(|space| space.kind != SpaceKind::Value && space.name == self[value.space].name)
    }

    pub fn is_whole(&self, bytes: Bytes) -> bool {
        let space = &self[bytes.space];
        space.kind != SpaceKind::Frame && bytes.start == 0 && bytes.len >= space.size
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
            None if space.kind == SpaceKind::Frame && bytes.len == 8 => format!("{}[{}]", space.name, bytes.start),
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
        &self.0[space.index()]
    }
}

impl IndexMut<SpaceId> for Spaces {
    fn index_mut(&mut self, space: SpaceId) -> &mut Space {
        &mut self.0[space.index()]
    }
}
