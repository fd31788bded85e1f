//! Stepping, selecting and moving about in the function that is shown.

use super::{App, Msg};
use crate::action::Action;
use crate::protocol::Request;
use crate::state::{Errand, Popover};
use gloo::timers::callback::Interval;
use regscope_view::data::{Pane, Rect, Scope, Selection};

const PLAY_MILLISECONDS: u32 = 550;

impl App {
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
                if fault.is_some() || next == timeline.last_step() {
                    self.player = None;
                }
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
            Action::Pin => {
                let pin = match shown.selection.clone() {
                    Some(Selection::Value(value) | Selection::Equation(value, _)) => Some(Selection::Value(value)),
                    other => other.filter(|it| matches!(it, Selection::Location(_))),
                };
                let pin = pin.filter(|pin| shown.pin.as_ref() != Some(pin));
                if pin != shown.pin {
                    shown.lay_out_again(&self.worker, |bookmark| bookmark.pin = pin);
                }
            }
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
                if self.popover == Some(Popover::Search) {
                    self.popover = None;
                }
                if !self.camera.is_legible() && (is_place || rect.is_some()) {
                    self.camera.zoom = 1.0;
                }
                if let Some(rect) = rect {
                    self.camera.follow(rect);
                }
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
                if let Some(next) = next {
                    self.act(Action::Reveal(next, None));
                }
            }
            Action::Leap { down } => {
                let next = shown.frame.selected.as_ref().map(|selected| selected.neighbours[usize::from(down)].clone());
                match next {
                    Some(Some(next)) => self.act(Action::Reveal(next, None)),
                    Some(None) => {}
                    None => self.act(Action::Walk { down }),
                }
            }
            Action::NextChange { down } => {
                let (hunks, here) =
                    (&overview.changes.hunks, shown.frame.selected.as_ref().map(|selected| selected.chart_line));
                let next = if down {
                    hunks.iter().find(|(line, _)| Some(*line) > here).or(hunks.first())
                } else {
                    hunks.iter().rfind(|(line, _)| Some(*line) < here).or(hunks.last())
                };
                if let Some((_, next)) = next {
                    self.act(Action::Reveal(next.clone(), None));
                }
            }
            Action::SetPass(pass) => self.choose_pass(pass),
            Action::NextPass { is_later } => {
                let from = shown.wanted_pass.or(shown.pipeline.current);
                if let Some(next) = shown.pipeline.neighbour(from, is_later) {
                    self.choose_pass(Some(next));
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
