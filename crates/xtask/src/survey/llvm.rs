//! Compiles real programs afresh with the installed compilers, and checks every allocation.

use super::Tally;
use crate::generators::conventions;
use crate::programs::{self, Language, Program, Set};
use crate::targets::MAIN;
use crate::tools;
use anyhow::{Result, ensure};
use indicatif::ParallelProgressIterator;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use xshell::Shell;

pub const DUMP_FLAGS: [&str; 3] = [
    "-print-before=greedy,regallocfast,regallocbasic",
    "-print-after=virtregrewriter,regallocfast",
    "-print-regmask-num-regs=-1",
];
const WIDE_VECTORS: [&str; 3] = ["-march=skylake-avx512", "-march=armv8-a+sve", "-march=rv64gcv"];
/// Register classes that only code for those three has.
const VECTOR_CLASSES: [&str; 7] = [":vr512", ":vk", ":zpr", ":ppr", ":vr ", ":vrm", ":vrnov0"];

#[derive(Clone, Copy)]
enum Mode {
    Level(&'static str),
    /// Optimised IR through llc, with these flags.
    Llc(&'static [&'static str]),
    WideVectors,
    /// An optimisation level and other flags, for clang.
    Flags(&'static str, &'static str),
}

const MODES: [Mode; 11] = [
    Mode::Level("0"),
    Mode::Level("1"),
    Mode::Level("2"),
    Mode::Level("3"),
    Mode::Level("s"),
    Mode::Llc(&["-O0"]),
    Mode::Level("2"),
    Mode::Llc(&["-regalloc=basic"]),
    Mode::Level("3"),
    Mode::Llc(&["-regalloc=pbqp", "-print-after=machine-scheduler"]),
    Mode::WideVectors,
];

struct Job {
    program: &'static Program,
    source: PathBuf,
    compiler: PathBuf,
    llc: PathBuf,
    target: usize,
    mode: Mode,
    log: PathBuf,
}

pub fn run(shell: &Shell, set: Set, rounds: usize, only_wide_vectors: bool) -> Result<()> {
    let regscope = super::regscope(shell)?;
    let mut jobs = plan(shell, set, rounds)?;
    if only_wide_vectors {
        jobs.retain(|job| job.program.language == Language::C);
        for job in &mut jobs {
            job.mode = Mode::WideVectors;
        }
    } else {
        jobs.extend(plan_unusual(shell, rounds)?);
    }
    super::report(jobs.par_iter().progress().map(|job| job.run(&regscope)).collect::<Result<_>>()?)
}

/// Every clang and every llc, oldest first.
pub fn compilers(shell: &Shell) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut clangs = tools::versions_of(shell, "clang");
    clangs.extend(tools::find(shell, "clang").ok().filter(|_| clangs.is_empty()));
    ensure!(
        !clangs.is_empty(),
        "no clang was found; run: sudo apt-get install clang llvm g++-aarch64-linux-gnu g++-riscv64-linux-gnu"
    );
    let mut llcs = tools::versions_of(shell, "llc");
    llcs.extend(llcs.is_empty().then(|| "llc".into()));
    Ok((clangs, llcs))
}

/// Every clang, and each llc that prints machine code with `-print-changed`. LLVM 14 does not, and 15 to 18 were not tried.
pub fn recent_compilers(shell: &Shell) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    const OLDEST: u32 = 19;
    let (clangs, mut llcs) = compilers(shell)?;
    llcs.retain(|llc| version(llc).is_none_or(|version| version >= OLDEST));
    ensure!(!llcs.is_empty(), "this needs llc-{OLDEST} or a later one");
    Ok((clangs, llcs))
}

/// Another of LLVM's tools, of llc's version.
pub fn companion(llc: &Path, tool: &str) -> PathBuf {
    llc.with_file_name(llc.file_name().unwrap_or_default().to_string_lossy().replace("llc", tool))
}

pub fn version(program: &Path) -> Option<u32> {
    program.to_string_lossy().rsplit('-').next()?.parse().ok()
}

pub fn rust_triple(triple: &str) -> String {
    triple.replace("riscv64", "riscv64gc").replace("-linux", "-unknown-linux")
}

/// An llc reads only the bitcode of its own and earlier versions.
pub fn clang_for<'a>(clangs: &'a [PathBuf], llc: &Path) -> &'a Path {
    clangs.iter().rfind(|clang| version(clang) <= version(llc)).unwrap_or(&clangs[0])
}

/// Gives each source file the next combination of compiler, target and mode, once in each round.
fn plan(shell: &Shell, set: Set, rounds: usize) -> Result<Vec<Job>> {
    let (clangs, llcs) = compilers(shell)?;
    let folder = shell.current_dir().join("target/survey/llvm");
    shell.remove_path(&folder)?;
    shell.create_dir(&folder)?;
    let sources = programs::fetch(shell, set)?;
    let mut turns = BTreeMap::new();
    let jobs = iproduct!(0..rounds, sources).enumerate().map(|(number, (round, (program, source)))| {
        let turn = *turns.entry(program.language).and_modify(|turn| *turn += 1).or_insert(0);
        // The lengths have no common factor, so all combinations come round.
        let (target, mode) = ((turn + round) % MAIN.len(), MODES[turn % MODES.len()]);
        let llc = llcs[(turn / 2) % llcs.len()].clone();
        let (compiler, mode) = match program.language {
            Language::Rust => ("rustc".into(), MODES[turn % 5]),
            _ if matches!(mode, Mode::Llc(_)) => (clang_for(&clangs, &llc).into(), mode),
            _ => (clangs[turn / MAIN.len() % clangs.len()].clone(), mode),
        };
        let log = folder.join(format!("{number}-{}.{}.log", program.package, MAIN[target].name));
        Job { program, source, compiler, llc, target, mode, log }
    });
    Ok(jobs.collect())
}

/// `_Float16` and unusual calling conventions, which published code seldom has, on the clangs that know them all.
fn plan_unusual(shell: &Shell, rounds: usize) -> Result<Vec<Job>> {
    const OLDEST: u32 = 19;
    let (clangs, _) = compilers(shell)?;
    let clangs = clangs.into_iter().filter(|clang| version(clang) >= Some(OLDEST)).collect_vec();
    ensure!(!clangs.is_empty(), "this needs clang-{OLDEST} or a later one");
    let folder = shell.current_dir().join("target/survey/llvm");
    let mut jobs = Vec::new();
    for (seed, (_, clang, level, &(target, flags))) in
        iproduct!(0..rounds, &clangs, ["0", "2"], conventions::FLAGS).enumerate()
    {
        let source = folder.join(format!("unusual-{seed}.c"));
        shell.write_file(&source, conventions::program(target, seed as u64))?;
        let (compiler, llc, log) = (clang.clone(), PathBuf::new(), source.with_extension("log"));
        jobs.push(Job {
            program: &programs::GENERATED,
            source,
            compiler,
            llc,
            target,
            mode: Mode::Flags(level, flags),
            log,
        });
    }
    Ok(jobs)
}

impl Job {
    fn commands(&self) -> Vec<Command> {
        let (triple, output) = (MAIN[self.target].triple, self.log.with_extension("out"));
        let mut compile = Command::new(&self.compiler);
        compile.arg(&self.source).arg("-o").arg(&output).args(self.program.flags.split_whitespace());
        compile.current_dir(self.source.parent().unwrap_or(Path::new(".")));
        let level = match self.mode {
            Mode::Level(level) | Mode::Flags(level, _) => level,
            Mode::Llc(_) => "2",
            Mode::WideVectors => "3",
        };
        if self.program.language == Language::Rust {
            let triple = rust_triple(triple);
            compile.args([
                "--crate-type=lib",
                "--cap-lints=allow",
                "--emit=obj",
                "-Ccodegen-units=1",
                "-Clink-dead-code",
            ]);
            compile.args([
                format!("--target={triple}"),
                format!("-Copt-level={level}"),
                format!("-Cllvm-args={}", DUMP_FLAGS.join(" ")),
            ]);
            return vec![compile];
        }
        compile.args(["-c", "-w", &format!("--target={triple}"), &format!("-O{level}")]);
        compile
            .args((level == "1").then_some("-g"))
            .args(matches!(self.mode, Mode::WideVectors).then_some(WIDE_VECTORS[self.target]));
        if let Mode::Flags(_, flags) = self.mode {
            compile.args(flags.split_whitespace());
        }
        let Mode::Llc(flags) = self.mode else {
            compile.args(DUMP_FLAGS.iter().flat_map(|flag| ["-mllvm", flag]));
            return vec![compile];
        };
        compile.arg("-emit-llvm");
        let mut llc = Command::new(&self.llc);
        llc.arg(&output).arg("-filetype=null").args(DUMP_FLAGS).args(flags);
        vec![compile, llc]
    }

    /// Keeps the log only if it has something to look into.
    fn run(&self, regscope: &Path) -> Result<Tally> {
        let mut tally = Tally::default();
        for mut command in self.commands() {
            if !command
                .stdout(Stdio::null())
                .stderr(std::fs::File::create(&self.log)?)
                .status()
                .is_ok_and(|status| status.success())
            {
                tally.troubles.push(format!("did not compile: {}", self.log.display()));
                return Ok(tally);
            }
        }
        std::fs::remove_file(self.log.with_extension("out"))?;
        let log = String::from_utf8_lossy(&std::fs::read(&self.log)?).into_owned();
        let listings =
            || log.split("# Machine code for function ").skip(1).filter_map(|listing| listing.split_once(": "));
        let names = |has: &dyn Fn(&str) -> bool| {
            listings().filter(|(_, text)| has(text)).map(|(name, _)| name).collect::<HashSet<_>>()
        };
        let vectorised = names(&|text| VECTOR_CLASSES.iter().any(|class| text.contains(class)));
        let frames = listings().map(|(name, text)| (name, text.matches("  fi#").count())).into_grouping_map().minmax();

        let rows = |name: &str| {
            let target = MAIN[self.target].name;
            let mut rows =
                vec!["all".to_owned(), format!("target {target}"), format!("source {:?}", self.program.language)];
            rows.extend(
                frames
                    .get(name)
                    .and_then(|sizes| sizes.into_option())
                    .filter(|(least, most)| least < most)
                    .map(|_| "that spills".into()),
            );
            if matches!(self.mode, Mode::Flags(..)) {
                return vec![format!("halves and calling conventions on {target}, apart")];
            }
            if vectorised.contains(name) { vec![format!("wide vectors on {target}, apart")] } else { rows }
        };
        if listings().next().is_some() {
            tally = Tally::of(regscope, &self.log, rows)?;
        }
        if tally.troubles.is_empty() {
            std::fs::remove_file(&self.log)?;
        }
        Ok(tally)
    }
}
