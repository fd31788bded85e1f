//! One line of chips in place of a whole set: what the row below does to it, and what the user follows.

use super::Viewer;
use super::table::Flow;
use crate::data::{Chip, Mark, Selection};
use itertools::Itertools;
use regscope_core::ir::Equation;

impl Viewer {
    /// Going backward, as the solver does, from the set below a row to the one above it.
    pub(super) fn row_changes(
        &self,
        above: &[Equation],
        below: &[Equation],
        chip: impl Fn(Equation) -> Chip,
    ) -> Vec<Chip> {
        let missing =
            |from: &[Equation], equation: &&Equation| from.binary_search_by_key(&order(equation), order).is_err();
        let mut gone = below.iter().filter(|equation| missing(above, equation)).collect_vec();
        let mut chips = Vec::new();
        for equation in above {
            let own = chip(*equation);
            if !missing(below, &equation) {
                chips.push(own);
                continue;
            }
            let is_rewritten = |old: &&Equation| old.value == equation.value;
            let old = gone.iter().position(is_rewritten).map(|index| gone.remove(index));
            let text = old.map_or(own.text.clone(), |old| format!("{}→{}", own.text, self.names().sides(*old).1));
            let mark = if old.is_some() { Mark::Rewrites } else { Mark::Needs };
            chips.push(if own.mark == Mark::Broken { own } else { Chip { text, mark, ..own } });
        }
        chips.extend(gone.into_iter().map(|&equation| Chip {
            mark: Mark::Settles,
            is_on_path: false,
            ..chip(equation)
        }));
        chips
    }
}

fn order(equation: &Equation) -> impl Ord + use<> {
    (equation.location, equation.value)
}

/// The chips that matter most, as far as they fit, and a count that selects the whole set. With `wants_all`, any chip matters.
pub(super) fn abridge(chips: Vec<Chip>, wants_all: bool, pick: Selection, mut flow: Flow) -> Vec<Chip> {
    let live = chips.iter().filter(|chip| chip.mark != Mark::Settles).count();
    let rank = |chip: &Chip| {
        [chip.mark == Mark::Broken, chip.is_lit, chip.is_on_path, chip.mark != Mark::Plain, wants_all]
            .iter()
            .position(|&applies| applies)
    };
    let text = format!("{live} live");
    let mut shown = Vec::new();
    for chip in chips.into_iter().filter(|chip| rank(chip).is_some()).sorted_by_key(rank) {
        let mut next = flow;
        let rect = next.next(&chip.text);
        if flow.fits(&chip.text) && next.fits(&text) {
            flow = next;
            shown.push(Chip { rect, ..chip });
        }
    }
    if shown.iter().filter(|chip| chip.mark != Mark::Settles).count() < live {
        shown.push(Chip { rect: flow.last(&text), text, pick, mark: Mark::Label, is_lit: false, is_on_path: false });
    }
    shown
}
