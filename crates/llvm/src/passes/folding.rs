//! Additions and extensions that a pass folded into the addresses that used them.
//!
//! In SSA form a value's definition may stand in for it at any use, so the listing before is read as if it had been
//! folded too.

use super::pair::Pair;
use crate::mir::{Instruction, Operand, Property, Register};
use crate::pipeline::Freedom;
use crate::target::{AddressMode, Index};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many copies and additions are looked through.
const MAX_CHAIN: usize = 8;

/// For each virtual register that only the listing before defines, what it is made of.
#[derive(Default)]
pub(super) struct Folded<'a>(FxHashMap<&'a str, AddressMode<'a>>);

fn definition<'a>(pair: Pair, instruction: &'a Instruction<'a>) -> Option<AddressMode<'a>> {
    let (hooks, base) = (pair.subtarget.hooks, instruction.explicit().get(1));
    let mode = match hooks.sum(instruction) {
        Some(sum) if sum.terms[..] == [(1, 1)] && sum.width == pair.subtarget.description.pointer_size => {
            AddressMode { base, index: None, offset: sum.constant }
        }
        _ if instruction.name == "COPY" => AddressMode { base, index: None, offset: 0 },
        _ => hooks.as_address_mode(instruction)?,
    };
    let is_whole = |source: &Register| source.is_virtual() && source.part.is_empty() && !source.is_undef;
    let is_steady = mode.base.and_then(Operand::register).is_none_or(is_whole)
        && mode.index.is_none_or(|index| index.register.is_virtual());
    is_steady.then_some(mode)
}

impl<'a> Folded<'a> {
    pub fn new(pair: Pair<'a>) -> Self {
        let has_own_folds = pair.subtarget.description.folded_address.is_some();
        if !pair.may(Freedom::FoldsAddresses) || !pair.before.has(Property::IsSsa) || has_own_folds {
            return Self::default();
        }
        let kept: FxHashSet<_> =
            pair.after.instructions().filter_map(Instruction::result).map(|result| result.name).collect();
        let deleted = pair.before.instructions().filter_map(|instruction| {
            let result = instruction.result().filter(|result| result.is_virtual() && !kept.contains(result.name))?;
            Some((result.name, definition(pair, instruction)?))
        });
        let folded = Self(deleted.collect());
        if folded.0.values().any(|mode| mode.offset != 0 || mode.index.is_some()) { folded } else { Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, register: &Register) -> Option<AddressMode<'a>> {
        self.0.get(register.name).filter(|_| register.part.is_empty()).copied()
    }

    /// An address before the pass, with the definitions of its base and its index in their place.
    pub fn resolve<'o>(&self, mut address: AddressMode<'o>) -> AddressMode<'o>
    where
        'a: 'o,
    {
        for _ in 0..MAX_CHAIN {
            let Some(base) = address.base.and_then(Operand::register).and_then(|base| self.of(base)) else { break };
            if base.base.is_none() || (base.index.is_some() && address.index.is_some()) {
                break;
            }
            address = AddressMode {
                base: base.base,
                index: address.index.or(base.index),
                offset: address.offset.wrapping_add(base.offset),
            };
        }
        for _ in 0..MAX_CHAIN {
            let Some(index) = address.index.filter(|index| index.extension.is_none()) else { break };
            address.index = Some(match self.of(index.register) {
                Some(AddressMode { base: None, index: Some(inner), offset: 0 }) => {
                    Index { shift: index.shift, ..inner }
                }
                Some(AddressMode { base: Some(Operand::Register(register)), index: None, offset: 0 }) => {
                    Index { register, ..index }
                }
                _ => break,
            });
        }
        address
    }
}
