//! A student's answers to one lesson, as a file. It holds no marks: the teacher's command judges them again.

use crate::check::Examples;
use crate::{Answer, Figure, Kind, Lesson, judge};
use serde::{Deserialize, Serialize};

/// `docs/teaching.md` describes it. Fields may only be added.
#[derive(Debug, Serialize, Deserialize)]
pub struct HandIn {
    pub regscope_answers: u32,
    /// Its title.
    pub lesson: String,
    pub answers: Vec<GivenAnswer>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GivenAnswer {
    /// Counts the lesson's cases from 0.
    pub case: usize,
    pub name: String,
    pub answer: String,
}

impl Lesson {
    /// The figures whose exercise has a right answer.
    pub fn graded(&self) -> impl Iterator<Item = (usize, &Figure, &Kind)> {
        let exercises =
            self.figures.iter().enumerate().filter_map(|(index, it)| Some((index, it, &it.exercise.as_ref()?.kind)));
        exercises.filter(|(.., kind)| **kind != Kind::Playground)
    }
}

impl HandIn {
    pub const VERSION: u32 = 1;

    /// For each of [`Lesson::graded`], whether it is right, if it is answered.
    pub fn marks(&self, lesson: &Lesson, examples: Examples) -> Vec<Option<bool>> {
        let mark = |(index, figure, kind): (usize, &Figure, &Kind)| {
            let given = self.answers.iter().find(|given| given.case == index && given.name == figure.name)?;
            let case = figure.unit(examples).ok()?;
            Some(judge(kind, &regscope_view::Draft::of(&case), &Answer::of(kind, &given.answer)).is_right)
        };
        lesson.graded().map(mark).collect()
    }
}
