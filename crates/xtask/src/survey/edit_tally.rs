//! Counts edits of a compiler's output by what they do when they are run, and by what regscope says of them.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::Value;
use xshell::{Cmd, Shell};

const REJECTIONS: [&str; 2] = ["invalid", "malformed"];

#[derive(Clone, Copy, PartialEq)]
pub enum Behaviour {
    Same,
    Different,
    /// The rest of the compiler refuses it.
    NotCompiled,
}

pub struct Outcome {
    /// The rows of the table in which it counts.
    pub rows: [&'static str; 2],
    pub behaviour: Behaviour,
    pub verdict: String,
}

impl Behaviour {
    pub fn of(output: Option<String>, right: &str) -> Self {
        match output {
            None => Self::NotCompiled,
            Some(output) if output == right => Self::Same,
            Some(_) => Self::Different,
        }
    }
}

impl Outcome {
    pub fn keep_if_missed(&self, shell: &Shell, file: &str, edited: &str) -> Result<()> {
        if self.behaviour == Behaviour::Different && !REJECTIONS.contains(&&*self.verdict) {
            println!("{}, and misbehaves: {}/{file}", self.verdict, shell.current_dir().display());
            shell.write_file(file, edited)?;
        }
        Ok(())
    }
}

/// That of the first function, from a command that prints JSON.
pub fn verdict(check: Cmd) -> Result<String> {
    let report: Value = serde_json::from_slice(&check.ignore_status().output()?.stdout)?;
    let verdict = report["functions"][0]["verdict"].as_str();
    // A pass that changes nothing leaves a listing with no more to prove than its form.
    Ok(verdict.map_or("inconclusive", |verdict| if verdict == "well-formed" { "valid" } else { verdict }).into())
}

pub fn report(outcomes: &[Outcome]) -> Result<()> {
    let count = |outcomes: &[&Outcome], behaviour, verdicts: &[&str]| {
        outcomes.iter().filter(|it| it.behaviour == behaviour && verdicts.contains(&&*it.verdict)).count()
    };
    let print = |name: &str, outcomes: &[&Outcome]| {
        let wrong = |verdicts| count(outcomes, Behaviour::Different, verdicts);
        let (rejected, undecided, valid) = (wrong(&REJECTIONS), wrong(&["inconclusive"]), wrong(&["valid"]));
        let (edits, harmless) = (outcomes.len(), count(outcomes, Behaviour::Same, &["valid"]));
        println!(
            "| {name} | {edits} | {} | {rejected} | {undecided} | {valid} | {harmless} |",
            rejected + undecided + valid
        );
    };
    println!("\n| Code | Edits | Misbehave | rejected | `inconclusive` | `valid` | Harmless and `valid` |");
    println!("|---|---|---|---|---|---|---|");
    let all = outcomes.iter().collect_vec();
    print("**all**", &all);
    for part in 0..2 {
        let groups = all.iter().copied().into_group_map_by(|outcome| outcome.rows[part]);
        for (name, outcomes) in groups.iter().sorted_by_key(|(name, _)| **name) {
            print(&format!("`{name}`"), outcomes);
        }
    }
    ensure!(count(&all, Behaviour::Same, &["valid"]) > 0, "no valid edit was run");
    ensure!(
        count(&all, Behaviour::Different, &["valid"]) == 0,
        "an edit that is called valid changes what the program does"
    );
    Ok(())
}
