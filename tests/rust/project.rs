//! A copy of one of `tests/projects`, to be built with the real tools.

use crate::support::root;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// LLVM's flags under which the projects' landing pads are miscompiled.
pub const PLANT: [&str; 3] = ["-regalloc=fast", "-optimize-regalloc=0", "-fast-isel"];

pub struct Project {
    folder: TempDir,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.errors);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.errors.contains(words),
            "no {words:?} in {}\n{}",
            self.out,
            self.errors
        );
        self
    }
}

impl Project {
    pub fn new(name: &str) -> Self {
        let project = Self { folder: TempDir::new().unwrap() };
        fs::create_dir(project.temporary()).unwrap();
        let mut copy = Command::new("cp");
        assert!(
            copy.arg("-r")
                .arg(root().join("tests/projects").join(name))
                .arg(project.path(""))
                .status()
                .unwrap()
                .success()
        );
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("project").join(name)
    }

    pub fn temporary(&self) -> PathBuf {
        self.folder.path().join("temporary")
    }

    /// A line for the shell, which finds `regscope` on its path.
    pub fn run(&self, line: &str) -> Ran {
        let ours = Path::new(env!("CARGO_BIN_EXE_regscope")).parent().unwrap();
        let path = format!("{}:{}", ours.display(), env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.path("")).env("PATH", path).env("TMPDIR", self.temporary());
        shell.env("CCACHE_DIR", self.folder.path().join("ccache")).env("CARGO_TARGET_DIR", "target");
        let output = shell.env("CARGO_INCREMENTAL", "0").env_remove("RUSTFLAGS").output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), out, errors }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Each file that the pattern matches, with its checksum.
    pub fn sums(&self, pattern: &str) -> String {
        self.run(&format!("sha256sum {pattern}")).exits(0).out
    }

    /// From `report.json`: each function's source and verdict, by its name in the source.
    pub fn verdicts(&self) -> BTreeMap<String, String> {
        let text = |value: &Value| value.as_str().map(String::from);
        let entry = |function: &Value| {
            let name = text(&function["demangled"]).or(text(&function["name"])).unwrap();
            (name, format!("{} {}", text(&function["source"]).unwrap_or_default(), text(&function["verdict"]).unwrap()))
        };
        self.json("report.json")["functions"].as_array().unwrap().iter().map(entry).collect()
    }

    /// From `report.json`.
    pub fn not_checked(&self) -> Vec<String> {
        let gap =
            |gap: &Value| format!("{} {}", gap["file"].as_str().unwrap_or("all"), gap["reason"].as_str().unwrap());
        self.json("report.json")["run"]["not_checked"].as_array().unwrap().iter().map(gap).collect()
    }
}
