//! Files that the page is served with, and fetches only when it needs them.

use gloo::net::http::{Request, Response};

pub async fn get(path: &str) -> Option<Response> {
    Request::get(path).send().await.ok().filter(Response::ok)
}

pub async fn fetch(path: &str) -> Option<String> {
    get(path).await?.text().await.ok()
}

pub async fn table(name: &str) -> Option<String> {
    fetch(&format!("tables/{name}.txt")).await
}
