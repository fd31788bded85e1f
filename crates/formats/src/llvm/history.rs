//! In a log of many passes, finds the first after which a function is malformed.

use super::listing::LOG_HEADING;
use super::table::Table;
use super::{form, lower};
use crate::{Part, Unit};
use itertools::Itertools;
use regscope_core::model::Line;

pub(super) struct Culprit<'a> {
    pub part: &'a Part,
    /// Of its first fault.
    pub line: Line,
    /// The dump before it, which is well-formed.
    pub previous: Option<&'a Part>,
}

pub(super) fn first_malformed<'a>(unit: &'a Unit, table: &Table) -> Option<Culprit<'a>> {
    let own = unit.parts.iter().filter(|part| lower::is_listing(part));
    let mut previous = None;
    for part in unit.history.iter().chain(own).sorted_by_key(|part| part.first_line) {
        // A function that GlobalISel gives up on is emptied, and then selected afresh.
        let Ok(listing) = lower::read(Some(table), part) else { continue };
        if let Some(first) = form::check(table, &listing).first() {
            return Some(Culprit { part, line: first.finding.line, previous });
        }
        previous = Some(part);
    }
    None
}

impl Culprit<'_> {
    pub fn blame(&self) -> String {
        let stage = |part: &Part| {
            let heading =
                part.lines().next().and_then(|(_, text)| text.split_once(LOG_HEADING)?.1.split(" ***").next());
            match heading.and_then(|heading| heading.split_once(' ')) {
                Some((side, pass)) => format!("{} {pass}", side.to_ascii_lowercase()),
                None => format!("on line {}", part.first_line.number),
            }
        };
        match self.previous {
            Some(previous) => {
                format!("the function is first malformed {}; it was well-formed {}", stage(self.part), stage(previous))
            }
            None => format!("the function is malformed in its first dump, {}", stage(self.part)),
        }
    }
}
