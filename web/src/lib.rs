//! The page and its worker. The worker reads, solves and lays out; the page draws what it is sent.

mod action;
mod address;
mod app;
mod assets;
mod bundle;
mod camera;
mod course;
mod examples;
mod files;
mod folders;
mod lease;
mod lesson_worker;
mod progress;
mod protocol;
mod reading;
mod served;
mod state;
mod storage;
mod ui;
mod worker;

pub use app::App;
pub use lesson_worker::LessonWorker;
pub use protocol::StructuredClone;
pub use worker::Checker;
