//! What `regscope run` must clear away however it ends: the compiler, the links that it writes through, and the folder.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

struct Leftovers {
    compiler: Option<u32>,
    links: Vec<&'static str>,
    folder: Option<PathBuf>,
}

/// Each thing is made and listed under this lock, so that a signal cannot come between.
static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { compiler: None, links: Vec::new(), folder: None });

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Leftovers {
    fn remove_links(&mut self) {
        for link in self.links.drain(..) {
            _ = fs::remove_file(link);
        }
    }

    fn remove_files(&mut self) {
        self.remove_links();
        if let Some(folder) = self.folder.take() {
            _ = fs::remove_dir_all(folder);
        }
    }
}

/// A temporary folder for the dumps. It goes, with the links, when this is dropped or a signal ends the command.
pub struct Scratch {
    folder: PathBuf,
}

impl Scratch {
    pub fn new(parent: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        signals::watch()?;
        let mut leftovers = leftovers();
        let folder = tempfile::Builder::new().prefix("regscope-").tempdir_in(std::path::absolute(parent)?)?.keep();
        leftovers.folder = Some(folder.clone());
        Ok(Self { folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn keep(&self) {
        leftovers().folder = None;
    }

    /// Makes a name in the current folder lead to the compiler's standard error, until the compiler ends.
    pub fn divert(&self, name: &'static str) -> io::Result<()> {
        let mut leftovers = leftovers();
        #[cfg(unix)]
        let link = std::os::unix::fs::symlink("/dev/stderr", name);
        #[cfg(not(unix))]
        let link = Err(io::Error::from(io::ErrorKind::Unsupported));
        link.map(|()| leftovers.links.push(name))
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut leftovers = leftovers();
        let child = command.spawn()?;
        leftovers.compiler = Some(child.id());
        Ok(child)
    }

    /// Does not return if a signal to this command is what ended the compiler.
    pub fn compiler_ended(&self) {
        leftovers().compiler = None;
        #[cfg(unix)]
        signals::yield_if_caught();
        leftovers().remove_links();
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        leftovers().remove_files();
    }
}

#[cfg(unix)]
mod signals {
    use super::leftovers;
    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Arc, LazyLock};
    use std::time::Duration;
    use std::{fs, io, thread};

    const POLL_INTERVAL: Duration = Duration::from_millis(10);

    static IS_CAUGHT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

    pub fn watch() -> io::Result<()> {
        let ignored = ignored();
        let fatal = [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
        let mut signals = Signals::new(fatal.clone())?;
        for signal in fatal {
            signal_hook::flag::register(signal, IS_CAUGHT.clone())?;
        }
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let mut leftovers = leftovers();
            // A compiler that outlived its links would write files in their place.
            if let Some(compiler) = leftovers.compiler.and_then(|id| Pid::from_raw(id as i32)) {
                stop(compiler, signal, &mut signals);
            }
            leftovers.remove_files();
            _ = signal_hook::low_level::emulate_default_handler(signal);
        });
        Ok(())
    }

    /// A bit for each signal that is to stay ignored, as under `nohup`. Only Linux tells.
    fn ignored() -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
    }

    /// Passes the signal on, and waits. A second signal kills a compiler that will not stop.
    fn stop(compiler: Pid, signal: i32, signals: &mut Signals) {
        _ = kill_process(compiler, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while let Ok(None) = waitid(WaitId::Pid(compiler), options) {
            if signals.pending().next().is_some() {
                _ = kill_process(compiler, Signal::KILL);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// The thread that watches is about to end the process.
    pub fn yield_if_caught() {
        while IS_CAUGHT.load(Ordering::SeqCst) {
            thread::park();
        }
    }
}
