//! Finds the calls that may return a second time, as `setjmp` does. The dump has no edge for that.

use crate::mir::{Instruction, MachineFunction, Operand, Property};
use crate::table::Flag;
use crate::validate::alignment::Alignment;
use regscope_core::ir::{BlockId, Site};
use rustc_hash::FxHashSet;

/// The library functions that clang knows to return twice. A log does not show the attribute.
const CALLEES: [&str; 9] =
    ["setjmp", "_setjmp", "_setjmpex", "sigsetjmp", "__sigsetjmp", "savectx", "vfork", "getcontext", "__setjmp"];

#[derive(Default)]
pub(crate) struct ReturnsTwice {
    pub sites: Vec<Site>,
    /// Whether they are known to return twice, and not only unknown calls in a function that has such a call.
    pub is_certain: bool,
    /// Every call that can come back, where there are any such sites.
    pub calls: FxHashSet<Site>,
}

/// Whether a call's callee is known to return twice.
pub(crate) fn returns_twice(instruction: &Instruction) -> bool {
    let plain = instruction.explicit().iter().filter_map(Operand::plain);
    // Flags such as `target-flags(x86-plt)` may come first.
    let symbols = plain.filter(|text| text.starts_with(['@', '&', 't']));
    symbols.filter_map(|text| text.split_once(['@', '&'])).any(|(_, name)| CALLEES.contains(&name))
}

pub(crate) fn calls_returns_twice(listing: &MachineFunction) -> bool {
    listing.has(Property::ExposesReturnsTwice) || listing.instructions().any(returns_twice)
}

impl ReturnsTwice {
    pub(in crate::validate) fn new(alignment: &Alignment) -> Self {
        let before = alignment.info.before;
        if !calls_returns_twice(before) {
            return Self::default();
        }
        let mut calls = Vec::new();
        for (block, steps) in alignment.steps.iter().enumerate() {
            for (inst, step) in steps.iter().enumerate() {
                let instruction = step.before.map(|item| item.instruction);
                if let Some(call) = instruction.filter(|call| call.is(Flag::Call) && !call.is(Flag::Return)) {
                    calls.push((Site::Inst(BlockId::new(block), inst as u32), returns_twice(call)));
                }
            }
        }
        let is_certain = calls.iter().any(|&(_, is_named)| is_named);
        let sites = calls.iter().filter(|&&(_, is_named)| is_named || !is_certain).map(|&(site, _)| site).collect();
        Self { sites, is_certain, calls: calls.into_iter().map(|(site, _)| site).collect() }
    }
}
