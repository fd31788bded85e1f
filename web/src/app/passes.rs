//! Moving between the passes of the function on show.

use super::App;
use crate::protocol::Request;
use crate::state::{Errand, Shown};
use regscope_view::data::{Bookmark, Scope};

impl App {
    /// One request is in flight at a time, because the selection that it carries is that of the pass on show.
    pub(super) fn choose_pass(&mut self, pass: Option<usize>) {
        let Some(shown) = &mut self.shown else { return };
        let is_in_flight = shown.wanted_pass.is_some();
        if !is_in_flight && pass == shown.pipeline.current {
            return;
        }
        (shown.wanted_pass, self.player) = (pass, None);
        if is_in_flight && pass.is_some() {
            return;
        }
        let Bookmark { selection, density, scope, pane, .. } = shown.bookmark();
        let pass = pass.map(|index| shown.pipeline.passes[index].label.clone());
        let scope = if scope == Scope::Path { Scope::All } else { scope };
        self.worker.send(Request::ShowPass(Bookmark { pass, selection, density, scope, pane, ..Bookmark::default() }));
    }

    /// Where the selection of the pass that is being left stands in the pane, if it is in view.
    pub(super) fn place_to_keep(&self, earlier: &Shown) -> Option<Errand> {
        if let Some(pending @ Errand::Keep { .. }) = earlier.errand {
            return Some(pending);
        }
        let rect = earlier.frame.selected.as_ref()?.rect;
        let window = self.camera.window();
        window.intersects(rect).then_some(Errand::Keep { right: rect.x - window.x, down: rect.y - window.y })
    }
}
