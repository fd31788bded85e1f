//! Code that a compile made and that no verdict is about.

use super::{Compile, Compiler, Job};
use crate::check::Results;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, SymbolKind};
use regscope::Verdict;
use std::path::Path;
use std::time::SystemTime;

pub struct Seen {
    /// When each of the job's objects was written, before the compile.
    earlier: Vec<Option<SystemTime>>,
    /// Those that cannot be read too.
    functions: usize,
    well_formed: Vec<String>,
    pub failures: Vec<String>,
}

fn defines_a_function(bytes: &[u8]) -> bool {
    let is_function = |symbol: object::Symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text;
    let Ok(archive) = ArchiveFile::parse(bytes) else {
        return object::File::parse(bytes).is_ok_and(|file| file.symbols().any(is_function));
    };
    // A crate's archive may hold a C library too.
    let mut units = archive.members().flatten().filter(|member| member.name().ends_with(b".rcgu.o"));
    units.any(|member| member.data(bytes).is_ok_and(defines_a_function))
}

/// Of a file that is there, and is no pipe or device.
fn written(path: &Path) -> Option<SystemTime> {
    path.metadata().ok().filter(|about| about.is_file())?.modified().ok()
}

impl Seen {
    pub fn new(job: &Job) -> Self {
        let earlier = job.objects.iter().map(|path| written(path)).collect();
        Self { earlier, functions: 0, well_formed: Vec::new(), failures: Vec::new() }
    }

    fn has_made_code(&self, job: &Job) -> bool {
        let objects = job.objects.iter().zip(&self.earlier);
        let mut new = objects.filter(|&(path, &earlier)| written(path).is_some_and(|time| Some(time) != earlier));
        let is_from_source = !job.sources.is_empty() && !job.assembles;
        is_from_source && new.any(|(path, _)| std::fs::read(path).is_ok_and(|bytes| defines_a_function(&bytes)))
    }

    pub fn add(&mut self, results: &Results) {
        self.functions += results.len();
        for function in results.iter().flatten() {
            match function.verdict {
                Verdict::WellFormed => self.well_formed.push(function.title().into()),
                verdict if verdict.is_failure() => self.failures.push(function.name.clone()),
                _ => {}
            }
        }
    }

    pub fn has_functions(&self) -> bool {
        self.functions > 0
    }

    /// `well-formed` is enough for a listing, but not for a compile.
    pub fn gap(&self, compile: &Compile) -> Option<String> {
        if !self.has_functions() {
            return why_silent(compile, self.has_made_code(&compile.job))
                .map(|why| format!("nothing was checked: {why}"));
        }
        let (first, others) = self.well_formed.split_first()?;
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("no allocation was checked for {first}{more}: the compiler printed none"))
    }
}

/// `None` if the compiler had nothing to print.
fn why_silent(Compile { compiler, every_pass, .. }: &Compile, has_made_code: bool) -> Option<&'static str> {
    match compiler {
        _ if compiler.may_allocate_nothing() && !has_made_code => None,
        _ if *every_pass && compiler.is_llvm() => Some(
            "the compiler printed no machine code. LLVM 14 has none for -print-changed, so check its log of \
             -print-after-all.",
        ),
        Compiler::Clang | Compiler::Rustc | Compiler::Gcc => {
            Some("the object has functions, but the compiler printed no allocation")
        }
        _ => Some("the compiler allocated no registers. A JIT does so only for code that is hot."),
    }
}
