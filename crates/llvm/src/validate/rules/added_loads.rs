//! A load that the program did not make may fault, even if nothing uses its result.

use crate::mir::{Instruction, MachineFunction, Operand};
use crate::table::{Flag, Kind};
use crate::validate::align::Item;
use crate::validate::frame::Frame;
use regscope_core::{Finding, rule};
use rustc_hash::FxHashMap;

pub(in crate::validate) struct AddedLoads<'a> {
    before: &'a MachineFunction<'a>,
    /// The address of each load before allocation, and whether some load from it needs no virtual register. Only a
    /// function that repeats a load needs them.
    addresses: Option<FxHashMap<Vec<&'a str>, bool>>,
}

/// The operands after a load's result, with its registers left blank.
fn address<'a>(load: &Instruction<'a>) -> Vec<&'a str> {
    load.explicit().iter().skip(1).map(|operand| operand.plain().unwrap_or("")).collect()
}

impl<'a> AddedLoads<'a> {
    pub fn new(before: &'a MachineFunction<'a>) -> Self {
        Self { before, addresses: None }
    }

    /// `item` loads, and is there after allocation only.
    pub fn check(&mut self, frame: &Frame, item: &Item<'a>) -> Option<Finding> {
        let load = item.instruction;
        let is_mapped = |operand: &Operand| {
            ["%stack.", "%fixed-stack.", "%const."].iter().any(|kind| operand.text().starts_with(kind))
        };
        if !item.is_pure() || load.explicit().iter().any(is_mapped) {
            return None;
        }
        let addresses = self.addresses.get_or_insert_with(|| {
            let mut addresses = FxHashMap::<_, bool>::default();
            for original in self.before.instructions().filter(|original| original.is(Flag::Loads)) {
                let is_constant = original.registers().all(|register| register.is_def || !register.is_virtual());
                *addresses.entry(address(original)).or_default() |= is_constant;
            }
            addresses
        });
        // LLVM 14 also repeats a load from a constant address that its alias analysis knows to be unchanging.
        if addresses.get(&address(load)).is_some_and(|&is_constant| is_constant || item.unpaired.is_some()) {
            return None;
        }
        Some(match frame.subtarget.kind(load) {
            Some(Kind::Load(_)) => {
                let message = "the program before allocation does not load this here: it may fault, or have changed";
                Finding::new(rule::ADDED, load.line, message)
            }
            _ => Finding::not_understood(
                load.line,
                load.name,
                "it loads from memory, and nothing before allocation matches it",
            ),
        })
    }
}
