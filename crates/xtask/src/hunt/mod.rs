//! Feeds the installed compilers with what stresses allocation, and keeps one case of each kind of finding.

mod flags;
mod job;
mod ledger;
mod report;
mod source;

use crate::{machine, survey};
use anyhow::Result;
use indicatif::ProgressBar;
use job::{Job, Kit};
use ledger::Ledger;
use rayon::prelude::*;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use xshell::Shell;

#[derive(clap::Args)]
pub struct Options {
    /// Each seed has a folder in target/hunt, and goes on from where it stopped
    #[arg(long, default_value = "0")]
    seed: u64,
    /// How long to go on for
    #[arg(long, default_value = "60")]
    minutes: u64,
    /// First repeat the compiles that were rejected, to see which a fix has cleared
    #[arg(long)]
    recheck: bool,
    /// Do not reduce or run the findings
    #[arg(long)]
    no_reports: bool,
    /// A newer gcc for x86-64, besides Debian's compilers for each target
    #[arg(long)]
    gcc: Option<PathBuf>,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    machine::install(shell)?;
    let regscope = shell.current_dir().join(survey::regscope(shell)?);
    let folder = shell.create_dir(format!("target/hunt/{}", options.seed))?;
    let kit = Kit::find(shell, regscope, options.gcc.clone())?;
    let mut ledger = Ledger::open(&folder)?;
    let job = |number| Job::new(&kit, options.seed, number);

    if options.recheck {
        for found in ledger.take_rejected().into_par_iter().map(|number| job(number).run(&folder)).collect::<Vec<_>>() {
            ledger.add_rejections(found?)?;
        }
        ledger.save()?;
    }
    let (end, progress) = (Instant::now() + Duration::from_secs(60 * options.minutes), ProgressBar::new_spinner());
    let (first, earlier) = (ledger.next_compile(), ledger.processor_seconds - processor_seconds()?);
    let shared = Mutex::new(&mut ledger);
    (first..).take_while(|_| Instant::now() < end).par_bridge().try_for_each(|number| {
        let found = job(number).run(&folder)?;
        let mut ledger = shared.lock().expect("no holder panics");
        ledger.add(found)?;
        ledger.processor_seconds = earlier + processor_seconds()?;
        progress.set_message(ledger.headline());
        ledger.save()
    })?;
    progress.finish_and_clear();
    if !options.no_reports {
        for (number, function, case) in ledger.rejected_cases() {
            report::write(&job(number), &function, &case)?;
        }
    }
    ledger.print()
}

/// Those of the children that have ended, in user and system mode.
fn processor_seconds() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let ticks = stat.split(' ').skip(15).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_PER_SECOND)
}
