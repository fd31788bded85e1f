//! A `compile_commands.json`, each of whose compiles is run again. The user's own objects are left alone.

use super::Member;
use crate::compile::{Compiler, exit_code, without_launchers};
use crate::input::unreadable;
use indicatif::ProgressBar;
use rayon::prelude::*;
use regscope::InputError;
use serde::Deserialize;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Deserialize)]
pub struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub fn is_named(program: &Path) -> bool {
    program.extension().is_some_and(|ending| ending == "json")
}

pub fn read(path: &Path) -> Result<Vec<Entry>, InputError> {
    let name = path.to_string_lossy();
    let bytes = std::fs::read(path).map_err(|error| unreadable(&name, &error))?;
    let mut entries: Vec<Entry> =
        serde_json::from_str(&regscope_formats::decode_plain(&name, &bytes)?.text).map_err(|error| {
            InputError::new(format!("this is no list of compile commands: {error}"))
                .in_file(&name)
                .at_line(error.line() as u32)
        })?;
    for entry in &mut entries {
        entry.directory = path.parent().unwrap_or(path).join(&entry.directory);
    }
    Ok(entries)
}

impl Entry {
    pub fn source(&self) -> String {
        self.directory.join(&self.file).to_string_lossy().into()
    }

    /// `None` unless it runs a compiler that regscope knows.
    fn words(&self) -> Option<Vec<OsString>> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?))?;
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let compiler = Compiler::named(without_launchers(&words).first()?.as_ref())?;
        matches!(compiler, Compiler::Clang | Compiler::Gcc).then_some(words)
    }

    pub fn is_runnable(&self) -> bool {
        self.words().is_some()
    }

    fn run(&self, member: &Member, progress: &ProgressBar) -> io::Result<u8> {
        let Some(mut words) = self.words() else { return Ok(0) };
        let outputs = tempfile::tempdir_in(&member.build)?;
        // The last of each flag counts.
        if words.iter().any(|word| word == "-MD" || word == "-MMD") {
            words.extend(["-MF".into(), outputs.path().join("object.d").into()]);
        }
        words.extend(["-o".into(), outputs.path().join("object.o").into()]);
        let mut command = Command::new(std::env::current_exe()?);
        member.enlist(command.args(["run", "--"]).args(words).current_dir(&self.directory).stdin(Stdio::null()));
        let output = command.output().map_err(|error| io::Error::other(format!("{}: {error}", self.source())))?;
        _ = progress.suspend(|| io::stderr().write_all(&output.stderr));
        Ok(exit_code(output.status))
    }
}

/// Gives the highest exit code.
pub fn run(entries: &[Entry], member: &Member, progress: &ProgressBar) -> io::Result<u8> {
    entries.par_iter().with_max_len(1).map(|entry| entry.run(member, progress)).try_reduce(|| 0, |a, b| Ok(a.max(b)))
}
