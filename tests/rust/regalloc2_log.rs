//! wasmtime's log of regalloc2.

use crate::support::{assert_converts, case_of, check, essence, only_function, read, viewer};
use regscope::{Options, Verdict};
use regscope_view::data::plain_text;

const CALL: &str = "web/examples/wasmtime-call.log";

fn log(code: &str) -> String {
    let code = if code.starts_with("block0") { code.to_owned() } else { format!("block0: [succs [] preds []]|{code}") };
    format!("=== REGALLOC RESULTS ===\n{}\n", code.replace('|', "\n"))
}

/// The allocation is valid, and each change to it breaks the rule that is named.
#[track_caller]
fn assert_proves(code: &str, changes: &[(&str, &str, &str)]) {
    assert_eq!(only_function(check(&log(code))).verdict, Verdict::Valid);
    for &(from, to, rule) in changes {
        assert!(code.contains(from), "{from}");
        let text = log(&code.replace(from, to));
        let wrong = only_function(check(&text));
        assert!(wrong.findings.iter().any(|finding| finding.rule == rule), "{to}: {:?}", wrong.findings);
        assert_converts(&case_of(&[&text]).units[0]);
    }
}

#[test]
fn early_and_late_operands_come_in_order() {
    assert_proves(
        "inst0: op Def: v0i reg [p0i]|inst1: op Def: v1i reg [p0i], Use: v0i reg [p0i] [clobber: p1i]|inst2: ret Use: v1i reg [p0i]",
        &[
            ("Def: v1i", "Def@Early: v1i", "overwritten"),
            ("Use: v0i", "Use@Late: v0i", "overwritten"),
            ("clobber: p1i", "clobber: p0i", "destroyed"),
        ],
    );
}

#[test]
fn constraints_classes_and_moves_are_checked() {
    assert_proves(
        "inst0: op Def: v0i fixed(p1i) [p1i], Def: v2i any [p2i], Fixed: p9i [p9i]|inst1-pre: move p1i -> stack0|inst1: op Use: v0i stack [stack0], Use: v0i limit(0..=1) [p1i], Def: v1i reuse(1) [p1i]|inst2: ret",
        &[
            ("fixed(p1i)", "fixed(p3i)", "constraint"),
            ("[p9i]", "[p8i]", "constraint"),
            ("any [p2i]", "any [p9i]", "reserved"),
            ("-> stack0", "-> stack0|inst1-pre: move p1i -> p9i", "reserved"),
            ("stack [stack0]", "stack [p1i]", "constraint"),
            ("v0i stack", "v0i reg", "constraint"),
            ("0..=1", "0..=0", "constraint"),
            ("reuse(1) [p1i]", "reuse(1) [p2i]", "constraint"),
            ("any [p2i]", "any [p2f]", "constraint"),
            ("any [p2i]", "any [p1i]", "constraint"),
            ("any [p2i]", "any [none]", "unallocated"),
            ("reuse(1)", "reuse(7)", "policy"),
            ("-> stack0", "-> stack0|inst1-pre: move stack0 -> stack1", "illegal-move"),
            ("-> stack0", "-> stack0|inst1-pre: move p1i -> p1f", "illegal-move"),
            ("inst2: ret", "inst2: ret|inst2-post: move p1i -> p2i", "illegal-move"),
        ],
    );
}

const LOOP: &str = "block0: [succs [1] preds []]|inst0: br Def: v0i reg [p0i]|inst0-post: blockparam-out: block0 to block1: v0 to v1 in p0i|\
    block1: [succs [1] preds [0, 1]]|inst1: op Def: v2i reg [p1i], Use: v1i reg [p0i]|inst2-pre: move p1i -> p0i|inst2: br|\
    inst2-post: blockparam-out: block1 to block1: v2 to v1 in p1i";

#[test]
fn block_parameters_are_renamed_on_each_edge() {
    assert_proves(LOOP, &[("|inst2-pre: move p1i -> p0i", "", "misplaced")]);
    let lost = check(&(log(LOOP.rsplit_once('|').unwrap().0) + "`f` compiled in 1ms\n"));
    assert!(lost.errors[0].message.contains("a blockparam-out line is lost"));
}

#[test]
fn a_wide_slot_overlaps_only_on_a_known_target() {
    let text = log(
        "inst0: op Def: v0f any [stack0], Def: v1i reg [p6i]|inst1-pre: move p6i -> stack1|inst1: ret Use: v0f any [stack0]",
    );
    let mut options = Options::default();
    let unknown = only_function(regscope::check([("log", &text)], &options));
    assert!(
        unknown.verdict == Verdict::Valid && unknown.unchecked.iter().any(|gap| gap.starts_with("overlap of slots"))
    );
    for (target, verdict) in [("x86-64", Verdict::Invalid), ("riscv64", Verdict::Valid)] {
        options.target = Some(target.into());
        assert_eq!(only_function(regscope::check([("log", &text)], &options)).verdict, verdict);
    }
}

#[test]
fn a_call_shows_the_target_whatever_the_prefix() {
    let bare = only_function(check(&read(CALL)));
    assert_eq!(
        (bare.name.as_str(), bare.findings[0].message.as_str()),
        ("wasm[0]::function[1]::ack", "r10 is destroyed while v192 is still needed")
    );
    let prefixed: String =
        read(CALL).lines().map(|line| format!("2026-01-02T03:04:05Z  INFO regalloc2::ion::dump: {line}\n")).collect();
    assert_eq!(essence(&only_function(check(&prefixed))), essence(&bare));
}

#[test]
fn a_repair_is_written_in_the_logs_own_lines() {
    let text = read(CALL)
        .replace("Use: v194i reg [p2i], Use: v194i reg [p2i]", "Use: v194i reg [p2i], Use: v194i reg [p1i]")
        .replace("[p10i]", "[p14i]")
        .replace("> p10i", "> p14i")
        .replace("move p10i", "move p14i");
    let repairs = viewer(&case_of(&[&text]).units[0]).repairs(0);
    assert_eq!(
        (plain_text(&repairs[0].text).as_str(), repairs[0].is_converted),
        ("Let block0:inst1 read rdx instead of rcx.", false)
    );
}

#[test]
fn a_log_that_threads_have_mixed_is_refused_whole() {
    let whole = log(LOOP);
    let report = check(&format!("{whole}{}", whole.replace("inst2: br", &format!("{whole}inst2: br"))));
    assert!(report.functions.is_empty());
    assert_eq!(report.errors[0].help.as_deref(), Some("add -C parallel-compilation=n"));
}

#[test]
fn opcodes_follow_cold_blocks_and_are_left_out_in_doubt() {
    let code = "block0: [succs [1, 2] preds []]|inst0: br|block1: [succs [3] preds [0]]|inst1: br|block2: [succs [] preds [0]]|inst2: ret|block3: [succs [] preds [1]]|inst3: op|inst4: ret";
    let opcodes = |emitted: &str| {
        let text = log(&format!("{code}|emitting: {}", emitted.replace('|', "|emitting: ")));
        case_of(&[&text]).units[0]
            .lower()
            .unwrap()
            .insts()
            .map(|(_, inst)| inst.operation.to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(opcodes("jz label1; j label2|ud2|nop|ud2|jmp label3"), "jz jmp ud2 nop ud2");
    assert_eq!(opcodes("jz label1; j label2|jmp label3|ud2|nop|retq"), "jz jmp ret op ret");
}

#[test]
fn a_line_that_has_lost_a_part_is_not_passed_over() {
    let log = crate::support::read("web/examples/wasmtime-call.log");
    for (whole, damaged) in
        [("inst2-pre: move", "move"), ("  inst2-pre:", "50% inst2-pre:"), ("[clobber: ", "[clobber: , ")]
    {
        let report = check(&log.replacen(whole, damaged, 1));
        assert_eq!((report.functions.len(), report.errors.len()), (0, 1), "{damaged}");
    }
}

#[test]
fn each_target_has_its_reserved_registers() {
    for (target, free, reserved) in [
        ("x86-64", "p3i p15i p15f", "p4i p5i p16i p16f p0v"),
        ("aarch64", "p15i p19i p28i p31f", "p16i p17i p18i p29i p30i p31i"),
        ("riscv64", "p5i p9i p29i p0v", "p0i p1i p2i p3i p4i p8i p30i p31i"),
        ("s390x", "p2i p14i", "p0i p1i p15i"),
    ] {
        let mut options = Options::default();
        options.target = Some(target.into());
        let first_rule = |register: &str, constraint: &str| {
            let text = log(&format!("inst0: ret Def: v0{} {constraint} [{register}]", &register[register.len() - 1..]));
            only_function(regscope::check([("log", text)], &options))
                .findings
                .first()
                .map(|finding| finding.rule.clone())
        };
        for register in free.split(' ') {
            assert_eq!(first_rule(register, "reg"), None, "{target} {register}");
        }
        for register in reserved.split(' ') {
            assert_eq!(first_rule(register, "reg").as_deref(), Some("reserved"), "{target} {register}");
            assert_eq!(first_rule(register, &format!("fixed({register})")), None, "{target} {register}");
        }
    }
}
