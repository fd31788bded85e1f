//! Surveys of a corpus: a folder of folders, each with a `manifest.tsv`. Run them with
//! `REGSCOPE_CORPUS=FOLDER cargo test --test integration -- --ignored --nocapture`.

use crate::oxcaml::assert_same_equations;
use crate::support::{assert_converts, case_of, check, files_in, only_function, read};
use regscope::FunctionReport;
use regscope_formats::{FORMATS, Unit};
use regscope_view::{Viewer, link};
use std::path::{Path, PathBuf};

fn folder(format: &str) -> PathBuf {
    Path::new(&std::env::var_os("REGSCOPE_CORPUS").expect("REGSCOPE_CORPUS names the corpus")).join(format)
}

/// The functions of each row that expects one of these verdicts, with the row's fields. There must be some.
pub fn functions(format: &str, expected: &[&str]) -> Vec<(Vec<String>, Unit)> {
    let manifest = read(folder(format).join("manifest.tsv"));
    let rows = manifest
        .lines()
        .map(|row| row.split('\t').map(String::from).collect::<Vec<_>>())
        .filter(|row| expected.contains(&&*row[3]));
    let units = |row: Vec<String>| {
        let texts: Vec<_> = row[1].split(' ').map(|file| read(folder(format).join(file))).collect();
        let units = case_of(&texts.iter().map(String::as_str).collect::<Vec<_>>()).units.into_iter();
        units
            .filter(|unit| row[2] == "*" || unit.name.contains(&row[2]))
            .map(|unit| (row.clone(), unit))
            .collect::<Vec<_>>()
    };
    some(rows.flat_map(units), &format!("{format} functions that are {}", expected.join(" or ")))
}

/// A test of no input proves nothing.
#[track_caller]
pub fn some<T>(items: impl IntoIterator<Item = T>, what: &str) -> Vec<T> {
    let items = Vec::from_iter(items);
    assert!(!items.is_empty(), "the corpus has no {what}");
    items
}

fn all(expected: &[&str]) -> impl Iterator<Item = Unit> {
    FORMATS.iter().flat_map(|format| functions(format.name, expected)).map(|(_, unit)| unit)
}

#[test]
#[ignore = "needs a corpus"]
fn oxcaml_equations_are_the_compilers_own() {
    let (mut from_pairs, mut from_annot) = (0, 0);
    let files = ["valid", "arm64", "v2025"].into_iter().flat_map(|part| files_in(folder("oxcaml").join(part)));
    for path in files.map(|path| path.to_string_lossy().into_owned()).filter(|path| path.ends_with(".annot.dot")) {
        let annot = read(&path);
        if Path::new(&path.replace("annot.dot", "err.txt")).exists() {
            continue;
        }
        from_annot += assert_same_equations(&[&annot], &annot);
        if Path::new(&path.replace("annot.dot", "before.dot")).exists() {
            from_pairs += assert_same_equations(
                &[&read(path.replace("annot.dot", "before.dot")), &read(path.replace("annot.dot", "after.dot"))],
                &annot,
            );
        }
    }
    println!("equal sets at {from_pairs} instructions from pairs, and at {from_annot} from annot.dot");
    assert!(from_pairs > 0 && from_annot > 0);
}

#[test]
#[ignore = "needs a corpus"]
fn oxcaml_findings_are_where_the_compiler_stops() {
    let invalid = functions("oxcaml", &["invalid"]);
    for (row, unit) in some(invalid.iter().filter(|(row, _)| !row[5].contains("structural")), "faults of value flow") {
        let report = FunctionReport::check(unit).unwrap();
        let mut places = report.findings.iter().map(|finding| finding.place.instruction.as_deref().unwrap_or("-"));
        assert!(places.any(|id| id == row[4] || row[5].split([' ', ';']).any(|listed| listed == id)), "{}", row[0]);
    }
}

#[test]
#[ignore = "needs a corpus"]
fn conversion_keeps_verdicts_and_findings() {
    println!("{} functions converted", all(&["valid", "invalid"]).inspect(assert_converts).count());
}

#[test]
#[ignore = "needs a corpus"]
fn layouts_are_legible() {
    let check = |unit: &Unit| crate::viewer::assert_legible(Viewer::new(unit, &Default::default()).unwrap().layout());
    println!("{} functions laid out", all(&["valid", "invalid"]).inspect(check).count());
}

#[test]
#[ignore = "needs a corpus"]
fn a_typical_failing_function_fits_in_a_short_link() {
    for format in FORMATS {
        let mut lengths: Vec<_> =
            functions(format.name, &["invalid"]).iter().map(|(_, unit)| link::pack(unit).len()).collect();
        lengths.sort();
        let (median, short) = (lengths[lengths.len() / 2], lengths.iter().filter(|&&length| length < 8000).count());
        println!(
            "{}: median {median} characters, {short} of {} under 8000, longest {:?}",
            format.name,
            lengths.len(),
            lengths.last()
        );
        assert!(median < 8000);
    }
}

#[test]
#[ignore = "needs a corpus"]
fn llvm_stories_name_the_edit_or_the_harmed_use() {
    let invalid = functions("llvm", &["invalid"]);
    for (row, unit) in some(invalid.iter().filter(|(row, unit)| unit.name == row[2]), "edited functions") {
        let report = FunctionReport::check(unit).unwrap();
        let harmed = row[5].split("harmed-use=").nth(1).and_then(|rest| rest.split(';').next());
        let sentences = report.findings.iter().flat_map(|finding| &finding.story).map(|line| &line.sentence);
        let mut named = sentences.flat_map(|sentence| sentence.trim_end_matches('.').split([' ', ',']));
        // A broken constraint has no story, and is found on the edited instruction itself.
        let is_at_edit = |finding: &regscope::Finding| {
            finding.story.is_empty() && finding.place.instruction.as_ref() == Some(&row[4])
        };
        assert!(
            report.findings.iter().any(is_at_edit) || named.any(|word| word == row[4] || Some(word) == harmed),
            "{}",
            row[0]
        );
    }
}

#[test]
#[ignore = "needs a corpus"]
fn findings_are_where_the_manifest_says() {
    let rows = [
        ("llvm", "malformed"),
        ("php-ir", "malformed"),
        ("php-ir", "invalid"),
        ("fex", "malformed"),
        ("fex", "invalid"),
    ];
    let mut astray = Vec::new();
    for (row, unit) in rows.iter().flat_map(|(format, verdict)| functions(format, &[verdict])) {
        let report = FunctionReport::check(&unit).unwrap();
        let mut places = report.findings.iter().flat_map(|finding| {
            [&finding.place]
                .into_iter()
                .chain(&finding.read)
                .chain(&finding.other_reads)
                .chain(finding.story.iter().map(|line| &line.place))
        });
        // In PHP's IR, `d_N` and `l_N` are one node. Where a move fails first, the finding is at the edit.
        let names = |name: &Option<String>| {
            let name = name.as_deref().unwrap_or("none").replace("l_", "d_");
            let edits = [format!("edited line: {name})"), format!("of node {} ", name.trim_start_matches("d_"))];
            name == row[4].replace("l_", "d_") || edits.iter().any(|edit| row[5].contains(edit))
        };
        if !places.any(|place| names(&place.instruction) || names(&place.block)) {
            astray.push((row[0].clone(), row[4].clone(), crate::support::essence(&report)));
        }
    }
    assert!(astray.is_empty(), "{astray:#?}");
}

#[test]
#[ignore = "needs a corpus"]
fn fex_faults_are_told_apart_as_its_validator_tells_them() {
    let kinds = [
        ("paired", "broken pair"),
        ("actually contains", "another value"),
        ("vary", "varies by path"),
        ("uninitialized", "uninitialised"),
        ("undefined", "uninitialised"),
    ];
    let mut compared = 0;
    for (row, unit) in functions("fex", &["invalid"]) {
        let first = row[5].split_once("Real RAValidation: ").and_then(|(_, messages)| messages.split(" | ").next());
        let Some((_, kind)) = first.and_then(|first| kinds.iter().find(|(words, _)| first.contains(words))) else {
            continue;
        };
        let report = FunctionReport::check(&unit).unwrap();
        assert!(report.findings.iter().any(|finding| finding.found.as_deref() == Some(kind)), "{}", row[0]);
        compared += 1;
    }
    assert!(compared > 0, "no row quotes the validator");
}

#[test]
#[ignore = "needs a corpus"]
fn only_rows_whose_note_allows_it_are_inconclusive() {
    for (row, unit) in ["php-ir", "fex"].iter().flat_map(|format| functions(format, &["valid"])) {
        let is_decided = FunctionReport::check(&unit).unwrap().verdict != regscope::Verdict::Inconclusive;
        assert!(is_decided || row[5].contains("not fully checked"), "{} {}", row[0], unit.name);
    }
}

/// The functions whose first finding is about value flow.
fn faulty() -> impl Iterator<Item = Unit> {
    let is_faulty =
        |unit: &Unit| FunctionReport::check(unit).unwrap().findings.first().is_some_and(|first| first.read.is_some());
    some(all(&["invalid"]).filter(is_faulty), "faults of value flow").into_iter()
}

#[test]
#[ignore = "needs a corpus"]
fn stories_run_along_real_lines_and_edges() {
    let stories: usize = all(&["invalid"]).map(|unit| crate::inquiry::assert_true_stories(&unit)).sum();
    println!("{stories} stories");
    assert!(stories > 0);
}

#[test]
#[ignore = "needs a corpus"]
fn the_median_fault_reduces_to_at_most_eight_instructions() {
    let mut sizes: Vec<_> = faulty().map(|unit| crate::inquiry::assert_reduces(&unit)).collect();
    sizes.sort();
    println!("{} faults reduced: median {} instructions, most {:?}", sizes.len(), sizes[sizes.len() / 2], sizes.last());
    assert!(sizes[sizes.len() / 2] <= 8);
}

#[test]
#[ignore = "needs a corpus"]
fn faults_of_passes_are_told_converted_reduced_and_repaired() {
    let (mut sizes, mut repaired) = (Vec::new(), 0);
    for (_, unit) in
        ["llvm-passes", "llvm-bugs"].into_iter().flat_map(|folder| functions(folder, &["valid", "invalid"]))
    {
        let report = FunctionReport::check(&unit).unwrap();
        let converted = only_function(check(&regscope_formats::print_ra(&unit.lower().unwrap())));
        assert_eq!(converted.verdict, report.verdict, "{}", unit.name);
        if report.findings.iter().all(|finding| finding.read.is_some()) && !report.findings.is_empty() {
            crate::inquiry::assert_true_stories(&unit);
            sizes.push(crate::inquiry::assert_reduces(&unit));
            repaired += usize::from(!crate::inquiry::repairs(&unit).is_empty());
        }
    }
    sizes.sort();
    println!(
        "{} faults: median {} instructions, most {:?}; {repaired} repaired",
        sizes.len(),
        sizes[sizes.len() / 2],
        sizes.last()
    );
}

#[test]
#[ignore = "needs a corpus"]
fn offered_repairs_are_valid() {
    let (repaired, others): (Vec<_>, Vec<_>) = faulty().partition(|unit| !crate::inquiry::repairs(unit).is_empty());
    for unit in &others {
        let finding = FunctionReport::check(unit).unwrap().findings.remove(0);
        println!("no repair: {} {}: {}", unit.format.name, unit.name, finding.mistake.unwrap_or(finding.message));
    }
    let all = repaired.len() + others.len();
    println!("{} of {all} faults have a repair", repaired.len());
    assert!(100 * repaired.len() >= 85 * all);
}

#[test]
#[ignore = "needs a corpus"]
fn the_forward_analysis_doubts_every_faulty_function() {
    for unit in faulty() {
        let function = unit.lower().unwrap();
        let mut forward =
            regscope_explain::forward::Forward::new(&function, &regscope_core::Cfg::new(&function)).unwrap();
        assert_ne!(forward.doubtful_reads(&function), [], "{}", unit.name);
    }
}

#[test]
#[ignore = "needs a corpus"]
fn real_miscompiles_of_llvms_allocator_are_caught_and_their_twins_proved() {
    const CASES: [&str; 8] =
        ["lane_pick", "lane_spill", "half_spill", "early_out", "flags_back", "mode_switch", "pad_sum.ra", "zero_pair"];
    let rows = functions("llvm-bugs", &["valid", "invalid"]);
    for case in CASES {
        for (row, unit) in some(rows.iter().filter(|(row, _)| row[0].starts_with(case)), case) {
            let verdict = FunctionReport::check(unit).unwrap().verdict;
            let is_right = if row[3] == "valid" { verdict == regscope::Verdict::Valid } else { verdict.is_failure() };
            assert!(is_right, "{} is {verdict}", row[0]);
        }
    }
}

#[test]
#[ignore = "needs a corpus"]
fn damaged_dumps_are_judged_or_named() {
    for (files, exit_code, words) in [
        ("real-bug-cut.log", 3, &["pad_arg", "cut off"][..]),
        ("llvm-cut-after-heading.log", 3, &["cut off"]),
        ("php-cut.txt", 3, &["truncated"]),
        ("cut.before.mir cut-functions.after.mir", 3, &["listing of rotate3", "listing of diamond", "listing of run"]),
        ("cut.before.mir cut-in-line.after.mir", 3, &["cut off"]),
        ("php-glued.txt", 1, &["1 invalid"]),
        ("fex-glued.txt", 1, &["1 invalid"]),
        ("two-compilers.log", 1, &["4 valid", "1 invalid"]),
        ("timestamps.log", 0, &["4 valid"]),
        ("interleaved.log", 2, &["two compiles wrote to this log at once"]),
        ("unknown-lost.log", 3, &["NEWFENCE"]),
        ("armv7.log", 0, &["valid"]),
    ] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_regscope"));
        let output = command.current_dir(folder("damaged")).arg("check").args(files.split(' ')).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(exit_code), "{files}: {said}");
        assert!(words.iter().all(|words| said.contains(words)), "{files}: {said}");
    }
}
