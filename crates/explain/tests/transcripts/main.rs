//! All that the core says about small cases, against files that were read for being right.
//! `UPDATE_EXPECT=1` writes them afresh; read the difference before you commit it.

mod faults;
mod forward;
#[path = "../soundness/generator.rs"]
mod generator;
mod parts;
mod scale;
mod shortcuts;
mod steps;

use itertools::Itertools;
use regscope_core::ir::Function;
use regscope_formats::Case;
use std::path::Path;

/// `path` starts from this folder.
fn functions(path: &str) -> Vec<Function> {
    let bytes = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts").join(path)).unwrap();
    read(&bytes)
}

fn read(bytes: &[u8]) -> Vec<Function> {
    let case = Case::read(vec![regscope_formats::decode("case", bytes).unwrap()], &Default::default());
    assert_eq!(case.errors, []);
    case.units.iter().map(|unit| unit.lower().unwrap()).collect()
}

fn assert_transcript(cases: &str, expected: &str, tell: fn(&Function) -> Vec<String>) {
    let told = functions(cases).into_iter().map(|function| (tell(&function), function.name));
    let told = told.filter(|(lines, _)| !lines.is_empty());
    let text = told.map(|(lines, name)| format!("# {name}\n{}\n", lines.join("\n"))).join("\n");
    expect_test::expect_file![format!("expected/{expected}.txt")].assert_eq(&text);
}

#[test]
fn findings() {
    for name in ["constraints", "structure", "terms", "value-flow"] {
        assert_transcript(&format!("../../../../tests/cases/{name}.ra"), name, faults::in_brief);
    }
}

#[test]
fn stories() {
    assert_transcript("cases/stories.ra", "stories", faults::stories);
}

#[test]
fn repairs() {
    assert_transcript("cases/repairs.ra", "repairs", faults::repairs);
}

#[test]
fn reductions() {
    assert_transcript("cases/reductions.ra", "reductions", faults::reduction);
}

#[test]
fn runs() {
    assert_transcript("cases/runs.ra", "runs", faults::run);
}

#[test]
fn steps() {
    assert_transcript("cases/steps.ra", "steps", steps::all);
}

#[test]
fn holdings() {
    assert_transcript("cases/holdings.ra", "holdings", forward::holdings);
}
