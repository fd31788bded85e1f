//! The files of a build that no compile has answered for.

use super::NotChecked;
use super::cargo::Artifact;
use super::record::Record;
use crate::compile::Lto;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

/// Where the command says that it builds, or else here.
pub fn build_folder(command: &[OsString]) -> PathBuf {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let mut folder = PathBuf::from(".");
    for (index, word) in words.iter().enumerate() {
        let named = match &**word {
            "-C" | "--directory" | "--build" => words.get(index + 1).map(|next| &**next),
            _ => word.strip_prefix("-C").or(word.strip_prefix("--directory=")),
        };
        folder = named.map(|name| folder.join(name)).filter(|path| path.is_dir()).unwrap_or(folder);
    }
    folder.canonicalize().unwrap_or(folder)
}

/// Hidden folders have no objects of the build's, but for libtool's. The others have what compilers and CMake try out.
fn is_aside(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_hidden = name.starts_with('.') && name != ".libs";
    let is_trial = name.starts_with("CompilerId") || ["CMakeTmp", "CMakeScratch", "incremental"].contains(&&*name);
    entry.depth() > 0 && entry.file_type().is_dir() && (is_hidden || is_trial || name == "node_modules")
}

/// Each with when it was written.
pub struct Objects(HashSet<(PathBuf, SystemTime)>);

impl Objects {
    pub fn under(folder: &Path) -> Self {
        let is_object = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            [".o", ".obj", ".rlib"].iter().any(|ending| name.ends_with(ending)) && !name.ends_with(".rcgu.o")
        };
        let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| !is_aside(entry)).flatten();
        let objects = entries.filter(|entry| entry.file_type().is_file() && is_object(entry));
        Self(objects.filter_map(|entry| Some((entry.path().into(), entry.metadata().ok()?.modified().ok()?))).collect())
    }

    /// `self` is what there is after the build.
    pub fn not_checked(&self, earlier: &Self, records: &[Record]) -> Vec<NotChecked> {
        let compiled: HashSet<&Path> = records.iter().flat_map(|record| &record.objects).map(Path::new).collect();
        let others = self.0.iter().filter(|(path, _)| !compiled.contains(&**path));
        let gap = |object: &(PathBuf, SystemTime)| {
            let why = if earlier.0.contains(object) { NotChecked::not_recompiled } else { NotChecked::not_reached };
            why(object.0.to_string_lossy().into())
        };
        others.map(gap).collect()
    }
}

pub fn of_crates(artifacts: Vec<Artifact>, records: &[Record]) -> Vec<NotChecked> {
    let compiled: HashSet<&Path> = records.iter().flat_map(|record| &record.sources).map(Path::new).collect();
    let gap = |Artifact { source, is_fresh }| match Path::new(&source).canonicalize() {
        _ if is_fresh => Some(NotChecked::not_recompiled(source)),
        Ok(path) if compiled.contains(&*path) => None,
        _ => Some(NotChecked::not_reached(source)),
    };
    artifacts.into_iter().filter_map(gap).collect()
}

/// The compiles that left their code to a link, where none came later. `records` are in the order in which they ended.
pub fn never_linked(records: &[Record]) -> Vec<NotChecked> {
    let since_last_link = records.iter().rev().take_while(|record| record.lto != Lto::Links || record.functions == 0);
    let deferring = since_last_link.filter(|record| record.lto == Lto::Defers && record.functions == 0);
    let sources = deferring.filter(|record| record.has_succeeded).flat_map(|record| &record.sources);
    sources.cloned().map(NotChecked::not_linked).collect()
}
