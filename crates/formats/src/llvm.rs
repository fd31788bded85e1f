//! LLVM's logs and MIR files. The crate `regscope-llvm` reads them.

use crate::{Format, InputError, Pieces, Progress, Span, Unit};
use regscope_core::ir::Function;
use regscope_llvm::{Completion, Found, Job, TARGETS, Text};

pub(crate) static FORMAT: Format = Format {
    name: "llvm",
    title: "LLVM log or MIR",
    targets: &TARGETS,
    recognises: |text| regscope_llvm::is_log(text) || regscope_llvm::is_mir(text) || regscope_llvm::is_table(text),
    split,
    pieces: Some(Pieces { progress, carry_over }),
    lower: |unit| lower(unit, Text::Rendered),
    lower_without_text: Some(|unit| lower(unit, Text::Omitted)),
    spell_move: regscope_llvm::spell_move,
    legible: regscope_llvm::legible,
};

fn split(files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let unit = |Found { name, module, listings, history, target, context, hint }| {
        // The lines of IR stay with the function, so that a link to it says the same.
        let unit = Unit::new(&name, &FORMAT, [module, listings].concat());
        Unit { history, hint, context, target: target.map(Into::into), ..unit }
    };
    regscope_llvm::split(files, |listings| FORMAT.lower_alone(listings), errors).into_iter().map(unit).collect()
}

fn progress(unit: &Unit) -> Progress {
    match &unit.context {
        context if !context.is_from_log => Progress::Indivisible,
        context if context.completion == Completion::Open => Progress::Open,
        context if context.completion == Completion::MayResume => Progress::MayResume,
        context if context.awaits_target => Progress::LacksTarget,
        _ => Progress::Whole,
    }
}

fn carry_over(earlier: &Unit, units: &mut [Unit]) {
    let mut above = earlier.context.clone();
    for unit in units.iter_mut().filter(|unit| unit.context.is_from_log) {
        unit.target = unit.context.follow(&above, &unit.spans).map(Into::into);
        above.clone_from(&unit.context);
    }
}

/// The pair that decides the verdict, with what is to be said of the whole function.
fn lower(unit: &Unit, text: Text) -> Result<Function, InputError> {
    let Some((review, pair)) = unit.deciding_pair() else { return job(unit).run(text) };
    let mut function = job(&pair).run(text)?;
    review.describe(&mut function);
    Ok(function)
}

pub(crate) fn job(unit: &Unit) -> Job<'_> {
    Job::new(&unit.name, unit.target.as_deref(), &unit.spans, &unit.history, &unit.context, unit.hint.as_deref())
}

impl Unit {
    /// The dumps from other passes that bear on the verdict.
    pub(crate) fn evidence(&self) -> Vec<&Span> {
        if self.history.is_empty() { Vec::new() } else { job(self).evidence() }
    }

    /// One of its lines, fit to be put elsewhere in a listing: slot indexes such as `96B` must rise.
    pub fn without_position<'a>(&self, line: &'a str) -> &'a str {
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("B\t");
        rest.filter(|_| self.format.name == FORMAT.name).unwrap_or(line)
    }

    /// The target table that this function needs.
    pub fn table(&self) -> Option<&str> {
        regscope_llvm::table_of(self.target.as_deref().filter(|_| self.format.name == FORMAT.name)?)
    }

    /// The same, if it must first be given to [`crate::install_table`].
    pub fn missing_table(&self) -> Option<&str> {
        self.table().filter(|_| !self.target.as_deref().is_some_and(regscope_llvm::has_table))
    }
}
