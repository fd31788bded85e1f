//! The graph's pane: its tools, and the gestures that move the camera.

use super::drawing::Drawing;
use super::map;
use super::widgets::{choice, emits};
use crate::action::Action;
use crate::camera::Camera;
use crate::state::Shown;
use regscope_view::data::{Density, Scope};
use std::collections::BTreeMap;
use web_sys::Element;
use yew::prelude::*;

/// A press that moves less than this is a click.
const DRAG_PIXELS: f32 = 4.0;

pub fn tools(shown: &Shown, act: &Callback<Action>) -> Html {
    let overview = &shown.overview;
    let densities = Density::ALL.map(|density| (density, format!("Equations: {}", density.as_str())));
    let scopes = [
        (Scope::All, "All blocks", true),
        (Scope::Folded, "Fold loops", overview.has_loops),
        (Scope::Path, "Only the fault's path", !overview.findings.is_empty()),
        (Scope::Changed, "Changed blocks", !overview.changes.hunks.is_empty()),
    ];
    let scopes: Vec<_> =
        scopes.into_iter().filter(|&(.., applies)| applies).map(|(scope, name, _)| (scope, name.into())).collect();
    html! {
        <>
            if scopes.len() > 1 { {choice("Blocks shown", scopes, &shown.scope, act.reform(Action::SetScope))} }
            if overview.timeline.step_count > 0 {
                {choice("Equations shown", densities.into(), &overview.density, act.reform(Action::SetDensity))}
            }
        </>
    }
}

pub fn pane(shown: Option<&Shown>, camera: Camera, stage: &NodeRef, act: &Callback<Action>) -> Html {
    let (left, top) = ((-camera.x * camera.zoom).round(), (-camera.y * camera.zoom).round());
    let style = format!("transform:translate({left}px,{top}px) scale({0});--zoom:{0}", camera.zoom);
    html! {
        <div class="graph">
            <Stage pane={stage.clone()} {act}>
                if let Some(shown) = shown {
                    <div class={classes!("world", (!camera.is_legible()).then_some("far"))} {style}>
                        <Drawing frame={shown.frame.clone()} {act} />
                    </div>
                }
            </Stage>
            if let Some(shown) = shown {
                <div class="corner">
                    {map::map(shown, camera, act)}
                    <span class="group">
                        <button aria-label="Zoom out" onclick={emits(act, Action::Zoom(0.8, None))}>{"−"}</button>
                        <button onclick={emits(act, Action::Fit)}>{"Fit"}</button>
                        <button aria-label="Zoom in" onclick={emits(act, Action::Zoom(1.25, None))}>{"+"}</button>
                    </span>
                </div>
            }
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct StageProps {
    pane: NodeRef,
    act: Callback<Action>,
    children: Html,
}

#[component]
fn Stage(props: &StageProps) -> Html {
    let pointers = use_mut_ref(BTreeMap::<i32, (f32, f32)>::new);
    let position = {
        let pane = props.pane.clone();
        move |event: &MouseEvent| {
            let corner = pane
                .cast::<Element>()
                .map(|pane| pane.get_bounding_client_rect())
                .map_or((0.0, 0.0), |rect| (rect.left(), rect.top()));
            (event.client_x() as f32 - corner.0 as f32, event.client_y() as f32 - corner.1 as f32)
        }
    };
    let onwheel = {
        let (act, position) = (props.act.clone(), position.clone());
        move |event: WheelEvent| {
            event.prevent_default();
            let unit = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { 30.0 };
            let (across, down) = (event.delta_x() as f32 * unit, event.delta_y() as f32 * unit);
            if event.shift_key() {
                act.emit(Action::Pan(0.0, -(across + down)));
            } else if across.abs() > down.abs() {
                act.emit(Action::Pan(-across, 0.0));
            } else {
                // A pinch on a touchpad arrives as a wheel with Ctrl, in smaller steps.
                let scale = if event.ctrl_key() { 150.0 } else { 600.0 };
                act.emit(Action::Zoom((-down.clamp(-120.0, 120.0) / scale).exp(), Some(position(&event))));
            }
        }
    };
    let onpointerdown = {
        let (pointers, position) = (pointers.clone(), position.clone());
        move |event: PointerEvent| _ = pointers.borrow_mut().insert(event.pointer_id(), position(&event))
    };
    let onpointermove = {
        let (pointers, act, pane) = (pointers.clone(), props.act.clone(), props.pane.clone());
        move |event: PointerEvent| {
            let (id, now, mut pointers) = (event.pointer_id(), position(&event), pointers.borrow_mut());
            let (Some(&last), Some(pane)) =
                (pointers.get(&id).filter(|_| event.buttons() != 0), pane.cast::<Element>())
            else {
                return;
            };
            let distance = |from: (f32, f32), to: (f32, f32)| (from.0 - to.0).hypot(from.1 - to.1);
            if !pane.has_pointer_capture(id) && distance(last, now) < DRAG_PIXELS {
                return;
            }
            // Capturing also keeps the release from being a click on whatever lies under it.
            _ = pane.set_pointer_capture(id);
            pointers.insert(id, now);
            act.emit(match pointers.iter().find(|(other, _)| **other != id) {
                Some((_, &other)) => Action::Zoom(distance(now, other) / distance(last, other).max(1.0), Some(other)),
                None => Action::Pan(now.0 - last.0, now.1 - last.1),
            });
        }
    };
    let release = Callback::from(move |event: PointerEvent| _ = pointers.borrow_mut().remove(&event.pointer_id()));
    html! {
        <div class="stage" ref={&props.pane} tabindex="0" role="group" aria-label="Graph. The up and down keys walk the instructions."
            {onwheel} {onpointerdown} {onpointermove} onpointerup={&release} onpointercancel={&release}>
            {props.children.clone()}
        </div>
    }
}
