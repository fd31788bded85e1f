//! `regscope bug-report`: a folder that can be posted to the compiler's tracker as it is.

mod evidence;
mod reproducer;

pub use evidence::Evidence;
pub use reproducer::same_cause;

use crate::arguments::Input;
use crate::commands::favourite;
use crate::compile::{Compiler, llvm_flags};
use crate::leftovers::Scratch;
use crate::{Finished, Outcome, export, refuse, terminal};
use itertools::Itertools;
use regscope::{FunctionReport, InputError};
use regscope_formats::Unit;
use regscope_view::{Viewer, fence};
use reproducer::{Cause, Reproducer};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PAGE: &str = "case.html";

/// The case as llc shows it.
struct Reproduced {
    unit: Unit,
    /// Markdown.
    recipe: String,
}

pub fn write(input: &Input, folder: &Path, llc: Option<PathBuf>) -> Finished {
    match write_files(input, folder, llc) {
        Ok(outcome) => (outcome, Ok(())),
        Err(error) => refuse(error),
    }
}

fn write_files(input: &Input, folder: &Path, llc: Option<PathBuf>) -> Result<Outcome, InputError> {
    let cannot_write =
        |error: io::Error| InputError::new(format!("cannot write it: {error}")).in_file(&folder.to_string_lossy());
    let unit = first_of(input)?;
    let function = FunctionReport::check(&unit)?;
    let cause = Cause::of(&function).ok_or_else(|| {
        InputError::new(format!("{} is {}, so there is no bug to report", function.title(), function.verdict))
    })?;
    let evidence = function.dump.as_ref().and_then(|dump| Evidence::beside(dump.as_ref())).ok_or_else(|| {
        InputError::new("this dump is not from a run of llc, clang or rustc under `regscope run`")
            .with_help("give the folder that `regscope run` names; `regscope report` takes any dump")
    })?;
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(cannot_write(io::ErrorKind::DirectoryNotEmpty.into()).with_help("give -o another name"));
    }
    fs::create_dir_all(folder).map_err(cannot_write)?;

    let llc = llc.or_else(|| reproducer::llc_for(&evidence));
    let reproduced = reproduce(&evidence, &function.name, cause, llc, folder).map_err(cannot_write)?;
    let outcome = if reproduced.is_ok() { Outcome::Passed } else { Outcome::Inconclusive };
    let Reproduced { unit, recipe } = reproduced.unwrap_or_else(|why| {
        terminal::warn(&format!("the report has no reproducer for llc: {why}"));
        Reproduced { unit, recipe: format!("There is no reproducer for llc: {why}.") }
    });
    let mut parts = vec![
        Viewer::new(&unit, &Default::default())?.markdown(0, None),
        format!("### To reproduce\n\n{recipe}\n"),
        format!("### Where it was found\n\n{}\n", origin(&evidence, &function)),
    ];
    match export::html(&unit) {
        Ok(page) => {
            fs::write(folder.join(PAGE), page).map_err(cannot_write)?;
            parts.push(format!("`{PAGE}` shows the fault step by step. It opens in a browser, with no server.\n"));
        }
        Err(error) => terminal::warn(&format!("the report has no {PAGE}: {}", error.message)),
    }
    fs::write(folder.join("README.md"), parts.join("\n")).map_err(cannot_write)?;
    terminal::say(&format!("The report is in {}. It holds your code and your command line.", folder.display()));
    Ok(outcome)
}

fn first_of(input: &Input) -> Result<Unit, InputError> {
    let (unit, case) = favourite(input);
    unit.ok_or_else(|| case.errors.into_iter().next().unwrap_or_else(|| InputError::new("there is no function in it")))
}

fn block(text: &str) -> String {
    format!("{0}\n{text}\n{0}", fence(text, 3))
}

fn shell_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=,./+:@".contains(c));
    words
        .into_iter()
        .map(|word| if is_plain(word) { word.into() } else { shlex::try_quote(word).unwrap_or_default() })
        .join(" ")
}

fn origin(evidence: &Evidence, function: &FunctionReport) -> String {
    let position = function.findings.first().and_then(|finding| finding.blamed().source.as_ref());
    let place = position.or(function.source.as_ref()).map(|place| format!(", in {place}")).unwrap_or_default();
    let version = evidence.version.as_deref().unwrap_or("The compiler did not tell its version.");
    block(&format!("{}{place}\n\n$ {}\n\n{version}", function.title(), shell_line(&evidence.command)))
}

/// The inner error says why llc does not show the fault. The module is written all the same.
fn reproduce(
    evidence: &Evidence,
    symbol: &str,
    cause: Cause,
    llc: Option<PathBuf>,
    folder: &Path,
) -> io::Result<Result<Reproduced, String>> {
    let Some(module) = evidence.modules.iter().find(|module| evidence::defines(module, symbol)) else {
        return Ok(Err("the compiler's input could not be read a second time".into()));
    };
    let is_mir = module.lines().any(|line| line.starts_with("name:"));
    let (name, comment) = if is_mir { ("case.mir", '#') } else { ("case.ll", ';') };
    let (file, flags) = (folder.join(name), shell_line(&evidence.llc_flags));
    // A test's own lines would run too.
    let write_case = |text: &str| {
        let lines = text.lines().filter(|line| !line.trim_start_matches([';', '#', ' ']).starts_with("RUN:"));
        fs::write(&file, format!("{comment} RUN: llc {flags} %s -o -\n{}\n", lines.format("\n")))
    };
    write_case(module)?;
    let Some(llc) = llc else {
        return Ok(Err("no llc of the compiler's version was found; name one with --llc".into()));
    };
    let reproducer = Reproducer { llc, flags: evidence.llc_flags.clone(), every_pass: evidence.every_pass, cause };
    let scratch = Scratch::new(&env::temp_dir())?;
    if reproducer.try_on(&file, &scratch)?.is_none() {
        return Ok(Err(format!("with the flags in {name}, llc compiles it without this fault")));
    }

    let smaller = scratch.folder().join(format!("reduced-{name}"));
    let reduced = reproducer.reduce(&file, &smaller);
    match &reduced {
        Ok(()) => write_case(&fs::read_to_string(&smaller)?)?,
        Err(why) => terminal::warn(&format!("{name} is not reduced: {why}")),
    }
    let Some(function) = reproducer.try_on(&file, &scratch)? else {
        write_case(module)?;
        return Ok(Err("llc shows the fault only now and then".into()));
    };
    let files = function.dump.iter().map(PathBuf::from).collect();
    let unit = first_of(&Input { files, function: Some(function.name), ..Input::default() })
        .map_err(|error| io::Error::other(error.message))?;
    let own = evidence.llc_flags.iter().map_into().collect_vec();
    let printing = shell_line(&llvm_flags::for_listings(&own, evidence.every_pass));
    let version = Compiler::Llc.version(&reproducer.llc).unwrap_or_default();
    let recipe = [
        format!(
            "`{name}` is {}. The first command gives the wrong code, and the second the listings that are quoted above.",
            if reduced.is_ok() { "reduced by llvm-reduce to the same cause" } else { "the whole module" }
        ),
        block(&format!("llc {flags} {name} -o -\nllc {flags} {name} -o /dev/null {printing}")),
        block(&version),
    ];
    Ok(Ok(Reproduced { unit, recipe: recipe.join("\n\n") }))
}
