//! A second worker, which only students load: it reads lessons, judges answers and runs regalloc2.

use crate::files::FileHandle;
use crate::protocol::StructuredClone;
use crate::{course, reading};
use gloo::worker::Spawnable;
use gloo::worker::oneshot::{OneshotBridge, oneshot};
use regscope_formats::{Case, InputError};
use regscope_teach::{Answer, Kind, Lesson};
use regscope_view::data::Feedback;
use regscope_view::{Draft, link};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub enum Question {
    Read(String),
    Unpack(String),
    Pack(FileHandle),
    Judge(Kind, Box<Draft>, Box<Answer>),
    Allocate(String, usize),
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Lesson(Lesson),
    /// With what the check of it found.
    Packed(String, Vec<InputError>),
    Judged(Feedback),
    Allocated(Draft),
}

#[oneshot]
pub async fn LessonWorker(question: Question) -> Result<Response, InputError> {
    match question {
        Question::Read(text) => Lesson::parse("the lesson", &text).map(Response::Lesson),
        Question::Unpack(packed) => {
            let source = regscope_formats::decode_plain("the lesson", &link::decompress(&packed)?)?;
            Lesson::parse(&source.name, &source.text).map(Response::Lesson)
        }
        Question::Pack(file) => {
            let source = file.read_text().await?;
            let lesson = Lesson::parse(&source.name, &source.text)?;
            let examples = examples(&lesson).await;
            let problems = regscope_teach::check(&source.name, &lesson, &|name| examples.get(name).cloned());
            Ok(Response::Packed(link::compress(source.text.as_bytes()), problems))
        }
        Question::Judge(kind, case, answer) => Ok(Response::Judged(regscope_teach::judge(&kind, &case, &answer))),
        Question::Allocate(text, registers) => regscope_teach::allocate(&text, registers).map(Response::Allocated),
    }
}

/// The example files that a lesson names. Their target tables are loaded too.
async fn examples(lesson: &Lesson) -> BTreeMap<String, String> {
    let mut examples = BTreeMap::new();
    for figure in lesson.figures.iter().filter(|figure| figure.is_example) {
        let Ok(text) = course::fetch("examples", figure.text.trim()).await else { continue };
        let units = Vec::from_iter(figure.unit(&|_| Some(text.clone())));
        reading::fetch_tables(&Case { units, ..Case::default() }).await;
        examples.insert(figure.text.trim().into(), text);
    }
    examples
}

thread_local! {
    static BRIDGE: RefCell<Option<OneshotBridge<LessonWorker>>> = const { RefCell::new(None) };
}

/// The first question starts the worker.
pub async fn ask(question: Question) -> Result<Response, InputError> {
    let spawn = || LessonWorker::spawner().encoding::<StructuredClone>().spawn_with_loader("lesson_worker_loader.js");
    BRIDGE.with_borrow_mut(|bridge| bridge.get_or_insert_with(spawn).fork()).run(question).await
}

/// So that the next question starts another.
pub fn dismiss() {
    BRIDGE.take();
}
