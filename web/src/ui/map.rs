//! The overview map: the whole graph in a corner, with the part in view marked.

use super::widgets::sometimes;
use crate::action::Action;
use crate::camera::Camera;
use crate::state::Shown;
use regscope_view::data::{Overview, Rect};
use std::rc::Rc;
use web_sys::Element;
use yew::prelude::*;

pub fn map(shown: &Shown, camera: Camera, act: &Callback<Action>) -> Html {
    let (bounds, window) = (shown.overview.bounds, camera.window());
    if bounds.width <= 1.5 * window.width && bounds.height <= 1.5 * window.height {
        return Html::default();
    }
    let go = sometimes(act, move |event: PointerEvent| {
        let map = event.target_unchecked_into::<Element>().closest(".map").ok()??.get_bounding_client_rect();
        let (across, down) = (
            (f64::from(event.client_x()) - map.left()) / map.width(),
            (f64::from(event.client_y()) - map.top()) / map.height(),
        );
        (event.buttons() != 0)
            .then_some(Action::Centre(bounds.x + across as f32 * bounds.width, bounds.y + down as f32 * bounds.height))
    });
    let Rect { x, y, width, height } = bounds;
    let view = AttrValue::from(format!("{x} {y} {width} {height}"));
    // Two layers, so that moving the mark does not repaint ten thousand blocks.
    html! {
        <div class="map" role="img" aria-label="Overview map" onpointerdown={&go} onpointermove={&go}>
            <svg viewBox={&view} preserveAspectRatio="none">
                <Blocks overview={shown.overview.clone()} finding={shown.finding} />
            </svg>
            <svg viewBox={&view} preserveAspectRatio="none">
                <path class="window" d={format!("M{} {}h{}v{}h-{2}z", window.x, window.y, window.width, window.height)} />
            </svg>
        </div>
    }
}

#[derive(Properties)]
struct Props {
    overview: Rc<Overview>,
    finding: usize,
}

impl PartialEq for Props {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.overview, &other.overview) && self.finding == other.finding
    }
}

#[component]
fn Blocks(Props { overview, finding }: &Props) -> Html {
    html! {
        <g>
            <path d={overview.map.clone()} />
            <path class="changed" d={overview.changes.map.clone()} />
            if let Some(finding) = overview.findings.get(*finding) { <path class="fault" d={finding.map.clone()} /> }
        </g>
    }
}
