//! Runs cargo-mutants on the core and its explanations. `.cargo/mutants.toml` accounts for the mutants that survive.

use crate::tools;
use anyhow::Result;
use xshell::{Shell, cmd};

pub fn run(shell: &Shell, again: bool) -> Result<()> {
    tools::cargo_subcommand(shell, "mutants")?;
    let packages = ["--package=regscope-core", "--package=regscope-explain"];
    let tested = "--test-package=regscope-core,regscope-explain";
    let mutants = || cmd!(shell, "cargo mutants {packages...} {tested} --profile mutants --output target");
    // The transcripts catch most, and quickly. What they miss fails this run, and is left to the unit tests.
    if !again {
        mutants().args(["--timeout=15", "--cargo-arg=--test=transcripts"]).ignore_status().run()?;
    }
    Ok(mutants().args(["--iterate", "--timeout=60", "--cargo-arg=--lib"]).run()?)
}
