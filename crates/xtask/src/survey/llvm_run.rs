//! Holds `valid` against a real machine: edits allocated code, lets llc finish the compile, and runs it under QEMU.
//! Csmith's programs suit this, because each prints a checksum of all that it computed.

use super::llvm;
use super::targets::{CROSS, Cross};
use crate::tools;
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use indicatif::ParallelProgressIterator;
use itertools::Itertools;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// One in this many rejected edits is run too, to show that running can tell.
const CONTROL_SHARE: usize = 25;
/// It has every target, and stops after the same pass on each.
const OLDEST: u32 = 19;
/// Registers of one size whose names differ in more than a number.
const FAMILIES: [&str; 6] = [
    "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15",
    "eax ebx ecx edx esi edi r8d r9d r10d r11d r12d r13d r14d r15d",
    "ax bx cx dx si di r8w r9w r10w r11w r12w r13w r14w r15w",
    "al bl cl dl sil dil r8b r9b r10b r11b r12b r13b r14b r15b",
    "at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 s0 s1 s2 s3",
    "at_64 v0_64 v1_64 a0_64 a1_64 a2_64 a3_64 t0_64 t1_64 t2_64 t3_64 s0_64 s1_64 s2_64 s3_64",
];
const X86_64: Cross =
    Cross { name: "x86-64", triple: "x86_64-linux-gnu", headers: "", processors: &[""], emulator: "x86_64" };
/// One pair of MIR files cannot show both of RISC-V's rounds, and LLVM's linker lacks big-endian PowerPC's convention.
const LEFT_OUT: [&str; 2] = ["riscv64-vectors", "powerpc64"];
/// A MIR file does not say that a function pushes arguments, so its frame would be laid out wrongly.
const NO_PUSHES: &str = "-no-x86-call-frame-opt";
const SAME: &str = "`valid`, and prints the same";
const DIFFERENT: &str = "`valid`, but does not print the same";
/// A dump does not say which callee-saved registers are reserved, so we let an implicit operand read any of them. Nor
/// do we ask for the implicit results that llc does.
const UNLOADED: &str = "`valid`, but llc does not load it, for its implicit operands";
const REFUSALS: [&str; 2] = ["Using an undefined physical register", "missing implicit register operand"];

struct Tools<'a> {
    regscope: &'a Path,
    clang: &'a Path,
    llc: &'a Path,
    linker: &'a Path,
    target: &'a Cross,
}

pub fn run(shell: &Shell, programs: u64, edits: usize) -> Result<()> {
    if tools::find(shell, "csmith").is_err() || tools::find(shell, "qemu-arm").is_err() {
        tools::debian_packages(shell, &["csmith", "libcsmith-dev", "qemu-user"])?;
    }
    let linker = tools::versions_of(shell, "ld.lld").pop().context("this needs LLVM's linker, as from lld-19")?;
    let targets = [&X86_64].into_iter().chain(CROSS).filter(|target| !LEFT_OUT.contains(&target.name)).collect_vec();
    let (regscope, (clangs, llcs)) = (shell.current_dir().join(super::regscope(shell)?), llvm::compilers(shell)?);
    let llcs = llcs.into_iter().filter(|llc| llvm::version(llc).is_none_or(|version| version >= OLDEST)).collect_vec();
    ensure!(!llcs.is_empty(), "this needs llc-{OLDEST} or a later one");
    shell.remove_path("target/survey/llvm-run")?;
    let folder = |seed| Ok((seed, shell.create_dir(format!("target/survey/llvm-run/{seed}"))?));
    let folders: Vec<(u64, PathBuf)> = (0..programs).map(folder).collect::<Result<_>>()?;
    let outcomes = folders.par_iter().progress().map(|(seed, folder)| {
        let (target, round) = (targets[*seed as usize % targets.len()], *seed as usize / targets.len());
        let llc = &llcs[round % llcs.len()];
        let tools = Tools { regscope: &regscope, clang: llvm::clang_for(&clangs, llc), llc, linker: &linker, target };
        Ok(tools.program(*seed, folder, edits)?.into_iter().map(|outcome| (target.name, outcome)).collect_vec())
    });
    let counts = outcomes.collect::<Result<Vec<_>>>()?.into_iter().flatten().counts();
    println!("\n| Target | Edit | Count |\n|---|---|---|");
    for ((target, what), count) in counts.iter().sorted() {
        println!("| {target} | {what} | {count} |");
    }
    let has = |outcome| counts.keys().any(|&(_, what)| what == outcome);
    ensure!(has(SAME), "no valid edit was run");
    ensure!(!has(DIFFERENT), "an edit that is called valid changes what the program does");
    Ok(())
}

impl Tools<'_> {
    fn program(&self, seed: u64, folder: &Path, edits: usize) -> Result<Vec<&'static str>> {
        let (shell, Self { regscope, clang, llc, target, .. }) = (Shell::new()?, self);
        shell.change_dir(folder);
        let (number, random) = (seed.to_string(), &mut Rng::with_seed(seed));
        // With no library, a 32-bit target cannot divide wider numbers.
        let width = if target.triple.contains("64") || target.name == "s390x" { "--math64" } else { "--no-math64" };
        cmd!(shell, "csmith --seed {number} --max-funcs 4 {width} --output a.c").quiet().run()?;
        let flags =
            &if target.headers.is_empty() { vec![format!("--target={}", target.triple)] } else { target.flags(0) };
        shell.write_file("bare.c", include_str!("bare.c"))?;
        cmd!(shell, "{clang} {flags...} -O1 -ffreestanding -fno-pic -w -c bare.c").quiet().run()?;
        cmd!(shell, "{clang} {flags...} -I/usr/include/csmith -O2 -fno-pic -w -S -emit-llvm a.c").quiet().run()?;
        let last = self.last_pass();
        cmd!(shell, "{llc} {NO_PUSHES} -stop-before=greedy a.ll -o before.mir").quiet().run()?;
        let mir = cmd!(shell, "{llc} {NO_PUSHES} -stop-after={last} a.ll -o -").read()?;
        let is_valid = |mir: &str| -> Result<bool> {
            shell.write_file("after.mir", format!("{mir}\n"))?;
            Ok(cmd!(shell, "{regscope} check --quiet before.mir after.mir").ignore_status().output()?.status.success())
        };
        ensure!(is_valid(&mir)?, "{} is not valid as it is", folder.display());
        // Some of Csmith's programs run for ever, and llc cannot always read its own MIR.
        let Some(right) = self.output(&shell) else { return Ok(vec!["none, as the program does not run"]) };
        let mut outcomes = Vec::new();
        for (index, edited) in std::iter::repeat_with(|| edit(&mir, random)).flatten().take(edits).enumerate() {
            let is_same = || self.output(&shell).as_ref() == Some(&right);
            outcomes.push(match is_valid(&edited)? {
                true if is_same() => SAME,
                true if self.compile(&shell).is_err_and(|log| REFUSALS.iter().any(|words| log.contains(words))) => {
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

    fn last_pass(&self) -> &'static str {
        if self.target.name.starts_with("riscv") { "virtregrewriter,1" } else { "virtregrewriter" }
    }

    /// The error is what llc says.
    fn compile(&self, shell: &Shell) -> Result<(), String> {
        let (llc, last) = (self.llc, self.last_pass());
        let mir = shell.read_file("after.mir").map_err(|error| error.to_string())?;
        let mend = if self.target.name.starts_with("powerpc") { with_undefined_toc } else { with_carry_result };
        let mir = mir.lines().map(mend).join("\n") + "\n";
        let compile = cmd!(shell, "{llc} -start-after={last} -filetype=obj -x mir -o after.o").stdin(mir);
        let output = compile
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .ignore_status()
            .output()
            .map_err(|error| error.to_string())?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    /// What `after.mir` prints, if it compiles and ends.
    fn output(&self, shell: &Shell) -> Option<String> {
        let (linker, emulator) = (self.linker, format!("qemu-{}", self.target.emulator));
        self.compile(shell).ok()?;
        cmd!(shell, "{linker} after.o bare.o --entry=start -o program").quiet().ignore_stderr().run().ok()?;
        cmd!(shell, "prlimit --core=0 timeout 2 {emulator} ./program").ignore_stderr().read().ok()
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

fn ends_name(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && letter != '_'
}

fn are_alike(left: &str, right: &str) -> bool {
    let letters = |name: &str| name.replace(|digit: char| digit.is_ascii_digit(), "");
    let has_both = |family: &&str| family.split(' ').contains(&left) && family.split(' ').contains(&right);
    (letters(left) == letters(right) && left.len().abs_diff(right.len()) <= 1) || FAMILIES.iter().any(has_both)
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
        let old = line[start..].split(ends_name).next()?;
        let used = mir.split('$').skip(1).filter_map(|rest| rest.split(ends_name).next()).unique();
        let new = random.choice(used.filter(|&other| other != old && are_alike(old, other)).collect_vec())?;
        line.replace_range(start..start + old.len(), new);
    }
    Some(lines.join("\n"))
}
