//! Installs what the tasks need.

use anyhow::{Context, Result, bail};
use std::path::PathBuf;
use xshell::{Shell, cmd};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";

pub fn find(shell: &Shell, program: &str) -> Result<PathBuf> {
    which::which_in(program, shell.var_os("PATH"), shell.current_dir())
        .with_context(|| format!("`{program}` is not installed"))
}

pub fn for_lints(shell: &Shell) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if cmd!(shell, "cargo {subcommand} --version").quiet().ignore_stderr().read().is_err() {
            cmd!(shell, "rustup component add {component}").run()?;
        }
    }
    wasm_target(shell)
}

pub fn cargo_subcommand(shell: &Shell, name: &str) -> Result<()> {
    if cmd!(shell, "cargo {name} --version").quiet().ignore_stderr().read().is_err() {
        cmd!(shell, "cargo install --locked cargo-{name}").run()?;
    }
    Ok(())
}

pub fn wasm_target(shell: &Shell) -> Result<()> {
    let libraries = cmd!(shell, "rustc --print target-libdir --target {WASM_TARGET}").read()?;
    if !shell.path_exists(libraries) {
        cmd!(shell, "rustup target add {WASM_TARGET}").run()?;
    }
    Ok(())
}

/// `regscope run` is tested on the real thing.
pub fn for_command_tests(shell: &Shell) -> Result<()> {
    let programs = ["llc-19", "clang-19", "ld.lld-19", "make", "cmake", "ninja", "ccache", "g++"];
    if programs.iter().any(|program| find(shell, program).is_err()) {
        debian_packages(shell, &["llvm-19", "clang-19", "lld-19", "make", "cmake", "ninja-build", "ccache", "g++"])
            .with_context(|| format!("the tests need {}", programs.join(", ")))?;
    }
    Ok(())
}

pub fn for_browser_tests(shell: &Shell) -> Result<()> {
    let npm = find(shell, "npm").context("the browser tests need Node.js 20 or later")?;
    cmd!(shell, "{npm} ci --no-audit --no-fund").run()?;
    // The first name is that of Debian's package.
    let browsers: [(_, &[_]); 2] =
        [("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"]), ("FIREFOX", &["firefox-esr", "firefox"])];
    for (variable, names) in browsers.into_iter().filter(|(variable, _)| shell.var_os(variable).is_none()) {
        let browser = || names.iter().find_map(|name| find(shell, name).ok());
        let absent = || format!("{} was not found; install it, or set {variable} to its path", names[0]);
        if browser().is_none() {
            debian_packages(shell, &names[..1]).with_context(absent)?;
        }
        shell.set_var(variable, browser().with_context(absent)?);
    }
    Ok(())
}

/// Installs them where we have the right to, and otherwise says how.
pub fn debian_packages(shell: &Shell, packages: &[&str]) -> Result<()> {
    let is_root = cmd!(shell, "id -u").quiet().read().is_ok_and(|id| id == "0");
    if !is_root || find(shell, "apt-get").is_err() {
        bail!("run: sudo apt-get install {}", packages.join(" "));
    }
    cmd!(shell, "apt-get update").run()?;
    Ok(cmd!(shell, "apt-get install --yes --no-install-recommends {packages...}")
        .env("DEBIAN_FRONTEND", "noninteractive")
        .run()?)
}

/// The programs named as Debian names its LLVM packages' programs, `clang-19` for one, oldest first.
pub fn versions_of(shell: &Shell, program: &str) -> Vec<PathBuf> {
    (14..40).filter_map(|version| find(shell, &format!("{program}-{version}")).ok()).collect()
}
