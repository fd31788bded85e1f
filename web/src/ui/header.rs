//! The top bar: the case, the verdict, and the buttons that open popovers.

use super::widgets::{emits, picked_files, verdict_sign};
use crate::address::{self, Address};
use crate::files::FileHandle;
use crate::state::{Popover, Shown};
use regscope_view::data::Overview;
use yew::prelude::*;

pub const FILE_INPUT: &str = "files";

pub struct Props<'a> {
    /// Of the case, if one is open.
    pub title: Option<&'a str>,
    pub shown: Option<&'a Shown>,
    pub address: Option<Address>,
    pub popover: Option<Popover>,
    pub is_lesson: bool,
    pub is_playground: bool,
    pub is_embedded: bool,
    pub open: &'a Callback<Vec<FileHandle>>,
    pub toggle: &'a Callback<Popover>,
}

pub fn header(props: &Props) -> Html {
    let picked = props.open.reform(|event: Event| picked_files(&event));
    let opener = |popover: Popover, label: &'static str, class: Option<&'static str>| {
        let expanded = (props.popover == Some(popover)).to_string();
        html! { <button {class} aria-expanded={expanded} onclick={emits(props.toggle, popover)}>{label}</button> }
    };
    let whole_page =
        format!("{}#{}", address::page(), props.address.as_ref().map(Address::fragment).unwrap_or_default());
    html! {
        <header class="top">
            if !props.is_embedded { <a class="brand" href="#">{"regscope"}</a> }
            if let Some(title) = props.title.filter(|_| !props.is_lesson) {
                <span class="case-title" title={title.to_owned()}>{title}</span>
            }
            if let Some(Shown { overview, verdict, .. }) = props.shown {
                <h1 title={names(overview)}>{&overview.name}</h1>
                <span class={classes!("verdict", verdict.as_str())}>
                    <span aria-hidden="true">{verdict_sign(*verdict)}</span>
                    <span role="status">{verdict.as_str()}</span>
                </span>
            }
            <div class="actions">
                if props.is_embedded {
                    <a class="button" target="_blank" href={whole_page}>{"Open in regscope"}</a>
                } else {
                    <label class="button">{"Open"}<input id={FILE_INPUT} class="unseen" type="file" multiple=true onchange={picked} /></label>
                    if props.title.is_some() && !crate::bundle::is_bundled() {
                        if !props.is_lesson { {opener(Popover::Examples, "Examples", None)} }
                        {opener(Popover::Lessons, "Lessons", None)}
                    }
                    if props.shown.is_some() {
                        if !props.is_lesson || props.is_playground { {opener(Popover::Export, "Export", None)} }
                        {opener(Popover::Share, "Share", Some("primary"))}
                    }
                }
            </div>
        </header>
    }
}

fn names(Overview { name, symbol, .. }: &Overview) -> String {
    if name == symbol { name.clone() } else { format!("{name}\n{symbol}") }
}
