//! Runs make, Cargo or any other command, so that the compilers below it become members of the build.

use super::Member;
use super::cargo::{self, Artifact, Cargo};
use crate::arguments::Run;
use crate::compile::exit_code;
use crate::leftovers::Scratch;
use crate::preload::{self, Preload};
use indicatif::ProgressBar;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

/// Gives the exit code, and what Cargo said of its crates.
pub fn run(
    run: &Run,
    cargo: Option<&Cargo>,
    member: &Member,
    scratch: &Scratch,
    progress: &ProgressBar,
) -> io::Result<(u8, Vec<Artifact>)> {
    let (regscope, mut command) = (std::env::current_exe()?, Command::new(&run.command[0]));
    command.args(cargo.map_or(&run.command[1..], |cargo| &cargo.arguments));
    member.enlist(command.env(preload::COMMAND, &regscope).env("CCACHE_DISABLE", "1"));
    let preload = Preload::into(&mut command, scratch.folder());
    if preload.is_none() {
        command.env("RUSTC_WRAPPER", &regscope);
    }
    // The build's own lines go above the progress line.
    if !progress.is_hidden() {
        command.stderr(Stdio::piped());
    }
    if !progress.is_hidden() || cargo.is_some() {
        command.stdout(Stdio::piped());
    } else if run.output.json {
        command.stdout(io::stderr());
    }
    let mut child = scratch.spawn(&mut command)?;
    let (output, errors, mut artifacts) = (child.stdout.take(), child.stderr.take(), Vec::new());
    std::thread::scope(|scope| {
        scope.spawn(|| for_each_line(errors, |line| _ = progress.suspend(|| io::stderr().write_all(line))));
        for_each_line(output, |line| {
            if let Some(cargo) = cargo.filter(|_| cargo::is_message(line)) {
                artifacts.extend(cargo::artifact(line));
                if !cargo.shows_messages {
                    return;
                }
            }
            _ = progress
                .suspend(|| if run.output.json { io::stderr().write_all(line) } else { io::stdout().write_all(line) });
        });
    });
    let status = child.wait()?;
    scratch.compiler_ended();
    Ok((exit_code(status), artifacts))
}

fn for_each_line(pipe: Option<impl Read>, mut take: impl FnMut(&[u8])) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    let mut line = Vec::new();
    while let Ok(1..) = pipe.read_until(b'\n', &mut line) {
        take(&line);
        line.clear();
    }
}
