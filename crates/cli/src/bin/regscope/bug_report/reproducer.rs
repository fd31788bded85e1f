//! The same fault from llc alone, made small by llvm-reduce.

use super::Evidence;
use crate::arguments::Input;
use crate::compile::{Chatter, Compile, Compiler};
use crate::leftovers::Scratch;
use crate::{Finished, Outcome, refuse, terminal};
use indicatif::ProgressBar;
use regscope::{FunctionReport, InputError};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

/// What must stay the same while a case shrinks.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Cause {
    verdict: String,
    rule: String,
    pass: Option<String>,
    mistake: Option<String>,
}

impl Cause {
    pub fn of(function: &FunctionReport) -> Option<Self> {
        let finding = function.findings.first().filter(|_| function.verdict.is_failure())?;
        Some(Self {
            verdict: function.verdict.to_string(),
            rule: finding.rule.clone(),
            pass: finding.pass.clone(),
            mistake: finding.cause.as_ref().map(|cause| cause.name.clone()),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Reproducer {
    pub llc: PathBuf,
    pub flags: Vec<String>,
    pub every_pass: bool,
    pub cause: Cause,
}

/// rustc's own version comes ahead of its LLVM's.
fn major_version(text: &str) -> Option<&str> {
    let rest = ["LLVM version", "clang version", "LLD"].iter().find_map(|mark| Some(text.split_once(mark)?.1))?;
    rest.trim_start_matches([':', ' ']).split('.').next()
}

/// One of LLVM's tools: from the folder of `program`, or else by name and of the same version.
fn companion(tool: &str, program: &Path, version: Option<&str>) -> Option<PathBuf> {
    let major = version.and_then(major_version)?;
    let beside = which::which(program).ok().and_then(|path| Some(path.canonicalize().ok()?.with_file_name(tool)));
    let candidates = beside.into_iter().chain([format!("{tool}-{major}").into(), tool.into()]);
    let is_same = |path: &PathBuf| Compiler::Llc.version(path).is_some_and(|text| major_version(&text) == Some(major));
    candidates.filter_map(|path| which::which(path).ok()).find(is_same)
}

pub fn llc_for(evidence: &Evidence) -> Option<PathBuf> {
    match evidence.compiler {
        Compiler::Llc => Some(evidence.program.clone()),
        _ => companion("llc", &evidence.program, evidence.version.as_deref()),
    }
}

impl Reproducer {
    /// Compiles the file, and gives the first function that fails by the same cause. Its dump is in `scratch`.
    pub fn try_on(&self, file: &Path, scratch: &Scratch) -> io::Result<Option<FunctionReport>> {
        let flags = self.flags.iter().map(OsString::from);
        let words: Vec<_> =
            ["llc".into()].into_iter().chain(flags).chain([file.into(), "-o".into(), "-".into()]).collect();
        let compile = Compile::of(&words, None, self.every_pass).expect("llc is known");
        let (compile, mut found) = (Compile { program: self.llc.clone(), ..compile }, None);
        compile.run(scratch, Chatter::Hidden, &Input::default(), &ProgressBar::hidden(), |results| {
            let is_same = |function: &FunctionReport| Cause::of(function).as_ref() == Some(&self.cause);
            found = found.take().or(results.into_iter().flatten().find(is_same));
        })?;
        Ok(found)
    }

    /// The error says why `to` was not written.
    pub fn reduce(&self, from: &Path, to: &Path) -> Result<(), String> {
        let version = Compiler::Llc.version(&self.llc);
        let tool = companion("llvm-reduce", &self.llc, version.as_deref()).ok_or("llvm-reduce is not installed")?;
        terminal::say(&format!("Reducing with {}. A large module takes minutes.", tool.display()));
        let run = || {
            let mut command = Command::new(&tool);
            command.arg("--test").arg(env::current_exe()?).args(["--test-arg", "same-cause", "--test-arg"]);
            command.arg(serde_json::to_string(self)?).arg(from).arg("-o").arg(to);
            // MIR with no IR part names no target.
            command.args(
                self.flags
                    .iter()
                    .filter(|flag| flag.contains("-mtriple=") && from.extension().is_some_and(|it| it == "mir")),
            );
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
        };
        match run() {
            Ok(status) if status.success() && to.exists() => Ok(()),
            Ok(status) => Err(format!("llvm-reduce failed ({status})")),
            Err(error) => Err(format!("llvm-reduce did not run: {error}")),
        }
    }
}

/// llvm-reduce's test, which passes if the fault is still there.
pub fn same_cause(reproducer: &str, file: &Path) -> Finished {
    let test = || serde_json::from_str::<Reproducer>(reproducer)?.try_on(file, &Scratch::new(&env::temp_dir())?);
    match test() {
        Ok(found) => (if found.is_some() { Outcome::Passed } else { Outcome::Failed }, Ok(())),
        Err(error) => refuse(InputError::new(error.to_string())),
    }
}
