//! Holds the rules of form against LLVM's own verifier: on the dumps of every pass, and on edited MIR.

use super::{llvm, mir_edit};
use crate::programs::{self, Language, Program, Set};
use crate::targets::MAIN;
use anyhow::{Result, ensure};
use indicatif::ParallelProgressIterator;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use xshell::Shell;

/// A log of every pass is thousands of times the size of its source.
const SOURCE_BYTES: std::ops::Range<u64> = 2_000..14_000;
const GLOBAL_ISEL: &[&str] = &["-global-isel", "-global-isel-abort=2"];
/// Each way of compiling, with the passes at which MIR is taken to be edited.
const MODES: [(&str, &[&str], &[&str]); 5] = [
    ("-O2", &[], &["-stop-after=finalize-isel", "-stop-before=greedy"]),
    ("-O2", GLOBAL_ISEL, &["-stop-after=irtranslator", "-stop-after=regbankselect"]),
    ("-O0", &[], &["-stop-after=phi-node-elimination", "-stop-before=prologepilog"]),
    ("-O3", &[], &["-stop-before=machinelicm", "-stop-after=prologepilog"]),
    ("-O0", GLOBAL_ISEL, &["-stop-after=legalizer", "-stop-after=instruction-select"]),
];

type Counts = BTreeMap<&'static str, usize>;

struct Job<'a> {
    number: usize,
    program: &'static Program,
    source: PathBuf,
    clang: &'a Path,
    llc: &'a Path,
    regscope: &'a Path,
    stem: PathBuf,
    edits: usize,
}

pub fn run(shell: &Shell, set: Set, files: usize, edits: usize) -> Result<()> {
    let regscope = super::regscope(shell)?;
    let (clangs, llcs) = llvm::compilers(shell)?;
    let folder = shell.current_dir().join("target/survey/llvm-form");
    shell.remove_path(&folder)?;
    shell.create_dir(&folder)?;
    let mut sources = programs::fetch(shell, set)?;
    sources.retain(|(program, file)| {
        program.language != Language::Rust && file.metadata().is_ok_and(|about| SOURCE_BYTES.contains(&about.len()))
    });
    fastrand::Rng::with_seed(0).shuffle(&mut sources);
    let jobs = sources.into_iter().cycle().take(files).enumerate().map(|(number, (program, source))| {
        let llc = &llcs[(number + number / llcs.len()) % llcs.len()];
        let (clang, stem) = (llvm::clang_for(&clangs, llc), folder.join(number.to_string()));
        Job { number, program, source, clang, llc, regscope: &regscope, stem, edits }
    });
    let mut counts = Counts::new();
    for tally in jobs.collect_vec().par_iter().progress().map(Job::run).collect::<Result<Vec<_>>>()? {
        for (what, count) in tally {
            *counts.entry(what).or_default() += count;
        }
    }
    println!("\n| What | Count |\n|---|---|");
    counts.iter().for_each(|(what, count)| println!("| {what} | {count} |"));
    let count = |what| counts.get(what).copied().unwrap_or(0);
    let (caught, missed) = (count("edits that both reject"), count("edits that only llc rejects"));
    ensure!(count("dumps that llc accepts") > 0, "nothing was checked");
    ensure!(count("functions in them that we reject") == 0, "llc accepts code that we reject");
    ensure!(caught * 100 >= (caught + missed) * 95, "we reject less than 95% of the edits that llc rejects");
    Ok(())
}

impl Job<'_> {
    fn llc(&self, input: &Path, flags: &[&str]) -> Result<Output> {
        Ok(Command::new(self.llc)
            .arg(input)
            .args(flags)
            .args(["-o", "-"])
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .output()?)
    }

    /// The first finding of each function that is rejected.
    fn rejections(&self, dump: &Path) -> Result<Vec<String>> {
        let report: Value =
            serde_json::from_slice(&Command::new(self.regscope).args(["check", "--json"]).arg(dump).output()?.stdout)?;
        let list = |key: &str| report[key].as_array().into_iter().flatten();
        let rejected =
            list("functions").filter(|function| function["verdict"] == "malformed" || function["verdict"] == "invalid");
        let findings = rejected.map(|function| &function["findings"][0]).chain(list("errors"));
        Ok(findings.map(|finding| format!("{}:{} {}", dump.display(), finding["line"], finding["message"])).collect())
    }

    fn run(&self) -> Result<Counts> {
        let (level, selector, stops) = MODES[self.number % MODES.len()];
        let (bitcode, mut counts) = (self.stem.with_extension("bc"), Counts::new());
        let mut clang = Command::new(self.clang);
        clang
            .arg(&self.source)
            .args(self.program.flags.split_whitespace())
            .args(["-c", "-w", "-emit-llvm", "-O2", "-o"])
            .arg(&bitcode);
        clang
            .arg(format!("--target={}", MAIN[self.number % MAIN.len()].triple))
            .args((self.number % 7 == 3).then_some("-g"));
        if !clang.current_dir(self.source.parent().unwrap_or(Path::new("."))).output()?.status.success() {
            return Ok([("files that did not compile", 1)].into());
        }
        let compile = |flags: &[&str]| self.llc(&bitcode, &[&[level], selector, flags].concat());
        self.accepted(compile(&["-verify-machineinstrs", "-print-after-all", "-filetype=null"])?, "log", &mut counts)?;
        for (index, stop) in stops.iter().enumerate() {
            let mir = String::from_utf8(compile(&[stop])?.stdout)?;
            let path = self.stem.with_extension(format!("{index}.mir"));
            std::fs::write(&path, &mir)?;
            if stop.ends_with("greedy") {
                self.accepted(self.llc(&path, &["-passes=print<live-intervals>"])?, "intervals.log", &mut counts)?;
            }
            if self.llc(&path, &["-run-pass=none", "-verify-machineinstrs"])?.status.success() {
                (0..self.edits).try_for_each(|edit| {
                    self.edit(&mir, (self.number * stops.len() + index) * self.edits + edit, &mut counts)
                })?;
            }
            std::fs::remove_file(path)?;
        }
        Ok(counts)
    }

    /// Keeps the log only if it has something to look into.
    fn accepted(&self, output: Output, extension: &str, counts: &mut Counts) -> Result<()> {
        let text = String::from_utf8_lossy(&output.stderr);
        let (log, dumps) = (self.stem.with_extension(extension), text.matches("# End machine code").count());
        if !output.status.success() || dumps == 0 {
            return Ok(());
        }
        std::fs::write(&log, &output.stderr)?;
        let rejections = self.rejections(&log)?;
        rejections.iter().take(3).for_each(|rejection| println!("false alarm: {rejection}"));
        let generic = text.split("# End machine code").filter(|dump| dump.contains(" = G_")).count();
        for (what, count) in [
            ("dumps that llc accepts", dumps),
            ("dumps with generic opcodes", generic),
            ("dumps with live intervals", text.matches("** INTERVALS **").count()),
            ("functions in them that we reject", rejections.len()),
        ] {
            *counts.entry(what).or_default() += count;
        }
        if rejections.is_empty() {
            std::fs::remove_file(log)?;
        }
        Ok(())
    }

    fn edit(&self, mir: &str, seed: usize, counts: &mut Counts) -> Result<()> {
        let Some((text, description)) = mir_edit::edit(mir, seed as u64) else { return Ok(()) };
        let path = self.stem.with_extension(format!("edit-{seed}.mir"));
        std::fs::write(&path, text)?;
        let output = self.llc(&path, &["-run-pass=none", "-verify-machineinstrs"])?;
        let log = String::from_utf8_lossy(&output.stderr);
        let diagnostic = log.lines().find(|line| line.contains("Bad machine code"));
        let ours = if diagnostic.is_some() || output.status.success() { self.rejections(&path)? } else { Vec::new() };
        let (what, difference) = match (diagnostic, ours.first()) {
            (None, _) if !output.status.success() => ("edits that llc cannot parse", None),
            (None, None) => ("edits that both accept", None),
            (Some(_), Some(_)) => ("edits that both reject", None),
            (Some(theirs), None) => ("edits that only llc rejects", Some(theirs)),
            (None, Some(ours)) => ("edits that only we reject", Some(ours.as_str())),
        };
        *counts.entry(what).or_default() += 1;
        match difference {
            Some(difference) => {
                println!("{what}: {} {} {difference}\n    {description}", self.llc.display(), path.display())
            }
            None => std::fs::remove_file(path)?,
        }
        Ok(())
    }
}
