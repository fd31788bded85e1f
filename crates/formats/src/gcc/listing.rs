//! One listing of a function: its instructions, its blocks, and where control goes from each.

use super::rtl::{self, Rtx};
use regscope_core::ir::Line;
use regscope_core::text::Span;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub const START: &str = "Dataflow summary:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Call,
    Jump,
}

pub struct Insn<'a> {
    pub uid: u32,
    pub line: Line,
    pub kind: Kind,
    rtx: Rtx<'a>,
}

impl<'a> Insn<'a> {
    pub fn pattern(&self) -> &Rtx<'a> {
        &self.rtx.operands[0]
    }

    fn list(&self, index: usize) -> &[Rtx<'a>] {
        self.rtx.operands.get(index).map_or(&[], |list| &list.operands)
    }

    pub fn note(&self, kind: &str) -> Option<&Rtx<'a>> {
        self.list(1).iter().find(|note| note.mode == kind)?.operands.first()
    }

    /// What a call uses and clobbers besides its pattern.
    pub fn usage(&self) -> impl Iterator<Item = &Rtx<'a>> {
        self.list(2).iter().rev().filter_map(|entry| entry.operands.first())
    }

    /// That of its pattern in the machine description.
    pub fn name(&self) -> &'a str {
        self.rtx.words.iter().find_map(|word| word.strip_prefix('{')?.strip_suffix('}')).unwrap_or_default()
    }

    /// A call of a `const` or `pure` function.
    pub fn is_pure_call(&self) -> bool {
        self.kind == Kind::Call && (self.rtx.has_flag('u') || self.rtx.has_flag('i'))
    }

    /// As `file:line:column`.
    pub fn position(&self) -> Option<String> {
        self.rtx.words.iter().find(|word| word.starts_with('"')).map(|word| word.replace('"', ""))
    }

    /// The label of a jump that does nothing else.
    pub fn plain_target(&self) -> Option<u32> {
        match (self.kind, self.pattern().code, &self.pattern().operands[..]) {
            (Kind::Jump, "set", [_, label]) if label.code == "label_ref" => label.id(),
            _ => None,
        }
    }

    /// The label that is printed after a jump, which for a table is the table's.
    pub fn jump_label(&self) -> Option<u32> {
        self.rtx.words.iter().skip_while(|word| **word != "->").nth(1)?.parse().ok()
    }
}

pub struct Block {
    pub number: u32,
    pub line: Line,
    /// The UID of the note that starts it, which outlasts its number.
    pub note: u32,
    pub insns: Range<usize>,
    /// By their numbers, less the exit.
    pub successors: Vec<u32>,
    pub leads_to_exit: bool,
    pub has_barrier: bool,
}

#[derive(Default)]
pub struct Listing<'a> {
    /// The lines above the first instruction.
    pub summary: &'a str,
    pub insns: Vec<Insn<'a>>,
    pub blocks: Vec<Block>,
    /// The block of each label, by its UID.
    pub labels: FxHashMap<u32, usize>,
    /// The labels in each table, by the UID of its own.
    pub tables: FxHashMap<u32, Vec<u32>>,
}

pub enum Trouble {
    /// The last line that there is.
    Cut(Line),
    Unreadable(Line),
}

/// The code of a line that starts an element of the chain of instructions.
pub fn element(line: &str) -> Option<&str> {
    let code = line.strip_prefix('(')?.split([' ', '/', ':']).next()?;
    let is_known = matches!(
        code,
        "insn" | "call_insn" | "jump_insn" | "debug_insn" | "note" | "barrier" | "code_label" | "jump_table_data"
    );
    is_known.then_some(code)
}

#[derive(Default)]
struct Reader<'a> {
    listing: Listing<'a>,
    /// From a block's heading to its successors.
    is_in_block: bool,
    lists_successors: bool,
    last_label: u32,
    /// Whether the last element says that none follows.
    has_ended: bool,
}

impl<'a> Listing<'a> {
    pub fn read(span: &'a Span) -> Result<Self, Trouble> {
        let (mut reader, text) = (Reader::default(), &span.source.text[..span.bytes.end]);
        let (mut read_to, mut last, mut is_skipping) = (0, span.first_line, false);
        for (line, bytes, trimmed) in span.line_spans().filter(|(_, _, trimmed)| !trimmed.is_empty()) {
            last = line;
            if bytes.start < read_to {
                continue;
            }
            let Some(code) = element(trimmed) else {
                match trimmed.strip_prefix(";;") {
                    Some(comment) => reader.comment(line, comment.trim_ascii_start()),
                    None if trimmed.starts_with('(') && !is_skipping => {
                        let is_last = text[bytes.end..].trim_ascii().is_empty();
                        return Err(if is_last { Trouble::Cut(line) } else { Trouble::Unreadable(line) });
                    }
                    // Another program's output has run into the line.
                    None if trimmed.match_indices('(').any(|(at, _)| element(&trimmed[at..]).is_some()) => {
                        return Err(Trouble::Unreadable(line));
                    }
                    None => {}
                }
                continue;
            };
            if reader.listing.summary.is_empty() {
                reader.listing.summary = &text[span.bytes.start..bytes.start];
            }
            (reader.lists_successors, is_skipping) = (false, matches!(code, "debug_insn" | "note"));
            reader.link(code, trimmed);
            if matches!(code, "insn" | "call_insn" | "jump_insn" | "jump_table_data") {
                let rest = &text[bytes.start..];
                let is_last = || !rest.lines().skip(1).any(|line| element(line).is_some() || line.starts_with(";;"));
                let trouble = || if is_last() { Trouble::Cut(line) } else { Trouble::Unreadable(line) };
                let (rtx, length) = rtl::parse(rest).ok_or_else(trouble)?;
                read_to = bytes.start + length;
                reader.add(line, rtx).ok_or(Trouble::Unreadable(line))?;
            }
        }
        if !reader.has_ended || reader.is_in_block || reader.listing.blocks.is_empty() {
            return Err(Trouble::Cut(last));
        }
        Ok(reader.listing)
    }

    /// The numbers in a line of the summary, such as `exit block uses`.
    pub fn registers(&self, title: &str) -> impl Iterator<Item = u32> + 'a {
        let line = self.summary.lines().find_map(|line| Some(line.split_once(title)?.1)).unwrap_or_default();
        line.split_ascii_whitespace().filter_map(|word| word.parse().ok())
    }
}

impl<'a> Reader<'a> {
    fn comment(&mut self, line: Line, text: &str) {
        let number = |text: &str| text.trim_ascii_start().split([' ', ',']).next()?.parse::<u32>().ok();
        if let Some(number) = text.strip_prefix("basic block ").and_then(number) {
            let insns = self.listing.insns.len()..self.listing.insns.len();
            self.listing.blocks.push(Block {
                number,
                line,
                note: 0,
                insns,
                successors: Vec::new(),
                leads_to_exit: false,
                has_barrier: false,
            });
            (self.is_in_block, self.lists_successors) = (true, false);
        } else if let Some(successor) = text.strip_prefix("succ:").or(self.lists_successors.then_some(text)) {
            (self.is_in_block, self.lists_successors) = (false, true);
            if let Some(block) = self.listing.blocks.last_mut() {
                block.successors.extend(number(successor));
                block.leads_to_exit |= successor.trim_ascii_start().starts_with("EXIT");
            }
        }
    }

    /// Takes what an element's first line says of the chain.
    fn link(&mut self, code: &str, line: &str) {
        let mut numbers = line.split(' ').skip(1).map(|word| word.trim_end_matches(')').parse::<u32>().ok());
        let uid = numbers.next().flatten().unwrap_or(0);
        self.has_ended = numbers.nth(1) == Some(Some(0));
        let index = self.listing.blocks.len().wrapping_sub(1);
        match (code, self.listing.blocks.last_mut()) {
            ("code_label", Some(_)) if self.is_in_block => _ = self.listing.labels.insert(uid, index),
            ("code_label", _) => self.last_label = uid,
            ("note", Some(block)) if line.contains("NOTE_INSN_BASIC_BLOCK") => block.note = uid,
            ("barrier", Some(block)) => block.has_barrier = true,
            _ => {}
        }
    }

    fn add(&mut self, line: Line, rtx: Rtx<'a>) -> Option<()> {
        let pattern = rtx.operands.first()?;
        let kind = match rtx.code {
            "call_insn" => Kind::Call,
            "jump_insn" => Kind::Jump,
            "insn" => Kind::Plain,
            _ => {
                let entries = pattern.operands.iter().find(|operand| operand.code == rtl::VECTOR)?;
                self.listing
                    .tables
                    .insert(self.last_label, entries.operands.iter().map(Rtx::id).collect::<Option<_>>()?);
                return Some(());
            }
        };
        let block = self.listing.blocks.len().checked_sub(1).filter(|_| self.is_in_block)?;
        self.listing.insns.push(Insn { uid: rtx.id()?, line, kind, rtx });
        self.listing.blocks[block].insns.end = self.listing.insns.len();
        Some(())
    }
}
