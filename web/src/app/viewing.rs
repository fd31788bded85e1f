//! The function that is shown, and the frames that the worker draws of it.

use super::{App, Msg};
use crate::Checker;
use crate::protocol::Request;
use crate::state::{Errand, Shown};
use gloo::timers::callback::Timeout;
use gloo::worker::WorkerBridge;
use regscope_core::Verdict;
use regscope_view::Pipeline;
use regscope_view::data::{Bookmark, Cursor, Frame, Overview, Pane, Rect, RepairView};
use std::rc::Rc;

/// In a larger function the search would hold up stepping, so it waits to be asked for.
const MAX_ROWS_FOR_REPAIRS: usize = 1500;
const MAX_ROWS_FOR_REPAIRS_OF_PASS: usize = 300;
/// Browsers limit how often the address may change.
const ADDRESS_MILLISECONDS: u32 = 120;

impl Shown {
    pub(super) fn lay_out_again(&self, worker: &WorkerBridge<Checker>, change: impl FnOnce(&mut Bookmark)) {
        let mut bookmark = self.bookmark();
        change(&mut bookmark);
        worker.send(Request::Show { function: self.function, bookmark, draft: None });
    }

    pub(super) fn look_for_repairs(&mut self, worker: &WorkerBridge<Checker>) {
        if !self.is_repairing {
            self.is_repairing = true;
            worker.send(Request::Repair(self.finding));
        }
    }

    fn is_quick_to_repair(&self) -> bool {
        let most = if self.overview.pass.is_some() { MAX_ROWS_FOR_REPAIRS_OF_PASS } else { MAX_ROWS_FOR_REPAIRS };
        self.overview.row_count <= most
    }

    pub(super) fn go_to(&mut self, step: usize) {
        (self.step, self.errand) = (step.min(self.overview.timeline.last_step()), Some(Errand::Step));
    }
}

impl App {
    pub(super) fn show(
        &mut self,
        function: usize,
        verdict: Verdict,
        pipeline: Pipeline,
        overview: Overview,
        step: usize,
        bookmark: Bookmark,
    ) {
        if self.case.is_none() {
            return;
        }
        let finding = if bookmark.finding < overview.findings.len() { bookmark.finding } else { 0 };
        let usual_step =
            overview.findings.get(finding).and_then(|finding| finding.step).unwrap_or(overview.timeline.last_step());
        let title = self.lesson().map_or(&overview.name, |open| &open.lesson.title);
        gloo::utils::document().set_title(&format!("{title} · regscope"));
        // The user may have changed panes while the request was in flight.
        let pane = self.shown.as_ref().map_or(bookmark.pane, |shown| shown.pane);
        // What was drawn stays until the next frame, so that an edit does not blank the page.
        let earlier = self.shown.take().filter(|shown| shown.function == function);
        let frame = earlier.as_ref().map(|shown| Frame { chart: Default::default(), ..(*shown.frame).clone() });
        let is_other_pass =
            |earlier: &&Shown| earlier.wanted_pass.is_some() && earlier.pipeline.current != pipeline.current;
        let keep = earlier.as_ref().filter(is_other_pass).and_then(|earlier| self.place_to_keep(earlier));
        // A pin changes no block's place, so the camera stays.
        let is_pinning = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.pin != bookmark.pin && earlier.overview.bounds == overview.bounds);
        let wanted_pass = earlier.as_ref().and_then(|earlier| earlier.wanted_pass);
        self.shown = Some(Shown {
            verdict,
            pipeline: Rc::new(pipeline),
            wanted_pass: None,
            scope: bookmark.scope,
            pane,
            conceals: bookmark.conceals,
            chart: earlier.map_or(0..0, |shown| shown.chart),
            repairs: None,
            is_repairing: false,
            comparison: None,
            function,
            overview: Rc::new(overview),
            frame: Rc::new(frame.unwrap_or_default()),
            step,
            selection: bookmark.selection,
            pin: bookmark.pin,
            finding,
            density: bookmark.density,
            packed: None,
            cursor: None,
            is_waiting: false,
            errand: keep.or((!is_pinning).then_some(Errand::Opening { is_at_step: step != usual_step })),
        });
        if wanted_pass.is_some() {
            self.choose_pass(wanted_pass);
        }
        if pane == Pane::Compare {
            self.compare(None);
        }
    }

    pub(super) fn measure(&mut self) {
        if let Some(size) = self.pane_size() {
            (self.camera.width, self.camera.height) = size;
        }
    }

    /// One request is in flight at a time, so a fast scrub skips frames rather than queueing them.
    pub(super) fn request_frame(&mut self) {
        let Some(shown) = self.shown.as_mut().filter(|shown| !shown.is_waiting) else { return };
        let window = self.camera.window();
        let margin = window.width.max(window.height) / 4.0;
        // What was drawn reaches past the pane, so a small pan needs nothing new.
        let drawn = shown
            .cursor
            .as_ref()
            .map(|cursor| cursor.window)
            .filter(|drawn| drawn.contains(window) && drawn.width < 4.0 * (window.width + margin));
        let window = drawn.unwrap_or(window.grown(margin));
        let cursor = Cursor {
            step: shown.step,
            selection: shown.selection.clone(),
            finding: shown.finding,
            window,
            is_legible: self.camera.is_legible(),
            chart: (shown.pane == Pane::Locations).then(|| shown.chart.clone()),
        };
        if shown.cursor.as_ref() != Some(&cursor) || shown.errand.is_some() {
            (shown.cursor, shown.is_waiting) = (Some(cursor.clone()), true);
            self.worker.send(Request::Frame(cursor));
        }
    }

    /// A frame that was asked for before the last change of function or place is dropped.
    pub(super) fn draw(&mut self, cursor: &Cursor, frame: Frame) {
        self.measure();
        let is_awaited = |shown: &&mut Shown| shown.is_waiting && shown.cursor.as_ref() == Some(cursor);
        let Some(shown) = self.shown.as_mut().filter(is_awaited) else { return };
        let earlier = std::mem::replace(&mut shown.frame, Rc::new(frame));
        shown.is_waiting = false;
        if shown.pane == Pane::Graph
            && shown
                .frame
                .selected
                .as_ref()
                .is_some_and(|selected| selected.is_hidden && shown.selection.as_ref() == Some(&selected.selection))
        {
            shown.lay_out_again(&self.worker, |_| ());
        } else if shown.is_quick_to_repair() {
            shown.look_for_repairs(&self.worker);
        }
        let is_current = (cursor.step, &cursor.selection) == (shown.step, &shown.selection);
        let (step, selected) = (
            shown.frame.step.as_ref().map(|step| step.focus),
            shown.frame.selected.as_ref().map(|selected| selected.rect),
        );
        match (shown.errand.take_if(|errand| is_current || matches!(errand, Errand::Opening { .. })), step, selected) {
            (Some(Errand::Opening { is_at_step }), ..) => {
                self.look_at_finding(step.filter(|_| is_at_step).or(selected))
            }
            (Some(Errand::Keep { right, down }), _, Some(rect)) => {
                (self.camera.x, self.camera.y) = (rect.x - right, rect.y - down);
            }
            (Some(Errand::Keep { .. }), _, None) => self.look_at_finding(None),
            (Some(Errand::Step), Some(rect), _) | (Some(Errand::Selection), _, Some(rect)) => {
                self.camera.follow(rect);
                // The camera has left this frame behind, so building it would only delay the next.
                if !cursor.window.intersects(self.camera.window()) {
                    shown.frame = earlier;
                }
            }
            _ => {}
        }
        let link = self.link.clone();
        self.address_timer = Some(Timeout::new(ADDRESS_MILLISECONDS, move || link.send_message(Msg::SaveAddress)));
    }

    /// Shows as much around the finding, or around `instead`, as stays readable.
    pub(super) fn look_at_finding(&mut self, instead: Option<Rect>) {
        let Some(Shown { overview, finding, .. }) = &self.shown else { return };
        let finding = overview.findings.get(*finding).filter(|_| instead.is_none());
        let least = instead
            .or(finding.and_then(|finding| finding.focus))
            .or(overview.changes.first)
            .unwrap_or(Rect { height: 1.0, ..overview.entry });
        let extents = finding.iter().flat_map(|finding| &finding.extents).map(|extent| extent.grown(30.0));
        self.camera.read([overview.bounds].into_iter().chain(extents), least);
        self.camera.keep_within(overview.bounds);
    }

    pub(super) fn offer(&mut self, finding: usize, repairs: Vec<RepairView>) {
        if let Some(shown) = self.shown.as_mut().filter(|shown| shown.is_repairing && shown.finding == finding) {
            shown.repairs = Some(repairs.into_iter().map(Rc::new).collect());
        }
    }
}
