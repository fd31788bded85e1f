//! The side pane's top: the finding's story, the other findings, and what can be done about it.

use super::widgets::{Picker, emits, with_code};
use crate::action::{Action, Edit};
use crate::protocol::Export;
use crate::state::{OpenLesson, Popover, Shown};
use regscope_core::Verdict;
use regscope_view::data::{FindingView, Overview, RepairView, plain_text};
use std::rc::Rc;
use yew::prelude::*;

pub struct Props<'a> {
    pub shown: &'a Shown,
    pub lesson: Option<&'a OpenLesson>,
    pub picker: &'a Picker,
    pub edit: &'a Callback<Edit>,
    pub toggle: &'a Callback<Popover>,
}

pub fn sections(&Props { shown, lesson, picker, edit, toggle }: &Props) -> Html {
    let Some(finding) = shown.overview.findings.get(shown.finding) else { return clean_bill(&shown.overview) };
    html! {
        <>
            <section class={classes!("finding", finding.verdict.as_str())}>
                <h2 class="headline">{picker.text(&finding.title)}</h2>
                if !finding.story.is_empty() {
                    <ol class="story">{for finding.story.iter().map(|line| html! { <li>{picker.text(line)}</li> })}</ol>
                }
                if let Some(cause) = &finding.cause { <p class="cause">{picker.text(cause)}</p> }
                if let Some(help) = &finding.help { <p class="advice">{with_code(help)}</p> }
                {scope(&shown.overview)}
                <p class="quiet">
                    {format!("{} · ", finding.rule)}
                    if let Some(found) = &finding.found { {format!("at the read: {found} · ")} }
                    if let Some(place) = &finding.place { {picker.piece(place)}{" · "} }
                    {&finding.source}
                </p>
                if finding.verdict.is_failure() {
                    <div class="buttons">
                        if !finding.story.is_empty() { <button onclick={emits(toggle, Popover::Run)}>{"Run it"}</button> }
                        if lesson.is_none() {
                            <button onclick={emits(&picker.act, Action::Export(Export::Reduced))}>{"Reduce case"}</button>
                            <button onclick={emits(&picker.act, Action::Export(Export::Markdown))}>{"Report as Markdown"}</button>
                        }
                    </div>
                }
            </section>
            {other_findings(shown, picker)}
            if !finding.story.is_empty() && lesson.is_none_or(|open| open.lesson.figures.get(shown.function).is_some_and(|figure| figure.is_example)) { {repairs(shown, picker, edit)} }
        </>
    }
}

fn scope(overview: &Overview) -> Html {
    html! { if let Some(scope) = &overview.scope { <p class="scope">{with_code(&format!("regscope {scope}."))}</p> } }
}

fn clean_bill(overview: &Overview) -> Html {
    let (title, meaning) = match overview.verdict {
        Verdict::WellFormed => ("There is no allocation to check", "The listing obeys its compiler's rules."),
        _ if overview.scope.is_some() => (
            "Between the two dumps compared, every read gets the right value",
            "That holds on every path through the function. It says nothing of the passes before or after those dumps.",
        ),
        _ => ("Every read gets the right value", "That holds on every path through the function."),
    };
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    html! {
        <section class={classes!("finding", overview.verdict.as_str())}>
            <h2 class="headline">{title}</h2>
            <p>{meaning}</p>
            {scope(overview)}
            <p class="quiet">{format!("{}, {}", count(overview.block_count, "block"), count(overview.row_count, "instruction"))}</p>
        </section>
    }
}

fn other_findings(shown: &Shown, picker: &Picker) -> Html {
    let item = |(index, finding): (usize, &FindingView)| {
        let title = plain_text(&finding.title);
        html! {
            <li class={finding.has_same_cause.then_some("kin")}>
                <button aria-current={(index == shown.finding).to_string()} title={title.clone()} onclick={emits(&picker.act, Action::Finding(index))}>
                    if let Some(place) = &finding.place { <code>{&place.text}</code> }
                    {title}
                </button>
            </li>
        }
    };
    let (count, causes) = (
        shown.overview.findings.len(),
        shown.overview.findings.iter().filter(|finding| !finding.has_same_cause).count(),
    );
    let heading = match causes {
        _ if causes == count => format!("Findings · {count}"),
        1 => format!("Findings · {count}, with one cause"),
        _ => format!("Findings · {count}, in {causes} groups"),
    };
    html! {
        if count > 1 {
            <section>
                <h2>{heading}</h2>
                <ol class="findings">{for shown.overview.findings.iter().enumerate().map(item)}</ol>
            </section>
        }
    }
}

fn repairs(shown: &Shown, picker: &Picker, edit: &Callback<Edit>) -> Html {
    let repair = |repair: &Rc<RepairView>| {
        let chosen = repair.clone();
        let try_it = edit.reform(move |_| Edit::Replace(Rc::new(chosen.draft.clone())));
        html! {
            <li>
                <span>{picker.text(&repair.text)}if repair.is_converted { <span class="quiet">{" Trying it turns the function into .ra text."}</span> }</span>
                <button onclick={try_it}>{"Try it"}</button>
            </li>
        }
    };
    match shown.repairs.as_deref() {
        Some([]) => html! { <p class="quiet">{"No small change was found that makes the function valid."}</p> },
        Some(repairs) => {
            html! { <section class="repairs"><h2>{"Repairs · each makes it valid"}</h2><ul>{for repairs.iter().map(repair)}</ul></section> }
        }
        None if shown.is_repairing => html! { <p class="quiet">{"Looking for a repair…"}</p> },
        None => {
            html! { <div class="buttons"><button onclick={emits(&picker.act, Action::Repair)}>{"Look for a repair"}</button></div> }
        }
    }
}
