//! What a link keeps of a file.

use crate::{InputError, Source, decode_plain};
use serde::{Deserialize, Serialize};

/// The lines of a file that one function needs, each run with the number of its first line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub name: String,
    pub runs: Vec<(u32, String)>,
    /// Whether the file ends with the last run, and with no line break.
    #[serde(default, rename = "unended", skip_serializing_if = "std::ops::Not::not")]
    pub is_unended: bool,
}

impl Excerpt {
    const MAX_LINE: u32 = 50_000_000;

    /// Lines that are further down a log than [`Self::restore`] goes are numbered from 1.
    pub(crate) fn new(name: String, mut runs: Vec<(u32, String)>, is_unended: bool) -> Self {
        if runs.last().is_some_and(|&(line, _)| line > Self::MAX_LINE) {
            let above = runs[0].0 - 1;
            for (line, _) in &mut runs {
                *line -= above;
            }
        }
        Self { name, runs, is_unended }
    }

    /// The file again, with every other line blank, so that line numbers stay true.
    pub fn restore(&self) -> Result<Source, InputError> {
        let (mut text, mut next_line) = (String::new(), 1);
        for (first_line, run) in &self.runs {
            let gap = first_line.checked_sub(next_line).filter(|_| *first_line <= Self::MAX_LINE);
            let gap = gap.ok_or_else(|| InputError::new("the link's line numbers are out of order or range"))?;
            text.extend(std::iter::repeat_n('\n', gap as usize));
            text += run;
            text.extend((!run.is_empty() && !run.ends_with('\n')).then_some('\n'));
            next_line = first_line + run.lines().count() as u32;
        }
        if self.is_unended && self.runs.last().is_some_and(|(_, run)| !run.is_empty() && !run.ends_with('\n')) {
            text.pop();
        }
        decode_plain(&self.name, text.as_bytes())
    }
}
