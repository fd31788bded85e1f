//! From the lines of one listing to a [`MachineFunction`].

use super::body::BodyParser;
use super::function::{MachineFunction, Properties};
use super::instruction::Instruction;
use super::syntax::{block_name, split_slot_index};
use super::virtuals::Virtuals;
use super::{log_header, yaml_header};
use crate::table::Table;
use regscope_core::ir::Line;
use regscope_core::text::{InputError, Span};

pub(crate) const LOG_HEADING: &str = "*** IR Dump ";
pub(crate) const LOG_START: &str = "# Machine code for function ";
pub(crate) const LOG_END: &str = "# End machine code for function ";
pub(crate) const INTERVALS_START: &str = "********** INTERVALS **********";
pub(crate) const INTERVALS_END: &str = "********** MACHINEINSTRS **********";

/// Without a table, no opcode or physical register is known.
pub(crate) fn parse<'a>(span: &'a Span, table: Option<&'static Table>) -> Result<MachineFunction<'a>, InputError> {
    let virtuals = Virtuals::for_text(span.text());
    let mut function = MachineFunction { line: span.first_line, virtuals, ..MachineFunction::default() };
    if span.text().starts_with("name:") {
        parse_mir(&mut function, span, table)?;
    } else {
        parse_log(&mut function, span, table)?;
    }
    if function.blocks.is_empty() {
        return Err(span.error(function.line, "this function has no blocks"));
    }
    Ok(function)
}

fn parse_log<'a>(
    function: &mut MachineFunction<'a>,
    span: &'a Span,
    table: Option<&'static Table>,
) -> Result<(), InputError> {
    function.is_log = true;
    let mut lines = span.lines();
    for (line, text) in lines.by_ref() {
        if let Some((_, title)) = text.split_once(LOG_START) {
            function.line = line;
            function.properties = Properties::parse(title.rsplit(':').next().unwrap_or(""));
            break;
        } else if text.ends_with(INTERVALS_START) {
            function.intervals = Some(Vec::new());
        } else if let Some(intervals) = &mut function.intervals {
            intervals.push((line, text));
        }
    }
    let mut body = BodyParser { function, table, open_bundle: None };
    for (line, text) in lines.take_while(|(_, text)| !text.starts_with(LOG_END)) {
        let (slot, text) = split_slot_index(text);
        if text.starts_with("bb.") {
            body.start_block(line, slot, heading_name(span, line, text)?, text);
        } else if body.function.blocks.is_empty() {
            log_header::add_line(body.function, text);
        } else {
            body.add_line(line, slot, text);
        }
    }
    body.end_block();
    Ok(())
}

fn parse_mir<'a>(
    function: &mut MachineFunction<'a>,
    span: &'a Span,
    table: Option<&'static Table>,
) -> Result<(), InputError> {
    // The body's lines stay in the header as blanks, so that its line numbers are true.
    let mut header = String::new();
    let mut code = Vec::new();
    let mut is_in_body = false;
    for (line, range, text) in span.line_spans() {
        let whole = &span.source.text[range];
        if whole.starts_with(|first: char| first.is_ascii_lowercase()) && !text.starts_with("bb.") {
            is_in_body = text.starts_with("body:") || (is_in_body && !starts_with_key(text));
        }
        if !is_in_body {
            header += whole;
            continue;
        }
        header.push('\n');
        if !text.starts_with("body:") && text != "..." {
            code.push((line, text));
        }
    }
    yaml_header::parse(function, &header, table).map_err(|error| {
        let line = Line { number: span.first_line.number + error.marker().line() as u32 - 1, ..span.first_line };
        span.error(line, format!("this is not YAML: {}", error.info()))
    })?;
    let mut body = BodyParser { function, table, open_bundle: None };
    for (line, text) in code {
        if text.starts_with("bb.") {
            body.start_block(line, None, heading_name(span, line, text)?, text);
        } else if !body.function.blocks.is_empty() {
            body.add_line(line, None, text);
        } else if !text.is_empty() && !text.starts_with([';', '#']) {
            body.function.garbled.push(line);
        }
    }
    body.end_block();
    Ok(())
}

fn starts_with_key(text: &str) -> bool {
    let key = text.split_once(':').map_or("", |(key, _)| key);
    !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !matches!(key, "successors" | "liveins")
}

fn heading_name<'a>(span: &Span, line: Line, text: &'a str) -> Result<&'a str, InputError> {
    block_name(text).ok_or_else(|| span.error(line, "this block has no number"))
}

/// Each line of a listing that has an instruction's form, with the class of its first result. It needs no table.
pub(crate) fn instructions(span: &Span) -> impl Iterator<Item = (Instruction<'_>, String)> {
    let mut virtuals = Virtuals::default();
    let code = span.lines().map(|(line, text)| (line, split_slot_index(text).1));
    code.skip_while(|(_, text)| !text.starts_with("bb.")).filter_map(move |(line, text)| {
        let instruction = Instruction::parse(line, text, None, &mut virtuals)?;
        let result = instruction.result().and_then(|result| result.as_virtual());
        let class = result.map_or(String::new(), |id| virtuals[id].class_name.to_string());
        Some((instruction, class))
    })
}
