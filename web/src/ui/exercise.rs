//! An exercise's question, and the means to answer it.

use super::practice::{accusation, feedback, field, on_submit};
use super::widgets::with_code;
use crate::app::{Action, App, Learn, Msg, OpenLesson, Shown};
use regscope_teach::{Exercise, Kind};
use regscope_view::data::Pane;
use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

pub fn title(kind: &Kind) -> &'static str {
    match kind {
        Kind::Predict { .. } => "Exercise: predict",
        Kind::Find => "Exercise: find the fault",
        Kind::Repair => "Exercise: repair",
        Kind::Allocate { .. } => "Exercise: allocate",
        Kind::Playground => "Your function",
    }
}

/// Only the exercise that is `shown` can be answered.
pub fn card(app: &App, open: &OpenLesson, figure: usize, exercise: &Exercise, shown: Option<&Shown>) -> Html {
    let typed = app.progress.typed.get(&open.origin.key(figure));
    let submit = on_submit(app, |_| Learn::Submit);
    let form = |shown: &Shown| match exercise.kind {
        Kind::Predict { .. } => {
            let oninput = app.on(|event: InputEvent| {
                Msg::Learn(Learn::Type(event.target_unchecked_into::<HtmlInputElement>().value()))
            });
            html! {
                <form onsubmit={submit}>
                    <input aria-label="Equations" placeholder="x=r0, y=r1" spellcheck="false" autocapitalize="off" value={typed.cloned()} {oninput} />
                    <button class="primary">{"Check"}</button>
                </form>
            }
        }
        Kind::Find if shown.conceals => accusation(app, shown),
        Kind::Find => Html::default(),
        Kind::Repair | Kind::Allocate { .. } => {
            let (name, other) = if shown.pane == Pane::Source {
                ("See the graph", Pane::Graph)
            } else {
                ("Edit the text", Pane::Source)
            };
            html! {
                <form onsubmit={submit}>
                    <button type="button" onclick={app.on_action(Action::SetPane(other))}>{name}</button>
                    <button class="primary">{"Check"}</button>
                </form>
            }
        }
        Kind::Playground => playground(app, typed.unwrap_or(&open.lesson.figures[figure].text)),
    };
    let was_wrong = app.practice.feedback.as_ref().is_some_and(|feedback| !feedback.is_right);
    html! {
        <div class="exercise">
            <p>{with_code(&exercise.question)}</p>
            if let Some(shown) = shown {
                {form(shown)}
                if app.practice.unplanted.is_none() { {feedback(app)} }
                if let Some(solution) = exercise.solution.as_ref().filter(|_| was_wrong) {
                    <details><summary>{"One right answer"}</summary><pre tabindex="0">{solution}</pre></details>
                }
            }
        </div>
    }
}

fn playground(app: &App, text: &str) -> Html {
    let oninput = app
        .on(|event: InputEvent| Msg::Learn(Learn::Type(event.target_unchecked_into::<HtmlTextAreaElement>().value())));
    html! {
        <>
            <textarea aria-label="Your function" rows={(text.lines().count() + 1).to_string()} wrap="off" spellcheck="false"
                autocapitalize="off" value={text.to_owned()} {oninput} />
            <form onsubmit={on_submit(app, |form| Learn::Allocate(field(form).parse().unwrap_or(0)))}>
                <label>{"Registers "}<input type="number" min="2" max="32" required=true ~defaultValue="3" /></label>
                <button class="primary">{"Allocate"}</button>
            </form>
        </>
    }
}
