//! `regscope run`: runs a compiler with its dump flags, and checks what it writes.

use crate::arguments::{Input, Serving, Style};
use crate::compilers::{Compiler, NAMES};
use crate::leftovers::Scratch;
use crate::{Finished, Outcome, commands, open, refuse, terminal};
use itertools::Itertools;
use regscope::{InputError, Report, Verdict};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

const LOG: &str = "stderr.log";

/// The dump in the compiler's standard error goes to the folder, and the rest goes on to ours.
fn compile(compiler: Compiler, mut command: Command, scratch: &Scratch) -> io::Result<ExitStatus> {
    // So that no function's dump is overwritten by the next.
    for name in compiler.rewritten_files() {
        scratch.divert(name).map_err(|error| {
            io::Error::other(format!("it writes its dump to {name} here, so move that away: {error}"))
        })?;
    }
    let mut log = BufWriter::new(File::create(scratch.folder().join(LOG))?);
    let mut child = scratch.spawn(command.stderr(Stdio::piped()))?;
    let (mut is_in_dump, mut previous) = (false, String::new());
    for bytes in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
        let bytes = [bytes?, vec![b'\n']].concat();
        let line = String::from_utf8_lossy(bytes.trim_ascii()).into_owned();
        is_in_dump |= compiler.starts_dump(&line);
        if is_in_dump {
            log.write_all(&bytes)?
        } else {
            _ = io::stderr().write_all(&bytes)
        }
        is_in_dump &= !compiler.ends_dump(&line, &previous);
        previous = line;
    }
    log.flush()?;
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
        let status = compile(compiler, command, &scratch)?;
        io::Result::Ok((dumps(scratch.folder())?, status, scratch))
    };
    let (files, status, scratch) = match attempt() {
        Ok(done) => done,
        Err(error) => return refuse(InputError::new(format!("cannot run `{}`: {error}", program.display()))),
    };
    let input = Input { files, function, format: None, target: None };
    let report = commands::judge(&input, style);
    let (mut outcome, written) = commands::print(&report, style);
    if let Some(caveat) = compiler.caveat(arguments).filter(|_| !report.functions.is_empty()) {
        terminal::note(caveat);
    }
    if let Some(gap) = gap(&report) {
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
fn gap(report: &Report) -> Option<String> {
    if report.functions.is_empty() && report.errors.is_empty() {
        let why = "A JIT does so only for code that is hot, and with link-time optimisation the linker does.";
        return Some(format!("nothing was checked: the compiler allocated no registers. {why}"));
    }
    let mut unallocated = report.functions.iter().filter(|function| function.verdict == Verdict::WellFormed);
    let first = &unallocated.next()?.name;
    let others = match unallocated.count() {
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
