//! A block's measurements. They are taken at the fixed point, where sets are largest, so nothing moves while stepping.

use super::Viewer;
use super::text::wrap;
use crate::data::{Density, Rect};
use crate::listing;
use itertools::Itertools;
use regscope_core::ir::{BlockId, EdgeId, Equation, Inst, Site};

// The page's style sheet uses the same font sizes and heights.
pub(crate) const ROW_FONT: f32 = 12.0;
pub(crate) const CHIP_FONT: f32 = 11.0;
pub(crate) const HEADER: f32 = 28.0;
pub(crate) const LINE: f32 = 17.0;
pub(crate) const ROW_PADDING: f32 = 3.0;
/// The sign of a change stands this far left of the text after.
pub(crate) const SIGN_WIDTH: f32 = 16.0;
/// The width of a character over its font's size, in the widest of the usual monospace fonts.
const ADVANCE: f32 = 0.603;
const CHIP_HEIGHT: f32 = 17.0;
const CHIP_LINE: f32 = 20.0;
const CHIP_GAP: f32 = 4.0;
const PADDING: f32 = 10.0;
const COLUMN_GAP: f32 = 18.0;
const MIN_WIDTH: f32 = 200.0;
/// Equations widen a block up to this, and then wrap.
const MAX_WIDTH_FOR_EQUATIONS: f32 = 520.0;
const WIDTH_FOR_CHANGES: f32 = 480.0;

pub(super) struct Table {
    pub width: f32,
    pub height: f32,
    pub columns: [f32; 4],
    /// The top of strip 0, row 0, strip 1, …, the last strip, and then the stubs.
    tops: Vec<f32>,
    pub stubs: Vec<EdgeId>,
    pub has_both_sides: bool,
    /// What a folded loop holds.
    pub fold: Option<String>,
}

impl Table {
    /// A row's top and height.
    pub fn row(&self, row: usize) -> (f32, f32) {
        (self.tops[2 * row + 1], self.tops[2 * row + 2] - self.tops[2 * row + 1])
    }

    pub fn strip(&self, boundary: usize) -> (f32, f32) {
        (self.tops[2 * boundary], self.tops[2 * boundary + 1] - self.tops[2 * boundary])
    }

    pub fn stubs_top(&self) -> f32 {
        self.tops[self.tops.len() - 1]
    }

    /// The boundaries whose strips, or the rows after them, lie between two heights.
    pub fn boundaries(&self, top: f32, bottom: f32) -> std::ops::RangeInclusive<usize> {
        let boundary =
            |y: f32| (self.tops.partition_point(|&top| top <= y).saturating_sub(1) / 2).min(self.tops.len() / 2 - 1);
        boundary(top)..=boundary(bottom)
    }

    pub fn flow(&self, top: f32) -> Flow {
        Flow {
            left: self.columns[1],
            right: self.width - PADDING,
            x: self.columns[1],
            y: top + (CHIP_LINE - CHIP_HEIGHT) / 2.0,
        }
    }
}

/// Sets chips side by side, in lines.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    left: f32,
    right: f32,
    x: f32,
    y: f32,
}

impl Flow {
    pub fn fits(&self, text: &str) -> bool {
        self.x + chip_width(text) <= self.right
    }

    pub fn next(&mut self, text: &str) -> Rect {
        if !self.fits(text) && self.x > self.left {
            (self.x, self.y) = (self.left, self.y + CHIP_LINE);
        }
        let rect =
            Rect { x: self.x, y: self.y, width: chip_width(text).min(self.right - self.left), height: CHIP_HEIGHT };
        self.x = rect.right() + CHIP_GAP;
        rect
    }

    /// At the end of the line.
    pub fn last(&self, text: &str) -> Rect {
        Rect { x: self.right - chip_width(text), y: self.y, width: chip_width(text), height: CHIP_HEIGHT }
    }

    fn height<'a>(mut self, texts: impl IntoIterator<Item = &'a String>) -> f32 {
        let top = self.y;
        texts.into_iter().for_each(|text| _ = self.next(text));
        self.y - top + CHIP_LINE
    }
}

/// With room for a sign.
fn chip_width(text: &str) -> f32 {
    ((text.chars().count() + 1) as f32 * CHIP_FONT * ADVANCE + 10.0).ceil()
}

fn text_width(characters: usize) -> f32 {
    (characters as f32 * ROW_FONT * ADVANCE).ceil()
}

/// A remark's first line stands in for a side that has no text. A row with both sides has room only for a short one.
fn shown_remark(row: &Inst) -> Option<&str> {
    let has_gap = row.is_inserted() || row.is_deleted();
    let remark =
        row.remark.as_deref().filter(|remark| has_gap || (!remark.contains('\n') && wrap(remark).len() == 1))?;
    remark.lines().next()
}

/// `file:line`, unless the last row above that has a position has the same.
pub(super) fn shown_position(rows: &[Inst], index: usize) -> Option<&str> {
    fn short(row: &Inst) -> Option<&str> {
        let name = row.position.as_deref()?.rsplit(['/', '\\']).next()?;
        Some(name.match_indices(':').nth(1).map_or(name, |(column, _)| &name[..column]))
    }
    short(&rows[index]).filter(|&position| rows[..index].iter().rev().find_map(short) != Some(position))
}

impl Viewer {
    pub(super) fn row_remark(&self, block: BlockId, index: usize) -> Option<String> {
        let row = &self.function.block(block).insts[index];
        self.change_remark(Site::Inst(block, index as u32), row).or_else(|| shown_remark(row).map(Into::into))
    }

    pub(super) fn final_sets(&mut self, block: BlockId) -> Vec<Vec<Equation>> {
        let mut sets =
            self.solution.sets(&self.function, block, |_| usize::MAX, 0..=self.function.block(block).insts.len());
        sets.iter_mut().for_each(listing::tidy);
        sets
    }

    pub(super) fn equation_text(&self, equation: Equation) -> String {
        self.names().equation(equation).to_string()
    }

    pub(super) fn stub_text(&self, edge: EdgeId) -> String {
        let arrow = if self.cfg.is_back_edge(edge) { '↑' } else { '↓' };
        let edge = self.function.edge(edge);
        let kind = if edge.kind == regscope_core::ir::EdgeKind::Exception { " (exception)" } else { "" };
        format!("{arrow} {}{kind}", self.function.block(edge.to).name)
    }

    /// A block whose rows are not drawn. `members` are those of the loop that it stands for.
    pub(super) fn folded_table(&self, id: BlockId, stubs: Vec<EdgeId>, members: &[BlockId]) -> Table {
        let rows: usize = members.iter().map(|&member| self.function.block(member).insts.len()).sum();
        let fold = format!(
            "unfold {rows} instructions in {} block{}",
            members.len(),
            if members.len() == 1 { "" } else { "s" }
        );
        let tops = vec![HEADER + 2.0; 2 * self.function.block(id).insts.len() + 2];
        let texts = [fold.clone()].into_iter().chain(stubs.iter().map(|&edge| self.stub_text(edge))).collect_vec();
        let table = Table {
            width: chip_width(&fold) + 2.0 * PADDING,
            height: 0.0,
            columns: [PADDING; 4],
            tops,
            stubs,
            has_both_sides: false,
            fold: Some(fold),
        };
        Table { height: HEADER + 6.0 + table.flow(0.0).height(&texts), ..table }
    }

    pub(super) fn table(&mut self, id: BlockId, stubs: Vec<EdgeId>, has_both_sides: bool) -> Table {
        let sets = if self.density == Density::All { self.final_sets(id) } else { Vec::new() };
        let sets =
            sets.iter().map(|set| set.iter().map(|&equation| self.equation_text(equation)).collect_vec()).collect_vec();
        let block = self.function.block(id);
        let (mut widths, mut heights) = ([0; 4], Vec::new());
        for (index, row) in block.insts.iter().enumerate() {
            widths[3] = widths[3].max(shown_position(&block.insts, index).map_or(0, |text| text.chars().count()));
            widths[0] = widths[0].max(short_id(&row.id, &block.name).chars().count());
            let (mut lines, remark) = (1, self.row_remark(id, index));
            for (column, side) in [(1, &row.before), (2, &row.after)] {
                let text = side.as_deref().or(remark.as_deref().filter(|_| has_both_sides)).unwrap_or_default();
                let mut wrapped = wrap(text);
                if column == 2 && !row.is_inserted() && side.is_some() {
                    wrapped.extend(remark.as_deref().map(Into::into));
                }
                widths[column] = wrapped.iter().map(|line| line.chars().count()).fold(widths[column], usize::max);
                lines = lines.max(if side.is_some() { wrapped.len() } else { 1 });
            }
            heights.push(lines as f32 * LINE + 2.0 * ROW_PADDING);
        }
        let before = PADDING + text_width(widths[0]) + PADDING;
        let gap = if self.function.pass.is_some() { COLUMN_GAP + SIGN_WIDTH } else { COLUMN_GAP };
        let after = before + if widths[1] > 0 { text_width(widths[1]) + gap } else { 0.0 };
        let longest_strip =
            sets.iter().map(|set| set.iter().map(|text| chip_width(text) + CHIP_GAP).sum()).fold(0.0, f32::max);
        let for_equations = if self.density == Density::Changes {
            WIDTH_FOR_CHANGES
        } else {
            (before + longest_strip + PADDING).min(MAX_WIDTH_FOR_EQUATIONS)
        };
        let for_heading = text_width(block.name.chars().count().min(60) + 16) + 2.0 * PADDING;
        let code = after + text_width(widths[2]) + if widths[3] > 0 { COLUMN_GAP } else { 0.0 };
        let width = (code + text_width(widths[3]) + PADDING).max(for_equations).max(for_heading).max(MIN_WIDTH);

        let mut table = Table {
            width,
            height: HEADER + 2.0,
            columns: [PADDING, before, after, width - PADDING - text_width(widths[3])],
            tops: Vec::new(),
            stubs,
            has_both_sides,
            fold: None,
        };
        for boundary in 0..=block.insts.len() {
            table.tops.push(table.height);
            table.height += match self.density {
                Density::All => table.flow(0.0).height(sets.get(boundary).into_iter().flatten()),
                Density::Changes => CHIP_LINE,
                Density::None => 0.0,
            };
            table.tops.push(table.height);
            table.height += heights.get(boundary).unwrap_or(&0.0);
        }
        if !table.stubs.is_empty() {
            table.height += table.flow(0.0).height(&table.stubs.iter().map(|&edge| self.stub_text(edge)).collect_vec());
        }
        table.height += 4.0;
        table
    }
}

/// An id that repeats its block's name, as `bb.3#7` does, is shown without it inside the block.
pub(super) fn short_id<'a>(id: &'a str, block: &str) -> &'a str {
    id.strip_prefix(block).and_then(|rest| rest.strip_prefix('#')).unwrap_or(id)
}
