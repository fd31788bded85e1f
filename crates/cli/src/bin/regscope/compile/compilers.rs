//! Which compiler a command runs.

use crate::preload;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compiler {
    Llc,
    Clang,
    Rustc,
    /// It compiles, with link-time optimisation.
    Lld,
    Gcc,
    Node,
    Wasmtime,
    Ocamlopt,
    Php,
}

const NAMES: [(&str, Compiler); 13] = [
    ("llc", Compiler::Llc),
    ("clang", Compiler::Clang),
    ("clang++", Compiler::Clang),
    ("rustc", Compiler::Rustc),
    ("lld", Compiler::Lld),
    ("gcc", Compiler::Gcc),
    ("g++", Compiler::Gcc),
    ("gfortran", Compiler::Gcc),
    ("node", Compiler::Node),
    ("nodejs", Compiler::Node),
    ("wasmtime", Compiler::Wasmtime),
    ("ocamlopt", Compiler::Ocamlopt),
    ("php", Compiler::Php),
];

/// They would take the object from a cache or from another machine, where nothing is printed for us.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

pub fn is_launcher(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| LAUNCHERS.iter().any(|launcher| name == *launcher))
}

pub fn without_launchers(mut command: &[OsString]) -> &[OsString] {
    while let [first, second, ..] = command
        && is_launcher(first.as_ref())
        && !second.as_encoded_bytes().starts_with(b"-")
    {
        command = &command[1..];
    }
    command
}

impl Compiler {
    /// A name may carry a version or a triple, as in `aarch64-linux-gnu-clang++-19` or `php8.4`.
    pub fn named(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_string_lossy();
        let known = |word| NAMES.iter().find(|(name, _)| *name == word).map(|&(_, compiler)| compiler);
        let is_cc = || ["cc", "c++"].contains(&name.rsplit('-').next().unwrap_or_default());
        let by_word = name.split(|c: char| !c.is_ascii_alphabetic() && c != '+').find_map(known);
        by_word.or_else(|| is_cc().then_some(Self::Gcc))
    }

    /// `cc` may be clang, and on macOS so is `gcc`.
    pub fn of(program: &Path) -> Option<Self> {
        match Self::named(program)? {
            Self::Gcc if Self::Gcc.version(program).is_some_and(|text| text.contains("clang version")) => {
                Some(Self::Clang)
            }
            compiler => Some(compiler),
        }
    }

    pub fn version(self, program: &Path) -> Option<String> {
        let flags: &[&str] = match self {
            Self::Rustc => &["-vV"],
            Self::Lld => &["-flavor", "gnu", "--version"],
            _ => &["--version"],
        };
        let output = Command::new(program).args(flags).env(preload::INSIDE, "1").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        // llc goes on to list its targets.
        Some(text.split("\n\n").next()?.trim().to_owned()).filter(|_| output.status.success())
    }

    pub fn is_llvm(self) -> bool {
        matches!(self, Self::Llc | Self::Clang | Self::Rustc | Self::Lld)
    }

    /// Builds also call these to ask a question, to preprocess or to link.
    pub fn may_allocate_nothing(self) -> bool {
        matches!(self, Self::Clang | Self::Rustc | Self::Lld | Self::Gcc)
    }

    /// Files in the current folder that it writes again for each function.
    pub fn rewritten_files(self) -> &'static [&'static str] {
        if self == Self::Ocamlopt { &["before.dot", "after.dot", "annot.dot"] } else { &[] }
    }
}
