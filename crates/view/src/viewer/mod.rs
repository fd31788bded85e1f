//! One function, open for viewing: its analysis, its layout, and the answers to the page's questions.

mod abridged;
mod changes;
mod chart;
mod frame;
mod inquiry;
mod landmark;
mod panel;
mod practice;
mod scope;
mod search;
mod stack;
mod strips;
mod table;
mod text;

use crate::cost::Tally;
use crate::data::{
    Bookmark, Density, EdgeStyle, FindingView, Overview, Rect, RowRole, Selection, SourceLine, StepName, WhyView,
};
use crate::glossary::Glossary;
use crate::layout::Layout;
use crate::{Timeline, TimelineVisit};
use crate::{origin, symbols};
use chart::Grid;
use itertools::Itertools;
use regscope_core::ir::{BlockId, EdgeId, EdgeKind, Function, Line, Site};
use regscope_core::solve::{Action, Solution, Trace};
use regscope_core::{Cfg, Finding, Flow, Report, Verdict, rule};
use regscope_explain::forward::Forward;
use regscope_explain::{Names, counterparts, diagnose};
use regscope_formats::{InputError, Unit};
use rustc_hash::FxHashMap;
use scope::Presence;
use table::Table;

pub(crate) use changes::change;
pub use landmark::Landmark;
pub(crate) use table::{CHIP_FONT, HEADER, LINE, ROW_FONT, ROW_PADDING, SIGN_WIDTH};

/// Up to these, every equation is shown unless the user says otherwise.
const MAX_ROWS_FOR_ALL: usize = 400;
const MAX_EQUATIONS_FOR_ALL: usize = 10;
/// In a larger function, finding the costliest values would hold up the first picture.
const MAX_ROWS_FOR_VALUES: usize = 20_000;

pub struct Viewer {
    unit: Unit,
    function: Function,
    report: Report,
    cfg: Cfg,
    solution: Solution,
    trace: Trace,
    glossary: Glossary,
    blocks_by_name: FxHashMap<String, BlockId>,
    density: Density,
    tables: Vec<Table>,
    layout: Layout,
    presence: Vec<Presence>,
    grid: Grid,
    /// The other row of each instruction that a pass moved.
    counterparts: FxHashMap<Site, Site>,
    /// Made when it is first asked for, if it can be.
    forward: Option<Option<Forward>>,
    last_why: Option<WhyView>,
    concealed: Vec<Finding>,
    pinned: text::Pinned,
    cost: Option<crate::cost::Cost>,
    /// For each block, from 0 to 1. Empty where there is no cost.
    heat: Vec<f32>,
}

impl Viewer {
    pub fn new(unit: &Unit, bookmark: &Bookmark) -> Result<Self, InputError> {
        Ok(Self::of_lowered(unit, unit.lower()?, bookmark))
    }

    pub fn of_lowered(unit: &Unit, function: Function, bookmark: &Bookmark) -> Self {
        let mut viewer = Self::without_layout(unit, function, bookmark);
        viewer.lay_out();
        viewer
    }

    /// For a picture that has every set in it.
    pub fn for_export(unit: &Unit, bookmark: &Bookmark) -> Result<Self, InputError> {
        let mut viewer = Self::without_layout(unit, unit.lower()?, bookmark);
        let shown = viewer.function.block_ids().filter(|block| viewer.presence[block.index()] == Presence::Shown);
        crate::listing::check_drawable(&viewer.function, &mut viewer.solution, shown)?;
        viewer.lay_out();
        Ok(viewer)
    }

    fn without_layout(unit: &Unit, function: Function, bookmark: &Bookmark) -> Self {
        let function = symbols::with_readable_operands(function);
        let analysis = diagnose(&function);
        let mut viewer = Self {
            unit: unit.clone(),
            trace: Trace::new(&function, &analysis.solution),
            glossary: Glossary::new(&function),
            grid: Grid::new(&function),
            counterparts: counterparts(&function),
            presence: Vec::new(),
            forward: None,
            last_why: None,
            concealed: Vec::new(),
            pinned: Default::default(),
            cost: None,
            heat: Vec::new(),
            blocks_by_name: function.block_ids().map(|block| (function.block(block).name.to_string(), block)).collect(),
            function,
            report: analysis.report,
            cfg: analysis.cfg,
            solution: analysis.solution,
            density: Density::None,
            tables: Vec::new(),
            layout: Layout::default(),
        };
        if bookmark.conceals {
            viewer.concealed = std::mem::take(&mut viewer.report.findings);
            viewer.trace = Trace::default();
        }
        if viewer.trace.step_count() > 0 {
            viewer.density = bookmark.density.unwrap_or_else(|| viewer.fitting_density());
        }
        viewer.presence = viewer.choose_blocks(bookmark);
        viewer.pinned = viewer.glossary.pin(&viewer.function, bookmark.pin.as_ref());
        if viewer.report.verdict == Verdict::Valid {
            viewer.count_cost();
        }
        viewer
    }

    fn count_cost(&mut self) {
        let Some(tally) = Tally::new(&self.unit, &self.function, &self.cfg) else { return };
        let is_small = self.function.insts().count() <= MAX_ROWS_FOR_VALUES;
        self.cost = Some(tally.cost(&self.function, is_small.then_some(&mut self.solution)));
        let most = tally.blocks.iter().map(|moves| moves.weighted()).fold(f64::MIN_POSITIVE, f64::max);
        // Weights span powers of ten, and the root keeps the lesser ones in sight.
        self.heat = tally.blocks.iter().map(|moves| (moves.weighted() / most).sqrt() as f32).collect();
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    fn names(&self) -> Names<'_> {
        Names { function: &self.function, terms: self.solution.terms() }
    }

    fn flow(&self, finding: usize) -> Option<&Flow> {
        self.report.findings.get(finding)?.flow.as_deref()
    }

    fn fitting_density(&mut self) -> Density {
        let is_small = self.function.insts().count() <= MAX_ROWS_FOR_ALL
            && self
                .function
                .block_ids()
                .all(|block| self.final_sets(block).iter().all(|set| set.len() <= MAX_EQUATIONS_FOR_ALL));
        if is_small { Density::All } else { Density::Changes }
    }

    fn edge_style(&self, id: EdgeId) -> EdgeStyle {
        match self.function.edge(id).kind {
            EdgeKind::Exception => EdgeStyle::Exception,
            EdgeKind::Branch if self.cfg.is_back_edge(id) => EdgeStyle::Back,
            EdgeKind::Branch => EdgeStyle::Branch,
        }
    }

    /// A site's row, or the heading of its block.
    fn rect_of(&self, site: Site) -> Rect {
        let block = self.function.block_of(site).index();
        let (y, height) =
            self.function.inst_index(site).map_or((0.0, HEADER), |row| self.tables[block].row(row as usize));
        let block = self.layout.blocks[block];
        Rect { y: block.y + y, height, ..block }
    }

    fn selection_of(&self, site: Site) -> Selection {
        Selection::of(&self.function, site)
    }

    fn find_row(&self, block: BlockId, id: &str) -> Option<u32> {
        self.function.block(block).insts.iter().position(|row| row.id == id).map(|row| row as u32)
    }

    fn line_name(&self, line: Line) -> String {
        format!("{}:{}", self.unit.file_name(line), self.unit.line_number(line))
    }

    fn step_of(&self, finding: &Finding) -> Option<usize> {
        finding.flow.as_ref().map(|flow| self.trace.step_of_conflict(&self.function, &self.solution, flow.broken))
    }

    pub fn overview(&self) -> Overview {
        let findings = self.report.findings.iter().map(|finding| {
            let (guilty, first) = (finding.guilty_site(), finding.guilty_line(&self.function));
            let focus = guilty.map(|site| self.rect_of(site));
            let near = finding.site.map(|site| self.rect_of(site)).into_iter().chain(focus).reduce(Rect::union);
            let whole = near.zip(finding.flow.as_ref()).map(|(near, flow)| near.union(self.rect_of(flow.read)));
            let story =
                finding.flow.iter().flat_map(|flow| &flow.story).filter(|beat| !beat.is_travel).map(|beat| beat.site);
            let roles = finding
                .flow
                .iter()
                .map(|flow| (flow.read, RowRole::Harmed))
                .chain(story.clone().map(|site| (site, RowRole::Involved)));
            let lines = roles.map(|(site, role)| (self.function.line_of(site), role));
            let lines = [(first, RowRole::Guilty)].into_iter().chain(lines).unique_by(|&(line, _)| line);
            let path = finding.flow.iter().flat_map(|flow| &flow.path).map(|&edge| self.function.edge(edge).to);
            FindingView {
                found: finding.flow.as_ref().map(|flow| flow.found.as_str().into()),
                cause: finding
                    .flow
                    .as_ref()
                    .and_then(|flow| flow.diagnosis.as_ref())
                    .map(|diagnosis| self.prose(&diagnosis.text)),
                has_same_cause: finding.has_same_cause,
                lines: lines.map(|(line, role)| (SourceLine::of(&self.unit, line), role)).collect(),
                chart_line: guilty
                    .map_or(0, |site| self.grid.line(self.function.block_of(site), self.function.inst_index(site))),
                map: self.outline(story.chain(guilty).map(|site| self.function.block_of(site)).chain(path)),
                rule: finding.rule.name.to_string(),
                verdict: finding.rule.verdict,
                chart_column: self.guilty_column(finding),
                title: self.prose(finding.accusation().unwrap_or(&finding.message)),
                consequence: finding.accusation().map(|_| self.prose(&finding.message)),
                source: self.line_name(first),
                origin: origin::of_culprit(&self.function, finding),
                place: guilty.map(|site| self.place_piece(site, self.function.label(site))),
                help: finding.help.clone(),
                story: finding.flow.iter().flat_map(|flow| &flow.story).map(|beat| self.prose(&beat.text)).collect(),
                step: self.step_of(finding),
                focus,
                extents: whole.into_iter().chain(near).collect(),
            }
        });
        let findings = findings.collect_vec();
        let visits = self.trace.visits().iter().enumerate().map(|(index, visit)| TimelineVisit {
            first_step: self.trace.first_step(index),
            block: self.function.block(visit.block).name.to_string(),
            iteration: visit.iteration,
        });
        let faults = findings.iter().filter_map(|finding| finding.step).sorted().dedup().collect();
        let is_same_architecture = |name: &&&str| {
            self.function.target.as_ref().is_some_and(|target| target.split('-').next() == name.split('-').next())
        };
        let lacks_listing = self.report.findings.iter().any(|finding| finding.rule.name == rule::MISSING_LISTING.name);
        Overview {
            cost: self.cost.clone(),
            is_half: lacks_listing || self.report.verdict == Verdict::WellFormed,
            lacks_listing,
            name: symbols::readable(&self.function.name).into(),
            symbol: self.function.name.clone(),
            verdict: self.report.verdict,
            scope: self.report.scope.clone(),
            pass: self.function.pass.clone(),
            changes: self.change_summary(),
            // Such a proof has a note, and asking the unit proves the pass again.
            assumes_alias_analysis: self.function.pass.is_some()
                && !self.report.notes.is_empty()
                && self.unit.passes().iter().any(|pass| pass.assumes_alias_analysis),
            target: self.function.target.clone(),
            targets: self.unit.format.targets.iter().filter(is_same_architecture).map(ToString::to_string).collect(),
            timeline: Timeline { step_count: self.trace.step_count(), visits: visits.collect(), faults },
            findings,
            unchecked: self.report.unchecked.clone(),
            notes: self.report.notes.clone(),
            density: self.density,
            bounds: self.layout.bounds,
            entry: self.layout.blocks[0],
            map: self.outline(self.function.block_ids()),
            has_loops: (0..self.function.edges.len()).any(|edge| self.cfg.is_back_edge(EdgeId::new(edge))),
            chart: self.grid.outline(&self.function),
            first: self.selection_of(self.function.insts().next().map_or(Site::Entry, |(site, _)| site)),
            block_count: self.function.blocks.len(),
            row_count: self.function.insts().count(),
        }
    }

    /// The step that a bookmark names, or the nearest to it; failing that, its finding's; failing that, the last.
    pub fn resolve(&self, bookmark: &Bookmark) -> usize {
        let last = self.trace.step_count().saturating_sub(1);
        let named = bookmark.step.as_ref().and_then(|name| {
            let StepName::Visit { block, instruction, visit } = name else { return Some(last) };
            let block = *self.blocks_by_name.get(block)?;
            let visit = *self.trace.visits_of(block).iter().take((*visit).max(1)).next_back()?;
            let row = instruction.as_ref().and_then(|id| self.find_row(block, id));
            Some(self.trace.number(visit, row.map_or(Action::Join, Action::Inst)))
        });
        named.or_else(|| self.step_of(self.report.findings.get(bookmark.finding)?)).unwrap_or(last)
    }

    pub fn name_step(&self, number: usize) -> StepName {
        let step = self.trace.step(number);
        let block = self.function.block(step.block);
        let instruction = match step.action {
            Action::Entry => return StepName::Entry,
            Action::Join => None,
            Action::Inst(row) => Some(block.insts[row as usize].id.to_string()),
        };
        let visit = self.trace.visits_of(step.block).partition_point(|&visit| visit <= step.visit);
        StepName::Visit { block: block.name.to_string(), instruction, visit }
    }
}
