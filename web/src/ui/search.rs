//! The search box and its matches.

use super::widgets::emits;
use crate::action::Action;
use regscope_view::data::{Match, Matches};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, HtmlInputElement};
use yew::prelude::*;

/// The up and down keys move the focus through the box and the matches.
fn walk(event: &KeyboardEvent) -> Option<()> {
    let is_down = ["ArrowUp", "ArrowDown"].iter().position(|key| *key == event.key())? == 1;
    let focused: Element = event.target_unchecked_into();
    let nodes = focused.closest(".search").ok()??.query_selector_all("input, button").ok()?;
    let here = (0..nodes.length()).find(|&index| focused.is_same_node(nodes.get(index).as_ref()))?;
    event.prevent_default();
    nodes.get(if is_down { here + 1 } else { here.checked_sub(1)? })?.dyn_into::<HtmlElement>().ok()?.focus().ok()
}

pub fn search(matches: &Matches, act: &Callback<Action>) -> Html {
    let go = |found: &Match| Action::Reveal(found.pick.clone(), Some(found.rect));
    let item = |found: &Match| html! { <li><button onclick={emits(act, go(found))}><code>{&found.text}</code><span>{&found.kind}</span></button></li> };
    let (best, submit) = (matches.best.first().map(go), act.clone());
    let onsubmit = move |event: SubmitEvent| {
        event.prevent_default();
        if let Some(best) = &best {
            submit.emit(best.clone());
        }
    };
    let oninput =
        act.reform(|event: InputEvent| Action::Search(event.target_unchecked_into::<HtmlInputElement>().value()));
    let count = match matches.count {
        _ if matches.query.is_empty() => String::new(),
        0 => "Nothing matches.".into(),
        1 => "1 match".into(),
        all if all == matches.best.len() => format!("{all} matches"),
        all => format!("{} of {all} matches", matches.best.len()),
    };
    html! {
        <div class="search" onkeydown={|event: KeyboardEvent| _ = walk(&event)}>
            <form {onsubmit}><input type="search" aria-label="Search" placeholder="A name, an equation, file:line or any text" {oninput} /></form>
            <p class="quiet" aria-live="polite">{count}</p>
            <ul class="menu matches">{for matches.best.iter().map(item)}</ul>
        </div>
    }
}
