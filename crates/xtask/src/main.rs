//! `cargo xtask`: sets up, builds and tests regscope.

mod bench;
mod dist;
mod fuzz;
mod generators;
mod hunt;
mod llvm_tables;
mod machine;
mod mutants;
mod npm;
mod page;
mod programs;
mod serve;
mod survey;
mod targets;
mod test;
mod tools;

use anyhow::Result;
use clap::Parser;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the page and serve it on loopback, rebuilding on every change (reload to see it)
    Serve {
        #[arg(long, default_value = "8080")]
        port: u16,
    },
    /// Write the release page to dist/
    Build {
        /// Or to this folder
        #[arg(long)]
        out: Option<PathBuf>,
    },
    /// Write an archive of the command, with the page inside, to target/dist/
    Dist,
    /// Write the npm package to target/npm/regscope.tgz
    Npm,
    /// Run the formatters, the linters, the Rust tests and the browser tests
    Test,
    /// Hold the solver's verdicts against execution, on over a million programs
    Soundness,
    /// Change the core in small ways, and see that its own tests notice
    Mutants {
        /// Try only those that the last run missed
        #[arg(long)]
        again: bool,
    },
    /// Fuzz each parser, or those named
    Fuzz {
        parsers: Vec<fuzz::Parser>,
        /// For each
        #[arg(long, default_value = "10")]
        minutes: u32,
        /// A folder of dumps to start from, besides the examples and the fixtures
        #[arg(long)]
        seeds: Vec<PathBuf>,
    },
    /// Give the inputs that fuzzing kept to the WebAssembly build
    Replay,
    /// Run the benchmarks, or one of them
    Bench { part: Option<bench::Part> },
    /// Compile real programs with the installed compilers, and check every allocation
    #[command(subcommand)]
    Survey(Survey),
    /// Look for miscompiles in the installed LLVM and GCC, with programs and flags that stress allocation
    Hunt(hunt::Options),
    /// Merge what installed LLVMs know into the target tables
    LlvmTables {
        /// The llvm-config of each LLVM [default: every llvm-config-N on the path]
        configs: Vec<PathBuf>,
    },
}

#[derive(clap::Subcommand)]
enum Survey {
    /// With clang, llc and rustc
    Llvm {
        #[arg(long, value_enum, default_value = "second")]
        set: programs::Set,
        /// How many times to compile each file, each time in another way
        #[arg(long, default_value = "1")]
        rounds: usize,
        /// Compile only C, and all of it for AVX-512, SVE or RVV
        #[arg(long)]
        wide_vectors: bool,
    },
    /// With clang, rustc and llc, on every machine pass
    LlvmPasses(survey::llvm_passes::Options),
    /// With llc's own verifier, on the dumps of every pass and on edited MIR
    LlvmForm {
        #[arg(long, value_enum, default_value = "second")]
        set: programs::Set,
        /// How many files to compile
        #[arg(long, default_value = "90")]
        files: usize,
        /// How many edits to make to each of a file's two MIR listings
        #[arg(long, default_value = "15")]
        edits: usize,
    },
    /// With llc and QEMU, which run edits of each pass's output
    LlvmRun(survey::llvm_run::Options),
    /// With gcc and its cross compilers
    Gcc(survey::gcc::Options),
    /// With gcc and QEMU, which run edits of the allocator's output that are mirrored in the assembly
    GccRun(survey::gcc_run::Options),
    /// With php 8.4 or later
    Php {
        /// Scripts to run, and folders to compile
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// With node, on npm packages in JavaScript and WebAssembly
    V8 {
        /// Each node to run [default: the one on the path]
        nodes: Vec<PathBuf>,
    },
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is in the workspace"));
    match Task::parse() {
        Task::Serve { port } => serve::run(&shell, port),
        Task::Build { out: None } => page::build(&shell, "page"),
        Task::Build { out: Some(out) } => page::build_in(&shell, "page", &out),
        Task::Dist => dist::archive(&shell),
        Task::Bench { part } => bench::run(&shell, part),
        Task::Soundness => {
            let long_run = [("REGSCOPE_SEEDS", "250000"), ("REGSCOPE_LENGTH", "4")];
            Ok(cmd!(shell, "cargo test --locked --release --package regscope-explain --test soundness -- --nocapture")
                .envs(long_run)
                .run()?)
        }
        Task::Fuzz { parsers, minutes, seeds } => fuzz::run(&shell, &parsers, minutes, &seeds),
        Task::Mutants { again } => mutants::run(&shell, again),
        Task::Replay => fuzz::replay(&shell),
        Task::Npm => npm::pack(&shell, "page"),
        Task::Test => test::run(&shell),
        Task::Survey(Survey::Llvm { set, rounds, wide_vectors }) => {
            survey::llvm::run(&shell, set, rounds, wide_vectors)
        }
        Task::Survey(Survey::LlvmPasses(options)) => survey::llvm_passes::run(&shell, &options),
        Task::Survey(Survey::LlvmForm { set, files, edits }) => survey::llvm_form::run(&shell, set, files, edits),
        Task::Survey(Survey::LlvmRun(options)) => survey::llvm_run::run(&shell, &options),
        Task::Survey(Survey::Gcc(options)) => survey::gcc::run(&shell, &options),
        Task::Survey(Survey::GccRun(options)) => survey::gcc_run::run(&shell, &options),
        Task::Survey(Survey::Php { paths }) => survey::php::run(&shell, &paths),
        Task::Survey(Survey::V8 { nodes }) => survey::v8::run(&shell, nodes),
        Task::Hunt(options) => hunt::run(&shell, &options),
        Task::LlvmTables { configs } => llvm_tables::generate(&shell, configs),
    }
}
