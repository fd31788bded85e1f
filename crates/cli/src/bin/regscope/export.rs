//! `regscope export`: the page and one function in a single HTML file.

use crate::arguments::Input;
use crate::commands::with_one_function;
use crate::{Finished, server};
use regscope::InputError;
use regscope_formats::Unit;
use regscope_view::data::Bookmark;
use regscope_view::{bundle, link};
use std::path::Path;

pub fn export(input: &Input, output: &Path) -> Finished {
    with_one_function(input, Some(output), html)
}

pub fn html(unit: &Unit) -> Result<String, InputError> {
    let fragment = link::fragment(&link::pack(unit), &Bookmark::default());
    let making = bundle::make(fragment, unit.table().map(Into::into), async |path| server::file_of_page(path));
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.ok().and_then(|runtime| runtime.block_on(making)).ok_or_else(server::no_page)
}
