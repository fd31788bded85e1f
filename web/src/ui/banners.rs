//! The strips under the header: progress, errors and the notice.

use super::widgets::{emits, with_code};
use regscope_formats::InputError;
use yew::prelude::*;

const MAX_ERRORS_SHOWN: usize = 4;
const MAX_ERRORS_FOLDED: usize = 200;

/// What the user is waiting for.
pub enum Work {
    Reading,
    /// Checking, before the number of functions is known.
    Streaming {
        done: usize,
    },
    Checking {
        done: usize,
        all: usize,
    },
    LayingOut,
}

pub fn progress(work: Work, cancel: &Callback<()>) -> Html {
    let (text, fraction) = match work {
        Work::Reading => ("Reading…".to_owned(), None),
        Work::Streaming { done } => (format!("Checked {done} functions, and still reading"), None),
        Work::Checking { done, all } => (format!("Checked {done} of {all} functions"), Some((done, all))),
        Work::LayingOut => ("Laying out…".to_owned(), None),
    };
    html! {
        <div class="progress">
            if let Some((done, all)) = fraction {
                <progress aria-label={text.clone()} value={done.to_string()} max={all.to_string()} />
            } else {
                <progress aria-label={text.clone()} />
            }
            <span>{text}</span>
            <button onclick={emits(cancel, ())}>{"Cancel"}</button>
        </div>
    }
}

pub fn notice(notice: &str) -> Html {
    html! { <p class="notice" tabindex="0">{format!("regscope {notice}.")}</p> }
}

pub fn errors(errors: &[&InputError], dismiss: &Callback<()>) -> Html {
    let error = |error: &InputError| {
        html! {
            <li>
                <strong>{with_code(&error.to_string())}</strong>
                if let Some(help) = &error.help { <span class="help">{with_code(help)}</span> }
            </li>
        }
    };
    let (first, others) = errors.split_at(errors.len().min(MAX_ERRORS_SHOWN));
    html! {
        if !errors.is_empty() {
            <div class="errors" role="alert">
                <ul>
                    {for first.iter().copied().map(error)}
                    if !others.is_empty() {
                        <li><details>
                            <summary>{format!("and {} more", others.len())}</summary>
                            <ul>{for others.iter().copied().take(MAX_ERRORS_FOLDED).map(error)}</ul>
                            if others.len() > MAX_ERRORS_FOLDED { {with_code("`regscope check` lists the rest.")} }
                        </details></li>
                    }
                </ul>
                <button onclick={emits(dismiss, ())}>{"Dismiss"}</button>
            </div>
        }
    }
}
