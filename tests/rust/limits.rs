//! Each limit of `docs/trust.md`, passed by a command that may have 600 MB and 30 seconds of processor time.
#![cfg(target_os = "linux")]

use crate::support::read;
use regscope_view::link::compress;
use std::fs::File;
use std::process::Command;

/// The exit code, and all that it prints.
fn check_capped(prepare: impl FnOnce(&mut File)) -> (i32, String) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    prepare(file.as_file_mut());
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -d 600000 && ulimit -t 30 && exec "$0" check --quiet "$1""#]);
    let output = command.arg(env!("CARGO_BIN_EXE_regscope")).arg(file.path()).env("RAYON_NUM_THREADS", "1");
    let output = output.output().unwrap();
    (
        output.status.code().expect("no signal ends it"),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[track_caller]
fn assert_ends(text: &str, code: i32, words: &str) {
    let (exit, printed) = check_capped(|file| std::io::Write::write_all(file, text.as_bytes()).unwrap());
    assert!(exit == code && printed.contains(words), "{exit}: {printed:.600}");
}

fn function(parameters: &str, body: &str) -> String {
    format!("registers int r0\nfunction f({parameters})\nentry:\n{}\n", body.replace('|', "\n"))
}

#[test]
fn a_file_that_is_too_large_is_not_read() {
    let (code, printed) = check_capped(|file| file.set_len(1 << 40).unwrap());
    assert!(code == 2 && printed.contains("limit of 512 MB"), "{printed}");
}

#[test]
fn a_link_is_not_unpacked_past_its_limits() {
    assert_ends(&format!("#v=1&case={}", compress(&vec![b' '; (64 << 20) + 1])), 2, "limit of 64 MB");
    let far = r#"{"format":"ra","target":null,"files":[{"name":"a","runs":[[50000001,"ra 1"]]}]}"#;
    assert_ends(&format!("#v=1&case={}", compress(far.as_bytes())), 2, "out of order or range");
}

#[test]
fn a_large_offset_costs_nothing_and_a_larger_one_is_refused() {
    assert_ends(&function("x@stack[0..536870912]", "use x@stack[0..536870912]"), 0, "");
    assert_ends(&function("x@stack[536870913]", "return"), 2, "is not a number from 0 to 536870912");
}

#[test]
fn deep_nesting_overflows_no_stack() {
    let deep = "[".repeat(500_000);
    assert_ends(&read("web/examples/turbo-moves.json").replacen('[', &deep, 1), 2, "not the JSON that V8 writes");
    assert_ends(&function("", &format!("jump -> entry {}", "{leave entry ".repeat(50_000))), 2, "expected `}`");
    let chain = |effect: &str| format!("!do _ _ {effect}|").repeat(20_000);
    let body = chain("compute x = f(x)") + &chain("recompute r0 = f(r0)") + "use x@r0";
    assert_ends(&function("x@r0", &body), 3, "nested too deeply");
}

#[test]
fn the_solver_stops_at_its_limit_on_equations() {
    let values: Vec<_> = (0..5_000).map(|index| format!("v{index}@stack[{}]", 8 * index)).collect();
    let blocks: String = (0..4_100).map(|index| format!("-> b{index}|b{index}:|")).collect();
    let values = values.join(", ");
    assert_ends(&function(&values, &format!("{blocks}use {values}")), 3, "stopped after 20000000 equations");
}

/// Each trip round the loop brings one more equation, which then passes every row.
#[test]
fn the_solver_stops_at_its_limit_on_steps() {
    let shift: Vec<_> = (0..4_000).map(|index| format!("stack[{}] <- stack[{}]", 8 * index, 8 * index + 8)).collect();
    let blocks: String = (0..2_000).map(|index| format!("-> b{index}|b{index}:|{}", "nop|".repeat(30))).collect();
    let body = format!("{blocks}{}|branch -> b0, done|done:|use x@stack[0]", shift.join(", "));
    assert_ends(&function("x@stack[0]", &body), 3, "stopped after 200000000 steps");
}
