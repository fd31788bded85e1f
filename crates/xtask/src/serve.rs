//! Serves the page on loopback, and builds it again when a source changes.

use crate::page;
use anyhow::{Result, anyhow};
use notify::{Event, RecursiveMode, Watcher};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use tiny_http::{Header, Request, Response, Server};
use walkdir::WalkDir;
use xshell::Shell;

const SOURCE_FOLDERS: [&str; 2] = ["crates", "web"];
const SOURCE_FILES: [&str; 3] = ["index.html", "Cargo.toml", "Cargo.lock"];
/// Saving a file, or changing branch, makes a burst of events.
const QUIET: Duration = Duration::from_millis(200);

/// The last page that built, by URL path. It is kept in memory so that a reload never gets half of a build.
type Files = HashMap<String, Vec<u8>>;

pub fn run(shell: &Shell, port: u16) -> Result<()> {
    // A port that is taken should fail now, and not after the build.
    let server = Server::http(("127.0.0.1", port)).map_err(|error| anyhow!("cannot listen on port {port}: {error}"))?;
    let (_watcher, changes) = watch(shell)?;
    let files = Arc::new(Mutex::new(build(shell)?));
    println!("Serving the page at http://{}/", server.server_addr());

    let served = files.clone();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            respond(request, &served);
        }
    });
    while changes.recv().is_ok() {
        while changes.recv_timeout(QUIET).is_ok() {}
        match build(shell) {
            Ok(built) => {
                *files.lock().expect("no holder panics") = built;
                println!("Built the page again; reload to see it");
            }
            Err(error) => eprintln!("error: {error}\nThe last page that built is still served"),
        }
    }
    Ok(())
}

fn watch(shell: &Shell) -> Result<(impl Watcher, mpsc::Receiver<()>)> {
    let root = shell.current_dir();
    let sources: Vec<_> = SOURCE_FOLDERS.iter().chain(&SOURCE_FILES).map(|name| root.join(name)).collect();
    let (sender, changes) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let Ok(Event { kind, paths, .. }) = event else { return };
        // The build itself reads the sources.
        if !kind.is_access() && paths.iter().any(|path| sources.iter().any(|source| path.starts_with(source))) {
            _ = sender.send(());
        }
    })?;
    // An editor may replace a file as it saves it, so the file's folder is what is watched.
    watcher.watch(&root, RecursiveMode::NonRecursive)?;
    for folder in SOURCE_FOLDERS {
        watcher.watch(&root.join(folder), RecursiveMode::Recursive)?;
    }
    Ok((watcher, changes))
}

fn build(shell: &Shell) -> Result<Files> {
    page::build(shell, "page-test")?;
    let folder = shell.current_dir().join("dist");
    let mut files = Files::new();
    for entry in WalkDir::new(&folder) {
        let path = entry?.into_path();
        if path.is_file() {
            let name = path.strip_prefix(&folder)?.to_string_lossy().replace('\\', "/");
            files.insert(format!("/{name}"), shell.read_binary_file(&path)?);
        }
    }
    Ok(files)
}

fn respond(request: Request, files: &Mutex<Files>) {
    let path = match request.url().split('?').next() {
        None | Some("/") => "/index.html",
        Some(path) => path,
    };
    let contents = files.lock().expect("no holder panics").get(path).cloned();
    let header = |name: &str, value: &str| Header::from_bytes(name, value).expect("it is ASCII");
    let response = match contents {
        Some(contents) => Response::from_data(contents)
            .with_header(header("Content-Type", mime_guess::from_path(path).first_or_text_plain().as_ref()))
            .with_header(header("Cache-Control", "no-store")),
        None => Response::from_string("not found").with_status_code(404),
    };
    // The browser may have gone away.
    _ = request.respond(response);
}
