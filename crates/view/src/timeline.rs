//! The solver's visits, for scrubbing and for striding over steps.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Zero where value flow was not checked. The last step is the entry check.
    pub step_count: usize,
    pub visits: Vec<TimelineVisit>,
    /// The steps at which faults are met, in order.
    pub faults: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineVisit {
    pub first_step: usize,
    pub block: String,
    pub iteration: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Instruction,
    Block,
    Iteration,
}

impl Timeline {
    pub fn last_step(&self) -> usize {
        self.step_count.saturating_sub(1)
    }

    /// One past the last step of a visit.
    pub fn end_of(&self, visit: usize) -> usize {
        self.visits.get(visit + 1).map_or(self.last_step(), |next| next.first_step)
    }

    /// The steps that complete a block or an iteration.
    fn stops(&self, stride: Stride) -> impl DoubleEndedIterator<Item = usize> {
        let completes = move |&index: &usize| {
            stride != Stride::Iteration
                || self.visits.get(index + 1).is_none_or(|next| next.iteration != self.visits[index].iteration)
        };
        (0..self.visits.len()).filter(completes).map(|index| self.end_of(index) - 1)
    }

    pub fn forward(&self, step: usize, stride: Stride) -> usize {
        let next =
            if stride == Stride::Instruction { Some(step + 1) } else { self.stops(stride).find(|&stop| stop > step) };
        next.map_or(self.last_step(), |next| next.min(self.last_step()))
    }

    pub fn back(&self, step: usize, stride: Stride) -> usize {
        if stride == Stride::Instruction { step.checked_sub(1) } else { self.stops(stride).rfind(|&stop| stop < step) }
            .unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strides_stop_where_a_block_or_an_iteration_is_complete() {
        let visit = |(first_step, iteration)| TimelineVisit { first_step, block: String::new(), iteration };
        let timeline =
            Timeline { step_count: 10, visits: [(0, 1), (3, 1), (5, 2)].map(visit).into(), faults: Vec::new() };
        let walk = |stride| {
            Vec::from_iter(std::iter::successors(Some(0), |&step| (step < 9).then(|| timeline.forward(step, stride))))
        };
        assert_eq!(walk(Stride::Block), [0, 2, 4, 8, 9]);
        assert_eq!(walk(Stride::Iteration), [0, 4, 8, 9]);
        assert_eq!([9, 8, 4, 0].map(|step| timeline.back(step, Stride::Iteration)), [8, 4, 0, 0]);
        assert_eq!(timeline.forward(9, Stride::Instruction), 9);
    }
}
