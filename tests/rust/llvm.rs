//! LLVM's logs and MIR files: each hard case in a few lines, right and then wrong.

use crate::support::{assert_converts, case_of, check, essence, only_function, read};
use regscope::{FunctionReport, Options, Verdict};

const LANDING_PAD: &str = "web/examples/landing-pad.log";
const CALL: &str = "CALL64pcrel32 @g, <regmask $bh $bl $bp $bx $ebp $ebx $rbp $rbx>, implicit $rsp";

/// Lines are parted by `|`. Those ahead of a `bb.0:` describe the frame.
fn listing(heading: &str, properties: &str, code: &str) -> String {
    let code = if code.contains("bb.0") { code.to_owned() } else { format!("bb.0:|{code}") }.replace('|', "\n");
    format!(
        "# *** IR Dump {heading} ***:\n# Machine code for function f: {properties}\n{code}\n# End machine code for function f.\n"
    )
}

fn before(code: &str) -> String {
    listing("Before Greedy Register Allocator (greedy)", "NoPHIs", code)
}

fn after(code: &str) -> String {
    listing("After Virtual Register Rewriter (virtregrewriter)", "NoPHIs, NoVRegs", code)
}

fn pair(old: &str, new: &str) -> FunctionReport {
    only_function(check(&(before(old) + &after(new))))
}

/// The allocation is valid, and each change to it breaks the rule that is named.
#[track_caller]
fn assert_proves(old: &str, new: &str, changes: &[(&str, &str, &str)]) {
    let right = pair(old, new);
    assert_eq!(right.verdict, Verdict::Valid, "{:?}", right.findings);
    for &(from, to, rule) in changes {
        assert!(new.contains(from), "{from}");
        let text = before(old) + &after(&new.replace(from, to));
        let wrong = only_function(check(&text));
        assert_eq!(wrong.verdict, Verdict::Invalid, "{to}: {:?}", wrong.findings);
        assert!(wrong.findings.iter().any(|finding| finding.rule == rule), "{to}: {:?}", wrong.findings);
        assert_converts(&case_of(&[&text]).units[0]);
    }
}

#[track_caller]
fn assert_not_understood(report: FunctionReport, words: &str) {
    assert_eq!(report.verdict, Verdict::Inconclusive);
    assert!(report.findings[0].message.contains(words), "{}", report.findings[0].message);
}

#[test]
fn a_spill_carries_a_value_across_a_call() {
    assert_proves(
        &format!("%0:gr64 = COPY $rdi|{CALL}|$rax = COPY %0:gr64|RET 0, $rax"),
        &format!(
            "fi#0: size=8|fi#1: size=8|bb.0:|MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi|{CALL}|$rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg|RET 0, $rax"
        ),
        &[
            ("$rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg", "$rax = COPY $rdi", "destroyed"),
            ("MOV64rm %stack.0", "MOV64rm %stack.1", "misplaced"),
            ("$rax = MOV64rm", "$eax = MOV32rm", "misplaced"),
            ("fi#0: size=8", "fi#0: size=4", "constraint"),
        ],
    );
}

#[test]
fn a_narrow_write_keeps_the_rest_of_its_register() {
    assert_proves(
        "%0:gr64 = COPY $rdi|%1:gr8 = MOV8rm $rsi, 1, $noreg, 0, $noreg|$rax = COPY %0:gr64|$dl = COPY %1:gr8|RET 0, $rax, $dl",
        "$rax = COPY $rdi|$cl = MOV8rm $rsi, 1, $noreg, 0, $noreg|$dl = COPY $cl|RET 0, $rax, $dl",
        &[("$cl", "$ah", "overwritten")],
    );
}

#[test]
fn rematerialisation_must_compute_the_same() {
    assert_proves(
        &format!(
            "%0:gr64 = COPY $rbx|%1:gr64 = LEA64r %0:gr64, 1, $noreg, 10, $noreg|%2:gr32 = MOV32r0 implicit-def dead $eflags|{CALL}|$rax = COPY %1:gr64|$edx = COPY %2:gr32|RET 0, $rax, $edx"
        ),
        &format!("{CALL}|$rax = LEA64r $rbx, 1, $noreg, 10, $noreg|$edx = MOV32ri 0|RET 0, $rax, $edx"),
        &[
            ("10,", "11,", "miscomputed"),
            ("MOV32ri 0", "MOV32ri 1", "miscomputed"),
            ("LEA64r $rbx", "LEA64r $rbp", "misplaced"),
        ],
    );
}

#[test]
fn a_folded_operand_may_have_been_commuted() {
    let spill = "fi#0: size=16|fi#1: size=16|bb.0:|VMOVAPSmr %stack.0, 1, $noreg, 0, $noreg, $xmm0";
    assert_proves(
        "%0:vr128 = COPY $xmm0|%1:vr128 = COPY $xmm1|%2:vr128 = VPADDDrr %0:vr128, %1:vr128|$xmm0 = COPY %2:vr128|RET 0, $xmm0",
        &format!("{spill}|$xmm0 = VPADDDrm $xmm1, %stack.0, 1, $noreg, 0, $noreg|RET 0, $xmm0"),
        &[("$xmm1, %stack.0", "$xmm1, %stack.1", "misplaced")],
    );
    let subtraction = pair(
        "%0:vr128 = COPY $xmm0|%1:vr128 = COPY $xmm1|%2:vr128 = VPSUBDrr %0:vr128, %1:vr128|$xmm0 = COPY %2:vr128|RET 0, $xmm0",
        &format!("{spill}|$xmm0 = VPSUBDrm $xmm1, %stack.0, 1, $noreg, 0, $noreg|RET 0, $xmm0"),
    );
    assert_eq!(subtraction.verdict, Verdict::Invalid);
}

#[test]
fn ties_and_classes_are_checked() {
    assert_proves(
        "%0:gr64 = COPY $rdi|%0:gr64 = IMUL64rr %0:gr64(tied-def 0), $rsi, implicit-def dead $eflags|$rax = COPY %0:gr64|RET 0, $rax",
        "$rax = COPY $rdi|$rax = IMUL64rr $rax(tied-def 0), $rsi, implicit-def dead $eflags|RET 0, $rax",
        &[
            ("IMUL64rr $rax", "IMUL64rr $rdi", "constraint"),
            ("$rax = IMUL64rr $rax", "$xmm0 = IMUL64rr $xmm0", "constraint"),
        ],
    );
}

#[test]
fn an_early_clobber_overlaps_no_input() {
    let asm = |result, input| {
        format!(
            "INLINEASM &\"\" [attdialect], $0:[regdef-ec:GPR64], def early-clobber {result}, $1:[reguse:GPR64], {input}"
        )
    };
    assert_proves(
        &format!("%0:gpr64 = COPY $x0|{}|$x0 = COPY %1:gpr64|RET_ReallyLR implicit $x0", asm("%1:gpr64", "%0:gpr64")),
        &format!("{}|$x0 = COPY $x8|RET_ReallyLR implicit $x0", asm("$x8", "$x0")),
        &[("$x8", "$x0", "constraint")],
    );
}

#[test]
fn an_undefined_value_may_be_anywhere() {
    let code = |first, second, last| {
        format!(
            "bb.0:|successors: %bb.1, %bb.2|{first}|BEQ $x10, $x0, %bb.2|bb.1:|successors: %bb.2|{second}|bb.2:|{last}|PseudoRET implicit $x10"
        )
    };
    assert_proves(
        &code("%0:gpr = IMPLICIT_DEF", "%0:gpr = LD $x11, 0", "$x10 = COPY %0:gpr"),
        &code("", "$x12 = LD $x11, 0", "$x10 = COPY $x12"),
        &[("COPY $x12", "COPY $x13", "misplaced")],
    );
}

#[test]
fn the_real_miscompile_is_a_missing_reload_in_the_landing_pad() {
    let log = read(LANDING_PAD);
    let finding = &only_function(check(&log)).findings[0];
    assert_eq!(finding.message, "$x1 is overwritten while %2 is still needed");
    assert_eq!(finding.cause.as_ref().unwrap().sentence, "A missing reload: at bb.2#5, %2 is in %stack.0, not in $x1.");
    let call = log.rfind("  BL @show").unwrap();
    let mended = format!("{}  $x1 = LDRXui %stack.0, 0\n{}", &log[..call], &log[call..]);
    assert_eq!(only_function(check(&mended)).verdict, Verdict::Valid);
}

#[test]
fn other_output_around_and_inside_a_log_changes_nothing() {
    let log = read(LANDING_PAD);
    let noisy = format!(
        "[ 50%] Building a.o\n{}make: done\n",
        log.replace("\nbb.2", "\nwarning: unused variable\nbb.2").replace('\n', "\r\n")
    );
    assert_eq!(essence(&only_function(check(&noisy))), essence(&only_function(check(&log))));
}

#[test]
fn a_log_that_is_cut_off_still_gives_the_whole_functions() {
    let log = read(LANDING_PAD);
    let report = check(&format!("{log}{}", log[..log.len() / 4].replace("pad_arg", "other")));
    assert_eq!(
        (report.functions[0].verdict, report.errors[0].message.as_str()),
        (Verdict::Invalid, "the listing of other does not end")
    );
}

#[test]
fn a_mask_that_is_cut_short_is_completed_only_if_it_is_known() {
    let with_mask = |mask: &str| {
        let call = format!("CALL64pcrel32 @g, <regmask {mask}>, implicit $rsp");
        pair(
            &format!("%0:gr64 = COPY $rdi|{call}|$rax = COPY %0:gr64|RET 0, $rax"),
            &format!("$r15 = COPY $rdi|{call}|$rax = COPY $r15|RET 0, $rax"),
        )
    };
    let known = "$bh $bl $bp $bph $bpl $bx $ebp $ebx $hbp $hbx $rbp $rbx $r12 $r13 $r14 $r15 $r12b $r13b $r14b $r15b $r12bh $r13bh $r14bh $r15bh \
        $r12d $r13d $r14d $r15d $r12w $r13w $r14w $r15w $r12wh and 3 more...";
    assert_eq!(with_mask(known).verdict, Verdict::Valid);
    assert_not_understood(with_mask("$bh $rbx and 900 more..."), "-print-regmask-num-regs=-1");
}

#[test]
fn one_half_is_never_valid_and_gets_the_command() {
    let old = only_function(check(&before("%0:gr64 = COPY $rdi|RET 0")));
    assert_eq!(old.verdict, Verdict::WellFormed);
    assert!(old.notes[0].contains("-print-after=virtregrewriter"));
    let new = only_function(check(&after("$rax = COPY $rdi|RET 0")));
    assert_eq!((new.verdict, new.findings[0].rule.as_str()), (Verdict::Inconclusive, "missing-listing"));
    assert!(new.findings[0].help.as_ref().unwrap().contains("-print-before=greedy"));
}

#[test]
fn mir_files_pair_in_either_order() {
    let file = |triple: &str, body: &str| {
        format!(
            "--- |\n  target triple = \"{triple}\"\n...\n---\nname: f\nbody: |\n  bb.0:\n    {}\n...\n",
            body.replace('|', "\n    ")
        )
    };
    let report = |triple, new: &str| {
        let old = file(triple, "%0:gpr64 = COPY $x0|BL @g, csr_aarch64_aapcs|$x0 = COPY %0|RET_ReallyLR implicit $x0");
        let new = file(
            triple,
            &format!("{new} = COPY $x0|BL @g, csr_aarch64_aapcs|$x0 = COPY {new}|RET_ReallyLR implicit $x0"),
        );
        only_function(regscope::check([("b.mir", new), ("a.mir", old)], &Options::default()))
    };
    assert_eq!(
        [report("aarch64", "$x19").verdict, report("aarch64", "$x9").verdict],
        [Verdict::Valid, Verdict::Invalid]
    );
    assert_not_understood(
        report("powerpc64le-linux", "$x19"),
        "COPY is not understood: the target powerpc64le-linux is not covered",
    );
}

#[test]
fn what_is_not_understood_is_inconclusive_even_beside_a_fault() {
    let with = |old: &str, new: &str| {
        pair(
            &format!("%0:gr64 = COPY $rdi|{old}|$rax = COPY %0:gr64|RET 0, $rax"),
            &format!("{new}|$rax = COPY $rsi|RET 0, $rax"),
        )
    };
    assert_eq!(with("", "").verdict, Verdict::Invalid);
    assert_not_understood(with("FROBNICATE $rdi", "FROBNICATE $rdi"), "FROBNICATE is not understood");
    assert_not_understood(
        with("%1:tile = PTILEZEROV $di, $si", "$tmm0 = PTILEZEROV $di, $si"),
        "PTILEZEROV is not understood: AMX",
    );
    assert_not_understood(pair("$rax = COPY $rdi|CLEANUPRET", "$rax = COPY $rsi|CLEANUPRET"), "Windows funclets");
    assert_not_understood(with("MOV64mr $rdi, 1, $noreg, 0, $noreg, $rsi", ""), "nothing after allocation matches it");
    let vector = pair("PseudoRET", "dead $x0 = PseudoVSETIVLI 2, 216, implicit-def $vl, implicit-def $vtype|PseudoRET");
    assert_not_understood(vector, "PseudoVSETIVLI is not understood");
}

#[test]
fn rows_say_what_they_stand_for_and_where_they_come_from() {
    let text = before(
        "%0:gr64 = COPY $rdi|%1:gr32 = MOV32ri 7|CMP64rr $rsi, %0:gr64, implicit-def $eflags; src/a.c:3:9|$eax = COPY %1:gr32|RET 0, $eax",
    ) + &after(
        "fi#0: size=8|bb.0:|MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi|CMP64rm $rsi, %stack.0, 1, $noreg, 0, $noreg, implicit-def $eflags|$eax = MOV32ri 7|RET 0, $eax",
    );
    let svg = regscope_view::svg::render(&mut crate::support::viewer(&case_of(&[&text]).units[0]));
    for shown in [">folded reload of %0<", ">rematerialises %1<", ">a.c:3<", "CMP64rm $rsi, [%stack.0]<"] {
        assert!(svg.contains(shown), "{shown}");
    }
}

#[test]
fn only_dead_code_may_go_missing() {
    let load = "dead %0:gr32 = MOV32rm $rdi, 1, $noreg, 0, $noreg";
    assert_eq!(pair(&format!("{load}|RET 0"), "RET 0").verdict, Verdict::Valid);
    for lost in [
        r#"INLINEASM &"hlt" [sideeffect] [attdialect], $0:[clobber], implicit-def dead early-clobber $eflags"#,
        &format!("{load} :: (load seq_cst (s32))"),
        &format!("{load} :: (volatile load (s32))"),
        "EH_LABEL <mcsymbol .Ltmp0>",
        "CMP32ri $edi, 1, implicit-def dead $eflags",
    ] {
        assert_not_understood(pair(&format!("{lost}|RET 0"), "RET 0"), "nothing after allocation matches it");
    }
}

/// Found by fuzzing: the two stages of reading disagreed on what a blank is.
#[test]
fn a_key_after_a_form_feed_starts_no_function() {
    let report = check("name: f\nbody: |\n  bb.0:\n\x0cname: g\nbody: |\n  bb.0:\n");
    assert_eq!(report.functions.len() + report.errors.len(), 1);
}
