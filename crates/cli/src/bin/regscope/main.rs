//! The `regscope` command. `docs/command.md` describes it.

mod arguments;
mod baseline;
mod batches;
mod bug_report;
mod build;
mod check;
mod commands;
mod compile;
mod export;
mod input;
mod inquiries;
mod leftovers;
mod listing;
mod narrowing;
mod open;
mod passes;
mod preload;
mod printer;
mod run;
mod sarif;
mod server;
mod stats;
mod teaching;
mod terminal;

use arguments::{Arguments, Command};
use regscope::{InputError, Verdict};
use std::io;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a run went, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Passed,
    Inconclusive,
    Unreadable,
    Failed,
    /// With this exit code.
    CompilerFailed(u8),
}

impl Outcome {
    fn of(verdicts: impl Iterator<Item = Verdict>, errors: &[InputError]) -> Self {
        let outcome = |verdict: Verdict| match verdict {
            Verdict::Inconclusive => Self::Inconclusive,
            _ if verdict.is_failure() => Self::Failed,
            _ => Self::Passed,
        };
        verdicts.map(outcome).chain(errors.first().map(|_| Self::Unreadable)).max().unwrap_or(Self::Passed)
    }
}

/// A command's outcome stands even if its output could not all be written.
type Finished = (Outcome, io::Result<()>);

fn refuse(error: InputError) -> Finished {
    terminal::complain(&[error]);
    (Outcome::Unreadable, Ok(()))
}

fn main() -> ExitCode {
    let finished = match Arguments::of_this_process().command {
        Command::Check { input, output } => check::check(&input, &output),
        Command::Open { input, watch, serving } => open::open(input, serving, watch),
        Command::Run(run) => run::run(&run),
        Command::BugReport { input, output, llc } => bug_report::write(&input, &output, llc),
        Command::SameCause { reproducer, file } => bug_report::same_cause(&reproducer, &file),
        Command::Export { input, output } => export::export(&input, &output),
        Command::Equations { input, json, steps } => commands::equations(&input, json, steps),
        Command::Graph { input, output, show } => commands::graph(&input, output.as_deref(), &show),
        Command::Reduce { input, output } => inquiries::reduce(&input, output.as_deref()),
        Command::Report { input, base } => inquiries::report(&input, &base),
        Command::Repair { input } => inquiries::repair(&input),
        Command::Explain { input, about } => inquiries::explain(&input, &about),
        Command::Compare { input, with } => inquiries::compare(&input, with),
        Command::Stats { input, json } => stats::stats(&input, json),
        Command::Lesson { lesson } => teaching::check(&lesson),
        Command::Grade { lesson, answers } => teaching::grade(&lesson, answers),
        Command::Convert { input, output } => commands::convert(&input, output.as_deref()),
        Command::Link { input, base } => commands::link(&input, &base),
    };
    let outcome = match finished {
        (_, Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            refuse(InputError::new(format!("cannot write the output: {error}"))).0
        }
        (outcome, _) => outcome,
    };
    ExitCode::from(match outcome {
        Outcome::Passed => 0,
        Outcome::Failed => 1,
        Outcome::Unreadable => 2,
        Outcome::Inconclusive => 3,
        Outcome::CompilerFailed(code) => code,
    })
}
