//! The equations at one point of a block, indexed so that an effect costs only what it touches.

use super::Terms;
use crate::model::{Bytes, Equation};
use smallvec::SmallVec;

/// What an observer attaches to an equation to follow it. Equations with different tags are kept apart.
pub type Tag = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tagged {
    pub equation: Equation,
    pub tag: Tag,
}

#[derive(Debug)]
pub struct WorkingSet {
    /// In order of arrival; a removed equation leaves `None`.
    slots: Vec<Option<Tagged>>,
    /// For each space, the slots that mention it. Emptied slots are dropped when a list is next searched.
    mentions: Vec<SmallVec<[u32; 4]>>,
    used_spaces: Vec<u32>,
}

impl WorkingSet {
    pub(super) fn new(spaces: usize) -> Self {
        Self { slots: Vec::new(), mentions: vec![SmallVec::new(); spaces], used_spaces: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Tagged> {
        self.slots.iter().flatten().copied()
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        for space in self.used_spaces.drain(..) {
            self.mentions[space as usize].clear();
        }
    }

    pub(super) fn insert(&mut self, new: Tagged, terms: &Terms) {
        let leaves = || terms.leaves(&new.equation.value).iter().chain(terms.leaves(&new.equation.location));
        let shortest = leaves().map(|leaf| &self.mentions[leaf.space.index()]).min_by_key(|list| list.len());
        if shortest.is_some_and(|list| list.iter().any(|&slot| self.slots[slot as usize] == Some(new))) {
            return;
        }
        let slot = self.slots.len() as u32;
        self.slots.push(Some(new));
        for leaf in leaves() {
            let list = &mut self.mentions[leaf.space.index()];
            if list.is_empty() {
                self.used_spaces.push(leaf.space.0);
            }
            if list.last() != Some(&slot) {
                list.push(slot);
            }
        }
    }

    /// Moves every equation that depends on a byte of `bytes` to `taken`.
    pub(super) fn take(&mut self, bytes: Bytes, terms: &Terms, taken: &mut Vec<Tagged>) {
        let slots = &mut self.slots;
        self.mentions[bytes.space.index()].retain(|&mut slot| {
            let slot = &mut slots[slot as usize];
            let depends = |side: &Bytes| terms.leaves(side).iter().any(|leaf| leaf.overlaps(bytes));
            taken.extend(slot.take_if(|held| depends(&held.equation.value) || depends(&held.equation.location)));
            slot.is_some()
        });
    }
}
