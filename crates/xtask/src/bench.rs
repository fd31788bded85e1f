//! Runs the benchmarks, and prints their tables. `docs/performance.md` has the method.

mod builds;
mod planted;
mod strain;
mod stream;

use crate::programs::{self, Set};
use crate::survey::{self, llvm, llvm_passes};
use crate::tools;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use xshell::{Shell, cmd};

const INCONCLUSIVE: i32 = 3;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// Beside regalloc2's checker
    Peer,
    /// The command on a large log, beside llc, and on one core and all
    Llvm,
    /// Ten times the input
    Scaling,
    /// The commands on inputs that are hard for them
    Strain,
    /// A log of 1 GB, from a file and from a pipe
    Stream,
    /// Whole builds under `regscope run`, beside the plain ones
    Builds,
    /// The page, in Chromium
    Page,
}

pub fn run(shell: &Shell, only: Option<Part>) -> Result<()> {
    let program =
        |name: &str| cmd!(shell, "cargo run --quiet --locked --release --package regscope-bench --bin {name}").quiet();
    for part in Part::value_variants().iter().filter(|&&part| only.is_none_or(|only| only == part)) {
        println!();
        match part {
            Part::Peer => program("peer").run()?,
            Part::Llvm => beside_llc(shell)?,
            Part::Scaling => program("scaling").run()?,
            Part::Strain => strain::run(shell)?,
            Part::Stream => stream::run(shell)?,
            Part::Builds => builds::run(shell)?,
            Part::Page => {
                crate::page::build(shell, "page")?;
                tools::for_browser_tests(shell)?;
                program("scaling").arg(shell.create_dir("target/bench")?.join("large.ra")).run()?;
                let npm = tools::find(shell, "npm")?;
                cmd!(shell, "{npm} run --silent bench").quiet().run()?;
            }
        }
    }
    Ok(())
}

/// They take turns, so that a busy spell slows them alike.
fn fastest<const N: usize>(mut commands: [Command; N]) -> Result<[Duration; N]> {
    let mut least = [Duration::MAX; N];
    for index in (0..N).cycle().take(5 * N) {
        let (start, command) = (Instant::now(), &mut commands[index]);
        // A few passes that are inconclusive make a run no shorter.
        let code = command.stdout(Stdio::null()).status()?.code();
        ensure!(matches!(code, Some(0 | INCONCLUSIVE)), "{command:?} failed");
        least[index] = least[index].min(start.elapsed());
    }
    Ok(least)
}

/// Lua, zlib and part of libwebp, as one optimised module.
fn module(shell: &Shell, clang: &Path, folder: &Path) -> Result<PathBuf> {
    let module = folder.join("module.bc");
    if module.exists() {
        return Ok(module);
    }
    let sources = programs::fetch(shell, Set::Tuning)?;
    let mut parts = Vec::new();
    for (program, source) in
        sources.iter().filter(|(program, _)| ["lua-src", "libz-sys", "libwebp-sys"].contains(&program.package))
    {
        let (part, flags) = (folder.join(format!("{}.bc", parts.len())), program.flags.split_whitespace());
        let _inside = shell.push_dir(source.parent().context("a source is in a folder")?);
        cmd!(shell, "{clang} -O2 -w -c -emit-llvm {flags...} {source} -o {part}").quiet().run()?;
        parts.push(part);
    }
    let link = clang.to_string_lossy().replace("clang", "llvm-link");
    cmd!(shell, "{link} {parts...} -o {module}").quiet().run()?;
    Ok(module)
}

fn beside_llc(shell: &Shell) -> Result<()> {
    let regscope = survey::regscope(shell)?;
    let (clangs, llcs) = llvm::compilers(shell)?;
    let llc = llcs.last().context("no llc was found")?;
    let folder = shell.create_dir(shell.current_dir().join("target/bench"))?;
    let (module, log) = (module(shell, llvm::clang_for(&clangs, llc), &folder)?, folder.join("module.log"));
    let compile = || {
        let mut command = Command::new(llc);
        command.arg(&module).args(["-O2", "-filetype=obj", "-o"]).arg(folder.join("module.o"));
        command
    };
    if !log.exists() {
        let output = compile().args(llvm::DUMP_FLAGS).output()?;
        ensure!(output.status.success(), "llc failed");
        shell.write_file(&log, output.stderr)?;
    }
    let cores = std::thread::available_parallelism()?.get();
    let check = |threads: usize| {
        let mut command = Command::new(&regscope);
        command.arg("check").arg(&log).env("RAYON_NUM_THREADS", threads.to_string());
        command
    };
    let ([theirs, one, all], megabytes) =
        (fastest([compile(), check(1), check(cores)])?, log.metadata()?.len() as f64 / 1e6);
    let rows = [
        format!("{}, with no dump | {theirs:.2?}", llc.file_name().unwrap_or_default().display()),
        format!(
            "regscope on its {megabytes:.0} MB log, one thread | {one:.0?}, {:.0} MB/s, 1/{:.1} of llc",
            megabytes / one.as_secs_f64(),
            theirs.div_duration_f64(one)
        ),
        format!("the same on {cores} threads | {all:.0?}, {:.2}× faster", one.div_duration_f64(all)),
        whole_pipeline(shell, &regscope, llvm::clang_for(&clangs, llc), llc, &folder)?,
    ];
    println!("| Work | Time |\n|---|---|\n{}", rows.iter().map(|row| format!("| {row} |")).join("\n"));
    Ok(())
}

/// Each file of Lua's is a module of its own, as in a build: llc prints a larger one more slowly still.
fn whole_pipeline(shell: &Shell, regscope: &Path, clang: &Path, llc: &Path, folder: &Path) -> Result<String> {
    let (module, log) = (folder.join("one.bc"), folder.join("passes.log"));
    let (output, mut printing) = (std::fs::File::create(&log)?, Duration::ZERO);
    for (_, source) in programs::fetch(shell, Set::Tuning)?.iter().filter(|(program, _)| program.package == "lua-src") {
        cmd!(shell, "{clang} -O2 -w -c -emit-llvm {source} -o {module}").quiet().run()?;
        let mut command = Command::new(llc);
        command.arg(&module).args(["-O2", "-filetype=null"]).args(llvm_passes::DUMP_FLAGS).stderr(output.try_clone()?);
        let start = Instant::now();
        ensure!(command.status()?.success(), "llc failed");
        printing += start.elapsed();
    }
    let mut check = Command::new(regscope);
    check.arg("check").arg(&log).env("RAYON_NUM_THREADS", "1");
    let [checking] = fastest([check])?;
    Ok(format!(
        "regscope on every pass, {:.0} MB of `-print-changed`, one thread | {checking:.2?}, 1/{:.1} of the {printing:.1?} that llc takes to print it",
        log.metadata()?.len() as f64 / 1e6,
        printing.div_duration_f64(checking)
    ))
}
