//! The page's parts, a file for each.

mod compare;
mod drawing;
mod exercise;
mod finding;
mod functions;
mod graph;
mod header;
mod lesson;
mod locations;
mod map;
mod panes;
mod popovers;
mod practice;
mod side;
mod source;
mod stepper;
mod welcome;
mod widgets;

pub use widgets::{download, files};

use crate::app::{App, Msg};
use regscope_formats::InputError;
use yew::prelude::*;

const MAX_ERRORS_SHOWN: usize = 4;
const MAX_ERRORS_FOLDED: usize = 200;

pub fn page(app: &App) -> Html {
    html! {
        <div class={classes!("page", app.is_dragging.then_some("dragging"), app.camera.is_large.then_some("large"))}>
            {header::header(app)}
            {progress(app)}
            {errors(app)}
            if let Some(notice) = app.case.as_ref().and_then(|case| case.notice.clone()) {
                <p class="notice" tabindex="0">{format!("regscope {notice}.")}</p>
            }
            if let Some(case) = &app.case {
                <main class={classes!("case", app.lesson().map(|_| "taught").or((case.entries.len() == 1).then_some("single")))}>
                    if let Some(open) = app.lesson() {
                        {lesson::column(app, open)}
                    } else {
                        <functions::Functions
                            entries={case.entries.clone()}
                            current={app.shown.as_ref().map(|shown| shown.function)}
                            choose={app.on(Msg::Choose)}
                        />
                    }
                    {panes::panes(app)}
                    {side::pane(app)}
                    {stepper::bar(app)}
                </main>
            } else {
                {welcome::welcome(app)}
            }
            {popovers::popover(app)}
        </div>
    }
}

fn progress(app: &App) -> Html {
    let (text, fraction) = match &app.case {
        _ if app.opening.is_some() => ("Reading…".to_owned(), None),
        Some(case) if case.is_checking => (
            format!("Checked {} of {} functions", case.checked, case.entries.len()),
            Some((case.checked, case.entries.len())),
        ),
        Some(_) if app.shown.is_none() && app.errors.is_empty() => ("Laying out…".to_owned(), None),
        _ => return Html::default(),
    };
    html! {
        <div class="progress">
            if let Some((done, all)) = fraction {
                <progress aria-label={text.clone()} value={done.to_string()} max={all.to_string()} />
            } else {
                <progress aria-label={text.clone()} />
            }
            <span>{text}</span>
            <button onclick={app.on(|_| Msg::Cancel)}>{"Cancel"}</button>
        </div>
    }
}

fn errors(app: &App) -> Html {
    let error = |error: &InputError| {
        html! {
            <li>
                <strong>{widgets::with_code(&error.to_string())}</strong>
                if let Some(help) = &error.help { <span class="help">{widgets::with_code(help)}</span> }
            </li>
        }
    };
    let errors: Vec<_> = app.errors.iter().chain(app.case.iter().flat_map(|case| &case.errors)).collect();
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
                            if others.len() > MAX_ERRORS_FOLDED { {widgets::with_code("`regscope check` lists the rest.")} }
                        </details></li>
                    }
                </ul>
                <button onclick={app.on(|_| Msg::DismissErrors)}>{"Dismiss"}</button>
            </div>
        }
    }
}
