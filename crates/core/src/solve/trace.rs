//! The solver's run as a numbered sequence of steps.

use super::{ConflictId, Solution, Visit};
use crate::ir::{BlockId, Function, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A visit starts: the block's end takes what its successors need.
    Join,
    Inst(u32),
    /// The last step: the parameters must settle what reaches the entry.
    Entry,
}

impl Action {
    /// The one that undoes a site's effects.
    pub fn of(function: &Function, site: Site) -> Self {
        match site {
            Site::Entry => Self::Entry,
            Site::Inst(_, inst) => Self::Inst(inst),
            Site::Edge(edge) => function.edge(edge).inst.map_or(Self::Join, Self::Inst),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// One past the last visit for the entry check.
    pub visit: usize,
    pub block: BlockId,
    pub action: Action,
}

/// Indexes a solution's visits. It holds no equations: [`Solution::replay`] recomputes those inside a block.
#[derive(Debug, Default)]
pub struct Trace {
    visits: Vec<Visit>,
    /// The number of each visit's first step, and then that of the entry check.
    first_steps: Vec<usize>,
    visits_by_block: Vec<Vec<usize>>,
}

impl Trace {
    pub fn new(function: &Function, solution: &Solution) -> Self {
        let visits = solution.visits().to_vec();
        let mut first_steps = vec![0];
        let mut visits_by_block = vec![Vec::new(); function.blocks.len()];
        for (index, visit) in visits.iter().enumerate() {
            first_steps.push(first_steps[index] + 1 + function.block(visit.block).insts.len());
            visits_by_block[visit.block.index()].push(index);
        }
        Self { visits, first_steps, visits_by_block }
    }

    /// Zero where value flow was not checked.
    pub fn step_count(&self) -> usize {
        if self.visits.is_empty() { 0 } else { self.first_step(self.visits.len()) + 1 }
    }

    pub fn visits(&self) -> &[Visit] {
        &self.visits
    }

    pub fn first_step(&self, visit: usize) -> usize {
        self.first_steps[visit]
    }

    pub fn visits_of(&self, block: BlockId) -> &[usize] {
        self.visits_by_block.get(block.index()).map_or(&[], Vec::as_slice)
    }

    pub fn step(&self, number: usize) -> Step {
        let visit = self.first_steps.partition_point(|&first| first <= number) - 1;
        let Some(&Visit { block, .. }) = self.visits.get(visit) else {
            return Step { visit, block: BlockId(0), action: Action::Entry };
        };
        let action = if number == self.first_step(visit) {
            Action::Join
        } else {
            Action::Inst((self.first_step(visit + 1) - 1 - number) as u32)
        };
        Step { visit, block, action }
    }

    pub fn number(&self, visit: usize, action: Action) -> usize {
        match action {
            Action::Join | Action::Entry => self.first_step(visit),
            Action::Inst(inst) => self.first_step(visit + 1) - 1 - inst as usize,
        }
    }

    /// The step at which the solver first met a break.
    pub fn step_of_conflict(&self, function: &Function, solution: &Solution, id: ConflictId) -> usize {
        self.number(solution.conflicts().visit_of(id), Action::of(function, solution.conflicts().get(id).at.site))
    }

    /// The block's last visit before visit number `visit`.
    pub fn previous_visit(&self, block: BlockId, visit: usize) -> Option<usize> {
        let visits = self.visits_of(block);
        visits[..visits.partition_point(|&earlier| earlier < visit)].last().copied()
    }

    /// How many equations were at a block's start when visit number `visit` began.
    pub fn known(&self, block: BlockId, visit: usize) -> usize {
        self.previous_visit(block, visit).map_or(0, |earlier| self.visits[earlier].known as usize)
    }

    /// The visits that were waiting while visit number `visit` ran, in the order in which they came.
    pub fn worklist(&self, visit: usize) -> impl Iterator<Item = &Visit> {
        let horizon = self.visits.get(visit).map_or(0, |current| current.iteration + 1);
        let later = self.visits.iter().skip(visit + 1).take_while(move |later| later.iteration <= horizon);
        later.filter(move |later| later.queued_by.is_none_or(|cause| (cause as usize) < visit))
    }
}
