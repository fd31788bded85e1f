//! What a call, and the unwinder, do to registers.

use super::Emitter;
use crate::mir::{Block, Instruction};
use crate::target::{FunctionInfo, Mask};
use regscope_core::ir::{Effect, Equation};
use smallvec::SmallVec;

/// The unwinder of Windows calls a funclet, and goes on from one, with no register as the function left it.
pub(super) const KEEPS_NOTHING: &str = "<regmask>";

/// What to take a call to preserve, where its mask leaves a doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assume {
    LeastPreserved,
    MostPreserved,
}

#[derive(Clone)]
pub(super) struct Clobbers {
    effects: [Effect; 2],
    /// Whether the doubt is about a register that the function uses.
    is_in_doubt: bool,
}

impl<'a> Emitter<'a> {
    pub(super) fn mask(&mut self, call: &Instruction, text: &'a str) {
        let table = self.subtarget.table;
        let returned = self.subtarget.description.returned_argument.and_then(|name| table.register(name));
        let mut inputs = call.registers().filter(|register| !register.is_def).filter_map(|input| input.physical());
        let is_passed = returned.is_some_and(|returned| inputs.any(|input| input.overlaps(returned)));
        if !self.clobbers.contains_key(&(text, is_passed)) {
            let not_returned = returned.filter(|_| !is_passed).map(|register| register.id);
            self.clobbers.insert((text, is_passed), self.clobbers_of(text, not_returned));
        }
        let clobbers = &self.clobbers[&(text, is_passed)];
        self.effects.extend_from_slice(&clobbers.effects);
        if clobbers.is_in_doubt {
            self.mask_doubt = Some(Mask::doubt(text));
        }
    }

    fn clobbers_of(&self, text: &str, not_returned: Option<u16>) -> Clobbers {
        let mask = self.subtarget.mask(text);
        let (mut scrambled, mut destroyed, mut is_in_doubt) = (Vec::new(), Vec::new(), false);
        for (root, value, location) in self.storage.roots() {
            let surely = mask.surely[usize::from(root)].min(location.len);
            let possibly =
                if Some(root) == not_returned { surely } else { mask.possibly[usize::from(root)].min(location.len) };
            if surely < possibly {
                is_in_doubt = true;
                // Its precoloured value stays, as the program before allocation may rely on it.
                if self.assume == Assume::LeastPreserved {
                    destroyed.push(location.slice(surely, possibly - surely));
                }
            }
            match (value, location.len - possibly) {
                (_, 0) => {}
                (Some(value), len) => scrambled.push(Equation::new(value, location).slice(possibly, len)),
                (None, len) => destroyed.push(location.slice(possibly, len)),
            }
        }
        Clobbers { effects: [Effect::Scramble(scrambled.into()), Effect::Clobber(destroyed.into())], is_in_doubt }
    }

    /// The effects of an edge to a landing pad, as the listing before allocation has it.
    pub fn unwind(&self, pad: &Block, function: FunctionInfo) -> Vec<Effect> {
        let mut effects = Vec::new();
        let mask = if pad.is_funclet { Some(KEEPS_NOTHING) } else { self.subtarget.hooks.landing_pad_mask(function) };
        if let Some(mask) = mask {
            effects.extend(self.clobbers_of(mask, None).effects);
        }
        // The unwinder sets its registers whether or not the pad looks at them.
        let set = self.subtarget.description.exception_registers.iter().map(|name| self.subtarget.table.register(name));
        let registers = pad.live_ins.iter().map(|live_in| live_in.physical()).chain(set).flatten();
        let mut roots: SmallVec<[u16; 4]> = registers.flat_map(|register| register.roots()).collect();
        roots.sort_unstable();
        roots.dedup();
        let (mut written, mut destroyed) = (SmallVec::new(), Vec::new());
        for (value, location) in roots.into_iter().filter_map(|root| self.storage.root(root)) {
            match value {
                Some(value) => written.push(Equation::new(value, location)),
                None => destroyed.push(location),
            }
        }
        if !destroyed.is_empty() {
            effects.push(Effect::Clobber(destroyed.into()));
        }
        effects.push(Effect::Write(written));
        effects
    }
}
