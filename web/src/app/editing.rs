//! Editing the function's text. The verdict follows each change, and the work is kept in the browser.

use super::{App, Msg};
use crate::action::Edit;
use crate::state::Editing;
use crate::storage::{self, Saved};
use gloo::timers::callback::Timeout;
use regscope_formats::InputError;
use regscope_view::Draft;
use std::rc::Rc;

/// Checking waits this long for the next key.
const PAUSE_MILLISECONDS: u32 = 80;
/// Keys that follow each other this closely are undone together.
const BURST_MILLISECONDS: f64 = 800.0;
const MAX_UNDO: usize = 100;

pub struct Editor {
    /// Names the case and the function in storage.
    key: String,
    stored: storage::Known,
    original: Rc<Draft>,
    pub draft: Rc<Draft>,
    undo: Vec<Rc<Draft>>,
    redo: Vec<Rc<Draft>>,
    /// Why the draft cannot be read. The last one that could stays on show.
    pub error: Option<InputError>,
    last_typed: f64,
    pause: Option<Timeout>,
}

impl Editor {
    pub fn is_edited(&self) -> bool {
        !Rc::ptr_eq(&self.draft, &self.original)
    }

    pub fn editing(&self) -> Editing<'_> {
        Editing {
            draft: &self.draft,
            error: self.error.as_ref(),
            is_edited: self.is_edited(),
            can_undo: !self.undo.is_empty(),
            can_redo: !self.redo.is_empty(),
        }
    }

    fn apply(&mut self, edit: Edit) -> Option<()> {
        let (old, now) = (self.draft.clone(), js_sys::Date::now());
        let is_typing = matches!(edit, Edit::Type { .. });
        let is_burst = is_typing && now - self.last_typed < BURST_MILLISECONDS;
        self.last_typed = if is_typing { now } else { 0.0 };
        match edit {
            Edit::Undo => {
                self.draft = self.undo.pop()?;
                self.redo.push(old);
                return Some(());
            }
            Edit::Redo => {
                self.draft = self.redo.pop()?;
                self.undo.push(old);
                return Some(());
            }
            Edit::Type { file, run, text } => Rc::make_mut(&mut self.draft).set_run(file, run, text),
            Edit::Relocate(operand, location) => Rc::make_mut(&mut self.draft).relocate(&operand, location.trim()),
            Edit::Replace(draft) => self.draft = draft,
            Edit::Revert => self.draft = self.original.clone(),
        }
        if self.draft == self.original {
            self.draft = self.original.clone();
        }
        self.redo.clear();
        if !is_burst {
            self.undo.push(old);
        }
        self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
        Some(())
    }
}

impl App {
    pub(super) fn start_editor(&mut self, key: String, mut original: Draft) {
        // A planted bug goes with the hunt for it.
        let has_history =
            |editor: &Editor| editor.undo.len() + editor.redo.len() > 0 && self.practice.planted.is_none();
        self.parked_editors
            .extend(self.editor.take().filter(has_history).map(|editor| Editor { pause: None, ..editor }));
        if let Some(editor) = self.parked_editors.extract_if(.., |editor| editor.key == key).last() {
            if editor.is_edited() {
                self.link.send_message(Msg::CheckDraft);
            }
            self.editor = Some(editor);
            return;
        }
        // A text area has no other line end.
        for (_, text) in original.files.iter_mut().flat_map(|file| &mut file.runs) {
            *text = text.replace("\r\n", "\n");
        }
        let original = Rc::new(original);
        let editor = Editor {
            key: key.clone(),
            stored: storage::Known::default(),
            draft: original.clone(),
            original,
            undo: Vec::new(),
            redo: Vec::new(),
            error: None,
            last_typed: 0.0,
            pause: None,
        };
        self.editor = Some(editor);
        self.link
            .send_future_batch(async move { storage::load_draft(&key).await.map(|draft| Msg::DraftFound(key, draft)) });
    }

    /// As this tab has it, which may be newer than what is stored.
    pub(super) fn edited_draft(&self, key: &str) -> Option<&Draft> {
        let editor = self.editor.iter().chain(&self.parked_editors).find(|editor| editor.key == key)?;
        editor.is_edited().then_some(&editor.draft)
    }

    pub(super) fn resume_draft(&mut self, key: &str, draft: Draft) {
        if let Some(editor) = self.editor.as_ref().filter(|editor| editor.key == key && editor.undo.is_empty()) {
            let draft = Rc::new(draft);
            editor.stored.replace(Some(draft.clone()));
            self.edit(Edit::Replace(draft));
        }
    }

    pub(super) fn edit(&mut self, mut edit: Edit) {
        let Some(case) = &mut self.case else { return };
        case.follows_failures = false;
        if matches!(edit, Edit::Revert | Edit::Undo)
            && (edit == Edit::Revert
                || self.editor.as_ref().map(|editor| &editor.draft) == self.practice.planted.as_ref())
            && let Some(sound) = self.practice.unplanted.take()
        {
            (edit, self.practice.planted) = (Edit::Replace(sound), None);
            self.stop_concealing();
        }
        let Some(editor) = &mut self.editor else { return };
        if editor.apply(edit).is_some() {
            self.practice.feedback = None;
            let link = self.link.clone();
            editor.pause = Some(Timeout::new(PAUSE_MILLISECONDS, move || link.send_message(Msg::CheckDraft)));
        }
    }

    pub(super) fn check_draft(&mut self) {
        let (Some(editor), Some(shown)) = (&mut self.editor, &self.shown) else { return };
        editor.error = None;
        let sound = self.practice.unplanted.as_ref().filter(|_| self.practice.planted.as_ref() == Some(&editor.draft));
        let edited = Some(sound.unwrap_or(&editor.draft).clone()).filter(|draft| *draft != editor.original);
        let saving = storage::save_draft(editor.key.clone(), edited, editor.stored.clone());
        self.link.send_future_batch(async move {
            let error = match saving.await {
                Ok(Saved::Done) => return None,
                Ok(Saved::Conflict) => {
                    InputError::new("another tab has edited this function, so your edit here is not stored")
                        .with_help("use Share or Export to keep it, or reload to take the other tab's")
                }
                Err(_) => InputError::new("this browser would not store your edit, so a reload will lose it")
                    .with_help("use Share or Export to keep it"),
            };
            Some(Msg::Failed(error))
        });
        let bookmark = regscope_view::data::Bookmark { step: None, finding: 0, ..shown.bookmark() };
        self.worker.send(crate::protocol::Request::Show {
            function: shown.function,
            bookmark,
            draft: Some((*editor.draft).clone()),
        });
    }
}
