//! Joins the listings of two files that are from around a pass other than the allocator.

use super::attribution::{Attribution, Extent};
use super::dump::Dump;
use super::{Listed, Transition};
use itertools::Itertools;
use regscope_core::text::pairing::{self, Pair};
use rustc_hash::FxHashMap;

/// Puts a pair in the place of a function's two lone listings. Gives what is known of each, by its second listing.
pub(super) fn join(listed: &[pairing::Dump<Listed>], pairs: &mut Vec<Pair>) -> FxHashMap<usize, Attribution> {
    let file = |index: usize| listed[index].span.first_line.file;
    // Among more files, two functions of one name are as likely to be strangers.
    if (0..listed.len()).map(file).unique().count() != 2 {
        return FxHashMap::default();
    }
    let lone = pairs.iter().filter_map(|&(before, after)| before.xor(after));
    let by_name = lone.sorted().into_group_map_by(|&index| &listed[index].name);
    let (mut attributions, mut joined) = (FxHashMap::default(), Vec::new());
    for (first, second) in by_name.values().filter_map(|indexes| indexes.iter().copied().collect_tuple()).sorted() {
        if file(first) == file(second) {
            continue;
        }
        let attributed = |(before, after)| Some((before, after, attribute(&listed[before], &listed[after])?));
        if let Some((before, after, attribution)) = [(first, second), (second, first)].into_iter().find_map(attributed)
        {
            joined.push((before, after));
            attributions.insert(after, attribution);
        }
    }
    let partners: FxHashMap<_, _> =
        joined.iter().flat_map(|&(before, after)| [(before, after), (after, before)]).collect();
    pairs.retain(|&(before, after)| before.xor(after).is_none_or(|lone| !partners.contains_key(&lone)));
    pairs.extend(joined.into_iter().map(|(before, after)| (Some(before), Some(after))));
    attributions
}

/// Two MIR files may be from around any pass. Two logs must be from just before and just after one.
fn attribute(before: &pairing::Dump<Listed>, after: &pairing::Dump<Listed>) -> Option<Attribution> {
    if !before.extra.history.is_empty() || !after.extra.history.is_empty() {
        return None;
    }
    if !before.extra.context.is_from_log && !after.extra.context.is_from_log {
        return Some(Attribution::unknown());
    }
    let transition = Transition::of_pass(Dump::of(&before.span)?, Dump::of(&after.span)?, false)?;
    Some(transition.attribution).filter(|attribution| attribution.extent == Extent::Alone)
}
