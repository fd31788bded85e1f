//! What the command does with folders and packed files, and the files that it must not overwrite.
#![cfg(unix)]

use crate::support::{check, read};
use flate2::write::GzEncoder;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use tempfile::TempDir;

const RIGHT: &[u8] = b"registers int r0 r1\nfunction right(x@r0)\nentry:\n    return x@r0\n";
const WRONG: &[u8] = b"registers int r0 r1\nfunction wrong(x@r0)\nentry:\n    return x@r1\n";

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

fn run_with(folder: &TempDir, arguments: &str, input: Stdio) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regscope"));
    let output = command.current_dir(folder).args(arguments.split(' ')).stdin(input).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, errors)
}

fn run(folder: &TempDir, arguments: &str) -> (i32, String, String) {
    run_with(folder, arguments, Stdio::null())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_folder_is_read_with_its_subfolders() {
    let folder = folder(&[("d/a.ra", RIGHT), ("d/deep/er/b.ra.gz", &gzip(WRONG))]);
    symlink("..", folder.path().join("d/deep/up")).unwrap();
    let (code, out, errors) = run(&folder, "check d");
    assert_eq!((code, &*errors), (1, ""));
    assert!(out.contains("d/deep/er/b.ra.gz:") && out.ends_with("2 functions: 1 valid, 1 invalid\n"), "{out}");
}

#[test]
fn a_dump_in_a_folder_that_cannot_be_read_is_an_error() {
    let unreadable: [(&str, &[u8]); 5] = [
        ("d/s/empty.log", b""),
        ("d/s/garbled.mir", b"nam"),
        ("d/s/cut.gz", &gzip(WRONG)[..30]),
        ("d/s/packed.log.xz", b"\xfd7zXZ\0"),
        ("d/s/no-function", b"registers int r0\n"),
    ];
    for (name, contents) in unreadable {
        let (code, out, errors) = run(&folder(&[("d/a.ra", RIGHT), (name, contents)]), "check d");
        assert!(code == 2 && out.starts_with("right: valid") && errors.contains(name), "{name}: {errors}");
    }
    let folder = folder(&[("d/a.ra", RIGHT)]);
    symlink("absent", folder.path().join("d/dangling")).unwrap();
    let (code, _, errors) = run(&folder, "check d");
    assert!(code == 2 && errors.contains("d/dangling"), "{errors}");
}

#[test]
fn a_folders_other_files_are_named() {
    let folder = folder(&[("d/a.ra", RIGHT), ("d/app.js", b"function f(x) {\n}\n"), ("d/s/a.o", b"\x7fELF")]);
    let (code, _, errors) = run(&folder, "check --quiet d");
    assert_eq!((code, &*errors), (0, "note: passed over d/app.js, d/s/a.o, which are not dumps\n"));
    assert!(run(&folder, "check --json d").1.contains(r#""passed_over":["d/app.js","d/s/a.o"]"#));
    assert_eq!(run(&folder, "check d/s").0, 2);
}

#[test]
fn gzip_gives_the_plain_result_even_in_several_members() {
    let plain = read("web/examples/landing-pad.log");
    let (head, tail) = plain.as_bytes().split_at(500);
    let packed = regscope::check([("case", [gzip(head), gzip(tail)].concat())], &Default::default());
    assert_eq!(serde_json::to_value(packed).unwrap(), serde_json::to_value(check(&plain)).unwrap());
}

#[test]
fn gzip_is_not_unpacked_past_the_limit_on_files() {
    let bomb = gzip(&vec![b' '; 8 << 20]).repeat(65);
    let report = regscope::check([("bomb.gz", bomb)], &Default::default());
    assert!(report.errors[0].message.contains("limit of 512 MB"), "{}", report.errors[0]);
}

#[test]
fn no_output_overwrites_an_input() {
    let folder = folder(&[("d/s/in.dot", WRONG), ("other.ra", RIGHT)]);
    let input = folder.path().join("d/s/in.dot");
    symlink(&input, folder.path().join("soft.dot")).unwrap();
    fs::hard_link(&input, folder.path().join("hard.dot")).unwrap();
    for command in ["convert", "reduce", "graph"] {
        for inputs in ["d/s/in.dot", "other.ra soft.dot", "d", "-"] {
            for output in ["d/s/in.dot", "./d/../d/s/in.dot", "soft.dot", "hard.dot"] {
                let arguments = format!("{command} {inputs} -o {output}");
                let (code, _, errors) = run_with(&folder, &arguments, File::open(&input).unwrap().into());
                assert!(code == 2 && errors.contains("would overwrite this input"), "{arguments}: {errors}");
                assert_eq!(fs::read(&input).unwrap(), WRONG);
            }
        }
    }
    for _ in 0..2 {
        assert_eq!(run(&folder, "graph d -o d/out.svg").0, 0, "an earlier picture is no input");
    }
}
