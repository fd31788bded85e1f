//! The middle of the page: the tabs, each pane's tools, and the pane itself.

use super::widgets::with_code;
use super::{compare, graph, locations, source};
use crate::app::{Action, App, Edit, Msg, Popover, Shown};
use regscope_view::data::Pane;
use yew::prelude::*;

pub fn panes(app: &App) -> Html {
    let covering = app.shown.as_ref().and_then(|shown| match shown.pane {
        Pane::Graph => None,
        Pane::Locations => Some(locations::pane(app, shown)),
        Pane::Source => Some(source::pane(app, shown)),
        Pane::Compare => Some(compare::pane(app, shown)),
    });
    // The graph stays underneath, so that its camera keeps its size and its place.
    html! {
        <section class="panes" aria-label="The function">
            <div class="tools">{for app.shown.iter().map(|shown| tools(app, shown))}</div>
            {edit_notice(app)}
            <div class={classes!("stack", covering.is_some().then_some("covered"))}>{graph::pane(app)}{for covering}</div>
        </section>
    }
}

fn tools(app: &App, shown: &Shown) -> Html {
    let tab = |(pane, name): (Pane, &'static str)| {
        html! { <button aria-pressed={(shown.pane == pane).to_string()} onclick={app.on_action(Action::SetPane(pane))}>{name}</button> }
    };
    html! {
        <>
            <span class="tabs group">{for Pane::ALL.into_iter().zip(["Graph", "Locations", "Source", "Compare"]).map(tab)}</span>
            {match shown.pane {
                Pane::Graph => graph::tools(app, shown),
                Pane::Locations => Html::default(),
                Pane::Source => source::tools(app),
                Pane::Compare => compare::tools(app, shown),
            }}
            <button onclick={app.on(|_| Msg::Toggle(Popover::Search))}>{"Search"}<kbd aria-hidden="true">{"/"}</kbd></button>
            <button class="keys" aria-label="Keys" onclick={app.on(|_| Msg::Toggle(Popover::Keys))}>{"?"}</button>
        </>
    }
}

fn edit_notice(app: &App) -> Html {
    let Some(editor) = app.editor.as_ref().filter(|editor| editor.is_edited()) else { return Html::default() };
    html! {
        <div class={classes!("edited", editor.error.is_some().then_some("broken"))}>
            if let Some(error) = &editor.error {
                <span role="alert">{with_code(&error.to_string())}{". The verdict is that of the last text that could be read."}</span>
            } else {
                <span>{match () {
                    _ if app.practice.unplanted.is_some() => "A bug is planted in this function.",
                    _ if app.lesson().is_some() => "This is your own version of the function.",
                    _ => "You have edited this function. Your file is unchanged.",
                }}</span>
            }
            <button onclick={app.on(|_| Msg::Edit(Edit::Revert))}>{"Revert"}</button>
        </div>
    }
}
