//! A function's blocks, line by line.

use super::function::{Block, MachineFunction};
use super::instruction::Instruction;
use super::operand::Operand;
use super::syntax::{block_name, skip_flags, split_word};
use crate::table::Table;
use itertools::Itertools;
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
        let attributes = text.bytes().position(|byte| byte == b'(').map_or("", |bracket| &text[bracket + 1..]);
        let mut block = Block { line, name, slot, successors: self.function.is_log.then(Vec::new), ..Block::default() };
        for attribute in attributes.as_bytes().split(|&byte| byte == b',' || byte == b')') {
            match attribute.trim_ascii() {
                b"landing-pad" => block.is_landing_pad = true,
                b"ehfunclet-entry" => block.is_funclet = true,
                b"inlineasm-br-indirect-target" => block.is_asm_target = true,
                _ => {}
            }
        }
        if let Some((_, rest)) = attributes.split_once("ir-block-address-taken ") {
            block.taken_address = rest.split([',', ')']).next();
        }
        self.function.blocks.push(block);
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
            let marks = list.bytes().take_while(|&byte| byte != b';').positions(|byte| byte == b'%');
            block.successors.get_or_insert_default().extend(marks.filter_map(|mark| block_name(&list[mark + 1..])));
        } else if let Some(list) = text.strip_prefix("liveins:") {
            self.function.has_lane_masks |= list.contains(":0x");
            for sigil in list.bytes().positions(|byte| byte == b'$' || byte == b'%') {
                let (name, _) = split_word(&list[sigil..]);
                block.live_ins.extend(Operand::parse(name, self.table, &mut self.function.virtuals).register());
            }
        } else if self.function.is_log || !text.starts_with('#') {
            self.add_code(line, slot, text);
        }
    }

    fn add_code(&mut self, line: Line, slot: Option<u32>, text: &'a str) {
        // Unwind directives name registers, and do nothing to them.
        let directive =
            Some("CFI_INSTRUCTION").filter(|name| text.starts_with(['C', 'f']) && skip_flags(text).starts_with(name));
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
