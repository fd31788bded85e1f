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
    html! {
        <header class="top">
            <a class="brand" href="#">{"regscope"}</a>
            if let Some(case) = &app.case { <span class="case-title" title={case.title.clone()}>{&case.title}</span> }
            if let Some(shown) = &app.shown { <h1 title={shown.overview.name.clone()}>{&shown.overview.name}</h1> }
            if let Some(verdict) = app.shown.as_ref().map(|shown| shown.overview.verdict) {
                <span class={classes!("verdict", verdict.as_str())}>
                    <span aria-hidden="true">{verdict_sign(verdict)}</span>
                    <span role="status">{verdict.as_str()}</span>
                </span>
            }
            <div class="actions">
                <label class="button">{"Open"}<input id={FILE_INPUT} class="unseen" type="file" multiple=true onchange={picked} /></label>
                if app.case.is_some() && !crate::bundle::is_bundled() { {opener(Popover::Examples, "Examples", None)} }
                if app.shown.is_some() {
                    {opener(Popover::Export, "Export", None)}
                    {opener(Popover::Share, "Share", Some("primary"))}
                }
            </div>
        </header>
    }
}
