//! Fuzzes the readers and the link decoder, starting from the examples and the fixtures.

use anyhow::Result;
use std::path::PathBuf;
use xshell::{Shell, cmd};

const SEEDS: [&str; 3] = ["web/examples", "tests/cases", "tests/fixtures/samples"];

pub fn run(shell: &Shell, minutes: u32, mut seeds: Vec<PathBuf>) -> Result<()> {
    if cmd!(shell, "cargo fuzz --version").quiet().ignore_stderr().read().is_err() {
        cmd!(shell, "cargo install cargo-fuzz").run()?;
    }
    if seeds.is_empty() {
        seeds = SEEDS.map(PathBuf::from).into();
    }
    let (corpus, time) = (shell.create_dir("target/fuzz/corpus")?, format!("-max_total_time={}", 60 * minutes));
    let limits = ["-max_len=8000", "-timeout=10", "-rss_limit_mb=2000", "-artifact_prefix=target/fuzz/"];
    // There is no unsafe code for a sanitiser to watch, and without one stable Rust will do.
    Ok(cmd!(shell, "cargo fuzz run --sanitizer none --codegen-units 16 --target-dir target/fuzz readers {corpus} {seeds...} -- {time} {limits...}").run()?)
}
