//! OxCaml's registers and locations as spaces of bytes.

use super::operand::{Location, Operand, Place, Variable, WIDEST};
use super::target::{Architecture, Register};
use indexmap::IndexMap;
use regscope_core::ir::{Bytes, Equation, SpaceId, Spaces, StorageKind};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) struct Storage<'a> {
    pub spaces: Spaces,
    architecture: Architecture,
    /// An ordinary register is known by its stamp alone.
    variables: FxHashMap<&'a str, SpaceId>,
    /// A pinned one is known by its location alone.
    pinned: IndexMap<Location<'a>, SpaceId, FxBuildHasher>,
    locations: IndexMap<Location<'a>, SpaceId, FxBuildHasher>,
}

impl<'a> Storage<'a> {
    pub fn new(architecture: Architecture) -> Self {
        Self {
            spaces: Spaces::default(),
            architecture,
            variables: FxHashMap::default(),
            pinned: IndexMap::default(),
            locations: IndexMap::default(),
        }
    }

    fn describe(&self, place: Place) -> (String, StorageKind, u32) {
        match place.location {
            Location::Register(register) => {
                let (name, size) = self.architecture.describe(register);
                (name, StorageKind::Register, size)
            }
            Location::Spill(_) => (place.text.into(), StorageKind::Slot, place.width),
            Location::Passing(..) | Location::Unknown => (place.text.into(), StorageKind::Slot, WIDEST),
        }
    }

    /// The first `width` bytes of a place, or as many as its spelling covers.
    pub fn location(&mut self, place: Place<'a>, width: u32) -> Bytes {
        let space = self.locations.get(&place.location).copied().unwrap_or_else(|| {
            let (name, kind, size) = self.describe(place);
            self.spaces.add_location(name, kind, size)
        });
        self.locations.insert(place.location, space);
        self.spaces.name_part(Bytes::new(space, 0, place.width), place.text);
        Bytes::new(space, 0, width.min(place.width))
    }

    pub fn pinned(&mut self, place: Place<'a>, width: u32) -> Bytes {
        let space = self.pinned.get(&place.location).copied().unwrap_or_else(|| {
            let (name, _, size) = self.describe(place);
            self.spaces.add_value(format!("R[{name}]"), size)
        });
        self.pinned.insert(place.location, space);
        let bytes = Bytes::new(space, 0, width);
        self.spaces.name_part(bytes, &format!("R[{}]", place.text));
        bytes
    }

    pub fn value(&mut self, variable: Variable<'a>, operand: Operand<'a>) -> Bytes {
        if let Some(place) = operand.place {
            return self.pinned(place, variable.width);
        }
        let space = *self
            .variables
            .entry(variable.stamp)
            .or_insert_with(|| self.spaces.add_value(variable.text, variable.width));
        Bytes::new(space, 0, variable.width)
    }

    /// Every machine register met so far.
    pub fn registers(&self) -> impl Iterator<Item = (Register, Bytes)> {
        self.locations.iter().filter_map(|(location, &space)| match location {
            Location::Register(register) => Some((*register, self.spaces.whole(space))),
            _ => None,
        })
    }

    pub fn is_pinned(&self, location: Location<'a>) -> bool {
        self.pinned.contains_key(&location)
    }

    /// The places for arguments met so far that belong to whoever is called next.
    pub fn outgoing(&self) -> impl Iterator<Item = Bytes> {
        let outgoing =
            self.locations.iter().filter(|(location, _)| matches!(location, Location::Passing("arg" | "ds", _)));
        outgoing.map(|(_, &space)| self.spaces.whole(space))
    }

    /// Each pinned register that `wanted` accepts, in its own location.
    pub fn pinned_in_place(&self, wanted: impl Fn(Location) -> bool) -> impl Iterator<Item = Equation> {
        let pinned = self.pinned.iter().filter(move |(location, _)| wanted(**location));
        pinned.filter_map(|(location, &value)| {
            Some(Equation::new(self.spaces.whole(value), self.spaces.whole(*self.locations.get(location)?)))
        })
    }
}
