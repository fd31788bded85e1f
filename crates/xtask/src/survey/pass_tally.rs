//! Counts the pairs that passes changed, by pass and verdict.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

/// The passes that regscope sets out to validate, less the allocator. It gives these alone the verdict `inconclusive`.
#[rustfmt::skip]
pub const VALIDATED: [&str; 26] = [
    "early-tailduplication", "opt-phis", "stack-coloring", "dead-mi-elimination", "early-machinelicm", "machine-cse",
    "machine-sink", "lrshrink", "processimpdefs", "phi-node-elimination", "twoaddressinstruction", "register-coalescer",
    "rename-independent-subregs", "machine-scheduler", "stack-slot-coloring", "machine-cp", "machinelicm",
    "postra-machine-sink", "prologepilog", "machine-latecleanup", "branch-folder", "tailduplication", "postrapseudos",
    "postmisched", "block-placement", "branch-relaxation",
];
pub const ALLOCATORS: [&str; 3] = ["greedy", "regallocfast", "virtregrewriter"];

#[derive(Clone, Copy, Default)]
struct Counts {
    valid: usize,
    /// Of the valid ones.
    assuming: usize,
    unproved: usize,
    rejected: usize,
}

impl Counts {
    fn all(self) -> usize {
        self.valid + self.unproved + self.rejected
    }

    fn plus(self, other: Self) -> Self {
        Self {
            valid: self.valid + other.valid,
            assuming: self.assuming + other.assuming,
            unproved: self.unproved + other.unproved,
            rejected: self.rejected + other.rejected,
        }
    }

    fn print(self, name: &str) {
        let Self { valid, assuming, unproved, rejected } = self;
        let share = 100.0 * valid as f64 / self.all().max(1) as f64;
        println!("| {name} | {} | {share:.2}% | {assuming} | {unproved} | {rejected} |", self.all());
    }
}

#[derive(Default)]
pub struct PassTally {
    passes: BTreeMap<String, Counts>,
    /// The validated passes together, by what the logs' names say: the target, the language and so on.
    kinds: BTreeMap<String, Counts>,
    pub functions: usize,
    /// Logs that could not be read, and functions that are rejected with no pass to blame.
    failures: usize,
    pub troubles: Vec<String>,
}

impl PassTally {
    pub fn skipped(trouble: String) -> Self {
        Self { troubles: vec![trouble], ..Self::default() }
    }

    fn failed(trouble: String) -> Self {
        Self { failures: 1, troubles: vec![trouble], ..Self::default() }
    }

    pub fn of(regscope: &Path, log: &Path) -> Result<Self> {
        let output = Command::new(regscope).args(["check", "--json"]).arg(log).output()?;
        let Ok(report) = serde_json::from_slice::<Value>(&output.stdout) else {
            return Ok(Self::failed(format!("no report, {}: {}", output.status, log.display())));
        };
        let mut tally = Self::default();
        for error in list(&report["errors"]) {
            tally.add(Self::failed(format!("unreadable: {}:{} {}", log.display(), error["line"], error["message"])));
        }
        for function in list(&report["functions"]) {
            tally.count(function, log)?;
        }
        let validated = tally.validated();
        let name = log.file_stem().unwrap_or_default().to_string_lossy();
        for kind in name.split('.').skip(1) {
            tally.kinds.insert(kind.into(), validated);
        }
        Ok(tally)
    }

    fn count(&mut self, function: &Value, log: &Path) -> Result<()> {
        let text = |value: &'_ Value| value.as_str().map(String::from).context("the report lacks a name or a verdict");
        let (name, verdict) = (text(&function["name"])?, text(&function["verdict"])?);
        self.functions += 1;
        let mut unproved = Vec::new();
        let mut is_blamed = false;
        for pass in list(&function["passes"]) {
            let (pass_name, verdict) = (text(&pass["name"])?, text(&pass["verdict"])?);
            let is_validated = VALIDATED.contains(&&*pass_name) || ALLOCATORS.contains(&&*pass_name);
            ensure!(
                verdict != if is_validated { "not-validated" } else { "inconclusive" },
                "VALIDATED is wrong about {pass_name}"
            );
            let counts = self.passes.entry(pass_name.clone()).or_default();
            match &*verdict {
                "unchanged" => {}
                "valid" => counts.valid += 1,
                "not-validated" | "inconclusive" => counts.unproved += 1,
                _ => (counts.rejected, is_blamed) = (counts.rejected + 1, true),
            }
            counts.assuming += usize::from(pass["assumes_alias_analysis"] == true);
            if verdict == "inconclusive" {
                unproved.push(pass_name);
            }
        }
        if verdict != "valid" {
            let finding = &function["findings"][0];
            let (pass, message) = (finding["pass"].as_str().unwrap_or("no pass"), &finding["message"]);
            let others = unproved.iter().filter(|other| *other != pass).map(|other| format!("; also {other}")).join("");
            self.troubles.push(format!(
                "{verdict} in {pass}: {}:{} {name} {message}{others}",
                log.display(),
                finding["line"]
            ));
            self.failures += usize::from(verdict != "inconclusive" && !is_blamed);
        }
        Ok(())
    }

    pub fn add(&mut self, other: Self) {
        for (mine, theirs) in [(&mut self.passes, other.passes), (&mut self.kinds, other.kinds)] {
            for (name, counts) in theirs {
                let sum = mine.entry(name).or_default();
                *sum = sum.plus(counts);
            }
        }
        self.functions += other.functions;
        self.failures += other.failures;
        self.troubles.extend(other.troubles);
    }

    fn sum(&self, is_wanted: impl Fn(&str) -> bool) -> Counts {
        self.passes
            .iter()
            .filter(|(name, _)| is_wanted(name))
            .map(|(_, &counts)| counts)
            .fold(Counts::default(), Counts::plus)
    }

    fn validated(&self) -> Counts {
        self.sum(|name| VALIDATED.contains(&name))
    }

    /// Those that the validated passes changed.
    pub fn pairs(&self) -> usize {
        self.validated().all()
    }

    /// Prints the troubles, and then a Markdown table.
    pub fn report(self) -> Result<()> {
        for trouble in self.troubles.iter().sorted() {
            println!("{trouble}");
        }
        println!("\n{} functions", self.functions);
        println!(
            "\n| Pass | Changed pairs | Proved | assuming alias analysis | Not proved | Rejected |\n|---|---|---|---|---|---|"
        );
        let is_other = |name: &str| !VALIDATED.contains(&name) && !ALLOCATORS.contains(&name);
        let print_pass = |name: &str| {
            if let Some(counts) = self.passes.get(name).filter(|counts| counts.all() > 0) {
                counts.print(&format!("`{name}`"));
            }
        };
        for name in VALIDATED {
            print_pass(name);
        }
        self.validated().print("**all of these**");
        for (kind, counts) in &self.kinds {
            counts.print(&format!("of which {kind}"));
        }
        self.sum(|name| ALLOCATORS.contains(&name)).print("the allocator");
        self.sum(is_other).print("**other passes**");
        for name in self.passes.keys().filter(|name| is_other(name)) {
            print_pass(name);
        }
        ensure!(self.sum(|_| true).rejected == 0, "some passes were rejected: the bug is ours or the compiler's");
        ensure!(self.failures == 0, "{} logs or functions were unreadable or malformed", self.failures);
        ensure!(self.pairs() > 0, "nothing was checked");
        Ok(())
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
