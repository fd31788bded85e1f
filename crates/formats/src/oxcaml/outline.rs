//! A graph's instructions, parsed, and their outline for the structural check.

use super::class::Class;
use super::dot::{Graph, Inst};
use super::instruction::{Instruction, tidy};
use super::operation::Operation;
use super::target::Architecture;
use crate::{InputError, Unit};
use regscope_core::ir::{BlockId, Line};
use regscope_core::structure::{self, Listing, Role, Target};

/// One column of a graph, tidied: for each instruction of each block, its text if it has one.
pub(super) struct Column<'a> {
    graph: &'a Graph<'a>,
    has_locations: bool,
    cells: Vec<Vec<Option<(Line, String)>>>,
}

pub(super) struct Parsed<'a> {
    pub id: &'a str,
    pub line: Line,
    pub instruction: Instruction<'a>,
    pub targets: Vec<BlockId>,
    pub handler: Option<BlockId>,
}

/// By block and instruction.
pub(super) type Code<'a> = Vec<Vec<Option<Parsed<'a>>>>;

impl<'a> Column<'a> {
    pub fn new(graph: &'a Graph<'a>, has_locations: bool) -> Self {
        let cell = |inst: &Inst| {
            if has_locations { inst.locations } else { inst.registers }.map(|(line, text)| (line, tidy(text)))
        };
        Self {
            graph,
            has_locations,
            cells: graph.blocks.iter().map(|block| block.insts.iter().map(cell).collect()).collect(),
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().flatten().flatten().map(|(_, text)| text.as_str())
    }

    pub fn parse(&'a self, unit: &Unit, architecture: Architecture) -> Result<Code<'a>, InputError> {
        let resolve = |line: Line, label: &str| {
            let error = || {
                unit.error(line, format!("block {label} is jumped to, but is not in the graph"))
                    .with_help("the file was cut or edited: dump it again")
            };
            self.graph.labels.get(label).map(|&index| BlockId::new(index)).ok_or_else(error)
        };
        let mut code = Vec::new();
        for (block, cells) in self.graph.blocks.iter().zip(&self.cells) {
            let mut insts = Vec::new();
            for (inst, cell) in block.insts.iter().zip(cells) {
                let Some((line, text)) = cell else {
                    insts.push(None);
                    continue;
                };
                let instruction = Instruction::parse(text, architecture, self.has_locations)
                    .map_err(|message| unit.error(*line, message))?;
                let is_last = insts.len() + 1 == cells.len();
                if is_last != is_terminator(&instruction) {
                    let diagnostic =
                        if is_last { "ends without a terminator" } else { "has a terminator before its end" };
                    return Err(unit.error(*line, format!("block {} {diagnostic}", block.label)));
                }
                let targets = instruction.labels.iter().map(|label| resolve(*line, label)).collect::<Result<_, _>>()?;
                let handler =
                    block.handler.filter(|_| is_last).map(|(line, label)| resolve(line, label)).transpose()?;
                insts.push(Some(Parsed { id: inst.id, line: *line, instruction, targets, handler }));
            }
            code.push(insts);
        }
        Ok(code)
    }
}

fn is_terminator(instruction: &Instruction) -> bool {
    let first = instruction.body().split(' ').next().unwrap_or_default().to_ascii_lowercase();
    let exits = ["return", "raise", "reraise", "raise_notrace", "tailcall", "call_no_return", "invalid", "switch"];
    !instruction.labels.is_empty() || exits.contains(&first.as_str())
}

pub(super) fn listing(graph: &Graph, code: &Code) -> Listing {
    let instruction = |parsed: &Parsed| structure::Instruction {
        key: parsed.id.into(),
        shape: parsed.instruction.skeleton.clone(),
        text: parsed.instruction.shown.clone(),
        role: match Operation::recognise(&parsed.instruction, None).map(|operation| operation.class) {
            Some(Class::Move) => Role::Copy,
            Some(Class::Spill) => Role::Spill,
            Some(Class::Goto) => Role::Jump,
            Some(Class::Prologue) => Role::Removable,
            _ => Role::Ordinary,
        },
        line: parsed.line,
        targets: parsed
            .targets
            .iter()
            .chain(&parsed.handler)
            .map(|&block| Target { block, arguments: Vec::new() })
            .collect(),
    };
    let blocks = graph.blocks.iter().zip(code).map(|(block, insts)| structure::Block {
        name: block.label.into(),
        parameters: Vec::new(),
        instructions: insts.iter().flatten().map(instruction).collect(),
    });
    Listing { line: graph.line, parameters: Vec::new(), blocks: blocks.collect() }
}
