//! `regscope run` on whole builds, and as a compiler's wrapper.

use crate::project::{PLANT, Project};
use itertools::Itertools;
use serde_json::json;

const RUN: &str = "regscope run --report report.json";
const CLEAN: &str = "rm -f *.o program";

pub fn planted_make() -> String {
    format!("make -s CC=clang-19 EXTRA='{}'", PLANT.iter().map(|flag| format!("-mllvm {flag}")).join(" "))
}

#[test]
fn make_gives_the_same_objects_however_it_names_the_compiler() {
    let project = Project::new("make");
    project.run("mkdir bin && ln -s $(which clang-19) bin/cc && make CC='ccache clang-19'").exits(0);
    let plain = project.sums("*.o program");
    for compiler in ["clang-19", "$(which clang-19)", "bin/cc", "'ccache clang-19'", "'regscope run -- clang-19'"] {
        let ran = project.run(&format!("{CLEAN}; {RUN} -- make -s -j4 CC={compiler}")).exits(0);
        assert_eq!(ran.errors, "2 compiles checked; 0 files not checked\n", "{compiler}");
        assert!(ran.out.ends_with("4 functions: 4 valid\n") && !ran.out.contains("main"), "{}", ran.out);
        assert_eq!([&project.verdicts()["add"], &project.verdicts()["show"]], ["guard.c valid", "main.c valid"]);
        assert_eq!(project.sums("*.o program"), plain, "{compiler}");
    }
    assert_eq!(std::fs::read_dir(project.temporary()).unwrap().count(), 0);
}

#[test]
fn gcc_is_checked_and_leaves_no_dump_behind() {
    let project = Project::new("make");
    for flags in ["", "EXTRA='-flto -frandom-seed=1' LDFLAGS=-flto", "EXTRA=-g0 LDFLAGS=-fstack-usage"] {
        project.run(&format!("{CLEAN}; make CC=gcc {flags}; touch report.json")).exits(0);
        let plain = project.sums("*");
        project.run(&format!("{CLEAN}; {RUN} -- make CC=cc {flags}")).exits(0);
        assert_eq!(project.verdicts()["main"].split(' ').nth(1), Some("valid"), "{flags}");
        project.run(": > report.json").exits(0);
        assert_eq!(project.sums("*"), plain, "{flags}");
    }
    project.run(&format!("{RUN} -- gcc -O2 main.c guard.c table.c")).exits(0);
    assert_eq!([&project.verdicts()["add"], &project.verdicts()["main"]], ["guard.c valid", "main.c valid"]);
    project.run("regscope run -- g++ -x c++ -c table.c").exits(0);
}

#[test]
fn flags_that_an_object_records_stay_the_users() {
    let project = Project::new("make");
    let make = "make CC=clang-19 EXTRA=-grecord-command-line";
    project.run(make).exits(0);
    let plain = project.sums("*.o");
    project.run(&format!("{CLEAN}; {RUN} -- {make}")).exits(0).says("4 valid");
    assert_eq!(project.sums("*.o"), plain);
}

#[test]
fn a_wrapper_lets_through_what_allocates_nothing() {
    let project = Project::new("make");
    project.run("ln -s $(which clang-19) cc").exits(0);
    for wrapper in ["regscope run -- clang-19", "regscope run -- ccache clang-19", "regscope ./cc"] {
        project.run(&format!("{CLEAN}; make CC='{wrapper}'")).exits(0);
    }
    project
        .run(&format!("{CLEAN}; {}", planted_make().replace("clang-19", "'regscope clang-19'")))
        .exits(2)
        .says("add: invalid");
    for call in
        ["clang-19 --version", "clang-19 -E table.c", "clang-19 -Werror -flto -c main.c", "rustc -vV", "gcc --version"]
    {
        let (plain, wrapped) = (project.run(call), project.run(&format!("regscope run -- {call}")).exits(0));
        assert_eq!((wrapped.out, wrapped.errors), (plain.out, plain.errors), "{call}");
    }
    project.run("regscope run -- clang-19 -cc1 -O2 -emit-obj main.c -o main.o").exits(0).says("main: valid");
    project.run("regscope run --require-proof -- clang-19 -c table.c").exits(3).says("no function was proved");
}

#[test]
fn a_compiler_that_makes_code_and_prints_nothing_does_not_pass() {
    let project = Project::new("make");
    project
        .run("regscope run -- clang-19 -mllvm -filter-print-funcs=none -c main.c")
        .exits(3)
        .says("the object has functions");
    let rustc = "echo 'pub fn main() {}' > a.rs; regscope run -- rustc -Cllvm-args=-filter-print-funcs=none a.rs";
    for kind in ["lib", "bin"] {
        project.run(&format!("{rustc} --crate-type={kind}")).exits(3).says("the object has functions");
    }
    project.run(&format!("{rustc} --emit=metadata")).exits(0);
}

#[test]
fn each_source_of_one_call_is_told_apart() {
    let project = Project::new("make");
    project.run(&format!("{RUN} -- clang-19 -O2 main.c guard.c table.c")).exits(0);
    assert_eq!([&project.verdicts()["add"], &project.verdicts()["main"]], ["guard.c valid", "main.c valid"]);
}

#[test]
fn what_a_build_does_not_show_is_counted_as_not_checked() {
    let project = Project::new("make");
    project
        .run(&format!("make CC=clang-19; rm guard.o; {RUN} -- make CC=clang-19"))
        .exits(3)
        .says("3 files not checked");
    assert_eq!(project.not_checked(), ["main.o not-recompiled", "start.o not-recompiled", "table.o not-recompiled"]);
    project.run(&format!("rm guard.o; {RUN} --allow-inconclusive --require-proof -- make CC=clang-19")).exits(0);
    project.run(&format!("{RUN} --allow-inconclusive --require-proof -- make CC=clang-19")).exits(3);
    project.run(&format!("{CLEAN}; {RUN} -- true")).exits(3).says("nothing was checked");
}

/// The loader takes no path with a space, so this is as on a system that preloads nothing.
#[test]
fn a_compiler_that_is_not_reached_is_named_with_the_way_to_reach_it() {
    let project = Project::new("make");
    let run = format!("{CLEAN}; mkdir -p \"$TMPDIR/a b\"; TMPDIR=\"$TMPDIR/a b\" {RUN} -- make");
    project.run(&format!("{run} CC=clang-19")).exits(3).says("CMAKE_C_COMPILER_LAUNCHER=regscope");
    assert_eq!(project.not_checked()[0], "guard.o not-reached");
    project.run(&format!("{run} CC='regscope clang-19'")).exits(0).says("4 valid");
}

#[test]
fn link_time_code_is_checked_at_the_link() {
    let project = Project::new("make");
    for (mode, linker) in
        [("full", "-fuse-ld=lld"), ("thin", "-fuse-ld=lld -Wl,--thinlto-cache-dir=cache"), ("thin", "")]
    {
        let make = format!("make CC=clang-19 EXTRA=-flto={mode} LDFLAGS='-flto={mode} {linker}'");
        project.run(&format!("{CLEAN}; {make}")).exits(0);
        let plain = project.sums("*.o program");
        // A second run would find its code in the cache.
        for _ in 0..2 {
            project.run(&format!("{CLEAN}; {RUN} -- {make}")).exits(0).says("1 compile checked");
            assert_eq!(project.verdicts()["main"], "main.c valid");
            assert_eq!(project.sums("*.o program"), plain, "{make}");
        }
    }
    project.run(&format!("{CLEAN}; {RUN} -- make CC=clang-19 EXTRA=-flto main.o")).exits(3);
    assert_eq!(project.not_checked(), ["main.c not-linked"]);
    project.run("regscope run -- ld.lld-19 -r main.o -o linked.o").exits(0).says("main: valid");
}

#[test]
fn a_miscompile_in_a_build_is_located_and_can_be_made_known() {
    let (project, make) = (Project::new("make"), planted_make());
    let ran = project.run(&format!("{RUN} --sarif found.sarif -- {make}")).exits(1);
    ran.says("add: invalid\n  in guard.c\n").says("in the source at guard.c:13:59").says("regscope bug-report /");
    let report = project.json("report.json");
    let function = &report["functions"][0];
    assert_eq!(function["findings"][0]["read"]["source"], "guard.c:13:59");
    assert_eq!(function["findings"][0]["harm"]["source"], "guard.c:14:3");
    project.run(&format!("regscope check {}", function["dump"])).exits(1);
    assert_eq!([&report["run"]["exit_code"], &report["run"]["failed"]], [&json!(0), &json!([])]);
    let result = &project.json("found.sarif")["runs"][0]["results"][0];
    let place = json!({"artifactLocation": {"uri": "guard.c"}, "region": {"startLine": 13}});
    assert_eq!([&result["level"], &result["locations"][0]["physicalLocation"]], [&json!("error"), &place]);

    let again = format!("{CLEAN}; regscope run --baseline report.json -- {make}");
    project.run(&format!("sed -i '1i\\\\' guard.c; {again}")).exits(0).says("1 invalid; 1 in the baseline");
    let twin = "sed -n '/^void add/,$s/add/add_again/;/^void add/,$p' guard.c > twin; cat twin >> guard.c";
    project.run(&format!("{twin}; {again}")).exits(1).says("add_again: invalid").says("2 invalid; 1 in the baseline");
    project.run("regscope run --baseline Makefile -- make").exits(2).says("this is no report");
}

#[test]
fn a_failed_compile_is_told_from_a_wrong_allocation() {
    let project = Project::new("make");
    project
        .run(&format!("echo oops >> guard.c; {RUN} -- make CC=clang-19"))
        .exits(2)
        .says("the build failed on guard.c");
    let run = &project.json("report.json")["run"];
    assert_eq!([&run["exit_code"], &run["failed"]], [&json!(2), &json!(["guard.c"])]);
    assert_eq!(project.verdicts()["main"], "main.c valid");
}

#[test]
fn cmake_is_checked_by_its_build_its_launcher_and_its_list_of_commands() {
    let project = Project::new("cmake");
    let configure =
        "CXX=clang++-19 cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_EXPORT_COMPILE_COMMANDS=1";
    project.run(&format!("{configure} && cmake --build build")).exits(0);
    let (files, clean) = ("build/CMakeFiles/*.dir/*.o build/program", "ninja -C build clean");
    let plain = project.sums(files);
    for build in ["cmake --build build", "ninja -C build", "build/compile_commands.json"] {
        let clean = if build.ends_with("json") { "true" } else { clean };
        project.run(&format!("{clean}; {RUN} -- {build}")).exits(0).says("2 compiles checked");
        assert_eq!(project.verdicts()["geo::scale(long*)"], "scale.cpp valid");
        assert_eq!(project.sums(files), plain, "{build}");
    }
    project.run("ninja -C build").says("no work to do");

    project.run("build/program").exits(42);
    assert_ne!(project.run("sed -i 's/volatile //' scale.cpp; cmake --build build; build/program").code, 42);
    let plain = project.sums(files);
    let ran = project.run(&format!("{clean}; {RUN} --passes --function geo::scale -- cmake --build build")).exits(1);
    ran.says("geo::scale(long*): invalid in lrshrink").says("scale.cpp:11:19").says("1 function: 1 invalid");
    assert_eq!(project.sums(files), plain);
    project.run(&format!("{configure} -DCMAKE_CXX_COMPILER_LAUNCHER=regscope")).exits(0);
    project.run(&format!("{clean}; ninja -C build -k0")).exits(1).says("geo::scale(long*): malformed");
    assert_eq!(project.sums("build/CMakeFiles/*.dir/*.o").lines().collect_vec(), plain.lines().take(2).collect_vec());
}

#[test]
fn cargo_gives_the_same_code_in_each_profile() {
    let project = Project::new("cargo");
    for (profile, folder) in [("dev", "debug"), ("release", "release"), ("linked", "linked")] {
        let build = format!("cargo build --offline --profile {profile}");
        let sums = || {
            let objects = format!(
                "ar p target/{folder}/deps/libshapes-*.rlib $(ar t target/{folder}/deps/libshapes-*.rlib | grep '.o$')"
            );
            project.run(&format!("{objects} | sha256sum")).exits(0).out
                + &project.sums(&format!("target/{folder}/program"))
        };
        project.run(&build).exits(0);
        let plain = sums();
        let ran = project.run(&format!("rm -r target; {RUN} -- {build}")).exits(0);
        assert!(ran.errors.contains("Compiling shapes") && !ran.out.contains("reason"), "{}{}", ran.out, ran.errors);
        assert!(project.verdicts()["shapes::add"].ends_with(" valid"));
        assert_eq!(sums(), plain, "{profile}");
    }
    project.run("rm -r target; RUSTC_WRAPPER=regscope cargo run --offline").exits(0).says("done");
}

#[test]
fn cargo_keeps_no_code_from_being_checked_unnoticed() {
    let project = Project::new("cargo");
    let build = format!("CARGO_INCREMENTAL=1 {RUN} -- cargo build --offline");
    project.run(&build).exits(0);
    let all = project.verdicts();
    project.run(&format!("touch src/main.rs; {build}")).exits(3);
    assert_eq!(project.not_checked(), ["shapes/src/lib.rs not-recompiled"]);
    project.run(&format!("touch shapes/src/lib.rs; {build}")).exits(0);
    assert_eq!(project.verdicts(), all);
}

#[test]
fn a_miscompile_in_a_dependency_is_located() {
    let project = Project::new("cargo");
    let line =
        format!("RUSTFLAGS='-Cllvm-args={}' {RUN} -- cargo build --offline --release", PLANT.join(" -Cllvm-args="));
    project.run(&line).exits(1).says("shapes::add: invalid\n  in shapes/src/lib.rs\n").says("shapes/src/lib.rs:20:5");
}
