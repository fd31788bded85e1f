//! Builds the page from `index.html`, with nothing but Rust, because `cargo install` has nothing else.
//! Trunk reads the same `data-trunk` links.

use crate::tools::{self, WASM_TARGET};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Shell, cmd};

/// The folder of the package's modules.
pub fn compile(shell: &Shell, package: &str, profile: &str) -> Result<PathBuf> {
    tools::wasm_target(shell)?;
    cmd!(shell, "cargo build --locked --profile {profile} --package {package} --target {WASM_TARGET}").run()?;
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(shell.current_dir().join(target).join(WASM_TARGET).join(profile))
}

/// Writes `NAME.js` and `NAME_bg.wasm`. A worker gets a classic script, and anything else a module.
pub fn bind(module: &Path, is_worker: bool, out: &Path) -> Result<()> {
    let mut bindgen = Bindgen::new();
    if is_worker { bindgen.no_modules(true) } else { bindgen.web(true) }?;
    bindgen.input_path(module).typescript(false).omit_default_module_path(false).generate(out)
}

pub fn build(shell: &Shell, profile: &str) -> Result<()> {
    shell.remove_path("dist")?;
    build_in(shell, profile, "dist".as_ref())
}

pub fn build_in(shell: &Shell, profile: &str, out: &Path) -> Result<()> {
    let modules = compile(shell, "regscope-web", profile)?;
    let out = shell.create_dir(out)?;
    let mut html = String::new();
    for line in shell.read_file("index.html")?.lines() {
        let line = if line.contains("data-trunk") { place(shell, line, &modules, &out)? } else { line.into() };
        if !line.is_empty() {
            html += &line;
            html.push('\n');
        }
    }
    Ok(shell.write_file(out.join("index.html"), html)?)
}

/// Puts a link's asset in `out`, and gives the HTML that stands for it.
fn place(shell: &Shell, link: &str, modules: &Path, out: &Path) -> Result<String> {
    let attribute = |name: &str| {
        let value = link.split_once(&format!(" {name}=\"")).and_then(|(_, rest)| rest.split('"').next());
        value.with_context(|| format!("index.html: no {name} in {link}"))
    };
    let (kind, source) = (attribute("rel")?, attribute("href")?);
    let name = source.rsplit('/').next().unwrap_or(source);
    Ok(match kind {
        "icon" | "css" | "copy-file" => {
            shell.copy_file(source, out)?;
            let relation = if kind == "css" { "stylesheet" } else { kind };
            if kind == "copy-file" { String::new() } else { format!(r#"    <link rel="{relation}" href="{name}" />"#) }
        }
        "copy-dir" => {
            let folder = shell.create_dir(out.join(name))?;
            for file in shell.read_dir(source)? {
                shell.copy_file(file, &folder)?;
            }
            String::new()
        }
        "rust" => {
            let (name, is_worker) = (attribute("data-bin")?, link.contains("data-loader-shim"));
            bind(&modules.join(format!("{name}.wasm")), is_worker, out)?;
            if is_worker {
                // The page hears of an uncaught error, but not of a rejected promise.
                let start = format!(r#"wasm_bindgen({{module_or_path:"./{name}_bg.wasm"}}).catch(reportError);"#);
                let loader = format!(r#"importScripts("./{name}.js");{start}"#);
                shell.write_file(out.join(format!("{name}_loader.js")), loader)?;
                return Ok(String::new());
            }
            format!(
                r#"    <link rel="modulepreload" href="./{name}.js" />
    <link rel="preload" href="./{name}_bg.wasm" as="fetch" crossorigin />
    <script type="module" src="start.js" data-script="./{name}.js" data-module="./{name}_bg.wasm"></script>"#
            )
        }
        _ => bail!("index.html: a link of the kind {kind} cannot be built"),
    })
}
