//! The right pane: the finding's story, the step, the selection, and what the verdict covers.

use super::widgets::{Picker, choice, with_code};
use crate::app::{Action, App, Msg, Shown};
use regscope_core::Verdict;
use regscope_view::data::{FindingView, Overview, SelectionView, StepView};
use yew::prelude::*;

pub fn pane(app: &App) -> Html {
    let Some(shown) = &app.shown else { return html! { <aside class="side" aria-label="Explanation" /> } };
    let picker = Picker { selection: shown.selection.clone(), act: app.on(Msg::Act) };
    html! {
        <aside class="side" aria-label="Explanation" tabindex="0">
            {shown.overview.findings.get(shown.finding).map_or_else(|| clean_bill(&shown.overview), |current| finding(current, &picker))}
            {other_findings(app, shown)}
            {for shown.frame.selected.iter().map(|selected| selection(app, selected, &picker))}
            {for shown.frame.step.iter().map(|current| step(current, &picker))}
            {coverage(app, &shown.overview)}
        </aside>
    }
}

fn clean_bill(overview: &Overview) -> Html {
    let (title, meaning) = match overview.verdict {
        Verdict::WellFormed => ("There is no allocation to check", "The listing obeys its compiler's rules."),
        _ => ("Every read gets the right value", "That holds on every path through the function."),
    };
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    html! {
        <section class={classes!("finding", overview.verdict.as_str())}>
            <h2 class="headline">{title}</h2>
            <p>{meaning}</p>
            <p class="quiet">{format!("{}, {}", count(overview.block_count, "block"), count(overview.row_count, "instruction"))}</p>
        </section>
    }
}

fn finding(finding: &FindingView, picker: &Picker) -> Html {
    html! {
        <section class={classes!("finding", finding.verdict.as_str())}>
            <h2 class="headline">{picker.text(&finding.title)}</h2>
            if !finding.story.is_empty() {
                <ol class="story">{for finding.story.iter().map(|line| html! { <li>{picker.text(line)}</li> })}</ol>
            }
            if let Some(help) = &finding.help { <p class="advice">{with_code(help)}</p> }
            <p class="quiet">
                {format!("{} · ", finding.rule)}
                if let Some(place) = &finding.place { {picker.piece(place)}{" · "} }
                {&finding.source}
            </p>
        </section>
    }
}

fn other_findings(app: &App, shown: &Shown) -> Html {
    let item = |(index, finding): (usize, &FindingView)| {
        let title: String = finding.title.iter().map(|piece| piece.text.as_str()).collect();
        html! {
            <li>
                <button aria-current={(index == shown.finding).to_string()} title={title.clone()} onclick={app.on_action(Action::Finding(index))}>
                    if let Some(place) = &finding.place { <code>{&place.text}</code> }
                    {title}
                </button>
            </li>
        }
    };
    html! {
        if shown.overview.findings.len() > 1 {
            <section>
                <h2>{format!("Findings · {}", shown.overview.findings.len())}</h2>
                <ol class="findings">{for shown.overview.findings.iter().enumerate().map(item)}</ol>
            </section>
        }
    }
}

fn step(step: &StepView, picker: &Picker) -> Html {
    let waiting = step.worklist_len - step.worklist.len();
    html! {
        <>
            <section class="step">
                <h2>{format!("This step · {}", step.title)}</h2>
                <p class="card" aria-live="polite">{picker.text(&step.sentence)}</p>
                {picker.chips(&step.changes)}
            </section>
            <section class="worklist">
                <h2>{"Worklist"}</h2>
                <p>
                    if let Some((current, others)) = step.worklist.split_first() {
                        {picker.piece(current)}
                        <span class="quiet">{step.reason.as_ref().map_or(" (now)".into(), |reason| format!(" (now; {reason})"))}</span>
                        {for others.iter().map(|block| html! { <>{", "}{picker.piece(block)}</> })}
                        if waiting > 0 { <span class="quiet">{format!(" and {waiting} more")}</span> }
                    } else {
                        <span class="quiet">{"Empty: this is the fixed point."}</span>
                    }
                </p>
            </section>
        </>
    }
}

fn selection(app: &App, selected: &SelectionView, picker: &Picker) -> Html {
    html! {
        <section class="selection">
            <h2>{&selected.title}<button aria-label="Clear the selection" onclick={app.on_action(Action::Select(None))}>{"✕"}</button></h2>
            {for selected.lines.iter().map(|(caption, text)| html! { <><h3>{caption}</h3><pre>{text}</pre></> })}
            if let Some(remark) = &selected.remark { <p class="remark">{remark}</p> }
            {for selected.sets.iter().map(|(caption, set)| html! { <><h3>{format!("{caption} · {}", set.len())}</h3>{picker.chips(set)}</> })}
        </section>
    }
}

fn coverage(app: &App, overview: &Overview) -> Html {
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
                    {choice("Target", overview.targets.iter().map(|name| (name.clone(), name.clone())).collect(), target, app.on(Msg::Retarget))}
                </section>
            }
        </>
    }
}
