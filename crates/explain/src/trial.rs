//! Tries one small change on a function's effects, and asks the solver whether it is then valid.

use crate::repair::{Change, Mentions};
use regscope_core::ir::{Assignment, Bytes, Effect, Expression, Function, Inst, Side, Site, Spaces, StorageKind};
use regscope_core::{Requirement, is_valid};

pub(crate) struct Trial {
    function: Function,
}

impl Trial {
    /// What the reader found is left out, as only the reader could tell whether it is mended.
    pub fn new(function: &Function) -> Self {
        Self { function: Function { findings: Vec::new(), ..function.clone() } }
    }

    pub fn mends(&mut self, change: Change) -> bool {
        match change {
            Change::Replace { site: Site::Inst(block, row), old, new, mentions } => {
                let mut changed = self.function.block(block).insts[row as usize].clone();
                relocate(&self.function.spaces, &mut changed, old, new, mentions).is_some()
                    && self.is_valid_with(block.index(), row, changed)
            }
            Change::Delete(Site::Inst(block, row)) => {
                let mut changed = self.function.block(block).insts[row as usize].clone();
                delete(&self.function.spaces, &mut changed);
                self.is_valid_with(block.index(), row, changed)
            }
            Change::Insert { block, boundary, to, from } => {
                let effects = vec![Effect::Copy(Side::After, [Assignment::new(to, from)].into())];
                let (block, boundary) = (block.index(), boundary as usize);
                self.function.blocks[block].insts.insert(boundary, Inst { effects, ..Inst::default() });
                let is_valid = is_valid(&self.function);
                self.function.blocks[block].insts.remove(boundary);
                is_valid
            }
            _ => false,
        }
    }

    fn is_valid_with(&mut self, block: usize, row: u32, inst: Inst) -> bool {
        let original = std::mem::replace(&mut self.function.blocks[block].insts[row as usize], inst);
        let is_valid = is_valid(&self.function);
        self.function.blocks[block].insts[row as usize] = original;
        is_valid
    }
}

/// Takes a move out of the code after. A copy of the program's that shares its row stays.
pub fn delete(spaces: &Spaces, inst: &mut Inst) {
    inst.effects.retain(|effect| effect.targets().all(|target| spaces.is_value(target)));
    (inst.after, inst.constraints) = (None, Vec::new());
}

/// Changes the instruction's effects and constraints. `None` if it has no such operand, or the program fixes its place.
pub fn relocate(spaces: &Spaces, inst: &mut Inst, old: Bytes, new: Bytes, mentions: Mentions) -> Option<()> {
    Relocation { spaces, old, new }.apply(inst, mentions)
}

struct Relocation<'a> {
    spaces: &'a Spaces,
    old: Bytes,
    new: Bytes,
}

impl Relocation<'_> {
    fn is_old(&self, run: Bytes) -> bool {
        run.space == self.old.space && (self.spaces[run.space].storage != StorageKind::Frame || run.overlaps(self.old))
    }

    /// `None` if the new location has no such bytes.
    fn shift(&self, run: &mut Bytes) -> Option<()> {
        let start = (run.start + self.new.start).checked_sub(self.old.start)?;
        *run = Bytes::new(self.new.space, start, run.len);
        let space = &self.spaces[run.space];
        (space.storage != StorageKind::Register || run.end() <= space.size).then_some(())
    }

    fn apply(&self, inst: &mut Inst, mentions: Mentions) -> Option<()> {
        let mut inputs = Vec::new();
        let mut results = Vec::new();
        let mut rests = Vec::new();
        for effect in &mut inst.effects {
            match effect {
                Effect::Read(pair) => inputs.push((Some(pair.value), &mut pair.location)),
                Effect::Write(pairs) => {
                    results.extend(pairs.iter_mut().map(|pair| (Some(pair.value), &mut pair.location)));
                }
                Effect::Remat(pair) => results.push((None, &mut pair.location)),
                Effect::Copy(Side::After, copies) => {
                    for Assignment { to, from } in copies {
                        results.push((None, to));
                        inputs.push((None, from));
                    }
                }
                Effect::Compute(target, expression) => {
                    results.push((None, target));
                    if let Expression::Apply { inputs: runs, .. } = &mut **expression {
                        inputs.extend(runs.iter_mut().map(|run| (None, run)));
                    }
                }
                // What a result does to the rest of its register moves with it.
                Effect::Clobber(runs) if !inst.is_call && runs.iter().all(|&run| self.is_old(run)) => rests.push(runs),
                _ => {}
            }
        }
        inputs.retain(|(_, run)| self.is_old(**run));
        results.retain(|(_, run)| self.is_old(**run));
        match mentions {
            Mentions::All => {}
            Mentions::Result => inputs.clear(),
            Mentions::Inputs => results.clear(),
            Mentions::Input(index) => (inputs, results) = (vec![inputs.into_iter().nth(index)?], Vec::new()),
        }
        let [read, written] = [&inputs, &results].map(|runs| Vec::from_iter(runs.iter().filter_map(|run| run.0)));
        let is_fixed = read.iter().chain(&written).any(|&value| self.spaces.is_precoloured(value));
        if is_fixed || inputs.len() + results.len() == 0 {
            return None;
        }
        for runs in rests.into_iter().filter(|_| !results.is_empty()) {
            *runs = runs.iter().copied().filter_map(|mut run| self.shift(&mut run).map(|()| run)).collect();
        }
        inputs.into_iter().chain(results).try_for_each(|(_, run)| self.shift(run))?;

        let follow = |values: &[Bytes], value: Bytes, place: &mut [Bytes]| {
            let moves = values.iter().any(|moved| moved.overlaps(value));
            place.iter_mut().filter(|run| moves && self.is_old(**run)).try_for_each(|run| self.shift(run))
        };
        inst.constraints.iter_mut().try_for_each(|constraint| match &mut constraint.requirement {
            Requirement::Reuse(input, place) => {
                follow(&read, *input, place).and(follow(&written, constraint.value, &mut constraint.location))
            }
            _ => follow(&[&read[..], &written].concat(), constraint.value, &mut constraint.location),
        })
    }
}
