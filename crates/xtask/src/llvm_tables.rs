//! Runs `tools/llvm-tables.cpp` against installed LLVMs, and merges what it prints into the committed tables.

use crate::tools;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// Each table's name, the triple that it is made from, and the oldest LLVM that has the target.
const TABLES: [(&str, &str, u32); 9] = [
    ("x86-64", "x86_64-linux-gnu", 14),
    ("aarch64", "aarch64-linux-gnu", 14),
    ("arm", "armv7-linux-gnueabihf", 14),
    ("riscv64", "riscv64-linux-gnu", 14),
    ("riscv32", "riscv32-linux-gnu", 14),
    ("powerpc64", "powerpc64le-linux-gnu", 14),
    ("systemz", "s390x-linux-gnu", 14),
    ("loongarch64", "loongarch64-linux-gnu", 16),
    ("mips", "mips64-linux-gnuabi64", 14),
];

pub fn generate(shell: &Shell, mut configs: Vec<PathBuf>) -> Result<()> {
    if configs.is_empty() {
        configs = tools::versions_of(shell, "llvm-config");
    }
    ensure!(!configs.is_empty(), "no LLVM was found; install one, as with: sudo apt-get install llvm-22-dev");
    let generators: BTreeMap<_, _> = configs.iter().map(|config| build(shell, config)).try_collect()?;
    for (name, triple, oldest) in TABLES {
        let path = format!("crates/llvm/tables/{name}.txt");
        let mut table = Table::default();
        if shell.path_exists(&path) {
            table.absorb(&shell.read_file(&path)?, true);
        }
        for (version, generator) in generators.range(oldest..) {
            let is_newest = table
                .sets
                .get("versions")
                .into_iter()
                .flatten()
                .all(|known| known.parse().is_ok_and(|known: u32| known <= *version));
            table.absorb(&cmd!(shell, "{generator} {triple}").read()?, is_newest);
        }
        shell.write_file(path, table.text())?;
    }
    Ok(())
}

/// The generator needs an LLVM's headers, so where none can be installed it goes unchecked, and that is said.
pub fn lint(shell: &Shell) -> Result<()> {
    const PROGRAMS: [&str; 3] = ["clang-format-19", "clang-tidy-19", "llvm-config-19"];
    let is_installed = PROGRAMS.iter().all(|program| tools::find(shell, program).is_ok());
    if !is_installed && let Err(error) = tools::debian_packages(shell, &[PROGRAMS[0], PROGRAMS[1], "llvm-19-dev"]) {
        ensure!(shell.var_os("CI").is_none(), error);
        eprintln!("Skipped linting tools/llvm-tables.cpp; to lint it, {error}");
        return Ok(());
    }
    let headers = cmd!(shell, "llvm-config-19 --includedir").read()?;
    cmd!(shell, "clang-format-19 --dry-run --Werror tools/llvm-tables.cpp").run()?;
    Ok(cmd!(shell, "clang-tidy-19 --quiet tools/llvm-tables.cpp -- -std=c++17 -isystem {headers}").run()?)
}

/// The LLVM's major version, and the generator built against it.
fn build(shell: &Shell, config: &Path) -> Result<(u32, PathBuf)> {
    let ask = |question: &[&str]| cmd!(shell, "{config} {question...}").read();
    let version = ask(&["--version"])?.split('.').next().and_then(|major| major.parse().ok()).context("no version")?;
    let (flags, folder, libraries) = (ask(&["--cxxflags"])?, ask(&["--libdir"])?, ask(&["--link-shared", "--libs"])?);
    let (flags, libraries) = (flags.split_whitespace(), libraries.split_whitespace());
    let program = shell.create_dir("target/llvm-tables")?.join(format!("generator-{version}"));
    // The shared library hides the fold tables, so those alone come from the static one.
    cmd!(shell, "c++ {flags...} -std=c++17 -O1 -w tools/llvm-tables.cpp -o {program} -L{folder} -Wl,-rpath,{folder} {libraries...} -l:libLLVMX86CodeGen.a").run()?;
    Ok((version, program))
}

#[derive(Default)]
struct Table {
    /// Lines by their first two words, where the newest version's entry wins.
    facts: BTreeMap<String, String>,
    /// Lines with a colon: every version adds to the words after it.
    sets: BTreeMap<String, BTreeSet<String>>,
    /// A mask that is cut short is known by its order and length, so every version's is kept.
    masks: BTreeSet<String>,
}

impl Table {
    fn absorb(&mut self, text: &str, is_newest: bool) {
        for line in text.lines().filter(|line| !line.starts_with('#') && !line.starts_with("target ")) {
            if let Some((key, words)) = line.split_once(" : ") {
                self.sets.entry(key.into()).or_default().extend(words.split(' ').map(String::from));
            } else if line.starts_with("mask ") {
                self.masks.insert(line.into());
            } else {
                let key = line.split(' ').take(2).join(" ");
                if is_newest || !self.facts.contains_key(&key) {
                    self.facts.insert(key, line.into());
                }
            }
        }
    }

    fn text(&self) -> String {
        let heading =
            "# Written by `cargo xtask llvm-tables` from LLVM's own data; see docs/llvm-tables.md.".to_owned();
        // A register comes before whatever names it.
        let facts = self.facts.values().sorted_by_key(|line| !line.starts_with("register ")).cloned();
        let sets = self.sets.iter().map(|(key, words)| format!("{key} : {}", words.iter().join(" ")));
        [heading].into_iter().chain(facts).chain(self.masks.iter().cloned()).chain(sets).join("\n") + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_layout_wins_and_sets_are_united() {
        let mut table = Table::default();
        table.absorb("class gpr 1 8\nmembers gpr : b\nmask csr b a", true);
        table.absorb("class gpr 1 4\nregister a a:0:4\nmembers gpr : a\nmask csr a", false);
        let text = table.text();
        assert_eq!(
            text.lines().skip(1).collect_vec(),
            ["register a a:0:4", "class gpr 1 8", "mask csr a", "mask csr b a", "members gpr : a b"]
        );
    }
}
