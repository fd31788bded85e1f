//! One run of a compiler, with its dump flags added, and the check of what it writes.

mod asking;
mod compilers;
mod gaps;
mod job;
pub mod llvm_flags;
mod sorter;

pub use compilers::{Compiler, is_launcher, without_launchers};
pub use job::{Job, Lto};
pub use sorter::is_ir;

use crate::arguments::Input;
use crate::batches::{self, Batches, Chunk};
use crate::check::{self, Results};
use crate::leftovers::Scratch;
use crate::terminal;
use indicatif::ProgressBar;
use itertools::Itertools;
use regscope::{FunctionReport, InputError};
use regscope_formats::{Case, Options};
use sorter::Sorter;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::SyncSender;

const LOG: &str = "stderr.log";
const CACHE: &str = "cache";

pub struct Compile {
    pub compiler: Compiler,
    pub program: PathBuf,
    /// The name that it was started under, where that is not its path. clang and lld go by it.
    pub called: Option<OsString>,
    pub arguments: Vec<OsString>,
    pub job: Job,
    pub every_pass: bool,
}

/// What becomes of the compiler's own output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chatter {
    Shown,
    /// So that our JSON is alone on standard output.
    OnStandardError,
    Hidden,
}

pub struct Ended {
    pub status: ExitStatus,
    pub dumps: Vec<PathBuf>,
    pub errors: Vec<InputError>,
    /// The functions that are invalid or malformed, by their symbols.
    pub failures: Vec<String>,
    /// Why the compile does not pass even if each function does.
    pub gap: Option<String>,
}

impl Compile {
    /// `None` if the command is no compiler that regscope knows.
    pub fn of(command: &[OsString], called: Option<OsString>, every_pass: bool) -> Option<Self> {
        let rest = without_launchers(command);
        let (program, arguments) = (PathBuf::from(rest.first()?), rest[1..].to_vec());
        let compiler = Compiler::of(&program)?;
        let (called, job) = (called.filter(|_| rest.len() == command.len()), Job::of(compiler, &arguments));
        // lld for Windows has flags of another form.
        let is_lld_link = called.as_ref().unwrap_or(&rest[0]).to_string_lossy().contains("lld-link");
        (!is_lld_link).then_some(Self { compiler, program, called, arguments, job, every_pass })
    }

    pub fn cannot_run(&self, error: io::Error) -> InputError {
        InputError::new(format!("cannot run `{}`: {error}", self.program.display()))
    }

    /// Gives the verdicts to `take` as they come.
    pub fn run(
        &self,
        scratch: &Scratch,
        chatter: Chatter,
        wanted: &Input,
        progress: &ProgressBar,
        mut take: impl FnMut(Results) + Send,
    ) -> io::Result<Ended> {
        let folder = scratch.folder();
        let mut seen = gaps::Seen::new(&self.job);
        let (mut command, preload) = self.command(folder)?;
        // So that no function's dump is overwritten by the next.
        for name in self.compiler.rewritten_files() {
            scratch.divert(name).map_err(|error| {
                io::Error::other(format!("it writes its dump to {name} here, so move that away: {error}"))
            })?;
        }
        match chatter {
            Chatter::Shown => &mut command,
            Chatter::OnStandardError => command.stdout(io::stderr()),
            Chatter::Hidden => command.stdout(Stdio::null()),
        };
        let log = File::create(folder.join(LOG))?;
        let child = scratch.spawn(command.stderr(Stdio::piped()))?;

        let mut ended = Err(io::Error::from(io::ErrorKind::Interrupted));
        let feed = |sink: &mut dyn FnMut(Case)| {
            ended = std::thread::scope(|scope| {
                let (checker, chunks) = batches::channel();
                let following = scope.spawn(|| self.follow(child, log, checker, chatter, scratch));
                let (name, options) = (folder.join(LOG), Options::default());
                Batches::of_chunks(&name.to_string_lossy(), chunks, &options).drain(&options, sink);
                let status = following.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                let dumps = dumps(folder)?;
                // Read all together, functions of one name in two of them could be taken for one.
                let others = dumps.iter().filter(|path| !path.ends_with(LOG)).cloned();
                for (_, files) in &others.chunk_by(|path| module_of(path)) {
                    Input { files: files.collect(), ..Input::default() }.feed(sink);
                }
                Ok((status, dumps))
            });
        };
        let Case { errors, .. } = check::judge(wanted, progress, feed, |mut results| {
            for function in results.iter_mut().flatten() {
                self.name_source(function);
            }
            seen.add(&results);
            take(results);
        });
        drop(preload);
        _ = fs::remove_dir_all(folder.join(CACHE));
        let (status, dumps) = ended?;
        if status.success() {
            self.clear_flags_from_object()?;
        }
        let gap = seen.gap(self).filter(|_| errors.is_empty() || seen.has_functions());
        Ok(Ended { status, dumps, errors, failures: seen.failures, gap })
    }

    fn name_source(&self, function: &mut FunctionReport) {
        let compiled = function.dump.as_ref().and_then(|dump| self.job.source_of(dump.as_ref()));
        let linked = self.job.output.as_deref().filter(|_| self.job.links && function.source.is_none());
        if let Some(source) = compiled.or(linked) {
            function.source = Some(source.to_string_lossy().into());
        }
    }

    /// The dump in the compiler's standard error goes to the log and to the checker, and the rest goes on to ours.
    fn follow(
        &self,
        mut child: Child,
        mut log: File,
        checker: SyncSender<Chunk>,
        chatter: Chatter,
        scratch: &Scratch,
    ) -> io::Result<ExitStatus> {
        let mut sorter = Sorter::new(self.compiler, self.every_pass);
        let mut output = BufReader::with_capacity(1 << 16, child.stderr.take().expect("it is piped"));
        let pass_on = |others: Vec<u8>| _ = (chatter != Chatter::Hidden).then(|| io::stderr().write_all(&others));
        let mut bytes = Vec::new();
        loop {
            // The next read may have to wait.
            if !sorter.dump.is_empty() && !output.buffer().contains(&b'\n') {
                log.write_all(&sorter.dump)?;
                _ = checker.send(Ok(std::mem::take(&mut sorter.dump)));
            }
            bytes.clear();
            if output.read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            if !bytes.ends_with(b"\n") {
                bytes.push(b'\n');
            }
            sorter.add(&bytes);
            pass_on(std::mem::take(&mut sorter.others));
        }
        let unended = sorter.finish();
        pass_on(sorter.others);
        let status = child.wait()?;
        scratch.compiler_ended();
        // A compiler that dies in the middle of a dump says why at the end of it.
        if let Some(line) = unended.filter(|_| !status.success() && chatter != Chatter::Hidden) {
            terminal::warn(&format!("the compiler stopped in the middle of a dump, whose last line is: {line}"));
        }
        Ok(status)
    }
}

/// The same for the two files of one of GCC's compiles, such as `a.c.301r.ira` and `a.c.302r.reload`.
pub fn module_of(dump: &Path) -> PathBuf {
    let is_half = dump.extension().is_some_and(|ending| ending == "ira" || ending == "reload");
    if is_half { dump.with_extension("").with_extension("") } else { dump.into() }
}

/// Those that are not empty. The others are removed, as `regscope check` on the folder would complain of them.
fn dumps(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.map_ok(|entry| entry.path()).try_collect()?;
    paths.retain(|path| {
        path.extension().is_some_and(|ending| ["json", "log", "ira", "reload"].iter().any(|known| ending == *known))
    });
    paths.retain(|path| path.metadata().is_ok_and(|about| about.len() > 0) || fs::remove_file(path).is_err());
    paths.sort();
    Ok(paths)
}

/// As a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}
