//! The Source pane: the function's lines of the dump, to read and to edit.

use super::widgets::{Align, emits, role_class, scroll_to, sometimes, with_code};
use crate::action::{Action, Edit};
use crate::state::{Editing, Shown};
use regscope_formats::InputError;
use regscope_view::Draft;
use regscope_view::data::{RowRole, SourceLine};
use std::rc::Rc;
use web_sys::HtmlTextAreaElement;
use yew::prelude::*;

/// As in the style sheet.
const LINE: u32 = 18;

pub fn tools(editing: Option<Editing>, edit: &Callback<Edit>) -> Html {
    let button = |name: &'static str, change: Edit, is_enabled: bool| html! { <button disabled={!is_enabled} onclick={emits(edit, change)}>{name}</button> };
    html! {
        if let Some(editing) = editing {
            <span class="group">{button("Undo", Edit::Undo, editing.can_undo)}{button("Redo", Edit::Redo, editing.can_redo)}</span>
        }
    }
}

pub fn pane(shown: &Shown, editing: Editing, act: &Callback<Action>, edit: &Callback<Edit>) -> Html {
    let marks = shown
        .overview
        .findings
        .get(shown.finding)
        .filter(|_| editing.error.is_none())
        .map(|finding| finding.lines.clone());
    let selected = shown.frame.selected.as_ref().map(|selected| selected.source_lines.clone());
    html! {
        <Source draft={editing.draft.clone()} error={editing.error.cloned()} marks={marks.unwrap_or_default()} selected={selected.unwrap_or_default()} {act} {edit} />
    }
}

#[derive(Properties)]
struct Props {
    draft: Rc<Draft>,
    error: Option<InputError>,
    marks: Vec<(SourceLine, RowRole)>,
    selected: Vec<SourceLine>,
    act: Callback<Action>,
    edit: Callback<Edit>,
}

impl PartialEq for Props {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.draft, &other.draft)
            && (&self.error, &self.marks, &self.selected) == (&other.error, &other.marks, &other.selected)
    }
}

#[component]
fn Source(props: &Props) -> Html {
    let focus = use_node_ref();
    let wanted = props.selected.first().or(props.marks.first().map(|(line, _)| line)).copied();
    use_effect_with((wanted, focus.clone()), |(_, focus)| {
        // The text must not move under the user's own cursor.
        if gloo::utils::document().active_element().is_none_or(|active| active.tag_name() != "TEXTAREA") {
            scroll_to(focus.cast(), Align::Centre);
        }
    });
    let runs = props
        .draft
        .files
        .iter()
        .enumerate()
        .flat_map(|(file, excerpt)| (0..excerpt.runs.len()).map(move |run| (file, run)));
    html! { <div class="source">{for runs.map(|(file, index)| run(props, file, index, wanted.map(|line| (line, &focus))))}</div> }
}

fn run(props: &Props, file: usize, run: usize, focus: Option<(SourceLine, &NodeRef)>) -> Html {
    let excerpt = &props.draft.files[file];
    let (first, text) = (excerpt.runs[run].0, &excerpt.runs[run].1);
    let lines = first..first + text.split('\n').count() as u32;
    let is_in_run = |line: &SourceLine| line.file == file && lines.contains(&line.number);
    let mark = |line: SourceLine, class: Classes, content: Html| {
        let node = focus.filter(|&(wanted, _)| wanted == line).map(|(_, node)| node.clone()).unwrap_or_default();
        html! { <div class={classes!("mark", class)} style={format!("top:{}px", (line.number - first) * LINE)} data-line={line.number.to_string()}><i ref={node} />{content}</div> }
    };
    let marks = props
        .marks
        .iter()
        .map(|&(line, role)| (line, classes!(role_class(role))))
        .chain(props.selected.iter().map(|&line| (line, classes!("lit"))));
    let error = props.error.as_ref().filter(|error| error.file.as_ref() == Some(&excerpt.name)).and_then(|error| {
        let line = Some(SourceLine { file, number: error.line? }).filter(is_in_run)?;
        Some(mark(line, classes!("error"), html! { <span>{with_code(&error.message)}</span> }))
    });
    let area = |event: &Event| event.target_unchecked_into::<HtmlTextAreaElement>();
    let oninput = props.edit.reform(move |event: InputEvent| Edit::Type { file, run, text: area(&event).value() });
    let locate = props.act.reform(move |area: HtmlTextAreaElement| {
        let caret = area.selection_start().ok().flatten().unwrap_or(0) as usize;
        let above = area.value().encode_utf16().take(caret).filter(|&unit| unit == u16::from(b'\n')).count();
        Action::Locate(SourceLine { file, number: first + above as u32 })
    });
    let onkeyup =
        sometimes(&locate, move |event: KeyboardEvent| event.key().starts_with("Arrow").then(|| area(&event)));
    let width = text.lines().map(|line| line.len() + 7 * line.matches('\t').count()).max().unwrap_or(0) + 4;
    let title = format!("{}, from line {first}", excerpt.name);
    html! {
        <section>
            <h2><span>{&title}</span></h2>
            <div class="sheet" style={format!("height:{}px", lines.len() as u32 * LINE)}>
                <div>{for marks.filter(|(line, _)| is_in_run(line)).map(|(line, class)| mark(line, class, Html::default()))}{for error}</div>
                <pre aria-hidden="true">{lines.clone().map(|number| format!("{number}\n")).collect::<String>()}</pre>
                <textarea aria-label={title.clone()} value={text.clone()} style={format!("width:{width}ch")} wrap="off" spellcheck="false" autocapitalize="off"
                    {oninput} {onkeyup} onclick={locate.reform(move |event: MouseEvent| area(&event))} />
            </div>
        </section>
    }
}
