//! What a LIVE-RANGES section adds to its listing: slots, temporaries, and the registers of uses in fused nodes.

use super::listing::Listing;
use crate::{InputError, Span};
use regscope_core::ir::Bytes;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The number of the node that emits the code, that of the fused node, and its operand from 1.
pub type FusedUse = (u32, u32, usize);

#[derive(Default)]
pub struct Ranges<'a> {
    /// By group: the frame's base register unless it is the stack, and the offset.
    pub slots: FxHashMap<&'a str, (Option<&'a str>, u32)>,
    /// By the number of the node that needs them.
    pub temporaries: FxHashMap<u32, Vec<Temporary<'a>>>,
    /// `None` where the operand is read from its slot.
    pub fused_uses: FxHashMap<FusedUse, Option<&'a str>>,
}

pub struct Temporary<'a> {
    pub register: &'a str,
    /// The node and the operand that it stands in for.
    pub operand: (u32, usize),
    /// The steps of the node for which it is held.
    pub steps: Range<u32>,
}

impl<'a> Ranges<'a> {
    pub fn read(span: &'a Span, listing: &Listing) -> Result<Self, InputError> {
        let (mut ranges, mut entry) = (Self::default(), "");
        for (line, text) in span.lines().skip(1) {
            if text.starts_with(['R', 'T']) {
                entry = text.split_whitespace().next().unwrap_or_default();
            } else if text.contains("] :") {
                entry = "";
            }
            let values = text.strip_prefix(entry).and_then(|rest| rest.strip_prefix(" (")?.split_once(')'));
            if entry.starts_with('R')
                && values.is_some_and(|(names, _)| names.split(", ").any(|name| listing.find(name).is_none()))
            {
                return Err(span.error(line, "these live ranges are another function's: several dumps are mixed here"));
            }
            let understood = match entry {
                "TMP" => ranges.temporary(text),
                "" => Some(()),
                group => ranges.piece(group, text),
            };
            understood.ok_or_else(|| span.error(line, "this live range cannot be read"))?;
        }
        Ok(ranges)
    }

    fn temporary(&mut self, text: &'a str) -> Option<()> {
        let Some(register) = register(text) else { return Some(()) };
        let (from, to) = text.split_once(": [")?.1.split_once(')')?.0.split_once('-')?;
        let ((root, first), (_, last)) = (from.split_once('.')?, to.split_once('.')?);
        let (root, steps) = (root.parse().ok()?, first.parse().ok()?..last.parse().ok()?);
        let position = text.rsplit_once(")/").map_or("0", |(_, position)| position);
        let operand = match position.split_once('.') {
            Some((node, operand)) => (node.parse().ok()?, operand.parse().ok()?),
            None => (root, position.parse().ok()?),
        };
        self.temporaries.entry(root).or_default().push(Temporary { register, operand, steps });
        Some(())
    }

    fn piece(&mut self, group: &'a str, text: &'a str) -> Option<()> {
        if let Some((_, slot)) = text.split_once("[SPILL=0x") {
            let slot = slot.split_once(']')?.0;
            let (offset, base) =
                slot.split_once('(').map_or((slot, None), |(offset, base)| (offset, base.strip_suffix(')')));
            let offset = u32::from_str_radix(offset, 16).ok().filter(|&offset| offset < Bytes::LIMIT / 2)?;
            self.slots.insert(group, (base, offset));
        }
        for position in text.split(" USE(").skip(1).filter_map(|rest| rest.split([',', ')']).next()) {
            let (root, operand) = position.split_once('/')?;
            if let Some((node, operand)) = operand.split_once('.') {
                let key = (root.split_once('.')?.0.parse().ok()?, node.parse().ok()?, operand.parse().ok()?);
                self.fused_uses.insert(key, register(text));
            }
        }
        Some(())
    }
}

fn register(text: &str) -> Option<&str> {
    Some(text[text.find("[%")? + 1..].split_once(']')?.0)
}
