//! Lays a control-flow graph out in ranks, top to bottom.
//!
//! [`Plan`] gives blocks their ranks and long edges their lanes; layout-rs then places each rank's members side by
//! side, a bounded band of ranks at a time; and edges run in the empty channels between ranks. So no edge can cross
//! a block, and the cost stays linear where layout-rs on the whole graph would not.

mod place;
mod plan;
mod route;

pub use plan::Plan;

use crate::data::{EdgeStyle, Rect};
use std::fmt::Write;

#[derive(Clone, Copy, Debug)]
pub struct GraphEdge {
    pub from: usize,
    pub to: usize,
    pub style: EdgeStyle,
}

#[derive(Debug, Default)]
pub struct Layout {
    pub blocks: Vec<Rect>,
    /// `None` for an edge that is a stub.
    pub routes: Vec<Option<Route>>,
    pub bounds: Rect,
}

#[derive(Debug)]
pub struct Route {
    /// The corners of a line that runs only across and down or up.
    pub points: Vec<(f32, f32)>,
    pub bounds: Rect,
}

impl Plan {
    /// `sizes` are the blocks' widths and heights.
    pub fn lay_out(&self, sizes: &[(f32, f32)]) -> Layout {
        route::route(self, sizes, &place::centres(self, sizes))
    }
}

impl Route {
    /// SVG path data, with rounded corners.
    pub fn path(&self) -> String {
        const RADIUS: f32 = 8.0;
        let (first, last) = (self.points[0], self.points[self.points.len() - 1]);
        let mut path = format!("M{} {}", first.0, first.1);
        for corner in self.points.windows(3) {
            let (x, y) = corner[1];
            let toward = |(far_x, far_y): (f32, f32)| {
                let reach = |distance: f32| (distance / 2.0).clamp(-RADIUS, RADIUS);
                (x + reach(far_x - x), y + reach(far_y - y))
            };
            let (from, to) = (toward(corner[0]), toward(corner[2]));
            write!(path, "L{} {}Q{x} {y} {} {}", from.0, from.1, to.0, to.1).expect("a string takes any text");
        }
        path + &format!("L{} {}", last.0, last.1)
    }
}
