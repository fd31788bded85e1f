//! What allocations cost, and how two logs compare.

use crate::support::{case_of, read};
use regscope_view::cost::{self, Cost};
use std::process::Command;

const NEST: &str = "registers int r0 r1 xmm0
function f(a@r0, b@r1, x@xmm0)
entry:
    stack[0] <- r1
    jump -> outer
outer:
    r1 <- r0
    jump -> inner
inner:
    t@r1 = neg a@r0
    use t@r1, a@r0, x@xmm0
    r1 <- stack[0]
    branch b@r1 -> inner, next
next:
    branch -> outer, done
done:
    return b@stack[0]
";

fn cost_of(text: &str) -> Cost {
    let unit = &case_of(&[text]).units[0];
    cost::of(unit, unit.lower().unwrap(), true).unwrap()
}

/// Returns the exit code and the standard output.
fn run(program: &str, folder: &std::path::Path, arguments: &str) -> (i32, String) {
    let output = Command::new(program).current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn moves_are_weighted_by_the_depth_of_loops() {
    let cost = cost_of(NEST);
    assert_eq!(cost.moves.counts().map(|it| (it.count, it.weighted)), [(1, 1.0), (2, 101.0), (1, 10.0), (0, 0.0)]);
    let loops: Vec<_> = cost.loops.iter().map(|it| (&*it.head, it.depth, it.moves.weighted())).collect();
    assert_eq!(loops, [("inner", 2, 100.0), ("outer", 1, 10.0)]);
    let pressure: Vec<_> = cost.pressure.iter().map(|it| (&*it.class, it.most, it.used)).collect();
    assert_eq!(pressure, [("general", 2, 2), ("float and vector", 1, 1)]);
    let crowd = cost.values[0].crowded_at.as_ref().unwrap();
    assert_eq!((&*cost.values[0].value, &*crowd.label, crowd.live.join(" ")), ("b", "inner:5", "a x t".into()));
}

#[test]
fn llvms_counts_and_weights_are_those_of_its_remarks() {
    let folder = tempfile::tempdir().unwrap();
    let sums: String = (0..20).map(|index| format!("s{index} += g(s{} ^ i);", (index + 7) % 20)).collect();
    let names = (0..20).map(|index| format!("s{index}")).collect::<Vec<_>>();
    let source = format!(
        "long g(long); long f(long n) {{ long {} = 0; for (long i = 0; i < n; i++) {{ {sums} }} return {}; }}",
        names.join(" = n, "),
        names.join(" * ")
    );
    std::fs::write(folder.path().join("a.c"), source).unwrap();
    assert_eq!(run("clang-19", folder.path(), "--target=aarch64 -O2 -S -emit-llvm a.c").0, 0);
    let (_, log) = run(
        "llc-19",
        folder.path(),
        "a.ll -print-before=greedy -print-after=virtregrewriter -print-regmask-num-regs=-1",
    );
    let (_, remarks) = run("llc-19", folder.path(), "a.ll -pass-remarks-missed=regalloc");
    let words: Vec<_> = remarks.lines().find(|line| line.ends_with("in function")).unwrap().split(' ').collect();
    let before = |phrase: &[&str]| {
        words.windows(phrase.len() + 1).find(|it| it[1..] == *phrase).unwrap()[0].parse::<f64>().unwrap()
    };
    let cost = cost_of(&log);
    for (own, name) in [(cost.moves.spills, "spills"), (cost.moves.reloads, "reloads")] {
        assert_eq!(own.count as f64, before(&[name]), "{remarks}");
        assert!((own.weighted / before(&["total", name, "cost"]) - 1.0).abs() < 0.01, "{own:?} {remarks}");
    }
    assert!(cost.has_probabilities && cost.moves.spills.count > 5);
}

#[test]
fn the_command_counts_a_log_and_lists_two_by_their_change() {
    let folder = tempfile::tempdir().unwrap();
    let other = |name: &str| format!("function {name}(a@r0)\nentry:\n    r1 <- r0\n    return a@r1\n");
    let cheaper = NEST.replace("    r1 <- r0\n", "");
    for (name, text) in [
        ("old.ra", format!("{NEST}{}{}", other("g"), other("gone"))),
        ("new.ra", format!("{cheaper}{}", other("g"))),
        ("half.dot", read("web/examples/dropped-reload.before.dot")),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let regscope = |arguments| {
        let (code, text) = run(env!("CARGO_BIN_EXE_regscope"), folder.path(), arguments);
        (code, text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>())
    };
    let (code, lines) = regscope("stats old.ra");
    assert_eq!((code, &*lines[1], &*lines[4]), (0, "1 2 1 0 112 f", "1 2 3 0 114 in all, of 3 functions"));
    let json: serde_json::Value = serde_json::from_str(&regscope("stats --json new.ra").1[0]).unwrap();
    assert_eq!(
        (&json["total"]["copies"]["count"], &json["functions"][0]["cost"]["loops"][0]["head"]),
        (&1.into(), &"inner".into())
    );
    let (code, lines) = regscope("compare old.ra --with new.ra");
    assert_eq!(
        lines[1..],
        ["0 0 -1 0 112 102 -10 f", "0 0 -1 0 113 103 -10 in all; 1 of 2 functions changed", "only in the first: gone"]
    );
    assert_eq!((code, regscope("stats half.dot").0), (0, 3));
}
