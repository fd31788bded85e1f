//! Links an object with `bare.c`, and runs it under QEMU.

use crate::targets::Cross;
use crate::tools;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

pub struct Machine {
    target: &'static Cross,
    linker: PathBuf,
    runtime: PathBuf,
}

/// Also installs Csmith, whose programs run on `bare.c` too.
pub fn install(shell: &Shell) -> Result<()> {
    if ["csmith", "qemu-arm", "ld.lld-19"].iter().any(|program| tools::find(shell, program).is_err()) {
        tools::debian_packages(shell, &["csmith", "libcsmith-dev", "qemu-user", "lld-19"])?;
    }
    Ok(())
}

impl Machine {
    /// Builds the runtime in the shell's folder. llc makes its object, so that all objects are marked with one ABI.
    pub fn new(shell: &Shell, [clang, llc]: [&Path; 2], target: &'static Cross, flags: &[String]) -> Result<Self> {
        let linker = tools::versions_of(shell, "ld.lld").pop().context("this needs LLVM's linker, as from lld-19")?;
        let compile = cmd!(shell, "{clang} {flags...} -O1 -ffreestanding -fno-pic -w -S -emit-llvm -x c - -o bare.ll");
        compile.stdin(RUNTIME).quiet().run()?;
        cmd!(shell, "{llc} -O1 -filetype=obj bare.ll -o bare.o").quiet().ignore_stderr().run()?;
        Ok(Self { target, linker, runtime: shell.current_dir().join("bare.o") })
    }

    /// What the program prints, or how it ends if that is not by itself. `None` if it does not link.
    pub fn run(&self, shell: &Shell, object: &str) -> Option<String> {
        let Self { target, linker, runtime } = self;
        let link = cmd!(shell, "{linker} --threads=1 {object} {runtime} --entry=start -o program");
        link.quiet().ignore_stderr().run().ok()?;
        emulate(shell, target.emulator)
    }
}

/// Runs `program` in the shell's folder.
pub fn emulate(shell: &Shell, emulator: &str) -> Option<String> {
    let emulator = emulator.split(' ');
    let ran =
        cmd!(shell, "prlimit --core=0 --cpu=1 timeout 20 {emulator...} ./program").ignore_status().output().ok()?;
    Some(if ran.status.success() { String::from_utf8_lossy(&ran.stdout).into() } else { CRASHED.into() })
}

pub const RUNTIME: &str = include_str!("bare.c");
pub const CRASHED: &str = "it crashes, or does not end";
