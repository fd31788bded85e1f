//! `regscope run`: runs a compiler with its dump flags, and checks what it writes.

use crate::arguments::{Input, Serving, Style};
use crate::batches::{self, Batches, Chunk};
use crate::check::{self, Printer};
use crate::compilers::{Compiler, NAMES};
use crate::leftovers::Scratch;
use crate::{Finished, Outcome, open, refuse, terminal};
use itertools::Itertools;
use regscope::{InputError, Verdict};
use regscope_formats::{Case, Options};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::SyncSender;

const LOG: &str = "stderr.log";

fn start(compiler: Compiler, mut command: Command, scratch: &Scratch) -> io::Result<(Child, File)> {
    // So that no function's dump is overwritten by the next.
    for name in compiler.rewritten_files() {
        scratch.divert(name).map_err(|error| {
            io::Error::other(format!("it writes its dump to {name} here, so move that away: {error}"))
        })?;
    }
    let log = File::create(scratch.folder().join(LOG))?;
    Ok((scratch.spawn(command.stderr(Stdio::piped()))?, log))
}

/// The dump in the compiler's standard error goes to the log and to the checker, and the rest goes on to ours.
fn follow(
    compiler: Compiler,
    (mut child, mut log): (Child, File),
    checker: SyncSender<Chunk>,
    scratch: &Scratch,
) -> io::Result<ExitStatus> {
    let mut output = BufReader::with_capacity(1 << 16, child.stderr.take().expect("it is piped"));
    let (mut is_in_dump, mut previous, mut dump) = (false, String::new(), Vec::new());
    loop {
        // The next read may have to wait.
        if !dump.is_empty() && !output.buffer().contains(&b'\n') {
            log.write_all(&dump)?;
            _ = checker.send(Ok(std::mem::take(&mut dump)));
        }
        let mut bytes = Vec::new();
        if output.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        if !bytes.ends_with(b"\n") {
            bytes.push(b'\n');
        }
        let line = String::from_utf8_lossy(bytes.trim_ascii()).into_owned();
        is_in_dump |= compiler.starts_dump(&line);
        if is_in_dump {
            dump.extend(bytes);
        } else {
            _ = io::stderr().write_all(&bytes)
        }
        is_in_dump &= !compiler.ends_dump(&line, &previous);
        previous = line;
    }
    let status = child.wait()?;
    scratch.compiler_ended();
    // A compiler that dies in the middle of a dump says why at the end of it.
    if is_in_dump && !status.success() {
        terminal::warn(&format!("the compiler stopped in the middle of a dump, whose last line is: {previous}"));
    }
    Ok(status)
}

pub fn run(command: &[OsString], function: Option<String>, style: Style, serving: Option<Serving>) -> Finished {
    let (program, arguments) = (Path::new(&command[0]), &command[1..]);
    let Some(compiler) = Compiler::of(program) else {
        let error = InputError::new(format!("regscope does not know how to ask `{}` for a dump", program.display()));
        return refuse(error.with_help(format!("it knows {}", NAMES.iter().map(|(name, _)| name).join(", "))));
    };
    let attempt = || {
        let scratch = Scratch::new()?;
        let mut command = compiler.command(program, arguments, scratch.folder())?;
        if style.json {
            command.stdout(io::stderr());
        }
        io::Result::Ok((start(compiler, command, &scratch)?, scratch))
    };
    let cannot_run = |error: io::Error| InputError::new(format!("cannot run `{}`: {error}", program.display()));
    let (started, scratch) = match attempt() {
        Ok(started) => started,
        Err(error) => return refuse(cannot_run(error)),
    };
    let mut input = Input { files: Vec::new(), function: function.clone(), format: None, target: None };
    let mut status = None;
    let mut printer = check::judge(function.as_deref(), style, |sink| {
        let ended = std::thread::scope(|scope| {
            let (checker, chunks) = batches::channel();
            let following = scope.spawn(|| follow(compiler, started, checker, &scratch));
            let (name, options) = (scratch.folder().join(LOG), Options::default());
            Batches::of_chunks(&name.to_string_lossy(), chunks, &options).drain(&options, sink);
            following.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        match ended.and_then(|status| Ok((status, dumps(scratch.folder())?))) {
            Ok(ended) => (status, input.files) = (Some(ended.0), ended.1),
            Err(error) => sink(Case::failed(cannot_run(error))),
        }
        let files = input.files.iter().filter(|path| !path.ends_with(LOG)).cloned().collect();
        Input { files, function: None, format: None, target: None }.feed(sink);
    });
    let (mut outcome, written) = printer.finish();
    let Some(status) = status else { return (outcome, written) };
    if let Some(caveat) = compiler.caveat(arguments).filter(|_| printer.summary.total() > 0) {
        terminal::note(caveat);
    }
    if let Some(gap) = gap(&printer) {
        outcome = outcome.max(Outcome::Inconclusive);
        if status.success() {
            terminal::warn(&gap);
        }
    }
    if outcome != Outcome::Passed && !input.files.is_empty() {
        scratch.keep();
        terminal::say(&format!("The dumps are kept in {}", scratch.folder().display()));
        _ = serving.map(|serving| open::open(input, serving, false));
    }
    (if status.success() { outcome } else { Outcome::CompilerFailed(code(status)) }, written)
}

fn dumps(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.map_ok(|entry| entry.path()).try_collect()?;
    paths.retain(|path| path.ends_with(LOG) || path.extension().is_some_and(|ending| ending == "json"));
    paths.retain(|path| path.metadata().is_ok_and(|about| about.len() > 0));
    paths.sort();
    Ok(paths)
}

/// Why the run does not pass even if each function does. `well-formed` is enough for a listing, but not for a compile.
fn gap(Printer { summary, errors, .. }: &Printer) -> Option<String> {
    if summary.total() == 0 && errors.is_empty() {
        let why = "A JIT does so only for code that is hot, and with link-time optimisation the linker does.";
        return Some(format!("nothing was checked: the compiler allocated no registers. {why}"));
    }
    let first = summary.first_well_formed.as_ref()?;
    let others = match summary.counts[&Verdict::WellFormed] - 1 {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Some(format!("no allocation was checked for {first}{others}: the compiler printed none"))
}

/// As a shell gives it.
fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}
