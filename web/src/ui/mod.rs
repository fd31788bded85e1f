//! The page's parts, a file for each. A part takes the data that it shows and callbacks for what the user does,
//! and knows nothing of `app`.

pub mod banners;
pub mod compare;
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
pub mod popovers;
mod practice;
pub mod side;
mod source;
pub mod stepper;
pub mod welcome;
mod widgets;
