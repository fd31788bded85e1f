use crate::stream::{llvm_function, logs, narrow_function, renamed};
use crate::support::{case_of, check, only_function, read};
use regscope::{FunctionReport, Verdict};
use regscope_view::data::{Bookmark, Density, Selection, StepName};
use regscope_view::{Draft, link};

fn link_to(texts: &[&str], function: usize) -> (String, FunctionReport) {
    let unit = &case_of(texts).units[function];
    (
        format!("https://example.org/regscope/#{}", link::fragment(&link::pack(unit), &Bookmark::default())),
        FunctionReport::check(unit).unwrap(),
    )
}

#[test]
fn a_link_gives_the_same_report_down_to_the_line_numbers() {
    let [before, after, loops] = ["dropped-reload.before.dot", "dropped-reload.after.dot", "three-loops.ra"]
        .map(|name| read(format!("web/examples/{name}")));
    let structure = read("tests/cases/structure.ra");
    for (link, original) in [link_to(&[&before, &after], 0), link_to(&[&loops], 0), link_to(&[&structure], 5)] {
        assert!(!original.findings.is_empty());
        assert_eq!(serde_json::to_value(only_function(check(&link))).unwrap(), serde_json::to_value(original).unwrap());
    }
}

/// Gives how many of the functions are inconclusive.
#[track_caller]
fn assert_links_agree(texts: &[&str]) -> usize {
    let mut inconclusive = 0;
    for unit in &case_of(texts).units {
        let Ok(original) = FunctionReport::check(unit) else { continue };
        let linked = check(&link::url("https://example.org/", unit, &Bookmark::default()));
        let linked = linked.functions.iter().map(|function| (function.verdict, &function.target)).collect::<Vec<_>>();
        let is_refused = linked.is_empty() && original.verdict == Verdict::Inconclusive;
        assert!(is_refused || linked == [(original.verdict, &original.target)], "{linked:?}, {original:#?}");
        if let Ok(drafted) = Draft::of(unit).read() {
            assert_eq!(FunctionReport::check(&drafted).unwrap().verdict, original.verdict);
        }
        inconclusive += usize::from(original.verdict == Verdict::Inconclusive);
    }
    inconclusive
}

#[test]
fn a_link_keeps_a_cut_that_only_the_rest_of_the_file_shows() {
    for log in logs() {
        let text = log.clone() + &renamed(&log);
        let line_ends = text.match_indices('\n').flat_map(|(end, _)| [end - end.min(3), end, end + 1]);
        let cuts = line_ends.filter(|&end| end > log.len() && text.is_char_boundary(end)).collect::<Vec<_>>();
        let cuts = cuts.iter().step_by(cuts.len() / 200 * 3 + 1);
        assert!(cuts.map(|&end| assert_links_agree(&[&text[..end]])).sum::<usize>() > 0);
    }
    let [before, after] = ["before", "after"].map(|half| read(format!("tests/fixtures/oxcaml/amd64.{half}.dot")));
    assert_eq!(assert_links_agree(&[&before, &after, &read("web/examples/dropped-reload.before.dot")]), 1);
}

#[test]
fn a_link_to_a_fault_in_a_mixed_log_blames_nothing() {
    let wrong = llvm_function("f", "$rcx");
    assert_eq!(only_function(check(&wrong)).verdict, Verdict::Invalid);
    let mixed = format!("{}# End machine code for function other.\n{wrong}", llvm_function("g", "$rdi"));
    assert_eq!(assert_links_agree(&[&mixed]), 1);
}

#[test]
fn a_link_keeps_what_is_known_of_the_width() {
    let narrow = narrow_function();
    let both = llvm_function("g", "$rdi") + &narrow;
    assert_eq!(only_function(check(&narrow)).target, None);
    assert_eq!(check(&both).functions[1].target.as_deref(), Some("x86-64"));
    assert_eq!(assert_links_agree(&[&narrow]) + assert_links_agree(&[&both]), 0);
}

#[test]
fn a_link_holds_one_function_only() {
    let (link, _) = link_to(&[&read("web/examples/three-loops.ra")], 1);
    let (case, _) = link::read_case([regscope_formats::decode("link", link.as_bytes())], &Default::default());
    assert!(case.sources[0].text.contains("sum_of_cubes") && !case.sources[0].text.contains("count_down"));
}

#[test]
fn a_link_cut_anywhere_says_so() {
    let (link, _) = link_to(&[&read("web/examples/three-loops.ra")], 0);
    for end in link.find("#v=").unwrap() + 3..link.len() {
        assert_eq!(check(&link[..end]).errors[0].message, "this link is cut off or damaged");
    }
    assert!(check(&link.replace("#v=1", "#v=2")).errors[0].message.contains("newer regscope"));
    assert_eq!(check(&format!("{}\r\n  {}\n", &link[..80], &link[80..])).errors, []);
}

#[test]
fn any_name_survives_in_a_bookmark() {
    let odd = || String::from("<&>=#%+ é:V/3");
    let selections = [
        Selection::Value(odd()),
        Selection::Location(odd()),
        Selection::Equation(odd(), odd()),
        Selection::Instruction(odd(), odd()),
        Selection::Block(odd()),
    ];
    for selection in selections {
        let step = Some(StepName::Visit { block: odd(), instruction: Some(odd()), visit: 2 });
        let bookmark = Bookmark {
            pin: Some(Selection::Value("x".into())),
            pass: Some("machine-cp,2".into()),
            scope: regscope_view::data::Scope::Path,
            pane: regscope_view::data::Pane::Source,
            conceals: false,
            step,
            selection: Some(selection),
            finding: 3,
            density: Some(Density::Changes),
        };
        assert_eq!(Bookmark::from_query(&bookmark.to_query()), bookmark);
    }
}

/// These were made by a release, and are never made again.
#[test]
fn version_1_links_still_open() {
    for line in read("tests/fixtures/links-v1.tsv").lines() {
        let [name, rule, link] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let function = only_function(check(link));
        assert_eq!((function.name.as_str(), function.findings[0].rule.as_str()), (name, rule));
    }
}

#[test]
fn two_inputs_of_one_name_are_inconclusive_in_a_log_and_in_its_link() {
    let function = llvm_function("f", "$rdi");
    let input = &function[..function.find("# *** IR Dump After").unwrap()];
    assert_eq!(assert_links_agree(&[&(input.replace("NOT64r", "NEG64r") + &function)]), 1);
}
