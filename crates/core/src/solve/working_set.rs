//! The equations at one point of a block, indexed so that an effect costs only what it touches.

use super::Terms;
use super::buckets::{Bucket, Buckets};
use crate::ir::{Bytes, Equation};
use std::sync::Arc;

/// What an observer attaches to an equation to follow it. Equations with different tags are kept apart.
pub type Tag = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tagged {
    pub equation: Equation,
    pub tag: Tag,
}

/// One entry of a bucket's list. Lists run from the newest, and link 0 ends them.
#[derive(Clone, Copy, Debug, Default)]
struct Link {
    slot: u32,
    next: u32,
    bucket: u32,
}

#[derive(Debug)]
pub struct WorkingSet {
    buckets: Arc<Buckets>,
    /// In order of arrival; a removed equation leaves `None`.
    slots: Vec<Option<Tagged>>,
    /// For each bucket, the slots that mention it. Emptied slots are dropped when a list is next searched.
    heads: Vec<u32>,
    links: Vec<Link>,
}

impl WorkingSet {
    pub(super) fn new(buckets: &Arc<Buckets>) -> Self {
        let links = Vec::from_iter([Link::default()]);
        Self { buckets: buckets.clone(), slots: Vec::new(), heads: vec![0; buckets.count()], links }
    }

    pub fn iter(&self) -> impl Iterator<Item = Tagged> {
        self.slots.iter().flatten().copied()
    }

    /// What [`Self::iter`] costs.
    pub(super) fn extent(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.links.drain(1..).for_each(|link| self.heads[link.bucket as usize] = 0);
    }

    #[inline]
    pub(super) fn insert(&mut self, new: Tagged, terms: &Terms) {
        if !terms.is_plain(new.equation) {
            return self.insert_with_terms(new, terms);
        }
        let (value, location) = (self.buckets.span(new.equation.value), self.buckets.span(new.equation.location));
        if !self.holds(new, value.0, location.0) {
            self.slots.push(Some(new));
            self.mention(value);
            self.mention(location);
        }
    }

    #[cold]
    fn insert_with_terms(&mut self, new: Tagged, terms: &Terms) {
        let leaves = || terms.leaves(&new.equation.value).iter().chain(terms.leaves(&new.equation.location)).copied();
        let ends = leaves().next().zip(leaves().next_back());
        if !ends.is_some_and(|(first, last)| self.holds(new, self.buckets.span(first).0, self.buckets.span(last).0)) {
            self.slots.push(Some(new));
            leaves().for_each(|leaf| self.mention(self.buckets.span(leaf)));
        }
    }

    /// It would be in the lists of both buckets, so the search ends with the shorter.
    #[inline(always)]
    fn holds(&self, wanted: Tagged, one: Bucket, other: Bucket) -> bool {
        let (mut one, mut other) = (self.heads[one], self.heads[other]);
        while one != 0 && other != 0 {
            let (left, right) = (self.links[one as usize], self.links[other as usize]);
            if self.slots[left.slot as usize] == Some(wanted) || self.slots[right.slot as usize] == Some(wanted) {
                return true;
            }
            (one, other) = (left.next, right.next);
        }
        false
    }

    /// Lists the newest slot under the buckets of a run.
    #[inline(always)]
    fn mention(&mut self, span: (Bucket, u32)) {
        let slot = self.slots.len() as u32 - 1;
        self.buckets.each_of(span, |bucket| {
            let next = std::mem::replace(&mut self.heads[bucket], self.links.len() as u32);
            self.links.push(Link { slot, next, bucket: bucket as u32 });
        });
    }

    /// Moves every equation that depends on a byte of `bytes` to `taken`.
    #[inline(always)]
    pub(super) fn take(&mut self, bytes: Bytes, terms: &Terms, taken: &mut Vec<Tagged>) {
        let span = self.buckets.span(bytes);
        if span.1 > 1 || self.heads[span.0] != 0 {
            self.search(span, bytes, terms, taken);
        }
    }

    fn search(&mut self, span: (Bucket, u32), bytes: Bytes, terms: &Terms, taken: &mut Vec<Tagged>) {
        let Self { buckets, slots, heads, links } = self;
        buckets.each_of(span, |bucket| {
            let (first, mut previous, mut current) = (taken.len(), 0, heads[bucket]);
            while current != 0 {
                let link = links[current as usize];
                let slot = &mut slots[link.slot as usize];
                if let Some(held) = *slot
                    && terms.depends(held.equation, bytes)
                {
                    taken.push(held);
                    *slot = None;
                }
                match (slot.is_some(), previous) {
                    (true, _) => previous = current,
                    (false, 0) => heads[bucket] = link.next,
                    (false, _) => links[previous as usize].next = link.next,
                }
                current = link.next;
            }
            if taken.len() > first + 1 {
                taken[first..].reverse();
            }
        });
    }
}
