//! Tells from their text whether two dumps hold the same code.

use super::dump::Dump;
use crate::mir::{LOG_START, split_slot_index};
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    None,
    /// Slot indexes, properties, marks of liveness or debug information. Only the rules of form look at these.
    Annotations,
    Code,
}

impl Change {
    pub fn between(before: Dump, after: Dump) -> Self {
        let is_same = |(old, new): (&str, &str)| old == new || words(old).eq(words(new));
        if before.code() == after.code() {
            Self::None
        } else if lines(before).zip_longest(lines(after)).all(|pair| pair.both().is_some_and(is_same)) {
            Self::Annotations
        } else {
            Self::Code
        }
    }
}

fn lines<'a>(dump: Dump<'a>) -> impl Iterator<Item = &'a str> {
    let is_code =
        |text: &&str| !text.is_empty() && ![";", "DBG_", LOG_START].iter().any(|start| text.starts_with(start));
    dump.code().lines().map(|text| split_slot_index(text.trim_ascii()).1).filter(is_code)
}

/// A mark stands just ahead of its register.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let marks_register = |next: &str| next.starts_with(['$', '%']) || matches!(next, "renamable" | "early-clobber");
    let with_next = line.split(' ').chain([""]).tuple_windows();
    with_next
        .filter(move |&(word, next)| !(matches!(word, "killed" | "dead") && marks_register(next)))
        .map(|(word, _)| word)
}
