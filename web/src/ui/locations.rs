//! The Locations pane: registers and slots against instructions. Only the lines in view exist.

use super::stack;
use super::widgets::role_class;
use crate::action::Action;
use crate::state::Shown;
use regscope_view::data::{Bar, Change, ChartLine, Frame, Overview, Selection};
use std::rc::Rc;
use web_sys::Element;
use yew::prelude::*;

// As in the style sheet.
const LINE: f32 = 22.0;
const COLUMN: f32 = 28.0;
const HEAD: f32 = 96.0;
/// Lines are asked for in steps of this many, with one step to spare on each side.
const STEP: usize = 24;

pub fn pane(shown: &Shown, act: &Callback<Action>) -> Html {
    let finding = shown.overview.findings.get(shown.finding).map(|finding| finding.chart_line);
    let wanted = shown.frame.selected.as_ref().map(|selected| selected.chart_line).or(finding);
    let column = shown.overview.findings.get(shown.finding).and_then(|finding| finding.chart_column);
    let outline = &shown.overview.chart;
    let pointer = shown.frame.selected.as_ref().and_then(|selected| selected.stack_pointer);
    html! {
        <div class="chart">
            if let Some(frame) = &outline.frame { {stack::frame(outline, frame, pointer, act)} }
            <Locations overview={shown.overview.clone()} frame={shown.frame.clone()} {wanted} {column} {act} />
        </div>
    }
}

#[derive(Properties)]
struct Props {
    overview: Rc<Overview>,
    frame: Rc<Frame>,
    /// The line to bring into view.
    wanted: Option<usize>,
    /// That of the finding's mark.
    column: Option<usize>,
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
    use_effect_with((props.column, scroller.clone()), |(column, scroller)| {
        let (Some(column), Some(scroller)) = (column, scroller.cast::<Element>()) else { return };
        let code = scroller.query_selector(".code").ok().flatten().map_or(0, |code| code.client_width());
        let (left, room) = ((*column as f32 + 0.5) * COLUMN, (scroller.client_width() - code) as f32);
        if !(COLUMN / 2.0..room - COLUMN / 2.0).contains(&(left - scroller.scroll_left() as f32)) {
            scroller.set_scroll_left((left - room / 2.0) as i32);
        }
    });
    let select = |pick: Selection| props.act.reform(move |_: MouseEvent| Action::Select(Some(pick.clone())));
    let slots = outline.frame.as_ref().map_or(&[][..], |frame| &frame.slots);
    // The columns of the slots that lie below the stack pointer.
    let unreserved = |line: &ChartLine| {
        let below = slots.iter().filter(|slot| Some(slot.offset) < line.stack_pointer);
        let mut columns = below.filter_map(|slot| slot.column);
        let first = columns.next()?;
        let width = (columns.next_back().unwrap_or(first) + 1 - first) as f32 * COLUMN;
        let style = format!("left:calc(var(--code) + {}px);width:{width}px", first as f32 * COLUMN);
        Some(html! { <div class="unreserved" {style} title="Below the stack pointer" /> })
    };
    let column = |(index, name): (usize, &String)| {
        let class = (index == outline.register_count).then_some("first-slot");
        let slot = slots.iter().find(|slot| slot.column == Some(index));
        let text = slot.map_or(name.clone(), |slot| {
            format!("{} {}", stack::offset(slot.offset), slot.label.trim_start_matches("saved "))
        });
        html! { <button {class} title={text.clone()} onclick={select(Selection::Location(name.clone()))}><span>{text}</span></button> }
    };
    let line = |line: &ChartLine| {
        let is_lit = props.frame.selected.as_ref().is_some_and(|selected| selected.chart_line == line.index);
        let class = classes!(
            "line",
            role_class(line.role),
            line.change.map(Change::as_str),
            line.label.is_empty().then_some("heading"),
            is_lit.then_some("lit")
        );
        let pressure = |(needed, (class, size)): (&usize, &(String, usize))| {
            let (style, title) = (
                format!("--load:{}%", 100 * needed / size),
                format!("{needed} of {size} {class} registers are needed"),
            );
            html! { <span class="pressure" {style} {title}>{needed}</span> }
        };
        html! {
            <div key={line.index} {class} style={format!("top:{}px", line.index as f32 * LINE)} onclick={select(line.pick.clone())}>
                <div class="code" title={line.text.clone()}>
                    <span class="id">{&line.label}</span>
                    if props.overview.pass.is_some() { <span class="change">{line.change.map(Change::sign)}</span> }
                    <span class="text">{&line.text}</span>
                    if outline.frame.is_some() {
                        <span class={classes!("stack-pointer", line.moves_stack_pointer.then_some("moves"))}>{line.stack_pointer.map(stack::offset)}</span>
                    }
                    {for line.pressure.iter().zip(&outline.classes).map(pressure)}
                </div>
                {for unreserved(line)}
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
                    <div class="code">
                        <span class="text">{"Instruction"}</span>
                        if let Some(frame) = &outline.frame { <span class="stack-pointer">{&frame.stack_pointer}</span> }
                        {for outline.classes.iter().map(|(class, size)| html! { <span class="needed">{format!("{class}, of {size}")}</span> })}
                    </div>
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
