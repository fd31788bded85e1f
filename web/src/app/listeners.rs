//! Events on the whole window: keys, drops, pastes, navigation, and the worker's death.

use super::{App, LessonEvent, Msg};
use crate::action::{Action, Edit};
use crate::files::FileHandle;
use crate::state::Popover;
use gloo::events::{EventListener, EventListenerOptions};
use regscope_view::data::Pane;
use std::cell::Cell;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, CustomEvent, DataTransfer, DragEvent, Element, ErrorEvent, Event, KeyboardEvent};
use yew::html::Scope;

/// A longer paste would take the box seconds to lay out.
const MAX_KEPT_PASTE: f64 = 1e6;

thread_local! {
    /// Whether a drag started in the page, as one of selected text does.
    static IS_OWN_DRAG: Cell<bool> = const { Cell::new(false) };
}

pub fn install(link: &Scope<App>) -> Vec<EventListener> {
    let listen = |name: &'static str, handle: fn(&Event) -> Option<Msg>| {
        let link = link.clone();
        EventListener::new_with_options(
            &gloo::utils::window(),
            name,
            EventListenerOptions::enable_prevent_default(),
            move |event| {
                if let Some(message) = handle(event) {
                    let is_short = |files: &[FileHandle]| files.iter().all(|file| file.0.size() < MAX_KEPT_PASTE);
                    let stays_in_box = matches!(&message, Msg::Dropped(files) if name == "paste" && is_short(files));
                    if !(stays_in_box && is_within(event, "textarea.paste")) {
                        event.prevent_default();
                    }
                    link.send_message(message);
                }
            },
        )
    };
    let once = |name: &'static str| {
        let link = link.clone();
        EventListener::once(&gloo::utils::window(), name, move |_| link.send_message(Msg::FirstInput))
    };
    vec![
        once("pointermove"),
        once("pointerdown"),
        once("keydown"),
        once("dragenter"),
        listen("popstate", |_| Some(Msg::Navigated)),
        listen("resize", |_| Some(Msg::Resized)),
        listen("keydown", key),
        listen("dragstart", |_| {
            IS_OWN_DRAG.set(true);
            None
        }),
        listen("dragend", |_| {
            IS_OWN_DRAG.set(false);
            None
        }),
        listen("dragover", |_| (!IS_OWN_DRAG.get()).then_some(Msg::Dragging(true))),
        listen("dragleave", |event| {
            event.dyn_ref::<DragEvent>()?.related_target().is_none().then_some(Msg::Dragging(false))
        }),
        listen("drop", |event| {
            let data = event.dyn_ref::<DragEvent>()?.data_transfer().filter(|_| !IS_OWN_DRAG.take())?;
            Some(crate::folders::entries(&data).map_or_else(|| Msg::Dropped(contents(&data)), Msg::DroppedFolders))
        }),
        listen("paste", |event| {
            let data = event
                .dyn_ref::<ClipboardEvent>()?
                .clipboard_data()
                .filter(|_| !is_within(event, "input:not([type=file]), textarea:not(.paste)"))?;
            Some(Msg::Dropped(contents(&data)))
        }),
        listen("storage", |_| Some(Msg::StoredElsewhere)),
        // From `start.js`.
        listen("workernotloaded", |event| {
            event.dyn_ref::<CustomEvent>()?.detail().as_string().map(Msg::WorkerNotLoaded)
        }),
        // An error that a worker does not catch is reported here.
        listen("error", |event| {
            let error = event.dyn_ref::<ErrorEvent>()?;
            if error.filename().rsplit('/').next().is_some_and(|file| file.starts_with("lesson_worker")) {
                return Some(Msg::Lesson(LessonEvent::WorkerDied));
            }
            (error.filename().contains("worker") || error.filename().starts_with("blob:"))
                .then(|| Msg::WorkerDied(error.message()))
        }),
    ]
}

fn is_within(event: &Event, selector: &str) -> bool {
    event.target().and_then(|target| target.dyn_into::<Element>().ok()?.closest(selector).ok()?).is_some()
}

fn contents(data: &DataTransfer) -> Vec<FileHandle> {
    let files = crate::files::listed(data.files());
    match data.get_data("text/plain") {
        Ok(text) if files.is_empty() && !text.is_empty() => vec![FileHandle::from_text("pasted text", &text)],
        _ => files,
    }
}

fn key(event: &Event) -> Option<Msg> {
    let key = event.dyn_ref::<KeyboardEvent>().filter(|key| !key.alt_key())?;
    if key.ctrl_key() || key.meta_key() {
        return match (key.key().to_lowercase().as_str(), key.shift_key()) {
            _ if is_within(event, "input:not([type=range], [type=file]), textarea") && !is_within(event, ".source") => {
                None
            }
            ("z", false) => Some(Msg::Edit(Edit::Undo)),
            ("z", true) | ("y", _) => Some(Msg::Edit(Edit::Redo)),
            _ => None,
        };
    }
    let action = match key.key().as_str() {
        "Escape" => return Some(Msg::Escape),
        // A menu keeps the focus once something is chosen from it, and has the up and down keys.
        "ArrowRight" if is_within(event, "select") => Action::Forward,
        "ArrowLeft" if is_within(event, "select") => Action::Back,
        _ if is_within(event, "input:not([type=range], [type=file]), textarea, select, .welcome") => return None,
        "/" => return Some(Msg::Toggle(Popover::Search)),
        "?" => return Some(Msg::Toggle(Popover::Keys)),
        " " if is_within(event, "button, a, summary, input[type=file]") => return None,
        " " | "Home" | "End" if is_within(event, ".lesson") => return None,
        " " => Action::Play,
        "ArrowRight" => Action::Forward,
        "ArrowLeft" => Action::Back,
        "ArrowDown" | "ArrowUp" | "PageDown" | "PageUp" if is_within(event, ".side, .lists, .lesson, .popover") => {
            return None;
        }
        "PageDown" | "PageUp" if is_within(event, ".covered") => return None,
        "ArrowDown" => Action::Walk { down: true },
        "ArrowUp" => Action::Walk { down: false },
        "PageDown" => Action::Pan(0.0, -400.0),
        "PageUp" => Action::Pan(0.0, 400.0),
        "Home" => Action::GoTo(0),
        "End" => Action::GoTo(usize::MAX),
        "]" => Action::Leap { down: true },
        "[" => Action::Leap { down: false },
        digit @ ("1" | "2" | "3" | "4") => Action::SetPane(Pane::ALL[digit.parse::<usize>().ok()? - 1]),
        "c" => Action::NextChange { down: true },
        "C" => Action::NextChange { down: false },
        "." => Action::NextPass { is_later: true },
        "," => Action::NextPass { is_later: false },
        "n" => Action::NextFinding,
        "p" => Action::Pin,
        "f" => Action::Fit,
        "+" | "=" => Action::Zoom(1.25, None),
        "-" => Action::Zoom(0.8, None),
        _ => return None,
    };
    Some(Msg::Act(action))
}
