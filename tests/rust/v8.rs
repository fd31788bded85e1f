//! V8's traces. `docs/rules.md` maps its verifier's checks to these tests.

use crate::support::{assert_converts, case_of, check, essence, only_function, read};
use regscope::Verdict;

const STALE: &str = "tests/fixtures/turbo-stale.json";

/// Lines are parted by `¦`. An instruction is `START ; END > TEXT`, `START > TEXT` or `TEXT`; a block ends at its successors.
fn sequence(phase: &str, code: &str) -> String {
    let code =
        if code.starts_with("B0") { code.to_owned() } else { format!("B0: AO#0¦predecessors:¦{code}¦successors:") };
    let mut numbers = 0..;
    let line = |line: &str| {
        if line.split(' ').next().unwrap().ends_with(':') {
            return format!("{line}\n");
        }
        let (gaps, text) = line.split_once(" > ").unwrap_or(("", line));
        let (start, end) = gaps.split_once(" ; ").unwrap_or((gaps, ""));
        format!("{}: gap ({start}) ({end})\n{text}\n", numbers.next().unwrap())
    };
    format!("----- Instruction sequence {phase} -----\n{}", code.split('¦').map(line).collect::<String>())
}

pub fn trace(before: &str, after: &str) -> String {
    format!(
        "Begin compiling method f using TurboFan\n{}{}",
        sequence("after instruction selection", before),
        sequence("after register allocation", after)
    )
}

/// The allocation is valid, and each change to either sequence breaks the rule that is named.
#[track_caller]
fn assert_proves(before: &str, after: &str, changes: &[(&str, &str, &str)]) {
    let right = only_function(check(&trace(before, after)));
    assert_eq!(right.verdict, Verdict::Valid, "{:?}", right.findings);
    for &(from, to, rule) in changes {
        assert!(before.contains(from) || after.contains(from), "{from}");
        let text = trace(&before.replace(from, to), &after.replace(from, to));
        let wrong = only_function(check(&text));
        assert!(
            wrong.verdict.is_failure() && wrong.findings.iter().any(|finding| finding.rule == rule),
            "{to}: {:?}",
            wrong.findings
        );
        assert_converts(&case_of(&[&text]).units[0]);
    }
}

#[test]
fn gaps_are_empty_before_and_allocated_after() {
    assert_proves(
        "v0(=rax) = ArchNop¦ArchRet v0(=rbx)",
        "[rax|R|t] = ArchNop¦[rbx|R|t] = [rax|R|t] > ArchRet [rbx|R|t]",
        &[
            ("ArchRet v0", "v1 = v0 > ArchRet v0", "already-allocated"),
            ("= [rax|R|t] >", "= v0(-) >", "unallocated"),
            ("[rbx|R|t] =", "v0(-) =", "unallocated"),
            ("= [rax|R|t] >", "= [rax|R|t]; [constant:v3] = [rax|R|t] >", "illegal-move"),
        ],
    );
}

#[test]
fn policies_are_well_formed() {
    assert_proves(
        "v0(=rax) = ArchNop¦v1(0) = X64Neg v0(R)¦temps: v2(R)",
        "[rax|R|t] = ArchNop¦[rax|R|t] = X64Neg [rax|R|t]¦temps: [rbx|R|w64]",
        &[
            ("v0(R)", "v0(0)", "policy"),
            ("v0(R)", "v-1(R)", "policy"),
            ("v0(R)", "[rax|R|t]", "policy"),
            ("v2(R)", "v2(0)", "policy"),
            ("v2(R)", "#1", "policy"),
            ("v2(R)", "[constant:v2]", "policy"),
            ("v1(0)", "v1(1)", "policy"),
            ("v1(0)", "#1", "policy"),
            ("v1(0)", "v-1(R)", "policy"),
        ],
    );
}

#[test]
fn each_constraint_is_checked() {
    assert_proves(
        "v0(=-1S) = ArchNop¦v1(=xmm1) = ArchNop¦[constant:v2] = ArchNop¦v3(=rax) = ArchNop¦A #7 v0(S)¦B v3(R)¦C v1(R)¦D v3(-)¦E v1¦F v2(*)¦v4(0) = G v3(R)",
        "[stack:-1|t] = ArchNop¦[xmm1|R|f64] = ArchNop¦[constant:v2] = ArchNop¦[rax|R|t] = ArchNop¦A #7 [stack:-1|t]¦B [rax|R|t]¦C [xmm1|R|f64]¦D [rax|R|t]¦E [xmm1|R|f64]¦F [constant:v2]¦[rax|R|t] = G [rax|R|t]",
        &[
            ("[stack:-1|t] =", "[stack:-2|t] =", "constraint"),
            ("[xmm1|R|f64] =", "[xmm2|R|f64] =", "constraint"),
            ("[rax|R|t] = ArchNop", "[rbx|R|t] = ArchNop", "constraint"),
            ("[constant:v2] = ArchNop¦[rax", "[constant:v9] = ArchNop¦[rax", "changed"),
            ("#7 [stack", "#8 [stack", "changed"),
            ("A #7 [stack:-1|t]", "A #7", "changed"),
            ("#7 [stack:-1|t]", "#7 [rax|R|t]", "constraint"),
            ("#7 [stack:-1|t]", "#7 [stack:-1|w32]", "constraint"),
            ("B [rax|R|t]", "B [stack:-1|t]", "constraint"),
            ("C [xmm1|R|f64]", "C [rax|R|t]", "constraint"),
            ("D [rax|R|t]", "D [xmm1|R|f64]", "constraint"),
            ("E [xmm1|R|f64]", "E [rax|R|t]", "constraint"),
            ("F [constant:v2]", "F [xmm1|R|f64]", "constraint"),
            ("F [constant:v2]", "F [constant:v9]", "constraint"),
            ("[rax|R|t] = G", "[rbx|R|t] = G", "constraint"),
            ("[rax|R|t] = G [rax|R|t]", "[stack:5|t] = [rax|R|t] > [stack:5|t] = G [stack:5|t]", "constraint"),
        ],
    );
}

#[test]
fn the_wasm_instance_has_a_second_home() {
    assert_proves(
        "v0(=rsi) = ArchNop¦A v0(S)",
        "[rsi|R|tp] = ArchNop¦A [stack:3|tp]",
        &[("stack:3", "stack:2", "misplaced"), ("[rsi|R|tp]", "[rsi|R|t]", "misplaced")],
    );
}

#[test]
fn moves_are_parallel_and_read_something() {
    let swap = "[rax|R|t] = [rbx|R|t]; [rbx|R|t] = [rax|R|t]";
    assert_proves(
        "v0(=rax) = ArchNop¦v1(=rbx) = ArchNop¦A v0(=rbx) v1(=rax)",
        &format!("[rax|R|t] = ArchNop¦[rbx|R|t] = ArchNop¦{swap} > A [rbx|R|t] [rax|R|t]"),
        &[
            ("]; [", "] ; [", "overwritten"),
            (" >", "; [rcx|R|t] = [stack:7|t] >", "undefined-source"),
            (" >", "; [rcx|R|t] = [constant:v0] >", "undefined-source"),
            (" >", "; [rcx|R|t] = [rax|R|t]; [rcx|R|t] = [rbx|R|t] >", "illegal-move"),
        ],
    );
}

#[test]
fn phis_are_followed_round_loops() {
    let code = |entry, phi, body, jump| {
        format!(
            "B0: AO#0¦predecessors:¦{entry}¦ArchJmp [rpo_immediate:1]¦successors: B1¦B1: AO#1 loop blocks: [1, 2)¦predecessors: B0 B1¦phi: {phi} = v0 v2¦{body}¦{jump}ArchJmp [rpo_immediate:1]¦successors: B1"
        )
    };
    assert_proves(
        &code("v0(=rax) = ArchNop", "v1", "v2(R) = A v1(R)", ""),
        &code("[rax|R|t] = ArchNop", "[rax|R|t]", "[rbx|R|t] = A [rax|R|t]", "[rax|R|t] = [rbx|R|t] > "),
        &[
            ("[rax|R|t] = [rbx|R|t] > ", "", "misplaced"),
            ("A [rax|R|t]", "A [rbx|R|t]", "misplaced"),
            (" loop blocks: [1, 2)", "", "control-flow"),
        ],
    );
}

#[test]
fn temps_and_calls_destroy_registers() {
    assert_proves(
        "v0(=xmm1) = ArchNop¦A¦temps: v1(R)¦X64Other¦ArchRet v0(R)",
        "[xmm1|R|f64] = ArchNop¦A¦temps: [xmm2|R|f64]¦X64Other¦ArchRet [xmm1|R|f64]",
        &[
            ("xmm2", "ymm1", "destroyed"),
            ("X64Other", "ArchCallCFunction", "destroyed"),
            ("X64Other", "Ieee754Float64Sin", "destroyed"),
            ("X64Other", "X64Other¦clobbers: all registers", "destroyed"),
        ],
    );
}

#[test]
fn safepoints_list_exactly_the_references() {
    assert_proves(
        "v0(=rax) = ArchNop¦ArchCallCodeObject¦ArchRet v0(-)",
        "[rax|R|t] = ArchNop¦[stack:5|t] = [rax|R|t] > ArchCallCodeObject¦safepoint: 5¦ArchRet [stack:5|t]",
        &[
            ("safepoint: 5", "safepoint:", "stale-reference"),
            (
                "safepoint: 5¦ArchRet [stack:5|t]",
                "safepoint:¦[rax|R|t] = [stack:5|t] > ArchRet [rax|R|t]",
                "stale-reference",
            ),
            ("safepoint: 5", "safepoint: 5 6", "safepoint"),
        ],
    );
    let code = |entry, read, map| {
        format!(
            "B0: AO#0¦predecessors:¦{entry} = ArchNop¦successors: B1¦B1: AO#1 loop blocks: [1, 2)¦predecessors: B0 B1¦A {read}¦ArchCallCodeObject{map}¦successors: B1"
        )
    };
    assert_proves(
        &code("v0(=5S)", "v0(S)", ""),
        &code("[stack:5|t]", "[stack:5|t]", "¦safepoint: 5"),
        &[("safepoint: 5", "safepoint:", "stale-reference")],
    );
}

#[test]
fn a_wide_slot_covers_its_neighbour() {
    assert_proves(
        "v0(=xmm1) = ArchNop¦v1(=rax) = ArchNop¦A v0(S) v1(S)",
        "[xmm1|R|s128] = ArchNop¦[fp_stack:7|s128] = [xmm1|R|s128] > [rax|R|t] = ArchNop¦[stack:8|t] = [rax|R|t] > A [fp_stack:7|s128] [stack:8|t]",
        &[("stack:8", "stack:6", "overwritten"), ("[stack:8", "[stack:7", "overwritten")],
    );
}

#[test]
fn a_handler_is_entered_from_the_call() {
    let code = |entry, early, late, read| {
        format!(
            "B0: AO#0¦predecessors:¦{entry} = ArchNop¦{early}ArchCallCodeObject [rpo_immediate:2]¦{late}ArchJmp [rpo_immediate:1]¦successors: B1 B2¦B1: AO#1¦predecessors: B0¦ArchRet¦successors:¦B2: AO#2¦predecessors: B0¦ArchRet {read}¦successors:"
        )
    };
    let spill = "[stack:5|t] = [stack:-1|t] > ";
    let before = code("v0(=-1S)", "", "", "v0(S)");
    let verdict =
        |early, late| only_function(check(&trace(&before, &code("[stack:-1|t]", early, late, "[stack:5|t]")))).verdict;
    assert_eq!([verdict(spill, ""), verdict("", spill)], [Verdict::Valid, Verdict::Invalid]);
}

#[test]
fn lowered_constraints_are_recovered() {
    let lowered = "[rax|R|t] = ArchNop¦v0(-) = [rax|R|t] ; v1(R) = v0(-) > v1(0) = A v1(R)¦ ; [rbx|R|t] = v1(-) > ArchRet [rbx|R|t]";
    let rules = |before: &str, after: &str| {
        let text = sequence("before register allocation", before) + &sequence("after register allocation", after);
        only_function(check(&text)).findings.into_iter().map(|finding| finding.rule).collect::<Vec<_>>()
    };
    let after = "[rax|R|t] = ArchNop¦[rax|R|t] = A [rax|R|t]¦[rbx|R|t] = [rax|R|t] > ArchRet [rbx|R|t]";
    assert_eq!(rules(lowered, after), [""; 0]);
    assert_eq!(rules(lowered, &after.replace("rbx", "rcx")), ["constraint"]);
    assert_eq!(rules(&lowered.replace("¦ ; ", "¦v7 = v1 ; "), after), ["already-allocated"]);
}

#[test]
fn a_garbled_trace_is_refused_and_not_blamed() {
    let whole = trace("v0(=rax) = ArchNop¦A v0(R)", "[rax|R|t] = ArchNop¦A [rax|R|t]");
    let stray = whole.replace("A v0(R)", "A v0(R)\nv1(R) = B v0(R)");
    for garbled in [whole.replace("A [", "B ["), whole.replace("A [rax|R|t]", "A [rax|R|t"), stray] {
        let report = check(&format!("{whole}{garbled}"));
        assert_eq!(report.functions.iter().map(|function| function.verdict).collect::<Vec<_>>(), [Verdict::Valid]);
        assert!(report.errors[0].help.as_ref().unwrap().contains("--single-threaded"));
    }
}

#[test]
fn other_targets_and_representations_are_inconclusive() {
    for (opcode, location) in [("IA32Add", "[eax|R|t]"), ("ArchNop", "[eax|R|t]"), ("X64Add", "[rax|R|w128]")] {
        let report = only_function(check(&trace(&format!("v0(R) = {opcode}"), &format!("{location} = {opcode}"))));
        assert_eq!(report.verdict, Verdict::Inconclusive);
        assert!(report.findings[0].message.starts_with(opcode));
    }
}

#[test]
fn json_gives_safepoints_and_may_be_broken_after_its_phases() {
    let json = read(STALE);
    let report = only_function(check(&json));
    assert_eq!(
        (report.findings[0].rule.as_str(), report.findings[0].place.instruction.as_deref()),
        ("stale-reference", Some("13"))
    );
    assert!(
        json.lines().nth(report.findings[0].place.line as usize - 1).unwrap().contains("after register allocation")
    );
    assert!(!report.unchecked.iter().any(|gap| gap.starts_with("temps") || gap.starts_with("stale")));
    let broken = format!(
        "node says hello\n{}, \"bytecodeSources\": [\"a \"quote\"]}}",
        json.trim_end().strip_suffix('}').unwrap()
    );
    assert_eq!(essence(&only_function(check(&broken))), essence(&report));
    assert_eq!(only_function(check(&json[..json.len() / 2])).findings[0].rule, "truncated");
}

#[test]
fn a_link_to_json_keeps_its_findings_and_its_coverage() {
    let json = read(STALE);
    let link = regscope_view::link::url("https://example.org/", &case_of(&[&json]).units[0], &Default::default());
    let (linked, direct) = (only_function(check(&link)), only_function(check(&json)));
    assert_eq!((essence(&linked), &linked.unchecked), (essence(&direct), &direct.unchecked));
}

#[test]
fn reserved_registers_hold_no_values() {
    let code = |first: &str, second: &str, representation: &str| {
        let [first, second] = [first, second].map(|name| format!("[{name}|R|{representation}]"));
        trace("v0(R) = ArchNop¦A v0(R)", &format!("{first} = ArchNop¦{second} = {first} > A {second}"))
    };
    for (first, representation, free, reserved) in [
        ("rax", "t", "r14 r15", "rsp rbp r10 r13"),
        ("rax", "c", "r15", "r14"),
        ("xmm0", "f64", "xmm14", "xmm15"),
        ("x0", "t", "x15 x19 x27 x28", "x16 x17 x18 x26 x29 x30 fp lr"),
        ("x0", "c", "x25", "x28"),
    ] {
        for (names, expected) in [(free, None), (reserved, Some("reserved"))] {
            for name in names.split(' ') {
                let report = only_function(check(&code(first, name, representation)));
                assert_eq!(report.findings.first().map(|finding| finding.rule.as_str()), expected, "{name}");
            }
        }
    }
    assert_proves(
        "v0(=x17) = Arm64Nop¦v1(R) = A",
        "[x17|R|t] = Arm64Nop¦[d14|R|f64] = A",
        &[("d14", "d15", "reserved"), ("d14", "d31", "reserved")],
    );
}

#[test]
fn nothing_is_spilled_to_the_fixed_frame_or_to_the_callers() {
    let spill = |slot| ("stack:5", slot, "reserved");
    assert_proves(
        "v0(=rsi) = ArchNop¦v1(=-1S) = ArchNop¦A v0(S)",
        "[rsi|R|t] = ArchNop¦[stack:-1|t] = ArchNop¦[stack:5|t] = [rsi|R|t] > A [stack:5|t]",
        &["stack:4", "stack:0", "stack:-1", "stack:-7"].map(spill),
    );
    assert_proves(
        "v0(=rsi) = ArchNop¦v1(=xmm1) = ArchNop¦A v1(S) v0(=-2S)",
        "[rsi|R|tp] = ArchNop¦[xmm1|R|s128] = ArchNop¦[fp_stack:5|s128] = [xmm1|R|s128]; [stack:-2|tp] = [rsi|R|tp] > A [fp_stack:5|s128] [stack:-2|tp]",
        &[spill("stack:4")],
    );
}

#[test]
fn a_move_is_as_wide_as_its_two_sides_say() {
    let (whole, narrow) = ("[rbx|R|w32] = [rax|R|t]", "[rbx|R|w32] = [rax|R|w32]");
    let after = format!("[rax|R|t] = ArchNop¦{whole} > A [rbx|R|t]");
    assert_proves(
        "v0(R) = ArchNop¦A v0(R)",
        &after,
        &[
            (whole, narrow, "destroyed"),
            (whole, "[stack:5|w32] = [rax|R|w32] ; [rbx|R|t] = [stack:5|t]", "destroyed"),
            (whole, "[xmm1|R|f64] = [rax|R|t]", "illegal-move"),
            ("[rbx|R|", "[xmm1|R|", "constraint"),
        ],
    );
    assert_proves("v0(R) = ArchNop¦A v0(R)", &after.replace("|t]", "|w32]"), &[]);
    assert_proves(
        "v0(R) = ArchNop¦A v0(R)",
        "[xmm1|R|s128] = ArchNop¦[fp_stack:7|s128] = [xmm1|R|s128] ; [xmm2|R|s128] = [fp_stack:7|s128] > A [xmm2|R|s128]",
        &[
            ("= [fp_stack:7|s128]", "= [fp_stack:7|f64]", "destroyed"),
            ("= [xmm1|R|s128] ;", "= [xmm1|R|f64] ;", "destroyed"),
        ],
    );
}

#[test]
fn a_wide_phi_may_take_a_narrow_value() {
    let code = |entry, jump, phi, read| {
        format!(
            "B0: AO#0¦predecessors:¦{entry} = A¦{jump}¦successors: B1¦B1: AO#1¦predecessors: B0¦phi: {phi} = v0¦B {read}¦successors:"
        )
    };
    assert_proves(
        &code("v0(R)", "ArchNop", "v1", "v1(R)"),
        &code(
            "[rax|R|w32]",
            "[rcx|R|w32] = [rax|R|w32] ; [rbx|R|w64] = [rcx|R|w32] > ArchNop",
            "[rbx|R|w64]",
            "[rbx|R|w64]",
        ),
        &[("= [rcx|R|w32]", "= [rdx|R|w32]", "undefined-source")],
    );
}

#[test]
fn some_inputs_outlast_the_temps_and_the_outputs() {
    assert_proves(
        "v0(=rax) = ArchNop¦v1(0) = X64Imul32 && deoptimize if overflow v0(R) v0 #0 v0(-)",
        "[rax|R|w32] = ArchNop¦[rbx|R|w32] = [rax|R|w32] > [rbx|R|w32] = X64Imul32 && deoptimize if overflow [rbx|R|w32] [rbx|R|w32] #0 [rax|R|w32]",
        &[("#0 [rax", "#0 [rbx", "overwritten")],
    );
    assert_proves(
        "v0(=rax) = ArchNop¦v1(R) = ArchNop¦v2(=rax) = X64Idiv32 v0(=rax) v1(R)",
        "[rax|R|w32] = ArchNop¦[rcx|R|w32] = ArchNop¦[rax|R|w32] = X64Idiv32 [rax|R|w32] [rcx|R|w32]",
        &[("rcx", "rdx", "destroyed")],
    );
    assert_proves(
        "v0(=rax) = ArchNop¦ArchStoreWithWriteBarrier v0(R)¦temps: v1(R) v2(R)",
        "[rax|R|t] = ArchNop¦ArchStoreWithWriteBarrier [rax|R|t]¦temps: [rbx|R|w64] [rcx|R|w64]",
        &[("rbx", "rax", "destroyed"), ("rbx", "rcx", "constraint"), ("rbx", "r10", "reserved")],
    );
}

#[test]
fn json_is_read_in_any_order_and_layout_and_several_to_a_file() {
    let json = read(STALE);
    let expected = essence(&only_function(check(&json)));
    let object: serde_json::Map<String, serde_json::Value> = serde_json::from_str(&json).unwrap();
    let pretty = |key: &str| serde_json::to_string_pretty(&object[key]).unwrap().replace('&', "\\u0026");
    let reordered = format!(
        "{{\n  \"inlinings\": {{}},\n  \"phases\": {},\n  \"function\": {}\n}}\n",
        pretty("phases"),
        pretty("function")
    );
    let report = check(&format!("{reordered}{json}\n{reordered}"));
    assert_eq!(
        (report.functions.iter().map(essence).collect::<Vec<_>>(), report.errors),
        (vec![expected; 3], Vec::new())
    );
    assert!(report.functions.iter().all(|function| function.name == report.functions[1].name));
}
