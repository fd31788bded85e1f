//! `regscope run`: runs a compiler with its dump flags, and checks what it writes.

use crate::arguments::{Input, Serving, Style};
use crate::compilers::{Compiler, NAMES};
use crate::{Finished, Outcome, commands, open, refuse, terminal};
use itertools::Itertools;
use regscope::InputError;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

const LOG: &str = "stderr.log";

/// Names that lead to the compiler's standard error while it runs, so that no function's dump is overwritten.
struct Diversions(Vec<&'static str>);

impl Diversions {
    fn new(names: &[&'static str]) -> io::Result<Self> {
        let mut made = Self(Vec::new());
        for name in names {
            #[cfg(unix)]
            let link = std::os::unix::fs::symlink("/dev/stderr", name);
            #[cfg(not(unix))]
            let link = Err(io::Error::from(io::ErrorKind::Unsupported));
            link.map_err(|error| {
                io::Error::other(format!("it writes its dump to {name} here, so move that away: {error}"))
            })?;
            made.0.push(name);
        }
        Ok(made)
    }
}

impl Drop for Diversions {
    fn drop(&mut self) {
        self.0.iter().for_each(|name| _ = fs::remove_file(name));
    }
}

/// The dump in the compiler's standard error goes to the folder, and the rest goes on to ours.
fn compile(compiler: Compiler, program: &Path, arguments: &[OsString], folder: &Path) -> io::Result<ExitStatus> {
    let _diversions = Diversions::new(compiler.rewritten_files())?;
    let mut log = BufWriter::new(File::create(folder.join(LOG))?);
    let mut child = compiler.command(program, arguments, folder).stderr(Stdio::piped()).spawn()?;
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
    // A compiler that dies in the middle of a dump says why at the end of it.
    if is_in_dump && !status.success() {
        terminal::warn(&format!(
            "the compiler stopped in the middle of a dump, whose last line is: {}",
            terminal::inert(&previous)
        ));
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
        let folder = tempfile::Builder::new().prefix("regscope-").tempdir()?;
        let status = compile(compiler, program, arguments, folder.path())?;
        let paths: Vec<_> = fs::read_dir(folder.path())?.map_ok(|entry| entry.path()).try_collect()?;
        let is_dump = |path: &Path| path.ends_with(LOG) || path.extension().is_some_and(|ending| ending == "json");
        let files =
            paths.into_iter().filter(|path| is_dump(path) && path.metadata().is_ok_and(|about| about.len() > 0));
        io::Result::Ok((folder, status, files.sorted().collect_vec()))
    };
    let (folder, status, files) = match attempt() {
        Ok(done) => done,
        Err(error) => return refuse(InputError::new(format!("cannot run `{}`: {error}", program.display()))),
    };
    let (outcome, written) = if files.is_empty() {
        if status.success() {
            terminal::warn(
                "nothing was checked: the compiler allocated no registers. A JIT does so only for code that is hot.",
            );
        }
        (Outcome::Inconclusive, Ok(()))
    } else {
        let input = Input { files, function, format: None, target: None };
        let finished = commands::check(&input, style);
        if finished.0 != Outcome::Passed {
            eprintln!("The dumps are kept in {}", folder.keep().display());
            _ = serving.map(|serving| open::open(input, serving, false));
        }
        finished
    };
    (if status.success() { outcome } else { Outcome::CompilerFailed(code(status)) }, written)
}

/// As a shell gives it.
fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}
