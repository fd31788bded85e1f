//! A log of 1 GB, from a file and from a pipe. GNU time gives the peak memory.

use super::strain::branches;
use crate::survey::{self, llvm};
use crate::tools;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;
use xshell::{Shell, cmd};

const BYTES: usize = 1_000_000_000;
const BRANCHES: [usize; 5] = [1, 3, 10, 30, 100];
const END_OF_LISTING: &str = "# End machine code for function ";

pub fn run(shell: &Shell) -> Result<()> {
    let (time, regscope) = (tools::find(shell, "time")?, survey::regscope(shell)?);
    let folder = shell.create_dir(shell.current_dir().join("target/bench"))?;
    let (text, large) = (log(shell, &folder)?, folder.join("large.log"));
    let fill = |out: &mut dyn Write| (0..BYTES.div_ceil(text.len())).try_for_each(|_| out.write_all(text.as_bytes()));
    let start = |input: &Path| {
        let mut command = Command::new(&time);
        command.args(["-f", "%M"]).arg(&regscope).arg("check").arg(input);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    println!("| Input | First verdict | All | Memory | Verdicts |\n|---|---|---|---|---|");

    fill(&mut File::create(&large)?)?;
    let row = measure(start(&large)?, || ());
    shell.remove_path(&large)?;
    println!("| 1 GB in a file | {} |", row?);

    let mut child = start(Path::new("-"))?;
    let mut pipe = child.stdin.take().context("it is piped")?;
    let row = std::thread::scope(|scope| {
        scope.spawn(move || fill(&mut pipe));
        measure(child, || ())
    });
    println!("| 1 GB from a pipe | {} |", row?);

    let mut child = start(Path::new("-"))?;
    let mut pipe = child.stdin.take().context("it is piped")?;
    pipe.write_all(first_function(&text)?.as_bytes())?;
    println!("| one function, from a pipe that stays open | {} |", measure(child, || drop(pipe))?);
    Ok(())
}

/// Functions of several sizes, to be repeated.
fn log(shell: &Shell, folder: &Path) -> Result<String> {
    let llc = llvm::compilers(shell)?.1.pop().context("no llc was found")?;
    let (flags, object) = (llvm::DUMP_FLAGS, folder.join("stream.s"));
    let compile =
        |count| cmd!(shell, "{llc} -mtriple=x86_64 -O2 {flags...} -o {object}").stdin(branches(count)).read_stderr();
    BRANCHES.into_iter().map(|count| Ok(compile(count)? + "\n")).collect()
}

/// Its listings before and after allocation.
fn first_function(log: &str) -> Result<&str> {
    let after = log.find("NoVRegs").context("the log has no allocation")?;
    let end = after + log[after..].find(END_OF_LISTING).context("the log is cut off")?;
    Ok(&log[..=end + log[end..].find('\n').context("the log is cut off")?])
}

fn measure(mut child: Child, after_first_verdict: impl FnOnce()) -> Result<String> {
    let start = Instant::now();
    let mut lines = BufReader::new(child.stdout.take().context("it is piped")?).lines();
    lines.next().context("there is no verdict")??;
    let first = start.elapsed();
    after_first_verdict();
    let totals = lines.last().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))?;
    let (output, all) = (child.wait_with_output()?, start.elapsed());
    ensure!(output.status.success(), "regscope failed: {totals}");
    let kilobytes: f64 = String::from_utf8(output.stderr)?.trim().parse().context("this is not GNU time")?;
    Ok(format!("{first:.0?} | {all:.1?} | {:.0} MB | {totals}", kilobytes / 1e3))
}
