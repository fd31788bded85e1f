//! Compiles real programs with each installed GCC, and checks every allocation.

use super::Tally;
use crate::generators::frames;
use crate::programs::{self, Language, Program, Set};
use crate::tools;
use anyhow::Result;
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use xshell::Shell;

/// Each target's prefix in Debian, and a newer processor of it.
const TARGETS: [(&str, &str); 7] = [
    ("x86_64-linux-gnu", "-march=x86-64-v3"),
    ("aarch64-linux-gnu", "-mcpu=neoverse-n1"),
    ("riscv64-linux-gnu", "-march=rv64gc_zba_zbb_zbs"),
    ("i686-linux-gnu", "-march=pentium4"),
    ("arm-linux-gnueabihf", "-mfpu=neon"),
    ("powerpc64le-linux-gnu", "-mcpu=power9"),
    ("s390x-linux-gnu", "-march=z14"),
];
const LEVELS: [&str; 8] = ["-O2", "-O2", "-O2", "-O3", "-O3", "-Os", "-O1", "-O0"];
/// Half of the compiles get one of these.
const FLAGS: [&str; 6] =
    ["-g", "-fno-omit-frame-pointer", "-fPIC", "-fno-pie", "-fstack-protector-strong", "-funroll-loops"];
/// One generated file comes with this many published ones.
const FILES_PER_GENERATED: usize = 24;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "tuning")]
    set: Set,
    /// How many files to compile. They come round again, each time in another way
    #[arg(long, default_value = "300")]
    files: usize,
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Other versions of gcc for x86-64, besides Debian's compilers for each target
    compilers: Vec<PathBuf>,
}

struct Job {
    gcc: PathBuf,
    source: PathBuf,
    flags: Vec<&'static str>,
    /// The rows of the table in which it counts.
    rows: Vec<String>,
    folder: PathBuf,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let regscope = shell.current_dir().join(super::regscope(shell)?);
    let folder = shell.current_dir().join("target/survey/gcc").join(options.set.name());
    shell.remove_path(&folder)?;
    let jobs = plan(shell, options, &shell.create_dir(folder)?)?;
    let done: Vec<_> =
        jobs.par_iter().with_max_len(1).progress().map(|job| job.run(&regscope)).collect::<Result<_>>()?;
    let [compiling, checking] = [0, 1].map(|part| done.iter().map(|(_, times)| times[part]).sum::<Duration>());
    println!(
        "gcc took {compiling:.0?} with no dump, and checking on one thread {checking:.0?}: 1/{:.1}",
        compiling.div_duration_f64(checking)
    );
    super::report(done.into_iter().map(|(tally, _)| tally).collect())
}

fn plan(shell: &Shell, options: &Options, folder: &Path) -> Result<Vec<Job>> {
    let found = TARGETS.iter().filter_map(|&(triple, processor)| {
        Some((tools::find(shell, &format!("{triple}-gcc")).ok()?, triple.to_owned(), processor))
    });
    let others = options.compilers.iter().map(|gcc| (gcc.clone(), gcc.display().to_string(), TARGETS[0].1));
    let compilers: Vec<_> = found.chain(others).collect();
    let mut sources: Vec<(&Program, PathBuf)> = programs::fetch_up_to(shell, options.set, 200_000)?;
    sources.retain(|(program, _)| program.language != Language::Rust);
    sources.extend(vec![(&programs::GENERATED, PathBuf::new()); sources.len().div_ceil(FILES_PER_GENERATED)]);
    let mut random = fastrand::Rng::with_seed(options.seed);
    random.shuffle(&mut sources);
    let mut jobs = Vec::new();
    for (number, (program, source)) in sources.iter().cycle().take(options.files).enumerate() {
        let (gcc, name, processor) = &compilers[(number + number / sources.len()) % compilers.len()];
        let level = LEVELS[random.usize(..LEVELS.len())];
        let mut flags: Vec<_> = program.flags.split_whitespace().chain([level]).collect();
        if random.bool() {
            flags.push(FLAGS[random.usize(..FLAGS.len())]);
        }
        if random.usize(..4) == 0 {
            flags.push(processor);
        }
        let (mut source, mut language) = (source.clone(), format!("{:?}", program.language));
        if source.as_os_str().is_empty() {
            (source, language) = (folder.join(format!("{number}-generated.c")), "generated".into());
            fs::write(&source, frames::program(random.u64(..)))?;
        }
        let rows = vec!["**all**".into(), name.clone(), format!("`{level}`"), format!("in {language}")];
        jobs.push(Job { gcc: gcc.clone(), source, flags, rows, folder: folder.join(number.to_string()) });
    }
    Ok(jobs)
}

impl Job {
    fn compile(&self, flags: &[&str]) -> Result<bool> {
        let mut gcc = Command::new(&self.gcc);
        gcc.args(["-w", "-c"]).arg(&self.source).args(&self.flags).args(flags).arg("-o").arg(self.folder.join("a.o"));
        fs::write(self.folder.join("command"), format!("{gcc:?}\n"))?;
        Ok(gcc.current_dir(self.source.parent().unwrap_or(Path::new("."))).stderr(Stdio::null()).status()?.success())
    }

    /// Also gives the time of the plain compile, and that of the check.
    fn run(&self, regscope: &Path) -> Result<(Tally, [Duration; 2])> {
        fs::create_dir(&self.folder)?;
        let start = Instant::now();
        // Some folders have a test or a tool that needs more than the crate holds.
        let (mut tally, mut times) = (Tally::default(), [Duration::ZERO; 2]);
        if self.compile(&[])? {
            times[0] = start.elapsed();
            self.compile(&["-fdump-rtl-ira-blocks", "-fdump-rtl-reload-blocks", "-fira-verbose=0"])?;
            let dumps = fs::read_dir(&self.folder)?
                .flatten()
                .filter(|entry| entry.path().extension().is_some_and(|it| it == "reload"));
            if dumps.count() > 0 {
                let start = Instant::now();
                tally = Tally::of(regscope, &self.folder, |_| self.rows.clone())?;
                times[1] = start.elapsed();
            }
        }
        if tally.troubles.is_empty() {
            fs::remove_dir_all(&self.folder)?;
        }
        Ok((tally, times))
    }
}
