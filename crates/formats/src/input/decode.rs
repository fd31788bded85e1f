//! From a file's bytes to its text.

use super::gzip::{self, Unpacker};
use super::prefix;
use crate::{InputError, Source};
use itertools::Itertools;

/// The most text that is held at once.
pub const MAX_INPUT_BYTES: usize = 512 << 20;

pub(super) fn too_large() -> InputError {
    let limit = MAX_INPUT_BYTES >> 20;
    InputError::new(format!("the text that must be read at once is larger than the limit of {limit} MB")).with_help(
        "have the compiler dump fewer functions; `regscope check` reads a log of any size, but not MIR, JSON, dot or \
         .ra, and `regscope link --function NAME` takes one function out of it",
    )
}

/// Refuses a size before its bytes are fetched.
pub fn check_size(name: &str, size: u64) -> Result<(), InputError> {
    if size > MAX_INPUT_BYTES as u64 { Err(too_large().in_file(name)) } else { Ok(()) }
}

/// A dump as it arrives: perhaps packed by gzip, and perhaps with a prefix on each line.
pub fn decode(name: &str, mut bytes: &[u8]) -> Result<Source, InputError> {
    check_size(name, bytes.len() as u64)?;
    let mut decoder = Decoder::new();
    decoder.text.reserve(bytes.len());
    while !bytes.is_empty() {
        decoder.push(&mut bytes).map_err(|error| error.in_file(name))?;
        check_size(name, decoder.len() as u64)?;
    }
    let text = decoder.finish().map_err(|error| error.in_file(name))?;
    Ok(Source { name: name.into(), text: prefix::strip(text) })
}

/// Only honours a byte-order mark, and drops colour codes and other terminal controls.
pub fn decode_plain(name: &str, bytes: &[u8]) -> Result<Source, InputError> {
    check_size(name, bytes.len() as u64)?;
    let (decoded, _, _) = encoding_rs::UTF_8.decode(bytes);
    Ok(Source { name: name.into(), text: without_controls(&decoded).unwrap_or_else(|| decoded.into_owned()) })
}

/// `None` if it has none.
fn without_controls(text: &str) -> Option<String> {
    // A test that is done on many bytes at once spares most dumps a slow pass.
    let is_odd = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') & (byte != b'\r') | (byte >= 0x7f);
    if !text.as_bytes().chunks(4096).any(|chunk| chunk.iter().fold(false, |odd, &byte| odd | is_odd(byte))) {
        return None;
    }
    let mut plain = String::with_capacity(text.len());
    for run in anstream::adapter::strip_str(text) {
        // Text copied from a web page or a mail has no-break spaces for its indentation.
        plain.extend(Itertools::intersperse(run.split('\u{a0}'), " "));
    }
    Some(plain)
}

enum Packing {
    /// With the bytes so far, which are too few to tell.
    Unknown(Vec<u8>),
    Plain,
    Gzip(Box<Unpacker>),
}

/// Decodes a file as its bytes arrive, and holds the text.
pub(super) struct Decoder {
    packing: Packing,
    characters: encoding_rs::Decoder,
    text: String,
    /// Where its last whole line ends. Controls are dropped up to there.
    lines_end: usize,
}

impl Decoder {
    const STEP: usize = 64 << 10;
    /// These unpack to 4 MB at most.
    const PACKED_STEP: usize = 4 << 10;

    pub fn new() -> Self {
        let characters = encoding_rs::UTF_8.new_decoder();
        Self { packing: Packing::Unknown(Vec::new()), characters, text: String::new(), lines_end: 0 }
    }

    /// Takes some of the bytes.
    pub fn push(&mut self, bytes: &mut &[u8]) -> Result<(), InputError> {
        let step = match &self.packing {
            Packing::Unknown(_) => 1,
            Packing::Plain => Self::STEP,
            Packing::Gzip(_) => Self::PACKED_STEP,
        };
        let taken;
        (taken, *bytes) = bytes.split_at(step.min(bytes.len()));
        match &mut self.packing {
            Packing::Unknown(head) => {
                head.extend(taken);
                if head.len() == gzip::MAGIC.len() {
                    let head = std::mem::take(head);
                    let is_packed = head == gzip::MAGIC;
                    self.packing = if is_packed { Packing::Gzip(Box::new(Unpacker::new())) } else { Packing::Plain };
                    self.push(&mut &head[..])?;
                }
            }
            Packing::Plain => self.append(taken, false),
            Packing::Gzip(unpacker) => {
                let unpacked = unpacker.unpack(taken)?;
                self.append(&unpacked, false);
            }
        }
        Ok(())
    }

    fn append(&mut self, bytes: &[u8], is_last: bool) {
        let room = self.characters.max_utf8_buffer_length(bytes.len()).expect("a step is small");
        // The library touches all the spare room of the string that it is given.
        let mut decoded = String::with_capacity(room);
        _ = self.characters.decode_to_string(bytes, &mut decoded, is_last);
        let end = if is_last { Some(decoded.len()) } else { decoded.rfind('\n').map(|newline| newline + 1) };
        let (lines, rest) = decoded.split_at(end.unwrap_or(0));
        self.text += lines;
        if end.is_some() {
            if let Some(plain) = without_controls(&self.text[self.lines_end..]) {
                self.text.replace_range(self.lines_end.., &plain);
            }
            self.lines_end = self.text.len();
        }
        self.text += rest;
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn whole_lines(&self) -> &str {
        &self.text[..self.lines_end]
    }

    /// Gives their length.
    pub fn drop_lines(&mut self, count: usize) -> usize {
        let mut newlines = memchr::memchr_iter(b'\n', self.text.as_bytes());
        let length = count.checked_sub(1).and_then(|last| newlines.nth(last)).map_or(0, |newline| newline + 1);
        self.text.drain(..length);
        self.lines_end -= length;
        length
    }

    pub fn finish(&mut self) -> Result<String, InputError> {
        let rest = match std::mem::replace(&mut self.packing, Packing::Plain) {
            Packing::Unknown(head) => head,
            Packing::Plain => Vec::new(),
            Packing::Gzip(unpacker) => unpacker.finish()?,
        };
        self.append(&rest, true);
        Ok(std::mem::take(&mut self.text))
    }
}
