// With the fast allocator and -fast-isel, LLVM leaves out a reload in the landing pad.
static SHOWN: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

#[inline(never)]
pub extern "C" fn show(a: u64, b: u64, c: u64) {
    SHOWN.fetch_add(std::hint::black_box(a) + b * c, std::sync::atomic::Ordering::Relaxed);
}

struct Guard(u64);

impl Drop for Guard {
    fn drop(&mut self) {
        show(7, 8, self.0)
    }
}

#[inline(never)]
pub fn add(a: u64, b: u64, may_panic: fn()) {
    let guard = Guard(a + b);
    may_panic();
    std::mem::forget(guard);
}
