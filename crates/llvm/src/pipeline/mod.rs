//! From files to functions: which dumps each has, from which passes, and for which target.

mod attribution;
mod change;
mod completion;
mod context;
mod coverage;
mod damage;
mod dump;
mod halves;
mod log;
mod mir_file;
mod pass;
mod scan;
mod transition;

pub use attribution::{Attribution, Extent, is_allocator, is_same_pass};
pub(super) use change::Change;
pub use completion::Completion;
pub use context::Context;
pub(super) use coverage::{OUTLINED, shows_every_pass};
pub use damage::Damage;
pub(super) use dump::Dump;
pub(super) use mir_file::has_virtual_registers;
pub(super) use pass::{Freedom, Pass};
pub(super) use transition::{Transition, transitions};

use crate::mir::{self, LOG_START};
use crate::target::{self, Guess, Supplied};
use context::is_definite;
use itertools::Itertools;
use regscope_core::ir::Function;
use regscope_core::text::pairing;
use regscope_core::text::{InputError, Span, has};
use rustc_hash::{FxHashMap, FxHashSet};

/// What comes with one of a function's two listings.
struct Listed {
    /// A MIR file's lines of IR that bear on it.
    module: Vec<Span>,
    /// Its dumps from other passes.
    history: Vec<Span>,
    context: Context,
}

/// One function's text.
pub struct Found {
    pub name: String,
    pub module: Vec<Span>,
    /// Those around the allocator, those of two files around another pass, or one alone.
    pub listings: Vec<Span>,
    pub history: Vec<Span>,
    pub target: Option<&'static str>,
    pub context: Context,
    /// What the other files suggest about a listing that is missing.
    pub hint: Option<String>,
}

pub fn is_log(text: &str) -> bool {
    [LOG_START, scan::MACHINE_HEADING, mir::LOG_END].into_iter().any(|mark| has(text, mark))
}

pub fn is_mir(text: &str) -> bool {
    let has_line = |start: &str| text.starts_with(&start[1..]) || has(text, start);
    (has_line("\nname:") && has_line("\nbody:")) || (has_line("\n--- |") && text.contains("; ModuleID = "))
}

/// As against a line of IR.
pub fn is_listing(span: &Span) -> bool {
    Dump::of(span).is_some()
}

/// Reads two listings alone, to see whether they belong together.
pub type Lower = fn(&[Span]) -> Option<Function>;

pub fn split(files: &[Span], lower: Lower, errors: &mut Vec<InputError>) -> Vec<Found> {
    let logs = files.iter().filter(|file| is_log(file.text()));
    let mut listed = logs.flat_map(|file| log::listed(file, errors)).collect_vec();
    let mut mir_files = files.iter().filter(|file| is_mir(file.text())).collect_vec();
    mir_files.sort_by_key(|file| mir_file::is_named_after(file));
    listed.extend(mir_file::listed(&mir_files, errors));

    let mut pairs = pairing::pair(&listed, |pair| lower(&pairing::spans(&listed, pair)));
    let attributions = halves::join(&listed, &mut pairs);
    let hint = pairing::mismatch_hint(&listed, &pairs);
    let file = |index: usize| listed[index].span.first_line.file;
    let whole_pairs = pairs.iter().filter_map(|&(before, after)| before.zip(after));
    let partners: FxHashMap<u32, &Span> = whole_pairs
        .filter(|&(before, after)| file(before) != file(after))
        .flat_map(|(before, after)| [(file(before), &listed[after].span), (file(after), &listed[before].span)])
        .collect();
    let mut functions = Vec::new();
    for &(before, after) in &pairs {
        let mut found = combine(&before.iter().chain(&after).map(|&index| &listed[index]).collect_vec());
        found.hint.clone_from(&hint);
        found.context.attribution = after.and_then(|after| attributions.get(&after)).cloned();
        if let (Some(lone), None) | (None, Some(lone)) = (before, after)
            && let Some(partner) = partners.get(&file(lone))
        {
            let message = format!("{} is cut off: it has no listing of {}", partner.source.name, found.name);
            found.context.damage.get_or_insert(Damage::Cut { line: listed[lone].span.first_line, message });
        }
        functions.push(found);
    }
    functions.sort_by_key(|found| found.listings.last().map(|span| span.first_line));
    choose_targets(&mut functions);
    for file in files.iter().filter(|file| target::is_table(file.text())) {
        match Supplied::read(file.text()) {
            Ok(table) => supply(&mut functions, table),
            Err(reason) => errors.push(file.error(file.first_line, format!("this table cannot be used: {reason}"))),
        }
    }
    functions
}

/// A table for a target of its own is for every log that comes with it, as nothing here can tell that target's code.
fn supply(functions: &mut [Found], table: &'static Supplied) {
    for found in functions {
        let triple = found.module.iter().find_map(|line| mir::triple(line.text()));
        if let Some(name) =
            table.new_target().filter(|&name| triple.is_none_or(|own| own.split('-').next() == Some(name)))
        {
            found.target = Some(name);
            let context = &mut found.context;
            (context.is_width_unknown, context.is_byte_order_unknown, context.uncovered_target) = (false, false, None);
        }
        if found.target.is_none_or(|name| table.subtarget(name).is_some()) {
            found.context.table = Some(table);
        }
    }
}

fn combine(listed: &[&pairing::Dump<Listed>]) -> Found {
    let damages = listed.iter().filter_map(|dump| dump.extra.context.damage.as_ref());
    let damage = damages.min_by_key(|damage| !matches!(damage, Damage::Cut { .. })).cloned();
    Found {
        name: listed[0].name.clone(),
        module: listed
            .iter()
            .map(|dump| &dump.extra.module)
            .find(|lines| !lines.is_empty())
            .cloned()
            .unwrap_or_default(),
        listings: listed.iter().map(|dump| dump.span.clone()).collect(),
        history: listed.iter().flat_map(|dump| &dump.extra.history).cloned().collect(),
        target: None,
        context: Context { damage, ..listed[listed.len() - 1].extra.context.clone() },
        hint: None,
    }
}

/// A function may be too small to show its target, and is then taken to have that of the nearest one above it in its
/// file, or else below it.
fn choose_targets(functions: &mut [Found]) {
    let file = |found: &Found| found.listings[0].first_line.file;
    let mut nearest = FxHashMap::<u32, Guess>::default();
    for found in functions.iter_mut() {
        if let Some(triple) = found.module.iter().find_map(|line| mir::triple(line.text())) {
            found.target = target::of_triple(triple).map(|target| target.description().name);
            continue;
        }
        let shown = target::guess(&found.listings.iter().collect_vec(), found.history.last());
        found.context.shown = Some(shown);
        let first = nearest.entry(file(found)).or_insert(shown);
        let is_weaker = shown == Guess::Unknown || (matches!(shown, Guess::Hint(_)) && *first != Guess::Unknown);
        if !is_weaker && !is_definite(*first) {
            *first = shown;
        }
    }
    for found in functions.iter_mut().filter(|found| found.context.shown.is_some()) {
        let nearest = nearest.entry(file(found)).or_insert(Guess::Unknown);
        found.context.awaits_target = !is_definite(*nearest);
        (*nearest, found.target) = found.context.settle_target(*nearest);
    }
    // Only the functions ahead of the first that shows its target look below them.
    let decided = functions.iter().filter(|found| found.context.shown.is_some_and(is_definite));
    let decided: FxHashSet<_> = decided.map(file).collect();
    for found in functions.iter_mut().filter(|found| decided.contains(&file(found))) {
        found.context.awaits_target = false;
    }
}
