//! How each compiler is asked for its dump, and which lines of its standard error are that dump.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

const LLVM_FLAGS: [&str; 2] =
    ["-print-before=greedy,regallocfast,regallocbasic", "-print-after=virtregrewriter,regallocfast"];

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
    pub fn command(self, program: &Path, arguments: &[OsString], folder: &Path) -> Command {
        let (mut command, mut rest) = (Command::new(program), arguments);
        let path = |flag: &str, file: &str| OsString::from_iter([flag.as_ref(), folder.join(file).as_os_str()]);
        match self {
            Self::Llc => command.args(LLVM_FLAGS),
            Self::Clang => command.args(LLVM_FLAGS.iter().flat_map(|flag| ["-mllvm", flag])),
            Self::Rustc => {
                // rustup wants its `+toolchain` first.
                let toolchain;
                (toolchain, rest) =
                    rest.split_at(rest.iter().take_while(|word| word.as_encoded_bytes().starts_with(b"+")).count());
                command
                    .args(toolchain)
                    .args(std::mem::take(&mut rest))
                    .arg("-Ccodegen-units=1")
                    .arg(format!("-Cllvm-args={}", LLVM_FLAGS.join(" ")))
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
                    rest.first().is_some_and(|word| ["compile", "run", "serve", "wast"].iter().any(|own| word == own)),
                ));
                command
                    .env("WASMTIME_LOG", "regalloc2=info,wasmtime_internal_cranelift::compiler=debug")
                    .args(subcommand);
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
        command
    }

    /// Files in the current folder that it writes again for each function.
    pub fn rewritten_files(self) -> &'static [&'static str] {
        if self == Self::Ocamlopt { &["before.dot", "after.dot", "annot.dot"] } else { &[] }
    }

    pub fn starts_dump(self, line: &str) -> bool {
        match self {
            Self::Llc | Self::Clang | Self::Rustc => {
                line.starts_with("# *** IR Dump ") || line.starts_with("# Machine code for ")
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
