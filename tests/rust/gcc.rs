//! GCC's RTL dumps: real ones, and small ones for x86-64 that each show a rule.

use crate::cuts::assert_cuts_are_named;
use crate::support::{assert_converts, case_of, check, essence, only_function, read};
use itertools::Itertools;
use regscope::{Options, Verdict};

const SUMMARY: &str = "Dataflow summary:
;;  fully invalidated by EH \t 0 [ax] 1 [dx] 2 [cx] 4 [si] 5 [di] 17 [flags]
;;  entry block defs \t 0 [ax] 4 [si] 5 [di] 7 [sp] 16 [argp] 19 [frame] 36 [r8]
;;  exit block uses \t 0 [ax] 7 [sp]";
const TABLE: &str = "New elimination table:
Can eliminate 16 to 7 (offset=32, prev_offset=0)
Can eliminate 19 to 7 (offset=16, prev_offset=0)";
const REGISTERS: [&str; 8] = ["ax", "dx", "cx", "bx", "si", "di", "bp", "sp"];

/// `ax`, `ax:HI`, `r90`, `frame` and `#5` stand for their RTL, and `slot8` for the spill slot at `sp + 8`.
fn spelt(word: &str) -> String {
    let (name, closing) = word.split_at(word.find(')').unwrap_or(word.len()));
    let (base, mode) = name.split_once(':').unwrap_or((name, "DI"));
    let rtl = match (REGISTERS.iter().position(|register| *register == base), name.split_at(name.len().min(1))) {
        (Some(number), _) => format!("(reg:{mode} {number} {base})"),
        (_, ("r", number)) if number.parse::<u32>().is_ok() => format!("(reg:DI {number})"),
        (_, ("#", number)) => format!("(const_int {number} [0])"),
        _ => match name {
            "eax" => "(reg:SI 0 ax)".into(),
            "dx92" => "(reg:DI 1 dx [92])".into(),
            "frame" => "(reg/f:DI 19 frame)".into(),
            "argp" => "(reg/f:DI 16 argp)".into(),
            "flags" => "(reg:CC 17 flags)".into(),
            _ => name.strip_prefix("slot").map_or(name.into(), |offset| {
                format!("(mem/c:DI (plus:DI (reg/f:DI 7 sp) (const_int {offset} [0])) [1 %sfp+0 S8 A64])")
            }),
        },
    };
    rtl + closing
}

/// A line is `bb NUMBER SUCCESSORS…`, whose label is 100 more; or a UID and a pattern, perhaps with lists after it.
fn section(name: &str, table: &str, code: &str) -> String {
    let mut text = format!(";; Function {name} ({name}, funcdef_no=0)\n{table}\n{SUMMARY}\n");
    let code = if code.starts_with("bb ") { code.into() } else { format!("bb 2 EXIT\n{code}") };
    for block in code.split("bb ").skip(1) {
        let mut lines = block.lines().map(str::trim).filter(|line| !line.is_empty());
        let (number, successors) = lines.next().unwrap().split_once(' ').unwrap();
        text +=
            &format!(";; basic block {number}, loop depth 0\n(code_label 10{number} 1 1 {number} 1 (nil) [1 uses])\n");
        text += &format!("(note 20{number} 1 1 {number} [bb {number}] NOTE_INSN_BASIC_BLOCK)\n");
        for (uid, pattern) in lines.map(|line| line.split_once(' ').unwrap()) {
            let kind =
                [("(call ", "call_insn"), ("(pc)", "jump_insn")].into_iter().find(|(mark, _)| pattern.contains(mark));
            let kind = kind.map_or("insn", |(_, kind)| kind);
            text += &format!("({kind} {uid} 1 1 {number} {}\n     (nil))\n", pattern.split(' ').map(spelt).join(" "));
        }
        text += &format!(";;  succ: {}\n", successors.replace(' ', "\n;;    "));
    }
    text + "(note 999 1 0 NOTE_INSN_DELETED)\n"
}

fn dump(before: &str, after: &str) -> String {
    section("f", "", before) + &section("f", TABLE, after)
}

/// The pair is valid, and each change to the code after gives a finding of that rule.
#[track_caller]
fn assert_changes(before: &str, after: &str, changes: &[(&str, &str, &str)]) {
    let report = only_function(check(&dump(before, after)));
    assert_eq!(report.verdict, Verdict::Valid, "{:?}", essence(&report));
    for &(from, to, rule) in changes {
        assert!(after.contains(from), "{from}");
        let text = dump(before, &after.replacen(from, to, 1));
        let report = only_function(check(&text));
        assert!(report.findings.iter().any(|finding| finding.rule == rule), "{from} to {to}: {:?}", essence(&report));
        assert_converts(&case_of(&[&text]).units[0]);
    }
}

const CALL: &str = "(call (mem:QI (symbol_ref:DI (\"g\") [flags 0x41]) [0 g S1 A8]) #0 )";
const RETURN: &str = "9 (use ax )";

#[test]
fn a_spill_carries_a_value_across_a_call() {
    let before = format!("1 (set r90 di )\n2 {CALL}\n3 (set ax r90 )\n{RETURN}");
    let after = format!("1 (set slot8 di )\n2 {CALL}\n3 (set ax slot8 )\n{RETURN}");
    let narrow = "(set eax (mem/c:SI (plus:DI sp #8 ) [1 %sfp+0 S4 A64]) )";
    let changes = [
        ("ax slot8", "ax di", "destroyed"),
        ("ax slot8", "ax slot0", "misplaced"),
        ("(set ax slot8 )", narrow, "destroyed"),
        ("ax slot8", "ax r90", "unallocated"),
        ("2 (call", "7 (call", "lost"),
        ("9 (use ax )", "9 (use ax )\n10 (set ax bx )", "overwritten"),
    ];
    assert_changes(&before, &after, &changes);
}

#[test]
fn only_what_commutes_may_change_places() {
    let code =
        |operation: &str| format!("1 (set r90 di )\n2 (set r91 si )\n3 (set ax ({operation}:DI r90 r91 ))\n{RETURN}");
    let after = format!("3 (set ax (plus:DI si di ))\n{RETURN}");
    assert_changes(&code("plus"), &after, &[("si di", "si si", "misplaced"), ("plus", "xor", "not-understood")]);
    assert_changes(
        &code("minus"),
        &after.replace("plus:DI si di", "minus:DI di si"),
        &[("di si", "si di", "misplaced")],
    );
}

#[test]
fn a_sum_may_be_computed_again_for_a_copy_of_its_pseudo() {
    let before = format!(
        "1 (set r90 bx )\n2 (set r91 (plus:DI r90 #1 ))\n3 (set r92 r91 )\n4 {CALL}\n5 (set ax r92 )\n{RETURN}"
    );
    let again = "6 (set dx92 (plus:DI bx #1 ))";
    let after = format!("2 (set cx (plus:DI bx #1 ))\n4 {CALL}\n{again}\n5 (set ax dx )\n{RETURN}");
    assert_changes(&before, &after, &[("dx92 (plus:DI bx", "dx92 (plus:DI cx", "misplaced")]);
}

#[test]
fn a_constant_that_is_still_in_a_register_need_not_be_made_again() {
    let before = format!("1 (set r90 #7 )\n2 (set r91 #7 )\n3 (set ax (minus:DI r90 r91 ))\n{RETURN}");
    let after = format!("1 (set cx #7 )\n2 (set dx cx )\n3 (set ax (minus:DI cx dx ))\n{RETURN}");
    assert_changes(&before, &after, &[("dx cx", "dx si", "undefined")]);
}

#[test]
fn an_inserted_byte_may_be_reloaded_alone() {
    let insert = |source: &str| format!("(set (zero_extract:HI ax:HI #8 #8 ) (subreg:HI {source} 0))");
    let byte = "(mem:QI di [0 S1 A8])";
    let before = format!("1 {}\n9 (use ax:HI )", insert(byte));
    let after = format!("2 (set dx:QI {byte})\n1 {}\n9 (use ax:HI )", insert("dx:QI "));
    assert_changes(&before, &after, &[("(set dx:QI ", "(set cx:QI ", "misplaced")]);
}

#[test]
fn a_lane_may_be_taken_from_its_vector_again() {
    let lane = |to: &str| format!("(set {to} (vec_select:DI (reg:V2DI 21 xmm1) (parallel [ #1 ])))");
    let before = format!("1 {}\n2 (set ax (neg:DI r90 ))\n{RETURN}", lane("r90"));
    let after = format!("1 {}\n3 {}\n2 (set ax (neg:DI dx ))\n{RETURN}", lane("cx"), lane("dx"));
    let other = lane("dx").replace("#1", "#0");
    assert_changes(&before, &after, &[(&lane("dx"), &other, "misplaced")]);
}

#[test]
fn what_the_constant_pool_holds_is_never_guessed() {
    let entry = "(mem/u/c:DI (symbol_ref/u:DI (\"*.LC0\") [flags 0x2]) [0 S8 A64])";
    let first = format!("1 (set dx (minus:DI di {entry}))");
    let before = format!("{first}\n2 (set ax (xor:DI dx #400 ))\n{RETURN}");
    let after = format!("{first}\n3 (set cx {entry})\n2 (set ax (xor:DI dx cx ))\n{RETURN}");
    assert_eq!(only_function(check(&dump(&before, &after))).verdict, Verdict::Inconclusive);
    let wrong = after.replace("dx cx", "si cx");
    assert_eq!(only_function(check(&dump(&before, &wrong))).verdict, Verdict::Invalid);
}

#[test]
fn half_of_a_pair_may_be_written_with_a_mask() {
    let before =
        format!("1 (set (subreg:DI (reg:TI 90) 0) (neg:DI di ))\n2 (set ax (subreg:DI (reg:TI 90) 0))\n{RETURN}");
    let kept = "(and:TI ax:TI (const_wide_int 0xffffffffffffffff0000000000000000))";
    let after = format!("1 (set cx (neg:DI di ))\n3 (set ax:TI (ior:TI {kept} (zero_extend:TI cx )))\n{RETURN}");
    assert_changes(&before, &after, &[("TI cx", "TI si", "misplaced")]);
}

#[test]
fn around_a_pure_call_a_pseudo_may_be_saved_to_where_it_came_from() {
    let (home, call) = ("(mem:DI (symbol_ref:DI (\"g\")) [1 S8 A64])", "2 (call (mem:QI (symbol_ref:DI (\"h\"))) #0 )");
    let before = format!("1 (set r90 {home})\n{call}\n3 (set ax r90 )\n{RETURN}");
    let after = format!("1 (set dx {home})\n7 (set {home} dx )\n{call}\n8 (set dx {home})\n3 (set ax dx )\n{RETURN}");
    let verdict = |kind| only_function(check(&dump(&before, &after).replace("call_insn", kind))).verdict;
    assert_eq!(verdict("call_insn/i"), Verdict::Inconclusive);
    assert_eq!(verdict("call_insn"), Verdict::Invalid);
}

#[test]
fn inputs_that_are_both_constants_may_be_commuted() {
    let before = format!(
        "1 (set r90 #3 )\n2 (set r91 #5 )\n3 (set r92 (umin:DI r90 r91 ))\n4 (set ax (ior:DI r92 di ))\n{RETURN}"
    );
    let after =
        format!("1 (set dx #3 )\n2 (set ax #5 )\n3 (set ax (umin:DI ax dx ))\n4 (set ax (ior:DI ax di ))\n{RETURN}");
    let verdict = |before: &str, after: &str| only_function(check(&dump(before, after))).verdict;
    assert_eq!(verdict(&before, &after), Verdict::Valid);
    assert_eq!(verdict(&before.replace("umin", "udiv"), &after.replace("umin", "udiv")), Verdict::Invalid);
}

#[test]
fn addresses_may_be_regrouped_and_stores_put_off() {
    let before = "1 (set r90 di )\n2 (set (mem:DI (plus:DI (plus:DI frame r90 ) #70000 ) [1 S8 A64]) (neg:DI si ))";
    let after = "5 (set ax #70008 )\n6 (set di (plus:DI di ax ))\n2 (set si (neg:DI si ))\n\
                 7 (set (mem:DI (plus:DI (plus:DI sp di ) #8 ) [1 S8 A64]) si )";
    let changes = [
        ("#70008", "#70000", "changed"),
        ("(plus:DI di ax", "(plus:DI dx ax", "misplaced"),
        ("A64]) si", "A64]) dx", "misplaced"),
        ("7 (set (mem:DI (plus:DI (plus:DI sp di ) #8 ) [1 S8 A64]) si )", "", "lost"),
        ("5 (set ax", "4 (set (mem:DI dx [1 S8 A64]) si )\n5 (set ax", "added"),
    ];
    assert_changes(before, after, &changes);
}

#[test]
fn what_is_computed_again_must_be_the_same() {
    let before = format!(
        "1 (set r90 #65537 )\n2 (set r91 di )\n3 (set r92 (not:DI r91 ))\n4 {CALL}\n5 (set ax (minus:DI r90 r92 ))\n{RETURN}"
    );
    let after = format!(
        "2 (set bx di )\n3 (set cx (not:DI bx ))\n4 {CALL}\n6 (set ax #65536 )\n7 (set ax (ior:DI ax #1 ))\n\
         8 (set dx (not:DI bx ))\n5 (set ax (minus:DI ax dx ))\n{RETURN}"
    );
    assert_changes(
        &before,
        &after,
        &[("#65536", "#131072", "miscomputed"), ("dx (not:DI bx", "dx (not:DI bp", "misplaced")],
    );
}

#[test]
fn a_load_is_repeated_past_a_store_only_if_a_note_allows_it() {
    let load = "(mem:DI (symbol_ref:DI (\"v\") [flags 0x2]) [1 v+0 S8 A64])";
    let before = format!("1 (set r90 {load} ) (expr_list:REG_EQUIV {load} (nil))\n2 {CALL}\n3 (set ax r90 )\n{RETURN}");
    let after = format!("2 {CALL}\n3 (set ax {load} )\n{RETURN}");
    assert_changes(&before, &after, &[("\"v\"", "\"w\"", "miscomputed")]);
    assert_eq!(only_function(check(&dump(&before.replace("REG_EQUIV", "REG_DEAD"), &after))).verdict, Verdict::Invalid);
}

#[test]
fn a_copy_with_a_note_may_be_coalesced_or_give_way_to_the_note() {
    let before = format!(
        "1 (set r90 (neg:DI di ))\n2 (set r91 r90 ) (expr_list:REG_EQUIV #0 (nil))\n3 (set ax (not:DI r91 ))\n{RETURN}"
    );
    let named = "(reg:DI 3 bx\t[91])";
    let coalesced = format!("1 (set bx (neg:DI di ))\n3 (set ax (not:DI {named} ))\n{RETURN}");
    assert_changes(&before, &coalesced, &[("1 (set bx", "1 (set cx", "misplaced")]);
    let remade = coalesced.replace("3 (set", &format!("7 (set {named} #0 )\n3 (set"));
    assert_changes(&before, &remade, &[("#0", "#1", "miscomputed")]);
}

#[test]
fn a_reload_through_an_unspec_is_not_called_wrong() {
    let before = format!("1 (set r90 (neg:DI di ))\n3 (set ax (not:DI r90 ))\n{RETURN}");
    let reload = "2 (set cx (unspec:DI [ bx ] UNSPEC_RELOAD))";
    let after = format!("1 (set bx (neg:DI di ))\n{reload}\n3 (set ax (not:DI cx ))\n{RETURN}");
    let report = only_function(check(&dump(&before, &after)));
    assert_eq!(report.verdict, Verdict::Inconclusive);
    assert!(report.findings[0].message.contains("allocation added UNSPEC_RELOAD"), "{:?}", essence(&report));
}

#[test]
fn bytes_beyond_a_pseudo_need_not_be_kept() {
    let wide = "(subreg:DI (reg:SI 90) 0)";
    let before = format!("1 (set {wide} (neg:DI di ))\n3 (set ax (not:DI {wide} ))\n{RETURN}");
    let verdict = |from: &str| {
        let copy = format!("2 (set (reg:SI 2 cx\t) (reg:SI {from}\t))");
        let after = format!("1 (set bx (neg:DI di ))\n{copy}\n3 (set ax (not:DI cx ))\n{RETURN}");
        only_function(check(&dump(&before, &after))).verdict
    };
    assert_eq!([verdict("3 bx"), verdict("4 si")], [Verdict::Inconclusive, Verdict::Invalid]);
}

#[test]
fn pushes_move_the_slots() {
    let push = "(set (mem:DI (pre_dec:DI sp ) [1 S8 A64])";
    let parameter = "(mem/c:DI argp [1 a+0 S8 A64])";
    let before = format!(
        "1 (set r90 {parameter} ) (expr_list:REG_EQUIV {parameter} (nil))\n2 {push} di )\n3 {push} r90 )\n4 (set sp (plus:DI sp #16 ))"
    );
    let after =
        format!("2 {push} di )\n3 {push} (mem/c:DI (plus:DI sp #40 ) [1 a+0 S8 A64]) )\n4 (set sp (plus:DI sp #16 ))");
    let spoil = "5 (set (mem/c:DI (plus:DI sp #32 ) [1 a+0 S8 A64]) si )\n2 (set";
    assert_changes(
        &before,
        &after,
        &[("#40", "#32", "misplaced"), ("#16", "#8", "frame"), ("2 (set", spoil, "overwritten")],
    );
}

#[test]
fn a_spill_slot_is_no_local() {
    let store = |address| format!("2 (set (mem/c:DI (plus:DI {address} ) [1 x+0 S8 A64]) si )");
    let before = format!("1 (set r90 di )\n{}\n3 (set ax r90 )\n{RETURN}", store("frame #-8"));
    let after = format!("1 (set slot0 di )\n{}\n3 (set ax slot0 )\n{RETURN}", store("sp #8"));
    assert_changes(&before, &after, &[("1 (set slot0", "1 (set slot8", "frame")]);
}

#[test]
fn blocks_pair_up_though_a_branch_is_inverted_or_gone() {
    let branch =
        |test: &str, label: u32| format!("2 (set (pc) (if_then_else ({test} flags #0 ) (label_ref {label}) (pc)))");
    let before = format!(
        "bb 2 3 4\n1 (set r90 di )\n{}\nbb 3 4\n3 (set r90 si )\nbb 4 EXIT\n4 (set ax r90 )\n{RETURN}",
        branch("eq", 104)
    );
    let after = format!(
        "bb 2 5 4\n1 (set ax di )\n{}\nbb 4 EXIT\n{RETURN}\nbb 5 4\n3 (set ax si )\n5 (set (pc) (label_ref 104))",
        branch("ne", 105)
    );
    assert_changes(&before, &after, &[("(ne", "(eq", "redirected"), ("ax si", "ax dx", "misplaced")]);
    let without = format!("1 (set ax di )\n{RETURN}");
    assert_changes(&before.replace("r90 si", "r90 di"), &without, &[]);
    assert_eq!(only_function(check(&dump(&before, &without))).verdict, Verdict::Invalid);
}

#[test]
fn an_asm_has_its_ties_and_early_clobbers() {
    let asm = |result: &str, inputs: &str| {
        let constraints = "(asm_input:DI (\"0\") a.c:1) (asm_input:DI (\"r\") a.c:1)";
        format!(
            "3 (parallel [ (set {result} (asm_operands:DI (\"x\") (\"=&r\") 0 [ {inputs} ] [ {constraints} ] [] a.c:1)) (clobber cx ) ])"
        )
    };
    let before = format!("1 (set r90 di )\n{}\n4 (set ax r91 )\n{RETURN}", asm("r91", "r90 r90"));
    let after = format!("1 (set ax di )\n5 (set cx di )\n6 (set slot0 di )\n{}\n{RETURN}", asm("ax", "ax di"));
    let changes = [
        ("[ ax di", "[ di di", "constraint"),
        ("[ ax di", "[ ax ax", "destroyed"),
        ("[ ax di", "[ ax cx", "destroyed"),
        ("[ ax di", "[ ax slot0", "constraint"),
    ];
    assert_changes(&before, &after, &changes);
}

#[test]
fn what_a_callee_spares_comes_from_its_listing() {
    let call = format!("{CALL} (expr_list:REG_CALL_DECL (symbol_ref:DI (\"g\") [flags 0x3]) (nil))");
    let code = |place: &str| format!("1 (set {place} di )\n2 {call}\n3 (set ax {place} )\n{RETURN}");
    let caller = dump(&code("r90"), &code("dx"));
    let with_callee = |written: &str| {
        let code = format!("1 (set {written} #1 )");
        section("g", "", &code) + &section("g", TABLE, &code) + &caller
    };
    let verdict = |text: &str| check(text).functions.last().unwrap().verdict;
    assert_eq!(
        [verdict(&with_callee("ax")), verdict(&with_callee("dx")), verdict(&caller)],
        [Verdict::Valid, Verdict::Inconclusive, Verdict::Inconclusive]
    );
    assert_eq!(verdict(&caller.replace("0x3", "0x41")), Verdict::Invalid);
    let link =
        regscope_view::link::url("https://example.org/", &case_of(&[&with_callee("ax")]).units[1], &Default::default());
    assert_eq!(verdict(&link), Verdict::Valid);
}

#[test]
fn a_new_entry_of_the_constant_pool_is_not_taken_on_trust() {
    let before = format!("1 (set r90 #5 )\n2 (set ax r90 )\n{RETURN}");
    let after = format!("2 (set ax #5 )\n{RETURN}");
    assert_changes(
        &before,
        &after,
        &[("#5", "(mem/u:DI (symbol_ref/u:DI (\"*.LC0\") [flags 0x2]) [0 S8 A64])", "not-understood")],
    );
}

#[test]
fn the_real_miscompile_is_told_and_can_be_repaired() {
    let text = read("web/examples/gcc-stale.log");
    let finding = only_function(check(&text)).findings.remove(0);
    assert_eq!(finding.message, "bx:SI is overwritten while r121‹cur› is still needed");
    let read = finding.read.unwrap();
    assert_eq!((read.text.as_str(), read.source.as_deref()), ("33: [@first]:SI = ax", Some("stale.c:9:41")));
    let repairs = crate::support::viewer(&case_of(&[&text]).units[0]).repairs(0);
    assert!(repairs.iter().any(|repair| regscope_view::data::plain_text(&repair.text).contains("%sfp-8")));
}

#[test]
fn a_dump_of_the_wrong_kind_gets_the_right_command() {
    let text = read("tests/fixtures/samples/gcc.log");
    let (ira, reload) = text.split_at(text.rfind(";; Function").unwrap());
    for files in [[("a.ira", ira), ("a.reload", reload)], [("a.reload", reload), ("a.ira", ira)]] {
        assert_eq!(only_function(regscope::check(files, &Options::default())).verdict, Verdict::Valid);
    }
    for half in [ira, reload] {
        let finding = only_function(check(half)).findings.remove(0);
        assert!(finding.rule == "missing-listing" && finding.help.unwrap().contains("-fdump-rtl-reload-blocks"));
    }
    let slim = ";; Function f (f, funcdef_no=0)\nDataflow summary:\n    1: NOTE_INSN_DELETED\n    2: r82:DI=di:DI\n";
    let bare = text.lines().filter(|line| !line.starts_with(";; basic block")).join("\n");
    let unnumbered = text.replace("(note 1 0", "(note # 0");
    for (name, text, cause) in [
        ("a", slim, "-slim"),
        ("a", &bare, "-blocks"),
        ("a", &unnumbered, "unnumbered"),
        ("a.c.270r.combine", ira, "combine"),
    ] {
        let error = regscope::check([(name, text)], &Options::default()).errors.remove(0);
        assert!(
            error.message.contains(cause) && error.help.as_ref().unwrap().contains("-fdump-rtl-ira-blocks"),
            "{error}"
        );
    }
}

#[test]
fn a_copy_that_also_sets_the_flags_may_be_deleted() {
    let before = format!("1 (parallel [ (set flags (compare:CC di #0 )) (set r90 di ) ])\n2 (set ax r90 )\n{RETURN}");
    assert_changes(&before, &format!("2 (set ax di )\n{RETURN}"), &[("ax di", "ax si", "misplaced")]);
}

#[test]
fn a_call_may_return_registers_of_several_modes() {
    let call = format!("1 (set (parallel:TI [ (expr_list eax #0 ) (expr_list dx #8 ) ]) {CALL} )");
    let before = format!("{call}\n2 (set r90 dx )\n3 (set ax r90 )\n{RETURN}");
    assert_changes(&before, &format!("{call}\n3 (set ax dx )\n{RETURN}"), &[("ax dx", "ax bx", "misplaced")]);
}

#[test]
fn a_garbled_line_is_not_passed_over() {
    let code = format!("1 (set ax di )\n{RETURN}");
    let text = dump(&code, &code);
    let at = text.rfind("(insn 1").unwrap();
    for (from, to, cause) in
        [("5 di", "5 si", "register 5 is di, not si"), ("(insn", "50% done(insn", "not an instruction")]
    {
        let error = check(&(text[..at].to_owned() + &text[at..].replacen(from, to, 1))).errors.remove(0);
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_cut_is_named() {
    let text = read("tests/fixtures/samples/gcc.log");
    let (ira, reload) = text.split_at(text.rfind(";; Function").unwrap());
    // The last block's successor is the exit, whether or not that is read to its end.
    let is_whole = |left: &str| {
        left.trim_end().len() + "\n\n(note 00 00 0 NOTE_INSN_DELETED)".len()
            >= [ira, reload].map(str::len)[usize::from(left.contains("New elim"))]
    };
    assert_cuts_are_named(&[("a.ira", ira), ("a.reload", reload)], is_whole);
}

/// Each register that a real listing reads or writes is needed, so no other will do.
#[test]
fn no_edit_of_a_register_stays_valid() {
    let text = read("tests/fixtures/samples/gcc.log");
    let start = text.rfind("Dataflow summary").unwrap();
    let mut edits = 0;
    for (at, _) in text.match_indices("(reg").filter(|&(at, _)| at > start) {
        let line = &text[text[..at].rfind('\n').unwrap()..at];
        let is_in_note = text[text[..at].rfind("\n(").unwrap()..at].contains("_list");
        let words = text[at..].split([' ', ')']).take(3).collect_vec();
        if is_in_note || line.contains("(use ") || line.contains("(clobber ") || words[2] == "flags" {
            continue;
        }
        let edited = text[..at].to_owned() + &text[at..].replacen(&format!("{} {}", words[1], words[2]), "39 r11", 1);
        assert_ne!(only_function(check(&edited)).verdict, Verdict::Valid, "{line}{}", words.join(" "));
        edits += 1;
    }
    assert!(edits > 30, "{edits}");
}
