//! The commands on inputs that are hard for them. GNU time gives the processor time and the peak memory.

use crate::survey::{self, llvm};
use crate::tools;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

const BRANCHES: [usize; 3] = [100, 1_000, 3_000];
const FUNCTIONS: usize = 30_000;
const LIVE_VALUES: usize = 3_000;
const STATEMENTS: usize = 3_000;

struct Bench<'a> {
    shell: &'a Shell,
    regscope: PathBuf,
    time: PathBuf,
    llc: PathBuf,
    folder: PathBuf,
}

pub fn run(shell: &Shell) -> Result<()> {
    let bench = Bench {
        shell,
        regscope: survey::regscope(shell)?,
        time: tools::find(shell, "time")?,
        llc: llvm::compilers(shell)?.1.pop().context("no llc was found")?,
        folder: shell.create_dir(shell.current_dir().join("target/bench"))?,
    };
    println!("| Input | Command | Exit code | Processor time | Memory |\n|---|---|---|---|---|");
    for count in BRANCHES {
        let log = bench.compile(&branches(count), "-O2")?;
        let broken: String = log.split_inclusive('\n').filter(|line| !line.contains("= MOV64rm %stack")).collect();
        ensure!(broken.len() < log.len(), "the function has no reload to drop");
        let commands: &[&[&str]] = &[&["check"], &["repair"], &["reduce"], &["report"]];
        bench.measure(&format!("{count} branches, no reloads"), &broken, commands)?;
    }
    bench.measure(&format!("{FUNCTIONS} names"), &functions(|index| index), &[&["check"]])?;
    bench.measure(&format!("one name {FUNCTIONS} times"), &functions(|_| 0), &[&["check"]])?;
    let commands: &[&[&str]] = &[&["equations"], &["equations", "--json"], &["graph"]];
    bench.measure(&format!("{LIVE_VALUES} values live in a loop"), &live_values(), commands)?;
    let log = bench.compile(&branches(STATEMENTS), "-O0")?;
    bench.measure(&format!("{STATEMENTS} branches at -O0"), &log, &[&["explain", "--about", "bb.3"]])
}

impl Bench<'_> {
    fn compile(&self, module: &str, level: &str) -> Result<String> {
        let (llc, flags, object) = (&self.llc, llvm::DUMP_FLAGS, self.folder.join("strain.s"));
        Ok(cmd!(self.shell, "{llc} -mtriple=x86_64 {level} {flags...} -o {object}").stdin(module).read_stderr()?)
    }

    fn measure(&self, title: &str, text: &str, commands: &[&[&str]]) -> Result<()> {
        let input = self.folder.join("strain.txt");
        self.shell.write_file(&input, text)?;
        for command in commands {
            println!("| {title} | `{}` | {} |", command.join(" "), self.usage(command, &input)?);
        }
        Ok(())
    }

    fn usage(&self, command: &[&str], input: &Path) -> Result<String> {
        let (time, regscope, (name, options)) = (&self.time, &self.regscope, (command[0], &command[1..]));
        let timed = cmd!(self.shell, "{time} -f '%x %U %S %M' {regscope} {name} {input} {options...}");
        let printed = timed.ignore_status().ignore_stdout().read_stderr()?;
        let figures: Vec<f64> = printed.lines().last().unwrap_or_default().split(' ').map(str::parse).try_collect()?;
        let (code, user, system, kilobytes) = figures.into_iter().collect_tuple().context("this is not GNU time")?;
        Ok(format!("{code} | {:.2} s | {:.0} MB", user + system, kilobytes / 1e3))
    }
}

/// Each branch may make a call, and more values are live than the registers that a call keeps.
pub(super) fn branches(count: usize) -> String {
    const VALUES: usize = 12;
    let loads = (0..VALUES).map(|value| format!("%v{value} = load volatile i64, ptr %p\n")).join("");
    let branch = |n: usize| {
        let (next, passed, stored) = (n + 1, n % VALUES, (n + 5) % VALUES);
        format!(
            "t{n}:\n%x{n} = load volatile i64, ptr %p\n%c{n} = icmp eq i64 %x{n}, {n}\n\
             br i1 %c{n}, label %a{n}, label %t{next}\n\
             a{n}:\n%r{n} = call i64 @g(i64 %v{passed})\nstore volatile i64 %v{stored}, ptr %p\n\
             store volatile i64 %x{n}, ptr %p\nbr label %t{next}\n"
        )
    };
    let branches = (0..count).map(branch).join("");
    format!(
        "declare i64 @g(i64)\ndefine i64 @f(ptr %p) {{\n{loads}br label %t0\n{branches}t{count}:\nret i64 %v0\n}}\n"
    )
}

fn functions(number: fn(usize) -> usize) -> String {
    let function = |n| format!("before f{n:05}(a)\nentry:\nreturn a\nfunction f{n:05}(a@r0)\nentry:\nreturn a@r0\n");
    format!("registers int r0\n{}", (0..FUNCTIONS).map(number).map(function).join(""))
}

fn live_values() -> String {
    let made = (0..LIVE_VALUES).map(|n| format!("v{n}@r1 = make\nstack[{}] <- r1\n", 8 * n)).join("");
    let used = (0..LIVE_VALUES).map(|n| format!("r1 <- stack[{}]\nuse v{n}@r1\n", 8 * n)).join("");
    format!(
        "registers int r0 r1\nfunction f(a@r0)\nentry:\n{made}jump -> loop\n\
         loop:\n{used}branch a@r0 -> loop, done\ndone:\nreturn\n"
    )
}
