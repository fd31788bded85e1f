//! Files that gzip has packed, whatever their names.

use crate::InputError;
use flate2::write::MultiGzDecoder;
use std::io::{self, Write};

pub(super) const MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) struct Unpacker(MultiGzDecoder<Vec<u8>>);

impl Unpacker {
    pub fn new() -> Self {
        Self(MultiGzDecoder::new(Vec::new()))
    }

    pub fn unpack(&mut self, packed: &[u8]) -> Result<Vec<u8>, InputError> {
        self.0.write_all(packed).and_then(|()| self.0.flush()).map_err(damaged)?;
        Ok(std::mem::take(self.0.get_mut()))
    }

    pub fn finish(self) -> Result<Vec<u8>, InputError> {
        self.0.finish().map_err(damaged)
    }
}

fn damaged(error: io::Error) -> InputError {
    InputError::new(format!("cannot unpack it: {error}"))
        .with_help("this gzip file may be cut off or damaged; `gzip -t` tests it")
}
