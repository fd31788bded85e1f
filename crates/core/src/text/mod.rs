//! The text of dumps, as every reader takes it.

mod error;
pub mod pairing;

pub use error::InputError;

use crate::ir::Line;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// Some whole lines of a file.
#[derive(Clone, Debug)]
pub struct Span {
    pub source: Arc<Source>,
    pub bytes: Range<usize>,
    pub first_line: Line,
}

impl Span {
    pub fn whole(source: &Arc<Source>, file: usize) -> Self {
        Self { source: source.clone(), bytes: 0..source.text.len(), first_line: Line { file: file as u32, number: 1 } }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }

    /// A report quotes thousands of lines, so those above are counted a chunk at a time.
    pub fn nth_line(&self, mut index: usize) -> Option<&str> {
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
    pub fn lines(&self) -> impl Iterator<Item = (Line, &str)> + Clone {
        self.line_spans().map(|(line, _, text)| (line, text))
    }

    /// Also gives each line's bytes in the file, its line end included.
    pub fn line_spans(&self) -> impl Iterator<Item = (Line, Range<usize>, &str)> + Clone {
        let (text, end) = (self.source.text.as_str(), self.bytes.end);
        let (mut start, mut next) = (self.bytes.start, self.first_line);
        std::iter::from_fn(move || {
            let rest = text.as_bytes().get(start..end).filter(|rest| !rest.is_empty())?;
            let range = start..memchr::memchr(b'\n', rest).map_or(end, |newline| start + newline + 1);
            let line = next;
            (start, next.number) = (range.end, next.number + 1);
            Some((line, range.clone(), text[range].trim_ascii()))
        })
    }

    pub fn slice(&self, first_line: Line, bytes: Range<usize>) -> Self {
        Self { source: self.source.clone(), bytes, first_line }
    }

    pub fn error(&self, line: Line, message: impl Into<String>) -> InputError {
        InputError::new(message).in_file(&self.source.name).at_line(line.number)
    }
}

/// Many times faster than a search line by line, which it can spare.
pub fn has(text: &str, mark: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), mark.as_bytes()).is_some()
}
