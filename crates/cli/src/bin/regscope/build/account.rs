//! What became of a command that was run, apart from its functions' verdicts. It is `run` in the JSON.

use crate::terminal::{self, count};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fmt;

const MAX_NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NotRecompiled,
    NotReached,
    NotLinked,
    NoDump,
}

#[derive(Serialize, Deserialize)]
pub struct NotChecked {
    /// `None` for the whole command.
    pub file: Option<String>,
    pub reason: Reason,
    pub why: String,
}

impl NotChecked {
    pub fn not_recompiled(file: String) -> Self {
        let why = "the build did not compile it again. Clean the build first.";
        Self { file: Some(file), reason: Reason::NotRecompiled, why: why.into() }
    }

    pub fn not_reached(file: String) -> Self {
        let why = "no compiler that regscope reached made it. If clang or gcc did, have the build call it as in `regscope clang`: \
                   in CC, in CMAKE_C_COMPILER_LAUNCHER=regscope, or for rustc in RUSTC_WRAPPER=regscope.";
        Self { file: Some(file), reason: Reason::NotReached, why: why.into() }
    }

    pub fn not_linked(file: String) -> Self {
        let why = "its machine code is made by a link, and regscope saw none.";
        Self { file: Some(file), reason: Reason::NotLinked, why: why.into() }
    }
}

impl fmt::Display for NotChecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}: {}", self.why),
            None => f.write_str(&self.why),
        }
    }
}

#[derive(Serialize)]
pub struct Account {
    command: Vec<String>,
    pub exit_code: u8,
    /// The sources whose compiles failed, if the command did.
    pub failed: Vec<String>,
    pub not_checked: Vec<NotChecked>,
    /// In a build, how many had a function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiles: Option<usize>,
}

impl Account {
    pub fn new(command: &[OsString], exit_code: u8) -> Self {
        let command = command.iter().map(|word| word.to_string_lossy().into()).collect();
        Self { command, exit_code, failed: Vec::new(), not_checked: Vec::new(), compiles: None }
    }

    pub fn tell(&self, is_quiet: bool) {
        let by_cause = self.not_checked.iter().sorted_by_key(|gap| &gap.why).chunk_by(|gap| &gap.why);
        for (why, gaps) in &by_cause {
            let files = gaps.filter_map(|gap| gap.file.as_deref()).collect_vec();
            terminal::warn(&match self.compiles {
                Some(_) if !files.is_empty() => {
                    format!("{} not checked ({}). For each, {why}", count(files.len(), "file"), some_of(&files))
                }
                _ => why.clone(),
            });
        }
        let Some(compiles) = self.compiles else { return };
        if self.exit_code != 0 {
            let files = if self.failed.is_empty() { String::new() } else { format!(" on {}", some_of(&self.failed)) };
            terminal::warn(&format!("the build failed{files}, with exit code {}", self.exit_code));
        }
        if !is_quiet {
            let files = self.not_checked.iter().filter(|gap| gap.file.is_some()).count();
            terminal::say(&format!("{} checked; {} not checked", count(compiles, "compile"), count(files, "file")));
        }
    }
}

fn some_of(files: &[impl fmt::Display]) -> String {
    let named = files.iter().take(MAX_NAMED).join(", ");
    if files.len() > MAX_NAMED { format!("{named}, …") } else { named }
}
