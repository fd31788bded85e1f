//! What a bug report needs of a compile, gathered while its inputs and its environment are still there.

use crate::compile::{Compile, Compiler, is_ir, llvm_flags};
use crate::terminal;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, iter};

const HEADING: &str = "*** IR Dump Before ";

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub compiler: Compiler,
    pub program: PathBuf,
    pub version: Option<String>,
    pub command: Vec<String>,
    pub every_pass: bool,
    /// Those with which llc does the back end's part.
    pub llc_flags: Vec<String>,
    /// The IR or MIR of the functions that fail.
    pub modules: Vec<String>,
}

pub fn defines(module: &str, symbol: &str) -> bool {
    let names = [format!("@{symbol}("), format!("@\"{symbol}\"(")];
    let is_definition = |line: &str| line.starts_with("define ") && names.iter().any(|name| line.contains(name));
    let is_mir = |line: &str| line.strip_prefix("name:").is_some_and(|name| name.trim().trim_matches('\'') == symbol);
    module.lines().any(|line| is_definition(line.trim_start()) || is_mir(line))
}

impl Evidence {
    /// Beside the dumps.
    pub const FILE: &str = "compile.evidence";

    pub fn keep(compile: &Compile, failures: &[String], folder: &Path) {
        if failures.is_empty() || !compile.compiler.is_llvm() {
            return;
        }
        let save = |evidence| fs::write(folder.join(Self::FILE), serde_json::to_vec(&evidence)?);
        if let Err(error) = Self::gather(compile, failures, folder).and_then(save) {
            terminal::warn(&format!("what a bug report needs could not be kept: {error}"));
        }
    }

    /// That of the compile which wrote this dump.
    pub fn beside(dump: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(dump.with_file_name(Self::FILE)).ok()?).ok()
    }

    fn gather(compile: &Compile, failures: &[String], folder: &Path) -> io::Result<Self> {
        let is_wanted = |module: &String| failures.iter().any(|symbol| defines(module, symbol));
        let modules = match input_of_llc(compile) {
            Some(text) => vec![text],
            None => print_modules(compile, folder, is_wanted)?,
        };
        let words = iter::once(compile.called.as_deref().unwrap_or(compile.program.as_os_str()));
        Ok(Self {
            compiler: compile.compiler,
            program: which::which(&compile.program)
                .map_or(compile.program.clone(), |path| path.canonicalize().unwrap_or(path)),
            version: compile.compiler.version(&compile.program),
            command: words
                .chain(compile.arguments.iter().map(AsRef::as_ref))
                .map(|word| word.to_string_lossy().into())
                .collect(),
            every_pass: compile.every_pass,
            llc_flags: llc_flags(compile, modules.iter().any(|module| module.contains("!\"PIC Level\""))),
            modules,
        })
    }
}

/// `None` for bitcode and for a pipe. LLVM's tests give a file as standard input.
fn input_of_llc(compile: &Compile) -> Option<String> {
    let path = compile.job.sources.first().map_or(Path::new("/dev/stdin"), PathBuf::as_path);
    (compile.compiler == Compiler::Llc && path.is_file()).then(|| fs::read_to_string(path).ok())?
}

/// Less each of these flags and its value.
fn without(words: &[String], flags: &[&str]) -> Vec<String> {
    let earlier = iter::once("").chain(words.iter().map(String::as_str));
    let is_flag = |word: &str| flags.contains(&word.split('=').next().unwrap_or(word));
    let kept = earlier.zip(words).filter(|(earlier, word)| !flags.contains(earlier) && !is_flag(word));
    kept.map(|(_, word)| word.clone()).collect()
}

/// Runs the compile again, and has LLVM print what its back end is given.
fn print_modules(compile: &Compile, folder: &Path, is_wanted: impl Fn(&String) -> bool) -> io::Result<Vec<String>> {
    let (aside, mut arguments) = (tempfile::tempdir_in(folder)?, compile.arguments.clone());
    // Other flags give a crate another hash, and a crate that needs this one may have read the first.
    if compile.compiler == Compiler::Rustc {
        arguments = without(&compile.job.words, &["-o", "--out-dir"]).into_iter().map_into::<OsString>().collect();
        arguments.extend(["--out-dir".into(), aside.path().into()]);
    }
    // Run again, it would write its output from no input.
    if compile.job.has("-") || (compile.compiler == Compiler::Llc && compile.job.sources.is_empty()) {
        return Ok(Vec::new());
    }
    let mut command = compile.bare_command();
    compile.add_with_llvm_flags(&mut command, &arguments, &llvm_flags::for_modules(), true, aside.path())?;
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut modules = Vec::<String>::new();
    for line in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if line.trim_start_matches("; ").starts_with(HEADING) {
            modules.pop_if(|last| !is_wanted(last));
            modules.push(String::new());
        } else if let Some(module) = modules.last_mut().filter(|_| is_ir(&line)) {
            *module += &(line + "\n");
        }
    }
    modules.pop_if(|last| !is_wanted(last));
    child.wait()?;
    compile.clear_flags_from_object()?;
    Ok(modules)
}

fn llc_flags(compile: &Compile, is_pic: bool) -> Vec<String> {
    let job = &compile.job;
    let (level, others) = match compile.compiler {
        Compiler::Llc => {
            let is_input = |word: &String| word == "-" || job.sources.iter().any(|source| source == Path::new(word));
            return without(&job.words, &["-o"]).into_iter().filter(|word| !is_input(word)).collect();
        }
        Compiler::Rustc => {
            let level = job.codegen_options("opt-level").last().unwrap_or(if job.has("-O") { "3" } else { "0" });
            let given = job.codegen_options("llvm-args").flat_map(str::split_whitespace);
            (level, given.chain(["-trap-unreachable"]).collect_vec())
        }
        _ => {
            let given =
                job.words.iter().rev().find_map(|word| word.strip_prefix("-O").or(word.strip_prefix("--lto-O")));
            let for_linker = job.words.iter().filter_map(|word| word.strip_prefix("-Wl,-mllvm,"));
            let others = job.values("-mllvm").filter(|word| *word != "-Xclang").chain(for_linker);
            (given.unwrap_or(if job.links && job.sources.is_empty() { "2" } else { "0" }), others.collect_vec())
        }
    };
    let level = match level {
        "0" | "1" | "3" => level,
        "" | "g" => "1",
        "4" | "fast" => "3",
        _ => "2",
    };
    let own = [format!("-O{level}")].into_iter().chain(is_pic.then(|| "-relocation-model=pic".into()));
    own.chain(others.into_iter().map_into()).collect()
}
