//! From the command line's files to a case.

use crate::arguments::Input;
use crate::terminal;
use regscope::InputError;
use regscope_formats::{Case, MAX_INPUT_BYTES, Options, Source};
use regscope_view::{choice, link};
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
    /// The case, with only the functions that were asked for.
    pub fn read(&self) -> Case {
        let mut case = self.case(self.load());
        if let Some(notice) = case.notice() {
            terminal::note(&notice);
        }
        choice::narrow(&mut case, self.function.as_deref());
        case
    }

    pub fn load(&self) -> Files {
        let mut files = Files::default();
        for path in &self.files {
            files.add(path);
        }
        files
    }

    /// With every function.
    pub fn case(&self, Files { sources, passed_over }: Files) -> Case {
        let options = Options { format: self.format.clone(), target: self.target.clone() };
        Case { passed_over, ..link::read_case(sources, &options).0 }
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

impl Files {
    fn add(&mut self, path: &Path) {
        let name = path.to_string_lossy();
        if link::find(&name).is_some() {
            self.sources.push(regscope_formats::decode_plain("link", name.as_bytes()));
        } else if name == "-" {
            self.sources.push(decode(STANDARD_INPUT, io::stdin(), 0));
        } else if path.is_dir() {
            self.add_folder(path);
        } else {
            self.sources.push(read_file(path));
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        let earlier = self.sources.len();
        for entry in walk(folder) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.file_type().is_file() => match read_file(entry.path()) {
                    Ok(source) if regscope_formats::is_bystander(&source) => self.passed_over.push(source.name),
                    read => self.sources.push(read),
                },
                // Reading a pipe or a device may never end.
                Ok(entry) => self.passed_over.push(entry.path().to_string_lossy().into()),
                // A link to a folder above leads to nothing new.
                Err(error) => {
                    if let Some(cause) = error.io_error() {
                        self.sources.push(Err(unreadable(&error.path().unwrap_or(folder).to_string_lossy(), cause)));
                    }
                }
            }
        }
        if self.sources.len() == earlier {
            self.sources.push(Err(InputError::new("this folder holds no dump").in_file(&folder.to_string_lossy())));
        }
    }
}

fn read_file(path: &Path) -> Result<Source, InputError> {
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

fn unreadable(name: &str, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}")).in_file(name)
}
