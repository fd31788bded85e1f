//! What opens over the page: examples, export, share, search and the keys.

use super::welcome::example_link;
use super::widgets::{CopyButton, emits, with_code};
use crate::action::{Action, Learn};
use crate::address::{self, Address};
use crate::examples::EXAMPLES;
use crate::files::{FileHandle, download};
use crate::progress::Progress;
use crate::protocol::Export;
use crate::state::{OpenLesson, Popover, Practice, Shown};
use regscope_view::data::Matches;
use regscope_view::link;
use web_sys::{HtmlElement, HtmlInputElement};
use yew::prelude::*;

const KEYS: &[(&str, &str)] = &[
    ("→ ←", "Step forward, step back"),
    ("Home End", "First step, last step"),
    ("Space", "Play or pause"),
    ("n", "Next finding"),
    ("↓ ↑", "Walk the instructions"),
    ("[ ]", "Walk to the previous or next block"),
    (", .", "Previous or next pass that changed the code"),
    ("c C", "Next or previous change that the pass made"),
    ("1 2 3 4", "Graph, Locations, Source, Compare"),
    ("/", "Search"),
    ("p", "Pin the selected value or location"),
    ("Ctrl+Z", "Undo an edit; with Shift, redo it"),
    ("+ − f", "Zoom in, zoom out, fit"),
    ("PgDn PgUp", "Scroll; so does the wheel with Shift"),
    ("Esc", "Close this, or clear the selection"),
];

pub struct Props<'a> {
    pub shown: Option<&'a Shown>,
    /// What Share hands out, once it is packed.
    pub address: Option<Address>,
    pub is_playground: bool,
    pub lesson: Option<&'a OpenLesson>,
    pub practice: &'a Practice,
    pub progress: &'a Progress,
    /// A file's name and text.
    pub excerpt: Option<&'a (String, AttrValue)>,
    pub matches: &'a Matches,
    pub is_large: bool,
    pub act: &'a Callback<Action>,
    pub learn: &'a Callback<Learn>,
    pub open: &'a Callback<Vec<FileHandle>>,
    pub close: &'a Callback<()>,
}

pub fn popover(popover: Popover, props: &Props) -> Html {
    let (title, content) = match popover {
        Popover::Examples => ("Examples", html! { <ul class="examples">{for EXAMPLES.iter().map(example_link)}</ul> }),
        Popover::Lessons => ("Lessons", super::lesson::contents(props.lesson, props.progress)),
        Popover::Run => ("The fault's path, run on numbers", super::practice::run(props.practice)),
        Popover::Share if props.lesson.is_some() => ("Link to this lesson", share(props)),
        Popover::Export => ("Export this function", export(props)),
        Popover::Share => ("Link to this function", share(props)),
        Popover::Excerpt(Export::Reduced) => ("The reduced case", excerpt(props, true)),
        Popover::Excerpt(_) => ("Report as Markdown", excerpt(props, false)),
        Popover::Search => ("Search this function", super::search::search(props.matches, props.act)),
        Popover::Keys => (
            "Keys",
            html! { <><dl class="keys">{for KEYS.iter().map(|(keys, effect)| html! { <><dt>{*keys}</dt><dd>{*effect}</dd></> })}</dl>
            <div class="buttons"><button aria-pressed={props.is_large.to_string()} onclick={props.learn.reform(|_| Learn::ToggleLarge)}>{"Large type"}</button></div></> },
        ),
    };
    html! { <Panel key={title} {title} close={emits(props.close, ())}>{content}</Panel> }
}

#[derive(Properties, PartialEq)]
struct PanelProps {
    title: &'static str,
    close: Callback<MouseEvent>,
    children: Html,
}

/// Takes the focus when it opens, and gives it back when it closes.
#[component]
fn Panel(props: &PanelProps) -> Html {
    let panel = use_node_ref();
    use_effect_with(panel.clone(), |panel| {
        let focus = |element: Option<web_sys::Element>| {
            _ = element.and_then(|element| wasm_bindgen::JsCast::dyn_into::<HtmlElement>(element).ok()?.focus().ok())
        };
        let (opener, panel) = (gloo::utils::document().active_element(), panel.cast::<web_sys::Element>());
        focus(panel.as_ref().and_then(|panel| panel.query_selector("input[type=search]").ok()?).or(panel));
        move || focus(opener)
    });
    html! {
        <div class="popover" role="dialog" aria-label={props.title} tabindex="-1" ref={panel}>
            <h2>{props.title}<button aria-label="Close" onclick={&props.close}>{"✕"}</button></h2>
            {props.children.clone()}
        </div>
    }
}

fn export(props: &Props) -> Html {
    let kinds = [
        (Export::Svg, "SVG", "The graph as a picture"),
        (Export::Dot, "DOT", "The graph for Graphviz"),
        (Export::Ra, ".ra", "The case as text, to edit or to keep as a test"),
        (Export::Markdown, "Markdown", "A report for a bug tracker"),
        (Export::Html, "HTML", "This page with the case inside, to use offline"),
    ];
    let kinds = kinds.into_iter().filter(|&(kind, ..)| kind != Export::Html || !crate::bundle::is_bundled());
    let item = |(kind, name, purpose): (Export, &str, &str)| html! { <li><button onclick={emits(props.act, Action::Export(kind))}><strong>{name}</strong><span>{purpose}</span></button></li> };
    html! { <ul class="menu">{for kinds.map(item)}</ul> }
}

fn excerpt(props: &Props, is_case: bool) -> Html {
    let Some((file_name, text)) = props.excerpt.cloned() else { return html! { <p class="quiet">{"Reducing…"}</p> } };
    let file = (file_name.clone(), text.clone());
    let open = props.open.reform(move |_| vec![FileHandle::from_text(&file.0, &file.1)]);
    html! {
        <>
            <pre class="excerpt" tabindex="0">{&text}</pre>
            <div class="buttons">
                <CopyButton text={&text} label={if is_case { "Copy the case" } else { "Copy as Markdown" }} />
                <button onclick={let text = text.clone(); move |_| download(&file_name, &text)}>{"Save"}</button>
                if is_case { <button class="primary" onclick={open}>{"Open it"}</button> }
            </div>
        </>
    }
}

fn share(props: &Props) -> Html {
    let Some(address) = &props.address else { return html! { <p class="quiet">{"Packing…"}</p> } };
    let page = link::PUBLIC_PAGE.map_or_else(address::page, String::from);
    let url = AttrValue::from(format!("{page}#{}", address.fragment()));
    let source = format!("{page}?embed#{}", address.fragment()).replace('&', "&amp;");
    let frame =
        AttrValue::from(format!(r#"<iframe title="regscope" width="100%" height="640" src="{source}"></iframe>"#));
    let has_fault =
        props.shown.is_some_and(|shown| shown.overview.findings.iter().any(|finding| !finding.story.is_empty()));
    let select_all = |event: FocusEvent| event.target_unchecked_into::<HtmlInputElement>().select();
    html! {
        <>
            <div class="command">
                <input readonly=true aria-label="Link" value={&url} onfocus={select_all} />
                <CopyButton text={&url} label="Copy link" />
            </div>
            if props.is_playground {
                <p>{"The link holds your program, and opens it in the playground."}</p>
            } else if props.lesson.is_some() {
                <p>{"The link opens this lesson at your place in it, without your answers."}</p>
            } else {
                <p>{"The link contains this function's code, with your step and selection. Nothing is uploaded, and whoever has the link can read the code."}</p>
            }
            if link::is_private(&page) {
                <p>{with_code(link::HOW_TO_OPEN)}</p>
            }
            if let Some(warning) = link::length_warning(url.len()) { <p class="warning">{warning}</p> } else { <p class="quiet">{format!("{} characters", url.len())}</p> }
            <details>
                <summary>{"For a course"}</summary>
                <div class="command">
                    <input readonly=true aria-label="Frame" value={&frame} onfocus={select_all} />
                    <CopyButton text={&frame} label="Copy the frame for a course page" />
                </div>
                if has_fault && props.lesson.is_none() && !crate::bundle::is_bundled() {
                    <button onclick={emits(props.act, Action::Export(Export::Exercise))}>{"Make it an exercise"}</button>
                }
            </details>
        </>
    }
}
