//! The side pane's top: the finding's story, the other findings, and what can be done about it.

use super::widgets::{Picker, emits, with_code};
use super::{cost, passes};
use crate::action::{Action, Edit};
use crate::protocol::Export;
use crate::state::{OpenLesson, Popover, Shown};
use regscope_core::Verdict;
use regscope_view::data::{FindingView, RepairView, plain_text};
use regscope_view::report::PassVerdict;
use std::rc::Rc;
use yew::prelude::*;

pub struct Props<'a> {
    pub shown: &'a Shown,
    pub shows_cost: bool,
    pub lesson: Option<&'a OpenLesson>,
    pub picker: &'a Picker,
    pub edit: &'a Callback<Edit>,
    pub toggle: &'a Callback<Popover>,
}

pub fn sections(&Props { shown, shows_cost, lesson, picker, edit, toggle }: &Props) -> Html {
    let Some(finding) = shown.overview.findings.get(shown.finding) else {
        let cost = shown.overview.cost.as_ref().filter(|_| shows_cost);
        return html! { <>{clean_bill(shown)}if let Some(cost) = cost { {cost::sections(cost, picker)} }</> };
    };
    // A pass's cause quotes its change, which says the most.
    let is_pass = shown.overview.pass.is_some();
    let cause = || html! { if let Some(cause) = &finding.cause { <p class="cause">{picker.text(cause)}</p> } };
    html! {
        <>
            <section class={classes!("finding", finding.verdict.as_str())}>
                {pass_line(shown)}
                <h2 class="headline">{picker.text(&finding.title)}</h2>
                if let Some(consequence) = &finding.consequence { <p class="consequence">{"So "}{picker.text(consequence)}{"."}</p> }
                if let Some(origin) = &finding.origin { <p class="origin">{"In the source at "}<code>{origin}</code></p> }
                if is_pass { {cause()} }
                if !finding.story.is_empty() {
                    <ol class="story">{for finding.story.iter().map(|line| html! { <li>{picker.text(line)}</li> })}</ol>
                }
                if !is_pass { {cause()} }
                if let Some(help) = &finding.help { <p class="advice">{with_code(help)}</p> }
                {scope(shown)}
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

fn scope(shown: &Shown) -> Html {
    let Some(scope) = &shown.overview.scope else { return Html::default() };
    // The rest says that no other pass is validated, which is not so beside the list of them.
    let scope =
        scope.split_once("; no other").filter(|_| shown.pipeline.current.is_some()).map_or(&**scope, |(pair, _)| pair);
    html! { <p class="scope">{with_code(&format!("regscope {scope}."))}</p> }
}

/// The header has the function's verdict, so the pass's own is here.
fn pass_line(shown: &Shown) -> Html {
    let listed = shown.pipeline.current().map(|pass| (&pass.label, passes::words(pass.verdict)));
    let lone = shown.overview.pass.as_ref().map(|name| (name, shown.overview.verdict.to_string()));
    html! { if let Some((name, verdict)) = listed.or(lone) { <p class="pass"><code>{name}</code><span>{verdict}</span></p> } }
}

fn clean_bill(shown: &Shown) -> Html {
    let overview = &shown.overview;
    let is_unchanged = shown.pipeline.current().is_some_and(|pass| pass.verdict == PassVerdict::Unchanged);
    let (title, meaning) = match overview.verdict {
        _ if is_unchanged => ("This pass changed no instruction", "The graph shows the code after it."),
        Verdict::WellFormed => ("There is no allocation to check", "The listing obeys its compiler's rules."),
        _ if overview.pass.is_some() => (
            "This pass keeps every value",
            "On every path, each call, store, branch and return gets what it got before the pass.",
        ),
        _ if shown.pipeline.current.is_some() => {
            ("Around the allocator, every read gets the right value", "That holds on every path through the function.")
        }
        _ if overview.scope.is_some() => (
            "Between the two dumps compared, every read gets the right value",
            "That holds on every path through the function. It says nothing of the passes before or after those dumps.",
        ),
        _ => ("Every read gets the right value", "That holds on every path through the function."),
    };
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    html! {
        <section class={classes!("finding", overview.verdict.as_str())}>
            {pass_line(shown)}
            <h2 class="headline">{title}</h2>
            if overview.cost.is_none() || overview.scope.is_none() { <p>{meaning}</p> }
            if overview.assumes_alias_analysis {
                <p class="assumption">
                    <strong>{"Assuming LLVM's alias analysis. "}</strong>
                    {"The pass reorders memory accesses, and the dump does not show that they are apart."}
                </p>
            }
            {scope(shown)}
            <p class="quiet">{format!("{}, {}", count(overview.block_count, "block"), count(overview.row_count, "instruction"))}</p>
        </section>
    }
}

fn other_findings(shown: &Shown, picker: &Picker) -> Html {
    let item = |(index, finding): (usize, &FindingView)| {
        // Findings of one culprit differ only in what comes of it.
        let title =
            plain_text(finding.consequence.as_ref().filter(|_| finding.has_same_cause).unwrap_or(&finding.title));
        html! {
            <li class={finding.has_same_cause.then_some("kin")}>
                <button aria-current={(index == shown.finding).to_string()} title={title.clone()} onclick={emits(&picker.act, Action::Finding(index))}>
                    if let Some(place) = finding.place.as_ref().filter(|place| !finding.has_same_cause && !title.contains(&place.text)) { <code>{&place.text}</code> }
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
