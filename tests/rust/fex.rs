//! FEX's IR. `docs/rules.md` maps the checks of its validator to these tests.

use crate::support::{assert_changes_break, check, only_function};
use regscope::Verdict;

/// Nodes are parted by `|` and blocks by `¦`. Blocks are numbered from 100.
fn region(title: &str, code: &str) -> String {
    let block = |(nodes, id): (&str, u32)| {
        format!(
            "(%{id}) CodeBlock %1, %1\n(%{id}1 i0) BeginBlock %{id}\n{}\n(%{id}2 i0) EndBlock %{id}\n",
            nodes.replace('|', "\n")
        )
    };
    let blocks: String = code.split('¦').zip(100..).map(block).collect();
    format!("{title} 0x10:\n(%0) IRHeader %100, #16, #1, #1\n{blocks}\n@@@@@\n")
}

fn named(code: &str) -> String {
    region("IR-post", code)
}

/// Each change makes the allocation invalid, and the first read that suffers finds what is named.
#[track_caller]
fn assert_finds(code: &str, changes: &[(&str, &str, &str)]) {
    assert_eq!(only_function(check(&named(code))).verdict, Verdict::Valid);
    for &(from, to, found) in changes {
        let report = only_function(check(&named(&code.replace(from, to))));
        assert_eq!((report.verdict, report.findings[0].found.as_deref()), (Verdict::Invalid, Some(found)), "{to}");
    }
}

const BRANCH: &str = "%1(GPR0) i64 = Constant #0x1|(%2 i0) CondJump %1(GPR0) i64, %Invalid, %101(Invalid), %102(Invalid), NEQ\
    ¦%3(GPR1) i64 = Constant #0x2|(%4 i0) Jump %102(Invalid)¦%5(GPR2) i64 = Constant #0x3|(%6 i0) ExitFunction %1(GPR0) i64";

#[test]
fn a_wrong_register_is_told_apart() {
    assert_finds(
        BRANCH,
        &[
            ("%5(GPR2)", "%5(GPR0)", "another value"),
            ("%3(GPR1)", "%3(GPR0)", "varies by path"),
            ("ExitFunction %1(GPR0)", "ExitFunction %1(GPR6)", "uninitialised"),
        ],
    );
    assert_changes_break(&named(BRANCH), Verdict::Valid, Verdict::Invalid, &[("GPR0", "Complex0", "unallocated")]);
    assert_changes_break(
        &named(BRANCH),
        Verdict::Valid,
        Verdict::Malformed,
        &[("Jump %102", "Jump %5", "control-flow"), ("n %1(", "n %9(", "reference")],
    );
}

#[test]
fn a_spill_or_a_fill_without_its_slot_is_not_passed_over() {
    for node in ["%2(GPR0) i64 = FillRegister", "(%2 i0) SpillRegister %1(GPR0) i64"] {
        let code = format!("%1(GPR0) i64 = Constant #0x1|{node}|(%3 i0) ExitFunction %1(GPR0) i64");
        assert_eq!(only_function(check(&named(&code))).verdict, Verdict::Inconclusive, "{node}");
    }
}

#[test]
fn a_pair_is_two_registers() {
    let code = "%1(GPRPair1) i64 = CPUID|%2(GPR4) i64 = Constant #0x2|(%3 i0) StoreMem %1(GPRPair1) i64";
    assert_finds(code, &[("GPR4", "GPR2", "broken pair"), ("GPR4", "GPR3", "broken pair")]);
}

#[test]
fn a_wrong_slot_is_told_apart_and_may_be_filled_twice() {
    let code = "%1(GPR0) i64 = Constant #0x1|%2(GPR1) i64 = Constant #0x2|(%3 i64) SpillRegister %1(GPR0) i64, #0x0, GPR|(%4 i64) SpillRegister %2(GPR1) i64, #0x1, GPR\
        |(%5 i0) CondJump %Invalid, %Invalid, %101(Invalid), %102(Invalid), NEQ\
        ¦(%6 i64) SpillRegister %2(GPR1) i64, #0x2, GPR|(%7 i0) Jump %102(Invalid)\
        ¦%8(GPR3) i64 = FillRegister %1(GPR0) i64, #0x0, GPR|%9(GPR4) i64 = FillRegister %1(GPR0) i64, #0x0, GPR|(%10 i0) StoreMem %8(GPR3) i64, %9(GPR4) i64";
    assert_finds(
        code,
        &[
            ("#0x0, GPR|%9", "#0x1, GPR|%9", "another value"),
            ("#0x0, GPR|%9", "#0x9, GPR|%9", "uninitialised"),
            ("#0x2, GPR", "#0x0, GPR", "varies by path"),
        ],
    );
}

#[test]
fn a_loop_of_one_block_is_followed_round() {
    let code = "%1(GPR0) i64 = Constant #0x1|(%2 i0) Jump %101(Invalid)¦%3(GPR1) i64 = Neg %1(GPR0) i64|(%4 i0) Jump %101(Invalid)";
    assert_finds(code, &[("%3(GPR1)", "%3(GPR0)", "varies by path")]);
}

#[test]
fn a_store_overwrites_its_guest_register() {
    for (load, store, harmful) in [
        ("#0x0, #0x8, GPR, GPRFixed", "#0x0, #0x10, GPR", "#0x0, #0x8, GPR"),
        ("#0x0, GPR, u8:Tmp:Size", "#0x1, GPR", "#0x0, GPR"),
    ] {
        let code = format!(
            "%1(GPRFixed0) i64 = LoadRegister {load}|%2(GPR0) i64 = Constant #0x7|(%3 i64) StoreRegister %2(GPR0) i64, {store}|(%4 i0) ExitFunction %1(GPRFixed0) i64"
        );
        assert_finds(&code, &[(store, harmful, "another value")]);
    }
}

#[test]
fn copies_and_swaps_move_values() {
    let code = "%1(GPR0) i64 = Constant #0x1|%2(GPR1) i64 = Constant #0x2|%3(GPR1) i64 = Swap1 %1(GPR0) i64, %2(GPR1) i64|%4(GPR0) i64 = Swap2\
        |%5(GPR2) i64 = Copy %3(GPR1) i64|(%6 i0) StoreMem %5(GPR2) i64, %4(GPR0) i64";
    assert_finds(code, &[("%4(GPR0)", "%4(GPR1)", "another value"), ("%5(GPR2)", "%5(GPR0)", "another value")]);
}

const PRE: &str = "%1 i64 = LoadRegister #0x0, GPR|%2 i64 = Constant #0x7|%3 i64 = Mul %1 i64, %2 i64|%4 i64 = Add %3 i64, %2 i64\
    |%5(R1) i64 = StoreRegister %4 i64|%6(R0) i64 = StoreRegister %3 i64|(%7 i0) ExitFunction %Invalid";
const POST: &str = "%2(r0) i64 = Constant #0x7|%3(r1) i64 = Mul R0, r0|(%8 i64) SpillRegister r1, #0x0, GPR|%9(r2) i64 = Constant #0x7\
    |%4(R1) i64 = Add r1, r2|%10(r3) i64 = FillRegister #0x0, GPR|%6(R0) i64 = StoreRegister r3|(%7 i0) ExitFunction %Invalid";

#[test]
fn todays_listings_are_paired() {
    let both = region("IR-pre", PRE) + &region("IR-post", POST);
    assert_changes_break(
        &both,
        Verdict::Valid,
        Verdict::Invalid,
        &[
            ("Mul R0", "Mul R1", "misplaced"),
            ("%9(r2) i64 = Constant #0x7", "%9(r2) i64 = Constant #0x8", "miscomputed"),
            ("FillRegister #0x0", "FillRegister #0x1", "misplaced"),
            ("%4(R1)", "%4(r4)", "misplaced"),
        ],
    );
    assert_changes_break(
        &both,
        Verdict::Valid,
        Verdict::Inconclusive,
        &[("Add r1, r2", "Sub r1, r2", "not-understood")],
    );
    assert_changes_break(&both, Verdict::Valid, Verdict::Malformed, &[("Mul %1", "Mul %4", "dominance")]);
}

#[test]
fn one_of_todays_listings_is_never_valid() {
    assert_eq!(only_function(check(&region("IR-pre", PRE))).verdict, Verdict::WellFormed);
    let changes = [("Add r1, r2", "Add r1, r5", "undefined"), ("FillRegister #0x0", "FillRegister #0x1", "undefined")];
    assert_changes_break(&region("IR-post", POST), Verdict::Inconclusive, Verdict::Invalid, &changes);
}

#[test]
fn a_node_that_other_output_has_run_into_is_not_passed_over() {
    let text = named("%1(GPR0) i64 = Constant #0x1|%2(GPR0) i64 = Constant #0x2|(%3 i64) ExitFunction %1(GPR0) i64");
    assert_eq!(
        only_function(check(&text.replace("%2(GPR0) i64 =", "50% done\n%2(GPR0) i64 ="))).verdict,
        Verdict::Invalid
    );
    for node in ["%2(GPR0)", "(%3 i64)"] {
        assert!(check(&text.replace(node, &format!("50% done{node}"))).errors[0].message.contains("not a whole node"));
    }
}

const VECTOR_PRE: &str = "%1 i64 = LoadRegister #0x7, GPR|%2 i128 = LoadMem FPR, %1 i64|%3 i32v4 = VAdd %2 i128, %2 i128\
    |(%4 i128) StoreMem FPR, %3 i32v4, %1 i64|(%7 i0) ExitFunction %Invalid, None, %Invalid, %Invalid";
const VECTOR_POST: &str = "%2(v0) i128 = LoadMem FPR, R7|%3(v1) i32v4 = VAdd v0, v0|(%8 i32v4) SpillRegister v1, #0x0, FPR\
    |%9(v2) i32v4 = FillRegister #0x0, FPR|%10(v3) i128 = VMov v2|(%4 i128) StoreMem FPR, v3, R7\
    |(%7 i0) ExitFunction %Invalid, None, %Invalid, %Invalid";

#[test]
fn a_value_stays_in_its_class_and_is_moved_whole() {
    assert_changes_break(
        &(region("IR-pre", VECTOR_PRE) + &region("IR-post", VECTOR_POST)),
        Verdict::Valid,
        Verdict::Invalid,
        &[
            ("v0", "r0", "constraint"),
            ("v1", "r1", "constraint"),
            ("v3", "r3", "constraint"),
            ("i128 = VMov", "i128 = Copy", "constraint"),
            ("(%8 i32v4)", "(%8 i64)", "illegal-move"),
            ("i32v4 = Fill", "i32v2 = Fill", "illegal-move"),
            ("i128 = VMov", "i64 = VMov", "illegal-move"),
            ("v3", "v14", "reserved"),
        ],
    );
    let code = "%1(FPR0) i128 = VectorImm #0x1|(%2 i128) SpillRegister %1(FPR0) i128, #0x0, FPR\
        |%3(FPR1) i128 = FillRegister %1(FPR0) i128, #0x0, FPR|(%4 i0) StoreMem FPR, %3(FPR1) i128";
    let changes = [
        ("FPR0", "GPR0", "constraint"),
        ("(%2 i128)", "(%2 i64)", "illegal-move"),
        ("i128 = Fill", "i64 = Fill", "illegal-move"),
    ];
    assert_changes_break(&named(code), Verdict::Valid, Verdict::Invalid, &changes);
}

#[test]
fn the_guests_width_decides_which_registers_exist() {
    let wide = region("IR-pre", PRE) + &region("IR-post", POST);
    assert_changes_break(&wide.replace("r3", "r7"), Verdict::Valid, Verdict::Invalid, &[("r7", "r8", "reserved")]);
    let narrow = wide.replace("i64", "i32").replace("r3", "r13");
    assert_changes_break(&narrow, Verdict::Valid, Verdict::Invalid, &[("r13", "r15", "reserved")]);
}

#[test]
fn a_guest_register_takes_only_what_is_stored_to_it_next() {
    let code = "%1(GPRFixed0) i64 = Constant #0x1|%2(GPRFixed1) i64 = LoadRegister #0x1, GPR\
        |(%3 i64) StoreRegister %1(GPRFixed0) i64, #0x0, GPR|(%4 i0) ExitFunction %Invalid";
    let changes = [
        ("GPRFixed0", "GPRFixed5", "reserved"),
        ("(GPRFixed1) i64 = LoadRegister #0x1", "(GPR0) i64 = LoadRegister #0x0", "reserved"),
    ];
    assert_changes_break(&named(code), Verdict::Valid, Verdict::Invalid, &changes);
}
