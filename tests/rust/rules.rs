//! Every rule can fire, and `docs/rules.md` is true to the rules and to the tests.

use crate::support::{check, files_in, read};
use crate::v8::trace;
use crate::{llvm_cases, php_ir, support};
use regscope_core::rule;
use std::collections::BTreeSet;

/// Beyond those in `tests/cases` and `tests/llvm`.
fn cases() -> Vec<String> {
    let safepoint = |slots: &str| {
        let after = format!("[stack:5|t] = ArchNop¦ArchCallCodeObject¦safepoint:{slots}¦ArchRet [stack:5|t]");
        trace("v0(=5S) = ArchNop¦ArchCallCodeObject¦ArchRet v0(-)", &after)
    };
    let nested: String =
        (3..50).map(|node| format!("bool d_{node} = NOT(d_{}); # RULE(OP_INT:FUSED);\n", node - 1)).collect();
    vec![
        safepoint(""),
        safepoint(" 5 6"),
        trace("v0(R) = ArchNop", "[rsp|R|t] = ArchNop"),
        php_ir::SOURCE.replace("}", ""),
        trace("ArchRet v-1(R)", "ArchRet [rax|R|t]"),
        trace("ArchRet", "[rcx|R|t] = [stack:7|t] > ArchRet"),
        php_ir::SOURCE.replace("LT(", "LESS(").replace("x, a", "x, b"),
        php_ir::USE_LISTS.replace("00002, ", ""),
        format!(
            "{{\nl_1 = START;\nbool d_2 {{R1}} {{%al}} = PARAM(l_1, \"a\", 1); # RULE(PARAM);\n{nested}l_50 = RETURN(l_1, d_49);\n}}"
        ),
    ]
}

#[test]
fn every_rule_has_a_case_that_triggers_it() {
    let texts = files_in("tests/cases").into_iter().map(read).chain(cases());
    let reports =
        texts.map(|text| check(&text)).chain(llvm_cases::all().into_iter().map(|files| llvm_cases::check(&files)));
    let findings = reports.flat_map(|report| report.functions).flat_map(|function| function.findings);
    let triggered: BTreeSet<_> = findings.map(|finding| finding.rule).collect();
    let untried: Vec<_> = rule::ALL.iter().filter(|rule| !triggered.contains(&*rule.name)).collect();
    assert!(untried.is_empty(), "{untried:?}");
}

#[test]
fn the_manual_lists_every_rule_and_names_real_tests() {
    let manual = read("docs/rules.md");
    for rule in rule::ALL {
        assert!(manual.contains(&format!("\n| `{}` |", rule.name)), "{}", rule.name);
    }
    let tests: String = support::files_in("tests/rust").into_iter().filter(|path| path.is_file()).map(read).collect();
    let last_cells =
        manual.lines().filter(|row| row.matches(" | ").count() == 2).filter_map(|row| row.rsplit(" | ").next());
    let named: Vec<_> = last_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(named.len() > 50);
    for name in named {
        let is_file = support::root().join("tests/llvm/verifier").join(name).is_file();
        assert!(
            is_file || tests.contains(&format!("fn {name}(")) || tests.contains(&format!("    {name}: [")),
            "{name}"
        );
    }
}
