//! Real programs for the surveys. They come as crates, so that Cargo can fetch them anywhere.

use anyhow::Result;
use itertools::Itertools;
use std::path::PathBuf;
use xshell::{Shell, cmd};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// What the reader was developed against
    Tuning,
    /// What it is measured on
    HeldOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

pub struct Program {
    set: Set,
    pub package: &'static str,
    version: &'static str,
    pub language: Language,
    /// Every source file in it is compiled, from this folder.
    folder: &'static str,
    pub flags: &'static str,
}

const fn program(
    set: Set,
    package: &'static str,
    version: &'static str,
    language: Language,
    folder: &'static str,
    flags: &'static str,
) -> Program {
    Program { set, package, version, language, folder, flags }
}

#[rustfmt::skip]
const PROGRAMS: &[Program] = {
    use {Language::*, Set::*};
    &[
        program(Tuning, "lua-src", "551.1.1", C, "lua-5.4.9", ""),
        program(Tuning, "libz-sys", "1.1.33", C, "src/zlib", "-DZ_HAVE_UNISTD_H"),
        program(Tuning, "libwebp-sys", "0.14.5", C, "vendor/src/enc", "-I../.."),
        program(Tuning, "audiopus_sys", "0.2.2", C, "opus/celt", "-I../include -I../silk -DOPUS_BUILD -DVAR_ARRAYS -DCUSTOM_MODES"),
        program(Tuning, "meshopt", "0.7.0", Cpp, "vendor/src", ""),
        program(Tuning, "jsonnet-sys", "0.17.0", Cpp, "jsonnet/core", "-I../include -I../third_party/json -I../third_party/md5"),
        program(Tuning, "semver", "1.0.28", Rust, "src", "--edition=2021"),
        program(Tuning, "ryu", "1.0.23", Rust, "src", "--edition=2021"),
        program(HeldOut, "bzip2-sys", "0.1.13", C, "bzip2-1.0.8", ""),
        program(HeldOut, "brotli-sys", "0.3.2", C, "brotli/enc", "-I../include"),
        program(HeldOut, "zstd-sys", "2.2.1", C, "zstd/lib/legacy", "-I../common"),
        program(HeldOut, "pcre2-sys", "0.2.10", C, "upstream/src", "-I../include -DPCRE2_CODE_UNIT_WIDTH=8 -DHAVE_CONFIG_H"),
        program(HeldOut, "tree-sitter", "0.27.3", C, "src", "-I../include"),
        program(HeldOut, "cadical", "0.1.16", Cpp, "cadical/src", "-DNBUILD -DNDEBUG"),
        program(HeldOut, "spirv_cross", "0.23.1", Cpp, "src/vendor/SPIRV-Cross", ""),
        program(HeldOut, "json", "0.12.4", Rust, "src", "--edition=2018"),
        program(HeldOut, "libm", "0.2.16", Rust, "src", "--edition=2021"),
        program(HeldOut, "xmlparser", "0.13.6", Rust, "src", "--edition=2018"),
        program(HeldOut, "rustc-demangle", "0.1.28", Rust, "src", ""),
    ]
};

/// Stands for the programs that the survey generates.
pub static UNUSUAL: Program = program(Set::HeldOut, "unusual", "", Language::C, "", "");

/// A Rust crate is one file to its compiler, so it is listed once for each target.
const RUST_REPEATS: usize = 3;

/// LLVM takes time in the square of a module's size to print it.
const MAX_SOURCE_BYTES: u64 = 64_000;

/// Each source file of the set.
pub fn fetch(shell: &Shell, set: Set) -> Result<Vec<(&'static Program, PathBuf)>> {
    let folder = shell.current_dir().join("target/survey/programs");
    let needs = PROGRAMS.iter().map(|program| {
        format!("{} = {{ version = \"={}\", default-features = false }}", program.package, program.version)
    });
    let manifest = format!(
        "[workspace]\n[package]\nname = \"programs\"\nedition = \"2021\"\n[dependencies]\n{}\n",
        needs.format("\n")
    );
    shell.write_file(folder.join("Cargo.toml"), manifest)?;
    shell.write_file(folder.join("src/lib.rs"), "")?;
    let _inside = shell.push_dir(&folder);
    cmd!(shell, "cargo vendor --quiet --respect-source-config").ignore_stdout().run()?;

    let mut sources = Vec::new();
    for program in PROGRAMS.iter().filter(|program| program.set == set) {
        let files = shell.read_dir(folder.join("vendor").join(program.package).join(program.folder))?;
        let (ending, repeats) = match program.language {
            Language::C => (".c", 1),
            Language::Cpp => (".cpp", 1),
            Language::Rust => ("/lib.rs", RUST_REPEATS),
        };
        let chosen = files.into_iter().filter(|file| file.to_string_lossy().ends_with(ending));
        let chosen = chosen.filter(|file| file.metadata().is_ok_and(|about| about.len() <= MAX_SOURCE_BYTES));
        sources.extend(chosen.flat_map(|file| std::iter::repeat_n((program, file), repeats)));
    }
    Ok(sources)
}
