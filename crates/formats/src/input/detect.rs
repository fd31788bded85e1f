//! Which formats a file holds.

use crate::{FORMATS, Format, ra};
use memchr::memmem;

/// Every format that recognises the text. One log may hold several compilers' dumps.
pub(crate) fn formats(text: &str) -> Vec<&'static Format> {
    let mut found = formats_in_log(text);
    if found.is_empty() && (ra::FORMAT.recognises)(text) {
        found.push(&ra::FORMAT);
    }
    found
}

/// A line of JavaScript or PHP, which a trace may quote, looks like the start of a `.ra` function.
pub(crate) fn formats_in_log(text: &str) -> Vec<&'static Format> {
    let is_there = |format: &&Format| {
        if format.name == ra::FORMAT.name { is_surely_ra(text) } else { (format.recognises)(text) }
    };
    FORMATS.iter().copied().filter(is_there).collect()
}

/// Whether it both declares registers and starts a function, as no other language does.
pub(crate) fn is_surely_ra(text: &str) -> bool {
    let has_line = |keyword: &str| {
        memmem::find_iter(text.as_bytes(), keyword).any(|at| {
            let above = text[..at].trim_end_matches([' ', '\t']);
            (above.is_empty() || above.ends_with('\n')) && text[at..].lines().next().is_some_and(ra::FORMAT.recognises)
        })
    };
    has_line("registers ") && has_line("function ")
}
