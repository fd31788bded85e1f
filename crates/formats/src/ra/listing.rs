//! What both listings need from their trees: blocks and constants by name, and the text that is shown.

use super::error::{Error, Result};
use super::syntax::{Argument, Body, Instruction, Listing, Move, Operand, Target};
use super::tokens::Reference;
use itertools::Itertools;
use regscope_core::ir::BlockId;
use rustc_hash::FxHashMap;

pub(super) fn block_ids<'a>(listing: &'a Listing) -> Result<FxHashMap<&'a str, BlockId>> {
    let mut ids = FxHashMap::default();
    for (index, block) in listing.blocks.iter().enumerate() {
        if ids.insert(block.name.as_str(), BlockId::new(index)).is_some() {
            return Err(Error(block.line, format!("two blocks are named `{}`", block.name)));
        }
    }
    Ok(ids)
}

pub(super) fn resolve(listing: &Listing, ids: &FxHashMap<&str, BlockId>, target: &Target) -> Result<BlockId> {
    let Target { line, name, arguments, .. } = target;
    let id = *ids
        .get(name.as_str())
        .ok_or_else(|| Error(*line, format!("there is no block `{name}`: it is misspelt, or the file is cut off")))?;
    match listing.blocks[id.index()].parameters.len() {
        count if count == arguments.len() => Ok(id),
        count => Err(Error(*line, format!("block `{name}` takes {count} values, but is given {}", arguments.len()))),
    }
}

/// For each value that is defined, whether its only definition is a `const`.
pub(super) fn constants<'a>(listing: &'a Listing) -> FxHashMap<&'a str, bool> {
    let mut constants = FxHashMap::default();
    let mut define = |value: &'a Reference, is_constant| {
        constants.entry(value.name.as_str()).and_modify(|only| *only = false).or_insert(is_constant);
    };
    listing.parameters.iter().for_each(|parameter| define(&parameter.value, false));
    for block in &listing.blocks {
        block.parameters.iter().for_each(|parameter| define(parameter, false));
        for statement in &block.statements {
            if let Body::Instruction(instruction) = &statement.body {
                let is_constant = instruction.op == "const" && instruction.value_arguments().next().is_none();
                instruction.results.iter().for_each(|result| define(&result.value, is_constant));
            }
        }
    }
    constants
}

/// An instruction as the page shows it, with `side` of each operand.
pub(super) fn show(instruction: &Instruction, side: impl Fn(&Operand) -> String) -> String {
    let results = instruction.results.iter().map(&side).join(", ");
    let argument = |argument: &Argument| match argument {
        Argument::Value(operand) => side(operand),
        Argument::Text(text) => text.split_whitespace().join(" "),
    };
    let assignment = if results.is_empty() { "" } else { " = " };
    let arguments = instruction.arguments.iter().map(argument).join(", ");
    format!("{results}{assignment}{} {arguments}", instruction.op).trim_end().into()
}

pub(super) fn show_moves(moves: &[Move]) -> String {
    moves
        .iter()
        .map(|Move { to, from, is_remat }| format!("{to} ← {}{from}", if *is_remat { "remat " } else { "" }))
        .join(", ")
}

pub(super) fn show_target(target: &Target) -> String {
    match &target.arguments[..] {
        [] => target.name.clone(),
        arguments => format!("{}({})", target.name, arguments.iter().join(", ")),
    }
}
