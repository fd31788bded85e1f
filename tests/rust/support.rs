use regscope::{FunctionReport, Options, Report, Verdict};
use regscope_formats::Case;
use std::path::{Path, PathBuf};

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = root().join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        std::fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

pub fn check(text: &str) -> Report {
    regscope::check([("case", text)], &Options::default())
}

pub fn only_function(report: Report) -> FunctionReport {
    assert_eq!((report.functions.len(), &report.errors[..]), (1, &[][..]));
    report.functions.into_iter().next().unwrap()
}

pub fn case_of(texts: &[&str]) -> Case {
    let sources = texts
        .iter()
        .enumerate()
        .map(|(index, text)| regscope_formats::decode(&format!("file{index}"), text.as_bytes()).unwrap());
    Case::read(sources.collect(), &Default::default())
}

/// The verdict and findings, without what depends on the file that they came from.
pub fn essence(function: &FunctionReport) -> (regscope::Verdict, Vec<(String, String, Option<String>)>) {
    let findings = function
        .findings
        .iter()
        .map(|finding| (finding.rule.clone(), finding.message.clone(), finding.place.instruction.clone()));
    let mut findings: Vec<_> = findings.collect();
    findings.sort();
    (function.verdict, findings)
}

/// For each instruction, whether it is a call.
pub fn calls(function: &regscope_core::ir::Function) -> Vec<bool> {
    function.insts().map(|(_, inst)| inst.is_call).collect()
}

/// Printing a function as `.ra` and checking that gives the same calls, verdict and findings.
pub fn assert_converts(unit: &regscope_formats::Unit) {
    let function = unit.lower().unwrap();
    let text = regscope_formats::print_ra(&function);
    let converted = check(&text);
    assert_eq!(converted.errors, [], "{text}");
    assert_eq!(calls(&case_of(&[&text]).units[0].lower().unwrap()), calls(&function), "{text}");
    // A line of a dump that is in several blocks is told once, and is several lines of `.ra` text.
    let [converted, original] = [only_function(converted), FunctionReport::check(unit).unwrap()].map(|report| {
        let (verdict, mut findings) = essence(&report);
        findings.dedup();
        (verdict, findings)
    });
    assert_eq!(converted, original, "{text}");
}

/// The text has one verdict, and each change gives it the other by breaking the rule that is named.
#[track_caller]
pub fn assert_changes_break(text: &str, right: Verdict, wrong: Verdict, changes: &[(&str, &str, &str)]) {
    let report = only_function(check(text));
    assert_eq!(report.verdict, right, "{:#?}\n{text}", essence(&report));
    let mut surprises = Vec::new();
    for &(from, to, rule) in changes {
        assert!(text.contains(from), "{from}");
        let changed = text.replace(from, to);
        let report = only_function(check(&changed));
        if report.verdict != wrong || report.findings.iter().all(|finding| finding.rule != rule) {
            surprises.push(format!("{from:?} to {to:?} should break {rule}: {:?}", essence(&report)));
        }
        assert_converts(&case_of(&[&changed]).units[0]);
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

pub fn viewer(unit: &regscope_formats::Unit) -> regscope_view::Viewer {
    regscope_view::Viewer::new(unit, &Default::default()).unwrap()
}
