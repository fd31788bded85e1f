use itertools::Itertools;
use regscope_core::Stretch;
use regscope_core::ir::{Bytes, Function, Site};
use regscope_core::{Finding, Flow, Fragment, is_valid, verdict};
use regscope_explain::Names;
use regscope_explain::repair::{Change, Guess, guesses};
use regscope_explain::{analyse, execute, reduce};

fn heading(function: &Function, finding: &Finding) -> String {
    let place = finding.site.map_or(String::new(), |site| format!(" at {}", function.label(site)));
    let lead = if finding.has_same_cause { "and " } else { "" };
    format!("{lead}{} {}{place}: {}", finding.rule.verdict, finding.rule.name, finding.message)
}

pub fn in_brief(function: &Function) -> Vec<String> {
    let report = analyse(function).report;
    assert_eq!((verdict(function), is_valid(function)), (report.verdict, report.findings.is_empty()));
    let lines = |finding: &Finding| {
        let story = finding.flow.iter().flat_map(|flow| &flow.story).map(|step| format!("  {}", step.text));
        [heading(function, finding)].into_iter().chain(story).collect_vec()
    };
    report.findings.iter().flat_map(lines).collect()
}

pub fn stories(function: &Function) -> Vec<String> {
    let analysis = analyse(function);
    let names = Names { function, terms: analysis.solution.terms() };
    let list = |stretches: &[Stretch]| {
        let stretch = |stretch: &Stretch| {
            format!(
                "{} {}{:?}",
                names.equation(stretch.equation),
                function.block(stretch.block).name,
                stretch.boundaries
            )
        };
        stretches.iter().filter(|stretch| !stretch.boundaries.is_empty()).map(stretch).join(", ")
    };
    let mut lines = Vec::new();
    for finding in &analysis.report.findings {
        lines.push(heading(function, finding));
        let Some(flow) = &finding.flow else { continue };
        for span in flow.story.iter().flat_map(|step| &step.text.0) {
            let leads_nowhere = matches!(*span, Fragment::Place(Site::Inst(block, inst), _) if function.block(block).insts.len() <= inst as usize);
            assert!(!leads_nowhere, "{span:?}");
        }
        lines.extend(flow.story.iter().map(|step| format!("  [{}] {}", function.label(step.site), step.text)));
        lines.extend(flow.diagnosis.iter().map(|cause| format!("  {}: {}", cause.name, cause.text)));
        lines.push(format!("  harm at {}; found: {}", function.label(flow.harm), flow.found.as_str()));
        lines.push(format!("  needed: {}; held: {}", list(&flow.stretches), list(&flow.whereabouts)));
    }
    assert!(!lines.is_empty(), "{} has no fault", function.name);
    lines
}

fn first_flow(function: &Function) -> Flow {
    *analyse(function).report.findings.remove(0).flow.unwrap()
}

pub fn repairs(function: &Function) -> Vec<String> {
    let (name, label) = (|place: Bytes| function.spaces.name(place), |site: Site| function.label(site));
    let change = |change: &Change| match *change {
        Change::Replace { site, old, new, mentions } => {
            format!("{} {mentions:?} {}>{}", label(site), name(old), name(new))
        }
        Change::Insert { block, boundary, to, from } => {
            format!("{}[{boundary}] {} <- {}", function.block(block).name, name(to), name(from))
        }
        Change::Restore(site) => format!("restore {}", label(site)),
        Change::Recompute(site, _) => format!("recompute {}", function.label(site)),
        Change::Delete(site) => format!("delete {}", label(site)),
    };
    let guess = |guess: &Guess| format!("{} ({})", guess.text, guess.changes.iter().map(change).join("; "));
    let families = guesses(function, &analyse(function).cfg, &first_flow(function));
    families.iter().filter(|family| !family.is_empty()).map(|family| family.iter().map(guess).join("\n  or ")).collect()
}

pub fn reduction(function: &Function) -> Vec<String> {
    let text = regscope_formats::print_ra(&reduce(function, &analyse(function).report.findings[0]));
    text.lines().filter(|line| !line.is_empty() && *line != "ra 1").map(Into::into).collect()
}

pub fn run(function: &Function) -> Vec<String> {
    let list = |numbers: &[(String, Option<i128>)]| {
        let number = |number: Option<i128>| number.map_or("junk".into(), |number| number.to_string());
        numbers.iter().map(|(name, value)| format!("{name}={}", number(*value))).join(" ")
    };
    let moments = execute(function, &first_flow(function)).into_iter().map(|moment| {
        let misreads = moment.misreads.iter().map(|sides| format!(" | misreads {}", list(sides))).join("");
        let [values, locations] = moment.results.each_ref().map(|side| list(side));
        format!("{}: {values} | {locations}{misreads}", function.label(moment.site)).trim_end().to_owned()
    });
    moments.collect()
}
