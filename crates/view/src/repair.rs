//! Writes the core's guesses into the dump's own text, and keeps those that its reader then finds valid. Planting
//! a bug is the same work the other way round.

use crate::Draft;
use crate::data::SourceLine;
use crate::glossary::Glossary;
use itertools::Itertools;
use regscope_core::ir::{Assignment, BlockId, Bytes, Effect, Function, Inst, Site, StorageKind};
use regscope_core::{Cfg, Flow, Phrase, is_valid};
use regscope_explain::repair::{Change, Mentions, guesses};
use regscope_formats::{Unit, print_ra};
use std::cell::LazyCell;

const MAX_REPAIRS: usize = 3;
/// Each guess is read and checked afresh, so a large function gets fewer.
const MAX_ROWS_CHECKED: usize = 200_000;

pub struct Repair {
    pub text: Phrase,
    pub draft: Draft,
    /// Whether the function had to become `.ra` text, because the move cannot be written in its own dump.
    pub is_converted: bool,
    /// The lines that go, and those that come.
    pub lines: Vec<(String, String)>,
}

pub fn repairs(unit: &Unit, function: &Function, flow: &Flow) -> Vec<Repair> {
    let editor = Editor::new(unit.clone(), function.clone());
    // `.ra` text always has a stack with room to spare.
    let mut function = function.clone();
    if function.spaces.iter().all(|(_, space)| space.storage != StorageKind::Frame) {
        function.spaces.add_location("stack", StorageKind::Frame, Bytes::LIMIT);
    }
    let function = &function;
    let converted = LazyCell::new(|| {
        let unit = Draft::of_ra(&function.name, print_ra(function)).read().ok()?;
        unit.lower().ok().map(|function| Editor::new(unit, function))
    });
    let families = guesses(function, &Cfg::new(function), flow);
    let tries = (MAX_ROWS_CHECKED / families.len() / (1 + function.insts().count())).max(2);
    let attempt = |guess: regscope_explain::repair::Guess| {
        let only_adds = guess.changes.iter().all(|change| matches!(change, Change::Insert { .. }));
        let native = editor.apply(function, &guess.changes);
        let is_converted = native.is_none() && only_adds;
        let (draft, lines) = if is_converted { converted.as_ref()?.apply(function, &guess.changes) } else { native }?;
        let mended = draft.read().and_then(|unit| unit.lower()).ok()?;
        is_valid(&mended).then_some(Repair { text: guess.text, draft, is_converted, lines })
    };
    let found = families.into_iter().filter_map(|family| family.into_iter().take(tries).find_map(attempt));
    found.take(MAX_REPAIRS).collect()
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
            Change::Replace { site, old, new, mentions } => self.replacement(site, old, new, mentions),
            Change::Insert { block, boundary, to, from } => {
                self.insertion(origin, block, boundary as usize, Assignment { to, from })
            }
        };
        let edits: Vec<_> = changes.iter().map(edit).collect::<Option<_>>()?;
        let mut draft = self.draft.clone();
        for (line, _, new) in edits.iter().sorted_by_key(|(line, ..)| std::cmp::Reverse(line.number)) {
            draft.replace_line(*line, new);
        }
        let shown = |(_, old, new): &(SourceLine, &str, String)| {
            if new.contains(old) {
                (String::new(), new.replacen(old, "", 1).trim().to_owned())
            } else {
                (old.trim().to_owned(), new.trim().to_owned())
            }
        };
        edits.iter().map(|(line, ..)| line.number).all_unique().then(|| (draft, edits.iter().map(shown).collect()))
    }

    /// Renames each mention of a location that `choose` maps to another, by its index among the mentions.
    fn renamed(&self, text: &str, choose: impl Fn(usize, Bytes) -> Option<(Bytes, Bytes)>) -> String {
        let mut text = text.to_owned();
        for (index, (range, bytes)) in self.glossary.mentions(&text, false).into_iter().enumerate().rev() {
            let Some((old, new)) = choose(index, bytes) else { continue };
            let start = (new.start + bytes.start).saturating_sub(old.start);
            let len = bytes.len.min(self.function.spaces[bytes.space].size.max(old.len));
            text.replace_range(range, &self.function.spaces.holder_name(Bytes::new(new.space, start, len)));
        }
        text
    }

    fn replacement(
        &self,
        site: Site,
        old: Bytes,
        new: Bytes,
        mentions: Mentions,
    ) -> Option<(SourceLine, &str, String)> {
        let row = self.function.inst(site)?;
        let (line, text) = self.line_of(row)?;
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
            _ => &of_old[..],
        };
        Some((line, text, self.renamed(text, |index, _| chosen.contains(&index).then_some((old, new)))))
    }

    fn insertion(
        &self,
        origin: &Function,
        block: BlockId,
        boundary: usize,
        copy: Assignment,
    ) -> Option<(SourceLine, &str, String)> {
        let (earlier, later) = self.function.block(block).insts.split_at_checked(boundary)?;
        let below = later.iter().find_map(|row| self.line_of(row));
        let (line, text) = below.or_else(|| earlier.iter().rev().find_map(|row| self.line_of(row)))?;
        let indent = &text[..text.len() - text.trim_start().len()];
        let added = format!("{indent}{}\n", (self.unit.format.spell_move)(origin, copy)?);
        Some((line, text, if below.is_some() { added + text } else { format!("{text}{added}") }))
    }
}
