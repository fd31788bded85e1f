use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};
use regscope_formats::FORMATS;
use regscope_view::data::Scope;
use regscope_view::link::{LOCAL_PAGE, PUBLIC_PAGE};
use std::ffi::OsString;
use std::path::PathBuf;

/// Validates register allocation from the dumps that stock compilers write.
#[derive(Parser)]
#[command(
    name = "regscope",
    version,
    after_help = "Exit codes of check, equations and run:
  0  every function is valid or well-formed
  1  a function is invalid or malformed
  2  some input cannot be read
  3  a function is inconclusive
If the compiler fails, run exits as it did."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give each function a verdict, and tell the story of each fault
    Check {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        style: Style,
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
    /// Run a compiler with its dump flags added, and check what it writes
    Run {
        /// llc, clang, rustc, node, wasmtime, ocamlopt or php, with its arguments
        #[arg(required = true, last = true, value_name = "COMMAND")]
        command: Vec<OsString>,
        /// The function of this name, or else those whose names contain it
        #[arg(long, value_name = "NAME")]
        function: Option<String>,
        #[command(flatten)]
        style: Style,
        /// Show the first failure in the browser
        #[arg(long)]
        open: bool,
        #[command(flatten)]
        serving: Serving,
    },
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
    /// Lay two allocations of one function side by side
    Compare {
        #[command(flatten)]
        input: Input,
        /// The files of the other allocation
        #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
        with: Vec<PathBuf>,
    },
}

#[derive(Args, Clone, Copy)]
pub struct Style {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print only the functions that do not pass, and no progress
    #[arg(short, long)]
    pub quiet: bool,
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

#[derive(Args)]
pub struct Input {
    /// Dumps, folders of dumps or share links; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The function of this name, or else those whose names contain it
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// The files' format [default: detected]
    #[arg(long, value_parser = PossibleValuesParser::new(FORMATS.iter().map(|format| format.name)))]
    pub format: Option<String>,
    /// The architecture and build settings, such as amd64-stack-checks [default: detected]
    #[arg(long)]
    pub target: Option<String>,
}
