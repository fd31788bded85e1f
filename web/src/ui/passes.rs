//! The list of a function's passes, in the order in which they ran.

use super::widgets::{Align, emits, scroll_to};
use crate::action::Action;
use regscope_view::report::PassVerdict;
use regscope_view::{ListedPass, Pipeline};
use std::rc::Rc;
use yew::prelude::*;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub pipeline: Rc<Pipeline>,
    pub act: Callback<Action>,
}

fn sign(verdict: PassVerdict) -> &'static str {
    match verdict {
        PassVerdict::Unchanged => "=",
        PassVerdict::Valid => "✓",
        PassVerdict::NotValidated => "○",
        PassVerdict::Inconclusive => "?",
        _ => "✕",
    }
}

pub fn words(verdict: PassVerdict) -> String {
    verdict.as_str().replace('-', " ")
}

fn tally(pipeline: &Pipeline) -> Html {
    let count = |verdict: PassVerdict| {
        let count = pipeline.passes.iter().filter(|pass| pass.verdict == verdict).count();
        html! {
            if count > 0 {
                <span class={verdict.as_str()}><b class="sign" aria-hidden="true">{sign(verdict)}</b>{format!("{count} {}", words(verdict))}</span>
            }
        }
    };
    let verdicts = [
        PassVerdict::Invalid,
        PassVerdict::Malformed,
        PassVerdict::Inconclusive,
        PassVerdict::Valid,
        PassVerdict::NotValidated,
    ];
    html! { <p class="tally">{for verdicts.map(count)}</p> }
}

#[component]
pub fn Passes(Props { pipeline, act }: &Props) -> Html {
    let (shows_unchanged, current) = (use_state(|| false), use_node_ref());
    use_effect_with((pipeline.clone(), *shows_unchanged, current.clone()), |(.., current)| {
        scroll_to(current.cast(), Align::Nearest);
    });
    let is_unchanged = |pass: &ListedPass| pass.verdict == PassVerdict::Unchanged;
    let unchanged = pipeline.passes.iter().filter(|pass| is_unchanged(pass)).count();
    let listed = pipeline.passes.iter().enumerate();
    let listed =
        listed.filter(|&(index, pass)| *shows_unchanged || !is_unchanged(pass) || pipeline.current == Some(index));
    let row = |(index, pass): (usize, &ListedPass)| {
        let is_current = pipeline.current == Some(index);
        let verdict = words(pass.verdict) + if pass.assumes_alias_analysis { ", assuming alias analysis" } else { "" };
        html! {
            <li key={index} class={pass.verdict.as_str()}>
                if is_current { <i key="anchor" ref={&current} /> }
                <button key="pass" aria-current={is_current.to_string()} title={format!("{}: {verdict}", pass.label)} onclick={emits(act, Action::SetPass(Some(index)))}>
                    <span class="sign" role="img" aria-label={verdict}>{sign(pass.verdict)}</span>
                    <span class="name">{&pass.label}</span>
                    if pass.assumes_alias_analysis { <span class="assumes" aria-hidden="true">{"AA"}</span> }
                </button>
            </li>
        }
    };
    let toggle = {
        let shows_unchanged = shows_unchanged.clone();
        move |_| shows_unchanged.set(!*shows_unchanged)
    };
    html! {
        <nav class="passes" aria-label="Passes">
            <h2>{"Passes"}<span class="hint" aria-hidden="true"><kbd>{","}</kbd><kbd>{"."}</kbd></span></h2>
            {tally(pipeline)}
            <ol>{for listed.map(row)}</ol>
            if pipeline.focus.is_none() {
                <button aria-current={pipeline.current.is_none().to_string()} onclick={emits(act, Action::SetPass(None))}>{"The function's verdict"}</button>
            }
            if unchanged > 0 {
                <button class="quiet" onclick={toggle}>{format!("{} {unchanged} unchanged", if *shows_unchanged { "Hide" } else { "Show" })}</button>
            }
        </nav>
    }
}
