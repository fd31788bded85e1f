//! Holds what a lesson claims against the solver, for its teacher.

use crate::{Answer, Exercise, Figure, Kind, Lesson, Node, allocate, judge};
use itertools::Itertools;
use regscope_core::Verdict;
use regscope_formats::{Case, InputError, Options, Unit};
use regscope_view::data::{Bookmark, Cursor, Mark, Rect, StepName};
use regscope_view::{Draft, Pipeline, Viewer};
use std::collections::BTreeSet;

/// Gives the text of one of the page's example files.
pub type Examples<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Figure {
    pub fn unit(&self, examples: Examples) -> Result<Unit, InputError> {
        if !self.is_example {
            return self.draft().read();
        }
        let name = self.text.trim();
        let text = examples(name).ok_or_else(|| InputError::new(format!("the page has no example `{name}`")))?;
        let units = Case::read(vec![regscope_formats::decode(name, text.as_bytes())?], &Options::default()).units;
        units
            .into_iter()
            .exactly_one()
            .map_err(|_| InputError::new(format!("`{name}` does not hold just one function")))
    }
}

/// Each problem has its line of the lesson, and they come in that order.
pub fn check(name: &str, lesson: &Lesson, examples: Examples) -> Vec<InputError> {
    let mut problems = lesson.remarks.clone();
    let mut pointers = Vec::new();
    collect_pointers(&lesson.prose, &mut pointers);
    for (index, figure) in lesson.figures.iter().enumerate() {
        let judged = figure.unit(examples).and_then(|unit| Ok((regscope_core::verdict(&unit.lower()?), unit)));
        let (verdict, unit) = match judged {
            Ok(judged) => judged,
            Err(error) => {
                problems.push((figure.line + error.line.filter(|_| !figure.is_example).unwrap_or(0), error.message));
                continue;
            }
        };
        if verdict.as_str() != figure.claim {
            problems.push((figure.line, format!("this case is {verdict}, not {}", figure.claim)));
        }
        problems.extend(figure.exercise.as_ref().and_then(|exercise| check_exercise(figure, exercise, verdict)));
        for &(_, line, place, claim) in pointers.iter().filter(|pointer| pointer.0 == index) {
            problems.extend(check_pointer(&unit, place, claim).map(|problem| (line, problem)));
        }
    }
    problems.sort();
    problems.into_iter().map(|(line, message)| InputError::new(message).in_file(name).at_line(line)).collect()
}

fn collect_pointers<'a>(nodes: &'a [Node], pointers: &mut Vec<(usize, u32, &'a Bookmark, &'a str)>) {
    for node in nodes {
        match node {
            Node::Pointer { figure, line, place, claim, .. } => pointers.push((*figure, *line, place, claim)),
            Node::Element(_, content) => collect_pointers(content, pointers),
            _ => {}
        }
    }
}

fn check_exercise(figure: &Figure, exercise: &Exercise, verdict: Verdict) -> Option<(u32, String)> {
    let problem = match &exercise.kind {
        Kind::Find | Kind::Repair { .. } if !verdict.is_failure() => {
            Some(format!("the case above is {verdict}, so it has no fault to find or to repair"))
        }
        Kind::Predict { instruction, visit } => crate::judge::missing_visit(&figure.draft(), instruction, *visit),
        Kind::Playground => allocate(&figure.text, 8).err().map(|error| error.message),
        _ => None,
    };
    problem.map(|problem| (exercise.line, problem)).or_else(|| {
        let solution = exercise.solution.as_ref().filter(|_| !matches!(exercise.kind, Kind::Playground))?;
        let feedback = judge(&exercise.kind, &figure.draft(), &Answer::of(&exercise.kind, solution));
        let is_wrong = !feedback.is_right && !figure.is_example;
        is_wrong
            .then(|| (exercise.solution_line, format!("this solution is judged wrong: {}", feedback.lines.join(" "))))
    })
}

fn check_pointer(unit: &Unit, place: &Bookmark, claim: &str) -> Option<String> {
    if *place == Bookmark::default() {
        return Some("this link names no place in the case above".into());
    }
    let pipeline = Pipeline::new(unit, place.pass.as_deref());
    if let Some(pass) = place.pass.as_ref().filter(|_| pipeline.label() != place.pass) {
        return Some(format!("the case above has no pass `{pass}`"));
    }
    let pair = pipeline.current.and_then(|pass| unit.at_pass(pass));
    let mut viewer = Viewer::new(pair.as_ref().unwrap_or(unit), &Bookmark::default()).ok()?;
    let (step, selection) = (viewer.resolve(place), place.selection.clone());
    let frame =
        viewer.frame(&Cursor { step, selection, finding: 0, window: Rect::default(), is_legible: true, chart: None });
    if place.selection.as_ref().is_some_and(|selection| !viewer.has(selection)) {
        return Some("the case above does not have the block, instruction or name that this link selects".into());
    }
    let wanted = place.step.as_ref()?;
    let Some(step) = frame.step.filter(|step| step.name == *wanted) else {
        let StepName::Visit { block, instruction, visit } = wanted else {
            return Some("the case above has no steps".into());
        };
        let instruction = instruction.iter().map(|id| format!("an instruction `{id}` in ")).join("");
        return Some(format!("the solver makes no visit {visit} to {instruction}a block `{block}`"));
    };
    let sign = |mark| match mark {
        Mark::Added => '+',
        Mark::Broken => '!',
        _ => '-',
    };
    let changes: BTreeSet<_> = step.changes.iter().map(|chip| format!("{}{}", sign(chip.mark), chip.text)).collect();
    let is_false = !claim.is_empty() && changes != claim.split_whitespace().map(String::from).collect();
    is_false.then(|| format!("this step does \"{}\", not \"{claim}\"", changes.iter().join(" ")))
}

impl Answer {
    /// From text, as a solution or a file of answers has it.
    pub fn of(kind: &Kind, text: &str) -> Self {
        match kind {
            Kind::Predict { .. } => Self::Equations(text.into()),
            Kind::Find => Self::Instruction(text.trim().into()),
            _ => Self::Function(Draft::of_ra("answer", text.into()).into()),
        }
    }
}
