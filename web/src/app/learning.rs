//! Lessons, their exercises, and practice on any open case.

use super::{App, Msg};
use crate::action::{Edit, Learn};
use crate::address::{Address, Origin};
use crate::files::FileHandle;
use crate::lesson_worker::{self, Question, Response};
use crate::progress::{self, Progress};
use crate::protocol::Request;
use crate::state::{OpenLesson, Practice};
use regscope_formats::InputError;
use regscope_teach::{Answer, Kind, Lesson};
use regscope_view::Draft;
use regscope_view::data::{Bookmark, Feedback};
use std::rc::Rc;

/// What comes back from the lesson worker.
pub enum LessonEvent {
    Loaded(u32, Result<(Lesson, Vec<FileHandle>), InputError>),
    Packed(Result<(String, Vec<InputError>), InputError>),
    /// A link to one was pasted.
    Linked(Address),
    Answered(String, Result<Response, InputError>),
    WorkerDied,
}

impl App {
    pub fn lesson(&self) -> Option<&OpenLesson> {
        self.lesson.as_ref().filter(|open| self.case.as_ref().is_some_and(|case| case.address.origin == open.origin))
    }

    pub(super) fn kind_of(&self, function: usize) -> Option<&Kind> {
        Some(&self.lesson()?.lesson.figures.get(function)?.exercise.as_ref()?.kind)
    }

    /// In a lesson, cost would crowd out the steps, unless the student is the one who allocates.
    pub(super) fn shows_cost(&self) -> bool {
        let kind = self.shown.as_ref().and_then(|shown| self.kind_of(shown.function));
        self.lesson().is_none() || matches!(kind, Some(Kind::Allocate { .. } | Kind::Playground))
    }

    fn shown_key(&self) -> Option<String> {
        Some(self.lesson()?.origin.key(self.shown.as_ref()?.function))
    }

    /// A figure opens at its own start, and keeps its fault hidden from a student who is to find it.
    pub(super) fn as_the_lesson_wants(&self, function: usize, bookmark: Bookmark) -> Bookmark {
        let Some((open, figure)) = self.lesson().and_then(|open| Some((open, open.lesson.figures.get(function)?)))
        else {
            return bookmark;
        };
        let is_revealed =
            self.practice.is_revealed && self.shown.as_ref().is_some_and(|shown| shown.function == function);
        let conceals = self.kind_of(function) == Some(&Kind::Find)
            && !(is_revealed || self.progress.solved.contains(&open.origin.key(function)));
        Bookmark { conceals, ..if bookmark == Bookmark::default() { figure.start.clone() } else { bookmark } }
    }

    pub(super) fn lesson_event(&mut self, event: LessonEvent) {
        match event {
            LessonEvent::Loaded(ticket, loaded) => match (self.awaited(ticket), loaded) {
                (Some(origin), Ok((lesson, files))) => {
                    self.lesson = Some(OpenLesson { origin, lesson });
                    self.fetched(ticket, Some(files));
                }
                (_, Err(error)) => self.refused(ticket, vec![error]),
                (None, _) => {}
            },
            LessonEvent::Packed(Ok((packed, problems))) => {
                self.lesson_problems = problems;
                self.lesson_event(LessonEvent::Linked(Address::new(Origin::Handout(packed))));
            }
            LessonEvent::Linked(address) => {
                self.opening = None;
                address.write(true);
                self.navigate(Some(address));
            }
            LessonEvent::Packed(Err(error)) => self.errors = vec![error],
            LessonEvent::WorkerDied => {
                lesson_worker::dismiss();
                let error = InputError::new("the lesson's helper stopped unexpectedly");
                self.errors =
                    vec![error.with_help("in the playground, the function may ask for more registers than there are")];
                self.opening = None;
            }
            LessonEvent::Answered(key, response) if Some(&key) == self.shown_key().as_ref() => self.answered(response),
            LessonEvent::Answered(..) => {}
        }
    }

    pub(super) fn learn(&mut self, learn: Learn) {
        match learn {
            Learn::Type(text) => {
                self.practice.feedback = None;
                self.remember(self.shown_key(), text);
            }
            Learn::Submit => self.ask(|kind, case, typed, edited| {
                let answer = match kind {
                    Kind::Predict { .. } => Answer::Equations(typed.unwrap_or_default()),
                    _ => Answer::Function(edited.into()),
                };
                Question::Judge(kind.clone(), Box::new(case), Box::new(answer))
            }),
            Learn::Allocate(registers) => {
                self.remember(self.shown_key().map(|key| Progress::registers_key(&key)), registers.to_string());
                self.ask(|_, case, typed, _| {
                    Question::Allocate(typed.unwrap_or_else(|| case.files[0].runs[0].1.clone()), registers)
                });
            }
            Learn::Plant(seed) => {
                let Some(editor) = &self.editor else { return };
                let sound = self.practice.unplanted.as_ref().unwrap_or(&editor.draft);
                self.worker.send(Request::Plant((**sound).clone(), seed));
                self.practice.seed = seed;
            }
            Learn::Accuse(suspect) => {
                let sound = self.practice.unplanted.as_deref().cloned();
                self.remember(self.shown_key().filter(|_| sound.is_none()), suspect.clone());
                self.worker.send(Request::Accuse(suspect, sound));
            }
            Learn::SaveAnswers => self.save_answers(),
            Learn::Reveal => {
                self.practice.feedback = None;
                self.reveal();
            }
            Learn::ToggleLarge => {
                self.camera.is_large ^= true;
                progress::keep_large_type(self.camera.is_large);
                self.look_at_finding(None);
            }
        }
    }

    fn remember(&mut self, key: Option<String>, text: String) {
        if let Some(key) = key {
            self.progress.set_typed(key, text);
            self.save_progress();
        }
    }

    /// `question` gets the exercise's kind and case, what the student has typed, and their version of the case.
    fn ask(&mut self, question: impl FnOnce(&Kind, Draft, Option<String>, Draft) -> Question) {
        let (Some(open), Some(shown), Some(editor)) = (self.lesson(), &self.shown, &self.editor) else { return };
        let Some(kind) = self.kind_of(shown.function) else { return };
        let key = open.origin.key(shown.function);
        let (case, typed) = (open.lesson.figures[shown.function].draft(), self.progress.typed.get(&key).cloned());
        let asking = lesson_worker::ask(question(kind, case, typed, (*editor.draft).clone()));
        self.link.send_future(async { Msg::Lesson(LessonEvent::Answered(key, asking.await)) });
        self.practice.feedback = None;
    }

    fn answered(&mut self, response: Result<Response, InputError>) {
        match response {
            Ok(Response::Judged(feedback)) => self.mark(feedback),
            Ok(Response::Allocated(draft)) => {
                self.practice = Practice::default();
                self.stop_concealing();
                self.edit(Edit::Replace(Rc::new(draft)));
            }
            Ok(Response::Lesson(_) | Response::Packed(..)) => {}
            Err(error) => {
                // The last allocation is of another program, or for another number of registers.
                if self.is_in_playground() {
                    self.practice = Practice::default();
                    self.stop_concealing();
                    self.edit(Edit::Revert);
                }
                let line = error.line.map_or(String::new(), |line| format!("Line {line}: "));
                self.mark(Feedback { is_right: false, lines: vec![format!("{line}{}", error.message)] })
            }
        }
    }

    fn mark(&mut self, feedback: Feedback) {
        let solved = self.shown_key().filter(|_| feedback.is_right && self.practice.unplanted.is_none());
        self.practice.feedback = Some(feedback);
        // Another tab may have solved the lesson's other exercises.
        self.progress.refresh();
        self.progress.solved.extend(solved);
        if let Some(OpenLesson { origin: origin @ Origin::Lesson(name), lesson }) = self.lesson() {
            let mut exercises = (0..lesson.figures.len()).filter(|&index| self.kind_of(index).is_some());
            if exercises.all(|index| self.progress.solved.contains(&origin.key(index))) {
                self.progress.finished.insert(name.clone());
            }
        }
        if self.lesson().is_some() {
            self.save_progress();
        }
    }

    fn save_progress(&mut self) {
        if self.progress.save().is_err() {
            let error = InputError::new("this browser would not store your progress, so a reload will lose it");
            self.complain(error.with_help("allow this site to store data, or free some space"));
        }
    }

    pub(super) fn planted(&mut self, draft: Draft) {
        let (Some(editor), Some(shown)) = (&self.editor, &mut self.shown) else { return };
        self.practice.unplanted.get_or_insert_with(|| editor.draft.clone());
        (shown.conceals, shown.selection, self.practice.feedback) = (true, None, None);
        let draft = self.practice.planted.insert(Rc::new(draft)).clone();
        self.edit(Edit::Replace(draft));
    }

    pub(super) fn accused(&mut self, feedback: Feedback) {
        if feedback.is_right {
            self.reveal();
        }
        self.mark(feedback);
    }

    pub(super) fn stop_concealing(&mut self) {
        if let Some(shown) = &mut self.shown {
            shown.conceals = false;
        }
    }

    fn reveal(&mut self) {
        self.practice.is_revealed = true;
        if let Some(shown) = self.shown.as_ref().filter(|shown| shown.conceals) {
            shown.lay_out_again(&self.worker, |bookmark| (bookmark.conceals, bookmark.selection) = (false, None));
        }
    }
}
