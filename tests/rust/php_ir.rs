//! PHP's IR. `docs/rules.md` maps the checks of `ir_check` to these tests.

use crate::support::{assert_changes_break, check, essence, only_function, read};
use regscope::Verdict;

pub const SOURCE: &str = "func @f(int64_t, uintptr_t): int64_t
{
    int64_t five = 5;
    l_1 = START(l_9);
    int64_t a = PARAM(l_1, \"a\", 1);
    uintptr_t p = PARAM(l_1, \"p\", 2);
    int64_t v = VAR(l_1, \"v\");
    bool less = LT(a, five);   // a comment
    l_2 = IF(l_1, less);
    l_3 = IF_TRUE(l_2);
    int64_t x, l_4 = LOAD(l_3, p);
    l_5 = END(l_4);
    l_6 = IF_FALSE(l_2); store = VSTORE(l_6, v, a);
    l_7 = END(store);
    l_8 = MERGE(l_5, l_7);
    int64_t y = PHI(l_8, x, a);
    int64_t z = SHL(y,
        less);
    l_9 = RETURN(l_8, z);
}
";

fn assert_rules(text: &str, changes: &[(&str, &str, &str)]) {
    assert_changes_break(text, Verdict::WellFormed, Verdict::Malformed, changes);
}

#[test]
fn operands_are_of_the_right_kind() {
    assert_rules(
        SOURCE,
        &[
            ("LT(", "LESS(", "opcode"),
            ("a, five", "a, six", "reference"),
            ("a, five", "a, null", "reference"),
            ("a, five", "a", "reference"),
            ("a, five", "a, l_1", "operand"),
            ("a, five", "a, store", "operand"),
            ("END(l_4)", "END(five)", "operand"),
            ("VSTORE(l_6, v", "VSTORE(l_6, p", "operand"),
            ("int64_t v =", "int64_t a =", "duplicate-id"),
        ],
    );
}

#[test]
fn types_agree() {
    assert_rules(
        SOURCE,
        &[
            ("SHL(", "ADD(", "type"),
            ("x, a)", "x, less)", "type"),
            ("LOAD(l_3, p)", "LOAD(l_3, less)", "type"),
            ("RETURN(l_8, z)", "RETURN(l_8)", "type"),
            ("l_9 = RETURN(l_8, z)", "double t, l_t = TAILCALL(l_8, p); l_9 = UNREACHABLE(l_t)", "type"),
        ],
    );
    assert_eq!(only_function(check(&SOURCE.replace("x, a)", "x, p)"))).verdict, Verdict::WellFormed);
}

#[test]
fn control_has_its_shape() {
    assert_rules(
        SOURCE,
        &[
            ("MERGE(l_5, l_7)", "MERGE(l_5, store)", "control-flow"),
            ("RETURN(l_8", "RETURN(l_7", "control-flow"),
            ("IF_FALSE(l_2)", "BEGIN(null)", "control-flow"),
            ("l_9 = RETURN", "l_9 = SWITCH", "control-flow"),
            ("z);", "z); l_10 = BEGIN(l_9); l_11 = UNREACHABLE(l_10);", "control-flow"),
            ("z);", "z); l_10 = UNREACHABLE(l_8);", "control-flow"),
            ("PHI(l_8", "PHI(l_6", "phi"),
            ("PHI(l_8, x, a)", "PHI/1(l_8, x)", "phi"),
            ("int64_t v = VAR(l_1, \"v\");", "int64_t v = VAR(l_1, \"v\"); bool q = PARAM(l_1, \"q\", 3);", "order"),
        ],
    );
}

pub const USE_LISTS: &str = "{\nl_1 = START(l_3); # USE_LIST(2)=[00002, 00003];\nbool d_2 = PARAM(l_1, \"a\", 1); # USE_LIST(1)=[00003];\nl_3 = RETURN(l_1, d_2);\n}";

#[test]
fn use_lists_agree_with_operands() {
    assert_rules(USE_LISTS, &[("(2)=[00002, ", "(1)=[", "use-list"), ("(1)=[00003", "(2)=[00001, 00003", "use-list")]);
}

/// Nodes are parted by `|`, and each is followed by `@` and its rule.
fn listing(nodes: &str) -> String {
    let line = |node: &str| match node.split_once(" @ ") {
        Some((node, rule)) => format!("{node}; # RULE({rule});\n"),
        None => format!("{node}\n"),
    };
    let constants =
        "uintptr_t c_1 = func g(): void;\nint64_t c_2 = 7;\n#BB1: end=l_9\nl_1 = START; # RULE(NOP:SKIPPED);\n";
    format!("JIT$f: ; final\n{{\n{constants}{}}}\n", nodes.split('|').map(line).collect::<String>())
}

#[test]
fn a_scheduled_value_comes_before_its_uses() {
    let code = listing(
        "bool d_2 = COPY(c_2) @ COPY_INT|l_3 = IF(l_1, d_2) @ IF_INT\
        |#BB2: end=l_6, idom=BB1(1)|l_4 = IF_TRUE(l_3) @ NOP:SKIPPED|bool d_5 = NOT(d_2) @ OP_INT|l_6 = RETURN(l_4, d_5) @ RETURN_INT\
        |#BB3: end=l_8, idom=BB1(1)|l_7 = IF_FALSE(l_3) @ NOP:SKIPPED|l_8 = RETURN(l_7, d_2) @ RETURN_INT",
    );
    assert_rules(
        &code,
        &[
            ("IF(l_1, d_2)", "IF(l_1, d_5)", "order"),
            ("IF_TRUE(l_3)", "IF_TRUE(l_8)", "order"),
            ("l_7, d_2", "l_7, d_5", "dominance"),
        ],
    );
}

/// After two parameters, in `%rdi` and `%rsi`.
fn allocated(nodes: &str) -> String {
    let parameters =
        "int64_t d_2 {R1} {%rdi} = PARAM(l_1, \"a\", 1) @ PARAM|int64_t d_3 {R2} {%rsi} = PARAM(l_1, \"b\", 2) @ PARAM";
    listing(&format!("{parameters}|{nodes}"))
}

fn assert_proves(text: &str, changes: &[(&str, &str, &str)]) {
    assert_changes_break(text, Verdict::Valid, Verdict::Invalid, changes);
}

#[test]
fn a_spill_carries_a_value_across_a_call() {
    let code = allocated(
        "int64_t d_4 {R3} {%rax:store} = ADD(d_2 {R1} {%rdi}, d_3 {R2} {%rsi}) @ LEA_IB|l_5 = CALL(l_1, c_1) @ CALL\
        |l_6 = RETURN(l_5, d_4 {R3} {%rcx:load}) @ RETURN_INT",
    );
    assert_proves(
        &code,
        &[
            (":store", "", "misplaced"),
            ("%rcx:load", "%rax", "destroyed"),
            ("{%rdi}", "{%rsi}", "overwritten"),
            ("%rcx", "%rsp", "reserved"),
            ("%rcx", "%xmm0", "constraint"),
            ("d_4 {R3} {%rcx:load}", "d_4", "unallocated"),
        ],
    );
    let kept =
        code.replace("%rax:store", "%rsi").replace("%rcx:load", "%rsi").replace("g(): void", "g(): void __win64");
    assert_proves(&kept, &[(" __win64", "", "destroyed"), ("__win64", "__preserve_none", "destroyed")]);
    assert_changes_break(&kept, Verdict::Valid, Verdict::Inconclusive, &[("__win64", "__regcall", "not-understood")]);
}

#[test]
fn x86_has_its_implicit_registers() {
    let code = |rule| {
        allocated(&format!(
            "int64_t d_4 {{R3}} {{%r8}} = COPY(c_2) @ COPY_INT|int64_t d_5 {{R4}} {{%r9}} = SUB(d_2 {{R1}} {{%rdi}}, d_3 {{R2}} {{%rsi}}) @ {rule}\
            |l_6 = STORE(l_1, d_4 {{R3}} {{%r8}}, d_5 {{R4}} {{%r9}}) @ STORE_INT|l_7 = RETURN(l_6) @ RETURN_VOID"
        ))
    };
    assert_proves(&code("BINOP_INT"), &[("%r9", "%rsi", "overwritten")]);
    assert_proves(&code("SHIFT"), &[("%r8", "%rcx", "destroyed")]);
    assert_proves(
        &code("DIV_INT"),
        &[("%r8", "%rdx", "destroyed"), ("%r8", "%rax", "destroyed"), ("{R2} {%rsi}", "{R2} {%rdx}", "destroyed")],
    );
}

#[test]
fn a_fused_node_reads_where_it_is_used() {
    let code = allocated(
        "int64_t d_4 = ADD(d_2 {R1} {%rdi}, c_2) @ LEA_OB:FUSED:SIMPLE|int64_t d_5 {R3} {%rax} = NOT(d_3 {R2} {%rsi}) @ OP_INT\
        |l_6 = STORE(l_1, d_4, d_5 {R3} {%rax}) @ STORE_INT|l_7 = RETURN(l_6) @ RETURN_VOID",
    );
    assert_proves(&code, &[("%rax", "%rdi", "overwritten")]);
}

#[test]
fn an_update_in_memory_spills_nothing() {
    let code = allocated(
        "int64_t d_4 = ADD(d_2 {R1} {%rdi}, c_2) @ LEA_OB:FUSED:SIMPLE|int64_t d_5, l_5 = LOAD(l_1, d_2 {R1}) @ LOAD:SKIPPED\
        |int64_t d_6 = ADD(d_5, c_2) @ BINOP_INT:FUSED|l_7 = STORE(l_5, d_2 {R1} {%rdi}, d_6) @ MEM_BINOP_INT\
        |l_8 = STORE(l_7, d_4, d_4) @ STORE_INT|l_9 = RETURN(l_8, d_4) @ RETURN_INT",
    );
    assert_proves(&code, &[("{%rdi}, d_6", "{%rsi}, d_6", "undefined")]);
}

#[test]
fn a_shared_fused_node_needs_live_ranges() {
    let code = listing(
        "int64_t d_2 {R1} {%rdi:store} = PARAM(l_1, \"a\", 1) @ PARAM|int64_t d_3 = ADD(d_2 {R1} {%rdi}, c_2) @ LEA_OB:FUSED:SIMPLE\
        |l_4 = STORE(l_1, d_3, c_2) @ STORE_INT|l_5 = CALL(l_4, c_1) @ CALL|l_6 = STORE(l_5, d_3, c_2) @ STORE_INT|l_7 = RETURN(l_6) @ RETURN_VOID",
    );
    assert_eq!(only_function(check(&code)).verdict, Verdict::Inconclusive);
    let ranges = "{ # LIVE-RANGES (vregs_count=1)\nR1 (d_2) [SPILL=0x0]\n[%rdi]: [2.3-4.1), USE(4.1/3.1)!\n[%rax]: [6.0-6.1), USE(6.1/3.1)!\n}\n";
    let code = code + ranges;
    assert_proves(&code, &[(":store", "", "overwritten")]);
    let disagrees = ("ADD(d_2 {R1} {%rdi}", "ADD(d_2 {R1} {%rdx}", "not-understood");
    assert_changes_break(&code, Verdict::Valid, Verdict::Inconclusive, &[disagrees]);
}

#[test]
fn live_ranges_show_shared_slots_and_temporaries() {
    let code = listing(
        "int64_t d_2 {R1} = PARAM(l_1, \"a\", 1) @ PARAM|int64_t d_3 {R2} = PARAM(l_1, \"b\", 2) @ PARAM\
        |int64_t d_4 {R3} {%rbx} = COPY(c_2) @ COPY_INT|int64_t d_5 {R4} {%rax} = CTPOP(d_2 {R1}) @ CTPOP\
        |l_6 = CALL/2(l_1, c_1, d_3 {R2}, d_4 {R3} {%rbx}) @ CALL|l_7 = RETURN(l_6) @ RETURN_VOID",
    );
    let ranges = "{ # LIVE-RANGES (vregs_count=4)\nTMP [%ecx]: [5.1-5.3)/0\nR1 (d_2) [SPILL=0x0]: [2.3-5.1)\nR2 (d_3) [SPILL=0x8]: [3.3-6.1)\n}\n";
    assert_proves(&(code + ranges), &[("0x8", "0x4", "overwritten"), ("%ecx", "%ebx", "destroyed")]);
}

#[test]
fn dessa_moves_are_parallel() {
    let code = allocated(
        "l_4 = END(l_1) @ END|#BB2: end=l_9, idom=BB1(1)|l_5 = LOOP_BEGIN(l_4, l_9) @ NOP:SKIPPED\
        |int64_t d_6 {R1} {%rdi} = PHI(l_5, d_2, d_7) @ PHI|int64_t d_7 {R2} {%rsi} = PHI(l_5, d_3, d_6) @ PHI|l_9 = LOOP_END(l_5) @ LOOP_END\
        |# DESSA MOV d_7 {R2} {%rsi} -> d_6 {R1} {%rdi}|# DESSA MOV d_6 {R1} {%rdi} -> d_7 {R2} {%rsi}",
    );
    assert_proves(
        &code,
        &[
            ("# DESSA MOV d_7 {R2} {%rsi} -> d_6 {R1} {%rdi}\n", "", "misplaced"),
            ("MOV d_7 {R2} {%rsi}", "MOV c_2", "overwritten"),
        ],
    );
}

#[test]
fn the_emitter_makes_moves_for_a_phi_that_no_line_shows() {
    let code = allocated(
        "l_4 = END(l_1) @ END|#BB2: end=l_9, idom=BB1(1)|l_5 = LOOP_BEGIN(l_4, l_9) @ NOP:SKIPPED\
        |int64_t d_6 {R1} {%rdi} = PHI(l_5, d_2 {R1} {%rdi}, d_8 {R1} {%rdi}) @ PHI|int64_t d_7 {R2} {%rsi} = PHI(l_5, d_3, c_2) @ PHI\
        |int64_t d_8 {R1} {%rdi} = ADD(d_6 {R1} {%rdi}, d_7 {R2} {%rsi}) @ BINOP_INT|l_9 = LOOP_END(l_5) @ LOOP_END\
        |# DESSA MOV c_2 -> d_7 {R2} {%rsi}",
    );
    let with_a_line = ("d_8 {R1} {%rdi})", "d_8 {R1} {%rcx})", "overwritten");
    assert_proves(&code, &[with_a_line, ("l_5, d_2 {R1} {%rdi}", "l_5, d_2 {R1} {%rcx}", "misplaced")]);
}

/// IR of June 2026 makes such code: a value and its truncation share a group, and one reload is meant to serve both.
#[test]
fn a_narrow_reload_does_not_serve_a_wide_read() {
    let code = allocated(
        "int64_t d_4 {R3} {%rax:store} = ADD(d_2 {R1} {%rdi}, d_3 {R2} {%rsi}) @ LEA_IB|l_5 = CALL(l_1, c_1) @ CALL\
        |int32_t d_6 {R3} {%edx} = TRUNC(d_4 {R3}) @ TRUNC|l_7 = RETURN(l_5, d_4 {R3} {%rdx:load}) @ RETURN_INT",
    );
    assert_proves(&code, &[("%rdx:load", "%rdx", "destroyed")]);
}

#[test]
fn a_snapshot_holds_until_its_guard() {
    let code = allocated(
        "l_4 = SNAPSHOT/2(l_1, d_2 {R1} {%rdi}, null) @ SNAPSHOT|l_5 = GUARD(l_4, d_3 {R2} {%rsi}, c_1 {%rax:load}) @ GUARD|l_6 = RETURN(l_5) @ RETURN_VOID",
    );
    assert_proves(&code, &[("%rax", "%rdi", "overwritten"), ("{%rdi}, null", "{%rdi:load}, null", "misplaced")]);
    assert_changes_break(&code, Verdict::Valid, Verdict::Inconclusive, &[("%rax:load", "%rax", "not-understood")]);
}

#[test]
fn a_side_trace_takes_registers_before_it_overwrites_them() {
    let code = listing(
        "int64_t d_2 {R1} {%rax}, l_2 = RLOAD(l_1, 1) @ RLOAD|int64_t d_3 {R2} {%rcx}, l_3 = RLOAD(l_2, 2) @ RLOAD\
        |uintptr_t d_4, l_4 = RLOAD(l_3, 14) @ RLOAD:SKIPPED|l_5 = STORE(l_4, d_4 {%r14}, d_2 {R1} {%rax}) @ STORE_INT\
        |l_6 = RSTORE(l_5, c_2, 15) @ RSTORE|l_7 = RETURN(l_6, d_3 {R2} {%rcx}) @ RETURN_INT",
    );
    assert_proves(
        &code,
        &[("%rax", "%rdx", "overwritten"), ("%rax", "%r14", "reserved"), ("c_2, 15", "c_2, 1", "destroyed")],
    );
}

#[test]
fn the_codegen_layout_is_bridged() {
    let code = allocated(
        "l_4 = IF(l_1, d_2 {R1} {%rdi}) @ IF_INT|# IF_TRUE BB2, IF_FALSE BB4\
        |#BB2: end=l_7, idom=BB1(1), pred(1)=[BB1], succ(1)=[BB4]|l_5 = IF_TRUE(l_4) @ NOP:SKIPPED|int64_t d_6 {R2} {%rsi} = COPY(c_2) @ COPY_INT|l_7 = END(l_5) @ END\
        |#BB4: end=l_12, idom=BB1(1), pred(2)=[BB2, BB3]|l_10 = MERGE(l_7, l_9) @ NOP:SKIPPED\
        |int64_t d_11 {R2} {%rsi} = PHI(l_10, d_6, d_3) @ PHI|l_12 = RETURN(l_10, d_11 {R2} {%rsi}) @ RETURN_INT",
    );
    let code =
        code.replace("end=l_9\n", "end=l_4, succ(2)=[BB2, BB3]\n").replace(");\n", ")\n").replace("void)\n", "void;\n");
    assert_proves(&code, &[("d_6, d_3", "d_6, d_2", "undefined")]);
}

#[test]
fn stages_are_functions_and_other_output_is_skipped() {
    let text = read("web/examples/php-call.txt");
    let clean = essence(&only_function(check(&text)));
    assert_eq!(clean.0, Verdict::Invalid);
    assert_eq!(
        essence(&only_function(check(
            &format!("array(1) {{\n}}\n{{\n}}\n{text}code size = 9\n").replace('\n', " \r\n")
        ))),
        clean
    );
    let staged = check(&SOURCE.replace("{\n", "# (after load)\n{\n"));
    assert_eq!(only_function(staged).name, "f (after load)");
    let cut = only_function(check(&text[..text.len() - 30]));
    assert_eq!((cut.verdict, cut.findings[0].rule.as_str()), (Verdict::Inconclusive, "truncated"));
}

/// `node` makes `d_4` in `%rax` from the parameters.
fn returning(node: &str) -> String {
    allocated(&format!("int64_t d_4 {{R3}} {{%rax}} = {node}|l_5 = RETURN(l_1, d_4 {{R3}} {{%rax}}) @ RETURN_INT"))
}

fn for_aarch64(text: &str) -> String {
    text.replace("%rdi", "%x0").replace("%rsi", "%x1").replace("%rax", "%x2").replace("%rcx", "%x3")
}

#[test]
fn a_result_that_is_written_early_needs_a_register_of_its_own() {
    assert_proves(&returning("ABS(d_2 {R1} {%rdi}) @ ABS_INT"), &[("%rax", "%rdi", "constraint")]);
    let divide = returning("DIV(d_2 {R1} {%rdi}, c_2) @ SDIV_PWR2");
    assert_proves(&divide, &[("%rax", "%rdi", "constraint")]);
    assert_proves(&for_aarch64(&divide), &[("%x2", "%x0", "constraint"), ("%x2", "%x17", "reserved")]);
    assert_proves(&returning("SHL(d_2 {R1} {%rdi}, d_3 {R2} {%rsi}) @ SHIFT"), &[("%rax", "%rcx", "constraint")]);
    assert_proves(&returning("NEG(d_2 {R1} {%rdi}) @ OP_INT").replace("%rax", "%rdi"), &[]);
}

#[test]
fn a_constant_is_loaded_after_the_first_operand_is_in_place() {
    let wide = |node| returning(node).replace("= 7;", "= 81985529216486892;");
    assert_proves(
        &wide("XOR(d_2 {R1} {%rdi}, c_2 {%rdi:load}) @ BINOP_INT"),
        &[
            ("%rdi:load", "%rax:load", "overwritten"),
            (" {%rdi:load}", "", "constraint"),
            ("%rdi:load", "%rsp:load", "reserved"),
            ("%rdi:load", "%xmm1:load", "constraint"),
        ],
    );
    assert_proves(
        &wide("MOD(d_2 {R1} {%rdi}, c_2 {%rdi:load}) @ MOD_PWR2"),
        &[("%rdi:load", "%rax:load", "overwritten")],
    );
    assert_proves(
        &wide("DIV(d_2 {R1} {%rdi}, c_2 {%rcx:load}) @ DIV_INT"),
        &[("%rcx", "%rdx", "destroyed"), ("%rcx", "%rax", "overwritten")],
    );
    let mask = for_aarch64(&returning("AND(d_2 {R1} {%rdi}, c_2) @ BINOP_INT"));
    assert_proves(&mask, &[("= 7;", "= 5;", "constraint")]);
}

#[test]
fn a_temporary_is_held_for_its_steps() {
    let code =
        |node, steps| format!("{}{{ # LIVE-RANGES (vregs_count=3)\nTMP [%rcx]: [{steps})/3\n}}\n", returning(node));
    let remainder = code("MOD(d_2 {R1} {%rdi}, c_2) @ SMOD_PWR2", "4.1-4.3");
    assert_proves(
        &remainder,
        &[("%rcx", "%rax", "constraint"), ("%rcx", "%rsp", "reserved"), ("%rcx", "%xmm0", "constraint")],
    );
    assert_proves(&remainder.replace("%rcx", "%rdi"), &[]);
    let remainder = for_aarch64(&code("MOD(d_2 {R1} {%rdi}, d_3 {R2} {%rsi}) @ BINOP_INT", "4.0-4.2"));
    assert_proves(&remainder, &[("%x3", "%x0", "constraint"), ("%x3", "%x1", "constraint")]);
    assert_proves(&remainder.replace("%x3", "%x2"), &[]);
}

#[test]
fn some_operands_cannot_stay_in_their_slots() {
    let code = |node| returning(node).replace("{%rsi} =", "{%rsi:store} =");
    let unloaded = ("d_3 {R2} {%rsi})", "d_3 {R2})", "constraint");
    assert_proves(
        &code("MIN(d_2 {R1} {%rdi}, d_3 {R2} {%rsi}) @ MIN_MAX_INT"),
        &[unloaded, (" {%rax}", "", "constraint")],
    );
    assert_proves(
        &code("SUB(d_2 {R1} {%rdi}, d_3 {R2}) @ BINOP_INT"),
        &[("d_3 {R2})", "d_3 {R2} {%rax:load})", "overwritten")],
    );
    let arm = for_aarch64(&code("SUB(d_2 {R1} {%rdi}, d_3 {R2} {%rsi}) @ BINOP_INT"));
    assert_proves(&arm, &[("d_3 {R2} {%x1})", "d_3 {R2})", "constraint")]);
}

#[test]
fn a_callee_outlasts_the_moves_of_its_arguments() {
    let code = allocated(
        "uintptr_t d_4 {R3} {%rax} = PROTO(d_3 {R2} {%rsi}, func (int64_t): void) @ PROTO\
        |l_5 = CALL/2(l_1, d_4 {R3} {%rax}, d_2 {R1} {%rdi}, c_2) @ CALL|l_6 = RETURN(l_5) @ RETURN_VOID",
    );
    assert_proves(&code, &[("%rax", "%rsi", "destroyed"), ("(int64_t)", "(int64_t, ...)", "destroyed")]);
}

#[test]
fn a_frame_that_grows_keeps_its_frame_pointer() {
    let code = allocated(
        "uintptr_t d_4 {R3} {%rax}, l_4 = ALLOCA(l_1, d_2 {R1} {%rdi}) @ ALLOCA|l_5 = RETURN(l_4) @ RETURN_VOID",
    );
    assert_proves(&code, &[("%rax", "%rbp", "reserved")]);
    assert_proves(&returning("NOT(d_2 {R1} {%rdi}) @ OP_INT").replace("%rax", "%rbp"), &[]);
}

#[test]
fn updates_in_place_and_structures_by_address_raise_no_alarm() {
    let memory = "int64_t d_4, l_4 = LOAD(l_1, d_2 {R1}) @ LOAD:SKIPPED|int64_t d_5 = SHL(d_4, c_2) @ SHIFT_CONST:SKIPPED\
        |l_6 = STORE(l_4, d_2 {R1} {%rdi}, d_5) @ MEM_SHIFT_CONST|l_7 = RETURN(l_6) @ RETURN_VOID";
    assert_proves(&allocated(memory), &[("{%rdi}, d_5", "{%rsi}, d_5", "undefined")]);
    let register = "int64_t d_4 {R3} {%r15}, l_4 = RLOAD(l_1, 15) @ RLOAD|int64_t d_5, l_5 = RLOAD(l_4, 15) @ RLOAD:SKIPPED\
        |int64_t d_6 = ADD(d_5 {%r15}, c_2) @ BINOP_INT:FUSED|l_7 = RSTORE(l_5, d_6, 15) @ REG_BINOP_INT|l_8 = RETURN(l_7) @ RETURN_VOID";
    assert_proves(&allocated(register), &[("RETURN(l_7)", "RETURN(l_7, d_4 {R3} {%r15})", "destroyed")]);
    let by_value = returning("NOT(d_2 {R1} {%rdi}) @ OP_INT").replace("\"a\", 1)", "\"a\", 1) ByVal(32, 8)");
    assert_proves(&for_aarch64(&by_value), &[]);
}
