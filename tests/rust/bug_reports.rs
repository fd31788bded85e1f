//! `regscope bug-report`, on real miscompiles of LLVM 19.

use crate::builds::planted_make;
use crate::project::Project;

const PAD: &str = r#"target triple = "aarch64-unknown-linux-gnu"
; RUN: llc < %s | FileCheck %s
declare void @thrower()
declare void @show(i64, i64)
declare i32 @personality(...)
define i32 @bystander(i32 %x) { ret i32 %x }
define void @pad(i64 %a, i64 %b) personality ptr @personality {
  %sum = add i64 %a, %b
  invoke void @thrower() to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @show(i64 7, i64 %sum)
  resume { ptr, i32 } %e
done:
  ret void
}
"#;

/// Runs the command that a failure suggests.
fn report(project: &Project, run: &str, options: &str) -> crate::project::Ran {
    let errors = project.run(run).exits(1).errors;
    project.run(&format!("{} {options}", errors.rsplit_once("run: ").unwrap().1.trim()))
}

/// The README's own command, with no regscope in it, prints listings that are wrong.
fn assert_llc_alone_shows(project: &Project, finding: &str) {
    let readme = project.read("bug-report/README.md");
    let command =
        readme.lines().find_map(|line| line.strip_prefix("llc ").filter(|line| line.contains("-print"))).unwrap();
    project.run(&format!("cd bug-report; llc-19 {command} 2> ../alone.log")).exits(0);
    project.run("regscope check alone.log").exits(1).says(finding);
}

#[test]
fn a_report_of_llc_is_reduced_and_whole() {
    let project = Project::new("make");
    std::fs::write(project.path("pad.ll"), PAD).unwrap();
    let run = "regscope run -- llc-19 -O0 -o pad.s < pad.ll";
    report(&project, run, "").exits(0);
    let (case, readme) = (project.read("bug-report/case.ll"), project.read("bug-report/README.md"));
    assert!(
        case.starts_with("; RUN: llc -O0 %s -o -\n") && !case.contains("bystander") && !case.contains("FileCheck"),
        "{case}"
    );
    for part in ["`$x1` is overwritten", "LLVM version 19", "$ llc-19 -O0 -o pad.s"] {
        assert!(readme.contains(part), "no {part} in {readme}");
    }
    assert!(!readme.contains("127.0.0.1") && !readme.contains("/temporary/"), "{readme}");
    assert!(project.read("bug-report/case.html").contains("id=\"bundle\""));
    assert_llc_alone_shows(&project, "$x1 is overwritten");
    report(&project, run, "").exits(2).says("give -o another name");
    assert_eq!(project.read("bug-report/case.ll"), case);
}

#[test]
fn a_report_from_a_build_needs_no_clang() {
    let project = Project::new("make");
    report(&project, &format!("regscope run -- {}", planted_make()), "").exits(0);
    assert!(project.read("bug-report/README.md").contains("add, in guard.c:13:59\n\n$ clang-19 -O2"));
    assert_llc_alone_shows(&project, "$rdx is overwritten");
}

#[test]
fn a_report_that_llc_does_not_bear_out_says_so() {
    let project = Project::new("cmake");
    project.run("sed -i 's/volatile //' scale.cpp").exits(0);
    let ran = report(&project, "regscope run --passes -- clang++-19 -O2 -c scale.cpp", "--llc true").exits(3);
    ran.says("llc compiles it without this fault");
    assert!(project.read("bug-report/README.md").contains("There is no reproducer for llc"));
    assert!(project.read("bug-report/case.ll").contains("@_ZN3geo5scaleEPl("));
}

/// Each folder in `tests/bugs` is a report of a real bug, and llc 19 has the bug too.
#[test]
fn the_real_bugs_that_were_reported_are_still_found() {
    let project = Project::new("make");
    let folders = crate::support::files_in("tests/bugs");
    assert!(!folders.is_empty());
    for case in folders.iter().map(|folder| folder.join("case.ll")) {
        // The tests have only LLVM 19, so a bug of a later one comes with its dump.
        let dump = case.with_extension("log");
        if dump.exists() {
            project.run(&format!("regscope check '{}'", dump.display())).exits(1);
            continue;
        }
        let text = crate::support::read(&case);
        let flags = text.strip_prefix("; RUN: llc ").and_then(|rest| rest.split_once(" %s")).unwrap().0;
        project.run(&format!("regscope run --passes -- llc-19 {flags} '{}' -o case.s", case.display())).exits(1);
    }
}

#[test]
fn the_readme_shows_a_program_that_really_goes_wrong() {
    let (project, source) = (Project::new("make"), crate::support::root().join("tests/bugs/asm-goto-spill/jump.c"));
    let build = |level| format!("regscope run -- clang-19 {level} -g '{}' -o jump", source.display());
    project.run(&build("-O2")).exits(1).says("pass_on: invalid").says("A missing spill on the edge").says("jump.c:5:3");
    assert_ne!(project.run("./jump").out, "42\n");
    project.run(&build("-O0"));
    assert_eq!(project.run("./jump").out, "42\n");
}

#[test]
fn systemz_frees_an_array_ahead_of_the_call_that_reads_it() {
    let source = crate::support::root().join("tests/bugs/systemz-stack-restore/vla.c");
    let build = format!("regscope run --passes -- clang-19 --target=s390x-linux-gnu -O2 -c '{}'", source.display());
    Project::new("make").run(&build).exits(1).says("either: invalid in register-coalescer");
}
