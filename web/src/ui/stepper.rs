//! The bottom bar: buttons that step, and the timeline.

use super::widgets::{choice, emits};
use crate::action::Action;
use crate::state::Shown;
use regscope_view::{Stride, Timeline};
use std::ops::Range;
use web_sys::HtmlInputElement;
use yew::prelude::*;

/// Past these, the parts would be too thin to see.
const MAX_VISITS_DRAWN: usize = 80;
const MAX_ITERATIONS_DRAWN: usize = 40;

pub struct Props<'a> {
    pub shown: Option<&'a Shown>,
    pub stride: Stride,
    pub is_playing: bool,
    pub act: &'a Callback<Action>,
}

pub fn bar(&Props { shown, stride, is_playing, act }: &Props) -> Html {
    let Some(shown) = shown.filter(|shown| shown.overview.timeline.step_count > 0) else {
        return html! {
            <footer class="stepper">
                if let Some(shown) = shown {
                    <p class="quiet">{if shown.conceals { "The steps are hidden until you have found the fault." } else { "Value flow was not checked here, so there are no steps." }}</p>
                }
            </footer>
        };
    };
    let timeline = &shown.overview.timeline;
    let button = |name: &'static str, icon: &'static str, action: Action, class: Option<&'static str>| {
        html! {
            <button aria-label={name} title={name} {class} onclick={emits(act, action)}>
                <svg viewBox="0 0 16 16" aria-hidden="true"><path d={icon} /></svg>
            </button>
        }
    };
    let strides =
        [(Stride::Instruction, "by instruction"), (Stride::Block, "by block"), (Stride::Iteration, "by iteration")];
    let scrub = act.reform(|event: InputEvent| {
        Action::GoTo(event.target_unchecked_into::<HtmlInputElement>().value_as_number() as usize - 1)
    });
    let counter = format!("step {} of {}", shown.step + 1, timeline.step_count);
    html! {
        <footer class="stepper">
            <div class="controls">
                {button("First step", "M3 3h2v10H3zM13 3v10L6 8z", Action::GoTo(0), None)}
                {button("Step back", "M12 3v10L4 8z", Action::Back, None)}
                <button class="play" onclick={emits(act, Action::Play)}>{if is_playing { "Pause" } else { "Play" }}</button>
                {button("Step forward", "M4 3v10l8-5z", Action::Forward, Some("primary"))}
                {button("Last step", "M11 3h2v10h-2zM3 3v10l7-5z", Action::GoTo(usize::MAX), None)}
                {choice("Stride", strides.map(|(stride, text)| (stride, text.into())).into(), &stride, act.reform(Action::SetStride))}
                if !timeline.faults.is_empty() { <button onclick={emits(act, Action::NextFinding)}>{"Next fault"}</button> }
            </div>
            <div class="timeline">
                {track(timeline, shown.step)}
                <input type="range" aria-label="Timeline" aria-valuetext={counter.clone()} min="1" max={timeline.step_count.to_string()}
                    value={(shown.step + 1).to_string()} oninput={scrub} />
            </div>
            <span class="counter">{counter}</span>
        </footer>
    }
}

fn track(timeline: &Timeline, step: usize) -> Html {
    let percent = |steps: usize| steps as f32 * 100.0 / timeline.step_count as f32;
    let part = |class: Classes, steps: Range<usize>, label: String| {
        let style = format!("left:{}%;width:{}%", percent(steps.start), percent(steps.len()));
        html! { <span class={classes!(class, steps.contains(&step).then_some("now"))} {style}><span>{label}</span></span> }
    };
    let mut first = 0;
    let iterations = timeline.visits.chunk_by(|a, b| a.iteration == b.iteration).map(|visits| {
        first += visits.len();
        (visits[0].first_step..timeline.end_of(first - 1), visits[0].iteration)
    });
    let iterations: Vec<_> = iterations.collect();
    let visits: Vec<_> = match timeline.visits.len() {
        ..=MAX_VISITS_DRAWN => timeline
            .visits
            .iter()
            .enumerate()
            .map(|(index, visit)| (visit.first_step..timeline.end_of(index), visit.block.clone()))
            .collect(),
        _ if iterations.len() <= MAX_ITERATIONS_DRAWN => {
            iterations.iter().map(|(steps, _)| (steps.clone(), String::new())).collect()
        }
        _ => vec![(0..timeline.last_step(), format!("{} iterations", iterations.len()))],
    };
    let labels = iterations.iter().take_while(|_| iterations.len() <= MAX_ITERATIONS_DRAWN);
    html! {
        <div aria-hidden="true">
            {for labels.map(|(steps, number)| part("iteration".into(), steps.clone(), format!("Iteration {number}")))}
            {for visits.into_iter().map(|(steps, label)| part("visit".into(), steps, label))}
            {part("visit end".into(), timeline.last_step()..timeline.step_count, String::new())}
            {for timeline.faults.iter().map(|&fault| part("fault".into(), fault..fault + 1, "✕".into()))}
            {part("playhead".into(), step..step + 1, String::new())}
        </div>
    }
}
