//! Functions that are too large to be written out: those that meet the solver's shortcuts and its limits.

use itertools::Itertools;
use regscope_core::{Report, Verdict};
use regscope_explain::analyse;

/// Lines are parted by `|`.
fn report(parameters: &str, body: &str) -> Report {
    let text = format!("registers int r0 r1 r2\nfunction f({parameters})\nentry:\n{}\n", body.replace('|', "\n"));
    analyse(&crate::read(text.as_bytes())[0]).report
}

fn messages(report: &Report) -> Vec<String> {
    report.findings.iter().map(|finding| finding.message.to_string()).collect()
}

fn in_slots(count: usize) -> String {
    (0..count).map(|index| format!("v{index}@stack[{}]", 8 * index)).join(", ")
}

#[test]
fn faults_past_two_hundred_are_counted() {
    for (count, notes) in [(200, &[][..]), (202, &["2 more broken equations are not listed"])] {
        let report = report("", &(0..count).map(|index| format!("use v{index}@r0")).join("|"));
        assert_eq!((report.findings.len(), report.notes), (200, notes.iter().map(ToString::to_string).collect()));
    }
}

#[test]
fn terms_are_followed_128_deep() {
    for (depth, verdict) in [(128, Verdict::Valid), (129, Verdict::Inconclusive)] {
        let [before, after] =
            ["compute x = f(x)", "recompute r0 = f(r0)"].map(|effect| format!("!do _ _ {effect}|").repeat(depth));
        assert_eq!(report("x@r0", &format!("{before}{after}use x@r0")).verdict, verdict);
    }
}

/// Each step takes both results of the one before, so the last has 2⁴⁰ ways back to the first.
#[test]
fn terms_that_share_inputs_are_told_once() {
    let before = "!do _ _ compute t = f(x, y)|!do _ _ compute y = g(x, y)|!do _ _ compute x = h(t, y)|";
    let after = "!do _ _ recompute r2 = f(r0, r1)|!do _ _ recompute r1 = g(r0, r1)|!do _ _ recompute r0 = h(r2, r1)|";
    let body = format!("{}use x@r0", format!("{before}{after}").repeat(40));
    assert_eq!(report("x@r0, y@r1, t@r2", &body).verdict, Verdict::Valid);
    assert_eq!(report("x@r1, y@r0, t@r2", &body).verdict, Verdict::Invalid);
}

#[test]
fn terms_that_breed_stop_the_solver() {
    let body = "-> head|head:|-> a, b, done|a:|!do _ _ compute x = f(x) -> head|b:|!do _ _ compute x = g(x) -> head|done:|use x@r0";
    assert!(messages(&report("x@r0", body)).contains(&"checking stopped after 20060 terms".into()));
}

/// Each trip round the loop takes an equation one slot further, so the solver revisits a long block for each slot.
#[test]
fn a_long_loop_is_followed_to_its_last_trip() {
    const SLOTS: usize = 40;
    let slot = |index: usize| format!("stack[{}]", 8 * index);
    let moves = (0..SLOTS).map(|index| format!("{} <- {}", slot(index), slot(index + 1))).collect_vec();
    let all = |value| (0..=SLOTS).map(|index| format!("{value}@{}", slot(index))).join(", ");
    for shift in [moves.join("|"), moves.join(", ") + &"|op".repeat(SLOTS)] {
        let body =
            |last| format!("-> loop|loop:|call f raises pad|{shift}|{last}|use x@stack[0] -> loop|pad:|use x@stack[0]");
        assert_eq!(report(&all("x"), &body("op")).verdict, Verdict::Valid);
        let harm = format!("y@{} = load", slot(SLOTS));
        let findings = report(&all("x"), &body(&harm)).findings;
        let line = 6 + shift.split('|').count() as u32 + 1;
        assert_eq!(findings.iter().map(|finding| finding.line.number).collect_vec(), [line]);
    }
}

/// A long loop has the other block's needs only on a late visit, and by an edge from inside it.
#[test]
fn a_late_need_comes_up_an_exception_edge() {
    let shift = (0..8).map(|index| format!("stack[{}] <- stack[{}]", 8 * index, 8 * index + 8)).join("|");
    let all = (0..=8).map(|index| format!("x@stack[{}]", 8 * index)).join(", ");
    let idle = "op|".repeat(40);
    let body =
        |harm| format!("-> loop|loop:|{harm}|{idle}call f raises pad|{idle}return|pad:|{shift}|use x@stack[0] -> loop");
    assert_eq!(report(&all, &body("op")).verdict, Verdict::Valid);
    assert_eq!(report(&all, &body("y@stack[64] = load")).verdict, Verdict::Invalid);
}

/// A block that has many equations gains a few more on each trip.
#[test]
fn a_large_set_still_takes_in_a_trickle() {
    let (many, far) = (in_slots(600), |index: usize| format!("stack[{}]", 8000 + 8 * index));
    let shift = (0..4).map(|index| format!("{} <- {}", far(index), far(index + 1))).join("|");
    let body = format!("-> loop|loop:|{shift}|use x@{} -> loop, done|done:|use {many}", far(0));
    for (filled, verdict) in [(5, Verdict::Valid), (4, Verdict::Invalid)] {
        let parameters = (0..filled).map(|index| format!("x@{}", far(index))).join(", ");
        assert_eq!(report(&format!("{many}, {parameters}"), &body).verdict, verdict);
    }
}

/// The stack's index wraps round, and has as many entries as the function has names.
#[test]
fn every_overlap_on_the_stack_is_seen() {
    for (start, len, harm) in itertools::iproduct!([0, 7, 52, 60, 1001], [1, 9, 30, 200], [0, 1, 2]) {
        let (place, byte) = (format!("stack[{start}..{}]", start + len), start + (len - 1) * harm / 2);
        let verdict = |byte| {
            report(
                &format!("x@{place}"),
                &format!("call f clobbers stack[{byte}..{}] -> next|next:|use x@{place}", byte + 1),
            )
            .verdict
        };
        assert_eq!((verdict(byte), verdict(start + len)), (Verdict::Invalid, Verdict::Valid), "{place} {byte}");
    }
}

#[test]
fn twelve_other_reads_are_listed() {
    let finding = report("x@r0", &format!("z@r0 = load{}", "|use x@r0".repeat(20))).findings.remove(0);
    assert_eq!(finding.flow.unwrap().other_reads.len(), 12);
}

/// An undefine anywhere makes each break wait for its value's definition, which is at the top.
#[test]
fn breaks_of_one_value_cost_no_more_than_their_number() {
    const CALLS: usize = 300;
    let branch = |n: usize| format!("t{n}:|-> a{n}, t{0}|a{n}:|call g, x@r0 clobbers r0 -> t{0}|", n + 1);
    let body = format!("!do _ _ undefine y -> t0|{}t{CALLS}:|return x@r0", (0..CALLS).map(branch).join(""));
    let text = format!("registers int r0\nfunction f(x@r0)\nentry:\n{}\n", body.replace('|', "\n"));
    let function = &crate::read(text.as_bytes())[0];
    let analysis = analyse(function);
    assert!(function.block_ids().all(|block| analysis.solution.start(block).count() <= 13));
    let rest = format!("{} more broken equations are not listed", CALLS - analysis.report.findings.len());
    assert_eq!((analysis.report.verdict, analysis.report.notes), (Verdict::Invalid, vec![rest]));
}
