//! What the benchmarks run on. `docs/performance.md` has the method and the figures.

pub mod program;
pub mod shapes;

use std::time::{Duration, Instant};

/// The least time that the work takes, of at least three runs and a fifth of a second.
pub fn fastest<T>(mut work: impl FnMut() -> T) -> Duration {
    let (start, mut least) = (Instant::now(), Duration::MAX);
    for _ in (0..).take_while(|&run| run < 3 || start.elapsed() < Duration::from_millis(200)) {
        let began = Instant::now();
        std::hint::black_box(work());
        least = least.min(began.elapsed());
    }
    least
}
