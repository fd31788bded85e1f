//! The formatters, the linters, the Rust tests and the browser tests.

use crate::{llvm_tables, npm, page, tools};
use anyhow::Result;
use xshell::{Shell, cmd};

pub fn run(shell: &Shell) -> Result<()> {
    tools::for_lints(shell)?;
    tools::for_command_tests(shell)?;
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo fmt --manifest-path fuzz/targets/Cargo.toml --check").run()?;

    // Each build alone leaves a core idle for minutes, since our crates depend on each other in a chain.
    let second_shell = shell.clone();
    let wasm = std::thread::spawn(move || build_wasm(&second_shell));
    let native = lint_and_build_native(shell);
    wasm.join().expect("a build does not panic").and(native)?;

    cmd!(shell, "cargo test --locked --workspace --all-features").run()?;
    let npm = tools::find(shell, "npm")?;
    cmd!(shell, "{npm} run lint").run()?;
    Ok(cmd!(shell, "{npm} test").run()?)
}

fn build_wasm(shell: &Shell) -> Result<()> {
    page::build(shell, "page-test")?;
    npm::pack(shell, "page-test")
}

fn lint_and_build_native(shell: &Shell) -> Result<()> {
    tools::for_browser_tests(shell)?;
    cmd!(shell, "cargo clippy --locked --workspace --all-features --all-targets -- --deny warnings").run()?;
    cmd!(shell, "cargo clippy --locked --package regscope-web --package regscope-wasm --package regscope-fuzz --target wasm32-unknown-unknown -- --deny warnings").run()?;
    llvm_tables::lint(shell)?;
    Ok(cmd!(shell, "cargo test --locked --workspace --all-features --no-run").run()?)
}
