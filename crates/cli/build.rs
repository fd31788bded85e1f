//! Tells the command where its page is: `REGSCOPE_PAGE` if that is set, `dist/` for a debug build, which reads it as it
//! runs, and otherwise one that is built here, so that `cargo install` needs no other step. Also builds the library that
//! the command preloads.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn setting(name: &str) -> PathBuf {
    env::var_os(name).expect("Cargo sets it").into()
}

fn main() {
    println!("cargo::rerun-if-env-changed=REGSCOPE_PAGE");
    let workspace = setting("CARGO_MANIFEST_DIR").join("../..");
    let page = match env::var_os("REGSCOPE_PAGE") {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", workspace.join(&folder).display());
            workspace.join(folder)
        }
        None if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() => workspace.join("dist"),
        None => build_page(&workspace),
    };
    println!("cargo::rustc-env=PAGE_FOLDER={}", page.display());
    build_preload(&workspace.join("crates/preload/src"));
}

/// Cargo cannot give one package another's shared library. The file is empty where there is no loader to take it.
fn build_preload(sources: &Path) {
    let library = setting("OUT_DIR").join("preload.so");
    let has = |name: &str, word: &str| env::var(name).is_ok_and(|words| words.split(',').any(|given| given == word));
    let is_loadable = has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu");
    if !is_loadable || !has("CARGO_FEATURE_COMMAND", "1") || !sources.exists() {
        return std::fs::write(library, []).expect("the folder is ours");
    }
    println!("cargo::rerun-if-changed={}", sources.display());
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.arg(sources.join("lib.rs")).arg("-o").arg(library).arg("--target").arg(setting("TARGET"));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-O", "-Clto", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.status().expect("rustc runs").success(), "the preloaded library did not build");
}

/// The folder is not made where the page cannot be built. `regscope open` then says what to do.
fn build_page(workspace: &Path) -> PathBuf {
    let page = setting("OUT_DIR").join("page");
    if env::var_os("CARGO_FEATURE_COMMAND").is_none() || !workspace.join("web/Cargo.toml").exists() {
        return page;
    }
    let query = ["--print", "target-libdir", "--target", "wasm32-unknown-unknown"];
    let libraries = Command::new(setting("RUSTC")).args(query).output().expect("rustc runs").stdout;
    let libraries = PathBuf::from(String::from_utf8_lossy(&libraries).trim());
    for source in ["crates", "web", "index.html"].map(|name| workspace.join(name)).iter().chain([&libraries]) {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    if !libraries.exists() {
        println!("cargo::warning=the page is left out: it needs `rustup target add wasm32-unknown-unknown`");
        return page;
    }
    let mut xtask = Command::new(setting("CARGO"));
    xtask.args(["run", "--locked", "--package", "xtask", "--", "build", "--out"]).arg(&page).current_dir(workspace);
    // The outer build holds the lock of its own folder, and its flags are for another machine than WebAssembly.
    xtask.env("CARGO_TARGET_DIR", setting("OUT_DIR").join("target"));
    for name in ["CARGO_BUILD_TARGET", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        xtask.env_remove(name);
    }
    let status = xtask.stdout(std::io::stderr()).status().expect("Cargo runs");
    assert!(status.success(), "the page did not build");
    page
}
