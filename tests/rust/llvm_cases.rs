//! Runs the dumps in `tests/llvm`. Each opens in the page, and starts with comments that say what to expect of it:
//!
//! ```text
//! # expect: valid
//! # edit after "MOV64rm %stack.0" "MOV64rm %stack.1": invalid misplaced
//! # edit "MOV32ri" "MOV33ri": inconclusive not-understood no such opcode
//! ```
//!
//! An outcome is a verdict, then perhaps a rule that some finding names, and words that its message has. Each edit is
//! made on its own, wherever its first string stands, or with `after` only in the listing after allocation. A file
//! named `X.after.mir` is read with `X.before.mir`.

use crate::support::{assert_converts, case_of, essence, files_in, read};
use regscope::Options;
use std::path::{Path, PathBuf};

const AFTER_ALLOCATION: &str = "*** IR Dump After ";

struct Edit<'a> {
    is_after_only: bool,
    from: String,
    to: String,
    outcome: &'a str,
}

impl<'a> Edit<'a> {
    fn parse(text: &'a str) -> Self {
        let rest = text.strip_prefix("after ").unwrap_or(text);
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let [from, to] = [(); 2].map(|()| strings.next().expect(text).expect(text));
        let outcome = rest[strings.byte_offset()..].strip_prefix(": ").expect(text);
        Self { is_after_only: rest.len() < text.len(), from, to, outcome }
    }

    fn apply(&self, files: &[String]) -> Vec<String> {
        let mut edited = files.to_vec();
        let first = if self.is_after_only { files.len() - 1 } else { 0 };
        for text in &mut edited[first..] {
            let start = text.rfind(AFTER_ALLOCATION).filter(|_| self.is_after_only).unwrap_or(0);
            *text = text[..start].to_owned() + &text[start..].replace(&self.from, &self.to);
        }
        assert_ne!(edited, files, "nothing is {:?}", self.from);
        edited
    }
}

/// A case's dump, less the comments at its top.
pub fn dump(name: &str) -> String {
    without_comments(&read(Path::new("tests/llvm").join(name)))
}

fn without_comments(text: &str) -> String {
    let is_comment = |line: &&str| line.starts_with("# ") && !line.contains("*** IR Dump ");
    text.split_inclusive('\n').skip_while(is_comment).collect()
}

fn paths() -> Vec<PathBuf> {
    let paths = files_in("tests/llvm").into_iter().flat_map(files_in);
    paths.filter(|path| !path.to_string_lossy().ends_with(".before.mir")).collect()
}

/// The files of a case and of each edit to it, with the outcome and a description.
fn variants(path: &Path) -> Vec<(Vec<String>, String, String)> {
    let (text, name) = (read(path), path.to_string_lossy());
    let before = name.strip_suffix(".after.mir").map(|stem| read(format!("{stem}.before.mir")));
    let files: Vec<_> = before.iter().chain([&text]).map(|text| without_comments(text)).collect();
    let outcome = text.lines().find_map(|line| line.strip_prefix("# expect: ")).expect(&name);
    let mut variants = vec![(before.into_iter().chain([text.clone()]).collect(), outcome.into(), name.to_string())];
    for line in text.lines().filter_map(|line| line.strip_prefix("# edit ")) {
        let edit = Edit::parse(line);
        variants.push((edit.apply(&files), edit.outcome.into(), format!("{name}: {line}")));
    }
    variants
}

/// Every case and every edit to one.
pub fn all() -> Vec<Vec<String>> {
    paths().iter().flat_map(|path| variants(path)).map(|(files, ..)| files).collect()
}

pub fn check(files: &[String]) -> regscope::Report {
    regscope::check(files.iter().enumerate().map(|(index, text)| (format!("file{index}"), text)), &Options::default())
}

fn surprise(files: &[String], outcome: &str) -> Option<String> {
    let report = check(files);
    let ([function], []) = (&report.functions[..], &report.errors[..]) else {
        return Some(format!("{} functions, {:?}", report.functions.len(), report.errors));
    };
    let mut words = outcome.splitn(3, ' ');
    let (verdict, rule, message) = (words.next(), words.next(), words.next().unwrap_or(""));
    let has_finding =
        |rule| function.findings.iter().any(|found| found.rule == rule && found.message.contains(message));
    let is_expected = verdict == Some(function.verdict.as_str()) && rule.is_none_or(has_finding);
    (!is_expected).then(|| format!("{:?}", essence(function)))
}

#[test]
fn each_case_and_each_edit_has_its_outcome() {
    let variants: Vec<_> = paths().iter().flat_map(|path| variants(path)).collect();
    assert!(variants.len() > 200);
    let surprises =
        variants.iter().filter_map(|(files, outcome, name)| Some(format!("{name}\n  {}", surprise(files, outcome)?)));
    let surprises: Vec<_> = surprises.collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

#[test]
fn each_says_the_same_as_ra_text_and_as_a_link() {
    for files in all() {
        let case = case_of(&files.iter().map(String::as_str).collect::<Vec<_>>());
        let unit = &case.units[0];
        assert_converts(unit);
        let sources = unit.excerpts().iter().map(|excerpt| excerpt.restore().unwrap()).collect();
        let linked = regscope_formats::Case::read(sources, &unit.options());
        let [original, linked] = [unit, &linked.units[0]].map(|unit| regscope::FunctionReport::check(unit).unwrap());
        assert_eq!(essence(&linked), essence(&original), "{files:?}");
    }
}
