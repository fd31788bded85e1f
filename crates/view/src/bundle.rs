//! The whole page and one case in a single HTML file, which needs no server and no network.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// The id of the element that holds the [`Bundle`].
pub const ELEMENT: &str = "bundle";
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

fn data_url(kind: &str, bytes: &[u8]) -> String {
    format!("data:{kind};base64,{}", STANDARD.encode(bytes))
}

/// `fetch` gives a file of the page by its path. `None` if one is missing.
pub async fn make(
    fragment: String,
    table: Option<String>,
    fetch: impl AsyncFn(&str) -> Option<Vec<u8>>,
) -> Option<String> {
    let text = async |path: &str| String::from_utf8(fetch(path).await?).ok();
    let mut styles = String::new();
    for link in text("index.html").await?.split("rel=\"stylesheet\" href=\"").skip(1) {
        styles += &text(link.split('"').next()?).await?;
    }
    let script = data_url("text/javascript", &fetch("page.js").await?);
    let module = data_url("application/wasm", &fetch("page_bg.wasm").await?);
    let start_worker = format!(
        "\nwasm_bindgen({{module_or_path:\"{}\"}}).catch(reportError);",
        data_url("application/wasm", &fetch("worker_bg.wasm").await?)
    );
    let worker = text("worker.js").await? + &start_worker;
    let table = match table {
        Some(name) => Some((name.clone(), text(&format!("tables/{name}.txt")).await?)),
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
