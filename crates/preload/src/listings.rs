//! LLVM prints a listing to standard error a word at a time, from as many threads as it has. Here each thread's listings
//! are gathered, and go whole to a file of its own. All else goes on to standard error at once.

use crate::write_to_standard_error;
use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_HELD_BYTES: usize = 1 << 16;

/// The folder, and the source's name if this process is one of clang's jobs.
static DESTINATION: OnceLock<(PathBuf, String)> = OnceLock::new();
static FILES: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Outside,
    /// A heading's comment sign is written on its own, so the next write decides.
    AfterSign,
    InListing,
    OnLastLine,
}

struct Gatherer {
    state: State,
    held: Vec<u8>,
    file: Option<File>,
}

thread_local! {
    static GATHERER: RefCell<Gatherer> =
        const { RefCell::new(Gatherer { state: State::Outside, held: Vec::new(), file: None }) };
}

/// Whether this process's listings are wanted.
pub fn start() -> bool {
    let Some(folder) = std::env::var_os("REGSCOPE_LISTINGS") else { return false };
    let source = std::env::args_os().skip_while(|word| word != "-main-file-name").nth(1).unwrap_or_default();
    let name = Path::new(&source).file_name().map_or("thread".into(), |name| name.to_string_lossy());
    DESTINATION.set((folder.into(), name.into())).is_ok()
}

/// False if the bytes are still to be written.
pub fn take(bytes: &[u8]) -> bool {
    // A signal handler may write while this thread is in here, and a destructor after its storage is gone.
    let add = |gatherer: &RefCell<Gatherer>| gatherer.try_borrow_mut().is_ok_and(|mut gatherer| gatherer.add(bytes));
    DESTINATION.get().is_some() && GATHERER.try_with(add).unwrap_or(false)
}

impl Gatherer {
    fn add(&mut self, bytes: &[u8]) -> bool {
        use State::*;
        self.state = match self.state {
            Outside if bytes == b"# " => AfterSign,
            Outside => return false,
            AfterSign if bytes.starts_with(b"*** IR Dump ") => InListing,
            AfterSign => {
                write_to_standard_error(&std::mem::take(&mut self.held));
                self.state = Outside;
                return self.add(bytes);
            }
            // LLVM has crashed, and the user is to hear of it.
            InListing | OnLastLine if bytes.starts_with(b"PLEASE submit ") || bytes.starts_with(b"Stack dump:") => {
                self.save();
                self.state = Outside;
                return false;
            }
            InListing if bytes.starts_with(b"\n# End machine code for ") => OnLastLine,
            OnLastLine if bytes.ends_with(b"\n\n") => Outside,
            state => state,
        };
        self.held.extend_from_slice(bytes);
        if self.state == Outside || self.held.len() > MAX_HELD_BYTES {
            self.save();
        }
        true
    }

    fn save(&mut self) {
        if let (None, Some((folder, name))) = (&self.file, DESTINATION.get()) {
            let number = FILES.fetch_add(1, Ordering::Relaxed);
            self.file = File::create_new(folder.join(format!("{name}.{}-{number}.log", std::process::id()))).ok();
        }
        // regscope reads standard error too, so a full disk drops no function unnoticed.
        if self.file.as_mut().is_none_or(|file| file.write_all(&self.held).is_err()) {
            write_to_standard_error(&self.held);
        }
        self.held.clear();
    }
}
