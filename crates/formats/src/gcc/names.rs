//! A hard register is printed as a number and a name, and the number counts. An edit of the name alone would go unseen.

use super::listing::Listing;
use itertools::Itertools;
use regscope_core::ir::Line;
use rustc_hash::FxHashMap;

/// The first register that has another name than its number has above, with the message for it.
pub fn first_misnamed(listings: &[Listing]) -> Option<(Line, String)> {
    let words = listings.iter().flat_map(|listing| listing.summary.split_ascii_whitespace()).tuple_windows();
    let mut names: FxHashMap<u32, &str> = words
        .filter_map(|(number, name)| Some((number.parse().ok()?, name.strip_prefix('[')?.strip_suffix(']')?)))
        .collect();
    listings.iter().flat_map(|listing| &listing.insns).find_map(|insn| {
        let mut message = None;
        for part in [insn.pattern()].into_iter().chain(insn.usage()) {
            part.walk(&mut |rtx| {
                let ("reg", &[_, name], Some(number)) = (rtx.code, &rtx.words[..], rtx.id()) else { return };
                let usual = *names.entry(number).or_insert(name);
                if usual != name {
                    message = Some(format!("register {number} is {usual}, not {name}: change both number and name"));
                }
            });
        }
        Some((insn.line, message?))
    })
}
