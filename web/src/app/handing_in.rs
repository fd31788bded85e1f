//! Taking work out of a lesson: the student's answers as a file, and the playground's program as a link.

use super::{App, Msg};
use crate::files::{self, FileHandle};
use crate::protocol::Reply;
use crate::{course, storage};
use regscope_teach::{GivenAnswer, HandIn, Kind};
use regscope_view::{Draft, fence};

fn text_of(draft: &Draft) -> String {
    let runs = draft.files.iter().flat_map(|file| &file.runs);
    runs.map(|(_, text)| format!("{}\n", text.trim_end())).collect()
}

impl App {
    pub(super) fn save_answers(&self) {
        let Some(open) = self.lesson() else { return };
        let questions = open.lesson.graded().map(|(case, figure, kind)| {
            let key = open.origin.key(case);
            let known = match kind {
                Kind::Predict { .. } | Kind::Find => self.progress.typed.get(&key).cloned(),
                _ => self.edited_draft(&key).map(text_of),
            };
            (case, figure.name.clone(), key, known, matches!(kind, Kind::Repair { .. } | Kind::Allocate { .. }))
        });
        let (questions, lesson) = (Vec::from_iter(questions), open.lesson.title.clone());
        wasm_bindgen_futures::spawn_local(async move {
            let mut answers = Vec::new();
            for (case, name, key, known, is_draft) in questions {
                let answer = match known {
                    None if is_draft => storage::load_draft(&key).await.as_ref().map(text_of),
                    known => known,
                };
                answers.extend(answer.map(|answer| GivenAnswer { case, name, answer }));
            }
            let stem: String = lesson.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
            let json = serde_json::to_string_pretty(&HandIn { regscope_answers: HandIn::VERSION, lesson, answers });
            files::download(&format!("{}.answers.json", stem.to_lowercase()), &json.expect("plain data serialises"));
        });
    }

    pub fn is_in_playground(&self) -> bool {
        self.shown.as_ref().is_some_and(|shown| self.kind_of(shown.function) == Some(&Kind::Playground))
    }

    /// As a lesson of its own, so that opening the link leaves the receiver's own program alone.
    pub(super) fn pack_playground(&self) {
        let (Some(open), Some(shown)) = (self.lesson(), &self.shown) else { return };
        let typed = self.progress.typed.get(&open.origin.key(shown.function));
        let program = typed.unwrap_or(&open.lesson.figures[shown.function].text).trim_end();
        let fence = fence(program, 3);
        let lesson = format!(
            "# Playground\n\n{fence}case shared well-formed\n{program}\n{fence}\n\n```playground\nThis function came with the link.\n```\n"
        );
        let packing = course::pack(FileHandle::from_text("the playground", &lesson).0);
        self.link.send_future(async {
            Msg::Worker(packing.await.map_or_else(Reply::Failed, |(packed, _)| Reply::Packed(packed)))
        });
    }
}
