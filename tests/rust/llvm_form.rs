//! The rules of LLVM's MachineVerifier. `docs/rules.md` maps its checks to these tests.

use crate::support::{assert_changes_break, case_of, check, essence, only_function};
use regscope::Verdict;

/// Lines are parted by `|`. `keys` are the function's own.
pub fn mir(triple: &str, keys: &str, code: &str) -> String {
    let body = format!("|{code}").replace('|', "\n    ").replace("    bb.", "  bb.");
    let keys = keys.replace('|', "\n");
    format!(
        "--- |\n  target triple = \"{triple}\"\n...\n---\nname: f\ntracksRegLiveness: true\n{keys}\nbody: |{body}\n...\n"
    )
}

pub fn x86(code: &str) -> String {
    mir("x86_64-unknown-linux-gnu", "", code)
}

pub fn dump(heading: &str, properties: &str, code: &str) -> String {
    let code = code.replace('|', "\n");
    format!(
        "# *** IR Dump {heading} ***:\n# Machine code for function f: {properties}\n{code}\n# End machine code for function f.\n"
    )
}

fn assert_rules(text: &str, changes: &[(&str, &str, &str)]) {
    assert_changes_break(text, Verdict::WellFormed, Verdict::Malformed, changes);
}

pub const DIAMOND: &str = "bb.0:|successors: %bb.1, %bb.2|liveins: $edi|%0:gr32 = COPY $edi|TEST32rr %0, %0, implicit-def $eflags|JCC_1 %bb.2, 4, implicit $eflags\
    |bb.1:|successors: %bb.3|%1:gr32 = ADD32ri %0, 1, implicit-def dead $eflags|JMP_1 %bb.3\
    |bb.2:|successors: %bb.3|%2:gr32 = MOV32ri 2\
    |bb.3:|%3:gr32 = PHI %1, %bb.1, %2, %bb.2|$eax = COPY %3|RET 0, $eax";

#[test]
fn successors_are_what_the_branches_say() {
    assert_rules(
        &x86(DIAMOND),
        &[
            ("%bb.1, %bb.2\n", "%bb.1, %bb.2, %bb.1\n", "control-flow"),
            ("%bb.1, %bb.2\n", "%bb.1, %bb.2, %bb.3\n", "control-flow"),
            ("%bb.1, %bb.2\n", "%bb.2\n", "control-flow"),
            ("JCC_1 %bb.2", "JCC_1 %bb.3", "control-flow"),
            ("JMP_1 %bb.3", "JMP_1 %bb.2", "control-flow"),
            ("JMP_1 %bb.3", "", "control-flow"),
            ("RET 0, $eax", "JCC_1 %bb.3, 4, implicit undef $eflags", "control-flow"),
            ("JMP_1 %bb.3", "JMP_1 %bb.3\n    NOOP", "order"),
        ],
    );
    let pads = "bb.0:|successors: %bb.1, %bb.2|%0:gr32 = MOV32ri 1|bb.1:|RET64|bb.2 (landing-pad):|RET64";
    assert_rules(&x86(pads), &[("bb.1:", "bb.1 (landing-pad):", "control-flow")]);
}

#[test]
fn live_ins_are_physical_and_come_from_somewhere() {
    assert_rules(
        &x86(DIAMOND),
        &[
            ("%2:gr32 = MOV32ri", "liveins: $ecx\n    %2:gr32 = MOV32ri", "live-in"),
            ("liveins: $edi", "liveins: $edi, %0", "live-in"),
            ("%3:gr32 = PHI", "liveins: $eflags\n    %3:gr32 = PHI", "live-in"),
        ],
    );
}

#[test]
fn phis_come_first_and_match_their_predecessors() {
    assert_rules(
        &x86(DIAMOND),
        &[
            (", %2, %bb.2", "", "phi"),
            (", %2, %bb.2", ", %2, %bb.2, %0, %bb.0", "phi"),
            (", %2, %bb.2", ", 7, %bb.2", "phi"),
            (", %2, %bb.2", ", %2, 7", "phi"),
            ("%3:gr32 = PHI", "NOOP\n    %3:gr32 = PHI", "phi"),
            ("%3:gr32 = PHI", "$ecx = PHI", "phi"),
            ("%3:gr32 = PHI", "early-clobber %3:gr32 = PHI", "phi"),
            (", %2, %bb.2", ", %1, %bb.2", "dominance"),
        ],
    );
}

#[test]
fn properties_hold() {
    assert_rules(
        &x86(DIAMOND),
        &[("name: f", "name: f\nnoPhis: true", "properties"), ("name: f", "name: f\nnoVRegs: true", "properties")],
    );
    assert_rules(
        &mir("x86_64--", "isSSA: true", DIAMOND),
        &[("%2:gr32 = MOV32ri 2", "%2:gr32 = MOV32ri 2\n    %2 = MOV32ri 3", "ssa")],
    );
    let excused = mir("x86_64--", "failedISel: true", &DIAMOND.replace("JMP_1 %bb.3", ""));
    assert_eq!(only_function(check(&excused)).verdict, Verdict::WellFormed);
}

#[test]
fn operands_fit_their_opcode() {
    assert_rules(
        &x86(DIAMOND),
        &[
            ("ADD32ri %0, 1,", "ADD32ri %0,", "operand"),
            ("ADD32ri %0, 1,", "ADD32ri %0, 1, %0,", "operand"),
            ("ADD32ri %0, 1,", "ADD32ri %0, %0,", "operand"),
            ("TEST32rr %0, %0", "TEST32rr %0, 1", "operand"),
            ("TEST32rr %0, %0", "TEST32rr %0, implicit %0", "operand"),
            ("TEST32rr %0, %0", "TEST32rr %0, def %0", "operand"),
            ("%2:gr32 = MOV32ri 2", "MOV32ri %0, 2, implicit-def %2:gr32", "operand"),
            ("COPY $edi", "COPY $rdi.sub_32bit", "operand"),
            ("COPY $edi", "COPY renamable $esp", "operand"),
            ("TEST32rr %0, %0", "TEST32rr %0, $rdi", "register-class"),
            ("%2:gr32", "%2:gr64", "register-class"),
            ("TEST32rr %0, %0", "TEST32rr %0, %0.sub_16bit", "register-class"),
            ("COPY %3", "COPY %3.sub_xmm", "register-class"),
        ],
    );
}

#[test]
fn ties_are_as_the_opcode_says() {
    let code = "bb.0:|liveins: $edi, $esi|%0:gr32 = COPY $edi|%1:gr32 = COPY $esi|%0:gr32 = ADD32rr %0:gr32(tied-def 0), %1:gr32, implicit-def $eflags|RET64";
    assert_rules(
        &dump("After X (x)", "NoPHIs, TracksLiveness, TiedOpsRewritten", code),
        &[
            ("(tied-def 0)", "", "tie"),
            ("%1:gr32, impl", "%1:gr32(tied-def 0), impl", "tie"),
            ("%0:gr32(tied", "%1:gr32(tied", "tie"),
            ("%0:gr32 = ADD32rr %0:gr32", "$edi = ADD32rr $esi", "tie"),
        ],
    );
}

#[test]
fn registers_are_live_where_they_are_read() {
    assert_rules(
        &x86(DIAMOND),
        &[
            ("liveins: $edi", "liveins: $esi", "liveness"),
            ("%0, implicit-def $eflags", "%0, implicit-def dead $eflags", "liveness"),
            ("RET 0, $eax", "$ecx = COPY killed $eax\n    RET 0, $eax", "liveness"),
            ("RET 0, $eax", "CALL64pcrel32 @g, csr_64\n    RET 0, $eax", "liveness"),
            ("TEST32rr %0, %0", "TEST32rr %0, killed %0", "liveness"),
            ("$eax = COPY %3", "$eax = COPY killed %3\n    $eax = COPY %3", "liveness"),
            ("$eax = COPY %3", "$eax = COPY %9:gr32", "liveness"),
            ("$eax = COPY %3", "$eax = COPY %1", "dominance"),
        ],
    );
    for harmless in ["COPY $rbp", "COPY $rsp", "COPY undef $rcx", "COPY $rdi"] {
        let code = format!("bb.0:|liveins: $edi|%0:gr64 = {harmless}|RET64");
        assert_eq!(only_function(check(&x86(&code))).verdict, Verdict::WellFormed, "{harmless}");
    }
}

pub const BUNDLE: &str = "bb.0:|%0:gr32 = MOV32ri 1|BUNDLE implicit-def $ecx, implicit-def $eax {|$ecx = MOV32ri 1|$eax = MOV32rr internal $ecx|}|RET 0, $eax";

#[test]
fn a_bundle_is_closed_and_acts_at_its_end() {
    assert_rules(&x86(BUNDLE), &[("    }\n", "", "bundle"), (" {", "", "bundle"), ("internal ", "", "liveness")]);
}

pub const SPECIAL: &str = "bb.0:|liveins: $rdi|%0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg, debug-instr-number 1 :: (load (s64))\
    |INLINEASM &nop, 1 /* sideeffect */, 9 /* reguse */, %0, 12 /* clobber */, implicit-def dead early-clobber $eflags\
    |ADJCALLSTACKDOWN64 8, 0, 0\
    |%1:gr64 = STATEPOINT 0, 0, 0, @g, 2, 0, 2, 0, 2, 1, 2, 5, 2, 1, %0(tied-def 0), 2, 0, 2, 1, 0, 0, csr_64, debug-instr-number 2\
    |ADJCALLSTACKUP64 8, 0|RET64";

#[test]
fn memory_operands_and_debug_numbers_fit() {
    assert_rules(
        &x86(SPECIAL),
        &[
            ("(load (s64))", "(load (s64)), (store (s64))", "memory-operand"),
            ("MOV64rm", "LEA64r", "memory-operand"),
            ("number 2", "number 1", "duplicate-id"),
            ("RET64", "$rax = IMPLICIT_DEF debug-instr-number 3\n    RET64", "operand"),
        ],
    );
}

#[test]
fn inline_asm_and_statepoints_have_their_layout() {
    assert_rules(
        &x86(SPECIAL),
        &[
            ("&nop", "7", "inline-asm"),
            ("1 /* side", "300 /* side", "inline-asm"),
            ("12 /* clobber", "20 /* clobber", "inline-asm"),
            ("9 /* reguse */, %0", "9 /* reguse */, %0, %0", "inline-asm"),
            ("STATEPOINT 0, 0, 0", "STATEPOINT 0, @g, 0", "statepoint"),
            ("@g, 2, 0", "@g, 7, 0", "statepoint"),
            (", 2, 1, 0, 0, csr_64", ", csr_64", "statepoint"),
            ("(tied-def 0)", "", "statepoint"),
            ("2, 5, 2, 1, %0(tied-def 0)", "%0(tied-def 0), 2, 1, %0", "statepoint"),
        ],
    );
}

#[test]
fn call_frames_pair_up_on_every_path() {
    assert_rules(
        &x86(SPECIAL),
        &[
            ("ADJCALLSTACKUP64 8", "ADJCALLSTACKUP64 16", "call-frame"),
            ("ADJCALLSTACKUP64 8, 0", "", "call-frame"),
            ("ADJCALLSTACKDOWN64 8, 0, 0", "", "call-frame"),
            ("ADJCALLSTACKUP64", "ADJCALLSTACKDOWN64 8, 0, 0\n    ADJCALLSTACKUP64", "call-frame"),
        ],
    );
    assert_rules(&x86(DIAMOND), &[("JMP_1", "ADJCALLSTACKDOWN64 0, 0, 0\n    JMP_1", "call-frame")]);
}

/// One instruction, after some typed registers.
pub fn generic(keys: &str, instruction: &str) -> String {
    let typed = ["s32", "s64", "p0", "<2 x s32>", "<4 x s32>", "s1", "p1"].iter().enumerate();
    let code: String = typed.map(|(number, kind)| format!("%{number}:_({kind}) = G_IMPLICIT_DEF|")).collect();
    mir("aarch64-unknown-linux-gnu", keys, &format!("bb.0:|liveins: $w0|{code}{instruction}|RET_ReallyLR"))
}

#[test]
fn generic_opcodes_are_typed() {
    for (right, from, to) in [
        ("%9:_(s32) = G_ADD %0, %0", "%0, %0", "%0, %1"),
        ("%9:_(s32) = G_ADD %0, %0", "%0, %0", "%0, 1"),
        ("%9:_(s32) = G_CONSTANT i32 1", "i32", "i64"),
        ("%9:_(s64) = G_FCONSTANT double 1.0", "double", "float"),
        ("%9:_(s64) = G_CONSTANT i64 1", "%9:_(s64)", "%9:_(<2 x s32>)"),
        ("%9:_(s32) = G_LOAD %2 :: (load (s32))", "G_LOAD %2", "G_LOAD %1"),
        ("%9:_(s32) = G_LOAD %2 :: (load (s32))", " :: (load (s32))", ""),
        ("G_STORE %0, %2 :: (store (s32))", "store (s32)", "store (s64)"),
        ("%9:_(s32) = G_SEXTLOAD %2 :: (load (s8))", "(s8)", "(s32)"),
        ("%9:_(s64) = G_BITCAST %3", "T %3", "T %1"),
        ("%9:_(s64) = G_BITCAST %3", "T %3", "T %2"),
        ("%9:_(s64) = G_BITCAST %3", "T %3", "T %4"),
        ("%9:_(p0) = G_INTTOPTR %1", "R %1", "R %2"),
        ("%9:_(s64) = G_PTRTOINT %2", "T %2", "T %1"),
        ("%9:_(p0) = G_ADDRSPACE_CAST %6", "T %6", "T %2"),
        ("%9:_(p0) = G_PTR_ADD %2, %1", ", %1", ", %2"),
        ("%9:_(p0) = G_PTRMASK %2, %1", ", %1", ", %3"),
        ("%9:_(s64) = G_ZEXT %0", "T %0", "T %1"),
        ("%9:_(s64) = G_ZEXT %0", "T %0", "T %3"),
        ("%9:_(s32) = G_TRUNC %1", "C %1", "C %2"),
        ("%9:_(s32) = G_TRUNC %1", "C %1", "C %5"),
        ("%9:_(<4 x s32>) = G_SELECT %5, %4, %4", "T %5", "T %3"),
        ("%9:_(s1) = G_ICMP intpred(eq), %0, %0", "%0, %0", "%3, %3"),
        ("%9:_(s64) = G_MERGE_VALUES %0, %0", "%0, %0", "%0, %0, %0"),
        ("%9:_(s32), %10:_(s32) = G_UNMERGE_VALUES %1", "S %1", "S %4"),
        ("%9:_(<2 x s32>) = G_BUILD_VECTOR %0, %0", "%0, %0", "%1, %1"),
        ("%9:_(<2 x s32>) = G_BUILD_VECTOR_TRUNC %1, %1", "%1, %1", "%0, %0"),
        ("%9:_(<4 x s32>) = G_CONCAT_VECTORS %3, %3", "%3, %3", "%4, %4"),
        ("%9:_(s32) = G_EXTRACT %1, 32", ", 32", ", 33"),
        ("%9:_(s64) = G_INSERT %1, %0, 0", "%0, 0", "%1, 0"),
        ("%9:_(p0) = G_JUMP_TABLE %jump-table.0", "%jump-table.0", "0"),
        ("%9:_(s32) = G_INTRINSIC intrinsic(@llvm.aarch64.crc32b), %0, %0", "intrinsic(@llvm.aarch64.crc32b)", "1"),
        ("%9:_(s32) = G_SEXT_INREG %0, 8", ", 8", ", 32"),
        ("%9:_(<2 x s32>) = G_SHUFFLE_VECTOR %3, %3, shufflemask(3, undef)", "(3,", "(4,"),
        ("%9:_(<2 x s32>) = G_SHUFFLE_VECTOR %3, %3, shufflemask(3, undef)", ", undef", ""),
        ("%9:_(p0) = G_DYN_STACKALLOC %1, 16", "C %1", "C %2"),
        ("G_MEMCPY %2, %2, %1, 0 :: (store (s8)), (load (s8))", "%2, %2", "%2, %6"),
        ("G_MEMSET %2, %0, %1, 0 :: (store (s8))", " :: (store (s8))", ""),
        ("%9:_(s32) = G_VECREDUCE_SEQ_FADD %0, %4", "%0, %4", "%4, %4"),
        ("%9:_(s32) = G_VECREDUCE_ADD %4", "%9:_(s32)", "%9:_(<2 x s32>)"),
        ("%9:_(s32) = COPY %0", "Y %0", "Y %1"),
        ("%9:_(s32) = COPY $w0", "%9:_(s32)", "%9:_(s64)"),
    ] {
        assert_rules(&generic("", right), &[(from, to, "type")]);
    }
    assert_rules(
        &generic("", "%9:_(s32) = G_ADD %0, %0"),
        &[
            ("%0, %0", "%0, $w0", "operand"),
            ("%0, %0", "%0, undef %0", "operand"),
            ("%0, %0", "%0, %0.sub_32", "operand"),
            ("G_ADD", "ADDWrr", "register-class"),
            ("%4:_", "%4:gpr(<8 x s32>) = G_IMPLICIT_DEF\n    %8:_", "register-class"),
            ("RET_ReallyLR", "G_BR 0", "operand"),
            ("name: f", "name: f\nselected: true", "properties"),
            ("name: f", "name: f\nregBankSelected: true", "properties"),
        ],
    );
}

pub const INTERVALS: &str = "********** INTERVALS **********
DIL [0B,16r:0) 0@0B-phi
%0 [16r,48B:0)[48B,64r:1)[64r,96B:2) 0@16r 1@48B-phi 2@64r  L0000000000000001 [16r,48B:0) 0@16r  weight:0.0
%1 [32r,32d:0) 0@32r  weight:0.0
********** MACHINEINSTRS **********
# Machine code for function f: NoPHIs, TracksLiveness
0B bb.0:
  successors: %bb.1
  liveins: $edi
16B %0:gr32 = COPY $edi
32B dead %1:gr32 = COPY %0:gr32
48B bb.1:
  successors: %bb.1
64B %0:gr32 = NOT32r %0:gr32(tied-def 0)
80B JMP_1 %bb.1
# End machine code for function f.
";

#[test]
fn live_intervals_agree_with_the_code() {
    let changes = [
        ("%1 [32r,32d:0) 0@32r  weight:0.0\n", ""),
        ("[0B,16r:0) 0@0B-phi", "[0B,16B:0) 0@0B-phi"),
        ("[32r,32d:0) 0@32r", "[32r,32d:1) 0@32r"),
        ("[32r,32d:0) 0@32r", "[32r,32d:0) 0@x"),
        ("[32r,32d:0) 0@32r", "[16r,16d:0) 0@16r"),
        ("[32r,32d:0) 0@32r", "[32e,32d:0) 0@32e"),
        ("[32r,32d:0) 0@32r", "[32r,48B:0) 0@32r"),
        ("[32r,32d:0) 0@32r", "[32r,32d:0)[64r,64d:0) 0@32r"),
        ("dead %1", "%1"),
        ("[16r,48B:0)[48B", "[16r,32r:0)[48B"),
        ("[48B,64r:1)[64r,96B:2) 0@16r 1@48B-phi", "[48B,64r:0)[64r,96B:2) 0@16r 1@x"),
        ("[48B,64r:1)", "[48B,64e:1)"),
        ("1@48B-phi", "1@56B-phi"),
        ("[64r,96B:2)", "[64r,80r:2)"),
        ("COPY %0", "COPY killed %0"),
        ("0@16r  weight", "0@16r  L0000000000000003 [16r,48B:0) 0@16r  weight"),
        ("0001 [16r,48B:0) 0@16r", "0001 EMPTY"),
        ("0001 [16r,48B:0) 0@16r", "0001 [0B,48B:0) 0@0B-phi"),
        ("80B JMP", "JMP"),
    ];
    assert_rules(INTERVALS, &changes.map(|(from, to)| (from, to, "live-interval")));
    assert_rules(INTERVALS, &[("80B JMP", "60B JMP", "order")]);
    let apart = INTERVALS
        .replace("80B", "72B dead %1:gr32 = MOV32ri 1\n80B")
        .replace(",32d:0) 0@32r", ",32d:0)[72r,72d:1) 0@32r 1@72r");
    assert!(only_function(check(&apart)).findings[0].message.contains("falls apart"));
}

const INPUT: &str = "bb.0:|liveins: $edi|%0:gr32 = COPY $edi|$eax = COPY %0:gr32|RET 0, $eax";
const OUTPUT: &str = "bb.0:|liveins: $edi|$eax = COPY $edi|RET 0, $eax";

fn passes(codes: [&str; 5]) -> String {
    let stages = [
        ("After Finalize ISel (finalize-isel)", "IsSSA, TracksLiveness"),
        ("After Machine code sinking (machine-sink)", "IsSSA, TracksLiveness"),
        ("After Machine Instruction Scheduler (machine-scheduler)", "NoPHIs, TracksLiveness"),
        ("After Virtual Register Rewriter (virtregrewriter)", "NoPHIs, TracksLiveness, NoVRegs"),
        ("After Control Flow Optimizer (branch-folder)", "NoPHIs, TracksLiveness, NoVRegs"),
    ];
    stages.iter().zip(codes).map(|((heading, properties), code)| dump(heading, properties, code)).collect()
}

#[test]
fn a_log_of_many_passes_names_the_first_that_goes_wrong() {
    assert_eq!(only_function(check(&passes([INPUT, INPUT, INPUT, OUTPUT, OUTPUT]))).verdict, Verdict::Valid);
    let [early, late] = [INPUT, OUTPUT].map(|code| code.replace("liveins: $edi", "liveins: $esi"));
    for (codes, verdict, culprit, innocent) in [
        ([INPUT, &early, &early, &late, &late], Verdict::Malformed, "machine-sink", "finalize-isel"),
        ([INPUT, INPUT, &early, &late, &late], Verdict::Malformed, "machine-scheduler", "machine-sink"),
        ([INPUT, INPUT, INPUT, &late, &late], Verdict::Invalid, "virtregrewriter", "machine-scheduler"),
        ([INPUT, INPUT, INPUT, OUTPUT, &late], Verdict::Malformed, "branch-folder", "virtregrewriter"),
    ] {
        let report = only_function(check(&passes(codes)));
        let (finding, help) = (&report.findings[0], report.findings[0].help.as_ref().unwrap());
        assert_eq!((report.verdict, finding.place.text.ends_with("= COPY $edi")), (verdict, true));
        assert!(
            help.contains(&format!("({culprit}); it was well-formed")) && help.ends_with(&format!("({innocent})")),
            "{help}"
        );

        let linked = case_of(&[&passes(codes)]).units[0].excerpts()[0].restore().unwrap();
        let linked = only_function(check(&linked.text));
        assert_eq!((essence(&linked), &linked.findings[0].help), (essence(&report), &finding.help));
    }
}

#[test]
fn a_fault_in_liveness_and_in_value_flow_keeps_its_story() {
    let wrong = OUTPUT.replace("COPY $edi", "COPY $esi");
    let report = only_function(check(&passes([INPUT, INPUT, INPUT, &wrong, &wrong])));
    assert_eq!(report.verdict, Verdict::Invalid);
    assert!(!report.findings[0].story.is_empty());
    assert!(report.findings.iter().any(|finding| finding.rule == "liveness"));
}

#[test]
fn an_unknown_opcode_is_not_called_well_formed() {
    assert_changes_break(
        &x86(DIAMOND),
        Verdict::WellFormed,
        Verdict::Inconclusive,
        &[("MOV32ri", "MOV33ri", "not-understood")],
    );
}
