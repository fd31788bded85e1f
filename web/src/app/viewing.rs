//! Stepping, selecting and moving about in the function that is shown.

use super::{App, Msg, Popover};
use crate::Checker;
use crate::protocol::{Export, Request};
use gloo::timers::callback::{Interval, Timeout};
use gloo::worker::WorkerBridge;
use regscope_view::Stride;
use regscope_view::data::{
    Bookmark, Comparison, Cursor, Density, Frame, Overview, Pane, Rect, RepairView, Scope, Selection, SourceLine,
};
use std::ops::Range;
use std::rc::Rc;

/// In a larger function the search would hold up stepping, so it waits to be asked for.
const MAX_ROWS_FOR_REPAIRS: usize = 1500;
const PLAY_MILLISECONDS: u32 = 550;
/// Browsers limit how often the address may change.
const ADDRESS_MILLISECONDS: u32 = 120;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    GoTo(usize),
    Forward,
    Back,
    Play,
    Tick,
    SetStride(Stride),
    SetDensity(Density),
    Finding(usize),
    NextFinding,
    /// Selects without moving the view.
    Select(Option<Selection>),
    /// Selects, and brings a place into view.
    Reveal(Selection, Option<Rect>),
    Walk {
        down: bool,
    },
    Leap {
        down: bool,
    },
    SetScope(Scope),
    SetPane(Pane),
    /// The lines of the Locations pane that are in view.
    Chart(Range<usize>),
    Locate(SourceLine),
    Repair,
    Centre(f32, f32),
    Search(String),
    Export(Export),
    Pan(f32, f32),
    /// About a point of the pane, or else its middle.
    Zoom(f32, Option<(f32, f32)>),
    Fit,
}

/// What the camera should turn to once the worker has said where that is.
#[derive(Clone, Copy, PartialEq)]
enum Errand {
    Opening { is_at_step: bool },
    Step,
    Selection,
}

pub struct Shown {
    pub function: usize,
    pub overview: Rc<Overview>,
    pub frame: Rc<Frame>,
    pub step: usize,
    pub selection: Option<Selection>,
    pub finding: usize,
    /// The user's own choice, if any.
    pub density: Option<Density>,
    pub scope: Scope,
    pub pane: Pane,
    pub conceals: bool,
    chart: Range<usize>,
    /// For the current finding, once they are known.
    pub repairs: Option<Vec<Rc<RepairView>>>,
    pub is_repairing: bool,
    pub comparison: Option<Comparison>,
    /// The compressed case, once it has been shared.
    pub packed: Option<String>,
    /// The request that `frame` answers, or is about to.
    cursor: Option<Cursor>,
    is_waiting: bool,
    errand: Option<Errand>,
}

impl Shown {
    pub fn bookmark(&self) -> Bookmark {
        let step = self.frame.step.as_ref().map(|step| step.name.clone());
        Bookmark {
            step,
            selection: self.selection.clone(),
            finding: self.finding,
            density: self.density,
            scope: self.scope,
            pane: self.pane,
            conceals: self.conceals,
        }
    }

    pub(super) fn lay_out_again(&self, worker: &WorkerBridge<Checker>, change: impl FnOnce(&mut Bookmark)) {
        let mut bookmark = self.bookmark();
        change(&mut bookmark);
        worker.send(Request::Show { function: self.function, bookmark, draft: None });
    }

    fn look_for_repairs(&mut self, worker: &WorkerBridge<Checker>) {
        if !std::mem::replace(&mut self.is_repairing, true) {
            worker.send(Request::Repair(self.finding));
        }
    }

    fn go_to(&mut self, step: usize) {
        (self.step, self.errand) = (step.min(self.overview.timeline.last_step()), Some(Errand::Step));
    }
}

impl App {
    pub(super) fn show(&mut self, function: usize, overview: Overview, step: usize, bookmark: Bookmark) {
        if self.case.is_none() {
            return;
        }
        let finding = if bookmark.finding < overview.findings.len() { bookmark.finding } else { 0 };
        let usual_step =
            overview.findings.get(finding).and_then(|finding| finding.step).unwrap_or(overview.timeline.last_step());
        let title = self.lesson().map_or(&overview.name, |open| &open.lesson.title);
        gloo::utils::document().set_title(&format!("{title} · regscope"));
        // What was drawn stays until the next frame, so that an edit does not blank the page.
        let earlier = self.shown.take().filter(|shown| shown.function == function);
        let frame = earlier.as_ref().map(|shown| Frame { chart: Default::default(), ..(*shown.frame).clone() });
        self.shown = Some(Shown {
            scope: bookmark.scope,
            pane: bookmark.pane,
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
            finding,
            density: bookmark.density,
            packed: None,
            cursor: None,
            is_waiting: false,
            errand: Some(Errand::Opening { is_at_step: step != usual_step }),
        });
        if bookmark.pane == Pane::Compare {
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

    pub(super) fn draw(&mut self, frame: Frame) {
        self.measure();
        let Some(shown) = self.shown.as_mut().filter(|shown| shown.is_waiting) else { return };
        let (earlier, drawn) =
            (std::mem::replace(&mut shown.frame, Rc::new(frame)), shown.cursor.as_ref().map(|cursor| cursor.window));
        shown.is_waiting = false;
        if shown.pane == Pane::Graph
            && shown
                .frame
                .selected
                .as_ref()
                .is_some_and(|selected| selected.is_hidden && shown.selection.as_ref() == Some(&selected.selection))
        {
            shown.lay_out_again(&self.worker, |_| ());
        } else if shown.overview.row_count <= MAX_ROWS_FOR_REPAIRS {
            shown.look_for_repairs(&self.worker);
        }
        let is_current = shown
            .cursor
            .as_ref()
            .is_some_and(|cursor| (cursor.step, &cursor.selection) == (shown.step, &shown.selection));
        let (step, selected) = (
            shown.frame.step.as_ref().map(|step| step.focus),
            shown.frame.selected.as_ref().map(|selected| selected.rect),
        );
        match (shown.errand.take_if(|errand| is_current || matches!(errand, Errand::Opening { .. })), step, selected) {
            (Some(Errand::Opening { is_at_step }), ..) => {
                self.look_at_finding(step.filter(|_| is_at_step).or(selected))
            }
            (Some(Errand::Step), Some(rect), _) | (Some(Errand::Selection), _, Some(rect)) => {
                self.camera.follow(rect);
                // The camera has left this frame behind, so building it would only delay the next.
                if drawn.is_some_and(|drawn| !drawn.intersects(self.camera.window())) {
                    shown.frame = earlier;
                }
            }
            _ => {}
        }
        let link = self.link.clone();
        match self.popover {
            Some(Popover::Share) => self.save_address(false),
            _ => {
                self.address_timer =
                    Some(Timeout::new(ADDRESS_MILLISECONDS, move || link.send_message(Msg::SaveAddress)))
            }
        }
    }

    /// Shows as much around the finding, or around `instead`, as stays readable.
    pub(super) fn look_at_finding(&mut self, instead: Option<Rect>) {
        let Some(Shown { overview, finding, .. }) = &self.shown else { return };
        let finding = overview.findings.get(*finding).filter(|_| instead.is_none());
        let least =
            instead.or(finding.and_then(|finding| finding.focus)).unwrap_or(Rect { height: 1.0, ..overview.entry });
        let extents = finding.iter().flat_map(|finding| &finding.extents).map(|extent| extent.grown(30.0));
        self.camera.read([overview.bounds].into_iter().chain(extents), least);
        self.camera.keep_within(overview.bounds);
    }

    pub(super) fn offer(&mut self, finding: usize, repairs: Vec<RepairView>) {
        if let Some(shown) = self.shown.as_mut().filter(|shown| shown.is_repairing && shown.finding == finding) {
            shown.repairs = Some(repairs.into_iter().map(Rc::new).collect());
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        let (Some(shown), Some(case)) = (&mut self.shown, &mut self.case) else { return };
        case.follows_failures &= matches!(action, Action::Chart(_));
        let overview = shown.overview.clone();
        let timeline = &overview.timeline;
        if matches!(action, Action::GoTo(_) | Action::Forward | Action::Back | Action::Finding(_)) {
            self.player = None;
        }
        match action {
            Action::GoTo(step) => shown.go_to(step),
            Action::Forward => shown.go_to(timeline.forward(shown.step, self.stride)),
            Action::Back => shown.go_to(timeline.back(shown.step, self.stride)),
            Action::Play if self.player.take().is_some() => {}
            Action::Play => {
                if shown.step == timeline.last_step() {
                    shown.go_to(0);
                }
                let link = self.link.clone();
                self.player = Some(Interval::new(PLAY_MILLISECONDS, move || link.send_message(Msg::Act(Action::Tick))));
            }
            Action::Tick => {
                // Play pauses at each fault, and at the end.
                let next = timeline.forward(shown.step, self.stride);
                let fault = timeline.faults.iter().copied().find(|&fault| shown.step < fault && fault <= next);
                shown.go_to(fault.unwrap_or(next));
                self.player.take_if(|_| fault.is_some() || next == timeline.last_step());
            }
            Action::SetStride(stride) => self.stride = stride,
            Action::SetDensity(density) => {
                shown.lay_out_again(&self.worker, |bookmark| bookmark.density = Some(density))
            }
            Action::SetScope(scope) => {
                shown.lay_out_again(&self.worker, |bookmark| (bookmark.scope, bookmark.selection) = (scope, None))
            }
            Action::SetPane(pane) => {
                shown.pane = pane;
                shown.errand = shown.frame.selected.as_ref().map(|_| Errand::Selection);
                if pane == Pane::Compare {
                    self.compare(None);
                }
                self.save_address(false);
            }
            Action::Chart(lines) => shown.chart = lines,
            Action::Locate(line) => self.worker.send(Request::Locate(line)),
            Action::Repair => shown.look_for_repairs(&self.worker),
            Action::Finding(index) if index < overview.findings.len() => {
                (shown.finding, shown.step, shown.errand) =
                    (index, overview.findings[index].step.unwrap_or(shown.step), None);
                (shown.repairs, shown.is_repairing) = (None, false);
                if shown.scope != Scope::All {
                    shown.lay_out_again(&self.worker, |bookmark| (bookmark.step, bookmark.selection) = (None, None));
                }
                self.look_at_finding(None);
            }
            Action::Finding(_) => {}
            Action::NextFinding => {
                let is_at_current = overview
                    .findings
                    .get(shown.finding)
                    .is_some_and(|finding| finding.step.is_none_or(|step| step == shown.step));
                let next = (shown.finding + usize::from(is_at_current)) % overview.findings.len().max(1);
                self.act(Action::Finding(next));
            }
            Action::Select(selection) => {
                shown.selection = selection.filter(|new| shown.selection.as_ref() != Some(new))
            }
            Action::Reveal(selection, rect) => {
                let is_place = matches!(selection, Selection::Instruction(..) | Selection::Block(_));
                (shown.selection, shown.errand) = (Some(selection), Some(Errand::Selection));
                self.popover.take_if(|popover| *popover == Popover::Search);
                if !self.camera.is_legible() && (is_place || rect.is_some()) {
                    self.camera.zoom = 1.0;
                }
                rect.into_iter().for_each(|rect| self.camera.follow(rect));
            }
            Action::Walk { down } => {
                let next = match &shown.frame.selected {
                    Some(selected) => if down { &selected.next } else { &selected.previous }.clone(),
                    None => overview
                        .findings
                        .get(shown.finding)
                        .and_then(|finding| finding.place.clone()?.pick)
                        .or(Some(overview.first.clone())),
                };
                next.into_iter().for_each(|next| self.act(Action::Reveal(next, None)));
            }
            Action::Leap { down } => {
                let next = shown.frame.selected.as_ref().map(|selected| selected.neighbours[usize::from(down)].clone());
                match next {
                    Some(next) => next.into_iter().for_each(|next| self.act(Action::Reveal(next, None))),
                    None => self.act(Action::Walk { down }),
                }
            }
            Action::Centre(x, y) => self.camera.centre(Rect { x, y, width: 0.0, height: 0.0 }),
            Action::Search(query) => self.worker.send(Request::Search(query)),
            Action::Export(kind) => self.export(kind),
            Action::Pan(right, down) => self.camera.pan(right, down),
            Action::Zoom(factor, about) => {
                let (left, top) = about.unwrap_or((self.camera.width / 2.0, self.camera.height / 2.0));
                self.camera.zoom_at(factor, left, top);
            }
            Action::Fit => self.camera.fit(overview.bounds),
        }
    }
}
