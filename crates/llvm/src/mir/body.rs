//! A function's blocks, line by line.

use super::function::{Block, MachineFunction};
use super::instruction::Instruction;
use super::operand::Operand;
use super::syntax::{block_name, skip_flags};
use crate::table::Table;
use regscope_core::ir::Line;

pub(super) struct BodyParser<'a, 'f> {
    pub function: &'f mut MachineFunction<'a>,
    pub table: Option<&'static Table>,
    /// The line of the brace.
    pub open_bundle: Option<Line>,
}

impl<'a> BodyParser<'a, '_> {
    /// `text` is a block's heading, as `bb.2.pad (landing-pad):`.
    pub fn start_block(&mut self, line: Line, slot: Option<u32>, name: &'a str, text: &'a str) {
        self.end_block();
        // The block's own name is the user's.
        let attributes = text.split_once(" (").map_or("", |(_, attributes)| attributes);
        let has = |attribute| attributes.split([',', ')']).any(|listed| listed.trim_ascii() == attribute);
        self.function.blocks.push(Block {
            line,
            name,
            slot,
            is_landing_pad: has("landing-pad"),
            is_funclet: has("ehfunclet-entry"),
            is_asm_target: has("inlineasm-br-indirect-target"),
            successors: self.function.is_log.then(Vec::new),
            ..Block::default()
        });
    }

    pub fn end_block(&mut self) {
        if let Some(line) = self.open_bundle.take() {
            self.stray_brace(line);
        }
    }

    fn stray_brace(&mut self, line: Line) {
        self.function.stray_braces.push((self.function.blocks.len() - 1, line));
    }

    pub fn add_line(&mut self, line: Line, slot: Option<u32>, text: &'a str) {
        let Some(block) = self.function.blocks.last_mut() else { return };
        if text.is_empty() || text.starts_with(';') || text.starts_with("DBG_") {
            return;
        }
        if text == "}" {
            if self.open_bundle.take().is_none() {
                self.stray_brace(line);
            }
        } else if let Some(list) = text.strip_prefix("successors:") {
            let list = list.split(';').next().unwrap_or("").split('%');
            block.successors.get_or_insert_default().extend(list.filter_map(block_name));
        } else if let Some(list) = text.strip_prefix("liveins:") {
            // A mask of lanes may follow each name.
            for name in list.split(',').filter_map(|live_in| live_in.trim_ascii().split([':', ' ']).next()) {
                block.live_ins.extend(Operand::parse(name, self.table, &mut self.function.virtuals).register());
            }
        } else if self.function.is_log || !text.starts_with('#') {
            self.add_code(line, slot, text);
        }
    }

    fn add_code(&mut self, line: Line, slot: Option<u32>, text: &'a str) {
        // Unwind directives name registers, and do nothing to them.
        let directive = Some("CFI_INSTRUCTION").filter(|name| skip_flags(text).starts_with(name));
        let parsed = Instruction::parse(line, directive.unwrap_or(text), self.table, &mut self.function.virtuals);
        let is_known = parsed.as_ref().is_some_and(|instruction| instruction.opcode.is_some());
        if !is_known && self.function.is_log && slot.is_none() && is_other_output(text, parsed.as_ref()) {
            return;
        }
        let Some(mut instruction) = parsed else { return self.function.garbled.push(line) };
        instruction.slot = slot;
        instruction.is_bundled = self.open_bundle.is_some();
        instruction.has_metadata |= directive.is_some();
        if instruction.opens_bundle && self.open_bundle.replace(line).is_some() {
            self.stray_brace(line);
        }
        if let Some(block) = self.function.blocks.last_mut() {
            block.instructions.push(instruction);
        }
    }
}

/// Whether a line inside a log's listing is another program's, and cannot be an instruction or what is left of one.
fn is_other_output(text: &str, parsed: Option<&Instruction>) -> bool {
    let names_code = text.as_bytes().windows(2).any(|pair| matches!(pair, [b'$' | b'%', b'a'..=b'z' | b'0'..=b'9']));
    let assigns_opcode = text.split_once(" = ").is_some_and(|(_, rest)| looks_like_opcode(skip_flags(rest)));
    !names_code && !assigns_opcode && parsed.is_none_or(|instruction| !looks_like_opcode(instruction.name))
}

/// A word of prose has a capital only as its first letter.
fn looks_like_opcode(text: &str) -> bool {
    let word = text.split(' ').next().unwrap_or("");
    word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
}
