//! What a link keeps of a file.

use crate::{InputError, Source, decode_plain};
use serde::{Deserialize, Serialize};

/// The lines of a file that one function needs, each run with the number of its first line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub name: String,
    pub runs: Vec<(u32, String)>,
}

impl Excerpt {
    const MAX_LINE: u32 = 50_000_000;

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
        decode_plain(&self.name, text.as_bytes())
    }
}
