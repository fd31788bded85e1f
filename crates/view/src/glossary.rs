//! The names of a function's values and locations, and where a text mentions them.

use regscope_core::ir::{Bytes, Function, StorageKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// No dump has a longer name, and a line may be of any length.
const MAX_NAME: usize = 200;

/// The bytes that each name stands for.
pub(crate) struct Glossary {
    pub values: FxHashMap<String, Bytes>,
    pub locations: FxHashMap<String, Bytes>,
}

impl Glossary {
    pub fn new(function: &Function) -> Self {
        let spaces = &function.spaces;
        let mut glossary = Self { values: FxHashMap::default(), locations: FxHashMap::default() };
        let mut add = |name: String, bytes: Bytes| {
            if spaces.is_value(bytes) { &mut glossary.values } else { &mut glossary.locations }
                .entry(name)
                .or_insert(bytes);
        };
        for (id, space) in spaces.iter().filter(|(_, space)| space.storage != StorageKind::Frame) {
            [&space.name].into_iter().chain(&space.spelling).for_each(|name| add(name.to_string(), Bytes::all(id)));
            space.parts.iter().for_each(|(start, len, name)| add(name.to_string(), Bytes::new(id, *start, *len)));
        }
        let mut seen = FxHashSet::default();
        let operands = function.all_effects().flat_map(|effect| effect.operands());
        for bytes in operands.filter(|&bytes| !spaces.is_whole(bytes) && seen.insert(bytes)) {
            add(spaces.name(bytes), bytes);
        }
        glossary
    }

    /// Of values, or else of locations. Where names overlap, the longest counts.
    pub fn mentions(&self, text: &str, of_values: bool) -> Vec<(Range<usize>, Bytes)> {
        let names = if of_values { &self.values } else { &self.locations };
        let is_inside_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_boundary = |index: usize| {
            text.is_char_boundary(index)
                && !(text[..index].ends_with(is_inside_word) && text[index..].starts_with(is_inside_word))
        };
        let mut mentions: Vec<(Range<usize>, Bytes)> = Vec::new();
        for start in (0..text.len()).filter(|&start| is_boundary(start)) {
            if mentions.last().is_none_or(|(last, _)| last.end <= start) {
                let word = text.as_bytes()[start..].iter().take(MAX_NAME).take_while(|&&byte| byte != b' ').count();
                let mut ends = (start + 1..=start + word).rev().filter(|&end| is_boundary(end));
                mentions.extend(ends.find_map(|end| Some((start..end, *names.get(&text[start..end])?))));
            }
        }
        mentions
    }
}
