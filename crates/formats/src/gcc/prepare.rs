//! Takes both listings from RTL to steps in which constants and slots are known.

use super::bases::Bases;
use super::callees::Callees;
use super::calls::Calls;
use super::flow::Flow;
use super::frame::Frame;
use super::invariant::Invariant;
use super::known::Analysis;
use super::listing::Listing;
use super::mode;
use super::step::{Destination, Expr, Place, Step};
use super::storage::{self, Storage};
use super::target::Target;
use super::translate::Translator;
use itertools::Itertools;
use regscope_core::ir::{Bytes, Side, StorageKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;

const SIDES: [Side; 2] = [Side::Before, Side::After];
/// How GCC names the entries of its constant pool.
pub const POOL: &str = "*.LC";

/// Each list has the side before allocation first.
pub struct Pair<'p> {
    pub listings: &'p [Listing<'p>; 2],
    pub flows: &'p [Flow; 2],
    pub target: &'static Target,
    pub bases: &'p Bases,
    pub callees: &'p Callees,
}

pub struct Prepared {
    pub storage: Storage,
    pub steps: [Vec<Step>; 2],
    pub calls: Calls,
    pub frame: Frame,
    pub stack_pointer: Bytes,
    /// Whether a pseudo is written through a `subreg` that is wider than it.
    pub has_wide_writes: bool,
    /// Whether allocation added a load from an entry of the constant pool that the code before has too.
    pub has_pool_reloads: bool,
}

impl Prepared {
    /// Whether a rejection may rest on something that the dump leaves open.
    pub fn has_doubt(&self) -> bool {
        self.calls.has_doubt || self.has_wide_writes
    }
}

impl Pair<'_> {
    pub fn prepare(&self, is_trusting: bool) -> Prepared {
        let mut storage = Storage::new(self.target);
        self.survey_before(&mut storage);
        let stack_pointers = SIDES.map(|side| storage.hard(side, self.target.stack_pointer, ""));
        let mut steps = SIDES.map(|side| {
            let mut translator = Translator { storage: &mut storage, bases: self.bases, side, increments: Vec::new() };
            self.listings[side as usize].insns.iter().map(|insn| translator.step(insn)).collect_vec()
        });
        for number in storage.precoloured() {
            let name = storage.mentioned(Side::Before, number).map(|value| storage.spaces[value.space].name.clone());
            storage.hard(Side::After, number, &name.unwrap_or_default());
        }
        self.refuse_strangers(&mut steps[1]);
        let has_wide_writes = self.find_wide_writes(&mut storage, &mut steps[0], is_trusting);
        let calls = Calls::new(&self.listings[1], &storage, self.callees, is_trusting);
        for side in SIDES {
            calls.annotate(side, &self.listings[side as usize], &mut steps[side as usize]);
        }

        let analyse = |side: Side, steps: &mut [Step], aliases: &FxHashMap<Invariant, Invariant>| {
            let written =
                steps.iter().flat_map(Step::destinations).flat_map(|to| to.runs()).map(|run| run.space).counts();
            let once = written
                .into_iter()
                .filter(|&(space, count)| count == 1 && storage.spaces[space].storage == StorageKind::Virtual);
            let analysis = Analysis {
                listing: &self.listings[side as usize],
                flow: &self.flows[side as usize],
                bases: self.bases,
                stack_pointer: stack_pointers[side as usize],
                is_big_endian: self.target.is_big_endian,
                aliases,
                set_once: once.map(|(space, _)| (space, None)).collect(),
            };
            analysis.annotate(steps);
        };
        let [before, after] = &mut steps;
        analyse(Side::Before, before, &FxHashMap::default());
        let (aliases, has_changed) = self.follow_notes(before);
        if has_changed {
            analyse(Side::Before, before, &aliases);
        }
        analyse(Side::After, after, &aliases);
        let frame =
            Frame::lay_out([before, after], self.bases, stack_pointers, &mut storage.spaces, self.target.is_big_endian);
        Prepared {
            storage,
            steps,
            calls,
            frame,
            stack_pointer: stack_pointers[0],
            has_wide_writes,
            has_pool_reloads: self.has_pool_reloads(),
        }
    }

    /// What must be known before any register is turned into bytes.
    fn survey_before(&self, storage: &mut Storage) {
        for insn in &self.listings[0].insns {
            storage.has_wide_scalars |=
                self.target.name == "s390x" && insn.name().contains("tf") && insn.name().ends_with("_vr");
            insn.pattern().walk(&mut |rtx| {
                let inner = rtx
                    .operands
                    .first()
                    .filter(|inner| rtx.code == "subreg" && inner.code == "reg" && storage::is_pseudo(inner));
                if let Some((inner, size)) = inner.zip(inner.and_then(|_| mode::size(rtx.mode, self.target))) {
                    storage.pseudo(inner, size);
                }
            });
        }
    }

    /// Allocation need not keep the bytes beyond a pseudo's own mode, yet on some targets code relies on them. With
    /// `is_trusting`, they are dropped as soon as they are written.
    fn find_wide_writes(&self, storage: &mut Storage, before: &mut [Step], is_trusting: bool) -> bool {
        let mut is_found = false;
        for (insn, step) in self.listings[0].insns.iter().zip(before) {
            let sets = insn.pattern().parts().iter().filter(|part| part.code == "set");
            for to in sets.filter_map(|set| set.operands.first()).filter(|to| to.code == "subreg") {
                let Some(inner) = to.operands.first().filter(|it| it.code == "reg" && storage::is_pseudo(it)) else {
                    continue;
                };
                let sizes = mode::size(inner.mode, self.target).zip(mode::size(to.mode, self.target));
                let Some((own, wide)) = sizes.filter(|(own, wide)| own < wide) else { continue };
                is_found = true;
                if let Some(whole) = storage.pseudo(inner, wide).filter(|_| is_trusting) {
                    let runs = [whole.slice(own, wide - own)].into_iter().collect();
                    step.clobbers.push(Destination::Place(Place { runs, ..Place::default() }, Default::default()));
                }
            }
        }
        is_found
    }

    /// After allocation: entries of the constant pool, and operations of the target's own, that are new.
    fn refuse_strangers(&self, after: &mut [Step]) {
        let (mut entries, mut unspecs) = (FxHashSet::default(), FxHashSet::default());
        for insn in &self.listings[0].insns {
            for rtx in [insn.pattern()].into_iter().chain(insn.note("REG_EQUIV")) {
                rtx.walk(&mut |rtx| match rtx.code {
                    "symbol_ref" if rtx.word(0).starts_with(POOL) => _ = entries.insert(rtx.word(0)),
                    "unspec" => _ = unspecs.insert(rtx.word(0)),
                    _ => {}
                });
            }
        }
        for (insn, step) in self.listings[1].insns.iter().zip(after).filter(|(_, step)| !step.is_marker) {
            insn.pattern().walk(&mut |rtx| match rtx.code {
                "symbol_ref" if rtx.word(0).starts_with(POOL) && !entries.contains(rtx.word(0)) => {
                    step.trouble = Some(format!(
                        "allocation put a constant in {}, and the dump does not show what is there",
                        &rtx.word(0)[1..]
                    ));
                }
                // A target may reload through one, as PowerPC does between its two kinds of register.
                "unspec" if !unspecs.contains(rtx.word(0)) => {
                    step.trouble.get_or_insert_with(|| {
                        format!("allocation added {}, whose meaning is the target's own", rtx.word(0))
                    });
                }
                _ => {}
            });
        }
    }

    fn has_pool_reloads(&self) -> bool {
        let mentions = |listing: &Listing| {
            let mut uids = FxHashSet::default();
            for insn in &listing.insns {
                insn.pattern().walk(&mut |rtx| {
                    if rtx.code == "symbol_ref" && rtx.word(0).starts_with(POOL) {
                        uids.insert(insn.uid);
                    }
                });
            }
            uids
        };
        !mentions(&self.listings[1]).is_subset(&mentions(&self.listings[0]))
    }

    /// Those that still have a register after allocation, though no instruction there gives them a value.
    fn pseudos_never_set(&self) -> FxHashSet<u32> {
        let (mut named, mut set) = (FxHashSet::default(), FxHashSet::default());
        for insn in &self.listings[1].insns {
            insn.pattern().walk(&mut |rtx| match rtx.code {
                "reg" => named.extend(storage::origin(rtx)),
                "set" => set.extend(rtx.operands.first().filter(|to| to.code == "reg").and_then(storage::origin)),
                _ => {}
            });
        }
        &named - &set
    }

    /// Allocation may delete a definition, and use its note instead. Gives what the notes say is equal, and whether any says so.
    fn follow_notes(&self, before: &mut [Step]) -> (FxHashMap<Invariant, Invariant>, bool) {
        let kept: FxHashSet<u32> = self.listings[1].insns.iter().map(|insn| insn.uid).collect();
        let shared = LazyCell::new(|| self.pseudos_never_set());
        let (mut aliases, mut has_changed) = (FxHashMap::default(), false);
        for (insn, step) in self.listings[0].insns.iter().zip(before) {
            let (Some((note, is_lasting)), [set]) = (&step.note, &mut step.sets[..]) else { continue };
            let Some(noted) = note
                .invariant()
                .map(|it| it.narrowed(set.from.size()))
                .filter(|noted| set.value.as_ref() != Some(noted))
            else {
                continue;
            };
            let is_deleted = *is_lasting && !kept.contains(&insn.uid);
            let target = insn.pattern().parts().first().and_then(|set| storage::origin(set.operands.first()?));
            // A copy is also deleted when both its ends get one register, and then its note is not used.
            let is_coalesced = || set.from.place().is_some() && target.is_some_and(|pseudo| shared.contains(&pseudo));
            match &set.value {
                Some(value) if value.as_number().is_none() && (is_deleted || matches!(set.from, Expr::Memory(_))) => {
                    aliases.entry(value.clone()).or_insert(noted);
                }
                None if is_deleted && !is_coalesced() && set.from.is_pure() => set.from = Expr::Invariant(noted),
                _ => continue,
            }
            has_changed = true;
        }
        (aliases, has_changed)
    }
}
