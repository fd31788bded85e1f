//! What the `.ra` reader takes for plain text, and files that are cut off.

use crate::support::{assert_converts, calls, case_of, check, only_function};
use regscope::Verdict;

/// Lines are parted by `|`.
fn function(body: &str) -> String {
    format!("registers int r0 r1 r2\nfunction f(a@r0, b@r1, sum@r2)\nentry:\n{}\n", body.replace('|', "\n"))
}

fn before(body: &str) -> String {
    format!("before f(a, b, sum)\nentry:\n{}\n", body.replace('|', "\n"))
}

#[track_caller]
fn assert_refused(text: &str, line: u32, spelling: &str) {
    let report = check(text);
    assert!(report.functions.is_empty(), "{text}");
    let error = &report.errors[0];
    assert!(error.line == Some(line) && error.message.contains(spelling), "{error}\n{text}");
}

#[test]
fn text_that_hides_a_value_is_refused_with_the_right_spelling() {
    let cases = [
        ("add a b", "`add a, b`"),
        ("add(a, b)", "`add a, b`"),
        ("add a; b", "`add a, b`"),
        ("load [a + 8]", "`load a`"),
        ("load 8(a)", "`load a`"),
        ("load a+8", "`load a`"),
        ("load a[b]", "`load a, b`"),
        ("neg -a", "`neg a`"),
        ("use a-1", "`use a`"),
        ("call g(a)", "`call a`"),
        ("call @g(a)", "`call a`"),
        ("add i32 a, 1", "`add a`"),
        ("a + b", "`c = add a, b`"),
        ("a+b", "`c = add a, b`"),
        ("a shl 1", "`c = add a, b`"),
        ("a", "`c = copy a`"),
        ("-a", "`c = add a, b`"),
        ("use summ", "write `sum`"),
        ("use smu", "write `sum`"),
        ("use Sum", "write `sum`"),
    ];
    for (right_side, spelling) in cases {
        assert_refused(&before(&format!("c = {right_side}|return c")), 3, spelling);
        assert_refused(&function(&format!("c@r0 = {right_side}|return c@r0")), 4, "@LOCATION");
    }
    for (line, spelling) in [
        ("return sum", "`return sum@LOCATION`"),
        ("return sum[0..4]", "`return sum@LOCATION`"),
        ("a += 1", "an opcode must come first"),
        ("c@r0 = a@r1", "an opcode must come first"),
        ("c@r0 = a@r1 + b@r0", "an opcode must come first"),
        ("c@r0 = add a@r1 b@r0", "`op a@r0, b@r1`"),
        ("c@r0 = add(a@r1, b@r0)", "`op a@r0, b@r1`"),
        ("c@r0 = call @g(a@r1)", "`call a@r1`"),
    ] {
        assert_refused(&function(line), 4, spelling);
    }
    assert_refused(&function("\"x y\"@r0 = make|use \"x y\""), 5, "`use \"x y\"@LOCATION`");
}

#[test]
fn other_text_is_plain() {
    for body in [
        "cube@r0 = call cube, a@r0|c@r1 = call cube, b@r1",
        "add@r0 = add a@r0, 1|c@r1 = add b@r1, 1|d@r1 = add",
        "call sums, a@r0|call \"sum\"|c@r0 = call @sum|call make-sum",
        "c@r0 = cmp lt, a@r0, -1|d@r0 = load 8(sp), field",
        "addr@r0 = make|atomic add, addr@r0",
        "v32@r0 = make|load i32, gv32, v3",
        "1@r0 = make|add b@r1, 1",
        "c@r0 = \"a\"",
        "return void",
    ] {
        let text = function(body);
        assert_eq!(only_function(check(&text)).verdict, Verdict::Valid, "{body}");
        assert_converts(&case_of(&[&text]).units[0]);
    }
}

#[test]
fn a_before_listing_names_values_as_the_function_does() {
    let after = function("\"x y\"@r0 = call cube, a[0..4]@r0[0..4]|cube@r0 = call cube, \"x y\"@r0|return cube@r0");
    let text = after + &before("\"x y\" = call cube, a[0..4]|cube = call cube, \"x y\"|return cube");
    assert_eq!(only_function(check(&text)).verdict, Verdict::Valid);
    let report = only_function(check(&text.replace("return cube@r0", "return cube")));
    assert_eq!(report.findings[0].rule, "unallocated");
}

#[test]
fn the_playground_takes_no_stray_word_for_text() {
    let allocate = |body| regscope_teach::allocate(&before(body), 4);
    for (body, word) in
        [("return answer", "`answer`"), ("c = add a, bb|return c", "`bb`"), ("n = add n, 1|return n", "`n`")]
    {
        assert!(allocate(body).unwrap_err().message.contains(word), "{body}");
    }
    allocate("c = call g, a|k = const pi|d = cmp \"lt\", c, k, 1|return d").unwrap();
}

const AFTER: &str = "function f(n@r0)\nentry:\n    zero@r1 = const 0\n    jump -> loop\nloop:\n    stack[0] <- r1\n    \
    next@r1 = call cube, n@r0 clobbers r2\n    r2 <- stack[0]\n    branch next@r1 -> done, done\ndone:\n    \
    total@r1 = add next@r1, zero@r2\n    return total@r1\n";
const BEFORE: &str = "before f(n)\nentry:\n    zero = const 0\n    jump -> loop\nloop:\n    next = call cube, n\n    \
    branch next -> done, done\ndone:\n    total = add next, zero\n    return total\n";

fn is_decided(text: &str) -> bool {
    let report = check(&format!("registers int r0 r1 r2\n{text}"));
    report.errors.is_empty() && report.functions.iter().all(|function| function.verdict != Verdict::Inconclusive)
}

#[test]
fn a_cut_in_the_second_listing_is_never_decided() {
    for (first, second) in [(BEFORE, AFTER), (AFTER, BEFORE)] {
        for end in second.find('(').unwrap() + 1..second.len() - 1 {
            assert!(!is_decided(&format!("{first}{}", &second[..end])), "{}", &second[..end]);
        }
        assert!(is_decided(&format!("{first}{}", second.trim_end())));
    }
}

#[test]
fn a_cut_inside_a_line_is_decided_only_where_a_function_could_end() {
    let cuts = (1..AFTER.len()).map(|end| &AFTER[..end]).filter(|text| !text.ends_with('\n') && is_decided(text));
    let last_lines: Vec<_> = cuts.map(|text| text.lines().last().unwrap().trim_start()).collect();
    assert_eq!(last_lines, ["ret", "return", "return ", "return total@r1"]);
}

#[test]
fn listings_in_several_files_are_paired_by_their_code_whatever_the_files_are_called() {
    let (befores, afters) = (["add", "mul"].map(before), ["add", "mul"].map(function));
    for names in [["x1", "y1", "x2", "y2"], ["x1", "y1", "y2", "x2"], ["a", "b", "c", "d"]] {
        let report = regscope::check(names.into_iter().zip(befores.iter().chain(&afters)), &Default::default());
        let verdicts: Vec<_> = report.functions.iter().map(|function| function.verdict).collect();
        assert_eq!(verdicts, [Verdict::Valid; 2], "{names:?}");
    }
}

#[test]
fn listings_of_one_name_are_paired_in_order() {
    let ops = ["add", "mul", "neg"];
    let together = ops.map(|op| before(op) + &function(op)).concat();
    for files in [vec![together], vec![ops.map(before).concat(), ops.map(function).concat()]] {
        let report = regscope::check(files.iter().map(|text| ("case", text)), &Default::default());
        let verdicts: Vec<_> = report.functions.iter().map(|function| function.verdict).collect();
        assert_eq!(verdicts, [Verdict::Valid; 3]);
    }
}

#[test]
fn a_call_is_known_by_its_mark_or_else_by_its_name() {
    for (instruction, is_call) in [
        ("call g clobbers r0", true),
        ("CALL64r clobbers r0", true),
        ("bl g clobbers r0", false),
        ("!call bl g clobbers r0", true),
        ("[seven] !call bl g clobbers r0", true),
        ("!nocall recall clobbers r0", false),
        (r#"!do "x" "call g" destroy r0; read b@r1"#, true),
        (r#"!do "x" "bl g" destroy r0; read b@r1"#, false),
        (r#"!call !do "x" "bl g" destroy r0; read b@r1"#, true),
    ] {
        let text = function(&format!("{instruction}|return a@r0"));
        let unit = &case_of(&[&text]).units[0];
        assert_eq!(calls(&unit.lower().unwrap()), [is_call, false], "{text}");
        let cause = only_function(check(&text)).findings[0].cause.clone();
        assert_eq!(cause.is_some_and(|cause| cause.name == "caller-saved"), is_call, "{text}");
        assert_converts(unit);
    }
}

#[test]
fn a_declared_frame_is_apart_from_the_stack() {
    let code = |reload: &str| {
        let body = format!("stack[0] <- r0|shadow[0] <- r1|r0 <- {reload}[0]|return a@r0");
        only_function(check(&format!("!frame shadow\n{}", function(&body)))).verdict
    };
    assert_eq!([code("stack"), code("shadow")], [Verdict::Valid, Verdict::Invalid]);
    assert_refused(&function("shadow[0] <- r1|return a@r0"), 4, "not a location");
}
