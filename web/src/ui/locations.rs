//! The Locations pane: registers and slots against instructions. Only the lines in view exist.

use super::widgets::role_class;
use crate::action::Action;
use crate::state::Shown;
use regscope_view::data::{Bar, ChartLine, Frame, Overview, Selection};
use std::rc::Rc;
use web_sys::Element;
use yew::prelude::*;

// As in the style sheet.
const LINE: f32 = 22.0;
const COLUMN: f32 = 28.0;
const HEAD: f32 = 76.0;
/// Lines are asked for in steps of this many, with one step to spare on each side.
const STEP: usize = 24;

pub fn pane(shown: &Shown, act: &Callback<Action>) -> Html {
    let finding = shown.overview.findings.get(shown.finding).map(|finding| finding.chart_line);
    let wanted = shown.frame.selected.as_ref().map(|selected| selected.chart_line).or(finding);
    html! { <Locations overview={shown.overview.clone()} frame={shown.frame.clone()} {wanted} {act} /> }
}

#[derive(Properties)]
struct Props {
    overview: Rc<Overview>,
    frame: Rc<Frame>,
    /// The line to bring into view.
    wanted: Option<usize>,
    act: Callback<Action>,
}

impl PartialEq for Props {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.frame, &other.frame)
    }
}

#[component]
fn Locations(props: &Props) -> Html {
    let (scroller, outline, chart) = (use_node_ref(), &props.overview.chart, &props.frame.chart);
    let ask = props.act.reform(|scroller: Element| {
        let step = |pixels: i32| (pixels as f32 / LINE) as usize / STEP * STEP;
        Action::Chart(
            step(scroller.scroll_top()).saturating_sub(STEP)
                ..step(scroller.scroll_top() + scroller.client_height()) + 2 * STEP,
        )
    });
    let (node, first_ask) = (scroller.clone(), ask.clone());
    use_effect_with((props.wanted, Rc::as_ptr(&props.overview)), move |&(wanted, _)| {
        let Some(scroller) = node.cast::<Element>() else { return };
        let (top, room) = (wanted.unwrap_or(0) as f32 * LINE, scroller.client_height() as f32 - HEAD - LINE);
        if wanted.is_some() && !(0.0..room).contains(&(top - scroller.scroll_top() as f32)) {
            scroller.set_scroll_top((top - room / 2.0) as i32);
        }
        first_ask.emit(scroller);
    });
    let select = |pick: Selection| props.act.reform(move |_: MouseEvent| Action::Select(Some(pick.clone())));
    let column = |(index, name): (usize, &String)| {
        let class = (index == outline.register_count).then_some("first-slot");
        html! { <button {class} title={name.clone()} onclick={select(Selection::Location(name.clone()))}><span>{name}</span></button> }
    };
    let line = |line: &ChartLine| {
        let is_lit = props.frame.selected.as_ref().is_some_and(|selected| selected.chart_line == line.index);
        let class = classes!(
            "line",
            role_class(line.role),
            line.label.is_empty().then_some("heading"),
            is_lit.then_some("lit")
        );
        let pressure = format!("--load:{}%", 100 * line.pressure / outline.register_count.max(1));
        html! {
            <div key={line.index} {class} style={format!("top:{}px", line.index as f32 * LINE)} onclick={select(line.pick.clone())}>
                <div class="code" title={line.text.clone()}>
                    <span class="id">{&line.label}</span><span class="text">{&line.text}</span><span class="pressure" style={pressure}>{line.pressure}</span>
                </div>
            </div>
        }
    };
    let bar = |bar: &Bar| {
        let overlapping = chart
            .bars
            .iter()
            .filter(|other| other.column == bar.column && other.top < bar.bottom && bar.top < other.bottom);
        let width = (COLUMN - 8.0) / f32::from(overlapping.map(|other| other.lane).max().unwrap_or(0) + 1);
        let left = bar.column as f32 * COLUMN + 4.0 + f32::from(bar.lane) * width;
        let style = format!(
            "left:{left}px;width:{width}px;top:{}px;height:{}px;--hue:{}",
            bar.top * LINE,
            (bar.bottom - bar.top) * LINE - 1.0,
            bar.hue
        );
        let class = classes!(
            "bar",
            bar.is_idle.then_some("idle"),
            bar.is_on_path.then_some("on-path"),
            bar.is_lit.then_some("lit")
        );
        let title = format!(
            "{} in {}{}",
            bar.value,
            outline.columns[bar.column],
            if bar.is_idle { ", where no read takes it from" } else { "" }
        );
        html! { <div {class} {style} {title} onclick={select(Selection::Value(bar.value.clone()))}>if width >= 14.0 { <span>{&bar.value}</span> }</div> }
    };
    let centre = |column: usize| (column as f32 + 0.5) * COLUMN;
    let marks = |line: &ChartLine| {
        let y = (line.index as f32 + 0.5) * LINE;
        let link = |&(from, to): &(usize, usize)| {
            let back = if from < to { -6 } else { 6 };
            html! { <path class="link" d={format!("M{} {y}H{}m{back} -4l{} 4l{back} 4", centre(from), centre(to), -back)} /> }
        };
        let conflict = line.conflict.map(|column| {
            html! { <g class="conflict" transform={format!("translate({} {y})", centre(column))}><circle r="10" /><path d="M-4 -4l8 8m0 -8l-8 8" /></g> }
        });
        line.moves.iter().map(link).chain(conflict).collect::<Html>()
    };
    let size = format!(
        "--columns:{}px;height:{}px",
        outline.columns.len() as f32 * COLUMN,
        HEAD + outline.line_count as f32 * LINE
    );
    html! {
        <div class="locations" ref={scroller} tabindex="0" role="group" aria-label="Locations" onscroll={ask.reform(|event: Event| event.target_unchecked_into())}>
            <div class="grid" style={size}>
                <div class="columns">
                    <div class="code"><span class="text">{"Instruction"}</span><span>{format!("Registers needed, of {}", outline.register_count)}</span></div>
                    {for outline.columns.iter().enumerate().map(column)}
                </div>
                <div class="lines">
                    <div>{for chart.lines.iter().map(line)}</div>
                    <div class="bars">{for chart.bars.iter().map(bar)}<svg aria-hidden="true">{for chart.lines.iter().map(marks)}</svg></div>
                </div>
            </div>
        </div>
    }
}
