//! What in a function can make a broken equation harmless. Without any of it, a break is a fault on sight.

use crate::ir::{Bytes, Effect, Function, Side, SpaceId};
use rustc_hash::FxHashSet;

#[derive(Debug, Default)]
pub(super) struct Excuses {
    pub has_undefine: bool,
    /// In a function with a recreate, the values that may have the content of another.
    copied: FxHashSet<SpaceId>,
}

impl Excuses {
    pub fn new(function: &Function) -> Self {
        let (mut excuses, mut has_recreate) = (Self::default(), false);
        function.all_effects().for_each(|effect| {
            excuses.has_undefine |= matches!(effect, Effect::Undefine(_));
            has_recreate |= matches!(effect, Effect::Remat(_));
        });
        if has_recreate {
            let copies = function
                .all_effects()
                .filter(|effect| matches!(effect, Effect::Copy(Side::Before, _) | Effect::Compute(..)));
            excuses.copied.extend(copies.flat_map(Effect::operands).map(|run| run.space));
        }
        excuses
    }

    pub fn is_copied(&self, value: Bytes) -> bool {
        self.copied.contains(&value.space)
    }
}
