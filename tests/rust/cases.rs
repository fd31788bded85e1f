//! Runs `tests/cases/*.ra`, where `# expect: RULE…` marks each guilty line.

use crate::support::{assert_converts, case_of, check, files_in, read};
use regscope::Verdict;

#[test]
fn findings_are_exactly_those_expected() {
    for path in files_in("tests/cases") {
        let text = read(&path);
        let expectations =
            text.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once(" # expect:")?.1)));
        let mut expected: Vec<_> =
            expectations.flat_map(|(number, rules)| rules.split_whitespace().map(move |rule| (number, rule))).collect();
        let report = check(&text);
        assert_eq!(report.errors, []);
        let findings = report.functions.iter().flat_map(|function| &function.findings);
        let mut found: Vec<_> = findings.map(|finding| (finding.place.line, finding.rule.as_str())).collect();
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{}", path.display());
        assert!(
            report
                .functions
                .iter()
                .all(|function| function.findings.is_empty() == (function.verdict == Verdict::Valid))
        );
    }
}

#[test]
fn every_case_survives_conversion() {
    for path in files_in("tests/cases") {
        case_of(&[&read(&path)]).units.iter().for_each(assert_converts);
    }
}

#[test]
fn a_story_names_both_ends_and_the_path() {
    let report = check(&read("web/examples/three-loops.ra"));
    let finding = &report.functions[0].findings[0];
    let story: Vec<_> = finding.story.iter().map(|line| line.sentence.as_str()).collect();
    assert_eq!(
        story,
        [
            "step arrives in r1 at the entry.",
            "body:4 writes one to r1, which held the last copy of step.",
            "Control takes the back edge body → head.",
            "head:2 reads r1 expecting step, and finds one."
        ]
    );
    assert_eq!(finding.path, ["body", "head"]);
    assert_eq!((finding.harm.as_ref().unwrap().line, finding.read.as_ref().unwrap().line), (12, 9));
}

#[test]
fn a_spill_into_a_slot_in_use_is_the_harm() {
    let report = check(&read("web/examples/shared-slot.annot.dot"));
    let finding = &report.functions[0].findings[0];
    assert_eq!(finding.place.instruction.as_deref(), Some("4"), "where the compiler's own validator stops");
    assert!(finding.harm.as_ref().unwrap().text.ends_with("(spill)"));
}

#[test]
fn a_lone_before_listing_is_well_formed() {
    let report = check("before f(a)\nentry:\n    return a\n");
    assert_eq!(report.functions[0].verdict, Verdict::WellFormed);
}

#[test]
fn a_story_goes_round_the_loop_that_defines_its_value() {
    let text = "registers int r0\nfunction f()\nentry:\n!do _ _ undefine x\njump -> again\n\
        again:\n!do _ _ rename y <- x\nx@r0 = make\nbranch -> again, done\ndone:\nreturn y@r0\n";
    let function = case_of(&[text]).units[0].lower().unwrap();
    let flow = regscope_explain::analyse(&function).report.findings[0].flow.clone().unwrap();
    let edges: Vec<_> = flow.approach.iter().map(|&edge| function.edge_label(edge)).collect();
    assert_eq!(edges, ["entry → again", "again → again"]);
}
