//! Dumps with something before every line, and logs that hold several compilers' dumps.

use crate::llvm_cases::dump;
use crate::support::{check, files_in, read};
use regscope::Report;

/// From the line's index.
type Prefix = fn(usize) -> String;

const PREFIXES: [Prefix; 16] = [
    |line| format!("2026-03-01T10:{:02}:{:02}.{}Z ", line / 60 % 60, line % 60, line * 7919),
    |line| format!("build\tRun the tests\t2026-03-01T10:11:12.{line:07}Z "),
    |line| format!("[2026-03-01T10:11:{:02}.123Z] ", line % 60),
    |line| format!("[10:11:{:02}]W:\t [Step 1/2] ", line % 60),
    |_| "> ".into(),
    |_| ">> ".into(),
    |_| "# | ".into(),
    |line| format!("#12 {}.{:03} ", line / 3, line % 1000),
    |_| "web-1  | ".into(),
    |_| "1>".into(),
    |line| format!("{:>4}>  ", 8 + line / 5),
    |_| "17: ".into(),
    |_| "    ".into(),
    |_| "\t".into(),
    |line| format!("> > 2026-03-01T10:11:12.{line}Z #7 1.5 # | "),
    |line| format!("  2026-03-01T10:11:12.{line}Z     "),
];

/// Blank lines keep the prefix without its last blanks, as an editor leaves them.
fn prefixed(text: &str, prefix: Prefix) -> String {
    text.lines().enumerate().map(|(index, line)| (prefix(index) + line).trim_end().to_owned() + "\n").collect()
}

fn samples() -> Vec<String> {
    let files = ["web/examples", "tests/fixtures/samples"].into_iter().flat_map(files_in).map(read);
    let json: serde_json::Value = serde_json::from_str(&read("web/examples/turbo-moves.json")).unwrap();
    let logged = prefixed(&read("web/examples/wasmtime-call.log"), |line| {
        format!("2026-03-01T10:11:12.{line:06}Z  INFO regalloc2::ion::dump: ")
    });
    files.chain([dump("verifier/properties-hold.mir"), serde_json::to_string_pretty(&json).unwrap(), logged]).collect()
}

/// With every line number and quoted line.
fn whole(report: &Report) -> String {
    serde_json::to_string_pretty(report).unwrap()
}

fn verdicts(report: &Report) -> Vec<(String, String)> {
    assert_eq!(report.errors, []);
    report.functions.iter().map(|function| (function.format.clone(), function.verdict.to_string())).collect()
}

fn is_log(text: &&String) -> bool {
    let format = check(text).functions[0].format.clone();
    format != "ra" && !text.contains("\nbody:")
}

#[test]
fn a_prefix_on_every_line_gives_the_clean_result() {
    for clean in samples() {
        let expected = whole(&check(&clean));
        for prefix in PREFIXES {
            assert_eq!(whole(&check(&prefixed(&clean, prefix))), expected, "{:?}", prefix(0));
        }
    }
}

#[test]
fn lines_around_the_dump_may_have_another_prefix_or_none() {
    for clean in samples().iter().filter(is_log) {
        for prefix in PREFIXES {
            let log = format!("Alice wrote:\n09:59 make all\n{}09:59 make: Error 2\nThanks\n", prefixed(clean, prefix));
            assert_eq!(verdicts(&check(&log)), verdicts(&check(clean)), "{:?}", prefix(0));
        }
    }
}

#[test]
fn a_blank_line_may_keep_only_the_outer_prefix() {
    let clean = dump("verifier/properties-hold.mir");
    let log = prefixed(&clean, |_| "> > ".into()).replace("> >\n", ">\n");
    assert_eq!(regscope_formats::decode("log", log.as_bytes()).unwrap().text.trim_end(), clean.trim_end());
}

#[test]
fn each_dump_of_a_log_is_judged_whatever_its_compiler_and_prefix() {
    let names = ["landing-pad.log", "php-call.txt", "fex-loop.ir", "wasmtime-call.log", "shared-slot.annot.dot"];
    let dumps = names.map(|name| read(format!("web/examples/{name}")));
    let prefixes: [Prefix; 3] = [|_| String::new(), |_| "10:11 ".into(), |_| "10:11 # | ".into()];
    for first in &dumps {
        for second in dumps.iter().filter(|&second| second != first) {
            let expected = [verdicts(&check(first)), verdicts(&check(second))].concat();
            for (above, below) in prefixes.into_iter().flat_map(|above| prefixes.map(|below| (above, below))) {
                assert_eq!(verdicts(&check(&(prefixed(first, above) + &prefixed(second, below)))), expected);
            }
        }
    }
}

#[test]
fn ra_text_in_another_compilers_log_is_not_skipped_in_silence() {
    let log = read("web/examples/landing-pad.log");
    assert_eq!(check(&(log.clone() + &read("web/examples/three-loops.ra"))).errors.len(), 1);
    assert_eq!(check(&(log + "function quoted(source) {\n}\n")).errors, []);
}

#[test]
fn a_clean_dump_is_left_as_it_is() {
    let (ra, mir) = (read("web/examples/three-loops.ra"), dump("verifier/properties-hold.mir"));
    let commented = [
        prefixed(&ra, |_| "# | ".into()) + &ra,
        ra.clone() + &prefixed(&ra, |_| "# ".into()),
        prefixed(&mir, |_| "# CHECK: ".into()) + &mir,
        mir.clone() + &prefixed(&mir, |_| "    ; ".into()),
        format!("12 {}", read("web/examples/landing-pad.log").split_once('\n').unwrap().1),
    ];
    for clean in samples().into_iter().chain(files_in("tests/cases").into_iter().map(read)).chain(commented) {
        assert_eq!(regscope_formats::decode("case", clean.as_bytes()).unwrap().text, clean);
    }
}
