//! What is on screen at one step.

use super::Viewer;
use super::changes::{change, differences};
use super::scope::Presence;
use super::table::{short_id, shown_position};
use super::text::{Highlight, wrap};
use crate::data::{BlockView, Chip, Cursor, EdgeStyle, EdgeView, Frame, Mark, RowRole, RowView, Selection};
use itertools::Itertools;
use regscope_core::ir::{BlockId, EdgeId, Equation, Site};
use regscope_core::solve::{Action, Step};
use regscope_core::{Finding, Stretch};
use regscope_explain as explain;
use rustc_hash::{FxHashMap, FxHashSet};

/// A cursor, resolved against the function.
pub(super) struct Moment {
    pub step: Option<Step>,
    pub added: Vec<Equation>,
    pub removed: Vec<Equation>,
    pub broken: Vec<Equation>,
    pub highlight: Highlight,
    /// Where the current finding's equation stands, from the break to the read.
    stretches: Vec<Stretch>,
    path: FxHashSet<EdgeId>,
    pub roles: FxHashMap<(BlockId, Option<u32>), RowRole>,
}

impl Moment {
    pub fn is_broken(&self, equation: Equation) -> bool {
        self.broken
            .iter()
            .any(|piece| piece.value.overlaps(equation.value) && piece.location.overlaps(equation.location))
    }

    pub fn is_on_path(&self, block: BlockId, boundary: usize, equation: Equation) -> bool {
        self.stretches.iter().any(|stretch| {
            stretch.block == block && equation.contains(stretch.equation) && stretch.boundaries.contains(&boundary)
        })
    }
}

impl Viewer {
    pub fn frame(&mut self, cursor: &Cursor) -> Frame {
        let number = self.trace.step_count().checked_sub(1).map(|last| cursor.step.min(last));
        let step = number.map(|number| self.trace.step(number));
        let account = step.map(|step| explain::account(&self.function, &mut self.solution, &self.trace, step));
        let flow = self.flow(cursor.finding);
        let changes =
            |side: fn(&explain::StepAccount) -> &Vec<Equation>| account.as_ref().map(side).cloned().unwrap_or_default();
        let moment = Moment {
            step,
            added: changes(|account| &account.added),
            removed: changes(|account| &account.removed),
            broken: changes(|account| &account.broken),
            highlight: self.glossary.lookup(cursor.selection.as_ref(), self.pinned.clone()),
            stretches: flow.map(|flow| flow.stretches.clone()).unwrap_or_default(),
            path: flow.iter().flat_map(|flow| &flow.path).copied().collect(),
            roles: self.roles(cursor.finding),
        };
        let visible = self
            .function
            .block_ids()
            .filter(|&block| {
                self.stand_in(block) == Some(block) && self.layout.blocks[block.index()].intersects(cursor.window)
            })
            .collect_vec();
        Frame {
            blocks: visible.into_iter().map(|block| self.block_view(block, cursor, &moment)).collect(),
            edges: self.edge_views(cursor, &moment),
            why: self.why_selected(&moment),
            chart: cursor.chart.as_ref().map(|lines| self.chart(lines, cursor.finding, &moment)).unwrap_or_default(),
            step: number.zip(account).map(|(number, account)| self.step_view(number, &account, &moment)),
            selected: cursor.selection.as_ref().and_then(|selection| self.selection_view(selection, &moment)),
        }
    }

    fn roles(&self, current: usize) -> FxHashMap<(BlockId, Option<u32>), RowRole> {
        let flow = self.flow(current);
        let involved = flow
            .iter()
            .flat_map(|flow| &flow.story)
            .map(|beat| beat.site)
            .filter(|site| matches!(site, Site::Inst(..)));
        // A pass that is only not proved may well be right.
        let role = |finding: &Finding| {
            if self.function.pass.is_some() && !finding.rule.verdict.is_failure() && finding.flow.is_none() {
                RowRole::Harmed
            } else {
                RowRole::Guilty
            }
        };
        let found = self.report.findings.iter().filter_map(|finding| Some((finding.guilty_site()?, role(finding))));
        // Where a row has several roles, the later wins.
        let roles = involved
            .map(|site| (site, RowRole::Involved))
            .chain(flow.map(|flow| (flow.read, RowRole::Harmed)))
            .chain(found);
        roles.map(|(site, role)| ((self.function.block_of(site), self.function.inst_index(site)), role)).collect()
    }

    fn badge(&self, block: BlockId, moment: &Moment) -> String {
        let styles = || self.cfg.incoming(block).iter().map(|&edge| self.edge_style(edge));
        let visit = moment.step.filter(|step| step.block == block && step.action != Action::Entry);
        let visit = visit
            .map(|step| format!("visit {}", self.trace.visits_of(block).partition_point(|&visit| visit <= step.visit)));
        let kind = match () {
            _ if !self.cfg.is_reachable(block) => Some("unreachable"),
            _ if styles().contains(&EdgeStyle::Exception) => Some("handler"),
            _ if styles().contains(&EdgeStyle::Back) => Some("loop"),
            _ => (block == BlockId(0) && self.function.block(block).name != "entry").then_some("entry"),
        };
        kind.map(String::from).into_iter().chain(visit).join(" · ")
    }

    fn block_view(&mut self, id: BlockId, cursor: &Cursor, moment: &Moment) -> BlockView {
        let rect = self.layout.blocks[id.index()];
        let boundaries = self.tables[id.index()].boundaries(cursor.window.y - rect.y, cursor.window.bottom() - rect.y);
        let has_rows = cursor.is_legible && self.presence[id.index()] == Presence::Shown;
        let strips = if has_rows { self.strips(id, moment, boundaries.clone()) } else { Vec::new() };
        let (block, table) = (self.function.block(id), &self.tables[id.index()]);
        let rows = boundaries.filter(|&row| has_rows && row < block.insts.len());
        let mut flow = table.flow(table.stubs_top());
        let mut label = |text: String, pick, is_on_path| Chip {
            rect: flow.next(&text),
            text,
            pick,
            mark: Mark::Label,
            is_lit: false,
            is_on_path,
        };
        let fold = table.fold.iter().map(|text| (text.clone(), id, false));
        let stubs = table
            .stubs
            .iter()
            .map(|&edge| (self.stub_text(edge), self.function.edge(edge).to, moment.path.contains(&edge)));
        let stubs = fold.chain(stubs).filter(|_| cursor.is_legible).map(|(text, to, is_on_path)| {
            label(text, Selection::Block(self.function.block(to).name.to_string()), is_on_path)
        });
        let is_selected = matches!(&moment.highlight.selection, Some(Selection::Block(name)) if *name == block.name);
        BlockView {
            index: id.0,
            name: block.name.to_string(),
            badge: self.badge(id, moment),
            rect,
            is_current: moment.step.is_some_and(|step| step.block == id && step.action != Action::Entry),
            is_faulty: moment.roles.iter().any(|(&(block, _), &role)| block == id && role == RowRole::Guilty),
            heat: self.heat.get(id.index()).copied().unwrap_or(0.0),
            is_lit: is_selected
                || (!cursor.is_legible && block.insts.iter().any(|row| moment.highlight.lights_row(row))),
            columns: table.columns,
            rows: rows.map(|row| self.row_view(id, row, moment)).collect(),
            strips,
            stubs: stubs.collect(),
        }
    }

    fn row_view(&self, id: BlockId, index: usize, moment: &Moment) -> RowView {
        let (block, table) = (self.function.block(id), &self.tables[id.index()]);
        let (row, (y, height)) = (&block.insts[index], table.row(index));
        let change = change(&self.function, row);
        let [old_words, new_words] = match (&row.before, &row.after, change) {
            (Some(before), Some(after), Some(_)) => differences(before, after),
            _ => Default::default(),
        };
        RowView {
            id: row.id.to_string(),
            label: short_id(&row.id, &block.name).into(),
            y,
            height,
            before: self.code(row.before.as_deref(), true, &old_words, &moment.highlight),
            after: self.code(row.after.as_deref(), false, &new_words, &moment.highlight),
            remark: self
                .row_remark(id, index)
                .filter(|_| table.has_both_sides)
                .map(|remark| wrap(&remark)[0].to_string()),
            position: shown_position(&block.insts, index).map(Into::into),
            is_inserted: table.has_both_sides && row.is_inserted() && change.is_none(),
            change,
            is_current: moment.step.is_some_and(|step| step.block == id && step.action == Action::Inst(index as u32)),
            is_lit: matches!(&moment.highlight.selection, Some(Selection::Instruction(name, selected)) if *name == block.name && *selected == row.id),
            role: moment.roles.get(&(id, Some(index as u32))).copied().unwrap_or(RowRole::Plain),
        }
    }

    fn edge_views(&self, cursor: &Cursor, moment: &Moment) -> Vec<EdgeView> {
        let routes = self
            .layout
            .routes
            .iter()
            .enumerate()
            .filter_map(|(index, route)| Some((EdgeId::new(index), route.as_ref()?)));
        let view = |(id, route): (EdgeId, &crate::layout::Route)| {
            let style = self.edge_style(id);
            let kind = match style {
                EdgeStyle::Branch => "branch",
                EdgeStyle::Back => "back edge",
                EdgeStyle::Exception => "exception",
            };
            let title = format!("{kind} {}", self.function.edge_label(id));
            EdgeView { index: id.0, path: route.path(), style, is_on_path: moment.path.contains(&id), title }
        };
        // The fault's path is drawn last, over the lanes that it shares.
        routes
            .filter(|(_, route)| route.bounds.intersects(cursor.window))
            .map(view)
            .sorted_by_key(|edge| edge.is_on_path)
            .collect()
    }
}
