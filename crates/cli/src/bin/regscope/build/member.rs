//! `regscope run` within a build: it checks one compile, says nothing, and exits as the compiler did.

use super::record::{self, Record};
use super::{NotChecked, Reason};
use crate::arguments::{Input, Run};
use crate::bug_report::Evidence;
use crate::compile::{Chatter, Compile, exit_code, without_launchers};
use crate::leftovers::Scratch;
use crate::{Finished, Outcome, preload};
use indicatif::ProgressBar;
use regscope::{InputError, Verdict};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, path};

const FOLDER: &str = "REGSCOPE_BUILD";
const EVERY_PASS: &str = "REGSCOPE_EVERY_PASS";

pub struct Member {
    pub build: PathBuf,
    pub every_pass: bool,
}

fn absolute(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    path.canonicalize().or_else(|_| path::absolute(path)).unwrap_or(path.into()).to_string_lossy().into()
}

impl Member {
    pub fn of_this_process() -> Option<Self> {
        let build = PathBuf::from(env::var_os(FOLDER)?);
        // A server that a build started may outlive it.
        build.join(record::FOLDER).is_dir().then(|| Self { build, every_pass: env::var_os(EVERY_PASS).is_some() })
    }

    /// Makes every `regscope run` below this command a member.
    pub fn enlist(&self, command: &mut Command) {
        command.env(FOLDER, &self.build).envs(self.every_pass.then_some((EVERY_PASS, "1")));
    }

    pub fn run(&self, run: &Run) -> Result<Finished, InputError> {
        let status = match Compile::of(&run.command, run.called.clone(), self.every_pass || run.passes) {
            Some(compile) => self.check(&compile),
            None => run_unchecked(run),
        };
        let status =
            status.map_err(|error| InputError::new(format!("cannot run `{}`: {error}", run.command[0].display())))?;
        Ok((if status.success() { Outcome::Passed } else { Outcome::CompilerFailed(exit_code(status)) }, Ok(())))
    }

    fn check(&self, compile: &Compile) -> io::Result<ExitStatus> {
        let scratch = Scratch::new(&self.build)?;
        let name = scratch.folder().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut reports = BufWriter::new(File::create(record::path_of_functions(&self.build, &name))?);
        let (mut functions, mut errors, mut passes, mut written) = (0, Vec::new(), true, Ok(()));
        let mut ended =
            compile.run(&scratch, Chatter::Shown, &Input::default(), &ProgressBar::hidden(), |results| {
                for result in results {
                    let Some(mut function) = result.map_err(|error| errors.push(error)).ok() else { continue };
                    functions += 1;
                    passes &= function.verdict == Verdict::Valid;
                    function.source = function.source.map(absolute);
                    if written.is_ok() {
                        written =
                            serde_json::to_writer(&mut reports, &function).map_err(Into::into).and(writeln!(reports));
                    }
                }
            })?;
        written.and(reports.flush())?;
        errors.append(&mut ended.errors);
        if !passes || !errors.is_empty() {
            Evidence::keep(compile, &ended.failures, scratch.folder());
            scratch.keep();
        }
        let sources: Vec<_> = compile.job.sources.iter().map(absolute).collect();
        let gap = ended.gap.filter(|_| ended.status.success());
        let not_checked = gap.iter().flat_map(|why| {
            let files = sources.iter().cloned().map(Some).chain(sources.is_empty().then_some(None));
            files.map(|file| NotChecked { file, reason: Reason::NoDump, why: why.clone() })
        });
        let record = Record {
            name,
            not_checked: not_checked.collect(),
            sources,
            objects: compile.job.objects.iter().map(absolute).collect(),
            lto: compile.job.lto,
            has_succeeded: ended.status.success(),
            functions,
            failures: ended.failures.len(),
            errors,
        };
        record.write(&self.build).map(|()| ended.status)
    }
}

/// What it compiles shows as not reached.
fn run_unchecked(run: &Run) -> io::Result<ExitStatus> {
    let words = without_launchers(&run.command);
    let mut command = Command::new(&words[0]);
    if let Some(called) = run.called.as_ref().filter(|_| words.len() == run.command.len()) {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, called);
        // It would be handed over again, without end.
        command.env(preload::INSIDE, "1");
    }
    command.args(&words[1..]).status()
}
