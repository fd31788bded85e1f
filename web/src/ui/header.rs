use super::widgets::{picked_files, verdict_sign};
use crate::app::{App, Msg, Popover};
use yew::prelude::*;

pub const FILE_INPUT: &str = "files";

pub fn header(app: &App) -> Html {
    let picked = app.on(|event: Event| Msg::Dropped(picked_files(&event)));
    let opener = |popover: Popover, label: &'static str, class: Option<&'static str>| {
        let expanded = (app.popover == Some(popover)).to_string();
        html! { <button {class} aria-expanded={expanded} onclick={app.on(move |_| Msg::Toggle(popover))}>{label}</button> }
    };
    let whole_page =
        format!("{}#{}", crate::address::page(), app.address().map(|address| address.fragment()).unwrap_or_default());
    html! {
        <header class="top">
            if !app.is_embedded { <a class="brand" href="#">{"regscope"}</a> }
            if let Some(case) = app.case.as_ref().filter(|_| app.lesson().is_none()) {
                <span class="case-title" title={case.title.clone()}>{&case.title}</span>
            }
            if let Some(overview) = app.shown.as_ref().map(|shown| &shown.overview) {
                <h1 title={overview.name.clone()}>{&overview.name}</h1>
                <span class={classes!("verdict", overview.verdict.as_str())}>
                    <span aria-hidden="true">{verdict_sign(overview.verdict)}</span>
                    <span role="status">{overview.verdict.as_str()}</span>
                </span>
            }
            <div class="actions">
                if app.is_embedded {
                    <a class="button" target="_blank" href={whole_page}>{"Open in regscope"}</a>
                } else {
                    <label class="button">{"Open"}<input id={FILE_INPUT} class="unseen" type="file" multiple=true onchange={picked} /></label>
                    if app.case.is_some() && !crate::bundle::is_bundled() {
                        if app.lesson().is_none() { {opener(Popover::Examples, "Examples", None)} }
                        {opener(Popover::Lessons, "Lessons", None)}
                    }
                    if app.shown.is_some() {
                        if app.lesson().is_none() { {opener(Popover::Export, "Export", None)} }
                        {opener(Popover::Share, "Share", Some("primary"))}
                    }
                }
            </div>
        </header>
    }
}
