//! `regscope check`: one thread reads, a pool judges, and one prints the verdicts in order as they come.

use crate::arguments::{Input, Style};
use crate::narrowing::{self, Chosen};
use crate::terminal::{self, Summary, json};
use crate::{Finished, Outcome};
use indicatif::{ProgressBar, ProgressFinish};
use itertools::Itertools;
use rayon::prelude::*;
use regscope::{FunctionReport, InputError};
use regscope_formats::Case;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, sync_channel};

const FUNCTIONS_PER_JOB: usize = 256;
/// Each job keeps a piece of the log in memory.
const MAX_QUEUED_JOBS: usize = 32;

type Results = Vec<Result<FunctionReport, InputError>>;

struct Job {
    results: Receiver<Results>,
    is_tentative: bool,
}

pub fn check(input: &Input, style: Style) -> Finished {
    judge(input.function.as_deref(), style, |sink| input.feed(sink)).finish()
}

/// Prints the verdicts on the batches that `feed` gives to its argument.
pub fn judge(function: Option<&str>, style: Style, feed: impl FnOnce(&mut dyn FnMut(Case))) -> Printer {
    // The bar shows only on a terminal.
    let progress = if style.quiet { ProgressBar::hidden() } else { ProgressBar::new(0) };
    let progress = progress.with_finish(ProgressFinish::AndClear);
    let (queue, jobs) = sync_channel((rayon::current_num_threads() + 1).min(MAX_QUEUED_JOBS));
    std::thread::scope(|scope| {
        let printing = scope.spawn(|| print_in_order(jobs, style, &progress));
        let Case { mut errors, passed_over, .. } = narrowing::read(function, feed, |Chosen { units, is_tentative }| {
            progress.inc_length(units.len() as u64);
            for units in &units.into_iter().chunks(FUNCTIONS_PER_JOB) {
                let (units, (sender, results)) = (units.collect_vec(), sync_channel(1));
                rayon::spawn_fifo(move || _ = sender.send(units.par_iter().map(FunctionReport::check).collect()));
                _ = queue.send(Job { results, is_tentative });
            }
        });
        drop(queue);
        let mut printer = printing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        errors.append(&mut printer.errors);
        Printer { errors, passed_over, ..printer }
    })
}

fn print_in_order(jobs: Receiver<Job>, style: Style, progress: &ProgressBar) -> Printer {
    let (mut printer, mut tentative) = (Printer::new(style), Vec::new());
    for job in jobs {
        let results = job.results.recv().expect("a job that panics ends the process");
        progress.inc(results.len() as u64);
        if job.is_tentative {
            tentative.extend(results);
        } else {
            tentative.clear();
            progress.suspend(|| printer.print(results));
        }
    }
    progress.suspend(|| printer.print(tentative));
    printer
}

/// With `--json`, it writes what serialising a `Report` gives.
pub struct Printer {
    style: Style,
    pub summary: Summary,
    pub errors: Vec<InputError>,
    passed_over: Vec<String>,
    written: io::Result<()>,
}

impl Printer {
    const JSON_START: &str = r#"{"functions":["#;

    fn new(style: Style) -> Self {
        Self { style, summary: Summary::default(), errors: Vec::new(), passed_over: Vec::new(), written: Ok(()) }
    }

    fn print(&mut self, results: Results) {
        let mut text = String::new();
        for result in results {
            let function = match result {
                Ok(function) => function,
                Err(error) => {
                    self.errors.push(error);
                    continue;
                }
            };
            if self.style.json {
                text += if self.summary.total() == 0 { Self::JSON_START } else { "," };
                text += &json(&function);
            } else if !self.style.quiet || function.verdict > regscope::Verdict::WellFormed {
                text += &terminal::verdict(&function);
            }
            self.summary.add(function);
        }
        self.write(&text);
    }

    /// The functions are still judged after the output has failed, since the exit code stands.
    fn write(&mut self, text: &str) {
        if self.written.is_ok() {
            let write = |out: &mut dyn Write| out.write_all(text.as_bytes()).and_then(|()| out.flush());
            self.written = if self.style.json { write(&mut io::stdout()) } else { terminal::print(text) };
        }
    }

    pub fn finish(&mut self) -> Finished {
        if self.style.json {
            let start = if self.summary.total() == 0 { Self::JSON_START } else { "" };
            let mut text = format!(r#"{start}],"errors":{}"#, json(&self.errors));
            if !self.passed_over.is_empty() {
                text += &format!(r#","passed_over":{}"#, json(&self.passed_over));
            }
            self.write(&(text + "}\n"));
        } else if !self.style.quiet {
            self.write(&self.summary.text());
        }
        terminal::complain(&self.errors);
        (Outcome::of(self.summary.counts.keys().copied(), &self.errors), std::mem::replace(&mut self.written, Ok(())))
    }
}
