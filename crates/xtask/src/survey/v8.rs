//! Has node optimise real JavaScript and WebAssembly, in both of its dump formats.

use super::Tally;
use crate::tools;
use anyhow::Result;
use itertools::iproduct;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use xshell::{Shell, cmd};

/// The Babel parser, a minifier and a Markdown parser in JavaScript; SQLite in WebAssembly.
const PACKAGES: [&str; 4] = ["@babel/parser@7.26.2", "terser@5.36.0", "marked@12.0.2", "sql.js@1.12.0"];
const JAVASCRIPT: &str = r#"
const text = (path) => require("fs").readFileSync(require.resolve(path), "utf8");
(async () => {
  for (let round = 0; round < 3; round++) {
    require("@babel/parser").parse(text("@babel/parser"));
    await require("terser").minify(text("marked"));
    require("marked").parse(text("./node_modules/terser/README.md"));
  }
})();
"#;
const WASM: &str = r#"new WebAssembly.Module(require("fs").readFileSync("node_modules/sql.js/dist/sql-wasm.wasm"));"#;
const FLAGS: [&str; 5] =
    ["--single-threaded", "--no-maglev", "--no-concurrent-recompilation", "--no-liftoff", "--no-wasm-lazy-compilation"];

pub fn run(shell: &Shell, mut nodes: Vec<PathBuf>) -> Result<()> {
    let (regscope, npm) = (super::regscope(shell)?, tools::find(shell, "npm")?);
    if nodes.is_empty() {
        nodes.push(tools::find(shell, "node")?);
    }
    let folder = shell.create_dir("target/survey/v8")?;
    shell.write_file(folder.join("package.json"), "{}")?;
    cmd!(shell, "{npm} install --prefix {folder} --no-audit --no-fund --ignore-scripts {PACKAGES...}").run()?;
    // The dumps of all of SQLite would take some gigabytes.
    let programs = [("JavaScript", JAVASCRIPT, "*"), ("wasm", WASM, "wasm-function#2*")];
    let mut tallies = Vec::new();
    for (node, (language, script, filter), format) in iproduct!(&nodes, programs, ["JSON", "text"]) {
        let version = cmd!(shell, "{node} --version").read()?;
        let dumps = folder.join(format!("{version}-{language}-{format}"));
        shell.remove_path(&dumps)?;
        shell.create_dir(&dumps)?;
        let mut command = Command::new(node);
        command.current_dir(&folder).args(FLAGS);
        if format == "JSON" {
            command.args([
                "--trace-turbo".into(),
                format!("--trace-turbo-filter={filter}"),
                format!("--trace-turbo-path={}", dumps.display()),
            ]);
            command.arg("--trace-turbo-cfg-file=/dev/null").stdout(Stdio::null());
        } else {
            let filter = if filter == "*" { "p*" } else { "wasm-function#3*" };
            command
                .args(["--trace-turbo-graph".into(), format!("--trace-turbo-filter={filter}")])
                .stdout(std::fs::File::create(dumps.join("trace.txt"))?);
        }
        anyhow::ensure!(command.args(["--eval", script]).status()?.success(), "node {version} failed");
        let tally = Tally::of(&regscope, &dumps, |_| {
            vec!["all".into(), format!("{language} as {format}"), format!("node {version}")]
        })?;
        if tally.troubles.is_empty() {
            shell.remove_path(&dumps)?;
        }
        tallies.push(tally);
    }
    super::report(tallies)
}
