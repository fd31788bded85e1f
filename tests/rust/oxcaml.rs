//! The OxCaml reader, and the scenarios of the compiler's own validator tests.
//! The three scenarios about parameters, which no dump lists, are also in `tests/cases/structure.ra`.

use crate::support::{case_of, only_function, read};
use regscope::{FunctionReport, Options, Verdict};
use regscope_view::listing::FunctionListing;
use std::collections::{BTreeMap, BTreeSet};

/// The compiler's text for blocks written as `LABEL [HANDLER]: ID TEXT; ID TEXT | LABEL: …`.
fn dot(blocks: &str) -> String {
    let row = |cells: &[&str]| {
        format!(
            "<tr>\n{}</tr>\n",
            cells
                .iter()
                .map(|cell| format!("<td>\n{}\n</td>\n", html_escape::encode_double_quoted_attribute(cell)))
                .collect::<String>()
        )
    };
    let mut text = String::from("strict digraph \"f\" {\n");
    for block in blocks.split(" | ") {
        let (head, body) = block.trim().split_once(": ").unwrap();
        let (label, handler) = head.split_once(' ').map_or((head, None), |(label, handler)| (label, Some(handler)));
        text += &format!("\".L{label}\" [shape=none label=<\n<table>\n{}", row(&[&format!(".L{label}:I0:S0")]));
        text.extend(
            body.split("; ")
                .map(|line| line.split_once(' ').unwrap())
                .map(|(id, line)| row(&[&format!("id:{id}"), line])),
        );
        text += "</table>\n>]\n";
        text.extend(handler.map(|handler| format!("\".L{label}\"->\".L{handler}\" [style=\"dashed\"]\n")));
    }
    text + "}\n"
}

fn check_for(target: Option<&str>, before: &str, after: &str) -> FunctionReport {
    let mut options = Options::default();
    options.target = target.map(String::from);
    only_function(regscope::check([("before.dot", dot(before)), ("after.dot", dot(after))], &options))
}

const BEFORE: &str = "1: 1 a:I/30 := pin:anon:I/0[%rax]; 2 b:I/31 := 5; 3 c:I/32 := a:I/30 + b:I/31; 4 if true c:I/32 goto 2else goto 3 \
    | 2: 5 pin:anon:I/0[%rax] := c:I/32; 6 pin:anon:I/0[%rax] := call \"g\" pin:anon:I/0[%rax] goto 3 \
    | 3: 7 pin:anon:I/0[%rax] := 1; 8 return pin:anon:I/0[%rax]";
const AFTER: &str = "1: 1 %rax := %rax; 2 %rbx := 5; 3 %rax := %rax + %rbx; 4 if true %raxgoto 2else goto 3 \
    | 2: 5 %rax := %rax; 6 %rax := call \"g\" %rax goto 3 \
    | 3: 7 %rax := 1; 8 return %rax";

fn edit(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.into(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    })
}

macro_rules! scenarios {
    ($($name:ident: $before:expr, $after:expr => $verdict:ident $rule:literal;)*) => {$(
        #[test]
        fn $name() {
            let function = check_for(None, &edit(BEFORE, &$before), &edit(AFTER, &$after));
            let rules: Vec<_> = function.findings.iter().map(|finding| finding.rule.as_str()).collect();
            assert_eq!(function.verdict, Verdict::$verdict, "{rules:?}");
            assert!(rules.contains(&$rule) || $rule.is_empty(), "{rules:?}");
        }
    )*};
}

scenarios! {
    unedited: [], [] => Valid "";
    instruction_id_twice_before: [("2 b:I/31", "1 b:I/31")], [] => Malformed "duplicate-id";
    terminator_id_twice_before: [("8 return", "4 return")], [] => Malformed "duplicate-id";
    spill_before_allocation: [(":= c:I/32", ":= c:I/32 (spill)")], [] => Malformed "already-allocated";
    register_with_a_location_before_allocation: [("b:I/31 := 5", "b:I/31[%rbx] := 5")], [] => Malformed "already-allocated";
    terminator_loses_its_result: [], [("%rax := call", "call")] => Invalid "changed";
    instruction_loses_its_result: [], [("%rbx := 5", "5")] => Invalid "changed";
    return_loses_its_argument: [], [("return %rax", "return")] => Invalid "changed";
    parameter_is_not_pinned: [(":= pin:anon:I/0[%rax]", ":= p:I/29")], [] => Invalid "undefined";
    parameter_count_changes: [("b:I/31 := 5", "b:I/31 := pin:anon:I/40[arg[0]]")], [("%rbx := 5", "%rbx := arg[0]")] => Invalid "undefined";
    parameter_moves: [], [("1 %rax := %rax", "1 %rax := %rdi")] => Invalid "constraint";
    no_allocation_was_done: [], [("%rbx := 5", "<Unknown> := 5")] => Invalid "unallocated";
    pinned_result_gets_another_register: [], [("%rax := call", "%rbx := call")] => Invalid "constraint";
    spill_and_reload_share_an_id: [], [("; 3 ", "; 20 s[i:0] := %rbx (spill); 20 %rbx := s[i:0] (reload); 3 ")] => Invalid "duplicate-id";
    spill_from_slot_to_slot: [], [("; 3 ", "; 20 s[i:0] := s[i:1] (spill); 3 ")] => Invalid "illegal-move";
    move_becomes_a_spill: [], [("5 %rax := %rax", "5 %rax := %rax (spill)")] => Invalid "changed";
    added_block_jumps_to_the_wrong_place: [], [("goto 2", "goto 9"), (" | 3:", " | 9: 20 goto 3 | 3:")] => Invalid "redirected";
    added_block_jumps_to_the_right_place: [], [("goto 2", "goto 9"), (" | 3:", " | 9: 20 goto 2 | 3:")] => Valid "";
    block_is_split_in_two: [], [("; 3 ", "; 20 goto 9 | 9: 3 ")] => Valid "";
    added_block_returns: [], [("goto 2", "goto 9"), (" | 3:", " | 9: 20 return %rax | 3:")] => Invalid "added";
    added_block_jumps_to_itself: [], [(" | 3:", " | 9: 20 goto 9 | 3:")] => Invalid "added-loop";
    instruction_moves_to_another_block: [], [("7 %rax := 1; ", ""), ("2: 5", "2: 7 %rax := 1; 5")] => Invalid "reordered";
    two_instructions_are_swapped: [], [("1 %rax := %rax; 2 %rbx := 5", "2 %rbx := 5; 1 %rax := %rax")] => Invalid "reordered";
    addition_becomes_subtraction: [], [("%rax + %rbx", "%rax - %rbx")] => Invalid "changed";
    return_becomes_raise: [], [("return", "raise")] => Invalid "changed";
    instruction_is_removed: [], [("2 %rbx := 5; ", "")] => Invalid "lost";
    ordinary_instruction_is_added: [], [("; 3 ", "; 20 %rdi := 0; 3 ")] => Invalid "added";
    prologue_may_be_removed: [("1: 1 ", "1: 20 prologue; 1 ")], [] => Valid "";
    handler_is_dropped: [("2: 5", "2 3: 5")], [] => Invalid "changed";
    value_in_the_allocation_pointer: [], [("%rbx := 5", "%r15 := 5"), ("+ %rbx", "+ %r15")] => Invalid "reserved";
    spill_to_an_argument_that_is_not_passed: [], [("; 3 ", "; 20 arg[0] := %rbx (spill); 3 ")] => Invalid "reserved";
    integer_in_a_float_register: [], [("%rbx := 5", "%xmm1 := 5"), ("+ %rbx", "+ %xmm1")] => Invalid "constraint";
    integer_in_a_float_slot: [], [("%rbx := 5", "s[f:0] := 5"), ("+ %rbx", "+ s[f:0]")] => Invalid "constraint";
    spill_to_another_class: [], [("; 3 ", "; 20 s[f:0] := %rbx (spill); 3 ")] => Invalid "illegal-move";
    unknown_operation_is_not_valid: [("a:I/30 + b:I/31", "frobnicate a:I/30 b:I/31")], [("%rax + %rbx", "frobnicate %rax %rbx")] => Inconclusive "not-understood";
}

/// Each trip moves every value one slot down, and only the first slot is read. So what the last slot must hold at
/// the entry takes about `n` iterations to find out.
fn rotation(n: usize, exit_first: bool, is_faulty: bool) -> FunctionReport {
    let (mut before, mut after) = ([String::new(), String::new()], [String::new(), String::new()]);
    for i in 0..n {
        before[0] += &format!("{} v:I/{} := pin:anon:I/{i}[ds[{}]]; ", 100 + i, 50 + i, 8 * i);
        after[0] += &format!("{} ds[{1}] := ds[{1}]; ", 100 + i, 8 * i);
        let source = if is_faulty && i == n - 1 { 0 } else { 8 * i };
        after[0] += &format!("{} %rbx := ds[{source}]; {} s[i:{i}] := %rbx (spill); ", 600 + i, 200 + i);
    }
    for i in 0..n - 1 {
        before[1] += &format!("{} v:I/{} := v:I/{}; ", 300 + i, 50 + i, 51 + i);
        after[1] += &format!(
            "{} %rbx := %rbx; {} %rbx := s[i:{}] (reload); {} s[i:{i}] := %rbx (spill); ",
            300 + i,
            400 + i,
            i + 1,
            500 + i
        );
    }
    let listing = |[entry, body]: [String; 2], first: &str| {
        let (body, exit) = (format!("2: {body}2 if true {first} goto 2else goto 3"), "3: 3 return".to_owned());
        let rest = if exit_first { [exit, body] } else { [body, exit] };
        format!("1: {entry}1 goto 2 | {}", rest.join(" | "))
    };
    check_for(None, &listing(before, "v:I/50"), &listing(after, "s[i:0]"))
}

#[test]
fn a_fault_that_takes_many_iterations_reaches_the_entry() {
    for (n, exit_first) in [2, 5, 10, 20].into_iter().flat_map(|n| [(n, false), (n, true)]) {
        assert_eq!(rotation(n, exit_first, false).verdict, Verdict::Valid);
        let faulty = rotation(n, exit_first, true);
        assert_eq!((faulty.verdict, faulty.findings[0].place.instruction.as_deref()), (Verdict::Invalid, None));
        assert_eq!(faulty.findings[0].path.len(), n, "one trip round the loop for each slot but the first");
    }
}

/// Whether a value in `register` survives an instruction that has no operands of its own, or these.
fn survives(target: Option<&str>, register: &str, (before, after): (&str, &str)) -> bool {
    let kind = if register.contains("mm") || register.starts_with('d') { "F" } else { "I" };
    let listing = |value: &str, instruction: &str, result: &str| {
        let rest = if instruction.contains("goto") { " | 2:" } else { ";" };
        format!("1: 1 {value} := 1; 2 {instruction}{rest} 3 {result} := {value}; 4 return {result}")
    };
    let function = check_for(
        target,
        &listing(&format!("x:{kind}/90"), before, &format!("pin:anon:{kind}/0[{register}]")),
        &listing(register, after, register),
    );
    assert_ne!(function.verdict, Verdict::Inconclusive);
    function.verdict == Verdict::Valid
}

#[test]
fn operations_destroy_what_the_target_says() {
    let same = |text| (text, text);
    let c_call = same("extcall \"f\" (noalloc)goto 2");
    let (pin, float) = ("pin:anon:I/1[%r8]", "pin:anon:F/2[%xmm1]");
    let [divide, compare, float_compare] = [
        format!("y:I/91 := {pin} div {pin}"),
        format!("y:I/91 := {pin} == {pin}"),
        format!("y:I/91 := {float} == {float}"),
    ];
    let table = [
        (None, same("call \"f\" goto 2"), "%rbx %xmm3", ""),
        (None, same("extcall \"f\"goto 2"), "%rbx %r12", ""),
        (None, c_call, "%rax %r11 %xmm9", "%rbx %r12 %r13 %rbp"),
        (Some("amd64-stack-checks"), c_call, "%r13", "%r12"),
        (None, same("poll call"), "%r10 %r11", "%rax"),
        (Some("amd64-macos"), same("poll call"), "%r11", "%r10"),
        (None, same("pushtrap handler=7"), "%r11", "%r10"),
        (None, (&*divide, "%r9 := %r8 div %r8"), "%rax %rdx", "%rbx"),
        (None, (&*compare, "%r9 := %r8 == %r8"), "%rax", "%rdx"),
        (None, (&*float_compare, "%r9 := %xmm1 == %xmm1"), "", "%rax"),
        (Some("amd64-asan"), same("[\"s\"] := 1 (init)"), "%rdi %r11", "%r10"),
        (Some("amd64-frame-pointers"), same("pause"), "%rbp", "%rbx"),
        (None, c_call, "x0 x19 d8", "x20"),
        (None, same("poll call"), "x8", "x9"),
    ];
    for (target, instruction, destroyed, kept) in table {
        for (registers, expected) in [(destroyed, false), (kept, true)] {
            for register in registers.split_whitespace() {
                assert_eq!(
                    survives(target, register, instruction),
                    expected,
                    "{register} over {} for {target:?}",
                    instruction.1
                );
            }
        }
    }
}

#[test]
fn a_raise_destroys_every_register_and_fills_the_bucket() {
    let before = "1 2: 1 x:I/30 := 1; 2 pin:anon:I/0[%rax] := 2; 3 raise pin:anon:I/0[%rax] | 2: 4 e:V/31 := pin:anon:I/0[%rax] + x:I/30; 5 return";
    let after =
        |place| format!("1 2: 1 {place} := 1; 2 %rax := 2; 3 raise %rax | 2: 4 %rax := %rax + {place}; 5 return");
    assert_eq!(check_for(None, before, &after("s[i:0]")).verdict, Verdict::Valid);
    assert_eq!(check_for(None, before, &after("%rbx")).findings[0].rule, "destroyed");
}

#[test]
fn the_report_says_which_target_was_assumed() {
    assert!(check_for(None, BEFORE, AFTER).notes[0].starts_with("assumed target amd64: Linux, without frame pointers"));
    let chosen = check_for(Some("amd64-macos"), BEFORE, AFTER);
    assert_eq!((chosen.target.as_deref(), chosen.notes.len()), (Some("amd64-macos"), 0));
}

/// The first rule that an instruction breaks on its own, where `a` and `b` are integers and `x` and `y` are floats.
fn machine_rule(before: &str, after: &str) -> Option<String> {
    let variable = |word: &str| match word {
        "a" | "b" | "c" => format!("{word}:I/{}", word.as_bytes()[0]),
        "x" | "y" | "z" => format!("{word}:F/{}", word.as_bytes()[0]),
        "int[a]" => "int[a:I/97]".into(),
        _ => word.into(),
    };
    let before = before.split(' ').map(variable).collect::<Vec<_>>().join(" ");
    let report = check_for(None, &format!("1: 1 {before}; 2 return"), &format!("1: 1 {after}; 2 return"));
    report.findings.into_iter().map(|finding| finding.rule).find(|rule| rule != "undefined")
}

#[test]
fn an_instruction_has_only_the_forms_that_its_machine_has() {
    for (before, right, wrong) in [
        ("a := a - b", "%rax := %rax - %rbx", "%rdi := %rax - %rbx"),
        ("c := a ^ b", "s[i:0] := s[i:0] ^ %rbx", "%rbx := %rax ^ %rbx"),
        ("a := a << 2", "%rax := %rax << 2", "%rdi := %rax << 2"),
        ("x := neg x", "%xmm0 := neg %xmm0", "%xmm1 := neg %xmm0"),
        ("x := x +. y", "%xmm0 := %xmm0 +. s[f:0]", "%xmm2 := %xmm0 +. %xmm1"),
        ("z := x +. y", "%xmm2 := %xmm0 +. %xmm1", "s[f:0] := %xmm0 +. %xmm1"),
        (
            "c := csel a <s b ? a : c",
            "%rdi := csel %rax <s %rbx ? %rax : %rdi",
            "%rsi := csel %rax <s %rbx ? %rax : %rdi",
        ),
        ("a := a & b", "%rax := %rax & s[i:1]", "s[i:0] := s[i:0] & s[i:1]"),
        ("a := a * b", "%rax := %rax * %rbx", "s[i:0] := s[i:0] * %rbx"),
        ("c := a * 8", "%rdi := %rax * 8", "%rdi := s[i:0] * 8"),
        ("b := int[a]", "%rbx := int[%rax]", "%rbx := int[s[i:0]]"),
        ("c := a - b", "x2 := x0 - x1", "x2 := x0 - s[i:0]"),
        ("b := opaque a", "x0 := opaque x0", "x1 := opaque x0"),
    ] {
        assert_eq!(
            (machine_rule(before, right), machine_rule(before, wrong).as_deref()),
            (None, Some("constraint")),
            "{before}"
        );
    }
    for register in ["%r14", "%rsp", "x16", "x17", "x18", "x26", "x28", "x30", "sp"] {
        assert_eq!(machine_rule("a := 1", &format!("{register} := 1")).as_deref(), Some("reserved"), "{register}");
    }
}

#[test]
fn a_call_overwrites_the_domain_states_arguments() {
    let before =
        "1: 1 a:I/30 := pin:anon:I/40[ds[0]]; 2 call \"g\" goto 2 | 2: 3 pin:anon:I/0[%rax] := a:I/30; 4 return";
    let kept = "1: 1 ds[0] := ds[0]; 2 call \"g\" goto 2 | 2: 3 %rax := ds[0]; 4 return";
    assert_eq!(check_for(None, before, kept).findings[0].rule, "destroyed");
    assert_eq!(check_for(None, &before.replace("ds[", "par["), &kept.replace("ds[", "par[")).verdict, Verdict::Valid);
}

type Sets = BTreeMap<(String, String), BTreeSet<String>>;

/// The compiler's own equations, by function and instruction.
fn oracle(annot: &str) -> Sets {
    let text = case_of(&[annot]).sources[0].text.clone();
    let (mut sets, mut function, lines) = (Sets::new(), "", text.lines().map(str::trim).collect::<Vec<_>>());
    for (index, line) in lines.iter().enumerate() {
        function = line.strip_prefix("strict digraph \"").map_or(function, |rest| rest.trim_end_matches("\" {"));
        if let Some(id) = line.strip_prefix("id:").and_then(|id| id.split(' ').next()) {
            let equations = html_escape::decode_html_entities(lines[index + 3]);
            sets.insert((function.into(), id.into()), equations.split_whitespace().map(String::from).collect());
        }
    }
    sets
}

/// Compares our sets for `texts` with those in `annot`, and returns at how many instructions.
pub fn assert_same_equations(texts: &[&str], annot: &str) -> usize {
    let oracle = oracle(annot);
    let mut compared = 0;
    for unit in case_of(texts).units {
        for instruction in FunctionListing::new(&unit.lower().unwrap(), false).instructions {
            let Some(expected) = oracle.get(&(unit.name.clone(), instruction.id.clone())) else { continue };
            assert_eq!(
                &instruction.equations.iter().map(ToString::to_string).collect::<BTreeSet<_>>(),
                expected,
                "{} at {}",
                unit.name,
                instruction.id
            );
            compared += 1;
        }
    }
    compared
}

#[test]
fn a_pair_gives_the_compilers_own_equations() {
    for dialect in ["amd64", "arm64", "v2025"] {
        let [before, after, annot] =
            ["before", "after", "annot"].map(|kind| read(format!("tests/fixtures/oxcaml/{dialect}.{kind}.dot")));
        assert_eq!(assert_same_equations(&[&after, &before], &annot), oracle(&annot).len());
    }
}

#[test]
fn the_three_graphs_of_one_run_are_one_function() {
    let [before, after, annot] =
        ["before", "after", "annot"].map(|kind| read(format!("tests/fixtures/oxcaml/arm64.{kind}.dot")));
    let count = |texts: &[&str]| case_of(texts).units.len();
    assert_eq!(
        [count(&[&before, &after, &annot]), count(&[&format!("{before}{after}{annot}")]), count(&[&after, &annot])],
        [2, 2, 2]
    );
}

#[test]
fn one_half_is_never_valid() {
    let verdict =
        |kind| crate::support::check(&read(format!("web/examples/dropped-reload.{kind}.dot"))).functions[0].verdict;
    assert_eq!([verdict("before"), verdict("after")], [Verdict::WellFormed, Verdict::Inconclusive]);
}
