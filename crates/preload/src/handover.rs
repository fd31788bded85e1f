//! A compiler that starts within a build becomes `regscope run` of itself, however the build named it.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

const NAMES: [&str; 13] = [
    "clang", "clang++", "clang-cl", "llc", "rustc", "lld", "ld.lld", "gcc", "g++", "gfortran", "sccache", "distcc",
    "icecc",
];

/// A name may follow a triple and carry a version. `clang-tidy` is no compiler, and nor is a test named `rustc_tools`.
fn is_compiler(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    NAMES.iter().any(|known| name.strip_suffix(known).is_some_and(|triple| triple.is_empty() || triple.ends_with('-')))
}

pub fn hand_over_if_compiler() {
    let Some(regscope) = env::var_os("REGSCOPE_COMMAND").filter(|_| env::var_os("REGSCOPE_INSIDE").is_none()) else {
        return;
    };
    let (Ok(program), mut arguments) = (env::current_exe(), env::args_os()) else { return };
    if program.file_name().and_then(|name| name.to_str()).is_some_and(is_compiler) {
        let mut called = std::ffi::OsString::from("--called=");
        called.extend(arguments.next());
        // If this fails the compiler runs as it is, and its object is counted as not checked.
        _ = Command::new(regscope).arg("run").arg(called).arg("--").arg(program).args(arguments).exec();
    }
}
