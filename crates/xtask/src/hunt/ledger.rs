//! The hunt's counts and its groups of findings, kept in a file so that it can go on.

use super::job::Found;
use crate::survey::pass_tally::{ALLOCATORS, VALIDATED};
use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const FILE: &str = "ledger.json";
const ALL: &str = "**all**";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Counts {
    compiles: u64,
    not_compiled: u64,
    functions: u64,
    /// Those that a validated pass changed. A function of GCC's is one.
    pairs: u64,
    proved: u64,
}

#[derive(Serialize, Deserialize)]
struct Group {
    is_rejected: bool,
    functions: u64,
    compiles: BTreeSet<u64>,
    /// The compile whose folder is kept, and the function in it.
    case: (u64, String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(skip)]
    folder: PathBuf,
    pub processor_seconds: f64,
    /// Compiles end out of order, so a hunt that is killed may skip one for each core.
    next_compile: u64,
    rows: BTreeMap<String, Counts>,
    /// By verdict, pass, cause and compiler.
    groups: BTreeMap<String, Group>,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Counts {
    fn add(&mut self, report: Option<&Value>) {
        self.compiles += 1;
        let Some(report) = report else { return self.not_compiled += 1 };
        for function in list(&report["functions"]) {
            self.functions += 1;
            let is_validated = |pass: &&Value| VALIDATED.iter().chain(&ALLOCATORS).any(|name| pass["name"] == *name);
            let passes = list(&function["passes"]).filter(is_validated);
            let alone = function.get("passes").is_none().then_some(function);
            for pair in passes.chain(alone).filter(|pair| pair["verdict"] != "unchanged") {
                self.pairs += 1;
                self.proved += u64::from(pair["verdict"] == "valid");
            }
        }
    }
}

/// A finding with no named cause is known by its message, less the names and numbers.
fn group_of(row: &str, function: &Value) -> String {
    let finding = &function["findings"][0];
    let is_plain = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || ",:'".contains(c));
    let message = || text(&finding["message"]).split(' ').filter(is_plain).take(14).join(" ");
    let cause = finding["cause"]["name"].as_str().map_or_else(message, String::from);
    let (verdict, rule) = (text(&function["verdict"]), text(&finding["rule"]));
    // A malformed input is charged to whichever pass comes next.
    let pass = if verdict == "malformed" { "" } else { text(&finding["pass"]) };
    // One cause on an unusual edge is another bug than the same on a branch.
    let story = finding["story"].to_string();
    let edges = [("INLINEASM_BR", ", past an asm goto"), ("exception", ", past a throw")];
    let edge = edges.iter().find(|(mark, _)| story.contains(mark)).map_or("", |(_, words)| words);
    format!("{verdict} | {pass} | {rule}: {cause}{edge} | {row}")
}

impl Ledger {
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(FILE);
        let saved = if file.exists() { serde_json::from_slice(&fs::read(file)?)? } else { Self::default() };
        Ok(Self { folder: folder.into(), ..saved })
    }

    /// It is whole on disk whenever the hunt is stopped.
    pub fn save(&self) -> Result<()> {
        let draft = self.folder.join(FILE).with_extension("new");
        fs::write(&draft, serde_json::to_vec_pretty(self)?)?;
        Ok(fs::rename(draft, self.folder.join(FILE))?)
    }

    fn all(&self) -> Counts {
        self.rows.get(ALL).copied().unwrap_or_default()
    }

    pub fn next_compile(&self) -> u64 {
        self.next_compile
    }

    pub fn add(&mut self, found: Found) -> Result<()> {
        self.next_compile = self.next_compile.max(found.number + 1);
        for row in found.rows.iter().map(String::as_str).chain([ALL]) {
            self.rows.entry(row.into()).or_default().add(found.report.as_ref());
        }
        self.file(found, true)
    }

    /// For a compile that is counted already.
    pub fn add_rejections(&mut self, found: Found) -> Result<()> {
        self.file(found, false)
    }

    /// Keeps the compile's folder if it is the case of some group.
    fn file(&mut self, found: Found, with_inconclusive: bool) -> Result<()> {
        let Found { number, rows: [row, _], report, folder } = found;
        let mut findings = Vec::new();
        if let Some(report) = &report {
            if report["errors"].as_array().is_none_or(|errors| !errors.is_empty()) {
                findings.push((format!("unreadable | | {} | {row}", text(&report["errors"][0]["message"])), true, ""));
            }
            for function in list(&report["functions"]).filter(|function| function["verdict"] != "valid") {
                findings.push((
                    group_of(&row, function),
                    function["verdict"] != "inconclusive",
                    text(&function["name"]),
                ));
            }
        }
        for (key, is_rejected, function) in findings.into_iter().filter(|finding| finding.1 || with_inconclusive) {
            let new =
                || Group { is_rejected, functions: 0, compiles: BTreeSet::new(), case: (number, function.into()) };
            let group = self.groups.entry(key).or_insert_with(new);
            group.functions += 1;
            group.compiles.insert(number);
        }
        if !self.groups.values().any(|group| group.case.0 == number) {
            fs::remove_dir_all(folder)?;
        }
        Ok(())
    }

    /// Forgets the rejections, and gives the compiles that had them.
    pub fn take_rejected(&mut self) -> BTreeSet<u64> {
        let rejected = self.groups.values().filter(|group| group.is_rejected);
        let compiles = rejected.flat_map(|group| &group.compiles).copied().collect();
        self.groups.retain(|_, group| !group.is_rejected);
        compiles
    }

    /// The compile, function and folder of one case for each pass and cause, whatever its target.
    pub fn rejected_cases(&self) -> impl Iterator<Item = (u64, String, PathBuf)> {
        let rejected = self.groups.iter().filter(|(_, group)| group.is_rejected);
        let kinds = rejected.unique_by(|(key, _)| key.rsplit_once('|').map(|(kind, _)| kind));
        kinds
            .map(|(_, group)| group.case.clone())
            .map(|(number, function)| (number, function, self.folder.join(format!("compile-{number}"))))
    }

    pub fn headline(&self) -> String {
        let (minutes, pairs, rejected) =
            (self.processor_seconds / 60.0, self.all().pairs, self.rejected_cases().count());
        format!("{minutes:.0} minutes of processor time, {pairs} changed pairs, {rejected} groups of rejections")
    }

    pub fn print(&self) -> Result<()> {
        println!("| Verdict | Pass | Cause | Compiler | Functions | Case |\n|---|---|---|---|---|---|");
        for (key, Group { functions, case: (number, function), .. }) in &self.groups {
            println!("| {key} | {functions} | compile-{number} {function} |");
        }
        println!(
            "\n| Code | Compiles | Not compiled | Functions | Changed pairs | Proved |\n|---|---|---|---|---|---|"
        );
        for (row, Counts { compiles, not_compiled, functions, pairs, proved }) in &self.rows {
            let share = 100.0 * *proved as f64 / (*pairs).max(1) as f64;
            println!("| {row} | {compiles} | {not_compiled} | {functions} | {pairs} | {share:.2}% |");
        }
        println!("\n{}. The cases are in {}.", self.headline(), self.folder.display());
        ensure!(self.rejected_cases().next().is_none(), "some code was rejected: the bug is ours or the compiler's");
        Ok(())
    }
}
