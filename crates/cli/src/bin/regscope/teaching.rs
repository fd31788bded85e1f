//! The teacher's commands: `lesson` checks a lesson, and `grade` judges what students hand in.

use crate::arguments::Input;
use crate::terminal::{self, count, inert};
use crate::{Finished, Outcome, refuse, server};
use itertools::Itertools;
use regscope::InputError;
use regscope_formats::{Source, decode_plain};
use regscope_teach::{HandIn, Lesson};
use std::path::{Path, PathBuf};

fn read(path: &Path) -> Result<Source, InputError> {
    let name = path.display().to_string();
    let bytes =
        std::fs::read(path).map_err(|error| InputError::new(format!("cannot read it: {error}")).in_file(&name))?;
    decode_plain(&name, &bytes)
}

fn example(name: &str) -> Option<String> {
    server::text_of_page(&format!("examples/{name}"))
}

/// A file, or else one of the page's own by its name.
fn load(path: &Path) -> Result<Lesson, InputError> {
    let name = path.display().to_string();
    match server::text_of_page(&format!("lessons/{name}.md")).filter(|_| !path.is_file()) {
        Some(text) => Lesson::parse(&name, &text),
        None => Lesson::parse(&name, &read(path)?.text),
    }
}

pub fn check(path: &Path) -> Finished {
    let lesson = match load(path) {
        Ok(lesson) => lesson,
        Err(error) => return refuse(error),
    };
    let problems = regscope_teach::check(&path.display().to_string(), &lesson, &example);
    terminal::complain(&problems);
    let counts = [(lesson.figures.len(), "case"), (lesson.graded().count(), "exercise"), (problems.len(), "problem")];
    let summary =
        format!("{}: {}\n", inert(&lesson.title), counts.map(|(number, noun)| count(number, noun)).join(", "));
    (if problems.is_empty() { Outcome::Passed } else { Outcome::Failed }, terminal::print(&summary))
}

fn hand_in(path: &Path, lesson: &Lesson) -> Result<HandIn, InputError> {
    let source = read(path)?;
    let refusal = |message: String| InputError::new(message).in_file(&source.name);
    let given: HandIn = serde_json::from_str(&source.text)
        .map_err(|error| refusal(format!("this is not a file of answers: {error}")))?;
    if given.regscope_answers > HandIn::VERSION {
        return Err(refusal("these answers were saved by a newer regscope".into()));
    }
    if given.lesson != lesson.title {
        return Err(refusal(format!("these answers are to another lesson, “{}”", given.lesson)));
    }
    Ok(given)
}

pub fn grade(path: &Path, files: Vec<PathBuf>) -> Finished {
    let lesson = match load(path) {
        Ok(lesson) => lesson,
        Err(error) => return refuse(error),
    };
    let unread = lesson.graded().filter_map(|(_, figure, _)| figure.unit(&example).err());
    let missing = files.iter().filter(|file| !file.exists()).filter_map(|file| read(file).err());
    let mut errors = unread.chain(missing).collect_vec();
    let names = lesson.graded().map(|(_, figure, _)| figure.name.clone());
    let mut rows = vec![["file".into()].into_iter().chain(names).chain(["right".into()]).collect_vec()];
    for file in (Input { files, ..Input::default() }).paths() {
        match hand_in(&file, &lesson) {
            Ok(given) => {
                let marks = given.marks(&lesson, &example);
                let score = format!("{} of {}", marks.iter().filter(|&&mark| mark == Some(true)).count(), marks.len());
                let words = marks
                    .iter()
                    .map(|mark| mark.map_or("-", |is_right| if is_right { "right" } else { "wrong" }).into());
                rows.push([file.display().to_string()].into_iter().chain(words).chain([score]).collect());
            }
            Err(error) => errors.push(error),
        }
    }
    if rows.len() == 1 && errors.is_empty() {
        errors.push(InputError::new("there is no file of answers here"));
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = (0..rows[0].len()).map(width).collect_vec();
    let line = |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).join("  ");
    terminal::complain(&errors);
    (Outcome::of(std::iter::empty(), &errors), terminal::print_lines(rows.iter().map(line)))
}
