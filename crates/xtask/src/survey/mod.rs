//! Runs real compilers on real programs, and checks every allocation.

mod edit_tally;
pub mod gcc;
pub mod gcc_run;
pub mod llvm;
pub mod llvm_form;
pub mod llvm_passes;
pub mod llvm_run;
mod mir_edit;
pub mod pass_tally;
pub mod php;
mod rtl_edit;
pub mod v8;
mod value_edit;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use xshell::Shell;

/// A copy of the command, so that building in the meantime does not change what is measured. `REGSCOPE` names
/// another build to measure.
pub fn regscope(shell: &Shell) -> Result<PathBuf> {
    if let Some(given) = shell.var_os("REGSCOPE") {
        return Ok(given.into());
    }
    let copy = shell.create_dir("target/survey")?.join(format!("regscope-{}", std::process::id()));
    shell.copy_file(crate::dist::build_command(shell)?, &copy)?;
    Ok(copy)
}

#[derive(Default)]
struct Tally {
    /// By row of the table, then by verdict.
    counts: BTreeMap<(String, String), usize>,
    troubles: Vec<String>,
}

impl Tally {
    /// `rows` says in which rows of the table a function counts.
    fn of(regscope: &Path, dump: &Path, rows: impl Fn(&str) -> Vec<String>) -> Result<Self> {
        let report: Value = serde_json::from_slice(
            &Command::new(regscope).args(["check", "--json"]).arg(dump).env("RAYON_NUM_THREADS", "1").output()?.stdout,
        )?;
        let list = |key: &str| report[key].as_array().into_iter().flatten();
        let troubles =
            list("errors").map(|error| format!("unreadable: {}:{} {}", error["file"], error["line"], error["message"]));
        let (mut tally, mut told) = (Self { troubles: troubles.collect(), ..Self::default() }, HashSet::new());
        for function in list("functions") {
            let [name, verdict] = ["name", "verdict"].map(|key| function[key].as_str().unwrap_or_default());
            rows(name).into_iter().for_each(|row| *tally.counts.entry((row, verdict.into())).or_default() += 1);
            let finding = &function["findings"][0];
            if verdict != "valid" && (verdict != "inconclusive" || told.insert(finding["message"].to_string())) {
                tally
                    .troubles
                    .push(format!("{verdict}: {}:{} {}", finding["file"], finding["line"], finding["message"]));
            }
        }
        Ok(tally)
    }
}

/// Prints the troubles, and then a Markdown table.
fn report(tallies: Vec<Tally>) -> Result<()> {
    let mut counts = BTreeMap::<_, usize>::new();
    for tally in tallies {
        tally.counts.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
        tally.troubles.iter().for_each(|trouble| println!("{trouble}"));
    }
    println!("\n| Code | Functions | valid | inconclusive | rejected |\n|---|---|---|---|---|");
    let mut rejected = 0;
    for (row, verdicts) in &counts.iter().chunk_by(|((row, _), _)| row) {
        let all: usize = verdicts.map(|(_, count)| count).sum();
        let [valid, inconclusive] =
            ["valid", "inconclusive"].map(|verdict| counts.get(&(row.clone(), verdict.into())).copied().unwrap_or(0));
        println!("| {row} | {all} | {valid} | {inconclusive} | {} |", all - valid - inconclusive);
        rejected += all - valid - inconclusive;
    }
    ensure!(!counts.is_empty(), "nothing was checked");
    ensure!(rejected == 0, "some functions were rejected: the bug is ours or the compiler's");
    Ok(())
}
