//! Whether two memory accesses may pass each other, as far as the dump shows.

use super::classify;
use super::pair::Pair;
use super::rows::Steps;
use super::slots;
use super::walk::Code;
use crate::mir::{Instruction, Operand, edges};
use crate::pipeline::Freedom;
use crate::table::Flag;
use crate::target::Subtarget;
use itertools::Itertools;
use regscope_core::ir::BlockId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Disjoint,
    /// Only alias analysis can tell.
    Unknown,
    /// An access has no memory operand, so not even alias analysis can.
    Opaque,
    Overlapping,
}

/// The bytes from `start` to `end`, past some base.
#[derive(Clone)]
struct Extent<B> {
    base: B,
    start: i64,
    end: i64,
}

/// An operand's text, and how often it had been written.
type Version<'a> = (&'a str, &'a str, u32);

struct Access<'a> {
    by_operands: Option<Extent<SmallVec<[Version<'a>; 2]>>>,
    /// By the pointers of its memory operands. `None` is one that names none.
    by_pointers: SmallVec<[Option<Extent<&'a str>>; 1]>,
}

impl<B: PartialEq> Extent<B> {
    fn overlaps(&self, other: &Self) -> Option<bool> {
        (self.base == other.base).then_some(self.start < other.end && other.start < self.end)
    }
}

impl<'a> Access<'a> {
    fn new(subtarget: Subtarget, instruction: &Instruction<'a>, version: impl Fn(&Operand) -> u32) -> Self {
        let by_operands = subtarget.hooks.addresses(instruction).into_iter().exactly_one().ok().and_then(|address| {
            let operands = [address.base]
                .into_iter()
                .chain(address.others.iter().copied())
                .map(|index| &instruction.explicit()[index]);
            let base = operands.map(|operand| {
                (operand.text(), operand.register().map_or("", |register| register.part), version(operand))
            });
            let width = slots::width(subtarget, instruction, &address)
                .filter(|_| subtarget.hooks.stack_adjustment(instruction) == 0)?;
            Some(Extent {
                base: base.collect(),
                start: address.offset,
                end: address.offset.saturating_add(width.into()),
            })
        });
        let by_pointers = instruction.memory_operands().map(|memory| {
            let (base, start) = memory.pointer()?;
            let width = memory.width(subtarget.description.pointer_size);
            Some(Extent { base, start, end: width.map_or(i64::MAX, |width| start + i64::from(width)) })
        });
        Self { by_operands, by_pointers: by_pointers.collect() }
    }

    fn relation(&self, other: &Self) -> Relation {
        if let Some(overlaps) =
            self.by_operands.as_ref().zip(other.by_operands.as_ref()).and_then(|(left, right)| left.overlaps(right))
        {
            return if overlaps { Relation::Overlapping } else { Relation::Disjoint };
        }
        if self.by_pointers.is_empty() || other.by_pointers.is_empty() {
            return Relation::Opaque;
        }
        let is_object = |base: &str| base.starts_with('@') || base.starts_with("%stack.");
        let are_apart = |(left, right): (&Option<Extent<&str>>, &Option<Extent<&str>>)| match (left, right) {
            (Some(left), Some(right)) => match left.overlaps(right) {
                Some(overlaps) => !overlaps,
                // No pointer of the program leads into a spill slot.
                None => {
                    (is_object(left.base) && is_object(right.base))
                        || [left, right].iter().any(|slot| slot.base.starts_with("%stack."))
                }
            },
            _ => false,
        };
        if self.by_pointers.iter().cartesian_product(&other.by_pointers).all(are_apart) {
            Relation::Disjoint
        } else {
            Relation::Unknown
        }
    }
}

/// Two accesses of a stretch that changed places, by their steps before the pass.
pub(super) struct Crossing {
    pub first: usize,
    pub second: usize,
    pub relation: Relation,
}

/// The worst crossing of each paired access that the pass moved up, unless the dump shows that it is harmless.
pub(super) fn crossings(subtarget: Subtarget, steps: &Steps) -> Vec<Crossing> {
    let is_access = |step: &&super::rows::Step| {
        step.is_paired
            && step.meaning.operation.as_ref().is_some_and(|operation| operation.is_store || operation.memory.is_some())
    };
    if steps.before.iter().filter(is_access).is_sorted_by_key(|step| step.partner) {
        return Vec::new();
    }
    let mut versions = FxHashMap::<&str, u32>::default();
    let name = |register: &crate::mir::Register<'_>| {
        register.physical().map(|physical| subtarget.table.register_at(physical.runs[0].root).name)
    };
    let (mut accesses, mut crossings) = (Vec::<(usize, Access)>::new(), Vec::new());
    for (second, step) in steps.before.iter().enumerate() {
        let instruction = step.item.instruction;
        if is_access(&step) {
            let version = |operand: &Operand| {
                operand
                    .register()
                    .and_then(|register| versions.get(name(register).unwrap_or(register.name)))
                    .copied()
                    .unwrap_or(0)
            };
            let access = Access::new(subtarget, instruction, version);
            let passed = accesses.iter().filter(|&&(first, _)| {
                let earlier = &steps.before[first];
                earlier.partner > step.partner && (earlier.is_store() || step.is_store())
            });
            let worst = passed.map(|(first, earlier)| (earlier.relation(&access), *first)).max();
            if let Some((relation, first)) = worst.filter(|&(relation, _)| relation != Relation::Disjoint) {
                crossings.push(Crossing { first, second, relation });
            }
            accesses.push((second, access));
        }
        for result in instruction.registers().filter(|result| result.is_def) {
            *versions.entry(name(result).unwrap_or(result.name)).or_default() += 1;
        }
    }
    crossings
}

/// The results of the loads that the pass sank past stores, in SSA form, where nothing shows that to be wrong. The
/// flag says whether only alias analysis shows it to be right.
pub(super) fn sunk_loads<'a>(pair: Pair<'a>, after: &Code<'a>) -> (FxHashSet<&'a str>, bool) {
    let (mut sunk, mut is_assumed) = (FxHashSet::default(), false);
    if !pair.may(Freedom::AsksAliases) || !pair.before.has(crate::mir::Property::IsSsa) {
        return (sunk, is_assumed);
    }
    let result = |load: &Instruction<'a>| {
        load.result().filter(|result| result.is_virtual() && load.is(Flag::Loads)).map(|result| result.name)
    };
    let origins: FxHashMap<_, _> =
        pair.before.indexed().filter_map(|(position, load)| Some((result(load)?, position))).collect();
    let mut cfg = None;
    for ((target, end), load) in pair.after.indexed() {
        let Some((name, &(block, index))) = result(load).and_then(|name| Some((name, origins.get(name)?))) else {
            continue;
        };
        let origin = &pair.before.blocks[block];
        let Some(&source) = after.indexes.get(origin.name).filter(|&&source| source != target) else { continue };
        let cfg = cfg.get_or_insert_with(|| edges::cfg(pair.after, &after.indexes));
        let (mut between, mut pending) = (FxHashSet::default(), vec![BlockId::new(target)]);
        while let Some(block) = pending.pop() {
            pending.extend(cfg.predecessors(block).filter(|&above| above.index() != source && between.insert(above)));
        }
        let passed = between.iter().flat_map(|block| &pair.after.blocks[block.index()].instructions);
        let passed =
            passed.chain(&origin.instructions[index + 1..]).chain(&pair.after.blocks[target].instructions[..end]);
        let access = Access::new(pair.subtarget, &origin.instructions[index], |_| 0);
        let stores =
            passed.filter(|store| classify::is_store(store) && store.is(Flag::Stores) && !store.is(Flag::Call));
        let worst = stores.map(|store| access.relation(&Access::new(pair.subtarget, store, |_| 0))).max();
        if matches!(worst, Some(Relation::Disjoint | Relation::Unknown)) {
            sunk.insert(name);
            is_assumed |= worst == Some(Relation::Unknown);
        }
    }
    (sunk, is_assumed)
}
