use crate::compile::{Compiler, is_launcher};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};
use regscope_formats::FORMATS;
use regscope_view::data::Scope;
use regscope_view::link::{LOCAL_PAGE, PUBLIC_PAGE};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Validates register allocation from the dumps that stock compilers write.
#[derive(Parser)]
#[command(
    name = "regscope",
    version,
    after_help = "Exit codes of check, equations and run:
  0  every function is valid or well-formed
  1  a function is invalid or malformed
  2  some input cannot be read
  3  a function is inconclusive, or a build has files that were not checked
If the compiler or the build fails, run exits as it did.

As a launcher or RUSTC_WRAPPER, `regscope COMPILER…` is `regscope run --quiet -- COMPILER…`."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// `RUSTC_WRAPPER` is one word, so a compiler may stand in place of a subcommand.
    pub fn of_this_process() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        let first = words.get(1).map(Path::new).filter(|first| !first.as_os_str().as_encoded_bytes().starts_with(b"-"));
        if first.is_some_and(|first| Compiler::named(first).is_some() || is_launcher(first)) {
            words.splice(1..1, ["run", "--quiet", "--"].map(Into::into));
        }
        Self::parse_from(words)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Give each function a verdict, and tell the story of each fault
    Check {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        output: Output,
    },
    /// Show dumps in the browser, from a page that is served on loopback
    #[command(mut_arg("files", |files| files.required(false)))]
    Open {
        #[command(flatten)]
        input: Input,
        /// Show the files again whenever they change
        #[arg(long, requires = "files")]
        watch: bool,
        #[command(flatten)]
        serving: Serving,
    },
    /// Run a compiler or a whole build with dump flags added, and check what is compiled
    Run(Run),
    /// Write a folder about a failure of `run`, to post to the compiler's tracker
    #[command(mut_arg("files", |files| files.help("The folder in which `run` kept its dumps")))]
    BugReport {
        #[command(flatten)]
        input: Input,
        /// A new folder
        #[arg(short, long, value_name = "FOLDER", default_value = "bug-report")]
        output: PathBuf,
        /// The llc that reproduces it [default: one of the compiler's version]
        #[arg(long, value_name = "PROGRAM")]
        llc: Option<PathBuf>,
    },
    /// The test that `bug-report` gives to llvm-reduce
    #[command(hide = true)]
    SameCause { reproducer: String, file: PathBuf },
    /// List the code with the equations at each instruction
    Equations {
        #[command(flatten)]
        input: Input,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print every iteration, not only the fixed point
        #[arg(long)]
        steps: bool,
    },
    /// Draw one function's annotated graph
    Graph {
        #[command(flatten)]
        input: Input,
        /// An .svg or .dot file [default: SVG on standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// In SVG: every block, each loop folded, or only the first fault's path
        #[arg(long, default_value = "all", value_parser = Scope::ALL.map(Scope::as_str))]
        show: String,
    },
    /// Print one function as .ra text
    Convert {
        #[command(flatten)]
        input: Input,
        /// Write to a file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print a link that opens one function in the page
    Link {
        #[command(flatten)]
        input: Input,
        /// Where the page is hosted
        #[arg(long, value_name = "URL", default_value = PUBLIC_PAGE.unwrap_or(LOCAL_PAGE))]
        base: String,
    },
    /// Write the page and one function as a single HTML file, which needs no server
    Export {
        #[command(flatten)]
        input: Input,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Print the smallest .ra case that still shows the first finding
    Reduce {
        #[command(flatten)]
        input: Input,
        /// Write to a file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print the first finding as Markdown, with a reduced case and a link
    Report {
        #[command(flatten)]
        input: Input,
        /// Where the page is hosted
        #[arg(long, value_name = "URL", default_value = PUBLIC_PAGE.unwrap_or(LOCAL_PAGE))]
        base: String,
    },
    /// List small changes that make the function valid
    Repair {
        #[command(flatten)]
        input: Input,
    },
    /// Say what each location holds at an instruction, or why an equation is there
    Explain {
        #[command(flatten)]
        input: Input,
        /// An instruction's id, a block's name, or an equation as VALUE=LOCATION
        #[arg(long, value_name = "WHAT")]
        about: String,
    },
    /// Count the spills, reloads, copies and rematerialisations of each function
    Stats {
        #[command(flatten)]
        input: Input,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Lay two allocations of one function side by side, or list the functions of two logs by their change in cost
    Compare {
        #[command(flatten)]
        input: Input,
        /// The files of the other allocation
        #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
        with: Vec<PathBuf>,
    },
    /// Check what a lesson claims: its verdicts, exercises, solutions and links
    Lesson {
        /// A Markdown file, or the name of one of the page's own lessons
        lesson: PathBuf,
    },
    /// Judge the answers that students saved from a lesson, and print a table
    Grade {
        /// A Markdown file, or the name of one of the page's own lessons
        lesson: PathBuf,
        /// Files of answers, or folders of them
        #[arg(required = true)]
        answers: Vec<PathBuf>,
    },
}

#[derive(Args)]
pub struct Run {
    /// llc, clang, rustc, gcc, node, wasmtime, ocamlopt or php; a build, such as make, ninja or cargo; or a compile_commands.json
    #[arg(required = true, last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
    /// The function of this name, or else those whose names contain it
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// Check every machine pass of llc, clang or rustc, not only the allocator
    #[arg(long)]
    pub passes: bool,
    #[command(flatten)]
    pub output: Output,
    /// Show the failures in the browser
    #[arg(long)]
    pub open: bool,
    #[command(flatten)]
    pub serving: Serving,
    /// The name that a build started the compiler under
    #[arg(long, hide = true)]
    pub called: Option<OsString>,
}

#[derive(Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print only the functions that do not pass, and no progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Write the JSON to this file too
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the findings to this file as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// An earlier report, whose findings are known and do not fail this run
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Exit 0 though some code is inconclusive or was not checked
    #[arg(long)]
    pub allow_inconclusive: bool,
    /// Exit 3 unless some function is valid
    #[arg(long)]
    pub require_proof: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Serving {
    /// The page's port [default: 8080, or else any that is free]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Only print the page's address
    #[arg(long)]
    pub no_browser: bool,
}

#[derive(Args, Default)]
pub struct Input {
    /// Dumps, folders of dumps or share links; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The function of this name, or else those whose names contain it
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// Only the listings around this LLVM pass, or around its Nth run; also says what ran between two MIR files
    #[arg(long, value_name = "NAME[,N]")]
    pub pass: Option<String>,
    /// The files' format [default: detected]
    #[arg(long, value_parser = PossibleValuesParser::new(FORMATS.iter().map(|format| format.name)))]
    pub format: Option<String>,
    /// The architecture and build settings, such as amd64-stack-checks [default: detected]
    #[arg(long)]
    pub target: Option<String>,
}
