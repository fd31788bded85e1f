use crate::arguments::{Input, Style};
use crate::{Finished, Outcome, listing, refuse, terminal};
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish};
use rayon::prelude::*;
use regscope::{FunctionReport, InputError, Report};
use regscope_formats::{Unit, inert_json, print_ra};
use regscope_view::choice::most_interesting;
use regscope_view::data::{Bookmark, Density, Scope};
use regscope_view::listing::Lister;
use regscope_view::{Viewer, dot, link, svg};
use std::io::{self, Write};
use std::path::Path;

/// Works on all cores, and keeps the units' order. The bar shows only on a terminal.
fn for_each_unit<T: Send>(units: &[Unit], is_quiet: bool, work: impl Fn(&Unit) -> T + Sync + Send) -> Vec<T> {
    let progress = if is_quiet { ProgressBar::hidden() } else { ProgressBar::new(units.len() as u64) };
    units.par_iter().progress_with(progress.with_finish(ProgressFinish::AndClear)).map(work).collect()
}

fn print_json(json: serde_json::Result<String>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", inert_json(&json?))
}

pub fn check(input: &Input, style: Style) -> Finished {
    print(&judge(input, style), style)
}

pub fn judge(input: &Input, style: Style) -> Report {
    let case = input.read();
    Report::collect(&case, for_each_unit(&case.units, style.quiet, FunctionReport::check))
}

pub fn print(report: &Report, Style { json, quiet }: Style) -> Finished {
    let written = if json { print_json(serde_json::to_string(report)) } else { terminal::print_report(report, quiet) };
    terminal::complain(&report.errors);
    (Outcome::of(report.functions.iter().map(|function| function.verdict), &report.errors), written)
}

pub fn equations(input: &Input, json: bool, steps: bool) -> Finished {
    let mut case = input.read();
    let (mut printer, mut verdicts) = (listing::Printer::new(json, steps), Vec::new());
    let mut written = printer.start();
    for unit in &case.units {
        match unit.lower() {
            Ok(function) => {
                let mut lister = Lister::new(&function);
                verdicts.push(lister.verdict);
                written = written.and_then(|()| printer.function(&mut lister));
            }
            Err(error) => case.errors.push(error),
        }
    }
    let written = written.and_then(|()| printer.finish());
    terminal::complain(&case.errors);
    (Outcome::of(verdicts.into_iter(), &case.errors), written)
}

/// Runs a command that makes something of one function. It has done its job whatever that function's verdict.
pub fn with_one_function(
    input: &Input,
    output: Option<&Path>,
    make: impl FnOnce(&Unit) -> Result<String, InputError>,
) -> Finished {
    let mut case = input.read();
    if let Some(output) = output
        && let Some(victim) = input.overwritten_by(output, &case)
    {
        let error = InputError::new(format!("the output would overwrite this input: -o {}", output.display()));
        return refuse(error.in_file(&victim).with_help("give -o another name"));
    }
    let made = most_interesting(&mut case).and_then(|unit| make(&unit).map_err(|error| case.errors.push(error)).ok());
    let written = match (made, output) {
        (Some(text), Some(path)) => {
            std::fs::write(path, text).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
        }
        (Some(text), None) => io::stdout().write_all(text.as_bytes()),
        (None, _) => Ok(()),
    };
    terminal::complain(&case.errors);
    (Outcome::of(std::iter::empty(), &case.errors), written)
}

pub fn graph(input: &Input, output: Option<&Path>, show: &str) -> Finished {
    let scope = Scope::ALL.into_iter().find(|scope| scope.as_str() == show).unwrap_or_default();
    let bookmark = Bookmark { density: Some(Density::All), scope, ..Bookmark::default() };
    let extension = output.map(|path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    with_one_function(input, output, |unit| match extension.as_deref() {
        Some("svg") | None => Ok(svg::render(&mut Viewer::for_export(unit, &bookmark)?)),
        Some("dot" | "gv") => {
            let function = unit.lower()?;
            dot::check_size(&function)?;
            Ok(dot::render(&function))
        }
        Some(_) => Err(InputError::new("the output's name must end in .svg or .dot")),
    })
}

pub fn convert(input: &Input, output: Option<&Path>) -> Finished {
    with_one_function(input, output, |unit| Ok(unit.ra_text().unwrap_or(print_ra(&unit.lower()?))))
}

pub fn link(input: &Input, base: &str) -> Finished {
    with_one_function(input, None, |unit| {
        let link = link::url(base, unit, &Bookmark::default());
        link::length_warning(link.len()).iter().for_each(|warning| terminal::warn(warning));
        Ok(link + "\n")
    })
}
