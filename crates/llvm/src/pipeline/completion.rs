//! Whether a log has shown all of a function. The machine outliner works on a whole module, so on the targets that
//! have it the last passes come back to each function only after all the others.

use super::coverage;
use super::dump::{Dump, Position};
use super::pass::Changes;

/// A pass that every target runs after the outliner, from LLVM 16 on.
const PAST_OUTLINER: &str = "stack-frame-layout";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Completion {
    /// More of it is expected, in this log or in another file.
    #[default]
    Open,
    /// It has been through the allocator, and the passes after the outliner may still print it.
    MayResume,
    Finished,
}

/// What the log shows after a function's last dump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequel {
    Nothing,
    AnotherFunction,
    AnotherModule,
}

/// `dumps` are one compile of a function, and `is_allocated` says whether they have the pair around the allocator.
pub(super) fn completion(dumps: &[Dump], is_allocated: bool, sequel: Sequel) -> Completion {
    let Some(last) = dumps.last() else { return Completion::Open };
    let headings = || dumps.iter().filter_map(|dump| dump.heading);
    let is_past_outliner = headings().any(|heading| heading.name() == PAST_OUTLINER);
    let is_finished = if is_allocated && coverage::shows_every_pass(dumps) {
        let has_no_outliner = headings().next().is_some_and(|selection| selection.title.starts_with("X86"));
        if sequel == Sequel::AnotherFunction && !has_no_outliner && !is_past_outliner {
            return Completion::MayResume;
        }
        sequel != Sequel::Nothing
    } else {
        let ends_with_allocation =
            last.heading.is_none() || last.pass().is_some_and(|pass| pass.changes != Changes::Other);
        let awaits_allocation = !is_allocated && dumps.iter().any(Dump::is_from_allocation);
        (is_allocated && (ends_with_allocation || is_past_outliner))
            || (sequel != Sequel::Nothing && ends_with_a_pair(dumps) && !awaits_allocation)
    };
    if is_finished { Completion::Finished } else { Completion::Open }
}

pub(super) fn ends_with_a_pair(dumps: &[Dump]) -> bool {
    let position = |dump: &Dump| dump.heading.map(|heading| heading.position);
    matches!(dumps, [.., before, after] if (position(before), position(after)) == (Some(Position::Before), Some(Position::After)))
}
