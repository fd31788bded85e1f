//! What is done to a file before any format reads it.

pub(crate) mod decode;
pub(crate) mod detect;
pub(crate) mod folder;
mod gzip;
mod landmarks;
mod prefix;
mod resumption;
pub(crate) mod stream;
