//! Files that gzip has packed, whatever their names.

use crate::{InputError, MAX_INPUT_BYTES};
use flate2::bufread::MultiGzDecoder;
use std::borrow::Cow;
use std::io::Read;

const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Stops one byte past the limit on a file's size.
pub(crate) fn unpack(bytes: &[u8]) -> Result<Cow<'_, [u8]>, InputError> {
    if !bytes.starts_with(&MAGIC) {
        return Ok(bytes.into());
    }
    let mut unpacked = Vec::new();
    match MultiGzDecoder::new(bytes).take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut unpacked) {
        Ok(_) => Ok(unpacked.into()),
        Err(error) => Err(InputError::new(format!("cannot unpack it: {error}"))
            .with_help("this gzip file may be cut off or damaged; `gzip -t` tests it")),
    }
}
