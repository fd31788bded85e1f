//! A guess at which places hold the same value, along one path from the entry. It only chooses between readings of
//! an instruction, such as the two orders of a sum. The solver then proves the one that is chosen.

use regscope_core::ir::{Bytes, Effect, SpaceId};
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Guess {
    /// By where a run starts. 0 is for what has not been written.
    contents: FxHashMap<(SpaceId, u32), u32>,
    count: u32,
}

impl Guess {
    pub fn content(&self, run: Bytes) -> u32 {
        self.contents.get(&(run.space, run.start)).copied().unwrap_or(0)
    }

    /// Gives these runs a content that nothing else has.
    pub fn write(&mut self, runs: &[Bytes]) {
        self.count += 1;
        self.contents.extend(runs.iter().map(|run| ((run.space, run.start), self.count)));
    }

    pub fn apply(&mut self, effect: &Effect) {
        match effect {
            Effect::Write(pairs) => pairs.iter().for_each(|pair| self.write(&[pair.value, pair.location])),
            Effect::Compute(target, _) => self.write(&[*target]),
            Effect::Copy(_, copies) => {
                for copy in copies {
                    self.contents.insert((copy.to.space, copy.to.start), self.content(copy.from));
                }
            }
            _ => {}
        }
    }
}
