//! Which rows a pass added, deleted, moved or rewrote.

use super::Viewer;
use crate::data::{Change, ChangeSummary, Text};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Function, Inst, Site};
use regscope_core::{Fragment, phrase};
use similar::{Algorithm, DiffTag};
use std::ops::Range;

/// The allocator rewrites every row, so its changes are not marked.
pub(crate) fn change(function: &Function, row: &Inst) -> Option<Change> {
    function.pass.as_ref()?;
    match (&row.before, &row.after) {
        (before, after) if before == after => None,
        (Some(_), Some(_)) => Some(Change::Rewritten),
        _ if row.is_moved => Some(Change::Moved),
        (None, _) => Some(Change::New),
        (_, None) => Some(Change::Deleted),
    }
}

fn words(text: &str) -> (Vec<&str>, Vec<Range<usize>>) {
    let start = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
    let words = text.split([' ', ',', '[', ']', '+', '*']).filter(|word| !word.is_empty());
    words.map(|word| (word, start(word)..start(word) + word.len())).unzip()
}

/// The words of each text that the other lacks.
pub(super) fn differences(before: &str, after: &str) -> [Vec<Range<usize>>; 2] {
    let ((old, old_ranges), (new, new_ranges)) = (words(before), words(after));
    // With as many operands, each is best compared with the one in its place.
    if old.len() == new.len() {
        let differing = (0..old.len()).filter(|&index| old[index] != new[index]);
        return differing
            .map(|index| (old_ranges[index].clone(), new_ranges[index].clone()))
            .collect::<(Vec<_>, Vec<_>)>()
            .into();
    }
    let mut differences = [Vec::new(), Vec::new()];
    for op in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        if op.tag() != DiffTag::Equal {
            differences[0].extend_from_slice(&old_ranges[op.old_range()]);
            differences[1].extend_from_slice(&new_ranges[op.new_range()]);
        }
    }
    differences
}

impl Viewer {
    pub(super) fn is_changed(&self, block: BlockId) -> bool {
        self.function.block(block).insts.iter().any(|row| change(&self.function, row).is_some())
    }

    /// What stands in for the side that a pass's row lacks.
    pub(super) fn change_remark(&self, site: Site, row: &Inst) -> Option<String> {
        let change = change(&self.function, row).filter(|&change| change != Change::Rewritten)?;
        Some(match (self.counterparts.get(&site), &row.remark) {
            (Some(&other), _) => format!("{}{}", direction(row), self.function.label(other)),
            (None, Some(remark)) => remark.lines().next().unwrap_or_default().into(),
            (None, None) => change.as_str().into(),
        })
    }

    pub(super) fn counterpart(&self, site: Site, row: &Inst) -> Option<Text> {
        let other = *self.counterparts.get(&site)?;
        Some(self.prose(&phrase!["It was ", direction(row), Fragment::Place(other, self.function.label(other)), "."]))
    }

    pub(super) fn change_summary(&self) -> ChangeSummary {
        let function = &self.function;
        let changed =
            function.insts().filter_map(|(site, row)| Some((site, row, change(function, row)?))).collect_vec();
        // A line may be in several blocks, and a moved one has two rows.
        let once = changed.iter().filter(|(_, row, change)| *change != Change::Moved || row.is_inserted());
        let counts = once.unique_by(|(_, row, _)| row.line).counts_by(|&(.., change)| change);
        let mut hunks = Vec::new();
        let mut previous = None;
        for &(site, ..) in &changed {
            let line = self.grid.line(function.block_of(site), function.inst_index(site));
            if previous != Some(line - 1) {
                hunks.push((line, self.selection_of(site)));
            }
            previous = Some(line);
        }
        ChangeSummary {
            counts: Change::ALL.into_iter().filter_map(|change| Some((change, *counts.get(&change)?))).collect(),
            hunks,
            first: changed.first().map(|&(site, ..)| self.rect_of(site)),
            map: self.outline(changed.iter().map(|&(site, ..)| function.block_of(site))),
        }
    }
}

fn direction(moved: &Inst) -> &'static str {
    if moved.is_inserted() { "moved from " } else { "moved to " }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differing<'a>(before: &'a str, after: &'a str) -> [Vec<&'a str>; 2] {
        let [old, new] = differences(before, after);
        [(before, old), (after, new)].map(|(text, ranges)| ranges.into_iter().map(|range| &text[range]).collect())
    }

    #[test]
    fn only_the_operands_that_differ_are_marked() {
        assert_eq!(differing("%3 = OR %3, %1", "%3 = OR %1, %3"), [["%3", "%1"], ["%1", "%3"]]);
        assert_eq!(differing("$rax = MOV [%stack.0]", "$rax = MOV [$rsp+8]"), [vec!["%stack.0"], vec!["$rsp", "8"]]);
    }
}
