//! What stops the reading of a unit.

use regscope_core::ir::Line;

/// An error on a line of the unit that is being read.
pub(super) struct Error(pub Line, pub String);

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;
