//! An archive of the command for this machine, with the page inside.

use crate::page;
use anyhow::Result;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use xshell::{Shell, cmd};

pub fn archive(shell: &Shell) -> Result<()> {
    page::build(shell, "page")?;
    let command = build_command(shell)?;
    let name = format!("regscope-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    shell.remove_path("target/dist")?;
    let folder = shell.create_dir(format!("target/dist/{name}"))?;
    for file in [&command, "README.md", "LICENSE"] {
        shell.copy_file(file, &folder)?;
    }
    cmd!(shell, "tar --create --gzip --file target/dist/{name}.tar.gz --directory target/dist {name}").run()?;
    println!("target/dist/{name}.tar.gz");
    Ok(())
}

/// With whatever page is in `dist/`, which spares building another.
pub fn build_command(shell: &Shell) -> Result<String> {
    cmd!(shell, "cargo build --locked --release --package regscope").env("REGSCOPE_PAGE", "dist").run()?;
    Ok(format!("target/release/regscope{EXE_SUFFIX}"))
}
