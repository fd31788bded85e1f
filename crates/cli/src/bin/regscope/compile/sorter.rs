//! Tells which lines of a compiler's standard error are its dump, and which are for the user.

use super::Compiler;

const LLVM_LISTING: &str = "# Machine code for ";
const CHANGE_HEADING: &str = "*** IR Dump ";

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Outside,
    InDump,
    /// LLVM heads machine code and IR alike, so the next line decides.
    AfterHeading,
    /// In IR that only our `-print-changed` made it print.
    InIr,
}

pub struct Sorter {
    compiler: Compiler,
    prints_changes: bool,
    state: State,
    previous: String,
    heading: Vec<u8>,
    /// The lines that have been sorted, for the caller to take.
    pub dump: Vec<u8>,
    pub others: Vec<u8>,
}

impl Sorter {
    pub fn new(compiler: Compiler, prints_changes: bool) -> Self {
        let (previous, heading, dump, others) = Default::default();
        Self { compiler, prints_changes, state: State::Outside, previous, heading, dump, others }
    }

    /// `bytes` are one line, with its end.
    pub fn add(&mut self, bytes: &[u8]) {
        let whole = String::from_utf8_lossy(bytes);
        let line = whole.trim_ascii();
        if self.state == State::AfterHeading {
            self.settle_heading(line.starts_with(LLVM_LISTING));
        }
        if self.state == State::InIr && is_ir(whole.trim_ascii_end()) {
            return;
        }
        if self.state == State::InDump || self.starts_dump(line) {
            self.dump.extend(bytes);
            self.state = if self.ends_dump(line) { State::Outside } else { State::InDump };
        } else if self.compiler.is_llvm() && line.trim_start_matches("; ").starts_with(CHANGE_HEADING) {
            self.heading.extend(bytes);
            self.state = State::AfterHeading;
        } else {
            self.others.extend(bytes);
            self.state = State::Outside;
        }
        line.clone_into(&mut self.previous);
    }

    fn settle_heading(&mut self, heads_listing: bool) {
        let heading = std::mem::take(&mut self.heading);
        self.state = if heads_listing {
            self.dump.extend(heading);
            State::InDump
        } else if self.prints_changes && heading.starts_with(CHANGE_HEADING.as_bytes()) {
            State::InIr
        } else {
            self.others.extend(heading);
            State::Outside
        };
    }

    /// Gives the last line of a dump that never ended.
    pub fn finish(&mut self) -> Option<String> {
        if self.state == State::AfterHeading {
            self.settle_heading(false);
        }
        (self.state == State::InDump).then(|| self.previous.clone())
    }

    fn starts_dump(&self, line: &str) -> bool {
        match self.compiler {
            Compiler::Llc | Compiler::Clang | Compiler::Rustc | Compiler::Lld => {
                ["# *** IR Dump ", LLVM_LISTING].iter().any(|start| line.starts_with(start))
            }
            Compiler::Wasmtime => ["regalloc2::", "cranelift::compiler"].iter().any(|target| line.contains(target)),
            Compiler::Ocamlopt => line.starts_with("strict digraph "),
            Compiler::Php => line.ends_with(": ; final"),
            Compiler::Node | Compiler::Gcc => false,
        }
    }

    fn ends_dump(&self, line: &str) -> bool {
        match self.compiler {
            Compiler::Llc | Compiler::Clang | Compiler::Rustc | Compiler::Lld => {
                self.previous.starts_with("# End machine code for ")
            }
            Compiler::Ocamlopt | Compiler::Php => line == "}" && !self.previous.starts_with("<td"),
            Compiler::Wasmtime | Compiler::Node | Compiler::Gcc => true,
        }
    }
}

/// No diagnostic starts as one of these lines does.
pub fn is_ir(line: &str) -> bool {
    const STARTS: [&str; 7] =
        ["define ", "declare ", "attributes #", "target ", "source_filename = ", "module asm ", "uselistorder"];
    let code = line.split(" ; ").next().unwrap_or(line).trim_ascii_end();
    let is_label = code.ends_with(':') && (!code.contains(' ') || code.starts_with('"'));
    line.is_empty()
        || line.starts_with([' ', ';', '}', '@', '%', '!', '$', '^'])
        || STARTS.iter().any(|start| line.starts_with(start))
        || is_label
}
