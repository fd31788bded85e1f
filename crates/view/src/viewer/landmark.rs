//! Finds the selected instruction or block again, in another pass of the same function.

use super::Viewer;
use crate::data::Selection;
use itertools::Itertools;
use regscope_core::ir::{Function, Inst, Line, Site};

/// A place, by what may outlast a pass. Ids do not, and nor do the names of blocks that are renumbered.
pub struct Landmark {
    selection: Selection,
    /// The selected row, and then the others of its block, the nearest first.
    rows: Vec<Inst>,
}

/// Neighbouring passes share a listing, so a line of it is the same instruction in both.
fn lines(row: &Inst) -> impl Iterator<Item = Line> {
    [row.line].into_iter().chain(row.before_line)
}

fn texts(row: &Inst) -> impl Iterator<Item = &String> {
    row.before.iter().chain(&row.after)
}

/// Each row is looked for in the whole function.
const MAX_ROWS: usize = 32;

impl Viewer {
    pub fn landmark(&self, selection: Selection) -> Landmark {
        let (Selection::Instruction(name, _) | Selection::Block(name)) = &selection else {
            return Landmark { selection, rows: Vec::new() };
        };
        let insts = self.blocks_by_name.get(name).map_or(&[][..], |&block| &self.function.block(block).insts);
        let is_selected = |row: &Inst| matches!(&selection, Selection::Instruction(_, id) if *id == row.id);
        let selected = insts.iter().position(is_selected).unwrap_or(0);
        let nearest = insts.iter().enumerate().sorted_by_key(|(index, _)| index.abs_diff(selected));
        Landmark { rows: nearest.take(MAX_ROWS).map(|(_, row)| row.clone()).collect(), selection }
    }
}

impl Landmark {
    /// The same instruction if it is still there, or else its nearest neighbour, or else the block of that name.
    pub fn find(self, function: &Function) -> Option<Selection> {
        let (Selection::Instruction(name, _) | Selection::Block(name)) = &self.selection else {
            return Some(self.selection);
        };
        let block_name = |site| &function.block(function.block_of(site)).name;
        let is_in_namesake = |&site: &Site| block_name(site) == name;
        let by_line = |old: &Inst| {
            let same = function.insts().filter(|(_, row)| lines(row).any(|line| lines(old).contains(&line)));
            same.map(|(site, _)| site).min_by_key(|site| !is_in_namesake(site))
        };
        let by_text = |old: &Inst| {
            let same = function.insts().filter(|(_, row)| texts(row).any(|text| texts(old).contains(text)));
            match same.map(|(site, _)| site).exactly_one() {
                Ok(only) => Some(only),
                Err(mut several) => several.find(is_in_namesake),
            }
        };
        let namesake = function.blocks.iter().any(|block| block.name == name).then(|| Selection::Block(name.clone()));
        let block_of = |site| Selection::Block(block_name(site).to_string());
        if matches!(self.selection, Selection::Block(_)) {
            // A row that has moved to another block must not take the selection with it.
            let blocks = self.rows.iter().filter_map(by_line).map(|site| function.block_of(site)).counts();
            let most = blocks.into_iter().max_by_key(|&(block, count)| (count, block));
            let most = most.map(|(block, _)| Selection::Block(function.block(block).name.to_string()));
            return most.or(namesake).or_else(|| self.rows.iter().find_map(by_text).map(block_of));
        }
        let found = self.rows.iter().find_map(by_line).or_else(|| self.rows.iter().find_map(by_text));
        found.map(|site| Selection::of(function, site)).or(namesake)
    }
}
