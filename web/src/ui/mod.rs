//! The page's parts, a file for each. A part takes the data that it shows and callbacks for what the user does,
//! and knows nothing of `app`.

pub mod banners;
mod changes;
pub mod compare;
mod cost;
mod drawing;
mod exercise;
mod finding;
pub mod functions;
mod graph;
pub mod header;
pub mod lesson;
mod locations;
mod map;
pub mod panes;
pub mod passes;
pub mod popovers;
mod practice;
mod search;
pub mod side;
mod source;
mod stack;
pub mod stepper;
pub mod welcome;
mod widgets;
