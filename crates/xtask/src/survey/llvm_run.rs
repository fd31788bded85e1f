//! Holds verdicts against a real machine: edits the output of each pass, lets llc finish, and runs it under QEMU.

use super::edit_tally::{self, Behaviour, Outcome};
use super::pass_tally::VALIDATED;
use super::{llvm, value_edit};
use crate::generators::pressure::{self, Style};
use crate::machine::{self, CRASHED, Machine};
use crate::targets::{self, Cross};
use anyhow::{Context, Result};
use fastrand::Rng;
use indicatif::ParallelProgressIterator;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use std::path::Path;
use xshell::{Shell, cmd};

/// A MIR file does not say that a function pushes arguments, so its frame would be laid out wrongly.
const NO_PUSHES: &str = "-no-x86-call-frame-opt";
const ALLOCATOR: &str = "greedy";

#[derive(clap::Args)]
pub struct Options {
    /// How many edits to make to the output of each pass, on each target. The allocator gets four times as many
    #[arg(long, default_value = "30")]
    edits: usize,
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Only this one
    #[arg(long, value_parser = targets::named)]
    target: Option<&'static Cross>,
    /// Only this one; `greedy` is the allocator
    #[arg(long)]
    pass: Option<String>,
}

/// One program, stopped after one pass.
struct Trial<'a> {
    shell: Shell,
    regscope: &'a Path,
    clang: &'a Path,
    llc: &'a Path,
    target: &'static Cross,
    pass: &'static str,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    machine::install(shell)?;
    let regscope = shell.current_dir().join(super::regscope(shell)?);
    let (clangs, llcs) = llvm::recent_compilers(shell)?;
    shell.remove_path("target/survey/llvm-run")?;
    let top = shell.create_dir("target/survey/llvm-run")?;
    let targets = targets::all().filter(|target| options.target.is_none_or(|only| only.name == target.name));
    let passes = [ALLOCATOR; 4].into_iter().chain(VALIDATED);
    let passes = passes.filter(|pass| options.pass.as_ref().is_none_or(|only| only == pass)).collect_vec();
    let trials = iproduct!(targets, passes).enumerate().collect_vec();
    let outcomes = trials.par_iter().with_max_len(1).progress().map(|&(number, (target, pass))| {
        let (shell, random) = (Shell::new()?, &mut Rng::with_seed(options.seed << 32 | number as u64));
        shell.change_dir(shell.create_dir(top.join(format!("{number}.{}.{pass}", target.name)))?);
        let llc = &llcs[random.usize(..llcs.len())];
        let trial = Trial { shell, regscope: &regscope, clang: llvm::clang_for(&clangs, llc), llc, target, pass };
        trial.run(random, options.edits)
    });
    edit_tally::report(&outcomes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect_vec())
}

impl Trial<'_> {
    /// Gives nothing if the target lacks the pass, or if its MIR does not survive being printed and read.
    fn run(&self, random: &mut Rng, edits: usize) -> Result<Vec<Outcome>> {
        let Self { shell, clang, llc, target, pass, .. } = self;
        let has_floats = target.has_floats() && random.bool();
        let style = Style { functions: 1, max_variables: 20, max_statements: 12, has_floats, is_unusual: false };
        shell.write_file("a.c", pressure::program(style, random.u64(..)))?;
        let flags = &target.bare_flags();
        cmd!(shell, "{clang} {flags...} -O2 -fno-unroll-loops -fno-pic -w -S -emit-llvm a.c").quiet().run()?;
        let pipeline = cmd!(shell, "{llc} -debug-pass=Arguments a.ll -filetype=obj -o a.o").read_stderr()?;
        if !pipeline.split_whitespace().any(|word| word.strip_prefix('-') == Some(pass)) {
            return Ok(Vec::new());
        }
        let stop = |flag: &str, pass| cmd!(shell, "{llc} {NO_PUSHES} {flag}={pass} a.ll -o -").ignore_stderr().read();
        let [first, last] = self.bounds();
        let (before, after) = (stop("-stop-before", first)?, stop("-stop-after", last)?);
        shell.write_file("before.mir", before + "\n")?;
        // These marks are hints, and an edit would leave them untrue.
        let after = after.replace("killed ", "") + "\n";

        let machine = Machine::new(shell, [clang, llc], target, flags)?;
        let right = machine.run(shell, "a.o").filter(|output| output != CRASHED);
        let right = right.with_context(|| format!("{} does not run", shell.current_dir().display()))?;
        let unedited = (self.behaviour(&machine, &after, &right)?, self.verdict()?);
        if unedited != (Behaviour::Same, "valid".into()) {
            let why = if unedited.0 == Behaviour::Same { &unedited.1 } else { "llc does not read its own MIR back" };
            println!("left out: {}: {why}", shell.current_dir().display());
            return Ok(Vec::new());
        }
        let mut outcomes = Vec::new();
        for (index, edited) in value_edit::edits(&after, "f0", random).take(edits).enumerate() {
            let (behaviour, verdict) = (self.behaviour(&machine, &edited, &right)?, self.verdict()?);
            let outcome = Outcome { rows: [target.name, pass], behaviour, verdict };
            outcome.keep_if_missed(shell, &format!("{index}.mir"), &edited)?;
            outcomes.push(outcome);
        }
        shell.write_file("after.mir", after)?;
        Ok(outcomes)
    }

    /// The pass to stop before, and the one to stop after. RISC-V allocates its vectors in a round of their own.
    fn bounds(&self) -> [&'static str; 2] {
        match self.pass {
            ALLOCATOR if self.target.name.starts_with("riscv") => ["greedy,1", "virtregrewriter,1"],
            ALLOCATOR => [ALLOCATOR, "virtregrewriter"],
            pass => [pass; 2],
        }
    }

    /// Of `after.mir`.
    fn verdict(&self) -> Result<String> {
        let Self { shell, regscope, pass, .. } = self;
        edit_tally::verdict(cmd!(shell, "{regscope} check --json --function f0 --pass {pass} before.mir after.mir"))
    }

    /// Writes `after.mir`, and runs it.
    fn behaviour(&self, machine: &Machine, mir: &str, right: &str) -> Result<Behaviour> {
        let (shell, llc, [_, last]) = (&self.shell, self.llc, self.bounds());
        shell.write_file("after.mir", mir)?;
        let mend = if self.target.name.starts_with("powerpc") { with_undefined_toc } else { with_carry_result };
        let compile = cmd!(
            shell,
            "prlimit --core=0 --cpu=5 {llc} {NO_PUSHES} -start-after={last} -filetype=obj -x mir -o after.o"
        );
        let compile = compile.stdin(mir.lines().map(mend).join("\n") + "\n").env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let output = compile.quiet().ignore_stderr().run().ok().and_then(|()| machine.run(shell, "after.o"));
        Ok(Behaviour::of(output, right))
    }
}

/// llc prints ARM's additions with carry without a result that it asks for when it reads them.
fn with_carry_result(line: &str) -> String {
    let has_carry = ["ADC", "SBC", "RSC"]
        .iter()
        .any(|stem| ["= ", "= t2"].iter().any(|start| line.contains(&format!("{start}{stem}r"))));
    if has_carry && !line.contains("implicit-def") { format!("{line}, implicit-def $cpsr") } else { line.into() }
}

/// A MIR file does not say that PowerPC's pointer to its table of contents is reserved, so llc finds it not live.
fn with_undefined_toc(line: &str) -> String {
    let is_toc = |word: &str| word.trim_end_matches(',') == "$x2" && !line.contains("liveins");
    let mut words = vec![""];
    for word in line.split(' ') {
        if is_toc(word) && words.last().is_some_and(|flag| !["", "dead", "implicit-def"].contains(flag)) {
            words.push("undef");
        }
        words.push(word);
    }
    words[1..].join(" ")
}
