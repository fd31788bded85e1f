//! Whether a log shows every pass, so that what differs between two dumps in a row is the work of one.

use super::dump::Dump;
use super::pass::Pass;
use crate::mir::{LOG_HEADING, Property};
use itertools::Itertools;
use regscope_core::text::has;

/// Passes that nobody lists after `-print-after=`, since they seldom or never change code. Every target runs them.
const IDLE_PASSES: [&str; 10] = [
    "finalize-isel",
    "slotindexes",
    "localstackalloc",
    "detect-dead-lanes",
    "livevars",
    "fentry-insert",
    "xray-instrumentation",
    "patchable-function",
    "funclet-layout",
    "stackmap-liveness",
];
const ENOUGH_IDLE_PASSES: usize = 3;

/// How the name of a function that the outliner makes starts.
pub(crate) const OUTLINED: &str = "OUTLINED_FUNCTION_";

/// `dumps` are one compile of a function, in order.
pub(crate) fn shows_every_pass(dumps: &[Dump]) -> bool {
    if dumps.iter().any(Dump::is_from_print_changed) {
        return dumps.iter().all(Dump::is_from_print_changed) && !may_be_filtered(dumps);
    }
    let names = dumps.iter().filter_map(|dump| dump.heading).map(|heading| heading.name());
    names.filter(|name| IDLE_PASSES.contains(name)).unique().count() >= ENOUGH_IDLE_PASSES
}

/// With `-filter-passes`, `-print-changed=quiet` leaves passes out and does not say so.
fn may_be_filtered(dumps: &[Dump]) -> bool {
    let is_two_address = |dump: &Dump| dump.pass() == Pass::named("twoaddressinstruction");
    let gains =
        |before: &Dump, after: &Dump, property| !before.properties.has(property) && after.properties.has(property);
    let lacks_a_pass = dumps.iter().tuple_windows().any(|(before, after)| {
        (gains(before, after, Property::TiedOpsRewritten) && !is_two_address(after))
            || (gains(before, after, Property::NoVRegs) && !after.is_from_allocation())
    });
    // A filter would name the passes that are worth a look, and no others.
    let shows_others = dumps.iter().any(|dump| dump.pass().is_none_or(Pass::is_part_of_allocation));
    lacks_a_pass || !shows_others
}

/// Whether `-print-changed` says that it left out a pass just ahead of this dump.
pub(super) fn follows_a_filtered_pass(dump: Dump) -> bool {
    let above = dump.span.source.text[..dump.span.bytes.start].lines().rev();
    above.take_while(|line| line.starts_with(LOG_HEADING)).any(|line| line.ends_with(" filtered out ***"))
}

/// The outliner works on the whole module, and prints no function.
pub(super) fn hides_the_outliner(before: Dump, after: Dump) -> bool {
    let calls_outlined = |dump: Dump| has(dump.span.text(), OUTLINED);
    after.is_allocated() && calls_outlined(after) && !calls_outlined(before)
}
