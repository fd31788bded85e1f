//! The middle of the page: the tabs, each pane's tools, and the pane itself.

use super::widgets::{emits, with_code};
use super::{changes, compare, graph, locations, source};
use crate::action::{Action, Edit};
use crate::camera::Camera;
use crate::state::{Editing, Popover, Shown};
use regscope_view::data::{Pane, Selection};
use yew::prelude::*;

pub struct Props<'a> {
    pub shown: Option<&'a Shown>,
    pub editing: Option<Editing<'a>>,
    pub compare: compare::Props<'a>,
    pub camera: Camera,
    /// The element whose size the camera takes.
    pub stage: &'a NodeRef,
    pub is_lesson: bool,
    pub is_planted: bool,
    pub act: &'a Callback<Action>,
    pub edit: &'a Callback<Edit>,
    pub toggle: &'a Callback<Popover>,
}

pub fn panes(props: &Props) -> Html {
    let covering = props.shown.and_then(|shown| match shown.pane {
        Pane::Graph => None,
        Pane::Locations => Some(locations::pane(shown, props.act)),
        Pane::Source => props.editing.map(|editing| source::pane(shown, editing, props.act, props.edit)),
        Pane::Compare => Some(compare::pane(shown, props.act)),
    });
    // The graph stays underneath, so that its camera keeps its size and its place.
    html! {
        <section class="panes" aria-label="The function">
            <div class="tools">if let Some(shown) = props.shown { {tools(props, shown)} }</div>
            if let Some(shown) = props.shown.filter(|shown| shown.pane == Pane::Graph) { {changes::legend(&shown.overview, props.act)} }
            {edit_notice(props)}
            <div class={classes!("stack", covering.is_some().then_some("covered"))}>
                {graph::pane(props.shown, props.camera, props.stage, props.act)}
                {for covering}
            </div>
        </section>
    }
}

fn tools(props: &Props, shown: &Shown) -> Html {
    let tab = |(pane, name): (Pane, &'static str)| {
        html! { <button aria-pressed={(shown.pane == pane).to_string()} onclick={emits(props.act, Action::SetPane(pane))}>{name}</button> }
    };
    html! {
        <>
            <span class="tabs group">{for Pane::ALL.into_iter().zip(["Graph", "Locations", "Source", "Compare"]).map(tab)}</span>
            {match shown.pane {
                Pane::Graph => graph::tools(shown, props.act),
                Pane::Locations => Html::default(),
                Pane::Source => source::tools(props.editing, props.edit),
                Pane::Compare => compare::tools(&props.compare, shown),
            }}
            {pin(shown, props.act)}
            <button onclick={emits(props.toggle, Popover::Search)}>{"Search"}<kbd aria-hidden="true">{"/"}</kbd></button>
            <button class="keys" aria-label="Keys" onclick={emits(props.toggle, Popover::Keys)}>{"?"}</button>
        </>
    }
}

fn pin(shown: &Shown, act: &Callback<Action>) -> Html {
    let name = |selection: &Option<Selection>| match selection {
        Some(Selection::Value(name) | Selection::Location(name) | Selection::Equation(name, _)) => Some(name.clone()),
        _ => None,
    };
    let (pinned, selected) = (name(&shown.pin), name(&shown.selection));
    let is_pinned = pinned.is_some() && (selected.is_none() || selected == pinned);
    html! {
        if let Some(name) = selected.or(pinned) {
            <button class="pin" aria-pressed={is_pinned.to_string()} onclick={emits(act, Action::Pin)}>
                {if is_pinned { "Unpin" } else { "Pin" }}<code>{name}</code>
            </button>
        }
    }
}

fn edit_notice(props: &Props) -> Html {
    let Some(editing) = props.editing.filter(|editing| editing.is_edited) else { return Html::default() };
    html! {
        <div class={classes!("edited", editing.error.is_some().then_some("broken"))}>
            if let Some(error) = editing.error {
                <span role="alert">{with_code(&error.to_string())}{". The verdict is that of the last text that could be read."}</span>
            } else if props.is_planted {
                <span>{"A bug is planted in this function."}</span>
            } else if props.is_lesson {
                <span>{"This is your own version of the function."}</span>
            } else if props.shown.is_some_and(|shown| shown.pipeline.current.is_some()) {
                <span>{"You have edited the listings around this pass. The other passes and your file are unchanged."}</span>
            } else {
                <span>{"You have edited this function. Your file is unchanged."}</span>
            }
            <span class="group">
                if editing.can_undo && !props.is_planted && props.shown.is_some_and(|shown| shown.pane != Pane::Source) {
                    <button onclick={emits(props.edit, Edit::Undo)}>{"Undo"}</button>
                }
                <button onclick={emits(props.edit, Edit::Revert)}>{"Revert"}</button>
            </span>
        </div>
    }
}
