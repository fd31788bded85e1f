//! Small things that several panes use.

use crate::action::Action;
use crate::files::{self, FileHandle};
use regscope_core::Verdict;
use regscope_view::data::{Chip, Mark, Piece, RowRole, Selection};
use web_sys::{Element, HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

pub fn picked_files(event: &Event) -> Vec<FileHandle> {
    let input: HtmlInputElement = event.target_unchecked_into();
    let picked = files::listed(input.files());
    // So that picking the same file again, after the compiler has rewritten it, is a change.
    input.set_value("");
    picked
}

/// A listener that always emits the same thing.
pub fn emits<E: 'static, T: Clone + 'static>(callback: &Callback<T>, value: T) -> Callback<E> {
    callback.reform(move |_| value.clone())
}

/// A listener that ignores some events.
pub fn sometimes<E: 'static, T: 'static>(
    callback: &Callback<T>,
    choose: impl Fn(E) -> Option<T> + 'static,
) -> Callback<E> {
    let callback = callback.clone();
    Callback::from(move |event| {
        if let Some(chosen) = choose(event) {
            callback.emit(chosen);
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Centre,
    Nearest,
}

/// The browser's own `scrollIntoView` would also scroll a page that embeds this one.
pub fn scroll_to(element: Option<Element>, align: Align) -> Option<()> {
    const MARGIN: f64 = 8.0;
    let (element, page) = (element?, gloo::utils::document_element());
    let pane = element.closest(".source, .run, .passes ol, .lesson, .side").ok()?;
    let (scroller, top, bottom) = match pane.filter(|pane| pane.scroll_height() > pane.client_height()) {
        Some(pane) => (pane.clone(), pane.get_bounding_client_rect().top(), pane.get_bounding_client_rect().bottom()),
        // On a narrow screen a lesson is the page itself, which scrolls between the graph and the stepper.
        None if element.closest(".lesson, .side").ok()?.is_some() => {
            let edge = |selector| Some(page.query_selector(selector).ok()??.get_bounding_client_rect());
            let bottom = f64::from(page.client_height());
            let top = edge(".taught .panes").map_or(0.0, |graph| graph.bottom());
            (page.clone(), top, edge(".taught .stepper").map_or(bottom, |bar| bar.top().min(bottom)))
        }
        None => return None,
    };
    let rect = element.get_bounding_client_rect();
    let (above, below) = (rect.top() - top - MARGIN, rect.bottom() - bottom + MARGIN);
    let distance = if align == Align::Centre { (above + below) / 2.0 } else { below.max(0.0) };
    scroller.set_scroll_top(scroller.scroll_top() + distance.min(above) as i32);
    Some(())
}

pub fn role_class(role: RowRole) -> Option<&'static str> {
    match role {
        RowRole::Plain => None,
        RowRole::Guilty => Some("guilty"),
        RowRole::Harmed => Some("harmed"),
        RowRole::Involved => Some("involved"),
    }
}

/// A sign for each verdict, so that colour is never alone in telling them apart.
pub fn verdict_sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Valid => "✓",
        Verdict::WellFormed => "○",
        Verdict::Inconclusive => "?",
        _ => "✕",
    }
}

/// Text in which backquotes mark code.
pub fn with_code(text: &str) -> Html {
    text.split('`')
        .enumerate()
        .map(|(index, part)| {
            if index % 2 == 1 {
                html! { <code>{part}</code> }
            } else {
                html! { {part} }
            }
        })
        .collect()
}

/// What prose needs in order to take part in the one selection.
#[derive(Clone)]
pub struct Picker {
    pub selection: Option<Selection>,
    pub act: Callback<Action>,
}

impl Picker {
    fn button(&self, pick: &Selection, class: Classes, content: Html) -> Html {
        let action = match pick {
            Selection::Instruction(..) | Selection::Block(_) => Action::Reveal(pick.clone(), None),
            _ => Action::Select(Some(pick.clone())),
        };
        let is_selected = self.selection.as_ref() == Some(pick);
        let onclick = self.act.reform(move |_| action.clone());
        html! { <button class={classes!(class, is_selected.then_some("lit"))} aria-pressed={is_selected.to_string()} {onclick}>{content}</button> }
    }

    pub fn piece(&self, piece: &Piece) -> Html {
        match &piece.pick {
            Some(pick) => self.button(
                pick,
                classes!("pick", if piece.is_code { "code" } else { "place" }),
                html! { {&piece.text} },
            ),
            None if piece.is_code => html! { <code>{&piece.text}</code> },
            None => html! { {&piece.text} },
        }
    }

    pub fn text(&self, pieces: &[Piece]) -> Html {
        let part = |(index, piece): (usize, &Piece)| {
            // A button is a box of its own, so a line could break between it and its punctuation.
            let mark = |index: usize| {
                pieces
                    .get(index + 1)
                    .filter(|_| pieces[index].pick.is_some())?
                    .text
                    .chars()
                    .next()
                    .filter(|c| ".,;".contains(*c))
            };
            match (mark(index), index.checked_sub(1).and_then(mark)) {
                (Some(mark), _) => html! { <span class="unbroken">{self.piece(piece)}{mark}</span> },
                (_, Some(_)) => html! { {&piece.text[1..]} },
                _ => self.piece(piece),
            }
        };
        pieces.iter().enumerate().map(part).collect()
    }

    pub fn chips(&self, chips: &[Chip]) -> Html {
        html! { <div class="chips">{for chips.iter().map(|chip| self.button(&chip.pick, chip_class(chip), chip_text(chip)))}</div> }
    }
}

pub fn chip_class(chip: &Chip) -> Classes {
    let mark = match chip.mark {
        Mark::Plain => None,
        Mark::Added => Some("added"),
        Mark::Removed => Some("removed"),
        Mark::Broken => Some("broken"),
        Mark::Needs => Some("needs"),
        Mark::Settles => Some("settles"),
        Mark::Rewrites => Some("rewrites"),
        Mark::Label => Some("label"),
    };
    classes!("chip", mark, chip.is_on_path.then_some("on-path"), chip.is_lit.then_some("lit"))
}

pub fn chip_text(chip: &Chip) -> Html {
    html! { <>if !chip.mark.sign().is_empty() { <b>{chip.mark.sign()}</b> }{&chip.text}</> }
}

/// A `<select>` of labelled choices.
pub fn choice<T: Clone + PartialEq + 'static>(
    label: &'static str,
    options: Vec<(T, String)>,
    current: &T,
    chosen: Callback<T>,
) -> Html {
    let items: Html = options.iter().map(|(option, text)| html! { <option key={format!("{text}{}", option == current)} selected={option == current}>{text}</option> }).collect();
    let onchange = move |event: Event| {
        let index = event.target_unchecked_into::<HtmlSelectElement>().selected_index();
        if let Some((option, _)) = options.get(index as usize) {
            chosen.emit(option.clone());
        }
    };
    html! { <select aria-label={label} {onchange}>{items}</select> }
}

#[derive(Properties, PartialEq)]
pub struct CopyProps {
    pub text: AttrValue,
    pub label: AttrValue,
}

#[component]
pub fn CopyButton(props: &CopyProps) -> Html {
    let outcome = use_state(|| None);
    let onclick = {
        let (text, outcome) = (props.text.clone(), outcome.clone());
        move |_| {
            // Only a secure context has a clipboard.
            let clipboard =
                Some(gloo::utils::window().navigator().clipboard()).filter(|clipboard| !clipboard.is_undefined());
            let (writing, outcome) = (clipboard.map(|clipboard| clipboard.write_text(&text)), outcome.clone());
            wasm_bindgen_futures::spawn_local(async move {
                let is_copied = match writing {
                    Some(writing) => wasm_bindgen_futures::JsFuture::from(writing).await.is_ok(),
                    None => false,
                };
                outcome.set(Some(if is_copied { "Copied" } else { "Select and copy it" }));
                gloo::timers::future::TimeoutFuture::new(2000).await;
                outcome.set(None);
            });
        }
    };
    html! { <button class="copy" aria-label={&props.label} {onclick}>{outcome.unwrap_or("Copy")}</button> }
}
