//! The first visit.

use super::header::FILE_INPUT;
use super::widgets::CopyButton;
use crate::examples::{EXAMPLES, Example, RECIPES, Recipe};
use crate::files::FileHandle;
use crate::progress::Progress;
use web_sys::HtmlTextAreaElement;
use yew::prelude::*;

pub fn example_link(example: &Example) -> Html {
    html! {
        <li>
            <a class="example" href={format!("#example={}", example.id)}>
                <span class="tag">{example.compiler}</span>
                <strong>{example.title}</strong>
                <span class="summary">{example.summary}</span>
            </a>
        </li>
    }
}

fn recipe(recipe: &Recipe) -> Html {
    html! {
        <div class="recipe">
            <h3>{recipe.compiler}</h3>
            <div class="command">
                <code>{recipe.command}</code>
                <CopyButton text={recipe.command} label={format!("Copy the command for {}", recipe.compiler)} />
            </div>
            <p>{recipe.then}</p>
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct TypedProps {
    open: Callback<Vec<FileHandle>>,
}

/// A paste opens at once, and typed text waits for the button. Either stays in the box if it is refused.
#[component]
fn Typed(props: &TypedProps) -> Html {
    let text = use_state(String::new);
    let oninput = {
        let text = text.clone();
        move |event: InputEvent| text.set(event.target_unchecked_into::<HtmlTextAreaElement>().value())
    };
    let typed = (*text).clone();
    let onclick = props.open.reform(move |_| vec![FileHandle::from_text("typed text", &typed)]);
    html! {
        <div class="typed">
            <textarea class="paste" rows={if text.is_empty() { "1" } else { "8" }} spellcheck="false" {oninput}
                aria-label="A dump or a link" placeholder="or paste a dump or a link here" />
            if !text.trim().is_empty() { <button class="primary" {onclick}>{"Check"}</button> }
        </div>
    }
}

#[component]
fn KeptCases() -> Html {
    let cases = use_state(Vec::new);
    use_effect_with((), {
        let cases = cases.setter();
        move |()| {
            wasm_bindgen_futures::spawn_local(
                async move { cases.set(crate::storage::list().await.unwrap_or_default()) },
            )
        }
    });
    let case = |(key, names): &(u64, Vec<String>)| {
        let time = js_sys::Date::new(&(*key as f64).into()).to_locale_string("default", &js_sys::Object::new());
        html! { <li><a href={format!("#local={key}")}>{crate::files::title(names)}</a><span class="quiet">{String::from(time)}</span></li> }
    };
    html! { if !cases.is_empty() { <h2>{"Kept in this browser"}</h2><ul class="kept">{for cases.iter().map(case)}</ul> } }
}

pub fn welcome(progress: &Progress, open: &Callback<Vec<FileHandle>>) -> Html {
    html! {
        <main class="welcome">
            <div class="column">
                <h1>{"Which pass lost the value?"}</h1>
                <p class="lead">
                    {"From the dump that your compiler already writes, regscope proves that its register allocator \
                      keeps every value, or shows where and why one is lost. For LLVM it does the same for the \
                      machine passes around the allocator, and names the first that is wrong. New to this? "}
                    <a href={format!("#lesson={}", crate::course::lessons().next().unwrap_or_default().0)}>{"Take the course."}</a>
                </p>
                <div class="drop">
                    <p><strong>{"Drop dumps anywhere on this page"}</strong></p>
                    <label class="button primary" for={FILE_INPUT}>{"Choose files"}</label>
                    <Typed {open} />
                    <p class="quiet">{"Nothing leaves your browser."}</p>
                </div>
                <KeptCases />
                <h2>{"Try an example"}</h2>
                <ul class="examples">{for EXAMPLES.iter().map(example_link)}</ul>
                <h2>{"Get a dump"}</h2>
                {for RECIPES.iter().map(recipe)}
                <h2>{"Learn the method"}</h2>
                {super::lesson::contents(None, progress)}
                <p class="quiet">
                    {"The method is from Silvain Rideau and Xavier Leroy, “Validating Register Allocation and Spilling” (CC 2010)."}
                </p>
            </div>
        </main>
    }
}
