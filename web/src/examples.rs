//! What the first visit offers: examples, and the commands that make compilers write dumps.

use crate::assets;
use crate::files::FileHandle;

pub struct Example {
    /// Part of addresses, so it never changes.
    pub id: &'static str,
    pub title: &'static str,
    pub compiler: &'static str,
    pub summary: &'static str,
    files: &'static [&'static str],
}

pub const EXAMPLES: &[Example] = &[
    Example {
        id: "llvm-coalescer",
        title: "A real coalescer bug",
        compiler: "LLVM",
        summary: "Unedited llc output: the coalescer commutes a one-byte OR, and loses the other three bytes.",
        files: &["byte-merge.log"],
    },
    Example {
        id: "llvm-landing-pad",
        title: "A real miscompile",
        compiler: "LLVM",
        summary: "Unedited llc output that LLVM's own verifier accepts: a landing pad passes the wrong value.",
        files: &["landing-pad.log"],
    },
    Example {
        id: "gcc-stale",
        title: "A real stale copy",
        compiler: "GCC",
        summary: "GCC 12.2 at plain -O2: a variable is copied again from a register that has since changed.",
        files: &["gcc-stale.log"],
    },
    Example {
        id: "loops",
        title: "Lost on the back edge",
        compiler: ".ra",
        summary: "Three small loops. One is right on its first trip and wrong on the second.",
        files: &["three-loops.ra"],
    },
    Example {
        id: "oxcaml-reload",
        title: "A dropped reload",
        compiler: "OxCaml",
        summary: "A planted bug, as before.dot and after.dot: a value stays in a register across a call.",
        files: &["dropped-reload.before.dot", "dropped-reload.after.dot"],
    },
    Example {
        id: "oxcaml-slot",
        title: "Two values, one slot",
        compiler: "OxCaml",
        summary: "A planted bug, as annot.dot: two spills share a slot in a function with a handler.",
        files: &["shared-slot.annot.dot"],
    },
    Example {
        id: "v8-moves",
        title: "Moves out of order",
        compiler: "V8",
        summary: "A planted bug, as --trace-turbo JSON: one move leaves a loop's parallel move and runs after it.",
        files: &["turbo-moves.json"],
    },
    Example {
        id: "wasmtime-call",
        title: "Kept across a call",
        compiler: "wasmtime",
        summary: "A planted bug, as regalloc2's log: a value is given a register that calls clobber.",
        files: &["wasmtime-call.log"],
    },
    Example {
        id: "php-call",
        title: "In a scratch register",
        compiler: "PHP IR",
        summary: "A planted bug, as the ir tool's listing: a parameter waits out a call in a register that calls clobber.",
        files: &["php-call.txt"],
    },
    Example {
        id: "fex-loop",
        title: "Missed by its own checker",
        compiler: "FEX",
        summary: "A planted bug that FEX's validator accepted: a one-block loop overwrites what its next trip reads.",
        files: &["fex-loop.ir"],
    },
];

pub struct Recipe {
    pub compiler: &'static str,
    pub command: &'static str,
    pub then: &'static str,
}

pub const RECIPES: &[Recipe] = &[
    Recipe {
        compiler: "llc",
        command: "llc -print-before=greedy,regallocfast -print-after=virtregrewriter,regallocfast -print-regmask-num-regs=-1 foo.ll 2> ra.log",
        then: "Open ra.log. Add -filter-print-funcs=NAME for one function.",
    },
    Recipe {
        compiler: "llc, by pass",
        command: "llc -print-changed=quiet -filter-print-funcs=NAME -print-regmask-num-regs=-1 foo.ll 2> passes.log",
        then: "Open passes.log, to check every machine pass of one function. For clang, put -mllvm before each flag.",
    },
    Recipe {
        compiler: "clang",
        command: "clang -O2 -c foo.c -mllvm -print-before=greedy,regallocfast -mllvm -print-after=virtregrewriter,regallocfast -mllvm -print-regmask-num-regs=-1 2> ra.log",
        then: "Open ra.log. With -g it has source positions too.",
    },
    Recipe {
        compiler: "rustc",
        command: "rustc -O foo.rs -C codegen-units=1 -C llvm-args='-print-before=greedy,regallocfast -print-after=virtregrewriter,regallocfast -print-regmask-num-regs=-1' 2> ra.log",
        then: "Open ra.log. One codegen unit keeps threads from mixing their dumps, but changes the code; regscope run needs no such flag.",
    },
    Recipe {
        compiler: "gcc",
        command: "gcc -O2 -c foo.c -fdump-rtl-ira-blocks -fdump-rtl-reload-blocks",
        then: "Open the .ira and the .reload file together.",
    },
    Recipe {
        compiler: "node",
        command: "node --trace-turbo --trace-turbo-filter=NAME --no-maglev --no-concurrent-recompilation app.js",
        then: "Open the turbo-*.json files, or drop their folder. For WebAssembly, add --no-liftoff --no-wasm-lazy-compilation.",
    },
    Recipe {
        compiler: "wasmtime",
        command: "WASMTIME_LOG=regalloc2=info,wasmtime_internal_cranelift::compiler=debug wasmtime compile -C cranelift-regalloc-verbose-logs=true -C parallel-compilation=n foo.wasm 2> ra.log",
        then: "Open ra.log.",
    },
    Recipe {
        compiler: "OxCaml",
        command: "ocamlopt -c -color never -regalloc-param VALIDATOR_DEBUG:on foo.ml",
        then: "Open annot.dot, or before.dot with after.dot. A failed compile needs no flag: open the .dot file that it names.",
    },
    Recipe {
        compiler: "php",
        command: "php -d opcache.enable_cli=1 -d opcache.jit_buffer_size=16M -d opcache.jit=tracing -d opcache.jit_debug=0x2000000 app.php 2> ra.log",
        then: "Open ra.log. For the ir tool: ir foo.ir --save --save-cfg --save-regs --save-rules --save-live-ranges -S",
    },
    Recipe {
        compiler: "FEX",
        command: "FEX_DUMPIR=stderr FEX_PASSMANAGERDUMPIR=beforepass,afteropt FEX ./app 2> ra.log",
        then: "Open ra.log. Up to FEX-2505 the program is FEXInterpreter, and afteropt is enough.",
    },
];

pub async fn fetch(id: &str) -> Option<Vec<FileHandle>> {
    let mut files = Vec::new();
    for name in EXAMPLES.iter().find(|example| example.id == id)?.files {
        files.push(FileHandle::from_text(name, &assets::fetch(&format!("examples/{name}")).await?));
    }
    Some(files)
}
