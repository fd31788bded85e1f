//! Turns analyses into plain data for the page and the command, into pictures, and into links.
//!
//! This crate is internal: the `regscope` crate is the stable interface.

pub mod bundle;
pub mod choice;
mod compare;
pub mod cost;
pub mod data;
pub mod dot;
mod draft;
mod glossary;
pub mod layout;
pub mod link;
pub mod listing;
mod markdown;
mod origin;
mod pipeline;
mod repair;
pub mod report;
pub mod svg;
pub mod symbols;
mod timeline;
mod viewer;

pub use compare::{baseline, compare};
pub use draft::Draft;
pub use markdown::fence;
pub use pipeline::{ListedPass, Pipeline};
pub use repair::plant;
pub use timeline::{Stride, Timeline, TimelineVisit};
pub use viewer::{Landmark, Viewer};
