//! The lessons that the page offers, and how one is loaded.

use crate::address::Origin;
use crate::assets;
use crate::files::FileHandle;
use crate::lesson_worker::{self, Question, Response};
use regscope_formats::InputError;
use regscope_teach::Lesson;

/// Each one's name and title, in order.
pub fn lessons() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../lessons/index.tsv").lines().filter_map(|line| line.split_once('\t'))
}

fn missing(what: &str) -> InputError {
    InputError::new(format!("`{what}` could not be loaded"))
}

/// The name may come from a stranger's link.
pub async fn fetch(folder: &str, name: &str) -> Result<String, InputError> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let text = if is_plain { assets::fetch(&format!("{folder}/{name}")).await } else { None };
    text.ok_or_else(|| missing(name))
}

/// A lesson, and a file for each of its figures.
pub async fn load(origin: &Origin) -> Result<(Lesson, Vec<FileHandle>), InputError> {
    let question = match origin {
        Origin::Handout(packed) => Question::Unpack(packed.clone()),
        Origin::Lesson(name) => Question::Read(fetch("lessons", &format!("{name}.md")).await?),
        _ => return Err(missing("the lesson")),
    };
    let Response::Lesson(lesson) = lesson_worker::ask(question).await? else { return Err(missing("the lesson")) };
    let mut files = Vec::new();
    for figure in &lesson.figures {
        files.push(match figure.text.trim() {
            name if figure.is_example => FileHandle::from_text(name, &fetch("examples", name).await?),
            _ => FileHandle::from_text(&format!("{}.ra", figure.name), &figure.text),
        });
    }
    Ok((lesson, files))
}

pub fn is_lesson_file(name: &str) -> bool {
    [".md", ".markdown"].iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// A teacher's Markdown file as it goes in a link, and what is wrong with it.
pub async fn pack(file: web_sys::File) -> Result<(String, Vec<InputError>), InputError> {
    match lesson_worker::ask(Question::Pack(FileHandle(file))).await? {
        Response::Packed(packed, problems) => Ok((packed, problems)),
        _ => Err(InputError::new("the lesson could not be packed")),
    }
}
