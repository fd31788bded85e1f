//! Writes a `--trace-turbo` file out in the syntax of the text trace, with a few more kinds of line.
//!
//! A phase is one line of JSON, so this text is also what the user reads, edits and shares.

use super::headings::{AFTER, BEFORE, BEGIN, CUT, SELECTION, SHOWS_REFERENCES, SHOWS_TEMPS};
use super::sequence::is_call_opcode;
use crate::{InputError, Span, cut};
use itertools::Itertools;
use regscope_core::ir::Line;
use regscope_core::text::has;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// No instruction but a call takes this many registers of each kind for itself.
const MIN_REGISTERS_OF_CALL: usize = 8;
/// The keys of a file's outermost object, any of which may come first once another tool has rewritten it.
#[rustfmt::skip]
const KEYS: [&str; 9] = [
    "function", "phases", "source", "sourceLineToBytecodePosition", "nodePositions", "nodeOrigins", "sources", "inlinings",
    "bytecodeSources",
];
const CALLS_WITH_SAFEPOINT: [&str; 3] = ["ArchCallCodeObject", "ArchCallJSFunction", "ArchCallBuiltinPointer"];

#[derive(Deserialize)]
#[serde(untagged)]
enum Title {
    Wasm(String),
    JavaScript {
        #[serde(rename = "functionName")]
        name: String,
    },
}

/// Its parts stay as text until they are wanted, so the graph phases are only skipped.
#[derive(Deserialize)]
struct Phase<'a> {
    name: String,
    #[serde(borrow)]
    blocks: Option<&'a RawValue>,
    register_allocation: Option<&'a RawValue>,
    #[serde(rename = "instructionOffsetToPCOffset")]
    offsets: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
}

#[derive(Default)]
struct File<'a> {
    title: Option<Title>,
    phases: Option<Vec<Phase<'a>>>,
    last_value: Option<&'a RawValue>,
}

impl<'de> Visitor<'de> for &mut File<'de> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    /// What is read is kept on an error, because some versions of V8 write what follows the phases with no escapes.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "function" => self.title = Some(map.next_value()?),
                "phases" => self.phases = Some(map.next_value()?),
                _ => self.last_value = Some(map.next_value()?),
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Block<'a> {
    id: usize,
    deferred: bool,
    loop_end: Option<usize>,
    loop_header: serde_json::Value,
    predecessors: Vec<usize>,
    successors: Vec<usize>,
    #[serde(borrow)]
    phis: Vec<Phi<'a>>,
    instructions: Vec<Instruction<'a>>,
}

#[derive(Deserialize)]
struct Phi<'a> {
    #[serde(borrow)]
    output: Operand<'a>,
    operands: Vec<&'a str>,
}

#[derive(Deserialize)]
struct Instruction<'a> {
    id: usize,
    opcode: &'a str,
    #[serde(borrow)]
    flags: Cow<'a, str>,
    gaps: [Vec<[Operand<'a>; 2]>; 2],
    outputs: Vec<Operand<'a>>,
    inputs: Vec<Operand<'a>>,
    temps: Vec<Operand<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Unallocated,
    Constant,
    Immediate,
    Allocated,
}

#[derive(Deserialize)]
struct Operand<'a> {
    r#type: Kind,
    text: &'a str,
    #[serde(borrow, default)]
    tooltip: Cow<'a, str>,
}

#[derive(Deserialize)]
struct FixedRanges {
    fixed_live_ranges: FxHashMap<String, FixedRange>,
    fixed_double_live_ranges: FxHashMap<String, FixedRange>,
}

#[derive(Deserialize)]
struct FixedRange {
    child_ranges: Vec<Intervals>,
}

#[derive(Deserialize)]
struct Intervals {
    intervals: Vec<(usize, usize)>,
}

#[derive(Deserialize)]
struct Offsets {
    condition: i64,
}

impl std::fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (text, tip) = (self.text, self.tooltip.replace(char::is_control, " "));
        match (&self.r#type, tip.split_once(": ").unwrap_or((&tip, ""))) {
            (Kind::Constant, _) => write!(f, "[constant:{text}]"),
            (Kind::Immediate, _) => match (tip.strip_prefix("RPO"), text.strip_prefix("imm:")) {
                (Some(block), _) => write!(f, "[rpo_immediate:{block}]"),
                (_, Some(index)) => write!(f, "[immediate:{index}]"),
                _ => f.write_str(text),
            },
            (Kind::Allocated, _) => {
                write!(f, "[{text}|{}{}]", if text.contains(':') { "" } else { "R|" }, abbreviation(&tip))
            }
            (Kind::Unallocated, ("", _)) => f.write_str(text),
            (Kind::Unallocated, ("MUST_HAVE_REGISTER", _)) => write!(f, "{text}(R)"),
            (Kind::Unallocated, ("MUST_HAVE_SLOT", _)) => write!(f, "{text}(S)"),
            (Kind::Unallocated, ("REGISTER_OR_SLOT", _)) => write!(f, "{text}(-)"),
            (Kind::Unallocated, ("REGISTER_OR_SLOT_OR_CONSTANT", _)) => write!(f, "{text}(*)"),
            (Kind::Unallocated, ("FIXED_REGISTER" | "FIXED_FP_REGISTER", register)) => write!(f, "{text}(={register})"),
            (Kind::Unallocated, ("FIXED_SLOT", slot)) => write!(f, "{text}(={slot}S)"),
            (Kind::Unallocated, ("SAME_AS_INPUT", index)) => write!(f, "{text}({index})"),
            (Kind::Unallocated, _) => write!(f, "{text}({tip})"),
        }
    }
}

fn abbreviation(representation: &str) -> &str {
    #[rustfmt::skip]
    const KNOWN: [(&str, &str); 18] = [
        ("Bit", "b"), ("Word8", "w8"), ("Word16", "w16"), ("Word32", "w32"), ("Word64", "w64"), ("Float16", "f16"),
        ("Float32", "f32"), ("Float64", "f64"), ("Simd128", "s128"), ("Simd256", "s256"), ("Tagged", "t"),
        ("TaggedPointer", "tp"), ("TaggedSigned", "ts"), ("Compressed", "c"), ("CompressedPointer", "cp"),
        ("ProtectedPointer", "pp"), ("IndirectPointer", "ip"), ("SandboxedPointer", "sb"),
    ];
    KNOWN
        .iter()
        .find(|(long, _)| representation.strip_prefix("kRep") == Some(long))
        .map_or(representation, |(_, short)| short)
}

/// Where the next file's object starts, from `offset` on and past any other output.
pub(super) fn start(text: &str, offset: usize) -> Option<usize> {
    let is_start = |at: usize| {
        let (key, value) = text[at + 1..].trim_ascii_start().strip_prefix('"')?.split_once('"')?;
        let value = value.trim_ascii_start().strip_prefix(':')?.trim_ascii_start();
        Some(match key {
            // An edge of a graph starts with the number of its source.
            "source" => value.starts_with('"'),
            _ => KEYS.contains(&key) || (offset == 0 && text[..at].trim_ascii().is_empty()),
        })
    };
    let rest = &text[offset..];
    let has_phases = has(rest, "\"phases\"") && (rest.contains("\"function\"") || rest.contains("register allocation"));
    // A file may be cut before its phases.
    let is_v8 = |at: usize| {
        let head = &text[at..];
        has_phases
            || head.starts_with("{\"function\" : ")
            || (head.starts_with("{\"function\":\"") && head.contains("\", \"source\":"))
    };
    if !has_phases && !has(rest, "{\"function\"") {
        return None;
    }
    memchr::memchr_iter(b'{', rest.as_bytes()).map(|at| offset + at).find(|&at| is_start(at) == Some(true) && is_v8(at))
}

fn offset_of(inner: &str, text: &str) -> usize {
    inner.as_ptr() as usize - text.as_ptr() as usize
}

fn line_at(span: &Span, inner: &str) -> Line {
    let above = &span.text().as_bytes()[..offset_of(inner, span.text())];
    Line { number: span.first_line.number + memchr::memchr_iter(b'\n', above).count() as u32, ..span.first_line }
}

fn diagnostic(span: &Span, within: &str, error: &serde_json::Error) -> InputError {
    let line = line_at(span, within);
    let reason = error.to_string();
    let message =
        format!("this is not the JSON that V8 writes: {}", reason.split(" at line ").next().unwrap_or_default());
    span.error(Line { number: line.number + error.line().saturating_sub(1) as u32, ..line }, message)
}

/// The text, with the file's line that it stands for; and the offset from which to look for another object.
pub(super) fn as_text(span: &Span, start: usize) -> (Result<(String, u32), InputError>, usize) {
    let (text, mut file) = (span.text(), File::default());
    let error = serde_json::Deserializer::from_str(&text[start..]).deserialize_map(&mut file).err();
    let read = file.phases.iter().flatten().flat_map(|phase| [phase.blocks, phase.data]).chain([file.last_value]);
    let end = read.flatten().map(|raw| offset_of(raw.get(), text) + raw.get().len()).max().unwrap_or(start + 1);
    let is_cut = error.as_ref().is_some_and(|error| {
        error.is_eof()
            || (file.phases.is_some()
                && !text[end..].lines().any(|line| line.trim_ascii_end() == "}")
                && !text.trim_ascii_end().ends_with('}'))
    });
    let last_line = || cut::last_line(span).0;
    let mut lines = Vec::new();
    if file.title.is_some() || file.phases.is_some() {
        let (Title::Wasm(name) | Title::JavaScript { name }) = file.title.unwrap_or(Title::Wasm(String::new()));
        lines.push(format!("{BEGIN}{} using TurboFan", name.replace(char::is_control, " ")));
    }
    if is_cut {
        lines.push(CUT.into());
    }
    let line =
        match (file.phases, error) {
            (Some(phases), _) => write_phases(&mut lines, span, &phases),
            (None, _) if is_cut && lines.len() > 1 => Ok(last_line()),
            (None, _) if is_cut => Err(cut::error(span, last_line())),
            (None, Some(error)) => Err(diagnostic(span, &text[start..], &error)
                .with_help("it may be cut off here, with other output after it")),
            (None, None) => Err(span.error(line_at(span, &text[start..]), "this file has no phases")),
        };
    (line.map(|line| (lines.join("\n") + "\n", line.number)), if is_cut { text.len() } else { end })
}

/// Gives the file's line that has the phase after allocation.
fn write_phases(lines: &mut Vec<String>, span: &Span, phases: &[Phase]) -> Result<Line, InputError> {
    let phase = |heading: &str| phases.iter().find(|phase| heading.contains(&phase.name) && phase.blocks.is_some());
    let missing = |what: &str| {
        span.error(span.first_line, format!("this file has no instruction sequence {what}"))
            .with_help("V8 may have given up on this function; look at its other turbo-*.json files")
    };
    let input = [SELECTION, BEFORE]
        .into_iter()
        .find(|heading| phase(heading).is_some())
        .ok_or_else(|| missing("before register allocation"))?;

    let calls = phase(BEFORE)
        .and_then(|phase| serde_json::from_str(phase.register_allocation?.get()).ok())
        .map(|ranges| calls(&ranges));
    let safepoints = safepoints(phases);
    lines.push(SHOWS_TEMPS.into());
    lines.extend(safepoints.as_ref().map(|_| SHOWS_REFERENCES.into()));
    let mut line = span.first_line;
    for heading in [input, AFTER] {
        let raw =
            phase(heading).and_then(|phase| phase.blocks).ok_or_else(|| missing("after register allocation"))?.get();
        let blocks: Vec<Block> = serde_json::from_str(raw).map_err(|error| diagnostic(span, raw, &error))?;
        let marks = |instruction: &Instruction| {
            let is_call = !is_call_opcode(instruction.opcode)
                && calls.as_ref().is_some_and(|calls| calls.contains(&instruction.id));
            let slots = safepoints
                .as_ref()
                .filter(|_| CALLS_WITH_SAFEPOINT.contains(&instruction.opcode))
                .and_then(|maps| maps.get(&instruction.id));
            let marks = is_call
                .then(|| "clobbers: all registers".into())
                .into_iter()
                .chain(slots.map(|slots| format!("safepoint: {slots}")));
            marks.filter(|_| heading == AFTER).collect()
        };
        lines.push(heading.into());
        write_sequence(lines, &blocks, marks);
        line = line_at(span, raw);
    }
    Ok(line)
}

fn write_sequence(lines: &mut Vec<String>, blocks: &[Block], marks: impl Fn(&Instruction) -> Vec<String>) {
    const MAX_CONSTANT: usize = 80;
    let outputs = blocks.iter().flat_map(|block| &block.instructions).flat_map(|instruction| &instruction.outputs);
    for (index, constant) in outputs.filter(|output| matches!(output.r#type, Kind::Constant)).enumerate() {
        let value: String = constant.tooltip.chars().take(MAX_CONSTANT).filter(|c| !c.is_control()).collect();
        lines.push(format!("CST#{index}: {} = {value}", constant.text));
    }
    let names = |blocks: &[usize]| blocks.iter().map(|block| format!(" B{block}")).join("");
    let list = |operands: &[Operand]| operands.iter().map(|operand| format!(" {operand}")).join("");
    for block in blocks {
        let is_header = block.loop_header == true || block.loop_header == 1;
        let extent = if is_header {
            format!(" loop blocks: [{}, {})", block.id, block.loop_end.unwrap_or(block.id))
        } else {
            String::new()
        };
        lines.push(format!("B{0}: AO#{0}{1}{extent}", block.id, if block.deferred { " (deferred)" } else { "" }));
        lines.push(format!(" predecessors:{}", names(&block.predecessors)));
        lines.extend(block.phis.iter().map(|phi| format!("     phi: {} = {}", phi.output, phi.operands.join(" "))));
        for instruction in &block.instructions {
            let [start, end] =
                instruction.gaps.each_ref().map(|gap| gap.iter().map(|[to, from]| format!("{to} = {from}")).join("; "));
            let outputs = match &instruction.outputs[..] {
                [] => String::new(),
                [only] => format!("{only} = "),
                several => format!("({}) = ", several.iter().join(", ")),
            };
            lines.push(format!("{:8}: gap ({start}) ({end})", instruction.id));
            lines.push(format!(
                "          {outputs}{}{}{}",
                instruction.opcode,
                instruction.flags,
                list(&instruction.inputs)
            ));
            let temps = (!instruction.temps.is_empty()).then(|| format!("temps:{}", list(&instruction.temps)));
            lines.extend(temps.into_iter().chain(marks(instruction)).map(|mark| format!("          {mark}")));
        }
        lines.push(format!(" successors:{}", names(&block.successors)));
    }
}

/// V8 does not print which instructions are calls, but it reserves every register at each. Position `4i + 2` is
/// the start of instruction `i`.
fn calls(ranges: &FixedRanges) -> Vec<usize> {
    const MAX_INTERVAL: usize = 8;
    let crowded = |ranges: &FxHashMap<String, FixedRange>| {
        let intervals = ranges.values().flat_map(|range| &range.child_ranges).flat_map(|child| &child.intervals);
        let starts =
            intervals.flat_map(|&(from, to)| (from..to).take(MAX_INTERVAL)).filter(|position| position % 4 == 2);
        starts
            .counts()
            .into_iter()
            .filter(|&(_, count)| count >= MIN_REGISTERS_OF_CALL)
            .map(|(position, _)| position / 4)
            .collect_vec()
    };
    let floats = crowded(&ranges.fixed_double_live_ranges);
    crowded(&ranges.fixed_live_ranges).into_iter().filter(|index| floats.contains(index)).collect()
}

/// For each instruction, the slots in the last safepoint up to its end.
/// Only node prints the table, and only for JavaScript.
fn safepoints(phases: &[Phase]) -> Option<FxHashMap<usize, String>> {
    let listing: String =
        serde_json::from_str(phases.iter().find(|phase| phase.name == "disassembly")?.data?.get()).ok()?;
    let offsets: FxHashMap<usize, Offsets> =
        serde_json::from_str(phases.iter().find_map(|phase| phase.offsets)?.get()).ok()?;
    let count = listing.split_once("stack_slots = ").or(listing.split_once("stack slots = "))?.1;
    let count: usize = count.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let inst = |inst: &str| {
        let pc = i64::from_str_radix(inst.split_whitespace().nth(1)?, 16).ok()?;
        let bits = inst.split_once("(sp->fp): ").map_or("", |(_, bits)| bits).chars().take_while(char::is_ascii_digit);
        Some((pc, bits.zip((0..count).rev()).filter(|&(bit, _)| bit == '1').map(|(_, slot)| slot).sorted().join(" ")))
    };
    let insts = listing
        .split_once("\nSafepoints (")?
        .1
        .lines()
        .skip(1)
        .take_while(|inst| inst.starts_with("0x"))
        .map(inst)
        .collect::<Option<Vec<_>>>()?;
    let last_inst =
        |end: i64| insts[..insts.partition_point(|&(pc, _)| pc <= end)].last().map(|(_, slots)| slots.clone());
    Some(offsets.into_iter().filter_map(|(index, offsets)| Some((index, last_inst(offsets.condition)?))).collect())
}
