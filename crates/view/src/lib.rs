//! Turns analyses into plain data for the page and the command, into pictures, and into links.
//!
//! This crate is internal: the `regscope` crate is the stable interface.

pub mod data;
pub mod dot;
pub mod layout;
pub mod link;
pub mod listing;
pub mod report;
pub mod svg;
mod timeline;
mod viewer;

pub use timeline::{Stride, Timeline, TimelineVisit};
pub use viewer::Viewer;
