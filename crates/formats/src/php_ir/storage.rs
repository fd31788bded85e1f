//! The bytes of values, registers and slots.

use super::insts;
use super::listing::{Listing, Mention, Node, Referent};
use super::ranges::Ranges;
use super::target::Target;
use crate::names::Names;
use regscope_core::ir::{Bytes, StorageKind};

pub const WORD: u32 = 8;

pub struct Storage<'a> {
    pub listing: &'a Listing<'a>,
    pub ranges: Option<&'a Ranges<'a>>,
    pub target: Target,
    pub names: Names,
}

/// Whether the code can make it anywhere: it is an address in the frame, or a register that is never allocated.
pub fn is_recreatable(node: &Node) -> bool {
    node.is_skipped() && (node.rule.is_some_and(|rule| rule.is_fused) || matches!(node.opcode, "RLOAD" | "VAR"))
}

impl Storage<'_> {
    pub fn is_constant(&self, mention: &Mention) -> bool {
        self.listing.node(mention).is_none_or(is_recreatable)
    }

    pub fn value(&mut self, mention: &Mention) -> Bytes {
        match self.listing.find(mention.name) {
            Some(Referent::Node(index)) if !self.is_constant(mention) => {
                let node = &self.listing.nodes[index];
                self.names.value(node.name(), node.kind.size.max(1))
            }
            // A constant's own type need not be that of its use.
            _ => self.names.value(mention.name, WORD),
        }
    }

    pub fn register(&mut self, number: u8, size: u32) -> Bytes {
        let whole = self.names.get(&self.target.spell(number, WORD), StorageKind::Register, WORD);
        if size < WORD {
            self.names.spaces.name_part(whole.slice(0, size), &self.target.spell(number, size));
        }
        whole.slice(0, size)
    }

    pub fn slot(&mut self, group: &str, size: u32) -> Bytes {
        let Some(&(base, offset)) = self.ranges.and_then(|ranges| ranges.slots.get(group)) else {
            return self.names.get(&insts::private_slot(group), StorageKind::Slot, WORD).slice(0, size);
        };
        let frame = self.names.get(if base.is_some() { "frame" } else { "stack" }, StorageKind::Frame, 0).space;
        let extent = &mut self.names.spaces[frame].size;
        *extent = (*extent).max(offset + size);
        Bytes::new(frame, offset, size)
    }
}
