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

/// Most passes change nothing.
fn code(part: &Part) -> &str {
    let text = part.text();
    if text.starts_with('#') { text.split_once('\n').map_or(text, |(_, code)| code) } else { text }
}

fn first_fault(table: &Table, part: &Part) -> Option<Line> {
    // A function that GlobalISel gives up on is emptied, and then selected afresh.
    let listing = lower::read(Some(table), part).ok()?;
    form::check(table, &listing).first().map(|first| first.finding.line)
}

/// Whether a dump other than the unit's own listings is malformed.
pub(super) fn has_fault(unit: &Unit, table: &Table) -> bool {
    let others = unit.history.iter().dedup_by(|above, below| code(above) == code(below));
    others
        .filter(|part| unit.parts.iter().all(|own| code(own) != code(part)))
        .any(|part| first_fault(table, part).is_some())
}

pub(super) fn first_malformed<'a>(unit: &'a Unit, table: &Table) -> Option<Culprit<'a>> {
    let own = unit.parts.iter().filter(|part| lower::is_listing(part));
    let mut previous = None;
    for part in unit.history.iter().chain(own).sorted_by_key(|part| part.first_line) {
        if previous.is_none_or(|previous| code(previous) != code(part))
            && let Some(line) = first_fault(table, part)
        {
            return Some(Culprit { part, line, previous });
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
