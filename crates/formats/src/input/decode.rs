//! From a file's bytes to its text.

use super::{gzip, prefix};
use crate::{InputError, Source};
use itertools::Itertools;
use std::borrow::Cow;

pub const MAX_INPUT_BYTES: usize = 512 << 20;

/// Refuses a size before its bytes are fetched.
pub fn check_size(name: &str, size: u64) -> Result<(), InputError> {
    if size > MAX_INPUT_BYTES as u64 {
        let error = InputError::new(format!("the file is larger than the limit of {} MB", MAX_INPUT_BYTES >> 20));
        return Err(error.in_file(name).with_help("have the compiler dump fewer functions"));
    }
    Ok(())
}

/// A dump as it arrives: perhaps packed by gzip, and perhaps with a prefix on each line.
pub fn decode(name: &str, bytes: &[u8]) -> Result<Source, InputError> {
    check_size(name, bytes.len() as u64)?;
    let Source { name, text } = decode_plain(name, &gzip::unpack(bytes).map_err(|error| error.in_file(name))?)?;
    Ok(Source { name, text: prefix::strip(text) })
}

/// Only honours a byte-order mark, and drops colour codes and other terminal controls.
pub fn decode_plain(name: &str, bytes: &[u8]) -> Result<Source, InputError> {
    check_size(name, bytes.len() as u64)?;
    let (decoded, _, _): (Cow<str>, _, _) = encoding_rs::UTF_8.decode(bytes);
    // A test that is done on many bytes at once spares most dumps a slow pass.
    let is_odd = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') & (byte != b'\r') | (byte >= 0x7f);
    if !decoded.as_bytes().chunks(4096).any(|chunk| chunk.iter().fold(false, |odd, &byte| odd | is_odd(byte))) {
        return Ok(Source { name: name.into(), text: decoded.into_owned() });
    }
    let mut text = String::with_capacity(decoded.len());
    for run in anstream::adapter::strip_str(&decoded) {
        // Text copied from a web page or a mail has no-break spaces for its indentation.
        text.extend(Itertools::intersperse(run.split('\u{a0}'), " "));
    }
    Ok(Source { name: name.into(), text })
}
