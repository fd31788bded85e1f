//! The page and its worker. The worker reads, solves and lays out; the page draws what it is sent.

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
mod progress;
mod protocol;
mod served;
mod storage;
mod tutor;
mod ui;
mod worker;

pub use app::App;
pub use protocol::StructuredClone;
pub use tutor::Tutor;
pub use worker::Checker;
