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
/// Long names often differ only at their ends, so this many characters of that stay in view.
const TAIL: usize = 9;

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
    listed.retain(|(_, entry)| {
        let is_named =
            [&entry.name, &entry.symbol, &entry.file].iter().any(|name| name.to_lowercase().contains(&wanted));
        is_named || word(entry) == wanted
    });
    listed.sort_by_key(|(_, entry)| urgency(entry));

    let (scroller, position) = (use_node_ref(), listed.iter().position(|&(index, _)| Some(index) == props.current));
    use_effect_with((scroller.clone(), position), |(scroller, position)| {
        let (Some(scroller), Some(top)) = (scroller.cast::<Element>(), position.map(|it| (it * ROW_HEIGHT) as i32))
        else {
            return;
        };
        if !(0..=scroller.client_height() - ROW_HEIGHT as i32).contains(&(top - scroller.scroll_top())) {
            scroller.set_scroll_top(top - scroller.client_height() / 2);
        }
    });
    let has_files = props.entries.iter().any(|entry| entry.file != props.entries[0].file);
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
        let (head, tail) = entry.name.split_at(entry.name.char_indices().nth_back(TAIL - 1).map_or(0, |(at, _)| at));
        html! {
            <li key={index} style={format!("top:{}px", position * ROW_HEIGHT)}>
                <button aria-label={format!("{} {}", word(entry), entry.name)} aria-current={(props.current == Some(index)).to_string()} title={format!("{}: {}\nin {}", entry.name, word(entry), entry.file)}
                    onclick={props.choose.reform(move |_| index)}>
                    <span class={classes!("sign", word(entry))} role="img" aria-label={word(entry)}>{sign}</span>
                    <span class="name"><span>{head}</span><span>{tail}</span></span>
                    if has_files { <span class="file">{entry.file.rsplit(['/', '\\']).next()}</span> }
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
            <div class="scroller" ref={scroller} {onscroll}>
                <ul style={format!("height:{}px", listed.len() * ROW_HEIGHT)}>
                    {for listed.iter().enumerate().skip(first).take(ROWS_DRAWN).map(row)}
                </ul>
            </div>
        </nav>
    }
}
