//! Packs `crates/wasm` for npm.

use crate::tools;
use anyhow::Result;
use xshell::{Shell, cmd};

const FOLDER: &str = "target/npm/package";

pub fn pack(shell: &Shell, profile: &str) -> Result<()> {
    tools::for_page(shell)?;
    cmd!(shell, "cargo build --locked --profile {profile} --package regscope-wasm --target wasm32-unknown-unknown")
        .run()?;
    shell.remove_path(FOLDER)?;
    let module = format!("target/wasm32-unknown-unknown/{profile}/regscope_wasm.wasm");
    cmd!(shell, "wasm-bindgen --target web --no-typescript --out-dir {FOLDER} {module}").run()?;
    for file in shell.read_dir("crates/wasm/package")?.into_iter().chain(["LICENSE".into()]) {
        shell.copy_file(file, FOLDER)?;
    }
    let (npm, _inside) = (tools::find(shell, "npm")?, shell.push_dir("target/npm"));
    let tarball = cmd!(shell, "{npm} pack --silent ./package").read()?;
    shell.copy_file(&tarball, "regscope.tgz")?;
    Ok(shell.remove_path(tarball)?)
}
