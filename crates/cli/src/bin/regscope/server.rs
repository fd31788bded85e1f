//! Serves the page and one case on loopback. The case is held in memory, so no request leads to a file of the user's.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use regscope_formats::{InputError, Source};
use regscope_view::data::ServedCase;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::{Arc, RwLock};

/// The links that `regscope link` makes name it, and a browser keeps what it stores under one port.
const USUAL_PORT: u16 = 8080;

#[derive(rust_embed::Embed)]
#[folder = "$PAGE_FOLDER"]
#[allow_missing = true]
struct Page;

pub fn text_of_page(path: &str) -> Option<String> {
    String::from_utf8(Page::get(path)?.data.into()).ok()
}

pub fn has_page() -> bool {
    Page::get("index.html").is_some()
}

pub fn no_page() -> InputError {
    let help = match cfg!(debug_assertions) {
        true => "run `cargo xtask build`",
        false => "run `rustup target add wasm32-unknown-unknown`, and install it again from its repository",
    };
    InputError::new("this regscope was built without its page").with_help(help)
}

pub fn file_of_page(path: &str) -> Option<Vec<u8>> {
    Some(Page::get(path)?.data.into())
}

/// One that cannot be read is served as its error, so that the page names it too.
type File = Result<Source, InputError>;

pub struct Server {
    listener: TcpListener,
    /// In the case's routes, because the machine's other users can reach loopback too.
    secret: String,
    is_watched: bool,
    /// With its revision.
    case: RwLock<(u32, Vec<File>)>,
}

fn reply(kind: &str, body: impl IntoResponse) -> Response {
    let headers = [
        ("content-type", kind),
        ("cache-control", "no-store"),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
    ];
    (headers, body).into_response()
}

impl Server {
    pub fn bind(port: Option<u16>, files: Vec<File>, is_watched: bool) -> io::Result<Arc<Self>> {
        let ports = [port.unwrap_or(USUAL_PORT), port.unwrap_or(0)];
        let listener = TcpListener::bind(&ports.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)))[..])?;
        listener.set_nonblocking(true)?;
        let secret = format!("{:016x}", getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?);
        Ok(Arc::new(Self { listener, secret, is_watched, case: RwLock::new((0, files)) }))
    }

    pub fn address(&self) -> io::Result<String> {
        let is_empty = self.case.read().expect("no writer panics").1.is_empty();
        let fragment = if is_empty { String::new() } else { format!("#served={}", self.secret) };
        Ok(format!("http://{}/{fragment}", self.listener.local_addr()?))
    }

    pub fn replace(&self, files: Vec<File>) {
        let mut case = self.case.write().expect("no writer panics");
        *case = (case.0 + 1, files);
    }

    pub fn serve(self: Arc<Self>) -> io::Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener.try_clone()?)?;
            axum::serve(listener, get(move |request: Request| std::future::ready(self.answer(&request)))).await
        })
    }

    fn answer(&self, request: &Request) -> Response {
        // Another site's name may be made to lead here. The port is left free, for tunnels.
        let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()?.split(':').next());
        if !matches!(host, Some("127.0.0.1" | "localhost")) {
            return (StatusCode::FORBIDDEN, "regscope answers only to 127.0.0.1 and localhost\n").into_response();
        }
        let path = request.uri().path().strip_prefix('/');
        path.and_then(|path| self.part_of_case(path).or_else(|| part_of_page(path)))
            .unwrap_or_else(|| StatusCode::NOT_FOUND.into_response())
    }

    fn part_of_case(&self, path: &str) -> Option<Response> {
        let (revision, files) = &*self.case.read().ok()?;
        let case = ServedCase { revision: *revision, is_watched: self.is_watched, files: short_names(files) };
        if path == ServedCase::route(&self.secret) {
            return Some(reply("application/json", serde_json::to_vec(&case).ok()?));
        }
        let index = (0..files.len()).find(|&index| path == case.route_of_file(&self.secret, index))?;
        Some(match &files[index] {
            Ok(source) => reply("text/plain; charset=utf-8", source.text.clone()),
            Err(error) => reply(ServedCase::UNREADABLE, serde_json::to_vec(error).ok()?),
        })
    }
}

/// Without the folder that they all share. The rest of a name tells which files belong together.
fn short_names(files: &[File]) -> Vec<String> {
    fn path(file: &File) -> &Path {
        Path::new(file.as_ref().map_or_else(|error| error.file.as_deref().unwrap_or_default(), |source| &source.name))
    }
    let is_shared = |folder: &&Path| files.iter().all(|file| path(file).starts_with(folder));
    let shared = files.first().and_then(|first| path(first).ancestors().skip(1).find(is_shared));
    let short = |file| shared.and_then(|folder| path(file).strip_prefix(folder).ok()).unwrap_or(path(file));
    files.iter().map(|file| short(file).to_string_lossy().into()).collect()
}

fn part_of_page(path: &str) -> Option<Response> {
    let path = if path.is_empty() { "index.html" } else { path };
    let file = Page::get(&Page::iter().find(|name| name == path)?)?;
    Some(reply(file.metadata.mimetype(), file.data))
}
