//! From a finding to an understanding: stories, causes, the forward view, repairs, reduction and comparison.

use crate::support::{case_of, check, files_in, only_function, read, viewer};
use regscope::{FunctionReport, Verdict};
use regscope_core::ir::{BlockId, Site};
use regscope_explain::analyse;
use regscope_formats::Unit;
use regscope_view::data::{Bookmark, Cursor, Frame, Scope, Selection, SourceLine, plain_text};
use regscope_view::{Draft, Viewer, compare};

const LOOPS: &str = "web/examples/three-loops.ra";

/// Lines are parted by `|`.
fn unit(body: &str) -> Unit {
    let text = format!(
        "registers int r0 r1 r2 r3\nalias w0 = r0[0..4]\nfunction f(x@r0, y@r1)\nentry:\n{}\n",
        body.replace('|', "\n")
    );
    case_of(&[&text]).units.remove(0)
}

fn frame(viewer: &mut Viewer, selection: Option<Selection>, chart: Option<std::ops::Range<usize>>) -> Frame {
    let window = viewer.overview().bounds;
    viewer.frame(&Cursor { step: usize::MAX, selection, finding: 0, window, is_legible: true, chart })
}

fn faulty_cases() -> impl Iterator<Item = Unit> {
    let files = files_in("tests/cases").into_iter().chain(files_in("web/examples"));
    files
        .flat_map(|path| case_of(&[&read(path)]).units)
        .filter(|unit| FunctionReport::check(unit).unwrap().verdict.is_failure())
}

/// Returns how many there are.
pub fn assert_true_stories(unit: &Unit) -> usize {
    let function = unit.lower().unwrap();
    let findings = analyse(&function).report.findings;
    let is_about_flow =
        |rule: &str| ["overwritten", "destroyed", "misplaced", "undefined", "miscomputed"].contains(&rule);
    let findings: Vec<_> = findings.iter().filter(|finding| is_about_flow(&finding.rule.name)).collect();
    for finding in &findings {
        let flow = finding.flow.as_ref().expect(&unit.name);
        for site in [flow.harm, flow.read] {
            assert!(flow.story.iter().any(|beat| beat.site == site), "{}: {}", unit.name, finding.message);
            assert!(site == Site::Entry || function.inst(site).is_some());
            assert_ne!(unit.quote(function.line_of(site)), "");
        }
        let is_too_late = |beat: &&regscope_core::TraceStep| beat.text.to_string().starts_with("Only then");
        assert_eq!(flow.story.iter().rfind(|beat| !is_too_late(beat)).unwrap().site, flow.read);
        let edges = || flow.approach.iter().chain(&flow.path).map(|&edge| function.edge(edge));
        let mut blocks = vec![edges().next().map_or(function.block_of(flow.read), |edge| edge.from)];
        for edge in edges() {
            assert_eq!(Some(&edge.from), blocks.last(), "{}", unit.name);
            blocks.push(edge.to);
        }
        assert_eq!(blocks.last(), Some(&function.block_of(flow.read)));
        assert!(blocks[0] == BlockId(0) || !regscope_core::Cfg::new(&function).is_reachable(blocks[0]));
        // The story's lines come in the order of that walk. A pass's story walks it once for each side.
        for side in flow.story.chunk_by(|earlier, later| earlier.is_before == later.is_before) {
            let mut rest = &blocks[..];
            for beat in side.iter().filter(|beat| !beat.is_travel) {
                rest = &rest[rest.iter().position(|&block| block == function.block_of(beat.site)).expect(&unit.name)..];
            }
        }
    }
    findings.len()
}

/// Returns how many instructions are left.
pub fn assert_reduces(unit: &Unit) -> usize {
    let text = viewer(unit).reduce(0).unwrap();
    let essence = |finding: &regscope::Finding| {
        let ends = [&finding.harm, &finding.read].map(|place| place.as_ref().map(|place| place.instruction.clone()));
        (finding.rule.clone(), ends, finding.cause.as_ref().map(|cause| cause.name.clone()))
    };
    let wanted = essence(&FunctionReport::check(unit).unwrap().findings[0]);
    assert!(
        only_function(check(&text)).findings.iter().any(|finding| essence(finding) == wanted),
        "{wanted:?}\n{text}"
    );
    case_of(&[&text]).units[0].lower().unwrap().insts().count()
}

/// Their sentences.
pub fn repairs(unit: &Unit) -> Vec<String> {
    let repairs = viewer(unit).repairs(0);
    for repair in &repairs {
        assert_eq!(FunctionReport::check(&repair.draft.read().unwrap()).unwrap().verdict, Verdict::Valid);
    }
    repairs.iter().map(|repair| plain_text(&repair.text)).collect()
}

#[test]
fn every_case_has_true_stories_and_reduces() {
    assert!(faulty_cases().map(|unit| assert_true_stories(&unit)).sum::<usize>() > 10);
    assert!(faulty_cases().all(|unit| assert_reduces(&unit) <= 8));
}

#[test]
fn the_usual_mistakes_are_named_and_repaired() {
    let cases = [
        (
            "stack[0] <- r0|call clobbers r0|use x@r0",
            "A missing reload: at entry:2, x is in stack[0], not in r0.",
            Some("Reload r0 from stack[0] before entry:2."),
        ),
        (
            "stack[0] <- r0|branch -> a, b|a:|call clobbers r0|jump -> b|b:|use x@r0",
            "A missing reload on the edge a → b: at b:4, x is in stack[0], not in r0.",
            Some("Reload r0 from stack[0] before a → b."),
        ),
        (
            "call clobbers r0|r2 <- stack[0]|use x@r2",
            "A missing spill: nothing stores x in stack[0] before entry:1 reads it.",
            Some("Spill r0 to stack[0] after the entry."),
        ),
        (
            "stack[0] <- r0|op|stack[0] <- r1|call clobbers r0|r0 <- stack[0]|use x@r0",
            "A shared slot: entry:2 stores something else in stack[0] while x is still there.",
            Some("Delete entry:2."),
        ),
        (
            "stack[0] <- r0|r2 <- stack[8]|use x@r2",
            "The wrong slot: at entry:1, x is in stack[0], not in stack[8].",
            Some("Let entry:1 read stack[0] instead of stack[8]."),
        ),
        (
            "z@r2 = load|call clobbers r2|use z@r2",
            "A caller-saved register across a call: z stays in r2 across entry:1, and is saved nowhere.",
            Some("Let entry:0 write r3 instead of r2, and entry:2 read it there."),
        ),
        (
            "z@r2 = load|call clobbers r2|call clobbers r2|use z@r2",
            "A caller-saved register across a call: z stays in r2 across entry:1, and is saved nowhere.",
            Some("Let entry:0 write r3 instead of r2, and entry:3 read it there."),
        ),
        (
            "r2[0..4] <- w0|use x@r2",
            "A move of the wrong width: entry:0 moves only 4 of the 8 bytes of x.",
            Some("Let entry:1 read r0 instead of r2."),
        ),
        (
            "r0 <- r1|r2 <- r0|use x@r2, y@r0",
            "Moves in the wrong order: entry:0 overwrites r0 before entry:1 has read it.",
            Some("Put entry:0 after entry:1."),
        ),
        (
            "z@r0 = load|use z@r0|use x@r0, y@r1",
            "A shared register: the result of entry:0 and x are both given r0.",
            Some("Let entry:0 write r2 instead of r0, and entry:1 read it there."),
        ),
    ];
    for (body, cause, repair) in cases {
        let unit = unit(body);
        assert_eq!(FunctionReport::check(&unit).unwrap().findings[0].cause.as_ref().expect(body).sentence, cause);
        assert_eq!(repairs(&unit).first().map(String::as_str), repair, "{body}");
    }
}

#[test]
fn a_change_that_leaves_another_fault_is_not_offered() {
    assert_eq!(repairs(&unit("stack[0] <- r0|call clobbers r0|use x@r0|use nothing@r3")), [""; 0]);
}

#[test]
fn findings_with_one_cause_are_grouped() {
    let report = FunctionReport::check(&unit("call clobbers r0 r1|use x@r0, y@r1|use nothing@r3")).unwrap();
    let groups: Vec<_> = report.findings.chunk_by(|_, next| next.same_cause).map(<[_]>::len).collect();
    assert_eq!(groups, [2, 1]);
}

#[test]
fn an_equation_names_its_reads_and_its_steps() {
    let mut viewer = viewer(&unit("r2 <- r0|branch -> a, b|a:|use x@r2|b:|r3 <- r2|use x@r3"));
    let why = viewer.why("x", "r0");
    assert_eq!(
        why.reads.iter().map(|read| plain_text(read)).collect::<Vec<_>>(),
        ["a:2 reads x from r2", "b:4 reads x from r3"]
    );
    let window = viewer.overview().bounds;
    let cursor = |step| Cursor { step, selection: None, finding: 0, window, is_legible: true, chart: None };
    let steps = 0..viewer.overview().timeline.step_count;
    let first = steps
        .into_iter()
        .find(|&step| viewer.frame(&cursor(step)).step.unwrap().changes.iter().any(|chip| chip.text == "x=r0"));
    assert_eq!(why.changes.first().copied(), first);
}

#[test]
fn the_forward_view_follows_renaming_and_tells_paths_apart() {
    let mut viewer = viewer(&unit(
        "branch -> a, b|a:|r2 <- r0|jump -> c(x)|b:|r2 <- r1|call clobbers r0|jump -> c(y)|c(z):|use z@r2",
    ));
    let selected = frame(&mut viewer, Some(Selection::Block("c".into())), None).selected.unwrap();
    let line = |holding: &regscope_view::data::HoldingView| {
        let paths: String = holding.paths.iter().map(|path| format!("; {}", plain_text(path))).collect();
        format!("{} {}{paths}", holding.location, plain_text(&holding.content))
    };
    assert_eq!(
        selected.holdings.iter().map(line).collect::<Vec<_>>(),
        ["r0 varies by path; a → c: x and z; b → c: junk from b:4", "r1 y", "r2 z"]
    );
}

#[test]
fn the_chart_shows_lives_moves_pressure_and_the_conflict() {
    let mut viewer = viewer(&unit("stack[0] <- r1|z@r0 = load|r1 <- stack[0]|use x@r0, y@r1"));
    assert_eq!(viewer.overview().chart.columns, ["r0", "r1", "stack[0]"]);
    let chart = frame(&mut viewer, None, Some(0..100)).chart;
    let lives: Vec<_> =
        chart.bars.iter().map(|bar| (bar.value.as_str(), bar.column, bar.top, bar.bottom, bar.is_idle)).collect();
    assert_eq!(
        lives,
        [
            ("y", 1, 0.5, 1.5, false),
            ("y", 2, 1.5, 3.5, false),
            ("x", 0, 2.5, 4.5, false),
            ("y", 1, 3.5, 4.5, false),
            ("x", 0, 0.5, 2.5, true)
        ]
    );
    assert_eq!(chart.lines.iter().map(|line| line.pressure[0]).collect::<Vec<_>>(), [1, 1, 0, 1, 2]);
    assert_eq!((&chart.lines[1].moves[..], chart.lines[2].conflict), (&[(1, 2)][..], Some(0)));
}

#[test]
fn an_operand_changes_in_place_and_lines_lead_to_rows() {
    let unit = unit("use x@r0, y@r0");
    let mut viewer = viewer(&unit);
    let row = viewer.locate(SourceLine { file: 0, number: 5 });
    assert_eq!(row, Some(Selection::Instruction("entry".into(), "0".into())));
    let mut draft = Draft::of(&unit);
    draft.relocate(&frame(&mut viewer, row, None).selected.unwrap().operands[1], "r1");
    assert_eq!(FunctionReport::check(&draft.read().unwrap()).unwrap().verdict, Verdict::Valid);
}

#[test]
fn a_run_that_grows_pushes_the_next_one_down() {
    let text = "registers int r0\nfunction f()\nentry:\nreturn\nfunction g(x@r0)\nentry:\nuse x@r9\n";
    let mut draft = Draft::of(&case_of(&[text]).units[1]);
    assert_eq!(draft.read().unwrap().lower().unwrap_err().line, Some(7));
    draft.set_run(0, 0, "registers int r0\n\n\n\n\nregisters int r1".into());
    assert_eq!(draft.read().unwrap().lower().unwrap_err().line, Some(9));
}

#[test]
fn scopes_keep_the_story_and_the_selection_in_view() {
    let unit = unit("jump -> a|a:|op -> a2|a2:|op -> a, b, side|side:|op|b:|z@r0 = load -> c|c:|use x@r0 -> b");
    let shown = |scope, selection: Option<&str>| {
        let bookmark =
            Bookmark { scope, selection: selection.map(|name| Selection::Block(name.into())), ..Bookmark::default() };
        let blocks = frame(&mut Viewer::new(&unit, &bookmark).unwrap(), None, None).blocks;
        blocks
            .iter()
            .map(|block| format!("{}{}", block.name, if block.rows.is_empty() { "…" } else { "" }))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(shown(Scope::Folded, None), "entry a… side b c");
    assert_eq!(shown(Scope::Folded, Some("a2")), "entry a a2 side b c");
    assert_eq!(shown(Scope::Path, None), "entry b c");
    assert_eq!(shown(Scope::Path, Some("side")), "entry side b c");
}

#[test]
fn a_comparison_marks_locations_and_moves_that_differ() {
    let comparison = compare([&unit("z@r2 = add x@r0|use z@r2"), &unit("r3 <- r0|z@r2 = add x@r3|use z@r2")]).unwrap();
    let lit = |side: &regscope_view::data::Text| {
        side.iter().filter(|piece| piece.is_lit).map(|piece| piece.text.clone()).collect::<String>()
    };
    let rows: Vec<_> = comparison
        .rows
        .iter()
        .map(|row| format!("{}/{}/{}", row.original, lit(&row.sides[0]), lit(&row.sides[1])))
        .collect();
    assert_eq!(rows, ["//r3 ← r0", "z = add x/r0/r3", "use z//"]);
}

#[test]
fn a_comparison_sees_what_the_text_of_a_row_does_not_show() {
    let differences = |left: &str, right: &str| {
        let comparison = compare([&case_of(&[left]).units[0], &case_of(&[right]).units[0]]).unwrap();
        let differing = comparison.rows.iter().filter(|row| row.differs).flat_map(|row| &row.sides);
        differing.map(|side| regscope_view::data::plain_text(side)).collect::<Vec<_>>()
    };
    let text =
        "registers int r0 r1\nalias s = stack[0]\nfunction f(x@r0)\nentry:\ns <- r0\njump -> next\nnext:\nreturn\n";
    assert_eq!(differences(text, text), [""; 0]);
    assert_eq!(differences(text, &text.replace("x@r0", "x@r1")), ["  (writes r0)", "  (writes r1)"]);
    assert_eq!(
        differences(text, &text.replace("-> next", "-> next {move r1 <- r0}")),
        ["jump → next", "jump → next  (r1 ← r0 on entry → next)"]
    );
    assert_eq!(
        differences(text, &format!("{text}!invalid stale \"it moved\"\n")),
        ["return", "return  (breaks stale)"]
    );
    let in_slot = |offset| text.replace("s <- r0", &format!("!do _ spill move stack[{offset}] <- r0"));
    assert_eq!(differences(&in_slot(8), &in_slot(16)), ["spill  (stack[8] ← r0)", "spill  (stack[16] ← r0)"]);
}

#[test]
fn a_comparison_says_when_the_names_differ() {
    let case = |names: &[&str]| {
        case_of(&[&names.iter().map(|name| format!("function {name}()\nentry:\nreturn\n")).collect::<String>()])
    };
    let (unit, one, several) = (&case(&["f"]).units[0], case(&["fold"]), case(&["fold", "g"]));
    let comparison = compare([unit, regscope_view::baseline(unit, &one.units).unwrap()]).unwrap();
    assert!(comparison.warnings[0].starts_with("These functions have different names, f and fold."));
    assert!(regscope_view::baseline(unit, &several.units).unwrap_err().message.ends_with("no function named f"));
}

#[test]
fn markdown_holds_the_story_the_case_and_the_link_and_names_stay_text() {
    let text = read(LOOPS).replace("step", "\"`<b>```\"");
    let markdown = viewer(&case_of(&[&text]).units[0]).markdown(0, Some("https://example.org/#v=1"));
    assert!(markdown.starts_with("### `r1` is overwritten while ```` `<b>``` ```` is still needed\n"), "{markdown}");
    assert!(markdown.ends_with("(<https://example.org/#v=1>)\n"));
    let case = markdown.split("\n````\n").nth(1).unwrap();
    assert_eq!(only_function(check(case)).verdict, Verdict::Invalid);
}
