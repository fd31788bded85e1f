//! `regscope check`: one thread reads, a pool judges, and one hands on the verdicts in order as they come.

use crate::arguments::{Input, Output};
use crate::narrowing::{self, Chosen};
use crate::printer::Printer;
use crate::{Finished, refuse};
use indicatif::{ProgressBar, ProgressFinish};
use itertools::Itertools;
use rayon::prelude::*;
use regscope::{FunctionReport, InputError};
use regscope_formats::Case;
use std::sync::mpsc::{Receiver, sync_channel};

const FUNCTIONS_PER_JOB: usize = 256;
/// Each job keeps a piece of the log in memory.
const MAX_QUEUED_JOBS: usize = 32;

pub type Results = Vec<Result<FunctionReport, InputError>>;

struct Job {
    results: Receiver<Results>,
    is_tentative: bool,
}

pub fn check(input: &Input, output: &Output) -> Finished {
    let mut written = output.report.iter().chain(&output.sarif);
    if let Some(victim) = written.find_map(|path| input.overwritten_by(path, &Case::default())) {
        return refuse(InputError::new("the report would overwrite this input").in_file(&victim));
    }
    let mut printer = match Printer::new(output) {
        Ok(printer) => printer,
        Err(error) => return refuse(error),
    };
    let case = judge(input, &progress(output), |sink| input.feed(sink), |results| printer.print(results));
    printer.passed_over = case.passed_over;
    printer.finish(case.errors, None)
}

/// It shows only on a terminal.
pub fn progress(output: &Output) -> ProgressBar {
    let progress = if output.quiet { ProgressBar::hidden() } else { ProgressBar::new(0) };
    progress.with_finish(ProgressFinish::AndClear)
}

/// Judges the batches that `feed` gives to its argument. The case has what could not be read.
pub fn judge(
    wanted: &Input,
    progress: &ProgressBar,
    feed: impl FnOnce(&mut dyn FnMut(Case)),
    take: impl FnMut(Results) + Send,
) -> Case {
    let (queue, jobs) = sync_channel((rayon::current_num_threads() + 1).min(MAX_QUEUED_JOBS));
    let case = std::thread::scope(|scope| {
        scope.spawn(|| take_in_order(jobs, progress, take));
        narrowing::read(wanted, feed, move |Chosen { units, is_tentative }| {
            progress.inc_length(units.len() as u64);
            for units in &units.into_iter().chunks(FUNCTIONS_PER_JOB) {
                let (units, (sender, results)) = (units.collect_vec(), sync_channel(1));
                rayon::spawn_fifo(move || _ = sender.send(units.par_iter().map(FunctionReport::check).collect()));
                _ = queue.send(Job { results, is_tentative });
            }
        })
    });
    progress.finish_and_clear();
    case
}

fn take_in_order(jobs: Receiver<Job>, progress: &ProgressBar, mut take: impl FnMut(Results)) {
    let mut tentative = Vec::new();
    for job in jobs {
        let results = job.results.recv().expect("a job that panics ends the process");
        progress.inc(results.len() as u64);
        if job.is_tentative {
            tentative.extend(results);
        } else {
            tentative.clear();
            progress.suspend(|| take(results));
        }
    }
    progress.suspend(|| take(tentative));
}
