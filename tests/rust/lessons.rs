//! Every lesson says what the solver does, and every exercise tells right from wrong.

use crate::support::{case_of, files_in, read, viewer};
use regscope::Verdict;
use regscope_formats::Unit;
use regscope_teach::{Answer, Figure, Kind, Lesson, Node, allocate, judge};
use regscope_view::data::{Bookmark, Cursor, Frame, Mark, Rect};
use regscope_view::{Draft, Viewer, plant};
use std::collections::BTreeSet;

fn lessons() -> Vec<(String, Lesson)> {
    let lesson = |line: &str| {
        let (name, title) = line.split_once('\t').unwrap();
        let lesson = Lesson::parse(name, &read(format!("web/lessons/{name}.md"))).unwrap();
        assert_eq!(lesson.title, title);
        (name.to_owned(), lesson)
    };
    read("web/lessons/index.tsv").lines().map(lesson).collect()
}

fn unit(figure: &Figure) -> Unit {
    let text =
        if figure.is_example { read(format!("web/examples/{}", figure.text.trim())) } else { figure.text.clone() };
    let [unit] = case_of(&[&text]).units.try_into().ok().unwrap();
    unit
}

fn verdict(unit: &Unit) -> Verdict {
    regscope_core::verdict(&unit.lower().unwrap())
}

fn flatten(nodes: &[Node]) -> Vec<&Node> {
    nodes
        .iter()
        .flat_map(|node| if let Node::Element(_, content) = node { flatten(content) } else { vec![node] })
        .collect()
}

fn frame(viewer: &mut Viewer, place: &Bookmark) -> Frame {
    let (step, selection) = (viewer.resolve(place), place.selection.clone());
    viewer.frame(&Cursor { step, selection, finding: 0, window: Rect::default(), is_legible: true, chart: None })
}

fn figure(lesson: &str, name: &str) -> Figure {
    let (_, lesson) = lessons().into_iter().find(|(each, _)| each == lesson).unwrap();
    lesson.figures.into_iter().find(|figure| figure.name == name).unwrap()
}

fn feedback(figure: &Figure, text: &str) -> (bool, String) {
    let kind = &figure.exercise.as_ref().unwrap().kind;
    let answer = match kind {
        Kind::Predict { .. } => Answer::Equations(text.into()),
        _ => Answer::Function(Draft::of_ra("answer", text.into())),
    };
    let feedback = judge(kind, &figure.draft(), &answer);
    (feedback.is_right, feedback.lines.join("\n"))
}

#[test]
fn the_index_lists_every_lesson_and_each_case_has_its_verdict() {
    assert_eq!(lessons().len() + 1, files_in("web/lessons").len());
    for (name, lesson) in lessons() {
        assert!(lesson.figures.iter().any(|figure| figure.exercise.is_some()), "{name}");
        for figure in &lesson.figures {
            assert_eq!(verdict(&unit(figure)).as_str(), figure.claim, "{name}: {}", figure.name);
        }
    }
}

#[test]
fn each_step_that_the_prose_points_at_does_what_it_says() {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for (name, lesson) in lessons() {
        for node in flatten(&lesson.prose) {
            let Node::Pointer { figure, place, claim, .. } = node else { continue };
            let frame = frame(&mut viewer(&unit(&lesson.figures[*figure])), place);
            assert_ne!(*place, Bookmark::default(), "{name}: {}", node.text());
            assert_eq!(frame.selected.map(|selected| selected.selection), place.selection, "{name}: {}", node.text());
            let Some(step) = frame.step.filter(|_| place.step.is_some()) else { continue };
            assert_eq!(Some(&step.name), place.step.as_ref(), "{name}: {}", node.text());
            let sign = |mark| match mark {
                Mark::Added => '+',
                Mark::Broken => '!',
                _ => '-',
            };
            let changes: BTreeSet<_> =
                step.changes.iter().map(|chip| format!("{}{}", sign(chip.mark), chip.text)).collect();
            if changes != claim.split_whitespace().map(String::from).collect() {
                wrong.push(format!("{name}: {} claims {claim}, and does {changes:?}", node.text()));
            }
            count += 1;
        }
    }
    assert!(wrong.is_empty() && count > 30, "{count} steps: {wrong:#?}");
}

#[test]
fn each_exercise_accepts_a_right_answer_and_refuses_a_wrong_one() {
    for figure in lessons().into_iter().flat_map(|(_, lesson)| lesson.figures) {
        let Some(exercise) = &figure.exercise else { continue };
        let (name, solution) = (&figure.name, exercise.solution.as_deref().unwrap_or_default());
        match exercise.kind {
            Kind::Find => {
                let viewer = Viewer::new(&unit(&figure), &Bookmark { conceals: true, ..Bookmark::default() }).unwrap();
                assert!(viewer.overview().findings.is_empty());
                let guilty = viewer.function().insts().filter(|(_, row)| viewer.accuse(&row.id).is_right).count();
                assert!((1..=2).contains(&guilty) && viewer.function().insts().count() > 3, "{name}: {guilty}");
            }
            Kind::Playground => {
                assert_eq!(verdict(&allocate(&figure.text, 3).unwrap().read().unwrap()), Verdict::Valid)
            }
            Kind::Predict { .. } => {
                assert_eq!(feedback(&figure, solution), (true, String::new()), "{name}");
                assert!(!feedback(&figure, solution.split_once(',').unwrap().1).0, "{name}");
            }
            Kind::Repair | Kind::Allocate { .. } => {
                assert_eq!(feedback(&figure, solution), (true, String::new()), "{name}");
                assert!(!feedback(&figure, &figure.text).0, "{name}");
            }
        }
    }
}

#[test]
fn a_wrong_set_is_told_what_is_missing_and_what_is_extra() {
    let expected = "`y=r1` is missing: it is needed after entry:1, which touches neither side of it.\n\
        `u=r0` is extra: entry:1 makes it true, so it is not needed before.";
    assert_eq!(feedback(&figure("reads-and-writes", "three"), "{ t = r2, x=r0  u=r0 }"), (false, expected.into()));
}

#[test]
fn any_true_repair_passes_and_changing_the_program_does_not() {
    let mend = figure("reads-and-writes", "mend");
    let spilt = mend
        .text
        .replace("    d@r1", "    stack[0] <- r1\n    d@r1")
        .replace("    f@r0", "    r1 <- stack[0]\n    f@r0");
    assert!(feedback(&mend, &spilt).0);
    let cheats = [
        mend.text.replace("e@r0, b@r1", "e@r0, d@r1"),
        mend.text.replace("r0 r1 r2", "r0 r1 r2 r3").replace("d@r1", "d@r3"),
        mend.text.replace("d@r1", "d@stack[0]"),
        mend.text.replace("b@r1", "b@stack[0]"),
    ];
    for cheat in cheats {
        assert!(!feedback(&mend, &cheat).0, "{cheat}");
    }
    let tight = figure("spills", "tight");
    let wasteful = tight.exercise.clone().unwrap().solution.unwrap().replace("entry:", "entry:\n    stack[8] <- r1");
    assert_eq!(feedback(&tight, &wasteful).1, "It is valid, but it has 2 spills, and 1 will do.");
}

#[test]
fn regalloc2_allocates_for_any_number_of_registers_and_planted_bugs_come_out_when_run() {
    // With known operations a wrong value can equal the right one, as `x` does `mul 1, x`.
    let text = figure("playground", "yours").text.replace("= ", "= some_");
    assert!(allocate(&text, 1).is_err());
    for registers in 2..8 {
        let sound = allocate(&text, registers).unwrap().read().unwrap();
        assert_eq!(verdict(&sound), Verdict::Valid);
        let bugs: Vec<_> = (0..20).map(|seed| plant(&sound, seed).unwrap()).collect();
        assert_eq!(plant(&sound, 7).as_ref(), Some(&bugs[7]));
        assert!(bugs.iter().any(|bug| *bug != bugs[0]));
        assert!(bugs.iter().all(|bug| viewer(&bug.read().unwrap()).run(0).last().unwrap().is_wrong));
    }
}

#[test]
fn a_row_may_break_an_equation_and_need_it_again() {
    let mut viewer = viewer(&unit(&figure("what-goes-wrong", "wrong")));
    let changes = frame(&mut viewer, &Bookmark::default()).step.unwrap().changes;
    let marks: Vec<_> = changes.iter().filter(|chip| chip.text == "a=r0").map(|chip| chip.mark).collect();
    assert_eq!(marks, [Mark::Broken, Mark::Added]);
}

#[test]
fn a_run_computes_what_it_knows() {
    let run = viewer(&unit(&figure("loops", "count"))).run(0);
    assert!(run.iter().any(|line| line.numbers == ["one = 1", "r1 = 1"]), "{run:#?}");
    assert!(run.last().unwrap().numbers[1].starts_with("reads r1 = 1"), "{run:#?}");
}

#[test]
fn a_failing_function_becomes_an_exercise_and_a_bad_lesson_names_its_line() {
    for (text, exercises) in [(figure("loops", "count").text, 2), (read("web/examples/landing-pad.log"), 1)] {
        let lesson = Lesson::parse("made", &viewer(&case_of(&[&text]).units[0]).exercise()).unwrap();
        assert_eq!(
            lesson.figures.iter().filter(|figure| verdict(&unit(figure)) == Verdict::Invalid).count(),
            exercises
        );
    }
    let error = Lesson::parse("mine.md", "# Title\n\n```find\nWhere?\n```\n").unwrap_err();
    assert_eq!(error.to_string(), "mine.md:3: an exercise must follow a case of its own");
}
