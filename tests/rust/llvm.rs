//! LLVM's logs and MIR files as wholes: their passes, their targets and their damage. `llvm_cases` has the rules.

use crate::cuts::assert_cuts_are_named;
use crate::llvm_cases::dump;
use crate::support::{case_of, check, essence, only_function, read};
use regscope::{Options, Report, Verdict};

const LANDING_PAD: &str = "web/examples/landing-pad.log";
const SPILL: &str = "allocation/a-spill-carries-a-value-across-a-call.log";

fn verdicts(report: &Report) -> Vec<Verdict> {
    report.functions.iter().map(|function| function.verdict).collect()
}

fn named(log: &str, name: &str) -> String {
    log.replace("function f", &format!("function {name}"))
}

/// Each listing of a log, with its heading.
fn listings(log: &str) -> Vec<&str> {
    log.split_inclusive("# End machine code for function f.\n").collect()
}

fn mir_pair() -> [String; 2] {
    ["before", "after"].map(|side| dump(&format!("machine/attributes-aarch64.{side}.mir")))
}

/// A MIR file with a second function like its first.
fn doubled(mir: &str) -> String {
    mir.to_owned() + &mir[mir.find("---\nname: f").unwrap()..].replace("name: f", "name: g")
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
    let inside = log.replace("\nbb.2", "\nwarning: unused variable\nbb.2").replace('\n', "\r\n");
    let noisy = format!("[ 50%] Building a.o\n{inside}make: done\n");
    assert_eq!(essence(&only_function(check(&noisy))), essence(&only_function(check(&log))));
}

#[test]
fn a_log_that_is_cut_off_still_gives_the_whole_functions() {
    let log = read(LANDING_PAD);
    let report = check(&format!("{log}{}", log[..log.len() / 4].replace("pad_arg", "other")));
    assert_eq!(verdicts(&report), [Verdict::Invalid, Verdict::Inconclusive]);
    assert_eq!(report.functions[1].findings[0].message, "the log is cut off inside the listing of other");
}

#[test]
fn a_cut_in_a_log_is_named() {
    let log = named(&dump("machine/setjmp.log"), "g") + &dump(SPILL);
    assert_cuts_are_named(&[("ra.log", &log)], |left| {
        left.trim_end().ends_with("function g.") && left.contains("(virtregrewriter)")
    });
}

#[test]
fn a_heading_that_other_output_follows_is_a_cut() {
    let log = dump(SPILL);
    let cut = format!("{log}{}\nmake: *** [all] Killed\n", log.lines().next().unwrap());
    for rest in [String::new(), named(&log, "g")] {
        let errors = check(&(cut.clone() + &rest)).errors;
        assert!(errors[0].message.contains("cut off"), "{errors:?}");
        assert_eq!(errors[0].line, Some(log.lines().count() as u32 + 1));
    }
}

#[test]
fn a_cut_in_either_mir_file_is_named() {
    let [before, after] =
        mir_pair().map(|file| doubled(&file).replacen("--- |\n", "--- |\n  ; ModuleID = 'a.ll'\n", 1));
    assert_cuts_are_named(&[("a.mir", &before), ("b.mir", &after)], |_| false);
}

#[test]
fn a_function_that_does_not_reach_the_allocator_as_the_others_do_is_cut() {
    let log = dump("pipeline/five-passes.log");
    let early = named(&listings(&log)[..2].concat(), "g");
    assert_eq!(verdicts(&check(&early)), [Verdict::WellFormed]);
    assert_eq!(check(&(log + &early)).functions[1].findings[0].rule, "truncated");
}

#[test]
fn two_compiles_in_one_log_are_judged_or_named_and_never_blamed() {
    let logs = [dump("machine/setjmp.log"), named(&dump(SPILL), "g"), dump(SPILL)];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..600 {
        // Unbuffered output is mixed inside lines too.
        let separator = if round % 2 == 0 { '\n' } else { ',' };
        let mut pieces = [&logs[0], &logs[1 + round / 2 % 2]].map(|log| log.split_inclusive(separator).peekable());
        let mut mixed = String::new();
        while pieces.iter_mut().any(|rest| rest.peek().is_some()) {
            let count = random.usize(1..[3, 12, 60][round % 3]);
            mixed.extend(pieces[random.usize(..2)].by_ref().take(count));
        }
        let report = check(&mixed);
        let is_named = !report.errors.is_empty() || verdicts(&report).contains(&Verdict::Inconclusive);
        assert!(is_named || verdicts(&report) == [Verdict::Valid; 2], "{mixed}");
        assert!(!verdicts(&report).iter().any(|verdict| verdict.is_failure()), "{mixed}");
    }
}

#[test]
fn one_half_is_never_valid_and_gets_the_command() {
    let log = dump(SPILL);
    let [before, after] = listings(&log)[..] else { panic!() };
    for (half, rule) in [(before, "truncated"), (after, "missing-listing")] {
        let function = only_function(check(half));
        assert_eq!((function.verdict, function.findings[0].rule.as_str()), (Verdict::Inconclusive, rule));
        assert!(function.findings[0].help.as_ref().unwrap().contains("-print-before=greedy"));
    }
    let earlier =
        only_function(check(&before.replace("Before Greedy Register Allocator (greedy)", "After Sink (machine-sink)")));
    assert_eq!(earlier.verdict, Verdict::WellFormed);
    assert!(earlier.notes[0].contains("-print-after=virtregrewriter"));
}

#[test]
fn mir_files_pair_in_either_order_whatever_their_names() {
    let [before, after] = mir_pair();
    let wrong = after.replace("STRXui $x18", "STRXui $x17");
    for names in [["a.mir", "b.mir"], ["after.mir", "after-before-fix.mir"]] {
        for (after, verdict) in [(&after, Verdict::Valid), (&wrong, Verdict::Invalid)] {
            let files = [(names[0], &before), (names[1], after)];
            assert_eq!(verdicts(&regscope::check(files, &Options::default())), [verdict]);
            assert_eq!(verdicts(&regscope::check([files[1], files[0]], &Options::default())), [verdict]);
        }
    }
}

#[test]
fn a_tie_that_holds_in_one_mir_file_must_hold_in_the_next() {
    let mir = |input: &str| {
        let code = format!("%1:gr32 = COPY %0\n    %1:gr32 = AND32ri {input}, 254, implicit-def dead $eflags");
        format!(
            "---\nname: f\nbody: |\n  bb.0:\n    %0:gr32 = COPY $edi\n    {code}\n    $eax = COPY %1\n    RET 0, $eax\n...\n"
        )
    };
    let verdict = |pass: &str, [before, after]: [&str; 2]| {
        let mut options = Options::default();
        options.pass = Some(pass.into());
        only_function(regscope::check([("before.mir", mir(before)), ("after.mir", mir(after))], &options)).verdict
    };
    assert_eq!(verdict("machine-scheduler", ["%1", "%0"]), Verdict::Invalid);
    assert_eq!(verdict("machine-scheduler", ["%0", "%1"]), Verdict::Valid);
    assert_eq!(verdict("twoaddressinstruction", ["%0", "%1"]), Verdict::Valid);
}

#[test]
fn a_mir_file_beside_a_log_is_read_too() {
    let report = check(&(named(&dump(SPILL), "g") + &dump("verifier/properties-hold.mir")));
    assert_eq!((verdicts(&report), report.errors), (vec![Verdict::Valid, Verdict::WellFormed], Vec::new()));
}

#[test]
fn a_small_function_takes_the_width_of_its_log_or_names_no_target() {
    let rv32 = dump("machine/target-rv32.log");
    let small = named(&rv32.replace("  SW $x10, %stack.0, 0\n  $x10 = LW %stack.0, 0\n", ""), "small");
    let rv64 = dump("machine/reserved-riscv64.log");
    for (rest, verdict, target) in
        [("", Verdict::Valid, None), (&rv64, Verdict::Valid, Some("riscv64")), (&rv32, Verdict::Valid, Some("riscv32"))]
    {
        let function = &check(&(small.clone() + rest)).functions[0];
        assert_eq!((function.verdict, function.target.as_deref()), (verdict, target));
    }
}

#[test]
fn a_verdict_says_which_dumps_it_is_about() {
    let function = only_function(check(&dump("pipeline/five-passes.log")));
    let scope = "compared each dump with the next, from the one after finalize-isel to the one after branch-folder; \
                 no earlier or later pass is validated";
    assert_eq!(function.scope.as_deref(), Some(scope));

    let function = only_function(check(&listings(&dump("pipeline/five-passes.log"))[2..4].concat()));
    let scope =
        "compared the dump after machine-scheduler with the one after virtregrewriter; no other pass is validated";
    assert_eq!(function.scope.as_deref(), Some(scope));
}

#[test]
fn rows_say_what_they_stand_for_and_where_they_come_from() {
    let svg = regscope_view::svg::render(
        &mut crate::support::viewer(&case_of(&[&dump("allocation/remarks.log")]).units[0]),
        0,
    );
    for shown in [">folded reload of %0<", ">rematerialises %1<", ">a.c:3<", "CMP64rm $rsi, [%stack.0]<"] {
        assert!(svg.contains(shown), "{shown}");
    }
}

#[test]
fn a_log_of_many_passes_names_the_first_that_goes_wrong() {
    let log = dump("pipeline/five-passes.log");
    for (first, verdict, culprit, innocent) in [
        (1, Verdict::Malformed, "machine-sink", "finalize-isel"),
        (2, Verdict::Malformed, "machine-scheduler", "machine-sink"),
        (3, Verdict::Invalid, "virtregrewriter", "machine-scheduler"),
        (4, Verdict::Malformed, "branch-folder", "virtregrewriter"),
    ] {
        let dumps = listings(&log);
        let wrong = dumps[..first].concat() + &dumps[first..].concat().replace("liveins: $edi", "liveins: $esi");
        let report = only_function(check(&wrong));
        let (finding, help) = (&report.findings[0], report.findings[0].help.as_ref().unwrap());
        assert_eq!((report.verdict, finding.place.text.ends_with("= COPY $edi")), (verdict, true));
        let names_both =
            help.contains(&format!("({culprit}); it was well-formed")) && help.ends_with(&format!("({innocent})"));
        assert!(names_both, "{help}");

        let linked = case_of(&[&wrong]).units[0].excerpts()[0].restore().unwrap();
        let linked = only_function(check(&linked.text));
        assert_eq!((essence(&linked), &linked.findings[0].help), (essence(&report), &finding.help));
    }
}

#[test]
fn a_fault_in_liveness_and_in_value_flow_keeps_its_story() {
    let report =
        only_function(check(&dump("pipeline/five-passes.log").replace("$eax = COPY $edi", "$eax = COPY $esi")));
    assert_eq!(report.verdict, Verdict::Invalid);
    assert!(!report.findings[0].story.is_empty());
    assert!(report.findings.iter().any(|finding| finding.rule == "liveness"));
}

/// Found by fuzzing: the two stages of reading disagreed on what a blank is.
#[test]
fn a_key_after_a_form_feed_starts_no_function() {
    let report = check("name: f\nbody: |\n  bb.0:\n\x0cname: g\nbody: |\n  bb.0:\n");
    assert_eq!(report.functions.len() + report.errors.len(), 1);
}

/// A machine with two registers, which LLVM does not have.
const OWN_TABLE: &str = "target triple toy-none
target pointer-size 2
target byte-order little
target stack-pointer sp
register a a:0:2
register b b:0:2
register sp sp:0:2
class word 1 2
members word : a b
shape 1 - - : COPY
shape 1l word - # : FETCH
shape 0s word - # : STASH
shape 0etbx : LEAVE
target load 2 FETCH
target store 2 STASH
";

#[test]
fn a_table_that_comes_with_a_log_describes_a_new_target() {
    let log = dump("machine/target-rv32.log").replace("PseudoRET", "LEAVE").replace("gpr", "word");
    let log = log.replace("$x10", "$a").replace("SW", "STASH").replace("LW", "FETCH");
    let with = |table: &str, log: &str| crate::llvm_cases::check(&[table.to_owned(), log.to_owned()]);

    assert_eq!(only_function(check(&log)).verdict, Verdict::Inconclusive);
    let function = only_function(with(OWN_TABLE, &log));
    assert_eq!((function.verdict, function.target.as_deref()), (Verdict::Valid, Some("toy")));
    assert_eq!(only_function(with(OWN_TABLE, &log.replace("STASH $a", "STASH $b"))).verdict, Verdict::Invalid);
    let without_loads = OWN_TABLE.replace("target load 2 FETCH\n", "");
    assert_eq!(only_function(with(&without_loads, &log)).verdict, Verdict::Inconclusive);

    for (broken, words) in [("register sp sp:0:2\n", "no register sp"), ("target pointer-size 2\n", "pointer-size")] {
        let report = with(&OWN_TABLE.replace(broken, ""), &log);
        assert!(report.errors[0].message.contains(words), "{:?}", report.errors);
    }
}

#[test]
fn the_command_applies_a_table_to_a_log_that_it_would_read_in_pieces() {
    let one = dump("machine/target-rv32.log").replace("PseudoRET", "LEAVE").replace("gpr", "word");
    let one = one.replace("$x10", "$a").replace("SW", "STASH").replace("LW", "FETCH");
    let count = 2 * (1 << 20) / one.len();
    let log: String = (0..count).map(|number| named(&one, &format!("f{number}"))).collect();
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("table.txt");
    std::fs::write(&table, OWN_TABLE).unwrap();
    std::fs::write(table.with_file_name("ra.log"), log).unwrap();
    let files = [&table, &table.with_file_name("ra.log")].map(|path| path.to_str().unwrap().to_owned());
    let (code, out, errors) = crate::command::run(&["check", &files[0], &files[1]], "");
    assert!(code == 0 && out.ends_with(&format!("{count} functions: {count} valid\n")), "{errors}");
}

#[test]
fn a_table_for_a_newer_llvm_adds_its_opcodes() {
    let log = dump("machine/target-loongarch.log").replace("ADD_D $r4, $r5", "ADD_D $r4, $r5\n  NEWEST $r5");
    let table = crate::support::read("crates/llvm/tables/loongarch64.txt");
    let table = format!("target triple loongarch64-linux-gnu\n{table}shape 0e gpr : NEWEST\n");
    assert_eq!(only_function(check(&log)).verdict, Verdict::Inconclusive);
    assert_eq!(only_function(crate::llvm_cases::check(&[table, log])).verdict, Verdict::Valid);
}

const AMDGPU_TABLE: &str = "target triple amdgcn-amd-amdhsa
register exec exec:0:8
register sgpr32 sgpr32:0:4
register sgpr33 sgpr33:0:4
register vgpr0 vgpr0:0:4
register vgpr1 vgpr1:0:4
class vgpr_32 1 4
members vgpr_32 : vgpr0 vgpr1
shape 1 - - : COPY S_MOV_B64
shape 0etbxv : SI_RETURN
";

#[test]
fn amdgpu_is_proved_only_while_the_lanes_stay_the_same() {
    let log = dump("machine/target-rv32.log").replace("PseudoRET", "SI_RETURN").replace("$x10", "$vgpr0");
    let log = log.replace("%0:gpr", "%0:vgpr_32").replace("  SW $vgpr0, %stack.0, 0\n", "  $vgpr1 = COPY $vgpr0\n");
    let log = log.replace("LW %stack.0, 0", "COPY $vgpr1");
    let verdict = |log: &str| only_function(crate::llvm_cases::check(&[AMDGPU_TABLE.into(), log.into()])).verdict;

    assert!(only_function(check(&log)).findings[0].message.contains("AMDGPU with no table"));
    assert_eq!(verdict(&log), Verdict::Valid);
    assert_eq!(verdict(&log.replace("  $vgpr1 = COPY $vgpr0\n", "")), Verdict::Invalid);
    assert_eq!(verdict(&log.replace("  SI_RETURN", "  $exec = S_MOV_B64 1\n  SI_RETURN")), Verdict::Inconclusive);
}

#[test]
fn a_broken_rule_of_frames_brings_no_other_finding_with_it() {
    let widening = "  $w1 = MOVZWi 1, 0\n  $x2 = SUBREG_TO_REG 0, $w1, %subreg.sub_32\n  $x19 = ANDXrr $x0, $x2";
    let log = dump("frames/an-offset-fits-its-instruction-aarch64.log").replace("  $x19 = MOVZXi 1, 0", widening);
    assert_eq!(only_function(check(&log)).verdict, Verdict::Valid);
    let report = only_function(check(&log.replace("$sp, 63", "$sp, 64")));
    assert_eq!(report.verdict, Verdict::Invalid);
    assert!(report.findings.iter().all(|finding| finding.message.contains("cannot encode")), "{:?}", essence(&report));
}
