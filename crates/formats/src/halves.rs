//! Pairs a function's listing before allocation with its listing after, across files and in either order.

use crate::Part;
use rustc_hash::FxHashMap;

pub(crate) struct Half<T> {
    pub name: String,
    pub part: Part,
    pub is_after: bool,
    pub extra: T,
}

/// Indexes into the halves. At least one is present.
pub(crate) type Pair = (Option<usize>, Option<usize>);

pub(crate) fn pair<T>(halves: &[Half<T>]) -> Vec<Pair> {
    let mut befores: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, half) in halves.iter().enumerate().filter(|(_, half)| !half.is_after) {
        befores.entry(&half.name).or_default().push(index);
    }
    let mut used = vec![false; halves.len()];
    let mut pairs = Vec::new();
    for (index, after) in halves.iter().enumerate().filter(|(_, half)| half.is_after) {
        // The best is the nearest one above in the same file; then one in the file that is named most alike.
        let fit = |&&candidate: &&usize| {
            let before = &halves[candidate].part;
            let is_above =
                before.first_line.file == after.part.first_line.file && before.first_line < after.part.first_line;
            let likeness = likeness(&before.source.name, &after.part.source.name);
            (is_above.then_some(candidate), likeness, !used[candidate], std::cmp::Reverse(candidate))
        };
        let before = befores.get(after.name.as_str()).and_then(|candidates| candidates.iter().max_by_key(fit)).copied();
        if let Some(before) = before {
            used[before] = true;
        }
        pairs.push((before, Some(index)));
    }
    let lone = (0..halves.len()).filter(|&index| !halves[index].is_after && !used[index]);
    pairs.extend(lone.map(|index| (Some(index), None)));
    pairs
}

/// Says so when the only listing before allocation that is left over belongs to another function.
pub(crate) fn mismatch_hint<T>(halves: &[Half<T>], pairs: &[Pair]) -> Option<String> {
    let stray = pairs.iter().find_map(|&(before, after)| before.filter(|_| after.is_none()))?;
    let Half { name, part, .. } = &halves[stray];
    Some(format!("{} lists another function, {name}", part.source.name))
}

fn likeness(left: &str, right: &str) -> usize {
    let same = |(left, right): &(u8, u8)| left == right;
    left.bytes().zip(right.bytes()).take_while(same).count()
        + left.bytes().rev().zip(right.bytes().rev()).take_while(same).count()
}
