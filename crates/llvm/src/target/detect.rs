//! Proposes a target for a listing that has no triple. The target's table then has to accept the code.

use super::hooks::{Evidence, Sample, Target};
use crate::mir;
use regscope_core::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guess {
    Target(&'static str),
    /// The code means the same on this target and on its 32-bit sibling.
    Family(&'static str),
    /// The same, for code so plain that it may be that of any target which its neighbours show.
    Hint(&'static str),
    /// The family, and its other member. That is the name of a target, or words for one that is not covered.
    Sibling(&'static str, &'static str),
    Unknown,
}

pub(super) fn guess(targets: &[&'static dyn Target], listings: &[&Span], last: Option<&Span>) -> Guess {
    // The allocator numbers its slots on from the objects that were there.
    let first_slot = match listings {
        [before, _] => frame_lines(before).filter(|line| !line.starts_with("fi#-")).count() as u32,
        _ => u32::MAX,
    };
    let is_slot = |operand: &mir::Operand| mir::object_index(operand.text(), "%stack.") >= Some(first_slot);
    let mut family: Option<&dyn Target> = None;
    let (mut sibling, mut hint) = (None, Guess::Unknown);
    for (instruction, class) in listings.iter().copied().chain(last).flat_map(mir::instructions) {
        // Unwind directives name the widest register, whatever the target.
        if instruction.name == "CFI_INSTRUCTION" || instruction.name.starts_with("DBG_") {
            continue;
        }
        let names_spill_slot = instruction.operands.iter().any(is_slot);
        let sample = Sample { instruction: &instruction, class: &class, names_spill_slot };
        match targets.iter().find_map(|&target| Some((target, target.evidence(sample)?))) {
            Some((target, Evidence::Target)) => return Guess::Target(target.description().name),
            Some((target, Evidence::SureSibling(name))) => return Guess::Sibling(target.description().name, name),
            Some((target, Evidence::Sibling(name))) => (family, sibling) = (Some(target), Some(name)),
            Some((target, Evidence::Family)) => family = family.or(Some(target)),
            Some((target, Evidence::Hint)) => hint = Guess::Hint(target.description().name),
            None => {}
        }
    }
    let Some(family) = family else { return hint };
    let name = family.description().name;
    let in_frame =
        listings.iter().flat_map(|listing| frame_lines(listing)).find_map(|line| family.frame_evidence(line));
    match (sibling, in_frame) {
        (Some(sibling), _) | (None, Some(Evidence::Sibling(sibling))) => Guess::Sibling(name, sibling),
        _ => Guess::Family(name),
    }
}

fn frame_lines(listing: &Span) -> impl Iterator<Item = &str> {
    let lines = listing.lines().map(|(_, text)| text);
    lines.take_while(|text| !text.contains("bb.")).filter(|text| text.starts_with("fi#"))
}
