//! Signs that a file has lost its end. The format has no closing mark, so a cut can leave a whole, shorter function.

use super::listing::{constants, show};
use super::syntax::{Argument, Block, Body, File, Instruction, Listing};
use crate::Span;
use regscope_core::ir::Line;
use regscope_core::{Finding, rule};

pub(super) const HELP: &str = "the file may have been cut off here: write it again, or add the rest";

/// Opcodes that may end a function without taking a value.
const LEAVING: [&str; 9] = ["return", "ret", "unreachable", "trap", "halt", "exit", "throw", "raise", "resume"];
/// Opcodes that are followed by `->`.
const BRANCHING: [&str; 3] = ["jump", "branch", "switch"];

/// The last line of a file.
#[derive(Clone, Copy)]
pub(super) struct End {
    /// The heading of the listing that it belongs to.
    listing: Line,
    pub line: Line,
    pub has_line_end: bool,
}

impl End {
    /// `None` if the file goes on after this part.
    pub fn of(span: &Span) -> Option<Self> {
        if span.bytes.end < span.source.text.len() {
            return None;
        }
        let (line, _) = span.lines().last()?;
        Some(Self { listing: span.first_line, line, has_line_end: span.text().ends_with('\n') })
    }

    fn finding(self, message: String) -> Finding {
        Finding::new(rule::TRUNCATED, self.line, message).with_help(HELP)
    }

    /// One listing is the start of the other, so comparing them would only find the rest missing.
    pub fn in_one_of_two(self, file: &File) -> Option<Finding> {
        let (before, after) = file.before.as_ref().zip(file.after.as_ref())?;
        let (short, long) = match self.listing {
            line if line == before.line => (before, after),
            line if line == after.line => (after, before),
            _ => return None,
        };
        let (start, whole) = (instructions(short), instructions(long));
        let block = short.blocks.last()?;
        let last = last_instruction(block)?;
        let lacks_location = short.line == after.line
            && matches!(last.arguments.last(), Some(Argument::Value(operand)) if operand.location.is_none());
        // The start of a move, a jump or a label reads as an instruction with no operands.
        let is_stub = last.results.is_empty() && last.value_arguments().next().is_none();
        let certain = match start.trim_end() {
            _ if self.has_line_end => &start,
            lines if is_stub => lines.rsplit_once('\n').map_or("", |(above, _)| above),
            lines => lines,
        };
        let is_start = whole.starts_with(certain) && (whole != start || (lacks_location && !self.has_line_end));
        let message = || format!("the file ends before this listing of {} does", short.name);
        (is_start && block.successors.is_empty()).then(|| self.finding(message()))
    }

    /// The last line has no line end, and is not one that a function ends with.
    pub fn in_a_line(self, file: &File) -> Option<Finding> {
        let listing = file.before.iter().chain(&file.after).find(|listing| listing.line == self.listing)?;
        let block = listing.blocks.last().filter(|block| !self.has_line_end && block.successors.is_empty())?;
        let is_whole = match block.statements.last().map(|statement| &statement.body) {
            Some(Body::Instruction(last)) => match last.arguments.last() {
                _ if BRANCHING.iter().any(|op| op.starts_with(&last.op)) => false,
                // The other listing shows where this one ends.
                _ if file.before.is_some() && file.after.is_some() => true,
                _ if !last.results.is_empty() => false,
                Some(Argument::Value(_)) => true,
                Some(Argument::Text(text)) if starts_a_value(listing, text) => false,
                _ => LEAVING.contains(&last.op.as_str()),
            },
            Some(Body::Raw(_)) => true,
            Some(Body::Moves { .. }) | None => false,
        };
        (!is_whole).then(|| self.finding("the file stops without a line end, and not where a function does".into()))
    }
}

fn last_instruction<'a>(block: &'a Block) -> Option<&'a Instruction<'a>> {
    if let Body::Instruction(instruction) = &block.statements.last()?.body { Some(instruction) } else { None }
}

fn starts_a_value(listing: &Listing, text: &str) -> bool {
    constants(listing).keys().any(|value| value.starts_with(text))
}

/// The original instructions, one to a line. Jumps are left out, as the allocator may add them.
fn instructions(listing: &Listing) -> String {
    let mut lines = String::new();
    for statement in listing.blocks.iter().flat_map(|block| &block.statements) {
        if let Body::Instruction(instruction) = &statement.body
            && instruction.op != "jump"
        {
            lines += &show(instruction, |operand| operand.value.to_string());
            lines.push('\n');
        }
    }
    lines
}
