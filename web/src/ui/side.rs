//! The right pane: the finding's story, the step, the selection, and what the verdict covers.

use super::widgets::{Picker, choice, emits, with_code};
use super::{finding, practice};
use crate::action::{Action, Edit, Learn};
use crate::state::{Editing, OpenLesson, Popover, Practice, Shown};
use regscope_view::data::{HoldingView, Operand, Overview, Piece, Selection, SelectionView, StepView, WhyView};
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

pub struct Props<'a> {
    pub shown: Option<&'a Shown>,
    pub shows_cost: bool,
    pub lesson: Option<&'a OpenLesson>,
    pub practice: &'a Practice,
    pub editing: Option<Editing<'a>>,
    pub act: &'a Callback<Action>,
    pub edit: &'a Callback<Edit>,
    pub learn: &'a Callback<Learn>,
    pub toggle: &'a Callback<Popover>,
    pub retarget: &'a Callback<String>,
}

pub fn pane(props: &Props) -> Html {
    let &Props { shows_cost, lesson, practice, edit, learn, toggle, .. } = props;
    let Some(shown) = props.shown else { return html! { <aside class="side" aria-label="Explanation" /> } };
    let picker = &Picker { selection: shown.selection.clone(), act: props.act.clone() };
    html! {
        <aside class="side" aria-label="Explanation" tabindex="0">
            if shown.conceals {
                {practice::hunt(shown, practice, learn)}
            } else {
                {finding::sections(&finding::Props { shown, shows_cost, lesson, picker, edit, toggle })}
            }
            if let Some(current) = &shown.frame.why { {why(shown, current, picker)} }
            if let Some(selected) = &shown.frame.selected { {selection(props, shown, selected, picker)} }
            if let Some(current) = &shown.frame.step { {step(current, picker, shown.overview.block_count > 1)} }
            {practice::planting(shown, lesson, practice, learn)}
            if lesson.is_none() { {coverage(&shown.overview, props.retarget)} }
        </aside>
    }
}

fn step(step: &StepView, picker: &Picker, has_worklist: bool) -> Html {
    let waiting = step.worklist_len - step.worklist.len();
    html! {
        <>
            <section class="step">
                <h2>{format!("This step · {}", step.title)}</h2>
                <p class="card" aria-live="polite">{picker.text(&step.sentence)}</p>
                {picker.chips(&step.changes)}
            </section>
            if has_worklist { <section class="worklist">
                <h2>{"Worklist"}</h2>
                <p>
                    if let Some((current, others)) = step.worklist.split_first() {
                        {picker.piece(current)}
                        <span class="quiet">{step.reason.as_ref().map_or(" (now)".into(), |reason| format!(" (now; {reason})"))}</span>
                        {for others.iter().map(|block| html! { <>{", "}{picker.piece(block)}</> })}
                        if waiting > 0 { <span class="quiet">{format!(" and {waiting} more")}</span> }
                    } else {
                        <span class="quiet">{"Empty: every block is up to date."}</span>
                    }
                </p>
            </section> }
        </>
    }
}

fn why(shown: &Shown, why: &WhyView, picker: &Picker) -> Html {
    let next = why.changes.iter().find(|&&step| step > shown.step);
    let goal = if next == why.changes.first() { "Run until it appears" } else { "Run until it changes" };
    html! {
        <Answer class="why" subject={format!("{}={}", why.value, why.location)}>
            <h2><span>{"Why "}<code>{format!("{}={}", why.value, why.location)}</code></span>{clear(picker)}</h2>
            if let Some(&first) = why.changes.first() {
                <ul>{for why.reads.iter().map(|read| html! { <li>{picker.text(read)}</li> })}</ul>
                <p>{"It first appears at "}<button class="pick place" onclick={emits(&picker.act, Action::GoTo(first))}>{format!("step {}", first + 1)}</button>{"."}</p>
                if let Some(&next) = next { <div class="buttons"><button onclick={emits(&picker.act, Action::GoTo(next))}>{goal}</button></div> }
                else { <p class="quiet">{"No later step changes it."}</p> }
            } else {
                <p class="quiet">{"No read needs it."}</p>
            }
        </Answer>
    }
}

fn clear(picker: &Picker) -> Html {
    html! { <button aria-label="Clear the selection" onclick={emits(&picker.act, Action::Select(None))}>{"✕"}</button> }
}

#[derive(Properties, PartialEq)]
struct AnswerProps {
    class: &'static str,
    subject: String,
    children: Html,
}

/// A long story could hide what the user has just asked for, so it is brought into view unless they are in the story.
#[component]
fn Answer(props: &AnswerProps) -> Html {
    let section = use_node_ref();
    use_effect_with((props.subject.clone(), section.clone()), |(_, section)| {
        let Some((section, side)) =
            section.cast::<Element>().and_then(|section| section.parent_element().map(|side| (section, side)))
        else {
            return;
        };
        let below = section.get_bounding_client_rect().top() - side.get_bounding_client_rect().top();
        if !side.contains(gloo::utils::document().active_element().as_deref())
            && below > f64::from(side.client_height()) * 0.6
        {
            side.set_scroll_top(side.scroll_top() + below as i32 - 16);
        }
    });
    html! { <section class={props.class} ref={section}>{props.children.clone()}</section> }
}

fn selection(props: &Props, shown: &Shown, selected: &SelectionView, picker: &Picker) -> Html {
    let operand = |(index, operand): (usize, &Operand)| {
        let chosen = operand.clone();
        let onchange = props.edit.reform(move |event: Event| {
            Edit::Relocate(chosen.clone(), event.target_unchecked_into::<HtmlInputElement>().value())
        });
        html! {
            <input key={format!("{operand:?}")} aria-label={format!("Location {}", index + 1)} list="locations" spellcheck="false"
                ~defaultValue={operand.name.clone()} size={(operand.name.len() + 2).to_string()} {onchange} />
        }
    };
    let holding = |holding: &HoldingView| {
        let location = Piece {
            text: holding.location.clone(),
            is_code: true,
            pick: Some(Selection::Location(holding.location.clone())),
            ..Piece::default()
        };
        html! {
            <>
                <dt>{picker.piece(&location)}</dt>
                <dd>{picker.text(&holding.content)}{for holding.paths.iter().map(|path| html! { <div class="quiet">{picker.text(path)}</div> })}</dd>
            </>
        }
    };
    // The operands' places in the text are those of the last draft that could be read.
    let is_editable = !selected.operands.is_empty() && props.editing.is_some_and(|editing| editing.error.is_none());
    html! {
        <Answer class="selection" subject={selected.title.clone()}>
            <h2>{&selected.title}{clear(picker)}</h2>
            {for selected.lines.iter().map(|(caption, text)| html! { <><h3>{caption}</h3><pre>{text}</pre></> })}
            if let Some(remark) = &selected.remark { <p class="remark">{remark}</p> }
            if let Some(counterpart) = &selected.counterpart { <p>{picker.text(counterpart)}</p> }
            if is_editable {
                <h3>{"Change a location"}</h3>
                <div class="operands">{for selected.operands.iter().enumerate().map(operand)}</div>
                <datalist id="locations">{for shown.overview.chart.columns.iter().map(|name| html! { <option value={name.clone()} /> })}</datalist>
            }
            {for selected.sets.iter().map(|(caption, set)| html! { <><h3>{format!("{caption} · {}", set.len())}</h3>{picker.chips(set)}</> })}
            if !selected.holdings.is_empty() {
                <h3>{"What each location holds just before it"}</h3>
                <dl class="holdings">{for selected.holdings.iter().map(holding)}</dl>
            }
        </Answer>
    }
}

fn coverage(overview: &Overview, retarget: &Callback<String>) -> Html {
    let list = |title: &str, lines: &[String]| {
        html! { if !lines.is_empty() { <section><h2>{title}</h2><ul class="quiet">{for lines.iter().map(|line| html! { <li>{with_code(line)}</li> })}</ul></section> } }
    };
    html! {
        <>
            {list("Not checked", &overview.unchecked)}
            {list("Notes", &overview.notes)}
            if let (Some(target), [_, _, ..]) = (&overview.target, &overview.targets[..]) {
                <section>
                    <h2>{"Target"}</h2>
                    {choice("Target", overview.targets.iter().map(|name| (name.clone(), name.clone())).collect(), target, retarget.clone())}
                </section>
            }
        </>
    }
}
