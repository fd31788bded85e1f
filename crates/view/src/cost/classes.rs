//! The classes of registers, for showing pressure. No verdict depends on them, so their names are evidence enough.

use regscope_core::ir::{Effect, Function, Side, SpaceId};
use rustc_hash::FxHashMap;

pub(crate) const CLASS_NAMES: [&str; 3] = ["general", "float and vector", "mask"];

/// For each register that the allocator uses, an index into [`CLASS_NAMES`]. Flags and the stack pointer have none.
pub(crate) fn classes(function: &Function) -> FxHashMap<SpaceId, usize> {
    let (spaces, mut classes) = (&function.spaces, FxHashMap::default());
    for effect in function.all_effects() {
        let operands = effect.operands();
        let is_chosen = matches!(effect, Effect::Copy(Side::After, _) | Effect::Compute(..))
            || operands.iter().any(|&run| spaces.is_value(run) && !spaces.is_precoloured(run));
        for run in operands.into_iter().filter(|&run| is_chosen && spaces.is_register(run)) {
            let space = &spaces[run.space];
            if !space.is_scratch && !["flags", "nzcv", "cpsr", "cc"].iter().any(|flags| space.name.ends_with(flags)) {
                classes.entry(run.space).or_insert_with(|| class(&space.name, function.target.as_deref()));
            }
        }
    }
    classes
}

fn class(name: &str, target: Option<&str>) -> usize {
    let name = name.trim_start_matches(['$', '%']);
    let (stem, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let is_for = |start| target.is_some_and(|target| target.starts_with(start));
    match stem {
        "v" if is_for("mips") => 0,
        "s" if is_for("arm") => 1,
        // regalloc2 ends a name with its class.
        "p" if rest.ends_with('i') => 0,
        "p" if rest.ends_with(['f', 'v']) => 1,
        "k" | "p" | "cr" | "fcc" => 2,
        "d" | "q" | "v" | "z" | "w" | "st" | "xr" | "vr" | "vs" | "vsl" | "vf" => 1,
        _ => usize::from(stem.ends_with("mm") || stem.starts_with(['f', 'F'])),
    }
}
