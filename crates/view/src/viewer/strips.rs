//! The equations between a block's rows, as they stand at one step.

use super::Viewer;
use super::abridged::abridge;
use super::frame::Moment;
use crate::data::{Chip, Density, Mark, Rect, Selection, StripView};
use crate::listing;
use itertools::Itertools;
use regscope_core::ir::{BlockId, Equation, Site};
use regscope_core::solve::{Action, Term};
use rustc_hash::FxHashSet;
use std::ops::RangeInclusive;

/// A set at one boundary; `None` until the solver first comes by.
type Known = Option<Vec<Equation>>;

impl Viewer {
    fn sets_after(&mut self, block: BlockId, visit: Option<usize>, boundaries: RangeInclusive<usize>) -> Vec<Known> {
        let Some(visit) = visit else { return vec![None; boundaries.count()] };
        let sets =
            self.solution.sets(&self.function, block, |successor| self.trace.known(successor, visit), boundaries);
        sets.into_iter().map(Some).collect()
    }

    /// The boundary that the current step has reached, if it is in this block.
    fn frontier(&self, block: BlockId, moment: &Moment) -> Option<usize> {
        let step = moment.step.filter(|step| step.block == block)?;
        match step.action {
            Action::Join => Some(self.function.block(block).insts.len()),
            Action::Inst(row) => Some(row as usize),
            Action::Entry => None,
        }
    }

    /// Each boundary's set now, and as it was before the visit in progress.
    pub(super) fn sets_at(
        &mut self,
        block: BlockId,
        moment: &Moment,
        boundaries: RangeInclusive<usize>,
    ) -> Vec<(Known, Known)> {
        let visit = moment.step.map(|step| step.visit);
        let earlier =
            self.sets_after(block, visit.and_then(|visit| self.trace.previous_visit(block, visit)), boundaries.clone());
        let frontier = self.frontier(block, moment);
        let current = self.sets_after(block, frontier.and(visit), boundaries.clone());
        let choose = |(boundary, (current, earlier))| {
            if frontier.is_some_and(|frontier| boundary >= frontier) { (current, earlier) } else { (earlier, None) }
        };
        boundaries.zip(current.into_iter().zip(earlier)).map(choose).collect()
    }

    pub(super) fn chip(&self, equation: Equation, mark: Mark, moment: &Moment) -> Chip {
        let (value, location) = self.names().sides(equation);
        let text = format!("{value}={location}");
        let pick = Selection::Equation(value, location);
        let is_junk = matches!(self.solution.terms().get(equation.location), Some(Term::Junk(_)));
        let mark = if is_junk && mark != Mark::Removed { Mark::Broken } else { mark };
        Chip {
            text,
            is_lit: moment.highlight.lights_equation(equation, &pick),
            pick,
            mark,
            is_on_path: false,
            rect: Rect::default(),
        }
    }

    pub(super) fn strips(&mut self, block: BlockId, moment: &Moment, visible: RangeInclusive<usize>) -> Vec<StripView> {
        if self.density == Density::None {
            return Vec::new();
        }
        let last = self.function.block(block).insts.len();
        // What a strip shows depends on its neighbours.
        let around = visible.start().saturating_sub(1)..=(visible.end() + 1).min(last);
        let sets = self.sets_at(block, moment, around.clone());
        let reserved = match self.density {
            Density::All => self.solution.sets(&self.function, block, |_| usize::MAX, visible.clone()),
            _ => Vec::new(),
        };
        let tidy = |(set, _): &(Known, Known)| {
            let mut set = set.clone()?;
            listing::tidy(&mut set);
            Some(set)
        };
        let tidied = sets.iter().map(tidy).collect_vec();
        let set = |boundary: usize| tidied.get(boundary.checked_sub(*around.start())?)?.as_ref();
        let frontier = self.frontier(block, moment);
        let mut strips = Vec::new();
        for (index, boundary) in visible.enumerate() {
            let Some(now) = set(boundary) else { continue };
            let before_visit =
                sets[boundary - around.start()].1.as_ref().map(|set| set.iter().collect::<FxHashSet<_>>());
            let is_under_step = match moment.step.map(|step| step.action) {
                Some(Action::Entry) => block == BlockId(0) && boundary == 0 && !moment.broken.is_empty(),
                _ => frontier.is_some_and(|frontier| frontier + 1 == boundary),
            };
            let mark = |equation: Equation| match () {
                _ if is_under_step && moment.is_broken(equation) => Mark::Broken,
                _ if is_under_step && moment.removed.contains(&equation) => Mark::Removed,
                _ if frontier == Some(boundary) && moment.added.contains(&equation) => Mark::Added,
                _ if before_visit.as_ref().is_some_and(|earlier| !earlier.contains(&equation)) => Mark::Added,
                _ => Mark::Plain,
            };
            let chip = |equation| Chip {
                is_on_path: moment.is_on_path(block, boundary, equation),
                ..self.chip(equation, mark(equation), moment)
            };
            let table = &self.tables[block.index()];
            let mut flow = table.flow(table.strip(boundary).0);
            let chips = if let Some(reserved) = reserved.get(index) {
                let mut reserved = reserved.clone();
                listing::tidy(&mut reserved);
                let placed = reserved.into_iter().map(|equation| (equation, flow.next(&self.equation_text(equation))));
                // Until the whole is needed, a part of it stands in its place.
                let held =
                    placed.filter_map(|(whole, rect)| Some((*now.iter().find(|&&it| whole.contains(it))?, rect)));
                held.map(|(equation, rect)| Chip { rect, ..chip(equation) }).collect()
            } else {
                let below = set(boundary + 1).filter(|_| boundary < last);
                let chips = match below {
                    Some(below) => self.row_changes(now, below, chip),
                    None => now.iter().copied().map(chip).collect(),
                };
                let site = if boundary < last {
                    self.selection_of(Site::Inst(block, boundary as u32))
                } else {
                    Selection::Block(self.function.block(block).name.to_string())
                };
                abridge(chips, below.is_none(), site, flow)
            };
            strips.push(StripView { boundary: boundary as u32, chips });
        }
        strips
    }
}
