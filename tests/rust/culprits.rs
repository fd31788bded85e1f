//! Whether the culprit is the instruction that was edited. A faulty function counts if a valid one of its name differs from
//! it in one row.

use crate::corpus::{functions, some};
use crate::support::{case_of, check, only_function, viewer};
use itertools::Itertools;
use regscope_core::ir::{Function, Line, Site};
use regscope_explain::diagnose;
use regscope_formats::FORMATS;
use regscope_view::data::{Cursor, RowRole, plain_text};
use regscope_view::{dot, svg};

fn rows_after(function: &Function) -> Vec<(Site, &str)> {
    function.insts().filter_map(|(site, inst)| Some((site, inst.after.as_deref()?))).collect()
}

/// The line of the row that differs. For a row that is gone, the lines from the one above it to the one below.
fn edited_lines(faulty: &Function, valid: &Function) -> Option<Vec<Line>> {
    let (new, old) = (rows_after(faulty), rows_after(valid));
    let head = new.iter().zip(&old).take_while(|(new, old)| new.1 == old.1).count();
    let tail = new.iter().rev().zip(old.iter().rev()).take_while(|(new, old)| new.1 == old.1).count();
    let tail = tail.min(new.len().min(old.len()) - head);
    let sites = match (new.len() - head - tail, old.len() - head - tail) {
        (1, 0 | 1) => new[head].0..=new[head].0,
        (0, 1) => new.get(head.saturating_sub(1))?.0..=new[head.min(new.len() - 1)].0,
        _ => return None,
    };
    Some(faulty.insts().filter(|(site, _)| sites.contains(site)).map(|(_, inst)| inst.line).collect())
}

#[test]
#[ignore = "needs a corpus"]
fn the_culprit_is_the_edited_row() {
    let mut outcomes = Vec::new();
    for format in FORMATS {
        let valid = functions(format.name, &["valid"]).into_iter().into_group_map_by(|(_, unit)| unit.name.clone());
        for (row, unit) in functions(format.name, &["invalid"]) {
            let function = unit.lower().unwrap();
            let mut twins = valid.get(&unit.name).into_iter().flatten().map(|(_, twin)| twin.lower().unwrap());
            let Some(edited) = twins.find_map(|twin| edited_lines(&function, &twin)) else { continue };
            let Some(finding) = diagnose(&function).report.findings.into_iter().next() else { continue };
            let culprit = finding.guilty_line(&function);
            let story = finding.flow.iter().flat_map(|flow| &flow.story).map(|step| step.line(&function));
            let is_told = story.chain([culprit]).any(|line| edited.contains(&line));
            if !edited.contains(&culprit) {
                let reason = finding.culprit().and_then(|culprit| culprit.reason.clone()).unwrap_or_default();
                let (at, note) = (edited[0].number, &row[5]);
                println!("{}: {} for {at}, told: {is_told}: {reason} | {note:.110}", row[0], culprit.number);
            }
            outcomes.push((edited.contains(&culprit), is_told));
        }
    }
    let outcomes = some(outcomes, "faults of one edit");
    let (blamed, told) = (outcomes.iter().filter(|it| it.0).count(), outcomes.iter().filter(|it| it.1).count());
    println!("{} faults of one edit: {blamed} are the culprit, and {told} are that or in the story", outcomes.len());
    // A move that is gone could often have been anywhere in a long stretch, and the story names only the likeliest place.
    assert!(100 * blamed >= 80 * outcomes.len() && 100 * told >= 85 * outcomes.len());
}

/// Lines are parted by `|`.
fn text(body: &str) -> String {
    format!("registers int r0 r1 r2 r3\nfunction f(x@r0, y@r1)\nentry:\n{}\n", body.replace('|', "\n"))
}

#[test]
fn one_change_that_mends_the_function_names_the_culprit() {
    for (body, row, mistake) in [
        ("z@r2 = load|op|use z@r2, x@r0, y@r2", "2", "entry:2 reads r2, and should read r1"),
        ("z@r1 = load|use y@r1|use z@r2|use z@r2", "0", "entry:0 writes r1, and should write r2"),
        ("stack[0] <- r0|call clobbers r0|op|use x@r0", "3", "a reload of stack[0] to r0 is missing before entry:3"),
        (
            "z@r2 = load|call clobbers r2|r2 <- stack[0]|use z@r2",
            "0",
            "a spill of r2 to stack[0] is missing after entry:0",
        ),
        ("op|r0 <- r1|use x@r0", "1", "entry:1 overwrites what is still needed, and is not needed itself"),
    ] {
        let finding = only_function(check(&text(body))).findings.remove(0);
        assert_eq!(
            (finding.culprit.unwrap().instruction.as_deref(), finding.mistake.as_deref()),
            (Some(row), Some(mistake))
        );
    }
}

#[test]
fn every_view_points_at_the_culprit() {
    let unit = &case_of(&[&text("z@r2 = load|op|use z@r2, x@r0, y@r2")]).units[0];
    let mut viewer = viewer(unit);
    let overview = viewer.overview();
    let finding = &overview.findings[0];
    assert_eq!((&*plain_text(&finding.title), &*finding.source), ("entry:2 reads r2, and should read r1", "file0:6"));
    let cursor =
        Cursor { step: 0, selection: None, finding: 0, window: overview.bounds, is_legible: true, chart: Some(0..9) };
    let frame = viewer.frame(&cursor);
    let red = frame.blocks[0].rows.iter().filter(|row| row.role == RowRole::Guilty).map(|row| &*row.id).collect_vec();
    let marks =
        frame.chart.lines.iter().filter_map(|line| Some((&*line.label, &*overview.chart.columns[line.conflict?])));
    assert_eq!((red, marks.collect_vec()), (vec!["2"], vec![("2", "r2")]));
    let dot = dot::render(viewer.function()).unwrap();
    assert!(dot.lines().filter(|line| line.contains("#fde5e5")).exactly_one().is_ok_and(|line| line.contains("use z")));
    assert!(svg::render(&mut viewer, 0).contains(">entry:2 reads r2, and should read r1<"));
}

#[test]
fn the_picture_shows_the_finding_that_is_chosen() {
    let mut viewer = viewer(&case_of(&[&text("call clobbers r0|use x@r0|call clobbers r1|use y@r1")]).units[0]);
    let [first, second] = [0, 1].map(|finding| svg::render(&mut viewer, finding));
    assert!(first.find("r0 is destroyed") < first.find("r1 is destroyed"));
    assert!(second.find("r0 is destroyed") > second.find("r1 is destroyed"));
}

#[test]
fn a_story_ties_its_last_name_to_an_earlier_one() {
    let report = only_function(check(&text("call clobbers r0|w@r0 = copy x@r0|use w@r0")));
    assert!(report.findings[0].story.last().unwrap().sentence.starts_with("w is a copy of x. "));
}

#[test]
fn a_reduced_case_keeps_its_names_and_a_constraint_is_found_again() {
    let reduced = |body| viewer(&case_of(&[&text(body)]).units[0]).reduce(0).unwrap();
    let case = reduced("z@r2 = load -> a|a:|call clobbers r2 -> b|b:|use z@r2");
    let finding = only_function(check(&case)).findings.remove(0);
    assert_eq!([finding.harm, finding.read].map(|place| place.unwrap().block.unwrap()), ["a", "b"]);
    let case = reduced("op|z@r2{fixed r3} = add x@r0, y@r1");
    assert!(!case.contains("!invalid") && only_function(check(&case)).findings[0].rule == "constraint", "{case}");
}

#[test]
fn a_mistake_with_several_harms_is_repaired_in_steps() {
    let repairs = crate::inquiry::repairs(&case_of(&[&text("call clobbers r0 r1 r2 r3|use x@r0, y@r1")]).units[0]);
    assert_eq!(repairs[0].matches("Spill").count(), 2, "{repairs:?}");
}
