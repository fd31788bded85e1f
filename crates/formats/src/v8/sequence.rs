//! An instruction sequence at one phase, in the syntax of V8's text trace.

use crate::{InputError, Span};
use regscope_core::ir::Line;
use std::fmt;

/// A frame this large is not V8's.
const MAX_SLOT: i32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Policy<'a> {
    RegisterOrSlot,
    RegisterOrSlotOrConstant,
    Register,
    Slot,
    FixedRegister(&'a str),
    FixedSlot(i32),
    SameAsInput(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place<'a> {
    /// A floating-point register goes by its number, since its name changes with its width.
    General(&'a str),
    Float(u8),
    Slot(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Location<'a> {
    pub name: &'a str,
    pub place: Place<'a>,
    pub representation: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand<'a> {
    Unallocated(i32, Policy<'a>),
    Constant(i32),
    Immediate(&'a str),
    Allocated(Location<'a>),
}

impl Location<'_> {
    pub fn is_float(&self) -> bool {
        matches!(self.representation, "f16" | "f32" | "f64" | "s128" | "s256")
    }

    /// Whether the garbage collector must know of it.
    pub fn is_reference(&self) -> bool {
        matches!(self.representation, "t" | "tp" | "c" | "cp")
    }

    /// In bytes, and `None` for a representation that we do not know.
    pub fn width(&self) -> Option<u32> {
        Some(match self.representation {
            "b" | "w8" => 1,
            "w16" | "f16" => 2,
            "w32" | "f32" | "c" | "cp" => 4,
            "w64" | "f64" | "t" | "tp" | "ts" | "pp" | "ip" | "sb" => 8,
            "s128" => 16,
            "s256" => 32,
            _ => return None,
        })
    }

    pub fn is_slot(&self) -> bool {
        matches!(self.place, Place::Slot(_))
    }

    /// The bytes that a value of its representation needs. The rest of a 32-bit value's register is never read.
    pub fn value_size(&self) -> u32 {
        if !self.is_float() && self.width().is_some_and(|width| width <= 4) { 4 } else { self.size() }
    }

    /// No slot or register is shared below eight bytes.
    pub fn size(&self) -> u32 {
        self.width().unwrap_or(0).max(8)
    }
}

impl<'a> Operand<'a> {
    pub fn location(self) -> Option<Location<'a>> {
        if let Self::Allocated(location) = self { Some(location) } else { None }
    }

    pub fn vreg(self) -> Option<i32> {
        if let Self::Unallocated(vreg, _) | Self::Constant(vreg) = self { Some(vreg) } else { None }
    }

    /// The block that an immediate names.
    pub fn block(self) -> Option<usize> {
        if let Self::Immediate(text) = self { text.strip_prefix("rpo_immediate:")?.parse().ok() } else { None }
    }

    fn parse(text: &'a str) -> Option<Self> {
        if text.starts_with('#') {
            return Some(Self::Immediate(text));
        }
        if let Some(inside) = text.strip_prefix('[') {
            return Self::bracketed(inside.strip_suffix(']')?);
        }
        let (number, policy) = text.strip_prefix('v')?.split_once('(').unwrap_or((&text[1..], "-)"));
        let policy = match policy.strip_suffix(')')? {
            "-" => Policy::RegisterOrSlot,
            "*" => Policy::RegisterOrSlotOrConstant,
            "R" => Policy::Register,
            "S" => Policy::Slot,
            policy => match policy.strip_prefix('=').map(|fixed| (fixed, fixed.strip_suffix('S'))) {
                Some((_, Some(slot))) => Policy::FixedSlot(slot.parse().ok()?),
                Some((register, None)) => Policy::FixedRegister(register),
                None => Policy::SameAsInput(policy.parse().ok()?),
            },
        };
        Some(Self::Unallocated(number.parse().ok()?, policy))
    }

    fn bracketed(inside: &'a str) -> Option<Self> {
        let Some((name, rest)) = inside.split_once('|') else {
            return match inside.split_once(':')? {
                ("constant", vreg) => vreg.trim_start_matches('v').parse().ok().map(Self::Constant),
                ("immediate" | "rpo_immediate", index) => index.parse::<i64>().ok().map(|_| Self::Immediate(inside)),
                _ => None,
            };
        };
        let mut location =
            Location { name, place: Place::General(name), representation: rest.trim_start_matches("R|") };
        if let Some((kind, index)) = name.split_once(':') {
            let index = index.parse().ok().filter(|index| (-MAX_SLOT..MAX_SLOT).contains(index));
            location.place = Place::Slot(index.filter(|_| matches!(kind, "stack" | "fp_stack"))?);
        } else if let Some(number) = float_number(name) {
            location.place = Place::Float(number);
        }
        Some(Self::Allocated(location))
    }
}

pub(super) fn float_number(register: &str) -> Option<u8> {
    ["xmm", "ymm", "d", "s", "q", "v"].iter().find_map(|prefix| register.strip_prefix(prefix)?.parse().ok())
}

/// As an instruction shows it.
impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.block()) {
            (_, Some(block)) => write!(f, "B{block}"),
            (Self::Unallocated(vreg, _), _) => write!(f, "v{vreg}"),
            (Self::Constant(vreg), _) => write!(f, "constant:v{vreg}"),
            (Self::Immediate(text), _) => f.write_str(&text.replace("immediate", "imm")),
            (Self::Allocated(location), _) => f.write_str(location.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move<'a> {
    pub to: Operand<'a>,
    pub from: Operand<'a>,
}

impl Move<'_> {
    pub fn is_redundant(&self) -> bool {
        self.to == self.from
            || self.to.location().zip(self.from.location()).is_some_and(|(to, from)| to.place == from.place)
    }
}

#[derive(Debug, Default)]
pub(super) struct Instruction<'a> {
    pub gap_line: Line,
    pub line: Line,
    /// START, and then END.
    pub gaps: [Vec<Move<'a>>; 2],
    pub opcode: &'a str,
    /// Its addressing mode and condition.
    pub flags: &'a str,
    pub outputs: Vec<Operand<'a>>,
    pub inputs: Vec<Operand<'a>>,
    /// Only JSON shows these three.
    pub temps: Vec<Operand<'a>>,
    pub is_marked_call: bool,
    /// The slots that its reference map lists.
    pub safepoint: Option<Vec<i32>>,
}

impl<'a> Instruction<'a> {
    pub fn operands(&self) -> impl Iterator<Item = Operand<'a>> {
        self.outputs.iter().chain(&self.inputs).chain(&self.temps).copied()
    }

    /// Those in its gaps too.
    pub fn locations(&self) -> impl Iterator<Item = Location<'a>> {
        let moves = self.gaps.iter().flatten().flat_map(|step| [step.to, step.from]);
        moves.chain(self.operands()).filter_map(Operand::location)
    }

    pub fn is_call(&self) -> bool {
        self.is_marked_call || is_call_opcode(self.opcode)
    }
}

pub(super) fn is_call_opcode(opcode: &str) -> bool {
    opcode.starts_with("ArchCall") || opcode.starts_with("Ieee754") || opcode == "Arm64Float64Mod"
}

#[derive(Debug)]
pub(super) struct Phi<'a> {
    pub output: Operand<'a>,
    /// In the order of the block's predecessors.
    pub inputs: Vec<i32>,
}

#[derive(Debug, Default)]
pub(super) struct Block<'a> {
    pub line: Line,
    pub is_loop_header: bool,
    pub predecessors: Vec<usize>,
    pub successors: Vec<usize>,
    pub phis: Vec<Phi<'a>>,
    pub code: std::ops::Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Sequence<'a> {
    pub line: Line,
    pub blocks: Vec<Block<'a>>,
    pub instructions: Vec<Instruction<'a>>,
    /// Each constant's vreg and value.
    pub constants: Vec<(i32, &'a str)>,
}

pub(super) const THREADS_HELP: &str =
    "the trace is cut off, or several threads wrote it at once; add --single-threaded, or use --trace-turbo";

fn operands(text: &str) -> Option<Vec<Operand<'_>>> {
    text.split([' ', ',']).filter(|word| !word.is_empty()).map(Operand::parse).collect()
}

fn may_be_code(text: &str) -> bool {
    let is_opcode = |word: &str| {
        ["Arch", "X64", "Arm64"]
            .iter()
            .any(|prefix| word.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase)))
    };
    let is_operand =
        |word| !matches!(Operand::parse(word), None | Some(Operand::Immediate(_))) && word.contains(['(', '[']);
    ["|R|", "stack:", "gap (", "phi: "].iter().any(|mark| text.contains(mark))
        || text.split(' ').any(|word| is_opcode(word) || is_operand(word))
}

fn numbered(text: &str, prefix: char) -> Option<Vec<usize>> {
    text.split_whitespace().map(|word| word.strip_prefix(prefix)?.parse().ok()).collect()
}

fn gap(text: &str) -> Option<Vec<Move<'_>>> {
    let sides = text
        .split(';')
        .map(str::trim_ascii)
        .filter(|text| !text.is_empty())
        .map(|text| text.split_once(" = ").unwrap_or((text, text)));
    // V8 leaves an eliminated move with no source.
    sides
        .filter(|(_, from)| *from != "(x)")
        .map(|(to, from)| Some(Move { to: Operand::parse(to)?, from: Operand::parse(from)? }))
        .collect()
}

impl<'a> Instruction<'a> {
    fn read(&mut self, line: Line, text: &'a str) -> Option<()> {
        let (outputs, rest) = text.split_once(" = ").unwrap_or(("", text));
        self.outputs = operands(outputs.strip_prefix('(').map_or(Some(outputs), |several| several.strip_suffix(')'))?)?;
        let is_operand = |word: &str| {
            word.starts_with(['[', '#'])
                || word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
        };
        let first = rest
            .match_indices(' ')
            .map(|(blank, _)| blank)
            .find(|&blank| is_operand(&rest[blank + 1..]))
            .unwrap_or(rest.len());
        (self.opcode, self.flags) = rest[..first].split_once(' ').unwrap_or((&rest[..first], ""));
        (self.line, self.inputs) = (line, operands(&rest[first..])?);
        (self.opcode.starts_with(|c: char| c.is_ascii_uppercase())
            && self.opcode.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        .then_some(())
    }
}

impl<'a> Sequence<'a> {
    pub fn parse(span: &'a Span) -> Result<Self, InputError> {
        let mut sequence = Self { line: span.first_line, ..Self::default() };
        let (mut lines, mut is_closed) = (span.lines().skip(1), true);
        while let Some((mut line, text)) = lines.next() {
            let is_read = if let Some((number, rest)) = text.strip_prefix('B').and_then(|text| text.split_once(": AO#"))
            {
                let start = sequence.instructions.len();
                sequence.blocks.push(Block {
                    line,
                    is_loop_header: rest.contains("loop blocks"),
                    code: start..start,
                    ..Block::default()
                });
                let follows_whole_block = is_closed;
                is_closed = false;
                follows_whole_block && number.parse() == Ok(sequence.blocks.len() - 1)
            } else if sequence.blocks.is_empty() {
                let constant = text.strip_prefix("CST#").and_then(|text| text.split_once(": v")?.1.split_once(" = "));
                sequence.constants.extend(constant.and_then(|(vreg, value)| Some((vreg.parse().ok()?, value))));
                true
            } else if let Some((number, gaps)) = text.split_once(": gap (") {
                let gaps = gaps
                    .strip_suffix(')')
                    .and_then(|gaps| gaps.split_once(") ("))
                    .and_then(|(start, end)| Some([gap(start)?, gap(end)?]));
                let gaps = gaps.filter(|_| number.parse() == Ok(sequence.instructions.len()) && !is_closed);
                let instruction = gaps.and_then(|gaps| {
                    let (mut instruction, text);
                    instruction = Instruction { gap_line: line, gaps, ..Instruction::default() };
                    (line, text) = lines.next()?;
                    instruction.read(line, text).map(|()| instruction)
                });
                if let Some(block) = sequence.blocks.last_mut() {
                    block.code.end += 1;
                }
                instruction.map(|instruction| sequence.instructions.push(instruction)).is_some()
            } else {
                is_closed |= text.starts_with("successors:");
                sequence.detail(text).is_some()
            };
            if !is_read {
                return Err(span
                    .error(line, "this line does not continue the instruction sequence")
                    .with_help(THREADS_HELP));
            }
        }
        sequence
            .check_blocks(is_closed)
            .map_err(|(line, message)| span.error(line, message).with_help(THREADS_HELP))?;
        Ok(sequence)
    }

    /// A line that no part of V8's sequence looks like is the program's own output.
    fn detail(&mut self, text: &'a str) -> Option<()> {
        let (block, instruction) = (self.blocks.last_mut()?, self.instructions.last_mut());
        match text.split_once(':').unwrap_or((text, "")) {
            ("predecessors", list) => block.predecessors = numbered(list, 'B')?,
            ("successors", list) => block.successors = numbered(list, 'B')?,
            ("phi", phi) => {
                let (output, inputs) = phi.split_once(" =")?;
                let inputs =
                    numbered(inputs, 'v')?.into_iter().map(|vreg| vreg.try_into().ok()).collect::<Option<_>>()?;
                block.phis.push(Phi { output: Operand::parse(output.trim_ascii())?, inputs });
            }
            ("temps", list) => instruction?.temps = operands(list)?,
            ("safepoint", list) => {
                instruction?.safepoint =
                    Some(list.split_whitespace().map(|slot| slot.parse().ok()).collect::<Option<_>>()?)
            }
            ("clobbers", " all registers") => instruction?.is_marked_call = true,
            _ if may_be_code(text) => return None,
            _ => {}
        }
        Some(())
    }

    fn check_blocks(&self, is_closed: bool) -> Result<(), (Line, String)> {
        if !is_closed || self.blocks.is_empty() {
            return Err((
                self.blocks.last().map_or(self.line, |block| block.line),
                "the instruction sequence stops short".into(),
            ));
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let problem = |text: String| Err((block.line, format!("B{index} {text}")));
            let other = |other: usize| self.blocks.get(other);
            if let Some(next) = block
                .successors
                .iter()
                .find(|&&next| other(next).is_none_or(|next| !next.predecessors.contains(&index)))
            {
                return problem(format!("leads to B{next}, which is missing or does not list it as a predecessor"));
            }
            if let Some(from) = block
                .predecessors
                .iter()
                .find(|&&from| other(from).is_none_or(|from| !from.successors.contains(&index)))
            {
                return problem(format!("has the predecessor B{from}, which is missing or does not lead to it"));
            }
            if block.phis.iter().any(|phi| phi.inputs.len() != block.predecessors.len()) {
                return problem("has a phi without one input for each predecessor".into());
            }
            if block.code.is_empty() {
                return problem("has no instructions".into());
            }
        }
        Ok(())
    }
}
