//! The JavaScript interface: strings in, plain data out.

use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

#[derive(Deserialize)]
struct File {
    name: String,
    text: String,
}

#[derive(Default, Deserialize)]
struct Options {
    format: Option<String>,
    target: Option<String>,
}

/// Checks every function in `files`, an array of `{name, text}`, and returns what `regscope check --json` prints.
/// `options` may give a `format` and a `target`.
#[wasm_bindgen]
pub fn check(files: JsValue, options: JsValue) -> Result<JsValue, JsError> {
    let files: Vec<File> = serde_wasm_bindgen::from_value(files)?;
    let Options { format, target } = serde_wasm_bindgen::from_value::<Option<Options>>(options)?.unwrap_or_default();
    let mut options = regscope::Options::default();
    (options.format, options.target) = (format, target);
    let report = regscope::check(files.into_iter().map(|file| (file.name, file.text)), &options);
    Ok(report.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}
