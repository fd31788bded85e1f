//! regalloc2's verbose log, as wasmtime prints it. See `docs/regalloc2.md`.

mod log;
mod lower;
mod opcodes;
pub mod program;
mod register;
mod target;

pub use target::Target;

use crate::{Format, InputError, Pieces, Progress, Span, Unit, cut};
use log::{NAME_END, Reading};
use regscope_core::ir::Function;
use regscope_core::text::has;
use target::MIN_CLOBBERS_OF_CALL;

const START: &str = "=== REGALLOC RESULTS ===";

pub(crate) static FORMAT: Format = Format {
    name: "regalloc2",
    title: "wasmtime or regalloc2 log",
    targets: &Target::NAMES,
    recognises: |text| has(text, START) || has(text, NAME_END),
    split,
    pieces: Some(Pieces { progress, carry_over }),
    lower,
    legible: |line| {
        line.split_once("regalloc2::ion::dump")
            .map_or(line, |(_, rest)| rest.trim_start_matches([':', ']', ' ']))
            .into()
    },
    lower_without_text: None,
    spell_move: |_, _| None,
};

fn lower(unit: &Unit) -> Result<Function, InputError> {
    let mut function = match log::read(unit)? {
        Reading::Whole(program) => program.lower(),
        Reading::Cut(line) => {
            return Ok(cut::truncated(unit, line, "the log is cut off before this function's last block ends"));
        }
    };
    // No line closes a list of operands.
    if let Some((line, text)) = cut::open_line(&unit.spans[0])
        && log::numbered(text).is_some()
    {
        let finding = cut::finding(line, "the log is cut off in this line, which may have had more operands");
        function.findings.push(finding.with_help("if the line is whole, end it with a line break"));
    } else if let Some(hint) = &unit.hint {
        function.findings.push(cut::finding(cut::last_line(&unit.spans[0]).0, hint));
    }
    function.unchecked.push("the allocator's input: the log shows operands only as the allocator reports them".into());
    Ok(function)
}

/// One that has no name yet is whole if another follows it.
fn progress(unit: &Unit) -> Progress {
    let span = &unit.spans[0];
    if span.bytes.end == span.source.text.len() && !cut::last_line(span).1.contains(NAME_END) {
        Progress::Open
    } else if unit.target.is_none() {
        Progress::LacksTarget
    } else {
        Progress::Whole
    }
}

/// A log's first call shows the target of all.
fn carry_over(earlier: &Unit, units: &mut [Unit]) {
    for unit in units.iter_mut().filter(|_| earlier.target.is_some()) {
        unit.target.clone_from(&earlier.target);
    }
}

fn split(files: &[Span], errors: &mut Vec<InputError>) -> Vec<Unit> {
    let mut units = Vec::new();
    for file in files {
        match functions(file, errors) {
            Ok(found) => units.extend(found),
            Err(error) => errors.push(error),
        }
    }
    units
}

/// Once threads have mixed their lines, a function that looks whole may still have another's moves. So none is read.
fn functions(file: &Span, errors: &mut Vec<InputError>) -> Result<Vec<Unit>, InputError> {
    let (mut units, mut is_open, mut target) = (Vec::<Unit>::new(), false, None);
    // The last instruction's number, and whether it ends a block.
    let (mut last, mut has_ended, mut has_names, mut headless) = (None, true, false, None);
    for (line, bytes, text) in file.line_spans() {
        let mixed = || {
            file.error(line, "the lines of several functions are mixed here, or one is cut short")
                .with_help("add -C parallel-compilation=n")
        };
        if text.contains(START) {
            if !has_ended {
                return Err(mixed());
            }
            units.push(Unit::new(&format!("function at line {}", line.number), &FORMAT, vec![file.slice(line, bytes)]));
            (is_open, has_ended, last) = (true, false, None);
            continue;
        }
        let is_code = |rest: &str| [": op", ": br", ": ret", ": [succs"].iter().any(|start| rest.starts_with(start));
        let code = log::numbered(text).filter(|(.., rest)| is_code(rest));
        let Some(unit) = units.last_mut() else {
            headless = headless.or(code.map(|_| line));
            continue;
        };
        if let Some((kind, number, rest)) = code {
            has_ended = rest.starts_with(": br") || rest.starts_with(": ret");
            if !is_open || (kind == "inst" && last.replace(number) >= Some(number)) {
                return Err(mixed());
            }
            let call = rest
                .split_once("[clobber: ")
                .filter(|(_, clobbers)| clobbers.matches(',').count() >= MIN_CLOBBERS_OF_CALL);
            // A list that is cut lacks the registers that tell the targets apart.
            let call = call.filter(|(_, clobbers)| clobbers.ends_with(']'));
            target = target.or(call.map(|(operands, clobbers)| Target::of_call(operands, clobbers)));
        }
        if is_open {
            unit.spans[0].bytes.end = bytes.end;
            if let Some((_, name)) = text.split_once(NAME_END).and_then(|(head, _)| head.split_once('`')) {
                (unit.name, is_open, has_names) = (name.into(), false, true);
            }
        }
    }
    if units.is_empty() {
        let help = "add -C cranelift-regalloc-verbose-logs=true and WASMTIME_LOG=regalloc2=info; the single-pass allocator prints none";
        return Err(file.error(file.first_line, "this log names functions, but shows no allocation").with_help(help));
    }
    if let Some(line) = headless {
        errors.push(file.error(line, "this line belongs to a function whose start is cut off"));
    }
    let (line, text) = cut::last_line(file);
    let is_in_name =
        text.contains('`') && !text.contains(NAME_END) && (text.starts_with('`') || text.contains("wasmtime"));
    match units.last_mut() {
        Some(unit) if is_open && (has_names || is_in_name) => {
            unit.hint = Some("the log is cut off before the line that names this function".into());
        }
        // A function's translation is logged ahead of its allocation.
        _ if is_in_name => errors.push(cut::error(file, line)),
        _ => errors.extend(cut::inside_marker(file, &[START])),
    }
    units.iter_mut().for_each(|unit| unit.target = target.flatten().map(|target| target.name().into()));
    Ok(units)
}
