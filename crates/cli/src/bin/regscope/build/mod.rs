//! `regscope run` of a whole build. Each compile is checked by a process of its own, and this one sums them up.

mod account;
mod cargo;
mod coverage;
mod database;
mod member;
mod record;
mod tool;

pub use account::{Account, NotChecked, Reason};
pub use member::Member;

use crate::arguments::Run;
use crate::bug_report::Evidence;
use crate::compile::module_of;
use crate::leftovers::Scratch;
use crate::printer::Printer;
use crate::terminal::count;
use crate::{Finished, Outcome};
use cargo::Cargo;
use coverage::Objects;
use indexmap::IndexSet;
use indicatif::ProgressBar;
use itertools::Itertools;
use record::Record;
use regscope::{FunctionReport, InputError, Verdict};
use regscope_view::symbols::{Fit, fit};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

struct Built {
    exit_code: u8,
    /// In the order in which they ended.
    records: Vec<Record>,
    not_checked: Vec<NotChecked>,
}

pub fn run(run: &Run) -> Result<Finished, InputError> {
    let program = Path::new(&run.command[0]);
    let cannot_run = |error: io::Error| InputError::new(format!("cannot run `{}`: {error}", program.display()));
    let entries = database::is_named(program).then(|| database::read(program)).transpose()?;
    let mut printer = Printer::new(&run.output)?;
    printer.lists_all = false;
    let scratch = Scratch::new(&env::temp_dir()).map_err(cannot_run)?;
    let folder = scratch.folder();
    let Built { exit_code, mut records, mut not_checked } = build(run, entries, &scratch).map_err(cannot_run)?;

    not_checked.extend(coverage::never_linked(&records));
    records.sort_by(|left, right| left.sources.cmp(&right.sources));
    let (dumps, mut errors) =
        print_functions(&records, folder, run.function.as_deref(), &mut printer).map_err(cannot_run)?;
    fs::remove_dir_all(folder.join(record::FOLDER)).map_err(cannot_run)?;
    let mut account = Account::new(&run.command, exit_code);
    let compiles = *account.compiles.insert(records.iter().filter(|record| record.functions > 0).count());
    let has_evidence = records.iter().any(|record| folder.join(&record.name).join(Evidence::FILE).exists());
    for mut record in records {
        errors.append(&mut record.errors);
        not_checked.append(&mut record.not_checked);
        // A build that passes may have tried things that do not compile.
        if exit_code != 0 && !record.has_succeeded {
            account.failed.extend(record.sources.into_iter().map(from_here));
        }
    }
    if compiles == 0 && exit_code == 0 && not_checked.is_empty() {
        let why = "nothing was checked: the command ran no clang, gcc, rustc or llc that allocated registers.";
        not_checked.push(NotChecked { file: None, reason: Reason::NoDump, why: why.into() });
    }
    let named = not_checked.into_iter().map(|gap| NotChecked { file: gap.file.map(from_here), ..gap });
    account.not_checked = named.sorted_by(|left, right| left.file.cmp(&right.file)).collect();

    let has_errors = !errors.is_empty();
    let (outcome, written) = printer.finish(errors, Some(&account));
    if outcome != Outcome::Passed && (has_errors || !dumps.is_empty()) {
        crate::run::keep(&scratch, dumps, has_evidence, run);
    }
    Ok((outcome, written))
}

fn build(run: &Run, entries: Option<Vec<database::Entry>>, scratch: &Scratch) -> io::Result<Built> {
    let member = Member { build: scratch.folder().into(), every_pass: run.passes };
    fs::create_dir(member.build.join(record::FOLDER))?;
    let progress = if run.output.quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    if let Some(entries) = entries {
        let (exit_code, records) = watch(&member, &progress, || database::run(&entries, &member, &progress))?;
        let others = entries.iter().filter(|entry| !entry.is_runnable());
        let not_checked = others.map(|entry| NotChecked::not_reached(entry.source())).collect();
        return Ok(Built { exit_code, records, not_checked });
    }
    let (cargo, folder) = (Cargo::of(&run.command), coverage::build_folder(&run.command));
    let earlier = cargo.is_none().then(|| Objects::under(&folder));
    let ((exit_code, artifacts), records) =
        watch(&member, &progress, || tool::run(run, cargo.as_ref(), &member, scratch, &progress))?;
    let not_checked = match earlier {
        Some(earlier) => Objects::under(&folder).not_checked(&earlier, &records),
        None => coverage::of_crates(artifacts, &records),
    };
    Ok(Built { exit_code, records, not_checked })
}

/// Gathers the records, and keeps the progress line true, until `work` ends.
fn watch<T: Send>(
    member: &Member,
    progress: &ProgressBar,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<(T, Vec<Record>)> {
    let (mut records, mut compiles, mut functions, mut failures) = (Vec::new(), 0, 0, 0);
    let watched = thread::scope(|scope| {
        let working = scope.spawn(work);
        loop {
            let is_last = working.is_finished();
            for record in Record::take_new(&member.build)? {
                compiles += usize::from(record.functions > 0);
                (functions, failures) = (functions + record.functions, failures + record.failures);
                records.push(record);
            }
            if is_last {
                return working.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            }
            let (compiles, functions) = (count(compiles, "compile"), count(functions, "function"));
            progress.set_message(format!("regscope: {compiles}, {functions}, {failures} wrong"));
            progress.tick();
            thread::sleep(POLL_INTERVAL);
        }
    });
    progress.finish_and_clear();
    Ok((watched?, records))
}

/// Gives the dumps that are most worth opening, and an error if no function has the name that is wanted.
fn print_functions(
    records: &[Record],
    folder: &Path,
    wanted: Option<&str>,
    printer: &mut Printer,
) -> io::Result<(Vec<PathBuf>, Vec<InputError>)> {
    let fit_of = |function: &FunctionReport| wanted.map_or(Fit::Whole, |wanted| fit(&function.name, wanted));
    let mut best = if wanted.is_some() { Fit::None } else { Fit::Whole };
    for record in records.iter().filter(|_| wanted.is_some()) {
        best = record.functions(folder)?.iter().map(fit_of).fold(best, Ord::max);
    }
    if let (Some(wanted), Fit::None) = (wanted, best) {
        return Ok((Vec::new(), vec![InputError::new(format!("no function is named `{wanted}`"))]));
    }
    let (mut failing, mut doubtful) = (IndexSet::new(), IndexSet::new());
    for record in records {
        let (mut functions, is_kept) = (record.functions(folder)?, folder.join(&record.name).exists());
        functions.retain(|function| fit_of(function) == best);
        for function in &mut functions {
            function.source = function.source.take().map(from_here);
            function.dump = function.dump.take().filter(|_| is_kept);
            if function.verdict != Verdict::Valid {
                let dumps = if function.verdict.is_failure() { &mut failing } else { &mut doubtful };
                dumps.extend(function.dump.iter().flat_map(|dump| with_partner(dump.as_ref())));
            }
        }
        printer.print(functions.into_iter().map(Ok).collect());
    }
    Ok((if failing.is_empty() { doubtful } else { failing }.into_iter().collect(), Vec::new()))
}

/// GCC's dump after allocation is of no use without the one before.
fn with_partner(dump: &Path) -> Vec<PathBuf> {
    let neighbours = dump.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    neighbours.map(|entry| entry.path()).filter(|path| module_of(path) == module_of(dump)).sorted().collect()
}

/// A path below the current folder loses that part.
fn from_here(path: String) -> String {
    let below = env::current_dir().ok().and_then(|here| Some(Path::new(&path).strip_prefix(here).ok()?.to_owned()));
    below.map_or(path, |below| below.to_string_lossy().into())
}
