//! One compile of the hunt. Its seed and its number decide all of it, given the same installed compilers.

use super::flags;
use super::source::Source;
use crate::generators::conventions;
use crate::programs::{self, Language, Program, Set};
use crate::survey::{llvm, llvm_passes};
use crate::targets::{self, Cross, MAIN};
use crate::tools;
use anyhow::Result;
use clap::ValueEnum;
use fastrand::Rng;
use itertools::Itertools;
use serde_json::Value;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use xshell::{Shell, cmd};

/// LLVM takes time in the square of a module's size to print it.
const MAX_SOURCE_BYTES: u64 = 16_000;
const LIMITS: [&str; 2] = ["--core=0", "--cpu=20"];

/// The installed compilers, and the published sources.
pub struct Kit {
    pub regscope: PathBuf,
    clang: PathBuf,
    llc: PathBuf,
    /// Each with its row of `GCC_TARGETS`.
    gccs: Vec<(PathBuf, usize)>,
    published: Vec<(&'static Program, PathBuf)>,
}

pub enum Compiler<'k> {
    Llvm { clang: &'k Path, llc: &'k Path, target: &'static Cross, processor: usize, llc_flags: Vec<String> },
    Gcc(&'k Path),
}

pub struct Job<'k> {
    pub kit: &'k Kit,
    number: u64,
    seed: u64,
    pub source: Source,
    pub compiler: Compiler<'k>,
    /// For clang or gcc.
    flags: Vec<String>,
}

/// What came of a job.
pub struct Found {
    pub number: u64,
    /// The rows of the table in which it counts.
    pub rows: [String; 2],
    /// `None` if it did not compile, as when a flag leaves too few registers. `Null` if regscope gave no report.
    pub report: Option<Value>,
    pub folder: PathBuf,
}

impl Kit {
    pub fn find(shell: &Shell, regscope: PathBuf, newer_gcc: Option<PathBuf>) -> Result<Self> {
        let (clangs, mut llcs) = llvm::recent_compilers(shell)?;
        let llc = llcs.pop().expect("there is one, or else an error");
        let debians = flags::GCC_TARGETS.iter().enumerate();
        let debians =
            debians.filter_map(|(row, (triple, _))| Some((tools::find(shell, &format!("{triple}-gcc")).ok()?, row)));
        // Half of GCC's compiles go to the newer one.
        let gccs = debians.flat_map(|gcc| [Some(gcc), newer_gcc.clone().map(|newer| (newer, 0))]).flatten().collect();
        let mut published = Vec::new();
        for &set in Set::value_variants() {
            published.extend(programs::fetch_up_to(shell, set, MAX_SOURCE_BYTES)?);
        }
        published.retain(|(program, _)| program.language == Language::C);
        Ok(Self { regscope, clang: llvm::clang_for(&clangs, &llc).into(), llc, gccs, published })
    }
}

impl<'k> Job<'k> {
    pub fn new(kit: &'k Kit, seed: u64, number: u64) -> Self {
        let random = &mut Rng::with_seed(seed << 32 | number);
        let (program, file) = &kit.published[random.usize(..kit.published.len())];
        let mut source = match random.usize(..40) {
            0..29 => Source::Pressure { has_floats: random.usize(..4) > 0 },
            29 => Source::Frames,
            30 => Source::Csmith,
            31..35 => Source::Stress,
            _ => Source::Published(program, file.clone()),
        };
        let level = flags::LEVELS[random.usize(..flags::LEVELS.len())];
        let mut words = vec![level.to_owned()];
        let compiler = if random.usize(..8) == 0 && !kit.gccs.is_empty() && !matches!(source, Source::Stress) {
            let (gcc, row) = &kit.gccs[random.usize(..kit.gccs.len())];
            words.extend(flags::some(random, flags::GCC, 3));
            words.extend(flags::some(random, flags::GCC_TARGETS[*row].1, 1));
            Compiler::Gcc(gcc)
        } else {
            // Half go to the targets that most public bugs are on.
            let targets = if random.bool() { MAIN.iter().collect_vec() } else { targets::all().collect() };
            let mut target = targets[random.usize(..targets.len())];
            let mut processor = random.usize(..target.processors.len());
            if random.usize(..40) == 0 {
                let (index, extensions) = conventions::FLAGS[random.usize(..conventions::FLAGS.len())];
                (source, target, processor) = (Source::Conventions(index), &MAIN[index], 0);
                words.extend(extensions.split_whitespace().map(String::from));
            }
            words.extend(target.flags(processor));
            words.extend(flags::some(random, flags::CLANG, 2));
            let mut llc_flags = flags::some(random, flags::LLC, 3);
            llc_flags.extend([level.replace('s', "2"), "-relocation-model=pic".into()]);
            Compiler::Llvm { clang: &kit.clang, llc: &kit.llc, target, processor, llc_flags }
        };
        Self { kit, number, seed: random.u64(..), source, compiler, flags: words }
    }

    /// Leaves the source, the dumps and a file of the commands in a folder of its own.
    pub fn run(&self, hunt: &Path) -> Result<Found> {
        let (shell, folder) = (Shell::new()?, hunt.join(format!("compile-{}", self.number)));
        shell.remove_path(&folder)?;
        shell.change_dir(shell.create_dir(&folder)?);
        let llvm_stress = llvm::companion(&self.kit.llc, "llvm-stress");
        let (input, flags) = (self.source.write(&shell, self.seed, &llvm_stress)?, &self.flags);
        let (row, commands) = match &self.compiler {
            Compiler::Llvm { clang, llc, target, llc_flags, .. } => {
                let dump = llvm_passes::DUMP_FLAGS;
                let front = cmd!(shell, "{clang} {flags...} {input...} -w -S -emit-llvm -o module.ll");
                (
                    format!("LLVM, {}", target.name),
                    vec![front, cmd!(shell, "{llc} {llc_flags...} module.ll -filetype=null {dump...}")],
                )
            }
            Compiler::Gcc(gcc) => {
                let dump = ["-fdump-rtl-ira-blocks=stderr", "-fdump-rtl-reload-blocks=stderr", "-fira-verbose=0"];
                ("GCC".into(), vec![cmd!(shell, "{gcc} {flags...} {input...} -w -S -o a.s {dump...}")])
            }
        };
        shell.write_file("commands", commands.iter().map(|command| format!("{command}\n")).join(""))?;
        let (number, rows) = (self.number, [row, self.source.name().into()]);
        for command in commands.into_iter().map(Command::from) {
            let mut limited = Command::new("prlimit");
            limited.args(LIMITS).arg(command.get_program()).args(command.get_args()).current_dir(&folder);
            limited.env("LLVM_DISABLE_SYMBOLIZATION", "1").stderr(File::create(folder.join("dump.log"))?);
            if !limited.status()?.success() || !has_functions(&shell) {
                return Ok(Found { number, rows, report: None, folder });
            }
        }
        let regscope = &self.kit.regscope;
        let check = cmd!(shell, "prlimit {LIMITS...} {regscope} check --json dump.log").env("RAYON_NUM_THREADS", "1");
        let report = serde_json::from_slice(&check.ignore_status().output()?.stdout).unwrap_or_default();
        Ok(Found { number, rows, report: Some(report), folder })
    }
}

/// A published file may hold only data.
fn has_functions(shell: &Shell) -> bool {
    let has = |file, mark| shell.read_file(file).is_ok_and(|text| text.contains(mark));
    has("module.ll", "\ndefine ") || has("dump.log", ";; Function ")
}
