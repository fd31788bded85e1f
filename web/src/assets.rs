//! Files that the page is served with, and fetches only when it needs them.

pub async fn fetch(path: &str) -> Option<String> {
    let response = gloo::net::http::Request::get(path).send().await.ok().filter(|response| response.ok())?;
    response.text().await.ok()
}
