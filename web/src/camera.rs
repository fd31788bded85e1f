//! Which part of the graph is on screen.

use regscope_view::data::Rect;

const MIN_ZOOM: f32 = 0.004;
const MAX_ZOOM: f32 = 3.0;
/// Below this, text is not drawn.
const LEGIBLE_ZOOM: f32 = 0.3;
/// Below this, text is a strain to read.
const READING_ZOOM: f32 = 0.8;
const LARGE_ZOOM: f32 = 1.5;
const MARGIN: f32 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The point of the graph at the pane's top left corner.
    pub x: f32,
    pub y: f32,
    pub zoom: f32,
    /// The pane's size on screen.
    pub width: f32,
    pub height: f32,
    /// For a projector.
    pub is_large: bool,
}

impl Default for Camera {
    fn default() -> Self {
        Self { x: 0.0, y: 0.0, zoom: 1.0, width: 0.0, height: 0.0, is_large: false }
    }
}

impl Camera {
    pub fn window(self) -> Rect {
        Rect { x: self.x, y: self.y, width: self.width / self.zoom, height: self.height / self.zoom }
    }

    pub fn is_legible(self) -> bool {
        self.zoom >= LEGIBLE_ZOOM
    }

    /// Moves the picture by this many pixels on screen.
    pub fn pan(&mut self, right: f32, down: f32) {
        self.x -= right / self.zoom;
        self.y -= down / self.zoom;
    }

    /// Keeps the point at `(left, top)` of the pane where it is.
    pub fn zoom_at(&mut self, factor: f32, left: f32, top: f32) {
        self.pan(-left, -top);
        self.zoom = (self.zoom * factor).clamp(MIN_ZOOM, MAX_ZOOM);
        self.pan(left, top);
    }

    pub fn centre(&mut self, on: Rect) {
        let window = self.window();
        self.x = on.x + ((on.width - window.width) / 2.0).min(-MARGIN / 2.0);
        self.y = on.y + (on.height - window.height) / 2.0;
    }

    fn zoom_to_hold(self, rect: Rect) -> f32 {
        ((self.width - 2.0 * MARGIN) / rect.width)
            .min((self.height - 2.0 * MARGIN) / rect.height)
            .clamp(MIN_ZOOM, self.full_size())
    }

    fn full_size(self) -> f32 {
        if self.is_large { LARGE_ZOOM } else { 1.0 }
    }

    pub fn fit(&mut self, rect: Rect) {
        self.zoom = self.zoom_to_hold(rect);
        self.centre(rect);
    }

    /// Shows the first of `wishes` that fits at reading size, or else `least` at reading size.
    pub fn read(&mut self, wishes: impl IntoIterator<Item = Rect>, least: Rect) {
        match wishes.into_iter().find(|&wish| self.zoom_to_hold(wish) >= READING_ZOOM * self.full_size()) {
            Some(wish) => self.fit(wish),
            None => {
                self.zoom = self.zoom_to_hold(Rect { height: 1.0, ..least }).max(2.0 * LEGIBLE_ZOOM);
                self.centre(least);
            }
        }
    }

    /// Moves only if `rect` is not in view.
    pub fn follow(&mut self, rect: Rect) {
        let window = self.window();
        let is_across = |window: Rect| {
            window.contains(Rect { y: window.y, height: 0.0, width: rect.width.min(window.width - MARGIN), ..rect })
        };
        if !window.contains(Rect { x: window.x, width: 0.0, ..rect }) || !is_across(window) {
            self.centre(rect);
            if is_across(window) {
                self.x = window.x;
            }
        }
    }

    /// Leaves no empty room above or below a graph that could fill it.
    pub fn keep_within(&mut self, bounds: Rect) {
        let spare = bounds.height - self.window().height;
        self.y = self.y.clamp(bounds.y + spare.min(0.0), bounds.y + spare.max(0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PANE: Camera = Camera { x: 0.0, y: 0.0, zoom: 1.0, width: 800.0, height: 600.0, is_large: false };

    #[test]
    fn following_moves_only_to_what_is_out_of_view() {
        let mut camera = PANE;
        camera.follow(Rect { x: 10.0, y: 500.0, width: 300.0, height: 50.0 });
        assert_eq!(camera, PANE);
        let below = Rect { x: 10.0, y: 590.0, width: 300.0, height: 50.0 };
        camera.follow(below);
        assert!(camera.window().contains(below));
        assert_eq!(camera.x, PANE.x);
    }

    #[test]
    fn zooming_keeps_the_point_under_the_pointer() {
        let mut camera = PANE;
        camera.zoom_at(2.0, 400.0, 100.0);
        assert_eq!((camera.x + 400.0 / camera.zoom, camera.y + 100.0 / camera.zoom), (400.0, 100.0));
    }
}
