//! Runs the programs before and after allocation side by side on numbers, along a fault's path.
//!
//! Each side computes from its own inputs. An opcode that is not known here gives a number made from its name, its
//! instruction and its inputs, so equal inputs still give equal results.

use crate::witness::Run;
use itertools::Itertools;
use regscope_core::Flow;
use regscope_core::ir::{Bytes, Effect, Equation, Expression, Function, Site, SpaceId};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// No register is wider, and a renaming of a whole value names more bytes than there are.
const MAX_BYTES: u32 = 256;

/// What one instruction, edge or entry did. `None` is junk.
#[derive(Debug)]
pub struct Moment {
    pub site: Site,
    /// Each value that is set, and then each location, with its number.
    pub results: [Vec<(String, Option<i128>)>; 2],
    /// Each read whose location does not have its value's number: both names, and both numbers.
    pub misreads: Vec<[(String, Option<i128>); 2]>,
}

/// The run that ends at the fault's read.
pub fn execute(function: &Function, flow: &Flow) -> Vec<Moment> {
    let read = flow.effects.last().expect("the read is the last effect of a flow");
    let run = Run::new(function, &[&flow.approach[..], &flow.path].concat(), *read);
    let attempt = |is_wide| {
        let mut runner =
            Runner { function, memory: FxHashMap::default(), is_wide, moments: Vec::new(), inputs: Default::default() };
        for &point in &run.points {
            runner.enter(point.site, point.effect == 0);
            runner.perform(function.effect(point).expect("a run is made of effects"));
        }
        runner.enter(read.site, read.effect == 0);
        runner.perform(&Effect::Read(flow.wanted));
        runner.moments
    };
    // Small numbers are easier to follow, but they may agree by chance, and they hide the loss of upper bytes.
    Some(attempt(false))
        .filter(|moments| moments.last().is_some_and(|last| !last.misreads.is_empty()))
        .unwrap_or_else(|| attempt(true))
}

type Content = Vec<Option<u8>>;

struct Runner<'a> {
    function: &'a Function,
    memory: FxHashMap<(SpaceId, u32), Option<u8>>,
    is_wide: bool,
    moments: Vec<Moment>,
    /// What the instruction in hand has read, on each side.
    inputs: [Vec<Content>; 2],
}

fn number(content: &[Option<u8>]) -> Option<i128> {
    let bytes = &content[..content.len().min(16)];
    let unused = 128 - 8 * bytes.len().max(1) as u32;
    Some(
        bytes.iter().rev().try_fold(0, |number: i128, &byte| Some(number << 8 | i128::from(byte?)))? << unused
            >> unused,
    )
}

fn content(number: i128, len: u32) -> Content {
    (0..len.min(MAX_BYTES)).map(|index| Some((number >> (8 * (index % 16))) as u8)).collect()
}

impl Runner<'_> {
    fn enter(&mut self, site: Site, is_start: bool) {
        if is_start || self.moments.last().is_none_or(|last| last.site != site) {
            self.moments.push(Moment { site, results: Default::default(), misreads: Vec::new() });
            self.inputs = Default::default();
        }
    }

    fn moment(&mut self) -> &mut Moment {
        self.moments.last_mut().expect("a site was entered")
    }

    fn read(&self, bytes: Bytes) -> Content {
        (0..bytes.len.min(MAX_BYTES))
            .map(|offset| self.memory.get(&(bytes.space, bytes.start + offset)).copied().flatten())
            .collect()
    }

    fn store(&mut self, to: Bytes, content: Content) {
        self.memory.extend((to.start..).map(|offset| (to.space, offset)).zip(content));
    }

    /// As far as a value goes, though more may be written with it.
    fn shown(&self, bytes: Bytes) -> (String, Option<i128>) {
        let spaces = &self.function.spaces;
        let size = if spaces.is_value(bytes) {
            spaces[bytes.space].size.saturating_sub(bytes.start).max(1)
        } else {
            bytes.len
        };
        (spaces.holder_name(bytes), number(&self.read(bytes.slice(0, bytes.len.min(size)))))
    }

    fn write(&mut self, to: Bytes, content: Content) {
        self.store(to, content);
        let (side, shown) = (usize::from(!self.function.spaces.is_value(to)), self.shown(to));
        if to.start == 0 || side == 1 {
            self.moment().results[side].push(shown);
        }
    }

    fn invent(&self, seed: impl std::hash::Hash) -> i128 {
        let hash = FxBuildHasher.hash_one(seed);
        if self.is_wide {
            i128::from(hash) << 64 | i128::from(hash | 0x0101_0101_0101_0101)
        } else {
            i128::from(hash % 90 + 10)
        }
    }

    /// The `index`th result of the instruction in hand, on one side.
    fn result(&self, index: usize, inputs: &[Content]) -> Option<i128> {
        let site = self.moments.last()?.site;
        let inst = self.function.inst(site).filter(|_| matches!(site, Site::Inst(..)));
        let mut words = inst.map_or("", |inst| &inst.operation).split(' ');
        let (name, literals) = (words.next()?, words.filter_map(|word| word.parse().ok()));
        let numbers: Vec<i128> =
            inputs.iter().map(|input| number(input)).chain(literals.map(Some)).collect::<Option<_>>()?;
        Some(match (name, &numbers[..], index) {
            ("const" | "move", &[only], 0) => only,
            ("add", &[left, right], 0) => left.wrapping_add(right),
            ("sub", &[left, right], 0) => left.wrapping_sub(right),
            ("mul", &[left, right], 0) => left.wrapping_mul(right),
            ("neg", &[only], 0) => only.wrapping_neg(),
            ("less", &[left, right], 0) => (left < right).into(),
            _ => self.invent((name, inst.map(|inst| &inst.id), index, numbers)),
        })
    }

    fn define(&mut self, pairs: &[Equation]) {
        let first = |pair: &Equation| pairs.iter().position(|other| other.value == pair.value).unwrap_or(0);
        for (pair, side) in pairs.iter().cartesian_product(0..2) {
            let to = [pair.value, pair.location][side];
            let result = self.result(first(pair), &self.inputs[side]);
            self.write(
                to,
                result.map_or_else(|| vec![None; to.len.min(MAX_BYTES) as usize], |number| content(number, to.len)),
            );
        }
    }

    fn perform(&mut self, effect: &Effect) {
        match effect {
            Effect::Leave(_) => {}
            Effect::Read(pair) => {
                let sides = [self.read(pair.value), self.read(pair.location)];
                // A number shows 16 bytes, so in a wider value those must be the ones that differ.
                if let Some(lane) = sides[0].chunks(16).zip(sides[1].chunks(16)).position(|(left, right)| left != right)
                {
                    let rest = pair.slice(16 * lane as u32, pair.size() - 16 * lane as u32);
                    let misread = [self.shown(rest.value), self.shown(rest.location)];
                    self.moment().misreads.push(misread);
                }
                self.inputs.iter_mut().zip(sides).for_each(|(inputs, content)| inputs.push(content));
            }
            Effect::Write(pairs) => self.define(pairs),
            Effect::Scramble(pairs) => {
                for pair in pairs.iter() {
                    let junk = content(self.invent((self.moments.len(), pair)), pair.size());
                    self.store(pair.value, junk.clone());
                    self.store(pair.location, junk);
                }
            }
            Effect::Clobber(_) | Effect::Undefine(_) => {
                effect.targets().for_each(|lost| self.store(lost, vec![None; lost.len.min(MAX_BYTES) as usize]))
            }
            Effect::Copy(_, copies) => {
                let contents = copies.iter().map(|copy| self.read(copy.from)).collect_vec();
                copies.iter().zip(contents).rev().for_each(|(copy, content)| self.write(copy.to, content));
            }
            Effect::Remat(pair) => self.write(pair.location, self.read(pair.value)),
            Effect::Compute(target, expression) => {
                let result = match &**expression {
                    Expression::Constant(number) => number
                        .to_le_bytes()
                        .into_iter()
                        .chain(std::iter::repeat(0))
                        .map(Some)
                        .take(target.len.min(MAX_BYTES) as usize)
                        .collect(),
                    Expression::Apply { name, inputs } => content(
                        self.invent((name, inputs.iter().flat_map(|&input| self.read(input)).collect_vec())),
                        target.len,
                    ),
                };
                self.write(*target, result);
            }
        }
    }
}
