//! The library that Linux loads into a build's processes. `crates/preload` says what it does there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Empty where there is no such thing.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const NAME: &str = "regscope-preload.so";

/// The command that a compiler hands itself over to.
pub const COMMAND: &str = "REGSCOPE_COMMAND";
/// Set for a compiler that regscope runs, so that neither it nor its own tools are handed over again.
pub const INSIDE: &str = "REGSCOPE_INSIDE";
/// The folder for each thread's listings.
pub const LISTINGS: &str = "REGSCOPE_LISTINGS";

/// The library's file, which goes when this is dropped.
pub struct Preload(Option<PathBuf>);

impl Preload {
    /// `None` if the command must do without.
    pub fn into(command: &mut Command, folder: &Path) -> Option<Self> {
        let others = env::var_os("LD_PRELOAD").unwrap_or_default();
        if others.to_string_lossy().contains(NAME) {
            return Some(Self(None));
        }
        let path = folder.join(NAME);
        // The loader splits its list at these.
        if LIBRARY.is_empty() || path.to_string_lossy().contains([' ', ':']) {
            return None;
        }
        fs::write(&path, LIBRARY).ok()?;
        let this = Self(Some(path.clone()));
        if !may_be_loaded(&path) {
            return None;
        }
        command.env("LD_PRELOAD", OsString::from_iter([others.as_os_str(), " ".as_ref(), path.as_os_str()]));
        Some(this)
    }
}

/// A temporary folder may be mounted so that nothing in it runs.
fn may_be_loaded(_library: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::statvfs(_library)
        .is_ok_and(|about| !about.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC));
    #[cfg(not(target_os = "linux"))]
    false
}

impl Drop for Preload {
    fn drop(&mut self) {
        _ = self.0.as_ref().map(fs::remove_file);
    }
}
