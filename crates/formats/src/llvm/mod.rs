//! LLVM's machine code, before and after allocation, in a `-print-after` log or in MIR files. See `docs/llvm.md`.

mod constraints;
mod dumps;
mod edges;
mod effects;
mod floater;
mod form;
mod history;
mod instruction;
mod listing;
mod lore;
mod lower;
mod mask;
mod matching;
mod pairing;
mod remarks;
mod rows;
mod storage;
mod table;
mod text;

pub use table::install_table;

use crate::{Format, InputError, Part, Unit, halves};
use itertools::Itertools;
use table::Target;

const LOG_COMMAND: &str =
    "`llc -print-before=greedy,regallocfast -print-after=virtregrewriter,regallocfast FILE.ll 2> ra.log`";
const MIR_COMMAND: &str = "llc with `-stop-before=greedy -o before.mir` and with `-stop-after=virtregrewriter -o after.mir`, and open both \
    (at -O0 both passes are regallocfast; RISC-V from LLVM 19 stops after `virtregrewriter,1` or `regallocfast,1`)";

pub(crate) static FORMAT: Format = Format {
    name: "llvm",
    title: "LLVM log or MIR",
    targets: &Target::NAMES,
    recognises,
    split,
    lower: lower::lower,
    spell_move: text::spell_move,
    legible: text::legible,
};

fn recognises(text: &str) -> bool {
    let has_key = |key: &str| text.starts_with(&key[1..]) || text.contains(key);
    text.contains(listing::LOG_START) || (has_key("\nname:") && has_key("\nbody:"))
}

fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let halves = files.iter().flat_map(|file| dumps::halves(file, errors)).collect_vec();
    let pairs = halves::pair(&halves, |pair| halves::read_alone(&halves, pair, &FORMAT));
    let hint = halves::mismatch_hint(&halves, &pairs);
    let mut units = Vec::new();
    for &(before, after) in &pairs {
        let listings = before.iter().chain(&after).map(|&index| &halves[index]).collect_vec();
        let mut unit = Unit::new(&listings[0].name, &FORMAT, listings.iter().map(|half| half.part.clone()).collect());
        let triple = listings.iter().find_map(|half| half.extra.triple.as_ref());
        unit.history = listings.iter().flat_map(|half| half.extra.history.iter().cloned()).collect();
        let target = match triple.and_then(dumps::triple_of) {
            Some(triple) => dumps::target_of_triple(triple),
            None => unit.parts.iter().find_map(dumps::guess_target),
        };
        // The line stays with the function, so that a link to it says the same.
        unit.parts.splice(..0, triple.filter(|_| target.is_none()).cloned());
        units.push((
            Unit { hint: hint.clone(), target: target.map(|target| target.name().into()), ..unit },
            triple.is_some(),
        ));
    }
    // A function may be too small to show its target, and is then taken to have its file's.
    let file = |unit: &Unit| unit.parts[0].first_line.file;
    let targets: rustc_hash::FxHashMap<_, _> =
        units.iter().filter_map(|(unit, _)| Some((file(unit), unit.target.clone()?))).collect();
    for (unit, _) in units.iter_mut().filter(|(unit, has_triple)| unit.target.is_none() && !has_triple) {
        unit.target = targets.get(&file(unit)).cloned();
    }
    units.into_iter().map(|(unit, _)| unit).collect()
}

impl Unit {
    /// The dumps from other passes that bear on the verdict.
    pub(crate) fn evidence(&self) -> Vec<&Part> {
        let table = self.table().and_then(Target::named).and_then(Target::table);
        let culprit =
            table.filter(|_| !self.history.is_empty()).and_then(|table| history::first_malformed(self, table));
        let parts = culprit.into_iter().flat_map(|culprit| culprit.previous.into_iter().chain([culprit.part]));
        parts.filter(|part| self.parts.iter().all(|own| own.first_line != part.first_line)).collect()
    }

    /// The target table that this function needs.
    pub fn table(&self) -> Option<&str> {
        self.target.as_deref().filter(|&target| self.format.name == FORMAT.name && Target::named(target).is_some())
    }

    /// The same, if it must first be given to [`install_table`].
    pub fn missing_table(&self) -> Option<&str> {
        self.table().filter(|&name| Target::named(name).and_then(Target::table).is_none())
    }
}
