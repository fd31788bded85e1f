//! The page's side of [a single HTML file](regscope_view::bundle).

use crate::assets;
use gloo::utils::document;
use regscope_view::bundle::{self, Bundle, ELEMENT};

pub fn is_bundled() -> bool {
    document().get_element_by_id(ELEMENT).is_some()
}

/// The one that this page runs from, if any.
pub fn current() -> Option<Bundle> {
    serde_json::from_str(&document().get_element_by_id(ELEMENT)?.text_content()?).ok()
}

/// `None` if some part of the page cannot be fetched again.
pub async fn make(fragment: String, table: Option<String>) -> Option<String> {
    bundle::make(fragment, table, async |path| assets::get(path).await?.binary().await.ok()).await
}
