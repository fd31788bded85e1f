//! What a break says of itself, before its story is known.

use crate::Names;
use regscope_core::ir::Site;
use regscope_core::solve::{Cause, Conflict};
use regscope_core::{Fragment, Phrase, Rule, phrase, rule};

pub(crate) fn overwritten(value: Fragment, location: Fragment, elsewhere: Option<Fragment>) -> (Rule, Phrase) {
    let place = elsewhere.map(|place| phrase![" at ", place]).unwrap_or_default();
    (rule::OVERWRITTEN, phrase![location, " is overwritten", place, " while ", value, " is still needed"])
}

/// `alias` is a better name for the value.
pub(crate) fn headline(names: Names, broken: Conflict, alias: Option<Fragment>) -> (Rule, Phrase) {
    let needed = broken.equation;
    let (value, location) = (alias.unwrap_or_else(|| names.value(needed)), names.primed_location(needed));
    match broken.cause {
        Cause::Overwritten { .. } => overwritten(value, location, None),
        Cause::Destroyed => (rule::DESTROYED, phrase![location, " is destroyed while ", value, " is still needed"]),
        Cause::Misplaced { written } if written.contains(needed) => {
            let clash = if broken.at.site == Site::Entry { "another parameter" } else { "another result" };
            (rule::MISPLACED, phrase![value, " shares ", location, " with ", clash])
        }
        Cause::Misplaced { written } => {
            let verb = if broken.at.site == Site::Entry { " arrives in " } else { " is written to " };
            let is_same = written.value.contains(needed.value) && written.value.start == needed.value.start;
            let subject = if is_same && needed.size() >= names.function.spaces[needed.value.space].size {
                value.clone()
            } else {
                names.value(written)
            };
            let expected = if names.terms.get(needed.location).is_some() {
                phrase![", but ", location, " is used in place of ", value]
            } else if is_same {
                phrase![", but is expected in ", location]
            } else {
                phrase![", but ", value, " is expected in ", location]
            };
            (rule::MISPLACED, phrase![subject, verb, names.primed_location(written), expected])
        }
        Cause::Miscomputed { sides } => {
            let (wanted, found) = (names.value(sides), names.primed_location(sides));
            (rule::MISCOMPUTED, phrase![found, " is computed where the original program has ", wanted])
        }
        Cause::Undefined => {
            (rule::UNDEFINED, phrase![value, " is expected in ", location, ", but nothing puts it there"])
        }
        Cause::TooDeep => (rule::LIMIT, phrase!["the computation of ", value, " is nested too deeply to compare"]),
    }
}
