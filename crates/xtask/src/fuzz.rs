//! Fuzzes each parser in turn. `replay` then gives what was kept to the WebAssembly build.

use crate::{page, tools};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::path::PathBuf;
use xshell::{Shell, cmd};

const KEPT: &str = "target/fuzz/kept";
const DUMPS: [&str; 3] = ["web/examples", "tests/cases", "tests/fixtures"];

#[derive(Clone, Copy, ValueEnum)]
pub enum Parser {
    Llvm,
    V8,
    Regalloc2,
    Oxcaml,
    PhpIr,
    Fex,
    Gcc,
    Ra,
    Link,
    Lesson,
    /// No parser, but what the page does with a function when asked
    Buttons,
}

pub fn run(shell: &Shell, parsers: &[Parser], minutes: u32, more_seeds: &[PathBuf]) -> Result<()> {
    tools::cargo_subcommand(shell, "fuzz")?;
    let mut failed = Vec::new();
    for parser in if parsers.is_empty() { Parser::value_variants() } else { parsers } {
        let name = parser.to_possible_value().expect("none is hidden").get_name().to_owned();
        let (target, seeds): (_, &[&str]) = match parser {
            Parser::Link => ("link", &["fuzz/seeds"]),
            Parser::Lesson => ("lesson", &["web/lessons"]),
            Parser::Buttons => ("buttons", &DUMPS),
            _ => ("dump", &DUMPS),
        };
        let more_seeds = if seeds == DUMPS { more_seeds } else { &[] };
        let kept = shell.create_dir(format!("{KEPT}/{name}"))?;
        let flags = [
            format!("-max_total_time={}", 60 * minutes),
            // A whole trace of V8's is seldom shorter, and one that is cut is not JSON.
            format!("-max_len={}", if name == "v8" { 30_000 } else { 10_000 }),
            format!("-artifact_prefix=target/fuzz/{name}-"),
            "-entropic_scale_per_exec_time=1".into(),
            "-timeout=10".into(),
            "-rss_limit_mb=2000".into(),
        ];
        // There is no unsafe code for a sanitiser to watch, and without one stable Rust will do.
        let fuzz = cmd!(
            shell,
            "cargo fuzz run --fuzz-dir fuzz/targets --sanitizer none --codegen-units 16 --target-dir target/fuzz {target}"
        );
        let fuzz = fuzz.arg(kept).args(seeds).args(more_seeds).arg("--").args(flags);
        if fuzz.env("REGSCOPE_FORMAT", &name).run().is_err() {
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "fuzzing stopped early for: {}", failed.join(", "));
    Ok(())
}

/// WebAssembly has 32-bit sizes and a small stack.
pub fn replay(shell: &Shell) -> Result<()> {
    let module = page::compile(shell, "regscope-fuzz", "page-test")?.join("regscope_fuzz.wasm");
    let folder = shell.create_dir("target/fuzz/wasm")?;
    page::bind(&module, false, &folder)?;
    shell.write_file(folder.join("package.json"), r#"{"type": "module"}"#)?;
    Ok(cmd!(shell, "node fuzz/replay.mjs {KEPT}").run()?)
}
