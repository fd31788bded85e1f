//! What the terminal says of a function's passes, and of all of them together.

use indexmap::IndexSet;
use itertools::Itertools;
use regscope::{FunctionReport, PassReport, PassVerdict};
use std::collections::BTreeMap;

/// How many runs of passes have each verdict, and which passes they are.
#[derive(Default)]
pub struct PassTally {
    verdicts: BTreeMap<PassVerdict, (usize, IndexSet<String>)>,
    assume_alias_analysis: usize,
}

/// The scope says all that there is to say of a function that has only been through the allocator.
fn passes(function: &FunctionReport) -> &[PassReport] {
    match &function.passes[..] {
        [only] if regscope_formats::is_allocator(&only.name) => &[],
        passes => passes,
    }
}

impl PassTally {
    pub fn add(&mut self, function: &FunctionReport) {
        for pass in passes(function) {
            let (count, names) = self.verdicts.entry(pass.verdict).or_default();
            *count += 1;
            if !names.contains(&pass.name) {
                names.insert(pass.name.clone());
            }
            self.assume_alias_analysis += usize::from(pass.assumes_alias_analysis);
        }
    }

    /// As `12 passes proved, 1 of them assuming LLVM's alias analysis; 2 not validated (peephole-opt, x86-pseudo)`.
    pub fn text(&self) -> Option<String> {
        if self.verdicts.keys().max()? == &PassVerdict::Unchanged {
            return Some("no pass changed anything".into());
        }
        let proved = self.verdicts.get(&PassVerdict::Valid).map_or(0, |(count, _)| *count);
        let mut text = format!("{proved} pass{} proved", if proved == 1 { "" } else { "es" });
        match self.assume_alias_analysis {
            0 => {}
            count if count == proved => text += ", assuming LLVM's alias analysis",
            count => text += &format!(", {count} of them assuming LLVM's alias analysis"),
        }
        for (verdict, (count, names)) in
            self.verdicts.iter().rev().filter(|(verdict, _)| **verdict > PassVerdict::Valid)
        {
            text += &format!("; {count} {} ({})", verdict.as_str().replace('-', " "), names.iter().join(", "));
        }
        Some(text)
    }
}

/// What follows the verdict on a function's line.
pub fn clause(function: &FunctionReport) -> String {
    let mut tally = PassTally::default();
    tally.add(function);
    let Some(counts) = tally.text() else { return String::new() };
    match function.findings.first().and_then(|finding| finding.pass.as_ref()) {
        Some(name) if function.passes.len() == 1 => format!(" in {name}"),
        Some(name) => format!(" in {name}; {counts}"),
        None => format!("; {counts}"),
    }
}

/// The function may have gone wrong before the first pass that is known to be wrong.
pub fn earlier_doubts(function: &FunctionReport) -> Option<String> {
    let wrong = function.passes.iter().position(|pass| pass.verdict.is_failure())?;
    let unproved = function.passes[..wrong].iter().filter(|pass| pass.verdict > PassVerdict::Valid);
    let names = unproved.map(|pass| &pass.name).unique().join(", ");
    (!names.is_empty()).then(|| format!("earlier passes that were not proved: {names}"))
}
