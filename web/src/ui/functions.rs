//! The list of functions, failures first. Only the rows in view exist.

use super::widgets::verdict_sign;
use crate::state::Entry;
use regscope_core::Verdict;
use std::rc::Rc;
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

/// As in the style sheet.
const ROW_HEIGHT: usize = 28;
const ROWS_DRAWN: usize = 90;
const MIN_FOR_FILTER: usize = 8;

#[derive(Properties)]
pub struct Props {
    pub entries: Rc<Vec<Entry>>,
    pub current: Option<usize>,
    pub choose: Callback<usize>,
}

impl PartialEq for Props {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries && self.current == other.current
    }
}

fn urgency(entry: &Entry) -> u8 {
    match entry.verdict {
        Some(Ok(verdict)) if verdict.is_failure() => 0,
        Some(Err(())) => 1,
        Some(Ok(Verdict::Inconclusive)) => 2,
        _ => 3,
    }
}

fn word(entry: &Entry) -> &'static str {
    entry.verdict.map_or("waiting", |verdict| verdict.map_or("unreadable", Verdict::as_str))
}

#[component]
pub fn Functions(props: &Props) -> Html {
    let (filter, scrolled) = (use_state(String::new), use_state_eq(|| 0));
    let wanted = filter.trim().to_lowercase();
    let mut listed: Vec<_> = props.entries.iter().enumerate().collect();
    listed
        .retain(|(_, entry)| wanted.is_empty() || entry.name.to_lowercase().contains(&wanted) || word(entry) == wanted);
    listed.sort_by_key(|(_, entry)| urgency(entry));

    let worst = props.entries.iter().min_by_key(|entry| urgency(entry)).filter(|entry| urgency(entry) < 3);
    let total = props.entries.len();
    let heading = match worst {
        Some(worst) => format!(
            "Functions · {} of {total} {}",
            props.entries.iter().filter(|entry| word(entry) == word(worst)).count(),
            word(worst)
        ),
        None => format!("Functions · {total}"),
    };
    let row = |(position, &(index, entry)): (usize, &(usize, &Entry))| {
        let sign = entry.verdict.map_or("·", |verdict| verdict.map_or("!", verdict_sign));
        html! {
            <li key={index} style={format!("top:{}px", position * ROW_HEIGHT)}>
                <button aria-current={(props.current == Some(index)).to_string()} title={format!("{}: {}", entry.name, word(entry))}
                    onclick={props.choose.reform(move |_| index)}>
                    <span class={classes!("sign", word(entry))} role="img" aria-label={word(entry)}>{sign}</span>
                    <span class="name">{&*entry.name}</span>
                </button>
            </li>
        }
    };
    let first = (*scrolled).min(listed.len().saturating_sub(ROWS_DRAWN));
    let onscroll = move |event: Event| {
        scrolled.set((event.target_unchecked_into::<Element>().scroll_top() as usize / ROW_HEIGHT).saturating_sub(10))
    };
    let oninput = move |event: InputEvent| filter.set(event.target_unchecked_into::<HtmlInputElement>().value());
    html! {
        <nav class="functions" aria-label="Functions">
            <h2>{heading}</h2>
            if total >= MIN_FOR_FILTER { <input type="search" aria-label="Filter functions" placeholder="Filter" {oninput} /> }
            <div class="scroller" {onscroll}>
                <ul style={format!("height:{}px", listed.len() * ROW_HEIGHT)}>
                    {for listed.iter().enumerate().skip(first).take(ROWS_DRAWN).map(row)}
                </ul>
            </div>
        </nav>
    }
}
