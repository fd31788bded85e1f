//! Files as text, and the parts of them that hold one function.

use crate::InputError;
use crate::input::{gzip, prefix};
use itertools::Itertools;
use regscope_core::model::Line;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub const MAX_INPUT_BYTES: usize = 512 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Refuses a size before its bytes are fetched.
    pub fn check_size(name: &str, size: u64) -> Result<(), InputError> {
        if size > MAX_INPUT_BYTES as u64 {
            let error = InputError::new(format!("the file is larger than the limit of {} MB", MAX_INPUT_BYTES >> 20));
            return Err(error.in_file(name).with_help("have the compiler dump fewer functions"));
        }
        Ok(())
    }

    /// A dump as it arrives: perhaps packed by gzip, and perhaps with a prefix on each line.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, InputError> {
        Self::check_size(name, bytes.len() as u64)?;
        let Self { name, text } = Self::plain(name, &gzip::unpack(bytes).map_err(|error| error.in_file(name))?)?;
        Ok(Self { name, text: prefix::strip(text) })
    }

    /// Only honours a byte-order mark, and drops colour codes and other terminal controls.
    pub fn plain(name: &str, bytes: &[u8]) -> Result<Self, InputError> {
        Self::check_size(name, bytes.len() as u64)?;
        let (decoded, _, _): (Cow<str>, _, _) = encoding_rs::UTF_8.decode(bytes);
        // A test that is done on many bytes at once spares most dumps a slow pass.
        let is_odd = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') & (byte != b'\r') | (byte >= 0x7f);
        if !decoded.as_bytes().chunks(4096).any(|chunk| chunk.iter().fold(false, |odd, &byte| odd | is_odd(byte))) {
            return Ok(Self { name: name.into(), text: decoded.into_owned() });
        }
        let mut text = String::with_capacity(decoded.len());
        for run in anstream::adapter::strip_str(&decoded) {
            // Text copied from a web page or a mail has no-break spaces for its indentation.
            text.extend(Itertools::intersperse(run.split('\u{a0}'), " "));
        }
        Ok(Self { name: name.into(), text })
    }
}

/// Some whole lines of a file.
#[derive(Clone, Debug)]
pub struct Part {
    pub source: Arc<Source>,
    pub bytes: Range<usize>,
    pub first_line: Line,
}

impl Part {
    pub(crate) fn whole(source: &Arc<Source>, file: usize) -> Self {
        Self { source: source.clone(), bytes: 0..source.text.len(), first_line: Line { file: file as u32, number: 1 } }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }

    /// A report quotes thousands of lines, so those above are counted a chunk at a time.
    pub(crate) fn nth_line(&self, mut index: usize) -> Option<&str> {
        let (text, mut start) = (self.text(), 0);
        for chunk in text.as_bytes().chunks(1 << 14) {
            let count = memchr::memchr_iter(b'\n', chunk).count();
            if count >= index {
                break;
            }
            (index, start) = (index - count, start + chunk.len());
        }
        if let Some(above) = index.checked_sub(1) {
            start += memchr::memchr_iter(b'\n', &text.as_bytes()[start..]).nth(above)? + 1;
        }
        text[start..].lines().next()
    }

    /// Each line without the blanks around it.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (Line, &str)> + Clone {
        self.line_spans().map(|(line, _, text)| (line, text))
    }

    /// Also gives each line's bytes in the file, its line end included.
    pub(crate) fn line_spans(&self) -> impl Iterator<Item = (Line, Range<usize>, &str)> + Clone {
        let (text, end) = (self.source.text.as_str(), self.bytes.end);
        let (mut start, mut next) = (self.bytes.start, self.first_line);
        std::iter::from_fn(move || {
            let rest = text.as_bytes().get(start..end).filter(|rest| !rest.is_empty())?;
            let span = start..memchr::memchr(b'\n', rest).map_or(end, |newline| start + newline + 1);
            let line = next;
            (start, next.number) = (span.end, next.number + 1);
            Some((line, span.clone(), text[span].trim_ascii()))
        })
    }

    pub(crate) fn slice(&self, first_line: Line, bytes: Range<usize>) -> Self {
        Self { source: self.source.clone(), bytes, first_line }
    }

    pub(crate) fn error(&self, line: Line, message: impl Into<String>) -> InputError {
        InputError { line: Some(line.number), ..InputError::new(message).in_file(&self.source.name) }
    }
}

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
        Source::plain(&self.name, text.as_bytes())
    }
}
