//! Gives each part of the page its props.

use super::opening::OpenCase;
use super::{App, Editor, Msg};
use crate::action::{Action, Edit, Learn};
use crate::files::FileHandle;
use crate::protocol::Baseline;
use crate::state::Popover;
use crate::ui::banners::{self, Work};
use crate::ui::functions::Functions;
use crate::ui::passes::Passes;
use crate::ui::{compare, header, lesson, panes, popovers, side, stepper, welcome};
use regscope_view::Pipeline;
use std::rc::Rc;
use yew::html::Scope;
use yew::prelude::*;

pub struct Callbacks {
    act: Callback<Action>,
    edit: Callback<Edit>,
    learn: Callback<Learn>,
    toggle: Callback<Popover>,
    open: Callback<Vec<FileHandle>>,
    choose: Callback<usize>,
    retarget: Callback<String>,
    compare: Callback<Baseline>,
    compare_with: Callback<Vec<FileHandle>>,
    cancel: Callback<()>,
    dismiss_errors: Callback<()>,
    escape: Callback<()>,
}

impl Callbacks {
    pub fn new(link: &Scope<App>) -> Self {
        Self {
            act: link.callback(Msg::Act),
            edit: link.callback(Msg::Edit),
            learn: link.callback(Msg::Learn),
            toggle: link.callback(Msg::Toggle),
            open: link.callback(Msg::Dropped),
            choose: link.callback(Msg::Choose),
            retarget: link.callback(Msg::Retarget),
            compare: link.callback(|baseline| Msg::Compare(Some(baseline))),
            compare_with: link.callback(Msg::CompareWith),
            cancel: link.callback(|()| Msg::Cancel),
            dismiss_errors: link.callback(|()| Msg::DismissErrors),
            escape: link.callback(|()| Msg::Escape),
        }
    }
}

impl App {
    pub(super) fn page(&self) -> Html {
        let errors: Vec<_> = self.errors.iter().chain(self.case.iter().flat_map(|case| &case.errors)).collect();
        let modes = [(self.is_dragging, "dragging"), (self.camera.is_large, "large"), (!self.shows_cost(), "untinted")];
        html! {
            <div class={classes!("page", modes.map(|(is_on, class)| is_on.then_some(class)).to_vec())}>
                {self.header()}
                if let Some(work) = self.work() { {banners::progress(work, &self.callbacks.cancel)} }
                {banners::errors(&errors, &self.callbacks.dismiss_errors)}
                if let Some(notice) = self.case.as_ref().and_then(|case| case.notice.as_ref()) { {banners::notice(notice)} }
                if let Some(case) = self.case.as_ref().filter(|case| case.is_stopped && case.is_unfinished()) {
                    {banners::notice(&format!("stopped after {} functions. The others are not checked; reload to check them all", case.checked))}
                }
                if let Some(case) = &self.case {
                    <main class={classes!("case", self.lesson().map(|_| "taught").or((case.entries.len() == 1 && self.pipeline().is_none()).then_some("single")))}>
                        {self.left_column(case)}
                        {self.panes()}
                        {self.side()}
                        {self.stepper()}
                    </main>
                } else {
                    {welcome::welcome(&self.progress, &self.callbacks.open)}
                }
                if let Some(popover) = self.popover { {self.popover(popover)} }
            </div>
        }
    }

    fn pipeline(&self) -> Option<&Rc<Pipeline>> {
        self.shown.as_ref().map(|shown| &shown.pipeline).filter(|pipeline| !pipeline.passes.is_empty())
    }

    fn work(&self) -> Option<Work> {
        if self.opening.is_some() {
            return Some(Work::Reading);
        }
        let case = self.case.as_ref()?;
        if case.is_checking && case.is_reading {
            return Some(Work::Streaming { done: case.checked });
        }
        if case.is_checking {
            return Some(Work::Checking { done: case.checked, all: case.entries.len() });
        }
        (self.shown.as_ref().is_none_or(|shown| shown.wanted_pass.is_some()) && self.errors.is_empty())
            .then_some(Work::LayingOut)
    }

    fn header(&self) -> Html {
        header::header(&header::Props {
            title: self.case.as_ref().map(|case| case.title.as_str()),
            shown: self.shown.as_ref(),
            address: self.address(),
            popover: self.popover,
            is_lesson: self.lesson().is_some(),
            is_playground: self.is_in_playground(),
            is_embedded: self.is_embedded,
            open: &self.callbacks.open,
            toggle: &self.callbacks.toggle,
        })
    }

    fn left_column(&self, case: &OpenCase) -> Html {
        let Callbacks { act, learn, toggle, choose, .. } = &self.callbacks;
        let shown = self.shown.as_ref();
        let Some(open) = self.lesson() else {
            return html! {
                <div class="lists">
                    if case.entries.len() > 1 { <Functions key={case.address.origin.key(0)} entries={&case.entries} current={shown.map(|shown| shown.function)} {choose} /> }
                    if let Some(pipeline) = self.pipeline() { <Passes {pipeline} {act} /> }
                </div>
            };
        };
        lesson::column(&lesson::Props {
            open,
            entries: &case.entries,
            shown,
            practice: &self.practice,
            progress: &self.progress,
            is_embedded: self.is_embedded,
            is_large: self.camera.is_large,
            act,
            learn,
            toggle,
        })
    }

    fn panes(&self) -> Html {
        let Callbacks { act, edit, toggle, compare, compare_with, .. } = &self.callbacks;
        panes::panes(&panes::Props {
            shown: self.shown.as_ref(),
            editing: self.editor.as_ref().map(Editor::editing),
            compare: compare::Props {
                baselines: self.baselines(),
                baseline: self.baseline.as_ref(),
                choose: compare,
                open: compare_with,
            },
            camera: self.camera,
            stage: &self.stage,
            is_lesson: self.lesson().is_some(),
            is_planted: self.practice.unplanted.is_some(),
            act,
            edit,
            toggle,
        })
    }

    fn side(&self) -> Html {
        let Callbacks { act, edit, learn, toggle, retarget, .. } = &self.callbacks;
        side::pane(&side::Props {
            shown: self.shown.as_ref(),
            shows_cost: self.shows_cost(),
            lesson: self.lesson(),
            practice: &self.practice,
            editing: self.editor.as_ref().map(Editor::editing),
            act,
            edit,
            learn,
            toggle,
            retarget,
        })
    }

    fn stepper(&self) -> Html {
        stepper::bar(&stepper::Props {
            shown: self.shown.as_ref(),
            stride: self.stride,
            is_playing: self.player.is_some(),
            act: &self.callbacks.act,
        })
    }

    fn popover(&self, popover: Popover) -> Html {
        let Callbacks { act, learn, open, escape, .. } = &self.callbacks;
        let props = popovers::Props {
            shown: self.shown.as_ref(),
            address: self.shared_address(),
            is_playground: self.is_in_playground(),
            lesson: self.lesson(),
            practice: &self.practice,
            progress: &self.progress,
            excerpt: self.excerpt.as_ref(),
            matches: &self.matches,
            is_large: self.camera.is_large,
            act,
            learn,
            open,
            close: escape,
        };
        popovers::popover(popover, &props)
    }
}
