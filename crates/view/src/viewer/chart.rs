//! The Locations pane: where each value lives at the fixed point.

use super::Viewer;
use super::changes::change;
use super::frame::Moment;
use super::stack::frame_view;
use super::table::short_id;
use crate::cost::{CLASS_NAMES, classes};
use crate::data::{Bar, Chart, ChartLine, ChartOutline, RowRole, Selection};
use itertools::Itertools;
use regscope_core::Finding;
use regscope_core::ir::{BlockId, Bytes, Effect, Equation, Function, Side, Site, SpaceId, StorageKind};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;

pub(super) struct Grid {
    /// A register, a slot, or one offset of a frame.
    columns: Vec<Bytes>,
    by_space: FxHashMap<SpaceId, Range<usize>>,
    /// Each block's heading, and then the end.
    first_lines: Vec<usize>,
    classes: FxHashMap<SpaceId, usize>,
    /// Each class that is used, and how many registers it has.
    class_sizes: Vec<(usize, usize)>,
}

impl Grid {
    pub fn new(function: &Function) -> Self {
        let spaces = &function.spaces;
        let used = function
            .all_effects()
            .flat_map(Effect::operands)
            .filter(|&run| !spaces.is_value(run) && !spaces[run.space].is_scratch);
        let columns =
            used.map(|run| if spaces[run.space].storage == StorageKind::Frame { run } else { spaces.whole(run.space) });
        let name = |run: &Bytes| &spaces[run.space].name;
        let order = |run: &Bytes| {
            (
                !spaces.is_register(*run),
                name(run).trim_end_matches(|c: char| !c.is_alphabetic()),
                name(run).len(),
                name(run),
                run.start,
            )
        };
        let mut seen = FxHashSet::default();
        let columns = columns.filter(|run| seen.insert((run.space, run.start))).sorted_by_key(order).collect_vec();
        let mut by_space = FxHashMap::default();
        for (index, column) in columns.iter().enumerate() {
            by_space.entry(column.space).or_insert(index..index).end = index + 1;
        }
        let ends = function.blocks.iter().scan(0, |line, block| {
            *line += 1 + block.insts.len();
            Some(*line)
        });
        let classes = classes(function);
        let class_sizes = classes.values().copied().counts().into_iter().sorted().collect();
        Self { columns, by_space, first_lines: [0].into_iter().chain(ends).collect(), classes, class_sizes }
    }

    pub fn columns(&self) -> &[Bytes] {
        &self.columns
    }

    fn column(&self, place: Bytes) -> Option<usize> {
        self.by_space.get(&place.space)?.clone().rfind(|&index| self.columns[index].start <= place.start)
    }

    pub fn line(&self, block: BlockId, row: Option<u32>) -> usize {
        self.first_lines[block.index()] + row.map_or(0, |row| row as usize + 1)
    }

    pub fn outline(&self, function: &Function) -> ChartOutline {
        ChartOutline {
            columns: self.columns.iter().map(|&column| function.spaces.name(column)).collect(),
            register_count: self.columns.partition_point(|&column| function.spaces.is_register(column)),
            classes: self.class_sizes.iter().map(|&(class, size)| (CLASS_NAMES[class].into(), size)).collect(),
            line_count: self.first_lines[self.first_lines.len() - 1],
            frame: frame_view(function, self),
        }
    }
}

impl Viewer {
    pub(super) fn chart(&mut self, lines: &Range<usize>, finding: usize, moment: &Moment) -> Chart {
        let mut chart = Chart::default();
        let first = self.grid.first_lines.partition_point(|&first| first <= lines.start) - 1;
        for block in self.function.block_ids().skip(first) {
            let heading = self.grid.line(block, None);
            if heading >= lines.end {
                break;
            }
            // Boundary `n` is the top of the block's line `n + 1`.
            let boundaries = lines.start.saturating_sub(heading + 1)
                ..=(lines.end - heading).min(self.function.block(block).insts.len());
            let sets = self.solution.sets(&self.function, block, |_| usize::MAX, boundaries.clone());
            let sets = boundaries.zip(sets).collect_vec();
            chart.lines.extend(self.chart_lines(block, &sets, finding, moment));
            let flow = self.flow(finding);
            let whereabouts =
                flow.iter().flat_map(|flow| &flow.whereabouts).filter(|stretch| stretch.block == block).collect_vec();
            let idle = |(boundary, needed): &(usize, Vec<Equation>)| {
                let held = whereabouts
                    .iter()
                    .filter(|stretch| stretch.boundaries.contains(boundary))
                    .map(|stretch| stretch.equation);
                (
                    *boundary,
                    held.filter(|held| needed.iter().all(|needed| !needed.location.overlaps(held.location))).collect(),
                )
            };
            chart.bars.extend(self.bars(block, &sets, moment));
            chart.bars.extend(
                self.bars(block, &sets.iter().map(idle).collect_vec(), moment)
                    .into_iter()
                    .map(|bar| Bar { is_idle: true, ..bar }),
            );
        }
        chart
    }

    fn columns_of<'a>(&'a self, equation: &'a Equation) -> impl Iterator<Item = usize> {
        self.solution.terms().leaves(&equation.location).iter().filter_map(|&leaf| self.grid.column(leaf))
    }

    /// Of a place that the culprit touches, or that a missing move should write.
    pub(super) fn guilty_column(&self, finding: &Finding) -> Option<usize> {
        let (flow, effects) = (finding.flow.as_ref()?, self.function.effects(finding.guilty_site()?));
        let touched = || effects.iter().flat_map(|effect| effect.targets().chain(effect.inputs()));
        let broken = self.solution.conflicts().get(flow.broken).equation;
        let involved = flow.lost.iter().chain(self.solution.terms().leaves(&broken.location)).copied();
        let involved = involved.chain(flow.copies.iter().map(|&(_, place)| place));
        let involved = involved.filter(|&place| touched().any(|run| run.overlaps(place)));
        let named = finding.culprit().and_then(|culprit| culprit.location);
        named.into_iter().chain(involved).chain(touched()).find_map(|place| self.grid.column(place))
    }

    fn chart_lines(
        &self,
        id: BlockId,
        sets: &[(usize, Vec<Equation>)],
        finding: usize,
        moment: &Moment,
    ) -> Vec<ChartLine> {
        let block = self.function.block(id);
        let conflict = self.report.findings.get(finding).and_then(|finding| {
            let site = finding.guilty_site()?;
            Some((
                self.grid.line(self.function.block_of(site), self.function.inst_index(site)),
                self.guilty_column(finding)?,
            ))
        });
        let line = |row: Option<u32>, set: &[Equation]| {
            let (index, code) = (self.grid.line(id, row), row.map(|row| &block.insts[row as usize]));
            let held = set.iter().flat_map(|equation| self.columns_of(equation)).unique();
            let held = held.filter_map(|column| self.grid.classes.get(&self.grid.columns[column].space)).counts();
            let copies = code
                .iter()
                .flat_map(|code| &code.effects)
                .flat_map(|effect| if let Effect::Copy(Side::After, copies) = effect { &copies[..] } else { &[] });
            ChartLine {
                index,
                label: code.map_or("", |code| short_id(&code.id, &block.name)).into(),
                text: code
                    .and_then(|code| code.after.clone().or(code.before.clone()))
                    .unwrap_or_else(|| block.name.to_string()),
                pick: row.map_or_else(
                    || Selection::Block(block.name.to_string()),
                    |row| self.selection_of(Site::Inst(id, row)),
                ),
                role: moment.roles.get(&(id, row)).copied().unwrap_or(RowRole::Plain),
                pressure: self
                    .grid
                    .class_sizes
                    .iter()
                    .map(|(class, _)| held.get(class).copied().unwrap_or(0))
                    .collect(),
                moves: copies
                    .filter_map(|copy| self.grid.column(copy.from).zip(self.grid.column(copy.to)))
                    .filter(|(from, to)| from != to)
                    .unique()
                    .collect(),
                stack_pointer: code.and_then(|code| code.stack_pointer),
                moves_stack_pointer: row.is_some_and(|row| self.moves_stack_pointer(id, row as usize)),
                change: code.and_then(|code| change(&self.function, code)),
                conflict: conflict.filter(|&(line, _)| line == index).map(|(_, column)| column),
            }
        };
        let heading = sets.first().filter(|(boundary, _)| *boundary == 0).map(|(_, set)| line(None, set));
        let rows = sets
            .iter()
            .filter(|(boundary, _)| *boundary < block.insts.len())
            .map(|(boundary, set)| line(Some(*boundary as u32), set));
        heading.into_iter().chain(rows).collect()
    }

    fn moves_stack_pointer(&self, id: BlockId, row: usize) -> bool {
        let insts = &self.function.block(id).insts;
        let arriving = || match self.cfg.incoming(id).first() {
            Some(&edge) => self.function.inst(Site::Edge(edge))?.stack_pointer,
            None => Some(0),
        };
        let before = row.checked_sub(1).map_or_else(arriving, |above| insts[above].stack_pointer);
        before.zip(insts[row].stack_pointer).is_some_and(|(before, after)| before != after)
    }

    fn bars(&self, block: BlockId, sets: &[(usize, Vec<Equation>)], moment: &Moment) -> Vec<Bar> {
        let (terms, heading, end) = (
            self.solution.terms(),
            self.grid.line(block, None) as f32,
            self.grid.first_lines[block.index() + 1] as f32,
        );
        let (mut bars, mut latest) = (Vec::<Bar>::new(), FxHashMap::<(usize, SpaceId), usize>::default());
        for (boundary, set) in sets {
            let top = heading + *boundary as f32 + 0.5;
            let placed =
                set.iter().flat_map(|equation| self.columns_of(equation).map(move |column| (column, equation)));
            let placed = placed.map(|(column, equation)| {
                (column, terms.leaves(&equation.value).first().unwrap_or(&equation.value), equation)
            });
            // Bars that go on keep their lanes, so they are extended before new ones look for a free one.
            let goes_on = |latest: &FxHashMap<_, usize>, bars: &[Bar], key| {
                latest.get(&key).copied().filter(|&index| bars[index].bottom >= top)
            };
            for (column, value, equation) in placed
                .sorted_by_cached_key(|(column, value, _)| goes_on(&latest, &bars, (*column, value.space)).is_none())
            {
                let index = goes_on(&latest, &bars, (column, value.space)).unwrap_or_else(|| {
                    let whole =
                        if terms.get(*value).is_some() { *value } else { self.function.spaces.whole(value.space) };
                    let name = terms.name(&self.function, whole);
                    let taken = bars
                        .iter()
                        .filter(|bar| bar.column == column && bar.bottom > top)
                        .map(|bar| bar.lane)
                        .collect_vec();
                    let lane = (0..u8::MAX).find(|lane| !taken.contains(lane)).unwrap_or(0);
                    let hue = (FxBuildHasher.hash_one(&name) % 360) as u16;
                    bars.push(Bar {
                        column,
                        top,
                        bottom: top,
                        value: name,
                        hue,
                        lane,
                        is_idle: false,
                        is_on_path: false,
                        is_lit: moment.highlight.lights(*value),
                    });
                    bars.len() - 1
                });
                latest.insert((column, value.space), index);
                bars[index].bottom = (top + 1.0).min(end);
                bars[index].is_on_path |= moment.is_on_path(block, *boundary, *equation);
            }
        }
        bars
    }
}
