//! `--baseline`: the findings of an earlier report, which no longer fail a run.

use crate::input::unreadable;
use itertools::Itertools;
use regscope::{FunctionReport, InputError, Report, Verdict};
use std::collections::HashMap;
use std::path::Path;

/// What stays the same when code nearby is edited: no line, register or hash.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    title: String,
    file: Option<String>,
    verdict: &'static str,
    /// Each one's rule and pass.
    findings: Vec<(String, Option<String>)>,
}

impl Key {
    fn of(function: &FunctionReport) -> Self {
        let file = function.source.as_ref().and_then(|source| source.rsplit(['/', '\\']).next());
        Self {
            title: function.title().into(),
            file: file.map(Into::into),
            verdict: function.verdict.as_str(),
            findings: function.findings.iter().map(|it| (it.rule.clone(), it.pass.clone())).sorted().collect(),
        }
    }
}

/// With counts, since the instances of a generic function share a name.
#[derive(Default)]
pub struct Baseline(HashMap<Key, usize>);

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let name = path.to_string_lossy();
        let bytes = std::fs::read(path).map_err(|error| unreadable(&name, &error))?;
        let report: Report =
            serde_json::from_str(&regscope_formats::decode_plain(&name, &bytes)?.text).map_err(|error| {
                let error =
                    InputError::new(format!("this is no report: {error}")).in_file(&name).at_line(error.line() as u32);
                error.with_help("a baseline is what --report or --json wrote")
            })?;
        Ok(Self(
            report.functions.iter().filter(|function| function.verdict > Verdict::WellFormed).map(Key::of).counts(),
        ))
    }

    /// Whether it excuses this function, which it then does for no other.
    pub fn take(&mut self, function: &FunctionReport) -> bool {
        self.0.get_mut(&Key::of(function)).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    }
}
