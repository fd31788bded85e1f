//! What `regscope run` adds to the processor time of real builds, and whether their code stays the same.

use crate::programs::{self, Set};
use crate::{survey, tools};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

const FOLDER: &str = "target/bench/builds";
const MAKEFILE: &str = "liblua.a: $(patsubst %.c,%.o,$(wildcard *.c))\n\tar rcD $@ $^\n";
const MANIFEST: &str = r#"[workspace]
[package]
name = "program"
edition = "2024"
[dependencies]
"#;
/// regex-automata and regex-syntax have the large codegen units that LLVM is slowest to print.
const CRATES: [(&str, &str); 2] = [
    ("serde_json, itertools and semver", "serde_json = \"1\"\nitertools = \"0.14\"\nsemver = \"1\"\n"),
    ("regex, and serde with its macros", "regex = \"1\"\nserde = { version = \"1\", features = [\"derive\"] }\n"),
];
/// An archive's members, less rustc's metadata, which has a hash of the flags.
const SUM_CRATES: &str = "for f in target/*/deps/*.rlib; do ar p $f $(ar t $f | grep '\\.o$') | sha256sum; done; \
    sha256sum target/*/program";

struct Build {
    name: String,
    folder: PathBuf,
    /// These three are for the shell.
    clean: String,
    command: String,
    sums: &'static str,
}

pub fn run(shell: &Shell) -> Result<()> {
    tools::for_command_tests(shell)?;
    let regscope = shell.current_dir().join(survey::regscope(shell)?);
    println!("| Build | Functions | Plain | Checked | Cost |\n|---|---|---|---|---|");
    for build in prepare(shell)? {
        let _inside = shell.push_dir(&build.folder);
        let (plain, plain_sums, _) = measure(shell, &build, "")?;
        let (checked, sums, output) = measure(shell, &build, &format!("'{}' run --", regscope.display()))?;
        ensure!(sums == plain_sums, "{}: the code differs under regscope", build.name);
        let functions = output.lines().last().and_then(|line| line.split(' ').next()).unwrap_or_default();
        println!("| {} | {functions} | {plain:.1} s | {checked:.1} s | {:.2}× |", build.name, checked / plain);
    }
    super::planted::run(shell, &regscope, &shell.current_dir().join(FOLDER))
}

/// The user and system seconds of a clean build, its checksums, and its standard output.
fn measure(shell: &Shell, build: &Build, wrapper: &str) -> Result<(f64, String, String)> {
    let bash = |line: &str| cmd!(shell, "bash -e -c {line}").quiet().env("CARGO_TARGET_DIR", "target");
    bash(&build.clean).ignore_stdout().run()?;
    let output = bash(&format!("TIMEFORMAT='%U %S'; time {wrapper} {}", build.command)).ignore_status().output()?;
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{} failed:\n{out}{errors}", build.name);
    let seconds = errors.lines().last().context("bash gave no time")?.split(' ').map(str::parse::<f64>);
    Ok((seconds.sum::<Result<_, _>>()?, bash(build.sums).read()?, out))
}

fn copy(shell: &Shell, package: &str, within: &str, to: &Path) -> Result<()> {
    let sources = programs::fetch(shell, Set::Tuning)?;
    let (_, source) = sources.iter().find(|(program, _)| program.package == package).context("it is in the set")?;
    let from = source.with_file_name(within);
    Ok(cmd!(shell, "cp -r {from} {to}").quiet().run()?)
}

fn prepare(shell: &Shell) -> Result<Vec<Build>> {
    let (top, mut builds) = (shell.current_dir().join(FOLDER), Vec::new());
    shell.remove_path(&top)?;
    let (lua, jsonnet) = (shell.create_dir(&top)?.join("lua"), top.join("jsonnet"));
    copy(shell, "lua-src", ".", &lua)?;
    shell.write_file(lua.join("Makefile"), MAKEFILE)?;
    for flags in ["-O2", "-O2 -g"] {
        let (name, command) = (format!("Lua, make, `{flags}`"), format!("make -j2 CC=clang-19 CFLAGS='{flags}'"));
        builds.push(Build { name, folder: lua.clone(), clean: "rm -f *.[oa]".into(), command, sums: "sha256sum *.o" });
    }
    copy(shell, "jsonnet-sys", "..", &jsonnet)?;
    // Jsonnet's own flags have `-g`. The last configuration stays, for the planted miscompile.
    for (name, flags) in [("as it comes, with `-g`", "-O3"), ("with `-g0`", "-O3 -g0")] {
        let configure = format!(
            "rm -rf built; CC=clang-19 CXX=clang++-19 cmake -B built -G Ninja -DBUILD_TESTS=OFF \
             -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='{flags} -DNDEBUG'"
        );
        builds.push(Build {
            name: format!("Jsonnet, CMake, `-O3`, {name}"),
            folder: jsonnet.clone(),
            clean: configure,
            command: "cmake --build built".into(),
            sums: "find built -name '*.o' | sort | xargs sha256sum",
        });
    }
    for (index, (crates, dependencies)) in CRATES.into_iter().enumerate() {
        let folder = top.join(format!("crate{index}"));
        shell.write_file(folder.join("Cargo.toml"), format!("{MANIFEST}{dependencies}"))?;
        shell.write_file(folder.join("src/main.rs"), "fn main() {}\n")?;
        cmd!(shell, "cargo fetch --quiet --manifest-path {folder}/Cargo.toml").quiet().run()?;
        for profile in ["release", "dev"] {
            let (name, command) = (format!("{crates}; Cargo, {profile}"), format!("cargo build --profile {profile}"));
            // The names of an incremental crate's objects change with each build.
            let command = command + " --config build.incremental=false";
            builds.push(Build {
                name,
                folder: folder.clone(),
                clean: "rm -rf target".into(),
                command,
                sums: SUM_CRATES,
            });
        }
    }
    Ok(builds)
}
