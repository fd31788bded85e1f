//! `regscope run`, with real compilers where a package has them.
#![cfg(unix)]

use crate::support::root;
use std::os::unix::fs::PermissionsExt;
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
fn the_compilers_own_errors_and_status_come_through() {
    let ran = run(&[("a.c", "int f() { return x; }")], &["--", "clang-19", "-c", "a.c"]);
    assert!(ran.errors.starts_with("a.c:1:18: error: use of undeclared identifier"), "{}", ran.errors);
    assert_eq!((ran.code, &*ran.out), (1, ""));
    assert_eq!(run(&[], &["--", "node", "-e", "process.exit(42)"]).code, 42);
    assert_eq!(run(&[], &["--", "node", "-e", "0"]).code, 3);
    assert!(run(&[], &["--", "gcc"]).errors.contains("it knows llc, clang"));
    assert_eq!(run(&[], &["--", "./absent/llc"]).code, 2);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn node_leaves_nothing_behind_and_keeps_its_output() {
    let script = "function hot(n) { let s = 0; for (let i = 0; i < n; i++) s ^= i * 3; return s }\nfor (let i = 0; i < 9999; i++) hot(999); console.log(process.argv[2])";
    let ran = run(&[("a.js", script)], &["--function", "hot", "--", "node", "a.js", "--mine"]);
    assert!(ran.out.contains("--mine\nhot: valid\n"), "{}", ran.out);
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
