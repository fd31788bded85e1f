//! Adds a source that LLVM really miscompiles to each of the benchmark's projects, and builds it afresh.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;
use std::path::Path;
use xshell::{Shell, cmd};

struct Plant {
    folder: &'static str,
    /// These two are for the shell. `$SOURCES` is `tests/projects`.
    prepare: &'static str,
    build: &'static str,
    /// The one function that must fail, and where in its source.
    function: &'static str,
    place: &'static str,
}

const PLANTS: [Plant; 3] = [
    Plant {
        folder: "lua",
        prepare: "rm *.[oa]; cp $SOURCES/make/guard.c .; echo 'guard.o: override CFLAGS += -fexceptions \
            -mllvm -regalloc=fast -mllvm -optimize-regalloc=0 -mllvm -fast-isel' >> Makefile",
        build: "make -j2 CC=clang-19 CFLAGS='-O2 -g'",
        function: "add",
        place: "guard.c:13:",
    },
    Plant {
        folder: "jsonnet",
        prepare: "sed 's/volatile //' $SOURCES/cmake/scale.cpp > core/scale.cpp; \
            echo 'target_sources(libjsonnet_static PRIVATE scale.cpp)' >> core/CMakeLists.txt; \
            echo 'set_source_files_properties(scale.cpp PROPERTIES COMPILE_OPTIONS -g)' >> core/CMakeLists.txt",
        build: "cmake --build built --clean-first",
        function: "geo::scale(long*)",
        place: "scale.cpp:11:",
    },
    Plant {
        folder: "crate0",
        prepare: "rm -r target; cp $SOURCES/cargo/shapes/src/lib.rs src",
        build: "cargo rustc --lib --release -- -g -Cllvm-args='-regalloc=fast -optimize-regalloc=0 -fast-isel'",
        function: "program::add",
        place: "src/lib.rs:20:",
    },
];

pub fn run(shell: &Shell, regscope: &Path, projects: &Path) -> Result<()> {
    let sources = shell.current_dir().join("tests/projects");
    println!("\n| Project | Functions | The one that fails | At |\n|---|---|---|---|");
    for Plant { folder, prepare, build, function, place } in PLANTS {
        let _inside = shell.push_dir(projects.join(folder));
        let line = format!("{prepare}; \"$0\" run --report planted.json -- {build}");
        let checked = cmd!(shell, "bash -e -c {line} {regscope}").env("SOURCES", &sources);
        let status = checked.env("CARGO_TARGET_DIR", "target").ignore_status().output()?.status;
        ensure!(status.code() == Some(1), "{folder}: the build with a miscompile ended with {status}");

        let report: Value = serde_json::from_str(&shell.read_file("planted.json")?)?;
        let functions = report["functions"].as_array().context("the report has no functions")?;
        let failures = functions.iter().filter(|function| function["verdict"] != "valid").collect_vec();
        let [failure] = failures[..] else { bail!("{folder}: {} functions fail", failures.len()) };
        let name = failure.get("demangled").unwrap_or(&failure["name"]);
        ensure!(name == function, "{folder}: {name} fails, and not {function}");
        let finding = &failure["findings"][0];
        let mut sources = [&finding["source"], &finding["read"]["source"]].into_iter().filter_map(Value::as_str);
        let found = sources.find(|source| source.contains(place));
        let found = found.with_context(|| format!("{folder}: the finding is not at {place} {finding}"))?;
        println!("| {folder} | {} | `{function}` | {} |", functions.len(), found.rsplit('/').next().unwrap_or(found));
    }
    Ok(())
}
