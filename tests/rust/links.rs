use crate::support::{case_of, check, only_function, read};
use regscope::FunctionReport;
use regscope_view::data::{Bookmark, Density, Selection, StepName};
use regscope_view::link;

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
