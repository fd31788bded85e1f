//! Runs cargo-mutants on the core. `docs/trust.md` accounts for the mutants that survive.

use crate::tools;
use anyhow::Result;
use xshell::{Shell, cmd};

pub fn run(shell: &Shell, again: bool) -> Result<()> {
    tools::cargo_subcommand(shell, "mutants")?;
    let mutants = || cmd!(shell, "cargo mutants --package regscope-core --profile mutants --output target");
    // The transcripts catch most, in a fraction of the time. What they miss fails this run, and is left for the next.
    if !again {
        mutants().args(["--timeout=15", "--cargo-arg=--test=transcripts"]).ignore_status().run()?;
    }
    Ok(mutants().args(["--iterate", "--cargo-arg=--tests"]).run()?)
}
