//! The side pane's top for a valid allocation: what it costs, and where.

use super::widgets::Picker;
use regscope_view::cost::{Cost, LoopCost, Moves, Pressure, ValueCost, weight_text};
use regscope_view::data::{Piece, Selection};
use yew::prelude::*;

const MAX_LIVE_SHOWN: usize = 16;

fn link(picker: &Picker, text: &str, pick: Selection) -> Html {
    let is_code = matches!(pick, Selection::Value(_));
    picker.piece(&Piece { text: text.into(), is_code, pick: Some(pick), ..Piece::default() })
}

fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn sections(cost: &Cost, picker: &Picker) -> Html {
    let (counts, source) = (
        cost.moves.counts(),
        if cost.has_probabilities { "the dump's branch probabilities" } else { "the depth of loops" },
    );
    let a_loop = |it: &LoopCost| {
        let parts = Moves::NAMES.iter().zip(it.moves.counts()).filter(|(_, own)| own.count > 0);
        let parts: Vec<_> = parts.map(|(name, own)| format!("{name}\u{a0}{}", own.count)).collect();
        html! {
            <li>
                <span>{link(picker, &it.head, Selection::Block(it.head.clone()))}<span class="quiet">{format!(" {}", parts.join(", "))}</span></span>
                <b>{weight_text(it.moves.weighted())}</b>
            </li>
        }
    };
    let pressure = |it: &Pressure| {
        let pick = Selection::Instruction(it.block.clone(), it.instruction.clone());
        html! { <li><span>{&it.class}{", in "}{link(picker, &it.block, pick)}</span><b>{format!("{} of {}", it.most, it.used)}</b></li> }
    };
    html! {
        <section class="cost">
            <h2>{"What it costs"}</h2>
            <table>
                <thead><tr><td />{for Moves::NAMES.map(|name| html! { <th scope="col">{name}</th> })}</tr></thead>
                <tbody>
                    <tr><th scope="row">{"count"}</th>{for counts.map(|own| html! { <td>{own.count}</td> })}</tr>
                    <tr><th scope="row">{"weighted"}</th>{for counts.map(|own| html! { <td>{weight_text(own.weighted)}</td> })}</tr>
                </tbody>
            </table>
            <p class="quiet">{format!("Weighted by {source}. The costlier a block, the warmer its tint.")}</p>
            if !cost.loops.is_empty() { <h3>{"Costliest loops"}</h3><ul class="loops">{for cost.loops.iter().map(a_loop)}</ul> }
            if !cost.values.is_empty() { <h3>{"Costliest values"}</h3><ul class="values">{for cost.values.iter().map(|it| value(it, picker))}</ul> }
            if !cost.pressure.is_empty() { <h3>{"Most registers needed at once"}</h3><ul class="pressures">{for cost.pressure.iter().map(pressure)}</ul> }
        </section>
    }
}

fn value(cost: &ValueCost, picker: &Picker) -> Html {
    let name = |value: &String| link(picker, value, Selection::Value(value.clone()));
    let moves = format!(" {}, {}", count(cost.spills.count, "spill"), count(cost.reloads.count, "reload"));
    html! {
        <li>
            <span>{name(&cost.value)}<span class="quiet">{moves}</span></span>
            <b>{weight_text(cost.spills.weighted + cost.reloads.weighted)}</b>
            if let Some(crowd) = &cost.crowded_at {
                <div class="quiet">
                    {if crowd.is_call { "No register across the call " } else { "No register at " }}
                    {link(picker, &crowd.label, Selection::Instruction(crowd.block.clone(), crowd.instruction.clone()))}
                    if !crowd.live.is_empty() {
                        <details>
                            <summary>{format!("{} there", count(crowd.live.len(), "other value"))}</summary>
                            <span>{for crowd.live.iter().take(MAX_LIVE_SHOWN).map(|value| html! { <>{name(value)}{" "}</> })}</span>
                            if crowd.live.len() > MAX_LIVE_SHOWN { {"…"} }
                        </details>
                    }
                </div>
            }
        </li>
    }
}
