//! Logs that are read in pieces give what they give when read whole.

use crate::pipeline::{MODULE, TRIPLES, llc};
use crate::support::read;
use flate2::{Compression, write::GzEncoder};
use regscope::{FunctionReport, Report, Verdict};
use regscope_formats::{Case, Options, Rest, Splitter};
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

/// It is right if it copies `$rdi`.
pub fn llvm_function(name: &str, copied: &str) -> String {
    let listing = |heading: &str, properties: &str, code: &str| {
        format!(
            "# *** IR Dump {heading} ***:\n# Machine code for function {name}: NoPHIs, TracksLiveness{properties}\n\n\
             bb.0:\n  liveins: $rdi, $rcx\n{code}  RET 0, $rax\n\n# End machine code for function {name}.\n\n"
        )
    };
    let before = "  %0:gr64 = COPY $rdi\n  %0:gr64 = NOT64r %0:gr64(tied-def 0)\n  $rax = COPY %0:gr64\n";
    let after = format!("  renamable $rax = COPY {copied}\n  renamable $rax = NOT64r renamable $rax(tied-def 0)\n");
    listing("Before Greedy Register Allocator (greedy)", "", before)
        + &listing("After Virtual Register Rewriter (virtregrewriter)", ", NoVRegs", &after)
}

/// It may be for x86-64 or for i386.
pub fn narrow_function() -> String {
    llvm_function("narrow", "$rdi").replace("$rdi", "$rdx").replace("$r", "$e").replace("64", "32")
}

/// One of each format that can be cut.
pub fn logs() -> Vec<String> {
    let fixtures =
        ["fex.txt", "php.txt", "v8.txt", "wasmtime.log"].map(|name| read(format!("tests/fixtures/cuts/{name}")));
    [llvm_function("f", "$rdi")].into_iter().chain(fixtures).collect()
}

/// For the formats that pair listings by name.
pub fn renamed(log: &str) -> String {
    log.replace("function f", "function g").replace("IR-pre 0x", "IR-pre 0x1").replace("IR-post 0x", "IR-post 0x1")
}

const PATIENT: usize = 1 << 30;

fn batches(bytes: &[u8], piece: usize, patience: usize) -> Vec<Case> {
    let options = Options::default();
    let (mut splitter, mut batches) = (Splitter::new("case", &options, None).with_sizes(piece, patience), Vec::new());
    for mut chunk in bytes.chunks(piece) {
        while let Some(batch) = splitter.push(&mut chunk).unwrap() {
            batches.push(batch);
        }
    }
    batches.push(match splitter.finish().unwrap() {
        Rest::Whole(source) => Case::read(vec![source], &options),
        Rest::LastBatch(batch) => batch,
    });
    batches
}

fn joined(batches: Vec<Case>) -> Report {
    let mut case = Case::default();
    for batch in batches {
        case.units.extend(batch.units);
        case.errors.extend(batch.errors);
    }
    Report::collect(&case, case.units.iter().map(FunctionReport::check))
}

fn json(report: &Report) -> Value {
    serde_json::to_value(report).unwrap()
}

fn outline(report: &Report) -> String {
    let line = |function: &FunctionReport| {
        let message = function.findings.first().map(|finding| &finding.message);
        format!("{}: {} {:?} {message:?}\n", function.name, function.verdict, function.target)
    };
    report.functions.iter().map(line).chain(report.errors.iter().map(|error| format!("{error}\n"))).collect()
}

/// Gives the greatest number of batches.
#[track_caller]
fn assert_same_in_pieces(bytes: impl AsRef<[u8]>) -> usize {
    let whole = regscope::check([("case", &bytes)], &Default::default());
    let count = |piece| {
        let batches = batches(bytes.as_ref(), piece, PATIENT);
        let count = batches.len();
        let pieces = joined(batches);
        assert!(
            json(&pieces) == json(&whole),
            "in pieces of {piece}:\n{}\nwhole:\n{}",
            outline(&pieces),
            outline(&whole)
        );
        count
    };
    [61, 700, 5_000].map(count).into_iter().max().unwrap()
}

#[test]
fn each_log_is_cut_between_its_functions() {
    for log in logs().into_iter().chain([read("web/examples/landing-pad.log")]) {
        assert!(assert_same_in_pieces((log.clone() + &renamed(&log)).repeat(8)) > 2, "{log:.200}");
    }
    assert!(assert_same_in_pieces(logs().concat().repeat(5)) > 2);
}

#[test]
fn a_whole_pipeline_is_cut_on_every_target() {
    for triple in TRIPLES {
        for flags in ["-print-changed=quiet", "-print-after-all", "-print-before=machine-cse -print-after=machine-cse"]
        {
            let module = |number| MODULE.replace("@f", &format!("@f{number}")).replace("@h", &format!("@h{number}"));
            let log: String = (0..2).map(|number| llc(&module(number), triple, flags)).collect();
            let repeats = if flags == "-print-after-all" { 3 } else { 8 };
            assert!(assert_same_in_pieces(log.repeat(repeats)) > 2, "{triple} {flags}");
        }
    }
}

#[test]
fn a_module_that_is_too_large_to_hold_has_its_last_passes_judged_apart() {
    let function = &MODULE[MODULE.find("define").unwrap()..MODULE.rfind("define").unwrap()];
    let functions: String = (0..12).map(|number| function.replace("@f", &format!("@f{number}"))).collect();
    let log = llc(&format!("declare i32 @g(i32)\n{functions}"), TRIPLES[1], "-print-changed=quiet");
    let proved = |report: &Report| {
        assert!(report.functions.iter().all(|function| function.verdict == Verdict::Valid), "{}", outline(report));
        let passes =
            report.functions.iter().flat_map(|it| it.passes.iter().map(|pass| (it.name.clone(), pass.clone())));
        passes
            .filter(|(_, pass)| pass.name == "branch-relaxation")
            .map(|(name, pass)| (name, pass.verdict))
            .collect::<BTreeSet<_>>()
    };
    let batches = batches(log.as_bytes(), 5_000, log.len() / 80);
    assert!(batches.iter().all(|batch| batch.sources[0].text.len() < log.len() / 2));
    let in_pieces = proved(&joined(batches));
    assert_eq!((in_pieces.len(), in_pieces), (12, proved(&crate::support::check(&log))));
}

#[test]
fn what_cannot_be_cut_is_left_whole() {
    for name in ["turbo-moves.json", "three-loops.ra", "shared-slot.annot.dot"] {
        assert_eq!(assert_same_in_pieces(read(format!("web/examples/{name}")).repeat(3)), 1);
    }
    // Its other halves may be in another file.
    let log = llvm_function("f", "$rdi");
    let before = &log[..log.find("# *** IR Dump After").unwrap()];
    let befores: String = (0..40).map(|index| before.replace("function f", &format!("function f{index}"))).collect();
    assert_eq!(batches(befores.as_bytes(), 61, 2_000).len(), 1);
}

#[test]
fn prefixes_colours_and_packing_span_the_pieces() {
    let log = (llvm_function("é", "$rdi") + &llvm_function("g", "$rcx")).repeat(10);
    let stamped = |(index, line)| format!("\x1b[2m10:11:{index}\x1b[0m > {line}\r\n");
    let stamped: String = log.lines().enumerate().map(stamped).collect();
    assert!(assert_same_in_pieces(format!("{stamped}{log}{stamped}")) > 5);
    let wide: Vec<_> = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(assert_same_in_pieces(wide) > 5);
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(log.as_bytes()).unwrap();
    assert!(assert_same_in_pieces(packer.finish().unwrap().repeat(4)) > 2);
}

#[test]
fn a_cut_gives_the_same_in_pieces() {
    for log in logs() {
        let text = log.repeat(6) + &renamed(&log);
        for offset in (0..log.len()).step_by(log.len() / 25).filter(|&offset| log.is_char_boundary(offset)) {
            assert_same_in_pieces(&text[..6 * log.len() + offset]);
            let broken = format!("{}{}\n{text}", log.repeat(3), &log[..offset]);
            let whole = crate::support::check(&broken);
            if whole.functions.is_empty() {
                // regalloc2's reader gives up a log that is mixed, but the verdicts that are out cannot be taken back.
                let pieces = joined(batches(broken.as_bytes(), 61, PATIENT));
                assert_eq!(pieces.errors, whole.errors);
                assert!(pieces.functions.iter().all(|function| function.verdict == Verdict::Valid));
            } else {
                assert_same_in_pieces(broken);
            }
        }
    }
}

#[test]
fn a_target_carries_over_in_both_directions() {
    let wide = llvm_function("wide", "$rdi");
    let narrow = narrow_function().repeat(12);
    assert!(assert_same_in_pieces(format!("{narrow}{wide}{}", narrow.repeat(6))) > 2);
}

#[test]
fn a_log_that_was_mixed_stays_so() {
    let (right, wrong) = (llvm_function("f", "$rdi"), llvm_function("g", "$rcx"));
    let text = format!("{}# End machine code for function other.\n{}", right.repeat(5), wrong.repeat(40));
    assert_same_in_pieces(&text);
    let batches = batches(text.as_bytes(), 700, 3_000);
    assert!(batches.len() > 5);
    assert_eq!(json(&joined(batches)), json(&crate::support::check(&text)));
}

#[test]
fn neither_a_dead_compile_nor_other_output_piles_up() {
    let (log, dead) = (llvm_function("f", "$rdi"), llvm_function("dead", "$rdi"));
    let dead = &dead[..dead.find("# *** IR Dump After").unwrap()];
    let text = format!("{log}{dead}{}{}{log}", log.repeat(40), "make: nothing to do\n".repeat(2_000));
    let batches = batches(text.as_bytes(), 700, 4_000);
    assert!(batches.iter().all(|batch| batch.sources[0].text.len() < 8_000));
    let report = joined(batches);
    assert_eq!(report.functions[1].verdict, Verdict::Inconclusive);
    assert_eq!(json(&report), json(&crate::support::check(&text)));
}

#[test]
fn a_verdict_comes_while_the_pipe_is_open() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regscope"));
    let mut child = command.args(["check", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    for (name, copied, verdict) in [("f", "$rdi", "f: valid"), ("g", "$rcx", "g: invalid")] {
        input.write_all(llvm_function(name, copied).as_bytes()).unwrap();
        assert!(lines.any(|line| line == verdict));
    }
    drop(input);
    assert_eq!(lines.last().unwrap(), "2 functions: 1 valid, 1 invalid");
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_large_log_keeps_its_place_among_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let padded = |name: &str, copied| llvm_function(name, copied) + &"other output\n".repeat(3_000);
    let log = padded("f_1", "$rdi").repeat(60) + &padded("late", "$rcx") + &padded("f", "$rdi");
    let [before, after] = ["before", "after"].map(|half| read(format!("web/examples/dropped-reload.{half}.dot")));
    let files = [("a.dot", before), ("b.log", llvm_function("b", "$rdi")), ("c.log", log), ("d.dot", after)];
    for (name, text) in &files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regscope"));
        String::from_utf8(command.current_dir(&folder).args(arguments).output().unwrap().stdout).unwrap()
    };
    let whole = regscope::check(files.clone(), &Default::default());
    let printed = run(&["check", "--json", "a.dot", "b.log", "c.log", "d.dot"]);
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), json(&whole));
    assert!(run(&["check", "c.log", "--function", "f"]).ends_with("1 function: 1 valid\n"));
    assert!(run(&["check", "c.log", "--function", "f_"]).ends_with("60 functions: 60 valid\n"));
    assert!(run(&["repair", "c.log"]).starts_with("late is invalid"));
    assert!(run(&["repair", "c.log", "--function", "f"]).starts_with("f is valid"));
}
