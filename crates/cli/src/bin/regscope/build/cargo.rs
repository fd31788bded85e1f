//! Cargo says which crates it compiled and which it kept, if it is asked for JSON.

use serde_json::Value;
use std::ffi::OsString;
use std::path::Path;

const SUBCOMMANDS: [&str; 9] = ["build", "b", "test", "t", "run", "r", "bench", "rustc", "install"];

pub struct Artifact {
    pub source: String,
    pub is_fresh: bool,
}

pub struct Cargo {
    pub arguments: Vec<OsString>,
    /// Whether the user asked for its JSON too.
    pub shows_messages: bool,
}

impl Cargo {
    /// `None` for another program, and for a command of Cargo's that would print no JSON.
    pub fn of(command: &[OsString]) -> Option<Self> {
        let (program, arguments) = command.split_first()?;
        let own = || arguments.iter().take_while(|word| *word != "--");
        let is_cargo = Path::new(program).file_stem()? == "cargo";
        let subcommand = own().position(|word| SUBCOMMANDS.iter().any(|known| word == known)).filter(|_| is_cargo)?;
        let mut arguments = arguments.to_vec();
        let formats = own().map(|word| word.to_string_lossy()).skip_while(|word| !word.starts_with("--message-format"));
        let formats: String = formats.take(2).collect();
        if formats.is_empty() {
            arguments.insert(subcommand + 1, "--message-format=json-render-diagnostics".into());
        }
        (formats.is_empty() || formats.contains("json"))
            .then_some(Self { arguments, shows_messages: !formats.is_empty() })
    }
}

pub fn is_message(line: &[u8]) -> bool {
    let reasons = ["compiler-artifact", "compiler-message", "build-script-executed", "build-finished"];
    let reason = line.strip_prefix(br#"{"reason":""#);
    reason.is_some_and(|reason| reasons.iter().any(|known| reason.starts_with(known.as_bytes())))
}

pub fn artifact(message: &[u8]) -> Option<Artifact> {
    let message: Value = serde_json::from_slice(message).ok()?;
    Some(Artifact { is_fresh: message["fresh"].as_bool()?, source: message["target"]["src_path"].as_str()?.into() })
}
