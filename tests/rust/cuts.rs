//! Dumps that are cut, that other output has run into, and that two processes wrote at once.

use crate::support::{check, read};
use regscope::{Options, Report, Verdict};

/// No dump is recognised by less.
const SHORTEST_DUMP: usize = 80;
const MAX_CUTS: usize = 900;

fn names_the_cut(report: &Report) -> bool {
    let is_about_cut = |finding: &regscope::Finding| {
        finding.rule == "truncated" || finding.help.as_ref().is_some_and(|help| help.contains("may be cut off"))
    };
    report.functions.iter().flat_map(|function| &function.findings).any(is_about_cut)
        || report.errors.iter().any(|error| error.message.contains("cut off") && error.line.is_some())
}

fn verdicts(report: &Report) -> Vec<Verdict> {
    report.functions.iter().map(|function| function.verdict).collect()
}

/// Cuts each of the files of a correct dump in turn, at many offsets. No cut is blamed on the code, and each is named,
/// unless `is_whole` says of what is left of the file that nothing shows it.
#[track_caller]
pub fn assert_cuts_are_named(files: &[(&str, &str)], is_whole: impl Fn(&str) -> bool) {
    let whole = regscope::check(files.iter().copied(), &Options::default());
    assert!(whole.errors.is_empty() && verdicts(&whole).iter().all(|&verdict| verdict == Verdict::Valid), "{whole:#?}");
    let mut surprises = Vec::new();
    for (index, &(name, text)) in files.iter().enumerate() {
        let step = text.len().div_ceil(MAX_CUTS);
        let line_ends = text.match_indices('\n').flat_map(|(end, _)| [end, end + 1]);
        let offsets = (1..text.len()).step_by(step).chain(line_ends.step_by(step | 1));
        for offset in offsets.filter(|&offset| text.is_char_boundary(offset) && offset < text.trim_end().len()) {
            let (mut cut, left) = (files.to_vec(), &text[..offset]);
            cut[index].1 = left;
            let report = regscope::check(cut, &Options::default());
            let is_refused = offset < SHORTEST_DUMP && !report.errors.is_empty();
            if verdicts(&report).iter().any(|verdict| verdict.is_failure())
                || !(names_the_cut(&report) || is_refused || is_whole(left))
            {
                let end: String = last_line(left).chars().take(80).collect();
                surprises.push(format!(
                    "{name} at {offset}, after {end:?}: {:?} {:?}",
                    verdicts(&report),
                    report.errors
                ));
            }
        }
    }
    assert!(surprises.is_empty(), "{} cuts:\n{}", surprises.len(), surprises[..surprises.len().min(12)].join("\n"));
}

fn last_line(text: &str) -> &str {
    text.trim_end().lines().last().unwrap_or_default().trim()
}

fn sample(name: &str) -> String {
    read(format!("tests/fixtures/{name}"))
}

#[test]
fn a_cut_in_v8s_text_is_named() {
    let text = sample("cuts/v8.txt");
    let last_block_ends: Vec<_> = text.match_indices("\n-----").map(|(end, _)| text[..end].trim_end().len()).collect();
    assert_cuts_are_named(&[("trace.txt", &text)], |left| {
        let is_after = left.rsplit("----- Instruction sequence ").next().unwrap().starts_with("after register");
        is_after
            && (last_block_ends.contains(&left.trim_end().len())
                || last_line(left).starts_with("Finished compiling method"))
    });
}

#[test]
fn a_cut_in_v8s_json_is_named() {
    assert_cuts_are_named(&[("turbo.json", &sample("cuts/v8.json"))], |_| false);
}

#[test]
fn a_cut_in_wasmtimes_log_is_named() {
    let text = sample("cuts/wasmtime.log");
    // Until a function has been named, nothing shows that the log has names.
    let first_end = text[..text.find("` compiled in").unwrap()].rfind('\n').unwrap() + 1;
    assert_cuts_are_named(&[("ra.log", &text)], |left| {
        last_line(left).contains("` compiled in ") || left.len() == first_end
    });
}

#[test]
fn a_cut_in_any_of_oxcamls_files_is_named() {
    for version in ["amd64", "v2025"] {
        let [before, after, annot] =
            ["before", "after", "annot"].map(|kind| sample(&format!("oxcaml/{version}.{kind}.dot")));
        assert_cuts_are_named(&[("before.dot", &before), ("after.dot", &after)], |_| false);
        assert_cuts_are_named(&[("annot.dot", &annot)], |left| last_line(left) == "}");
    }
}

#[test]
fn a_file_that_lacks_the_other_files_last_function_is_cut() {
    let [before, after] = ["before", "after"].map(|kind| sample(&format!("oxcaml/amd64.{kind}.dot")));
    let more = before.clone() + &before.replace("digraph \"", "digraph \"other");
    let report = regscope::check([("before.dot", more), ("after.dot", after)], &Options::default());
    assert!(names_the_cut(&report) && verdicts(&report).contains(&Verdict::Valid));
}

#[test]
fn a_cut_in_a_php_listing_is_named() {
    assert_cuts_are_named(&[("ra.log", &sample("cuts/php.txt"))], |left| last_line(left) == "}");
}

#[test]
fn a_shells_message_after_the_cut_does_not_hide_it() {
    let text = sample("cuts/php.txt");
    let report = check(&format!("{}Segmentation fault\n", &text[..text.find("LIVE-RANGES").unwrap()]));
    assert!(names_the_cut(&report) && verdicts(&report) == [Verdict::Inconclusive]);
}

#[test]
fn a_cut_in_fexs_listings_is_named() {
    let text = sample("cuts/fex.txt");
    let region_ends: Vec<_> = text.match_indices("\n\n@@@@@").map(|(end, _)| end).collect();
    assert_cuts_are_named(&[("ra.log", &text)], |left| {
        // The first IR-pre may have been all that was asked for.
        let is_last_of_pair = left.rfind("IR-post") > left.rfind("IR-pre") || !left.contains("IR-post");
        is_last_of_pair && (last_line(left) == "@@@@@" || region_ends.contains(&left.trim_end().len()))
    });
}

#[test]
fn the_cut_is_a_finding_of_the_function_that_it_falls_in() {
    for (name, text) in logs() {
        let whole = check(&text);
        let cut = check(&text[..text.len() * 9 / 10]);
        let last = cut.functions.last().unwrap();
        assert_eq!((last.verdict, last.findings[0].rule.as_str()), (Verdict::Inconclusive, "truncated"), "{name}");
        assert_eq!(cut.functions[0].verdict, whole.functions[0].verdict, "{name}");
    }
}

/// Correct, and each with several functions.
fn logs() -> [(&'static str, String); 5] {
    let annot = sample("oxcaml/amd64.annot.dot");
    [
        ("v8", sample("cuts/v8.txt")),
        ("regalloc2", sample("cuts/wasmtime.log")),
        ("oxcaml", annot.clone() + &annot.replace("digraph \"", "digraph \"other")),
        ("php-ir", sample("cuts/php.txt")),
        ("fex", sample("cuts/fex.txt")),
    ]
}

#[test]
fn output_glued_to_any_line_hides_no_function_and_blames_none() {
    for (name, text) in logs() {
        let whole = verdicts(&check(&text));
        let starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        for &start in starts.iter().step_by(starts.len().div_ceil(400)) {
            let report = check(&format!("{}Compiling foo... {}", &text[..start], &text[start..]));
            let is_named = !report.errors.is_empty() || verdicts(&report).contains(&Verdict::Inconclusive);
            let is_blamed = verdicts(&report).iter().any(|verdict| verdict.is_failure());
            let line = text[start..].lines().next();
            assert!(
                !is_blamed && (is_named || verdicts(&report) == whole),
                "{name}, {line:?}: {:?}",
                verdicts(&report)
            );
        }
        let glued = check(&format!("Compiling foo... {}", text.trim_start_matches(['-', '\n'])));
        assert_eq!((verdicts(&glued), glued.errors), (whole, Vec::new()), "{name}");
    }
}

#[test]
fn two_processes_lines_in_one_log_are_judged_or_named_and_never_blamed() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, text) in logs() {
        let (functions, lines) = (check(&text).functions.len(), text.split_inclusive('\n').collect::<Vec<_>>());
        for round in 0..120 {
            let (mut positions, mut mixed) = ([0, 0], String::new());
            let longest = [1, 4, 30, lines.len()][round % 4];
            // One process starts ahead, so that different functions meet.
            let mut run = random.usize(..lines.len());
            while positions != [lines.len(); 2] {
                let position = &mut positions[usize::from(!mixed.is_empty() && random.bool())];
                let end = lines.len().min(*position + run);
                mixed.extend(lines[*position..end].iter().copied());
                (*position, run) = (end, random.usize(1..=longest));
            }
            let report = check(&mixed);
            let is_named = !report.errors.is_empty() || verdicts(&report).contains(&Verdict::Inconclusive);
            let proved = verdicts(&report).iter().filter(|&&verdict| verdict == Verdict::Valid).count();
            let is_blamed = verdicts(&report).iter().any(|verdict| verdict.is_failure());
            assert!(
                !is_blamed && (is_named || proved == 2 * functions),
                "{name}, round {round}: {:?}",
                verdicts(&report)
            );
        }
    }
}

#[test]
fn a_listing_that_has_lost_its_start_is_named() {
    for (name, text) in logs() {
        let report = check(&text.split_inclusive('\n').skip(12).collect::<String>());
        assert!(!report.errors.is_empty() && verdicts(&report).iter().all(|verdict| !verdict.is_failure()), "{name}");
    }
}

#[test]
fn each_reader_passes_over_the_other_compilers_dumps() {
    let llvm = read("web/examples/landing-pad.log");
    for (name, text) in logs() {
        let others: String = logs().into_iter().filter(|(other, _)| *other != name).map(|(_, text)| text).collect();
        let mut options = Options::default();
        options.format = Some(name.into());
        let report = regscope::check([("ci.log", format!("{llvm}{others}{text}{others}{llvm}"))], &options);
        assert_eq!((verdicts(&report), report.errors), (verdicts(&check(&text)), Vec::new()), "{name}");
    }
}
