//! `regscope run`, with real compilers where a package has them.
#![cfg(unix)]

use crate::support::root;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

struct Ran {
    code: i32,
    out: String,
    errors: String,
    /// The names in the current folder afterwards.
    files: Vec<String>,
}

/// In a new folder that holds these files.
fn run(files: &[(&str, &str)], arguments: &[&str]) -> Ran {
    let (folder, temporary) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
        std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = assert_cmd::cargo::cargo_bin_cmd!("regscope");
    command.current_dir(&folder).env("TMPDIR", temporary.path()).env("ROOT", root());
    let output = command.arg("run").args(arguments).output().unwrap();
    let names = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let (mut files, [out, errors]) =
        (Vec::from_iter(names), [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()));
    files.sort();
    Ran { code: output.status.code().unwrap(), out, errors, files }
}

#[test]
fn llvms_compilers_are_checked_and_still_compile() {
    for (file, text, command) in [
        ("a.ll", "define i32 @f(i32 %x) { ret i32 %x }", "llc-19 -mtriple=x86_64-linux-gnu -filetype=obj a.ll -o a.o"),
        ("a.c", "int f(int x) { return x * 3; }", "clang-19 --target=aarch64-linux-gnu -O2 -c a.c"),
        ("a.rs", "#[unsafe(no_mangle)] pub fn f(x: u32) -> u32 { x ^ 3 }", "rustc -O --crate-type=lib --emit=obj a.rs"),
    ] {
        let ran = run(&[(file, text)], &[&["--"][..], &command.split(' ').collect::<Vec<_>>()].concat());
        assert_eq!((ran.code, ran.out.lines().next(), &*ran.errors), (0, Some("f: valid"), ""), "{command}");
        assert!(ran.files.contains(&"a.o".into()));
    }
}

#[test]
fn every_pass_is_checked_and_no_ir_comes_through() {
    let rust = "#[unsafe(no_mangle)] pub fn f(x: u32, y: u32) -> u32 { x ^ y }";
    for (file, text, command) in [
        ("a.ll", crate::pipeline::MODULE, "llc-19 -mtriple=x86_64-linux-gnu -filetype=obj a.ll -o a.o"),
        (
            "a.c",
            "int g(int), k; int f(int x) { return g(x) * k; }",
            "clang-19 --target=aarch64-linux-gnu -O2 -g -c a.c",
        ),
        ("a.rs", rust, "rustc -O --crate-type=lib --emit=obj a.rs"),
    ] {
        let ran = run(&[(file, text)], &[&["--passes", "--"][..], &command.split(' ').collect::<Vec<_>>()].concat());
        assert_eq!((ran.code, &*ran.errors), (0, ""), "{command}");
        assert!(ran.out.starts_with("f: valid; ") && ran.out.contains(" passes proved"), "{}", ran.out);
        assert!(ran.files.contains(&"a.o".into()));
    }
    let late_warning = "void g(void) __attribute__((warning(\"look out\"))); void f(void) { g(); }";
    let ran = run(&[("a.c", late_warning)], &["--passes", "--", "clang-19", "-O2", "-c", "a.c"]);
    assert!(
        ran.errors.starts_with("a.c:1:") && ran.errors.contains("look out") && ran.errors.contains("1 | void g"),
        "{}",
        ran.errors
    );
    assert_eq!(run(&[], &["--passes", "--", "node", "-e", "0"]).code, 2);
}

#[test]
fn a_test_of_one_pass_is_checked_as_it_is_written() {
    let test = "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $rdi\n    \
                renamable $rcx = COPY $rdi\n    $rax = COPY renamable $rcx\n    RET 0, $rax\n...\n";
    for flags in
        [&["-run-pass=machine-cp"][..], &["--run-pass", "machine-cp,machinelicm"], &["-start-before=machine-cp"]]
    {
        let own: &[&str] = if flags[0].starts_with("-start") { &["--json", "--passes"] } else { &["--json"] };
        let command = [own, &["--", "llc-19", "-mtriple=x86_64", "a.mir", "-o", "b.mir"], flags].concat();
        let ran = run(&[("a.mir", test)], &command);
        assert_eq!((ran.code, &*ran.errors), (0, ""));
        assert!(ran.out.contains(r#""passes":[{"name":"machine-cp","verdict":"valid"}"#), "{}", ran.out);
    }
}

#[test]
fn the_compilers_own_errors_and_status_come_through() {
    let ran = run(&[("a.c", "int f() { return x; }")], &["--", "clang-19", "-c", "a.c"]);
    assert!(ran.errors.starts_with("a.c:1:18: error: use of undeclared identifier"), "{}", ran.errors);
    assert_eq!((ran.code, &*ran.out), (1, ""));
    assert_eq!(run(&[], &["--", "node", "-e", "process.exit(42)"]).code, 42);
    assert_eq!(run(&[], &["--", "node", "-e", "0"]).code, 3);
    assert_eq!(run(&[], &["--", "./absent/llc"]).code, 2);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn node_leaves_nothing_behind_and_keeps_its_output() {
    let script = "function hot(n) { let s = 0; for (let i = 0; i < n; i++) s ^= i * 3; return s }\nfor (let i = 0; i < 9999; i++) hot(999); console.log(process.argv[2])";
    let ran = run(&[("a.js", script)], &["--function", "hot", "--", "node", "a.js", "--mine"]);
    assert!(ran.out.contains("--mine\nhot: valid\n"), "{}", ran.out);
    assert!(ran.errors.contains("node ran without Maglev"), "{}", ran.errors);
    assert_eq!((ran.code, ran.files), (0, vec!["a.js".to_owned()]));
}

/// OxCaml has no package, so a script writes its files as it does: again for each function.
#[test]
fn every_function_of_oxcaml_is_kept() {
    let script = "#!/bin/sh\ncase \"$*\" in *VALIDATOR_DEBUG:on*) ;; *) exit 9; esac\ncd=$ROOT/web/examples\n\
        cat $cd/dropped-reload.before.dot > before.dot; cat $cd/dropped-reload.after.dot > after.dot\n\
        echo 'Warning 26: unused' >&2; cat $cd/shared-slot.annot.dot > annot.dot\n";
    let ran = run(&[("ocamlopt.opt", script)], &["--quiet", "--", "./ocamlopt.opt", "-c", "a.ml"]);
    assert_eq!((ran.code, ran.out.matches(": invalid\n").count(), ran.files), (1, 2, vec!["ocamlopt.opt".to_owned()]));
    assert!(ran.errors.starts_with("Warning 26: unused\nThe dumps are kept in "), "{}", ran.errors);
    let ran = run(&[("ocamlopt", script), ("annot.dot", "mine")], &["--", "./ocamlopt"]);
    assert_eq!((ran.code, ran.files.len()), (2, 2));
}

#[test]
fn wasmtime_gets_its_flags_after_its_subcommand() {
    let script = "#!/bin/sh\necho \"$1 $2 $WASMTIME_LOG\"; sed 's/^/ INFO regalloc2::ion::dump: /' $ROOT/web/examples/wasmtime-call.log >&2\n";
    let ran = run(&[("wasmtime", script)], &["--", "./wasmtime", "compile", "a.wasm"]);
    assert!(ran.out.starts_with("compile -C regalloc2=info") && ran.out.contains(": invalid\n"), "{}", ran.out);
    assert!(ran.errors.starts_with("The dumps are kept"), "{}", ran.errors);
}

const CALL: &str = "target triple = \"x86_64-linux-gnu\"\ndeclare i32 @g(i32)\n\
    define i32 @f(i32 %x, i32 %y) {\n%a = call i32 @g(i32 %x)\n%b = add i32 %a, %y\nret i32 %b\n}\n";

#[test]
fn each_of_llvms_allocators_is_checked() {
    for allocator in ["-regalloc=greedy", "-regalloc=basic", "-regalloc=pbqp", "-O0"] {
        let ran = run(&[("a.ll", CALL)], &["--", "llc-19", allocator, "a.ll"]);
        assert_eq!((ran.code, ran.out.lines().next(), &*ran.errors), (0, Some("f: valid"), ""), "{allocator}");
    }
}

#[test]
fn a_run_that_checks_no_allocation_does_not_pass() {
    let mut llc = assert_cmd::Command::new("llc-19");
    let mir = String::from_utf8(llc.arg("-stop-before=greedy").write_stdin(CALL).output().unwrap().stdout).unwrap();
    assert_eq!(run(&[("a.mir", &mir)], &["--", "llc-19", "-run-pass=greedy", "a.mir"]).code, 3);
    assert_eq!(run(&[("a.mir", &mir)], &["--", "llc-19", "-run-pass=greedy,virtregrewriter", "a.mir"]).code, 0);
    let early = ["--", "llc-19", "-stop-after=finalize-isel", "-print-after=finalize-isel", "a.ll"];
    assert_eq!(run(&[("a.ll", CALL)], &early).code, 3);
}

#[test]
fn llvm_is_asked_for_whole_register_masks() {
    let ran = run(&[("llc", "#!/bin/sh\necho \"$@\"")], &["--", "./llc"]);
    assert!(ran.out.contains(" -print-regmask-num-regs=-1") && ran.out.contains("virt-reg-rewriter"), "{}", ran.out);
}

/// Only a compile of several units makes a copy of `shared` for each module.
#[test]
fn rustc_keeps_its_codegen_units() {
    let module =
        |name| format!("pub mod {name} {{ #[inline(never)] pub fn f(x: u32) -> u32 {{ crate::shared(x) }} }}\n");
    let source = "#[inline] fn shared(x: u32) -> u32 { if x < 2 { 1 } else { shared(x - 1) ^ shared(x / 3) * 5 } }\n";
    let source = source.to_owned() + &["a", "b", "c", "d"].map(module).concat();
    for (units, copies) in [("-Ccodegen-units=1", 1), ("-Ccodegen-units=16", 4), ("--codegen=codegen_units=16", 4)] {
        let ran = run(&[("a.rs", &source)], &["--", "rustc", "-O", "--crate-type=lib", units, "a.rs"]);
        assert_eq!((ran.code, &*ran.errors), (0, ""), "{units}");
        let checked = ran.out.lines().filter(|line| line.contains("shared") && line.ends_with(": valid"));
        assert_eq!(checked.count(), copies, "{units}: {}", ran.out);
    }
}

#[test]
fn flags_that_change_the_code_are_owned_up_to() {
    let ran = run(
        &[("php", "#!/bin/sh\necho 'f: ; final' >&2; tail -n +2 $ROOT/web/examples/php-call.txt >&2")],
        &["-q", "--", "./php"],
    );
    assert!(ran.errors.contains("note: php ran with its tracing JIT on"), "{}", ran.errors);
}

#[test]
fn json_is_alone_on_standard_output() {
    let ran = run(&[("a.ll", CALL)], &["--json", "--", "llc-19", "a.ll", "-o", "-"]);
    let report: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert!(report["functions"][0]["verdict"] == "valid" && ran.errors.contains("retq"), "{}", ran.errors);
    let report: serde_json::Value = serde_json::from_str(&run(&[], &["--json", "--", "node", "-p", "1"]).out).unwrap();
    assert_eq!(report["functions"], serde_json::json!([]));
}

/// The folder is both the current and the temporary one, and holds only the script.
fn start(folder: &TempDir, script: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Child {
    let path = folder.path().join("ocamlopt");
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    // A test that is run in the background starts with some signals ignored.
    let mut command = Command::new("env");
    command.arg("--default-signal").current_dir(folder).env("TMPDIR", folder.path()).env("ROOT", root());
    prepare(command.stdout(Stdio::piped()))
        .args([env!("CARGO_BIN_EXE_regscope"), "run", "--", "./ocamlopt"])
        .spawn()
        .unwrap()
}

fn signal_once_started(child: &mut Child, signal: i32) {
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let kill = Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status();
    assert!(kill.unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_ends_the_compiler_and_leaves_nothing_behind() {
    let script = "trap 'echo dying > annot.dot; exit 1' HUP INT TERM\n\
        cat $ROOT/web/examples/shared-slot.annot.dot > annot.dot; echo started; while :; do sleep 0.05; done";
    for signal in [1, 2, 15] {
        let folder = TempDir::new().unwrap();
        let mut child = start(&folder, script, |command| command.stderr(Stdio::null()));
        signal_once_started(&mut child, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "{signal}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_is_ignored_stays_so() {
    let folder = TempDir::new().unwrap();
    let script = "echo started; read line; exit 7";
    let mut child = start(&folder, script, |command| command.arg("--ignore-signal=HUP").stdin(Stdio::piped()));
    signal_once_started(&mut child, 1);
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
#[cfg(target_os = "linux")]
fn closed_pipes_change_no_exit_code() {
    let (folder, (reader, writer)) = (TempDir::new().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    let script = "echo warning >&2; cat $ROOT/web/examples/shared-slot.annot.dot > annot.dot";
    let mut child = start(&folder, script, |command| command.stdout(writer.try_clone().unwrap()).stderr(writer));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
