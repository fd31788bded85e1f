//! What the side pane says about the step and about the selection.

use super::Viewer;
use super::frame::Moment;
use super::scope::Presence;
use crate::data::{Chip, Mark, Piece, Rect, Selection, SelectionView, SourceLine, StepView};
use crate::listing;
use itertools::Itertools;
use regscope_core::ir::{BlockId, Line, Site};
use regscope_core::solve::Action;
use regscope_explain::StepAccount;

const MAX_LISTED: usize = 40;
const MAX_WORKLIST_SHOWN: usize = 12;

impl Viewer {
    fn block_piece(&self, block: BlockId) -> Piece {
        let name = self.function.block(block).name.to_string();
        Piece { text: name.clone(), is_code: true, pick: Some(Selection::Block(name)), ..Piece::default() }
    }

    fn strip_rect(&self, block: BlockId, boundary: usize) -> Rect {
        let ((y, height), rect) = (self.tables[block.index()].strip(boundary), self.layout.blocks[block.index()]);
        Rect { y: rect.y + y, height, ..rect }
    }

    pub(super) fn step_view(&self, number: usize, account: &StepAccount, moment: &Moment) -> StepView {
        let step = self.trace.step(number);
        let removed = account
            .removed
            .iter()
            .map(|&equation| (equation, if moment.is_broken(equation) { Mark::Broken } else { Mark::Removed }));
        let changes = removed.sorted_by_key(|&(_, mark)| mark != Mark::Broken).take(MAX_LISTED);
        let changes = changes.chain(account.added.iter().take(MAX_LISTED).map(|&equation| (equation, Mark::Added)));
        let visit = self.trace.visits().get(step.visit);
        let waiting = visit.into_iter().chain(self.trace.worklist(step.visit)).map(|visit| visit.block).collect_vec();
        let cause = visit.and_then(|visit| visit.queued_by).map(|cause| self.trace.visits()[cause as usize].block);
        StepView {
            number,
            name: self.name_step(number),
            title: account.title.into(),
            sentence: self.prose(&account.sentence),
            changes: changes.map(|(equation, mark)| self.chip(equation, mark, moment)).collect(),
            worklist: waiting.iter().take(MAX_WORKLIST_SHOWN).map(|&block| self.block_piece(block)).collect(),
            worklist_len: waiting.len(),
            reason: cause.map(|block| format!("the equations of {} grew", self.function.block(block).name)),
            focus: match step.action {
                Action::Entry => self.rect_of(Site::Entry).union(self.strip_rect(step.block, 0)),
                Action::Join => self.strip_rect(step.block, self.function.block(step.block).insts.len()),
                Action::Inst(row) => {
                    self.strip_rect(step.block, row as usize).union(self.strip_rect(step.block, row as usize + 1))
                }
            },
        }
    }

    fn whole_set(&mut self, block: BlockId, boundary: usize, moment: &Moment) -> Option<Vec<Chip>> {
        let mut set = self.sets_at(block, moment, boundary..=boundary).pop()?.0?;
        listing::tidy(&mut set);
        Some(set.into_iter().map(|equation| self.chip(equation, Mark::Plain, moment)).collect())
    }

    /// The last row of the first block that leads here, or the first of the first block that this one leads to.
    fn beyond(&self, block: BlockId, is_forward: bool) -> Option<Selection> {
        let edges = if is_forward { self.cfg.outgoing(block) } else { self.cfg.incoming(block) };
        let id = *edges
            .iter()
            .min_by_key(|&&edge| (self.cfg.is_back_edge(edge), self.function.edge(edge).inst.is_some()))?;
        Some(match is_forward {
            true => Selection::Block(self.function.block(self.function.edge(id).to).name.to_string()),
            false => self.selection_of(Site::Edge(id)),
        })
    }

    pub(super) fn selection_view(&mut self, selection: &Selection, moment: &Moment) -> Option<SelectionView> {
        let (Selection::Instruction(name, _) | Selection::Block(name)) = selection else { return None };
        let block = *self.blocks_by_name.get(name)?;
        let mut view = SelectionView {
            selection: selection.clone(),
            title: format!("Block {name}"),
            rect: Rect { height: super::HEADER, ..self.layout.blocks[block.index()] },
            lines: Vec::new(),
            remark: None,
            counterpart: None,
            sets: Vec::new(),
            holdings: Vec::new(),
            operands: Vec::new(),
            source_lines: vec![SourceLine::of(&self.unit, self.function.block(block).line)],
            chart_line: self.grid.line(block, None),
            stack_pointer: None,
            is_hidden: self.presence[block.index()] != Presence::Shown,
            previous: self.beyond(block, false),
            next: None,
            neighbours: [block.index().wrapping_sub(1), block.index() + 1]
                .map(|index| Some(Selection::Block(self.function.blocks.get(index)?.name.to_string()))),
        };
        let mut boundaries = [("At its start", 0), ("At its end", self.function.block(block).insts.len())];
        let mut following = 0;
        if let Selection::Instruction(_, id) = selection {
            let index = self.find_row(block, id)?;
            following = index + 1;
            view.previous = Some(
                index
                    .checked_sub(1)
                    .map_or(Selection::Block(name.clone()), |row| self.selection_of(Site::Inst(block, row))),
            );
            let (site, row) = (Site::Inst(block, index), &self.function.block(block).insts[index as usize]);
            let quote = |line: Line| (self.line_name(line), self.unit.quote(line));
            view.title = format!("Instruction {}", self.function.label(site));
            view.rect = self.rect_of(site);
            view.lines = row.before_line.into_iter().chain([row.line]).map(quote).collect();
            view.lines.extend(row.position.iter().map(|position| ("Source position".into(), position.to_string())));
            view.remark.clone_from(&row.remark);
            view.counterpart = self.counterpart(site, row);
            view.stack_pointer = row.stack_pointer;
            view.operands = self.operands(row);
            view.source_lines =
                [row.line].into_iter().chain(row.before_line).map(|line| SourceLine::of(&self.unit, line)).collect();
            view.chart_line = self.grid.line(block, Some(index));
            boundaries = [("Needed before it", index as usize), ("Needed after it", index as usize + 1)];
        }
        let has_more = (following as usize) < self.function.block(block).insts.len();
        view.next =
            if has_more { Some(self.selection_of(Site::Inst(block, following))) } else { self.beyond(block, true) };
        view.holdings = self.holdings(block, boundaries[0].1 as u32);
        view.sets = boundaries
            .into_iter()
            .filter_map(|(caption, boundary)| Some((caption.into(), self.whole_set(block, boundary, moment)?)))
            .collect();
        Some(view)
    }
}
