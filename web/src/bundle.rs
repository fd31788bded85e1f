//! The whole page and one case in a single HTML file, which needs no server and no network.

use crate::assets;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gloo::utils::document;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsCast;

const ELEMENT: &str = "bundle";
/// It names no origin, so the file can ask for nothing that it does not hold.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' data: blob:; worker-src blob:; \
    connect-src data:; img-src data:; style-src 'unsafe-inline'";

/// What such a file holds in place of all that the page would fetch.
#[derive(Serialize, Deserialize)]
pub struct Bundle {
    /// The case and the place, as a link's fragment.
    pub fragment: String,
    /// The worker's script, which has its module inside.
    pub worker: String,
    /// The name and text of the case's target table.
    pub table: Option<(String, String)>,
}

pub fn is_bundled() -> bool {
    document().get_element_by_id(ELEMENT).is_some()
}

/// The one that this page runs from, if any.
pub fn current() -> Option<Bundle> {
    serde_json::from_str(&document().get_element_by_id(ELEMENT)?.text_content()?).ok()
}

fn linked(relation: &str) -> Vec<String> {
    let links = document().query_selector_all(&format!("link[rel={relation}]")).into_iter();
    let links = links.flat_map(|links| (0..links.length()).filter_map(move |index| links.get(index)));
    links.filter_map(|link| link.dyn_into::<web_sys::Element>().ok()?.get_attribute("href")).collect()
}

async fn data_url(path: &str, kind: &str) -> Option<String> {
    Some(format!("data:{kind};base64,{}", STANDARD.encode(assets::get(path).await?.binary().await.ok()?)))
}

/// `None` if some part of the page cannot be fetched again.
pub async fn make(fragment: String, table: Option<String>) -> Option<String> {
    let mut styles = String::new();
    for sheet in linked("stylesheet") {
        styles += &assets::fetch(&sheet).await?;
    }
    let script = data_url(linked("modulepreload").first()?, "text/javascript").await?;
    let module = data_url(linked("preload").first()?, "application/wasm").await?;
    let start_worker = format!(
        "\nwasm_bindgen({{module_or_path:\"{}\"}}).catch(reportError);",
        data_url("worker_bg.wasm", "application/wasm").await?
    );
    let worker = assets::fetch("worker.js").await? + &start_worker;
    let table = match table {
        Some(name) => Some((name.clone(), assets::table(&name).await?)),
        None => None,
    };
    // No text inside may end the element.
    let bundle = serde_json::to_string(&Bundle { fragment, worker, table }).ok()?.replace('<', "\\u003c");
    Some(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n<title>regscope</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>{styles}</style>\n<div id=\"app\"></div>\n\
         <script type=\"application/json\" id=\"{ELEMENT}\">{bundle}</script>\n\
         <script type=\"module\">import start from \"{script}\"; await start({{module_or_path:\"{module}\"}});</script>\n</html>\n"
    ))
}
