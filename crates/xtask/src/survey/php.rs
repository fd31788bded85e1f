//! Has PHP's JIT compile real code, and checks every allocation.

use super::Tally;
use anyhow::{Result, ensure};
use itertools::iproduct;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use xshell::Shell;

const SETTINGS: [&str; 4] = ["enable_cli=1", "jit_buffer_size=512M", "jit_debug=0x2000000", "file_update_protection=0"];
const COMPILE_FOLDER: &str = r#"
    foreach (new RecursiveIteratorIterator(new RecursiveDirectoryIterator($argv[1])) as $file)
        if ($file->getExtension() == "php") try { @opcache_compile_file($file); } catch (Throwable) {}"#;

/// A script is run under both JITs. The files of a folder are only compiled, which the function JIT does as they load.
pub fn run(shell: &Shell, paths: &[PathBuf]) -> Result<()> {
    let regscope = super::regscope(shell)?;
    let folder = shell.create_dir(shell.current_dir().join("target/survey/php"))?;
    let runs = iproduct!(paths, ["function", "tracing"]).filter(|(path, jit)| !path.is_dir() || *jit == "function");
    let tallies = runs.enumerate().map(|(number, (path, jit))| {
        let (log, mut php) = (folder.join(format!("{number}.log")), Command::new("php"));
        php.args(SETTINGS.map(|setting| format!("-dopcache.{setting}"))).arg(format!("-dopcache.jit={jit}"));
        php.args(if path.is_dir() { &["-r", COMPILE_FOLDER][..] } else { &[] }).arg(path);
        let status = php.stdout(Stdio::null()).stderr(std::fs::File::create(&log)?).status()?;
        ensure!(status.success(), "php failed on {}", path.display());
        Tally::of(&regscope, &log, |_| vec!["all".into(), format!("{jit} JIT")])
    });
    super::report(tallies.collect::<Result<_>>()?)
}
