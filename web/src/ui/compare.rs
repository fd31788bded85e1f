//! The Compare pane: this allocation beside another of the same function.

use super::widgets::{choice, emits, picked_files};
use crate::action::Action;
use crate::files::FileHandle;
use crate::protocol::Baseline;
use crate::state::Shown;
use regscope_view::data::{ComparedRow, Comparison, Piece};
use yew::prelude::*;

const MAX_ROWS: usize = 2000;

pub struct Props<'a> {
    /// The allocations that are to hand.
    pub baselines: Vec<Baseline>,
    pub baseline: Option<&'a Baseline>,
    pub choose: &'a Callback<Baseline>,
    pub open: &'a Callback<Vec<FileHandle>>,
}

pub fn tools(props: &Props, shown: &Shown) -> Html {
    let name = |baseline: &Baseline| match baseline {
        Baseline::Function(index) if *index == shown.function => "With the original".into(),
        Baseline::Function(index) => format!("With function {} of this case", index + 1),
        Baseline::Files(files) => format!("With {}", files[0].0.name()),
    };
    let mut baselines = props.baselines.clone();
    if let Some(current) = props.baseline
        && !baselines.contains(current)
    {
        baselines.push(current.clone());
    }
    let onchange = props.open.reform(|event: Event| picked_files(&event));
    html! {
        <>
            if let Some(current) = props.baseline.filter(|_| baselines.len() > 1) {
                {choice("Compare with", baselines.iter().map(|baseline| (baseline.clone(), name(baseline))).collect(), current, props.choose.clone())}
            }
            <label class="button">{"Compare with files"}<input class="unseen" type="file" multiple=true {onchange} /></label>
        </>
    }
}

pub fn pane(shown: &Shown, act: &Callback<Action>) -> Html {
    let Some(Comparison { titles, summary, warnings, rows }) = &shown.comparison else {
        return html! { <div class="compare"><p class="quiet">{"Choose the files of another compilation of this function, such as a good compiler's. Or edit this one, and compare it with the original."}</p></div> };
    };
    let side = |pieces: &[Piece], is_guilty: bool| html! { <td class={is_guilty.then_some("guilty")}>if is_guilty { <b role="img" aria-label="the culprit">{"✕ "}</b> }{for pieces.iter().map(|piece| html! { if piece.is_lit { <mark>{&piece.text}</mark> } else { {&piece.text} } })}</td> };
    let row = |row: &ComparedRow| {
        let is_lit = row.pick.is_some() && row.pick == shown.selection;
        html! {
            <>
                if row.skipped > 0 { <tr class="skipped"><td colspan="4">{format!("{} the same", row.skipped)}</td></tr> }
                <tr class={classes!(row.differs.then_some("differs"), row.original.is_empty().then_some("inserted"), is_lit.then_some("lit"))}
                    onclick={emits(act, Action::Select(row.pick.clone()))}>
                    <th scope="row">{&row.label}</th><td class="original">{&row.original}</td>{side(&row.sides[0], row.is_guilty[0])}{side(&row.sides[1], row.is_guilty[1])}
                </tr>
            </>
        }
    };
    html! {
        <div class="compare" tabindex="0" role="group" aria-label="Comparison">
            {for warnings.iter().map(|warning| html! { <p class="warning">{warning}</p> })}
            <p>{summary}</p>
            if !rows.is_empty() {
                <table>
                    <thead><tr><td /><th>{if shown.overview.pass.is_some() { "Before the pass" } else { "Before allocation" }}</th><th>{"This one"}<small>{&titles[0]}</small></th><th>{"The other"}<small>{&titles[1]}</small></th></tr></thead>
                    <tbody>{for rows.iter().take(MAX_ROWS).map(row)}</tbody>
                </table>
            }
            if rows.len() > MAX_ROWS { <p class="quiet">{"The rest is left out; "}<code>{"regscope compare"}</code>{" lists it all."}</p> }
        </div>
    }
}
