//! Finds values, locations, blocks and instructions by name or text.

use super::Viewer;
use crate::data::{Match, Rect, Selection};
use itertools::Itertools;
use regscope_core::ir::{Bytes, Site};
use rustc_hash::FxHashMap;

const MAX_NAMES: usize = 6;
const MAX_MATCHES: usize = 40;

impl Viewer {
    /// A block by its name, or an instruction by its id or its label.
    pub fn find(&self, name: &str) -> Option<Selection> {
        let row = self.function.insts().find(|&(site, row)| row.id == name || self.function.label(site) == name);
        let block = || self.blocks_by_name.contains_key(name).then(|| Selection::Block(name.into()));
        row.map(|(site, _)| self.selection_of(site)).or_else(block)
    }

    pub fn search(&self, query: &str) -> Vec<Match> {
        let query = query.trim().to_lowercase();
        let matches = |text: &str| !query.is_empty() && text.to_lowercase().contains(&query);
        let first_use = |bytes: Bytes| {
            let mut rows = self.function.insts();
            let used = rows.find(|(_, row)| {
                row.effects.iter().flat_map(|effect| effect.operands()).any(|operand| operand.overlaps(bytes))
            });
            self.rect_of(used.map_or(Site::Entry, |(site, _)| site))
        };
        let names = |kind: &str, names: &FxHashMap<String, Bytes>, pick: fn(String) -> Selection| {
            let best = names
                .iter()
                .filter(|(name, _)| matches(name))
                .sorted_by_key(|(name, _)| (name.len(), *name))
                .take(MAX_NAMES);
            best.map(|(name, &bytes)| Match {
                kind: kind.into(),
                text: name.clone(),
                pick: pick(name.clone()),
                rect: first_use(bytes),
            })
            .collect_vec()
        };
        let blocks =
            self.blocks_by_name.iter().filter(|(name, _)| matches(name)).sorted_by_key(|(name, _)| (name.len(), *name));
        let blocks = blocks.take(MAX_NAMES).map(|(name, block)| Match {
            kind: "block".into(),
            text: name.clone(),
            pick: Selection::Block(name.clone()),
            rect: Rect { height: super::HEADER, ..self.layout.blocks[block.index()] },
        });
        let rows = self.function.insts().filter_map(|(site, row)| {
            let mut sides = row.after.iter().chain(&row.before);
            let is_named = row.id.to_lowercase() == query;
            let text = sides.find(|text| is_named || matches(text))?;
            Some((
                !is_named,
                Match {
                    kind: self.function.label(site),
                    text: text.clone(),
                    pick: self.selection_of(site),
                    rect: self.rect_of(site),
                },
            ))
        });
        let rows = rows.sorted_by_key(|&(is_by_text, _)| is_by_text).map(|(_, found)| found);
        let named = names("value", &self.glossary.values, Selection::Value).into_iter().chain(names(
            "location",
            &self.glossary.locations,
            Selection::Location,
        ));
        named.chain(blocks).sorted_by_key(|found| found.text.len()).chain(rows).take(MAX_MATCHES).collect()
    }
}
