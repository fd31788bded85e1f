//! The strip over a pass's graph: which side is which, and what the marks on rows mean.

use super::widgets::emits;
use crate::action::Action;
use regscope_view::data::{Change, Overview};
use yew::prelude::*;

pub fn legend(overview: &Overview, act: &Callback<Action>) -> Html {
    let count = |&(change, count): &(Change, usize)| {
        html! { <span class={classes!("count", change.as_str())}><b aria-hidden="true">{change.sign()}</b>{format!("{count} {}", change.as_str())}</span> }
    };
    let button = |name: &'static str, text: &'static str, down: bool| {
        html! { <button aria-label={name} title={name} onclick={emits(act, Action::NextChange { down })}>{text}</button> }
    };
    html! {
        if overview.pass.is_some() {
            <div class="legend" role="group" aria-label="Changes">
                <span class="sides">{"Left, and "}<code>{"x"}</code>{": before the pass. Right, and "}<code>{"x′"}</code>{": after."}</span>
                {for overview.changes.counts.iter().map(count)}
                if !overview.changes.hunks.is_empty() {
                    <span class="group">{button("Previous change", "↑", false)}{button("Next change", "↓", true)}</span>
                }
            </div>
        }
    }
}
