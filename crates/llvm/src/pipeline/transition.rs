//! A function's dumps as a list of transitions, each with the pass that answers for it.

use super::attribution::{ALLOCATION, Attribution, Extent};
use super::coverage;
use super::dump::{Dump, Position};
use super::pass::{Changes, Pass};
use crate::mir::Property;

/// Two dumps of one function, with one pass or more between them.
#[derive(Clone, Debug)]
pub(crate) struct Transition<'a> {
    pub before: Dump<'a>,
    pub after: Dump<'a>,
    pub attribution: Attribution,
    /// Whether it is the pair around the allocator, which has a proof of its own.
    pub is_allocation: bool,
}

/// `dumps` are in the order in which they were printed. `allocation` has the indexes of the last before the allocator
/// and the first after it.
pub(crate) fn transitions<'a>(
    dumps: &[Dump<'a>],
    allocation: Option<(usize, usize)>,
    is_resumed: bool,
) -> Vec<Transition<'a>> {
    let is_complete = is_resumed || coverage::shows_every_pass(dumps);
    let of_passes = |dumps: &[Dump<'a>]| {
        dumps.windows(2).filter_map(|pair| Transition::of_pass(pair[0], pair[1], is_complete)).collect::<Vec<_>>()
    };
    let Some((first, last)) = allocation else {
        let started = dumps.iter().position(|dump| dump.is_from_allocation() && !dump.is_allocated());
        let mut transitions = of_passes(&dumps[..started.map_or(dumps.len(), |index| index + 1)]);
        if let Some(first) = started.and_then(|started| input_of_round(dumps, started)) {
            transitions.append(&mut early_rounds(&dumps[first..], is_complete).0);
        }
        return transitions;
    };
    let (mut earlier, mut later) = (of_passes(&dumps[..=first]), of_passes(&dumps[last..]));
    let (mut rounds, skipped) = early_rounds(&dumps[first..=last], is_complete);
    earlier.append(&mut rounds);
    let first = first + skipped;
    let allocation = Transition::of_allocation(&dumps[first..=last], is_complete);
    // Flags that name a pass on each side of the allocator do not ask about the allocator.
    let is_asked_for = dumps[first..=last].iter().any(Dump::is_from_allocation) || earlier.len() + later.len() == 0;
    if is_asked_for || !allocation.spans_other_passes() {
        earlier.push(allocation);
    }
    earlier.append(&mut later);
    earlier
}

/// `started` is the first dump to show that a round of allocation began.
fn input_of_round(dumps: &[Dump], started: usize) -> Option<usize> {
    if dumps[started].is_allocators_input() { Some(started) } else { started.checked_sub(1) }
}

/// Each round of allocation but the last, and the passes that follow each. Also gives the index of the last round's
/// input. `dumps` start with the first's.
fn early_rounds<'a>(dumps: &[Dump<'a>], is_complete: bool) -> (Vec<Transition<'a>>, usize) {
    let (mut transitions, mut input) = (Vec::new(), 0);
    while let Some(output) = (input + 1..dumps.len()).find(|&index| dumps[index].ends_an_early_round()) {
        transitions.push(Transition::of_allocation(&dumps[input..=output], is_complete));
        let started =
            (output + 1..dumps.len()).find(|&index| dumps[index].is_from_allocation() || dumps[index].is_allocated());
        input = started.and_then(|started| input_of_round(dumps, started)).unwrap_or(output);
        let between = dumps[output..=input].windows(2);
        transitions.extend(between.filter_map(|pair| Transition::of_pass(pair[0], pair[1], is_complete)));
    }
    (transitions, input)
}

impl<'a> Transition<'a> {
    /// `None` where the flags asked about no pass between the two.
    pub(super) fn of_pass(before: Dump<'a>, after: Dump<'a>, is_complete: bool) -> Option<Self> {
        let (first, second) = (before.heading?, after.heading?);
        let is_same = first.title == second.title;
        let (heading, extent) = match (first.position, second.position) {
            (Position::After, Position::Before) => return None,
            (Position::Before, _) if before.is_from_selection() => return None,
            (Position::Before, Position::After) => (first, if is_same { Extent::Alone } else { Extent::AndLater }),
            // They may as well be of two functions with one name.
            _ if (is_same && !is_complete) || after.is_from_selection() => return None,
            (position, _) => {
                let is_alone = is_complete && !coverage::follows_a_filtered_pass(after);
                let heading = if position == Position::Before { first } else { second };
                (heading, if is_alone { Extent::Alone } else { Extent::Uncertain })
            }
        };
        if heading.pass.is_some_and(Pass::is_part_of_allocation) {
            return None;
        }
        let name = if coverage::hides_the_outliner(before, after) { "machine-outliner" } else { heading.name() };
        Some(Self { before, after, attribution: Attribution::new(name, extent), is_allocation: false })
    }

    /// `dumps` run from the allocator's input to its output.
    pub fn of_allocation(dumps: &[Dump<'a>], is_complete: bool) -> Self {
        let (before, after) = (dumps[0], dumps[dumps.len() - 1]);
        let passes = || dumps.iter().filter_map(Dump::pass);
        let pass = passes().find(|pass| pass.is_allocator()).or(passes().find(|pass| pass.is_part_of_allocation()));
        let ends_in_time = dumps[dumps.len() - 2].is_from_allocation() || after.is_from_allocation();
        let extent = if is_complete && ends_in_time { Extent::Allocation } else { Extent::Uncertain };
        let attribution = Attribution::new(pass.map_or(ALLOCATION, |pass| pass.name), extent);
        Self { before, after, attribution, is_allocation: true }
    }

    /// Of the pair around the allocator: whether a pass ran between them that reorders or rewrites code in ways that
    /// the equations take for faults.
    pub fn spans_other_passes(&self) -> bool {
        self.attribution.extent != Extent::Allocation && (self.starts_early() || self.ends_late())
    }

    fn starts_early(&self) -> bool {
        if self.before.is_allocators_input() {
            return false;
        }
        let position = self.before.heading.map(|heading| heading.position);
        let is_fast = self.after.pass().is_some_and(|pass| pass.changes == Changes::Allocation);
        match self.before.pass().map(|pass| pass.changes) {
            // The fast allocator comes straight after the two-address pass.
            Some(Changes::Values) => position == Some(Position::Before) || !is_fast,
            Some(Changes::Order) => position == Some(Position::Before),
            _ => self.before.properties.has(Property::IsSsa),
        }
    }

    fn ends_late(&self) -> bool {
        let is_timely = |pass: &Pass| pass.is_part_of_allocation() || pass.changes == Changes::Slots;
        self.after.heading.is_some() && !self.after.pass().is_some_and(is_timely)
    }

    /// What a verdict on it is about.
    pub fn scope(&self) -> String {
        format!(
            "compared the dump {} with the one {}; no other pass is validated",
            self.before.stage(),
            self.after.stage()
        )
    }
}
