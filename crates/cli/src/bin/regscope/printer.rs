//! Writes verdicts as they come, as text, JSON and SARIF, and decides the exit code.

use crate::arguments::Output;
use crate::baseline::Baseline;
use crate::build::Account;
use crate::check::Results;
use crate::sarif::Sarif;
use crate::terminal::{self, Summary, json};
use crate::{Finished, Outcome};
use regscope::{FunctionReport, InputError, Verdict};
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

const JSON_START: &str = r#"{"functions":["#;

/// Its JSON is what serialising a `Report` gives.
pub struct Printer<'a> {
    output: &'a Output,
    /// Whether the text has a line for a function that passes.
    pub lists_all: bool,
    pub summary: Summary,
    pub passed_over: Vec<String>,
    baseline: Baseline,
    report: Option<File>,
    sarif: Option<(File, Sarif)>,
    errors: Vec<InputError>,
    /// Of the functions that the baseline does not excuse.
    worst: Outcome,
    /// The functions are still judged after an output has failed, since the exit code stands.
    printed: io::Result<()>,
    saved: io::Result<()>,
}

fn create(path: &PathBuf) -> Result<File, InputError> {
    File::create(path)
        .map_err(|error| InputError::new(format!("cannot write it: {error}")).in_file(&path.to_string_lossy()))
}

impl<'a> Printer<'a> {
    /// The baseline is read first, as it may be the report's own file.
    pub fn new(output: &'a Output) -> Result<Self, InputError> {
        let baseline = output.baseline.as_deref().map(Baseline::read).transpose()?.unwrap_or_default();
        Ok(Self {
            output,
            lists_all: !output.quiet,
            summary: Summary::default(),
            passed_over: Vec::new(),
            baseline,
            report: output.report.as_ref().map(create).transpose()?,
            sarif: output.sarif.as_ref().map(create).transpose()?.map(|file| (file, Sarif::default())),
            errors: Vec::new(),
            worst: Outcome::Passed,
            printed: Ok(()),
            saved: Ok(()),
        })
    }

    pub fn print(&mut self, results: Results) {
        let (mut text, mut data) = (String::new(), String::new());
        for result in results {
            match result {
                Ok(function) => self.add(function, &mut text, &mut data),
                Err(error) => self.errors.push(error),
            }
        }
        self.write(&text, &data);
    }

    fn add(&mut self, mut function: FunctionReport, text: &mut String, data: &mut String) {
        let passes = function.verdict <= Verdict::WellFormed;
        function.known = !passes && self.baseline.take(&function);
        if !function.known {
            self.worst = self.worst.max(Outcome::of([function.verdict].into_iter(), &[]));
        }
        if self.output.json || self.report.is_some() {
            *data += if self.summary.total() == 0 { JSON_START } else { "," };
            *data += &json(&function);
        }
        if !self.output.json && (self.lists_all || !(passes || function.known)) {
            *text += &terminal::verdict(&function);
        }
        if let Some((_, sarif)) = &mut self.sarif {
            sarif.add(&function);
        }
        self.summary.add(function);
    }

    fn write(&mut self, text: &str, data: &str) {
        if self.printed.is_ok() {
            let write = |out: &mut dyn Write| out.write_all(data.as_bytes()).and_then(|()| out.flush());
            self.printed = if self.output.json { write(&mut io::stdout()) } else { terminal::print(text) };
        }
        if let (Some(report), Ok(())) = (&mut self.report, &self.saved) {
            self.saved = report.write_all(data.as_bytes());
        }
    }

    /// `account` is of the command that was run, if any.
    pub fn finish(mut self, mut errors: Vec<InputError>, account: Option<&Account>) -> Finished {
        errors.append(&mut self.errors);
        let start = if self.summary.total() == 0 { JSON_START } else { "" };
        let mut data = format!(r#"{start}],"errors":{}"#, json(&errors));
        if !self.passed_over.is_empty() {
            data += &format!(r#","passed_over":{}"#, json(&self.passed_over));
        }
        data.extend(account.map(|account| format!(r#","run":{}"#, json(account))));
        let text = if self.output.quiet { String::new() } else { self.summary.text() };
        self.write(&text, &(data + "}\n"));
        terminal::complain(&errors);
        if let Some(account) = account {
            account.tell(self.output.quiet);
        }
        if let Some((mut file, sarif)) = self.sarif.take() {
            self.saved = self.saved.and(writeln!(file, "{}", json(&sarif.finish(&errors, account))));
        }

        let has_gaps = account.is_some_and(|account| !account.not_checked.is_empty());
        let mut outcome = self.worst.max(Outcome::of(has_gaps.then_some(Verdict::Inconclusive).into_iter(), &errors));
        if outcome == Outcome::Inconclusive && self.output.allow_inconclusive {
            outcome = Outcome::Passed;
        }
        if self.output.require_proof && !self.summary.counts.contains_key(&Verdict::Valid) {
            terminal::warn("no function was proved valid, and --require-proof asks for one");
            outcome = outcome.max(Outcome::Inconclusive);
        }
        let failure = account.map(|account| account.exit_code).filter(|&code| code != 0);
        (failure.map_or(outcome, Outcome::CompilerFailed), self.saved.and(self.printed))
    }
}
