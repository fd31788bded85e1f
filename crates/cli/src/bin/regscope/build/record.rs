//! What each compile of a build leaves for the command that watches over it.

use super::NotChecked;
use crate::compile::Lto;
use regscope::{FunctionReport, InputError};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

/// In the build's folder. A record is named for its compile's own folder, and is put here whole.
pub const FOLDER: &str = "records";
/// That of the file beside a record, with a function's report on each line.
const FUNCTIONS: &str = "functions";
const RECORD: &str = "record";

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    /// These paths are absolute.
    pub sources: Vec<String>,
    pub objects: Vec<String>,
    pub lto: Lto,
    pub has_succeeded: bool,
    pub functions: usize,
    /// Of those, the ones that are invalid or malformed.
    pub failures: usize,
    pub errors: Vec<InputError>,
    pub not_checked: Vec<NotChecked>,
}

pub fn path_of_functions(build: &Path, name: &str) -> PathBuf {
    build.join(FOLDER).join(format!("{name}.{FUNCTIONS}"))
}

impl Record {
    pub fn write(&self, build: &Path) -> io::Result<()> {
        let file = tempfile::NamedTempFile::new_in(build.join(FOLDER))?;
        fs::write(&file, serde_json::to_vec(self)?)?;
        file.persist(build.join(FOLDER).join(format!("{}.{RECORD}", self.name)))?;
        Ok(())
    }

    /// Those that have come since the last call, oldest first.
    pub fn take_new(build: &Path) -> io::Result<Vec<Self>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(build.join(FOLDER))? {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == RECORD) {
                found.push((path.metadata()?.modified()?, serde_json::from_slice(&fs::read(&path)?)?));
                fs::remove_file(path)?;
            }
        }
        found.sort_by_key(|(time, _)| *time);
        Ok(found.into_iter().map(|(_, record)| record).collect())
    }

    pub fn functions(&self, build: &Path) -> io::Result<Vec<FunctionReport>> {
        let lines = BufReader::new(File::open(path_of_functions(build, &self.name))?).lines();
        lines.map(|line| Ok(serde_json::from_str(&line?)?)).collect()
    }
}
