//! The Compare pane: this allocation beside another of the same function.

use super::widgets::{choice, picked_files};
use crate::app::{Action, App, Msg, Shown};
use crate::protocol::Rival;
use regscope_view::data::{ComparedRow, Comparison, Piece};
use yew::prelude::*;

const MAX_ROWS: usize = 2000;

pub fn tools(app: &App, shown: &Shown) -> Html {
    let name = |rival: &Rival| match rival {
        Rival::Function(index) if *index == shown.function => "With the original".into(),
        Rival::Function(index) => format!("With function {} of this case", index + 1),
        Rival::Files(files) => format!("With {}", files[0].0.name()),
    };
    let mut rivals = app.rivals();
    rivals.extend(app.rival.clone().filter(|rival| !rivals.contains(rival)));
    let onchange = app.on(|event: Event| Msg::CompareWith(picked_files(&event)));
    html! {
        <>
            if let Some(current) = app.rival.as_ref().filter(|_| rivals.len() > 1) {
                {choice("Compare with", rivals.iter().map(|rival| (rival.clone(), name(rival))).collect(), current, app.on(|rival| Msg::Compare(Some(rival))))}
            }
            <label class="button">{"Compare with files"}<input class="unseen" type="file" multiple=true {onchange} /></label>
        </>
    }
}

pub fn pane(app: &App, shown: &Shown) -> Html {
    let Some(Comparison { titles, summary, rows }) = &shown.comparison else {
        return html! { <div class="compare"><p class="quiet">{"Choose the files of another allocation of this function, such as a good compiler's. Or edit this one, and compare it with the original."}</p></div> };
    };
    let side = |pieces: &[Piece]| html! { <td>{for pieces.iter().map(|piece| html! { if piece.is_lit { <mark>{&piece.text}</mark> } else { {&piece.text} } })}</td> };
    let row = |row: &ComparedRow| {
        let is_lit = row.pick.is_some() && row.pick == shown.selection;
        html! {
            <>
                if row.skipped > 0 { <tr class="skipped"><td colspan="4">{format!("{} the same", row.skipped)}</td></tr> }
                <tr class={classes!(row.differs.then_some("differs"), row.original.is_empty().then_some("inserted"), is_lit.then_some("lit"))}
                    onclick={app.on_action(Action::Select(row.pick.clone()))}>
                    <th scope="row">{&row.label}</th><td class="original">{&row.original}</td>{side(&row.sides[0])}{side(&row.sides[1])}
                </tr>
            </>
        }
    };
    html! {
        <div class="compare" tabindex="0" role="group" aria-label="Comparison">
            <p>{summary}</p>
            if !rows.is_empty() {
                <table>
                    <thead><tr><td /><th>{"Before allocation"}</th><th>{"This one"}<small>{&titles[0]}</small></th><th>{"The other"}<small>{&titles[1]}</small></th></tr></thead>
                    <tbody>{for rows.iter().take(MAX_ROWS).map(row)}</tbody>
                </table>
            }
            if rows.len() > MAX_ROWS { <p class="quiet">{"The rest is left out; "}<code>{"regscope compare"}</code>{" lists it all."}</p> }
        </div>
    }
}
