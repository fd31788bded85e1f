//! Holds `valid` against a real machine: edits allocated x86-64 code, lets llc finish the compile, and runs it.
//! Csmith's programs suit this, because each prints a checksum of all that it computed.

use super::llvm;
use crate::tools;
use anyhow::{Result, ensure};
use fastrand::Rng;
use indicatif::ParallelProgressIterator;
use itertools::Itertools;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// One in this many rejected edits is run too, to show that running can tell.
const CONTROL_SHARE: usize = 25;
const REGISTERS: [&str; 4] = [
    "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15",
    "eax ebx ecx edx esi edi r8d r9d r10d r11d r12d r13d r14d r15d",
    "ax bx cx dx si di r8w r9w r10w r11w r12w r13w r14w r15w",
    "al bl cl dl sil dil r8b r9b r10b r11b r12b r13b r14b r15b",
];
const SAME: &str = "`valid`, and prints the same";
const DIFFERENT: &str = "`valid`, but does not print the same";
/// A dump does not say which callee-saved registers are reserved, so we let an implicit operand read any of them.
const UNLOADED: &str = "`valid`, but llc does not load it, as it reads a register that is not live";

struct Tools<'a> {
    regscope: &'a Path,
    clang: &'a Path,
    llc: &'a Path,
}

pub fn run(shell: &Shell, programs: u64, edits: usize) -> Result<()> {
    ensure!(cfg!(all(target_arch = "x86_64", target_os = "linux")), "this survey needs x86-64 Linux");
    if tools::find(shell, "csmith").is_err() {
        tools::debian_packages(shell, &["csmith", "libcsmith-dev"])?;
    }
    let (regscope, (clangs, llcs)) = (shell.current_dir().join(super::regscope(shell)?), llvm::compilers(shell)?);
    shell.remove_path("target/survey/llvm-run")?;
    let folder = |seed| Ok((seed, shell.create_dir(format!("target/survey/llvm-run/{seed}"))?));
    let folders: Vec<(u64, PathBuf)> = (0..programs).map(folder).collect::<Result<_>>()?;
    let outcomes = folders.par_iter().progress().map(|(seed, folder)| {
        let llc = &llcs[*seed as usize % llcs.len()];
        Tools { regscope: &regscope, clang: llvm::clang_for(&clangs, llc), llc }.program(*seed, folder, edits)
    });
    let counts = outcomes.collect::<Result<Vec<_>>>()?.into_iter().flatten().counts();
    println!("\n| Edit | Count |\n|---|---|");
    counts.iter().sorted().for_each(|(what, count)| println!("| {what} | {count} |"));
    ensure!(counts.contains_key(SAME), "no valid edit was run");
    ensure!(!counts.contains_key(DIFFERENT), "an edit that is called valid changes what the program does");
    Ok(())
}

impl Tools<'_> {
    fn program(&self, seed: u64, folder: &Path, edits: usize) -> Result<Vec<&'static str>> {
        let (shell, Self { regscope, clang, llc }) = (Shell::new()?, self);
        shell.change_dir(folder);
        let (number, random) = (seed.to_string(), &mut Rng::with_seed(seed));
        cmd!(shell, "csmith --seed {number} --max-funcs 4 --output a.c").quiet().run()?;
        cmd!(shell, "{clang} -O2 -w -I/usr/include/csmith -S -emit-llvm a.c").quiet().run()?;
        cmd!(shell, "{llc} -relocation-model=pic -stop-before=greedy a.ll -o before.mir").quiet().run()?;
        let mir = cmd!(shell, "{llc} -relocation-model=pic -stop-after=virtregrewriter a.ll -o -").read()?;
        let is_valid = |mir: &str| -> Result<bool> {
            shell.write_file("after.mir", format!("{mir}\n"))?;
            Ok(cmd!(shell, "{regscope} check --quiet before.mir after.mir").ignore_status().output()?.status.success())
        };
        ensure!(is_valid(&mir)?, "{} is not valid as it is", folder.display());
        // Some of Csmith's programs run for ever.
        let Some(right) = self.output(&shell) else { return Ok(Vec::new()) };
        let mut outcomes = Vec::new();
        for (index, edited) in std::iter::repeat_with(|| edit(&mir, random)).flatten().take(edits).enumerate() {
            let is_same = || self.output(&shell).as_ref() == Some(&right);
            outcomes.push(match is_valid(&edited)? {
                true if is_same() => SAME,
                true if self.compile(&shell).is_err_and(|log| log.contains("Using an undefined physical register")) => {
                    UNLOADED
                }
                true => {
                    println!("{DIFFERENT}: {}/{index}.mir", folder.display());
                    shell.write_file(format!("{index}.mir"), edited)?;
                    DIFFERENT
                }
                false if index % CONTROL_SHARE > 0 => "rejected, and not run",
                false if is_same() => "rejected, though it prints the same",
                false => "rejected, and does not print the same",
            });
        }
        Ok(outcomes)
    }

    /// The error is what llc says.
    fn compile(&self, shell: &Shell) -> Result<(), String> {
        let llc = self.llc;
        let compile = cmd!(shell, "{llc} -relocation-model=pic -start-after=virtregrewriter -filetype=obj after.mir");
        let output = compile
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .ignore_status()
            .output()
            .map_err(|error| error.to_string())?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    /// What `after.mir` prints, if it compiles and ends.
    fn output(&self, shell: &Shell) -> Option<String> {
        let clang = self.clang;
        self.compile(shell).ok()?;
        cmd!(shell, "{clang} after.o -o program").quiet().run().ok()?;
        cmd!(shell, "timeout 2 ./program").ignore_stderr().read().ok()
    }
}

/// Drops one copy, spill or reload, or changes one register for another of its size.
fn edit(mir: &str, random: &mut Rng) -> Option<String> {
    let mut lines = mir.lines().map(String::from).collect_vec();
    let line =
        random.choice(lines.iter_mut().filter(|line| line.starts_with("    ") && line.contains('$')).collect_vec())?;
    if line.contains("liveins:") {
        return None;
    }
    if (line.contains(" COPY ") || line.contains("%stack.")) && random.bool() {
        line.clear();
    } else {
        let start = random.choice(line.match_indices('$').collect_vec())?.0 + 1;
        let old = line[start..].split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        let family = REGISTERS.iter().find(|family| family.split(' ').contains(&old))?;
        let new = random.choice(family.split(' ').filter(|&other| other != old).collect_vec())?;
        line.replace_range(start..start + old.len(), new);
    }
    Some(lines.join("\n"))
}
