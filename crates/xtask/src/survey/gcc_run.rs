//! Holds verdicts against a real machine: edits GCC's dump after allocation and its assembly alike, and runs that.

use super::edit_tally::{self, Behaviour, Outcome};
use super::rtl_edit::Compiled;
use crate::generators::pressure::{self, Style};
use crate::machine::{self, CRASHED};
use crate::{targets, tools};
use anyhow::{Context, Result};
use fastrand::Rng;
use indicatif::ParallelProgressIterator;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use std::path::Path;
use xshell::{Shell, cmd};

/// Each target's prefix in Debian, its row in `targets.rs`, and flags that make its assembly name registers as words.
const TARGETS: [(&str, &str, &[&str]); 7] = [
    ("x86_64-linux-gnu", "x86-64", &[]),
    ("aarch64-linux-gnu", "aarch64", &[]),
    ("riscv64-linux-gnu", "riscv64", &[]),
    ("i686-linux-gnu", "i386", &[]),
    ("arm-linux-gnueabihf", "arm", &[]),
    ("powerpc64le-linux-gnu", "powerpc64le", &["-mregnames"]),
    ("s390x-linux-gnu", "s390x", &[]),
];
const COMMON: [&str; 4] = ["-O2", "-w", "-fno-pie", "-fno-stack-protector"];
/// With these passes off, the assembly is what the allocator left.
const NO_LATER_PASSES: [&str; 12] = [
    "-fdisable-rtl-postreload",
    "-fno-gcse-after-reload",
    "-fno-ree",
    "-fno-compare-elim",
    "-fno-shrink-wrap",
    "-fno-crossjumping",
    "-fno-dse",
    "-fno-peephole2",
    "-fno-if-conversion2",
    "-fno-cprop-registers",
    "-fno-schedule-insns2",
    "-fno-schedule-fusion",
];

#[derive(clap::Args)]
pub struct Options {
    /// For each target
    #[arg(long, default_value = "10")]
    programs: usize,
    /// For each program
    #[arg(long, default_value = "40")]
    edits: usize,
    #[arg(long, default_value = "0")]
    seed: u64,
}

struct Trial<'a> {
    shell: Shell,
    regscope: &'a Path,
    gcc: String,
    target: &'static targets::Cross,
    assembly_flags: &'static [&'static str],
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    machine::install(shell)?;
    let regscope = shell.current_dir().join(super::regscope(shell)?);
    shell.remove_path("target/survey/gcc-run")?;
    let top = shell.create_dir("target/survey/gcc-run")?;
    let installed = TARGETS.into_iter().filter(|(prefix, ..)| tools::find(shell, &format!("{prefix}-gcc")).is_ok());
    let trials = iproduct!(installed, 0..options.programs).enumerate().collect_vec();
    let outcomes =
        trials.par_iter().with_max_len(1).progress().map(|&(number, ((prefix, name, assembly_flags), _))| {
            let (shell, target) = (Shell::new()?, targets::named(name).map_err(anyhow::Error::msg)?);
            shell.change_dir(shell.create_dir(top.join(format!("{number}.{name}")))?);
            let trial = Trial { shell, regscope: &regscope, gcc: format!("{prefix}-gcc"), target, assembly_flags };
            trial.run(&mut Rng::with_seed(options.seed << 32 | number as u64), options.edits)
        });
    edit_tally::report(&outcomes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect_vec())
}

impl Trial<'_> {
    fn run(&self, random: &mut Rng, edits: usize) -> Result<Vec<Outcome>> {
        let Self { shell, gcc, target, assembly_flags, .. } = self;
        let (has_floats, assembly_flags) = (random.bool(), *assembly_flags);
        let style = Style { functions: 1, max_variables: 32, max_statements: 12, has_floats, is_unusual: false };
        shell.write_file("a.c", pressure::program(style, random.u64(..)))?;
        let runtime = cmd!(shell, "{gcc} {COMMON...} -O1 -ffreestanding -c -x c - -o bare.o");
        runtime.stdin(machine::RUNTIME).quiet().run()?;
        let compile = || cmd!(shell, "{gcc} {COMMON...} {NO_LATER_PASSES...} -S a.c").quiet().ignore_stderr();
        compile().args(["-fdump-rtl-ira-blocks=before.ira", "-fdump-rtl-reload-blocks=right.reload"]).run()?;
        compile().arg("-dp").args(assembly_flags).run()?;
        let (dump, assembly) = (shell.read_file("right.reload")?, shell.read_file("a.s")?);

        let right = self.output(&assembly).filter(|output| output != CRASHED);
        let right = right.with_context(|| format!("{} does not run", shell.current_dir().display()))?;
        let verdict = self.verdict(&dump)?;
        if verdict != "valid" {
            println!("left out: {}: {verdict}", shell.current_dir().display());
            return Ok(Vec::new());
        }
        let compiled = Compiled::new(&dump, &assembly, "f0", target.name);
        let mut outcomes = Vec::new();
        for (index, edit) in compiled.edits(random).take(edits).enumerate() {
            let (behaviour, verdict) = (Behaviour::of(self.output(&edit.assembly), &right), self.verdict(&edit.dump)?);
            let outcome = Outcome { rows: [target.name, edit.kind], behaviour, verdict };
            outcome.keep_if_missed(shell, &format!("{index}.reload"), &edit.dump)?;
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    fn verdict(&self, dump: &str) -> Result<String> {
        let Self { shell, regscope, .. } = self;
        shell.write_file("after.reload", dump)?;
        edit_tally::verdict(cmd!(shell, "{regscope} check --json --function f0 before.ira after.reload"))
    }

    fn output(&self, assembly: &str) -> Option<String> {
        let Self { shell, gcc, target, .. } = self;
        let link =
            cmd!(shell, "{gcc} -static -nostdlib -Wl,--no-relax -e start bare.o -x assembler - -lgcc -o program");
        link.stdin(assembly).quiet().ignore_stderr().run().ok()?;
        machine::emulate(shell, target.emulator)
    }
}
