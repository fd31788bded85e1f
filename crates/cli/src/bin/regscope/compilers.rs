//! How each compiler is asked for its dump, and which lines of its standard error are that dump.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

/// By name, because this pass manager heads the dumps of IR that the user asks for in the same way.
const NEW_PASS_MANAGER_HEADINGS: [&str; 5] = [
    "; *** IR Dump Before RAGreedyPass ",
    "; *** IR Dump After RAGreedyPass ",
    "; *** IR Dump Before RegAllocFastPass ",
    "; *** IR Dump After RegAllocFastPass ",
    "; *** IR Dump After VirtRegRewriterPass ",
];

/// Not every LLVM has all of these passes, and none minds a name that it does not know.
fn llvm_flags(arguments: &[OsString]) -> Vec<String> {
    let mentions = |word: &str| arguments.iter().any(|argument| argument.to_string_lossy().contains(word));
    let mut after = String::from("virtregrewriter,virt-reg-rewriter,regallocfast");
    // This allocator has no name to print before, so its input is the output of the pass ahead of it.
    if mentions("pbqp") {
        after += ",machine-scheduler";
    }
    // Where the rewriter never runs, this shows that the log is whole all the same.
    if ["-run-pass", "-passes", "-stop-after"].into_iter().any(mentions) && mentions("greedy") && !mentions("rewriter")
    {
        after += ",greedy";
    }
    let mut flags = vec!["-print-before=greedy,regallocfast,regallocbasic".into(), format!("-print-after={after}")];
    // LLVM 14 refuses to be told twice.
    if !mentions("-print-regmask-num-regs") {
        flags.push("-print-regmask-num-regs=-1".into());
    }
    flags
}

/// wasmtime logs what the user asked for too.
fn wasmtime_log() -> String {
    const OURS: &str = "regalloc2=info,wasmtime_internal_cranelift::compiler=debug";
    match std::env::var("WASMTIME_LOG") {
        Ok(theirs) if !theirs.is_empty() => format!("{theirs},{OURS}"),
        _ => OURS.into(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Llc,
    Clang,
    Rustc,
    Node,
    Wasmtime,
    Ocamlopt,
    Php,
}

pub const NAMES: [(&str, Compiler); 8] = [
    ("llc", Compiler::Llc),
    ("clang", Compiler::Clang),
    ("rustc", Compiler::Rustc),
    ("node", Compiler::Node),
    ("nodejs", Compiler::Node),
    ("wasmtime", Compiler::Wasmtime),
    ("ocamlopt", Compiler::Ocamlopt),
    ("php", Compiler::Php),
];

impl Compiler {
    /// A name may carry a version or a triple, as in `aarch64-linux-gnu-clang++-19` or `php8.4`.
    pub fn of(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_string_lossy();
        let known = |word| NAMES.iter().find(|(name, _)| *name == word).map(|&(_, compiler)| compiler);
        name.split(|c: char| !c.is_ascii_alphabetic()).find_map(known)
    }

    /// The flags go first, where they cannot be taken for a script's own. `folder` is for files of dumps.
    pub fn command(self, program: &Path, arguments: &[OsString], folder: &Path) -> io::Result<Command> {
        let (mut command, mut rest) = (Command::new(program), arguments);
        let path = |flag: &str, file: &str| OsString::from_iter([flag.as_ref(), folder.join(file).as_os_str()]);
        match self {
            Self::Llc => command.args(llvm_flags(arguments)),
            Self::Clang => command.args(llvm_flags(arguments).iter().flat_map(|flag| ["-mllvm", flag])),
            Self::Rustc => {
                // With no token to spare, rustc compiles its codegen units in turn, so their dumps do not mix.
                jobserver::Client::new(0)?.configure(&mut command);
                // rustup wants its `+toolchain` first.
                let toolchain;
                (toolchain, rest) =
                    rest.split_at(rest.iter().take_while(|word| word.as_encoded_bytes().starts_with(b"+")).count());
                command
                    .args(toolchain)
                    .args(std::mem::take(&mut rest))
                    .arg(format!("-Cllvm-args={}", llvm_flags(arguments).join(" ")))
            }
            Self::Node => command
                .args([
                    "--trace-turbo",
                    "--no-maglev",
                    "--no-concurrent-recompilation",
                    "--no-liftoff",
                    "--no-wasm-lazy-compilation",
                ])
                .args([
                    path("--trace-turbo-path=", ""),
                    path("--trace-turbo-cfg-file=", "turbo.cfg"),
                    path("--redirect-code-traces-to=", "code.asm"),
                ])
                .arg("--redirect-code-traces"),
            Self::Wasmtime => {
                let subcommand;
                (subcommand, rest) = rest.split_at(usize::from(
                    rest.first()
                        .is_some_and(|word| ["compile", "run", "serve", "wast"].iter().any(|known| word == known)),
                ));
                command.env("WASMTIME_LOG", wasmtime_log()).args(subcommand);
                command.args([
                    "-C",
                    "cranelift-regalloc-verbose-logs=true",
                    "-C",
                    "parallel-compilation=n",
                    "-C",
                    "cache=n",
                ])
            }
            Self::Ocamlopt => command.args(["-color", "never", "-regalloc-param", "VALIDATOR_DEBUG:on"]),
            Self::Php => {
                let settings = [
                    "enable_cli=1",
                    "jit_buffer_size=64M",
                    "jit=tracing",
                    "jit_debug=0x2000000",
                    "file_update_protection=0",
                ];
                command.args(settings.map(|setting| format!("-dopcache.{setting}")))
            }
        };
        command.args(rest);
        Ok(command)
    }

    /// How the code that is checked may differ from what the user's command makes alone. The other flags change no code.
    pub fn caveat(self, arguments: &[OsString]) -> Option<&'static str> {
        let is_incremental = || arguments.iter().any(|word| word.to_string_lossy().contains("incremental="));
        match self {
            Self::Node => Some(
                "only TurboFan's code is checked, so node ran without Maglev, Liftoff, lazy WebAssembly and background \
                 compilation, unless the command turns them on; alone, it may compile other code",
            ),
            Self::Php => Some(
                "php ran with its tracing JIT on, whatever php.ini says, unless the command has its own -d opcache.jit; \
                 alone, it may compile other code, or none",
            ),
            Self::Rustc if is_incremental() => {
                Some("the code that rustc took from its incremental cache was not allocated again, and is not checked")
            }
            Self::Llc | Self::Clang | Self::Rustc | Self::Wasmtime | Self::Ocamlopt => None,
        }
    }

    /// Files in the current folder that it writes again for each function.
    pub fn rewritten_files(self) -> &'static [&'static str] {
        if self == Self::Ocamlopt { &["before.dot", "after.dot", "annot.dot"] } else { &[] }
    }

    pub fn starts_dump(self, line: &str) -> bool {
        match self {
            Self::Llc | Self::Clang | Self::Rustc => {
                ["# *** IR Dump ", "# Machine code for "].iter().any(|start| line.starts_with(start))
                    || NEW_PASS_MANAGER_HEADINGS.iter().any(|start| line.starts_with(start))
            }
            Self::Wasmtime => ["regalloc2::", "cranelift::compiler"].iter().any(|target| line.contains(target)),
            Self::Ocamlopt => line.starts_with("strict digraph "),
            Self::Php => line.ends_with(": ; final"),
            Self::Node => false,
        }
    }

    pub fn ends_dump(self, line: &str, previous: &str) -> bool {
        match self {
            Self::Llc | Self::Clang | Self::Rustc => previous.starts_with("# End machine code for "),
            Self::Ocamlopt | Self::Php => line == "}" && !previous.starts_with("<td"),
            Self::Wasmtime | Self::Node => true,
        }
    }
}
