//! Logs and MIR files that span LLVM's passes: which pass answers for what, and what is made of it.

use crate::command::run;
use crate::support::{case_of, check, essence, only_function};
use itertools::Itertools;
use regscope::{FunctionReport, Options, Verdict};
use regscope_view::link;
use regscope_view::report::PassReport;
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Stdio};

const SSA: &str = "IsSSA, TracksLiveness";
const TIED: &str = "NoPHIs, TracksLiveness, TiedOpsRewritten";
const ALLOCATED: &str = "NoPHIs, TracksLiveness, NoVRegs, TiedOpsRewritten";

/// Each returns its first argument, but for `WRONG` and `MISCOPIED`.
const SELECTED: &str = "%0:gr64 = COPY $rdi\n%1:gr64 = COPY $rsi\n%2:gr64 = COPY %0:gr64\n$rax = COPY %2:gr64";
const SHORTER: &str = "%0:gr64 = COPY $rdi\n%1:gr64 = COPY $rsi\n$rax = COPY %0:gr64";
const WRONG: &str = "%0:gr64 = COPY $rdi\n%1:gr64 = COPY $rsi\n$rax = COPY %1:gr64";
const NEGATED_TWICE: &str = "%0:gr64 = COPY $rdi\n%1:gr64 = NOT64r %0:gr64(tied-def 0)\n\
                             %2:gr64 = NOT64r %1:gr64(tied-def 0)\n$rax = COPY %2:gr64";
const IN_REGISTERS: &str = "$rcx = COPY $rdi\n$rax = COPY $rcx";
const FORWARDED: &str = "$rax = COPY $rdi";
const MISCOPIED: &str = "$rax = COPY $rsi";

fn body(code: &str) -> String {
    format!("bb.0:\n  liveins: $rdi, $rsi\n  {}\n  RET 0, $rax\n", code.replace('\n', "\n  "))
}

fn listing(heading: &str, properties: &str, code: &str) -> String {
    format!(
        "{heading}\n# Machine code for function f: {properties}\n\n{}\n# End machine code for function f.\n\n",
        body(code)
    )
}

fn changed(pass: &str, properties: &str, code: &str) -> String {
    listing(&format!("*** IR Dump After Some Title ({pass}) on f ***"), properties, code)
}

fn before(pass: &str, properties: &str, code: &str) -> String {
    listing(&format!("# *** IR Dump Before Some Title ({pass}) ***:"), properties, code)
}

fn after(pass: &str, properties: &str, code: &str) -> String {
    listing(&format!("# *** IR Dump After Some Title ({pass}) ***:"), properties, code)
}

/// As `-print-changed` writes it, with the code after `machine-cse` and after the second `machine-cp`.
fn whole_pipeline(middle: &str, last: &str) -> String {
    let allocated = if middle == WRONG { IN_REGISTERS.replace("$rdi", "$rsi") } else { IN_REGISTERS.into() };
    [
        changed("x86-isel", SSA, NEGATED_TWICE),
        changed("peephole-opt", SSA, SELECTED),
        changed("machine-cse", SSA, middle),
        changed("livevars", SSA, &middle.replace("COPY $", "COPY killed $")),
        changed("twoaddressinstruction", TIED, middle),
        changed("virtregrewriter", ALLOCATED, &format!("$rdx = COPY $rdi\n{allocated}")),
        changed("machine-cp", ALLOCATED, &allocated),
        changed("machine-cp", ALLOCATED, last),
    ]
    .concat()
}

fn passes(function: &FunctionReport) -> String {
    function.passes.iter().map(|pass| format!("{} {}", pass.name, pass.verdict)).join(", ")
}

#[track_caller]
fn assert_passes(log: &str, verdict: Verdict, expected: &str) -> FunctionReport {
    let function = only_function(check(log));
    assert_eq!((function.verdict, &*passes(&function)), (verdict, expected), "{:#?}", function.findings);
    assert_link_agrees(&case_of(&[log]).units[0]);
    function
}

#[track_caller]
fn assert_link_agrees(unit: &regscope_formats::Unit) {
    let function = FunctionReport::check(unit).unwrap();
    let linked = only_function(check(&link::url("https://example.org/", unit, &Default::default())));
    assert_eq!(essence(&linked), essence(&function));
    let pass = |function: &FunctionReport| function.findings.first().map(|finding| finding.pass.clone());
    assert_eq!(pass(&linked), pass(&function));
    assert_eq!(regscope_core::verdict(&unit.lower().unwrap()), function.verdict);
}

#[test]
fn each_changed_pair_gets_a_verdict() {
    let expected = "peephole-opt not-validated, machine-cse valid, livevars unchanged, twoaddressinstruction unchanged, \
                    virtregrewriter valid, machine-cp valid, machine-cp valid";
    let log = whole_pipeline(SHORTER, FORWARDED);
    assert_passes(&log, Verdict::Valid, expected);
    let omitted = "*** IR Dump After Machine code sinking (machine-sink) on f omitted because no change ***\n";
    assert_passes(&(log.replace("*** IR", &format!("{omitted}*** IR")) + omitted), Verdict::Valid, expected);
}

#[test]
fn the_first_wrong_pass_is_named_and_told() {
    let log = whole_pipeline(WRONG, FORWARDED);
    let expected = "peephole-opt not-validated, machine-cse invalid, livevars unchanged, twoaddressinstruction unchanged, \
                    virtregrewriter valid, machine-cp valid, machine-cp invalid";
    let function = assert_passes(&log, Verdict::Invalid, expected);
    assert_eq!(function.findings[0].pass.as_deref(), Some("machine-cse"));
    assert!(!function.findings[0].story.is_empty());

    let (code, text, _) = run(&["check", "-"], &log);
    let line = "f: invalid in machine-cse; 2 passes proved; 2 invalid (machine-cse, machine-cp); 1 not validated (peephole-opt)";
    assert_eq!((code, text.lines().next()), (1, Some(line)));
    assert!(text.contains("\n  earlier passes that were not proved: peephole-opt\n"), "{text}");
    assert!(!text.contains("no other pass is validated"), "{text}");

    let report: Value = serde_json::from_str(&run(&["check", "--json", "-"], &log).1).unwrap();
    assert_eq!(report["functions"][0]["passes"][0], json!({"name": "peephole-opt", "verdict": "not-validated"}));
    assert_eq!(report["functions"][0]["findings"][0]["pass"], "machine-cse");
    for command in ["convert", "reduce"] {
        let again = only_function(check(&run(&[command, "-"], &log).1));
        assert_eq!((again.verdict, &again.findings[0].rule), (Verdict::Invalid, &function.findings[0].rule));
    }
}

#[test]
fn a_link_holds_only_the_two_listings() {
    let case = case_of(&[&whole_pipeline(SHORTER, MISCOPIED)]);
    let text = case.units[0].excerpts()[0].restore().unwrap().text;
    assert_eq!(text.matches("# Machine code for").count(), 2);
    assert_link_agrees(&case.units[0]);
    for (index, pass) in PassReport::all(&case.units[0]).iter().enumerate() {
        let unit = case.units[0].at_pass(index).unwrap();
        assert_eq!(PassReport::all(&unit), std::slice::from_ref(pass));
        assert_link_agrees(&unit);
    }
}

#[test]
fn a_pass_is_chosen_by_its_name_and_its_run() {
    let log = whole_pipeline(SHORTER, MISCOPIED);
    let first_line = |pass: &str| {
        let (code, text, errors) = run(&["check", "-", "--pass", pass], &log);
        (code, (text + &errors).lines().next().unwrap().to_owned())
    };
    assert_eq!(first_line("machine-cse"), (0, "f: valid; 1 pass proved".into()));
    assert_eq!(first_line("machine-cp,1"), (0, "f: valid; 1 pass proved".into()));
    assert_eq!(first_line("machine-cp,2"), (1, "f: invalid in machine-cp".into()));
    assert_eq!(first_line("MachineCopyPropagationPass"), first_line("machine-cp,2"));
    assert_eq!(first_line("greedy"), (0, "f: valid".into()));
    assert_eq!(first_line("peephole-opt"), (3, "f: inconclusive in peephole-opt".into()));
    for absent in ["machine-cp,3", "machine-cp,0", "postmisched"] {
        assert_eq!(first_line(absent), (2, format!("error: no function has listings from around the pass `{absent}`")));
    }
    assert!(
        run(&["check", "-", "--pass", "x"], &log).2.contains("the passes are: peephole-opt, machine-cse, livevars")
    );
    let converted = run(&["convert", "-", "--pass", "machine-cse"], &log).1;
    assert_eq!(only_function(check(&converted)).verdict, Verdict::Valid);
}

#[test]
fn before_and_after_pair_up_and_the_gaps_are_left_alone() {
    let early = before("machine-cse", SSA, SELECTED) + &after("machine-cse", SSA, SHORTER);
    let late = |code| before("machine-cp", ALLOCATED, MISCOPIED) + &after("machine-cp", ALLOCATED, code);
    assert_passes(&early, Verdict::Valid, "machine-cse valid");
    assert_passes(&late(FORWARDED), Verdict::Invalid, "machine-cp invalid");
    let function =
        assert_passes(&(early + &late(MISCOPIED)), Verdict::Valid, "machine-cse valid, machine-cp unchanged");
    let scope = "compared the dumps around machine-cse, machine-cp; no other pass is validated";
    assert_eq!(function.scope.as_deref(), Some(scope));
    assert_passes(&late(MISCOPIED), Verdict::Valid, "machine-cp unchanged");

    let wide = before("machine-cp", ALLOCATED, IN_REGISTERS) + &after("x86-pseudo", ALLOCATED, FORWARDED);
    assert_passes(&wide, Verdict::Valid, "machine-cp valid");
}

#[test]
fn a_pass_that_may_not_have_run_alone_is_never_invalid() {
    let listed = after("machine-cse", SSA, SELECTED) + &after("machine-sink", SSA, WRONG);
    let filtered = changed("machine-cse", SSA, SELECTED) + &changed("machine-sink", SSA, WRONG);
    let skipped = "*** IR Dump After Peephole Optimizations (peephole-opt) on f filtered out ***\n";
    let said_so = changed("x86-isel", SSA, SELECTED) + skipped + &changed("machine-sink", SSA, WRONG);
    let lacks_one = changed("x86-isel", SSA, SELECTED) + &changed("machine-sink", TIED, WRONG);
    for log in [&listed, &filtered, &said_so, &lacks_one] {
        let function = assert_passes(log, Verdict::Inconclusive, "machine-sink inconclusive");
        assert!(function.findings[0].help.as_ref().unwrap().contains("-print-before=machine-sink"));
    }
    let idle = ["finalize-isel", "slotindexes", "localstackalloc"].map(|pass| after(pass, SSA, SELECTED)).concat();
    let expected = "slotindexes unchanged, localstackalloc unchanged, machine-cse unchanged, machine-sink invalid";
    assert_passes(&(idle + &listed), Verdict::Invalid, expected);
}

#[test]
fn a_pass_outside_the_table_is_valid_or_not_validated() {
    let around = |code| before("peephole-opt", SSA, SELECTED) + &after("peephole-opt", SSA, code);
    assert_passes(&around(SHORTER), Verdict::Valid, "peephole-opt valid");
    assert_passes(&around(WRONG), Verdict::Inconclusive, "peephole-opt not-validated");
}

#[test]
fn a_pass_with_no_name_on_the_command_line_goes_by_its_title() {
    let log = before("", SSA, SELECTED) + &after("", SSA, SHORTER);
    assert_eq!(passes(&only_function(check(&log))), "Some Title valid");
}

#[test]
fn the_pass_that_breaks_a_rule_of_form_is_to_blame() {
    let broken = SHORTER.replace("COPY $rsi", "COPY $rdx");
    let log = |pass, first: &str| {
        changed("x86-isel", SSA, first)
            + &changed(pass, SSA, &broken)
            + &changed("lrshrink", SSA, &broken.replace("%1", "%7"))
    };
    let function =
        assert_passes(&log("machine-cse", SELECTED), Verdict::Invalid, "machine-cse invalid, lrshrink inconclusive");
    assert_eq!((&*function.findings[0].rule, &*function.findings[0].place.text), ("liveness", "%1:gr64 = COPY $rdx"));
    assert_passes(&log("peephole-opt", SELECTED), Verdict::Malformed, "peephole-opt malformed, lrshrink inconclusive");
    let from_the_start = log("machine-cse", &SELECTED.replace("$rsi", "$rdx"));
    assert_passes(&from_the_start, Verdict::Malformed, "machine-cse malformed, lrshrink inconclusive");
}

#[test]
fn a_log_that_stops_inside_a_pass_does_not_pass_and_hides_no_earlier_fault() {
    let pair = before("machine-cse", SSA, SELECTED) + &after("machine-cse", SSA, SHORTER);
    let report = check(&(pair + &before("machine-cse", SSA, SELECTED).replace("function f", "function g")));
    assert_eq!((report.functions[0].verdict, &*report.functions[1].findings[0].rule), (Verdict::Valid, "truncated"));

    let cut = |middle| {
        let log = whole_pipeline(middle, FORWARDED);
        only_function(check(&log[..log.find("killed").unwrap()]))
    };
    assert_eq!(cut(SHORTER).findings[0].rule, "truncated");
    assert_eq!((cut(WRONG).verdict, cut(WRONG).findings[0].pass.as_deref()), (Verdict::Invalid, Some("machine-cse")));
}

#[test]
fn two_files_may_be_from_around_any_pass() {
    let mir = |code| {
        format!(
            "---\nname: f\ntracksRegLiveness: true\nbody: |\n  {}...\n",
            body(code).replace('\n', "\n  ").trim_end_matches(' ')
        )
    };
    let judge = |files: [(&str, String); 2], pass: Option<&str>| {
        let mut options = Options::default();
        options.pass = pass.map(Into::into);
        let function = only_function(regscope::check(files, &options));
        (function.verdict, passes(&function))
    };
    let files = |code| [("x.after.mir", mir(code)), ("x.before.mir", mir(SELECTED))];
    assert_eq!(judge(files(SHORTER), None), (Verdict::Valid, "unknown valid".into()));
    assert_eq!(judge(files(WRONG), None), (Verdict::Inconclusive, "unknown not-validated".into()));
    assert_eq!(judge(files(WRONG), Some("machine-cse")), (Verdict::Invalid, "machine-cse invalid".into()));
    assert_eq!(judge(files(FORWARDED), None), (Verdict::Valid, "regalloc valid".into()));
    assert_eq!(judge(files(MISCOPIED), Some("greedy")), (Verdict::Invalid, "regalloc invalid".into()));
    let allocated = |code| mir(code).replace("body:", "noVRegs: true\nbody:");
    let late = || [("1.mir", allocated(IN_REGISTERS)), ("2.mir", allocated(MISCOPIED))];
    assert_eq!(judge(late(), Some("machine-cp")), (Verdict::Invalid, "machine-cp invalid".into()));
    assert_eq!(judge(late(), None).0, Verdict::Inconclusive);
    let logs = [("1", after("machine-cse", SSA, WRONG)), ("2", before("machine-cse", SSA, SELECTED))];
    assert_eq!(judge(logs, None), (Verdict::Invalid, "machine-cse invalid".into()));

    assert_link_agrees(&case_of(&[&mir(SELECTED), &mir(WRONG)]).units[0].at_named_pass("machine-cse").unwrap());
    let strangers = case_of(&[&mir(SELECTED), &mir(WRONG), &mir(SHORTER)]);
    assert_eq!(strangers.units.len(), 3);
}

pub const MODULE: &str = "declare i32 @g(i32)
define i32 @f(i32 %n, i32 %step) {
entry:
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %got = call i32 @g(i32 %i)
  %more = add i32 %sum, %got
  %next = add i32 %i, %step
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %result = phi i32 [ 0, %entry ], [ %more, %loop ]
  ret i32 %result
}
define i64 @h(i64 %a, i64 %b) {
  %c = mul i64 %a, %b
  ret i64 %c
}
";
pub const TRIPLES: [&str; 3] = ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"];

/// What llc prints as it compiles a module.
pub fn llc(module: &str, triple: &str, flags: &str) -> String {
    let mut command = Command::new("llc-19");
    command.args(["-filetype=null", "-print-regmask-num-regs=-1", "-mtriple", triple]).args(flags.split(' '));
    if triple.starts_with("riscv") {
        command.args(["-mattr=+m,+d", "-target-abi=lp64d"]);
    }
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("llc-19 is installed");
    child.stdin.take().unwrap().write_all(module.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn every_way_to_print_the_whole_pipeline_gives_the_same_passes() {
    for (triple, level) in TRIPLES.into_iter().cartesian_product(["-O0", "-O2"]) {
        let proved = |flags: &str| {
            let report = check(&llc(MODULE, triple, &format!("{level} {flags}")));
            let verdicts = report.functions.iter().map(|function| function.verdict).collect_vec();
            assert_eq!((verdicts, report.errors), (vec![Verdict::Valid; 2], vec![]), "{triple} {level} {flags}");
            let valid = report.functions[0].passes.iter().filter(|pass| pass.verdict == regscope::PassVerdict::Valid);
            valid.map(|pass| pass.name.replace("virtregrewriter", "greedy")).collect_vec()
        };
        let quiet = proved("-print-changed=quiet");
        for pass in ["phi-node-elimination", if level == "-O0" { "regallocfast" } else { "greedy" }, "prologepilog"] {
            assert!(quiet.iter().any(|name| name == pass), "{triple} {level}: {quiet:?}");
        }
        for flags in ["-print-changed", "-print-after-all", "-print-before-all -print-after-all"] {
            assert_eq!(proved(flags), quiet, "{triple} {level} {flags}");
        }
    }
}

#[test]
fn callee_saved_registers_are_unchecked_only_where_the_frame_is_not_proved() {
    let says_so = |flags| {
        let functions = check(&llc(MODULE, TRIPLES[0], flags)).functions;
        functions.iter().map(|it| it.unchecked.iter().any(|gap| gap.starts_with("callee-saved"))).collect_vec()
    };
    assert_eq!(says_so("-print-changed=quiet"), [false, false]);
    assert_eq!(says_so("-print-changed=quiet -stop-before=prologepilog"), [true, false]);
    assert_eq!(says_so("-print-before=greedy -print-after=virtregrewriter"), [true, true]);
}

#[test]
fn what_a_log_of_every_pass_leaves_out_is_named() {
    let gaps = |log: &str| only_function(check(log)).unchecked.join("\n");
    let log = whole_pipeline(SHORTER, FORWARDED);
    let from = |pass| log.find(&format!("*** IR Dump After Some Title ({pass})")).unwrap();
    assert!(!gaps(&log).contains("the log"), "{}", gaps(&log));
    assert!(gaps(&log[..from("virtregrewriter")]).contains("the allocator and the passes after it"));
    assert!(gaps(&log[from("machine-cse")..]).contains("machine-cse, where it comes first"));
}

#[test]
fn the_outliners_work_is_not_charged_to_the_next_pass() {
    let calls = "call i32 @g(i32 11)\ncall i32 @g(i32 22)\ncall i32 @g(i32 33)\n";
    let function = &MODULE[MODULE.find("define").unwrap()..MODULE.rfind("define").unwrap()];
    let function = function.replace("  %more =", &format!("{calls}  %more =")).replace(") {", ") minsize {");
    let functions = (0..4).map(|number| function.replace("@f", &format!("@f{number}"))).join("");
    let report = check(&llc(&format!("declare i32 @g(i32)\n{functions}"), TRIPLES[1], "-print-after-all"));
    let (outlined, written): (Vec<_>, Vec<_>) = report.functions.iter().partition(|it| it.name.starts_with("OUTLINED"));
    assert!(outlined[0].findings[0].message.starts_with("the machine outliner made this function"));
    assert_eq!(written[0].verdict, Verdict::Valid);
    assert!(passes(written[0]).contains("machine-outliner not-validated"), "{}", passes(written[0]));
}

#[test]
fn a_log_of_differences_gets_the_right_flag() {
    for mode in ["diff", "cdiff-quiet"] {
        let report = check(&llc(MODULE, TRIPLES[0], &format!("-print-changed={mode}")));
        assert_eq!((report.functions.len(), report.errors.len()), (0, 1));
        assert!(report.errors[0].help.as_ref().unwrap().starts_with("use -print-changed=quiet"));
    }
}
