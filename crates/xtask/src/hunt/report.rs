//! Reduces a rejected case to a bug report, and runs it where it can be run.

use super::job::{Compiler, Job};
use crate::machine::Machine;
use crate::survey::llvm;
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;
use xshell::{Shell, cmd};

pub fn write(job: &Job, function: &str, case: &Path) -> Result<()> {
    let (shell, regscope, report) = (Shell::new()?, &job.kit.regscope, format!("report-{function}"));
    shell.change_dir(case);
    if function.is_empty() || shell.path_exists(&report) {
        return Ok(());
    }
    let Compiler::Llvm { llc, llc_flags, .. } = &job.compiler else {
        let story = cmd!(shell, "{regscope} report --function {function} dump.log").ignore_status().read()?;
        return Ok(shell.write_file(format!("{report}/README.md"), story)?);
    };
    // llvm-reduce is much sooner done with the function alone.
    let extract = llvm::companion(llc, "llvm-extract");
    cmd!(shell, "{extract} --func={function} --keep-const-init -S module.ll -o alone.ll").quiet().run()?;
    let check = cmd!(shell, "{regscope} run --passes --json -- {llc} {llc_flags...} alone.ll -o alone.s");
    let json: Value = serde_json::from_slice(&check.env("TMPDIR", case).ignore_status().output()?.stdout)?;
    if let Some(dump) = json["functions"][0]["dump"].as_str() {
        cmd!(shell, "{regscope} bug-report {dump} -o {report}").ignore_status().run()?;
    }
    let behaviour = behaviour(&shell, job).unwrap_or_else(|error| format!("it was not run: {error}"));
    println!("{}/{report}: {behaviour}", case.display());
    Ok(shell.write_file(format!("{report}/ran.txt"), behaviour + "\n")?)
}

/// Compares the whole program with the same module at `-O0`.
fn behaviour(shell: &Shell, job: &Job) -> Result<String> {
    let (Compiler::Llvm { clang, llc, target, processor, llc_flags }, true) = (&job.compiler, job.source.runs()) else {
        return Ok("it is no whole program, so it was not run".into());
    };
    let machine = Machine::new(shell, [clang, llc], target, &target.flags(*processor))?;
    let output = |flags: &[String]| -> Result<String> {
        cmd!(shell, "{llc} {flags...} module.ll -filetype=obj -o a.o").quiet().run()?;
        machine.run(shell, "a.o").context("it needs a library")
    };
    let (found, expected) = (output(llc_flags)?, output(&["-O0".into()])?);
    Ok(if found == expected { format!("as at -O0: {found}") } else { format!("{found}, but at -O0 {expected}") })
}
