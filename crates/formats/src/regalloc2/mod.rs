//! regalloc2's verbose log, as wasmtime prints it. See `docs/regalloc2.md`.

mod log;
mod lower;
mod opcodes;
pub mod program;
mod target;

pub use target::Target;

use crate::{Format, InputError, Part, Unit};
use regscope_core::model::Function;

const START: &str = "=== REGALLOC RESULTS ===";
const NAME_END: &str = "` compiled in ";
const THREADS_HELP: &str = "if several threads wrote it at once, add -C parallel-compilation=n";
/// An instruction that clobbers fewer registers may be no call, and says little of the target.
const MIN_CLOBBERS_OF_CALL: usize = 12;

pub(crate) static FORMAT: Format = Format {
    name: "regalloc2",
    title: "wasmtime or regalloc2 log",
    targets: &Target::NAMES,
    recognises: |text| text.contains(START) || text.contains(NAME_END),
    split,
    lower,
    legible: |line| {
        line.split_once("regalloc2::ion::dump")
            .map_or(line, |(_, rest)| rest.trim_start_matches([':', ']', ' ']))
            .into()
    },
    spell_move: |_, _| None,
};

fn lower(unit: &Unit) -> Result<Function, InputError> {
    let mut function = log::read(unit)?.lower();
    function.unchecked.push("the allocator's input: the log shows operands only as the allocator reports them".into());
    Ok(function)
}

fn split(files: &[Part], errors: &mut Vec<InputError>) -> Vec<Unit> {
    files.iter().flat_map(|file| functions(file).map_err(|error| errors.push(error)).unwrap_or_default()).collect()
}

/// Once threads have mixed their lines, a function that looks whole may still have another's moves. So none is read.
fn functions(file: &Part) -> Result<Vec<Unit>, InputError> {
    let (mut units, mut is_open, mut target) = (Vec::<Unit>::new(), false, None);
    // The last instruction's number, and whether it ends a block.
    let (mut last, mut has_ended) = (None, true);
    for (line, bytes, text) in file.line_spans() {
        let mixed = || {
            file.error(line, "the lines of several functions are mixed here, or one is cut short")
                .with_help("add -C parallel-compilation=n")
        };
        if text.ends_with(START) {
            if !std::mem::take(&mut has_ended) {
                return Err(mixed());
            }
            units.push(Unit::new(&format!("function at line {}", line.number), &FORMAT, vec![file.slice(line, bytes)]));
            (is_open, last) = (true, None);
            continue;
        }
        let Some(unit) = units.last_mut() else { continue };
        if let Some((kind, number, rest)) = log::numbered(text).filter(|(.., rest)| rest.starts_with(':')) {
            has_ended = rest.starts_with(": br") || rest.starts_with(": ret");
            if !is_open || (kind == "inst" && last.replace(number) >= Some(number)) {
                return Err(mixed());
            }
            let call = rest
                .split_once("[clobber: ")
                .filter(|(_, clobbers)| clobbers.matches(',').count() >= MIN_CLOBBERS_OF_CALL);
            target = target.or(call.map(|(operands, clobbers)| Target::of_call(operands, clobbers)));
        }
        if is_open {
            unit.parts[0].bytes.end = bytes.end;
            if let Some((_, name)) = text.split_once(NAME_END).and_then(|(head, _)| head.split_once('`')) {
                (unit.name, is_open) = (name.into(), false);
            }
        }
    }
    if units.is_empty() {
        let help = "add -C cranelift-regalloc-verbose-logs=true and WASMTIME_LOG=regalloc2=info; the single-pass allocator prints none";
        return Err(file.error(file.first_line, "this log names functions, but shows no allocation").with_help(help));
    }
    units.iter_mut().for_each(|unit| unit.target = target.flatten().map(|target| target.name().into()));
    Ok(units)
}
