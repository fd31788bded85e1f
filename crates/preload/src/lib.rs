//! What `regscope run` puts in `LD_PRELOAD`. It changes nothing that a compiler computes.
//!
//! This is the project's only unsafe code.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod handover;
mod listings;

use std::ffi::c_int;

const STANDARD_ERROR: c_int = 2;

unsafe extern "C" {
    /// glibc's other name for the function that this library replaces.
    fn __write(file: c_int, bytes: *const u8, length: usize) -> isize;
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    if !listings::start() {
        handover::hand_over_if_compiler();
    }
}

fn write_to_standard_error(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        // SAFETY: the pointer and the length are a slice's.
        match unsafe { __write(STANDARD_ERROR, bytes.as_ptr(), bytes.len()) } {
            ..=0 => return,
            written => bytes = &bytes[written as usize..],
        }
    }
}

/// # Safety
/// As for the C library's: `bytes` points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn write(file: c_int, bytes: *const u8, length: usize) -> isize {
    // SAFETY: the caller vouches for both.
    unsafe {
        if file == STANDARD_ERROR && length > 0 && listings::take(std::slice::from_raw_parts(bytes, length)) {
            return length as isize;
        }
        __write(file, bytes, length)
    }
}
