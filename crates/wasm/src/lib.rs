//! The JavaScript interface: strings in, plain data out. `package/index.d.ts` describes it.

use itertools::Itertools;
use regscope_formats::{Case, InputError, Source, Unit};
use regscope_view::data::{Bookmark, Density};
use regscope_view::listing::FunctionListing;
use regscope_view::report::{FunctionReport, Report};
use regscope_view::{Viewer, choice};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

#[derive(Deserialize)]
struct File {
    name: String,
    text: Option<String>,
    bytes: Option<Vec<u8>>,
}

impl File {
    fn decode(&self) -> Result<Source, InputError> {
        let contents = self.text.as_ref().map(String::as_bytes).or(self.bytes.as_deref());
        let missing = || InputError::new("this file has neither `text` nor `bytes`").in_file(&self.name);
        regscope_formats::decode(&self.name, contents.ok_or_else(missing)?)
    }
}

#[derive(Default, Deserialize)]
struct Options {
    format: Option<String>,
    target: Option<String>,
    function: Option<String>,
    pass: Option<String>,
    base: Option<String>,
}

#[derive(Serialize)]
struct Listings {
    functions: Vec<FunctionListing>,
    errors: Vec<InputError>,
}

fn read(files: JsValue, options: JsValue) -> Result<(Case, Options), JsError> {
    let files: Vec<File> = serde_wasm_bindgen::from_value(files)?;
    let options = serde_wasm_bindgen::from_value::<Option<Options>>(options)?.unwrap_or_default();
    let overrides = regscope_formats::Options { format: options.format.clone(), target: options.target.clone() };
    let sources = files.iter().map(File::decode);
    let mut case = regscope_view::link::read_case(sources, &overrides).0;
    choice::narrow(&mut case, options.function.as_deref());
    choice::narrow_to_pass(&mut case, options.pass.as_deref());
    Ok((case, options))
}

fn one_function(mut case: Case) -> Result<Unit, InputError> {
    choice::most_interesting(&mut case)
        .ok_or_else(|| case.errors.into_iter().next().unwrap_or(InputError::new("no file was given")))
}

fn plain(data: &impl Serialize) -> Result<JsValue, JsError> {
    Ok(data.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

fn listings(case: Case, with_steps: bool) -> Result<JsValue, JsError> {
    let lowered =
        case.units.iter().map(|unit| unit.lower().map(|function| FunctionListing::new(&function, with_steps)));
    let (functions, errors): (_, Vec<_>) = lowered.partition_result();
    plain(&Listings { functions, errors: [case.errors, errors].concat() })
}

#[wasm_bindgen]
pub fn check(files: JsValue, options: JsValue) -> Result<JsValue, JsError> {
    let case = read(files, options)?.0;
    plain(&Report::collect(&case, case.units.iter().map(FunctionReport::check)))
}

#[wasm_bindgen]
pub fn equations(files: JsValue, options: JsValue) -> Result<JsValue, JsError> {
    listings(read(files, options)?.0, false)
}

#[wasm_bindgen]
pub fn steps(files: JsValue, options: JsValue) -> Result<JsValue, JsError> {
    listings(read(files, options)?.0, true)
}

#[wasm_bindgen]
pub fn svg(files: JsValue, options: JsValue) -> Result<String, JsError> {
    let bookmark = Bookmark { density: Some(Density::All), ..Bookmark::default() };
    Ok(regscope_view::svg::render(&mut Viewer::new(&one_function(read(files, options)?.0)?, &bookmark)?, 0))
}

#[wasm_bindgen]
pub fn link(files: JsValue, options: JsValue) -> Result<String, JsError> {
    use regscope_view::link::{LOCAL_PAGE, PUBLIC_PAGE, url};
    let (case, options) = read(files, options)?;
    Ok(url(options.base.as_deref().or(PUBLIC_PAGE).unwrap_or(LOCAL_PAGE), &one_function(case)?, &Bookmark::default()))
}
