//! One function at one stage, from a log or a MIR file.

use super::instruction::{Instruction, skip_flags};
use crate::{InputError, Part};
use regscope_core::model::Line;
use rustc_hash::FxHashMap;

pub(crate) const LOG_START: &str = "# Machine code for function ";
pub(crate) const LOG_END: &str = "# End machine code for function";
pub(crate) const INTERVALS_START: &str = "********** INTERVALS **********";
pub(crate) const INTERVALS_END: &str = "********** MACHINEINSTRS **********";
pub(crate) const LOG_HEADING: &str = "*** IR Dump ";

#[derive(Debug, Default)]
pub(crate) struct Listing<'a> {
    pub line: Line,
    pub is_log: bool,
    /// A log's line that names the pass.
    pub heading: &'a str,
    /// A log's list of the function's properties.
    pub properties: &'a str,
    /// The keys of a MIR file that are `true`.
    switches: Vec<&'a str>,
    pub blocks: Vec<Block<'a>>,
    /// The lines of `print<live-intervals>`.
    pub intervals: Option<Vec<(Line, &'a str)>>,
    /// By virtual register, with its `%`: GlobalISel's types.
    pub kinds: FxHashMap<&'a str, &'a str>,
    /// Braces that open or close no bundle, each with its block.
    pub stray_braces: Vec<(usize, Line)>,
    open_bundle: Option<Line>,
    /// By virtual register, without its `%`.
    pub classes: FxHashMap<&'a str, &'a str>,
    pub stack: FxHashMap<u32, Object>,
    pub fixed_stack: FxHashMap<u32, Object>,
    pub constants: Vec<&'a str>,
    pub jump_tables: Vec<&'a str>,
    /// Lines that mention registers, and are not instructions.
    pub garbled: Vec<Line>,
}

#[derive(Debug, Default)]
pub(crate) struct Block<'a> {
    pub line: Line,
    /// `bb.3`
    pub name: &'a str,
    pub slot: Option<u32>,
    /// The rest of its heading.
    pub attributes: &'a str,
    /// `None` where a MIR file leaves them to be inferred.
    pub successors: Option<Vec<&'a str>>,
    pub live_ins: Vec<&'a str>,
    pub instructions: Vec<Instruction<'a>>,
}

impl Block<'_> {
    pub fn is_landing_pad(&self) -> bool {
        self.attributes.contains("landing-pad")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Object {
    pub size: u32,
    pub offset: i64,
    /// Only a MIR file shows these two.
    pub is_spill_slot: bool,
    pub is_immutable: bool,
}

impl<'a> Listing<'a> {
    pub fn parse(part: &'a Part) -> Result<Self, InputError> {
        let mut listing = Self { line: part.first_line, ..Self::default() };
        let (mut section, mut entry) = ("", None);
        for (line, mut text) in part.lines() {
            let mut slot = None;
            if listing.is_log {
                (slot, text) = split_slot_index(text);
            }
            if text.starts_with("bb.") && (listing.is_log || section == "body") {
                let name = block_name(text).ok_or_else(|| part.error(line, "this block has no number"))?;
                let successors = listing.is_log.then(Vec::new);
                listing.end_block();
                listing.blocks.push(Block {
                    line,
                    name,
                    slot,
                    attributes: &text[name.len()..],
                    successors,
                    ..Block::default()
                });
            } else if !listing.blocks.is_empty() {
                listing.body_line(line, slot, text);
            } else if let Some(rest) = text.strip_prefix(LOG_START) {
                (listing.is_log, listing.line, listing.properties) =
                    (true, line, rest.rsplit(':').next().unwrap_or(""));
            } else if listing.is_log {
                listing.log_preamble(text);
            } else if text.ends_with(INTERVALS_START) {
                listing.intervals = Some(Vec::new());
            } else if let Some(intervals) = &mut listing.intervals {
                intervals.push((line, text));
            } else if text.contains(LOG_HEADING) {
                listing.heading = text;
            } else {
                listing.yaml(text, &mut section, &mut entry);
            }
        }
        if listing.blocks.is_empty() {
            return Err(part.error(listing.line, "this function has no blocks"));
        }
        listing.end_block();
        Ok(listing)
    }

    /// Whether a log lists a property, or a MIR file sets its key.
    pub fn has(&self, property: &str, key: &str) -> bool {
        self.properties.split(',').any(|own| own.trim_ascii() == property) || self.switches.contains(&key)
    }

    fn end_block(&mut self) {
        let unclosed = self.open_bundle.take();
        self.stray_braces.extend(unclosed.map(|line| (self.blocks.len() - 1, line)));
    }

    fn body_line(&mut self, line: Line, slot: Option<u32>, text: &'a str) {
        if text == "}" && self.open_bundle.take().is_none() {
            self.stray_braces.push((self.blocks.len() - 1, line));
        }
        let Some(block) = self.blocks.last_mut() else { return };
        if let Some(list) = text.strip_prefix("successors:") {
            let list = list.split(';').next().unwrap_or("").split('%');
            block.successors.get_or_insert_default().extend(list.filter_map(block_name));
        } else if let Some(list) = text.strip_prefix("liveins:") {
            block.live_ins.extend(list.split(',').filter_map(|live_in| live_in.trim_ascii().split(':').next()));
        } else if !text.starts_with([';', '#']) && !text.starts_with("DBG_") {
            // Unwind directives name registers, and do nothing to them.
            let directive = Some("CFI_INSTRUCTION").filter(|opcode| skip_flags(text).starts_with(opcode));
            let Some(mut instruction) = Instruction::parse(line, directive.unwrap_or(text)) else {
                return self.garbled.extend(mentions_register(text).then_some(line));
            };
            for register in instruction.registers() {
                if !register.class.is_empty() {
                    self.classes.insert(&register.name[1..], register.class);
                }
                if !register.kind.is_empty() {
                    self.kinds.insert(register.name, register.kind);
                }
            }
            (instruction.slot, instruction.is_bundled) = (slot, self.open_bundle.is_some());
            instruction.has_metadata |= directive.is_some();
            let is_nested = instruction.opens_bundle && self.open_bundle.replace(line).is_some();
            block.instructions.push(instruction);
            self.stray_braces.extend(is_nested.then_some((self.blocks.len() - 1, line)));
        }
    }

    fn log_preamble(&mut self, text: &'a str) {
        let Some((key, value)) = text.split_once(": ") else { return };
        if let Some(index) = key.strip_prefix("fi#") {
            let offset = value.split_once("[SP").and_then(|(_, offset)| offset.trim_end_matches(']').parse().ok());
            let size = value.strip_prefix("size=").and_then(leading_number).unwrap_or(0);
            let object = Object { size, offset: offset.unwrap_or(0), ..Object::default() };
            // Fixed objects have negative indexes here, and operands count them in this order.
            match index.parse() {
                Ok(index) => self.stack.insert(index, object),
                Err(_) => self.fixed_stack.insert(self.fixed_stack.len() as u32, object),
            };
        } else if key.starts_with("cp#") {
            self.constants.push(value.rsplit_once(", align").map_or(value, |(value, _)| value));
        } else if key.starts_with("%jump-table.") {
            self.jump_tables.push(value);
        }
    }

    /// The few fields that we need are read by name, so new fields and the order of keys do not matter.
    fn yaml(&mut self, text: &'a str, section: &mut &'a str, entry: &mut Option<u32>) {
        const SECTIONS: [&str; 10] = [
            "registers",
            "liveins",
            "frameInfo",
            "fixedStack",
            "stack",
            "callSites",
            "constants",
            "machineFunctionInfo",
            "jumpTable",
            "body",
        ];
        if let Some((key, _)) = text.split_once(':').filter(|(key, _)| SECTIONS.contains(key)) {
            return (*section, *entry) = (key, None);
        }
        if let Some((key, _)) = text.split_once(':').filter(|(_, value)| value.trim_ascii() == "true") {
            self.switches.push(key);
        }
        if *section == "registers" {
            return self.classes.extend(field(text, "id: ").zip(field(text, "class: ")));
        }
        *entry = field(text, "{ id: ").and_then(leading_number).or(*entry);
        let objects = match *section {
            "stack" => &mut self.stack,
            "fixedStack" => &mut self.fixed_stack,
            "constants" => {
                return self
                    .constants
                    .extend(text.strip_prefix("value:").map(|value| value.trim_ascii().trim_matches('\'')));
            }
            "jumpTable" => return self.jump_tables.extend(text.contains("%bb.").then_some(text)),
            _ => return,
        };
        if let Some(object) = entry.map(|id| objects.entry(id).or_default()) {
            object.size = field(text, "size: ").and_then(leading_number).unwrap_or(object.size);
            object.is_spill_slot |= field(text, "type: ") == Some("spill-slot");
            object.is_immutable |= field(text, "isImmutable: ") == Some("true");
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key)?.1.split([',', ' ', '}']).next()
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn leading_number(text: &str) -> Option<u32> {
    text[..digits(text)].parse().ok()
}

/// The index in an operand such as `%stack.3.name` or `%const.1 + 8`.
pub(crate) fn object_index(operand: &str, kind: &str) -> Option<u32> {
    leading_number(operand.strip_prefix(kind)?)
}

/// `bb.3`, from text that starts with it.
pub(crate) fn block_name(text: &str) -> Option<&str> {
    let count = digits(text.strip_prefix("bb.")?);
    (count > 0).then(|| &text[..3 + count])
}

fn split_slot_index(text: &str) -> (Option<u32>, &str) {
    let count = digits(text);
    text[count..]
        .strip_prefix('B')
        .filter(|rest| count > 0 && rest.starts_with([' ', '\t']))
        .map_or((None, text), |rest| (leading_number(text), rest.trim_ascii()))
}

/// Another program's line in the middle of a dump is skipped, unless it may be part of an instruction.
fn mentions_register(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, [b'$', b'a'..=b'z'] | [b'%', b'0'..=b'9']))
}
