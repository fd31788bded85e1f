//! Every lesson says what the solver does, and every exercise tells right from wrong.

use crate::support::{case_of, files_in, read, viewer};
use regscope::Verdict;
use regscope_formats::Unit;
use regscope_teach::{Answer, Figure, Kind, Lesson, Node, allocate, check, judge};
use regscope_view::data::{Bookmark, Cursor, Frame, Mark, Rect};
use regscope_view::{Draft, Viewer, plant};

fn lessons() -> Vec<(String, Lesson)> {
    let lesson = |line: &str| {
        let (name, title) = line.split_once('\t').unwrap();
        let lesson = Lesson::parse(name, &read(format!("web/lessons/{name}.md"))).unwrap();
        assert_eq!(lesson.title, title);
        (name.to_owned(), lesson)
    };
    read("web/lessons/index.tsv").lines().map(lesson).collect()
}

fn example(name: &str) -> Option<String> {
    Some(read(format!("web/examples/{name}")))
}

fn unit(figure: &Figure) -> Unit {
    figure.unit(&example).unwrap()
}

fn verdict(unit: &Unit) -> Verdict {
    regscope_core::verdict(&unit.lower().unwrap())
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
    let feedback = judge(kind, &Draft::of(&unit(figure)), &Answer::of(kind, text));
    (feedback.is_right, feedback.lines.join("\n"))
}

fn problems(markdown: &str) -> Vec<String> {
    check("mine.md", &Lesson::parse("mine.md", markdown).unwrap(), &example).iter().map(ToString::to_string).collect()
}

#[test]
fn the_index_lists_every_lesson_and_each_passes_the_teachers_check() {
    assert_eq!(lessons().len() + 1, files_in("web/lessons").len());
    for (name, lesson) in lessons() {
        assert!(lesson.figures.iter().any(|figure| figure.exercise.is_some()), "{name}");
        assert_eq!(check(&name, &lesson, &example), []);
    }
}

const CASE: &str = "# Title\n\n```case f valid\nregisters int r0\nfunction f(a@r0)\nentry:\n    return a@r0\n```\n\n";

#[test]
fn the_check_names_the_teachers_line() {
    assert_eq!(problems(CASE), [""; 0]);
    assert_eq!(problems(&CASE.replace("f valid", "f invalid")), ["mine.md:3: this case is valid, not invalid"]);
    assert!(problems(&CASE.replace("return a@r0", "return a@r9"))[0].starts_with("mine.md:7: `r9` is not a location"));
    for (rest, problem) in [
        ("```find\nWhere?\n```", "10: the case above is valid, so it has no fault"),
        ("```predict 0 2\nWhat?\n```", "10: the solver makes no visit 2"),
        ("```predict 0 1\nWhat?\n```\n```solution\nnone\n```", "13: this solution is judged wrong: `a=r0` is missing"),
        ("```fnid\nWhere?\n```", "10: `fnid` is shown as plain code; is it meant to be `find`?"),
        ("```Repair\nMend it.\n```", "10: `Repair` is shown as plain code"),
        ("[here](#block=body)", "10: the solver makes no visit 1 to a block `body`"),
        ("[here](#in=body)", "10: the case above does not have the block"),
        ("[here](#block=entry&instruction=0 \"+a=r1\")", "10: this step does \"+a=r0\""),
        ("![a graph](graph.png)", "10: an image is left out"),
        ("<b>bold</b>", "10: HTML is shown as text"),
        ("[notes](notes.md)", "10: this link is shown as text"),
    ] {
        let found = problems(&format!("{CASE}{rest}\n"));
        assert!(found.len() == 1 && found[0].starts_with(&format!("mine.md:{problem}")), "{rest}: {found:?}");
    }
    assert_eq!(problems(&format!("{CASE}```c\nint a;\n```\n```text\nx\n```\n")), [""; 0]);
}

#[test]
fn ordinary_markdown_is_kept() {
    fn tags(nodes: &[Node]) -> String {
        let inside = |node: &Node| {
            if let Node::Element(tag, content) = node { format!("{tag} {}", tags(content)) } else { String::new() }
        };
        nodes.iter().map(inside).collect()
    }
    let text = format!("{CASE}# Second\n\n| a |\n|---|\n| b |\n\n```predict 0 1\n*Which?*\n\n- one\n```\n");
    let lesson = Lesson::parse("mine.md", &text).unwrap();
    assert_eq!((&*lesson.title, &*tags(&lesson.prose)), ("Title", "h3 table tr th tr td "));
    assert_eq!(tags(&lesson.figures[0].exercise.as_ref().unwrap().question), "p em ul li ");
}

#[test]
fn only_the_guilty_row_is_found() {
    for (lesson, name, guilty) in [
        ("spills", "slots", "4"),
        ("real-miscompile", "hunt", "59"),
        ("coalescing", "byte_merge", "bb.1#1"),
        ("frames", "keep_result", "bb.0#3"),
        ("guilty-pass", "index_zext", "bb.0#b2"),
    ] {
        let viewer = viewer(&unit(&figure(lesson, name)));
        let ids = viewer.function().insts().map(|(_, row)| row.id.as_str());
        assert_eq!(ids.filter(|id| viewer.accuse(id, None).is_right).collect::<Vec<_>>(), [guilty], "{lesson}");
    }
}

#[test]
fn the_row_that_a_planted_bug_changes_is_accepted() {
    let sound = allocate(&figure("playground", "yours").text, 3).unwrap().read().unwrap();
    let (original, mut changed) = (sound.lower().unwrap(), 0);
    for seed in 1..=200 {
        let viewer = viewer(&plant(&sound, seed).unwrap().read().unwrap());
        let mut rows = viewer.function().insts().zip(original.insts());
        let ((_, row), _) = rows.find(|((_, new), (_, old))| new.after != old.after).unwrap();
        assert!(viewer.accuse(&row.id, Some(&original)).is_right, "seed {seed}");
        let accepted = viewer.function().insts().filter(|(_, row)| viewer.accuse(&row.id, Some(&original)).is_right);
        assert!(accepted.count() <= 4, "seed {seed}");
        changed += usize::from(viewer.function().insts().count() == original.insts().count());
    }
    assert!(changed > 50);
}

#[test]
fn a_repair_is_held_to_its_task_and_may_have_comments() {
    let order = figure("block-parameters", "order");
    let parallel = order.text.replace("r0 <- r1\n    r1 <- r0", "r0 <- r1, r1 <- r0");
    assert!(feedback(&order, &parallel).1.contains("is a parallel move"));
    let solution = order.exercise.clone().unwrap().solution.unwrap();
    assert!(feedback(&order, &solution.replace("r1 <- r3", "r1 <- r3 # done!\n# really!")).0);
    assert!(!feedback(&order, &order.text.replace("again:", "again:\n    [x] !do _ _ undefine a[0..8]")).0);
    let costly = figure("cost", "costly");
    let near = costly.exercise.clone().unwrap().solution.unwrap().replace("loop:\n", "loop:\n    r1 <- r1\n");
    assert!(feedback(&costly, &near).0);
    let wasteful = near.replace("done:\n", "done:\n    r1 <- stack[0]\n");
    assert_eq!(feedback(&costly, &wasteful).1, "It is valid, but its moves cost 3, and 2 will do.");
}

#[test]
fn swapped_sides_get_a_hint() {
    assert!(
        feedback(&figure("reads-and-writes", "three"), "r0=x").1.contains("swapped. The value comes first: `x=r0`")
    );
}

#[test]
fn the_playground_refuses_demands_that_cannot_all_be_met() {
    for (parameters, line) in [
        ("a, b", "call g, a@r0, b@r0"),
        ("a, b", "c@r1, d@r1 = two a"),
        ("a@r1, b", "use a"),
        ("a, b", "c@r0{early} = op a@r0"),
    ] {
        let error = allocate(&format!("before f({parameters})\nentry:\n    {line}\n    return\n"), 3).unwrap_err();
        assert!(error.message.contains("two values in r"), "{line}: {error}");
    }
}

#[test]
fn the_command_checks_a_lesson_and_grades_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_regscope"));
        let output = command.current_dir(&folder).args(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("bad.md", &CASE.replace("f valid", "f invalid"));
    write("spills.md", &read("web/lessons/spills.md"));
    assert_eq!(run(&["lesson", "spills.md"]), (0, "Spills and reloads: 3 cases, 2 exercises, 0 problems\n".into()));
    assert!(matches!(run(&["lesson", "bad.md"]), (1, said) if said.contains("bad.md:3")));

    std::fs::create_dir(folder.path().join("in")).unwrap();
    let solution = figure("spills", "tight").exercise.unwrap().solution.unwrap();
    for (name, lesson, answers) in [
        ("a", "Spills and reloads", vec![(1, "slots", "4"), (2, "tight", &solution)]),
        ("b", "Spills and reloads", vec![(1, "slots", "1")]),
        ("c", "Calls", vec![]),
    ] {
        let answers = answers
            .iter()
            .map(|(case, name, answer)| serde_json::json!({"case": case, "name": name, "answer": answer}));
        let file = serde_json::json!({"regscope_answers": 1, "lesson": lesson, "answers": answers.collect::<Vec<_>>()});
        write(&format!("in/{name}.json"), &file.to_string());
    }
    let (code, said) = run(&["grade", "spills.md", "in"]);
    let table = "file       slots  tight  right\nin/a.json  right  right  2 of 2\nin/b.json  wrong  -      0 of 2\n";
    assert!(code == 2 && said.starts_with(table) && said.contains("another lesson"), "{said}");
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
                let guilty = viewer.function().insts().filter(|(_, row)| viewer.accuse(&row.id, None).is_right).count();
                assert!((1..=2).contains(&guilty) && viewer.function().insts().count() > 3, "{name}: {guilty}");
            }
            Kind::Playground => {
                assert_eq!(verdict(&allocate(&figure.text, 3).unwrap().read().unwrap()), Verdict::Valid)
            }
            Kind::Predict { .. } => {
                assert_eq!(feedback(&figure, solution), (true, String::new()), "{name}");
                assert!(!feedback(&figure, solution.split_once(',').unwrap().1).0, "{name}");
            }
            Kind::Repair { .. } | Kind::Allocate { .. } => {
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
