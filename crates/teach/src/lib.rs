//! Lessons, the judge of their exercises, and the playground's allocator. `docs/teaching.md` describes a lesson's file.

mod check;
mod handin;
mod judge;
mod lesson;
mod playground;

pub use check::check;
pub use handin::{GivenAnswer, HandIn};
pub use judge::{Answer, judge};
pub use lesson::{Exercise, Figure, Kind, Lesson, Node};
pub use playground::allocate;
