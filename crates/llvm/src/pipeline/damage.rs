//! What a file shows to be wrong with one of its functions' dumps.

use regscope_core::ir::Line;
use regscope_core::{Finding, rule};

#[derive(Clone, Debug)]
pub enum Damage {
    /// A listing is incomplete or absent.
    Cut { line: Line, message: String },
    /// Other output may have broken into the listings, so a fault in them proves nothing.
    Mixed { line: Line, message: String },
}

pub(crate) const MIXED_HELP: &str =
    "give each compile a log of its own, or run one at a time; for rustc, add -C codegen-units=1";

impl Damage {
    /// Of a listing that comes after the first sign of mixing in its log.
    pub(super) fn after_mixing(line: Line, from: Line) -> Self {
        let message = format!("two compiles may have written to this log at once, from line {} on", from.number);
        Self::Mixed { line, message }
    }

    pub fn finding(&self) -> Finding {
        match self {
            Self::Cut { line, message } => Finding::new(rule::TRUNCATED, *line, message.as_str())
                .with_help("the file is cut off, or the compiler stopped here"),
            Self::Mixed { line, message } => {
                Finding::new(rule::NOT_UNDERSTOOD, *line, message.as_str()).with_help(MIXED_HELP)
            }
        }
    }
}
