//! One function's lines of the log.

use super::opcodes;
use super::program::{
    Action, Block, Class, Constraint, Item, Location, Machine, Operand, Program, Register, Successor,
};
use super::target::Target;
use crate::{InputError, Unit, cut};
use itertools::Itertools;
use regscope_core::ir::Line;

pub(super) const NAME_END: &str = "` compiled in ";
const THREADS_HELP: &str = "if several threads wrote it at once, add -C parallel-compilation=n";

/// A frame this large is no compiler's.
const MAX_SLOT: u32 = 1 << 24;
/// The allocator's own claims about live ranges, which are no evidence.
const NOTES: [&str; 5] = ["<<< start ", "end ", "MERGE", "blockparam-in", "reuse-input-copy"];

/// A line's kind and number, and the rest of it, as `("inst", 5, "-pre: move …")`.
pub(super) fn numbered(text: &str) -> Option<(&'static str, usize, &str)> {
    let text =
        text.split_once("regalloc2::ion::dump").map_or(text, |(_, rest)| rest.trim_start_matches([':', ']', ' ']));
    let (kind, rest) = ["inst", "block"].into_iter().find_map(|kind| Some((kind, text.strip_prefix(kind)?)))?;
    let (digits, rest) = rest.split_at(rest.find([':', '-'])?);
    Some((kind, digits.parse().ok()?, rest))
}

fn classed(text: &str, prefix: char) -> Option<(u32, Class)> {
    let text = text.strip_prefix(prefix)?;
    let class = ['i', 'f', 'v'].iter().position(|&suffix| text.ends_with(suffix))?;
    Some((text[..text.len() - 1].parse().ok()?, class as Class))
}

struct Reader<'a> {
    program: Program<'a>,
    /// The next instruction's.
    index: usize,
}

pub(super) enum Reading<'a> {
    Whole(Program<'a>),
    /// It stops at this line, short of its last block's end.
    Cut(Line),
}

pub(super) fn read(unit: &Unit) -> Result<Reading<'_>, InputError> {
    let (part, target) = (&unit.spans[0], unit.target.as_deref().and_then(Target::named));
    let reserved = target.map(Target::reserved).unwrap_or_default();
    let machine = Machine { target, slot_widths: target.map(Target::slot_widths), reserved, ..Machine::default() };
    let open_line = cut::open_line(part).map(|(line, _)| line);
    let mut last = part.first_line;
    let mut reader = Reader {
        program: Program { name: unit.name.clone(), line: part.first_line, machine, ..Program::default() },
        index: 0,
    };
    let mut emitted = Vec::new();
    for (line, text) in part.lines() {
        match numbered(text) {
            // Another compiler's blocks may follow a function that has no name line to close it.
            Some(("block", _, rest)) if !rest.contains("[succs") && !rest.contains("preds [") => {}
            Some((kind, number, rest)) => match reader.line(line, kind, number, rest) {
                Ok(()) => last = line,
                Err(_) if open_line == Some(line) => return Ok(Reading::Cut(line)),
                Err(message) => return Err(unit.error(line, message)),
            },
            None if text.contains("blockparam-out:") => {
                return Err(unit.error(line, "this argument names no instruction"));
            }
            None if reader.ends_in_move(text) => return Err(unit.error(line, "this move names no instruction")),
            None => emitted.extend(text.split_once("emitting").map(|(_, text)| text.trim_start_matches([':', ' ']))),
        }
    }
    let mut program = reader.program;
    if let Err((line, message)) = check_blocks(&program) {
        if !part.text().contains(NAME_END) {
            return Ok(Reading::Cut(open_line.unwrap_or(last)));
        }
        return Err(unit.error(line, message).with_help(format!("the log may be cut off; {THREADS_HELP}")));
    }
    // The allocator does not manage a register that an operand names as `Fixed`.
    for item in program.blocks.iter().flat_map(|block| &block.items) {
        let Action::Instruction { operands, .. } = &item.action else { continue };
        for operand in operands.iter().filter(|operand| operand.vreg.is_none()) {
            if let Constraint::Fixed(register) = operand.constraint {
                program.machine.reserved.insert(register);
            }
        }
    }
    opcodes::assign(&mut program.blocks, &emitted);
    Ok(Reading::Whole(program))
}

impl Reader<'_> {
    fn line(&mut self, line: Line, kind: &str, number: usize, rest: &str) -> Result<(), String> {
        let unknown = || "this line is not one that regalloc2 0.15 prints".to_owned();
        let (position, text) = rest.split_once(':').ok_or_else(unknown)?;
        let text = text.trim_ascii();
        let expected = if kind == "block" {
            self.program.blocks.len()
        } else {
            self.index.wrapping_sub(usize::from(position == "-post"))
        };
        if number != expected || (kind == "inst" && self.program.blocks.is_empty()) {
            return Err(format!("{kind}{number} is out of turn: a line is missing, or belongs to another function"));
        }
        if kind == "block" {
            let list = text.strip_prefix("[succs [").and_then(|text| text.split_once(']')).ok_or_else(unknown)?.0;
            let successors = list
                .split(", ")
                .filter(|block| !block.is_empty())
                .map(|block| block.parse().map(|block| Successor { block, arguments: Vec::new() }));
            self.program.blocks.push(Block {
                line,
                items: Vec::new(),
                successors: successors.try_collect().map_err(|_| unknown())?,
            });
            return Ok(());
        }
        let action = match (position, text.split_once(' ').unwrap_or((text, ""))) {
            ("", (opcode, operands)) => self.instruction(opcode, operands),
            (_, ("move", sides)) => sides.split_once(" -> ").and_then(|(from, to)| {
                Some(Action::Move { is_after: position == "-post", from: self.location(from)?, to: self.location(to)? })
            }),
            (_, ("blockparam-out:", passing)) => {
                return self.argument(passing).ok_or_else(|| "this argument is for no edge of its block".into());
            }
            _ if NOTES.iter().any(|note| text.starts_with(note)) => return Ok(()),
            _ => None,
        };
        let item = Item { line, index: number, action: action.ok_or_else(unknown)? };
        self.index += usize::from(position.is_empty());
        self.program.blocks.last_mut().into_iter().zip([item]).for_each(|(block, item)| block.items.push(item));
        Ok(())
    }

    /// Other programs' lines are passed over, but a move whose start is damaged must not be.
    fn ends_in_move(&self, text: &str) -> bool {
        let sides = text.rsplit_once(" -> ").and_then(|(head, to)| Some([head.rsplit_once("move ")?.1, to]));
        sides.is_some_and(|sides| sides.iter().all(|side| self.location(side).is_some()))
    }

    /// Someone who edits the log may use the real names.
    fn register(&self, text: &str) -> Option<Register> {
        let numbered = classed(text, 'p')
            .filter(|&(number, _)| number < 64)
            .map(|(number, class)| Register { class, number: number as u8 });
        numbered.or_else(|| self.program.machine.target?.register(text))
    }

    fn location(&self, text: &str) -> Option<Location> {
        match text.strip_prefix("stack") {
            Some(slot) => slot.parse().ok().filter(|&slot| slot < MAX_SLOT).map(Location::Slot),
            None if text == "none" => Some(Location::None),
            None => self.register(text).map(Location::Register),
        }
    }

    fn instruction(&self, opcode: &str, text: &str) -> Option<Action<'static>> {
        let opcode = ["op", "br", "ret"].into_iter().find(|&known| known == opcode)?;
        let (operands, clobbers) = text
            .split_once("[clobber: ")
            .map_or(Some((text, "")), |(operands, rest)| Some((operands, rest.strip_suffix(']')?)))?;
        let items = |list| {
            Some(str::trim_ascii(list)).filter(|list| !list.is_empty()).into_iter().flat_map(|list| list.split(", "))
        };
        let operands = items(operands).map(|operand| self.operand(operand)).collect::<Option<_>>()?;
        let clobbers = items(clobbers).map(|register| self.register(register)).collect::<Option<_>>()?;
        Some(Action::Instruction { opcode, is_terminator: opcode != "op", operands, clobbers })
    }

    fn operand(&self, text: &str) -> Option<Operand> {
        let (text, location) = text.strip_suffix(']')?.rsplit_once(" [")?;
        let ((kind, text), location) = (text.split_once(": ")?, self.location(location)?);
        let (is_def, is_late) = match kind {
            "Use" => (false, false),
            "Use@Late" => (false, true),
            "Def" => (true, true),
            "Def@Early" => (true, false),
            "Fixed" => {
                let register = self.register(text)?;
                return Some(Operand {
                    vreg: None,
                    class: register.class,
                    is_def: false,
                    is_late: false,
                    constraint: Constraint::Fixed(register),
                    location,
                });
            }
            _ => return None,
        };
        let (vreg, constraint) = text.split_once(' ')?;
        let constraint =
            match constraint.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((constraint, "")) {
                ("any", _) => Constraint::Any,
                ("reg", _) => Constraint::Register,
                ("stack", _) => Constraint::Stack,
                ("fixed", register) => Constraint::Fixed(self.register(register)?),
                ("reuse", index) => Constraint::Reuse(index.parse().ok()?),
                ("limit", range) => {
                    Constraint::Limit(usize::from(range.strip_prefix("0..=")?.parse::<u16>().ok()?) + 1)
                }
                _ => return None,
            };
        classed(vreg, 'v').map(|(vreg, class)| Operand {
            vreg: Some(vreg),
            class,
            is_def,
            is_late,
            constraint,
            location,
        })
    }

    /// `blockA to blockB: vARGUMENT to vPARAMETER in LOCATION`, where the location is from before the edge's moves.
    fn argument(&mut self, text: &str) -> Option<()> {
        let number = |word: &str, prefix| word.strip_prefix(prefix)?.trim_end_matches(':').parse::<u32>().ok();
        let (from, _, to, argument, _, parameter) = text.split(' ').next_tuple()?;
        let (to, pair) = (number(to, "block")? as usize, (number(parameter, "v")?, number(argument, "v")?));
        let (count, block) = (self.program.blocks.len(), self.program.blocks.last_mut()?);
        let mut edges = block
            .successors
            .iter_mut()
            .filter(|edge| edge.block == to && number(from, "block") == Some(count as u32 - 1))
            .peekable();
        edges.peek()?;
        edges.filter(|edge| !edge.arguments.contains(&pair)).for_each(|edge| edge.arguments.push(pair));
        Some(())
    }
}

fn check_blocks(program: &Program) -> Result<(), (Line, String)> {
    let mut parameters = vec![None; program.blocks.len()];
    for (index, block) in program.blocks.iter().enumerate() {
        let instructions = block
            .items
            .iter()
            .filter_map(|item| if let Action::Instruction { opcode, .. } = item.action { Some(opcode) } else { None });
        if !instructions.skip_while(|&opcode| opcode == "op").eq([if block.successors.is_empty() {
            "ret"
        } else {
            "br"
        }]) {
            return Err((block.line, format!("block{index} does not end in its one branch or return")));
        }
        for Successor { block: to, arguments } in &block.successors {
            let known = parameters
                .get_mut(*to)
                .ok_or_else(|| (block.line, format!("block{index} leads to block{to}, which is not listed")))?;
            let named = arguments.iter().map(|&(parameter, _)| parameter).sorted().collect_vec();
            // A lost line would otherwise read as a value that goes round a loop unchanged.
            if *known.get_or_insert_with(|| named.clone()) != named || !named.iter().all_unique() {
                return Err((
                    block.line,
                    format!(
                        "the edges into block{to} do not pass the same parameters, so a blockparam-out line is lost"
                    ),
                ));
            }
        }
    }
    if program.blocks.is_empty() { Err((program.line, "this function has no blocks".into())) } else { Ok(()) }
}
