//! What LLVM's tables cannot tell us about a target. Each has one file, which follows its `InstrInfo`,
//! `RegisterInfo` and `FrameLowering` sources.

mod aarch64;
mod amdgpu;
mod arm;
mod detect;
mod generic;
mod hooks;
mod loongarch;
mod mask;
mod mips;
mod powerpc;
mod riscv;
mod shapes;
mod subtarget;
mod supplied;
mod systemz;
mod x86;

pub(super) use detect::Guess;
pub(super) use hooks::{Form, FunctionInfo, Reserved, SlotFold, Spelt, StackAddress, Target};
pub(super) use mask::{Mask, Masks};
pub(super) use shapes::{Address, AddressMode, Canonical, Idiom, Index, Sum};
pub(super) use subtarget::Subtarget;
pub(super) use supplied::Supplied;
pub use supplied::is_table;

use crate::table::Table;
use hooks::Description;
use std::sync::OnceLock;

/// Each with the description that it gives.
macro_rules! targets {
    ($($target:path: $description:path),* $(,)?) => {
        const COUNT: usize = [$($description.name),*].len();
        static TARGETS: [&dyn Target; COUNT] = [$(&$target(&$description)),*];
        pub const NAMES: [&str; COUNT] = [$($description.name),*];
    };
}

targets![
    x86::X86: x86::X86_64,
    x86::X86: x86::I386,
    aarch64::AArch64: aarch64::LITTLE,
    aarch64::AArch64: aarch64::BIG,
    arm::Arm: arm::LITTLE,
    arm::Arm: arm::BIG,
    riscv::RiscV: riscv::RV64,
    riscv::RiscV: riscv::RV32,
    powerpc::PowerPc: powerpc::LITTLE,
    powerpc::PowerPc: powerpc::BIG,
    systemz::SystemZ: systemz::S390X,
    systemz::SystemZ: systemz::UNTIL_16,
    loongarch::LoongArch: loongarch::LA64,
    mips::Mips: mips::MIPS64,
    mips::Mips: mips::MIPS64EL,
    mips::Mips: mips::MIPS32,
    mips::Mips: mips::MIPS32EL,
];

/// The texts that the page has fetched, by target.
static INSTALLED: [OnceLock<&str>; COUNT] = [const { OnceLock::new() }; COUNT];
static LOADED: [OnceLock<Option<(Table, Masks)>>; COUNT] = [const { OnceLock::new() }; COUNT];

pub(super) fn named(name: &str) -> Option<&'static dyn Target> {
    position(name).map(|index| TARGETS[index])
}

fn position(name: &str) -> Option<usize> {
    NAMES.iter().position(|&known| known == name)
}

pub(super) fn of_triple(triple: &str) -> Option<&'static dyn Target> {
    TARGETS.into_iter().find(|target| target.has_triple(triple))
}

/// `listings` are one function's, in the order of the passes. `last` is its latest, if that is another.
pub(super) fn guess(listings: &[&regscope_core::text::Span], last: Option<&regscope_core::text::Span>) -> Guess {
    static ASKED: [&dyn Target; 9] = [
        &amdgpu::AmdGpu,
        &x86::X86(&x86::X86_64),
        &aarch64::AArch64(&aarch64::LITTLE),
        &arm::Arm(&arm::LITTLE),
        &powerpc::PowerPc(&powerpc::LITTLE),
        &systemz::SystemZ(&systemz::S390X),
        &loongarch::LoongArch(&loongarch::LA64),
        &mips::Mips(&mips::MIPS64),
        &riscv::RiscV(&riscv::RV64),
    ];
    detect::guess(&ASKED, listings, last)
}

/// `None` until the page has fetched the target's table.
pub(super) fn load(name: &str) -> Option<Subtarget> {
    let index = position(name)?;
    let target = TARGETS[index];
    let description = target.description();
    let text = INSTALLED[index].get().copied().or(description.table.text)?;
    let parse = || Some((Table::parse(text, description.classifier)?, Masks::default()));
    let (table, masks) = LOADED[index].get_or_init(parse).as_ref()?;
    Some(Subtarget { hooks: target, description, table, masks })
}

/// The name of the table that a target uses.
pub fn table_of(target: &str) -> Option<&'static str> {
    named(target).map(|target| target.description().table.name)
}

pub fn has_table(target: &str) -> bool {
    load(target).is_some()
}

/// Supplies a table, before any function has needed it. Returns whether the text was one.
pub fn install_table(name: &str, text: String) -> bool {
    let text: &'static str = text.leak();
    let uses_it = |description: &Description| description.table.name == name;
    let users: Vec<_> = (0..COUNT).filter(|&index| uses_it(TARGETS[index].description())).collect();
    let Some(&first) = users.first() else { return false };
    let Some(table) = Table::parse(text, TARGETS[first].description().classifier) else { return false };
    LOADED[first].get_or_init(|| Some((table, Masks::default())));
    for index in users {
        INSTALLED[index].get_or_init(|| text);
    }
    true
}

#[cfg(all(test, feature = "tables"))]
mod tests {
    use super::*;

    #[test]
    fn each_table_has_what_its_targets_name() {
        for name in NAMES {
            let Subtarget { description, table, .. } = load(name).expect(name);
            let sigils = description.zero_registers.iter().chain(description.environment).chain(description.status);
            let plain = [description.sometimes_saved, description.kept_by_calls].concat();
            for register in sigils.map(|name| &name[1..]).chain(plain).chain(description.needed_registers()) {
                assert!(table.register(register).is_some(), "{name} has no {register}");
            }
            for opcode in description.call_frame_opcodes.as_flattened() {
                assert!(table.opcode(opcode).is_some(), "{name} has no {opcode}");
            }
        }
    }
}
