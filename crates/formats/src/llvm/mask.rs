//! A call's register mask, which lists what the call preserves.

use super::lore;
use super::storage::Storage;
use super::table::Table;
use itertools::Itertools;
use regscope_core::model::{Effect, Equation};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What the call does to the registers that matter. The error says what is not understood.
pub(super) fn effects(table: &Table, storage: &Storage, mask: &str) -> Result<Vec<Effect>, String> {
    let kept = lore::kept_by_calls(table.target);
    let outcome = |registers: &Vec<u16>| {
        let mut preserved = FxHashMap::default();
        let listed = registers.iter().map(|&id| &table.registers[usize::from(id)]);
        for run in listed.chain(kept.iter().filter_map(|name| table.register(name))).flat_map(|register| &register.runs)
        {
            let bytes = preserved.entry(usize::from(run.root)).or_insert(0);
            *bytes = if run.start == 0 { run.size.max(*bytes) } else { *bytes };
        }
        let (mut scrambled, mut destroyed) = (Vec::new(), Vec::new());
        for (root, twin, location) in storage.roots() {
            let start = preserved.get(&root).copied().unwrap_or(0);
            match (twin, location.len.saturating_sub(start)) {
                (_, 0) => {}
                (Some(twin), len) => scrambled.push(Equation::new(twin, location).slice(start, len)),
                (None, len) => destroyed.push(location.slice(start, len)),
            }
        }
        vec![Effect::Scramble(scrambled.into()), Effect::Destroy(destroyed.into())]
    };
    let read = read(table, mask);
    let candidates = read.candidates.iter().map(outcome);
    match (candidates.dedup().exactly_one(), mask.ends_with(" more...>")) {
        (Ok(effects), _) => Ok(effects),
        (Err(_), true) => Err("its register mask is cut short; add -print-regmask-num-regs=-1".into()),
        (Err(_), false) => {
            Err(format!("what {mask} preserves is unknown, or differs between versions; a log would show it"))
        }
    }
}

#[derive(Debug)]
pub(crate) struct Mask {
    /// Each list of preserved registers that the text may stand for.
    candidates: Vec<Vec<u16>>,
    /// By register, whether any version of LLVM says that it is preserved. An unknown mask may preserve any.
    pub may_keep: Vec<bool>,
}

/// A log repeats a few masks throughout, so each is read once.
pub(super) fn read(table: &Table, text: &str) -> Arc<Mask> {
    if let Some(mask) = table.read_masks.read().ok().and_then(|known| known.get(text).cloned()) {
        return mask;
    }
    // Unknown names are parts that only track liveness.
    let ids = |names: Vec<&str>| names.into_iter().filter_map(|name| Some(table.register(name)?.id)).collect_vec();
    let candidates = candidates(table, text).into_iter().map(ids).collect_vec();
    let mut may_keep = vec![candidates.is_empty(); table.registers.len()];
    candidates.iter().flatten().for_each(|&id| may_keep[usize::from(id)] = true);
    let mask = Arc::new(Mask { candidates, may_keep });
    if let Ok(mut known) = table.read_masks.write() {
        known.insert(text.into(), mask.clone());
    }
    mask
}

fn candidates<'a>(table: &Table, mask: &'a str) -> Vec<Vec<&'a str>> {
    let listed = || mask.split('$').skip(1).filter_map(|name| name.split([' ', ',', '>', ')']).next());
    let missing = mask.strip_suffix(" more...>").and_then(|text| text.rsplit(' ').next()?.parse::<usize>().ok());
    let fits = |(name, registers): &&(&str, &str)| match missing {
        Some(missing) => {
            let shown = listed().count();
            registers.split(' ').take(shown).eq(listed()) && registers.split(' ').count() - shown == missing
        }
        None => *name == mask,
    };
    if missing.is_none() && !mask.starts_with("csr_") {
        return vec![listed().collect()];
    }
    table.masks.iter().filter(fits).map(|(_, registers)| registers.split(' ').collect()).collect()
}
