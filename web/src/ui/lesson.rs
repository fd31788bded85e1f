//! A lesson's prose, beside the graph, and the list of lessons.

use super::exercise;
use super::widgets::{Align, emits, scroll_to, verdict_sign};
use crate::action::{Action, Learn};
use crate::address::{Address, Origin};
use crate::course;
use crate::progress::Progress;
use crate::state::{Entry, OpenLesson, Popover, Practice, Shown};
use regscope_teach::{Exercise, Node};
use regscope_view::data::{Bookmark, plain_text};
use yew::prelude::*;

pub fn contents(lesson: Option<&OpenLesson>, progress: &Progress) -> Html {
    let current = lesson.map(|open| &open.origin);
    let item = |(name, title): (&str, &str)| {
        let is_current = current == Some(&Origin::Lesson(name.into()));
        html! {
            <li>
                <a href={format!("#lesson={name}")} aria-current={is_current.then_some("page")}>{title}</a>
                if progress.finished.contains(name) { <span class="sign valid" role="img" aria-label="finished">{" ✓"}</span> }
            </li>
        }
    };
    html! { <nav class="contents" aria-label="Lessons"><ol>{for course::lessons().map(item)}</ol></nav> }
}

pub struct Props<'a> {
    pub open: &'a OpenLesson,
    /// One for each figure.
    pub entries: &'a [Entry],
    pub shown: Option<&'a Shown>,
    pub practice: &'a Practice,
    pub progress: &'a Progress,
    pub is_embedded: bool,
    pub is_large: bool,
    pub act: &'a Callback<Action>,
    pub learn: &'a Callback<Learn>,
    pub toggle: &'a Callback<Popover>,
}

pub fn column(props: &Props) -> Html {
    let open = props.open;
    let position = course::lessons().position(|(name, _)| open.origin == Origin::Lesson(name.into()));
    let next = position.and_then(|position| course::lessons().nth(position + 1)).filter(|_| !props.is_embedded);
    html! {
        <article class="lesson" key={open.origin.key(0)} aria-label="Lesson" tabindex="0">
            if let Some(shown) = props.shown { <Arrival figure={shown.function} /> }
            if let Some(position) = position { <p class="tag">{format!("Lesson {} of {}", position + 1, course::lessons().count())}</p> }
            <h2>{&open.lesson.title}</h2>
            {nodes(props, &open.lesson.prose)}
            if let Some((name, title)) = next { <a class="button next" href={format!("#lesson={name}")}>{format!("Next: {title} →")}</a> }
            <div class="buttons">
                if open.lesson.graded().next().is_some() { <button onclick={props.learn.reform(|_| Learn::SaveAnswers)}>{"Save my answers"}</button> }
                <button aria-pressed={props.is_large.to_string()} onclick={props.learn.reform(|_| Learn::ToggleLarge)}>{"Large type"}</button>
            </div>
        </article>
    }
}

#[derive(Properties, PartialEq)]
struct ArrivalProps {
    figure: usize,
}

/// A lesson opens at its top, or at the later figure that its address names.
#[component]
fn Arrival(&ArrivalProps { figure }: &ArrivalProps) -> Html {
    use_effect_with((), move |()| {
        let page = gloo::utils::document_element();
        page.set_scroll_top(0);
        scroll_to(page.query_selector(".figure.current").ok().flatten().filter(|_| figure > 0), Align::Centre);
    });
    Html::default()
}

fn address(open: &OpenLesson, figure: usize, bookmark: &Bookmark) -> String {
    let address = Address { function: Some(figure), bookmark: bookmark.clone(), ..Address::new(open.origin.clone()) };
    format!("#{}", address.fragment())
}

fn nodes(props: &Props, content: &[Node]) -> Html {
    let node = |node: &Node| match node {
        Node::Text(text) => html! { {text} },
        Node::Element(tag, content) if content.is_empty() => html! { <@{tag.clone()} /> },
        Node::Element(tag, content) => html! { <@{tag.clone()}>{nodes(props, content)}</@> },
        Node::Link { address, content } => {
            html! { <a href={address.clone()} rel="noreferrer">{nodes(props, content)}</a> }
        }
        Node::Pointer { figure, place, content, .. } => {
            let is_here = props.shown.is_some_and(|shown| {
                shown.function == *figure && place.step.is_some() && shown.bookmark().step == place.step
            });
            html! { <a class="pointer" href={address(props.open, *figure, place)} aria-current={is_here.then_some("step")}>{nodes(props, content)}</a> }
        }
        Node::Figure(index) => figure(props, *index),
    };
    content.iter().map(node).collect()
}

fn figure(props: &Props, index: usize) -> Html {
    let open = props.open;
    let figure = &open.lesson.figures[index];
    let shown = props.shown.filter(|shown| shown.function == index);
    let verdict = props.entries.get(index).and_then(|entry| entry.verdict?.ok()).filter(|_| figure.exercise.is_none());
    let is_solved = props.progress.solved.contains(&open.origin.key(index));
    let card = |exercise: &Exercise| {
        exercise::card(&exercise::Props {
            exercise,
            text: &figure.text,
            question: nodes(props, &exercise.question),
            registers: props.progress.typed.get(&Progress::registers_key(&open.origin.key(index))),
            typed: props.progress.typed.get(&open.origin.key(index)),
            shown,
            practice: props.practice,
            act: props.act,
            learn: props.learn,
        })
    };
    let invitation = match (shown, &figure.exercise) {
        (Some(_), _) => "in the graph",
        (None, Some(_)) => "Start",
        (None, None) => "Show it",
    };
    html! {
        <div class={classes!("figure", shown.map(|_| "current"))}>
            <a href={address(open, index, &Bookmark::default())}>
                if let Some(exercise) = &figure.exercise { <strong>{exercise::title(&exercise.kind)}</strong> } else { <code>{&figure.name}</code> }
                if let Some(verdict) = verdict { <span class={classes!("outcome", verdict.as_str())}>{format!("{} {verdict}", verdict_sign(verdict))}</span> }
                if is_solved { <span class="outcome valid">{"✓ solved"}</span> }
                <span class="invitation">{invitation}</span>
            </a>
            if let Some(finding) = shown.and_then(|shown| shown.overview.findings.get(shown.finding)).filter(|_| props.practice.feedback.is_none()) {
                <p class="brief">
                    {plain_text(&finding.title)}
                    if !finding.story.is_empty() { <button onclick={emits(props.toggle, Popover::Run)}>{"Run it"}</button> }
                </p>
            }
            if let Some(exercise) = &figure.exercise { {card(exercise)} }
        </div>
    }
}
