//! What the server of `regscope open` answers. The browser tests have the page's side.

use crate::support::{read, root};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

const LOOPS: &str = "web/examples/three-loops.ra";

struct Served {
    child: Child,
    host: String,
    fragment: String,
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Served {
    fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regscope"));
        command.args(["open", "--no-browser", "--port", "0"]).args(arguments).current_dir(root());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let address = address.expect("the page is in dist/, as `cargo xtask test` leaves it").unwrap();
        let (host, fragment) = address.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self { child, host: host.into(), fragment: fragment.into() }
    }

    /// The status and the body.
    fn ask(&self, request: &str, host: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.host).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.ask(&format!("GET {path}"), &self.host)
    }
}

#[test]
fn only_the_page_and_the_named_files_are_served_and_only_on_loopback() {
    let served = Served::start(&[LOOPS]);
    let case = format!("/case/{}", served.fragment.strip_prefix("#served=").unwrap());
    assert!(served.host.starts_with("127.0.0.1:"));
    assert!(served.get("/?embed").1.contains("<title>regscope</title>"));
    assert_eq!(served.get(&case).1, r#"{"revision":0,"is_watched":false,"files":["three-loops.ra"]}"#);
    assert_eq!(served.get(&format!("{case}/0/0")), (200, read(LOOPS)));

    let own_file = format!("/{}", root().join("Cargo.toml").display());
    let others =
        ["/../Cargo.toml", "/%2e%2e/Cargo.toml", "/Cargo.toml", &own_file, "/case/0", "/case/0/0/0", "/tables"];
    for path in others.into_iter().chain([&*format!("{case}/0/1"), &format!("{case}/1/0")]) {
        assert_eq!(served.get(path).0, 404, "{path}");
    }
    for (host, status) in [("localhost:9", 200), ("example.org", 403), ("127.0.0.1.example.org", 403), ("", 403)] {
        assert_eq!(served.ask(&format!("GET {case}"), host).0, status, "{host}");
    }
    assert_eq!(served.ask("DELETE /", &served.host).0, 405);
}

#[test]
fn the_address_carries_the_choices() {
    let served = Served::start(&[LOOPS, "--function", "retry", "--format", "ra"]);
    assert!(served.fragment.ends_with("&format=ra&function=2"), "{}", served.fragment);
    let served = Served::start(&[LOOPS, "tests/llvm/pipeline/five-passes.log", "--pass", "branch-folder"]);
    assert!(served.fragment.ends_with("&pass=branch-folder&function=3"), "{}", served.fragment);
    assert_eq!(Served::start(&[]).fragment, "");
}

#[test]
fn what_cannot_be_shown_is_refused_in_the_terminal() {
    let served = Served::start(&[]);
    let taken_port = served.host.rsplit(':').next().unwrap();
    for (arguments, cause) in [
        (["absent.log", "--port", "0"], "cannot read it"),
        ([LOOPS, "--function", "absent"], "no function is named"),
        ([LOOPS, "--pass", "absent"], "around the pass `absent`"),
        ([LOOPS, "--port", taken_port], "try another --port"),
    ] {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("regscope");
        let output = command.args(["open", "--no-browser"]).args(arguments).current_dir(root()).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{cause}");
    }
}
