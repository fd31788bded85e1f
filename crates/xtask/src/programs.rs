//! Real programs for the surveys. They come as crates, so that Cargo can fetch them anywhere.

use anyhow::Result;
use itertools::Itertools;
use std::path::PathBuf;
use xshell::{Shell, cmd};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// What the reader was developed against
    Tuning,
    /// What the allocator's proof is measured on, and the other passes' was developed against next
    Second,
    /// What the other passes' proof was developed against last
    Third,
    /// What the other passes' proof is measured on, and GCC's reader was developed against last
    Fourth,
    /// Mostly floating point. LLVM's other targets and GCC's reader were developed against it
    Fifth,
    /// What those were developed against last
    Sixth,
    /// What they are measured on
    HeldOut,
}

impl Set {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).expect("none is skipped").get_name().into()
    }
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
        program(Second, "bzip2-sys", "0.1.13", C, "bzip2-1.0.8", ""),
        program(Second, "brotli-sys", "0.3.2", C, "brotli/enc", "-I../include"),
        program(Second, "zstd-sys", "2.2.1", C, "zstd/lib/legacy", "-I../common"),
        program(Second, "pcre2-sys", "0.2.10", C, "upstream/src", "-I../include -DPCRE2_CODE_UNIT_WIDTH=8 -DHAVE_CONFIG_H"),
        program(Second, "tree-sitter", "0.27.3", C, "src", "-I../include"),
        program(Second, "cadical", "0.1.16", Cpp, "cadical/src", "-DNBUILD -DNDEBUG"),
        program(Second, "spirv_cross", "0.23.1", Cpp, "src/vendor/SPIRV-Cross", ""),
        program(Second, "json", "0.12.4", Rust, "src", "--edition=2018"),
        program(Second, "libm", "0.2.16", Rust, "src", "--edition=2021"),
        program(Second, "xmlparser", "0.13.6", Rust, "src", "--edition=2018"),
        program(Second, "rustc-demangle", "0.1.28", Rust, "src", ""),
        program(Third, "lz4-sys", "1.11.1", C, "liblz4/lib", ""),
        program(Third, "libdeflate-sys", "1.27.1", C, "libdeflate/lib", ""),
        program(Third, "lmdb-sys", "0.8.0", C, "lmdb/libraries/liblmdb", ""),
        program(Third, "rquickjs-sys", "0.15.0", C, "quickjs", "-D_GNU_SOURCE"),
        program(Third, "wren-sys", "0.2.5", C, "wren/src/vm", "-I../include -I../optional"),
        program(Third, "sass-sys", "0.4.22", Cpp, "libsass/src", "-I../include"),
        program(Third, "libfuzzer-sys", "0.4.13", Cpp, "libfuzzer", "-std=c++17"),
        program(Third, "roxmltree", "0.20.0", Rust, "src", "--edition=2021"),
        program(Third, "humantime", "2.4.0", Rust, "src", "--edition=2021"),
        program(Third, "glob", "0.3.4", Rust, "src", "--edition=2021"),
        program(Third, "regex-lite", "0.1.9", Rust, "src", "--edition=2021 --cfg=feature=\"std\" --cfg=feature=\"string\""),
        program(Fourth, "kissat", "0.1.0", C, "kissat/src", "-DNDEBUG"),
        program(Fourth, "libnghttp2-sys", "0.1.13", C, "nghttp2/third-party/mruby/src", "-I../include -DMRB_NO_PRESYM"),
        program(Fourth, "expat-sys", "2.1.6", C, "expat/lib", "-DHAVE_MEMMOVE"),
        program(Fourth, "luau0-src", "0.24.0", Cpp, "luau/VM/src", "-std=c++17 -I../include -I../../Common/include"),
        program(Fourth, "luau0-src", "0.24.0", Cpp, "luau/Compiler/src", "-std=c++17 -I../include -I../../Common/include -I../../Ast/include -I../../Bytecode/include"),
        program(Fourth, "imagesize", "0.15.0", Rust, "src", "--edition=2021 --cfg=feature=\"jpeg\" --cfg=feature=\"tiff\""),
        program(Fourth, "lexopt", "0.3.2", Rust, "src", "--edition=2018"),
        program(Fourth, "strsim", "0.11.1", Rust, "src", ""),
        program(Fourth, "unsafe-libyaml", "0.2.11", Rust, "src", "--edition=2021"),
        program(Fifth, "lcms2-sys", "4.2.0", C, "vendor/src", "-I../include"),
        program(Fifth, "openjpeg-sys", "1.0.12", C, "vendor/src/lib/openjp2", "-I../../../../config"),
        program(Fifth, "aotuv_lancer_vorbis_sys", "0.1.6", C, "vorbis_vendor/lib", "-I../include -I../../ogg_vendor/include"),
        program(Fifth, "wrapped2d", "0.4.2", Cpp, "Box2D/Box2D/Box2D/Collision", "-I../.."),
        program(Fifth, "wrapped2d", "0.4.2", Cpp, "Box2D/Box2D/Box2D/Dynamics/Joints", "-I../../.."),
        program(Fifth, "recastnavigation-sys", "1.0.3", Cpp, "recastnavigation/Recast/Source", "-I../Include"),
        program(Fifth, "recastnavigation-sys", "1.0.3", Cpp, "recastnavigation/Detour/Source", "-I../Include"),
        program(Fifth, "yoga", "0.5.0", Cpp, "src/yoga/yoga", "-std=c++20 -I.."),
        program(Sixth, "libgit2-sys", "0.16.2", C, "libgit2/src/libgit2", LIBGIT2),
        program(Sixth, "libgit2-sys", "0.16.2", C, "libgit2/deps/xdiff", LIBGIT2),
        program(Sixth, "luau0-src", "0.24.0", Cpp, "luau/Ast/src", "-std=c++17 -I../include -I../../Common/include"),
        program(HeldOut, "mbedtls-sys-auto", "2.28.15", C, "vendor/library", "-I../include"),
        program(HeldOut, "nng-sys", "0.4.0", C, "nng/src/core", "-I.. -I../../include -DNNG_PLATFORM_POSIX"),
        program(HeldOut, "yara-sys", "0.32.0", C, "yara/libyara", "-Iinclude -I. -DBUCKETS_128 -DCHECKSUM_1B"),
        program(HeldOut, "glslang-sys", "0.9.2", Cpp, "native/glslang/glslang/MachineIndependent/preprocessor", "-std=c++17 -I../../.."),
    ]
};

const LIBGIT2: &str = "-I../../src/util -I../../src/libgit2 -I../../include -I../../deps/xdiff -I../../deps/pcre \
    -I../../deps/zlib -I../../deps/http-parser -DLIBGIT2_NO_FEATURES_H -DGIT_REGEX_BUILTIN -DGIT_SHA1_COLLISIONDETECT \
    -DGIT_SHA256_BUILTIN -DGIT_IO_POLL -D_GNU_SOURCE";

/// Stands for the programs that the survey generates.
pub static GENERATED: Program = program(Set::Tuning, "generated", "", Language::C, "", "");

/// A Rust crate is one file to its compiler, so it is listed once for each target.
const RUST_REPEATS: usize = 3;

/// LLVM takes time in the square of a module's size to print it.
const MAX_SOURCE_BYTES: u64 = 64_000;

/// Each source file of the set that is small enough to print whole.
pub fn fetch(shell: &Shell, set: Set) -> Result<Vec<(&'static Program, PathBuf)>> {
    fetch_up_to(shell, set, MAX_SOURCE_BYTES)
}

pub fn fetch_up_to(shell: &Shell, set: Set, max_bytes: u64) -> Result<Vec<(&'static Program, PathBuf)>> {
    let folder = shell.current_dir().join("target/survey/programs").join(set.name());
    let programs = PROGRAMS.iter().filter(|program| program.set == set);
    let needs = programs.clone().unique_by(|program| program.package).map(|program| {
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
    for program in programs {
        let files = shell.read_dir(folder.join("vendor").join(program.package).join(program.folder))?;
        let (ending, repeats) = match program.language {
            Language::C => (".c", 1),
            Language::Cpp => (".cpp", 1),
            Language::Rust => ("/lib.rs", RUST_REPEATS),
        };
        let chosen = files.into_iter().filter(|file| file.to_string_lossy().ends_with(ending));
        let chosen = chosen.filter(|file| file.metadata().is_ok_and(|about| about.len() <= max_bytes));
        sources.extend(chosen.flat_map(|file| std::iter::repeat_n((program, file), repeats)));
    }
    Ok(sources)
}
