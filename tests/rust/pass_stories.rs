//! What is said of a pass that loses a value, and what can be made of the case.

use crate::inquiry::assert_true_stories;
use crate::support::{assert_converts, case_of, check, only_function, read, viewer};
use itertools::Itertools;
use regscope::Verdict;
use regscope_formats::Unit;
use regscope_view::data::{Change, Selection, plain_text};
use regscope_view::listing::FunctionListing;
use regscope_view::{Draft, Pipeline};

fn whole_log() -> Unit {
    case_of(&[&read("tests/fixtures/passes/tally.log")]).units.remove(0)
}

/// A log of one pass. Both listings start with the same copies, and `before` and `after` have a line after each `;`.
fn log(pass: &str, before: &str, after: &str) -> String {
    let listing = |when: &str, code: &str| {
        let code = code.split(';').map(|line| format!("  {}\n", line.trim())).join("");
        format!(
            "# *** IR Dump {when} A pass ({pass}) ***:\n# Machine code for function f: NoPHIs, TracksLiveness\n\n\
             bb.0:\n  liveins: $rdi, $rsi\n  %0:gr64 = COPY $rdi\n  %1:gr64 = COPY $rsi\n{code}\n\
             # End machine code for function f.\n\n"
        )
    };
    listing("Before", before) + &listing("After", after)
}

/// Gives the story. The case must also have a repair, and keep its cause as `.ra` text and when it is reduced.
fn assert_told(text: &str, cause: &str, headline: &str) -> Vec<String> {
    let function = only_function(check(text));
    let finding = &function.findings[0];
    let told = (function.verdict, finding.cause.as_ref().map(|cause| &*cause.name), &*finding.message);
    assert_eq!(told, (Verdict::Invalid, Some(cause), headline));

    let unit = &case_of(&[text]).units[0];
    assert_converts(unit);
    assert_true_stories(unit);
    let viewer = viewer(unit);
    let reduced = only_function(check(&viewer.reduce(0).unwrap()));
    assert_eq!((reduced.verdict, &reduced.findings[0].rule), (Verdict::Invalid, &finding.rule));
    let repairs = viewer.repairs(0);
    assert!(plain_text(&repairs[0].text).starts_with("Undo what the pass did"), "{headline}");
    assert!(regscope_core::is_valid(&repairs[0].draft.read().unwrap().lower().unwrap()));
    finding.story.iter().map(|line| format!("{}: {}", line.place.line, line.sentence)).collect()
}

const RETURN: &str = "$rax = COPY %2:gr64; RET 0, $rax";

#[test]
fn a_wrong_operand_is_told_on_the_lines_of_both_listings() {
    let code = |input| format!("%2:gr64 = MOV64rm {input}:gr64, 1, $noreg, 0, $noreg :: (load (s64)); {RETURN}");
    let text = log("register-coalescer", &code("%0"), &code("%1"));
    let story = assert_told(&text, "wrong-register", "bb.0#2 reads %1, but the value that it needs is in %0");
    assert_eq!(
        story,
        [
            "15: Before the pass, a value arrives in $rdi at the entry.",
            "6: bb.0#0 copies it from $rdi to %0.",
            "8: bb.0#2 reads it from %0.",
            "19: After the pass, bb.0#0 copies the right value from $rdi to %0.",
            "20: bb.0#1 copies another value from $rsi to %1.",
            "21: bb.0#2 reads %1, and gets the wrong value.",
        ]
    );
}

#[test]
fn a_wrong_input_of_a_term_is_traced_to_the_read() {
    let address = |result, base| format!("{result}:gr64 = LEA64r {base}:gr64, 1, $noreg, 8, $noreg");
    let before = format!("{}; {}; {}; {RETURN}", address("%3", "%0"), address("%4", "%0"), address("%2", "%4"));
    let after = format!("{}; {}; {RETURN}", address("%3", "%1"), address("%2", "%3"));
    let story = assert_told(
        &log("machine-cse", &before, &after),
        "wrong-register",
        "bb.0#2 reads %1, but the value that it needs is in %0",
    );
    assert_eq!(story.last().unwrap(), "26: So bb.0#5 gets a wrong $rax, by way of bb.0#3.");
}

#[test]
fn another_constant_is_named_with_the_old_one() {
    let code = |number| format!("%2:gr64 = MOV64ri32 {number}; {RETURN}");
    assert_told(
        &log("machine-cse", &code(5), &code(6)),
        "other-computation",
        "bb.0#2 has 6 where the code before has 5",
    );
}

#[test]
fn a_deleted_copy_is_blamed() {
    let before = format!("%2:gr64 = COPY %0:gr64; %2:gr64 = COPY %1:gr64; {RETURN}");
    let after = format!("%2:gr64 = COPY %0:gr64; {RETURN}");
    let headline = "the pass deletes bb.0#b3, but bb.0#3 still needs what it put in %2";
    assert_told(&log("machine-scheduler", &before, &after), "deleted", headline);
}

#[test]
fn instructions_in_the_wrong_order_are_named_both() {
    let (start, copy) = ("%2:gr64 = COPY %0:gr64", "%2:gr64 = COPY %1:gr64");
    let store = "MOV64mr %0:gr64, 1, $noreg, 0, $noreg, %2:gr64 :: (store (s64))";
    let (early, late) = (format!("{start}; {copy}; {store}; RET 0"), format!("{start}; {store}; {copy}; RET 0"));
    assert_told(
        &log("machine-scheduler", &early, &late),
        "wrong-order",
        "bb.0#3 reads %2 before bb.0#4 has written it",
    );
    assert_told(
        &log("machine-scheduler", &late, &early),
        "wrong-order",
        "bb.0#3 overwrites %2, which bb.0#4 still needs",
    );
}

#[test]
fn real_bugs_are_told_in_the_engineers_words() {
    let headline = "bb.1#1 writes only %1.sub_8bit, and leaves the wrong value in %1[1..4]";
    assert_told(&read("web/examples/byte-merge.log"), "wrong-width", headline);
    let text = read("web/examples/keep-result.log");
    assert_told(&text, "epilogue-harm", "the epilogue restores $rax over the result");
}

#[test]
fn a_register_that_is_not_restored_is_named() {
    let mut draft = Draft::of(&whole_log().at_named_pass("prologepilog").unwrap());
    let (_, text) = draft.files[0].runs.last_mut().unwrap();
    *text = text.replace("$rbx = frame-destroy POP64r", "$rcx = frame-destroy POP64r");
    let overview = viewer(&draft.read().unwrap()).overview();
    let titles = overview.findings.iter().map(|finding| plain_text(&finding.title)).collect_vec();
    assert!(titles.iter().any(|title| title == "bb.3#15 returns without the caller's value in $rbx"), "{titles:?}");
}

#[test]
fn text_primes_the_code_after_and_json_does_not() {
    let function = case_of(&[&read("web/examples/byte-merge.log")]).units[0].lower().unwrap();
    let listing = FunctionListing::new(&function, false);
    let equation = listing.blocks[0].end.iter().find(|equation| equation.value == "%0").unwrap();
    assert_eq!((equation.to_string().as_str(), equation.location.as_str()), ("%0=%0′", "%0"));
}

#[test]
fn every_pass_converts_and_counts_its_changes_once() {
    let whole = whole_log();
    for index in 0..whole.passes().len() {
        assert_converts(&whole.at_pass(index).unwrap());
    }
    let counts = |pass| viewer(&whole.at_named_pass(pass).unwrap()).overview().changes.counts;
    assert_eq!(counts("machine-cse"), [(Change::Deleted, 1), (Change::Rewritten, 1)]);
    assert_eq!(counts("machine-sink"), [(Change::Moved, 2), (Change::Rewritten, 2)]);
    assert_eq!(counts("greedy"), []);
}

#[test]
fn a_selected_block_is_found_again_under_its_new_number() {
    let whole = whole_log();
    let landmark = viewer(&whole.at_named_pass("prologepilog").unwrap()).landmark(Selection::Block("bb.3".into()));
    let next = whole.at_named_pass("branch-folder").unwrap().lower().unwrap();
    let (site, _) = next.insts().find(|(_, row)| row.operation == "RET").unwrap();
    let name = next.block(next.block_of(site)).name.to_string();
    assert_ne!(name, "bb.3");
    assert_eq!(landmark.find(&next), Some(Selection::Block(name)));
}

#[test]
fn the_allocators_edits_are_stored_under_the_functions_own_key() {
    let suffix = |pass| Pipeline::new(&whole_log(), pass).storage_suffix();
    assert_eq!([suffix(None), suffix(Some("greedy")), suffix(Some("machine-cp,2"))], ["", "", " machine-cp,2"]);
}
