//! `regscope run`: of one compiler, of a whole build, or as a part of one.

use crate::arguments::{Input, Run};
use crate::bug_report::Evidence;
use crate::build::{self, Account, NotChecked, Reason};
use crate::compile::{Chatter, Compile, exit_code};
use crate::leftovers::Scratch;
use crate::printer::Printer;
use crate::{Finished, Outcome, check, open, refuse, terminal};
use regscope::InputError;
use std::path::PathBuf;

pub fn run(run: &Run) -> Finished {
    let finished = match build::Member::of_this_process() {
        Some(member) => member.run(run),
        None => match Compile::of(&run.command, None, run.passes) {
            Some(compile) => alone(&compile, run),
            None => build::run(run),
        },
    };
    finished.unwrap_or_else(refuse)
}

fn alone(compile: &Compile, run: &Run) -> Result<Finished, InputError> {
    if run.passes && !compile.compiler.is_llvm() && !compile.compiler.may_allocate_nothing() {
        return Err(InputError::new("--passes is for llc, clang and rustc"));
    }
    let mut printer = Printer::new(&run.output)?;
    let scratch = Scratch::new(&std::env::temp_dir()).map_err(|error| compile.cannot_run(error))?;
    let chatter = if run.output.json { Chatter::OnStandardError } else { Chatter::Shown };
    let (wanted, progress) =
        (Input { function: run.function.clone(), ..Input::default() }, check::progress(&run.output));
    let ended = compile.run(&scratch, chatter, &wanted, &progress, |results| printer.print(results));
    let ended = ended.map_err(|error| compile.cannot_run(error))?;

    let mut account = Account::new(&run.command, exit_code(ended.status));
    let file = compile.job.sources.first().map(|source| source.to_string_lossy().into_owned());
    if ended.status.success() {
        account.not_checked.extend(ended.gap.map(|why| NotChecked { file, reason: Reason::NoDump, why }));
    } else {
        account.failed.extend(file);
    }
    let caveat = compile.caveat().filter(|_| printer.summary.total() > 0);
    let (outcome, written) = printer.finish(ended.errors, Some(&account));
    caveat.into_iter().for_each(terminal::note);
    if outcome != Outcome::Passed && !ended.dumps.is_empty() {
        Evidence::keep(compile, &ended.failures, scratch.folder());
        keep(&scratch, ended.dumps, !ended.failures.is_empty() && compile.compiler.is_llvm(), run);
    }
    Ok((outcome, written))
}

/// Keeps the dumps, says what can be done with them, and perhaps shows them.
pub fn keep(scratch: &Scratch, dumps: Vec<PathBuf>, has_evidence: bool, run: &Run) {
    scratch.keep();
    let folder = scratch.folder().to_string_lossy();
    terminal::say(&format!("The dumps are kept in {folder}"));
    if let (true, Ok(folder)) = (has_evidence, shlex::try_quote(&folder)) {
        terminal::say(&format!("For a report to post upstream, run: regscope bug-report {folder}"));
    }
    if run.open {
        _ = open::open(Input { files: dumps, function: run.function.clone(), ..Input::default() }, run.serving, false);
    }
}
