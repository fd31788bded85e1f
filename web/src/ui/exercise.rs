//! An exercise's question, and the means to answer it.

use super::practice::{accusation, feedback, field, on_submit};
use super::widgets::emits;
use crate::action::{Action, Learn};
use crate::state::{Practice, Shown};
use regscope_teach::{Exercise, Kind};
use regscope_view::data::Pane;
use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

pub fn title(kind: &Kind) -> &'static str {
    match kind {
        Kind::Predict { .. } => "Exercise: predict",
        Kind::Find => "Exercise: find the fault",
        Kind::Repair { .. } => "Exercise: repair",
        Kind::Allocate { .. } => "Exercise: allocate",
        Kind::Playground => "Your function",
    }
}

pub struct Props<'a> {
    pub exercise: &'a Exercise,
    /// The figure's function, as the lesson has it.
    pub text: &'a String,
    pub question: Html,
    pub typed: Option<&'a String>,
    /// The playground's.
    pub registers: Option<&'a String>,
    /// Only the exercise on show can be answered.
    pub shown: Option<&'a Shown>,
    pub practice: &'a Practice,
    pub act: &'a Callback<Action>,
    pub learn: &'a Callback<Learn>,
}

pub fn card(props: &Props) -> Html {
    let &Props { exercise, typed, shown, practice, learn, .. } = props;
    let submit = on_submit(learn, |_| Learn::Submit);
    let form = |shown: &Shown| match exercise.kind {
        Kind::Predict { .. } => {
            let oninput = learn
                .reform(|event: InputEvent| Learn::Type(event.target_unchecked_into::<HtmlInputElement>().value()));
            html! {
                <form onsubmit={submit}>
                    <input aria-label="Equations" placeholder="x=r0, y=r1" spellcheck="false" autocapitalize="off" value={typed.cloned()} {oninput} />
                    <button class="primary">{"Check"}</button>
                </form>
            }
        }
        Kind::Find if shown.conceals => accusation(shown, learn),
        Kind::Find => Html::default(),
        Kind::Repair { .. } | Kind::Allocate { .. } => {
            let (name, other) = if shown.pane == Pane::Source {
                ("See the graph", Pane::Graph)
            } else {
                ("Edit the text", Pane::Source)
            };
            html! {
                <form onsubmit={submit}>
                    <button type="button" onclick={emits(props.act, Action::SetPane(other))}>{name}</button>
                    <button class="primary">{"Check"}</button>
                </form>
            }
        }
        Kind::Playground => playground(typed.unwrap_or(props.text), props.registers.map_or("3", String::as_str), learn),
    };
    let was_wrong = practice.feedback.as_ref().is_some_and(|feedback| !feedback.is_right);
    html! {
        <div class="exercise">
            {props.question.clone()}
            if let Some(shown) = shown {
                {form(shown)}
                if practice.unplanted.is_none() { {feedback(practice)} }
                if let Some(solution) = exercise.solution.as_ref().filter(|_| was_wrong) {
                    <details><summary>{"One right answer"}</summary><pre tabindex="0">{solution}</pre></details>
                }
            }
        </div>
    }
}

fn playground(text: &str, registers: &str, learn: &Callback<Learn>) -> Html {
    let oninput =
        learn.reform(|event: InputEvent| Learn::Type(event.target_unchecked_into::<HtmlTextAreaElement>().value()));
    html! {
        <>
            <textarea aria-label="Your function" rows={(text.lines().count() + 1).to_string()} wrap="off" spellcheck="false"
                autocapitalize="off" value={text.to_owned()} {oninput} />
            <form onsubmit={on_submit(learn, |form| Learn::Allocate(field(form).parse().unwrap_or(0)))}>
                <label>{"Registers "}<input type="number" min="2" max="32" required=true ~defaultValue={registers.to_owned()} /></label>
                <button class="primary">{"Allocate"}</button>
            </form>
        </>
    }
}
