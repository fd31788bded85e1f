//! LLVM's machine code, before and after allocation, in a `-print-after` log or in MIR files. See `docs/llvm.md`.

mod driver;
mod mir;
mod pipeline;
mod render;
mod table;
mod target;
mod validate;
mod verify;

pub(crate) use pipeline::Context;
pub use target::install_table;

use crate::{Format, InputError, Part, Unit};
use driver::Job;
use pipeline::{Dump, Found};

pub(crate) static FORMAT: Format = Format {
    name: "llvm",
    title: "LLVM log or MIR",
    targets: &target::NAMES,
    recognises: |text| pipeline::is_log(text) || pipeline::is_mir(text),
    split,
    lower: |unit| job(unit).run(),
    spell_move: render::spell_move,
    legible: render::legible,
};

fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let unit = |Found { name, module, listings, history, target, context, hint }| {
        // The lines of IR stay with the function, so that a link to it says the same.
        let unit = Unit::new(&name, &FORMAT, [module, listings].concat());
        Unit { history, hint, context, target: target.map(Into::into), ..unit }
    };
    pipeline::split(files, &FORMAT, errors).into_iter().map(unit).collect()
}

fn job(unit: &Unit) -> Job<'_> {
    let dumps = Job::dumps_of(&unit.parts);
    let mut pipeline = [Job::dumps_of(&unit.history), dumps.clone()].concat();
    pipeline.sort_by_key(|dump| dump.part.first_line);
    let module = unit.parts.iter().filter(|part| Dump::of(part).is_none());
    Job {
        name: &unit.name,
        target: unit.target.as_deref(),
        dumps,
        pipeline,
        attributes: mir::Attributes(module.map(Part::text).collect()),
        context: &unit.context,
        hint: unit.hint.as_deref(),
    }
}

impl Unit {
    /// The dumps from other passes that bear on the verdict.
    pub(crate) fn evidence(&self) -> Vec<&Part> {
        if self.history.is_empty() {
            return Vec::new();
        }
        let job = job(self);
        let first =
            job.subtarget().and_then(|subtarget| driver::history::first_malformed(subtarget, &job.pipeline, &[]));
        let dumps = first.into_iter().flat_map(|first| first.previous.into_iter().chain([first.dump]));
        dumps
            .map(|dump| dump.part)
            .filter(|part| self.parts.iter().all(|own| own.first_line != part.first_line))
            .collect()
    }

    /// The target table that this function needs.
    pub fn table(&self) -> Option<&str> {
        self.target.as_deref().filter(|&name| self.format.name == FORMAT.name && target::named(name).is_some())
    }

    /// The same, if it must first be given to [`install_table`].
    pub fn missing_table(&self) -> Option<&str> {
        self.table().filter(|name| target::load(name).is_none())
    }
}
