//! Finds values, locations, equations, blocks and instructions by name or text.

use super::Viewer;
use super::scope::Presence;
use crate::data::{Match, Matches, Rect, Selection};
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

    pub fn has(&self, selection: &Selection) -> bool {
        match selection {
            Selection::Value(value) | Selection::Equation(value, _) => self.glossary.values.contains_key(value),
            Selection::Location(location) => self.glossary.locations.contains_key(location),
            Selection::Block(block) => self.blocks_by_name.contains_key(block),
            Selection::Instruction(block, id) => {
                self.blocks_by_name.get(block).is_some_and(|&block| self.find_row(block, id).is_some())
            }
        }
    }

    /// A name leads to its first use. Where that is folded away, the instruction is selected, which unfolds it.
    fn name_match(&self, kind: &str, text: String, pick: Selection, site: Site) -> Match {
        let is_shown = self.presence[self.function.block_of(site).index()] == Presence::Shown;
        let pick = if is_shown { pick } else { self.selection_of(site) };
        Match { kind: kind.into(), text, pick, rect: self.rect_of(site) }
    }

    fn first_use(&self, bytes: Bytes) -> Site {
        let mut rows = self.function.insts();
        let used = rows.find(|(_, row)| row.effects.iter().flat_map(|it| it.operands()).any(|run| run.overlaps(bytes)));
        used.map_or(Site::Entry, |(site, _)| site)
    }

    /// The equation as the graph spells it.
    fn equation_match(&mut self, query: &str) -> Option<Match> {
        let (value, location) = query.split_once('=').map(|(value, location)| (value.trim(), location.trim()))?;
        self.glossary.values.get(value)?;
        let first = *self.why(value, location).changes.first()?;
        let step = self.trace.step(first);
        let site = match step.action {
            regscope_core::solve::Action::Inst(row) => Site::Inst(step.block, row),
            _ => Site::Entry,
        };
        let pick = Selection::Equation(value.into(), location.into());
        Some(self.name_match("equation", format!("{value}={location}"), pick, site))
    }

    pub fn search(&mut self, query: &str) -> Matches {
        let equation = self.equation_match(query);
        let wanted = query.trim().to_lowercase();
        let matches = |text: &str| !wanted.is_empty() && text.to_lowercase().contains(&wanted);
        let mut count = usize::from(equation.is_some());
        let mut names = |kind: &str, names: &FxHashMap<String, Bytes>, pick: fn(String) -> Selection| {
            let all = names.iter().filter(|(name, _)| matches(name)).sorted_by_key(|(name, _)| (name.len(), *name));
            count += all.len();
            let found = |(name, &bytes): (&String, _)| {
                self.name_match(kind, name.clone(), pick(name.clone()), self.first_use(bytes))
            };
            all.take(MAX_NAMES).map(found).collect_vec()
        };
        let mut named = names("value", &self.glossary.values, Selection::Value);
        named.extend(names("location", &self.glossary.locations, Selection::Location));
        let blocks =
            self.blocks_by_name.iter().filter(|(name, _)| matches(name)).sorted_by_key(|(name, _)| (name.len(), *name));
        count += blocks.len();
        named.extend(blocks.take(MAX_NAMES).map(|(name, block)| Match {
            kind: "block".into(),
            text: name.clone(),
            pick: Selection::Block(name.clone()),
            rect: Rect { height: super::HEADER, ..self.layout.blocks[block.index()] },
        }));
        named.sort_by_key(|found| found.text.len());

        let rows = self.function.insts().filter_map(|(site, row)| {
            let is_named = row.id.to_lowercase() == wanted
                || (wanted.contains(':') && self.function.label(site).to_lowercase() == wanted);
            let is_there = is_named || row.position.as_deref().is_some_and(matches);
            let text = row.after.iter().chain(&row.before).find(|text| is_there || matches(text))?;
            Some((!is_named, site, text))
        });
        let rows = rows.sorted_by_key(|&(is_by_text, ..)| is_by_text);
        count += rows.len();
        let rows = rows.map(|(_, site, text)| Match {
            kind: self.function.label(site),
            text: text.clone(),
            pick: self.selection_of(site),
            rect: self.rect_of(site),
        });
        let best = equation.into_iter().chain(named).chain(rows).take(MAX_MATCHES).collect();
        Matches { query: query.trim().into(), count, best }
    }
}
