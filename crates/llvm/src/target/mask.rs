//! A call's register mask, which lists what the call preserves.
//!
//! A log cuts a long mask short, and a MIR file gives only its name, so the text may stand for several masks.

use super::hooks::Description;
use crate::table::Table;
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::sync::{Arc, RwLock};

#[derive(Debug)]
pub(crate) struct Mask {
    /// For each root, how many of its low bytes every mask that fits the text preserves.
    pub surely: Vec<u32>,
    /// The same, for some mask that fits.
    pub possibly: Vec<u32>,
    /// The registers that some mask that fits lists.
    pub may_keep: FixedBitSet,
}

/// A log repeats a few masks throughout, so each is read once.
#[derive(Debug, Default)]
pub(crate) struct Masks(RwLock<FxHashMap<String, Arc<Mask>>>);

impl Masks {
    /// With interprocedural allocation every callee has a mask of its own.
    const MAX_KEPT: usize = 1000;

    pub(super) fn get(&self, table: &Table, description: &Description, text: &str) -> Arc<Mask> {
        if let Some(mask) = self.0.read().ok().and_then(|known| known.get(text).cloned()) {
            return mask;
        }
        let mask = Arc::new(read(table, description, text));
        if let Ok(mut known) = self.0.write()
            && known.len() < Self::MAX_KEPT
        {
            known.insert(text.into(), mask.clone());
        }
        mask
    }
}

impl Mask {
    /// Why the text may not say what is preserved.
    pub fn doubt(text: &str) -> String {
        if hidden_count(text).is_some() {
            "its register mask is cut short; add -print-regmask-num-regs=-1".into()
        } else {
            format!("what {text} preserves is unknown, or differs between versions; a log would show it")
        }
    }
}

fn hidden_count(text: &str) -> Option<usize> {
    text.strip_suffix(" more...>")?.rsplit(' ').next()?.parse().ok()
}

fn read(table: &Table, description: &Description, text: &str) -> Mask {
    let shown = text.split('$').skip(1).filter_map(|name| name.split([' ', ',', '>', ')']).next()).collect_vec();
    let (candidates, additions) = candidates(table, description, text, &shown);
    let preserved = |names: &[&str]| preserved_bytes(table, names.iter().chain(description.kept_by_calls).copied());
    if candidates.is_empty() {
        let mut may_keep = FixedBitSet::with_capacity(table.registers.len());
        may_keep.insert_range(..);
        return Mask { surely: preserved(&shown), possibly: vec![u32::MAX; table.registers.len()], may_keep };
    }
    let least = |left: Vec<u32>, right: Vec<u32>| left.into_iter().zip(right).map(|(a, b)| a.min(b)).collect();
    let surely = candidates.iter().map(|names| preserved(names)).reduce(least).unwrap_or_default();
    let listed = candidates.concat();
    // Names that the table lacks are parts that only track liveness.
    let mut may_keep: FixedBitSet =
        listed.iter().filter_map(|name| Some(usize::from(table.register(name)?.id))).collect();
    for added in additions.iter().filter_map(|name| table.register(name)) {
        may_keep.extend(table.sub_registers(added).iter().map(|&id| usize::from(id)));
    }
    Mask { surely, possibly: preserved(&[&listed, additions].concat()), may_keep }
}

/// Each list of preserved registers that the text may stand for, and the registers that a user may have added to one.
fn candidates<'a>(
    table: &Table,
    description: &Description,
    text: &str,
    shown: &[&'a str],
) -> (Vec<Vec<&'a str>>, &'static [&'static str]) {
    let known = table.masks.iter().map(|&(name, registers)| (name, registers.split(' ').collect_vec()));
    if text.starts_with("csr_") {
        return (known.filter(|&(name, _)| name == text).map(|(_, registers)| registers).collect(), &[]);
    }
    let Some(hidden) = hidden_count(text) else { return (vec![shown.to_vec()], &[]) };
    let (mut fitting, mut additions) = (Vec::new(), &[][..]);
    for (name, registers) in known.filter(|(_, registers)| registers.starts_with(shown)) {
        let Some(surplus) = (shown.len() + hidden).checked_sub(registers.len()) else { continue };
        // Each register that is added brings two names, or three in newer versions.
        let extras = description.extensible_mask.filter(|&(base, extras)| {
            base == name && [2, 3].iter().any(|names| surplus % names == 0 && surplus / names <= extras.len())
        });
        match extras {
            _ if surplus == 0 => fitting.push(registers),
            Some((_, extras)) => {
                fitting.push(registers);
                additions = extras;
            }
            None => {}
        }
    }
    (fitting, additions)
}

fn preserved_bytes<'a>(table: &Table, names: impl Iterator<Item = &'a str>) -> Vec<u32> {
    let mut bytes = vec![0; table.registers.len()];
    let runs = names.filter_map(|name| table.register(name)).flat_map(|register| &register.runs);
    for run in runs.filter(|run| run.start == 0) {
        let root = &mut bytes[usize::from(run.root)];
        *root = run.size.max(*root);
    }
    bytes
}
