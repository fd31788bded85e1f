//! `--sarif`: the findings in SARIF 2.1.0, which code scanners take.

use crate::build::Account;
use indexmap::IndexSet;
use regscope::{Finding, FunctionReport, InputError, Place};
use serde_json::{Value, json};
use std::path::Path;

#[derive(Default)]
pub struct Sarif {
    rules: IndexSet<String>,
    results: Vec<Value>,
}

/// A relative path stays so, as the scanner knows its own checkout.
fn uri(path: &str) -> String {
    let encode = |part: &str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>().replace('+', "%20");
    let parts: Vec<_> = path.split(std::path::is_separator).map(encode).collect();
    let scheme = if Path::new(path).is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", parts.join("/"))
}

/// Square brackets would make links, and braces arguments.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]")})
}

/// The file and line of `file:line` or `file:line:column`.
fn split_position(position: &str) -> Option<(&str, u32)> {
    fn split(text: &str) -> Option<(&str, u32)> {
        let (head, number) = text.rsplit_once(':')?;
        Some((head, number.parse().ok()?))
    }
    let (head, last) = split(position)?;
    Some(split(head).unwrap_or((head, last)))
}

/// In the user's source if that is known, and otherwise in the dump.
fn location(function: &FunctionReport, place: &Place) -> Value {
    let (file, line) = match (place.source.as_deref().and_then(split_position), function.source.as_deref()) {
        // The dump's path starts from the compiler's folder, and the function's from ours.
        (Some((file, line)), Some(compiled)) if Path::new(file).file_name() == Path::new(compiled).file_name() => {
            (compiled, line)
        }
        (Some(position), _) => position,
        (None, Some(compiled)) => (compiled, 1),
        (None, None) => (&*place.file, place.line),
    };
    json!({
        "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line.max(1)}},
        "logicalLocations": [{"fullyQualifiedName": function.title(), "decoratedName": function.name, "kind": "function"}],
    })
}

fn result(function: &FunctionReport, finding: &Finding) -> Value {
    let pass = finding.pass.as_ref().map(|pass| format!(" in {pass}")).unwrap_or_default();
    let mut result = json!({
        "ruleId": finding.rule,
        "level": if function.verdict.is_failure() { "error" } else { "warning" },
        "message": message(&format!("{} is {}{pass}: {}", function.title(), function.verdict, finding.message)),
        "locations": [location(function, finding.blamed())],
    });
    if function.known {
        result["suppressions"] = json!([{"kind": "external", "justification": "It is in the baseline."}]);
    }
    let steps = finding.story.iter().map(|line| {
        // A spill has no line of its own.
        let has_line = line.place.source.is_some() || finding.place.source.is_none();
        let mut location = location(function, if has_line { &line.place } else { &finding.place });
        location["message"] = message(&line.sentence);
        json!({"location": location})
    });
    if !finding.story.is_empty() {
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps.collect::<Vec<_>>()}]}]);
    }
    result
}

impl Sarif {
    pub fn add(&mut self, function: &FunctionReport) {
        for finding in function.findings.iter().filter(|finding| !finding.same_cause) {
            self.rules.insert(finding.rule.clone());
            self.results.push(result(function, finding));
        }
    }

    pub fn finish(self, errors: &[InputError], account: Option<&Account>) -> Value {
        let notice = |level: &str, text: String| json!({"level": level, "message": message(&text)});
        let gaps =
            account.iter().flat_map(|account| &account.not_checked).map(|gap| notice("warning", gap.to_string()));
        let notices: Vec<_> = errors.iter().map(|error| notice("error", error.to_string())).chain(gaps).collect();
        let has_succeeded = errors.is_empty() && account.is_none_or(|account| account.exit_code == 0);
        let rules: Vec<_> = self.rules.iter().map(|rule| json!({"id": rule})).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "regscope", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": has_succeeded, "toolExecutionNotifications": notices}],
                "results": self.results,
            }],
        })
    }
}
