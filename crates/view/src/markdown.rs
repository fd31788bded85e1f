//! A finding as a report for a bug tracker.

use crate::{link, origin, symbols};
use itertools::Itertools;
use regscope_core::ir::Function;
use regscope_core::{Fragment, Phrase, Report};
use regscope_explain::reduce;
use regscope_formats::{Unit, is_active, print_ra};

/// What an issue holds, less room for the rest of the report.
const MAX_LINK: usize = 55_000;

/// More backquotes than the text has in a row.
pub fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let text = text.replace(is_active, " ");
    let (fence, pad) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn words(text: &str) -> String {
    let escaped = |c: char| {
        if "\\`*_[]<>#|&~@!$".contains(c) { format!("\\{c}") } else { c.to_string().replace(is_active, " ") }
    };
    text.chars().map(escaped).collect()
}

fn prose(phrase: &Phrase) -> String {
    let span = |span: &Fragment| match span {
        Fragment::Words(text) => words(text),
        Fragment::Place(regscope_core::ir::Site::Entry, words) => words.replace(is_active, " "),
        _ => code(&span.to_string()),
    };
    phrase.0.iter().map(span).collect()
}

pub fn render(unit: &Unit, function: &Function, report: &Report, finding: usize, link: Option<&str>) -> String {
    let target = function.target.iter().map(|target| format!(", {}", code(target))).join("");
    let mut parts = vec![format!(
        "regscope finds {} **{}** ({}{target}).",
        code(&symbols::readable(&function.name)),
        report.verdict,
        unit.format.title
    )];
    if let Some(scope) = &report.scope {
        parts.push(format!("It {}.", words(scope)));
    }
    if let Some(finding) = report.findings.get(finding) {
        parts.insert(0, format!("### {}", prose(&finding.message)));
        parts
            .extend(origin::of_culprit(function, finding).map(|origin| format!("In the source at {}.", code(&origin))));
        let culprit = finding.culprit().and_then(|culprit| culprit.reason.as_ref());
        parts.extend(culprit.map(|reason| format!("The likeliest mistake: {}.", prose(reason))));
        let quote = |line| format!("  \n   {}", code(&unit.quote(line)));
        let beats = finding.flow.iter().flat_map(|flow| &flow.story).zip(1..).map(|(beat, number)| {
            let line = function.inst(beat.site).filter(|_| !beat.is_travel).map(|_| quote(beat.line(function)));
            format!("{number}. {}{}", prose(&beat.text), line.unwrap_or_default())
        });
        parts.push(
            Some(beats.format("\n").to_string())
                .filter(|story| !story.is_empty())
                .unwrap_or_else(|| code(&unit.quote(finding.line))),
        );
        parts.extend(finding.flow.iter().flat_map(|flow| &flow.diagnosis).map(|diagnosis| prose(&diagnosis.text)));
        let case = print_ra(&reduce(function, finding));
        parts.push(format!("Reduced, as `.ra` text:\n\n{0}\n{case}{0}", fence(&case, 3)));
    }
    match link {
        Some(link) if link.len() > MAX_LINK => parts.push("The whole function is too large for a link.".into()),
        Some(link) => {
            parts.push(format!(
                "[Open the whole function in regscope](<{}>)",
                link.replace('<', "%3C").replace('>', "%3E")
            ));
            parts.extend(link::is_private(link).then(|| link::HOW_TO_OPEN.into()));
        }
        None => {}
    }
    parts.join("\n\n") + "\n"
}
