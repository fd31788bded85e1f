//! The files that `regscope open` serves with the page.

use crate::assets;
use crate::files::FileHandle;
use regscope_view::data::ServedCase;
use wasm_bindgen::JsCast;

/// `None` once the command has ended.
pub async fn listing(secret: &str) -> Option<ServedCase> {
    assets::get(&ServedCase::route(secret)).await?.json().await.ok()
}

/// `None` too if the listing is out of date.
pub async fn files(secret: &str, case: &ServedCase) -> Option<Vec<FileHandle>> {
    let mut files = Vec::new();
    for (index, name) in case.files.iter().enumerate() {
        // A large file never enters the page's own memory.
        let response = web_sys::Response::from(assets::get(&case.route_of_file(secret, index)).await?);
        let blob = wasm_bindgen_futures::JsFuture::from(response.blob().ok()?).await.ok()?;
        files.push(FileHandle::from_part(name, &blob, &blob.unchecked_ref::<web_sys::Blob>().type_())?);
    }
    Some(files)
}
