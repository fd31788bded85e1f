//! Practice on any case: plant a bug, hunt for it, and run it on numbers.

use super::widgets::{Align, scroll_to, with_code};
use crate::action::Learn;
use crate::state::{OpenLesson, Practice, Shown};
use regscope_core::Verdict;
use regscope_view::data::{Feedback, RunLine, Selection};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

pub fn on_submit(learn: &Callback<Learn>, message: fn(&Element) -> Learn) -> Callback<SubmitEvent> {
    learn.reform(move |event: SubmitEvent| {
        event.prevent_default();
        message(&event.target_unchecked_into())
    })
}

/// The text in a form's first field.
pub fn field(form: &Element) -> String {
    let input = form.query_selector("input").ok().flatten();
    input.map(|input| input.unchecked_into::<HtmlInputElement>().value()).unwrap_or_default()
}

pub fn feedback(practice: &Practice) -> Html {
    html! {
        <div aria-live="polite">
            if let Some(feedback) = &practice.feedback {
                <Remarks feedback={feedback.clone()} />
            }
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct RemarksProps {
    feedback: Feedback,
}

#[component]
fn Remarks(RemarksProps { feedback }: &RemarksProps) -> Html {
    let node = use_node_ref();
    use_effect_with((node.clone(), feedback.clone()), |(node, _)| _ = scroll_to(node.cast(), Align::Nearest));
    html! {
        <div class={classes!("feedback", if feedback.is_right { "valid" } else { "invalid" })} ref={node}>
            <strong>{if feedback.is_right { "Right." } else { "Not yet." }}</strong>
            {for feedback.lines.iter().map(|line| html! { <p>{with_code(line)}</p> })}
        </div>
    }
}

/// Selecting a row fills the field in.
pub fn accusation(shown: &Shown, learn: &Callback<Learn>) -> Html {
    let selected = match &shown.selection {
        Some(Selection::Instruction(_, id)) => id.clone(),
        _ => String::new(),
    };
    html! {
        <form onsubmit={on_submit(learn, |form| Learn::Accuse(field(form)))}>
            <input key={selected.clone()} aria-label="The guilty instruction" placeholder="Select a row, or type its id" required=true
                spellcheck="false" autocapitalize="off" ~defaultValue={selected.clone()} />
            <button key="check" class="primary">{"Check"}</button>
            <button key="reveal" type="button" onclick={learn.reform(|_| Learn::Reveal)}>{"Show me"}</button>
        </form>
    }
}

/// Stands in for the finding while that is concealed.
pub fn hunt(shown: &Shown, practice: &Practice, learn: &Callback<Learn>) -> Html {
    html! {
        <section class="finding invalid">
            <h2 class="headline">{"Some read gets the wrong value"}</h2>
            <p>{"Work backward from the last instruction, and find the one that does the harm."}</p>
            if practice.unplanted.is_some() { {accusation(shown, learn)}{feedback(practice)} }
        </section>
    }
}

pub fn planting(shown: &Shown, lesson: Option<&OpenLesson>, practice: &Practice, learn: &Callback<Learn>) -> Html {
    let is_planted = practice.unplanted.is_some();
    let exercise = lesson.and_then(|open| open.lesson.figures.get(shown.function)?.exercise.as_ref());
    let is_free = exercise.is_none_or(|exercise| exercise.kind == regscope_teach::Kind::Playground);
    let seed = (practice.seed + 1).to_string();
    html! {
        if is_free && (is_planted || shown.overview.verdict == Verdict::Valid) {
            <section class="planting">
                <h2>{"Practice"}</h2>
                if is_planted && !shown.conceals { {feedback(practice)} }
                <form onsubmit={on_submit(learn, |form| Learn::Plant(field(form).parse().unwrap_or(0)))}>
                    <button>{"Plant a bug"}</button>
                    <label class="quiet">{"from seed "}<input key={seed.clone()} type="number" min="0" max="999999999" ~defaultValue={seed.clone()} /></label>
                </form>
            </section>
        }
    }
}

pub fn run(practice: &Practice) -> Html {
    let Some(lines) = &practice.run else { return html! { <p class="quiet">{"Running…"}</p> } };
    html! {
        <>
            <Run lines={lines.clone()} />
            if lines.last().is_some_and(|last| !last.is_wrong) {
                <p class="warning">{"On this path the wrong value happens to equal the right one. The validator does not rely on what operations compute."}</p>
            }
            <p class="quiet">{"The inputs are made up. An operation that the runner does not know gives a number made from its name, its place and its inputs."}</p>
        </>
    }
}

#[derive(Properties, PartialEq)]
struct RunProps {
    lines: Vec<RunLine>,
}

/// Opens at its end, where the wrong value comes out.
#[component]
fn Run(props: &RunProps) -> Html {
    let end = use_node_ref();
    use_effect_with(end.clone(), |end| _ = scroll_to(end.cast(), Align::Nearest));
    let line = |line: &RunLine| {
        let side = |side: usize| html! { <td><code>{&line.code[side]}</code><samp>{&line.numbers[side]}</samp></td> };
        html! { <tr class={line.is_wrong.then_some("wrong")}><th scope="row">{&line.label}</th>{side(0)}{side(1)}</tr> }
    };
    html! {
        <div class="run" tabindex="0">
            <table>
                <thead><tr><td /><th scope="col">{"Before"}</th><th scope="col">{"After"}</th></tr></thead>
                <tbody>{for props.lines.iter().map(line)}</tbody>
            </table>
            <div ref={end} />
        </div>
    }
}
