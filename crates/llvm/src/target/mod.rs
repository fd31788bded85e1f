//! What LLVM's tables cannot tell us about a target. Each has one file, which follows its `InstrInfo`,
//! `RegisterInfo` and `FrameLowering` sources.

mod aarch64;
mod detect;
mod hooks;
mod mask;
mod riscv;
mod subtarget;
mod x86;

pub(super) use detect::Guess;
pub(super) use hooks::{Form, FunctionInfo, Reserved, Spelt, StackAddress, Target};
pub(super) use mask::{Mask, Masks};
pub(super) use subtarget::Subtarget;

use crate::table::Table;
use std::sync::OnceLock;

const COUNT: usize = 3;
static TARGETS: [&dyn Target; COUNT] = [&x86::X86, &aarch64::AArch64, &riscv::RiscV];
pub const NAMES: [&str; COUNT] = [x86::DESCRIPTION.name, aarch64::DESCRIPTION.name, riscv::DESCRIPTION.name];
static LOADED: [OnceLock<(Table, Masks)>; COUNT] = [const { OnceLock::new() }; COUNT];

pub(super) fn named(name: &str) -> Option<&'static dyn Target> {
    position(name).map(|index| TARGETS[index])
}

fn position(name: &str) -> Option<usize> {
    NAMES.iter().position(|&known| known == name)
}

pub(super) fn of_triple(triple: &str) -> Option<&'static dyn Target> {
    TARGETS.into_iter().find(|target| target.has_triple(triple))
}

/// `listings` are one function's, in the order of the passes.
pub(super) fn guess(listings: &[&regscope_core::text::Span]) -> Guess {
    detect::guess(&TARGETS, listings)
}

/// `None` until the page has fetched the target's table.
pub(super) fn load(name: &str) -> Option<Subtarget> {
    let index = position(name)?;
    let target = TARGETS[index];
    let description = target.description();
    let (table, masks) = match description.table {
        Some(text) => LOADED[index].get_or_init(|| {
            (Table::parse(text, description.classifier).expect("the tests read each table"), Masks::default())
        }),
        None => LOADED[index].get()?,
    };
    Some(Subtarget { hooks: target, description, table, masks })
}

pub fn has_table(name: &str) -> bool {
    load(name).is_some()
}

/// Supplies a table that is not built in. Returns whether the text was one.
pub fn install_table(name: &str, text: String) -> bool {
    let Some(index) = position(name) else { return false };
    let Some(table) = Table::parse(text.leak(), TARGETS[index].description().classifier) else { return false };
    LOADED[index].get_or_init(|| (table, Masks::default()));
    true
}
