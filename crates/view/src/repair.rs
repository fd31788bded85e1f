//! Writes the core's guesses into the dump's own text, and keeps those that its reader then finds valid. Planting
//! a bug is the same work the other way round.

use crate::Draft;
use crate::data::SourceLine;
use crate::glossary::Glossary;
use itertools::Itertools;
use regscope_core::ir::{Assignment, BlockId, Bytes, Effect, Function, Inst, Side, Site, Space, StorageKind};
use regscope_core::solve::Solution;
use regscope_core::{Cfg, Flow, Fragment, Phrase, Verdict, constraint, is_valid, phrase, rule};
use regscope_explain::repair::{Change, Mentions, guesses};
use regscope_explain::{Analysis, analyse, delete, mending_changes, relocate};
use regscope_formats::{Unit, print_ra};
use std::cell::LazyCell;
use std::collections::BTreeMap;

const MAX_REPAIRS: usize = 3;
const MAX_STEPS: usize = 8;
/// Each guess is read and checked afresh, so a large function gets fewer.
const MAX_ROWS_CHECKED: usize = 200_000;
/// A pass that fails is proved several times over before it is called wrong.
const MAX_ROWS_CHECKED_OF_PASS: usize = 25_000;

pub struct Repair {
    pub text: Phrase,
    pub draft: Draft,
    /// Whether the function had to become `.ra` text, because the move cannot be written in its own dump.
    pub is_converted: bool,
    /// The lines that go, and those that come.
    pub lines: Vec<(String, String)>,
}

/// `flows` are those of all the findings, of which another may show the mistake.
pub fn repairs(unit: &Unit, function: &Function, flow: &Flow, flows: &[&Flow]) -> Vec<Repair> {
    let editor = Editor::new(unit.clone(), function.clone());
    let function = &as_in_ra(function.clone());
    let converted = LazyCell::new(|| print_ra(function));
    let cfg = Cfg::new(function);
    let mut families = guesses(function, &cfg, flow);
    // The change that shows the culprit leads.
    families.insert(usize::from(function.pass.is_some()), mending_changes(function, &cfg, flows));
    let budget = if function.pass.is_some() { MAX_ROWS_CHECKED_OF_PASS } else { MAX_ROWS_CHECKED };
    let tries = (budget / families.len() / (1 + function.insts().count())).max(2);
    let attempt = |guess: regscope_explain::repair::Guess| {
        let judge = |(draft, lines): (Draft, _)| {
            let mended = draft.read().and_then(|unit| unit.lower_without_text()).ok()?;
            Some((regscope_core::verdict(&mended), draft, lines))
        };
        let native = (!unit.has_long_instructions()).then(|| editor.apply(function, &guess.changes)).flatten();
        // What the dump's own reader rejects stays rejected, as it knows rules that `.ra` text does not state.
        let native = native.filter(|(draft, _)| *draft != editor.draft).and_then(judge);
        let native = native.filter(|(verdict, ..)| *verdict != Verdict::Inconclusive);
        let is_converted = native.is_none();
        let (verdict, draft, lines) = native.or_else(|| {
            let text = print_ra(&editor.changed_model(function, &guess.changes).filter(is_valid)?);
            let lines = changed_lines(&converted, &text);
            judge((Draft::of_ra(&function.name, text), lines))
        })?;
        (verdict == Verdict::Valid).then_some(Repair { text: guess.text, draft, is_converted, lines })
    };
    let found = families.into_iter().filter_map(|family| family.into_iter().take(tries).find_map(attempt));
    // Two guesses may come to the same text, as on either side of a copy that has no line.
    let found = found.unique_by(|repair| repair.text.to_string()).dedup_by(|one, next| one.draft == next.draft);
    let found = found.take(MAX_REPAIRS).collect_vec();
    if found.is_empty() { Vec::from_iter(in_steps(function, budget / (1 + function.insts().count()))) } else { found }
}

/// `.ra` text always has a stack with room to spare. It has no lists of live registers, which a fault makes wrong too.
fn as_in_ra(mut function: Function) -> Function {
    function.findings.retain(|finding| finding.rule.name != rule::LIVENESS.name);
    let is_stack = |space: &Space| space.storage == StorageKind::Frame && space.side == Side::After;
    if !function.spaces.iter().any(|(_, space)| is_stack(space)) {
        function.spaces.add_location("stack", StorageKind::Frame, Bytes::LIMIT);
    }
    function
}

/// For a mistake that harms several values, or one several times: each step is a guess that leaves fewer faults.
fn in_steps(original: &Function, mut tries: usize) -> Option<Repair> {
    let faults = |function: &Function| Solution::solved(function).conflicts().faults().count();
    let (first, mut text) = (print_ra(original), Phrase::default());
    let mut draft = Draft::of_ra(&original.name, first.clone());
    for _ in 0..MAX_STEPS * usize::from(original.pass.is_none() && original.findings.is_empty()) {
        let unit = draft.read().ok()?;
        let editor = Editor::new(unit.clone(), unit.lower().ok()?);
        let (function, count) = (&editor.function, faults(&editor.function));
        let Analysis { report, cfg, .. } = analyse(function);
        let flows = report.findings.iter().filter_map(|finding| finding.flow.as_deref());
        let guesses = flows.take(2).flat_map(|flow| guesses(function, &cfg, flow)).flatten();
        let guesses = guesses.take_while(|_| tries.checked_sub(1).map(|left| tries = left).is_some());
        let changed = guesses.filter_map(|guess| Some((editor.changed_model(function, &guess.changes)?, guess.text)));
        let lawful = changed.filter(|(changed, _)| constraint::check(changed).next().is_none());
        let judged = lawful.map(|(changed, step)| (faults(&changed), changed, step));
        let (left, changed, step) =
            judged.take_while_inclusive(|(left, ..)| *left > 0).min_by_key(|(left, ..)| *left)?;
        if left >= count {
            return None;
        }
        // Its places are those of the text so far, so they are no links.
        let unlinked =
            step.0.into_iter().map(|it| if let Fragment::Place(_, name) = it { Fragment::Words(name) } else { it });
        text = phrase![text.clone(), if text.0.is_empty() { "" } else { " " }, Phrase(unlinked.collect())];
        let last = print_ra(&changed);
        draft = Draft::of_ra(&original.name, last.clone());
        if left == 0 {
            let is_mended = is_valid(&draft.read().and_then(|unit| unit.lower()).ok()?);
            return is_mended.then(|| Repair { text, draft, is_converted: true, lines: changed_lines(&first, &last) });
        }
    }
    None
}

/// Of the instructions in `.ra` text, which are indented.
fn changed_lines(old: &str, new: &str) -> Vec<(String, String)> {
    let diff = similar::TextDiff::from_lines(old, new);
    let changes = diff.iter_all_changes().filter(|change| change.value().starts_with(' '));
    let line = |change: similar::Change<&str>| match change.tag() {
        similar::ChangeTag::Equal => None,
        similar::ChangeTag::Delete => Some((change.value().trim().into(), String::new())),
        similar::ChangeTag::Insert => Some((String::new(), change.value().trim().into())),
    };
    changes.filter_map(line).collect()
}

/// Deletes one inserted move, or gives one operand another location, so that some read gets the wrong value.
/// The same seed gives the same bug.
pub fn plant(unit: &Unit, seed: u64) -> Option<Draft> {
    let function = &unit.lower().ok()?;
    let (editor, mut random) = (Editor::new(unit.clone(), function.clone()), fastrand::Rng::with_seed(seed));
    let places = |row: &Inst| {
        row.effects.iter().flat_map(Effect::operands).filter(|&run| !function.spaces.is_value(run)).collect_vec()
    };
    let rows = function.insts().filter(|(_, row)| !row.is_deleted() && !places(row).is_empty()).collect_vec();
    let all = rows.iter().flat_map(|(_, row)| places(row)).unique().collect_vec();
    let mut attempt = || {
        // A 64-bit index gives the same choice in the page as anywhere else.
        let mut pick = |count: usize| random.u64(..count.max(1) as u64) as usize;
        let &(site, row) = rows.get(pick(rows.len()))?;
        let (used, new) = (places(row), all[pick(all.len())]);
        let (old, kind) = (used[pick(used.len())], |place: Bytes| function.spaces[place.space].storage);
        let change = match pick(3) {
            0 if row.is_inserted() => Change::Delete(site),
            _ if kind(old) != kind(new) => return None,
            way => {
                Change::Replace { site, old, new, mentions: if way == 1 { Mentions::Result } else { Mentions::Inputs } }
            }
        };
        let (draft, _) = editor.apply(function, &[change])?;
        let damaged = draft.read().and_then(|unit| unit.lower()).ok()?;
        (damaged.findings.is_empty() && regscope_core::verdict(&damaged) == regscope_core::Verdict::Invalid)
            .then_some(draft)
    };
    (0..(MAX_ROWS_CHECKED / (1 + rows.len())).clamp(20, 500)).find_map(|_| attempt())
}

struct Editor {
    draft: Draft,
    glossary: Glossary,
    unit: Unit,
    function: Function,
}

impl Editor {
    fn new(unit: Unit, function: Function) -> Self {
        Self { draft: Draft::of(&unit), glossary: Glossary::new(&function), unit, function }
    }

    fn line_of(&self, row: &Inst) -> Option<(SourceLine, &str)> {
        let line = SourceLine::of(&self.unit, row.line);
        Some((line, self.draft.line(line).filter(|_| !row.is_deleted())?))
    }

    /// `origin` is the function that the changes speak of, which has the same rows.
    fn apply(&self, origin: &Function, changes: &[Change]) -> Option<(Draft, Vec<(String, String)>)> {
        let edit = |change: &Change| match *change {
            Change::Delete(site) => {
                self.line_of(self.function.inst(site)?).map(|(line, old)| (line, old, String::new()))
            }
            Change::Replace { site, old, new, mentions } => {
                let row = self.function.inst(site)?;
                let (line, text) = self.line_of(row)?;
                Some((line, text, self.replacement(origin, row, text, (old, new), mentions)?))
            }
            Change::Insert { block, boundary, to, from } => self.insertion(
                block,
                boundary as usize,
                &(self.unit.format.spell_move)(origin, Assignment { to, from })?,
            ),
            Change::Restore(site) => self.restoration(site),
            Change::Recompute(..) => None,
        };
        let edits: Vec<_> = changes.iter().map(edit).collect::<Option<_>>()?;
        let mut lines: BTreeMap<(usize, u32), String> = BTreeMap::new();
        for (line, old, new) in &edits {
            // Two edits may share a line if one of them only adds another beside it.
            let merged = match lines.remove(&(line.file, line.number)) {
                None => new.clone(),
                Some(earlier) if earlier.contains(old) => earlier.replacen(old, new, 1),
                Some(earlier) if new.contains(old) => new.replacen(old, &earlier, 1),
                Some(_) => return None,
            };
            lines.insert((line.file, line.number), merged);
        }
        let mut draft = self.draft.clone();
        for (&(file, number), new) in lines.iter().rev() {
            draft.replace_line(SourceLine { file, number }, new);
        }
        let shown = |(_, old, new): &(SourceLine, &str, String)| {
            if new.contains(old) {
                (String::new(), new.replacen(old, "", 1).trim().to_owned())
            } else {
                (old.trim().to_owned(), new.trim().to_owned())
            }
        };
        Some((draft, edits.iter().map(shown).collect()))
    }

    /// For changes that the dump has no words for.
    fn changed_model(&self, origin: &Function, changes: &[Change]) -> Option<Function> {
        let (mut function, spaces, mut added) = (origin.clone(), &origin.spaces, Vec::new());
        for &change in changes {
            match change {
                Change::Replace { site: Site::Inst(block, row), old, new, mentions } => {
                    let row = &mut function.blocks[block.index()].insts[row as usize];
                    let text = self.replacement(origin, row, row.after.as_deref()?, (old, new), mentions);
                    row.after = text.or(row.after.take());
                    relocate(spaces, row, old, new, mentions)?;
                }
                Change::Delete(Site::Inst(block, row)) => {
                    delete(spaces, &mut function.blocks[block.index()].insts[row as usize])
                }
                Change::Recompute(Site::Inst(block, row), like) => {
                    let (row, Effect::Compute(_, right)) =
                        (&mut function.blocks[block.index()].insts[row as usize], origin.effect(like)?)
                    else {
                        return None;
                    };
                    let (target, wrong) = row.effects.iter_mut().find_map(|effect| match effect {
                        Effect::Compute(target, wrong) if !spaces.is_value(*target) => Some((*target, wrong)),
                        _ => None,
                    })?;
                    wrong.clone_from(right);
                    row.after =
                        Some(format!("{} = the constant of {}", spaces.holder_name(target), origin.label(like.site)));
                }
                Change::Insert { block, boundary, to, from } => added.push((block, boundary, Assignment { to, from })),
                _ => return None,
            }
        }
        let earlier = origin.insts().filter(|(_, row)| row.id.starts_with("new")).count();
        added.sort_by_key(|&(_, boundary, _)| boundary);
        for (number, &(block, boundary, copy)) in added.iter().enumerate().rev() {
            let (id, effects) =
                (format!("new{}", earlier + number + 1).into(), vec![Effect::Copy(Side::After, [copy].into())]);
            let inst = Inst { id, effects, after: Some(String::new()), ..Inst::default() };
            function.blocks[block.index()].insts.insert(boundary as usize, inst);
        }
        function.blocks.iter_mut().for_each(|block| block.insts.retain(|row| !row.is_inserted() || !row.is_deleted()));
        Some(function)
    }

    /// Renames each mention of a location that `choose` maps to another, by its index among the mentions.
    fn renamed(
        &self,
        origin: &Function,
        text: &str,
        choose: impl Fn(usize, Bytes) -> Option<(Bytes, Bytes)>,
    ) -> String {
        let mut text = text.to_owned();
        for (index, (range, bytes)) in self.glossary.mentions(&text, false).into_iter().enumerate().rev() {
            let Some((old, new)) = choose(index, bytes) else { continue };
            let start = (new.start + bytes.start).saturating_sub(old.start);
            let len = bytes.len.min(self.function.spaces[bytes.space].size.max(old.len));
            text.replace_range(range, &origin.spaces.holder_name(Bytes::new(new.space, start, len)));
        }
        text
    }

    fn replacement(
        &self,
        origin: &Function,
        row: &Inst,
        text: &str,
        (old, new): (Bytes, Bytes),
        mentions: Mentions,
    ) -> Option<String> {
        let is_result = |effect: &Effect| {
            !matches!(effect, Effect::Clobber(_) | Effect::Scramble(_))
                && effect.targets().any(|target| target.overlaps(old))
        };
        let is_input = row.effects.iter().flat_map(Effect::inputs).any(|input| input.overlaps(old));
        let of_old =
            self.glossary.mentions(text, false).into_iter().positions(|(_, bytes)| bytes.overlaps(old)).collect_vec();
        // Every dump names a result ahead of its inputs, and what it clobbers after them.
        let results = usize::from(row.effects.iter().any(is_result));
        let is_clobbered =
            results == 0 && row.effects.iter().flat_map(Effect::targets).any(|target| target.overlaps(old));
        let chosen = match mentions {
            Mentions::Result if is_input => of_old.get(..1)?,
            Mentions::Inputs if is_clobbered => of_old.get(..1)?,
            Mentions::Inputs => of_old.get(results..)?,
            Mentions::Input(index) => of_old.get(results + index..=results + index)?,
            _ => &of_old[..],
        };
        (!chosen.is_empty())
            .then(|| self.renamed(origin, text, |index, _| chosen.contains(&index).then_some((old, new))))
    }

    fn restoration(&self, site: Site) -> Option<(SourceLine, &str, String)> {
        let (Site::Inst(block, index), row) = (site, self.function.inst(site)?) else { return None };
        // Where one line stands for both sides, there is no older text to bring back.
        let old = row.before_line.or(Some(row.line).filter(|_| row.is_deleted() && self.unit.ra_text().is_none()))?;
        let old = self.draft.line(SourceLine::of(&self.unit, old))?;
        match self.line_of(row) {
            Some((line, text)) => Some((line, text, old.into())),
            None => self.insertion(block, index as usize, self.unit.without_position(old).trim_end()),
        }
    }

    fn insertion(&self, block: BlockId, boundary: usize, added: &str) -> Option<(SourceLine, &str, String)> {
        let (earlier, later) = self.function.block(block).insts.split_at_checked(boundary)?;
        let below = later.iter().find_map(|row| self.line_of(row));
        let (line, text) = below.or_else(|| earlier.iter().rev().find_map(|row| self.line_of(row)))?;
        let indent = &text[..text.len() - text.trim_start().len()];
        let added = format!("{indent}{}\n", added.trim_start());
        Some((line, text, if below.is_some() { added + text } else { format!("{text}{added}") }))
    }
}
