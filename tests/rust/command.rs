//! The command: its exit codes, its JSON and its files.

use crate::support::{read, root};
use serde_json::{Value, json};

const LOOPS: &str = "web/examples/three-loops.ra";
const AFTER: &str = "web/examples/dropped-reload.after.dot";

pub fn run(arguments: &[&str], input: &str) -> (i32, String, String) {
    let output = assert_cmd::cargo::cargo_bin_cmd!("regscope")
        .current_dir(root())
        .args(arguments)
        .write_stdin(input)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn exit_codes_rank_failure_over_unreadable_over_inconclusive() {
    let code = |arguments: &[&str]| run(arguments, "").0;
    assert_eq!(code(&["check", LOOPS, "--function", "retry"]), 0);
    assert_eq!(code(&["check", AFTER]), 3);
    assert_eq!(code(&["check", AFTER, "absent"]), 2);
    assert_eq!(code(&["check", AFTER, "absent", LOOPS]), 1);
    assert_eq!(code(&["check", LOOPS, "--function", "absent"]), 2);
    assert_eq!(code(&["check", AFTER, "--target", "arm64"]), 2);
    assert_eq!(code(&["check"]), 2);
}

#[test]
fn check_json_has_the_promised_fields() {
    let report: Value = serde_json::from_str(&run(&["check", "--json", "-"], &read(LOOPS)).1).unwrap();
    let (function, finding) = (&report["functions"][0], &report["functions"][0]["findings"][0]);
    assert_eq!(
        json!([function["name"], function["format"], function["verdict"]]),
        json!(["count_down", "ra", "invalid"])
    );
    assert_eq!(function["unchecked"], json!(["structure: the file has no before listing"]));
    assert_eq!(
        json!(["rule", "message", "file", "line", "block", "instruction"].map(|field| &finding[field])),
        json!(["overwritten", "r1 is overwritten while step is still needed", "standard input", 12, "body", "4"])
    );
}

#[test]
fn findings_are_shown_on_the_dumps_lines() {
    let (_, text, _) = run(&["check", LOOPS], "");
    for expected in [
        "error[overwritten]: r1 is overwritten",
        "three-loops.ra:12",
        "12 | one@r1 = const 1",
        "3 functions: 2 valid, 1 invalid",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    assert!(!text.contains('\x1b'));
}

#[test]
fn equations_cover_inserted_rows_and_every_iteration() {
    let listing: Value =
        serde_json::from_str(&run(&["equations", "--json", LOOPS, "--function", "retry"], "").1).unwrap();
    let reload = &listing["functions"][0]["instructions"][4];
    assert_eq!(
        (&reload["id"], &reload["equations"]),
        (&json!("4"), &json!([{"value": "tries", "location": "stack[0]"}]))
    );
    assert!(run(&["equations", "--steps", LOOPS], "").1.contains("Iteration 2\nbody:"));
}

#[test]
fn a_folder_means_its_dumps_and_pairs_pair_up() {
    let (code, text, errors) = run(&["check", "tests/fixtures/oxcaml"], "");
    assert_eq!((code, errors.as_str()), (0, ""));
    assert!(text.ends_with("6 functions: 6 valid\n"), "{text}");
}

#[test]
fn the_one_function_commands_take_the_first_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    for (name, start) in [("out.svg", "<svg"), ("out.dot", "digraph")] {
        let path = folder.path().join(name);
        assert_eq!(run(&["graph", AFTER, LOOPS, "-o", path.to_str().unwrap()], "").0, 0);
        assert!(read(&path).starts_with(start) && read(&path).contains("count_down: invalid"));
    }
    assert_eq!(run(&["graph", LOOPS, "-o", "out.png"], "").0, 2);

    let converted = run(&["convert", "web/examples/shared-slot.annot.dot"], "").1;
    assert_eq!(run(&["check", "-"], &converted).0, 1);
    let link = run(&["link", LOOPS, "--base", "https://example.org/"], "").1;
    assert!(link.starts_with("https://example.org/#v=1&"));
    assert!(run(&["check", link.trim()], "").1.starts_with("count_down: invalid"));
}

#[test]
fn a_fault_is_reduced_reported_and_repaired() {
    let reduced = run(&["reduce", LOOPS], "").1;
    assert!(reduced.contains("[4] one@r1 = const 1") && !reduced.contains("total"), "{reduced}");
    assert_eq!(run(&["check", "-"], &reduced).0, 1);

    let report = run(&["report", LOOPS, "--base", "https://example.org/"], "").1;
    for part in ["3. Control takes the back edge", &reduced, "(<https://example.org/#v=1&"] {
        assert!(report.contains(part), "{report}");
    }
    assert!(run(&["repair", LOOPS], "").1.contains("  - one@r1 = const 1\n  + one@r3 = const 1"));
}

#[test]
fn explain_takes_an_instruction_or_an_equation() {
    let about = |what| run(&["explain", LOOPS, "--about", what], "");
    assert!(about("4").1.contains("r1: varies by path\n    entry → head: step\n    body → head: one"));
    assert!(about("step=r1").1.contains("head:2 reads step from r1"));
    assert_eq!(about("nothing").0, 2);
}

#[test]
fn compare_marks_what_differs() {
    let mended = read(LOOPS).replace("one@r1", "one@r3");
    let (_, text, _) = run(&["compare", LOOPS, "--with", "-"], &mended);
    let marked = |sign| text.lines().skip(2).filter(|line| line.starts_with(sign)).count();
    assert_eq!((marked('-'), marked('+')), (2, 2), "{text}");
}

#[test]
fn streamed_equations_are_those_of_the_library() {
    let long = format!("function long(a@r0)\nentry:\n{}-> empty\nempty:\n", "b@r1 = add a@r0\nuse b@r1\n".repeat(300));
    let text = read(LOOPS) + &long;
    for (options, with_steps) in [(&["--json"][..], false), (&["--json", "--steps"], true)] {
        let (_, printed, _) = run(&[&["equations", "-"], options].concat(), &text);
        let units = crate::support::case_of(&[&text]).units;
        let listing = |unit: &regscope_formats::Unit| {
            regscope_view::listing::FunctionListing::new(&unit.lower().unwrap(), with_steps)
        };
        let functions: Vec<_> = units.iter().map(listing).collect();
        let sizes = functions.last().unwrap().instructions.iter().map(|instruction| instruction.equations.len());
        assert_eq!(sizes.collect::<Vec<_>>(), [[1, 2].repeat(299), vec![1, 1]].concat());
        assert_eq!(printed, format!("{{\"functions\":{}}}\n", serde_json::to_string(&functions).unwrap()));
    }
}

#[test]
fn what_is_too_large_to_show_is_refused_with_another_way() {
    let made: String = (0..1500).map(|n| format!("v{n}@stack[{}] = make\n-> b{n}\nb{n}:\n", 8 * n)).collect();
    let used: String = (0..1500).map(|n| format!("use v{n}@stack[{}]\n", 8 * n)).collect();
    let text = format!("function f()\nentry:\n{made}{used}");
    for command in [&["graph", "-"][..], &["explain", "-", "--about", "b7"]] {
        let (code, out, diagnostic) = run(command, &text);
        assert_eq!((code, out.as_str()), (2, ""));
        assert!(diagnostic.contains("the limit of") && diagnostic.contains("`regscope equations`"), "{diagnostic}");
    }
}

#[test]
fn quiet_prints_only_what_does_not_pass() {
    assert_eq!(run(&["check", "-q", LOOPS, "--function", "retry"], ""), (0, String::new(), String::new()));
    let (code, out, _) = run(&["check", "--quiet", LOOPS], "");
    assert!(code == 1 && out.starts_with("count_down: invalid") && !out.contains("retry"), "{out}");
    assert!(run(&["check", LOOPS, "--function", "retry"], "").1.ends_with("\n1 function: 1 valid\n"));
}

#[test]
fn a_verdict_comes_with_its_scope() {
    let case = "registers int r0\nfunction f(a@r0)\n!scope \"compared A with B\"\nentry:\n    return a@r0\n";
    assert!(run(&["check", "-"], case).1.starts_with("f: valid\n  compared A with B\n"));
    let report: Value = serde_json::from_str(&run(&["check", "--json", "-"], case).1).unwrap();
    assert_eq!(report["functions"][0]["scope"], "compared A with B");
    assert!(run(&["graph", "-"], case).1.contains("<title>f: valid; compared A with B</title>"));
    assert!(run(&["report", "-"], case).1.contains("It compared A with B."));
}
