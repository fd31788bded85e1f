//! What a compiler's arguments ask of it: which files it reads and writes, and when it makes machine code.

use super::Compiler;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SOURCES: [&str; 24] = [
    "c", "i", "cc", "cp", "cpp", "cxx", "c++", "C", "ii", "m", "mm", "cppm", "cu", "ll", "bc", "mir", "rs", "f", "F",
    "for", "f90", "F90", "f95", "f03",
];
const ASSEMBLY: [&str; 3] = ["s", "S", "sx"];
/// The next word is no input, whatever it is named.
const TAKE_A_FILE: [&str; 8] = ["-o", "-include", "-imacros", "-MF", "-MT", "-MQ", "-main-file-name", "-Xlinker"];
const MAKE_NO_CODE: [&str; 8] = ["-E", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help", "--precompile"];

/// Its part in link-time optimisation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lto {
    #[default]
    None,
    /// It leaves the machine code to the link.
    Defers,
    Links,
}

#[derive(Default)]
pub struct Job {
    /// The arguments, with response files read.
    pub words: Vec<String>,
    /// Those in a language that needs an allocator.
    pub sources: Vec<PathBuf>,
    pub objects: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub assembles: bool,
    pub links: bool,
    pub lto: Lto,
}

fn has_ending(word: &str, endings: &[&str]) -> bool {
    Path::new(word).extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

fn expand(compiler: Compiler, argument: &OsString) -> Vec<String> {
    let word = argument.to_string_lossy();
    match word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok()) {
        Some(text) if compiler == Compiler::Rustc => text.lines().map_into().collect(),
        Some(text) => shlex::split(&text).unwrap_or_default(),
        None => vec![word.into()],
    }
}

impl Job {
    pub fn of(compiler: Compiler, arguments: &[OsString]) -> Self {
        let words = arguments.iter().flat_map(|argument| expand(compiler, argument)).collect();
        let mut job = Self { words, ..Self::default() };
        job.sources = job.inputs(&SOURCES);
        job.output = job.value("-o").map(Into::into);
        match compiler {
            Compiler::Clang | Compiler::Gcc => job.read_as_cc(compiler),
            Compiler::Rustc => job.read_as_rustc(),
            Compiler::Lld => (job.links, job.lto) = (true, Lto::Links),
            Compiler::Llc => job.objects.extend(job.output.clone()),
            Compiler::Node | Compiler::Wasmtime | Compiler::Ocamlopt | Compiler::Php => {}
        }
        job
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    pub fn mentions(&self, part: &str) -> bool {
        self.words.iter().any(|word| word.contains(part))
    }

    /// Those of a flag that is written `-x value`, `-x=value` or, if it has one letter, `-xvalue`.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(flag)? {
            "" => self.words.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('=').or((flag.len() == 2).then_some(rest)),
        })
    }

    fn value<'a>(&'a self, flag: &'a str) -> Option<&'a str> {
        self.values(flag).next_back()
    }

    /// rustc's `-C name=value`. One that stands alone has an empty value.
    pub fn codegen_options<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.values("-C").chain(self.values("--codegen")).filter_map(move |option| {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            (key.replace('_', "-") == name).then_some(value)
        })
    }

    fn inputs(&self, endings: &[&str]) -> Vec<PathBuf> {
        let earlier = [""].into_iter().chain(self.words.iter().map(String::as_str));
        let free =
            earlier.zip(&self.words).filter(|(flag, word)| !TAKE_A_FILE.contains(flag) && !word.starts_with('-'));
        free.filter(|(_, word)| has_ending(word, endings)).map(|(_, word)| word.into()).collect()
    }

    fn read_as_cc(&mut self, compiler: Compiler) {
        if self.is_question() {
            return self.sources.clear();
        }
        let makes_objects = self.has("-c") || self.has("-emit-obj");
        self.links = !makes_objects && !self.has("-S") && !self.has("-cc1");
        let last_lto =
            self.words.iter().rfind(|word| *word == "-flto" || word.starts_with("-flto=") || *word == "-fno-lto");
        let has_lto = last_lto.is_some_and(|word| word != "-fno-lto");
        self.lto = match self.links {
            // lld and GCC compile the intermediate code that they meet, with no flag.
            true if has_lto || self.uses_lld() || compiler == Compiler::Gcc => Lto::Links,
            false if (has_lto || self.has("-emit-llvm")) && !self.sources.is_empty() => Lto::Defers,
            _ => Lto::None,
        };
        self.assembles =
            !self.inputs(&ASSEMBLY).is_empty() || self.values("-x").any(|language| language.starts_with("assembler"));
        if makes_objects {
            let inputs = self.sources.iter().cloned().chain(self.inputs(&ASSEMBLY));
            let by_default = inputs.filter_map(|input| Some(Path::new(input.file_name()?).with_extension("o")));
            self.objects = self.output.clone().map_or_else(|| by_default.collect(), |output| vec![output]);
        }
    }

    /// Whether a C compiler is only asked something.
    pub fn is_question(&self) -> bool {
        let is_query = |word: &String| {
            ["-print-", "--print-", "-dumpversion", "-dumpfullversion", "-dumpmachine", "-dumpspecs"]
                .iter()
                .any(|start| word.starts_with(start))
        };
        let is_own =
            |(index, word): (usize, &String)| is_query(word) && (index == 0 || self.words[index - 1] != "-mllvm");
        MAKE_NO_CODE.iter().any(|flag| self.has(flag))
            || self.words.iter().enumerate().any(is_own)
            || self.words.iter().all(|word| word == "-v")
    }

    pub fn uses_lld(&self) -> bool {
        self.values("-fuse-ld").chain(self.values("--ld-path")).any(|linker| linker.contains("lld"))
    }

    fn read_as_rustc(&mut self) {
        let is_on =
            |name| self.codegen_options(name).last().is_some_and(|value| !["off", "no", "n", "false"].contains(&value));
        self.lto = match () {
            () if is_on("lto") => Lto::Links,
            () if is_on("linker-plugin-lto") => Lto::Defers,
            () => Lto::None,
        };
        let stem = self.sources.first().and_then(|source| source.file_stem()?.to_str());
        let name = self.value("--crate-name").or(stem).unwrap_or_default();
        let extra = self.codegen_options("extra-filename").last().unwrap_or_default();
        let folder = Path::new(self.value("--out-dir").unwrap_or_default());
        let by_default = [format!("lib{name}{extra}.rlib"), format!("{name}{extra}.o"), format!("{name}{extra}")]
            .map(|file| folder.join(file));
        self.objects = by_default.into_iter().chain(self.output.clone()).collect();
    }

    /// The file that a dump's functions come from. Where there are several, a dump is named for its source.
    pub fn source_of(&self, dump: &Path) -> Option<&Path> {
        let is_named = |source: &&PathBuf| dump.with_extension("").file_stem() == source.file_name();
        let only = self.sources.iter().exactly_one().ok().filter(|_| !(self.links && self.lto == Lto::Links));
        only.or_else(|| self.sources.iter().filter(is_named).exactly_one().ok()).map(PathBuf::as_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(compiler: Compiler, arguments: &str) -> Job {
        Job::of(compiler, &arguments.split(' ').map_into().collect_vec())
    }

    fn names(paths: &[PathBuf]) -> String {
        paths.iter().map(|path| path.display()).join(" ")
    }

    #[test]
    fn clangs_files_are_found() {
        let several = job(Compiler::Clang, "-c -include config.c src/a.c b.cpp start.S");
        assert_eq!([names(&several.sources), names(&several.objects)], ["src/a.c b.cpp", "a.o b.o start.o"]);
        assert_eq!(several.source_of("/t/b.cpp.12-0.log".as_ref()), Some("b.cpp".as_ref()));
        assert_eq!(names(&job(Compiler::Clang, "-c a.c -oout/a.c.o").objects), "out/a.c.o");
        assert!(job(Compiler::Clang, "-E a.c").sources.is_empty());
    }

    #[test]
    fn link_time_optimisation_is_told_from_compiling() {
        let clang = ["-flto=thin -c a.c", "-flto -fno-lto -c a.c", "-flto a.o", "-fuse-ld=lld a.o", "a.o"];
        assert_eq!(
            clang.map(|line| job(Compiler::Clang, line).lto),
            [Lto::Defers, Lto::None, Lto::Links, Lto::Links, Lto::None]
        );
        let rustc = ["-C linker-plugin-lto a.rs", "-Clto=thin a.rs", "-C lto=off a.rs"];
        assert_eq!(rustc.map(|line| job(Compiler::Rustc, line).lto), [Lto::Defers, Lto::Links, Lto::None]);
    }
}
