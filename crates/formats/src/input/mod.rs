//! What is done to a file before any format reads it.

pub(crate) mod decode;
pub(crate) mod detect;
pub(crate) mod folder;
pub(crate) mod gzip;
mod landmarks;
pub(crate) mod prefix;
