//! Compiles real programs with `-print-changed`, and checks every pass that changes a function.

use super::llvm;
use super::pass_tally::PassTally;
use crate::generators::frames;
use crate::programs::{self, Language, Program, Set};
use crate::targets::{self, Cross, MAIN};
use anyhow::{Result, ensure};
use indicatif::{ParallelProgressIterator, ProgressBar};
use itertools::Itertools;
use rayon::prelude::*;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use xshell::Shell;

pub const DUMP_FLAGS: [&str; 2] = ["-print-changed=quiet", "-print-regmask-num-regs=-1"];

const LEVELS: [&str; 8] = ["2", "2", "2", "3", "3", "s", "1", "0"];
/// Half of the compiles get one of these, which change the frame or the listing.
const FLAGS: [&str; 6] = [
    "-g",
    "-fno-omit-frame-pointer",
    "-fomit-frame-pointer",
    "-fstack-protector-strong",
    "-fstack-clash-protection",
    "-fno-math-errno",
];
/// A quarter get a newer processor.
const PROCESSORS: [&str; 3] = ["-march=x86-64-v3", "-mcpu=neoverse-n1", "-march=rv64gc_zba_zbb_zbs"];

/// LLVM takes time in the square of a module's size to print it, so a module is split into parts of about this size.
const PART_BYTES: u64 = 30_000;
/// So that no large file outweighs the others.
const MAX_PARTS: usize = 6;
const MAX_SOURCE_BYTES: u64 = 400_000;
/// A Rust crate is one file to its compiler.
const RUST_WEIGHT: usize = 2;
/// One generated file comes with this many published ones.
const FILES_PER_GENERATED: usize = 16;
/// The pairs are counted after each batch, so that every run makes the same logs.
const BATCH: usize = 24;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "tuning")]
    set: Set,
    /// Stop once the validated passes have changed this many pairs
    #[arg(long, default_value = "100000")]
    pairs: usize,
    /// Compile the set's C for this target alone, in place of the usual three
    #[arg(long, value_parser = targets::named)]
    target: Option<&'static Cross>,
    /// Or once this many functions are checked
    #[arg(long)]
    functions: Option<usize>,
    /// Another number compiles the files in other ways
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Keep every log, not only those with something to look into
    #[arg(long)]
    keep: bool,
    /// Compile nothing, and check the logs in this folder [default: the set's own]
    #[arg(long, value_name = "FOLDER")]
    recheck: Option<Option<PathBuf>>,
}

struct Job {
    program: &'static Program,
    source: PathBuf,
    clang: PathBuf,
    llc: PathBuf,
    target: usize,
    /// Clang's flags for a target other than that.
    cross: Option<Vec<String>>,
    level: &'static str,
    flags: Vec<&'static str>,
    /// Which of the module's parts to start from.
    first_part: usize,
    log: PathBuf,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let regscope = super::regscope(shell)?;
    let folder = shell.current_dir().join("target/survey/llvm-passes").join(options.set.name());
    let folder = options.target.map_or(folder.clone(), |cross| folder.with_extension(cross.name));
    let mut tally = PassTally::default();
    if let Some(given) = &options.recheck {
        let mut logs = shell.read_dir(given.as_ref().unwrap_or(&folder))?;
        logs.retain(|path| path.extension().is_some_and(|ending| ending == "log"));
        let tallies: Vec<_> =
            logs.par_iter().progress().map(|log| PassTally::of(&regscope, log)).collect::<Result<_>>()?;
        for checked in tallies {
            tally.add(checked);
        }
        return tally.report();
    }
    shell.remove_path(&folder)?;
    shell.create_dir(&folder)?;
    let progress = ProgressBar::new(options.pairs as u64);
    for batch in &plan(shell, options, &folder)?.chunks(BATCH) {
        let (jobs, earlier): (Vec<Job>, _) = (batch.try_collect()?, tally.pairs());
        for checked in
            jobs.par_iter().with_max_len(1).map(|job| job.run(&regscope, options.keep)).collect::<Result<Vec<_>>>()?
        {
            tally.add(checked);
        }
        progress.set_position(tally.pairs() as u64);
        let has_functions = options.functions.is_some_and(|wanted| tally.functions >= wanted);
        if has_functions || tally.pairs() >= options.pairs || tally.pairs() == earlier {
            break;
        }
    }
    progress.finish_and_clear();
    tally.report()
}

/// The set's files in a shuffled order, again and again, each time compiled in another way.
fn plan(shell: &Shell, options: &Options, folder: &Path) -> Result<impl Iterator<Item = Result<Job>>> {
    let (clangs, llcs) = llvm::recent_compilers(shell)?;
    let newest = llcs[llcs.len() - 1].clone();
    let weight = |program: &Program| if program.language == Language::Rust { RUST_WEIGHT } else { 1 };
    let sources = programs::fetch_up_to(shell, options.set, MAX_SOURCE_BYTES)?.into_iter();
    let cross = options.target;
    let sources = sources.filter(|(program, _)| cross.is_none() || program.language == Language::C);
    let mut sources = sources.flat_map(|source| std::iter::repeat_n(source.clone(), weight(source.0))).collect_vec();
    sources.extend(vec![(&programs::GENERATED, PathBuf::new()); sources.len().div_ceil(FILES_PER_GENERATED)]);
    let mut random = fastrand::Rng::with_seed(options.seed << 3 | options.set as u64);
    random.shuffle(&mut sources);
    let (files, turns) = (sources.len(), sources.into_iter().enumerate().cycle().enumerate());
    Ok(turns.map(move |(number, (index, (program, mut source)))| {
        // A file comes back to a target only after it has had the others.
        let target = (index + number / files) % MAIN.len();
        let llc =
            if program.language == Language::Rust { newest.clone() } else { llcs[random.usize(..llcs.len())].clone() };
        let mut flags = Vec::new();
        if random.bool() {
            flags.push(FLAGS[random.usize(..FLAGS.len())]);
        }
        // The types of C++ make so much debug information that printing takes many times as long.
        flags.retain(|&flag| flag != "-g" || program.language == Language::C);
        if random.usize(..4) == 0 && cross.is_none() {
            flags.push(PROCESSORS[target]);
        }
        let level = LEVELS[random.usize(..LEVELS.len())];
        let mut language = format!("{:?}", program.language);
        if source.as_os_str().is_empty() {
            (source, language) = (folder.join(format!("{number}-generated.c")), "generated".into());
            fs::write(&source, frames::program(random.u64(..)))?;
        }
        let stem = source.file_stem().unwrap_or_default().to_string_lossy().replace('.', "-");
        let tool = llc.file_name().unwrap_or_default().to_string_lossy();
        let target_name = cross.map_or(MAIN[target].name, |cross| cross.name);
        let name = format!("{number}-{}-{stem}.{language}.{target_name}.O{level}.{tool}.log", program.package);
        let cross = cross.map(|cross| cross.flags(random.usize(..cross.processors.len())));
        let (clang, log) = (llvm::clang_for(&clangs, &llc).into(), folder.join(name));
        Ok(Job { program, source, clang, llc, target, cross, level, flags, first_part: random.usize(..1 << 16), log })
    }))
}

impl Job {
    fn front_end(&self, module: &Path) -> Command {
        let triple = MAIN[self.target].triple;
        let mut command;
        if self.program.language == Language::Rust {
            command = Command::new("rustc");
            command.args([
                "--crate-type=lib",
                "--cap-lints=allow",
                "--emit=llvm-bc",
                "-Ccodegen-units=1",
                "-Clink-dead-code",
            ]);
            command.args([format!("--target={}", llvm::rust_triple(triple)), format!("-Copt-level={}", self.level)]);
        } else {
            command = Command::new(&self.clang);
            command.args(["-c", "-emit-llvm", "-w", &format!("--target={triple}"), &format!("-O{}", self.level)]);
            command.args(&self.flags).args(self.cross.iter().flatten());
        }
        command.arg(&self.source).arg("-o").arg(module).args(self.program.flags.split_whitespace());
        command.current_dir(self.source.parent().unwrap_or(Path::new(".")));
        command
    }

    fn compile(&self, scratch: &Path) -> Result<()> {
        let module = scratch.join("module.bc");
        succeed(&mut self.front_end(&module))?;
        let count = module.metadata()?.len().div_ceil(PART_BYTES) as usize;
        let mut parts = vec![module.clone()];
        if count > 1 {
            let mut split = Command::new(llvm::companion(&self.llc, "llvm-split"));
            succeed(split.arg(format!("-j={count}")).arg("-o").arg(scratch.join("part")).arg(&module))?;
            let chosen = (0..count.min(MAX_PARTS)).map(|index| (self.first_part + index) % count);
            parts = chosen.map(|index| scratch.join(format!("part{index}"))).collect();
        }
        let log = File::create(&self.log)?;
        for part in parts {
            let mut llc = Command::new(&self.llc);
            llc.arg(part).args([
                "-filetype=null",
                "-relocation-model=pic",
                &format!("-O{}", self.level.replace('s', "2")),
            ]);
            ensure!(llc.args(DUMP_FLAGS).stderr(log.try_clone()?).status()?.success(), "llc failed");
        }
        Ok(())
    }

    /// Gives the trouble, if it does not compile. Some folders have a test or a tool that needs more than the crate holds.
    fn write_log(&self) -> Result<Option<String>> {
        let scratch = self.log.with_extension("parts");
        fs::create_dir(&scratch)?;
        let compiled = self.compile(&scratch);
        fs::remove_dir_all(&scratch)?;
        Ok(compiled.err().map(|error| format!("did not compile: {}: {error}", self.log.display())))
    }

    fn run(&self, regscope: &Path, is_kept: bool) -> Result<PassTally> {
        if let Some(trouble) = self.write_log()? {
            return Ok(PassTally::skipped(trouble));
        }
        let is_empty = self.log.metadata()?.len() == 0;
        let tally = if is_empty { PassTally::default() } else { PassTally::of(regscope, &self.log)? };
        if is_empty || (tally.troubles.is_empty() && !is_kept) {
            fs::remove_file(&self.log)?;
        }
        Ok(tally)
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.stdout(Stdio::null()).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", errors.lines().find(|line| line.contains("error")).unwrap_or(&errors));
    Ok(())
}
