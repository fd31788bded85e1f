//! How each compiler is asked for its dump.

use super::job::Lto;
use super::{Compile, Compiler, llvm_flags};
use crate::preload::{self, Preload};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

/// wasmtime logs what the user asked for too.
fn wasmtime_log() -> String {
    const OURS: &str = "regalloc2=info,wasmtime_internal_cranelift::compiler=debug";
    match std::env::var("WASMTIME_LOG") {
        Ok(theirs) if !theirs.is_empty() => format!("{theirs},{OURS}"),
        _ => OURS.into(),
    }
}

fn with_path(flag: &str, path: &Path) -> OsString {
    OsString::from_iter([flag.as_ref(), path.as_os_str()])
}

impl Compile {
    /// With no arguments.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        #[cfg(unix)]
        if let Some(name) = &self.called {
            std::os::unix::process::CommandExt::arg0(&mut command, name);
        }
        // ccache may stand in for the compiler under its name.
        command.env(preload::INSIDE, "1").env("CCACHE_DISABLE", "1");
        command
    }

    /// The flags go first, where they cannot be taken for a script's own. `folder` is for files of dumps.
    pub fn command(&self, folder: &Path) -> io::Result<(Command, Option<Preload>)> {
        let (mut command, mut rest) = (self.bare_command(), &self.arguments[..]);
        match self.compiler {
            Compiler::Llc | Compiler::Clang | Compiler::Rustc | Compiler::Lld => {
                // `-print-changed` prints IR too, which only the sorter can tell from a message. llc is never parallel.
                let is_gathered = !self.every_pass && self.compiler != Compiler::Llc;
                let preload = is_gathered.then(|| Preload::into(&mut command, folder)).flatten();
                command.envs(preload.iter().map(|_| (preload::LISTINGS, folder)));
                let flags = llvm_flags::for_listings(rest, self.every_pass);
                self.add_with_llvm_flags(&mut command, rest, &flags, preload.is_none(), folder)?;
                return Ok((command, preload));
            }
            Compiler::Gcc => {
                command.args(rest).args(self.gcc_flags(folder));
                return Ok((command, None));
            }
            Compiler::Node => {
                command.args([
                    "--trace-turbo",
                    "--no-maglev",
                    "--no-concurrent-recompilation",
                    "--no-liftoff",
                    "--no-wasm-lazy-compilation",
                    "--redirect-code-traces",
                ]);
                command.args([
                    with_path("--trace-turbo-path=", &folder.join("")),
                    with_path("--trace-turbo-cfg-file=", &folder.join("turbo.cfg")),
                    with_path("--redirect-code-traces-to=", &folder.join("code.asm")),
                ]);
            }
            Compiler::Wasmtime => {
                let is_subcommand =
                    |word: &OsString| ["compile", "run", "serve", "wast"].iter().any(|known| word == known);
                let subcommand;
                (subcommand, rest) = rest.split_at(usize::from(rest.first().is_some_and(is_subcommand)));
                command.env("WASMTIME_LOG", wasmtime_log()).args(subcommand);
                for setting in ["cranelift-regalloc-verbose-logs=true", "parallel-compilation=n", "cache=n"] {
                    command.args(["-C", setting]);
                }
            }
            Compiler::Ocamlopt => _ = command.args(["-color", "never", "-regalloc-param", "VALIDATOR_DEBUG:on"]),
            Compiler::Php => {
                let settings = [
                    "enable_cli=1",
                    "jit_buffer_size=64M",
                    "jit=tracing",
                    "jit_debug=0x2000000",
                    "file_update_protection=0",
                ];
                command.args(settings.map(|setting| format!("-dopcache.{setting}")));
            }
        }
        command.args(rest);
        Ok((command, None))
    }

    /// Whether gcc writes more than one pair of dumps, so that it must be given a folder for them.
    fn has_several_dumps(&self) -> bool {
        self.job.links || self.job.sources.len() != 1
    }

    /// They go last, where they override the user's own `-dumpdir`.
    fn gcc_flags(&self, folder: &Path) -> Vec<OsString> {
        let job = &self.job;
        // An object for link-time optimisation keeps its flags. A question has no file to compile.
        if job.lto == Lto::Defers || job.is_question() {
            return Vec::new();
        }
        let flags = regscope_formats::GCC_FLAGS.split(' ');
        if self.has_several_dumps() {
            return flags.map(Into::into).chain(["-dumpdir".into(), folder.join("").into()]).collect();
        }
        let files =
            flags.zip(["gcc.ira", "gcc.reload"]).map(|(flag, name)| with_path(&format!("{flag}="), &folder.join(name)));
        // IRA's log is most of the cost. Unlike the others, this flag would show in debug information.
        let is_recorded = job.words.iter().any(|word| word.starts_with("-g") || word.starts_with("-frecord"));
        files.chain((!is_recorded).then(|| "-fira-verbose=0".into())).collect()
    }

    /// Adds the arguments and some of LLVM's own flags. A cache of machine code gives way to an empty one in `folder`.
    /// With `in_turn`, one module is compiled at a time, so that what is printed of them does not mix.
    pub fn add_with_llvm_flags(
        &self,
        command: &mut Command,
        arguments: &[impl AsRef<OsStr>],
        flags: &[String],
        in_turn: bool,
        folder: &Path,
    ) -> io::Result<()> {
        let (job, cache) = (&self.job, folder.join(super::CACHE));
        let with_mllvm = flags.iter().flat_map(|flag| ["-mllvm", flag]);
        let is_cached = job.lto == Lto::Links && job.mentions("cache-dir=");
        match self.compiler {
            Compiler::Clang if job.has("-cc1") => _ = command.args(arguments).args(with_mllvm),
            Compiler::Clang if job.has("-cc1as") => _ = command.args(arguments),
            Compiler::Clang => {
                // With `-Werror`, a flag that a link has no use for would fail it.
                command.arg("--start-no-unused-arguments").args(with_mllvm.clone().flat_map(|word| ["-Xclang", word]));
                if job.lto == Lto::Links {
                    let for_linker: Vec<String> = match job.uses_lld() || cfg!(target_os = "macos") {
                        true => with_mllvm.map(Into::into).collect(),
                        false => flags.iter().map(|flag| format!("-plugin-opt={flag}")).collect(),
                    };
                    command.args(for_linker.iter().flat_map(|word| ["-Xlinker", word]));
                }
                command.arg("--end-no-unused-arguments").args(arguments);
                if job.lto == Lto::Links && in_turn {
                    let jobs = if job.uses_lld() { "-Wl,--thinlto-jobs=1" } else { "-flto-jobs=1" };
                    command.arg(jobs);
                }
                if is_cached {
                    let flag = if job.uses_lld() { "--thinlto-cache-dir=" } else { "-plugin-opt=cache-dir=" };
                    command.arg("-Xlinker").arg(with_path(flag, &cache));
                }
            }
            Compiler::Lld => {
                command.args(arguments).args(with_mllvm).args(in_turn.then_some("--thinlto-jobs=1"));
                command.args(is_cached.then(|| with_path("--thinlto-cache-dir=", &cache)));
            }
            Compiler::Rustc => {
                if in_turn {
                    // With no token to spare, it starts no second thread.
                    jobserver::Client::new(0)?.configure(command);
                }
                command.args(arguments).arg(format!("-Cllvm-args={}", flags.join(" ")));
                command.args(job.codegen_options("incremental").last().map(|_| with_path("-Cincremental=", &cache)));
            }
            _ => _ = command.args(flags).args(arguments),
        }
        Ok(())
    }

    /// Where the object would hold our flags, the command runs once more as it was given. Standard input cannot.
    pub fn clear_flags_from_object(&self) -> io::Result<()> {
        let switches: &[&str] = match self.compiler {
            Compiler::Clang => &["record-command-line", "record-gcc-switches", "-gcodeview", "-fembed-bitcode"],
            // `-dumpdir` moves the files that these write, and the object names them.
            Compiler::Gcc if self.has_several_dumps() => &[
                "coverage",
                "-fprofile",
                "-gsplit-dwarf",
                "-fstack-usage",
                "-fcallgraph-info",
                "-save-temps",
                "-fdump-",
                "-dumpdir",
            ],
            _ => &[],
        };
        let records_flags = switches.iter().any(|switch| self.job.mentions(switch));
        if !records_flags || self.job.has("-") {
            return Ok(());
        }
        let status = self.bare_command().args(&self.arguments).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        status.success().then_some(()).ok_or_else(|| io::Error::other(format!("its second run failed ({status})")))
    }

    /// How the code that is checked may differ from what the user's command makes alone. The other flags change no code.
    pub fn caveat(&self) -> Option<&'static str> {
        match self.compiler {
            Compiler::Node => Some(
                "only TurboFan's code is checked, so node ran without Maglev, Liftoff, lazy WebAssembly and background \
                 compilation, unless the command turns them on; alone, it may compile other code",
            ),
            Compiler::Php => Some(
                "php ran with its tracing JIT on, whatever php.ini says, unless the command has its own -d opcache.jit; \
                 alone, it may compile other code, or none",
            ),
            Compiler::Gcc if self.every_pass => Some("of GCC's passes, only allocation is checked"),
            _ => None,
        }
    }
}
