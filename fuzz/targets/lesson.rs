//! A lesson, which may come in a stranger's link, with its own solutions for answers.
#![no_main]

use regscope_teach::{Answer, Kind, Lesson, allocate, judge};
use regscope_view::Draft;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for figure in Lesson::parse("input", text).map_or(Vec::new(), |lesson| lesson.figures) {
        let Some(exercise) = &figure.exercise else { continue };
        let solution = exercise.solution.clone().unwrap_or_default();
        match exercise.kind {
            Kind::Playground => drop(allocate(&figure.text, 2 + text.len() % 6)),
            Kind::Predict { .. } => drop(judge(&exercise.kind, &figure.draft(), &Answer::Equations(solution))),
            _ => drop(judge(&exercise.kind, &figure.draft(), &Answer::Function(Draft::of_ra("answer", solution)))),
        }
    }
});
