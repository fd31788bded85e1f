//! From the command line's files to a case.

use crate::arguments::Input;
use crate::batches::{Batches, Yield};
use crate::bug_report::Evidence;
use crate::terminal;
use itertools::Itertools;
use regscope::InputError;
use regscope_formats::{Case, MAX_INPUT_BYTES, Options, Source, Unit};
use regscope_view::link;
use same_file::Handle;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// What the command line's names lead to.
#[derive(Clone, Default)]
pub struct Files {
    pub sources: Vec<Result<Source, InputError>>,
    passed_over: Vec<String>,
}

impl Input {
    /// Gives out the functions in batches, in order. The files that are not cut into pieces are read together.
    pub fn feed(&self, sink: &mut dyn FnMut(Case)) {
        let options = self.options();
        let mut loader = Loader { options: Some(&options), ..Loader::default() };
        for path in &self.files {
            loader.add(path);
        }
        let is_dump = |source: &&Source| link::find(&source.text).is_none();
        let dumps_from = |place: usize| loader.files.sources[place..].iter().flatten().filter(is_dump).count();
        let later_dumps = loader.logs.iter().map(|&(place, _)| dumps_from(place)).collect_vec();
        let mut together = self.case(loader.files);
        if let Some(notice) = together.notice() {
            terminal::note(&notice);
        }
        // The dumps are the last of its sources.
        let sources = together.sources.len();
        for ((_, log), later_dumps) in loader.logs.into_iter().zip(later_dumps) {
            let is_above = |unit: &Unit| {
                unit.spans.last().is_none_or(|span| (span.first_line.file as usize) < sources - later_dumps)
            };
            let units = together.units.split_off(together.units.partition_point(is_above));
            sink(std::mem::replace(&mut together, Case { units, ..Case::default() }));
            log.drain(&options, sink);
        }
        sink(together);
    }

    /// Reads each file whole.
    pub fn load(&self) -> Files {
        let mut loader = Loader::default();
        for path in &self.files {
            loader.add(path);
        }
        loader.files
    }

    fn options(&self) -> Options {
        Options { format: self.format.clone(), target: self.target.clone() }
    }

    /// With every function.
    pub fn case(&self, Files { sources, passed_over }: Files) -> Case {
        Case { passed_over, ..link::read_case(sources, &self.options()).0 }
    }

    /// Every file that is named or is in a folder that is named.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let entries = self.files.iter().flat_map(|path| walk(path)).flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
    }

    /// The input that writing to `output` would destroy, under whatever name.
    pub fn overwritten_by(&self, output: &Path, case: &Case) -> Option<String> {
        // Opening a pipe could block, and writing to a device destroys nothing.
        if !output.is_file() {
            return None;
        }
        let output = Handle::from_path(output).ok()?;
        let is_output = |input: io::Result<Handle>| input.is_ok_and(|input| input == output);
        if self.files.iter().any(|path| path.as_os_str() == "-") && is_output(Handle::stdin()) {
            return Some(STANDARD_INPUT.into());
        }
        let same = self.paths().filter(|path| is_output(Handle::from_path(path)));
        same.map(|path| path.to_string_lossy().into_owned()).find(|name| !case.passed_over.contains(name))
    }
}

const STANDARD_INPUT: &str = "standard input";

fn walk(folder: &Path) -> WalkDir {
    WalkDir::new(folder).follow_links(true).sort_by_file_name()
}

/// A file that is read in pieces.
enum Log {
    /// It is opened when its turn comes.
    Closed(PathBuf),
    /// A pipe cannot be read twice, so its first batch waits here.
    Started(Case, Box<Batches>),
}

impl Log {
    fn drain(self, options: &Options, sink: &mut dyn FnMut(Case)) {
        match self {
            Self::Closed(path) => match open(&path, options) {
                Ok(batches) => batches.drain(options, sink),
                Err(error) => sink(Case::failed(error)),
            },
            Self::Started(first, batches) => {
                sink(first);
                batches.drain(options, sink);
            }
        }
    }
}

#[derive(Default)]
struct Loader<'a> {
    /// Without them, each file is read whole.
    options: Option<&'a Options>,
    files: Files,
    /// Each with the number of sources ahead of it.
    logs: Vec<(usize, Log)>,
    has_started_pipe: bool,
}

impl Loader<'_> {
    fn add(&mut self, path: &Path) {
        let name = path.to_string_lossy();
        if link::find(&name).is_some() {
            self.files.sources.push(regscope_formats::decode_plain("link", name.as_bytes()));
        } else if name != "-" && path.is_dir() {
            self.add_folder(path);
        } else if let Some(read) = self.read(path).transpose() {
            self.files.sources.push(read);
        }
    }

    /// `None` for a log that is to be read in pieces, which shows when its first batch is ready.
    fn read(&mut self, path: &Path) -> Result<Option<Source>, InputError> {
        let Some(options) = self.options else { return read_file(path).map(Some) };
        let is_pipe = path.as_os_str() == "-" || path.metadata().is_ok_and(|about| !about.is_file());
        let mut log = Log::Closed(path.into());
        // One program may write to two pipes in turn.
        if !(is_pipe && self.has_started_pipe) {
            let mut batches = open(path, options)?;
            match batches.read()? {
                Some(Yield::Whole(source)) => {
                    // A table is for the logs that are read together with it.
                    if regscope_formats::is_table(&source.text) {
                        self.options = None;
                    }
                    return Ok(Some(source));
                }
                Some(Yield::Batch(first)) if is_pipe => log = Log::Started(first, Box::new(batches)),
                _ => {}
            }
        }
        self.has_started_pipe |= is_pipe;
        self.logs.push((self.files.sources.len(), log));
        Ok(None)
    }

    fn add_folder(&mut self, folder: &Path) {
        let earlier = (self.files.sources.len(), self.logs.len());
        for entry in walk(folder) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || entry.file_name() == Evidence::FILE => {}
                Ok(entry) if entry.file_type().is_file() => match self.read(entry.path()) {
                    Ok(Some(source)) if regscope_formats::is_bystander(&source) => {
                        self.files.passed_over.push(source.name);
                    }
                    read => self.files.sources.extend(read.transpose()),
                },
                // Reading a pipe or a device may never end.
                Ok(entry) => self.files.passed_over.push(entry.path().to_string_lossy().into()),
                // A link to a folder above leads to nothing new.
                Err(error) => {
                    if let Some(cause) = error.io_error() {
                        let name = error.path().unwrap_or(folder).to_string_lossy();
                        self.files.sources.push(Err(unreadable(&name, cause)));
                    }
                }
            }
        }
        if (self.files.sources.len(), self.logs.len()) == earlier {
            let error = InputError::new("this folder holds no dump").in_file(&folder.to_string_lossy());
            self.files.sources.push(Err(error));
        }
    }
}

fn open(path: &Path, options: &Options) -> Result<Batches, InputError> {
    if path.as_os_str() == "-" {
        return Ok(Batches::of_pipe(STANDARD_INPUT, io::stdin(), options));
    }
    Batches::open(path, options)
}

fn read_file(path: &Path) -> Result<Source, InputError> {
    if path.as_os_str() == "-" {
        return decode(STANDARD_INPUT, io::stdin(), 0);
    }
    let name = path.to_string_lossy();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    regscope_formats::check_size(&name, size)?;
    decode(&name, file, size as usize)
}

fn decode(name: &str, reader: impl Read, likely_size: usize) -> Result<Source, InputError> {
    let mut bytes = Vec::with_capacity(likely_size);
    reader.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    regscope_formats::decode(name, &bytes)
}

pub fn unreadable(name: &str, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}")).in_file(name)
}
