//! A listing's original instructions as plain data, to be written out again with other locations, or with none.

use super::error::{Error, Result};
use super::parse::parse;
use super::plain_text::is_symbol;
use super::syntax::{self, Body, Constraint};
use super::tokens::{Reference, quote, string};
use crate::{InputError, Unit};
use itertools::Itertools;
use std::fmt;

#[derive(Clone, Debug)]
pub struct Sketch {
    pub name: String,
    pub parameters: Vec<Operand>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: String,
    pub parameters: Vec<String>,
    pub instructions: Vec<Instruction>,
    pub successors: Vec<Target>,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// Lines that go ahead of it.
    pub moves: Vec<String>,
    pub results: Vec<Operand>,
    pub op: String,
    /// The error is an argument that is plain text.
    pub arguments: Vec<Result<Operand, String>>,
    pub clobbers: Vec<String>,
    pub raises: Option<Target>,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub value: String,
    pub location: Option<String>,
    pub demands: Vec<Demand>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Demand {
    Register,
    Stack,
    Fixed(String),
    Reuse(u32),
    Early,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub block: String,
    pub arguments: Vec<String>,
}

impl Instruction {
    /// The arguments that look like a value's name and are not one, but for the names of functions and constants.
    pub fn stray_words(&self) -> impl Iterator<Item = &str> {
        let texts = self.arguments.iter().enumerate().filter(|&(index, _)| !is_symbol(&self.op, index));
        let texts = texts.filter_map(|(_, argument)| argument.as_ref().err()).map(String::as_str);
        texts.filter(|text| text.starts_with(|first: char| first.is_alphabetic() || ['_', '%'].contains(&first)))
    }
}

fn spelt(reference: &Reference) -> String {
    reference.to_string().replacen(&reference.name, &quote(&reference.name), 1)
}

fn operand(operand: &syntax::Operand, keeps_location: bool) -> Operand {
    let demand = |constraint: &Constraint| match constraint {
        Constraint::Register => Demand::Register,
        Constraint::Stack => Demand::Stack,
        Constraint::Fixed(place) => Demand::Fixed(spelt(place)),
        Constraint::Reuse(index) => Demand::Reuse(*index),
        Constraint::Early => Demand::Early,
    };
    let location = operand.location.as_ref().filter(|_| keeps_location).map(spelt);
    Operand { value: spelt(&operand.value), location, demands: operand.constraints.iter().map(demand).collect() }
}

impl Sketch {
    /// The listing before allocation; or else the function, with no locations but its parameters'.
    pub fn of(unit: &Unit) -> Result<Self, InputError> {
        let sketch = parse(unit).and_then(|file| match (file.before, file.after) {
            (Some(before), _) => Self::read(&before, true),
            (None, after) => Self::read(&after.expect("a unit has a listing"), false),
        });
        sketch.map_err(|Error(line, message)| unit.error(line, message))
    }

    fn read(listing: &syntax::Listing, is_before: bool) -> Result<Self> {
        let target = |target: &syntax::Target| Target {
            block: quote(&target.name).into(),
            arguments: target.arguments.iter().map(spelt).collect(),
        };
        let argument = |argument: &syntax::Argument| match *argument {
            syntax::Argument::Value(ref value) => Ok(operand(value, is_before)),
            syntax::Argument::Text(text) => Err(text.into()),
        };
        let instruction = |statement: &syntax::Statement| match &statement.body {
            Body::Moves { .. } => None,
            Body::Raw(_) => Some(Err(Error(statement.line, "only the ordinary forms of .ra can be used here".into()))),
            Body::Instruction(instruction) => Some(Ok(Instruction {
                moves: Vec::new(),
                results: instruction.results.iter().map(|result| operand(result, is_before)).collect(),
                op: if instruction.is_op_quoted { string(&instruction.op) } else { quote(&instruction.op).into() },
                arguments: instruction.arguments.iter().map(argument).collect(),
                clobbers: instruction.clobbers.iter().map(spelt).collect(),
                raises: instruction.raises.as_ref().map(target),
            })),
        };
        let block = |block: &syntax::Block| {
            let (parameters, successors) =
                (block.parameters.iter().map(spelt).collect(), block.successors.iter().map(target).collect());
            Ok(Block {
                name: quote(&block.name).into(),
                parameters,
                instructions: block.statements.iter().filter_map(instruction).try_collect()?,
                successors,
            })
        };
        let parameters = listing.parameters.iter().map(|parameter| operand(parameter, true)).collect();
        Ok(Self {
            name: quote(&listing.name).into(),
            parameters,
            blocks: listing.blocks.iter().map(block).try_collect()?,
        })
    }
}

fn with_values(name: &str, values: &[String]) -> String {
    if values.is_empty() { name.into() } else { format!("{name}({})", values.join(", ")) }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.value, self.location.iter().map(|location| format!("@{location}")).join(""))?;
        self.demands.iter().try_for_each(|demand| match demand {
            Demand::Register => f.write_str("{reg}"),
            Demand::Stack => f.write_str("{stack}"),
            Demand::Fixed(place) => write!(f, "{{fixed {place}}}"),
            Demand::Reuse(index) => write!(f, "{{reuse {index}}}"),
            Demand::Early => f.write_str("{early}"),
        })
    }
}

/// All but the keyword that starts it.
impl fmt::Display for Sketch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}({})", self.name, self.parameters.iter().join(", "))?;
        for block in &self.blocks {
            write!(f, "\n{}:", with_values(&block.name, &block.parameters))?;
            for Instruction { moves, results, op, arguments, clobbers, raises } in &block.instructions {
                moves.iter().try_for_each(|line| write!(f, "\n    {line}"))?;
                let arguments = arguments
                    .iter()
                    .map(|argument| argument.as_ref().map_or_else(String::clone, Operand::to_string))
                    .join(", ");
                let text = format!(
                    "{}{}{op} {arguments}",
                    results.iter().join(", "),
                    if results.is_empty() { "" } else { " = " }
                );
                write!(f, "\n    {}{}", text.trim_end(), if clobbers.is_empty() { "" } else { " clobbers" })?;
                clobbers.iter().try_for_each(|clobber| write!(f, " {clobber}"))?;
                raises
                    .iter()
                    .try_for_each(|handler| write!(f, " raises {}", with_values(&handler.block, &handler.arguments)))?;
            }
            if !block.successors.is_empty() {
                write!(
                    f,
                    " -> {}",
                    block.successors.iter().map(|to| with_values(&to.block, &to.arguments)).join(", ")
                )?;
            }
        }
        writeln!(f)
    }
}
