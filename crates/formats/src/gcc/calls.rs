//! What a call does to registers. The listing names those that the ABI lets it change.

use super::callees::{self, Callees};
use super::listing::{Insn, Listing};
use super::step::Step;
use super::storage::Storage;
use regscope_core::ir::{Bytes, Effect, Equation, Side};
use rustc_hash::FxHashMap;
use std::sync::Arc;

const KEPT_OF_HALF_SAVED: u32 = 8;

/// Some parts of registers, on both sides.
#[derive(Default)]
pub struct Damage {
    /// Those that the code before names too. They change alike.
    shared: Arc<[Equation]>,
    others: Arc<[Bytes]>,
    by_side: [Arc<[Bytes]>; 2],
}

impl Damage {
    /// Of each register, from an offset on.
    pub fn new(storage: &Storage, parts: impl Iterator<Item = (u32, u32)>) -> Self {
        let (mut shared, mut others) = (Vec::new(), Vec::new());
        for (number, start) in parts {
            let part = |side| storage.mentioned(side, number).map(|whole| whole.slice(start, whole.len - start));
            match (part(Side::Before), part(Side::After)) {
                (Some(value), Some(location)) => shared.push(Equation { value, location }),
                (_, location) => others.extend(location),
            }
        }
        let values = shared.iter().map(|pair| pair.value).collect();
        let locations = shared.iter().map(|pair| pair.location).chain(others.iter().copied()).collect();
        Self { shared: shared.into(), others: others.into(), by_side: [values, locations] }
    }

    pub fn effects(&self) -> Vec<Effect> {
        let mut effects = Vec::new();
        if !self.shared.is_empty() {
            effects.push(Effect::Scramble(self.shared.clone()));
        }
        if !self.others.is_empty() {
            effects.push(Effect::Clobber(self.others.clone()));
        }
        effects
    }
}

pub struct Calls {
    pub by_the_abi: Damage,
    /// By the call's UID.
    sparing: FxHashMap<u32, Damage>,
    /// Whether some callee may spare more than is known.
    pub has_doubt: bool,
}

/// AArch64 numbers its other conventions. On x86-64, a first argument in `cx` is Microsoft's.
fn has_other_abi(call: &Insn, storage: &Storage) -> bool {
    let mut is_numbered = false;
    call.pattern().walk(&mut |rtx| {
        let number = || rtx.operands.first()?.operands.first()?.number(0);
        is_numbered |= rtx.word(0) == "UNSPEC_CALLEE_ABI" && number() != Some(0);
    });
    let uses =
        |name| call.usage().any(|entry| entry.code == "use" && entry.operands.iter().any(|it| it.word(1) == name));
    is_numbered || (storage.target.name == "x86-64" && uses("cx") && !uses("di"))
}

impl Calls {
    /// With `is_trusting`, a callee about which there is doubt changes nothing.
    pub fn new(after: &Listing, storage: &Storage, callees: &Callees, is_trusting: bool) -> Self {
        let whole = after.registers("fully invalidated by EH").map(|number| (number, 0));
        let parts: Vec<_> =
            whole.chain(storage.target.half_saved.clone().map(|number| (number, KEPT_OF_HALF_SAVED))).collect();
        let mut calls = Self {
            by_the_abi: Damage::new(storage, parts.iter().copied()),
            sparing: FxHashMap::default(),
            has_doubt: false,
        };
        for call in after.insns.iter().filter(|insn| insn.kind == super::listing::Kind::Call) {
            let callee = callees::local_callee(call);
            if callee.is_none() && !has_other_abi(call, storage) {
                continue;
            }
            calls.has_doubt = true;
            if is_trusting {
                calls.sparing.insert(call.uid, Damage::default());
            } else if let Some(writes) = callee.and_then(|callee| callees.0.get(callee)) {
                let is_written = |&(number, _): &(u32, u32)| {
                    writes.iter().any(|(first, mode)| {
                        number.checked_sub(*first).is_some_and(|index| index < storage.register_count(*first, mode))
                    })
                };
                calls.sparing.insert(call.uid, Damage::new(storage, parts.iter().copied().filter(is_written)));
            }
        }
        calls
    }

    pub fn damage(&self, uid: u32) -> &Damage {
        self.sparing.get(&uid).unwrap_or(&self.by_the_abi)
    }

    pub fn annotate(&self, side: Side, listing: &Listing, steps: &mut [Step]) {
        for (insn, step) in listing.insns.iter().zip(steps) {
            if let Some(call) = &mut step.call {
                call.destroys = self.damage(insn.uid).by_side[side as usize].clone();
                call.is_sparing = self.sparing.contains_key(&insn.uid);
            }
        }
    }
}
