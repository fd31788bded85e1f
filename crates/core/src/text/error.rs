use serde::{Deserialize, Serialize};
use std::fmt;

/// Input that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct InputError {
    pub message: String,
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
    /// What to do instead.
    pub help: Option<String>,
}

impl InputError {
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, line: None, help: None }
    }

    #[doc(hidden)]
    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    #[doc(hidden)]
    pub fn at_line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    #[doc(hidden)]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for InputError {}
