//! Which of a folder's files are meant to be read.

use super::detect;
use crate::{Source, ra};

/// How the names of dumps end, and of archives that may hold them.
const ENDINGS: [&str; 21] = [
    "log", "txt", "out", "err", "stderr", "dump", "mir", "ra", "dot", "json", "ir", "ira", "reload", "gz", "xz", "zst",
    "bz2", "zip", "tar", "tgz", "7z",
];

/// Whether a file that was found in a folder is a dump neither by its text nor by its name, like `foo.c` or `foo.o`.
/// An empty or garbled `ra.log` is a dump that cannot be read.
pub fn is_bystander(source: &Source) -> bool {
    let ending = source.name.rsplit_once('.').map_or("", |(_, ending)| ending);
    if ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending)) {
        return false;
    }
    match detect::formats(&source.text)[..] {
        [] => true,
        [only] if only.name == ra::FORMAT.name => !detect::is_surely_ra(&source.text) && has_braced_function(source),
        _ => false,
    }
}

/// As JavaScript and PHP have, and `.ra` never does.
fn has_braced_function(source: &Source) -> bool {
    let opens_body = |line: &str| line.ends_with('{') || (line.starts_with("function ") && line.contains(") {"));
    source.text.lines().map(str::trim_ascii).any(opens_body)
}
