//! Blocks and edges, at the places that the worker gave them.

use super::widgets::{chip_class, chip_text, role_class};
use crate::action::Action;
use regscope_view::data::{
    BlockView, Change, Chip, EdgeStyle, EdgeView, Frame, Mark, Piece, Rect, RowView, Selection, Text,
};
use std::rc::Rc;
use yew::prelude::*;

#[derive(Properties)]
pub struct Props {
    pub frame: Rc<Frame>,
    pub act: Callback<Action>,
}

/// Panning changes the camera alone, so the drawing is left as it is.
impl PartialEq for Props {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.frame, &other.frame)
    }
}

#[component]
pub fn Drawing(props: &Props) -> Html {
    let marker = |name: &'static str| {
        html! {
            <marker id={format!("arrow-{name}")} class={name} viewBox="0 0 8 8" refX="7.5" refY="4" markerWidth="10" markerHeight="10"
                markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z" /></marker>
        }
    };
    html! {
        <>
            <svg class="edges" aria-hidden="true">
                <defs>{for ["branch", "back", "exception", "taken"].map(marker)}</defs>
                {for props.frame.edges.iter().map(edge)}
            </svg>
            <>{for props.frame.blocks.iter().map(|each| block(each, &props.act))}</>
        </>
    }
}

fn edge(edge: &EdgeView) -> Html {
    let style = match edge.style {
        EdgeStyle::Branch => "branch",
        EdgeStyle::Back => "back",
        EdgeStyle::Exception => "exception",
    };
    let marker = format!("url(#arrow-{})", if edge.is_on_path { "taken" } else { style });
    html! {
        <path class={classes!("edge", style, edge.is_on_path.then_some("taken"))} d={edge.path.clone()} marker-end={marker}>
            <title>{&edge.title}</title>
        </path>
    }
}

fn placed(Rect { x, y, width, height }: Rect) -> String {
    format!("left:{x}px;top:{y}px;width:{width}px;height:{height}px")
}

fn on_click(act: &Callback<Action>, action: Action) -> Callback<MouseEvent> {
    act.reform(move |event: MouseEvent| {
        event.stop_propagation();
        action.clone()
    })
}

fn block(block: &BlockView, act: &Callback<Action>) -> Html {
    let class = classes!(
        "block",
        block.is_current.then_some("current"),
        block.is_faulty.then_some("faulty"),
        block.is_lit.then_some("lit")
    );
    let chips = |chips: &[Chip]| chips.iter().map(|each| chip(each, act)).collect::<Html>();
    html! {
        <div key={block.index} {class} style={format!("{};--heat:{:.0}%", placed(block.rect), 100.0 * block.heat)} data-block={block.name.clone()}>
            <div class="heading" onclick={on_click(act, Action::Select(Some(Selection::Block(block.name.clone()))))}>
                <strong>{&block.name}</strong><span>{&block.badge}</span>
            </div>
            <>{for block.rows.iter().map(|each| row(block, each, act))}</>
            <>{for block.strips.iter().map(|strip| html! { <div key={strip.boundary} class="strip">{chips(&strip.chips)}</div> })}</>
            <div class="stubs">{chips(&block.stubs)}</div>
        </div>
    }
}

fn row(block: &BlockView, row: &RowView, act: &Callback<Action>) -> Html {
    let class = classes!(
        "row",
        role_class(row.role),
        row.is_inserted.then_some("inserted"),
        row.change.map(Change::as_str),
        row.is_current.then_some("current"),
        row.is_lit.then_some("lit")
    );
    let side = |class: &'static str, left: f32, lines: &[Text]| {
        let line = |line: &Text| html! { <span class="line">{for line.iter().map(|each| piece(each, act))}</span> };
        html! {
            <span {class} style={format!("left:{left}px")}>
                {for lines.iter().map(line)}
                if let Some(remark) = row.remark_under(class == "after") { <i>{remark}</i> }
            </span>
        }
    };
    let onclick = on_click(act, Action::Select(Some(Selection::Instruction(block.name.clone(), row.id.clone()))));
    html! {
        <div key={row.y.to_bits()} {class} style={format!("top:{}px;height:{}px", row.y, row.height)} data-id={row.id.clone()} {onclick}>
            <span class="id" style={format!("left:{}px", block.columns[0])}>{&row.label}</span>
            {side("before", block.columns[1], &row.before)}
            if let Some(change) = row.change {
                <span class="change" role="img" aria-label={change.as_str()} style={format!("left:{}px", block.columns[2])}>{change.sign()}</span>
            }
            {side("after", block.columns[2], &row.after)}
            if let Some(position) = &row.position { <span class="position" style={format!("left:{}px", block.columns[3])}>{position}</span> }
        </div>
    }
}

fn piece(piece: &Piece, act: &Callback<Action>) -> Html {
    match &piece.pick {
        Some(pick) => {
            let onclick = on_click(act, Action::Select(Some(pick.clone())));
            html! { <span class={classes!("operand", piece.is_lit.then_some("lit"), piece.differs.then_some("differs"))} {onclick}>{&piece.text}</span> }
        }
        None if piece.differs => html! { <span class="differs">{&piece.text}</span> },
        None => html! { {&piece.text} },
    }
}

fn chip(chip: &Chip, act: &Callback<Action>) -> Html {
    let action = if chip.mark == Mark::Label {
        Action::Reveal(chip.pick.clone(), None)
    } else {
        Action::Select(Some(chip.pick.clone()))
    };
    html! { <span class={chip_class(chip)} style={placed(chip.rect)} onclick={on_click(act, action)}>{chip_text(chip)}</span> }
}
