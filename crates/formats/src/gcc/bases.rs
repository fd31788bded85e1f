//! The registers that hold an address of the frame. Allocation replaces the virtual ones by real ones.

use super::invariant::Invariant;
use super::target::Target;
use itertools::Itertools;
use regscope_core::text::Span;
use rustc_hash::FxHashMap;

pub const TABLE: &str = "New elimination table:";
const CAN: &str = "Can eliminate ";

pub fn is_in_table(line: &str) -> bool {
    line.starts_with(CAN) || line.starts_with("Can't eliminate ")
}

/// `Can eliminate 16 to 7 (offset=32, prev_offset=0)`
fn elimination(line: &str) -> Option<(u32, u32, i64)> {
    let (from, rest) = line.strip_prefix(CAN)?.split_once(" to ")?;
    let (to, rest) = rest.split_once(" (offset=")?;
    Some((from.parse().ok()?, to.parse().ok()?, rest.split_once(',')?.0.parse().ok()?))
}

pub struct Bases {
    /// The registers that have one value throughout, by their numbers.
    pub pinned: FxHashMap<u32, Invariant>,
    /// At the entry, which is once the prologue has run.
    pub stack_pointer: Invariant,
    pub frame: Invariant,
    pub arguments: Invariant,
}

impl Bases {
    /// `None` if the table does not say what becomes of both virtual registers.
    pub fn read(table: &Span, target: &Target) -> Option<Self> {
        let mut first = FxHashMap::default();
        for (from, to, offset) in table.lines().filter_map(|(_, line)| elimination(line)) {
            // PowerPC lists its hard frame pointer too, to say that it is free for values.
            if from != to && !target.is_hard_frame_pointer(from) {
                first.entry(from).or_insert((to, offset));
            }
        }
        // ARM may go by way of its other virtual register.
        let resolve = |from: u32| {
            let &(to, offset) = first.get(&from)?;
            Some(first.get(&to).map_or((to, offset), |&(last, more)| (last, offset.wrapping_add(more))))
        };
        let mut pinned = FxHashMap::default();
        let shifted = |base: &Invariant, by: i128| Invariant { offset: base.offset + by, ..base.clone() };
        // s390x has a third, for the return address.
        let others = first.keys().sorted().map(|&from| ("base", from));
        for (name, from) in
            [("frame", target.frame_pointer), ("argp", target.argument_pointer)].into_iter().chain(others)
        {
            let (to, offset) = resolve(from)?;
            let real = pinned.entry(to).or_insert_with(|| shifted(&Invariant::named(name), -i128::from(offset)));
            let value = shifted(real, offset.into());
            pinned.insert(from, value);
        }
        let stack_pointer = pinned.remove(&target.stack_pointer).unwrap_or_else(|| Invariant::named("stack"));
        for &number in target.constant {
            pinned.insert(number, Invariant::named(&super::storage::hard_name(target, number, "")));
        }
        let [frame, arguments] = [target.frame_pointer, target.argument_pointer].map(|from| pinned[&from].clone());
        Some(Self { pinned, stack_pointer, frame, arguments })
    }
}
