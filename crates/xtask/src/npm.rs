//! Packs `crates/wasm` for npm.

use crate::{page, tools};
use anyhow::Result;
use xshell::{Shell, cmd};

const FOLDER: &str = "target/npm/package";

pub fn pack(shell: &Shell, profile: &str) -> Result<()> {
    let module = page::compile(shell, "regscope-wasm", profile)?.join("regscope_wasm.wasm");
    shell.remove_path(FOLDER)?;
    page::bind(&module, false, &shell.create_dir(FOLDER)?)?;
    for file in shell.read_dir("crates/wasm/package")?.into_iter().chain(["LICENSE".into()]) {
        shell.copy_file(file, FOLDER)?;
    }
    let (npm, _inside) = (tools::find(shell, "npm")?, shell.push_dir("target/npm"));
    let tarball = cmd!(shell, "{npm} pack --silent ./package").read()?;
    shell.copy_file(&tarball, "regscope.tgz")?;
    Ok(shell.remove_path(tarball)?)
}
