//! The stack frame, over the Locations pane: its slots, and where the stack pointer stands among them.

use super::widgets::emits;
use crate::action::Action;
use regscope_view::data::{ChartOutline, FrameView, Selection, SlotView};
use yew::prelude::*;

/// From the stack pointer at the entry.
pub fn offset(offset: i64) -> String {
    match offset {
        0 => "0".into(),
        ..0 => format!("−{}", offset.unsigned_abs()),
        _ => format!("+{offset}"),
    }
}

/// `pointer` is the stack pointer once the selected instruction has run.
pub fn frame(outline: &ChartOutline, frame: &FrameView, pointer: Option<i64>, act: &Callback<Action>) -> Html {
    let slot = |slot: &SlotView| {
        let class = classes!(
            slot.is_saved_register.then_some("saved"),
            pointer.is_some_and(|pointer| slot.offset < pointer).then_some("below")
        );
        let content = html! {
            <><span>{offset(slot.offset)}<small>{format!(" {} B", slot.size)}</small></span><span class="label">{&slot.label}</span></>
        };
        let pick = slot.column.map(|column| Selection::Location(outline.columns[column].clone()));
        html! {
            <li {class}>
                if pick.is_some() { <button onclick={emits(act, Action::Select(pick))}>{content}</button> } else { <div>{content}</div> }
            </li>
        }
    };
    let (below, above) = frame.slots.split_at(frame.slots.partition_point(|slot| Some(slot.offset) < pointer));
    html! {
        <section class="stack-frame" aria-label="Stack frame">
            <p class="quiet">{"The frame, by offset from "}<code>{&frame.stack_pointer}</code>{" at the entry"}</p>
            <ol>
                {for below.iter().map(slot)}
                if let Some(pointer) = pointer { <li class="top-of-stack"><div><span>{offset(pointer)}</span><span>{&frame.stack_pointer}</span></div></li> }
                {for above.iter().map(slot)}
            </ol>
        </section>
    }
}
